"""Tiny macOS binaries, made with clang and lld, and read with tools other than wheelyard."""

import functools
import hashlib
import re
import struct
from pathlib import Path

from support.programs import run

TAG = "cp312-cp312-macosx_11_0_arm64"
SYSTEM = """--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ dyld_stub_binder ]
...
"""


@functools.cache
def llvm(tool):
    """Debian keeps some of LLVM's programs off PATH."""
    return Path(run("llvm-config", "--bindir").stdout.strip()) / tool


def link(path, source, *inputs, archs=("arm64",), macos="11.0", kind="-dylib", room=0x400, language="c"):
    path.parent.mkdir(parents=True, exist_ok=True)
    system = path.parent / "system.tbd"
    system.write_text(SYSTEM)
    slices = [path.with_name(f"{path.name}.{arch}") if len(archs) > 1 else path for arch in archs]
    for arch, output in zip(archs, slices, strict=True):
        version = "11.0" if arch == "arm64" and macos.startswith("10.") else macos
        compiled = f"{output}.o"
        run("clang", f"--target={arch}-apple-macos{version}", "-c", "-x", language, "-", "-o", compiled, input=source)
        platform = ["-arch", arch, "-platform_version", "macos", version, version]
        run(llvm("ld64.lld"), kind, *platform, "-headerpad", hex(room), "-o", output, compiled, system, *inputs)
    if len(archs) > 1:
        run(llvm("llvm-lipo"), "-create", *slices, "-output", path)
    return path


def function(name, value):
    declarations = "".join(f"int {other}(void);\n" for other in set(re.findall(r"(\w+)\(\)", value)))
    return f"{declarations}int {name}(void) {{ return {value}; }}\n"


def library(path, value, *inputs, install_name=None, **options):
    """It exports one function, named like the file less its "lib"."""
    source = function(path.name.split(".")[0].removeprefix("lib"), value)
    return link(path, source, "-install_name", install_name or path, *inputs, **options)


def module(path, value, *inputs, **options):
    source = function(f"PyInit_{path.name.split('.')[0]}", f"PyEval_GetFrame() + {value}")
    return link(path, source, "-undefined", "dynamic_lookup", *inputs, kind="-bundle", **options)


def commands(path, arch="arm64"):
    """The paths in the load commands, by command, as LLVM reads them. It refuses a file whose parts do not add up."""
    text = run("llvm-objdump", "--macho", "--private-headers", f"--arch={arch}", path).stdout
    found = {"LC_ID_DYLIB": [], "LC_LOAD_DYLIB": [], "LC_RPATH": []}
    for command, name in re.findall(r"cmd (LC_\w+)\n\s+cmdsize \d+\n\s+(?:name|path) (.+) \(offset", text):
        if name != "/usr/lib/libSystem.B.dylib":
            found.setdefault(command, []).append(name)
    return found


def slices(content):
    if content[:4] != b"\xca\xfe\xba\xbe":
        return [content]
    entries = [struct.unpack_from(">5I", content, 8 + 20 * i) for i in range(int.from_bytes(content[4:8]))]
    assert all(offset % (1 << alignment) == 0 for _, _, offset, _, alignment in entries)
    assert max(offset + size for _, _, offset, size, _ in entries) == len(content)
    return [content[offset : offset + size] for _, _, offset, size, _ in entries]


def load_commands(image):
    at = 32
    for _ in range(struct.unpack_from("<I", image, 16)[0]):
        kind, size = struct.unpack_from("<II", image, at)
        yield kind, image[at : at + size]
        at += size


def signature_range(image):
    return next((struct.unpack_from("<II", body, 8) for kind, body in load_commands(image) if kind == 0x1D), None)


def assert_signed(image):
    """Checks one slice's signature as the kernel would: its place, its extent and the hash of each page."""
    start, size = signature_range(image)
    segments = {b[8:24].rstrip(b"\0"): struct.unpack_from("<4Q", b, 24) for k, b in load_commands(image) if k == 0x19}
    _, memory_size, offset, file_size = segments[b"__LINKEDIT"]
    assert start % 16 == 0 and start + size == offset + file_size == len(image) and memory_size >= file_size
    magic, length, count = struct.unpack_from(">3I", image, start)
    assert magic == 0xFADE0CC0 and length <= size
    blobs = dict(struct.unpack_from(">2I", image, start + 12 + 8 * i) for i in range(count))
    directory = image[start + blobs[0] :]
    magic, length, version, flags, hashes, name, _, pages, limit = struct.unpack_from(">9I", directory)
    assert (magic, version, flags & 2, limit) == (0xFADE0C02, 0x20400, 2, start)
    assert directory[36:40] == bytes([32, 2, 0, 12]) and directory[name] != 0
    assert struct.unpack_from(">3Q", directory, 64) == (*segments[b"__TEXT"][2:], image[12] == 2)
    expected = [hashlib.sha256(image[at : min(at + 4096, limit)]).digest() for at in range(0, limit, 4096)]
    assert pages == len(expected) and directory[hashes:length] == b"".join(expected)


def signed_again(image, log_page_size=12):
    """One slice of the linker's, with the hashes in its signature brought up to date."""
    start, _ = signature_range(image)
    directory = start + struct.unpack_from(">I", image, start + 16)[0]
    size = 1 << log_page_size
    hashes = b"".join(hashlib.sha256(image[at : min(at + size, start)]).digest() for at in range(0, start, size))
    first = directory + struct.unpack_from(">I", image, directory + 16)[0]
    result = bytearray(image)
    result[first : first + len(hashes)] = hashes
    struct.pack_into(">I", result, directory + 28, len(hashes) // 32)
    result[directory + 39] = log_page_size
    return bytes(result)


def assert_only_commands_changed(before, after):
    """Between the load commands and the signature nothing differs, and what was signed, or must be, is."""
    for old, new in zip(slices(before), slices(after), strict=True):
        if old == new:
            continue
        start = 32 + max(struct.unpack_from("<I", image, 20)[0] for image in (old, new))
        end = (signature_range(old) or [len(old)])[0]
        assert old[start:end] == new[start:end]
        if signature_range(old) or old[4] == 12:
            assert_signed(new)
        else:
            assert len(old) == len(new)
