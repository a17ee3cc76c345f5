"""The wheel cache that machines share."""

import hashlib
import itertools
import json
import os
import time

import pytest
from support.stacks import Stack
from support.web import Server


@pytest.fixture
def shared(tmp_path):
    return tmp_path / "shared"


@pytest.fixture
def machine(tmp_path, shared):
    """Builds the same stack in a new folder, with an empty cache of its own."""
    numbers = itertools.count()

    def build(*flags, **variables):
        root = tmp_path / f"machine-{next(numbers)}"
        stack = Stack(root / "stack")
        stack.package("a", script="head -c 600000 /dev/urandom > files/a/noise")
        stack.file(f'[package.a]\npath = "a"\n[cache]\nshared = "{shared}"')
        stack.env = {"WHEELYARD_CACHE_DIR": root / "cache", **variables}
        result = stack.run("--stage", "build", *flags)
        stack.output = result.stdout + result.stderr
        return stack

    return build


def build_entry(shared):
    (path,) = (path for path in shared.glob("v1/*.entry") if '"stage": "build"' in path.read_text())
    return path


def set_build_seconds(shared, seconds):
    path = build_entry(shared)
    body = json.dumps({**json.loads(path.read_text().partition("\n")[2]), "seconds": seconds}, indent=1)
    path.write_text(f"{hashlib.sha256(body.encode()).hexdigest()}\n{body}")


def test_machines_reuse_each_others_builds(machine, shared):
    first = machine()
    set_build_seconds(shared, 7200)
    second = machine()
    assert [second.step(name)["reused"] for name in ("a/build", "a/repair")] == ["shared-cache"] * 2
    assert second.record["wheels"][0]["sha256"] == first.record["wheels"][0]["sha256"]
    assert 3600 < second.step("a/build")["saved_seconds"] < 7200
    assert "shared cache: 1 build reused, which saved" in second.output
    assert len(second.cached()) == 2

    record = build_entry(shared).with_suffix(".fetch")
    assert json.loads(record.read_text())["seconds"] > 0
    record.write_text(json.dumps({"seconds": 9000, "time": int(time.time())}))
    slow = machine()
    assert slow.did() == ["a"] and "so it is made here" in slow.step("a/build")["warnings"][0]
    record.write_text(json.dumps({"seconds": 9000, "time": int(time.time()) - 2 * 86400}))
    assert machine().did() == []


def test_pull_requests_only_read(machine, shared):
    machine(GITHUB_EVENT_NAME="pull_request")
    machine("--set", "cache.read-only=true")
    assert not shared.exists()
    machine()
    before = sorted(shared.rglob("*"))
    assert machine(GITHUB_EVENT_NAME="pull_request").did() == []
    assert sorted(shared.rglob("*")) == before


def test_damage_is_a_miss_and_is_mended(machine, shared):
    machine()
    for wheel in shared.glob("v1/*.whl"):
        wheel.write_bytes(wheel.read_bytes()[::-1])
    mender = machine()
    assert mender.did() == ["a"] and "damaged" in mender.step("a/build")["warnings"][0]
    assert machine().did() == []


def in_bucket(machine, server):
    return machine(
        "--set",
        "cache.shared=s3://bucket",
        "--set",
        f"cache.endpoint={server.url}",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


def test_an_unreachable_cache_costs_one_warning(machine):
    with Server(lambda request: (403, "")) as server:
        stack = in_bucket(machine, server)
    assert stack.did() == ["a"] and len(server.requests) == 1
    assert "the shared cache is not used" in stack.step("a/build")["warnings"][0]


def test_a_public_bucket_need_not_tell_which_keys_are_missing(machine, shared):
    machine()

    def serve(request):
        path = shared / request.path.removeprefix("/bucket/")
        return (200, path.read_bytes()) if path.exists() else (403, "<Error><Code>AccessDenied</Code></Error>")

    with Server(serve) as server:
        assert in_bucket(machine, server).step("a/build")["reused"] == "shared-cache"


def test_a_slow_fetch_is_given_up(machine, shared):
    machine()
    set_build_seconds(shared, 0.01)

    def serve_slowly(request):
        path = shared / request.path.removeprefix("/bucket/")
        if request.method == "GET" and path.suffix == ".whl":
            time.sleep(5.1)
        return (200, "") if request.method == "PUT" else (200, path.read_bytes()) if path.exists() else (404, "")

    with Server(serve_slowly) as server:
        stack = in_bucket(machine, server)
    assert stack.did() == ["a"] and stack.step("a/build")["saved_seconds"] < -5
    (record,) = (request for request in server.requests if request.method == "PUT" and request.path.endswith(".fetch"))
    assert json.loads(record.body)["seconds"] > 5


def test_the_least_recently_used_wheels_go_beyond_the_limit(machine, shared):
    def build(name, *flags):
        return machine("--set", f"build.env.NAME={name}", *flags).did()

    def age(days):
        for path in shared.glob("v1/*"):
            os.utime(path, (path.stat().st_mtime - days * 86400,) * 2)

    for name in ("used", "unused"):
        build(name)
        age(2)
    two_builds = sum(path.stat().st_size for path in shared.glob("v1/*.whl"))
    abandoned, arriving, strangers = (shared / f"v1/{stem}.whl" for stem in ("a" * 64, "b" * 64, "p-1-py3-none-any"))
    abandoned.write_text("")
    strangers.write_text("")
    age(2)
    arriving.write_text("")
    assert build("used") == []
    assert build("new", "--set", f"cache.shared-max-size={two_builds + 100_000}B") == ["a"]
    assert sum(path.stat().st_size for path in shared.glob("v1/*.whl")) <= two_builds + 100_000
    assert arriving.exists() and strangers.exists() and not abandoned.exists()
    assert [build(name) for name in ("used", "new", "unused")] == [[], [], ["a"]]
