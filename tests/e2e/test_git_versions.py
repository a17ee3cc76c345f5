"""Versions that builds take from git. The real setuptools-scm and dunamai, in a full clone, give the right answers."""

import json
import random
import shutil
import sys

import pytest
from support.programs import run
from support.stacks import git
from support.stand_ins import Yard, commit, project, serve, step, write_files
from support.workflows import generate

SCM = f"{sys.executable} -W ignore -m setuptools_scm"
DUNAMAI = f"{sys.executable} -m dunamai from git --dirty"
DESCRIBE = {"describe": "git describe --tags --long --dirty --always"}
DEPTH = {"depth": "git rev-list --count HEAD", "tags": "git tag"}
UNTESTED = "test.enabled = false\n"


@pytest.fixture
def yard(tmp_path):
    return Yard(tmp_path)


def scm_project(folder, facts=None, settings="", name="pkg"):
    """A package that is set up for setuptools-scm, and whose wheel holds what `facts` printed."""
    files = {"mark": "plain\n", "old": "old\n", ".gitignore": "*.fact\n__pycache__\n"}
    project(folder, name, facts=facts or DESCRIBE, dynamic=True, files=files)
    with open(folder / "pyproject.toml", "a") as file:
        file.write(f"[tool.setuptools_scm]\n{settings}\n")
    return folder


def released(folder, later=2):
    """Commits the folder, tags that as v2.3.0, and adds `later` commits."""
    git(folder, "tag", "-am", "A release", "v2.3.0", commit(folder))
    for _ in range(later):
        commit(folder)
    git(folder, "config", "uploadpack.allowFilter", "true")
    return folder


def answers(folder, facts):
    return {name: run("sh", "-c", command, cwd=folder).stdout.strip() for name, command in facts.items()}


def warnings(record):
    return "\n".join(step(record, "pkg/build")["warnings"])


def test_a_real_setuptools_scm_build_gets_the_version_of_a_full_clone(yard, tmp_path):
    pyproject = "[project]\nname = 'pkg'\ndynamic = ['version']\n[tool.setuptools_scm]\n"
    upstream = released(write_files(tmp_path / "pkg", {"pyproject.toml": pyproject, "pkg/__init__.py": ""}))
    yard.write(f"""{UNTESTED}
        package.pkg = {{ git = "{upstream.as_uri()}", ref = "main" }}
        build.command = "{sys.executable} -m build --wheel --no-isolation --outdir {{out}}"
    """)
    assert warnings(yard.run()) == ""
    version = run("sh", "-c", SCM, cwd=upstream).stdout.strip()
    assert version.startswith("2.3.1.dev2+g")
    assert yard.wheels() == [f"pkg-{version}-py3-none-any.whl"]


def test_each_kind_of_ref_gets_its_history(yard, tmp_path):
    facts = DESCRIBE | {"scm": SCM}
    upstream = tmp_path / "pkg"
    scm_project(upstream / "python", facts, 'root = ".."')
    released(upstream, later=1)
    (yard.folder / "pin").write_text("v2.3.0")
    past_the_tag = git(upstream, "rev-parse", "HEAD")
    git(upstream, "checkout", "--detach")
    git(upstream, "update-ref", "refs/pull/7/head", commit(upstream, {"pull": ""}))
    git(upstream, "checkout", "main")
    git(upstream, "tag", "v2.4.0", commit(upstream))
    yard.write(UNTESTED + "package.pkg = { git = '../pkg', pin = 'pin', subdirectory = 'python' }")
    full = tmp_path / "full"
    git(tmp_path, "clone", "pkg", full)
    cases = [("pinned", "v2.3.0", "2.3.0"), (past_the_tag[:9], past_the_tag, "2.3.1.dev1"), ("main", "main", "2.4.0")]
    for spec, ref, version in [*cases, ("refs/pull/7/head", "refs/pull/7/head", "2.3.1.dev2")]:
        git(full, "fetch", "origin", ref)
        git(full, "checkout", "FETCH_HEAD")
        yard.run("--source", f"pkg={spec}")
        assert yard.facts("pkg") == answers(full / "python", facts)
        assert yard.facts("pkg")["scm"].split("+")[0] == version


