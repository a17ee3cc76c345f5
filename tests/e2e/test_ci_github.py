"""`wheelyard ci github` and `ci matrix`. Linters and act judge the same workflows in tests/services."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support.programs import PROGRAM, ROOT, run, wheelyard
from support.stacks import commit_all, write
from support.wheels import make_wheel
from support.workflows import generate

SMALL = 'format = 1\nmatrix.python = ["3.12"]\nmatrix.platform = ["manylinux_x86_64"]\npackage.a.path = "."\n'
MAIN = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}


def matrix(folder, *flags, env=MAIN):
    lines = wheelyard("ci", "matrix", *flags, cwd=folder, env=env).stdout.splitlines()
    return {name: json.loads(value) for name, value in (line.split("=", 1) for line in lines)}


def step(job, name):
    return next(each for each in job["steps"] if each.get("name") == name)


def wide_stack(variants):
    return f"""format = 1
[matrix]
platform = ["manylinux_x86_64", "manylinux_aarch64", "win_amd64"]
python = ["3.11", "3.12", "3.13", "3.14"]
variant = {json.dumps([f"v{n}" for n in range(variants)])}
[package.torch]
git = "https://example.org/torch"
test.runner = "gpu-{{variant}}"
[publish.nightly]
to = "s3://example/{{variant}}"
secrets = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
[publish.pypi]
to = "pypi"
when.tag = "v*"
trusted-publishing = true
[ci]
schedule = "0 3 * * *"
max-parallel = 11
"""


def test_check_fails_until_the_workflows_are_written_again(tmp_path):
    image = 'image.b.dockerfile = "Dockerfile"\nbuild.image = "b"\n'
    assert set(generate(tmp_path, SMALL + image)) == {"wheels", "wheels-cell", "wheels-images"}
    top = tmp_path / ".github/workflows/wheels.yml"
    top.write_bytes(top.read_bytes().replace(b"\n", b"\r\n"))
    wheelyard("ci", "github", "--check", cwd=tmp_path)

    (tmp_path / "wheelyard.toml").write_text(SMALL + 'ci.owner = "me"\n')
    before = top.read_bytes()
    stderr = wheelyard("ci", "github", "--check", cwd=tmp_path, code=1).stderr
    assert "out of date: .github/workflows/wheels.yml, .github/workflows/wheels-images.yml" in stderr
    assert top.read_bytes() == before

    workflows = generate(tmp_path)
    assert set(workflows) == {"wheels", "wheels-cell"}
    assert workflows["wheels"]["jobs"]["lock"]["if"] == "${{ github.repository_owner == 'me' }}"


def test_a_workflow_written_by_hand_is_kept(tmp_path):
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/wheels.yml").write_text("mine")
    (tmp_path / "wheelyard.toml").write_text(SMALL)
    assert "ci.name" in wheelyard("ci", "github", cwd=tmp_path, code=1).stderr
    assert [path.read_text() for path in (tmp_path / ".github/workflows").iterdir()] == ["mine"]


def test_96_cells_take_at_most_400_lines(tmp_path):
    generate(tmp_path, wide_stack(8))
    assert len(matrix(tmp_path)["cells"]) == 96
    assert sum(len(path.read_text().splitlines()) for path in (tmp_path / ".github/workflows").iterdir()) <= 400


def test_a_large_matrix_is_sharded(tmp_path):
    jobs = generate(tmp_path, wide_stack(25))["wheels"]["jobs"]
    outputs = matrix(tmp_path)
    assert [len(outputs[shard]) for shard in ("cells", "cells-2")] == [150, 150]
    assert len({row["cell"] for row in outputs["cells"] + outputs["cells-2"]}) == 300
    assert [jobs[shard]["strategy"]["max-parallel"] for shard in ("cells", "cells-2")] == [6, 5]
    assert jobs["publish-pypi"]["needs"] == ["lock", "cells", "cells-2"]
    assert matrix(tmp_path, "--only", "cp312-win_amd64-v0")["cells-2"] == []


def test_secrets_and_permissions_reach_only_their_jobs(tmp_path):
    stack = wide_stack(2) + '[[override]]\nselect = "*-v1"\nsecrets = ["LICENCE"]\n'
    stack += '[[ci.after]]\njobs = "report"\nrun = "notify"\nenv.HOOK = "${{ secrets.HOOK }}"\n'
    workflows = generate(tmp_path, stack)
    jobs = {**workflows["wheels"]["jobs"], **workflows["wheels-cell"]["jobs"]}

    def having(text):
        return {name for name, job in jobs.items() if text in json.dumps(job)}

    assert having("secrets.AWS_SECRET_ACCESS_KEY") == {"cells", "publish-nightly"}
    assert having("secrets.LICENCE") == {"cells", "build", "test"}
    assert having("secrets.HOOK") == {"report"}
    assert having("id-token") == {"publish-pypi"} <= set(workflows["wheels"]["jobs"])
    assert "contains(fromJSON(inputs.jobs).build.secrets, 'LICENCE')" in step(jobs["build"], "Build")["env"]["LICENCE"]
    top = json.dumps(workflows["wheels"])
    assert top.count("secrets.") == top.count("!startsWith(github.event_name, 'pull_request') && secrets.") == 4
    for workflow in workflows.values():
        assert workflow["permissions"] == {}
    for each in (each for job in jobs.values() for each in job.get("steps", [])):
        assert "${{" not in each.get("run", "")
        assert "uses" not in each or re.fullmatch(r"actions/[a-z/-]+@[0-9a-f]{40}", each["uses"])


def test_the_event_says_which_publishing_jobs_there_are(tmp_path):
    generate(tmp_path, wide_stack(1))

    def publishers(**env):
        outputs = matrix(tmp_path, env={**MAIN, **env})
        return [job for job in outputs["cells"][0]["jobs"] if job.startswith("publish")] + outputs["destinations"]

    assert publishers() == ["publish-nightly"]
    assert publishers(GITHUB_REF="refs/tags/v1") == ["publish-nightly", "publish-pypi"]
    assert publishers(GITHUB_EVENT_NAME="pull_request") == publishers(GITHUB_EVENT_NAME="pull_request_target") == []


def test_each_cell_gets_its_own_jobs(tmp_path):
    workflows = generate(
        tmp_path,
        """format = 1
