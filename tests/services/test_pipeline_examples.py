"""The five pipeline examples, unchanged, run to the end on tiny stand-in repositories, images and indexes."""

import io
import json
import platform
import shutil
import urllib.request
import zipfile

import pytest
import tomli
from packaging.requirements import Requirement
from support.anaconda import Anaconda
from support.containers import IMAGE, SYSTEM_PYTHON, containers_of, podman_variables, registry
from support.indexes import install
from support.programs import ROOT, run
from support.s3 import seaweedfs
from support.stacks import shared_library
from support.stand_ins import Yard, add_to_index, commit, index_wheel, project, sha256_of, step, write_files
from support.web import Server
from support.wheels import dist_info, members

ARCH = platform.machine()
CELL = f"cp{SYSTEM_PYTHON.replace('.', '')}-manylinux_{ARCH}"
ASCEND = "/usr/local/Ascend/ascend-toolkit"
NAMES = [
    "registry.example.org/cann:a2",
    "registry.example.org/cann:a3",
    f"quay.io/pypa/manylinux_2_28_{ARCH}",
    "docker.io/condaforge/miniforge3",
    "docker.io/pytorch/manylinux2_28-builder:xpu-main",
    "docker.io/pytorch/manylinux2_28-builder:cpu",
    f"registry.example.org/builder:cpu-{ARCH}",
    f"registry.example.org/builder:cu130-{ARCH}",
    f"registry.example.org/builder:xpu-{ARCH}",
    f"quay.io/ascend/manylinux:9.1.0-910b-manylinux_2_34-py{SYSTEM_PYTHON}",
]
VENDOR_SCRIPT = f"""
library() {{ mkdir -p "$(dirname $1)"; echo "int $2(void) {{ return 1; }}" | gcc -shared -fPIC -xc - -o $1; }}
program() {{ printf '#!/bin/sh\\n%s\\n' "$2" >/usr/local/bin/$1; chmod +x /usr/local/bin/$1; }}
library {ASCEND}/lib/libascendcl.so acl
library {ASCEND}/latest/{ARCH}-linux/devlib/libascend_hal.so hal
library /usr/local/cuda/lib64/libcudart.so cuda
library /opt/intel/oneapi/lib/libsycl.so sycl
mkdir -p /usr/local/Ascend/nnal/atb
echo 'export LIBRARY_PATH={ASCEND}/lib LD_LIBRARY_PATH={ASCEND}/lib' >{ASCEND}/set_env.sh
echo 'export ATB=set' >/usr/local/Ascend/nnal/atb/set_env.sh
echo 'export LIBRARY_PATH=/opt/intel/oneapi/lib LD_LIBRARY_PATH=/opt/intel/oneapi/lib' >/opt/intel/oneapi/setvars.sh
for name in dnf apt-get conda; do program $name 'echo "$@" >>/etc/installed'; done
program ccache 'echo ccache version 4.9'
program sccache 'exit 1'
"""
LINK_TORCH = "-L\"$(python -c 'import torch; print(*torch.__path__)')\" -ltorch"
TORCH = {"c": "int tensor(void) { return 1; }"}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """One image with two vendors' SDKs and some package managers, under every name that the examples use."""
    variables = podman_variables()
    dockerfile = f"FROM {IMAGE}\nCOPY vendor.sh /\nRUN sh -e /vendor.sh\n"
    context = write_files(tmp_path_factory.mktemp("image"), {"Dockerfile": dockerfile, "vendor.sh": VENDOR_SCRIPT})
    run("podman", "build", *(f"--tag={name}" for name in NAMES), context, env=variables)
    return variables


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as server:
        server.client.create_bucket(Bucket="example")
        yield server


def from_bucket(s3, prefix, folder):
    """Copies what lies under a prefix of the examples' bucket into a folder."""
    for item in s3.client.list_objects_v2(Bucket="example", Prefix=prefix).get("Contents", []):
        path = folder / item["Key"].removeprefix(prefix)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(s3.client.get_object(Bucket="example", Key=item["Key"])["Body"].read())
    return folder


@pytest.fixture
def github(tmp_path):
    return tmp_path / "github"


