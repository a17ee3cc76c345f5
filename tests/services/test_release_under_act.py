"""A tagged release under act, from the lock job to the stand-in for PyPI."""

import hashlib
import json
import shutil

import pytest
from support.programs import PROGRAM, ROOT, run, wheelyard
from support.sdists import sdist_package
from support.stacks import OTHER_PYTHON, PLATFORM, PYTHON, Stack, cell, path_with_other_python, write
from support.warehouse import TOKEN
from support.workflows import PYPI, act, generate, lint, without_network

# Each build gives other bytes. The builds, the set-up and the tests note what they did in $EVENT_LOG.
BUILD = """gcc -shared -fPIC -xc /dev/null -o files/core/core.so
head -c 8 /dev/urandom > files/core/noise
echo built >> "$EVENT_LOG"
"""
STACK = f"""
matrix.python = ["{PYTHON}", "{OTHER_PYTHON}"]
pass-env = ["EVENT_LOG", "BROKEN"]
package.core.path = "core"
build.setup = ['echo set-up >> "$EVENT_LOG"']
test.command = '''
test "$BROKEN" != {{python}}
echo $(python -V | cut -d. -f1,2) $(sha256sum < {{wheel}} | cut -c1-64) >> "$EVENT_LOG"
'''
publish.site.to = "%s"
publish.pypi = {{ to = "{PYPI}", when.tag = "v*", secrets = ["PYPI_TOKEN"], environment = "pypi" }}
ci.group = "%s"
"""


def release(stack, tmp_path, **variables):
    event = write(tmp_path / "event.json", '{"ref": "refs/tags/v1"}')
    flags = ["-e", event, f"-sPYPI_TOKEN={TOKEN['PYPI_TOKEN']}"]
    path = f"{PROGRAM.parent}:{path_with_other_python()}"
    env = {"PATH": path, "EVENT_LOG": tmp_path / "events", **variables}
    return act(stack.root, tmp_path / "act", "push", *flags, env=env, uploads=tmp_path / "pypi")


def prepare(tmp_path, kind, group):
    stack = Stack(tmp_path / "repository").file(STACK % (tmp_path / "site", group))
    stack.package("core", script=BUILD, kind=kind)
    workflows = generate(stack.root)
    lint(stack.root)
    return stack, workflows


def job_names(results):
    return sorted(name.rpartition("/")[2] for name in results)


@pytest.mark.parametrize("group", ["cell", "platform"])
def test_pypi_gets_the_one_abi3_wheel_that_each_python_tested(tmp_path, group):
    stack, _ = prepare(tmp_path, "abi3", group)
    results, log = release(stack, tmp_path)
    assert set(results.values()) == {"success"}, log
    jobs = ["build", "lock", "publish-pypi", "publish-site", "report"]
    assert job_names(results) == jobs + ["test"] * (group == "cell")
    (wheel,) = (tmp_path / "pypi").iterdir()
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    tested = [f"Python {python} {digest}" for python in sorted([PYTHON, OTHER_PYTHON])]
    assert sorted((tmp_path / "events").read_text().splitlines()) == [*tested, "built", "set-up"]
    assert "-abi3-" in wheel.name and (tmp_path / "site" / wheel.name).read_bytes() == wheel.read_bytes()
    page = (tmp_path / "act/artifacts/wheels@report/report.html").read_text()
    assert "2 cells passed" in page and "no record" not in page


def test_the_one_job_of_a_platform_makes_the_sdist_too(tmp_path):
    text = STACK % (tmp_path / "site", "platform") + "build.sdist = true\n"
    stack = Stack(tmp_path / "repository").file(text)
    sdist_package(stack, "core", script=BUILD, kind="native")
    generate(stack.root)
    results, log = release(stack, tmp_path)
    assert set(results.values()) == {"success"}, log
    uploaded = sorted((tmp_path / "pypi").iterdir())
    assert [path.suffix for path in uploaded] == [".whl", ".whl", ".gz"]
    assert all((tmp_path / "site" / path.name).read_bytes() == path.read_bytes() for path in uploaded)
    # One build for each Python, and one that proves the sdist.
    assert (tmp_path / "events").read_text().splitlines().count("built") == 3


def test_a_failed_cell_of_a_platform_holds_back_pypi_but_not_the_other_cell(tmp_path):
    stack, workflows = prepare(tmp_path, "native", "platform")
    results, log = release(stack, tmp_path, BROKEN=PYTHON)
    assert [result for name, result in results.items() if name.endswith("/build")] == ["failure"], log
    events = (tmp_path / "events").read_text().splitlines()
    assert (events.count("set-up"), events.count("built")) == (1, 2)
    (published,) = (tmp_path / "site").glob("*.whl")
    assert cell(python=OTHER_PYTHON).split("-")[0] in published.name

    # act starts no job after a called workflow has failed, so the last two are done here.
    artifacts, work = tmp_path / "act/artifacts", stack.root / ".wheelyard"
    shutil.copytree(artifacts / "wheels@lock", work / "ci")
    shutil.copytree(artifacts / f"wheels@{PLATFORM}@build@wheels", work / "handover")
    (script,) = (s["run"] for s in workflows["wheels"]["jobs"]["publish-pypi"]["steps"] if s.get("name") == "Publish")
    env = {"PATH": f"{PROGRAM.parent}:/usr/bin:/bin:/usr/sbin", "GITHUB_EVENT_NAME": "push", **TOKEN}
    env |= {"GITHUB_REF": "refs/tags/v1"}
    refusal = run(*without_network(tmp_path / "pypi"), "bash", "-ec", script, cwd=stack.root, env=env, code=1).stderr
    assert f"not whole, so nothing was uploaded: {cell()}" in refusal
    assert not list((tmp_path / "pypi").iterdir())
    report = ["report", *artifacts.glob("*@logs"), work / "run.json", "--expected", work / "ci/jobs.json", "--json"]
    steps = json.loads(wheelyard(*report).stdout)["steps"]
    assert {step["cell"] for step in steps if step["state"] == "failed"} == {cell()}


def test_the_workflows_of_the_first_release_still_make_a_release(tmp_path):
    stored = ROOT / "tests/compatibility/0.1.0/workflows-to-run"
    stack = Stack(tmp_path / "repository")
    shutil.copytree(stored, stack.root / ".github/workflows", ignore=shutil.ignore_patterns("*.toml"))
    write(stack.root / "wheelyard.toml", (stored / "wheelyard.toml").read_text().replace("SITE", f"{tmp_path}/site"))
    stack.package("core", script=BUILD, kind="native")
    run("git", "init", "-q", "-b", "main", stack.root)
    results, log = release(stack, tmp_path)
    assert set(results.values()) == {"success"}, log
    assert job_names(results) == ["build", "lock", "publish-pypi", "publish-site", "report", "test"]
    assert "an earlier wheelyard wrote them" in log
    (wheel,) = (tmp_path / "pypi").iterdir()
    assert (tmp_path / "site" / wheel.name).read_bytes() == wheel.read_bytes()
