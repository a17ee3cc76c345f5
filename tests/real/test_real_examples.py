"""The five pipeline examples with their own settings, on their projects' real code.

No vendor's image or device is here, so the steps run on the host. Where a build needs an SDK or takes hours, a
repository stands in whose build hands over the project's published wheel.
"""

import json
import shutil
import zipfile

import pytest
import tomli
from packaging.requirements import Requirement
from support import real
from support.indexes import url_of
from support.programs import ROOT, run, wheelyard
from support.stacks import Stack, path_with_other_python
from support.stand_ins import commit, project, step
from support.wheels import dist_info, only_wheel

TORCH = "torch==2.14.1"
HANDING_BACKEND = """\
import os, shutil, sys
def build_wheel(folder, config_settings=None, metadata_directory=None):
    os.makedirs(folder, exist_ok=True)
    return os.path.basename(shutil.copy({wheel!r}, folder))
if __name__ == "__main__":
    build_wheel(sys.argv[1])
"""


class Example(Stack):
    def __init__(self, name, tmp_path, *wheel_folders):
        super().__init__(shutil.copytree(ROOT / "examples" / name, tmp_path / "stack"))
        self.github, self.site, self.scratch = tmp_path / "github", tmp_path / "site", tmp_path
        self.settings = tomli.loads((self.root / "wheelyard.toml").read_text())
        self.links = [f"--find-links={folder}" for folder in wheel_folders]
        self.env = real.stack_variables(*wheel_folders) | {"PATH": path_with_other_python()}

    def repository(self, name, wheel, files=None, branch="main"):
        """A repository whose build gives that wheel."""
        table = 'requires = []\nbuild-backend = "handing"\nbackend-path = ["."]\n'
        own = {"pyproject.toml": f"[build-system]\n{table}", "handing.py": HANDING_BACKEND.format(wheel=str(wheel))}
        return commit(self.github / name, own | (files or {}), branch)

    def run_here(self, *flags, settings=(), env=None):
        here = ["container-engine=none", "matrix.python=3.12", "matrix.platform=manylinux_x86_64"]
        here += [f'fetch.mirrors."https://github.com/"={self.github.as_uri()}/', "build.compiler-cache=none"]
        sets = [f"--set={setting}" for setting in (*here, *settings)]
        return json.loads(self.run("--json", "--publish", *sets, *flags, env=env, timeout=7200).stdout)

    def python_with(self, *requirements):
        """The Python of a new environment, into which uv has installed these from the published index."""
        python = self.scratch / "venv/bin/python"
        run("uv", "venv", "-q", "--python=3.12", self.scratch / "venv", env=self.env)
        sources = [*self.links, "--extra-index-url", url_of(self.site), "--index-strategy=unsafe-first-match"]
        command = ["uv", "pip", "install", "-q", "--python", python, *sources, *requirements]
        run(*command, env=self.env, timeout=3600)
        return python

    def published(self, project):
        (wheel,) = self.site.rglob(f"{project}-*.whl")
        return wheel


def binaries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return sorted(name for name in archive.namelist() if ".so" in name)


def requirements(wheel):
    lines = dist_info(wheel, "METADATA").split("\n\n")[0].splitlines()
    return [Requirement(line.split(":", 1)[1]) for line in lines if line.startswith("Requires-Dist:")]


def pins(wheel):
    return {each.name.replace("_", "-"): str(each.specifier) for each in requirements(wheel) if not each.marker}


def member(wheel, name):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(name).decode()


def assert_passed(record, package, *stages):
    assert [step(record, f"{package}/{stage}")["state"] for stage in stages] == ["passed"] * len(stages)


@pytest.fixture
def torch_set():
    return real.download_set(TORCH)


def test_ascend_backend_with_the_published_torch_npu(tmp_path, torch_set):
    example = Example("ascend-backend", tmp_path, torch_set)
    published = real.download("torch-npu==2.14.0")
    (header,) = (glob.replace("*", "13") for glob in example.settings["package"]["torch-npu"]["generated"]["files"])
    files = {
        header: member(published, f"torch_npu/include/{header}"),
        "requirements.txt": "pyyaml\ntorch==2.14.0.dev20260719+cpu\n",
        "ci/build.sh": "python handing.py dist",
    }
    head = example.repository("Ascend/pytorch", published, files, "master")

    settings = [f"publish.site.to={example.site}", "publish.site.allow-skipped-tests=true"]
    record = example.run_here(f"--source=torch=wheel:{TORCH}", settings=settings)
    assert_passed(record, "torch-npu", "build", "repair", "check")
    assert step(record, "torch-npu/test:a2")["state"] == "skipped"
    wheel = example.published("torch_npu")
    assert wheel.name == f"torch_npu-2.14.0+git{head[:7]}-cp312-cp312-manylinux_2_28_x86_64.whl"
    assert binaries(wheel) == binaries(published) and pins(wheel)["torch"] == "==2.14.1"

    # Only CANN is missing from the installed wheel, and the loader finds torch.
    python = example.python_with(f"torch-npu==2.14.0+git{head[:7]}")
    found = run("ldd", python.parents[1] / "lib/python3.12/site-packages/torch_npu/lib/libtorch_npu.so").stdout
    assert "site-packages/torch_npu/lib/../../torch/lib/libc10.so" in found and "libascendcl.so => not found" in found


