"""Publishing to a real S3 server, directly and through proxies that inject faults."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import threading
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.indexes import (
    ISOLATED,
    assert_every_offer_installs,
    index,
    install,
    publish,
    pure_wheel,
    stack,
    statuses,
    versions,
)
from support.programs import PROGRAM, run, wheelyard
from support.s3 import BUCKET, KEY_ID, SECRET, prefix_of, seaweedfs
from support.sdists import make_sdist
from support.stacks import Stack
from support.web import HANG_UP
from support.wheels import make_wheel


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def web(s3):
    """Gives the URL at which installers read a location."""
    with s3.website() as server:
        yield lambda location: f"{server.url}/{prefix_of(location)[:-1]}"


@pytest.fixture(autouse=True)
def settings(s3, monkeypatch):
    for name, value in s3.variables().items():
        monkeypatch.setenv(name, value)


def new_location():
    return f"s3://{BUCKET}/{os.urandom(4).hex()}/cpu"


@pytest.fixture
def site():
    return new_location()


@pytest.fixture(scope="module")
def big_wheel(tmp_path_factory):
    return make_wheel(
        tmp_path_factory.mktemp("big"),
        {"data": os.urandom(1 << 20) * 33},
        "big",
        "1+cpu",
        "py3-none-any",
        compression=zipfile.ZIP_STORED,
    )


def s3_error(status, code):
    return status, f"<Error><Code>{code}</Code><Message>injected</Message></Error>"


def unfinished_uploads(s3, site):
    return s3.client.list_multipart_uploads(Bucket=BUCKET, Prefix=prefix_of(site)).get("Uploads", [])


def stored(s3, site, key):
    return s3.client.get_object(Bucket=BUCKET, Key=prefix_of(site) + key)["Body"].read()


def is_part(request):
    return "partNumber" in request.query and request.path.endswith(".whl")


def is_completion(request):
    return request.method == "POST" and "uploadId" in request.query


def assert_sound(site, web, expected):
    assert index("verify", site, "--deep")["warnings"] == []
    assert versions(web(site), "app") == versions(web(site), "core") == sorted(expected)


def test_installers_read_the_bucket(s3, web, site, tmp_path):
    wheels = stack(tmp_path, "1+cpu")
    with s3.proxy() as proxy:
        publish(wheels, site, "--endpoint", proxy.url, "--acl", "public-read")
    assert all(request.headers["x-amz-acl"] == "public-read" for request in proxy.requests if request.method == "PUT")
    for tool in ("pip", "uv"):
        assert install(tool, web(site), tmp_path / tool, "app") == ["app-1+cpu", "core-1+cpu"]

    (tmp_path / "pyproject.toml").write_text('[project]\nname = "user"\nversion = "1"\ndependencies = ["app"]\n')
    run("uv", "lock", "--no-cache", "--default-index", web(site), cwd=tmp_path, env=ISOLATED)
    locked = set(re.findall(r'hash = "sha256:(\w+)"', (tmp_path / "uv.lock").read_text()))
    assert locked == {file["sha256"] for file in index("list", site)["files"]}

    forever = "public, max-age=31536000, immutable"
    for key, expected in {
        "app-1+cpu-py3-none-any.whl": ("application/octet-stream", forever),
        "app-1+cpu-py3-none-any.whl.metadata": ("text/plain; charset=utf-8", forever),
        "app/index.html": ("text/html; charset=utf-8", "no-cache"),
        "app/index.json": ("application/vnd.pypi.simple.v1+json", "no-cache"),
    }.items():
        head = s3.client.head_object(Bucket=BUCKET, Key=prefix_of(site) + key)
        assert (head["ContentType"], head["CacheControl"]) == expected
    assert statuses(wheels, site) == ["present", "present"]
    assert "other content" in publish(stack(tmp_path, "1+cpu", "# other"), site, code=1).stderr


def test_a_public_index_stays_public(s3, site, tmp_path):
    """SeaweedFS keeps ACLs only outside folders, and none that comes with an object, so the proxy keeps them."""
    documents, acls = {}, {}
    for acl in ("public-read", "private"):
        s3.client.put_object(Bucket=BUCKET, Key=acl)
        s3.client.put_object_acl(Bucket=BUCKET, Key=acl, ACL=acl)
        url = s3.client.generate_presigned_url("get_object_acl", {"Bucket": BUCKET, "Key": acl})
        with urllib.request.urlopen(url) as response:
            documents[acl] = response.read()

    def keep_acls(request, send):
        if "acl" in request.query and request.path in acls:
            return 200, documents[acls[request.path]]
        if request.method == "PUT":
            acls[request.path] = request.headers["x-amz-acl"] or "private"
        return send()

    def acls_sent(*command):
        with s3.proxy(keep_acls) as proxy:
            wheelyard(*command, "--endpoint", proxy.url)
        return {request.headers["x-amz-acl"] for request in proxy.requests if request.method == "PUT"}

    acls_sent("publish", *stack(tmp_path, "1"), "--to", site, "--acl=public-read")
    assert acls_sent("publish", *stack(tmp_path, "2"), "--to", site) == {"public-read"}
    assert acls_sent("index", "prune", site, "--keep=1") == {"public-read"}
    assert acls_sent("index", "yank", site, "app", "--acl=private") == {"private"}
    assert acls_sent("index", "yank", site, "app", "--undo") == {None}

    channel = new_location()
    app, core = wheelyard("conda", *stack(tmp_path, "1"), "-w", tmp_path).stdout.splitlines()
    acls_sent("publish", core, "--to", channel, "--acl=public-read")
    assert acls_sent("publish", app, "--to", channel) == {"public-read"}
    assert len(json.loads(stored(s3, channel, "noarch/repodata.json"))["packages.conda"]) == 2


def test_every_verb_on_an_adopted_bucket(s3, web, site, tmp_path):
    for wheel in stack(tmp_path, "1+cpu") + stack(tmp_path, "2+cpu"):
        s3.client.put_object(Bucket=BUCKET, Key=prefix_of(site) + wheel.name, Body=wheel.read_bytes())

    def in_pages_of_two(request, send):
        if "list-type" in request.query:
            request.target += "&max-keys=2"
            del request.headers["Authorization"], request.headers["X-Amz-Content-Sha256"], request.headers["X-Amz-Date"]
        return send()

    with s3.proxy(in_pages_of_two) as proxy:
        assert len(index("rebuild", site, "--endpoint", proxy.url)["adopted"]) == 4
    assert any("continuation-token" in request.query for request in proxy.requests)
    publish(stack(tmp_path, "3+cpu"), site)
    index("rollback", site, "1")
    index("yank", site, "app==1")
    stable = new_location()
    index("promote", web(site), "app==2", "--to", stable)
    assert_sound(stable, web, ["2+cpu"])
    assert len(index("prune", site, "--keep", "1", "--grace", "0")["deleted"]) == 4
    assert [key for key in s3.keys(site) if key.endswith(".whl")] == [
        "app-2+cpu-py3-none-any.whl",
        "core-2+cpu-py3-none-any.whl",
    ]
    assert_sound(site, web, ["2+cpu"])


def test_sixteen_publishers_at_once(web, site, tmp_path):
    names = [f"1.{n}" for n in range(16)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda version: publish(stack(tmp_path, version), site), names))
    assert_sound(site, web, names)
    assert install("uv", web(site), tmp_path / "t", "app") == ["app-1.15", "core-1.15"]


@pytest.mark.parametrize("held", ["_wheelyard/state.json", "core/index.html"])
def test_a_slow_writer_undoes_nothing(held, s3, web, site, tmp_path):
    publish(stack(tmp_path, "1"), site)
    overtaken = []

    def overtake(request, send):
        if request.method == "PUT" and request.path.endswith(held) and not overtaken:
            overtaken.append(publish(stack(tmp_path, "3"), site))
        return send()

    with s3.proxy(overtake) as proxy:
        publish(stack(tmp_path, "2"), site, "--endpoint", proxy.url)
    assert overtaken
    assert_sound(site, web, "123")


def test_a_pruner_spares_what_was_pinned_meanwhile(s3, web, site, tmp_path):
    publish([pure_wheel(tmp_path, "core", version) for version in "12"], site)

    def overtake(request, send):
        if request.method == "PUT" and request.path.endswith("state.json"):
            publish([pure_wheel(tmp_path, "app", "1", "core==1")], site)
        return send()

    with s3.proxy(overtake) as proxy:
        assert index("prune", site, "--keep", "1", "--grace", "0", "--endpoint", proxy.url)["unlisted"] == []
    assert install("uv", web(site), tmp_path / "t", "app") == ["app-1", "core-1"]


def publish_until_killed(s3, files, site, is_fatal, how=signal.SIGKILL):
    """Signals the publisher once the server has done the first request that `is_fatal`. Returns the exit code."""
    lock = threading.Lock()
    signalled = []

    def intercept(request, send):
        with lock:
            if signalled and how == signal.SIGKILL:
                return HANG_UP
            answer = send()
            if not signalled and is_fatal(request):
                signalled.append(process.send_signal(how))
                return HANG_UP
            return answer

    with s3.proxy(intercept) as proxy:
        with lock:
            command = [PROGRAM, "publish", *files, "--to", site, "--endpoint", proxy.url]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return process.wait()


def test_a_kill_at_each_write(s3, web, tmp_path):
    for fatal in range(1, 50):
        site = new_location()
        publish(stack(tmp_path, "1"), site)
        writes = iter(range(1, 1000))
        code = publish_until_killed(
            s3,
            stack(tmp_path, "2"),
            site,
            lambda request: request.method in ("PUT", "DELETE") and next(writes) == fatal,  # noqa: B023
        )
        assert code in (0, -9)
        assert install("uv", web(site), tmp_path / f"t{fatal}", "app") in (["app-1", "core-1"], ["app-2", "core-2"])
        assert set(versions(web(site), "app")) <= set(versions(web(site), "core"))
        publish(stack(tmp_path, "2"), site)
        assert_sound(site, web, "12")
        if code == 0:
            break
    assert 12 < fatal < 49


def test_a_publisher_finishes_the_pages_of_a_dead_one(s3, web, site, tmp_path):
    app, core = stack(tmp_path, "1")
    publish_until_killed(s3, [core], site, lambda request: request.method == "PUT" and "state.json" in request.path)
    assert versions(web(site), "core") == []
    publish([app], site)
    assert_every_offer_installs(web(site), tmp_path)
    assert_sound(site, web, "1")


@pytest.mark.parametrize("fault", [500, 503, 429, 409, "request cut", "reply lost", "body cut"])
def test_every_request_fails_once(fault, s3, web, site, tmp_path):
    publish(stack(tmp_path, "1"), site)
    seen = set()

    def fail_once(request, send):
        kind = (request.method, request.path, request.headers["If-Match"], request.headers["If-None-Match"])
        if kind in seen or (fault == 409 and not any(kind[2:])) or (fault == "body cut" and request.method != "GET"):
            return send()
        seen.add(kind)
        if fault == "body cut":
            status, body, headers = send()
            return status, body[: len(body) // 2], headers
        if fault == "reply lost":
            send()
        if isinstance(fault, str):
            return HANG_UP
        return *s3_error(fault, "ConditionalRequestConflict" if fault == 409 else "SlowDown"), {"Retry-After": "0"}

    with s3.proxy(fail_once) as proxy:
        result = json.loads(publish(stack(tmp_path, "2"), site, "--json", "--endpoint", proxy.url).stdout)
    assert (result["change"], [file["status"] for file in result["files"]]) == (2, ["added", "added"])
    assert_sound(site, web, "12")


@pytest.mark.parametrize("broken", ["core-2-py3-none-any.whl", "state.json", "core/index.html"])
def test_a_wheel_stays_unlisted_while_its_pin_fails(broken, s3, web, site, tmp_path):
    publish(stack(tmp_path, "1"), site)

    def fail(request, send):
        return s3_error(503, "SlowDown") if request.method == "PUT" and request.path.endswith(broken) else send()

    with s3.proxy(fail) as proxy:
        result = publish(stack(tmp_path, "2"), site, "--endpoint", proxy.url, env={"WHEELYARD_HTTP_RETRIES": 1}, code=1)
    assert broken in result.stderr and "SlowDown" in result.stderr
    assert versions(web(site), "app") == ["1"]
    publish(stack(tmp_path, "2"), site)
    assert_sound(site, web, "12")


@pytest.mark.parametrize("ignored", ["If-Match", "If-None-Match"])
def test_a_server_that_ignores_conditions_is_detected(ignored, s3, site, tmp_path):
    def ignore(request, send):
        return (200, "") if request.method == "PUT" and request.headers[ignored] else send()

    with s3.proxy(ignore) as proxy:
        assert (
            "ignores conditional writes" in publish(stack(tmp_path, "1"), site, "--endpoint", proxy.url, code=1).stderr
        )
    assert set(s3.keys(site)) <= {"_wheelyard/probe"}


@pytest.mark.parametrize("fault", ["lost reply", "conflict", "error in a 200", "empty 200"])
def test_multipart_upload(fault, big_wheel, s3, site):
    faults = [fault]

    def spoil_completion(request, send):
        if not is_completion(request) or not request.path.endswith(".whl") or not faults:
            return send()
        faults.clear()
        if fault == "lost reply":
            return send() and HANG_UP
        if fault == "empty 200":
            return 200, " "
        return s3_error(409, "ConditionalRequestConflict") if fault == "conflict" else s3_error(200, "InternalError")

    with s3.proxy(spoil_completion) as proxy:
        assert statuses([big_wheel], site, "--endpoint", proxy.url) == ["added"]
    assert {request.query.get("partNumber") for request in proxy.requests} == {None, "1", "2", "3"}
    assert stored(s3, site, big_wheel.name) == big_wheel.read_bytes()
    assert not faults and not unfinished_uploads(s3, site)


def test_a_large_wheel_is_hashed_while_it_is_sent_and_a_rerun_moves_nothing(big_wheel, s3, site, tmp_path):
    def outcome(wheel, *flags):
        (file,) = json.loads(publish([wheel], site, "--json", *flags).stdout)["files"]
        return file["status"], file["sha256"]

    digest = hashlib.sha256(big_wheel.read_bytes()).hexdigest()
    assert outcome(big_wheel, "--dry-run") == outcome(big_wheel) == ("added", digest)
    index("verify", site, "--deep")
    with s3.proxy() as proxy:
        assert outcome(big_wheel, "--endpoint", proxy.url) == ("present", digest)
    assert {request.method for request in proxy.requests if request.path.endswith(".whl")} == {"HEAD"}

    other = Path(shutil.copy(big_wheel, tmp_path))
    with zipfile.ZipFile(other, "a") as archive:
        archive.comment = b"other"
    assert "other content" in publish([other], site, code=1).stderr
    assert "both named" in publish([big_wheel, other], new_location(), code=1).stderr
    s3.client.put_object(Bucket=BUCKET, Key=prefix_of(site) + big_wheel.name, Body=b"cut")
    assert "does not have the SHA-256 that is listed" in publish([big_wheel], site, code=1).stderr


def test_a_large_wheel_that_a_dead_publisher_left_is_listed_by_the_rerun(big_wheel, s3, site):
    assert publish_until_killed(s3, [big_wheel], site, lambda request: request.path.endswith(".metadata")) == -9
    with s3.proxy() as proxy:
        assert statuses([big_wheel], site, "--endpoint", proxy.url) == ["added"]
    assert not any(map(is_part, proxy.requests)) and index("verify", site, "--deep")["files"] == 1


def test_bytes_that_are_damaged_on_the_way_are_sent_again(big_wheel, s3, web, site, tmp_path):
    """SeaweedFS compares neither the signed SHA-256 nor x-amz-checksum-crc32, but it does compare Content-MD5."""
    damaged = set()

    def damage_once(request, send):
        if request.method == "PUT" and request.target not in damaged:
            damaged.add(request.target)
            request.body = request.body[:-1] + bytes([request.body[-1] ^ 1])
        return send()

    with s3.proxy(damage_once) as proxy:
        publish([big_wheel, *stack(tmp_path, "1")], site, "--endpoint", proxy.url)
    assert sum(map(is_part, proxy.requests)) == 6
    assert_sound(site, web, "1")


def test_of_two_large_wheels_under_one_name_the_first_stays(big_wheel, s3, site, tmp_path):
    other = pure_wheel(tmp_path, "big", "1+cpu")

    def overtake(request, send):
        if request.method in ("PUT", "POST") and request.path.endswith(".whl") and not (tmp_path / "done").exists():
            (tmp_path / "done").touch()
            publish([other], site)
        return send()

    with s3.proxy(overtake) as proxy:
        assert "other content" in publish([big_wheel], site, "--endpoint", proxy.url, code=1).stderr
    assert stored(s3, site, other.name) == other.read_bytes() and not unfinished_uploads(s3, site)


@pytest.mark.parametrize(
    "answer",
    [(200, "<CompleteMultipartUploadResult/>"), s3_error(501, "NotImplemented"), s3_error(404, "NoSuchUpload")],
)
def test_a_file_goes_whole_where_parts_cannot_be_conditional(answer, big_wheel, s3, site):
    with s3.proxy(lambda request, send: answer if is_completion(request) else send()) as proxy:
        publish([big_wheel], site, "--endpoint", proxy.url)
    (put,) = (request for request in proxy.requests if request.method != "HEAD" and request.path.endswith(".whl"))
    assert put.headers["If-None-Match"] == "*" and stored(s3, site, big_wheel.name) == big_wheel.read_bytes()


@pytest.mark.parametrize("size", ["small", "large"])
def test_a_wheel_that_is_rewritten_meanwhile_is_not_published(size, big_wheel, s3, site, tmp_path):
    wheel = pure_wheel(tmp_path, "a", "1") if size == "small" else Path(shutil.copy(big_wheel, tmp_path))

    def rewrite(request, send):
        if request.path.endswith("probe"):
            with wheel.open("r+b") as file:
                file.seek(10)  # the time in the first local header, which no check of the wheel compares
                file.write(b"\1\1")
        return send()

    with s3.proxy(rewrite) as proxy:
        assert "changed while it was being" in publish([wheel], site, "--endpoint", proxy.url, code=1).stderr
    assert s3.keys(site) == ["_wheelyard/probe"] and not unfinished_uploads(s3, site)


def test_a_page_in_place_of_a_listing_unlists_nothing(s3, web, site, tmp_path):
    publish(stack(tmp_path, "1"), site)
    with s3.proxy(lambda request, send: (200, "<html></html>") if "list-type" in request.query else send()) as proxy:
        assert "no listing" in wheelyard("index", "rebuild", site, "--endpoint", proxy.url, code=1).stderr
    assert_sound(site, web, "1")


def test_a_large_upload_is_not_completed_if_any_wheel_is_malformed(big_wheel, s3, site, tmp_path):
    malformed = pure_wheel(tmp_path, "a", "1").rename(tmp_path / "a-1-py3-none-win32.whl")
    assert "not fit to publish" in publish([big_wheel, malformed], site, code=1).stderr
    assert s3.keys(site) == ["_wheelyard/probe"] and not unfinished_uploads(s3, site)


def test_abandoned_uploads_are_freed(big_wheel, s3, site, tmp_path):
    publish(stack(tmp_path, "1"), site)
    assert publish_until_killed(s3, [big_wheel], site, is_part, signal.SIGINT) == 130
    assert not unfinished_uploads(s3, site)

    publish_until_killed(s3, [big_wheel], site, is_part)
    assert len(unfinished_uploads(s3, site)) == 1
    assert index("prune", site, "--keep", "1", "--grace", "0")["aborted_uploads"] == 1

    publish_until_killed(s3, [big_wheel], site, is_part)
    assert len(unfinished_uploads(s3, site)) == 1
    publish([big_wheel], site)
    assert not unfinished_uploads(s3, site)


def test_requests_do_not_grow_with_the_index(s3, tmp_path):
    counts = []
    for projects in (1, 30):
        site = new_location()
        publish([*stack(tmp_path, "1"), *(pure_wheel(tmp_path, f"p{n}", "1") for n in range(projects))], site)
        with s3.proxy() as proxy:
            publish(stack(tmp_path, "2"), site, "--endpoint", proxy.url)
        counts.append(len(proxy.requests))
    assert counts[0] == counts[1] < 40


def test_errors_name_the_cause_and_no_secret(site, tmp_path):
    wheels = stack(tmp_path, "1")
    wrong = publish(wheels, site, "-v", env={"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, code=1).stderr
    assert "403" in wrong and "check the credentials" in wrong and "wrong-secret" not in wrong
    anonymous = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    assert "no AWS credentials were found" in publish(wheels, site, env=anonymous, code=1).stderr
    assert "create the bucket" in wheelyard("index", "list", "s3://absent/x", code=1).stderr
    publish(wheels, site)
    assert len(index("list", site, env=anonymous)["files"]) == 2


def test_a_profile_signs_for_the_real_server(site, tmp_path):
    (tmp_path / "config").write_text("[profile ci]\nregion = eu-west-1\n")
    (tmp_path / "keys").write_text(f"[ci]\naws_access_key_id={KEY_ID}\naws_secret_access_key = {SECRET}\n")
    variables = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None, "AWS_PROFILE": "ci"}
    variables |= {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "keys"}
    assert statuses(stack(tmp_path, "1"), site, env=variables) == ["added", "added"]


def test_a_stack_caches_and_publishes_in_the_bucket(s3, web, site, tmp_path):
    for name in ("first", "second"):
        machine = Stack(tmp_path / name)
        machine.package("core")
        machine.file(f'[package.core]\npath = "core"\n[cache]\nshared = "{site}/cache"\n[publish.out]\nto = "{site}"')
        flags = ["--publish"] if name == "first" else ["--lock", "last-green"]
        machine.run(*flags, env={"WHEELYARD_CACHE_DIR": tmp_path / f"{name}-cache"})
    assert machine.step("core/build")["reused"] == "shared-cache"
    machine.package("core", "changed = True")
    machine.run("--set", "cache.shared-max-size=1B", env={"WHEELYARD_CACHE_DIR": tmp_path / "second-cache"})
    assert sum(key.endswith(".whl") for key in s3.keys(f"{site}/cache")) == 1
    assert install("uv", web(site), tmp_path / "t", "core") == ["core-1.0"]


@pytest.mark.parametrize("kind", ["wheel", "conda"])
def test_a_twin_that_is_listed_meanwhile_counts_as_published(kind, s3, site, tmp_path):
    """Two machines have built other bytes from one lock. The first finishes as the second looks for its claim."""
    machines = [Stack(tmp_path / name) for name in ("first", "second")]
    text = f'[package.a]\npath = "a"\nconda.enabled = true\n[publish.out]\nto = "{site}"\nkind = "{kind}"'
    for machine in machines:
        machine.package("a", script="head -c 8 /dev/urandom > files/a/noise")
        machine.file(text)
        machine.env["WHEELYARD_CACHE_DIR"] = machine.root.with_suffix(".cache")
        machine.run()

    def publish_through(machine, intercept, **options):
        with s3.proxy(intercept) as proxy:
            machine.run("--stage=publish", "--publish", env={"AWS_ENDPOINT_URL": proxy.url}, **options)

    def refuse_to_list(request, send):
        lists = request.method == "PUT" and request.path.endswith(("state.json", "repodata.json"))
        return s3_error(403, "AccessDenied") if lists else send()

    def finish_the_first(request, send):
        if "/uploads/" in request.path and unfinished:
            publish_through(unfinished.pop(), lambda request, send: send())
        return send()

    publish_through(machines[0], refuse_to_list, code=1)
    unfinished = machines[:1]
    publish_through(machines[1], finish_the_first)
    assert not unfinished and machines[1].step("publish:out")["reasons"] == ["already published"]


def test_an_sdist_is_served_as_it_is(s3, site, web, tmp_path):
    sdist = make_sdist(tmp_path, "core", "1+cpu")
    publish([sdist], site)
    head = s3.client.head_object(Bucket=BUCKET, Key=prefix_of(site) + sdist.name)
    assert "immutable" in head["CacheControl"] and "ContentEncoding" not in head
    assert install("uv", web(site), tmp_path / "target", "core") == ["core-1+cpu"]
    assert not index("verify", site, "--deep")["errors"]
