"""The official torchvision and a CUDA extension against PyPI's torch, with and without all that torch installs."""

import json
import os

import pytest
from support.findings import findings
from support.native import binary_wheel, extension, repair
from support.programs import DEV_CACHE, wheelyard
from support.real import download, download_set
from support.wheels import dist_info, members, only_wheel, unpack

NOT_IN_2_10 = {
    "torch_dtype_float4_e2m1fn_x2",
    "torch_dtype_float8_e8m0fnu",
    "torch_exception_get_what",
    "torch_exception_get_what_without_backtrace",
    "torch_from_blob",
    "torch_new_stable_ivalue",
}


def vision():
    return download("torchvision==0.29.1")


@pytest.mark.parametrize("beside", ["nothing", "provided", "nvidia"])
def test_what_an_older_torch_lacks_is_an_error(tmp_path, beside):
    wheelyard("edit", vision(), "-w", tmp_path, "--remove-requires", "torch", "--add-requires", "torch>=2.10")
    torch = download_set("torch==2.10.0") if beside == "nvidia" else download("torch==2.10.0")
    provided = [] if beside == "nothing" else ["--provided", "libcu*"]
    found = findings(only_wheel(tmp_path), "--against", torch, *provided)
    errors = [one for one in found if one["severity"] == "error" and one["rule"] == "undefined-symbol"]
    assert {one["symbol"] for one in errors} == NOT_IN_2_10


@pytest.mark.parametrize("requirement", ["torch-npu==2.14.0", "pto-kernels==0.1.7"])
def test_no_symbol_of_an_absent_torch_is_an_error(requirement):
    assert [one for one in findings(download(requirement)) if one["rule"] == "undefined-symbol"] == []


def test_hints_name_torch_and_its_nvidia_requirement():
    (error,) = (one for one in findings(vision(), "--against", download("torch==2.14.1")) if one["severity"] == "error")
    assert "nvidia-cuda-runtime, which torch 2.14.1 requires as cuda-toolkit[cudart]==13.0.3" in error["hint"]
    shown = wheelyard("show", vision()).stdout
    assert "missing libtorch_cuda.so: it comes with torch\n" in shown and "--against 'torch>=2.14.0'" in shown
    assert "it is not in" not in shown


def test_a_cached_check_gives_the_same():
    arguments = ["check", "--json", vision(), "--against", download_set("torch==2.14.1")]
    expected = wheelyard(*arguments, env={"WHEELYARD_CACHE_DIR": os.devnull}).stdout
    assert json.loads(expected)["counts"]["unverified"] == 0
    assert [wheelyard(*arguments).stdout for _ in range(2)] == [expected] * 2


def test_a_requirement_brings_the_nvidia_wheels():
    cache = {"WHEELYARD_CACHE_DIR": DEV_CACHE / "against-torch"}
    counts = json.loads(wheelyard("check", "--json", vision(), "--against", "torch==2.14.1", env=cache).stdout)[
        "counts"
    ]
    assert (counts["errors"], counts["unverified"]) == (0, 0)


def test_an_extension_links_to_the_runtime_that_torch_installs(tmp_path):
    installed = download_set("torch==2.14.1")
    site = unpack(next(installed.glob("nvidia_cuda_runtime-*")), tmp_path / "site")
    cudart = next(site.rglob("libcudart.so.13"))
    module = extension(tmp_path / "e.so", "int cudaGetLastError(void);", "cudaGetLastError()", cudart)
    wheel = binary_wheel(tmp_path, {"demo/e.so": module}, tag="cp312-cp312-linux_x86_64", requires=["torch==2.14.1"])
    repaired, _ = repair(wheel, "--against", installed, libraries=cudart.parent)
    assert [name for name in members(repaired) if "cudart" in name] == []
    assert dist_info(repaired, "METADATA").endswith(
        "Requires-Dist: torch==2.14.1\nRequires-Dist: nvidia-cuda-runtime\n"
    )
    assert [one for one in findings(repaired, "--against", installed) if one["severity"] == "error"] == []
