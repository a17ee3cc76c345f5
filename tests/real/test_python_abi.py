"""The rules about Python's ABI on published wheels."""

import json

import pytest
from support.programs import conda_environment, run, wheelyard
from support.python_wheels import ONE_PYTHON, STABLE_ABI, download
from support.wheels import make_wheel, members, unpack


@pytest.mark.parametrize("release", STABLE_ABI + ONE_PYTHON, ids="-".join)
def test_a_published_wheel_has_no_findings(release):
    wheelyard("check", "--strict", download(*release))


@pytest.mark.parametrize(
    ("release", "tag", "python", "module", "rule"),
    [
        (("pyzmq==27.1.0", "cp312-cp312"), "cp310-abi3", "3.10", "zmq", "python-symbol"),
        (("cryptography==46.0.3", "cp312-cp312"), "cp310-abi3", "3.10", "cryptography.x509", "python-symbol"),
        (("bcrypt==5.0.0", "cp312-cp312"), "cp313-cp313t", "3.13t", "bcrypt", "free-threading"),
        (("psutil==7.1.3", "cp312-cp312"), "cp313-cp313t", "3.13t", "psutil", "free-threading"),
        (("psutil==7.1.3", "cp313-cp313t"), "cp310-abi3", "3.15", "psutil", "module-suffix"),
    ],
)
def test_a_published_wheel_under_a_false_tag(tmp_path, release, tag, python, module, rule):
    files = {name: data for name, data in members(download(*release, "glibc")).items() if ".dist-info/" not in name}
    wheel = make_wheel(tmp_path, files, tag=f"{tag}-linux_x86_64")
    findings = json.loads(wheelyard("check", "--json", wheel, code=1).stdout)["findings"]
    assert {finding["rule"] for finding in findings if finding["severity"] == "error"} == {rule}
    package = f"python-freethreading={python[:-1]}" if python.endswith("t") else f"python={python}"
    program = conda_environment(f"python{python}", package) / "bin/python"
    result = run(program, "-c", f"import {module}", cwd=unpack(wheel, tmp_path / "site"), code=None)
    assert result.returncode < 0 or "ImportError" in result.stderr or "SystemError" in result.stderr
