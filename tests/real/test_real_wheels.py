"""wheelyard and auditwheel agree on real wheels."""

import pytest
from support.parity import assert_same_repair, assert_same_show, summary
from support.programs import wheelyard
from support.real import download
from support.wheels import only_wheel

X86_64 = """
    torch==2.9.1 torchvision==0.24.1 triton==3.5.1 torch-npu==2.9.1 pto-kernels==0.1.7 numpy==2.3.4
    scipy==1.16.3 pillow==12.0.0 cffi==2.0.0 cryptography==46.0.3 lxml==6.0.2 psycopg2-binary==2.9.11
    pyzmq==27.1.0 h5py==3.15.1 pyyaml==6.0.3 markupsafe==3.0.3 grpcio==1.76.0 scikit-learn==1.7.2
    shapely==2.1.2 ruff==0.14.3 ninja==1.13.0 nvidia-cuda-runtime-cu12==12.8.90
"""
WHEELS = [
    *((requirement, "x86_64", "glibc") for requirement in X86_64.split()),
    ("numpy==2.3.4", "aarch64", "glibc"),
    ("pillow==12.0.0", "aarch64", "glibc"),
    ("torch==2.9.1", "aarch64", "glibc"),
    ("numpy==2.3.4", "x86_64", "musl"),
    ("pillow==12.0.0", "x86_64", "musl"),
    ("cffi==2.0.0", "aarch64", "musl"),
    ("cffi==2.0.0", "i686", "glibc"),
    ("cffi==2.0.0", "s390x", "glibc"),
    ("cffi==2.0.0", "ppc64le", "glibc"),
    ("lxml==6.0.2", "armv7l", "glibc"),
    ("markupsafe==3.0.3", "riscv64", "glibc"),
]


# On a machine without their libc, auditwheel does not find the libraries that these bundle already.
BEYOND_AUDITWHEEL = [
    ("pillow==12.0.0", "aarch64", "glibc"),
    ("torch==2.9.1", "aarch64", "glibc"),
    ("numpy==2.3.4", "x86_64", "musl"),
    ("pillow==12.0.0", "x86_64", "musl"),
]


@pytest.mark.parametrize("wanted", WHEELS, ids="-".join)
def test_same_verdict_and_repair(wanted, tmp_path):
    wheel = download(*wanted)
    report = assert_same_show(wheel)
    # What the wheel takes from other wheels or from a driver is excluded, as its own build does.
    outside = [f"--exclude={name}" for name, path in report["external_libs"].items() if not path or "cuda" in path]
    if wanted not in BEYOND_AUDITWHEEL:
        assert_same_repair(wheel, tmp_path, *outside)
        return
    wheelyard("repair", wheel, "-w", tmp_path / "ours", *outside)
    ours, before = (summary(w, tmp_path / "unpacked") for w in (only_wheel(tmp_path / "ours"), wheel))
    assert (ours["members"], ours["binaries"]) == (before["members"], before["binaries"])
    wheelyard("check", only_wheel(tmp_path / "ours"))