@pytest.fixture
def example(tmp_path, engine, github):
    """Copies an example, and returns it with the flags that lead it to the stand-ins."""

    def copy(name):
        yard = Yard(tmp_path, engine | {"GIT_ALLOW_PROTOCOL": "file"})
        shutil.copytree(ROOT / "examples" / name, yard.folder, dirs_exist_ok=True)
        settings = [f'fetch.mirrors."https://github.com/"={github.as_uri()}/']
        settings += [f"matrix.python={SYSTEM_PYTHON}", f"matrix.platform=manylinux_{ARCH}"]
        return yard, [f"--set={setting}" for setting in settings]

    yield copy
    assert containers_of(tmp_path, engine) == []


def states(record):
    return {each["state"] for each in record["steps"]}


def libraries(wheel):
    return [name for name in members(wheel) if ".so" in name]


def offer(yard, requirements, library):
    """Puts a wheel for each requirement on the index, and returns their names. The first ships a vendor's library."""
    code = "int sycl(void) { return 1; } int cuda(void) { return 1; }"
    file = shared_library(yard.folder.parent / library.split("/")[-1], code)
    names = []
    for requirement in map(Requirement, requirements):
        name = requirement.name.replace("-", "_")
        version = next(each.version for each in requirement.specifier if each.operator in ("==", ">=", "~="))
        files = {} if names else {library.format(data=f"{name}-{version}.data"): file}
        index_wheel(yard.index, name, version, files, f"py3-none-manylinux_2_17_{ARCH}")
        names.append(name)
    return names


def test_ascend_backend(example, github, tmp_path):
    yard, flags = example("ascend-backend")
    commit(project(github / "pytorch/pytorch", "torch", **TORCH), {"version.txt": "2.13.0a0\n"})
    headers = "torch_npu/csrc/inductor/aoti_torch/generated"
    files = {
        "version.txt": "2.15.0\n2.14.0\n2.13.0\n",
        "requirements.txt": "torch==2.8\npyyaml\n",
        "stub.c": "int acl(void) { return 0; }",
        "ci/build.sh": "gcc -shared -fPIC stub.c -o libascendcl.so && python tiny_backend.py dist",
        "generate_code.sh": f"echo shim for ${{2%.dev*}} >{headers}/c_shim_npu.h",
        f"{headers}/v2r13/c_shim_npu.h": "shim for 2.13.0\n",
    }
    code = "int tensor(void), acl(void); int npu(void) { return tensor() + acl(); }"
    link = f"{LINK_TORCH} -L. -lascendcl"
    backend = project(github / "Ascend/pytorch", "torch-npu", c=code, link=link, files=files, dynamic=True)
    head = commit(backend, branch="master")
    for name in ("pyyaml", "torchvision", "torch-scatter"):
        index_wheel(yard.index, name, "1.0", requires=["torch"] * (name != "pyyaml"))
    write_files(tmp_path, {"npu-smi": "#!/bin/sh\necho one NPU"})
    flags += ["--channel=nightly"]

    record = yard.run(*flags)
    assert [step(record, f"torch-npu/test:{chip}")["state"] for chip in ("a2", "a3")] == ["skipped", "skipped"]
    assert yard.did() == ["torch", "torch-npu"]
    device = {"devices": "/dev/null:/dev/davinci0", "mounts": f"{tmp_path}/npu-smi:/usr/bin/npu-smi"}
    flags += [f"--set=package.torch-npu.test.{key}={value}" for key, value in device.items()]
    with registry(tmp_path / "registry") as host:
        # This pipeline publishes its images.
        flags += [f"--set=image.{name}.repository={host}/{name}" for name in ("builder", "a2", "a3")]
        pull_request = {"GITHUB_EVENT_NAME": "pull_request"}
        assert not any(
            image["pull"] for image in yard.run(*flags, "--stage=image", "--publish", env=pull_request)["images"]
        )
        images = yard.run(*flags, "--stage=image", "--publish")["images"]
        with urllib.request.urlopen(f"http://{host}/v2/_catalog") as catalog:
            assert json.load(catalog)["repositories"] == ["a2", "a3", "builder"]
        run("podman", "rmi", *(image["name"] for image in images), env=yard.variables)
        run("sh", "-c", images[-1]["pull"], env=yard.variables)
        record = yard.run(*flags, "--publish")
    assert states(record) == {"passed"}
    assert step(record, "torch-npu/test:a3")["probes"][0]["output"] == "one NPU\n"
    assert "torch-scatter==1.0" in step(record, "torch-npu/test:a2")["installed"]
    wheel = yard.wheel("torch_npu")
    assert wheel.name.startswith(f"torch_npu-1.0.dev{record['date']}+git{head[:7]}-")
    assert libraries(wheel) == ["torch_npu/libtorch_npu.so"]

    commit(backend, {"generate_code.sh": f"echo changed >{headers}/c_shim_npu.h"})
    assert "v2r13/c_shim_npu.h" in yard.failure(*flags)
    (kept,) = yard.step("torch-npu/build", CELL)["artifacts"]
    assert (yard.folder / kept).read_text() == "changed\n"
    run("podman", "rmi", "--ignore", *(image["name"] for image in images), env=yard.variables)


