"""`wheelyard publish` to a folder."""

import hashlib
import io
import json
import os
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.indexes import (
    assert_every_offer_installs,
    index,
    install,
    links,
    publish,
    pure_wheel,
    stack,
    statuses,
    versions,
)
from support.programs import run, wheelyard
from support.web import Server
from support.wheels import dist_info, make_wheel, only_wheel


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_installers_take_the_set(tool, site, tmp_path):
    publish(stack(tmp_path, "1.0+cpu"), site)
    assert install(tool, site, tmp_path / "a", "app") == ["app-1.0+cpu", "core-1.0+cpu"]


def test_pages_carry_all_that_the_standards_offer(site, tmp_path):
    wheel = pure_wheel(tmp_path, "My-Lib", "1+cpu", metadata="Requires-Python: >=3.9, <4\n")
    publish([wheel], site)
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    metadata = dist_info(wheel, "METADATA").encode()
    metadata_digest = hashlib.sha256(metadata).hexdigest()
    assert (site / f"{wheel.name}.metadata").read_bytes() == metadata
    assert links(site) == {"my-lib": {"href": "my-lib/"}}

    link = links(site, "my-lib")[wheel.name]
    time = link.pop("data-upload-time")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", time)
    url = "../My_Lib-1%2Bcpu-py3-none-any.whl"
    assert link == {
        "href": f"{url}#sha256={digest}",
        "data-requires-python": ">=3.9,<4",
        "data-core-metadata": f"sha256={metadata_digest}",
        "data-dist-info-metadata": f"sha256={metadata_digest}",
        "data-size": str(wheel.stat().st_size),
    }
    page = json.loads((site / "my-lib/index.json").read_text())
    assert (page["meta"]["api-version"], page["name"], page["versions"]) == ("1.1", "my-lib", ["1+cpu"])
    assert page["files"] == [
        {
            "filename": wheel.name,
            "url": url,
            "hashes": {"sha256": digest},
            "core-metadata": {"sha256": metadata_digest},
            "size": wheel.stat().st_size,
            "upload-time": time,
            "requires-python": ">=3.9,<4",
        }
    ]


def test_files_never_change(site, tmp_path):
    first = stack(tmp_path / "a", "1")
    assert statuses(first, site) == ["added", "added"]
    assert statuses(first, site) == ["present", "present"]
    other = [pure_wheel(tmp_path / "b", "core", "1", content="# other"), pure_wheel(tmp_path / "b", "extra", "1")]
    assert "core-1-py3-none-any.whl is already there with other content" in publish(other, site, code=1).stderr
    assert not (site / other[1].name).exists()
    assert statuses(other, site, "--on-existing", "skip") == ["skipped", "added"]
    assert (site / first[1].name).read_bytes() == first[1].read_bytes()
    respelled = pure_wheel(tmp_path / "c", "Core", "1.0")
    assert "as core-1-py3-none-any.whl" in publish([respelled], site, code=1).stderr
    assert "only Anaconda" in publish(other, site, "--on-existing", "overwrite", code=2).stderr


def test_dry_run_writes_nothing(site, tmp_path):
    result = publish(stack(tmp_path, "1"), site, "--dry-run")
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["add", "app-1-py3-none-any.whl"],
        ["add", "core-1-py3-none-any.whl"],
    ]
    assert not site.exists()


def test_a_pin_must_resolve_for_each_python_and_platform(site, tmp_path):
    publish([pure_wheel(tmp_path, "core", "1", tag="cp311-cp311-win_amd64")], site)
    for version, tag, fault in [
        ("2", "cp311-cp311-win_amd64", "requires core==2, but no such version is listed"),
        ("1", "cp312-cp312-win_amd64", "has no wheel for cp312 on win_amd64"),
        ("1", "cp311-cp311-win_amd64.win_arm64", "has no wheel for cp311 on win_arm64"),
    ]:
        wheel = pure_wheel(tmp_path, "app", "1", f"core=={version}", tag=tag)
        assert fault in publish([wheel], site, code=1).stderr
        assert not (site / wheel.name).exists()
    elsewhere = pure_wheel(tmp_path, "app", "1", "core==1", "other==1+cpu", tag="cp311-cp311-win_amd64")
    assert "other==1+cpu is pinned, but is no project of this index" in publish([elsewhere], site).stderr


def test_malformed_wheels_are_refused(site, tmp_path):
    good = pure_wheel(tmp_path, "good", "1")
    retagged = pure_wheel(tmp_path, "a", "1").rename(tmp_path / "a-1-py3-none-win32.whl")
    padded = pure_wheel(tmp_path, "b", "1")
    with zipfile.ZipFile(padded, "a") as archive:
        archive.writestr("late.py", "")
    cut = pure_wheel(tmp_path, "c", "1")
    cut.write_bytes(cut.read_bytes()[:-30])
    for wheel, fault in [
        (retagged, "but WHEEL has 'py3-none-any'"),
        (padded, "RECORD does not list late.py"),
        (cut, cut.name),
        (pure_wheel(tmp_path, "d", "1", "x >= <b>"), "invalid requirement"),
        (pure_wheel(tmp_path, "e", "1", metadata='Requires-Python: "><script>\n'), "invalid version specifier"),
    ]:
        assert fault in publish([good, wheel], site, code=1).stderr
    assert not site.exists()


