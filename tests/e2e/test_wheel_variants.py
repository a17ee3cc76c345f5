"""Variants that `edit` and a stack make from real device code, and which of them the real uv and pip take."""

import json
import re
import shutil

import pytest
from support.device import cuda_library, cuobjdump, hip_library
from support.indexes import index, install, publish
from support.programs import run, wheelyard
from support.pruning import target_findings
from support.stacks import Stack, cell, shared_library, write
from support.variants import document, forced_gpu, gpu, installed_label, uv_takes, variant_wheel
from support.wheels import assert_record_is_right, dist_info, make_wheel, members, only_wheel

PLATFORM = "manylinux_2_34_x86_64"
FAT = "sm_75 sm_80 sm_90"


def cuda_wheel(folder, targets, tag=f"py3-none-{PLATFORM}"):
    return make_wheel(folder, {"demo/libkernels.so": cuda_library(targets)}, tag=tag)


def edit(wheel, folder, *flags, **options):
    return wheelyard("edit", wheel, "-w", folder, *flags, **options)


def properties(wheel):
    (found,) = json.loads(dist_info(wheel, "variant.json"))["variants"].values()
    return found


@pytest.mark.parametrize(
    ("targets", "architectures", "warning"),
    [
        (FAT, [75, 80, 90], None),
        ("sm_80 sm_86", [80, 86], None),
        ("sm_90a", [90], None),
        ("sm_80 compute_80", [80], None),
        ("compute_110", [110, 120], None),
        ({"add": FAT, "mul": "sm_90a"}, [90], None),
        ("sm_90 sm_100a", [90], "runs on sm_100 but is not proved for sm_103"),
        ("sm_100f", [100], "also choose this variant on sm_101 and sm_107"),
    ],
    ids=str,
)
def test_the_properties_are_what_the_device_code_proves(tmp_path, targets, architectures, warning):
    plain = cuda_wheel(tmp_path, targets)
    result = edit(plain, tmp_path / "out", "--variant", "gpu", "--json")
    wheel, expected = only_wheel(tmp_path / "out"), gpu(*architectures, cuda="13.0")
    assert wheel.name == f"{plain.stem}-gpu.whl"
    assert json.loads(dist_info(wheel, "variant.json")) == document({"gpu": expected})
    assert json.loads(result.stdout)["variant"] == {"label": "gpu", "properties": expected}
    assert warning in result.stderr if warning else "warning" not in result.stderr
    assert_record_is_right(wheel)


@pytest.mark.parametrize(
    ("library", "fault"),
    [
        (lambda path: shared_library(path, "int x;"), "no kernels for NVIDIA GPUs"),
        (lambda path: hip_library(path, "gfx908"), "no kernels for NVIDIA GPUs"),
        (lambda path: cuda_library("sm_100a"), "build it for sm_103 too"),
        (lambda path: cuda_library({"add": "sm_80 sm_86", "mul": "sm_90a"}), "libkernels.so lacks kernels for sm_80"),
    ],
    ids=["cpu", "amd", "one model", "a gap for each"],
)
def test_no_variant_is_made_without_a_proof(tmp_path, library, fault):
    wheel = make_wheel(tmp_path, {"demo/libkernels.so": library(tmp_path / "lib.so")})
    assert fault in edit(wheel, tmp_path / "out", "--variant", "gpu", code=1).stderr
    assert not list(tmp_path.glob("out/*"))
    edit(wheel, tmp_path / "out", "--variant", "null")
    assert properties(only_wheel(tmp_path / "out")) == {}


def test_a_label_is_validated_kept_changed_and_removed(tmp_path):
    plain = cuda_wheel(tmp_path, FAT)
    assert "not a valid variant label" in edit(plain, tmp_path / "out", "--variant", "SM-90", code=2).stderr
    wheel = plain
    for number, (flags, name) in enumerate(
        [
            (["--variant", "a", "--version", "2"], "demo-2-{}-a.whl"),
            (["--build-tag", "3", "--name", "other"], "other-2-3-{}-a.whl"),
            (["--variant", "9.0", "--build-tag", ""], "other-2-{}-9.0.whl"),
            (["--variant", "", "--name", "demo", "--version", "1.0"], "demo-1.0-{}.whl"),
        ]
    ):
        edit(wheel, tmp_path / str(number), *flags)
        wheel = only_wheel(tmp_path / str(number))
        assert wheel.name == name.format(f"py3-none-{PLATFORM}")
        wheelyard("check", wheel)
    assert members(wheel).keys() == members(plain).keys()


