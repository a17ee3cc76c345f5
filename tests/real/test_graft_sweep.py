"""Every published library that loads still does once it is bundled, and once it is then stripped in any way."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support.native import compile_source, library, repair
from support.programs import conda_environment, run, wheelyard
from support.real import download
from support.wheels import make_wheel, only_wheel, unpack

WHEELS = """
    av==14.0.1 rasterio==1.4.3 ortools==9.14.6206 pillow==12.0.0 psycopg2-binary==2.9.11 pyzmq==27.1.0 h5py==3.15.1
    shapely==2.1.2 scikit-learn==1.7.2 numpy==2.3.4 pyproj==3.7.0 pygit2==1.16.0 netCDF4==1.7.2 pygame==2.6.1
    pyogrio==0.10.0
"""
LOADER = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** words) { return !dlopen(words[1], RTLD_NOW) && fputs(dlerror(), stderr) >= 0; }
"""
# It exits with 7 if NVRTC cannot open its built-in functions.
COMPILES = """
int nvrtcCreateProgram(void**, const char*, const char*, int, void*, void*), nvrtcCompileProgram(void*, int, void*);
int main(void) {
  void* program;
  nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, 0, 0);
  return nvrtcCompileProgram(program, 0, 0);
}
"""


def failures(loader, paths, library_path):
    """Loads each library in a process of its own."""
    results = {path.name: run(loader, path, code=None, env={"LD_LIBRARY_PATH": library_path}) for path in paths}
    return {name: f"{result.returncode} {result.stderr}" for name, result in results.items() if result.returncode != 0}


def sweep(tmp_path, folder):
    loader = compile_source(tmp_path / "load", LOADER)
    files = [path for path in sorted(folder.glob("*.so*")) if not path.is_symlink() and path.is_file()]
    files = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    never_loaded = failures(loader, files, folder)
    files = [path for path in files if path.name not in never_loaded]
    assert files

    # Under another name a library is bundled even if a policy allows its own.
    for path in files:
        (tmp_path / f"link-{path.name}").symlink_to(path)
    user = library(tmp_path / "user.so", "int user;")
    run("patchelf", *(word for path in files for word in ("--add-needed", f"link-{path.name}")), user)
    wheel = make_wheel(tmp_path, {"demo/user.so": user})
    report = wheelyard(
        "repair", "--json", wheel, "-z1", "-w", tmp_path / "grafted", "--ldpaths", f"{folder}:{tmp_path}"
    )
    grafts = {
        Path(graft["source"]).name: graft["member"] for graft in json.loads(report.stdout)["wheels"][0]["bundled"]
    }
    grafted = only_wheel(tmp_path / "grafted")
    again = wheelyard("repair", grafted, "--strip", "-z1", "-w", tmp_path / "again")
    assert "is not stripped" not in again.stderr

    # A wheel takes the C++ runtime from the system, and the folder's own may be newer than this machine's.
    system = tmp_path / "system"
    system.mkdir()
    for path in (*folder.glob("libstdc++.so.6"), *folder.glob("libgcc_s.so.1")):
        (system / path.name).symlink_to(path)

    failed = {}
    for way in ("as it is", "strip", "llvm-strip", "repair --strip"):
        site = unpack(only_wheel(tmp_path / "again") if way == "repair --strip" else grafted, tmp_path / "site")
        paths = [site / grafts[path.name] for path in files]
        if way in ("strip", "llvm-strip"):
            run(way, *paths)
        failed[way] = failures(loader, paths, system)
        shutil.rmtree(site)
    counts = {way: len(names) for way, names in failed.items()}
    print(f"\n{len(files)} libraries loaded before and {len(never_loaded)} did not; failures now: {counts}")
    assert {way: names for way, names in failed.items() if names} == {}


@pytest.mark.parametrize("requirement", WHEELS.split())
def test_the_bundled_libraries_of_a_wheel(tmp_path, requirement):
    folder = tmp_path / "libs"
    folder.mkdir()
    with zipfile.ZipFile(download(requirement)) as archive:
        for name in archive.namelist():
            if Path(name).parent.name.endswith(".libs"):
                (folder / Path(name).name).write_bytes(archive.read(name))
    sweep(tmp_path, folder)


def test_the_libraries_of_a_conda_environment(tmp_path):
    sweep(tmp_path, conda_environment("sweep-env", "libcurl", "libxml2", "libtiff") / "lib")


def test_nvrtc_keeps_its_companion_or_is_named(tmp_path):
    folder = unpack(download("nvidia-cuda-nvrtc-cu12==12.8.93"), tmp_path / "nvrtc") / "nvidia/cuda_nvrtc/lib"
    tool = compile_source(tmp_path / "tool", COMPILES, folder / "libnvrtc.so.12")
    companion = folder / "libnvrtc-builtins.so.12.8"
    for files, code in [({}, 7), ({f"demo/lib/{companion.name}": companion}, 0)]:
        wheel = make_wheel(tmp_path / str(code), {"demo/tool": tool, **files})
        repaired, messages = repair(wheel, "-z1", libraries=folder)
        assert (f"may open {companion.name} by name" in messages) == (code != 0)
        run(unpack(repaired, wheel.parent / "site") / "demo/tool", code=code)


def test_a_program_whose_dynamic_section_overhangs_its_segment(tmp_path):
    casadi = download("casadi==3.7.2")
    assert "malformed" not in wheelyard("check", casadi, code=None).stdout
    folder = unpack(casadi, tmp_path / "casadi") / "casadi"
    repaired, _ = repair(make_wheel(tmp_path, {"demo/cbc": folder / "cbc"}), "-z1", "--strip", libraries=folder)
    shutil.rmtree(folder)
    assert "CBC" in run(unpack(repaired, tmp_path / "site") / "demo/cbc", "-quit").stdout