def test_xpu_pins(example, github, tmp_path):
    yard, flags = example("xpu-pins")
    pins = {}
    ops = github / "intel/torch-xpu-ops"
    pins["third_party/xpu.txt"] = commit(ops, {"mark": "pinned"})
    commit(ops, {"mark": "main"})
    triton = project(github / "intel/intel-xpu-backend-for-triton", "triton", c="int jit;")
    triton_pin = commit(triton, {"python/triton/__init__.py": "__version__ = '3.5.0'"})
    pins[".ci/docker/ci_commit_pins/triton-xpu.txt"] = triton_pin
    for name in ("vision", "audio"):
        code = "int tensor(void); int f(void) { return tensor(); }"
        folder = project(github / "pytorch" / name, f"torch{name}", c=code, link=LINK_TORCH)
        pins[f".github/ci_commit_pins/{name}.txt"] = commit(folder)
        commit(folder, {"tiny_backend.py": "raise SystemExit('not the pinned commit')"})
    torch = project(
        github / "pytorch/pytorch",
        "torch",
        c="int sycl(void); int tensor(void) { return sycl(); }",
        link="-lsycl",
        code="class __config__: show = lambda: 'USE_XPU=1'\nclass xpu: device_count = lambda: 0",
        facts={"ops": "cat third_party/torch-xpu-ops/mark"},
    )
    head = commit(torch, pins | {"version.txt": "2.9.0a0\n"})
    flags += ["--set=package.torch.test.devices=/dev/null:/dev/dri"]
    required = tomli.loads((yard.folder / "wheelyard.toml").read_text())["package"]["torch"]["add-requires"]
    runtime = offer(yard, required, "{data}/data/lib/libsycl.so")
    for name in ("mkl-static", "mkl-include", "cmake", "ninja"):
        index_wheel(yard.index, name, "1.0")

    # The pipeline leaves its wheels as artifacts, so the destination is the test's own.
    record = yard.run(*flags, "--source=torch-xpu-ops=pinned", "--publish", "--set=publish.test.to=../published")
    assert states(record) == {"passed"}
    assert yard.facts("torch")["ops"] == "pinned"
    assert step(record, "torch/test")["probes"][0]["output"] == "USE_XPU=1 0\n"
    assert yard.wheel("triton_xpu").name.startswith(f"triton_xpu-3.5.0+git{triton_pin[:8]}-")
    assert libraries(yard.wheel("torch")) == ["torch/libtorch.so"]
    assert "Requires-Dist: torch==2.9.0a0+xpu" in dist_info(yard.wheel("torchvision"), "METADATA")
    wanted = ["--find-links", yard.index, "torchvision", "torchaudio", "triton-xpu"]
    installed = install("uv", tmp_path / "published", tmp_path / "target", *wanted)
    assert [name.split("-")[0] for name in installed[:-4]] == sorted(runtime)
    assert installed[-4:] == [
        "torch-2.9.0a0+xpu",
        "torchaudio-1.0+xpu",
        "torchvision-1.0+xpu",
        f"triton_xpu-3.5.0+git{triton_pin[:8]}",
    ]

    # Its other inputs: the nightly wheel in place of the source, and an SDK from an installer.
    files = {name: data for name, data in members(yard.wheel("torch")).items() if name.startswith("torch/")}
    files["torch/version.py"] = f"git_version = '{head}'\n"
    index_wheel(
        yard.index, "torch", "2.9.0.dev1", files, "-".join(yard.wheel("torch").stem.split("-")[2:]), requires=required
    )
    commit(torch, {".github/ci_commit_pins/vision.txt": "main"})
    setvars = "echo 'echo from the installer; . /opt/intel/oneapi/setvars.sh' >$6/setvars.sh"
    installer = write_files(yard.folder, {"oneapi.sh": setvars}) / "oneapi.sh"
    inputs = {"source-index": yard.index.as_uri(), "sdk.url": installer.as_uri(), "sdk.sha256": sha256_of(installer)}
    flags += [f"--set={key}={value}" for key, value in (inputs | {"build.activate": "{sdk}/setvars.sh"}).items()]
    assert states(yard.run(*flags, "--source=torch=wheel", "--package=torchvision")) == {"passed"}
    assert "Requires-Dist: torch==2.9.0.dev1" in dist_info(yard.wheel("torchvision"), "METADATA")
    assert "from the installer" in yard.logs()