def test_every_command_reads_a_variant(tmp_path):
    edit(plain := cuda_wheel(tmp_path, FAT, "py3-none-linux_x86_64"), tmp_path / "out", "--variant", "gpu")
    built = only_wheel(tmp_path / "out")
    assert "manylinux" in wheelyard("show", built).stdout
    wheelyard("repair", built, "-w", tmp_path / "repaired")
    repaired = only_wheel(tmp_path / "repaired")
    assert repaired.match("demo-1.0-py3-none-manylinux*_x86_64-gpu.whl") and properties(repaired) == properties(built)
    wheelyard("check", repaired, plain)
    wheelyard("diff", plain, repaired)
    wheelyard("conda", repaired, plain, "-w", tmp_path / "conda")
    assert sorted("_gpu_" in path.name for path in (tmp_path / "conda").rglob("*.conda")) == [False, True]


def test_a_wheel_source_takes_the_plain_wheel_of_an_index_or_a_variant_by_its_path(tmp_path):
    wheels = [variant_wheel(tmp_path, "", None), variant_wheel(tmp_path, "sm90", gpu(90), version="2.0")]
    publish(wheels, place := tmp_path / "index")
    stack = Stack(tmp_path / "stack")
    for source, label in [("demo", ""), (wheels[1], "sm90")]:
        stack.file(f"""
            [package.demo]
            wheel = "{source}"
            source-index = "{place.as_uri()}"
            test.command = '''python -c 'import demo; assert demo.label == "{label}"' '''
            """).run()
        assert stack.step("demo/test")["state"] == "passed"


def test_a_wheelhouse_withdraws_a_variant_whose_label_gets_another_meaning(tmp_path):
    stack, wheels = Stack(tmp_path / "stack"), []
    for python, architecture in [("py3", 80), ("py30", 80), ("py31", 90)]:
        wheels.append(variant_wheel(tmp_path, "a", gpu(architecture), tag=f"{python}-none-any"))
        write(
            stack.root / f"{python}.toml",
            f'format = 1\npackage.{python} = {{ wheel = "{wheels[-1]}", publish = true }}',
        )
        messages = stack.run("--file", f"{python}.toml").stderr
        assert stack.wheels() == [wheel.name for wheel in (wheels if architecture == 80 else wheels[-1:])]
    assert "the label a means" in messages
    assert json.loads((stack.root / "wheelhouse/demo-1.0-variants.json").read_text()) == document({"a": gpu(90)})


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    script = f"cp libkernels.so files/demo/ && echo built >> {tmp_path}/builds"
    shutil.copy(cuda_library(FAT), stack.package("demo", script=script, kind="native"))
    stack.package("front", "import demo")
    return stack


def test_a_stack_labels_its_native_wheels_and_prints_a_command_that_installs_them(stack, tmp_path):
    stack.file("""
        wheel-variant = "a"
        package.demo = { path = "demo" }
        package.front = { path = "front", run-needs = ["demo"], test.imports = ["front"] }
        """)
    stack.run()
    assert stack.wheel("demo").name.endswith("-a.whl") and stack.wheel("front").name == "front-1.0-py3-none-any.whl"

    stack.run("--set", "wheel-variant=b")
    assert stack.did("build") == [] and stack.wheel("demo").name.endswith("-b.whl")
    variants = stack.root / "wheelhouse/demo-1.0-variants.json"
    assert json.loads(variants.read_text()) == document({"b": gpu(75, 80, 90, cuda="13.0")})
    (line,) = stack.record["install"]
    run("sh", "-c", f"{line['command']} --no-cache --target {tmp_path}/site", env=forced_gpu("8.6"))
    assert installed_label(tmp_path / "site") == "b"

    stack.run("--set", "wheel-variant=")
    assert not variants.exists() and stack.record["install"][0]["command"].startswith("pip install")
    assert "'A' is not a valid label" in stack.run("--set", "wheel-variant=A", code=2).stderr


