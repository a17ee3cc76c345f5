"""`check` on real binaries: it names real breaks, and finds no fault in sets that work."""

import json

import pytest
from support import real
from support.programs import wheelyard

ASCEND_FLAGS = ["--provided=sdk:cann"]
# torch's CUDA wheels take several GB, so they are left out.
CUDA_FLAGS = ["--provided=libcu*", "--provided=libnv*", "--provided=libnccl*"]

SETS = [
    "numpy==2.3.4 scipy==1.16.3",
    "scikit-learn==1.7.2",
    "pandas==2.3.3",
    "matplotlib==3.10.7",
    "pillow==12.0.0",
    "cryptography==46.0.3",
    "lxml==6.0.2",
    "psycopg2-binary==2.9.11",
    "pyzmq==27.1.0",
    "h5py==3.15.1",
    "grpcio==1.76.0 protobuf==6.33.0",
    "shapely==2.1.2",
    "pyarrow==22.0.0",
    "opencv-python-headless==4.12.0.88",
    "onnxruntime==1.23.2",
    "av==16.0.1",
    "numba==0.62.1",
    "duckdb==1.4.1",
    "faiss-cpu==1.12.0",
    "tokenizers==0.22.1",
    "pyproj==3.7.2",
    "jaxlib==0.8.0",
    "nvidia-cusparse-cu12==12.5.8.93",
    "triton==3.5.1",
]


def findings(*arguments, code):
    report = json.loads(wheelyard("check", "--json", *arguments, code=code).stdout)
    assert report["counts"]["symbols"] > 0
    return [finding for finding in report["findings"] if finding["severity"] == "error"]


@pytest.mark.parametrize("requirements", SETS)
def test_sets_that_work_pass(requirements):
    # Two of numba's modules are optional, and do fail to import without these.
    optional = ["--provided=libtbb.so.12", "--provided=libgomp.so.1.0.0"] if "numba" in requirements else []
    assert findings(*real.download_set(*requirements.split()).glob("*.whl"), *optional, code=None) == []


@pytest.mark.parametrize(("arch", "libc"), [("aarch64", "glibc"), ("x86_64", "musl")])
def test_sets_for_other_machines_pass(arch, libc):
    assert findings(*(real.download(name, arch, libc) for name in ("numpy==2.3.4", "pillow==12.0.0")), code=None) == []


def test_pypis_torch_and_torchvision_pass():
    wheels = [real.download("torch==2.9.1"), real.download("torchvision==0.24.1")]
    assert findings(*wheels, *CUDA_FLAGS, code=None) == []


def test_torchvision_against_two_torches():
    prefix = real.torch_environment()
    vision = real.conda_package_as_wheel(prefix, "torchvision")
    others = ["--against", prefix / "lib"]
    assert findings(vision, "--against", real.torch_wheel(), *others, code=None) == []

    broken = {
        error.get("name"): error for error in findings(vision, "--against", real.torch_wheel("2.14.1"), *others, code=1)
    }
    assert broken["torch::autograd::deleteNode(torch::autograd::Node*)"]["cause"] == "removed"
    unpack = broken["torch::autograd::SavedVariable::unpack(std::shared_ptr<torch::autograd::Node>) const"]
    assert unpack["cause"] == "signature-changed"
    assert (
        unpack["nearest"] == "torch::autograd::SavedVariable::unpack(c10::intrusive_ptr<torch::autograd::Node>) const"
    )


def test_torch_npu_against_two_torches_without_the_sdk():
    npu = real.download("torch-npu==2.9.1")
    # It links to PyPI's torch, but pins the build from PyTorch's own index, as pip would say too.
    (pin,) = findings(npu, "--against", real.download("torch==2.9.1"), *ASCEND_FLAGS, code=1)
    assert pin["message"] == "torch-npu 2.9.1 requires torch==2.9.1+cpu, which does not admit torch 2.9.1"

    broken = findings(npu, "--against", real.download("torch==2.14.1"), *ASCEND_FLAGS, code=1)
    causes = {error["name"].split("(")[0]: error["cause"] for error in broken if error["kind"] == "symbol"}
    assert causes["torch::autograd::deleteNode"] == "removed"
    assert causes["torch::autograd::SavedVariable::unpack"] == "signature-changed"
