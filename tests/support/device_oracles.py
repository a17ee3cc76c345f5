"""Compares what `inspect --json --entries` says of a file with what the vendors' own tools read in it."""

import json
import re
import struct
from collections import Counter

from support.device import cuobjdump, fatbins
from support.programs import run, wheelyard

BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"


def inspect(wheel, *flags):
    (inspection,) = json.loads(wheelyard("inspect", wheel, "--json", *flags).stdout)["wheels"]
    return inspection


def statuses(inspection):
    return {gpu["gpu"]: gpu["status"] for gpu in inspection["gpus"]}


def sections(path):
    """The name, offset and size of each section of an ELF or PE file, by objdump."""
    rows = re.findall(r"^ +\d+ (\S+) +(\w+) +\w+ +\w+ +(\w+)", run("objdump", "-hw", path).stdout, re.MULTILINE)
    return [(name, int(offset, 16), int(size, 16)) for name, size, offset in rows]


def cut(path, offset, size):
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)


def cuobjdump_entries(path):
    """The kind and the target of each entry, and whether it is compressed."""
    entries = []
    for block in run(cuobjdump(), "-all", path).stdout.split("\nFatbin ")[1:]:
        kind, prefix = {"elf": ("cubin", "sm"), "ptx": ("ptx", "compute"), "nvvm": ("lto", "lto")}[block.split()[0]]
        entries.append((kind, prefix + re.search(r"arch = [a-z]+(_\w+)", block)[1], "\ncompressed" in block))
    return entries


def cuobjdump_kernels(path):
    listing = run(cuobjdump(), "-symbols", path).stdout + run(cuobjdump(), "-ptx", path).stdout
    return set(re.findall(r"(?: ENTRY +|\.entry )([\w$]{1,1024})", listing))


def write_as_fatbins(target, source, entries):
    """Each entry is cut out where wheelyard says that it lies, and gets a fatbin of its own."""
    with open(target, "wb") as file:
        for entry in entries:
            file.write(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, entry["bytes"]))
            file.write(cut(source, entry["offset"], entry["bytes"]))
    return target


def compare_cuda(path, file, scratch, kernels=True):
    """Returns the number of entries. `kernels` has cuobjdump expand one entry of each fatbin, which is slow."""
    places = [place for place in sections(path) if place[0].startswith((".nv_fatb", "__nv_rel"))]
    places.sort(key=lambda place: not place[0].startswith(".nv"))
    containers = [container for container in file["containers"] if container["role"] != "loose"]
    containers.sort(key=lambda container: container["role"] == "relocatable")
    sizes = []
    with open(scratch / "bare.fatbin", "wb") as bare:
        for _, offset, size in places:
            sizes += [bare.write(fatbin) for fatbin in fatbins(cut(path, offset, size))]
    assert [container["bytes"] for container in containers] == sizes
    assert all(16 + sum(entry["bytes"] for entry in of["entries"]) == of["bytes"] for of in containers)

    entries = [entry for container in containers for entry in container["entries"]]
    ours = [(entry["kind"], entry["target"], entry["compression"] != "none") for entry in entries]
    # On Linux, cuobjdump finds nothing in a DLL.
    assert ours == cuobjdump_entries(scratch / "bare.fatbin" if path.suffix == ".dll" else path)
    assert ours == cuobjdump_entries(write_as_fatbins(scratch / "cut.fatbin", path, entries))

    if without := [entry for of in containers if not of["has_kernels"] for entry in of["entries"]]:
        assert cuobjdump_kernels(write_as_fatbins(scratch / "cut.fatbin", path, without)) == set()
    if kernels:
        firsts = [of["entries"][0] for of in containers if of["has_kernels"]]
        named = {of["kernel"] for of in containers if of["has_kernels"]}
        assert named <= cuobjdump_kernels(write_as_fatbins(scratch / "cut.fatbin", path, firsts))
    assert_sums_are_right(file)
    return len(entries)


def bundler(bundle, *flags):
    return run("clang-offload-bundler-19", "--type=o", f"--input={bundle}", *flags).stdout.split()


def compare_hip(path, file, scratch):
    """Returns the number of entries."""
    ((_, start, size),) = (place for place in sections(path) if place[0].startswith(".hip_fat"))
    starts = [at for at in range(start, start + size, 4096) if cut(path, at, 24).startswith((BUNDLE, b"CCOB"))]
    assert [container["offset"] for container in file["containers"]] == starts
    for container, end in zip(file["containers"], [*starts[1:], start + size], strict=True):
        content, bundle = cut(path, container["offset"], container["bytes"]), scratch / "bundle"
        assert not any(cut(path, container["offset"] + len(content), end - container["offset"] - len(content)))
        bundle.write_bytes(content)
        if content.startswith(b"CCOB\3"):  # newer than this bundler
            (scratch / "bundle.zst").write_bytes(content[32:])
            run("zstd", "-df", "--long=30", scratch / "bundle.zst")
        ids = {name.split("amdhsa--")[1]: name for name in bundler(bundle, "--list") if not name.startswith("host")}
        assert sorted(entry["target"] for entry in container["entries"]) == sorted(ids)
        outputs = [scratch / f"object{number}" for number in range(len(ids))]
        targets = ",".join(ids[entry["target"]] for entry in container["entries"])
        # It lists every target, but writes an empty file for a processor that it does not know.
        flags = ["--unbundle", "--allow-missing-bundles", f"--targets={targets}"]
        bundler(bundle, *flags, *(f"--output={output}" for output in outputs))
        objects = [pair for pair in zip(container["entries"], outputs, strict=True) if pair[1].stat().st_size]
        if content.startswith(BUNDLE):
            assert all(cut(path, entry["offset"], entry["bytes"]) == output.read_bytes() for entry, output in objects)
        else:
            scale = sum(entry["bytes"] for entry, _ in objects) / sum(output.stat().st_size for _, output in objects)
            assert all(abs(entry["bytes"] - scale * output.stat().st_size) < 3 for entry, output in objects)
            assert 0 <= len(content) - sum(entry["bytes"] for entry in container["entries"]) <= len(ids) + 1
        symbols = run("readelf", "-W", "--dyn-syms", *(output for _, output in objects)).stdout
        kernels = re.findall(r"(\S+)\.kd$", symbols, re.MULTILINE)
        assert container["has_kernels"] == bool(kernels)
        assert container["kernel"] in (kernels or [""])
    assert_sums_are_right(file)
    return sum(len(container["entries"]) for container in file["containers"])


def assert_sums_are_right(file):
    sums = Counter()
    for container in file["containers"]:
        for entry in container["entries"]:
            sums[entry["kind"], entry["target"]] += entry["bytes"]
    assert {(code["kind"], code["target"]): code["bytes"] for code in file["device_code"]} == sums
    assert file["unread"] == []