def test_npu_kernels_with_the_published_pto_kernels(tmp_path):
    torch_npu = real.download("torch-npu==2.10.0")
    wheels = real.download_set("torch==2.10.0")
    example = Example("npu-kernels", tmp_path, wheels, torch_npu.parent)
    # torch-npu asks for the build on PyTorch's CPU index. PyPI's stands in for it.
    wheelyard("edit", *wheels.glob("torch-*.whl"), "--version=2.10.0+cpu", "-w", tmp_path / "cpu")
    published = real.download("pto-kernels==0.1.7")
    files = {"Makefile": "wheel:\n\tpip wheel --no-deps .\n", "requirements.txt": ""}
    example.repository("huawei-csl/pto-kernels", published, files)

    settings = ["activate=[]", "stub-paths=[]", f"publish.site.to={example.site}"]
    record = example.run_here(f"--source=torch={only_wheel(tmp_path / 'cpu')}", settings=settings)
    assert_passed(record, "pto-kernels", "build", "repair", "check", "test")
    wheel = example.published("pto_kernels")
    assert wheel.name == published.name and binaries(wheel) == binaries(published)
    assert pins(wheel)["torch-npu"] == "==2.10.0"


def test_triton_conda_with_the_published_triton(tmp_path, torch_set):
    example = Example("triton-conda", tmp_path)
    (published,) = torch_set.glob("triton-*.whl")
    files = {"python/triton/__init__.py": member(published, "triton/__init__.py")}
    pin = example.repository("triton-lang/triton", published, files)
    (example.root / "triton.txt").write_text(pin)

    settings = [f"publish.wheels.to={example.site}", "publish.wheels.acl=", "publish.conda.kind=conda"]
    settings += ["publish.conda.on-existing=refuse"]
    on_main = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}
    record = example.run_here(settings=[*settings, f"publish.conda.to={tmp_path}/channel"], env=on_main)
    assert_passed(record, "triton", "build", "repair", "check", "test", "conda")
    python = example.python_with(f"pytorch-triton==3.8.0+git{pin[:8]}")
    run(python, "-c", "import triton._C.libtriton")
    (package,) = json.loads((tmp_path / "channel/linux-64/repodata.json").read_text())["packages.conda"].values()
    assert (package["name"], package["version"]) == ("torchtriton", "3.8.0")


def test_nightly_matrix_with_the_published_cuda_torch(tmp_path, torch_set):
    example = Example("nightly-matrix", tmp_path, torch_set)
    (published,) = torch_set.glob("torch-*.whl")
    # As from its source, it requires nothing of NVIDIA's.
    removals = [f"--remove-requires={name}" for name in ("nvidia-*", "cuda-*", "triton")]
    wheelyard("edit", published, *removals, "-w", tmp_path / "built")
    files = {"version.txt": "2.14.1", ".ci/pytorch/smoke_test/smoke_test.py": "import torch; torch.ones(2).numpy()"}
    example.repository("pytorch/pytorch", only_wheel(tmp_path / "built"), files, "nightly")

    flags = ["--only=*-cu130", "--package=torch", "--channel=nightly"]
    settings = [f"publish.nightly.to={example.site}", "test.devices=[]"]
    record = example.run_here(*flags, settings=settings, env={"GITHUB_REPOSITORY_OWNER": "pytorch"})
    assert_passed(record, "torch", "build", "repair", "check", "test")
    wheel = example.published("torch")
    assert binaries(wheel) == binaries(published)

    def on_nvidia(file):
        named = (each for each in requirements(file) if each.name.startswith(("nvidia-", "cuda-", "triton")))
        return {each.name: (each.extras, each.specifier) for each in named}

    # It also requires by name the parts of cuda-toolkit that it links to.
    parts = ["cublas", "cuda-cupti", "cuda-nvrtc", "cuda-runtime", "cufft", "cufile", "curand", "cusolver", "cusparse"]
    assert on_nvidia(wheel) == on_nvidia(published) | {f"nvidia-{part}": (set(), "") for part in parts}


