"""The floor of PyTorch's stable ABI in `inspect`, `check` and an index. The loader and uv are the oracles."""

import json
import sys

import pytest
from support.findings import findings
from support.indexes import index, install, publish, pure_wheel, versions
from support.native import library
from support.programs import run, wheelyard
from support.stable_torch import torch_release
from support.wheels import make_wheel, unpack


@pytest.fixture(scope="module")
def torches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torches")
    return {minor: torch_release(folder, f"2.{minor}.0") for minor in (9, 10, 12, 13, 14)}


def calling(path, functions, *flags):
    source = "".join(f"int {name}(void); int use_{name}(void) {{ return {name}(); }}" for name in functions.split())
    return library(path, source, library(path.parent / "libtorch_cpu.so", ""), *flags)


def ops_wheel(folder, functions, *requires):
    ops = calling(folder / "libops.so", functions, "-Wl,-rpath,$ORIGIN/../torch/lib")
    return make_wheel(folder, {"demo/libops.so": ops}, requires=requires)


def against(*providers):
    return [word for provider in providers for word in ("--against", provider)]


def inspect(wheel, *providers):
    return json.loads(wheelyard("inspect", "--json", wheel, *against(*providers)).stdout)["wheels"][0]


def floor_findings(wheel, *providers):
    return [found for found in findings(wheel, *against(*providers)) if found["rule"] == "torch-floor"]


def loads(folder, *wheels):
    for wheel in wheels:
        unpack(wheel, folder)
    return (
        run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{folder}/demo/libops.so')", code=None).returncode == 0
    )


@pytest.mark.parametrize("function", ["aoti_torch_first", "torch_middle", "torch_late"])
def test_the_floor_is_the_oldest_torch_that_loads_the_wheel(tmp_path, torches, function):
    wheel = ops_wheel(tmp_path, function)
    oldest = min(minor for minor, torch in torches.items() if loads(tmp_path / str(minor), torch, wheel))
    alone, confirmed = inspect(wheel, torches[14]), inspect(wheel, *torches.values())
    assert (alone["torch_floor"], alone["torch_floor_confirmed_by"]) == (f"2.{oldest}", "")
    assert (confirmed["torch_floor"], confirmed["torch_floor_confirmed_by"]) == (f"2.{oldest}", f"torch 2.{oldest}.0")


@pytest.mark.parametrize("headers", [True, False])
def test_the_exports_of_a_release_overrule_the_guards(tmp_path, torches, headers):
    wheel = ops_wheel(tmp_path, "torch_middle", "torch>=2.10")
    old = torch_release(tmp_path, "2.10.0", lacking=["torch_middle"], headers=headers)
    assert not loads(tmp_path / "site", old, wheel)
    assert inspect(wheel, torches[14], old)["torch_floor"] == "2.11"
    assert [found["severity"] for found in floor_findings(wheel, torches[14], old)] == ["error"]
    assert inspect(wheel, old)["torch_floor"] == ""
    # A later patch release has it, and a nightly says nothing about its release.
    assert inspect(wheel, torches[14], old, torch_release(tmp_path, "2.10.1"))["torch_floor"] == "2.10"
    nightly = torch_release(tmp_path, "2.10.0.dev1", lacking=["torch_middle"])
    assert inspect(wheel, torches[14], nightly)["torch_floor"] == "2.10"


def test_a_build_for_the_cpu_says_nothing_about_a_function_for_cuda(tmp_path, torches):
    wheel = ops_wheel(tmp_path, "aoti_torch_cuda_first")
    inspection = inspect(wheel, torches[14], torches[9])
    assert (inspection["torch_floor"], inspection["torch_floor_confirmed_by"]) == ("2.9", "")
    old = torch_release(tmp_path, "2.9.0", lacking=["aoti_torch_cuda_first"], cuda=True)
    assert inspect(wheel, torches[14], old)["torch_floor"] == "2.10"


def test_what_keeps_a_wheel_from_being_stable_is_named_by_file(tmp_path, torches):
    inline = "namespace at { struct TensorBase { long n; }; } long numel(const at::TensorBase& t) { return t.n; }"
    files = {
        "demo/a.so": calling(tmp_path / "a.so", " ".join(f"_ZN2at2f{number}Ev" for number in range(5))),
        "demo/b.so": calling(tmp_path / "b.so", "torch_late"),
        "demo/c.so": library(tmp_path / "c.so", inline, language="c++"),
    }
    wheel = make_wheel(tmp_path, files)
    assert inspect(wheel, torches[14])["unstable_torch_files"] == [
        {"file": "demo/a.so", "count": 5, "symbols": ["at::f0()", "at::f1()", "at::f2()"]},
        {"file": "demo/c.so", "count": 1, "symbols": ["numel(at::TensorBase const&)"]},
    ]
    text = wheelyard("inspect", wheel, *against(torches[14]), "--html", tmp_path / "page.html").stdout
    for shown in (text, (tmp_path / "page.html").read_text()):
        assert "demo/a.so: at::f0(), at::f1(), at::f2() and 2 more" in shown
    assert "THPVariable_Wrap" in inspect(ops_wheel(tmp_path, "THPVariable_Wrap"), torches[14])["why_no_torch_floor"]


