"""The HTTP client, seen through an index that is read by its URL."""

import pytest
from support.indexes import index, publish, stack
from support.programs import wheelyard
from support.web import HANG_UP, Server, self_signed


@pytest.fixture
def serve(tmp_path):
    site = tmp_path / "site"
    publish(stack(tmp_path, "1"), site)
    return lambda request: (200, (site / request.path.lstrip("/")).read_bytes())


def test_credentials_stay_with_their_origin(serve):
    with Server(serve) as storage:

        def redirect(request):
            inner = request.target.removeprefix("/moved")
            return 302, "", {"Location": storage.url + inner if inner != request.target else "/moved" + inner}

        with Server(redirect) as front:
            assert len(index("list", front.url.replace("//", "//user:p%40ss@"))["files"]) == 2
    assert {request.headers["Authorization"] for request in front.requests} == {"Basic dXNlcjpwQHNz"}
    assert {request.headers["Authorization"] for request in storage.requests} == {None}


def test_retries_and_redirects_are_bounded():
    for answer, count, message in [
        (HANG_UP, 2, "(2 attempts)"),
        ((503, "busy", {"Retry-After": "0"}), 2, "503 Service Unavailable: busy"),
        ((403, "no"), 1, "403 Forbidden"),
        ((302, "", {"Location": "/again"}), 11, "redirects more than 10 times"),
        ((302, "", {"Location": "file:///nowhere"}), 1, "must start with http"),
    ]:
        with Server(lambda request, answer=answer: answer) as server:
            url = server.url.replace("//", "//user:hunter2@")
            result = wheelyard("index", "list", url, "-v", env={"WHEELYARD_HTTP_RETRIES": 1}, code=1)
        assert message in result.stderr and "hunter2" not in result.stderr
        assert len(server.requests) == count


def test_tls_is_verified(serve, tmp_path):
    context, certificate = self_signed(tmp_path)
    trusting = {"SSL_CERT_FILE": certificate}
    with Server(serve, context) as server, Server(serve) as plain:
        assert "SSL_CERT_FILE" in wheelyard("index", "list", server.url, code=1).stderr
        assert not server.requests
        assert len(index("list", server.url, env=trusting)["files"]) == 2
        server.handle = lambda request: (302, "", {"Location": plain.url + request.target})
        assert "not encrypted" in wheelyard("index", "list", server.url, env=trusting, code=1).stderr
    assert not plain.requests