def assert_each_machine_gets_its_wheel(place, scratch):
    assert index("verify", place)["errors"] == []
    expected = {"sm80": gpu(80, cuda="13.0"), "sm90": gpu(90, cuda="13.0")}
    assert json.loads((place / "demo-1.0-variants.json").read_text()) == document(expected)
    machines = [("9.0", "13.0", "sm90"), ("8.6", "13.2", "sm80"), ("7.5", "13.0", "plain"), ("9.0", "12.9", "plain")]
    for number, (capability, cuda, label) in enumerate(machines):
        assert uv_takes(place, scratch / str(number), capability, cuda) == label
        (library,) = scratch.glob(f"{number}/*/demo/libkernels.so")
        cubins = set(re.findall(r"sm_\d+", run(cuobjdump(), "-lelf", library).stdout))
        assert cubins == (set(FAT.split()) if label == "plain" else {label.replace("sm", "sm_")})
    install("pip", place, scratch / "pip", "demo")
    assert installed_label(scratch / "pip") == "plain"


def test_slim_variants_of_one_wheel_reach_their_gpus(tmp_path):
    full = cuda_wheel(tmp_path, FAT)
    for number in (80, 90):
        edit(full, tmp_path / "slim", "--keep-targets", f"sm_{number}", "--variant", f"sm{number}")
    wheels = [full, *(tmp_path / "slim").iterdir()]
    wheelyard("check", "--strict", *wheels)
    assert "warning" not in publish(wheels, tmp_path / "index").stderr
    assert_each_machine_gets_its_wheel(tmp_path / "index", tmp_path / "sites")


def test_a_slim_variant_says_which_gpus_lose_their_own_code(tmp_path):
    full = cuda_wheel(tmp_path, "sm_80 sm_86")
    slim = [full, tmp_path / "slim", "--variant", "a", "--keep-targets"]
    assert "also fits sm_86, whose own code was dropped" in edit(*slim, "sm_80").stderr
    assert "warning" not in edit(*slim, "sm_80,sm_86").stderr
    cuda_wheel(tmp_path, "sm_100a sm_103a")
    assert "hint: keep sm_103 too" in edit(*slim, "sm_100", code=1).stderr


@pytest.mark.parametrize(("architecture", "rules"), [(86, []), (120, ["missing-target"])])
def test_check_holds_a_variant_to_its_properties(tmp_path, architecture, rules):
    files = {"demo/libkernels.so": cuda_library(FAT)}
    wheel = variant_wheel(tmp_path, "a", gpu(architecture), files=files, tag=f"py3-none-{PLATFORM}")
    assert [finding["rule"] for finding in target_findings(wheel, code=len(rules))] == rules
    assert target_findings(variant_wheel(tmp_path, "b", gpu(architecture)), code=0) == []


def test_the_label_any_is_no_platform(tmp_path):
    stack = Stack(tmp_path / "stack")
    dist = variant_wheel(tmp_path, "any", gpu(90), files={"liba.so": cuda_library(FAT)}, tag="py3-none-linux_x86_64")
    stack.package("demo")
    stack.file(f'package.demo = {{ path = "demo", build.command = "cp {dist} {{out}}" }}').run()
    assert stack.wheel("demo").match("demo-1.0-py3-none-manylinux*-any.whl")


def test_pruning_a_variant_needs_a_new_proof(tmp_path):
    edit(cuda_wheel(tmp_path, FAT), tmp_path / "all", "--variant", "a")
    flags = [only_wheel(tmp_path / "all"), tmp_path / "slim", "--keep-targets", "sm_90"]
    assert "give a variant label too" in edit(*flags, code=1).stderr
    edit(*flags, "--variant", "a")
    assert properties(only_wheel(tmp_path / "slim")) == gpu(90, cuda="13.0")


def test_one_build_of_a_stack_gives_the_full_wheel_and_slim_variants(stack, tmp_path):
    stack.file("""
        matrix.variant = ["sm80", "full", "sm90"]
        targets = ["sm_75", "sm_80", "sm_90"]
        variant.sm80 = { repair.keep-targets = ["sm_80"], wheel-variant = "{variant}" }
        variant.sm90 = { repair.keep-targets = ["sm_90"], wheel-variant = "{variant}" }
        package.demo = { path = "demo", test.imports = ["demo"] }
        package.front = { path = "front", run-needs = ["demo"] }
        publish.main.to = "index"
        """)
    stack.run("--publish")
    assert (tmp_path / "builds").read_text() == "built\n"
    assert {step["state"] for step in stack.record["steps"]} == {"passed"}
    assert_each_machine_gets_its_wheel(stack.root / "index", tmp_path / "sites")
    uv_takes(stack.root / "index", tmp_path / "front", "9.0", requirement="front")
    assert installed_label(next((tmp_path / "front").iterdir())) == "sm90"

    stack.run("--publish")
    assert stack.did("repair") == []
    assert stack.step("publish:main", cell("sm90"))["reasons"] == ["already published"]
