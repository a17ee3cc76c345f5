"""Device code whose compilers cannot be installed here, laid out as in published wheels. tests/real reads those."""

import struct
import tempfile
from pathlib import Path

from support.programs import run

SPIRV = b"\x03\x02\x23\x07" + bytes(16) + b"_ZTS3Add\0\0\0\0"
ASCEND_OBJECT = (b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHI", 1, 0x1029, 1)).ljust(64, b"\0")


def zstd(content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "content").write_bytes(content)
        run("zstd", "content", cwd=folder)
        return Path(folder, "content.zst").read_bytes()


def sycl_archive(*members):
    with tempfile.TemporaryDirectory() as folder:
        for member in members:
            Path(folder, member).write_bytes(member.encode() * 10)
        run("ar", "rcS", "image.a", *members, cwd=folder)
        return Path(folder, "image.a").read_bytes()


def sycl_section(images):
    return b"".join(image + bytes(-len(image) % 16) for image in images)


def ascend_section(objects, version=1):
    kernels = b"".join(struct.pack("<III", 0, len(code), len(code)) + code for code in objects)
    return struct.pack("<II", version, len(objects)) + kernels


def as_version_3(compressed_bundle):
    """With the wider sizes that ROCm 7.1 and later write."""
    method, total, size = struct.unpack_from("<HII", compressed_bundle, 6)
    return b"CCOB" + struct.pack("<HHQQ", 3, method, total + 8, size) + compressed_bundle[16:total]
