"""What a new user does, on the sdists of real projects: unpack, `init`, the command that it prints, install, import."""

import json
import os
import shlex
import sys
from dataclasses import dataclass

import pytest
from support.programs import conda_environment, run, wheelyard
from support.real import unpacked_sdist
from support.stacks import path_with_other_python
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
