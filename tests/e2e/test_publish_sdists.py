"""`publish` and the index commands with sdists. pip and uv judge the indexes, and twine the uploads."""

import gzip
import io
import json
import os
import sys
import tarfile
import zipfile

import pytest
from support.anaconda import Anaconda
from support.indexes import index, install, links, publish, pure_wheel, statuses
from support.programs import run, wheelyard
from support.sdists import make_sdist, pack
from support.stacks import write
from support.warehouse import TOKEN, Warehouse
from support.web import Server

PKG_INFO = "Metadata-Version: 2.4\nName: demo\nVersion: 1\n"
NO_BINARY = ("--no-binary", ":all:")


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def warehouse():
    with Warehouse() as server:
        yield server


def listed(site):
    return [file["name"] for file in index("list", site)["files"]]


def special(kind, link=""):
    member = tarfile.TarInfo()
    member.type, member.linkname = kind, link
    return member


def demo(folder, files=None, name="demo-1.tar.gz", **options):
    return pack(folder / name, {"demo-1/PKG-INFO": PKG_INFO, "demo-1/setup.py": "", **(files or {})}, **options)


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_installers_build_the_sdists_of_an_index(tmp_path, site, tool):
    files = [make_sdist(tmp_path, "my-app", "1", "core==1"), make_sdist(tmp_path, "core", "1")]
    files.append(pure_wheel(tmp_path, "core", "1"))
    assert statuses(files, site) == ["added"] * 3 and statuses(files, site) == ["present"] * 3
    assert install(tool, site, tmp_path / "built", *NO_BINARY, "my-app") == ["core-1", "my_app-1"]
    assert (tmp_path / "built/core/__init__.py").exists()
    install(tool, site, tmp_path / "taken", "core")
    assert (tmp_path / "taken/core.py").exists()


def test_the_index_commands(tmp_path, site):
    for version in "12":
        publish([make_sdist(tmp_path, "core", version), pure_wheel(tmp_path, "core", version)], site)
    everything = ["core-1-py3-none-any.whl", "core-1.tar.gz", "core-2-py3-none-any.whl", "core-2.tar.gz"]
    assert listed(site) == everything
    assert "data-core-metadata" not in links(site, "core")["core-1.tar.gz"]
    page = json.loads((site / "core/index.json").read_text())
    assert ["core-metadata" in file for file in page["files"]] == [True, False] * 2
    assert index("verify", site, "--deep")["files"] == 4

    assert index("yank", site, "core-2*.tar.gz")["yanked"] == ["core-2.tar.gz"]
    assert install("uv", site, tmp_path / "yanked", *NO_BINARY, "core") == ["core-1"]
    assert index("yank", site, "core==2", "--undo")["unyanked"] == ["core-2.tar.gz"]
    index("promote", site, "core==2", "--to", tmp_path / "stable")
    assert listed(tmp_path / "stable") == everything[2:]
    assert index("prune", site, "--keep=1")["unlisted"] == everything[:2]
    assert index("rollback", site, "2")["relisted"] == everything[:2]
    index("prune", site, "--keep=1", "--grace=0")
    assert not (site / "core-1.tar.gz").exists()
    assert "never used again" in publish([tmp_path / "core-1.tar.gz"], site, code=1).stderr

    (site / "core-2.tar.gz").unlink()
    assert index("verify", site, code=1)["errors"] == ["core-2.tar.gz is listed, but missing"]
    publish([tmp_path / "core-2.tar.gz"], site)
    assert not index("verify", site, "--deep")["warnings"]


def test_rebuild_adopts_sdists_and_leaves_other_archives(tmp_path, site):
    demo(site)
    pack(site / "backup.tar.gz", {"a": ""})
    pack(site / "data-2.tar.gz", {"data-2/a": ""})
    write(site / "demo/index.html", '<a href="../demo-1.tar.gz" data-yanked="bad">1</a>')
    result = index("rebuild", site)
    assert (result["adopted"], result["ignored"]) == (["demo-1.tar.gz"], ["data-2.tar.gz"])
    assert links(site, "demo")["demo-1.tar.gz"]["data-yanked"] == "bad"
    assert not index("rebuild", site)["restored"] and not index("verify", site)["errors"]


def test_only_a_project_with_sdists_gets_the_newer_format(tmp_path, site):
    publish([demo(tmp_path), pure_wheel(tmp_path, "plain", "1")], site)
    shards = sorted(site.glob("_wheelyard/projects/*"))
    assert [json.loads(path.read_text())["format"] for path in shards] == [3, 1]


