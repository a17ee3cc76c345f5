"""A small CUDA extension of the torch that PyPI ships, as a stack. It needs nvcc 13, ccache, ninja and Python 3.12."""

import os
import shutil
import sys
from pathlib import Path

from support.indexes import ISOLATED
from support.programs import DEV_CACHE
from support.real import download_set
from support.stacks import Stack, path_with_other_python, write

TORCH = "torch==2.14.1"
FILES = {
    "pyproject.toml": """
        build-system = { requires = ["setuptools", "torch"], build-backend = "setuptools.build_meta" }
    """,
    "setup.py": """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension

        kernels = CUDAExtension("scale._C", ["csrc/ops.cpp", "csrc/kernel.cu"], libraries=["cublas"])
        setup(
            name="scale",
            version="1.0",
            packages=["scale"],
            install_requires=["torch"],
            ext_modules=[kernels],
            cmdclass={"build_ext": BuildExtension},
        )
    """,
    "csrc/ops.cpp": """
        #include <ATen/core/Tensor.h>
        #include <torch/library.h>

        int toolkit_versions();
        static int64_t count(const at::Tensor& tensor) { return toolkit_versions() > 0 ? tensor.numel() : -1; }
        TORCH_LIBRARY(scale, m) { m.def("count", &count); }
    """,
    "csrc/kernel.cu": """
        #include <cublas_v2.h>

        __global__ void twice(float* values) { values[threadIdx.x] *= 2; }
        void launch(float* values) { twice<<<1, 32>>>(values); }
        int toolkit_versions() {
          int major = 0;
          cublasGetProperty(MAJOR_VERSION, &major);
          return major;
        }
    """,
    "scale/__init__.py": """
        import glob, os, torch

        torch.ops.load_library(glob.glob(os.path.join(os.path.dirname(__file__), "_C*.so"))[0])
    """,
}
STACK = f"""
    matrix = {{ python = ["3.12"], variant = ["cu130"] }}
    provided = ["libcuda.so*"]
    package.torch = {{ wheel = "{TORCH}", test.enabled = false }}

    [package.scale]
    path = "scale"
    needs = ["torch"]
    local-version = "{{variant}}"
    build.compiler-cache = "ccache"
    build.env = {{ TORCH_CUDA_ARCH_LIST = "9.0", PYTORCH_NVCC = "ccache nvcc" }}
    test.command = "python -c 'import scale, torch; assert torch.ops.scale.count(torch.ones(6, 7)) == 42'"
"""


def cuda_stack(folder, installer):
    """It installs from the downloads of the development cache, with no network."""
    stack = Stack(folder / "stack").file(STACK)
    for name, text in FILES.items():
        write(stack.root / "scale" / name, text)
    folders = [each for each in path_with_other_python().split(":") if not Path(each, "uv").exists()]
    if installer == "uv":
        (folder / "bin").mkdir()
        (folder / "bin/uv").symlink_to(shutil.which("uv"))
    stack.env = ISOLATED | {
        "PATH": os.pathsep.join(
            [str(folder / "bin"), "/usr/lib/ccache", str(Path(sys.executable).resolve().parent), *folders]
        ),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": download_set(TORCH),
        "UV_CACHE_DIR": folder / "uv-cache",
        "PIP_CACHE_DIR": folder / "pip-cache",
        "CCACHE_DIR": DEV_CACHE / "cuda-extension-ccache",
        "CCACHE_BASEDIR": stack.root,
        "CCACHE_NOHASHDIR": "1",
    }
    return stack


def edit_one_line(stack):
    with open(stack.root / "scale/scale/__init__.py", "a") as module:
        module.write("# edited\n")
