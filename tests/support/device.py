"""Device code that the real nvcc and clang make, compiled once into the development cache."""

import ctypes
import fcntl
import functools
import hashlib
import re
import shutil
import struct
import sys
from pathlib import Path

from support.programs import DEV_CACHE, run

TOOLKIT = ["nvidia-cuda-nvcc==13.0.88", "nvidia-cuda-crt==13.0.88", "nvidia-nvvm==13.0.88"]
TOOLKIT += ["nvidia-cuda-runtime==13.0.96"]
ORACLES = ["nvidia-cuda-cuobjdump==13.5.76", "nvidia-nvjitlink==13.5.79"]
# nvcc's flags for each way to store an entry.
STORAGE = {
    "plain": ["--no-compress"],
    "lz4": ["-Xfatbin", "-compress-all", "--compress-mode=speed"],
    "zstd": ["-Xfatbin", "-compress-all"],
}


def made_once(kind, key, make):
    """A folder that `make` fills, named by all that goes into it."""
    folder = DEV_CACHE / "device" / f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            make(folder)
            (folder / ".complete").touch()
    return folder


def from_pypi(packages):
    install = ["uv", "pip", "install", "-q", "--no-deps", "--python", sys.executable]
    return made_once("tools", packages, lambda to: run(*install, "--target", to, *packages)) / "nvidia/cu13"


@functools.cache
def toolkit():
    """CUDA 13.0's root, with bin/nvcc, bin/fatbinary and lib/: the machine's own if it is that very version."""
    if (found := shutil.which("nvcc")) and f"V{TOOLKIT[0].split('==')[1]}" in run(found, "--version").stdout:
        root = Path(found).resolve().parents[1]
        if (root / "lib/libcudart_static.a").exists():
            return root
    return from_pypi(TOOLKIT)


def cuobjdump():
    return from_pypi(ORACLES) / "bin/cuobjdump"


def nvjitlink():
    return ctypes.CDLL(str(from_pypi(ORACLES) / "lib/libnvJitLink.so.13"))


def nvcc(*arguments, **options):
    return run(toolkit() / "bin/nvcc", f"-L{toolkit() / 'lib'}", *arguments, **options)


def gencode(targets):
    """nvcc's flags for "sm_80 sm_90a compute_90": a cubin for each sm_, and PTX for each compute_."""
    return [f"-gencode=arch=compute_{target.split('_')[1]},code={target}" for target in targets.split()]


def cuda_source(kernel):
    """One kernel of that unmangled name, and launch_NAME to call it."""
    return f"""
extern "C" __global__ void {kernel}(int* values) {{ values[threadIdx.x] += {len(kernel)}; }}
extern "C" void launch_{kernel}(int* values) {{ {kernel}<<<1, 32>>>(values); }}
"""


def cuda_object(targets, kernel="add", storage="zstd", rdc=False, source=None):
    """An object file with one fatbin."""
    source = source or cuda_source(kernel)
    flags = [*gencode(targets), *STORAGE[storage], *(["-rdc=true"] if rdc else []), "-Xcompiler", "-fPIC"]

    def make(to):
        (to / f"{kernel}.cu").write_text(source)
        nvcc("-c", *flags, f"{kernel}.cu", "-o", "code.o", cwd=to)

    return made_once("object", (TOOLKIT, source, flags), make) / "code.o"


def cuda_library(targets, storage="zstd", rdc=False, flags=()):
    """A shared library that loads with no CUDA installed. Do not change the file: it is in the cache.

    `targets` is as for `gencode`, for one kernel named add. Or it maps kernels to their targets, for one fatbin each.
    As always with nvcc, the library also has a fatbin with no kernels, or with -rdc the linked one.
    """
    kernels = {"add": targets} if isinstance(targets, str) else targets
    objects = [cuda_object(its, kernel, storage, rdc) for kernel, its in kernels.items()]
    link = [*gencode(next(iter(kernels.values()))), *STORAGE[storage], *flags]

    def make(to):
        nvcc("-shared", "-Xcompiler", "-fPIC", *link, *objects, "-o", to / "libkernels.so")

    return made_once("library", (objects, link), make) / "libkernels.so"


def hip_bundle(targets, kernel="add", compressed=False, only_for=None):
    """The bytes of a bundle for "gfx908 gfx90a:xnack+", by clang alone. With `only_for`, the others have no kernel."""
    source = f'extern "C" __attribute__((global)) void {kernel}(int* values) {{ *values += 1; }}'
    if only_for:
        source = f"#ifdef __{only_for}__\n{source}\n#endif\n"
    flags = ["-x", "hip", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-O1", "-c"]
    flags += [f"--offload-arch={target}" for target in targets.split()] + ["--offload-compress"] * compressed

    def make(to):
        (to / "code.hip").write_text(source)
        run("clang-19", *flags, "code.hip", "-o", "bundle", cwd=to)

    return (made_once("bundle", (source, flags), make) / "bundle").read_bytes()


def with_sections(path, sections):
    """A library with these sections, each a name and bytes: a DLL if the path ends in .dll, and else ELF."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    is_dll = path.suffix == ".dll"
    assembly = ""
    for number, (name, content) in enumerate(sections.items()):
        data = path.with_name(f"{path.name}.{number}.bin")
        data.write_bytes(content)
        assembly += f'.section "{name}","{"dr" if is_dll else "a"}"\n.balign 4096\n.incbin "{data}"\n'
    flags = ["--target=x86_64-pc-windows-msvc", "-fuse-ld=lld", "-Wl,/noentry"] if is_dll else ["-Wl,-z,noexecstack"]
    run("clang", *flags, "-shared", "-nostdlib", "-x", "assembler", "-", "-o", path, input=assembly)
    return path


def hip_library(path, targets, compressed=False):
    """`targets` is as for `hip_bundle`, or maps kernels to their targets, for one bundle each."""
    kernels = {"add": targets} if isinstance(targets, str) else targets
    bundles = [hip_bundle(its, kernel, compressed) for kernel, its in kernels.items()]
    return with_sections(path, {".hip_fatbin": b"".join(bundle + bytes(-len(bundle) % 4096) for bundle in bundles)})


def section(path, name):
    """The bytes of an ELF file's section; none if it has no such section."""
    found = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", path).stdout)
    with open(path, "rb") as file:
        file.seek(int(found[1], 16) if found else 0)
        return file.read(int(found[2], 16) if found else 0)


def fatbins(content):
    """The fatbins of a section, without the zeros between them."""
    found, at = [], 0
    while (at := content.find(b"\x50\xed\x55\xba", at)) >= 0:
        found.append(content[at : at + 16 + struct.unpack_from("<Q", content, at + 8)[0]])
        at += len(found[-1])
    return found


def cuda_dll(path, library):
    """A DLL with the fatbins of a `cuda_library`, since nvcc makes one only with MSVC."""
    return with_sections(path, {".nv_fatb": bytes(24).join(fatbins(section(library, ".nv_fatbin")))})