def test_nightly_matrix(example, github, s3, tmp_path):
    yard, flags = example("nightly-matrix")
    smoke_test = "import numpy, torch; print('smoke', torch.__version__)"
    # Only the cu130 build links to the toolkit's runtime, and only the xpu build to SYCL's.
    link = "$([ $USE_CUDA = 0 ] || echo -L/usr/local/cuda/lib64 -lcudart) ${USE_XPU:+-lsycl}"
    torch = project(
        github / "pytorch/pytorch",
        "torch",
        facts={"seen": "echo $USE_CUDA $USE_XPU $TORCH_CUDA_ARCH_LIST"},
        link=f"-Wl,--no-as-needed {link}",
        **TORCH,
    )
    commit(torch, {"version.txt": "2.9.0a0", ".ci/pytorch/smoke_test/smoke_test.py": smoke_test}, "nightly")
    code = "int tensor(void); int f(void) { return tensor(); }"
    audio = project(github / "pytorch/audio", "torchaudio", c=code, link=LINK_TORCH)
    commit(audio, {"test/smoke_test/smoke_test.py": "import torchaudio"}, "nightly")
    for name in ("numpy", "cmake", "ninja"):
        index_wheel(yard.index, name, "1.0")
    variants = tomli.loads((yard.folder / "wheelyard.toml").read_text())["variant"]
    runtimes = {
        "cpu": [],
        "cu130": offer(yard, variants["cu130"]["add-requires"], "nvidia/cu13/lib/libcudart.so"),
        "xpu": offer(yard, variants["xpu"]["add-requires"], "{data}/data/lib/libsycl.so"),
    }

    # The stand-ins have no kernels, and this machine has no GPU.
    flags += ["--set=test.devices=[]", "--set=check.allow=no-device-code"]
    flags += [f"--only={CELL}-{{cpu,cu130,xpu}}", "--channel=nightly", "--publish"]
    record = yard.run(*flags, env=s3.variables() | {"GITHUB_REPOSITORY_OWNER": "pytorch"})
    assert states(record) == {"passed"}
    for variant, seen in {"cpu": "0\n", "cu130": "1 7.5;8.0;8.6;9.0;10.0;12.0\n", "xpu": "0 1\n"}.items():
        version = f"2.9.0.dev{record['date']}+{variant}"
        assert f"smoke {version}" in yard.logs()
        assert libraries(yard.wheel("torch", variant)) == ["torch/libtorch.so"]
        index = from_bucket(s3, f"whl/nightly/{variant}/", tmp_path / variant)
        installed = install("uv", index, index / "target", "--pre", "--find-links", yard.index, "torchaudio")
        assert {name.split("-")[0] for name in installed} == {"torch", "torchaudio", *runtimes[variant]}
        assert f"torch-{version}" in installed
        assert (index / "target/torch/seen.fact").read_text() == seen

    in_a_fork = yard.run(*flags, "--stage=publish", env=s3.variables() | {"GITHUB_REPOSITORY_OWNER": "someone"})
    assert {each["state"] for each in in_a_fork["steps"] if each["stage"] == "publish"} == {"skipped"}


