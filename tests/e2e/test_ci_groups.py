"""Which cells share their CI jobs: those of a pure or abi3 wheel, and all of a platform with `ci.group`."""

import json
import shutil

import pytest
from support.programs import ROOT, wheelyard
from support.stacks import commit_all, write
from support.stand_ins import write_files
from support.workflows import generate

MATRIX = 'format = 1\nmatrix = { python = ["3.12", "3.13"], platform = ["manylinux_x86_64", "win_amd64"] }\n'
ONE = MATRIX + 'package.a.path = "a"\n'
BY_PLATFORM = ONE + 'ci.group = "platform"\n'
PYPI = 'publish.pypi.to = "pypi"\n'
CELLS = [f"{abi}-{platform}" for platform in ("manylinux_x86_64", "win_amd64") for abi in ("cp312", "cp313")]
GROUPS = ["cp312.cp313-manylinux_x86_64", "cp312.cp313-win_amd64"]
EXTENSION = "setup(ext_modules=[Extension('a', ['a.c'])]%s)"


def rows(folder, *flags):
    """The jobs, by the name of their cell or group."""
    trigger = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}
    line = wheelyard("ci", "matrix", *flags, cwd=folder, env=trigger).stdout.splitlines()[0]
    return {row["cell"]: row["jobs"] for row in json.loads(line.removeprefix("cells="))}


def backend(name, more=""):
    return {"pyproject.toml": f'[build-system]\nrequires = []\nbuild-backend = "{name}"\n{more}'}


@pytest.mark.parametrize(
    ("files", "keys", "shares"),
    [
        ({"setup.py": "setup(name='a')"}, "", True),
        ({"setup.py": EXTENSION % ""}, PYPI, False),
        ({"setup.py": EXTENSION % "" + "  # not abi3"}, "", False),
        ({"setup.py": EXTENSION % ", options={'bdist_wheel': {'py_limited_api': 'cp39'}}"}, "", True),
        ({"setup.py": EXTENSION % "", "setup.cfg": "[bdist_wheel]\npy-limited-api = cp39"}, "", True),
        (backend("flit_core.buildapi"), "", True),
        (backend("flit_core.buildapi"), 'env.FOR = "{python}"', False),
        (backend("hatchling.build", "[tool.hatch.build.hooks.custom]"), "", False),
        (backend("scikit_build_core.build"), PYPI, False),
        (backend("scikit_build_core.build", '[tool.scikit-build]\nwheel.py-api = "cp312"'), "", True),
        (backend("scikit_build_core.build"), 'build.config-settings."wheel.py-api" = "cp312"', True),
        (backend("mesonpy", "[tool.meson-python]\nlimited-api = true"), "", True),
        (backend("mesonpy", "[tool.meson-python]\nlimited-api = false"), "", False),
        (backend("maturin") | {"Cargo.toml": 'pyo3 = "0.25"'}, PYPI, False),
        (backend("maturin", "[tool.maturin]\nmanifest-path = 'r/Cargo.toml'") | {"r/Cargo.toml": "abi3"}, "", True),
        (backend("own"), "", False),
        (backend("own"), PYPI, True),
    ],
    ids=range(17),
)
def test_the_pythons_of_a_portable_wheel_share_their_jobs(tmp_path, files, keys, shares):
    write_files(tmp_path / "a", files)
    write(tmp_path / "wheelyard.toml", ONE + keys)
    assert sorted(rows(tmp_path)) == sorted(GROUPS if shares else CELLS)


def test_a_remote_source_is_read_at_the_locked_commit(tmp_path):
    commit_all(write_files(tmp_path / "a", backend("flit_core.buildapi")))
    stack = write(tmp_path / "stack/wheelyard.toml", MATRIX + f'package.a.git = "file://{tmp_path}/a"').parent
    wheelyard("lock", cwd=stack)
    commit_all(write_files(tmp_path / "a", backend("maturin")))
    assert list(rows(stack, "--lock", "wheelyard.lock")) == GROUPS


def test_other_packages_wait_for_each_other_only_for_pypi(tmp_path):
    write_files(tmp_path / "a", backend("flit_core.buildapi"))
    write_files(tmp_path / "b", backend("mesonpy"))
    stack = ONE + 'package.b.path = "b"\n'
    for keys, names in (
        ('publish.site.to = "site"', CELLS),
        (PYPI, GROUPS),
        (PYPI + 'publish.pypi.package = ["b"]', CELLS),
        (PYPI + 'publish.pypi.select = "cp312-*"', CELLS),
    ):
        write(tmp_path / "wheelyard.toml", stack + keys)
        assert sorted(rows(tmp_path)) == sorted(names)


