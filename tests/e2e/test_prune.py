"""`edit --keep-targets`. NVIDIA's and LLVM's own tools say whether the result is right."""

import random
import struct
import sys
import zipfile

import pefile
import pytest
from support import device
from support.native import A, binary_wheel, library
from support.programs import run, wheelyard
from support.pruning import extracted, jit_link, keep_targets, target_findings, unbundled
from support.wheels import assert_record_is_right, make_wheel, members

pytestmark = pytest.mark.conda

WIDE = "sm_80 sm_86 sm_90 sm_90a sm_100f compute_90"


def prune(tmp_path, source, targets, name="libk.so", **options):
    """The pruned file, and the reason that it was left whole, if any."""
    content = source if isinstance(source, bytes) else source.read_bytes()
    tag = "py3-none-win_amd64" if name.endswith(".dll") else "py3-none-linux_x86_64"
    wheel = make_wheel(tmp_path / "full", {f"demo/{name}": content}, tag=tag, **options)
    slim, report = keep_targets(wheel, targets, tmp_path / "slim")
    assert_record_is_right(slim)
    pruned = tmp_path / "slim" / name
    pruned.write_bytes(members(slim)[f"demo/{name}"])
    assert pruned.stat().st_size == len(content)
    return pruned, report[f"demo/{name}"]["refusal"]


def fatbins_of(path, section=".nv_fatbin"):
    return device.fatbins(device.section(path, section))


def kernel_fatbin(targets="sm_80 sm_90"):
    (fatbin,) = fatbins_of(device.cuda_object(targets))
    return fatbin


def assert_loads(path):
    run(sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(path)!r}).launch_add")


@pytest.mark.parametrize(
    ("targets", "kept"),
    [
        ("sm_90", "sm_90.cubin sm_90a.cubin"),
        ("sm_80", "sm_80.cubin"),
        ("sm_89", "sm_80.cubin sm_86.cubin"),
        ("sm_103", "sm_100.cubin"),
        ("sm_80,sm_120", "sm_80.cubin sm_90.ptx"),
    ],
)
def test_what_fits_stays_to_the_byte_and_nothing_else_changes(tmp_path, targets, kept):
    full = device.cuda_library(WIDE)
    slim, refusal = prune(tmp_path, full, targets)
    assert refusal is None
    assert extracted(slim) == [entry for entry in extracted(full) if entry[0] in kept.split()]
    assert {name for name, _ in extracted(slim)} == set(kept.split())
    before, after = (device.section(path, ".nv_fatbin") for path in (full, slim))
    assert slim.read_bytes() == full.read_bytes().replace(before, after)
    assert_loads(slim)
    (wheel,) = (tmp_path / "slim").glob("*.whl")
    assert target_findings(wheel, "--target", targets, code=0) == []
    assert prune(tmp_path / "again", slim, targets)[0].read_bytes() == slim.read_bytes()


@pytest.mark.parametrize(
    "storage", [["--compress=false"], ["-compress-all"], ["-compress-all", "--compress-mode=speed"]]
)
@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_a_pruned_fatbin_is_what_fatbinary_makes_of_the_kept_entry(tmp_path, storage, compression):
    for name, content in extracted(device.cuda_object("sm_80 sm_90")):
        (tmp_path / name).write_bytes(content)

    def fatbinary(*archs):
        images = [f"--image3=kind=elf,sm={arch},file=sm_{arch}.cubin" for arch in archs]
        run(device.toolkit() / "bin/fatbinary", "--create=made", "-64", *storage, *images, cwd=tmp_path)
        return (tmp_path / "made").read_bytes()

    # Enough for a member that is spliced, with noise on both sides whose compressed bits are copied.
    both, noise = fatbinary(80, 90), random.Random(1).randbytes(400_000)
    full = device.with_sections(tmp_path / "k.so", {".before": noise, ".nv_fatbin": both * 300, ".after": noise})
    for arch in (80, 90):
        slim, _ = prune(tmp_path, full, f"sm_{arch}", compression=compression)
        assert slim.read_bytes() == full.read_bytes().replace(both, fatbinary(arch).ljust(len(both), b"\0"))


