"""`check --target`, `--max-size`, `diff` of device code, and `targets` in a stack, on what nvcc and clang make."""

import json
import random
import struct

import pytest
from support import device
from support.device_oracles import cuobjdump_kernels
from support.native import A, binary_wheel, library
from support.programs import wheelyard
from support.pruning import extracted, keep_targets, target_findings, unbundled
from support.stacks import Stack, cell
from support.wheels import make_wheel, members, unpack

pytestmark = pytest.mark.conda


def whole():
    return device.cuda_library("sm_80 sm_90")


def hopper():
    return device.cuda_library({"det": "sm_90"})


def gapped():
    return device.cuda_library({"add": "sm_80 sm_90", "det": "sm_90"})


def rules_of(wheel, targets, *flags, code):
    return [(found["rule"], found["file"]) for found in target_findings(wheel, "--target", targets, *flags, code=code)]


def test_a_file_with_nothing_for_a_gpu_fails_although_the_wheel_has_code_for_it(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/libmain.so": whole(), "demo/liblinalg.so": hopper()})
    assert rules_of(wheel, "sm_90", "--strict", code=0) == []
    (finding,) = target_findings(wheel, "--target", "sm_90,sm_86", code=1)
    assert (finding["rule"], finding["file"]) == ("missing-target", "demo/liblinalg.so")
    assert "no code for sm_86" in finding["message"] and "the kernel det; it has sm_90" in finding["message"]
    assert rules_of(wheel, "8.6", "--allow", "missing-target:*linalg*", code=0) == []
    wheelyard("check", wheel, "--strict")


def test_each_fatbin_is_judged_and_not_their_union(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/libk.so": gapped()})
    assert rules_of(wheel, "sm_90", "--strict", code=0) == []
    (finding,) = target_findings(wheel, "--target", "sm_80", code=0)
    assert finding["rule"] == "partial-target"
    assert "1 of its 2 fatbins, such as the one with the kernel det" in finding["message"]
    assert rules_of(wheel, "sm_80", "--strict", code=1) == [("partial-target", "demo/libk.so")]


@pytest.mark.parametrize("order", [1, -1])
def test_an_entry_without_kernels_is_a_risk_and_a_file_of_such_is_a_gap(tmp_path, order):
    source = '#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900\nextern "C" __global__ void late() {}\n#endif\n'
    fatbin = device.section(device.cuda_object("sm_80 sm_90", "late", source=source), ".nv_fatbin")
    second = 16 + sum(struct.unpack_from("<IQ", fatbin, 20))
    entries = [fatbin[16:second], fatbin[second:]]
    for entry, kernels in zip(entries, [set(), {"late"}], strict=True):
        (tmp_path / "one").write_bytes(fatbin[:8] + struct.pack("<Q", len(entry)) + entry)
        assert cuobjdump_kernels(tmp_path / "one") == kernels

    def wheel_with(others):
        code = {".nv_fatbin": fatbin[:16] + b"".join(entries[::order]) + others}
        files = {"demo/libmain.so": whole(), "demo/libk.so": device.with_sections(tmp_path / "k.so", code)}
        return binary_wheel(tmp_path, files)

    wheel = wheel_with(device.section(whole(), ".nv_fatbin"))
    assert rules_of(wheel, "sm_90", "--strict", code=0) == []
    (finding,) = target_findings(wheel, "--target", "sm_86", code=0)
    assert "leaves some kernels out for sm_86" in finding["message"] and "the kernel late" in finding["message"]
    assert keep_targets(wheel, "sm_86", tmp_path / "slim")[1]["demo/libk.so"]["refusal"] is None

    wheel = wheel_with(b"")
    for each in (wheel, keep_targets(wheel, "sm_86", tmp_path / "slim")[0]):
        assert rules_of(each, "sm_86", code=1) == [("missing-target", "demo/libk.so")]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(("has", "lacks"), [("gfx908", "gfx90a"), ("gfx90a", "gfx908")])
def test_a_hip_kernel_for_one_of_a_bundles_targets(tmp_path, compressed, has, lacks):
    bundle = device.hip_bundle("gfx908 gfx90a", compressed=compressed, only_for=has)
    assert {target: b"add.kd" in code for target, code in unbundled(bundle).items()} == {has: True, lacks: False}
    wheel = binary_wheel(tmp_path, {"demo/libk.so": device.with_sections(tmp_path / "k.so", {".hip_fatbin": bundle})})
    assert rules_of(wheel, has, "--strict", code=0) == []
    assert rules_of(wheel, lacks, code=1) == [("missing-target", "demo/libk.so")]


@pytest.mark.parametrize(
    ("first", "second", "are_alternatives"),
    [
        ("libk_cuda128", "libk_cuda130", True),
        ("cuda12.8/libk", "cuda13.0/libk", True),
        ("libk_sm80", "libk_sm_90a", True),
        ("sm80gemm", "sm90attention", False),
    ],
)
def test_one_of_several_alternatives_is_enough(tmp_path, first, second, are_alternatives):
    wheel = binary_wheel(tmp_path, {f"demo/{first}.so": whole(), f"demo/{second}.so": hopper()})
    assert rules_of(wheel, "sm_80", code=None) == (
        [] if are_alternatives else [("missing-target", f"demo/{second}.so")]
    )
    assert [rule for rule, _ in rules_of(wheel, "sm_100", code=1)] == ["missing-target"]


def test_device_code_that_cannot_be_judged_is_not_called_absent(tmp_path):
    bundle = device.hip_bundle("gfx908 gfx90a", compressed=True)
    files = {
        "plain.co": device.hip_bundle("gfx908 gfx90a"),
        "compressed.co": bundle,
        "newer.co": bundle[:4] + b"\x09" + bundle[5:],
        "gfx908.kpack": b"KPAK" + bytes(12),
        "libomp.so": device.with_sections(tmp_path / "k.so", {".llvm.offloading": b"\x10\xff\x10\xad"}),
    }
    for name, content in files.items():
        assert rules_of(binary_wheel(tmp_path, {name: content}), "gfx908", code=None) == [("unverified-target", name)]


def test_another_vendor_and_no_device_code(tmp_path):
    hip = binary_wheel(tmp_path / "hip", {"demo/libk.so": device.hip_library(tmp_path / "k.so", "gfx908 gfx90a")})
    assert rules_of(hip, "gfx90a", "--strict", code=0) == []
    assert rules_of(hip, "gfx942", code=1) == [("missing-target", "demo/libk.so")]
    assert rules_of(hip, "gfx90a,sm_90", code=1) == [("missing-target", None)]
    cpu = binary_wheel(tmp_path / "cpu", {"demo/liba.so": library(tmp_path / "liba.so", A)})
    assert rules_of(cpu, "sm_90", code=1) == [("no-device-code", None)]
    assert rules_of(make_wheel(tmp_path, {"demo/a.py": ""}, tag="py3-none-any"), "sm_90", code=0) == []


def test_code_of_an_unknown_version_is_never_passed(tmp_path):
    content = whole().read_bytes().replace(b"\x50\xed\x55\xba\x01\x00", b"\x50\xed\x55\xba\x02\x00")
    wheel = binary_wheel(tmp_path, {"demo/libk.so": content})
    assert rules_of(wheel, "sm_90", "--strict", code=1) == [("unverified-target", "demo/libk.so")]


@pytest.mark.parametrize(
    "flags",
    [("--target", "h100"), ("--target", ""), ("--target", "sm_90,"), ("--max-size", "300"), ("--max-size", "0B")],
)
def test_bad_values_are_bad_usage(tmp_path, flags):
    assert "hint:" in wheelyard("check", make_wheel(tmp_path, {"demo/a.py": ""}), *flags, code=2).stderr


def test_the_budget_says_what_is_largest(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/libk.so": whole(), "demo/weights": random.Random(1).randbytes(900_000)})
    size = wheel.stat().st_size
    assert target_findings(wheel, "--max-size", f"{size}B", code=0) == []
    (finding,) = target_findings(wheel, "--max-size", f"{size - 1}B", code=1)
    assert "1 B over the budget" in finding["message"] and "as compressed: demo/weights 900." in finding["message"]
    assert "sm_80" in finding["message"] and "sm_90" in finding["message"]


def test_diff_lists_targets_drivers_and_bytes(tmp_path):
    old = binary_wheel(tmp_path / "old", {"demo/libk.so": whole()})
    new = binary_wheel(tmp_path / "new", {"demo/libk.so": hopper(), "demo/weights": random.Random(1).randbytes(50_000)})
    report = json.loads(wheelyard("diff", "--json", old, new).stdout)
    assert (report["old"]["download"], report["new"]["download"]) == (old.stat().st_size, new.stat().st_size)
    change = report["device_code"]
    assert {"target": "sm_86", "old": "covered", "new": "none"} in change["lost"]
    assert change["gained"] == [] and "sm_90" not in [lost["target"] for lost in change["lost"]]
    assert (change["sizes"][0]["target"], change["sizes"][0]["new_bytes"]) == ("sm_80", 0)
    assert "- sm_80, sm_86, sm_89: covered -> none" in (text := wheelyard("diff", old, new).stdout)
    assert "+50.0 kB demo/weights" in text
    assert "+ sm_80, sm_86, sm_89: none -> covered" in wheelyard("diff", new, old).stdout

    # PTX says which toolkit wrote it: ISA 8.4 is CUDA 12.4.
    (ptx,) = device.fatbins(device.section(device.cuda_object("compute_90"), ".nv_fatbin"))
    older = ptx[:40] + bytes([4, 0, 8, 0]) + ptx[44:]
    before, after = (
        binary_wheel(tmp_path / name, {"demo/libk.so": device.with_sections(tmp_path / "k.so", {".nv_fatbin": code})})
        for name, code in (("before", older), ("after", ptx))
    )
    assert "raised: 550 -> 580" in wheelyard("diff", before, after).stdout
    assert "lowered: 580 -> 550" in wheelyard("diff", after, before).stdout


def stack_with(tmp_path, kernels, settings):
    stack = Stack(tmp_path / "stack").file(settings + '\n[package.k]\npath = "k"\n')
    script = f'cp {kernels} files/k; echo "$TORCH_CUDA_ARCH_LIST $CUDAARCHS $PYTORCH_ROCM_ARCH" > files/k/variables'
    stack.package("k", script=script, kind="native")
    return stack


def test_one_list_drives_the_build_and_the_check(tmp_path):
    stack = stack_with(tmp_path, hopper(), 'targets = ["sm_90a"]')
    stack.run()
    assert members(stack.wheel("k"))["k/variables"] == b"9.0a 90a-real \n"

    stack.run(
        "--set", "targets=sm_80,sm_100,gfx90a,gfx942", "--set", "env.CUDAARCHS=own", "--set", "check.enabled=false"
    )
    assert members(stack.wheel("k"))["k/variables"] == b"8.0;10.0 own gfx90a;gfx942\n"

    stack.run("--set", "targets=sm_80", "--set", "check.max-size=10kB", code=1)
    assert [finding["rule"] for finding in stack.step("k/check")["findings"]] == ["missing-target", "max-size"]
    assert "not the name of an accelerator" in stack.wheelyard("plan", "--set", "targets=h100", code=2).stderr
    assert "cannot be pruned" in stack.wheelyard("plan", "--set", "repair.keep-targets=pvc", code=2).stderr


def test_one_build_gives_the_full_wheel_and_slim_ones(tmp_path):
    settings = 'targets = ["sm_80", "sm_90"]\ncheck.strict = true\nmatrix.variant = ["full", "slim"]\n'
    stack = stack_with(tmp_path, whole(), settings + 'variant.slim.repair.keep-targets = ["sm_90"]')

    def cubins(variant):
        site = unpack(stack.wheel("k", variant), tmp_path / "site")
        return {name for name, _ in extracted(site / "k/libkernels.so")}

    stack.run()
    assert stack.did("build") == ["k"]
    assert (cubins("full"), cubins("slim")) == ({"sm_80.cubin", "sm_90.cubin"}, {"sm_90.cubin"})
    assert "dropped" in stack.log("k/repair", cell("slim"))

    stack.run("--set", "variant.slim.repair.keep-targets=sm_80")
    assert (stack.did("build"), stack.did("repair")) == ([], ["k"])
    assert (cubins("full"), cubins("slim")) == ({"sm_80.cubin", "sm_90.cubin"}, {"sm_80.cubin"})