@pytest.mark.parametrize("seed", [1, 2])
def test_random_merges_and_tags_are_described_as_in_a_full_clone(yard, tmp_path, seed, monkeypatch):
    facts = {
        "dunamai": DUNAMAI,
        "scm": SCM,
        "all": "for c in $(git rev-list HEAD); do git describe --always $c; git describe --tags --always $c; done",
        "in-folder": "git rev-list --count HEAD -- changes",
    }
    upstream = released(scm_project(tmp_path / "pkg", facts), later=0)
    chance = random.Random(seed)
    commits = [git(upstream, "rev-parse", "HEAD")]
    for number in range(12):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{2_000_000_000 + number * 100} +0530")
        git(upstream, "checkout", "--detach", chance.choice(commits[-3:]))
        git(upstream, "merge", "--no-edit", chance.choice(commits))
        commits.append(commit(upstream, {f"changes/{number}": ""}))
        for extra in range(chance.choice([0, 0, 1, 3])):
            monkeypatch.setenv("GIT_COMMITTER_DATE", f"{2_000_010_000 + chance.randrange(100)} -0800")
            target = chance.choice(["HEAD", "HEAD", f"v3.{number}.0"]) if extra else "HEAD"  # also a tag of a tag
            git(upstream, "tag", *chance.choice([[], ["-am", "A release"]]), f"v3.{number}.{extra}", target)
    git(upstream, "checkout", "-B", "main")
    yard.write(UNTESTED + f"package.pkg.git = '{upstream.as_uri()}'").run()
    assert yard.facts("pkg") == answers(upstream, facts)


@pytest.mark.parametrize("kind", ["git", "path"])
def test_patches_and_placed_sources_leave_the_version_clean(yard, tmp_path, kind):
    facts = {"dunamai": DUNAMAI, "scm": SCM, "sub": "git -C sub status --short", "all": "cat mark n*]*w sub/f lib/f"}
    upstream = scm_project(tmp_path / "pkg", facts)
    commit(tmp_path / "sub", {"f": "sub\n"})
    commit(tmp_path / "ops", {"f": "ops\n"})
    commit(upstream, {"lib/theirs": ""})
    git(upstream, "submodule", "add", "../sub")
    git(upstream, "submodule", "add", "../sub", "replaced")
    released(upstream, later=0)
    (yard.folder / "fix.patch").write_text(
        "--- a/mark\n+++ b/mark\n@@ -1 +1 @@\n-plain\n+patched\n--- a/old\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
        "--- /dev/null\n+++ b/n[e] w\n@@ -0,0 +1 @@\n+new\n--- a/sub/f\n+++ b/sub/f\n@@ -1 +1 @@\n-sub\n+SUB\n"
    )
    submodules = ", submodules = true" if kind == "git" else ""
    yard.write(f"""{UNTESTED}
        package.pkg = {{ {kind} = "../pkg", patches = ["fix.patch"]{submodules} }}
        package.ops = {{ git = "../ops", place-in = "pkg:lib" }}
        package.other = {{ git = "../ops", place-in = "pkg:replaced" }}
        package.folder = {{ path = "../ops", place-in = "pkg:new/folder" }}
    """)
    yard.run()
    assert yard.facts("pkg") == {"dunamai": "2.3.0", "scm": "2.3.0", "sub": "", "all": "patched\nnew\nSUB\nops"}
    if kind == "path":
        (yard.folder / "fix.patch").write_text((yard.folder / "fix.patch").read_text().replace("-plain", "-mine"))
        write_files(upstream, {"mark": "mine\n"})
        yard.run()
        assert yard.facts("pkg")["scm"].startswith("2.3.1.dev0+g"), "the user's edit, in the file that is patched"


