"""actionlint and zizmor, on the workflows of every example and on the repository's own."""

import shutil

import pytest
from support.programs import ROOT, run
from support.workflows import generate, lint

EVERY_FEATURE = """format = 1
matrix.python = ["3.11", "3.12", "3.13"]
matrix.platform = ["manylinux_x86_64", "win32", "macosx_arm64"]
matrix.variant = [%s]
image.b = { dockerfile = "Dockerfile", repository = "ghcr.io/example/b", push = true }
build = { image = "b", runner = "${{ inputs.pool || vars.POOL }}", allow-failure = true }
package."a.b" = { git = "https://example.org/a", tests.gpu.runner = "gpu", conda.enabled = true }
package.c = { path = ".", needs = "a.b", build.sdist = true }
publish.pypi = { to = "pypi", trusted-publishing = true, environment = "pypi", attestations = true }
publish.s3 = { to = "s3://example", trusted-publishing = true, secrets = "KEY", environment = "s3" }
[ci]
on = ["push", "pull_request", "workflow_dispatch", "workflow_call"]
schedule = "0 3 * * *"
paths = "src/**"
channel = { manual = "nightly", push = "nightly" }
pull-request-lock = "last-green"
inputs.pool = { set = "env.POOL", choices = ["a", "3.10"] }
owner = "example"
wheelyard-wheels = "https://example.org/tools/"
fetch-depth = 0
submodules = true
job-per-package = true
max-parallel = 4
before = [{ jobs = ["image", "build", "publish"], select = "*-v1", run = "true", timeout-minutes = 1 }]
""" % ", ".join(f'"v{n}"' for n in range(30))  # noqa: UP031 - the text is full of braces


@pytest.mark.parametrize("name", sorted(path.parent.name for path in ROOT.glob("examples/*/wheelyard.toml")))
def test_an_examples_workflows(tmp_path, name):
    shutil.copy(ROOT / "examples" / name / "wheelyard.toml", tmp_path)
    generate(tmp_path)
    lint(tmp_path)


def test_workflows_with_every_feature(tmp_path):
    assert "cells-2" in generate(tmp_path, EVERY_FEATURE, file="my ci/stack.toml")["wheels"]["jobs"]
    lint(tmp_path)


@pytest.mark.parametrize("tests", ['tests.gpu.runner = "gpu"', 'tests.cpu.command = "true"'])
def test_workflows_with_a_job_for_each_platform(tmp_path, tests):
    stack = EVERY_FEATURE.replace("job-per-package = true", 'group = "platform"')
    generate(tmp_path, stack.replace('tests.gpu.runner = "gpu"', tests))
    lint(tmp_path)


def test_the_repositorys_own_workflows(tmp_path):
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    run("git", "init", "-q", tmp_path)
    lint(tmp_path)


def test_workflows_that_install_what_a_toolchain_needs(tmp_path):
    stack = """format = 1
    matrix = { python = ["3.13"], platform = ["manylinux_x86_64", "manylinux_aarch64"] }
    build = { toolchain = "manylinux_2_28", python-from = "uv" }
    package.a.path = "."
    """
    assert "qemu" in str(generate(tmp_path, stack)["wheels-cell"])
    lint(tmp_path)
