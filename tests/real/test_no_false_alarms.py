"""Published wheels that are known to work get no error, and only the warnings that were read and found true."""

import json
import sys
from collections import Counter

import pytest
from support.programs import run, wheelyard
from support.real import cached, platform_flags

# For each machine: its Python, its platforms, and wheels that install together, with the compiled wheels they require.
MACHINES = {
    "glibc-x86_64": (
        "cp312-cp312",
        platform_flags("x86_64", "glibc"),
        """numpy==2.2.6 scipy==1.15.3 pandas==2.2.3 pillow==11.3.0 lxml==6.0.2 cryptography==46.0.3 cffi==2.0.0
        pydantic-core==2.41.4 grpcio==1.76.0 h5py==3.14.0 shapely==2.1.2 contourpy==1.3.3 pyzmq==27.1.0
        psycopg2-binary==2.9.11 ninja==1.13.0 soundfile==0.13.1 gemmi==0.7.3 protobuf==6.33.0 scikit-learn==1.7.2
        nvidia-cuda-runtime-cu12==12.8.90 nvidia-nvtx-cu12==12.8.90 awkward-cpp==50""",
    ),
    "glibc-aarch64": (
        "cp313-cp313",
        platform_flags("aarch64", "glibc"),
        "numpy==2.3.4 orjson==3.11.3 greenlet==3.2.4 rapidfuzz==3.14.1 matplotlib==3.10.7 kiwisolver==1.4.9"
        " contourpy==1.3.3 pillow==12.0.0",
    ),
    "glibc-i686": ("cp39-cp39", platform_flags("i686", "glibc"), "numpy==1.21.6 ujson==5.10.0"),
    "glibc-ppc64le": ("cp312-cp312", platform_flags("ppc64le", "glibc"), "regex==2025.10.23 rpds-py==0.27.1"),
    "glibc-s390x": ("cp312-cp312", platform_flags("s390x", "glibc"), "pyyaml==6.0.3 kiwisolver==1.4.9"),
    "glibc-armv7l": ("cp312-cp312", platform_flags("armv7l", "glibc"), "watchfiles==1.1.1 bcrypt==5.0.0"),
    "glibc-free-threaded": (
        "cp314-cp314t",
        platform_flags("x86_64", "glibc"),
        "markupsafe==3.0.3 bcrypt==5.0.0 cffi==2.0.0 kiwisolver==1.4.9",
    ),
    "musl-x86_64": (
        "cp312-cp312",
        platform_flags("x86_64", "musl"),
        "numpy==2.2.6 pydantic-core==2.41.4 pyzmq==27.1.0 contourpy==1.3.3 psycopg-binary==3.2.11",
    ),
    "musl-aarch64": ("cp313-cp313", platform_flags("aarch64", "musl"), "uvloop==0.22.1 tokenizers==0.22.1"),
    "windows-amd64": (
        "cp312-cp312",
        ["--platform=win_amd64"],
        """numpy==2.2.6 pandas==2.2.3 pillow==11.3.0 pywin32==311 cryptography==46.0.3 cffi==2.0.0 h5py==3.14.0
        shapely==2.1.2 contourpy==1.3.3 pyzmq==27.1.0 scikit-misc==0.5.1""",
    ),
    "windows-x86": ("cp311-cp311", ["--platform=win32"], "lxml==6.0.2 psutil==7.0.0"),
    "windows-arm64": ("cp313-cp313", ["--platform=win_arm64"], "rpds-py==0.27.1 kiwisolver==1.4.9"),
    "macos-arm64": (
        "cp312-cp312",
        ["--platform=macosx_14_0_arm64"],
        """numpy==2.2.6 scipy==1.15.3 pillow==11.3.0 cryptography==46.0.3 cffi==2.0.0 h5py==3.14.0 pyzmq==27.1.0
        pyobjc-core==11.1 contourpy==1.3.3""",
    ),
    "macos-x86_64": (
        "cp311-cp311",
        ["--platform=macosx_13_0_x86_64"],
        "numpy==1.26.4 shapely==2.1.2 orjson==3.11.3",
    ),
}


def wheels_for(machine):
    python_and_abi, platforms, requirements = MACHINES[machine]
    python, abi = python_and_abi.split("-")
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", *platforms]
    pip += [f"--python-version={python[2:]}", f"--abi={abi}", *requirements.split()]
    return sorted(cached(f"working-{machine}", lambda to: run(*pip, "-d", to, timeout=3600)).glob("*.whl"))


# By machine: the project and the rule of each warning.
WARNINGS = {
    # It is tagged for the stable ABI of 3.9, which PyUnicode_AsUTF8AndSize joined only in 3.10.
    "glibc-x86_64": {("protobuf", "stable-abi"): 1},
    # It bundles msvcp140.dll 14.16 for a module from 14.41.
    "windows-amd64": {("pandas", "old-msvc-runtime"): 1},
    # It is tagged for macOS 10.9 and built for 10.13.
    "macos-arm64": {("cryptography", "false-tag"): 1},
}
# Two modules of pywin32 load only where Microsoft's C++ runtime is installed, which Python does not bring.
PROVIDED = {"windows-amd64": ["--provided", "msvcp140.dll"]}


@pytest.mark.parametrize("machine", MACHINES)
def test_working_wheels_pass(machine):
    wheels = wheels_for(machine)
    report = json.loads(wheelyard("check", "--json", *wheels, *PROVIDED.get(machine, [])).stdout)
    assert (report["counts"]["wheels"], report["counts"]["errors"]) == (len(MACHINES[machine][2].split()), 0)
    warnings = Counter((finding["wheel"].split("-")[0], finding["rule"]) for finding in report["findings"])
    assert warnings == WARNINGS.get(machine, {})
