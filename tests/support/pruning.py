"""Pruning a wheel, and looking at the result with NVIDIA's and LLVM's own tools."""

import ctypes
import json
import tempfile
from pathlib import Path

from support import device
from support.programs import run, wheelyard


def keep_targets(wheel, targets, folder):
    """The slim wheel, and what the JSON says about each file."""
    result = json.loads(wheelyard("edit", wheel, "-w", folder, "--keep-targets", targets, "--json").stdout)
    return Path(result["output"]), {file["file"]: file for file in result["pruned"]}


def target_findings(wheel, *flags, code=None):
    """The findings of the rules on device code and size."""
    findings = json.loads(wheelyard("check", "--json", wheel, *flags, code=code).stdout)["findings"]
    return [finding for finding in findings if finding["rule"].endswith(("-target", "device-code", "max-size"))]


def extracted(library):
    """The cubins and the PTX that cuobjdump extracts, as sorted pairs such as ("sm_90.cubin", content)."""
    with tempfile.TemporaryDirectory() as folder:
        for flag in ("-xelf", "-xptx"):
            run(device.cuobjdump(), "-all", flag, "all", library, cwd=folder)
        return sorted((".".join(path.name.split(".")[-2:]), path.read_bytes()) for path in Path(folder).iterdir())


def jit_link(fatbin, arch):
    """The cubin that nvJitLink makes of a relocatable fatbin, or None if nothing in it fits."""
    library, handle, size = device.nvjitlink(), ctypes.c_void_p(), ctypes.c_size_t()
    assert library.nvJitLinkCreate(ctypes.byref(handle), 1, (ctypes.c_char_p * 1)(f"-arch={arch}".encode())) == 0
    try:
        fatbin_input = 4
        if library.nvJitLinkAddData(handle, fatbin_input, fatbin, ctypes.c_size_t(len(fatbin)), b"code") != 0:
            return None
        assert library.nvJitLinkComplete(handle) == 0
        assert library.nvJitLinkGetLinkedCubinSize(handle, ctypes.byref(size)) == 0
        cubin = ctypes.create_string_buffer(size.value)
        assert library.nvJitLinkGetLinkedCubin(handle, cubin) == 0
        return cubin.raw
    finally:
        library.nvJitLinkDestroy(ctypes.byref(handle))


def unbundled(bundle, only=""):
    """The code objects that clang-offload-bundler finds in the bytes of one bundle, by target; or only one target's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bundle").write_bytes(bundle)
        bundler = ["clang-offload-bundler-19", "--type=o", "--input=bundle"]
        objects = {}
        for name in run(*bundler, "--list", cwd=folder).stdout.split():
            if not name.startswith("host-") and name.endswith(only):
                run(*bundler, "--unbundle", f"--targets={name}", "--output=object", cwd=folder)
                objects[name.partition("amdhsa-")[2].lstrip("-")] = Path(folder, "object").read_bytes()
        return objects
