import os
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

INCLUDE = "yard_runtime/include"


class BuildLibraryFirst(build_ext):
    """Puts libyard_runtime.so into the package, where the extension and the back ends link it."""

    def build_extension(self, ext: Extension) -> None:
        folder = Path(self.build_lib, "yard_runtime", "lib")
        folder.mkdir(parents=True, exist_ok=True)
        flags = ["-O2", "-shared", "-fPIC", "-Wl,-soname,libyard_runtime.so", f"-I{INCLUDE}"]
        self.spawn([os.environ.get("CXX", "c++"), *flags, "src/runtime.cpp", "-o", f"{folder}/libyard_runtime.so"])
        ext.library_dirs.append(str(folder))
        super().build_extension(ext)


core = Extension(
    "yard_runtime._core",
    ["src/module.cpp"],
    include_dirs=[INCLUDE],
    libraries=["yard_runtime"],
    runtime_library_dirs=["$ORIGIN/lib"],
)
setup(ext_modules=[core], cmdclass={"build_ext": BuildLibraryFirst})
