"""`pin-needs = "stable"`, `build.torch-target` and `test.replace-needs`, on stand-ins for PyTorch."""

import json
import shutil

import pytest
from support.indexes import publish, url_of, versions
from support.native import library
from support.stable_torch import torch_release
from support.stacks import Stack, cell, write
from support.wheels import dist_info, members
from support.workflows import generate

SHIM = "#include <torch/csrc/stable/c/shim.h>\n"
LINK = "-I$SITE/torch/include -L$SITE/torch/lib -Wl,--no-as-needed -ltorch_cpu"
INLINE = '#include <c10/core/TensorImpl.h>\nextern "C" long value(void* t) { return ((c10::TensorImpl*)t)->numel(); }'
STABLE = 'pin-needs = "stable"\n'


@pytest.fixture(scope="module")
def torches(tmp_path_factory):
    """The URL of an index."""
    folder = tmp_path_factory.mktemp("torches")
    releases = ["2.9.0", "2.10.0", "2.12.0", "2.14.0", "2.15.0.dev1"]
    publish([torch_release(folder, version) for version in releases], folder / "index")
    return url_of(folder / "index")


def calls(function):
    return SHIM + f'extern "C" int value() {{ return {function}(); }}'


def ops_stack(folder, torches, code, keys, torch="torch==2.14.0", compiler="g++", dependency=None, flags=""):
    stack = Stack(folder)
    source = stack.native_package("ops", code, requires=[dependency] if dependency else [])
    recipe = json.loads((source / "recipe.json").read_text())
    recipe["script"] = f"{compiler} -shared -fPIC -xc++ code.c -xnone -o files/ops/libops.so {LINK} {flags}"
    write(source / "recipe.json", json.dumps(recipe))
    if dependency:
        write(source / "pyproject.toml", (source / "pyproject.toml").read_text() + f'dependencies = ["{dependency}"]')
    head = f'index-url = "{torches}"\n[package.torch]\nwheel = "{torch}"\n'
    return stack.file(head + f'[package.ops]\npath = "ops"\nneeds = ["torch"]\n{keys}')


def required(stack):
    lines = dist_info(stack.wheel("ops"), "METADATA").splitlines()
    return [line.removeprefix("Requires-Dist: ") for line in lines if line.startswith("Requires-Dist")]


TESTS = """pin-needs = "stable"
build.torch-target = "2.10"
test.command = "python -c 'import ops; print(ops.__name__, ops.lib.value())'"
tests.built-on = {}
tests.floor.replace-needs = { torch = "torch==2.10.*" }
tests.between.replace-needs = { torch = "torch<2.14" }
"""


def test_one_build_is_tested_on_several_releases(tmp_path, torches):
    newest = torch_release(tmp_path / "newest", "2.14.0")
    stack = ops_stack(tmp_path, torches, calls("torch_middle"), TESTS, newest, dependency="torch==2.14.0")
    stack.run()
    assert (stack.did(), required(stack)) == (["ops"], ["torch>=2.10"])
    for name, minor in {"floor": 10, "between": 12, "built-on": 14}.items():
        assert f"ops {minor}\n" in stack.log(f"ops/test:{name}")
        assert f"torch==2.{minor}.0" in stack.step(f"ops/test:{name}")["installed"]
    assert stack.step("ops/test:floor")["environment"]["torch"] == "2.10.0"
    assert "with torch 2.10.0" in (tmp_path / ".wheelyard/report.html").read_text()

    assert stack.plan()[f"{cell()}/ops/test:floor"]["action"] == "reuse"
    stack.run("--set", "package.ops.tests.floor.replace-needs.torch=torch==2.12.0")
    assert (stack.did(), stack.did("test")) == ([], ["ops"])
    assert "ops 12\n" in stack.log("ops/test:floor")
    error = stack.run("--set", "package.ops.tests.floor.replace-needs.torch=torch==2.9.0", code=1).stderr
    assert "the test is for torch 2.9.0, but" in error and "requires torch>=2.10" in error
    error = stack.run("--set", "package.ops.tests.floor.replace-needs.torch=torch @ file:///absent.whl", code=1).stderr
    assert "absent.whl" in error
    (reason,) = stack.plan("--set", "package.ops.build.torch-target=2.12")[f"{cell()}/ops/build"]["reasons"]
    assert "torch-target" in reason


