"""What a new user does, on the sdists of real projects: unpack, `init`, the command that it prints, install, import."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass

import pytest
from support.cibw import identifiers
from support.programs import conda_environment, run, wheelyard
from support.real import unpacked_sdist
from support.stacks import path_with_other_python, write
from support.stand_ins import docker_stand_in
from support.toolchains import cache_with_downloads
from support.wheels import members, only_wheel

# Only to save time.
UNOPTIMISED = ("env.CFLAGS=-O0 -g0", "env.CXXFLAGS=-O0 -g0")


@dataclass
class Project:
    requirement: str
    backend: str
    proof: str  # Python that needs the compiled code
    bundles: str = ""
    sets: tuple = UNOPTIMISED


PROJECTS = [
    Project(
        "markupsafe==3.0.4",
        "setuptools",
        "from markupsafe._speedups import _escape_inner as e; assert e('<') == '&lt;'",
    ),
    Project(
        "cffi==2.1.1",
        "setuptools",
        "import cffi; f = cffi.FFI(); f.cdef('int abs(int);'); assert f.dlopen(None).abs(-2) == 2",
        bundles="libffi",
    ),
    Project("psycopg2==2.9.13", "setuptools", "import psycopg2; assert psycopg2.extensions.libpq_version()", "libpq"),
    Project("pyyaml==6.0.3", "setuptools", "import yaml; assert yaml.load('a: 1', yaml.CLoader)['a'] == 1", "libyaml"),
    Project(
        "contourpy==1.4.0",
        "mesonpy",
        "import contourpy; assert len(contourpy.contour_generator(z=[[0, 1], [1, 2]]).lines(0.5)) == 1",
    ),
    Project(
        "levenshtein==0.28.0",
        "scikit_build_core",
        "import Levenshtein; assert Levenshtein.median(['abc', 'abc', 'x']) == 'abc'",
        sets=('build.config-settings."cmake.build-type"=None',),
    ),
    # Its sdist has the crates that it needs.
    Project(
        "orjson==3.13.0",
        "maturin",
        "import orjson; assert orjson.dumps([1]) == b'[1]'",
        sets=(
            "env.CARGO_PROFILE_RELEASE_OPT_LEVEL=0",
            "env.CARGO_PROFILE_RELEASE_LTO=off",
            "env.CARGO_NET_OFFLINE=true",
        ),
    ),
    # Its cibuildwheel settings download libxml2's source and compile that too; here it takes the system's.
    Project(
        "lxml==6.2.1",
        "setuptools",
        "from lxml import etree; assert etree.XML('<a><b/></a>').xpath('count(b)') == 1",
        bundles="libxslt",
        sets=(*UNOPTIMISED, "env.STATIC_DEPS=false", "env.LDFLAGS="),
    ),
]


@pytest.mark.parametrize("project", PROJECTS, ids=lambda project: project.requirement)
def test_a_real_project_is_adopted(tmp_path, project):
    source = unpacked_sdist(project.requirement, tmp_path)
    assert project.backend in (source / "pyproject.toml").read_text()
    env = {"PATH": path_with_other_python()}
    if project.backend == "maturin":
        env["PATH"] = f"{conda_environment('rust', 'rust=1.95')}/bin{os.pathsep}{env['PATH']}"

    # The last line is the command for a machine without containers.
    command = shlex.split(wheelyard("init", cwd=source, env=env).stderr.splitlines()[-1])[1:]
    sets = [f"--set={each}" for each in project.sets]
    record = json.loads(wheelyard(*command, *sets, "--json", cwd=source, env=env, timeout=3600).stdout)
    assert {step["stage"]: step["state"] for step in record["steps"]} == dict.fromkeys(
        ("build", "repair", "check", "test"), "passed"
    )

    wheel = only_wheel(source / "wheelhouse")
    report = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout)
    assert report["overall_tag"].startswith("manylinux") and report["overall_tag"] in wheel.name
    assert not project.bundles or any(f".libs/{project.bundles}" in name for name in members(wheel))
    run("uv", "venv", "-q", "--no-project", "--python", record["cells"][0]["python"], tmp_path / "venv", env=env)
    python = tmp_path / "venv/bin/python"
    run("uv", "pip", "install", "-q", "--python", python, wheel)
    run(python, "-c", project.proof, cwd=tmp_path)


# Twenty projects whose sdists have their cibuildwheel settings. They were chosen before any was tried, for small builds
# and tests. One that fails stays in the list.
WITH_CIBUILDWHEEL = {
    "setuptools": [
        "audioop-lts==0.3.1",
        "frozenlist==1.8.0",
        "kiwisolver==1.5.1",
        "lru-dict==1.4.1",
        "markupsafe==3.0.4",
        "propcache==0.5.4",
        "psutil==7.2.2",
        "setproctitle==1.3.8",
        "time-machine==3.6.0",
        "ujson==6.1.0",
        "xxhash==4.1.0",
    ],
    "scikit-build-core": [
        "argon2-cffi-bindings==26.2.0",
        "levenshtein==0.28.0",
        "mapbox-earcut==2.1.0",
        "pybase64==1.6.0",
    ],
    "meson-python": ["contourpy==1.4.0", "pkgconf==3.0.7.post0", "siphash24==1.9"],
    "maturin": ["changeforest==1.2.1", "ril==0.4.0"],
}
EACH_WITH_CIBUILDWHEEL = [requirement for group in WITH_CIBUILDWHEEL.values() for requirement in group]

# The runs of cibuildwheel in the workflows that an sdist has, as read from them by a model: the architectures for
# Linux, macOS and Windows, and the variables that select cells. Any other project has the three runs without variables.
KIWI = {"BUILD": "cp31{1,2,3,4,4t,5,5t}-* pp31{0,1}-*", "ENABLE": "pypy pypy-eol"}
RUNS = {
    "argon2-cffi-bindings": [("x86_64 aarch64 riscv64", "arm64", "all", {})],
    "contourpy": [("x86_64 aarch64 ppc64le riscv64 s390x", "x86_64 arm64", "all", {})],
    "kiwisolver": [
        ("x86_64 aarch64 ppc64le s390x", "all", "AMD64", {"BUILD": "cp310-*"}),
        ("x86_64 aarch64 ppc64le s390x riscv64", "all", "AMD64", KIWI),
        ("", "", "ARM64", {"BUILD": "cp31{0,1,2,3,4,4t,5,5t}-*"}),
    ],
    "mapbox-earcut": [
        ("x86_64 aarch64", "x86_64 arm64", "AMD64 x86", {}),
        ("", "", "ARM64", {"BUILD": "cp31{1,2,3,4}-*"}),
    ],
    "pkgconf": [("x86_64 aarch64 ppc64le s390x", "x86_64 arm64", "all", {})],
    "ril": [("x86_64", "arm64 universal2", "AMD64 x86", {"BUILD": "cp310-* pp3{7,8,9}-*"})],
    "siphash24": [("x86_64 aarch64", "x86_64 arm64", "all", {"SKIP": "*-musllinux*"})],
    "ujson": [("x86_64 i686 aarch64", "x86_64 arm64", "all", {"ENABLE": "pypy", "SKIP": "pp*-manylinux_i686"})],
}
SYSTEMS = ("linux", "macos", "windows")


def comparable(cells):
    """Without GraalPy, and without PyPy for Apple's processors, which cibuildwheel lists only on such a Mac."""
    return {cell for cell in cells if not re.match("gp|pp.*arm64", cell)}


