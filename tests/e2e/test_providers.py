"""Which provider `repair --against` and `check` choose for a wheel, and what `check` says of it on each system."""

import json

import pytest
from support import macho, pe
from support.native import binary_wheel, library, repair, uses_a, value_of
from support.programs import wheelyard
from support.wheels import dist_info, make_wheel, members, unpack

A = "int a(void) { return 42; }"


def findings(*arguments, code=0):
    report = json.loads(wheelyard("check", "--json", *arguments, code=code).stdout)
    return [(finding["severity"], finding["kind"], finding["message"]) for finding in report["findings"]]


def test_an_abi3t_provider_is_linked_to_and_not_bundled(tmp_path):
    liba = library(tmp_path / "lib/liba.so", A)
    core = make_wheel(tmp_path, {"core/liba.so": liba}, "core", "2.0", "cp315-abi3t-linux_x86_64")
    wheel = make_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, liba)}, tag="cp315-cp315t-linux_x86_64")
    repaired, _ = repair(wheel, "--against", core, libraries=liba.parent)
    assert [name for name in members(repaired) if "liba" in name] == []
    assert "Requires-Dist: core==2.0" in dist_info(repaired, "METADATA")


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize(
    ("search_path", "through_core", "expected"),
    [("", False, "near"), ("/built/far/own/lib", False, "far"), ("", True, "far"), ("$ORIGIN/../near", True, "near")],
)
def test_which_of_two_providers_copies_is_linked_to(tmp_path, search_path, through_core, expected, is_reversed):
    values = {"near": 1, "far": 2}
    copies = {name: library(tmp_path / name / "liba.so", A.replace("42", str(values[name]))) for name in values}
    code = "int a(void); int core(void) { return a(); }"
    core = library(tmp_path / "libcore.so", code, copies["far"], "-Wl,-rpath,$ORIGIN/../far/own/lib")
    files = {"near/liba.so": copies["near"], "far/own/lib/liba.so": copies["far"], "core/libcore.so": core}
    providers = [make_wheel(tmp_path, {path: file}, path.split("/")[0]) for path, file in files.items()]
    links = [copies["near"], *["-Wl,--no-as-needed", core] * through_core]
    module = uses_a(tmp_path, *links, *[f"-Wl,-rpath,{search_path}"] * bool(search_path))
    flags = [f"--against={provider}" for provider in providers[:: -1 if is_reversed else 1]]
    repaired, _ = repair(binary_wheel(tmp_path, {"demo/e.so": module}), *flags)

    assert [name for name in values if f"Requires-Dist: {name}" in dist_info(repaired, "METADATA")] == [expected]
    for wheel in (*providers, repaired):
        unpack(wheel, tmp_path / "site")
    assert value_of(tmp_path / "site") == values[expected]


def test_check_takes_the_provider_for_the_wheels_own_python(tmp_path):
    liba = library(tmp_path / "new/liba.so", A)
    older = library(tmp_path / "old/liba.so", "int other;")
    for_311 = make_wheel(tmp_path, {"core/liba.so": older}, "core", "1.0", "cp311-none-linux_x86_64")
    for_312 = make_wheel(tmp_path, {"core/liba.so": liba}, "core", "1.0", "cp312-none-linux_x86_64")
    files = {"demo/e.so": uses_a(tmp_path, liba)}
    wheel = make_wheel(tmp_path, files, tag="cp312-cp312-linux_x86_64", requires=["core"])
    assert findings(wheel, "--against", for_311, "--against", for_312) == []


def module_and_library(folder, platform):
    if platform == "win_amd64":
        built = pe.library(folder / "a.dll", "42")
        return pe.module(folder / "e.pyd", "a()", built), built
    if platform.startswith("macosx"):
        built = macho.library(folder / "liba.dylib", "42", install_name="@rpath/liba.dylib")
        return macho.module(folder / "e.so", "a()", built), built
    built = library(folder / "liba.so", A)
    return uses_a(folder, built), built


@pytest.mark.parametrize("platform", ["linux_x86_64", "win_amd64", macho.TAG.split("-")[2]])
def test_a_provider_for_another_python_is_a_warning_on_every_system(tmp_path, platform):
    module, built = module_and_library(tmp_path, platform)
    core = make_wheel(tmp_path, {f"core/{built.name}": built}, "core", "1.0", f"cp311-cp311-{platform}")
    wheel = make_wheel(tmp_path, {f"demo/{module.name}": module}, tag=f"cp312-cp312-{platform}", requires=["core"])
    ((severity, kind, message),) = findings(wheel, "--against", core)
    assert (severity, kind) == ("warning", "requirement")
    assert message.endswith(f"of which only a wheel for another Python was given: cp311-cp311-{platform}")