def test_tags_are_in_the_key_and_frozen_by_the_lock(yard, tmp_path):
    upstream = released(scm_project(tmp_path / "pkg"))
    yard.write(UNTESTED + f"package.pkg.git = '{upstream.as_uri()}'")
    yard.wheelyard("lock")
    yard.run()
    first = yard.facts("pkg")
    git(upstream, "tag", "v9", git(upstream, "commit-tree", "-m", "Elsewhere", "-p", "HEAD", "HEAD^{tree}"))
    assert step(yard.run(), "pkg/build")["reused"] == "cache"

    git(upstream, "tag", "v2.4.0")
    assert "git history changed: added tag v2.4.0" in step(yard.run(), "pkg/build")["reasons"]
    assert yard.facts("pkg")["describe"].startswith("v2.4.0-0-")
    git(upstream, "tag", "-d", "v2.4.0", "v2.3.0")
    git(upstream, "tag", "v2.3.0", "HEAD~")
    git(upstream, "gc", "--prune=now")
    yard.run()
    assert yard.facts("pkg")["describe"].startswith("v2.3.0-1-")

    other = Yard(tmp_path, {"WHEELYARD_CACHE_DIR": tmp_path / "other-cache"}, "other")
    for name in ("wheelyard.toml", "wheelyard.lock"):
        shutil.copy(yard.folder / name, other.folder)
    other.run("--lock", "wheelyard.lock")
    assert other.facts("pkg") == first

    upstream.rename(tmp_path / "gone")
    for flags in ([], ["--lock", "wheelyard.lock"]):
        assert {each["action"] for each in other.plan(*flags).values() if each["stage"] == "build"} == {"reuse"}
    other.run("--lock", "wheelyard.lock", "--set", "env.AGAIN=1")
    assert (other.did(), other.facts("pkg")) == (["pkg"], first)


def test_a_lock_without_tags_still_works_and_a_damaged_one_is_refused(yard, tmp_path):
    released(scm_project(tmp_path / "pkg"))
    yard.write(UNTESTED + "package.pkg.git = '../pkg'").wheelyard("lock")
    file = yard.folder / "wheelyard.lock"
    lock = json.loads(file.read_text())
    ((key, history),) = lock.pop("histories").items()
    file.write_text(json.dumps(lock))
    assert "does not freeze the git tags of pkg" in yard.wheelyard("run", "--lock", file).stderr
    assert yard.facts("pkg")["describe"].startswith("v2.3.0-2-")
    file.write_text(json.dumps(lock | {"histories": {key: {"tags": {"v 1": history["tags"]["v2.3.0"]}}}}))
    assert "the history of 'pkg: git" in yard.failure("--lock", file, code=2)


def test_history_comes_without_old_files_and_survives_a_damaged_cache(yard, tmp_path):
    upstream = scm_project(tmp_path / "pkg", DESCRIBE | {"missing": "git rev-list --objects --missing=print HEAD"})
    commit(upstream, {"big": "an old file"})
    old_file = git(upstream, "rev-parse", "HEAD:big")
    released(write_files(upstream, {"big": "a new file"}))
    yard.variables["WHEELYARD_CACHE_DIR"] = tmp_path / "cache"
    yard.write(UNTESTED + f"package.pkg.git = '{upstream.as_uri()}'").run()
    first = yard.facts("pkg")
    assert f"?{old_file}" in first["missing"]
    for cached in tmp_path.glob("cache/git/*/"):
        assert old_file not in git(cached, "cat-file", "--batch-all-objects", "--batch-check")
    for number, flags in enumerate([["--lock", ".wheelyard/wheelyard.lock"], []]):
        (packs,) = tmp_path.glob("cache/git/*-ancestry/objects/pack")
        shutil.rmtree(packs)
        yard.run(*flags, "--set", f"env.AGAIN={number}")
        assert (yard.did(), yard.facts("pkg")) == (["pkg"], first)


def test_a_plain_file_server_gives_history_too(yard, tmp_path):
    upstream = released(scm_project(tmp_path / "pkg"))
    git(upstream, "update-server-info")
    with serve(upstream) as url:
        yard.write(UNTESTED + f"package.pkg.git = '{url}/.git'").run()
    assert yard.facts("pkg") == answers(upstream, DESCRIBE)


TORCH_LIKE = {
    "setup.py": "from tools.generate_torch_version import get_torch_version  # not setuptools_scm\n",
    "tools/generate_torch_version.py": 'run(["git", "rev-parse", "HEAD"])\nrun(["git", "describe", "--exact"])\n',
    "tools/release.sh": "git describe --tags\n",
    "Makefile": "release:\n\tgit describe --tags\n",
}


