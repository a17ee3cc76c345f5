"""The floors of published wheels, against torch-abi-audit, and examples/torch-stable on two releases from PyPI."""

import json
import shutil
import sysconfig

import pytest
from support import real
from support.device import toolkit
from support.findings import findings
from support.programs import ROOT, run, wheelyard
from support.stable_torch import torch_release
from support.stacks import Stack, write
from support.stand_ins import step
from support.wheels import dist_info, unpack

# nvcc compiles this once for the host and once for the device.
KERNEL = "static_assert(TORCH_TARGET_VERSION == 0x020a000000000000); __global__ void kernel() {}"


def inspect(wheel, *versions):
    flags = [f"--against={real.download(f'torch=={version}')}" for version in versions]
    return json.loads(wheelyard("inspect", "--json", wheel, *flags).stdout)["wheels"][0]


@pytest.mark.parametrize(
    ("requirement", "floor", "severities"),
    [
        ("torchaudio==2.11.1", "2.13", {"error"}),
        ("torchvision==0.29.2", "2.13", set()),
        ("torchcodec==0.17.0", "2.11", {"warning"}),
        ("torchao==0.18.0", "2.11", {"warning"}),
        ("torchvision==0.24.1", "", set()),
    ],
)
def test_a_published_wheel(tmp_path, requirement, floor, severities):
    wheel = real.download(requirement)
    unpack(wheel, tmp_path)
    audit = json.loads(run("torch-abi-audit", "--json", tmp_path / requirement.split("==")[0]).stdout)
    theirs = {
        file["path"].removeprefix(f"{tmp_path}/"): file["torch"]
        for file in audit["extensions"] + audit["bundled_libs"]
        if file["torch"]["uses_torch"]
    }
    ours = inspect(wheel, "2.14.1")
    unstable = {name for name, verdict in theirs.items() if not verdict["stable"]}
    assert (ours["torch_floor"], {file["file"] for file in ours["unstable_torch_files"]}) == (floor, unstable)
    if not floor:
        return
    minors = {name: int((verdict["min_torch_version"] or "2.9").split(".")[1]) for name, verdict in theirs.items()}
    assert f"2.{max(minors.values())}" == floor

    found = findings(wheel, "--against", real.download("torch==2.14.1"))
    found = [each for each in found if each["rule"] == "torch-floor"]
    assert {each["severity"] for each in found} == severities
    for error in (each for each in found if each["severity"] == "error"):
        assert set(error["files"]) == {name for name, minor in minors.items() if minor > 11}
        assert "before 2.13 has, but the requirement torch>=2.11 also admits 2.12" in error["message"]


def test_the_exports_of_the_floors_release_confirm_it():
    inspection = inspect(real.download("torchcodec==0.17.0"), "2.14.1", "2.11.0", "2.10.0")
    assert (inspection["torch_floor"], inspection["torch_floor_confirmed_by"]) == ("2.11", "torch 2.11.0")


def test_the_example_is_built_once_and_runs_on_two_releases(tmp_path):
    folder = shutil.copytree(ROOT / "examples/torch-stable", tmp_path / "stack", ignore=shutil.ignore_patterns(".*"))
    cache = tmp_path / "cache"

    def stage(*flags):
        flags = ["--json", "--jobs=1", "--lock=wheelyard.lock", *flags]
        env = {"WHEELYARD_CACHE_DIR": cache, "UV_CACHE_DIR": cache / "uv"}
        return json.loads(wheelyard("run", *flags, cwd=folder, env=env, timeout=7200).stdout)

    wheelyard("lock", "--source=torch=wheel:torch==2.14.1", cwd=folder)
    newest = stage("--stage=build,check,test", "--test=newest")
    assert step(newest, "stable-ops/build")["warnings"] == []
    # Python's own flags, which a CXXFLAGS in the environment would have replaced.
    assert sysconfig.get_config_var("OPT") in (folder / step(newest, "stable-ops/build")["log"]).read_text()
    # Each release takes some 5 GB with its CUDA libraries.
    shutil.rmtree(cache)
    floor = stage("--stage=test", "--test=floor")
    shutil.rmtree(cache)
    for record, name, version in ((newest, "newest", "2.14.1"), (floor, "floor", "2.11.0")):
        log = (folder / step(record, f"stable-ops/test:{name}")["log"]).read_text()
        assert f"running_sum works with torch {version}" in log
    (wheel,) = folder.glob("wheelhouse/stable_ops-*-abi3-manylinux*.whl")
    assert "Requires-Dist: torch>=2.11\n" in dist_info(wheel, "METADATA")
    assert inspect(wheel, "2.14.1")["torch_floor"] == "2.11"


def test_nvcc_gets_the_target(tmp_path):
    stack = Stack(tmp_path)
    nvcc = f"{toolkit()}/bin/nvcc -L{toolkit()}/lib"
    script = f"{nvcc} -Werror all-warnings -shared -Xcompiler -fPIC code.cu -o files/ops/libops.so"
    write(stack.package("ops", script=script, kind="native") / "code.cu", KERNEL)
    torch = torch_release(tmp_path / "torch", "2.14.0")
    keys = 'path = "ops"\nneeds = ["torch"]\npin-needs = "stable"\nbuild.torch-target = "2.10"'
    stack.file(f'[package.torch]\nwheel = "{torch}"\n[package.ops]\n{keys}').run("--stage=build")
    assert stack.step("ops/build")["warnings"] == []
