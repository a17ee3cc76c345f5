"""The demo's generated workflow, run by act: each job in a checkout of its own, with only artifacts between them."""

import re
import shlex
import shutil
import sys

import pytest
from support.containers import podman_variables
from support.programs import ROOT, run, wheelyard
from support.real import demo_downloads
from support.stacks import Stack, write
from support.workflows import act, generate

CHAIN = ["build", "test", "test-cpu", "publish-nightly"]
# A third variant, so that one cell can fail while another passes. The demo's CUDA cell is skipped on every machine.
ADDITIONS = """
[[override]]
select = "*-cuda"
skip-unless = "false"

[[override]]
select = "*-alt"
package = "yard-backend"
tests.cpu.runner = "accelerator"

[[override]]
package = "pyyaml"
build.env.CFLAGS = "-O0 -g0"

[publish.nightly]
to = "%s/{variant}"
when = { channel = "nightly", branch = "main" }

[ci]
max-parallel = 1
schedule = "0 3 * * *"
inputs.test = { set = "variant.alt.tests.cpu.command" }

# The builders keep a cache; the other machines start empty.
[[ci.before]]
jobs = ["test", "publish"]
run = 'echo "WHEELYARD_CACHE_DIR=$RUNNER_TEMP/cache" >> "$GITHUB_ENV"'
"""


def test_from_lock_to_index_and_again_with_a_failing_cell(tmp_path):
    repository, index = tmp_path / "repository", tmp_path / "index"
    shutil.copytree(ROOT / "examples/demo", repository, ignore=shutil.ignore_patterns(".wheelyard", "wheelhouse"))
    stack = (repository / "wheelyard.toml").read_text().replace('["cpu",', '["alt", "cpu",', 1) + ADDITIONS % index
    generate(repository, stack)
    offline = {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": demo_downloads(),
        "UV_NO_INDEX": "1",
        "UV_FIND_LINKS": demo_downloads(),
    }
    options = {"labels": ["ubuntu-24.04", "accelerator"], "env": offline}

    results, log = act(repository, tmp_path / "first", "schedule", **options)
    chains = [f"{variant}/{job}" for variant in ("cpu", "cuda", "alt") for job in CHAIN]
    assert results == dict.fromkeys(["lock", *chains, "cuda/test-gpu", "report"], "success"), log
    assert sorted(path.name for path in index.iterdir()) == ["alt", "cpu"]
    assert "x86_64-alt" in (tmp_path / "first/artifacts/wheels@report/report.html").read_text()
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "-q", "--pre", "--target", site]
    run(*pip, "--index-url", (index / "cpu").as_uri(), "yard-backend")
    run(sys.executable, "-S", repository / "backend/tests/smoke.py", "cpu", env={"PYTHONPATH": site})
    (backend,) = site.glob("yard_backend-*.dist-info")
    assert re.fullmatch(r"yard_backend-1\.0\.dev\d{8}\+cpu\.dist-info", backend.name)

    shutil.rmtree(index)
    inputs = ["--input", "channel=nightly", "--input", "test=exit 3", "--input", "only=*-{cpu,alt}"]
    results, log = act(repository, tmp_path / "second", "workflow_dispatch", *inputs, **options)
    assert results["alt/test-cpu"] == "failure", log
    assert results["cpu/publish-nightly"] == "success", log
    assert not {"alt/publish-nightly", "cuda/build"} & set(results)
    assert [path.name for path in index.iterdir()] == ["cpu"]

    # act starts no job after a called workflow has failed, not even under always(), so the report is made here.
    artifacts = tmp_path / "second/artifacts"
    summary = wheelyard("report", *artifacts.glob("*@logs"), "--markdown").stdout
    assert "1 of 2 cells failed" in summary

    shutil.copytree(artifacts / "wheels@lock", repository / ".wheelyard/ci")
    replay = shlex.split(re.search(r"replay: wheelyard (.*)", log)[1])
    assert "exited with code 3" in wheelyard(*replay, cwd=repository, env=offline, code=1).stderr


