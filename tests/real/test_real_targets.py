"""`check --target` and `edit --keep-targets` on published wheels."""

import struct
import sys
import zipfile

from support import device, real
from support.programs import run
from support.pruning import extracted, keep_targets, target_findings, unbundled


def take(wheel, member, folder):
    with zipfile.ZipFile(wheel) as archive:
        return archive.extract(member, folder)


def errors_of(findings):
    return [finding for finding in findings if finding["severity"] == "error"]


def entries_of(fatbin):
    """The architecture, the kind and the bytes of each entry."""
    at = 16
    while at < len(fatbin):
        kind, header, payload, arch = struct.unpack_from("<H2xIQ12xI", fatbin, at)
        yield arch, kind, fatbin[at : at + header + payload]
        at += header + payload


def test_torch_lacks_sm_75_in_one_library():
    error, warning = target_findings(real.download("torch==2.14.1"), "--target", "sm_75,sm_90")
    assert errors_of([error, warning]) == [error]
    assert warning["files"] == ["torch/lib/libtorch_cuda.so"] and "tinygemm" in warning["message"]
    assert error["files"] == ["torch/lib/libtorch_cuda_linalg.so"]
    assert "no code for sm_75: nothing fits in its 65 fatbins, such as the one with the kernel" in error["message"]


def test_torch_for_sm_90_is_under_half_the_size(tmp_path):
    full = real.download("torch==2.14.1")
    slim, _ = keep_targets(full, "sm_90", tmp_path)
    print(f"{full.stat().st_size:,} -> {slim.stat().st_size:,} bytes")
    assert slim.stat().st_size <= 260e6
    before, after = (
        device.fatbins(device.section(take(wheel, "torch/lib/libtorch_cuda.so", tmp_path), ".nv_fatbin"))
        for wheel in (full, slim)
    )
    assert len(before) >= 475
    for old, new in zip(before, after, strict=True):
        for_hopper = [entry for entry in entries_of(old) if entry[:2] == (90, 2)]
        assert list(entries_of(new)) == (for_hopper or list(entries_of(old)))


def test_cublas_has_no_false_error_and_its_own_loader_keeps_its_code(tmp_path):
    wheel = real.download("nvidia-cublas==13.1.1.3")
    findings = target_findings(wheel, "--target", "sm_75,sm_80,sm_86,sm_89,sm_90,sm_100,sm_120")
    assert {finding["rule"] for finding in findings} == {"partial-target"}
    _, report = keep_targets(wheel, "sm_90", tmp_path)
    (lt,) = (file for name, file in report.items() if "libcublasLt" in name)
    assert lt["dropped_bytes"] == 0 and "by itself" in lt["refusal"]


def test_bitsandbytes_has_no_false_error_before_or_after_pruning(tmp_path):
    full = real.download("bitsandbytes==0.51.0")
    assert target_findings(full, "--target", "sm_75,sm_80,sm_89,sm_90,sm_100,sm_120,gfx90a,gfx942,gfx1100") == []
    slim, report = keep_targets(full, "sm_90,gfx942", tmp_path)
    print(f"{full.stat().st_size:,} -> {slim.stat().st_size:,} bytes")
    assert target_findings(slim, "--target", "sm_90,gfx942") == []
    assert all(file["dropped_bytes"] > 0 for name, file in report.items() if "xpu" not in name)

    def bundle(wheel, name):
        """In version 2 of the compressed format, which the oracle reads. Version 3 only has wider sizes."""
        content = device.section(take(wheel, name, tmp_path), ".hip_fatbin")
        if content[4] == 3:
            total, plain = struct.unpack_from("<QQ", content, 8)
            content = b"CCOB" + struct.pack("<HHII", 2, 1, total - 8, plain) + content[24:]
        return content[: struct.unpack_from("<I", content, 8)[0]]

    for name in (name for name in report if "rocm" in name):
        assert unbundled(bundle(slim, name)) == unbundled(bundle(full, name), "gfx942") != {}


def test_xgboost_keeps_its_cubins_and_loads(tmp_path):
    full = real.download("xgboost==3.5.0")
    slim, _ = keep_targets(full, "sm_90", tmp_path)
    print(f"{full.stat().st_size:,} -> {slim.stat().st_size:,} bytes")
    assert slim.stat().st_size < 19e6
    with zipfile.ZipFile(slim) as archive:
        archive.extractall(tmp_path / "site")
    library = tmp_path / "site/xgboost/lib/libxgboost.so"
    expected = [
        entry for entry in extracted(take(full, "xgboost/lib/libxgboost.so", tmp_path)) if entry[0] == "sm_90.cubin"
    ]
    assert len(expected) > 50 and extracted(library) == expected
    run(sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(library)!r}).XGBoostVersion(None, None, None)")