@pytest.mark.parametrize("requirement", EACH_WITH_CIBUILDWHEEL)
def test_the_cells_of_a_real_project_are_cibuildwheels(tmp_path, requirement):
    source = unpacked_sdist(requirement, tmp_path)
    runs = RUNS.get(requirement.partition("==")[0])
    flags = [] if runs else [f"--platform={system}" for system in SYSTEMS]
    ours = json.loads(wheelyard("init", "--json", "--dry-run", *flags, cwd=source).stdout)["cells"]
    if requirement.startswith("frozenlist"):
        # cibuildwheel 4 refuses this group, for which `init` has a note.
        settings = source / "pyproject.toml"
        settings.write_text(settings.read_text().replace('enable = ["cpython-freethreading"]', ""))
    theirs = []
    for *archs, variables in runs or []:
        named = {f"CIBW_{name}": value for name, value in variables.items()}
        for system, wanted in zip(SYSTEMS, archs):
            theirs += identifiers(source, system, CIBW_ARCHS=wanted, **named) if wanted else []
    if not runs:
        # This machine is taken for a Mac with Intel's processor, and `init` assumes Apple's.
        theirs = [cell for system in SYSTEMS for cell in identifiers(source, system)]
        if "macos]\narchs" not in (source / "pyproject.toml").read_text():
            theirs = [re.sub("macosx_x86_64", "macosx_arm64", cell) for cell in theirs]
    assert comparable(ours) == comparable(theirs)


