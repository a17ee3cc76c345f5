"""A stand-in for PyTorch's stable ABI: a header with its kinds of guard, and a library that has more than that."""

from support.native import library
from support.wheels import make_wheel

HEADER = """
#ifndef SHIM
#define AOTI_TORCH_EXPORT \\
  __attribute__((visibility("default")))
AOTI_TORCH_EXPORT int aoti_torch_first(void);
AOTI_TORCH_EXPORT int aoti_torch_misdated(void);
// AOTI_TORCH_EXPORT int aoti_torch_in_comment(void);
/* #if TORCH_FEATURE_VERSION >= TORCH_VERSION_2_14_0 */
#if TORCH_FEATURE_VERSION >= TORCH_VERSION_2_10_0
#ifdef USE_CUDA
AOTI_TORCH_EXPORT const char*
torch_nested(int (*callback)(void));
#endif
#  if TORCH_FEATURE_VERSION >= TORCH_VERSION_2_13_0
AOTI_TORCH_EXPORT int torch_late(void);
#  else
AOTI_TORCH_EXPORT int torch_otherwise(void);
#  endif
#endif // TORCH_FEATURE_VERSION >= TORCH_VERSION_2_10_0
AOTI_TORCH_EXPORT int unprefixed(void);
#endif
"""
HEADER_PATH = "torch/include/torch/csrc/stable/c/shim.h"
FUNCTIONS = [
    "aoti_torch_first",
    "aoti_torch_misdated",
    "aoti_torch_in_comment",
    "torch_nested",
    "torch_late",
    "torch_otherwise",
    "unprefixed",
    "THPVariable_Wrap",
    "_ZN2at5emptyEv",
    "_ZNOSt7__cxx1115basic_stringbufIcE3strEv",
]

# What a build sees of the stand-in: as in PyTorch, the target hides newer functions and forbids the C++ classes.
VERSION_HEADER = """
#pragma once
#ifdef TORCH_TARGET_VERSION
#define TORCH_FEATURE_VERSION TORCH_TARGET_VERSION
#else
#define TORCH_FEATURE_VERSION 0x020e000000000000
#endif
#define TORCH_VERSION_2_10_0 0x020a000000000000
#define TORCH_VERSION_2_13_0 0x020d000000000000
"""
CLASS_HEADER = "namespace c10 { struct TensorImpl { long size; long numel() const { return size; } }; }\n"
CLASS_GUARD = """#ifdef TORCH_TARGET_VERSION
#error "This file should not be included when either TORCH_STABLE_ONLY or TORCH_TARGET_VERSION is defined."
#endif
"""
DATES = {"aoti_torch_first": 9, "aoti_torch_call_dispatcher": 9, "torch_middle": 10, "torch_late": 13}


def torch_release(folder, version, lacking=(), cuda=False, headers=True):
    """A torch that can be installed and built on. Each function returns its minor version.

    `lacking` are declared and not exported. aoti_torch_cuda_first is declared always, and exported with `cuda`.
    """
    minor = int(version.split(".")[1])
    dates = {name: since for name, since in DATES.items() if since <= minor}
    shim = '#include <torch/csrc/stable/version.h>\n#ifdef __cplusplus\n#define AOTI_TORCH_EXPORT extern "C"\n'
    shim += "#else\n#define AOTI_TORCH_EXPORT\n#endif\nAOTI_TORCH_EXPORT int aoti_torch_cuda_first(void);\n"
    for name, since in dates.items():
        guard = f"TORCH_FEATURE_VERSION >= TORCH_VERSION_2_{since}_0" if since > 9 else "1"
        shim += f"#if {guard}\nAOTI_TORCH_EXPORT int {name}(void);\n#endif\n"

    def built(name, functions):
        source = "".join(f"int {each}(void) {{ return {minor}; }}" for each in functions if each not in lacking)
        return {f"torch/lib/{name}": library(folder / "build" / name, source)}

    files = {"torch/__init__.py": "", **built("libtorch_cpu.so", [*dates, "_ZN2at5emptyEv", "THPVariable_Wrap"])}
    files |= built("libtorch_cuda.so", ["aoti_torch_cuda_first"]) if cuda else {}
    if headers:
        files[HEADER_PATH] = shim
        files["torch/include/torch/csrc/stable/version.h"] = VERSION_HEADER
        files["torch/include/c10/core/TensorImpl.h"] = (CLASS_GUARD if minor > 9 else "") + CLASS_HEADER
    return make_wheel(folder, files, "torch", version, "py3-none-manylinux_2_17_x86_64")
