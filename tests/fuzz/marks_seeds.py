SEEDS = [
    b"_ARRAY_API\0numpy.core._multiarray_umath\0numpy._core.multiarray\0NumPy C-API version 0x%x (NumPy 1.23) but\0",
    b"\0__pybind11_internals_v5_gcc_libstdcpp_cxxabi1011__\0__nb_internals_%s_%s__\0v16_msvc_md_mscver19\0",
]


def make(folder):
    for number, seed in enumerate(SEEDS):
        (folder / str(number)).write_bytes(seed)
