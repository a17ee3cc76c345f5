"""A small PyTorch extension, laid out like pytorch/extension-cpp: the project is in a folder of its repository, reads
the README above it, uses Python's stable ABI, and compiles its CUDA kernel only if the machine has a GPU."""

from support.stand_ins import commit

SETUP = """\
from pathlib import Path

import torch
from setuptools import find_packages, setup
from torch.utils import cpp_extension

with_cuda = torch.cuda.is_available() and cpp_extension.CUDA_HOME is not None
kind = cpp_extension.CUDAExtension if with_cuda else cpp_extension.CppExtension
sources = ["twice/csrc/twice.cpp"] + ["twice/csrc/kernel.cu"] * with_cuda
flags = {"cxx": ["-O0", "-g0", "-DPy_LIMITED_API=0x03090000"], "nvcc": []}
setup(
    name="twice",
    version="0.1",
    packages=find_packages(),
    long_description=(Path(__file__).parent / ".." / "README.md").read_text(),
    install_requires=["torch"],
    ext_modules=[kind("twice._C", sources, extra_compile_args=flags, py_limited_api=True)],
    options={"bdist_wheel": {"py_limited_api": "cp39"}},
    cmdclass={"build_ext": cpp_extension.BuildExtension},
)
"""
OPERATOR = """\
#include <Python.h>
#include <torch/library.h>

TORCH_LIBRARY(twice, library) {
  library.def("twice(int value) -> int", [](int64_t value) { return 2 * value; });
}

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&definition); }
"""
KERNEL = """\
__global__ void twice_kernel(float* values) { values[threadIdx.x] *= 2; }
void launch_twice(float* values, int count) { twice_kernel<<<1, count>>>(values); }
"""


def extension_repository(folder):
    files = {
        "README.md": "Doubles a number.\n",
        "CONTRIBUTING.md": "",
        "test/test_twice.py": "import torch, twice\ndef test_it(): assert torch.ops.twice.twice(21) == 42\n",
        "twice/pyproject.toml": '[build-system]\nrequires = ["setuptools", "torch"]\n'
        'build-backend = "setuptools.build_meta"\n',
        "twice/setup.py": SETUP,
        "twice/twice/__init__.py": "import torch\nfrom . import _C\n",
        "twice/twice/csrc/twice.cpp": OPERATOR,
        "twice/twice/csrc/kernel.cu": KERNEL,
        "twice_stable/setup.py": "",
    }
    commit(folder, files)
    return folder


def take_suggestions(file, *keys):
    """Removes the comment signs before these keys in a stack file that `init` wrote."""
    text = file.read_text()
    for key in keys:
        assert f"\n# {key} = " in text, text
        text = text.replace(f"\n# {key} = ", f"\n{key} = ")
    file.write_text(text)