matrix = { platform = ["manylinux_aarch64", "win_amd64"], python = "3.12" }
package.base = { path = ".", build = { timeout = "5h", image = "b", runner = ["${{ vars.POOL }}big", "{arch}"] } }
package."up.per" = { path = ".", needs = "base", build.allow-failure = true, tests.gpu.runner = "gpu" }
override = [{ select = "*-win_*", package = "up.per", enabled = false }]
[ci]
job-per-package = true
timeout = "2h"
before = [{ run = "a" }, { run = "b", select = "*-win_*", if = "${{ always() }}", before-checkout = true }]
""",
    )
    jobs = workflows["wheels-cell"]["jobs"]
    assert {name: job.get("needs") for name, job in jobs.items()} == {
        "build-base": None,
        "build-up_per": ["build-base"],
        "test": ["build-base", "build-up_per"],
        "test-gpu": ["build-base", "build-up_per"],
    }
    assert step(jobs["build-up_per"], "Build")["run"].endswith("--package up.per")
    first, checkout, second = jobs["test"]["steps"][:3]
    assert first == {"if": "contains(fromJSON(inputs.jobs).test.steps, 'before-2') && (always())", "run": "b"}
    assert "checkout" in checkout["uses"]
    assert second == {"run": "a"}

    variables = step(workflows["wheels"]["jobs"]["lock"], "List the jobs")["env"]
    (label,) = (name for name, value in variables.items() if value == "${{ vars.POOL }}")
    linux, windows = (row["jobs"] for row in matrix(tmp_path, env={label: "eu-"})["cells"])
    common = {"secrets": [], "steps": []}
    assert linux["build-base"] == {
        "runner": ["eu-big", "aarch64"],
        "minutes": 320,
        "optional": False,
        "python": "",
        **common,
    }
    assert linux["build-up_per"] == {
        "runner": ["ubuntu-24.04-arm"],
        "minutes": 120,
        "optional": True,
        "python": "3.12",
        **common,
    }
    assert linux["test-gpu"]["runner"] == ["gpu"]
    assert list(windows) == ["build-base", "test"]
    assert windows["test"]["steps"] == ["before-2"]


def test_as_few_image_jobs_as_cover_the_images(tmp_path):
    stack = wide_stack(2) + '[image.b]\ndockerfile = "{variant}/Dockerfile"\n[build]\nimage = "b"\n'
    assert "v1/**" in generate(tmp_path, stack)["wheels-images"]["on"]["push"]["paths"]
    assert [row["cell"] for row in matrix(tmp_path, "--images")["cells"]] == [
        f"cp311-manylinux_{arch}-{variant}" for arch in ("x86_64", "aarch64") for variant in ("v0", "v1")
    ]


@pytest.mark.parametrize("packages", [1, 30])
def test_inputs_reach_the_lock_as_data(tmp_path, packages):
    stack = SMALL + "".join(f'package.p{n}.git = "u"\n' for n in range(packages))
    stack += 'ci.inputs.sdk = { set = ["sdk.url", "env.URL"], description = "yes: #1\\n3.10 é" }\n'
    top = generate(tmp_path, stack, file="my ci/stack.toml")["wheels"]
    inputs = top["on"]["workflow_dispatch"]["inputs"]
    assert inputs["sdk"]["description"] == "yes: #1\n3.10 é"
    assert len(inputs) <= 25

    lock = step(top["jobs"]["lock"], "Lock")
    odd = "a b '$(exit 1)' *"
    given = {**dict.fromkeys(lock["env"], ""), "CHANNEL": "dev", "INPUT_SDK": odd}
    given |= {"INPUT_SOURCE_P0": "v1"} if packages == 1 else {"INPUT_SOURCES": "p0=v1 p1=*"}
    words = run("bash", "-ec", "wheelyard() { printf '%s\\n' \"$@\"; }\n" + lock["run"], env=given).stdout.splitlines()
    assert words == [
        *["lock", "-f", "my ci/stack.toml", "--channel", "dev", "-o", "my ci/.wheelyard/ci/wheelyard.lock"],
        *["--set", f"sdk.url={odd}", "--set", f"env.URL={odd}"],
        *(["--source", "p0=v1"] if packages == 1 else ["--source=p0=v1", "--source=p1=*"]),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('package.a.build.runner = "x"\npackage.b = { path = ".", build.runner = "y" }', "job-per-package"),
        ("ci.on = []", "nothing would start"),
        ('ci.inputs.only.set = "dated"', "cannot be called 'only'"),
        ('ci.on = "push"\nci.inputs.x.set = "dated"', "ci.on has neither"),
        ('build.runner = "${{ vars.X"', "does not end"),
        ('ci.install = "pip install ${{ inputs.x }}"', "part of the script"),
        ('image.b.dockerfile = "../Dockerfile"\nbuild.image = "b"', "outside the repository"),
        (f'ci.install = "{"x" * 200_000}"', "GitHub reads 512 kB"),
    ],
    ids=range(8),
)
def test_what_no_workflow_can_do_is_refused(tmp_path, keys, message):
    (tmp_path / "wheelyard.toml").write_text(SMALL + "tests.x.imports = 'a'\ntests.y.imports = 'a'\n" + keys)
    assert message in wheelyard("ci", "github", cwd=tmp_path, code=2).stderr
    assert not (tmp_path / ".github").exists()


def test_the_defaults_need_no_ci_table(tmp_path):
    top = generate(tmp_path, SMALL)["wheels"]
    assert list(top["on"]) == ["push", "pull_request", "workflow_dispatch"]
    assert top["on"]["push"] == {"branches": ["main"], "tags": ["v*"]}
    channel = step(top["jobs"]["lock"], "Lock")["env"]["CHANNEL"]
    assert channel == "${{ inputs.channel || github.ref_type == 'tag' && 'release' || 'dev' }}"


def test_the_ci_keys_reach_the_workflow(tmp_path):
    own = {
        "id": "x",
        "uses": "./.github/actions/x",
        "with": {"python": "3.10"},
        "continue-on-error": True,
        "timeout-minutes": 5,
    }
    stack = """[ci]
