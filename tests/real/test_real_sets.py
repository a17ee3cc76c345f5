"""The rules about sets of wheels, with the real NumPy and pybind11, and the output for large wheels."""

import json
import sys
import sysconfig
from collections import Counter

import pytest
from support.native import LINUX_TAG, extension, library
from support.programs import run, wheelyard
from support.real import download
from support.wheels import make_wheel, unpack

PYTHON = "{}.{}".format(*sys.version_info)


def findings(*arguments):
    return json.loads(wheelyard("check", "--json", *arguments, code=None).stdout)["findings"]


def test_a_module_for_numpy_1_is_reported_and_fails_with_numpy_2(tmp_path):
    sites = {
        version: unpack(download(f"numpy=={version}", python=PYTHON), tmp_path / version)
        for version in ("1.26.4", "2.2.6")
    }
    for version, site in sites.items():
        (headers,) = site.glob("numpy/*core/include")
        module = extension(tmp_path / "e.so", "#include <numpy/arrayobject.h>", "_import_array()", "-I", headers)
        script = "import e; e.value()"
        result = run(sys.executable, "-c", script, cwd=tmp_path, env={"PYTHONPATH": sites["2.2.6"]}, code=None)
        assert (result.returncode != 0) == (version == "1.26.4")
        for requires in ["numpy>=1.26"], []:
            rules = [
                one["rule"]
                for one in findings(make_wheel(tmp_path, {"e.so": module}, tag=LINUX_TAG, requires=requires))
            ]
            assert rules == (["numpy-abi"] if result.returncode else [])


def test_a_module_with_another_pybind11_is_reported_and_fails_to_import(tmp_path):
    def build(path, version, body, *flags):
        site = unpack(download(f"pybind11=={version}"), tmp_path / version)
        source = f"""#include <pybind11/pybind11.h>
            struct Base {{}}; struct Derived : Base {{}}; PYBIND11_MODULE({path.stem}, m) {{ {body} }}"""
        includes = ["-I", site / "pybind11/include", "-I", sysconfig.get_paths()["include"]]
        return library(path, source, *includes, *flags, "-fvisibility=hidden", compiler="g++", language="c++")

    base = build(tmp_path / "base.so", "3.0.1", 'pybind11::class_<Base>(m, "Base");')
    core = make_wheel(tmp_path, {"base.so": base}, "core", tag=LINUX_TAG)
    for version, fails in ("2.13.6", True), ("3.0.1", False):
        module = build(
            tmp_path / "e.so", version, 'pybind11::class_<Derived, Base>(m, "D");', base, "-Wl,-rpath,$ORIGIN"
        )
        errors = run(sys.executable, "-c", "import base, e", cwd=tmp_path, code=None).stderr
        assert ("unknown base type" in errors) == fails
        demo = make_wheel(tmp_path, {"e.so": module}, tag=LINUX_TAG, requires=["core==1.0"])
        assert [one["rule"] for one in findings(demo, "--against", core)] == ["binding-abi"] * fails


@pytest.mark.parametrize("requirement", ["panda3d==1.10.15", "PySide6-Addons==6.8.3", "torch==2.9.1"])
def test_each_library_is_one_finding(requirement):
    about_libraries = [one for one in findings(download(requirement)) if one["rule"] == "missing-library"]
    assert set(Counter(one["message"].split()[1] for one in about_libraries).values()) == {1}
    assert max(one["count"] for one in about_libraries) > 1


def test_diff_pairs_the_libraries_of_torchvision():
    old, new = (download(f"torchvision=={version}") for version in ("0.28.0", "0.29.1"))
    diff = json.loads(wheelyard("diff", old, new, "--json").stdout)
    assert all(file["old_size"] and file["new_size"] for file in diff["files"] if ".libs/" in file["path"])
    assert {lost["library"] for lost in diff["symbols"]["lost"]} == {"torchvision/_C.so", "torchvision/image.so"}


def test_a_published_wheel_from_before_numpy_2():
    (finding,) = findings(download("shapely==2.0.1", python="3.11"))
    assert (finding["rule"], finding["severity"]) == ("numpy-abi", "warning")