def test_relocatable_code_links_to_the_same_result(tmp_path):
    full = device.cuda_library("sm_80 sm_90 compute_90", rdc=True)
    (before,) = fatbins_of(full, "__nv_relfatbin")
    for target in ("sm_90", "sm_120"):
        slim, refusal = prune(tmp_path, full, target)
        (after,) = fatbins_of(slim, "__nv_relfatbin")
        assert refusal is None and len(after) < len(before)
        assert jit_link(after, target) == jit_link(before, target) is not None
        assert jit_link(after, "sm_80") != jit_link(before, "sm_80")
        assert_loads(slim)
    # Nothing in the linked fatbin fits sm_120, and it must not be empty.
    assert fatbins_of(slim) == fatbins_of(full)


def test_a_fatbin_with_nothing_that_fits_stays_whole(tmp_path):
    full = device.cuda_library({"add": "sm_80 sm_90", "det": "sm_90"})
    slim, refusal = prune(tmp_path, full, "sm_80")
    assert refusal == "nothing fits sm_80 in 1 fatbin or bundle"
    assert [b"det" in content for name, content in extracted(slim) if name == "sm_90.cubin"] == [True]
    assert prune(tmp_path, full, "sm_90")[1] is None


def test_a_gpu_that_the_wheel_has_nothing_for_is_refused(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/libk.so": device.cuda_library("sm_80 sm_90")})
    for targets, code, message in [
        ("sm_90,sm_75", 1, "has no kernels for sm_75, only code for sm_80, sm_90"),
        ("gfx942", 1, "has no kernels for gfx942"),
        ("pvc", 2, "cannot be pruned"),
        ("", 2, "not the name of an accelerator"),
    ]:
        assert message in wheelyard("edit", wheel, "-w", tmp_path / "out", "--keep-targets", targets, code=code).stderr
    assert not (tmp_path / "out").exists()
    cpu = binary_wheel(tmp_path / "cpu", {"demo/liba.so": library(tmp_path / "liba.so", A)})
    assert "no device code" in wheelyard("edit", cpu, "-w", tmp_path / "out", "--keep-targets", "sm_90").stderr


def test_what_is_not_understood_stays_whole(tmp_path):
    fatbin = kernel_fatbin()
    cases = {
        "unknown kind": {".nv_fatbin": fatbin[:16] + b"\x40" + fatbin[17:]},
        "could be read": {".nv_fatbin": fatbin + fatbin[:4] + b"\x02" + fatbin[5:]},
        "by itself": {".nv_fatbin": fatbin, ".cask_resource": fatbin},
    }
    for reason, sections in cases.items():
        full = device.with_sections(tmp_path / "k.so", sections)
        slim, refusal = prune(tmp_path, full, "sm_90")
        assert reason in refusal and slim.read_bytes() == full.read_bytes()
    twin = device.with_sections(tmp_path / "k.so", {".nv_fatbin": fatbin})
    slim, refusal = prune(tmp_path, twin, "sm_90")
    assert refusal is None and slim.read_bytes() != twin.read_bytes()


def test_a_file_whose_section_table_lies_in_dropped_code_is_refused(tmp_path):
    fatbin = kernel_fatbin()
    content = device.with_sections(tmp_path / "k.so", {".nv_fatbin": fatbin}).read_bytes()
    (table,) = struct.unpack_from("<Q", content, 40)
    # The last entry grows by a copy of the table, and the ELF header points at that copy.
    size = len(content) - table
    last = 16 + sum(struct.unpack_from("<IQ", fatbin, 20))
    grown = bytearray(fatbin + bytes(size))
    for field in (8, last + 8):
        struct.pack_into("<Q", grown, field, struct.unpack_from("<Q", grown, field)[0] + size)
    twin = device.with_sections(tmp_path / "k.so", {".nv_fatbin": grown}).read_bytes()
    assert prune(tmp_path, twin, "sm_80")[1] is None
    faulty, copy = bytearray(twin), twin.index(grown) + len(fatbin)
    faulty[copy : copy + size] = twin[-size:]
    struct.pack_into("<Q", faulty, 40, copy)
    wheel = binary_wheel(tmp_path, {"demo/libk.so": bytes(faulty)})
    assert (
        "overlaps its headers"
        in wheelyard("edit", wheel, "-w", tmp_path / "out", "--keep-targets=sm_80", code=1).stderr
    )


def test_a_dll_gets_a_true_checksum_and_a_signed_one_stays_whole(tmp_path):
    image = pefile.PE(device.with_sections(tmp_path / "k.dll", {".nv_fatb": kernel_fatbin()}))
    image.OPTIONAL_HEADER.CheckSum = image.generate_checksum()
    slim, refusal = prune(tmp_path, bytes(image.write()), "sm_90", "k.dll")
    pruned = pefile.PE(slim)
    assert refusal is None and pruned.verify_checksum()
    assert pruned.OPTIONAL_HEADER.CheckSum != image.OPTIONAL_HEADER.CheckSum
    (tmp_path / "bare.fatbin").write_bytes(device.fatbins(slim.read_bytes())[0])
    assert extracted(tmp_path / "bare.fatbin") == extracted(device.cuda_object("sm_80 sm_90"))[1:]

    certificates = image.OPTIONAL_HEADER.DATA_DIRECTORY[4]
    certificates.VirtualAddress, certificates.Size = len(image.write()), 16
    signed = bytes(image.write()) + struct.pack("<IHH8x", 16, 0x200, 2)
    slim, refusal = prune(tmp_path, signed, "sm_90", "k.dll")
    assert "prune before signing" in refusal and slim.read_bytes() == signed


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("targets", ["gfx908", "gfx90a", "gfx908,gfx942"])
def test_hip_bundles(tmp_path, compressed, targets):
    built = {kernel: "gfx908 gfx90a gfx942" for kernel in ("add", "det")}
    full = device.hip_library(tmp_path / "k.so", built, compressed)
    slim, refusal = prune(tmp_path, full, targets)
    before, after = (device.section(path, ".hip_fatbin") for path in (full, slim))
    assert refusal is None and slim.read_bytes() == full.read_bytes().replace(before, after)
    for kernel, its in built.items():
        bundle = device.hip_bundle(its, kernel, compressed)
        pruned = after[before.index(bundle) :][: len(bundle)]
        size = struct.unpack_from("<I", pruned, 8)[0] if compressed else len(bundle)
        objects = unbundled(bundle)
        assert unbundled(pruned[:size]) == {target: objects[target] for target in targets.split(",")}
        assert not any(pruned[size:])
        assert all((code in pruned) == (target in targets and not compressed) for target, code in objects.items())
    run(sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(slim)!r})")


def test_a_compressed_bundle_with_a_wrong_hash_stays_whole(tmp_path):
    bundle = bytearray(device.hip_bundle("gfx908 gfx90a gfx942", compressed=True))
    bundle[16] ^= 1
    full = device.with_sections(tmp_path / "k.so", {".hip_fatbin": bundle})
    slim, refusal = prune(tmp_path, full, "gfx942")
    assert "hash" in refusal and slim.read_bytes() == full.read_bytes()


def test_other_vendors_stay_and_other_edits_apply(tmp_path):
    hip = device.hip_library(tmp_path / "k.so", "gfx908 gfx90a")
    wheel = binary_wheel(tmp_path, {"demo/libhip.so": hip, "demo-1.0.data/platlib/libk.so": device.cuda_library(WIDE)})
    slim = wheelyard("edit", wheel, "-w", tmp_path / "out", "--keep-targets", "sm_90", "--local-version", "sm90").stdout
    files = members(slim.strip())
    assert_record_is_right(slim.strip())
    assert files["demo/libhip.so"] == hip.read_bytes()
    assert (
        files["demo-1.0+sm90.data/platlib/libk.so"]
        == prune(tmp_path, device.cuda_library(WIDE), "sm_90")[0].read_bytes()
    )
