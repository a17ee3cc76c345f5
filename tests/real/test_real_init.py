"""`wheelyard init`, then `run`, on extensions of the real PyTorch."""

import json
import shutil

import pytest
from support import real
from support.programs import wheelyard
from support.stacks import Stack, cell, path_with_other_python, write
from support.torch_extension import extension_repository, take_suggestions
from support.wheels import dist_info, members

CELL = cell(python="3.12")
FLAGS = ["--set=matrix.python=3.12", "--source=torch=wheel:torch==2.14.1"]


def stack_in(folder):
    stack = Stack(folder)
    stack.env = real.stack_variables(real.download_set("torch==2.14.1")) | {"PATH": path_with_other_python()}
    return stack


def test_an_sdist_of_pypi(tmp_path):
    stack = stack_in(real.unpacked_sdist("torch-spline-conv==1.2.2", tmp_path))
    stack.wheelyard("init")
    # Only to save time.
    stack.run(*FLAGS, "--set=build.before=sed -i s/-O[23]/-O0/ setup.py", timeout=3600)
    assert stack.step("torch_spline_conv/test", CELL)["state"] == "passed"
    wheel = stack.wheel("torch_spline_conv")
    libraries = [name for name in members(wheel) if ".so" in name]
    assert libraries and all(name.startswith("torch_spline_conv/_") for name in libraries)
    assert "Requires-Dist: torch==2.14.1\n" in dist_info(wheel, "METADATA")


@pytest.mark.parametrize("kind", ["cpu", "cuda"])
def test_the_layout_of_pytorchs_own_example(tmp_path, kind):
    assert kind == "cpu" or shutil.which("nvcc"), "nvcc 13 is needed on PATH"
    stack = stack_in(extension_repository(tmp_path))
    stack.wheelyard("init", "twice")
    for_cuda = ["targets", "build.before"] * (kind == "cuda")
    take_suggestions(stack.root / "wheelyard.toml", "test.requires", "test.command", *for_cuda)
    stack.run(*FLAGS, timeout=3600)
    assert "1 passed" in stack.log("twice/test", CELL)
    wheel = stack.wheel("twice")
    assert [name for name in members(wheel) if ".so" in name] == ["twice/_C.abi3.so"]
    (described,) = json.loads(wheelyard("inspect", "--json", wheel).stdout)["wheels"]
    targets = {code["target"] for file in described["files"] for code in file.get("device_code", [])}
    assert targets == ({"sm_80", "sm_90"} if kind == "cuda" else set())

    write(stack.root / "test/test_more.py", "def test_more(): import twice\n")
    stack.run(*FLAGS)
    assert stack.did() == [] and "2 passed" in stack.log("twice/test", CELL)