def test_an_sdists_pins_must_resolve_and_stay(tmp_path, site):
    publish([pure_wheel(tmp_path, name, version) for name in ("core", "tool", "aid") for version in "123"], site)
    assert "requires core==4" in publish([make_sdist(tmp_path, "app", "1", "core==4")], site, code=1).stderr
    unbuildable = make_sdist(tmp_path, "app", "1", build_requires=["tool==4"])
    assert "building app-1.tar.gz requires tool==4" in publish([unbuildable], site, code=1).stderr

    publish([make_sdist(tmp_path, "app", "1", "core==1", build_requires=["tool==2", "aid<2"])], site)
    unlisted = index("prune", site, "--keep=1")["unlisted"]
    assert [name.removesuffix("-py3-none-any.whl") for name in unlisted] == ["aid-2", "core-2", "tool-1"]
    assert install("uv", site, tmp_path / "target", "app") == ["app-1", "core-1"]
    index("promote", site, "app", "--to", tmp_path / "stable")
    assert listed(tmp_path / "stable") == ["app-1.tar.gz", "core-1-py3-none-any.whl", "tool-2-py3-none-any.whl"]
    (site / "tool-2-py3-none-any.whl").unlink()
    assert index("rebuild", site)["unlisted"] == ["app-1.tar.gz", "tool-2-py3-none-any.whl"]


def test_prune_keeps_what_each_kind_of_user_installs(tmp_path, site):
    """Below 4, the newest sdist and the newest wheel are of different versions."""
    files = [pure_wheel(tmp_path, "core", version) for version in "124"]
    files += [make_sdist(tmp_path, "core", version) for version in "035"]
    publish([*files, pure_wheel(tmp_path, "app", "1", "core<4")], site)
    assert index("prune", site, "--keep=1")["unlisted"] == ["core-0.tar.gz", "core-1-py3-none-any.whl"]
    assert install("uv", site, tmp_path / "wheels", "--only-binary", ":all:", "app") == ["app-1", "core-2"]
    assert install("uv", site, tmp_path / "any", "app") == ["app-1", "core-3"]


def test_a_pin_that_only_an_sdist_meets_is_warned_of(tmp_path, site):
    files = [make_sdist(tmp_path, "core", "1"), pure_wheel(tmp_path, "core", "1", tag="py3-none-win32")]
    assert (
        "warning" not in publish([*files, pure_wheel(tmp_path, "a", "1", "core==1", tag="py3-none-win32")], site).stderr
    )
    other = pure_wheel(tmp_path, "b", "1", "core==1", tag="py3-none-win_amd64")
    assert "will have to build an sdist" in publish([other], site).stderr


def test_a_release_has_one_sdist(tmp_path, site, warehouse):
    first, respelt = demo(tmp_path), demo(tmp_path, {"demo-1/more": ""}, "demo-1.0.tar.gz")
    for destination in (site, warehouse.destination):
        assert "the same sdist" in publish([first, respelt], destination, env=TOKEN, code=1).stderr
        publish([first], destination, env=TOKEN)
        assert "as demo-1.tar.gz" in publish([respelt], destination, env=TOKEN, code=1).stderr
    assert len(warehouse.uploads()) == 1


def damaged(folder, change):
    path = demo(folder, {"demo-1/noise": os.urandom(3000)})
    path.write_bytes(change(path.read_bytes()))
    return path


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda to: damaged(to, lambda data: data[:-4]), "damaged"),
        (lambda to: damaged(to, lambda data: data[:-8] + bytes(4) + data[-4:]), "its checksum is wrong"),
        (lambda to: damaged(to, gzip.decompress), "not compressed with gzip"),
        (lambda to: damaged(to, lambda data: gzip.compress(b"text")), "cannot read the archive"),
        (lambda to: pack(to / "demo-1.tar.gz", {"demo-1/sub/PKG-INFO": PKG_INFO}), "no demo-1/PKG-INFO"),
        (lambda to: demo(to, {"README": ""}), "one top folder"),
        (lambda to: demo(to, {"demo-1/../../a": ""}), "leads out"),
        (lambda to: demo(to, {"demo-1/a": special(tarfile.SYMTYPE, "../b")}), "its link demo-1/a leads out"),
        (lambda to: demo(to, {"demo-1/a": special(tarfile.FIFOTYPE)}), "a device or a pipe"),
        (lambda to: demo(to, name="demo-2.tar.gz"), "unlike its file name"),
        (lambda to: demo(to, name="demo.tar.gz"), "not an sdist's file name"),
        (lambda to: demo(to, {"demo-1/PKG-INFO": PKG_INFO + "Requires-Dist: a b\n"}), "invalid requirement"),
    ],
    ids=range(12),
)
def test_no_destination_takes_a_broken_sdist(tmp_path, site, make, fault):
    assert fault in publish([pure_wheel(tmp_path, "a", "1"), make(tmp_path)], site, code=1).stderr
    assert not list(site.glob("*.*"))


def with_a_zip(folder):
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("a", "a")
    return damaged(folder, lambda data: gzip.compress(gzip.decompress(data) + zipped.getvalue(), 0))


def by_gnu_tar(folder, *flags):
    write(folder / "demo-1/PKG-INFO", PKG_INFO)
    with open(folder / "demo-1/holes", "wb") as file:
        file.seek(1 << 20)
        file.write(b"end")
    run("tar", "-czf", "demo-1.tar.gz", *flags, "demo-1", cwd=folder)
    return folder / "demo-1.tar.gz"


