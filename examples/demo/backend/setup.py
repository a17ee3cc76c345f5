import os
from importlib.metadata import distribution
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# No search path is set for the runtime's library: the repair points the extensions at its installed place.
RUNTIME = str(distribution("yard-runtime").locate_file("yard_runtime"))


class BuildWithNvcc(build_ext):
    def build_extension(self, ext: Extension) -> None:
        if ext.name != "yard_backend._cuda":
            return super().build_extension(ext)
        output = Path(self.get_ext_fullpath(ext.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        includes = [f"-I{folder}" for folder in (*self.include_dirs, f"{RUNTIME}/include")]
        libraries = ["--cudart=shared", "-lcuda", f"-L{RUNTIME}/lib", "-lyard_runtime"]
        self.spawn(["nvcc", "-shared", "-Xcompiler=-fPIC", *includes, "src/cuda.cu", *libraries, "-o", str(output)])


extensions = [
    Extension(
        "yard_backend._cpu",
        ["src/cpu.cpp"],
        include_dirs=[f"{RUNTIME}/include"],
        library_dirs=[f"{RUNTIME}/lib"],
        libraries=["yard_runtime"],
    )
]
if os.environ.get("YARD_CUDA") == "1":
    extensions.append(Extension("yard_backend._cuda", ["src/cuda.cu"]))
setup(ext_modules=extensions, cmdclass={"build_ext": BuildWithNvcc})
