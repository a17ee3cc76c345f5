"""Each `sdk:NAME` covers all that published wheels take from that SDK, and nothing that they ship themselves."""

import fnmatch
import re
from pathlib import PurePath
from zipfile import ZipFile

import pytest
from support.findings import findings
from support.programs import ROOT, wheelyard
from support.real import download

TORCH = {"libc10.so", "libtorch.so", "libtorch_cpu.so"}
WHEELS = [
    ("cann", "torch-npu==2.9.1", "3.12", TORCH | {"libtorch_python.so"}),
    ("cann", "torch-npu==2.14.0", "3.12", TORCH | {"libtorch_python.so"}),
    ("cann", "pto-kernels==0.1.7", "3.12", TORCH | {"libtorch_npu.so"}),
    ("cann", "vllm-ascend==0.23.0", "3.11", TORCH | {"libtorch_npu.so"}),
    ("cann", "fbgemm-ascend==1.5.0", "3.11", TORCH | {"libtorch_npu.so", "libtorch_python.so"}),
    ("oneapi", "dpctl==0.22.1", "3.12", set()),
    ("oneapi", "dpnp==0.20.0", "3.12", {"libDPCTLSyclInterface.so"}),
    ("oneapi", "cyllama-sycl==0.7.0", "3.12", set()),
    ("rocm", "cupy-rocm-7-0==14.2.0", "3.12", set()),
    ("rocm", "jax-rocm7-plugin==0.12.1", "3.12", set()),
]


@pytest.mark.parametrize(("sdk", "requirement", "python", "of_other_wheels"), WHEELS)
def test_only_the_libraries_of_other_wheels_stay_missing(sdk, requirement, python, of_other_wheels):
    wheel = download(requirement, python=python)
    missing = [one for one in findings(wheel, "--provided", f"sdk:{sdk}") if one["rule"] == "missing-library"]
    assert {re.match(r"needs (\S+),", one["message"])[1] for one in missing} == of_other_wheels

    rows = [line.split() for line in (ROOT / "src/audit/data/sdks.txt").read_text().splitlines()]
    own = [PurePath(name).name for name in ZipFile(wheel).namelist()]
    assert [name for row in rows if row[:1] == [sdk] for glob in row[1:] for name in fnmatch.filter(own, glob)] == []


def test_torch_npu_is_repaired_without_the_sdk(tmp_path):
    torch = download("torch==2.14.1")
    flags = [download("torch-npu==2.14.0"), "--dry-run", "-w", tmp_path, "--against", torch]
    assert "libascendcl.so" in wheelyard("repair", *flags, code=1).stderr
    wheelyard("repair", *flags, "--provided", "sdk:cann")