name = "nightly"
on = ["push", "pull_request"]
branches = ["release/**"]
tags = []
paths = ["src/**"]
schedule = ["0 3 * * 1-5"]
channel = { pull-request = "nightly", schedule = "release" }
runner = ["self-hosted", "small"]
secrets = ["GIT_TOKEN"]
retention-days = 3
cancel-in-progress = false
submodules = true
install = "true"
[[ci.after]]
jobs = "lock"
id = "x"
uses = "./.github/actions/x"
with.python = "3.10"
continue-on-error = true
timeout-minutes = 5
[[ci.after]]
jobs = "lock"
run = "x"
shell = "sh"
working-directory = "w"
"""
    top = generate(tmp_path, SMALL + stack)["nightly"]
    paths = ["src/**", "wheelyard.toml", ".github/workflows/nightly*.yml"]
    assert top["on"] == {
        "push": {"branches": ["release/**"], "paths": paths},
        "pull_request": {"paths": paths},
        "schedule": [{"cron": "0 3 * * 1-5"}],
    }
    assert top["concurrency"]["cancel-in-progress"] is False
    lock = top["jobs"]["lock"]
    assert lock["runs-on"] == ["self-hosted", "small"]
    assert lock["steps"][0]["with"]["submodules"] == "recursive"
    assert step(lock, "Install wheelyard")["run"] == "true"
    pull_request = "startsWith(github.event_name, 'pull_request')"
    assert step(lock, "Lock")["env"] == {
        "CHANNEL": "${{ github.event_name == 'schedule' && 'release' || " + pull_request + " && 'nightly' || 'dev' }}",
        "GIT_TOKEN": "${{ !" + pull_request + " && secrets.GIT_TOKEN || '' }}",
    }
    assert lock["steps"][-3]["with"]["retention-days"] == 3
    assert lock["steps"][-2:] == [own, {"shell": "sh", "working-directory": "w", "run": "x"}]


def test_windows_and_macos_jobs(tmp_path):
    platforms = ["manylinux_x86_64", "win32", "win_amd64", "win_arm64", "macosx_x86_64", "macosx_universal2"]
    stack = (
        SMALL.replace('["manylinux_x86_64"]', json.dumps(platforms)) + 'build.image = "for-linux"\npublish.p.to = "p"'
    )
    checkout, _, python = generate(tmp_path, stack)["wheels-cell"]["jobs"]["build"]["steps"][:3]
    assert python["with"]["architecture"] == "${{ fromJSON(inputs.jobs).build.architecture }}"
    rows = [row["jobs"] for row in matrix(tmp_path)["cells"]]
    assert [(*row["test"]["runner"], row["test"]["python"], row["test"].get("architecture")) for row in rows] == [
        ("ubuntu-24.04", "", None),
        ("windows-2025", "3.12", "x86"),
        ("windows-2025", "3.12", None),
        ("windows-11-arm", "3.12", None),
        ("macos-15-intel", "3.12", None),
        ("macos-15", "3.12", None),
    ]
    assert {row["publish-p"]["runner"][0] for row in rows} == {"ubuntu-24.04"}

    # Git as it is set up on Windows.
    commit_all(tmp_path)
    windows = {"GIT_CONFIG_GLOBAL": write(tmp_path / "settings", "[core]\nautocrlf = true")}
    for folder, variables in (("plain", {}), ("ours", checkout["env"])):
        run("git", "clone", "-q", tmp_path, tmp_path / folder, env=windows | variables)
        assert (b"\r" in (tmp_path / folder / "wheelyard.toml").read_bytes()) == (folder == "plain")


def program_wheel(folder, version, platform):
    files = {f"wheelyard-{version}.data/scripts/wheelyard": f"{version} {platform}"}
    return make_wheel(folder, files, "wheelyard", version, f"py3-none-{platform}")


def test_the_default_installation(tmp_path):
    script = step(generate(tmp_path, SMALL)["wheels"]["jobs"]["lock"], "Install wheelyard")["run"]
    path = tmp_path / "path"

    def install(name, code=0, **variables):
        usual = {"RUNNER_TEMP": tmp_path / name, "GITHUB_PATH": path, "PATH": "/usr/bin:/bin", "PIP_NO_INDEX": "1"}
        return run("bash", "-ec", script, env=usual | variables, code=code)

    def installed():
        (program,) = Path(path.read_text().splitlines()[-1]).iterdir()
        return program.read_text()

    assert "set this repository variable" in install("nothing", code=1).stderr
    install("there already", PATH=f"{PROGRAM.parent}:/usr/bin:/bin")
    assert not path.exists()

    wheels = tmp_path / "wheels"
    version, platform = wheelyard("--version").stdout.split()[1], f"linux_{os.uname().machine}"
    program_wheel(wheels, version, platform)
    program_wheel(wheels, version, "win_amd64")
    install("from source", WHEELYARD_SOURCE=program_wheel(wheels, "99", platform))
    assert installed() == f"99 {platform}"
    install("from wheels", WHEELYARD_WHEELS=wheels)
    assert installed() == f"{version} {platform}"


def test_installation_goes_on_when_no_wheel_fits_the_runner(tmp_path):
    script = step(generate(tmp_path, SMALL)["wheels"]["jobs"]["lock"], "Install wheelyard")["run"]
    # `python3 -m venv FOLDER` takes seconds, and only its pip is used.
    write(tmp_path / "bin/python3", f'#!/bin/sh\nmkdir -p "$3/bin"; ln -sf {shutil.which("pip")} "$3/bin"').chmod(0o755)
    page = program_wheel(tmp_path / "page", wheelyard("--version").stdout.split()[1], "win_amd64").parent
    variables = {"RUNNER_TEMP": tmp_path, "GITHUB_PATH": tmp_path / "path", "WHEELYARD_WHEELS": page}
    variables |= {"PATH": f"{tmp_path}/bin:{PROGRAM.parent}:/usr/bin:/bin", "PIP_NO_INDEX": "1"}
    assert str(PROGRAM) in run("bash", "-ec", script, env=variables).stdout
    assert not (tmp_path / "path").exists()
    source = program_wheel(tmp_path, "99", "any")
    run("bash", "-ec", script, env=variables | {"WHEELYARD_SOURCE": source})
    assert Path((tmp_path / "path").read_text().strip(), "wheelyard").read_text() == "99 any"


def test_pypi_has_one_job_after_all_cells_with_a_token_too(tmp_path):
    workflows = generate(tmp_path, SMALL + 'publish.pypi = { to = "pypi", secrets = "PYPI_TOKEN" }')
    jobs = workflows["wheels"]["jobs"]
    assert list(workflows["wheels-cell"]["jobs"]) == ["build", "test"]
    assert [name for name, job in jobs.items() if "PYPI_TOKEN" in json.dumps(job)] == ["publish-pypi"]
    assert jobs["publish-pypi"]["needs"] == ["lock", "cells"] and "id-token" not in json.dumps(workflows)
    assert matrix(tmp_path)["destinations"] == ["publish-pypi"]


def test_the_workflows_of_the_first_release_keep_working(tmp_path):
    stored = ROOT / "tests/compatibility/0.1.0/workflows"
    shutil.copytree(stored, tmp_path / ".github/workflows", ignore=shutil.ignore_patterns("*.toml"))
    stack = Path(shutil.copy(stored / "wheelyard.toml", tmp_path))
    # Today's workflows would fetch the history for this.
    write(tmp_path / "pyproject.toml", '[build-system]\nrequires = ["setuptools-scm"]\n[tool.setuptools_scm]\n')
    commit_all(tmp_path)
    assert "an earlier wheelyard wrote them" in wheelyard("ci", "github", "--check", cwd=tmp_path).stderr
    outputs = matrix(tmp_path)
    assert "publish-token" in outputs["cells"][0]["jobs"] and outputs["destinations"] == ["publish-trusted"]

    stack.write_text(stack.read_text() + "fetch-depth = 5\n")
    assert "out of date" in wheelyard("ci", "github", "--check", cwd=tmp_path, code=1).stderr
    generate(tmp_path)
    assert wheelyard("ci", "github", "--check", cwd=tmp_path).stderr == "the workflows are up to date\n"
    assert matrix(tmp_path)["destinations"] == ["publish-token", "publish-trusted"]


@pytest.mark.parametrize(
    "keys", ['ci.secrets = "KEY"', 'ci.before = [{ jobs = "lock", run = "a", env.A = "${{ secrets.KEY }}" }]']
)
def test_no_job_has_both_secrets_and_outputs(tmp_path, keys):
    jobs = generate(tmp_path, f'{SMALL}publish.pypi.to = "pypi"\n{keys}')["wheels"]["jobs"]
    assert [name for name, job in jobs.items() if "outputs" in job] == ["list"]
    assert "secrets" not in json.dumps(jobs["list"]) and "needs.lock.outputs" not in json.dumps(jobs)


def test_a_runner_label_from_a_variable_that_a_fork_lacks_is_named(tmp_path):
    top = generate(tmp_path, SMALL + 'build.runner = "${{ vars.POOL }}"')["wheels"]
    variables = dict.fromkeys(step(top["jobs"]["lock"], "List the jobs")["env"], "")
    assert "give the expression a default" in wheelyard("ci", "matrix", cwd=tmp_path, env=variables, code=1).stderr


def test_the_lock_job_gets_uv_where_it_can(tmp_path):
    script = step(generate(tmp_path, SMALL)["wheels"]["jobs"]["lock"], "Install uv")["run"]
    assert "pip will resolve" in run("/bin/bash", "-ec", script, env={"PATH": tmp_path}).stdout
    write(tmp_path / "pipx", '#!/bin/sh\necho "$@"').chmod(0o755)
    assert run("/bin/bash", "-ec", script, env={"PATH": tmp_path}).stdout.startswith("install uv==")


def test_keys_for_forks_history_and_runners_with_their_own_python(tmp_path):
    keys = 'ci = { wheelyard-wheels = "https://example.org/w/", fetch-depth = 20, setup-python = false }'
    workflows = generate(tmp_path, SMALL + keys)
    for workflow in workflows.values():
        assert workflow["env"]["WHEELYARD_WHEELS"] == "${{ vars.WHEELYARD_WHEELS || 'https://example.org/w/' }}"
    assert workflows["wheels-cell"]["jobs"]["build"]["steps"][0]["with"]["fetch-depth"] == 20
    assert "setup-python" not in json.dumps(workflows)


@pytest.mark.parametrize(("studio", "year"), [("2022", 2022), ("17.9", 2022), ("2026", 2025), ("latest", 2025)])
def test_the_runner_has_the_visual_studio(tmp_path, studio, year):
    generate(tmp_path, SMALL.replace("manylinux_x86_64", "win_amd64") + f'build.visual-studio = "{studio}"')
    assert matrix(tmp_path)["cells"][0]["jobs"]["build"]["runner"] == [f"windows-{year}"]
