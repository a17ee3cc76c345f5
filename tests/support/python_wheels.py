"""Published wheels for each kind of Python, made with each kind of binding."""

import sys

from support.programs import run
from support.real import cached, platform_flags
from support.wheels import only_wheel

# A requirement, the Python and ABI tags of an interpreter, and its platform.
STABLE_ABI = [
    ("cryptography==46.0.3", "cp312-cp312", "glibc"),  # PyO3 and cffi
    ("bcrypt==5.0.0", "cp312-cp312", "glibc"),
    ("bcrypt==5.0.0", "cp312-cp312", "win_amd64"),
    ("bcrypt==5.0.0", "cp312-cp312", "macosx_14_0_arm64"),
    ("psutil==7.1.3", "cp312-cp312", "glibc"),  # C
    ("psutil==7.1.3", "cp312-cp312", "win_amd64"),
    ("pynacl==1.6.0", "cp312-cp312", "musl"),  # cffi
    ("pyzmq==27.1.0", "cp312-cp312", "glibc"),  # Cython
    ("pycryptodome==3.23.0", "cp312-cp312", "glibc"),  # libraries that have the names of modules
    ("pycryptodome==3.23.0", "cp312-cp312", "win_amd64"),
    ("tokenizers==0.22.1", "cp312-cp312", "glibc"),
    ("tree-sitter-python==0.25.0", "cp312-cp312", "glibc"),
]
ONE_PYTHON = [
    ("psutil==7.1.3", "cp313-cp313t", "glibc"),
    ("psutil==7.1.3", "cp314-cp314t", "win_amd64"),
    ("bcrypt==5.0.0", "cp314-cp314t", "glibc"),
    ("cffi==2.0.0", "cp314-cp314t", "macosx_14_0_arm64"),
    ("pyyaml==6.0.3", "cp38-cp38", "glibc"),
    ("pyyaml==6.0.3", "cp314-cp314", "musl"),
    ("pyyaml==6.0.3", "cp313-cp313", "win32"),
    ("greenlet==3.2.4", "cp314-cp314", "glibc"),  # private symbols
    ("greenlet==3.2.4", "cp312-cp312", "macosx_14_0_universal2"),
    ("charset-normalizer==3.4.4", "cp313-cp313", "glibc"),  # mypyc
    ("gemmi==0.7.3", "cp313-cp313", "glibc"),  # nanobind
    ("rpds-py==0.27.1", "pp311-pypy311_pp73", "glibc"),
    ("rpds-py==0.27.1", "pp311-pypy311_pp73", "macosx_14_0_arm64"),
]


def download(requirement, python_and_abi, platform):
    python, abi = python_and_abi.split("-")
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
    flags = [f"--implementation={python[:2]}", f"--python-version={python[2:]}", f"--abi={abi}"]
    flags += platform_flags("x86_64", platform) if platform in ("glibc", "musl") else [f"--platform={platform}"]
    return only_wheel(cached(f"{requirement}-{abi}-{platform}", lambda to: run(*pip, *flags, "-d", to, requirement)))
