"""A stand-in for PyTorch's stable ABI: a header with its kinds of guard, and a library that has more than that."""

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