def rezipped(content, prefix=b"", hidden=False, streamed=False, zip64=False, comment=b""):
    out = io.BytesIO()
    out.write(prefix)
    target = SimpleNamespace(write=out.write, flush=out.flush) if streamed else out
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for number, name in enumerate(old.namelist()):
            with new.open(name, "w", force_zip64=zip64) as member:
                member.write(old.read(name))
            if hidden and number == 0:
                new.writestr("removed.py", "")
                new.filelist.pop()
        new.comment = comment
    return out.getvalue()


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 8]) + content[at + 1 :]


def with_zip64_sizes(content):
    """Older releases of Python 3.11 leave the real sizes in the 32-bit fields too, so these are set here."""
    new = rezipped(content, zip64=True)
    return new[:18] + b"\xff" * 8 + new[26:]


FRAMINGS = {
    "comment": (lambda whole: rezipped(whole, comment=b"text"), None),
    "descriptors": (lambda whole: rezipped(whole, streamed=True), None),
    "zip64": (lambda whole: rezipped(whole, zip64=True), None),
    "zip64 descriptors": (lambda whole: rezipped(whole, streamed=True, zip64=True), None),
    "padded": (lambda whole: whole + bytes(9), None),
    "method": (lambda whole: flipped(whole, 8), "another compression method"),
    "crc": (lambda whole: flipped(whole, 14), "another CRC or size"),
    "size": (lambda whole: flipped(whole, 22), "another CRC or size"),
    "zip64 size": (lambda whole: flipped(with_zip64_sizes(whole), 30 + len("a.py") + 4), "another CRC or size"),
    "descriptor": (
        lambda whole: flipped(new := rezipped(whole, streamed=True), new.index(b"PK\7\10") + 4),
        "its data descriptor",
    ),
    "prefix": (lambda whole: rezipped(whole, prefix=b"#!/bin/sh\n"), "starts with 10 bytes"),
    "removed member": (lambda whole: rezipped(whole, hidden=True), "that no member holds"),
    "suffix": (lambda whole: whole + b"text", "after its end record"),
    "twice": (lambda whole: whole + whole, "after its end record"),
}


@pytest.mark.parametrize("name", FRAMINGS)
def test_an_archive_is_refused_just_if_uv_refuses_it(name, site, tmp_path):
    """uv reads a wheel from its start as it arrives, where pip goes by the central directory."""

    def uv_takes(wheel):
        target = tmp_path / os.urandom(4).hex()
        with Server(lambda request: (200, wheel.read_bytes())) as server:
            return install("uv", tmp_path, target, f"{server.url}/{wheel.name}", source="--find-links", code=None) != []

    change, fault = FRAMINGS[name]
    wheel = pure_wheel(tmp_path / "in", "a", "1")
    wheel.write_bytes(change(wheel.read_bytes()))
    assert uv_takes(wheel) == (fault is None)
    if fault:
        assert fault in publish([wheel], site, code=1).stderr and fault in wheelyard("check", wheel, code=1).stdout
        wheelyard("edit", wheel, "-w", tmp_path / "out")
        wheel = only_wheel(tmp_path / "out")
        assert uv_takes(wheel)
    publish([wheel], site)


def test_false_tags_are_refused(site, tmp_path):
    (tmp_path / "e.c").write_text("#include <pthread.h>\nint f(pthread_t t) { return pthread_join(t, 0); }")
    run("gcc", "-shared", "-fPIC", "e.c", "-o", "e.so", cwd=tmp_path)
    wheel = make_wheel(tmp_path, {"e.so": tmp_path / "e.so"}, tag=f"py3-none-manylinux_2_31_{os.uname().machine}")
    message = publish([wheel], site, code=1).stderr
    assert "e.so" in message and "pthread_join" in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "https://127.0.0.1/simple"], "cannot publish to"),
        (["--to", ""], "cannot publish to"),
        (["--to", "s3:/bucket/prefix"], "cannot publish to"),
        (["--to", "anaconda:owner"], "cannot publish to"),
        (["--to", "testpypi"], "cannot publish to"),
        (["--to", "s3://"], "not the address of a bucket"),
        (["--to", "site", "--acl", "public-read"], "--acl is for buckets"),
        (["--to", "site", "--max-size", "1GB"], "only for pypi"),
        (["notes.txt", "--to", "site"], "is not a wheel, an sdist or a conda package"),
    ],
)
def test_bad_usage(flags, message, tmp_path):
    assert message in wheelyard("publish", pure_wheel(tmp_path, "a", "1"), *flags, cwd=tmp_path, code=2).stderr


def test_pages_of_another_tool_are_not_overwritten(site, tmp_path):
    for page in ("core/index.html", "index.html"):
        (site / page).parent.mkdir(parents=True, exist_ok=True)
        (site / page).write_text("theirs")
        assert "index rebuild" in publish(stack(tmp_path, "1"), site, code=1).stderr
        assert (site / page).read_text() == "theirs"