def test_a_symbol_of_another_package_is_not_torchs(tmp_path, torches):
    helper = library(tmp_path / "libhelper.so", "int torch_helper(void) { return 1; }")
    wheel = make_wheel(tmp_path, {"demo/libops.so": calling(tmp_path / "libops.so", "torch_helper torch_late", helper)})
    other = make_wheel(tmp_path, {"helper/libhelper.so": helper}, "helper")
    assert inspect(wheel, torches[14], other)["torch_floor"] == "2.13"


@pytest.mark.parametrize(
    ("functions", "requires", "severity", "words"),
    [
        ("torch_late", ["torch>=2.11"], "error", "before 2.13 has, but the requirement torch>=2.11 also admits 2.12"),
        ("torch_late", ["torch>2.12"], "error", "also admits 2.12"),
        ("torch_late", ["torch"], "error", "also admits 2.12"),
        ("torch_late _ZN2at5emptyEv", ["torch>=2.11"], "error", "torch_late"),
        ("torch_late", ["torch>=2.11,!=2.11.*,!=2.12.*"], None, ""),
        ("torch_late", ["torch>=2.13.0.dev1"], None, ""),
        ("torch_late", ["torch==2.14.0"], None, ""),
        ("torch_late", ["torch>=2.13", "torch>=2.1; sys_platform == 'win32'"], None, ""),
        ("torch_late", ["torch", "backend"], None, ""),
        ("torch_late", ["backend"], None, ""),
        ("torch_late", [], "warning", "the wheel does not require torch"),
        ("torch_late", ["torch>=2.11; extra == 'all'"], "warning", "also admits 2.12"),
        ("aoti_torch_first", ["torch>=2.6"], None, ""),
        ("aoti_torch_first", ["torch"], "error", "also admits 2.0"),
    ],
)
def test_a_requirement_that_admits_a_torch_below_the_floor(tmp_path, torches, functions, requires, severity, words):
    backend = pure_wheel(tmp_path, "backend", "1", "torch==2.14.0")
    found = floor_findings(ops_wheel(tmp_path, functions, *requires), torches[14], backend)
    assert [(each["severity"], each["file"]) for each in found] == ([(severity, "demo/libops.so")] if severity else [])
    assert all(words in each["message"] for each in found)


def test_publishing_needs_a_torch_that_meets_the_floor(tmp_path):
    site, ops = tmp_path / "site", pure_wheel(tmp_path, "ops", "1", "torch>=2.13")
    publish([ops], tmp_path / "without-torch")
    publish([pure_wheel(tmp_path, "torch", "2.12")], site)
    assert "requires torch>=2.13, but no such version is listed" in publish([ops], site, code=1).stderr
    publish([pure_wheel(tmp_path, "torch", "2.14", tag="py3-none-win_amd64")], site)
    linux = pure_wheel(tmp_path, "ops", "1", "torch>=2.13", tag="py3-none-linux_x86_64")
    assert "has no wheel for" in publish([linux], site, code=1).stderr
    publish([linux, pure_wheel(tmp_path, "torch", "2.13")], site)
    assert install("uv", site, tmp_path / "installed", "ops") == ["ops-1", "torch-2.13"]
    publish([pure_wheel(tmp_path, "old", "1", "torch==2.12")], site)
    both = pure_wheel(tmp_path, "both", "1", "torch>=2.13", "old==1")
    assert "the pins lead to torch-2.12" in publish([both], site, code=1).stderr


def test_prune_keeps_one_torch_for_a_floor_and_yank_tells_of_the_last(tmp_path):
    site = tmp_path / "site"
    wheels = [pure_wheel(tmp_path, "torch", f"2.{minor}") for minor in (9, 10, 11, 12, 13)]
    publish([*wheels, pure_wheel(tmp_path, "ops", "1", "torch>=2.10,<2.13")], site)
    assert index("yank", site, "torch==2.12")["dependants"] == []
    index("prune", site, "--keep", "1")
    assert versions(site, "torch") == ["2.11", "2.13"]
    assert install("uv", site, tmp_path / "installed", "ops") == ["ops-1", "torch-2.11"]
    assert index("yank", site, "torch==2.11", "--dry-run")["dependants"] == ["ops-1-py3-none-any.whl"]
    assert "offers no other torch" in wheelyard("index", "yank", site, "torch==2.11").stderr
    assert "every match is yanked" in publish([pure_wheel(tmp_path, "ops", "2", "torch>=2.10,<2.13")], site).stderr


def test_promote_brings_a_torch_only_if_the_destination_has_no_match(tmp_path):
    site = tmp_path / "site"
    wheels = [pure_wheel(tmp_path, "torch", version) for version in ("2.9", "2.10", "2.14.dev1")]
    wheels += [pure_wheel(tmp_path, "torch", "2.12", "triton==3"), pure_wheel(tmp_path, "triton", "3")]
    publish([*wheels, pure_wheel(tmp_path, "ops", "1", "torch>=2.10")], site)
    for name, had, has in [("new", [], ["2.12"]), ("old", wheels[:1], ["2.12", "2.9"]), ("met", wheels[1:2], ["2.10"])]:
        if had:
            publish(had, tmp_path / name)
        index("promote", site, "ops", "--to", tmp_path / name)
        assert versions(tmp_path / name, "torch") == has
        assert f"torch-{has[0]}" in install("uv", tmp_path / name, tmp_path / f"{name}-installed", "ops")
    index("promote", site, "ops", "torch==2.10", "--to", tmp_path / "chosen")
    assert versions(tmp_path / "chosen", "torch") == ["2.10"]
