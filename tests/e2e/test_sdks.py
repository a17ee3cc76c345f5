"""`sdk:NAME` stands for a vendor's libraries, on the command line and in a stack file."""

import json

import pytest
from support import pe
from support.findings import verdicts
from support.native import A, binary_wheel, install, library, repair, uses_a, value_of
from support.programs import wheelyard
from support.stacks import Stack
from support.wheels import dist_info, make_wheel, members

KNOWN = "'sdk:cuda' is not a known SDK; those are sdk:cann, sdk:oneapi, sdk:rocm"


def libraries_in(wheel):
    return [name for name in members(wheel) if ".libs/" in name]


@pytest.mark.parametrize(
    ("sdk", "name", "other"),
    [("cann", "libascendcl.so", "rocm"), ("oneapi", "libsycl.so.8", "cann"), ("rocm", "libamdhip64.so.7", "oneapi")],
)
def test_an_sdks_library_is_left_to_the_user(tmp_path, sdk, name, other):
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, library(tmp_path / "sdk" / name, A))})
    for flag in "--provided", "--exclude":
        repaired, messages = repair(wheel, flag, f"sdk:{sdk}", libraries=tmp_path / "sdk")
        assert (libraries_in(repaired), "warning" in messages) == ([], False)
    (action,) = json.loads(wheelyard("show", "--json", wheel, "--provided", f"sdk:{sdk}").stdout)["repair"]
    assert action["action"] == "leave"
    assert verdicts(repaired, "--provided", f"sdk:{sdk}") == []
    assert verdicts(repaired, "--provided", f"sdk:{other}") == [("error", "missing-library", "demo/e.so")]
    assert len(libraries_in(repair(wheel, "--provided", f"sdk:{other}", libraries=tmp_path / "sdk")[0])) == 1


def test_an_sdks_dll_is_left_to_the_user(tmp_path):
    module = pe.module(tmp_path / "e.pyd", "sycl8()", pe.library(tmp_path / "sdk/sycl8.dll", "42"))
    wheel = make_wheel(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": module}, tag="cp312-cp312-win_amd64")
    repaired, _ = repair(wheel, "--exclude", "sdk:oneapi", "--add-path", tmp_path / "sdk")
    assert libraries_in(repaired) == []
    assert verdicts(repaired, "--provided", "sdk:oneapi") == []


def test_an_sdks_library_that_a_wheel_ships_is_linked_to(tmp_path):
    sycl = library(tmp_path / "sdk/libsycl.so.8", A)
    runtime = binary_wheel(tmp_path, {"runtime/libsycl.so.8": sycl}, name="runtime")
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, sycl)})
    repaired, _ = repair(wheel, "--provided", "sdk:oneapi", "--against", runtime, libraries=sycl.parent)
    assert "Requires-Dist: runtime==1.0" in dist_info(repaired, "METADATA")
    assert value_of(install(tmp_path / "venv", repaired, runtime)) == 42


@pytest.mark.parametrize("command", ["check", "repair", "show"])
def test_an_unknown_sdk_is_refused(tmp_path, command):
    wheel = make_wheel(tmp_path, {})
    assert KNOWN in wheelyard(command, wheel, "--provided", "sdk:cuda", cwd=tmp_path, code=2).stderr


def test_a_stack_names_an_sdk(tmp_path):
    sdk = library(tmp_path / "sdk/libatb.so", A)
    stack = Stack(tmp_path / "stack")
    code = "int a(void); int npu(void) { return a(); }"
    stack.native_package("npu", code, f"{sdk} -Wl,-rpath,{sdk.parent}")
    stack.env["LD_LIBRARY_PATH"] = sdk.parent
    stack.file('provided = ["sdk:cuda"]\n[package.npu]\npath = "npu"')
    refusal = stack.run(code=2).stderr
    assert KNOWN in refusal and "wheelyard.toml:2" in refusal

    stack.file('provided = ["sdk:{variant}"]\n[matrix]\nvariant = ["cann"]\n[package.npu]\npath = "npu"').run()
    assert libraries_in(stack.wheel("npu", "cann")) == []