def test_sixteen_publishers_and_a_pruner_at_once(site, tmp_path):
    publish(stack(tmp_path, "0"), site)
    with ThreadPoolExecutor(17) as pool:
        jobs = [pool.submit(publish, stack(tmp_path, f"1.{n}"), site) for n in range(16)]
        jobs.append(pool.submit(index, "prune", site, "--keep", "16", "--grace", "0"))
        for job in jobs:
            job.result()
    index("prune", site, "--keep", "16", "--grace", "0")
    assert versions(site, "app") == versions(site, "core") == sorted(f"1.{n}" for n in range(16))
    assert index("verify", site, "--deep")["warnings"] == []
    assert len(list((site / "_wheelyard/projects").iterdir())) == 2


@pytest.fixture(scope="module")
def killer(tmp_path_factory):
    """A library that kills its process just before the KILL_AT-th call that names or removes a file."""
    folder = tmp_path_factory.mktemp("killer")
    (folder / "k.c").write_text("""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        int raise(int);
        static _Atomic int calls;
        #define WRAP(name) int name(long a, long b, long c, long d, long e) { \\
            if (++calls == atoi(getenv("KILL_AT"))) raise(9); \\
            return ((int (*)(long, long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d, e); }
        WRAP(linkat) WRAP(rename) WRAP(remove)
    """)
    run("gcc", "-shared", "-fPIC", "k.c", "-o", "k.so", cwd=folder)
    return folder / "k.so"


@pytest.mark.parametrize(
    ("verb", "result"),
    [("publish", "1234"), ("prune", "3"), ("rollback", "12"), ("promote", "1234"), ("rebuild", "234")],
)
def test_a_kill_at_each_write(verb, result, killer, tmp_path):
    before = tmp_path / "before"
    for version in "123":
        publish(stack(tmp_path, version), before)
    if verb == "rollback":
        index("prune", before, "--keep", "2")
    elif verb == "promote":
        publish(stack(tmp_path, "4"), tmp_path / "nightly")
    elif verb == "rebuild":
        stack(before, "4")
        (before / "core-1-py3-none-any.whl").unlink()
    drafts = 0
    for kill_at in range(1, 100):
        site = tmp_path / f"site-{kill_at}"
        shutil.copytree(before, site)
        command = {
            "publish": ["publish", *stack(tmp_path, "4"), "--to", site],
            "prune": ["index", "prune", site, "--keep", "1", "--grace", "0"],
            "rollback": ["index", "rollback", site, "2"],
            "promote": ["index", "promote", tmp_path / "nightly", "app", "--to", site],
            "rebuild": ["index", "rebuild", site],
        }[verb]
        variables = {"LD_PRELOAD": killer, "KILL_AT": kill_at, "ASAN_OPTIONS": "verify_asan_link_order=0"}
        code = wheelyard(*command, env=variables, code=None).returncode
        assert code in (0, -9)
        assert set(versions(site, "app")) <= set(versions(site, "core"))
        missing = {name for project in ("app", "core") for name in links(site, project) if not (site / name).exists()}
        assert missing <= ({"core-1-py3-none-any.whl"} if verb == "rebuild" else set())
        if verb == "publish":
            assert install("uv", site, tmp_path / f"t{kill_at}", "app") in (["app-3", "core-3"], ["app-4", "core-4"])
        for draft in site.rglob(".wheelyard-*.tmp"):
            drafts += 1
            os.utime(draft, (1e9, 1e9))
        wheelyard(*command)
        assert verb in ("rollback", "rebuild") or not list(site.rglob(".wheelyard-*.tmp"))
        assert versions(site, "app") == versions(site, "core") == list(result)
        assert index("verify", site, "--deep")["warnings"] == []
        if verb == "prune":
            assert len(list(site.glob("*.whl*"))) == 4
        if code == 0:
            break
    assert 12 < kill_at < 99 and drafts > 0
    assert_every_offer_installs(site, tmp_path)


def test_a_kill_at_each_write_to_a_conda_channel(killer, tmp_path):
    wheels = [pure_wheel(tmp_path, "app", "1", "core==1"), pure_wheel(tmp_path, "core", "1", tag="py3-none-win_amd64")]
    packages = wheelyard("conda", *wheels, "-w", tmp_path).stdout.splitlines()

    def offered(channel):
        paths = channel.glob("*/repodata.json")
        files = [path.parent / name for path in paths for name in json.loads(path.read_text())["packages.conda"]]
        assert all(file.exists() for file in files)
        return sorted(file.name.partition("-")[0] for file in files)

    for kill_at in range(1, 100):
        channel = tmp_path / f"channel-{kill_at}"
        variables = {"LD_PRELOAD": killer, "KILL_AT": kill_at, "ASAN_OPTIONS": "verify_asan_link_order=0"}
        code = publish(packages, channel, env=variables, code=None).returncode
        assert code in (0, -9) and offered(channel) != ["app"]
        publish(packages, channel)
        assert offered(channel) == ["app", "core"] and len(list(channel.glob("*/repodata.json.zst"))) == 2
        if code == 0:
            break
    assert 6 < kill_at < 99