def test_a_platform_has_one_job(tmp_path):
    keys = 'build.timeout = "30m"\ntest.timeout = "5m"\npublish.site = { to = "site", select = "cp313-*" }'
    jobs = generate(tmp_path, BY_PLATFORM + keys)["wheels-cell"]["jobs"]
    assert {name: job.get("needs") for name, job in jobs.items()} == {"build": None, "publish-site": ["build"]}
    groups = rows(tmp_path)
    assert list(groups) == ["manylinux_x86_64", "win_amd64"]
    assert groups["win_amd64"]["build"] == {
        "runner": ["windows-2025"],
        "minutes": 20 + 2 * 35,
        "optional": False,
        "python": "3.12\n3.13",
        "secrets": [],
        "steps": [],
        "cells": "cp312-win_amd64 cp313-win_amd64",
        "tests": True,
    }
    assert groups["win_amd64"]["publish-site"]["cells"] == "cp313-win_amd64"
    assert rows(tmp_path, "--only", "cp313-win_amd64")["win_amd64"]["build"]["cells"] == "cp313-win_amd64"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            'override = [{ select = "cp313-many*", tests.gpu.runner = "gpu" }]',
            {"manylinux_x86_64": ["build", "test", "test-gpu"], "win_amd64": ["build"]},
        ),
        (
            'ci.before = [{ jobs = "test", select = "*-win_*", run = "reset" }]',
            {"manylinux_x86_64": ["build"], "win_amd64": ["build", "test"]},
        ),
        (
            'override = [{ select = "cp313-win_*", build.runner = "big" }]',
            {name: ["build"] for name in ("manylinux_x86_64", "cp312-win_amd64", "cp313-win_amd64")},
        ),
        ("ci.job-per-package = true", {name: ["build-a", "test"] for name in ("manylinux_x86_64", "win_amd64")}),
    ],
    ids=range(4),
)
def test_what_needs_another_machine_keeps_its_own_job(tmp_path, keys, expected):
    written = generate(tmp_path, BY_PLATFORM + 'test.imports = ["a"]\n' + keys)["wheels-cell"]["jobs"]
    groups = rows(tmp_path)
    assert {name: list(jobs) for name, jobs in groups.items()} == expected
    assert set(written) == {job for jobs in expected.values() for job in jobs}
    for jobs in groups.values():
        assert any(job.get("tests") for job in jobs.values()) != ("test" in jobs)


def test_a_step_that_may_be_a_gate_stops_a_groups_publishing(tmp_path):
    stack = BY_PLATFORM + 'publish.site.to = "site"\n'
    for keys, start in (("", "${{ (!failure() || "), ('ci.after = [{ run = "scan" }]', "${{ !failure() && ")):
        assert generate(tmp_path, stack + keys)["wheels-cell"]["jobs"]["publish-site"]["if"].startswith(start)


def test_a_step_that_may_be_a_gate_stops_the_release(tmp_path):
    for keys in ("", 'ci.after = [{ run = "scan" }]'):
        job = generate(tmp_path, BY_PLATFORM + 'publish.pypi.to = "pypi"\n' + keys)["wheels"]["jobs"]["publish-pypi"]
        assert ("!contains(needs.*.result, 'failure')" in job["if"]) == bool(keys)


@pytest.mark.parametrize("folder", ["workflows", "workflows-layout-2"])
def test_workflows_of_an_earlier_layout_get_no_groups(tmp_path, folder):
    stored = ROOT / "tests/compatibility/0.1.0" / folder
    shutil.copytree(stored, tmp_path / ".github/workflows", ignore=shutil.ignore_patterns("*.toml"))
    stack = write(tmp_path / "wheelyard.toml", (stored / "wheelyard.toml").read_text())
    commit_all(write_files(tmp_path, backend("flit_core.buildapi")))
    assert "an earlier wheelyard wrote them" in wheelyard("ci", "github", "--check", cwd=tmp_path).stderr
    assert sorted(rows(tmp_path)) == sorted(CELLS)
    generate(tmp_path)
    assert list(rows(tmp_path)) == GROUPS

    shutil.copytree(stored, tmp_path / ".github/workflows", dirs_exist_ok=True)
    stack.write_text(stack.read_text() + 'group = "platform"\n')
    assert "out of date" in wheelyard("ci", "github", "--check", cwd=tmp_path, code=1).stderr
