"""What is not in the key is not there: each way in which a build reads something, and a change to that thing."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from support.programs import run
from support.stacks import Stack, cell, commit_all, git, shared_library, write
from support.stand_ins import index_wheel, serve
from support.wheels import make_wheel, members

BUILD = ("--stage", "build")


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "the stack")
    stack.env = {"WHEELYARD_CACHE_DIR": tmp_path / "cache", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "index"}
    (tmp_path / "index").mkdir()
    return stack


def seen(stack, *flags, package="p"):
    """Builds, and returns what the build wrote into its file `seen`."""
    stack.run(*BUILD, *flags)
    (wheel,) = (stack.root / ".wheelyard/handover" / cell() / package).glob("*.whl")
    return members(wheel)[f"{package}/seen"].decode().strip()


def planned(stack, *flags):
    return stack.plan(*BUILD, *flags)[f"{cell()}/p/build"]


def assert_follows(stack, change):
    """The build must see "old", be reused, and after the change see "new". `plan` must know each time."""
    assert seen(stack) == "old"
    assert planned(stack)["action"] == "reuse"
    assert seen(stack) == "old" and stack.did() == []
    change()
    assert planned(stack)["action"] == "run"
    assert seen(stack) == "new"


def program(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


def relink(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


@pytest.mark.parametrize(
    ("setting", "script"),
    [
        ('env.CPATH = "{root}/include"', 'cat "$CPATH/value"'),
        ('env.CPATH = "{root}/include:$CPATH"', 'cat "$CPATH/value"'),
        ("""env.CFLAGS = '-O2 -I"{root}/include"'""", 'eval set -- $CFLAGS; cat "${2#-I}/value"'),
        ('env.TOP = "{root}"', 'cat "$TOP/include/value"'),
        ("""build.before = 'cp "{root}"/include/value got'""", "cat got"),
        ("""build.before = 'cat {root}/include/val* > got'""", "cat got"),
        ("""build.before = 'd=include; cat {root}/$d/value > got'""", "cat got"),
        ("""build.before = 'cd {root}; cat include/value > {source}/got'""", "cat got"),
        ("""build.before = 'sh {root}/ci/outer.sh'""", "cat got"),
        ("""build.before = 'python {root}/ci/outer.py'""", "cat got"),
        ("""build.setup = ['cat include/value > {source}/got']""", "cat got"),
        ("""build.setup = ['cd include && cat value > {source}/got']""", "cat got"),
        ('build.config-settings.dir = "{root}/include"', 'cat "$(echo "$CONFIG_SETTINGS" | cut -d\\" -f4)/value"'),
        ('library-paths = ["include"]', 'cat "$LIBRARY_PATH/value"'),
        ('activate = ["ci/env.sh"]', 'echo "$VALUE"'),
        ('pass-env = ["FOLDER"]', 'cat "$FOLDER/value"'),
    ],
)
def test_a_file_that_a_setting_leads_to_is_in_the_key(stack, setting, script):
    value = write(stack.root / "include/value", "old")
    write(stack.root / "ci/outer.sh", 'for part in inner; do . "$(dirname "$0")/$part.sh"; done')
    write(stack.root / "ci/inner.sh", 'cat "$(dirname "$0")/../include/value" > got')
    write(stack.root / "ci/outer.py", "import helper")
    write(
        stack.root / "ci/helper.py",
        "import pathlib, shutil\nshutil.copy(pathlib.Path(__file__).parents[1] / 'include' / 'value', 'got')",
    )
    write(stack.root / "ci/env.sh", "export VALUE=$(cat inc*/value)")
    stack.env["FOLDER"] = value.parent
    stack.package("p", script=f"({script}) > files/p/seen")
    stack.file(f'package.p.path = "p"\n{setting}')
    assert_follows(stack, lambda: value.write_text("new"))


@pytest.mark.parametrize(
    ("setting", "script"),
    [
        ('env.PATH = "{root}/bin:$PATH"', "generate"),
        ('env.PKG_CONFIG_PATH = "{root}/pkgconfig"', 'cat "$PKG_CONFIG_PATH/../sdk/include/value.h"'),
        ('env.Sdk_DIR = "{root}/sdk/lib/cmake/Sdk"', 'cat "$Sdk_DIR/../../../include/value.h"'),
        ('env.FIRST = "{root}/sdk/include/first.h"', 'cc -E -P "$FIRST"'),
    ],
)
def test_a_file_that_is_found_through_a_search_path_is_in_the_key(stack, setting, script):
    value = write(stack.root / "sdk/include/value.h", "old\n")
    write(stack.root / "sdk/include/first.h", '#  include "value.h"\n')
    write(stack.root / "sdk/lib/cmake/Sdk/SdkConfig.cmake", "")
    write(stack.root / "pkgconfig/sdk.pc", "prefix=${pcfiledir}/../sdk\nCflags: -I${prefix}/include\n")
    program(stack.root / "bin/generate", 'cat "$(dirname "$0")/../sdk/include/value.h"')
    stack.package("p", script=f"{script} > files/p/seen")
    stack.file(f'package.p.path = "p"\n{setting}')
    assert_follows(stack, lambda: value.write_text("new\n"))


@pytest.mark.parametrize(
    "setting",
    ["build.before = 'git -C {root} describe --tags > got'", "build.setup = ['git describe --tags > {source}/got']"],
)
def test_the_history_of_another_repository_counts_if_a_script_asks_for_it(stack, tmp_path, setting):
    folder = stack.package("p", script="cp got files/p/seen", folder=tmp_path / "p")
    commit_all(stack.file(f'package.p.path = "{folder}"\n{setting}').root)
    git(stack.root, "tag", "old")
    assert_follows(stack, lambda: (commit_all(stack.root), git(stack.root, "tag", "new")))


def test_a_script_that_names_the_user_is_built_for_each(stack):
    stack.package("p")
    stack.file("""package.p = { path = "p", build.before = 'echo "$USER" > files/p/seen' }""")
    stack.env["USER"] = "old"
    assert_follows(stack, lambda: stack.env.update(USER="new"))


def test_a_new_probe_is_run_although_the_wheel_is_cached(stack):
    stack.package("p")
    stack.file('package.p.path = "p"').run(*BUILD)
    assert "build.probe failed" in stack.run(*BUILD, "--set", "build.probe=false", code=1).stderr


def test_a_file_that_keeps_its_size_and_time_is_still_seen_to_change(stack):
    value = write(stack.package("p", script="cp value files/p/seen") / "value", "old")
    os.utime(value, (1e9, 1e9))
    stack.file('package.p.path = "p"')
    assert_follows(stack, lambda: (value.write_text("new"), os.utime(value, (1e9, 1e9))))


def test_plan_lists_what_it_follows_and_leaves_outputs_alone(stack, tmp_path):
    write(stack.root / "include/a.h", "")
    stack.package("p", script='date +%N > "$OBJECT_CACHE_DIR/object"')
    (tmp_path / "objects").mkdir()
    stack.file(f"""
        env = {{ CPATH = "{{root}}/include:/usr/include", OBJECT_CACHE_DIR = "{tmp_path}/objects" }}
        package.p = {{ path = "p", build.before = "echo built >> {tmp_path}/count" }}
    """)
    stack.run(*BUILD)
    assert (planned(stack)["action"], planned(stack)["follows"]) == ("reuse", ["{root}/include"])
    assert "p  {root}/include" in stack.wheelyard("plan").stdout


@pytest.mark.parametrize("cause", ["too large", "names no commit"])
def test_a_build_that_cannot_be_keyed_always_runs_and_plan_says_why(stack, tmp_path, cause):
    stack.package("p")
    if cause == "too large":
        os.truncate(write(tmp_path / "data/sparse", ""), 60 * 10**9)
        setting = f'env.DATA = "{tmp_path}/data"'
    else:
        commit_all(stack.package("helper"))
        setting = f'build.requires = ["helper @ git+{(stack.root / "helper").as_uri()}@main"]'
    stack.file(f'package.p.path = "p"\n{setting}')
    stack.run(*BUILD)
    step = planned(stack)
    assert (step["action"], step["key"]) == ("run", "")
    assert cause in step["uncacheable"] and step["reasons"] == ["not cacheable: " + step["uncacheable"]]
    assert ("p", "build") not in stack.cached()


@pytest.mark.parametrize("by", ["env", "activate"])
def test_a_link_that_moves_to_another_sdk_is_a_change(stack, tmp_path, by):
    for name in ("old", "new"):
        write(tmp_path / name / "include/cuda.h", "the same")
    relink(tmp_path / "cuda", "old")
    write(stack.root / "env.sh", f"export CUDA_HOME={tmp_path}/cuda")
    stack.package("p", script='basename "$(realpath "$CUDA_HOME")" > files/p/seen')
    setting = f'env.CUDA_HOME = "{tmp_path}/cuda"' if by == "env" else 'activate = ["env.sh"]'
    stack.file(f'package.p.path = "p"\n{setting}')
    assert_follows(stack, lambda: relink(tmp_path / "cuda", "new"))


@pytest.mark.parametrize("name", ["cc", "g++", "gfortran", "rustc", "nvcc", "hipcc", "icpx", "ld"])
def test_a_compiler_on_the_callers_path_is_in_the_key_even_if_it_keeps_its_version(stack, tmp_path, name):
    for version in ("old", "new"):
        program(tmp_path / version / name, f'[ "$1" = --version ] && echo 1.0 || echo {version}')
    (tmp_path / "bin").mkdir()
    relink(tmp_path / "bin" / name, tmp_path / "old" / name)
    stack.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    stack.package("p", script=f"{name} > files/p/seen")
    stack.file('package.p.path = "p"')
    assert_follows(stack, lambda: relink(tmp_path / "bin" / name, tmp_path / "new" / name))


def test_a_compiler_behind_a_wrapper_is_known_by_what_it_says(stack, tmp_path):
    toolchain = write(tmp_path / "toolchain", "old")
    program(tmp_path / "bin/rustc", f"cat {toolchain}")
    stack.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    stack.package("p", script="rustc > files/p/seen")
    stack.file('package.p.path = "p"')
    assert_follows(stack, lambda: toolchain.write_text("new"))


def test_a_compiler_behind_ccache_is_asked_again_only_when_its_file_changes(stack, tmp_path):
    def make_clang(version):
        code = f"""#include <stdio.h>
            int main() {{ fputs("+", fopen("{tmp_path}/calls", "a")); puts("{version}"); }}"""
        run("cc", "-xc", "-", "-o", tmp_path / "real/clang", input=code)
        time.sleep(0.1)  # the stamp of a file that has only just changed proves nothing

    for folder in ("links", "real", "cache"):
        (tmp_path / folder).mkdir()
    (tmp_path / "links/clang").symlink_to(shutil.which("ccache"))
    make_clang("old")
    stack.env |= {"PATH": f"{tmp_path}/links:{tmp_path}/real:{os.environ['PATH']}", "CCACHE_DIR": tmp_path / "ccache"}
    stack.package("p", script="clang --version > files/p/seen")
    stack.file('package.p.path = "p"')
    assert_follows(stack, lambda: make_clang("new"))
    calls = (tmp_path / "calls").read_text()
    assert seen(stack) == "new" and (tmp_path / "calls").read_text() == calls
    program(tmp_path / "other/clang", "echo other")
    write(tmp_path / "ccache/ccache.conf", f"path = {tmp_path}/other:/usr/bin\n")
    assert seen(stack) == "other"


def test_a_variable_counts_as_it_is_expanded(stack):
    stack.package("p", script='echo "$V" > files/p/seen')
    stack.file('package.p.path = "p"\nenv = { V = "$USER", MAKEFLAGS = "-j$MAX_JOBS", PATH = "/none:$PATH" }')
    stack.env["USER"] = "old"
    assert_follows(stack, lambda: stack.env.update(USER="new"))
    stack.env["PATH"] = os.environ["PATH"] + ":/elsewhere"
    assert seen(stack, "--jobs", "7") == "new" and stack.did() == []


def test_a_variable_that_is_not_passed_is_named_in_a_warning(stack):
    stack.package("p")
    stack.file('package.p.path = "p"\nenv = { V = "$NOT_PASSED", CPATH = "/none:$CPATH" }')
    for _ in ("built", "reused"):
        stack.run(*BUILD, env={"NOT_PASSED": "1", "CPATH": None})
        (warning,) = stack.step("p/build")["warnings"]
        assert "$NOT_PASSED" in warning and "pass-env" in warning


@pytest.mark.parametrize("kind", ["path", "git"])
def test_the_target_of_an_absolute_link_in_the_source_is_in_the_key(stack, tmp_path, kind):
    value = write(tmp_path / "value", "old")
    folder = stack.package("p", script="cat link > files/p/seen")
    relink(folder / "link", value)
    commit_all(folder)
    stack.file(f'package.p.{kind} = "./p"')
    assert_follows(stack, lambda: value.write_text("new"))


@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.parametrize("kind", ["folder", "wheel", "url", "find-links"])
def test_a_local_build_requirement_counts_by_its_content(stack, tmp_path, kind, installer):
    def make(text):
        if kind == "folder":
            return stack.package("helper", init=text, folder=tmp_path / "helper")
        return make_wheel(tmp_path / "index", {"helper/__init__.py": text}, "helper", tag="py3-none-any")

    place = make("old")
    line = {"url": f"helper @ {place.as_uri()}", "find-links": "helper"}.get(kind, str(place))
    in_project = kind == "url"
    stack.package("p", script='cp "$SITE/helper/__init__.py" files/p/seen', build_requires=[line] * in_project)
    stack.file(f'package.p.path = "p"\nbuild.requires = {[line] * (not in_project)}')
    if installer == "pip":
        stack.env["PATH"] = "/usr/bin:/bin"
    assert_follows(stack, lambda: make("new"))


@pytest.mark.parametrize(
    ("setting", "installer"),
    [
        ('env.PIP_CONSTRAINT = "{root}/limits.txt"', "uv"),
        ('env.UV_BUILD_CONSTRAINT = "{root}/limits.txt"', "pip"),
        ('env.PIP_CONSTRAINT = "limits.txt"', "pip"),
        ('env.UV_CONSTRAINT = "{source}/limits.txt"', "uv"),
        ('activate = ["env.sh"]', "uv"),
    ],
)
def test_a_constraint_file_is_obeyed_and_in_the_key(stack, tmp_path, setting, installer):
    for version, text in (("1", "old"), ("2", "new"), ("3", "newest")):
        make_wheel(tmp_path / "index", {"helper.py": text}, "helper", version, "py3-none-any")
    stack.package("p", script='cp "$SITE/helper.py" files/p/seen', build_requires=["helper"])
    limits = write(stack.root / ("p/limits.txt" if "{source}" in setting else "limits.txt"), "helper<2")
    write(stack.root / "env.sh", 'export PIP_CONSTRAINT="$PWD/limits.txt"')
    stack.file(f'package.p.path = "p"\n{setting}')
    if installer == "pip":
        stack.env["PATH"] = "/usr/bin:/bin"
    assert_follows(stack, lambda: limits.write_text("helper<3"))


@pytest.mark.parametrize("named_by", ["a built wheel", "the back end"])
def test_a_package_without_a_pin_counts_by_what_the_installer_could_take(stack, tmp_path, named_by):
    def release(version, text):
        make_wheel(tmp_path / "index", {"dep.py": text}, "dep", version, "py3-none-any")

    release("1", "old")
    folder = stack.package("p", script='cp "$SITE/dep.py" files/p/seen')
    if named_by == "the back end":
        with open(folder / "tiny_backend.py", "a") as backend:
            backend.write("def get_requires_for_build_wheel(config_settings=None): return ['dep<3']")
        stack.file('package.p.path = "p"')
    else:
        stack.package("up", requires=["dep<3"])
        stack.file('package.up.path = "up"\npackage.p = { path = "p", needs = ["up"] }')
    assert_follows(stack, lambda: release("2", "new"))
    for version in ("1.5", "2.1rc1", "3"):
        release(version, "not taken")
    assert planned(stack)["action"] == "reuse"
    release("2", "replaced")
    assert seen(stack) == "replaced"


def test_so_does_one_from_a_remote_index_as_long_as_that_answers(stack, tmp_path):
    index_wheel(tmp_path / "remote", "dep", "1", {"dep.txt": "old"})
    stack.package("up", requires=["dep"])
    stack.package("p", script='cp "$SITE/dep.txt" files/p/seen')
    stack.env = {"UV_CACHE_DIR": tmp_path / "uv"}
    with serve(tmp_path / "remote") as url:
        stack.file(f'index-url = "{url}"\npackage.up.path = "up"\npackage.p = {{ path = "p", needs = ["up"] }}')
        assert seen(stack) == "old"
        assert seen(stack) == "old" and stack.did() == []
        index_wheel(tmp_path / "remote", "dep", "2", {"dep.txt": "new"})
        assert seen(stack) == "new"
    assert seen(stack) == "new" and stack.did() == []


def test_the_callers_own_constraints_are_not_hidden_by_a_recent_resolution(stack, tmp_path):
    for version, text in (("1", "old"), ("2", "new")):
        make_wheel(tmp_path / "index", {"helper.py": text}, "helper", version, "py3-none-any")
    stack.package("p", script='cp "$SITE/helper.py" files/p/seen', build_requires=["helper"])
    stack.file('package.p.path = "p"')
    limits = write(tmp_path / "limits.txt", "helper<2")
    stack.env |= {"PIP_CONSTRAINT": limits, "UV_CONSTRAINT": limits}
    assert seen(stack) == "old"
    limits.write_text("helper<3")
    assert seen(stack) == "new"


def test_a_library_that_the_build_copies_counts_with_all_its_bytes(stack, tmp_path):
    library = shared_library(tmp_path / "lib/libx.so", "int x(void) { return 1; }")
    stack.package("p", script='cp "$LIBRARY_PATH/libx.so" files/p/', kind="native")
    stack.file(f'package.p.path = "p"\nlibrary-paths = ["{library.parent}"]\nrepair.enabled = false')
    stack.run()
    shared_library(library, "int x(void) { return 2; }")
    assert planned(stack)["action"] == "run"
    stack.run()
    assert members(stack.wheel("p"))["p/libx.so"] == library.read_bytes()


@pytest.mark.parametrize("asks_git", [True, False])
def test_a_commit_rebuilds_only_a_build_that_looked_into_git(stack, asks_git):
    folder = stack.package(
        "p", script="git log -1 --format=%s > files/p/seen" if asks_git else "echo old > files/p/seen"
    )
    commit_all(folder, "old")
    stack.file('package.p.path = "p"')
    if asks_git:
        assert_follows(stack, lambda: commit_all(folder, "new"))
    else:
        stack.run(*BUILD)
        commit_all(folder, "new")
        assert planned(stack)["action"] == "reuse"


def test_the_key_is_that_of_the_machine_after_its_set_up(stack, tmp_path):
    """A new machine lacks the SDK until the set-up has run, and must then still find the wheel."""
    stack.package("p", script='echo "$VALUE" > files/p/seen')
    stack.file(f"""
        package.p.path = "p"
        build.setup = ["mkdir -p {tmp_path}/sdk; echo export VALUE=old > {tmp_path}/sdk/env.sh"]
        activate = ["{tmp_path}/sdk/env.sh"]
    """)
    assert seen(stack) == "old"
    assert planned(stack)["action"] == "reuse"
    shutil.rmtree(tmp_path / "sdk")
    assert "environment after activation" in planned(stack)["unresolved"]
    assert seen(stack) == "old" and stack.did() == []


@pytest.mark.parametrize("edited", ["p/value", "patch", "include/value", "include/shadow", "named"])
@pytest.mark.parametrize("during", ["up", "p"])
def test_an_edit_during_a_run_never_puts_a_wheel_under_another_key(stack, tmp_path, edited, during):
    """The edit is made while `during` builds, and taken back as soon as p has read it."""
    hook = 'eval "$EDIT"; '
    stack.package("up", script=hook * (during == "up"))
    reads = 'cat value added "$DIR"/* "$NAMED" > files/p/seen; eval "$UNDO"'
    stack.package("p", script=hook * (during == "p") + reads)
    for name in ("p/value", "include/value", "named"):
        write(stack.root / name, "old\n")
    write(stack.root / "patch", "--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+old\n")
    stack.file(f"""
        secrets = ["EDIT", "UNDO"]
        cache.shared = "{tmp_path}/shared"
        package.up.path = "up"
        [package.p]
        path = "p"
        needs = ["up"]
        patches = ["patch"]
        env = {{ DIR = "{{root}}/include", NAMED = "{{root}}/named" }}
    """)
    path = f"'{stack.root / edited}'"
    edit, undo = f"sed -i s/old/new/ {path}", f"sed -i s/new/old/ {path}"
    if edited == "include/shadow":
        edit, undo = f"echo new > {path}", f"rm {path}"
    stack.run(*BUILD, env={"EDIT": edit, "UNDO": undo})
    is_in_snapshot = edited in ("p/value", "patch")
    assert any("changed while it was built" in text for text in stack.step("p/build")["warnings"]) != is_in_snapshot
    shutil.rmtree(tmp_path / "cache")
    assert seen(stack).split() == ["old"] * 4
    assert stack.did() == ([] if is_in_snapshot else ["p"])


def test_a_damaged_snapshot_is_never_built_from(stack):
    write(stack.package("p", script="cp value files/p/seen") / "value", "old")
    stack.file('package.p.path = "p"').run(*BUILD)
    stack.run(*BUILD)
    contents = list((stack.root / ".wheelyard/snapshots").glob("*/contents/*"))
    for path in contents:
        path.write_text("damaged")
    assert contents and seen(stack, "--set", "env.OTHER=1") == "old"


INPUTS = '["tiny_backend.py", "recipe.json", "files", "src/**/*.c", "!src/test_*", "{root}/include/*.h"]'


def package_with_inputs(stack):
    folder = stack.package("p", script='cat src/deep/a.c "$TOP/include/a.h" > files/p/seen')
    for name in ("p/src/deep/a.c", "p/src/test_a.c", "p/README.md", "include/a.h", "include/notes.txt", "NOTES"):
        write(stack.root / name, "old\n")
    return folder


@pytest.mark.parametrize("kind", ["path", "git", "patched", "sdist"])
def test_with_inputs_only_they_are_seen_and_only_they_rebuild(stack, kind):
    folder = package_with_inputs(stack)
    write(stack.root / "patch", "--- /dev/null\n+++ b/DOCS\n@@ -0,0 +1 @@\n+text\n")
    source = {"patched": 'path = "p", patches = ["patch"]', "sdist": 'sdist = "p-1.0.tar.gz"'}.get(
        kind, f'{kind} = "./p"'
    )
    stack.file(f'package.p = {{ {source}, env.TOP = "{{root}}", build.inputs = {INPUTS} }}')

    def edit(*names):
        for name in names:
            write(stack.root / name, "new\n")
        commit_all(folder)
        run("tar", "czf", "p-1.0.tar.gz", "--exclude=.git", "p", cwd=stack.root)

    edit()
    assert seen(
        stack, "--set", "build.before=find . {root} -type f -not -path '*/.git/*' > {out}/list; cat {out}/list"
    ).split() == ["old", "old"]
    listed = {os.path.basename(line) for line in stack.log("p/build").splitlines() if line.startswith(("./", "/"))}
    assert listed >= {"pyproject.toml", "a.c", "a.h"} and not listed & {
        "README.md",
        "test_a.c",
        "notes.txt",
        "NOTES",
        "DOCS",
    }
    stack.run(*BUILD)
    edit("p/README.md", "p/src/test_a.c", "include/notes.txt", "NOTES")
    stack.run(*BUILD)
    assert stack.did() == stack.did("repair") == []
    edit("p/src/deep/a.c")
    assert seen(stack).split() == ["new", "old"]
    edit("include/a.h")
    assert seen(stack).split() == ["new", "new"]


def test_a_forgotten_input_fails_the_build_and_a_test_still_sees_everything(stack):
    package_with_inputs(stack)
    text = f"""
        package.p = {{ path = "p", env.TOP = "{{root}}", build.inputs = {INPUTS} }}
        test.command = "cat {{source}}/README.md {{root}}/NOTES"
    """
    stack.file(text).run()
    stack.file(text.replace("/include/*.h", "/inclued/*.h")).run(code=1)
    assert "a.h" in stack.log("p/build")
    assert stack.step("p/build")["warnings"] == ["no file matches '{root}/inclued/*.h' of build.inputs"]


def test_files_that_inputs_leave_out_do_not_make_the_checkout_dirty(stack):
    folder = stack.package("p", script="git describe --dirty > files/p/seen")
    write(folder / "README.md", "old")
    commit_all(folder)
    git(folder, "tag", "-am", "v1", "v1")
    write(folder / "README.md", "new")
    stack.file('package.p = { path = "p", build.inputs = ["!README.md"] }')
    assert seen(stack) == "v1"


@pytest.mark.parametrize("glob", ["../x", "/usr/include", "{root}/../x", "a/{root}/x", "{out}/x"])
def test_an_input_elsewhere_is_refused(stack, glob):
    stack.package("p")
    stack.file(f'package.p = {{ path = "p", build.inputs = ["{glob}"] }}')
    assert f"'{glob}' is not a glob inside" in stack.wheelyard("plan", code=2).stderr


def test_an_incremental_build_starts_clean_when_more_than_its_source_changed(stack):
    folder = stack.package("p", script='[ -e object ] || echo "$V" > object; cp object files/p/seen')
    stack.file('package.p.path = "p"\npass-env = ["V"]')
    stack.env["V"] = "old"
    assert seen(stack, "--incremental") == "old"
    write(stack.root / f".wheelyard/work/{cell()}/p/build/source/object", "kept")
    write(folder / "NEWS", "")
    assert seen(stack, "--incremental") == "kept"
    assert seen(stack, "--incremental", "--fresh") == "old"
    stack.env["V"] = "new"
    assert seen(stack, "--incremental") == "new"


def test_an_incremental_build_starts_clean_when_a_header_of_a_need_changed(stack):
    header = write(stack.package("up") / "files/up/up.h", "old")
    stack.package("p", script='[ -e object ] || cp "$SITE/up/up.h" object; cp object files/p/seen')
    stack.file('package.up.path = "up"\npackage.p = { path = "p", needs = ["up"] }')
    assert seen(stack, "--incremental") == "old"
    write(stack.root / f".wheelyard/work/{cell()}/p/build/source/object", "kept")
    write(header.with_name("more.py"), "")
    assert seen(stack, "--incremental") == "kept"
    header.write_text("new")
    assert seen(stack, "--incremental") == "new"


@pytest.mark.parametrize("how", ["--fresh", "cache clean"])
def test_a_wheel_can_be_replaced_in_both_caches(stack, tmp_path, how):
    """A secret is in no key, so it stands for whatever wheelyard cannot see."""
    stack.package("p", script='echo "${HIDDEN%-*}" > files/p/seen')
    stack.file(f'package.p.path = "p"\nsecrets = ["HIDDEN"]\ncache.shared = "{tmp_path}/shared"')
    stack.run(env={"HIDDEN": "old-value"})
    stack.env["HIDDEN"] = "new-value"
    assert seen(stack) == "old"
    flags = ["--fresh"] * (how == "--fresh")
    if not flags:
        stack.wheelyard("cache", "clean", "p")
    assert planned(stack, *flags)["action"] == "run"
    stack.run(*flags)
    assert stack.did() == stack.did("repair") == stack.did("test") == ["p"]
    for cache in ("cache", "another machine's cache"):
        stack.env["WHEELYARD_CACHE_DIR"] = tmp_path / cache
        assert seen(stack) == "new" and stack.did() == []


@pytest.mark.parametrize("setting", ["build.setup", "build.before", "test.command"])
def test_a_failed_fresh_run_is_not_followed_by_a_green_one(stack, tmp_path, setting):
    stack.package("p")
    hidden = write(tmp_path / "hidden", "")
    command = f"python3 -c \\\"open(bytes.fromhex('{bytes(hidden).hex()}'))\\\""
    stack.file(f'package.p.path = "p"\n{setting} = "{command}"\ncache.shared = "{tmp_path}/shared"').run()
    hidden.unlink()
    stack.run()
    stack.run("--fresh", code=1)
    stack.run(code=1)


def test_a_fresh_run_tests_again_installs_its_sdk_again_and_compiles_again(stack, tmp_path):
    installer = write(tmp_path / "sdk.sh", 'echo right > "$1/value"')
    stack.package("p", script='cp "$SDK/value" files/p/seen; echo "int x;" > x.c; ccache gcc -c x.c')
    stack.file(f"""
        package.p.path = "p"
        build = {{ env.SDK = "{{sdk}}", compiler-cache = "ccache" }}
        sdk.url = "{installer.as_uri()}"
        sdk.sha256 = "{run("sha256sum", installer).stdout[:64]}"
        sdk.install = "sh {{installer}} {{sdk}}"
    """).run()
    assert planned(stack)["action"] == "reuse"
    (value,) = (tmp_path / "cache/sdks").rglob("value")
    value.write_text("wrong")
    stack.run("--fresh")
    assert members(stack.wheel("p"))["p/seen"] == b"right\n"
    assert stack.did("test") == ["p"] and stack.step("p/build")["compiler_cache"]["hits"] == 0


def test_a_folder_in_shared_memory_is_followed_like_any_other(stack):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        value = write(Path(folder, "value"), "old")
        stack.package("p", script='cat "$CPATH/value" > files/p/seen')
        stack.file(f'[package.p]\npath = "p"\nenv.CPATH = "{folder}"')
        assert_follows(stack, lambda: write(value, "new"))

        stack.package("q")
        stack.file(f'[package.q]\npath = "q"\ntest.command = "grep new {value}"').run()
        write(value, "old")
        stack.run(code=1)
