"""Generating GitHub workflows, and running them under act with stand-ins for GitHub's own actions."""

import json
import os
import re
import sys
from pathlib import Path

import yaml

from support.programs import PROGRAM, ROOT, conda_environment, run, wheelyard

PIPELINES = ["ascend-backend", "xpu-pins", "nightly-matrix", "triton-conda", "npu-kernels"]
PYPI = "pypi+http://127.0.0.1:8080/legacy/"
STAND_IN = Path(__file__).with_name("action_stand_in.py")
ACTION_INPUTS = {
    "upload-artifact": ["name", "path", "if-no-files-found", "include-hidden-files", "overwrite"],
    "download-artifact": ["name", "pattern", "path", "merge-multiple"],
    "setup-python": ["python-version"],
    "cache/restore": ["path", "key", "restore-keys"],
    "cache/save": ["path", "key"],
}


def tool(name):
    return conda_environment("actions", "act", "actionlint", "zizmor") / "bin" / name


def generate(repository, stack=None, file="wheelyard.toml"):
    """Makes the folder a repository, writes its workflows, and returns them parsed, by name."""
    if stack is not None:
        (repository / file).parent.mkdir(parents=True, exist_ok=True)
        (repository / file).write_text(stack)
    run("git", "init", "-q", "-b", "main", repository)
    wheelyard("ci", "github", "-f", file, cwd=repository)
    # YAML 1.1, which PyYAML reads, takes the key `on` for true.
    return {
        path.stem: yaml.safe_load(re.sub(r"^on:", '"on":', path.read_text(), flags=re.MULTILINE))
        for path in (repository / ".github/workflows").iterdir()
    }


def lint(repository):
    run(tool("actionlint"), cwd=repository)
    run(tool("zizmor"), "--offline", "--strict-collection", ".github/workflows", cwd=repository)


def stand_ins(repository, folder):
    """The flags of act that put a local action in the place of each pinned one. Sibling folders share a cache."""
    text = "".join(path.read_text() for path in (repository / ".github/workflows").iterdir())
    flags = []
    for name, inputs in ACTION_INPUTS.items():
        store = folder.parent / "cache" if name.startswith("cache") else folder / "artifacts"
        step = {
            "shell": "bash",
            "env": {key.upper().replace("-", "_") + "_INPUT": f"${{{{ inputs.{key} }}}}" for key in inputs},
            "run": f"'{sys.executable}' -IS '{STAND_IN}' {name} '{store}'",
        }
        action = {
            "name": name,
            "inputs": {key: {"default": ""} for key in inputs},
            "runs": {"using": "composite", "steps": [step]},
        }
        (folder / name).mkdir(parents=True)
        (folder / name / "action.yml").write_text(json.dumps(action))
        repository_name = name.split("/")[0]
        for commit in set(re.findall(rf"actions/{name}@([0-9a-f]+)", text)):
            flags += ["--local-repository", f"actions/{repository_name}@{commit}={folder / repository_name}"]
    return flags


def without_network(uploads=None):
    """What a command starts with. With a folder for its uploads, the stand-in for PyPI answers at PYPI."""
    words = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    if uploads:
        words += ["env", f"PYTHONPATH={ROOT}/tests", sys.executable, "-m", "support.beside_warehouse", uploads]
    return words


def act(repository, folder, event, *flags, workflow="wheels", labels=("ubuntu-24.04",), env=None, uploads=None):
    """Runs the workflow on this machine, without a network. Returns each job's result by its name, and the log."""
    run("git", "add", "-A", cwd=repository)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm.", "--allow-empty", cwd=repository)
    run("git", "config", "remote.origin.url", "https://github.com/example/stack", cwd=repository)
    command = [
        *without_network(uploads),
        *[
            tool("act"),
            event,
            "--json",
            "-W",
            f".github/workflows/{workflow}.yml",
            *stand_ins(repository, folder),
            *flags,
        ],
        *["--no-cache-server", "--container-daemon-socket", "-", "--action-cache-path", folder / "jobs"],
        *[f"-P{label}=-self-hosted" for label in labels],
    ]
    variables = {
        "ACT_DISABLE_VERSION_CHECK": "1",
        "TERM": "dumb",  # act gives each step a terminal, which GitHub does not
        "XDG_CONFIG_HOME": folder / "config",
        "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
        **(env or {}),
    }
    result = run(*command, cwd=repository, env=variables, code=None)
    entries = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    # "cp311-manylinux_x86_64-cpu-1/wheels cell/build" becomes "cpu/build".
    short = r"^wheels/|^.*_x86_64-|^.*_aarch64-|(-\d+)?/wheels cell"
    results = {re.sub(short, "", each["job"].strip()): each["jobResult"] for each in entries if "jobResult" in each}
    return results, "\n".join(f"[{e.get('job', '').strip()}] {e['msg'].rstrip()}" for e in entries) + result.stderr