def test_a_test_may_not_install_another_release_over_the_replacement(tmp_path, torches):
    keys = 'test.replace-needs = { torch = "torch<2.14" }\ntest.command = "uv pip install torch==2.10.0"'
    stack = ops_stack(tmp_path, torches, calls("torch_middle"), STABLE + keys)
    assert "changed the release of a need" in stack.run(code=1).stderr


def test_split_stages_keep_to_the_locked_release_and_publish_only_what_was_tested(tmp_path):
    place = tmp_path / "torches"
    publish([torch_release(tmp_path, version) for version in ("2.10.0", "2.14.0")], place)
    keys = TESTS + f'[publish.site]\nto = "{tmp_path}/site"\n'
    builder = ops_stack(tmp_path / "builder", url_of(place), calls("torch_middle"), keys)
    builder.wheelyard("lock")
    publish([torch_release(tmp_path, "2.10.1")], place)
    tester = Stack(shutil.copytree(builder.root, tmp_path / "tester"))
    lock = ["--lock", "wheelyard.lock"]
    builder.run(*lock, "--stage", "build,check")
    shutil.copytree(builder.root / ".wheelyard/handover", tester.root / ".wheelyard/handover")
    tester.run(*lock, "--stage", "test", "--test", "built-on", "--test", "between")
    assert "test:floor of ops has not run" in tester.run(*lock, "--stage", "publish", "--publish", code=1).stderr
    tester.run(*lock, "--stage", "test", "--test", "floor")
    assert tester.step("ops/test:floor")["environment"]["torch"] == "2.10.0"
    file = tester.root / "wheelyard.toml"
    text = file.read_text()
    file.write_text(text.replace("torch==2.10.*", "torch==2.10.1"))
    assert "replace-needs.torch changed" in tester.run(*lock, "--stage", "publish", "--publish", code=1).stderr
    file.write_text(text)
    tester.run(*lock, "--stage", "publish", "--publish")
    assert versions(tmp_path / "site", "ops") == ["1.0"]
    jobs = {job for workflow in generate(tester.root).values() for job in workflow["jobs"]}
    assert {"build", "test-floor", "test-built-on"} <= jobs


@pytest.mark.parametrize(
    ("function", "keys", "options", "target", "requirement"),
    [
        ("torch_late", "", {}, "0e", "torch>=2.13"),
        ("aoti_torch_call_dispatcher", "", {}, "0e", "torch>=2.14"),
        ("aoti_torch_first", 'build.torch-target = "2.12"', {}, "0c", "torch>=2.12"),
        ("aoti_torch_first", "", {"dependency": "torch>=2.10,<3"}, "0a", "torch>=2.10,<3"),
        ("torch_middle", "", {"dependency": "torch>=2.1"}, "0e", "torch>=2.10"),
        ("aoti_torch_call_dispatcher", "", {"torch": "torch==2.15.0.dev1"}, "0f", "torch>=2.15.0.dev1"),
    ],
)
def test_the_target_and_the_requirement(tmp_path, torches, function, keys, options, target, requirement):
    code = f"static_assert(TORCH_TARGET_VERSION == 0x02{target}000000000000);\n" + calls(function)
    stack = ops_stack(tmp_path, torches, code, STABLE + keys, **options)
    stack.run()
    assert (required(stack), stack.step("ops/build")["warnings"]) == ([requirement], [])


CMAKE = """cmake_minimum_required(VERSION 3.20)
project(ops CXX)
set(CMAKE_CXX_FLAGS "-Werror -Wpedantic")
add_library(ops SHARED code.cpp)
"""


