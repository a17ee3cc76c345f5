"""A framework with a vendor's runtime behind it: what `--against` fetches, links to, requires, blames and hints at."""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.findings import findings
from support.indexes import ISOLATED, pure_wheel
from support.native import LINUX_TAG, A, binary_wheel, extension, install, library, repair, uses_a, value_of
from support.programs import run, wheelyard
from support.stacks import Stack
from support.web import Server
from support.wheels import dist_info, make_wheel, members


def requirements(wheel):
    return [line.split(": ")[1] for line in dist_info(wheel, "METADATA").splitlines() if "Requires-Dist" in line]


def cxx_library(path, source, *flags):
    return library(path, source, *flags, language="c++")


# Symbols


@pytest.fixture(scope="module")
def old_torch(tmp_path_factory):
    """Its library needs a vendor's, which no wheel ships."""
    folder = tmp_path_factory.mktemp("torch")
    vendor = library(folder / "libvendor.so.1", "int blas_dot(void) { return 1; } int blas_sum(void) { return 1; }")
    source = """extern "C" { int blas_dot(); int aoti_torch_old() { return blas_dot(); } int blas_own() { return 1; } }
        int THPVariable_Wrap(long) { return 1; }
        namespace at { int old() { return 1; } }
        namespace torch::autograd { int old() { return 1; } }"""
    cpu = cxx_library(folder / "libtorch_cpu.so", source, vendor)
    return binary_wheel(folder, {"torch/lib/libtorch_cpu.so": cpu}, name="torch"), cpu


NAMES = {
    "torch_from_blob": 'extern "C" int torch_from_blob()',
    "aoti_torch_new": 'extern "C" int aoti_torch_new()',
    "THPVariable_Wrap": "int THPVariable_Wrap()",
    "at::newer": "namespace at { int newer(); }",
    "torch::autograd::newer": "namespace torch::autograd { int newer(); }",
    "torch::autograd::next_input": "namespace torch::autograd { int next_input(); }",
    "torch_npu_init": 'extern "C" int torch_npu_init()',
    "at::npu::init": "namespace at::npu { int init(); }",
    "blas_sum": 'extern "C" int blas_sum()',
    "sdk_init": 'extern "C" int sdk_init()',
}
OF_TORCH = {"at::newer", "torch::autograd::newer", "torch::autograd::next_input", "aoti_torch_new"}
OF_NPU = {"torch_npu_init", "at::npu::init"}


@pytest.mark.parametrize(
    ("absent", "errors"),
    [
        (None, OF_TORCH | OF_NPU | {"torch_from_blob", "THPVariable_Wrap"}),
        ("libsdk.so", OF_TORCH | OF_NPU | {"torch_from_blob"}),
        ("libtorch_npu.so", OF_TORCH),
    ],
)
def test_an_absent_library_excuses_only_the_symbols_that_it_may_have(tmp_path, old_torch, absent, errors):
    torch, cpu = old_torch
    source = ";".join(NAMES.values()) + "; int use() { return " + " + ".join(f"{name}()" for name in NAMES) + "; }"
    links = [library(tmp_path / absent, "int unused;")] if absent else []
    user = cxx_library(tmp_path / "libuser.so", source, cpu, *links)
    wheel = binary_wheel(tmp_path, {"demo/libuser.so": user}, requires=["torch==1.0"])
    report = json.loads(wheelyard("check", "--json", wheel, "--against", torch, "--provided", "lib*", code=1).stdout)
    assert {one["name"].split("(")[0] for one in report["findings"] if one["severity"] == "error"} == errors
    assert report["counts"]["unverified"] == len(NAMES) - len(errors)


def test_a_library_that_adds_to_an_absent_ones_namespace_does_not_own_it(tmp_path):
    cpu = cxx_library(tmp_path / "libcore.so", "namespace at { int a() { return 1; } int b() { return 1; } }")
    backend = cxx_library(tmp_path / "libbackend.so", "namespace at { int a(); int own() { return a(); } }", cpu)
    source = "namespace at { int b(); } int use() { return at::b(); }"
    user = cxx_library(tmp_path / "libuser.so", source, backend, cpu, "-Wl,-rpath,$ORIGIN")
    run(sys.executable, "-c", f"import ctypes, os; ctypes.CDLL({str(user)!r}, os.RTLD_NOW)")
    wheel = binary_wheel(tmp_path, {"demo/libuser.so": user, "demo/libbackend.so": backend})
    assert findings(wheel, "--provided", "libcore.so") == []


def test_a_module_that_links_to_nothing_of_torch_still_needs_its_symbols(tmp_path, old_torch):
    sdk = library(tmp_path / "libsdk.so", A)
    module = extension(tmp_path / "e.so", "int a(void), torch_from_blob(void);", "a() + torch_from_blob()", sdk)
    wheel = binary_wheel(tmp_path, {"demo/e.so": module}, requires=["torch==1.0"])
    (finding,) = findings(wheel, "--against", old_torch[0], "--provided", "libsdk.so")
    assert (finding["severity"], finding["symbol"]) == ("error", "torch_from_blob")


