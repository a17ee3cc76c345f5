"""A CUDA extension against all that PyPI's torch installs. It downloads 3 GB."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.cuda_extension import TORCH, cuda_stack, edit_one_line
from support.real import download_set
from support.stacks import cell
from support.wheels import dist_info, members

CELL = cell("cu130", "3.12")


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_it_links_to_the_runtime_that_torch_installs_and_an_edit_unpacks_nothing(tmp_path, installer):
    stack = cuda_stack(tmp_path, installer)
    stack.run()
    wheel = stack.wheel("scale", "cu130")
    assert [name for name in members(wheel) if ".so" in name] == ["scale/_C.cpython-312-x86_64-linux-gnu.so"]
    for project in (TORCH, "nvidia-cublas", "nvidia-cuda-runtime"):
        assert f"Requires-Dist: {project}" in dist_info(wheel, "METADATA")
    assert stack.step("scale/check", CELL)["findings"] == []

    # pip chose these files.
    chosen = {"==".join(path.name.split("-")[:2]).replace("_", "-").lower() for path in download_set(TORCH).iterdir()}
    assert set(stack.step("scale/test", CELL)["installed"]) == chosen | {"scale==1.0+cu130"}
    lock = json.loads((stack.root / ".wheelyard/wheelyard.lock").read_text())
    assert [set(pins) for pins in lock["requirements"].values()] == [chosen - {TORCH}] * 3

    cache = Path(os.environ["WHEELYARD_CACHE_DIR"])
    (library,) = cache.glob("unpacked/*/files/torch/lib/libtorch_cuda.so")
    before = library.stat().st_ino
    edit_one_line(stack)
    stack.run()
    assert stack.did("build") == stack.did("test") == ["scale"] and library.stat().st_ino == before
    assert " install " not in stack.log("scale/build", CELL)
    assert "compile_modules" not in stack.log("scale/test", CELL)
    shutil.rmtree(cache)
