"""PyPI's upload API: a real pypiserver, and a stand-in that behaves as PyPI's own software does."""

import base64
import hashlib
import subprocess
import sys
import urllib.request

import pytest
from support.indexes import install, publish, pure_wheel, stack, statuses
from support.warehouse import TOKEN, Warehouse
from support.web import HANG_UP, Server, free_ports, wait_until
from support.wheels import make_wheel


@pytest.fixture
def warehouse():
    with Warehouse() as server:
        yield server


def login_of(request):
    return base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()


def test_pypiserver_takes_an_upload(tmp_path):
    (tmp_path / "packages").mkdir()
    (tmp_path / "users").write_text("me:{SHA}" + base64.b64encode(hashlib.sha1(b"made-up").digest()).decode() + "\n")
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "pypiserver", "run", "-i", "127.0.0.1", "-p", str(port), "--disable-fallback"]
    command += ["-P", "users", "-a", "update", "packages"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: urllib.request.urlopen(url).read(), server)
            wheels = stack(tmp_path, "1+cpu")
            login = {"TWINE_USERNAME": "me", "TWINE_PASSWORD": "made-up"}
            assert "403" in publish(wheels, f"pypi+{url}", env=TOKEN, code=1).stderr
            assert statuses(wheels[1:], f"pypi+{url}", env=login) == ["added"]
            assert statuses(wheels, f"pypi+{url}", env=login) == ["added", "present"]
            assert install("uv", f"{url}/simple", tmp_path / "t", "app") == ["app-1+cpu", "core-1+cpu"]
            assert (
                "other content" in publish(stack(tmp_path, "1+cpu", "# other"), f"pypi+{url}", env=login, code=1).stderr
            )
        finally:
            server.kill()


def test_the_form_is_the_one_twine_sends(warehouse, tmp_path):
    metadata = (
        "Summary: Ünïcode\nAuthor: A\nAuthor-email: a@example.org\nHome-page: https://example.org\nKeywords: one\n"
        "License: first line\n        second line\nClassifier: Topic :: Utilities\nClassifier: Typing :: Typed\n"
        "Project-URL: Source, https://example.org/src\nRequires-Python: >=3.9\nProvides-Extra: x\nPlatform: any\n"
        "License-File: LICENSE\nDescription-Content-Type: text/markdown\n\n# Title\n--boundary\n"
    )
    wheel = pure_wheel(tmp_path, "my-lib", "1.0", "a>=1", 'b; extra == "x"', metadata=metadata, tag="py2.py3-none-any")
    publish([wheel], warehouse.destination, env=TOKEN)
    assert warehouse.send_with_twine(wheel)
    ours, theirs = warehouse.uploads()
    assert login_of(ours) == login_of(theirs)

    def fields(request):
        parts = [part for part in request.form() if part[0] not in ("blake2_256_digest", "comment")]
        return sorted(
            (name, file, value.replace(b"\n        ", b"\n") if name == "license" else value)
            for name, file, value in parts
        )

    assert fields(ours) == fields(theirs)


def test_what_pypi_would_reject_stops_every_upload(warehouse, tmp_path):
    faulty = {
        "local version label +cpu": pure_wheel(tmp_path, "a", "1+cpu"),
        "platform tag linux_x86_64": pure_wheel(tmp_path, "b", "1", tag="py3-none-linux_x86_64"),
        "requires x by URL": pure_wheel(tmp_path, "c", "1", "x @ https://example.org/x.whl"),
        "Private :: Do Not Upload": pure_wheel(tmp_path, "d", "1", metadata="Classifier: Private :: Do Not Upload\n"),
        "must start with e": pure_wheel(tmp_path, "E", "1"),
        "over the limit of 10.0 kB": make_wheel(tmp_path, {"data": bytes(65 << 20)}, "f", "1", "py3-none-any"),
    }
    message = publish(
        [*stack(tmp_path, "1"), *faulty.values()], warehouse.destination, "--max-size=10kB", env=TOKEN, code=1
    ).stderr
    assert [fault for fault in [*faulty, "more than 50 to 1"] if fault not in message] == []
    assert not warehouse.requests