# A framework's installed set


class Framework:
    """torch requires cuda-toolkit[cudart,cublas], whose extras require the wheels with the libraries."""

    def __init__(self, folder):
        self.libraries, self.wheels = folder / "lib", folder / "wheels"
        cudart = library(self.libraries / "libcudart.so.13", A)
        cublas = library(self.libraries / "libcublas.so.13", "int blas;")
        c10 = library(
            self.libraries / "libc10.so", "int c10(void) { return 0; }", cudart, "-Wl,-rpath,$ORIGIN/../../nvidia"
        )
        for version in "13.0", "13.1":
            for name, file in ("nvidia-cuda-runtime", cudart), ("nvidia-cublas", cublas):
                make_wheel(self.wheels, {f"nvidia/{file.name}": file}, name, version, "py3-none-manylinux_2_17_x86_64")
            extras = {"cudart": "nvidia-cuda-runtime", "cublas": "nvidia-cublas", "nvcc": "nvidia-cuda-nvcc"}
            brought = [f"{name}=={version}.*; extra == '{extra}'" for extra, name in extras.items()]
            provides = "".join(f"Provides-Extra: {extra}\n" for extra in extras)
            pure_wheel(self.wheels, "cuda-toolkit", version, *brought, metadata=provides)
        for version, toolkit in ("2.0", "13.0"), ("2.1", "13.1"):
            requires = [
                f"cuda-toolkit[cublas,cudart]=={toolkit}; platform_system == 'Linux'",
                "win-only; os_name == 'nt'",
            ]
            make_wheel(self.wheels, {"torch/lib/libc10.so": c10}, "torch", version, LINUX_TAG, requires)
        self.module = extension(folder / "e.so", "int a(void), c10(void);", "a() + c10()", c10, cudart)
        self.torch = next(self.wheels.glob("torch-2.0-*"))
        self.installed = [self.torch, *self.wheels.glob("*-13.0-*")]

    def page(self, request):
        name = request.path.strip("/").split("/")[-1]
        if name.endswith(".whl"):
            return 200, (self.wheels / name).read_bytes()
        files = self.wheels.glob(f"{name.replace('-', '_')}-*")
        links = (f'<a href="/{f.name}#sha256={hashlib.sha256(f.read_bytes()).hexdigest()}">{f.name}</a>' for f in files)
        return 200, "".join(links), {"content-type": "text/html"}


@pytest.fixture(scope="module")
def framework(tmp_path_factory):
    return Framework(tmp_path_factory.mktemp("framework"))


def against(wheels):
    return [f"--against={wheel}" for wheel in wheels]


def test_a_library_that_comes_with_torch_is_linked_to_and_required_by_name(tmp_path, framework):
    wheel = binary_wheel(tmp_path, {"demo/e.so": framework.module}, requires=["torch>=2"])
    repaired, _ = repair(wheel, *against(framework.installed), libraries=framework.libraries)
    assert [name for name in members(repaired) if ".libs/" in name] == []
    assert requirements(repaired) == ["torch>=2", "nvidia-cuda-runtime"]
    assert findings(repaired, *against(framework.installed)) == []
    # A later torch asks for another runtime.
    site = install(tmp_path / "venv", repaired, "--find-links", framework.wheels, "torch==2.1")
    assert (value_of(site), (site / "nvidia_cuda_runtime-13.1.dist-info").is_dir()) == (42, True)


def test_a_project_that_nothing_brings_is_pinned(tmp_path, framework):
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, framework.libraries / "libcudart.so.13")})
    assert requirements(repair(wheel, *against(framework.installed))[0]) == ["nvidia-cuda-runtime==13.0"]


def test_a_run_requires_what_it_links_to_through_a_need(tmp_path):
    stack = Stack(tmp_path)
    stack.native_package("base", A)
    stack.package("middle")
    stack.native_package("top", "int a(void); int top(void) { return a(); }", "-L$SITE/base -lbase")
    packages = """[package.base]\npath = "base"\n[package.middle]\npath = "middle"\nneeds = ["base"]
        [package.top]\npath = "top"\nneeds = ["middle"]\n"""
    stack.file(packages).run()
    assert requirements(stack.wheel("top")) == ["middle==1.0", "base"]
    stack.file(packages + 'remove-requires = ["b*"]').run()
    assert requirements(stack.wheel("top")) == ["middle==1.0"]


# Hints


def test_hints_lead_to_the_project_that_ships_a_library(tmp_path, framework):
    wheel = binary_wheel(tmp_path, {"demo/e.so": framework.module}, requires=["numpy", "torch>=2"])
    (finding,) = findings(wheel, "--against", framework.torch)
    assert finding["hint"] == (
        "libcudart.so.13 comes with nvidia-cuda-runtime, which torch 2.0 requires as cuda-toolkit[cudart]==13.0: "
        "--against torch==2.0 fetches it"
    )
    of_torch = (
        "libc10.so comes with torch: bundle nothing of it, but name it with --against, as in --against 'torch>=2'"
    )
    shown = wheelyard("show", wheel).stdout
    assert "missing libc10.so: it comes with torch\n" in shown and f"hint: {of_torch}\n" in shown
    (tmp_path / "cuda").mkdir()
    shutil.copy(framework.libraries / "libcudart.so.13", tmp_path / "cuda")
    refusal = wheelyard("repair", wheel, "--dry-run", env={"LD_LIBRARY_PATH": tmp_path / "cuda"}, code=1).stderr
    assert refusal.endswith(f"hint: {of_torch}\n")