def test_the_target_reaches_every_compiler_and_changes_no_flags(tmp_path, torches):
    code = "static_assert(TORCH_TARGET_VERSION == 0x020a000000000000);\n"
    script = 'test -z "$CFLAGS$CXXFLAGS"; cmake -S . -B b; cmake --build b; clang++-19 -std=c++17 -c code.cpp'
    keys = STABLE + f"build.torch-target = '2.10'\nbuild.before = '{script}'"
    stack = ops_stack(tmp_path, torches, calls("torch_middle"), keys)
    write(tmp_path / "ops/code.cpp", code)
    write(tmp_path / "ops/CMakeLists.txt", CMAKE)
    stack.run("--stage", "build")
    assert "Built target ops" in stack.log("ops/build")


@pytest.mark.parametrize(
    ("code", "keys", "options", "words"),
    [
        (INLINE, "", {}, "includes a header of torch that is not part of its stable ABI"),
        (INLINE, "", {"compiler": "clang++-19"}, "includes a header of torch that is not part of its stable ABI"),
        (INLINE, "", {"compiler": "env -u CPATH g++"}, "no compiler of the build was given TORCH_TARGET_VERSION"),
        (INLINE, "", {"torch": "torch==2.9.0"}, "the headers of torch 2.9.0 ignore TORCH_TARGET_VERSION"),
        ("namespace at { int empty(); }\n" + calls("at::empty"), "", {}, "ops/libops.so: at::empty()"),
        (calls("torch_late"), 'build.torch-target = "2.10"', {}, "building for the stable ABI of torch 2.10"),
        (calls("torch_late"), 'build.torch-target = "2.15"', {}, "is 2.15, but the package is built on torch 2.14.0"),
        (
            calls("torch_late"),
            'build.requires = "torch==2.14.0"\n[[override]]\npackage = "ops"\nneeds = []',
            {},
            "needs",
        ),
    ],
)
def test_a_wheel_that_is_not_proved_stable_fails_the_run(tmp_path, torches, code, keys, options, words):
    stack = ops_stack(tmp_path, torches, code, STABLE + keys, **options)
    assert words in stack.run(code=1).stderr
    assert stack.wheels() == []


def test_a_compiler_that_misses_the_target_is_a_warning_and_a_default_pin_sets_none(tmp_path, torches):
    stack = ops_stack(tmp_path / "a", torches, calls("torch_late"), STABLE, compiler="env -u CPATH g++")
    assert "inline code of torch's C++ ABI is not ruled out" in stack.run().stderr
    stack = ops_stack(tmp_path / "b", torches, INLINE, "")
    stack.run("--stage", "build")
    assert "torch==2.14.0" in stack.record["wheels"][-1]["requirements"]


@pytest.mark.parametrize(("function", "code"), [("torch_late", 0), ("_ZN2at5emptyEv", 1)])
def test_a_bundled_library_counts(tmp_path, torches, function, code):
    library(tmp_path / "sdk/libhelper.so", f"int {function}(void); int helper(void) {{ return {function}(); }}")
    keys = STABLE + f'library-paths = ["{tmp_path}/sdk"]'
    stack = ops_stack(tmp_path / "stack", torches, calls("torch_middle"), keys, flags="-lhelper")
    error = stack.run(code=code).stderr
    if code:
        assert "libhelper" in error and "at::empty()" in error
    else:
        assert required(stack) == ["torch>=2.13"]
        assert any("libhelper" in name for name in members(stack.wheel("ops")))


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ('build.torch-target = "2.8"', 2, "the oldest is 2.9"),
        ('build.torch-target = "2.10.1"', 2, "first two numbers"),
        ('test.replace-needs = { torch = "2.10" }', 2, "is not a requirement"),
        ("test.replace-needs = { torch = \"torch; os_name == 'nt'\" }", 2, "without a marker"),
        ('test.replace-needs = { ops = "ops" }', 2, "does not need to run"),
        ('test.replace-needs = { torch = "other @ file:///other.whl" }', 1, "whose project is torch"),
        ('test.replace-needs = { torch = "torch<2.14" }', 1, "requires torch==2.14.0"),
    ],
)
def test_bad_settings(tmp_path, torches, keys, code, words):
    assert words in ops_stack(tmp_path, torches, calls("torch_middle"), keys).run(code=code).stderr