def test_dependencies_go_first_and_a_rerun_completes_the_set(warehouse, tmp_path):
    wheels = stack(tmp_path, "1")
    assert statuses(wheels, warehouse.destination, "--dry-run") == ["added", "added"] and not warehouse.uploads()
    warehouse.handle = lambda request: (
        (400, "no made-up-token") if b"app-1" in request.body else warehouse.answer(request)
    )
    message = publish(wheels, warehouse.destination, "-v", env=TOKEN, code=1).stderr
    assert "cannot upload app-1" in message and "made-up-token" not in message
    assert list(warehouse.files) == [wheels[1].name]

    lost = []
    warehouse.handle = lambda request: (
        lost.append(warehouse.answer(request)) or HANG_UP
        if request.method == "POST" and not lost
        else warehouse.answer(request)
    )
    assert statuses(wheels, warehouse.destination, env=TOKEN) == ["added", "present"] and lost
    assert (
        "no such version is listed"
        in publish(stack(tmp_path, "2")[:1], warehouse.destination, env=TOKEN, code=1).stderr
    )
    warehouse.files["core-2.tar.gz"] = b"a source archive satisfies the pin"
    publish(stack(tmp_path, "2")[:1], warehouse.destination, env=TOKEN)

    warehouse.upload_time = "2020-01-01T00:00:00Z"
    late = pure_wheel(tmp_path, "core", "1", tag="py3-none-win32")
    assert "older than 14 days" in publish([late], warehouse.destination, env=TOKEN, code=1).stderr


def test_trusted_publishing(warehouse, tmp_path):
    assert "id-token: write" in publish(stack(tmp_path, "1"), warehouse.destination, code=1).stderr
    job = {"ACTIONS_ID_TOKEN_REQUEST_URL": f"{warehouse.url}/github?v=1", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job-token"}
    publish(stack(tmp_path, "1"), warehouse.destination, env=job)
    assert [login_of(request) for request in warehouse.uploads()] == ["__token__:minted"] * 2


def test_redirects_to_another_server_are_not_followed(warehouse, tmp_path):
    with Server(lambda request: (307, "", {"Location": warehouse.url + request.target})) as front:
        assert "never follow a redirect" in publish(stack(tmp_path, "1"), f"pypi+{front.url}", env=TOKEN, code=1).stderr
    assert not warehouse.requests


def test_pins_that_cannot_be_checked_are_named(tmp_path):
    with Server(lambda request: (403 if request.method == "GET" else 200, "")) as server:
        result = publish(stack(tmp_path, "1")[:1], f"pypi+{server.url}", env=TOKEN)
    assert "does not let this login read the files of app, core" in result.stderr


def test_a_nightly_below_a_release_and_a_pin_on_a_yanked_wheel_are_warned_of(warehouse, tmp_path):
    def warnings(*wheel):
        return publish([pure_wheel(tmp_path, *wheel)], warehouse.destination, env=TOKEN).stderr

    warnings("core", "0.7.0")
    assert "below the published release 0.7.0" in warnings("core", "0.7.0.dev1")
    assert "warning" not in warnings("core", "0.8.0.dev1")
    warehouse.yanked.add("core-0.7.0-py3-none-any.whl")
    assert "warning" not in warnings("core", "0.7.0.dev2")
    assert "pins core 0.7.0, which is yanked" in warnings("app", "1", "core==0.7.0")


def test_the_reason_for_a_refusal_is_shown(warehouse, tmp_path):
    wheel = pure_wheel(tmp_path, "a", "1", metadata="\nA `broken link\n")
    assert not warehouse.send_with_twine(wheel)
    message = publish([wheel], warehouse.destination, env=TOKEN, code=1).stderr
    assert "400 Bad Request: The server could not" in message and "incorrect. The description failed to" in message

    page = "<html><head><title>\n403 Tom &amp; made-up-token may not</title></head><body>more</body></html>"
    warehouse.handle = lambda request: (403, page, {"Content-Type": "text/html"})
    message = publish([wheel], warehouse.destination, env=TOKEN, code=1).stderr
    assert "403 Forbidden: 403 Tom & *** may not\n" in message

    warehouse.handle = lambda request: (
        (200, '{"value": "x"}') if "github" in request.path else warehouse.answer(request)
    )
    job = {"ACTIONS_ID_TOKEN_REQUEST_URL": f"{warehouse.url}/github", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job-token"}
    assert (
        "Token request failed: no publisher matches" in publish([wheel], warehouse.destination, env=job, code=1).stderr
    )


def test_a_file_that_pypi_may_refuse_goes_first(warehouse, tmp_path):
    tags = ["win32", "manylinux_2_36_loongarch64", "macosx_27_0_arm64"]
    wheels = [pure_wheel(tmp_path, "a", "1", tag=f"py3-none-{tag}") for tag in tags]
    message = publish(wheels, warehouse.destination, "--dry-run").stderr
    assert [f"not known to accept the platform tag {tag}" in message for tag in tags] == [False, True, True]
    assert "not supported" in publish(wheels, warehouse.destination, env=TOKEN, code=1).stderr
    assert not warehouse.files


def test_classifiers_that_cannot_be_checked_are_warned_of(warehouse, tmp_path):
    warehouse.handle = lambda request: (200, "<html>") if request.path == "/pypi" else warehouse.answer(request)
    wheel = pure_wheel(tmp_path, "a", "1", metadata="Classifier: Typing :: Typed\n")
    assert "does not list its classifiers" in publish([wheel], warehouse.destination, env=TOKEN).stderr
    assert list(warehouse.files) == [wheel.name]