def test_a_run_that_lacks_torch_is_led_to_needs(tmp_path, framework):
    stack = Stack(tmp_path)
    stack.native_package("ext", "int c10(void); int f(void) { return c10(); }", str(framework.libraries / "libc10.so"))
    result = stack.file('[package.ext]\npath = "ext"').run(code=1)
    assert "libc10.so comes with torch: bundle nothing of it, but name it with 'needs'" in result.stdout + result.stderr
    assert "library-paths" not in result.stdout + result.stderr


# Requirements


def without_uv():
    return os.pathsep.join(part for part in os.environ["PATH"].split(os.pathsep) if not shutil.which("uv", path=part))


@pytest.fixture
def index(framework):
    with Server(framework.page) as server:
        server.env = {**ISOLATED, "PIP_INDEX_URL": f"{server.url}/simple", "UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"}
        yield server


def downloaded():
    return sorted("-".join(path.name.split("-")[:2]) for path in cache().glob("downloads/*/*.whl"))


def cache():
    return Path(os.environ["WHEELYARD_CACHE_DIR"])


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_requirement_is_fetched_once_with_all_that_it_requires(tmp_path, framework, index, installer):
    env = index.env | ({"PATH": without_uv()} if installer == "pip" else {})
    wheel = binary_wheel(tmp_path, {"demo/e.so": framework.module})
    repaired, _ = repair(wheel, "--against", "torch==2.0", env=env)
    assert requirements(repaired) == ["torch==2.0", "nvidia-cuda-runtime"]
    assert downloaded() == ["cuda_toolkit-13.0", "nvidia_cublas-13.0", "nvidia_cuda_runtime-13.0", "torch-2.0"]

    index.requests.clear()
    assert "link    libcudart.so.13" in wheelyard("show", wheel, "--against", "torch==2.0", env=env).stdout
    wheelyard("inspect", wheel, "--against", "torch==2.0", env=env)
    assert index.requests == []
    assert "0 errors, 0 warnings, 0 unverified" in wheelyard("check", repaired, "--against", "torch", env=env).stdout
    assert len(downloaded()) == 4


def test_a_requirement_is_resolved_for_the_wheels_platform_and_python(tmp_path):
    links = tmp_path / "links"
    requires = ["win-only; os_name == 'nt'", "linux-only; sys_platform == 'linux'"]
    for tag in "cp310-cp310-win_amd64", "cp313-cp313-win_amd64", LINUX_TAG:
        pure_wheel(links, "core", "1.0", *requires, tag=tag, content=f"# {tag}")
    pure_wheel(links, "core", "2.0", tag="cp313-cp313-win_amd64")
    make_wheel(links, {"clash.py": "theirs"}, "win-only", tag="py3-none-any")
    env = {**ISOLATED, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": links}

    def errors(tag, requirement, **variables):
        wheel = make_wheel(tmp_path, {"clash.py": "ours"}, tag=tag, requires=["core<2"])
        report = wheelyard("check", "--json", wheel, "--against", requirement, env=env | variables, code=None)
        return [one["message"] for one in json.loads(report.stdout)["findings"] if one["severity"] == "error"]

    clash = ["is also installed by win-only 1.0, with other content, so one is overwritten"]
    assert errors("cp310-cp310-win_amd64", "core>=1") == clash
    assert errors("cp310-cp310-win_amd64", "core>0", PATH=without_uv()) == clash
    assert errors("cp39-abi3-win_amd64", "core>=1") == ["demo 1.0 requires core<2, which does not admit core 2.0"]
    assert errors("cp39-abi3-win_amd64", "core") == clash


def test_a_bad_requirement_is_refused_and_a_path_wins(tmp_path, framework, index):
    wheel = binary_wheel(tmp_path, {"demo/e.so": framework.module})

    def check(argument, code):
        return wheelyard("check", wheel, "--against", argument, env=index.env, cwd=tmp_path, code=code).stderr

    assert "cannot access wheelhuose" in check("wheelhuose", 2)
    assert "cannot access" in check("dist/torch-2.0-py3-none-any.whl", 2)
    assert "is no file, folder or requirement" in check("torch=2", 2)
    shutil.copytree(framework.libraries, tmp_path / "torch")
    check("torch", 0)
    assert index.requests == []
    assert "torch==9" in check("torch==9", 1)


def test_a_requirement_is_fetched_without_a_cache_too(tmp_path, framework, index):
    wheel = binary_wheel(tmp_path, {"demo/e.so": framework.module}, requires=["torch==2.1"])
    wheelyard("check", wheel, "--against", "torch==2.1", env=index.env | {"WHEELYARD_CACHE_DIR": os.devnull})