@pytest.mark.parametrize(
    ("files", "keys", "asks"),
    [
        (TORCH_LIKE, "", False),
        ({}, "build.before = 'git -C {source} describe --tags'", True),
        ({"../stack/v.sh": "git describe --tags"}, "build.before = 'sh {root}/v.sh'", True),
        ({"ci/v.sh": "git describe --tags"}, "build.before = 'sh ci/v.sh'", True),
        ({"setup.py": "import versioneer"}, "", True),
        ({"setup.py": "from tools.version import get", "tools/version.py": "run(['git', 'describe'])"}, "", True),
        (
            {"CMakeLists.txt": "include(Version)", "cmake/Version.cmake": "${GIT_EXECUTABLE}\n  describe --tags"},
            "",
            True,
        ),
        ({"meson.build": "run_command(['tools/gitversion.py'])", "tools/gitversion.py": "git rev-list HEAD"}, "", True),
        ({"pyproject.toml": '[tool.hatch.version]\nsource = "vcs"'}, "", True),
        ({"pyproject.toml": '[tool.pdm.version]\nsource = "scm"'}, "", True),
        ({"pyproject.toml": "[tool.versioningit]"}, "", True),
    ],
)
def test_only_a_build_that_may_ask_for_history_gets_it(yard, tmp_path, files, keys, asks):
    upstream = project(tmp_path / "pkg", facts=DEPTH, dynamic=True)
    pyproject = (upstream / "pyproject.toml").read_text() + files.get("pyproject.toml", "")
    released(write_files(upstream, files | {"pyproject.toml": pyproject}))
    yard.variables["WHEELYARD_CACHE_DIR"] = tmp_path / "cache"
    record = yard.write(f"{UNTESTED}{keys}\npackage.pkg.git = '../pkg'").run()
    assert yard.facts("pkg") == ({"depth": "3", "tags": "v2.3.0"} if asks else {"depth": "1", "tags": ""})
    assert warnings(record) == ""
    assert ("histories" in json.loads((yard.folder / ".wheelyard/wheelyard.lock").read_text())) == asks
    assert bool(list(tmp_path.glob("cache/git/*-ancestry"))) == asks


def test_a_source_that_another_build_reads_gets_its_history_and_is_in_that_key(yard, tmp_path):
    ops = released(scm_project(tmp_path / "ops"))
    lib = released(write_files(tmp_path / "lib", {"f": ""}))
    project(yard.folder / "pkg", facts={"ops": "git -C ops describe --tags", "lib": "cat lib"})
    yard.write(f"""{UNTESTED}
        package.pkg = {{ path = "pkg", build.before = "git -C {{source:lib}} describe --tags >lib" }}
        package.ops = {{ git = "../ops", place-in = "pkg:ops" }}
        package.lib = {{ git = "../lib", source-only = true }}
    """)
    yard.run()
    assert [text[:9] for text in yard.facts("pkg").values()] == ["v2.3.0-2-"] * 2
    for folder in (ops, lib):
        git(folder, "tag", "v3")
        yard.run()
        assert yard.facts("pkg")[folder.name] == "v3"


def test_a_project_in_a_submodule_gets_the_history_of_that(yard, tmp_path):
    inner = released(scm_project(tmp_path / "inner"))
    commit(tmp_path / "outer", {"f": ""})
    git(tmp_path / "outer", "submodule", "add", "../inner", "third_party/pkg")
    git(tmp_path / "outer", "tag", "v9", commit(tmp_path / "outer"))
    yard.write(UNTESTED + "package.pkg = { git = '../outer', submodules = true, subdirectory = 'third_party/pkg' }")
    for tag in ("v2.3.0-2-", "v3-0-"):
        assert warnings(yard.run()) == ""
        assert yard.facts("pkg")["describe"].startswith(tag)
        git(inner, "tag", "--force", "v3")


def test_a_version_scheme_that_reads_the_branch_gets_it(yard, tmp_path):
    upstream = released(scm_project(tmp_path / "pkg", {"scm": SCM}, 'version_scheme = "release-branch-semver"'))
    git(upstream, "branch", "release/2.3")
    yard.write(UNTESTED + "package.pkg = { git = '../pkg', ref = 'main' }")
    for branch, version in [("main", "2.4.0.dev2"), ("release/2.3", "2.3.1.dev2")]:
        git(upstream, "checkout", branch)
        yard.run("--set", f"package.pkg.ref={branch}")
        assert yard.facts("pkg") == answers(upstream, {"scm": SCM})
        assert yard.facts("pkg")["scm"].startswith(version)


def test_a_build_that_asks_unannounced_is_warned_of_and_the_advice_works(yard, tmp_path):
    released(project(tmp_path / "pkg", facts={"describe": "git describe --tags || $ELSE"}))
    yard.write(UNTESTED + "package.pkg.git = '../pkg'\nenv.ELSE = 'true'")
    assert "its checkout has one commit" in yard.failure("--set", "env.ELSE=false")
    for reused in ("", "cache"):
        record = yard.run()
        assert step(record, "pkg/build")["reused"] == reused
        assert "add `git describe --tags --always` to 'build.before'" in warnings(record)
    assert warnings(yard.run("--set", "build.before=git describe --tags --always")) == ""
    assert yard.facts("pkg")["describe"].startswith("v2.3.0-2-")


