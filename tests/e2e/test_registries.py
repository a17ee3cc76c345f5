"""Images in registries, with a mock registry, and a script in the place of docker."""

import base64
import json
import os
import sys

import pytest
from support.stacks import Stack, write
from support.web import Server

INDEX, OWN = "sha256:" + "1" * 64, "sha256:" + "2" * 64
LOGIN = base64.b64encode(b"me:made-up").decode()
# As Docker's classic store does when it has another architecture under the index's digest. It starts no container.
DOCKER = f"""\
#!{sys.executable} -IS
import json, pathlib, sys
calls, words = pathlib.Path(__file__).with_name("calls"), sys.argv[1:]
with calls.open("a") as log:
    print(*words, file=log)
if words[0] == "pull" and not words[-1].endswith("{OWN}"):
    sys.exit("cannot overwrite digest {INDEX}")
if words[:2] == ["image", "inspect"] and not words[-1].endswith("{OWN}") or words[0] == "run":
    sys.exit("no")
print(json.dumps([{{"Id": "sha256:abc", "Architecture": "arm64"}}]))
"""


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.package("core")
    write(tmp_path / "bin/docker", DOCKER).chmod(0o755)
    stack.env = {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "WHEELYARD_CONTAINER_ENGINE": "docker",
        **dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "DOCKER_CONFIG"], tmp_path),
        "REGISTRY_AUTH_FILE": None,
    }
    return stack


def private_registry(request):
    authorization = request.headers.get("Authorization")
    if request.path == "/token":
        return 200, json.dumps({"token": "may-pull" if authorization == f"Basic {LOGIN}" else "anonymous"})
    if authorization != "Bearer may-pull":
        return 401, "", {"WWW-Authenticate": f'Bearer realm="http://{request.headers["Host"]}/token",service="s"'}
    return 200, "", {"Docker-Content-Digest": INDEX}


@pytest.mark.parametrize("kept_in", ["config.json", "containers/auth.json", "a helper"])
def test_a_private_image_is_locked_without_a_pull(stack, tmp_path, kept_in):
    with Server(private_registry) as registry:
        host = registry.url.removeprefix("http://")
        if kept_in == "a helper":
            helper = (
                f"""#!/bin/sh\ntest "$1 $(cat)" = "get {host}" && echo '{{"Username": "me", "Secret": "made-up"}}'"""
            )
            write(tmp_path / "bin/docker-credential-own", helper).chmod(0o755)
            write(tmp_path / "config.json", '{"credsStore": "own"}')
        else:
            write(tmp_path / kept_in, json.dumps({"auths": {host: {"auth": LOGIN}}}))
        stack.file(f'package.core.path = "core"\nbuild.image = "{host}/builder"').wheelyard("lock")
    assert list(json.loads((stack.root / "wheelyard.lock").read_text())["images"].values()) == [
        f"{host}/builder@{INDEX}"
    ]
    assert "pull" not in (tmp_path / "bin/calls").read_text()


def test_a_second_architecture_is_pulled_by_its_own_digest(stack, tmp_path):
    manifests = [
        {"digest": digest, "platform": {"os": "linux", "architecture": arch}}
        for digest, arch in (("sha256:0", "amd64"), (OWN, "arm64"))
    ]
    with Server(lambda request: (200, json.dumps({"manifests": manifests}))) as registry:
        image = registry.url.removeprefix("http://") + "/builder"
        stack.file(
            f'matrix.platform = ["manylinux_aarch64"]\npackage.core.path = "core"\nbuild.image = "{image}@{INDEX}"'
        )
        assert "cannot start a container" in stack.run(code=1).stderr
    calls = (tmp_path / "bin/calls").read_text().splitlines()
    assert [call.split()[-1] for call in calls if call.startswith("pull")][:2] == [f"{image}@{INDEX}", f"{image}@{OWN}"]
    assert any(call.startswith("run ") and " sha256:abc " in call for call in calls)
