"""A release with an sdist and attestations, through the generated workflows under act."""

import re
import sys
from pathlib import Path

import pytest
from support.programs import ROOT
from support.sdists import sdist_package
from support.stacks import Stack
from support.wheels import make_wheel
from support.workflows import act, generate

# The stand-in for PyPI runs in act's own network namespace. It lists the files that it has, and which are attested.
SERVER = """
import pathlib, signal, sys
from support.warehouse import Warehouse
warehouse = Warehouse(port=8080)
def answer(request):
    result = warehouse.answer(request)
    lines = [f"{name} {name in warehouse.attested}\\n" for name in warehouse.files]
    pathlib.Path(sys.argv[1]).write_text("".join(lines))
    return result
warehouse.handle = answer
signal.pause()
"""
STACK = """
matrix.variant = ["a", "b"]
# Both cells build the same bytes. act starts no job after a called workflow has failed, so a failure is allowed.
package.core = { path = "core", env.SAME_BYTES = "1", build = { sdist = true, allow-failure = true } }
publish.pypi = { to = "pypi+http://127.0.0.1:8080/legacy/", when.tag = "v*", attestations = true }

[[ci.before]]
jobs = ["publish"]
run = '''
ip link set lo up
PYTHONPATH=$TESTS setsid timeout 300 "$TEST_PYTHON" server.py "$UPLOADS" &> server.log &
echo $! > server.pid
until (: < /dev/tcp/127.0.0.1/8080) 2> /dev/null; do kill -0 $!; sleep 0.1; done
echo "ACTIONS_ID_TOKEN_REQUEST_URL=http://127.0.0.1:8080/github" >> "$GITHUB_ENV"
echo "ACTIONS_ID_TOKEN_REQUEST_TOKEN=job-token" >> "$GITHUB_ENV"
'''

[[ci.after]]
jobs = ["publish"]
if = "always()"
run = 'kill "$(cat server.pid)"'
"""


@pytest.mark.parametrize("is_whole", [True, False])
def test_one_job_makes_the_sdist_and_it_goes_last(tmp_path, is_whole):
    stack = Stack(tmp_path / "repository").file(STACK)
    files = {"files/core/part.py": "", "left-out": "" if is_whole else "part.py"}
    sdist_package(stack, "core", files=files)
    (stack.root / "server.py").write_text(SERVER)
    generate(stack.root)
    signer = {"pypi_attestations/__init__.py": ""}
    signer["pypi_attestations/__main__.py"] = Path(ROOT, "tests/support/signer_stand_in.py").read_text()
    make_wheel(tmp_path / "links", signer, "pypi-attestations", "0.0.31", "py3-none-any")
    uploads = tmp_path / "uploads"
    (tmp_path / "event.json").write_text('{"ref": "refs/tags/v1"}')
    env = {"TEST_PYTHON": sys.executable, "TESTS": ROOT / "tests", "UPLOADS": uploads, "SIGNER_LOG": tmp_path / "calls"}
    env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "links"}
    results, log = act(stack.root, tmp_path / "act", "push", "-e", tmp_path / "event.json", env=env)

    assert len(re.findall(r"started \S+ core.sdist", log)) == 1, log
    if is_whole:
        assert set(results.values()) == {"success"}, log
        assert uploads.read_text().splitlines() == ["core-1.0-py3-none-any.whl True", "core-1.0.tar.gz True"]
    else:
        assert results["publish-pypi"] == "failure" and "the release is not whole" in log, log
        assert not uploads.exists() or not uploads.read_text()