@pytest.mark.parametrize("kind", ["path", "git"])
def test_a_shallow_checkout_is_named_until_it_is_deepened(yard, tmp_path, kind):
    upstream = released(scm_project(tmp_path / "upstream"))
    git(tmp_path, "clone", "--depth=1", upstream.as_uri(), "pkg")
    yard.write(UNTESTED + f"package.pkg.{kind} = '../pkg'")
    for reused in ("", "cache"):
        record = yard.run()
        assert step(record, "pkg/build")["reused"] == reused
        for text in (f"{tmp_path / 'pkg'} is shallow", "`git fetch --unshallow --tags`", "`fetch-depth: 0`"):
            assert text in warnings(record)
    git(tmp_path / "pkg", "fetch", "--unshallow", "--tags")
    assert warnings(yard.run()) == ""
    assert yard.facts("pkg") == answers(upstream, DESCRIBE)


@pytest.mark.parametrize(
    ("flags", "keys", "pyproject"),
    [
        (["--depth=1", "--branch=v2.3.0"], "", "scm"),
        (["--depth=3"], "", "scm"),
        (["--depth=1"], "package.pkg.version = '1.0'", "scm"),
        (["--depth=1"], "env.SETUPTOOLS_SCM_PRETEND_VERSION = '1.0'", "scm"),
        (["--depth=1"], "", "stated"),
        (["--depth=1"], "", "plain"),
    ],
)
def test_a_shallow_checkout_that_is_deep_enough_gets_no_warning(yard, tmp_path, flags, keys, pyproject):
    upstream = project(tmp_path / "upstream", "pkg", dynamic=pyproject != "stated", files=TORCH_LIKE)
    with open(upstream / "pyproject.toml", "a") as file:
        file.write("" if pyproject == "plain" else "[tool.setuptools_scm]\n")
    commit(upstream)
    git(tmp_path, "clone", *flags, released(upstream).as_uri(), "pkg")
    assert warnings(yard.write(f"{UNTESTED}package.pkg.path = '../pkg'\n{keys}").run()) == ""


def test_a_checkout_without_old_files_as_ci_makes_it_is_enough(yard, tmp_path):
    facts = {"dunamai": DUNAMAI, "scm": SCM}
    upstream = released(scm_project(tmp_path / "upstream", facts))
    commit(upstream, {"mark": "changed"})
    git(tmp_path, "clone", "--filter=blob:none", upstream.as_uri(), "pkg")
    assert warnings(yard.write(UNTESTED + "package.pkg.path = '../pkg'").run()) == ""
    assert yard.facts("pkg") == answers(upstream, facts)


def test_all_that_changes_a_checkouts_version_is_in_the_key(yard, tmp_path):
    checkout = released(scm_project(tmp_path / "pkg"), later=0)
    write_files(checkout, {"new": ""})
    yard.write(UNTESTED + "package.pkg.path = '../pkg'").run()
    for change in (["add", "new"], ["commit", "-m", "New"], ["tag", "v3"]):
        git(checkout, *change)
        yard.run()
        assert yard.facts("pkg") == answers(checkout, DESCRIBE)
    assert step(yard.run(), "pkg/build")["reused"] == "cache"
    git(checkout, "checkout", "-b", "topic")  # some version schemes read the branch
    assert step(yard.run(), "pkg/build")["reused"] == ""


@pytest.mark.parametrize("asks", [True, False])
def test_generated_workflows_check_out_the_history_that_a_build_asks_for(tmp_path, asks):
    (scm_project if asks else project)(tmp_path / "pkg")
    stack = 'format = 1\nmatrix.python = ["3.12"]\nmatrix.platform = ["manylinux_x86_64"]\npackage.pkg.path = "pkg"\n'
    jobs = [job for workflow in generate(tmp_path, stack).values() for job in workflow["jobs"].values()]
    steps = [each for job in jobs for each in job.get("steps", []) if "actions/checkout@" in each.get("uses", "")]
    assert {each["with"].get("fetch-depth") for each in steps} == {0 if asks else None}