# What the run must say for those that cannot pass as they are. Crates and clones are kept away even with a network.
WHAT_TO_CHANGE = {
    "changeforest": "cargo cannot fetch the crates",
    "pybase64": "the step has no program python3.15: use an image that has it",
    "ril": "cargo cannot fetch the crates",
    "siphash24": "Meson cannot fetch a subproject",
}


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return cache_with_downloads(tmp_path_factory.mktemp("shared-cache"))


def steps_without_a_container_engine(source, folder, cache, code=0):
    """Runs `init`, and then the command that it offers."""
    git = f'#!/bin/sh\nexec {shutil.which("git")} -c protocol.https.allow=never "$@"\n'
    write(folder / "bin/git", git).chmod(0o755)
    if not shutil.which("rustup"):
        write(folder / "bin/rustup", "#!/bin/sh\n").chmod(0o755)  # or a project would install it for the user
    env = {
        **docker_stand_in(folder, answers=False),
        "WHEELYARD_CACHE_DIR": cache,
        "CARGO_HOME": write(folder / "cargo/config.toml", "net.offline = true\n").parent,
    }
    if not shutil.which("cargo") and any(source.rglob("Cargo.toml")):
        env["PATH"] += f":{conda_environment('rust', 'rust=1.95')}/bin"
    command = shlex.split(wheelyard("init", cwd=source, env=env).stderr.splitlines()[-1])[1:]
    assert "build.python-from=conda-forge" in command
    steps = json.loads(wheelyard(*command, "--json", cwd=source, env=env, timeout=3600, code=code).stdout)["steps"]
    if code == 0:
        assert [step["state"] for step in steps] == ["passed"] * 4
        wheel = only_wheel(source / "wheelhouse")
        assert "manylinux" in wheel.name and any(data.startswith(b"\x7fELF") for data in members(wheel).values())
    return steps


@pytest.mark.parametrize("requirement", EACH_WITH_CIBUILDWHEEL)
def test_a_real_project_runs_unedited_without_a_container_engine(tmp_path, shared_cache, requirement):
    advice = WHAT_TO_CHANGE.get(requirement.partition("==")[0])
    source = unpacked_sdist(requirement, tmp_path)
    steps = steps_without_a_container_engine(source, tmp_path, shared_cache, code=1 if advice else 0)
    assert [advice in step["hint"] for step in steps if step["state"] == "failed"] == [True] * bool(advice)


def test_a_maturin_project_that_needs_no_crates(tmp_path, shared_cache):
    """It has the usual settings for Rust, which the two real ones cannot get past without their crates."""
    write(tmp_path / "tool/Cargo.toml", '[package]\nname = "tool"\nversion = "1.0.0"\nedition = "2021"\n')
    write(tmp_path / "tool/src/main.rs", 'fn main() { println!("{}", 6 * 7); }')
    write(
        tmp_path / "tool/pyproject.toml",
        """
        build-system = { requires = ["maturin"], build-backend = "maturin" }
        project = { name = "tool", version = "1.0.0" }
        tool.maturin.bindings = "bin"
        [tool.cibuildwheel]
        before-all = "curl https://sh.rustup.rs -sSf | sh -s -- -y"
        environment.PATH = "$PATH:$HOME/.cargo/bin"
        test-command = "test $(tool) = 42"
        """,
    )
    steps_without_a_container_engine(tmp_path / "tool", tmp_path, shared_cache)
    assert "manylinux_2_28" in only_wheel(tmp_path / "tool/wheelhouse").name