def test_nightly_matrix_builds_torchaudio_from_its_source(tmp_path, torch_set):
    example = Example("nightly-matrix", tmp_path, torch_set)
    # Debian's torchaudio is older than this torch, which needs C++20. Its SoX and FFmpeg parts download their sources.
    (tmp_path / "cxx20.cmake").write_text('set(CMAKE_CXX_STANDARD 20 CACHE STRING "")\n')
    variables = dict.fromkeys(["BUILD_SOX", "USE_FFMPEG", "BUILD_RNNT", "BUILD_RIR", "BUILD_ALIGN"], "0")
    variables |= {"CMAKE_TOOLCHAIN_FILE": tmp_path / "cxx20.cmake", "TORCH_CUDA_ARCH_LIST": "9.0"}
    settings = [f"build.env.{name}={value}" for name, value in variables.items()]
    settings += [f"publish.nightly.to={example.site}", "package.torch.test.enabled=false", "repair.plat=auto"]

    sources = [f"--source=torch=wheel:{TORCH}", f"--source=torchaudio={real.debian_source('pytorch-audio', 'trixie')}"]
    flags = ["--only=*-cpu", "--channel=nightly", *sources]
    record = example.run_here(*flags, settings=settings, env={"GITHUB_REPOSITORY_OWNER": "pytorch"})
    assert_passed(record, "torchaudio", "build", "repair", "check", "test")
    wheel = example.published("torchaudio")
    assert binaries(wheel) == ["torchaudio/lib/_torchaudio.so", "torchaudio/lib/libtorchaudio.so"]
    assert pins(wheel) == {"torch": "==2.14.1"}

    version = f"2.6.0.dev{record['date']}+cpu"
    # The filter y[n] = x[n] + y[n-1] / 2 runs in the compiled library.
    script = """\
import torch, torchaudio
output = torch.tensor([[[0.0, 0.0, 0.0, 0.0]]])
torch.ops.torchaudio._lfilter_core_loop(torch.tensor([[[1.0, 0.0, 0.0]]]), torch.tensor([[-0.5, 1.0]]), output)
print(torchaudio.__version__, output.flatten().tolist())
"""
    printed = run(example.python_with(f"torchaudio=={version}"), "-c", script).stdout
    assert printed == f"{version} [0.0, 1.0, 0.5, 0.25]\n"


def test_xpu_pins_with_the_published_torchvision(tmp_path, torch_set):
    example = Example("xpu-pins", tmp_path, torch_set)
    published = real.download("torchvision==0.29.1")
    example.repository("pytorch/vision", published)

    flags = [f"--source=torch=wheel:{TORCH}", "--source=torchvision=main", "--package=torchvision"]
    settings = ["build.activate=[]", "source-index=", "package.torch.test.enabled=false"]
    record = example.run_here(*flags, settings=[*settings, f"publish.site.to={example.site}"])
    assert_passed(record, "torchvision", "build", "repair", "check", "test")
    wheel = example.published("torchvision")
    assert binaries(wheel) == binaries(published) and pins(wheel)["torch"] == "==2.14.1"


def test_xpu_pins_links_torch_to_intels_real_wheels(tmp_path):
    """torch is a stand-in of one function, which uses the real SYCL runtime."""
    example = Example("xpu-pins", tmp_path)
    runtime = real.download_set(*example.settings["package"]["torch"]["add-requires"])
    example.env |= real.stack_variables(runtime)
    with zipfile.ZipFile(next(runtime.glob("intel_sycl_rt-*.whl"))) as archive:
        (name,) = (name for name in archive.namelist() if name.rpartition(".")[0].endswith("/libsycl.so"))
        sycl = archive.extract(name, tmp_path / "sdk")
    ops = commit(example.github / "intel/torch-xpu-ops", {"README": ""})
    torch = project(example.github / "pytorch/pytorch", "torch", c="int f;", link=f"-Wl,--no-as-needed {sycl}")
    commit(torch, {"version.txt": "2.15.0a0", "third_party/xpu.txt": ops})

    settings = ["build.activate=[]", f"publish.site.to={example.site}"]
    settings += [f"package.torch.{key}=[]" for key in ("test.devices", "test.report", "build.requires")]
    record = example.run_here("--package=torch", settings=settings)
    assert_passed(record, "torch", "build", "repair", "check", "test")
    assert binaries(example.published("torch")) == ["torch/libtorch.so"]
