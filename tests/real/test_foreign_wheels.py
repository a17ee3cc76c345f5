"""Real Windows and macOS wheels from PyPI."""

import json

import pytest
from support import foreign_wheels, macho, pe
from support.findings import findings, verdicts
from support.foreign_wheels import MACOS, WINDOWS, download
from support.programs import wheelyard
from support.wheels import make_wheel, members, only_wheel, unpack
from support.wine import windows_path, windows_python, wine_prefix

# Windows users of PyTorch install Microsoft's C++ runtime themselves.
RUNTIME = ["--provided", "msvcp140*.dll", "--provided", "vcruntime140_threads.dll"]


@pytest.mark.parametrize(
    ("requirement", "platform"),
    [
        *(("numpy==2.3.4", platform) for platform in (WINDOWS, "win_arm64", "macosx_11_0_arm64")),
        *(("pillow==12.0.0", platform) for platform in (MACOS, "macosx_14_0_x86_64")),
        *((name, WINDOWS) for name in ("shapely==2.1.2", "h5py==3.15.1", "psycopg2-binary==2.9.11")),
        ("pyzmq==27.1.0", "macosx_14_0_universal2"),
    ],
)
def test_a_published_wheel_links_and_needs_nothing(requirement, platform):
    wheel = download(requirement, platform)
    assert json.loads(wheelyard("show", "--json", wheel).stdout)["external_libs"] == {}
    assert " 0 errors" in wheelyard("check", wheel).stdout


@pytest.mark.parametrize(
    ("requirement", "platform", "severity", "fault"),
    [
        ("numpy==2.3.4", "win32", "error", "needs MSVCP140.dll, which nothing provides"),
        ("cryptography==46.0.3", "macosx_14_0_universal2", "warning", "_rust.abi3.so needs macOS 10.13"),
    ],
)
def test_a_published_wheels_fault_is_found(requirement, platform, severity, fault):
    found = [one for one in findings(download(requirement, platform)) if one["severity"] in (severity, "error")]
    assert found and all(one["severity"] == severity and one["message"].endswith(fault) for one in found)


def test_llvmlite_is_loaded_by_ctypes():
    dylib = "llvmlite/binding/libllvmlite.dylib"
    assert verdicts(download("llvmlite==0.44.0", MACOS)) == [("warning", "unreachable-library", dylib)] * 2
    (finding,) = findings(download("llvmlite==0.44.0", WINDOWS))
    assert "MSVCP140.dll" in finding["message"] and "--analyze-existing" in finding["hint"]


def test_pywin32_needs_only_the_cxx_runtime():
    assert "error" not in {severity for severity, _, _ in verdicts(download("pywin32==311", WINDOWS), *RUNTIME)}


def test_pandas_bundles_an_old_runtime():
    (finding,) = (row for row in findings(download("pandas==2.2.3", WINDOWS)) if row["rule"] == "old-msvc-runtime")
    assert "MSVC 14.41" in finding["message"] and "the older runtime 14.16" in finding["message"]


@pytest.mark.parametrize("platform", [WINDOWS, MACOS])
def test_torchvision_links_to_torch(platform):
    torch, vision = foreign_wheels.torch(platform), download("torchvision==0.24.1", platform)
    assert "c10" in wheelyard("check", vision, *RUNTIME, code=1).stdout
    # Both macOS wheels bundle a library for a newer system than their tags say, and torch's was renamed by hand.
    lines = wheelyard("check", vision, torch, *RUNTIME, code=int(platform == MACOS)).stdout.splitlines()
    errors = [line for line in lines if line.startswith("error:")]
    assert len(errors) == (3 if platform == MACOS else 0) and all(" tag" in line for line in errors)
    shown = json.loads(wheelyard("show", "--json", vision, "--against", torch).stdout)
    assert any("torch_cpu" in row["library"] and row["action"] == "link" for row in shown["repair"])


def test_msvc_binaries_are_bundled_and_work_under_wine(tmp_path):
    site = unpack(download("psycopg2-binary==2.9.11", WINDOWS), tmp_path / "original")
    (module,) = site.glob("psycopg2/*.pyd")
    files = {"psycopg2/__init__.py": "", f"psycopg2/{module.name}": module}
    (libraries,) = site.glob("*.libs")
    wheelyard("repair", make_wheel(tmp_path, files, tag=pe.TAG), "-w", tmp_path / "out", "--add-path", libraries)
    repaired = unpack(only_wheel(tmp_path / "out"), tmp_path / "site")
    pe.assert_only_names_changed(module.read_bytes(), (repaired / "psycopg2" / module.name).read_bytes())
    for path in repaired.glob("demo.libs/*.dll"):
        pe.assert_only_names_changed((libraries / f"{path.stem[:-33]}.dll").read_bytes(), path.read_bytes())
    script = "import sys; sys.path.append(sys.argv[1]); from psycopg2._psycopg import *; print(parse_dsn('port=7'))"
    with wine_prefix(tmp_path / "prefix") as wine:
        assert (
            "'port': '7'" in wine(windows_python() / "python.exe", "-IS", "-c", script, windows_path(repaired)).stdout
        )


@pytest.mark.parametrize("platform", [MACOS, "macosx_14_0_x86_64"])
def test_binaries_from_apples_tools_are_bundled_and_signed(tmp_path, platform):
    source = download("pillow==12.0.0", platform)
    site = unpack(source, tmp_path / "original")
    files = {f"demo/{path.name}": path for path in site.glob("PIL/*.so")}
    wheel = make_wheel(tmp_path, {"demo/__init__.py": "", **files}, tag=source.stem.split("-", 2)[2])
    wheelyard("repair", wheel, "-w", tmp_path / "out", "--ldpaths", site / "PIL/.dylibs", "-L", "l")
    repaired = only_wheel(tmp_path / "out")
    libraries = {name: content for name, content in members(repaired).items() if name.startswith("demo/l/")}
    assert len(libraries) > 10
    for name, content in libraries.items():
        macho.assert_only_commands_changed((site / "PIL/.dylibs" / name.split("/")[-1]).read_bytes(), content)
        (tmp_path / "copy").write_bytes(content)
        assert macho.commands(tmp_path / "copy", "all")["LC_ID_DYLIB"] == [f"/DLC/{name}"]
    assert " 0 errors" in wheelyard("check", repaired).stdout
