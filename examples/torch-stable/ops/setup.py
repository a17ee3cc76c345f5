from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension  # type: ignore[import-not-found]

setup(
    packages=["stable_ops"],
    ext_modules=[CppExtension("stable_ops._ops", ["ops.cpp"], py_limited_api=True)],
    cmdclass={"build_ext": BuildExtension},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
