"""A real driver loads and runs what pruning leaves. Needs an NVIDIA GPU from sm_80 on, and a driver for CUDA 13."""

import json
import sys

import pytest
from support import cuda_driver, device, real
from support.native import binary_wheel
from support.programs import run
from support.pruning import keep_targets
from support.wheels import unpack

ADDED = [len("add")] * 32

TORCH_WORK = """
import json, torch
torch.manual_seed(0)
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    a = torch.randn(8, 64, 64, device="cuda", requires_grad=True)
    q = torch.randn(2, 4, 128, 64, device="cuda", dtype=torch.float16)
    (a @ a).softmax(-1).square().sum().backward()
    results = [a.grad, a.sort().values, torch.linalg.slogdet(a).logabsdet, torch.fft.rfft(a).abs()]
    results += [torch.nn.functional.scaled_dot_product_attention(q, q, q), torch.nn.functional.layer_norm(a, [64])]
    sums = [result.double().abs().sum().item() for result in results]
kernels = sorted({event.name for event in profile.events() if event.device_type.name == "CUDA"})
print(json.dumps({"sums": sums, "kernels": kernels}))
"""

XGBOOST_WORK = """
import json, numpy, xgboost
rows = numpy.random.default_rng(0).random((2000, 10))
data = xgboost.DMatrix(rows, label=rows.sum(axis=1))
model = xgboost.train({"device": "cuda"}, data, 10)
assert json.loads(model.save_config())["learner"]["generic_param"]["device"].startswith("cuda")
print(json.dumps(model.predict(data).tolist()))
"""


@pytest.fixture(scope="module")
def gpu():
    return f"sm_{cuda_driver.architecture()}"


def pruned(library, targets, folder):
    slim, report = keep_targets(binary_wheel(folder, {"demo/libk.so": library}), targets, folder / "slim")
    assert report["demo/libk.so"]["dropped_bytes"] > 0
    return unpack(slim, folder / "site") / "demo/libk.so"


def loads_of(library):
    return [cuda_driver.load(fatbin) for fatbin in device.fatbins(device.section(library, ".nv_fatbin"))]


@pytest.mark.parametrize("storage", device.STORAGE)
@pytest.mark.parametrize("rdc", [False, True])
@pytest.mark.parametrize("kind", ["cubin", "ptx", "specific"])
def test_a_pruned_kernel_runs(tmp_path, gpu, kind, rdc, storage):
    # A suffix exists from sm_90 on.
    specific = f"sm_75 {gpu}a" if cuda_driver.architecture() >= 90 else f"sm_75 {gpu}"
    targets = {"cubin": f"sm_75 {gpu} compute_75", "ptx": "sm_75 compute_75", "specific": specific}[kind]
    full = device.cuda_library(targets, storage, rdc)
    slim = pruned(full, gpu, tmp_path)
    assert loads_of(slim) == loads_of(full)
    assert cuda_driver.launch_add(slim) == cuda_driver.launch_add(full) == ADDED


def test_pruning_for_another_gpu_leaves_no_kernel_image(tmp_path, gpu):
    slim = pruned(device.cuda_library(f"sm_75 {gpu} compute_75"), "sm_75", tmp_path)
    assert {status for status, _ in loads_of(slim)} == {cuda_driver.NO_KERNEL_IMAGE}
    assert cuda_driver.launch_add(slim) == [0] * 32


@pytest.mark.parametrize("requirement", ["torch==2.14.1", "xgboost==3.5.0", "bitsandbytes==0.51.0"])
def test_each_fatbin_of_a_real_wheel_loads_as_before(tmp_path, gpu, requirement):
    full = real.download(requirement)
    slim, report = keep_targets(full, gpu, tmp_path)
    before, after = unpack(full, tmp_path / "full"), unpack(slim, tmp_path / "slim")
    changed = [name for name, file in report.items() if file["dropped_bytes"] > 0]
    assert changed
    for name in changed:
        expected = loads_of(before / name)
        assert loads_of(after / name) == expected, name
        assert any(count > 0 for _, count in expected) or "bitsandbytes" in name, name


def results_with_both_wheels(requirement, work, gpu, folder):
    python = f"{sys.version_info[0]}.{sys.version_info[1]}" if requirement.startswith("torch") else "3.12"
    full = real.download(requirement, python=python)
    run("uv", "venv", "-q", "--python", python, folder / "venv")
    interpreter = folder / "venv/bin/python"
    for wheel in (full, keep_targets(full, gpu, folder)[0]):
        again = ["--reinstall-package", requirement.partition("==")[0]]
        run("uv", "pip", "install", "-q", "--python", interpreter, *again, wheel, "numpy", timeout=3600)
        yield json.loads(run(interpreter, "-c", work, env={"CUDA_MODULE_LOADING": "EAGER"}).stdout)


def test_torch_runs_the_same_kernels_to_the_same_results(tmp_path, gpu):
    full, slim = results_with_both_wheels("torch==2.14.1", TORCH_WORK, gpu, tmp_path)
    assert len(full["kernels"]) > 10 and slim["kernels"] == full["kernels"]
    assert slim["sums"] == pytest.approx(full["sums"], rel=1e-5)


def test_xgboost_trains_the_same_model(tmp_path, gpu):
    full, slim = results_with_both_wheels("xgboost==3.5.0", XGBOOST_WORK, gpu, tmp_path)
    assert slim == pytest.approx(full, rel=1e-5)