def test_triton_conda(example, github, s3, tmp_path):
    yard, flags = example("triton-conda")
    facts = {"installed": "cat /etc/installed", "llvm": "cat $TRITON_HOME/llvm || echo kept >$TRITON_HOME/llvm"}
    triton = project(github / "triton-lang/triton", c="int jit;", facts=facts)
    pin = commit(triton, {"python/triton/__init__.py": "__version__ = '1.0'"})
    (yard.folder / "triton.txt").write_text(pin)

    with Server(lambda request: (201, "")) as storage, Anaconda(storage) as anaconda, s3.proxy() as proxy:
        variables = s3.variables() | {"AWS_ENDPOINT_URL": proxy.url}
        variables |= {"WHEELYARD_ANACONDA_URL": anaconda.url, "ANACONDA_API_TOKEN": "made-up-token"}
        variables |= {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}
        record = yard.run(*flags, "--publish", env=variables)
    assert states(record) == {"passed"}
    assert yard.facts("pytorch_triton") == {"installed": "install -y clang lld zlib-devel", "llvm": ""}
    (package,) = step(record, "triton/conda")["outputs"]
    (upload,) = (content for request in storage.requests for _, name, content in request.form() if name)
    assert upload == (yard.folder / package).read_bytes() and zipfile.is_zipfile(io.BytesIO(upload))
    ((name, staged),) = anaconda.staged.items()
    assert name.startswith("example/torchtriton/1.0") and staged["channels"] == ["nightly"]
    assert {each.headers["x-amz-acl"] for each in proxy.requests if each.method == "PUT"} == {"public-read"}
    index = from_bucket(s3, "whl/nightly/", tmp_path / "index of wheels")
    assert install("uv", index, tmp_path / "target", "pytorch-triton") == [f"pytorch_triton-1.0+git{pin[:8]}"]

    # What the build downloaded is no input of it, and the next build finds it.
    yard.run(*flags)
    assert yard.did() == []
    (yard.folder / "triton.txt").write_text(commit(triton, {"changed": ""}))
    yard.run(*flags)
    assert yard.facts("pytorch_triton")["llvm"] == "kept"


def test_npu_kernels(example, github, tmp_path):
    yard, flags = example("npu-kernels")
    run("python", "tiny_backend.py", yard.index, cwd=project(tmp_path / "torch", version="2.10.0", **TORCH))
    add_to_index(yard.index, next(yard.index.glob("torch-*.whl")))
    index_wheel(yard.index, "torch-npu", "2.10.0", requires=["torch"])
    kernels = project(
        github / "huawei-csl/pto-kernels",
        c="int tensor(void), acl(void), hal(void); int f(void) { return tensor() + acl() + hal(); }",
        link=f"{LINK_TORCH} -lascendcl -lascend_hal",
        facts={"atb": "echo $ATB"},
        build_requires=["torch-npu==2.10.0"],
    )
    commit(kernels, {"Makefile": "wheel:\n\tpip wheel .\n", "requirements.txt": ""})
    flags += [f"--set=package.torch.source-index={yard.index.as_uri()}"]

    # The pipeline leaves its wheels as artifacts, so the destination is the test's own.
    record = yard.run(*flags, "--publish", "--set=publish.test.to=../published")
    assert states(record) == {"passed"}
    installed = install("uv", tmp_path / "published", tmp_path / "target", "--find-links", yard.index, "pto-kernels")
    assert installed == ["pto_kernels-1.0", "torch-2.10.0", "torch_npu-2.10.0"]
    wheel = yard.wheel("pto_kernels")
    assert f"manylinux_2_34_{ARCH}" in wheel.name
    assert libraries(wheel) == ["pto_kernels/libpto_kernels.so"]
    assert yard.facts("pto_kernels")["atb"] == "set"
    assert "pto_kernels/atb.fact" in yard.logs()
