"""Layouts of real PyTorch releases. The libraries that break are run on conda-forge's builds of the same releases."""

import json
import zipfile

import pytest
from support.native import binary_wheel, library
from support.programs import run, wheelyard
from support.real import download, torch_environment

NUMEL = "#include <ATen/core/TensorBase.h>\nlong count(const at::TensorBase& tensor) { return tensor.numel(); }"
# A TensorBase is one pointer to a TensorImpl.
CALL_NUMEL = "t = torch.ones(6, 7); f = lib._Z5countRKN2at10TensorBaseE; f.restype = c_long"
CALL_NUMEL += "; print(f(byref(c_void_p(t._cdata))))"
HOOKS = """#include <ATen/detail/CUDAHooksInterface.h>
extern "C" int gpus() try { return at::detail::getCUDAHooks().getNumGPUs(); } catch (...) { return -1; }"""
STABLE = """#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>
using torch::headeronly::ScalarType;
bool is_float(const torch::stable::Tensor& tensor) { return tensor.scalar_type() == ScalarType::Float; }
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return {"WHEELYARD_CACHE_DIR": tmp_path_factory.mktemp("layouts")}


def torch(version, arch="x86_64"):
    return download(f"torch=={version}", arch)


def built_on(wheel, source, folder, *flags):
    """A library that is compiled against the wheel's headers, and a wheel of it."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith("torch/include/")])
    flags = ["-std=c++20", f"-I{folder}/torch/include", *flags]
    built = library(folder / "libuser.so", source, *flags, compiler="g++", language="c++")
    return built, binary_wheel(folder, {"user/libuser.so": built}, name="user", requires=["torch>=2.9"])


def run_on(version, built, statements):
    script = "import torch; from ctypes import *; CDLL(torch.__path__[0] + '/lib/libtorch_cpu.so', RTLD_GLOBAL)\n"
    script += f"lib = CDLL('{built}')\n{statements}"
    return int(run(torch_environment(version) / "bin/python", "-c", script).stdout)


def diff(old, new, wheel, cache):
    found = json.loads(wheelyard("diff", old, new, "--used-by", wheel, "--json", env=cache).stdout)
    assert found["layouts"]["why_not"] is None
    return found


def places(change, kind):
    return {member["name"]: (member["old"], member["new"]) for member in change["members"] if member["kind"] == kind}


def test_numel_moved_for_a_library_whose_symbols_all_resolve(tmp_path, cache):
    old, new = torch("2.9.1"), torch("2.14.1")
    links = ["-O2", f"-L{torch_environment()}/lib", "-lc10"]
    built, wheel = built_on(old, NUMEL, tmp_path, *links)
    assert run_on("2.9.1", built, CALL_NUMEL) == 42
    assert run_on("2.14.1", built, CALL_NUMEL) != 42

    found = diff(old, new, wheel, cache)
    assert found["symbols"]["lost"] == []
    changes = {change["name"]: change for change in found["layouts"]["changed"]}
    assert (changes["c10::TensorImpl"]["old_size"], changes["c10::TensorImpl"]["new_size"]) == (184, 176)
    assert places(changes["c10::TensorImpl"], "field")["numel_"] == (160, 152)
    assert "c10::InferenceMode" not in changes and "at::CUDAHooksInterface" in found["layouts"]["unreached"]

    checked = json.loads(wheelyard("check", wheel, "--against", old, "--against", new, "--json", env=cache).stdout)
    (warning,) = (finding for finding in checked["findings"] if finding["rule"] == "changed-layout")
    assert "numel_ 160 -> 152" in warning["message"]


def test_a_patch_release_moved_the_slots_of_the_cuda_hooks(tmp_path, cache):
    # These wheels have no CUDA code, and are a ninth of the size. Their headers are those of x86-64.
    old, new = torch("2.9.0", "aarch64"), torch("2.9.1", "aarch64")
    built, wheel = built_on(old, HOOKS, tmp_path / "old")
    assert run_on("2.9.1", built, "print(lib.gpus())") == -1
    assert run_on("2.9.1", built_on(new, HOOKS, tmp_path / "new")[0], "print(lib.gpus())") == 0

    (change,) = diff(old, new, wheel, cache)["layouts"]["changed"]
    assert change["name"] == "at::CUDAHooksInterface"
    slots = places(change, "slot")
    assert sorted(new - old for old, new in slots.values() if old is not None) == [2] * 10
    assert "getNumGPUs() const" in slots
    other = built_on(old, NUMEL, tmp_path / "other", "-O2")[1]
    assert diff(old, new, other, cache)["layouts"]["changed"] == []


def test_nothing_changed_between_two_other_patch_releases(cache):
    found = diff(torch("2.12.0"), torch("2.12.1"), download("torchvision==0.24.1"), cache)["layouts"]
    assert found["source"] is not None
    assert (found["changed"], found["unreached"]) == ([], [])


def test_nothing_is_listed_for_libraries_that_use_only_the_stable_functions(tmp_path, cache):
    old, new = torch("2.9.1"), torch("2.14.1")
    unoptimised = built_on(old, STABLE, tmp_path)[1]  # it exports the inline code that it uses
    published = [download(name) for name in ("torchvision==0.29.2", "torchaudio==2.11.1", "torchcodec==0.17.0")]
    for wheel in (unoptimised, *published):
        assert diff(old, new, wheel, cache)["layouts"]["changed"] == [], wheel.name
