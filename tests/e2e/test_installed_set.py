"""A need is all that it installs: the lock, the build, repair and check see the wheels that it requires."""

import json
import sys
import time

import pytest
from support.native import install, library
from support.programs import run
from support.stacks import write
from support.stand_ins import Yard, index_wheel, project, serve, step, use_installer
from support.wheels import dist_info, make_wheel, members

TAG = "py3-none-manylinux_2_17_x86_64"
ISOLATED_BUILDS = ["pip wheel --no-deps -w {out} .", "uv build --wheel --python python -o {out} ."]
STACK = """
    package.framework = { wheel = "framework==1.0", test.enabled = false }
    [package.ext]
    path = "ext"
    needs = ["framework"]
    test.command = "python -c 'import ext; assert ext.lib.answer() == 42'"
"""


@pytest.fixture(params=["uv", "pip"])
def yard(request, tmp_path):
    return use_installer(Yard(tmp_path), request.param)


def runtime_wheel(yard, version, code="int runtime(void) { return 42; }"):
    built = library(yard.index / f"runtime-{version}/libruntime.so.13", code)
    index_wheel(yard.index, "runtime", version, {"runtime/lib/libruntime.so.13": built}, TAG)
    return built


def framework_and_extension(yard):
    """Like torch, the framework names its runtime through an extra of another project. The extension links to a copy
    of the runtime on the build machine, as to the CUDA toolkit's."""
    toolkit = runtime_wheel(yard, "1.0")
    requires = ["runtime==1.*; extra == 'runtime'", "unused; extra == 'other'"]
    index_wheel(yard.index, "toolkit", "1.0", requires=requires)
    index_wheel(yard.index, "compiler", "3.0")
    requires = ["toolkit[runtime]==1.0; platform_system == 'Linux'", "compiler~=3.0", "absent; sys_platform == 'win32'"]
    index_wheel(yard.index, "framework", "1.0", requires=requires)
    yard.native_package("ext", "int runtime(void); int answer(void) { return runtime(); }", str(toolkit))
    yard.write(STACK + f"library-paths = ['{toolkit.parent}']")


def test_the_lock_holds_what_a_wheel_source_requires(yard):
    framework_and_extension(yard)
    yard.wheelyard("lock")
    entries = json.loads((yard.folder / "wheelyard.lock").read_text())["requirements"]
    assert list(entries.values()) == [["compiler==3.0", "runtime==1.0", "toolkit==1.0"]] * 3

    index_wheel(yard.index, "compiler", "3.1")
    record = yard.run("--lock", "wheelyard.lock")
    assert all("compiler==3.0" in step(record, name)["installed"] for name in ("ext/build", "ext/test"))
    assert "compiler==3.1" in step(yard.run(), "ext/test")["installed"]


def test_a_library_of_the_needs_requirements_is_linked_to_and_required(yard, tmp_path):
    framework_and_extension(yard)
    yard.run()
    wheel = yard.wheel("ext")
    assert [name for name in members(wheel) if ".so" in name] == ["ext/libext.so"]
    requirements = [line for line in dist_info(wheel, "METADATA").splitlines() if line.startswith("Requires-Dist")]
    assert sorted(line.split()[1][:7] for line in requirements) == ["framewo", "runtime"]
    site = install(tmp_path / "venv", "--find-links", yard.index, wheel)
    assert run(sys.executable, "-c", "import ext; print(ext.lib.answer())", cwd=site).stdout == "42\n"


def test_check_sees_a_symbol_that_a_requirement_of_the_need_has_lost(yard):
    framework_and_extension(yard)
    runtime_wheel(yard, "1.1", "int other(void) { return 0; }")
    record = yard.run(code=1)
    (finding,) = step(record, "ext/check")["findings"]
    assert finding["severity"] == "error" and "runtime" in finding["text"]


def test_a_library_of_add_requires_is_not_bundled(tmp_path):
    yard = Yard(tmp_path)
    toolkit = runtime_wheel(yard, "1.0")
    yard.native_package("ext", "int runtime(void); int answer(void) { return runtime(); }", str(toolkit))
    yard.write(f"""
        [package.ext]
        path = "ext"
        library-paths = ["{toolkit.parent}"]
        test.imports = ["ext"]
    """)
    yard.run()
    assert any("libruntime" in name for name in members(yard.wheel("ext")))
    yard.run("--set", "add-requires=runtime==1.0")
    assert not any("libruntime" in name for name in members(yard.wheel("ext")))


@pytest.mark.parametrize("status", [401, 403])
def test_a_repair_that_could_not_read_the_index_bundles_nothing(tmp_path, status):
    yard = Yard(tmp_path)
    toolkit = runtime_wheel(yard, "1.0")
    yard.native_package("ext", "int runtime(void); int answer(void) { return runtime(); }", str(toolkit))
    is_down = False
    with serve(yard.index, lambda request: status if is_down else None) as url:
        yard.write(f"""
            index-url = "{url}"
            [package.ext]
            path = "ext"
            library-paths = ["{toolkit.parent}"]
            add-requires = ["runtime==1.0"]
            test.enabled = false
        """)
        yard.wheelyard("lock")
        yard.wheelyard("cache", "clean")
        is_down = True
        repair = step(yard.run("--lock=wheelyard.lock", code=1), "ext/repair")
        assert "its libraries are not known" in str(repair["warnings"]) and "libruntime.so.13" in repair["error"]
        assert yard.cached() == [("ext", "build")]
        is_down = False
        yard.run("--lock=wheelyard.lock")
    assert not any("libruntime" in name for name in members(yard.wheel("ext")))


