"""The few calls of NVIDIA's driver that tests/gpu needs."""

import ctypes
import functools

NO_KERNEL_IMAGE = 209


@functools.cache
def driver():
    """With the first GPU's primary context current, which is the one that the CUDA runtime uses too."""
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert cuda.cuInit(0) == 0, "these tests need an NVIDIA GPU"
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    return cuda


def architecture():
    """90 for sm_90."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    for value, attribute in ((major, 75), (minor, 76)):
        assert driver().cuDeviceGetAttribute(ctypes.byref(value), attribute, 0) == 0
    return 10 * major.value + minor.value


def load(fatbin):
    """The status of cuModuleLoadData, and the number of kernels in the module."""
    module, count = ctypes.c_void_p(), ctypes.c_uint()
    status = driver().cuModuleLoadData(ctypes.byref(module), fatbin)
    if status == 0:
        assert driver().cuModuleGetFunctionCount(ctypes.byref(count), module) == 0
        assert driver().cuModuleUnload(module) == 0
    return status, count.value


def launch_add(library):
    """The 32 integers that the kernel of a `cuda_library` makes of zeros."""
    cuda, memory, values = driver(), ctypes.c_uint64(), (ctypes.c_int * 32)()
    size = ctypes.c_size_t(ctypes.sizeof(values))
    assert cuda.cuMemAlloc_v2(ctypes.byref(memory), size) == 0
    assert cuda.cuMemcpyHtoD_v2(memory, values, size) == 0
    ctypes.CDLL(str(library)).launch_add(memory)
    assert cuda.cuCtxSynchronize() == 0
    assert cuda.cuMemcpyDtoH_v2(values, memory, size) == 0
    assert cuda.cuMemFree_v2(memory) == 0
    return list(values)