PER_PACKAGE = """
matrix.variant = ["good", "bad"]
package.core.path = "core"
package.app = { path = "app", needs = "core", secrets = "LICENCE", test.command = 'test "$LICENCE" = "$EXPECTED"' }
pass-env = "EXPECTED"
override = [{ select = "*-bad", package = "app", build = { before = "exit 1", allow-failure = true } }]

[publish.pypi]
to = "pypi+http://127.0.0.1:8080"
when.tag = "v*"
secrets = ["TWINE_USERNAME", "TWINE_PASSWORD"]
allow-partial = %s

[ci]
secrets = ["KEY"]
job-per-package = true

# A server in act's own network namespace, for as long as the job lasts.
[[ci.before]]
jobs = ["publish"]
run = '''
ip link set lo up
setsid timeout 300 "$TEST_PYTHON" -m pypiserver run -i 127.0.0.1 -a . -P . --disable-fallback "$UPLOADS" &> server.log &
echo $! > server.pid
until (: < /dev/tcp/127.0.0.1/8080) 2> /dev/null; do kill -0 $!; sleep 0.1; done
'''

[[ci.after]]
jobs = ["publish"]
if = "always()"
run = 'kill "$(cat server.pid)"'
"""


@pytest.mark.parametrize(("event", "partial"), [("push", True), ("push", False), ("pull_request", True)])
def test_a_job_per_package_an_allowed_failure_and_pypi(tmp_path, event, partial):
    stack = Stack(tmp_path / "repository")
    stack.package("core")
    stack.package("app", "import core")
    stack.file(PER_PACKAGE % str(partial).lower())
    generate(stack.root)
    uploads = tmp_path / "uploads"
    uploads.mkdir()
    (tmp_path / "event.json").write_text('{"ref": "refs/tags/v1", "number": 1}')
    flags = ["-e", tmp_path / "event.json", "-sLICENCE=made-up", "-sTWINE_USERNAME=me", "-sTWINE_PASSWORD=invented"]
    env = {"TEST_PYTHON": sys.executable, "UPLOADS": uploads, "EXPECTED": "made-up" if event == "push" else ""}
    results, log = act(stack.root, tmp_path / "act", event, *flags, env=env)

    jobs = [f"{variant}/{job}" for variant in ("good", "bad") for job in ("build-core", "build-app", "test")]
    jobs += ["lock", "list", "report"] + (["publish-pypi"] if event == "push" else [])
    if not partial:
        assert results["publish-pypi"] == "failure" and "the release is not whole" in log, log
        assert not list(uploads.iterdir())
        return
    assert results == dict.fromkeys(jobs, "success"), log
    wheels = ["app-1.0-py3-none-any.whl", "core-1.0-py3-none-any.whl"]
    assert sorted(path.name for path in uploads.iterdir()) == (wheels if event == "push" else [])
    page = (tmp_path / "act/artifacts/wheels@report/report.html").read_text()
    assert "1 of 2 cells passed" in page
    assert "no record" not in page


def test_a_report_compares_with_the_run_before(tmp_path):
    stack = Stack(tmp_path / "repository")
    stack.file('package.core.path = "core"')
    generate(stack.root)
    for version in ("1.0", "2.0"):
        stack.package("core", version=version)
        results, log = act(stack.root, tmp_path / version, "push")
        assert results["report"] == "success", log
        page = (tmp_path / version / "artifacts/wheels@report/report.html").read_text()
        assert ("version was 1.0" in page) == (version == "2.0")


def test_a_pull_request_builds_the_images_and_pushes_none(tmp_path):
    stack = Stack(tmp_path / "repository")
    stack.package("core")
    write(stack.root / "docker/Dockerfile", "FROM scratch\nARG CHIP\nCOPY Dockerfile /$CHIP\n")
    stack.file("""
        matrix = { python = ["3.11", "3.12"], variant = ["a2", "a3"] }
        package.core = { path = "core", build.image = "builder" }
        [image.builder]
        dockerfile = "docker/Dockerfile"
        args.CHIP = "{variant}"
        repository = "127.0.0.1:1/act-{variant}"
        push = true
        """)
    generate(stack.root)
    podman = podman_variables()
    results, log = act(stack.root, tmp_path / "act", "pull_request", workflow="wheels-images", env=podman)
    assert list(results.values()) == ["success"] * 3, log
    images = sorted(set(re.findall(r"127\.0\.0\.1:1/act-a\d:\w+-[0-9a-f]+", log)))
    assert len(images) == 2, log
    run("podman", "rmi", *images, env=podman)