@pytest.mark.parametrize(("version", "more"), [("1.0", []), ("2.0", ["on-no-index"])], ids=["replaced", "not pinned"])
def test_a_wheel_to_link_to_that_changes_beyond_the_pins_causes_a_new_repair(tmp_path, version, more):
    yard = Yard(tmp_path)
    toolkit = library(tmp_path / "toolkit/libruntime.so.13", "int runtime(void) { return 42; }")
    yard.env["PIP_FIND_LINKS"] = tmp_path / "links"
    make_wheel(tmp_path / "links", {"runtime/none": ""}, "runtime", "1.0", TAG)
    yard.native_package("ext", "int runtime(void); int answer(void) { return runtime(); }", str(toolkit))
    yard.write(f"""
        [package.ext]
        path = "ext"
        library-paths = ["{toolkit.parent}"]
        add-requires = {["runtime", *more]}
        test.enabled = false
    """)
    yard.run()
    assert any("libruntime" in name for name in members(yard.wheel("ext")))
    make_wheel(tmp_path / "links", {"runtime/libruntime.so.13": toolkit}, "runtime", version, TAG)
    yard.run()
    assert yard.did("build") == [] and not any("libruntime" in name for name in members(yard.wheel("ext")))


def test_the_resolver_decides_where_the_newest_releases_do_not_fit(yard):
    index_wheel(yard.index, "low", "1.0")
    index_wheel(yard.index, "low", "2.0")
    index_wheel(yard.index, "middle", "1.0", requires=["low<2"])
    index_wheel(yard.index, "framework", "1.0", requires=["low", "middle"])
    yard.package("ext")
    yard.write(STACK.replace("test.command", "# "))
    assert step(yard.run(), "ext/build")["installed"] == ["framework==1.0", "low==1.0", "middle==1.0"]


@pytest.mark.parametrize(
    "command",
    [*ISOLATED_BUILDS, "PIP_CONSTRAINT=/dev/null " + ISOLATED_BUILDS[0]],
    ids=["pip", "uv", "own-constraints"],
)
def test_a_build_in_isolation_gets_the_stacks_wheel_or_fails(tmp_path, command):
    yard = Yard(tmp_path)
    for version in ("0.9", "1.0", "2.0"):
        index_wheel(yard.index, "framework", version, {"framework/origin.py": "name = 'index'"})
    write(yard.package("framework") / "files/framework/origin.py", "name = 'stack'")
    facts = {"origin": "python -c 'from framework import origin; print(origin.name)'"}
    yard.write(f"""
        test.enabled = false
        package.framework.path = "framework"
        package.ext = {{ path = "ext", needs = ["framework"], build.command = "{command}" }}
    """)
    project(yard.folder / "ext", build_requires=["framework"], facts=facts)
    yard.run()
    assert yard.facts("ext") == {"origin": "stack"}

    project(yard.folder / "ext", build_requires=["framework==0.9"], facts=facts)
    assert "--no-build-isolation" in yard.failure()


@pytest.mark.parametrize("command", ISOLATED_BUILDS, ids=["pip", "uv"])
def test_a_build_in_isolation_gets_the_locked_release_of_what_a_need_brings(tmp_path, command):
    def build_with(*requirements):
        facts = {"compiler": "python -c 'from compiler import origin; print(origin.version)'"}
        project(yard.folder / "ext", build_requires=["framework", *requirements], facts=facts)

    def release(version):
        index_wheel(yard.index, "compiler", version, {"compiler/origin.py": f"version = '{version}'"})

    yard = Yard(tmp_path)
    release("3.0")
    index_wheel(yard.index, "framework", "1.0", requires=["compiler~=3.0"])
    yard.write(f"""
        test.enabled = false
        package.framework.wheel = "framework==1.0"
        package.ext = {{ path = "ext", needs = ["framework"], build.command = "{command}" }}
    """)
    build_with()
    yard.wheelyard("lock")
    release("3.1")
    yard.run("--lock=wheelyard.lock")
    assert yard.facts("ext") == {"compiler": "3.0"}

    build_with("compiler>3.0")
    yard.run("--lock=wheelyard.lock")
    assert yard.facts("ext") == {"compiler": "3.1"}


def test_the_back_end_is_asked_for_its_requirements_once(tmp_path):
    yard = Yard(tmp_path)
    source = yard.package("ext", dynamic=True)
    with open(source / "tiny_backend.py", "a") as backend:
        backend.write("def get_requires_for_build_wheel(settings): print('asked for requirements'); return []\n")
    yard.write("package.ext = { path = 'ext', local-version = 'cpu', test.enabled = false }")
    yard.run()
    assert "prepare_metadata_for_build_wheel" in yard.log("ext/build")
    assert yard.log("ext/build").count("asked for requirements") == 1


def test_a_check_is_done_again_only_if_a_wheel_or_a_setting_has_changed(tmp_path):
    def checks(*flags, code=0):
        time.sleep(0.1)  # the stamp of a file that has only just changed proves nothing
        return step(yard.run(*flags, code=code), "ext/check"), "passed this check before" not in yard.log("ext/check")

    yard = Yard(tmp_path)
    framework_and_extension(yard)
    first, _ = checks()
    checks()
    again, was_done = checks()
    assert not was_done and first["inspection"]
    assert all(again.get(key) == first.get(key) for key in ("state", "findings", "warnings", "inspection"))
    assert checks("--fresh")[1]
    assert checks("--set=check.max-size='100B'", code=1)[0]["state"] == "failed"

    runtime_wheel(yard, "1.1", "int other(void) { return 0; }")
    assert "runtime" in checks(code=1)[0]["findings"][0]["text"]
