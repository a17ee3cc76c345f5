"""Conda packages, installed by micromamba, and uploads compared with those of anaconda-client."""

import base64
import hashlib
import json
import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.anaconda import Anaconda
from support.indexes import publish, pure_wheel, stack, statuses
from support.programs import conda_environment, run, wheelyard
from support.web import HANG_UP, Server
from support.wheels import make_wheel

MODULE = """
#define Py_LIMITED_API 0x03090000
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) {
  PyObject *m = PyModule_Create(&module);
  PyModule_AddIntConstant(m, "answer", 42);
  return m;
}
"""


def convert(wheels, folder, *flags, **options):
    return [Path(line) for line in wheelyard("conda", *wheels, "-w", folder, *flags, **options).stdout.splitlines()]


def records(channel, subdir="noarch"):
    repodata = json.loads((channel / subdir / "repodata.json").read_text())
    return {**repodata["packages"], **repodata["packages.conda"]}


@pytest.fixture(scope="module")
def client():
    return conda_environment("anaconda-client", "anaconda-client")


def test_micromamba_installs_and_imports_a_native_package(tmp_path):
    (tmp_path / "m.c").write_text(MODULE)
    run("gcc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "m.c", "-o", "m.so", cwd=tmp_path)
    platform = sysconfig.get_platform().replace("linux-", "manylinux_2_17_")
    files = {
        "app/__init__.py": "import core\nfrom . import _fast\ndef main(): print(_fast.answer, core.version)\n",
        "app/_fast.so": tmp_path / "m.so",
        "app/dönnées.txt": "text",
        "app-1+xpu.data/scripts/app-script": "#!python\nimport sys\nprint(sys.prefix)\n",
        "app-1+xpu.data/data/share/app/notes": "notes",
        "app-1+xpu.dist-info/entry_points.txt": "[console_scripts]\napp = app:main [extra]\n[other]\nx = y\n",
    }
    needs = ["core==1+xpu", "not-on-conda", 'absent; sys_platform == "win32"', 'absent; extra == "x"']
    app = make_wheel(tmp_path, files, "app", "1+xpu", f"cp312-cp312-{platform}", needs)
    names = ["--map", "not-on-conda=", "--map", "core=py-core"]
    packages = convert([app], tmp_path / "out", *names)
    cores = [pure_wheel(tmp_path, "core", version) for version in ("1+xpu", "1+zpu")]
    packages += convert(cores, tmp_path / "out", "--format", "tar.bz2", *names)
    assert [path.name for path in packages] == [
        "app-1-py312_xpu_0.conda",
        "py-core-1-py_xpu_0.tar.bz2",
        "py-core-1-py_zpu_0.tar.bz2",
    ]

    channel, prefix = tmp_path / "channel", tmp_path / "env"
    publish(packages, channel)
    # A package cache of its own for ours, since micromamba knows a package by its name alone.
    run(
        "micromamba",
        "create",
        "-qy",
        "-p",
        prefix,
        "--override-channels",
        "-c",
        "conda-forge",
        "python=3.12",
        "python_abi",
        "--no-pyc",
    )
    run(
        "micromamba",
        "install",
        "-qy",
        "-p",
        prefix,
        "--override-channels",
        "-c",
        channel.as_uri(),
        "app",
        env={"CONDA_PKGS_DIRS": tmp_path / "pkgs"},
    )
    assert run(prefix / "bin/app").stdout == "42 1+xpu\n"
    assert run(prefix / "bin/app-script").stdout == f"{prefix}\n"
    assert (prefix / "share/app/notes").read_text() == "notes"
    assert (prefix / "lib/python3.12/site-packages/app/dönnées.txt").exists()


def test_conversion_is_reproducible_and_conda_reads_it(client, tmp_path):
    wheel = pure_wheel(tmp_path, "a", "1", "b ~= 1.2", metadata="Requires-Python: >=3.10\nSummary: Text\n")
    formats = ["--format=conda", "--format=tar.bz2", "--variant=cu130", "--build-number=3"]
    first, second = (convert([wheel], tmp_path / name, *formats) for name in "12")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    for package in first:
        folder = tmp_path / package.suffix
        run(client / "bin/cph", "extract", package, "--dest", folder)
        info = json.loads((folder / "info/index.json").read_text())
        assert (info["build"], info["subdir"], info["depends"]) == (
            "py_cu130_3",
            "noarch",
            ["python >=3.10", "b >=1.2,1.*"],
        )
        listed = {
            entry["_path"]: entry["sha256"] for entry in json.loads((folder / "info/paths.json").read_text())["paths"]
        }
        unpacked = [path for path in (folder / "site-packages").rglob("*") if path.is_file()]
        assert listed == {
            str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in unpacked
        }


def test_what_conda_cannot_hold_is_refused(tmp_path):
    for message, wheel in {
        "cannot express the marker": pure_wheel(tmp_path, "a", "1", 'b; sys_platform == "win32"'),
        "no platform or Python": pure_wheel(tmp_path, "b", "1", tag="cp312-cp312-musllinux_1_2_x86_64"),
        "has no place": make_wheel(tmp_path, {"c-1.data/data/info/index.json": "{}"}, "c", "1"),
        "is not of the form": make_wheel(
            tmp_path, {"d-1.dist-info/entry_points.txt": "[console_scripts]\n../x = a:b"}, "d", "1"
        ),
    }.items():
        assert message in wheelyard("conda", wheel, "-w", tmp_path / "out", code=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_channel_loses_nothing(client, tmp_path):
    channel = tmp_path / "channel"
    (channel / "noarch").mkdir(parents=True)
    (channel / "noarch/repodata.json").write_text('{"packages": {"old-1-0.tar.bz2": {"name": "old"}}}')
    sets = [convert(stack(tmp_path, f"1.{n}"), tmp_path / "out") for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda packages: publish(packages, channel), sets))
    listed = records(channel)
    assert len(listed) == 17
    assert listed[sets[0][0].name]["md5"] == hashlib.md5(sets[0][0].read_bytes()).hexdigest()
    assert (
        run(client / "bin/zstd", "-dc", channel / "noarch/repodata.json.zst").stdout
        == (channel / "noarch/repodata.json").read_text()
    )

    assert statuses(sets[0], channel) == ["present", "present"]
    assert (
        "other content"
        in publish(convert(stack(tmp_path, "1.0", "# other"), tmp_path / "other"), channel, code=1).stderr
    )
    app, core = convert(stack(tmp_path, "2"), tmp_path / "out")
    assert "requires core ==2, which is not in the channel" in publish([app], channel, code=1).stderr
    assert "must keep the name" in publish([core.rename(core.with_name("core-3-py_0.conda"))], channel, code=1).stderr


def test_a_pin_is_checked_on_a_package_of_another_platform(tmp_path):
    def core(version):
        return convert([pure_wheel(tmp_path, "core", version, tag="py3-none-win_amd64")], tmp_path / "out")

    channel = tmp_path / "channel"
    publish(core("1"), channel)
    app = convert([pure_wheel(tmp_path, "app", "2", "core==2")], tmp_path / "out")
    assert "which is not in the channel" in publish(app, channel, code=1).stderr
    publish(core("2"), channel)
    assert statuses(app, channel) == ["added"]


def test_a_pin_is_checked_for_each_python(tmp_path):
    def native(name, python, *requires):
        return convert([pure_wheel(tmp_path, name, "1", *requires, tag=f"{python}-{python}-win_amd64")], tmp_path)

    channel = tmp_path / "channel"
    publish(native("core", "cp311"), channel)
    app = native("app", "cp312", "core==1")
    assert "not in the channel for its platform and Python" in publish(app, channel, code=1).stderr
    assert statuses(app + native("core", "cp312"), channel) == ["added", "added"]


def test_a_pin_keeps_to_its_variant(tmp_path):
    channel = tmp_path / "channel"
    for variant, number in [("cpu", 5), ("xpu", 0)]:
        wheels = stack(tmp_path, "1")
        publish(convert(wheels, tmp_path, "--variant", variant, "--build-number", number), channel)
    assert records(channel)["app-1-py_xpu_0.conda"]["depends"][-1] == "core ==1 *_xpu_*"


def test_a_stale_compressed_copy_is_renewed_before_a_pin_relies_on_it(client, tmp_path):
    def core(version):
        return convert([pure_wheel(tmp_path, "core", version, tag="py3-none-win_amd64")], tmp_path)

    channel = tmp_path / "channel"
    publish(core("1"), channel)
    copy = channel / "win-64/repodata.json.zst"
    stale = copy.read_bytes()
    publish(core("2"), channel)
    copy.write_bytes(stale)
    publish(convert([pure_wheel(tmp_path, "app", "2", "core==2")], tmp_path), channel)
    assert "core-2-" in run(client / "bin/zstd", "-dc", copy).stdout


def test_a_package_that_is_cut_short_is_refused_and_a_lost_one_restored(tmp_path):
    files = {"a-1.data/scripts/a": "#!python\n", "noise": os.urandom(2_000_000)}
    (package,) = convert([make_wheel(tmp_path, files, "a", "1", "py3-none-any")], tmp_path, "--format=tar.bz2")
    channel, whole = tmp_path / "channel", package.read_bytes()
    package.write_bytes(whole[:-1000])
    assert "is not a sound conda package" in publish([package], channel, code=1).stderr
    package.write_bytes(whole)
    publish([package], channel)
    (channel / "noarch" / package.name).write_text("other bytes")
    assert "does not have the SHA-256 that is listed" in publish([package], channel, code=1).stderr
    (channel / "noarch" / package.name).unlink()
    publish([package], channel)
    assert (channel / "noarch" / package.name).read_bytes() == whole


@pytest.fixture
def anaconda(monkeypatch):
    with Server(lambda request: (201, "")) as storage, Anaconda(storage) as api:
        monkeypatch.setenv("WHEELYARD_ANACONDA_URL", api.url)
        monkeypatch.setenv("ANACONDA_API_TOKEN", "made-up")
        yield api


# The library alone: the command around it would also look for accounts and updates.
THEIR_UPLOAD = """
import sys
from binstar_client import Binstar
from binstar_client.inspect_package.conda import inspect_conda_package
from binstar_client.utils.config import PackageType
url, path = sys.argv[1:]
api = Binstar("made-up", url)
package, release, file = inspect_conda_package(path)
api.add_package("me", package["name"], package["summary"], package["license"], package_type=PackageType.CONDA)
api.add_release("me", package["name"], release["version"], [], None, release)
api.upload("me", package["name"], release["version"], file["basename"], open(path, "rb"), "conda",
           dependencies=file["dependencies"], attrs=file["attrs"], channels=["nightly"])
"""


def test_uploads_match_those_of_anaconda_client(anaconda, client, tmp_path):
    (package,) = convert(
        [pure_wheel(tmp_path, "a", "1", "b>=2", "c", tag="py3-none-win_amd64", metadata="Summary: S\n")], tmp_path
    )

    def take_posts():
        posts = {
            request.path: (request.headers["Authorization"], json.loads(request.body))
            for request in anaconda.requests
            if request.method == "POST"
        }
        anaconda.requests.clear()
        anaconda.things.clear()
        return posts

    publish([package], "anaconda://me/nightly")
    ours = take_posts()
    run(client / "bin/python", "-c", THEIR_UPLOAD, anaconda.url, package, env={"BINSTAR_CONFIG_DIR": tmp_path})
    theirs = take_posts()
    assert ours.pop("/release/me/a/1")[1].items() <= theirs.pop("/release/me/a/1")[1].items()
    assert ours == theirs
    our_file, their_file = anaconda.storage.requests
    assert our_file.form() == their_file.form() and our_file.headers["Authorization"] is None
    assert ("Content-MD5", None, base64.b64encode(hashlib.md5(package.read_bytes()).digest())) in our_file.form()


def test_anaconda_reruns_and_overwrites(anaconda, tmp_path):
    lost = []
    anaconda.handle = lambda request: (
        lost.append(anaconda.answer(request)) or HANG_UP
        if "/commit/" in request.path and not lost
        else anaconda.answer(request)
    )
    files = [*convert(stack(tmp_path, "1"), tmp_path / "a"), pure_wheel(tmp_path, "tool", "1")]
    assert statuses(files, "anaconda://me") == ["added"] * 3 and lost
    assert list(anaconda.staged) == [
        "me/tool/1/tool-1-py3-none-any.whl",
        "me/core/1/noarch/core-1-py_0.conda",
        "me/app/1/noarch/app-1-py_0.conda",
    ]
    assert statuses(files, "anaconda://me/stable") == ["present"] * 3
    assert ("channels", "me/stable") in anaconda.things

    other = convert(stack(tmp_path, "1", "# other"), tmp_path / "b")
    assert "other content" in publish(other, "anaconda://me", code=1).stderr
    assert statuses(other, "anaconda://me", "--on-existing=overwrite") == ["replaced"] * 2
    assert statuses(other, "anaconda://me") == ["present"] * 2
    assert "set ANACONDA_API_TOKEN" in publish(other, "anaconda://me", env={"ANACONDA_API_TOKEN": None}, code=1).stderr