def with_fields(folder, fields, files=None):
    return demo(folder, {"demo-1/PKG-INFO": PKG_INFO + fields, **(files or {})})


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (by_gnu_tar, None),
        (lambda to: demo(to, {"demo-1/é/a": special(tarfile.SYMTYPE, "../PKG-INFO")}), None),
        (lambda to: damaged(to, lambda data: data + gzip.compress(bytes(512))), None),
        (lambda to: with_fields(to, "License-File: a/COPYING\n", {"demo-1/a/COPYING": ""}), None),
        (lambda to: with_fields(to, "License-File: COPYING\n"), "License-File COPYING is not in demo-1/"),
        (lambda to: with_fields(to, "Home-page: nowhere\n"), "not an http or https address"),
        (lambda to: with_fields(to, "Classifier: Typing :: Untyped\n"), "unknown or deprecated"),
        (lambda to: demo(to, name="Demo-1.tar.gz"), "must be demo-1.tar.gz"),
        (lambda to: demo(to, name="demo-01.tar.gz"), "must be demo-1.tar.gz"),
        (lambda to: make_sdist(to, "demo", "1+cpu"), "local version label"),
        (lambda to: demo(to, {"demo-1/./a": ""}), "not spelled in the shortest way"),
        (lambda to: by_gnu_tar(to, "--sparse", "--hole-detection=raw"), "is sparse"),
        (lambda to: by_gnu_tar(to, "--format=v7"), "V7 format"),
        (with_a_zip, "also reads as a zip"),
        (lambda to: pack(to / "demo-1.tar.gz", {"demo-1/PKG-INFO": PKG_INFO}), "nothing but PKG-INFO"),
    ],
    ids=range(15),
)
def test_pypis_rules_agree_with_twines_upload(tmp_path, warehouse, make, fault):
    sdist = make(tmp_path)
    assert warehouse.send_with_twine(sdist) == (fault is None)
    warehouse.files.clear()
    warehouse.requests.clear()
    files = [pure_wheel(tmp_path, "demo", "1"), sdist]
    message = publish(files, warehouse.destination, env=TOKEN, code=1 if fault else 0).stderr
    if fault:
        assert fault in message and not warehouse.uploads()
        publish([sdist], tmp_path / "site")
    else:
        assert sdist.name in warehouse.files and "warning" not in message


def test_what_setuptools_makes_goes_up_in_twines_form(tmp_path, warehouse):
    write(tmp_path / "LICENSE", "text")
    write(tmp_path / "README.md", "# Title\n")
    write(
        tmp_path / "pyproject.toml",
        '[project]\nname = "My.Lib"\nversion = "1"\nreadme = "README.md"\ndependencies = ["a"]',
    )
    run(sys.executable, "-c", "import setuptools.build_meta as b; b.build_sdist('dist')", cwd=tmp_path)
    (sdist,) = (tmp_path / "dist").iterdir()
    publish([sdist], warehouse.destination, env=TOKEN)
    assert warehouse.send_with_twine(sdist)
    ours, theirs = (
        sorted(part for part in request.form() if part[0] not in ("blake2_256_digest", "comment"))
        for request in warehouse.uploads()
    )
    assert ours == theirs and ("filetype", None, b"sdist") in ours


def test_an_sdist_follows_its_wheels_and_precedes_what_needs_it(tmp_path, warehouse):
    files = [make_sdist(tmp_path, "app", "1", "core==1"), make_sdist(tmp_path, "core", "1")]
    files += [pure_wheel(tmp_path, "app", "1", "core==1"), pure_wheel(tmp_path, "core", "1")]
    publish(files, warehouse.destination, env=TOKEN)
    assert list(warehouse.files) == [file.name for file in (files[3], files[1], files[2], files[0])]
    assert statuses(files, warehouse.destination, env=TOKEN) == ["present"] * 4


def test_anaconda(tmp_path):
    with Server(lambda request: (201, "")) as storage, Anaconda(storage) as anaconda:
        env = {"WHEELYARD_ANACONDA_URL": anaconda.url, "ANACONDA_API_TOKEN": "made-up"}
        files = [demo(tmp_path), pure_wheel(tmp_path, "demo", "1")]
        publish(files, "anaconda://me", env=env)
        assert statuses(files, "anaconda://me", env=env) == ["present"] * 2
    assert list(anaconda.staged) == ["me/demo/1/demo-1-py3-none-any.whl", "me/demo/1/demo-1.tar.gz"]
    staged = anaconda.staged["me/demo/1/demo-1.tar.gz"]
    assert (staged["distribution_type"], staged["attrs"]) == (
        "pypi",
        {"packagetype": "sdist", "python_version": "source"},
    )


def test_a_zip_is_named_as_the_wrong_kind_of_sdist(tmp_path, site):
    assert "must be a .tar.gz" in wheelyard("publish", write(tmp_path / "a-1.zip", ""), "--to", site, code=2).stderr
