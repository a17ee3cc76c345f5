"""`inspect` on published wheels, with every entry compared with what the vendors' tools read."""

import re
import zipfile
from pathlib import Path

import pytest
from support import foreign_wheels, real
from support.device_oracles import compare_cuda, compare_hip, cut, inspect, sections, statuses
from support.programs import run

ZSTD = b"\x28\xb5\x2f\xfd"
INTEL_GPUS = {"12.55": "acm-g10", "12.60": "pvc", "12.70": "mtl-u", "12.71": "mtl-h"}


def compare_sycl(path, file, scratch):
    """The images are expanded by zstd and listed by ar."""
    targets = set()
    for name, offset, size in sections(path):
        content = cut(path, offset, size) if name.startswith("__CLANG_") else b""
        starts = [at for at in range(0, len(content), 16) if content.startswith(ZSTD, at)]
        for start, end in zip(starts, [*starts[1:], len(content)], strict=False):
            (scratch / "image.zst").write_bytes(content[start:end])
            # zstd objects to the padding, but only after it has written the image.
            run("sh", "-c", "zstd -dc image.zst > image", cwd=scratch, code=None)
            if (scratch / "image").read_bytes().startswith(b"\x03\x02\x23\x07"):
                targets.add("spir64")
                continue
            for member in run("ar", "t", scratch / "image").stdout.split():
                if not member.startswith("pad_"):
                    targets.add("spir64" if member == "generic_ir" else INTEL_GPUS[member[3:8]])
    assert {code["target"] for code in file["device_code"]} == targets
    assert file["unread"] == []
    return len(targets)


def compare_ascend(path, file):
    places = [place for place in sections(path) if place[0].startswith(".ascend.kernel.")]
    entries = [entry for container in file["containers"] for entry in container["entries"]]
    ours = sorted((entry["offset"], entry["bytes"], entry["target"]) for entry in entries)
    assert ours == sorted((offset, size, name.split(".")[3]) for name, offset, size in places)
    assert file["unread"] == []
    return len(places)


def compare_wheel(wheel, scratch, kernels=True):
    """Returns the inspection, and how many files of each vendor were compared."""
    inspection, files, entries = inspect(wheel, "--entries"), {}, 0
    with zipfile.ZipFile(wheel) as archive:
        listed = {
            info.filename: (info.file_size, info.compress_size) for info in archive.infolist() if not info.is_dir()
        }
        assert {file["file"]: (file["size"], file["compressed"]) for file in inspection["files"]} == listed
        for file in inspection["files"]:
            with archive.open(file["file"]) as member:
                head = member.read(20)
            vendor = None
            if head.startswith(b"\x7fELF") and head[18:] == b"\x29\x10":
                chip = re.search(r"/(ascend\d\w+)/", file["file"])[1]
                assert file["device_code"] == [{"kind": "ascend", "target": chip, "bytes": file["size"]}]
                vendor, count = "ascend object", 1
            elif head.startswith((b"\x7fELF", b"MZ")):
                path = Path(archive.extract(file["file"], scratch))
                names = " ".join(name for name, _, _ in sections(path))
                if ".nv_fatb" in names:
                    vendor, count = "cuda", compare_cuda(path, file, scratch, kernels)
                elif ".hip_fat" in names:
                    vendor, count = "hip", compare_hip(path, file, scratch)
                elif "__CLANG_" in names:
                    vendor, count = "sycl", compare_sycl(path, file, scratch)
                elif ".ascend.kernel." in names:
                    vendor, count = "ascend", compare_ascend(path, file)
                path.unlink()
            if vendor is None:
                assert (file["containers"], file["unread"]) == ([], []), file["file"]
            else:
                files[vendor] = files.get(vendor, 0) + 1
                entries += count
    print(f"{wheel.name}: {entries} entries in {files}")
    return inspection, files


def test_bitsandbytes(tmp_path):
    inspection, files = compare_wheel(real.download("bitsandbytes==0.51.0"), tmp_path)
    assert files == {"cuda": 8, "hip": 6, "sycl": 2}
    assert {"sm_60", "sm_90", "sm_121", "gfx942", "pvc"} < set(inspection["runs_on"])
    assert "partial" not in statuses(inspection).values(), "it loads one of its libraries"
    assert inspection["min_driver"] == "450"


def test_bitsandbytes_for_windows(tmp_path):
    inspection, files = compare_wheel(foreign_wheels.download("bitsandbytes==0.51.0", "win_amd64"), tmp_path)
    assert set(files) == {"cuda", "hip", "sycl"}
    assert {"sm_75", "sm_90", "gfx1100"} < set(inspection["runs_on"])
    assert "partial" not in statuses(inspection).values()


@pytest.mark.parametrize(("version", "driver"), [("3.2.0", "525"), ("3.5.0", "580")])
def test_xgboost(tmp_path, version, driver):
    inspection, files = compare_wheel(real.download(f"xgboost=={version}"), tmp_path)
    assert (files, inspection["min_driver"]) == ({"cuda": 1}, driver)
    assert {"sm_75", "sm_89", "sm_90"} < set(inspection["runs_on"])


def test_vllm_ascend(tmp_path):
    inspection, files = compare_wheel(real.download("vllm-ascend==0.23.0", python="3.11"), tmp_path)
    assert set(files) == {"ascend", "ascend object"}
    assert (inspection["runs_on"], inspection["torch_floor"]) == (["ascend910b"], "")


def test_cublas(tmp_path):
    inspection, files = compare_wheel(real.download("nvidia-cublas==13.1.1.3"), tmp_path, kernels=False)
    (hopper,) = (gpu for gpu in inspection["gpus"] if gpu["gpu"] == "sm_90")
    (light,) = (file for file in hopper["files"] if "libcublasLt" in file["file"])
    assert (files["cuda"] >= 2, light["status"], light["picks_at_run_time"]) == (True, "partial", True)


def test_torch(tmp_path):
    inspection, _ = compare_wheel(real.download("torch==2.14.1"), tmp_path, kernels=False)
    assert {"sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"} <= set(inspection["runs_on"])
    (turing,) = (gpu for gpu in inspection["gpus"] if gpu["gpu"] == "sm_75")
    gaps = {file["file"]: file["fitting"] for file in turing["files"] if file["status"] != "covered"}
    assert (turing["status"], gaps["torch/lib/libtorch_cuda_linalg.so"]) == ("partial", 0)
    assert (inspection["min_driver"], inspection["python_floor"], inspection["torch_floor"]) == ("580", "", "")


@pytest.mark.parametrize(
    ("requirement", "floor"),
    [("torchaudio==2.11.1", "2.13"), ("torchcodec==0.17.0", "2.11"), ("torchvision==0.29.2", "2.13")],
)
def test_the_floor_of_pytorchs_stable_abi(requirement, floor):
    wheel = real.download(requirement)
    assert inspect(wheel, "--against", real.download("torch==2.14.1"))["torch_floor"] == floor
    assert inspect(wheel)["torch_floor"] == ""
