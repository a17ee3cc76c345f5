"""Environments are made from the store of unpacked wheels, and no step can harm it."""

import csv
import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest
from support.programs import run
from support.stacks import write
from support.stand_ins import Yard, index_wheel, serve, step, use_installer
from support.wheels import record_hash

STACK = """
    package.framework = { wheel = "framework", test.enabled = false }
    [package.ext]
    path = "ext"
    needs = ["framework"]
"""
DATA = "$(python -c 'import framework; print(framework.__path__[0])')/data.txt"


@pytest.fixture
def yard(tmp_path):
    yard = Yard(tmp_path)
    index_wheel(yard.index, "helper", "1.0")
    index_wheel(yard.index, "framework", "1.0", {"framework/data.txt": "clean"}, requires=["helper"])
    yard.package("ext")
    return yard


def cache():
    return Path(os.environ["WHEELYARD_CACHE_DIR"])


def stored(name):
    (path,) = cache().glob(f"unpacked/*/files/{name}")
    return path


def with_test(yard, command):
    write(yard.folder / "test.sh", command)
    yard.write(STACK + "test.command = '. {root}/test.sh'")


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_wheel_is_unpacked_once_and_its_bytecode_is_kept(yard, installer):
    use_installer(yard, installer)
    with_test(yard, f"python -v -c 'import framework, helper' 2>&1; stat -c 'inode %i' {DATA}")
    yard.run()
    inode = f"inode {stored('framework/data.txt').stat().st_ino}"
    assert inode in yard.log("ext/test") and " install " not in yard.log("ext/build")
    yard.run()
    log = yard.log("ext/test")
    assert inode in log and "compile_modules" not in log
    for module in ("framework", "helper"):
        assert any(" matches " in line and f"/{module}/__pycache__/" in line for line in log.splitlines())


@pytest.mark.parametrize("name", ["plain", "a stack's $HOME"])
def test_an_installation_from_the_store_is_the_one_that_pip_makes(tmp_path, name):
    yard = Yard(tmp_path, name=name)
    tool = write(tmp_path / "tool", "#!/bin/sh\necho tool\n")
    tool.chmod(0o755)
    files = {
        "framework/cli.py": "class Main:\n    run = staticmethod(lambda: print('entry point'))\n",
        "framework/tool": tool,
        "framework-1.0.data/scripts/plain": "#!/bin/sh\necho plain\n",
        "framework-1.0.data/scripts/pythonic": "#!python\nimport framework\nprint('pythonic')\n",
        "framework-1.0.data/headers/api.h": "int f(void);",
        "framework-1.0.data/data/share/framework/notes.txt": "notes",
        "framework-1.0.data/platlib/beside.py": "",
        "framework-1.0.dist-info/entry_points.txt": "[console_scripts]\nentry = framework.cli:Main.run\n",
    }
    wheel = index_wheel(yard.index, "framework", "1.0", files)
    yard.package("ext")
    with_test(
        yard, f'entry; plain; pythonic; cp -a "$VIRTUAL_ENV" {tmp_path}/ours; pip check; pip uninstall -y framework'
    )
    assert "was uninstalled" in yard.failure()
    assert "entry point\nplain\npythonic\n" in yard.log("ext/test")

    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "pips")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "pips/bin/python"]
    run(*pip, "install", "--no-index", "--no-compile", wheel)

    def installed(venv):
        (site,) = venv.glob("lib/*/site-packages")
        found = {}
        for path, digest, _ in csv.reader((site / "framework-1.0.dist-info/RECORD").read_text().splitlines()):
            content = (site / path).read_bytes()
            assert digest in ("", record_hash(content))
            if Path(path).name not in ("REQUESTED", "direct_url.json"):
                is_installers = Path(path).name in ("entry", "pythonic", "INSTALLER", "RECORD")
                # Like uv, wheelyard makes every script executable.
                is_program = os.access(site / path, os.X_OK) or "/bin/" in path
                found[path] = (is_program, None if is_installers else content)
        return found

    assert installed(tmp_path / "ours") == installed(tmp_path / "pips")


@pytest.mark.parametrize(
    "harm",
    [
        f"echo more >> {DATA}",
        f"cp -p {DATA} before; printf dirty > {DATA}; touch -r before {DATA}",
        f"chmod 000 {DATA}",
        f"rm {DATA}",
        # Bytecode that Python would trust.
        f"cd $(dirname {DATA}); cp -p __init__.py old; rm __init__.py; sed s/1.0/6.6/ old > __init__.py; "
        "touch -r old __init__.py; rm -r __pycache__; cd ..; python -c 'import framework'; "
        "mv framework/old framework/__init__.py",
    ],
    ids=["append", "same size and time", "mode", "remove", "bytecode"],
)
def test_a_test_that_writes_into_its_environment_does_not_harm_the_next(yard, harm):
    with_test(yard, f"echo ran >> {yard.folder}/runs; {harm}")
    yard.run()
    assert (yard.folder / "runs").read_text() == "ran\n"
    version = "python -c 'import framework; print(framework.__version__)'"
    with_test(yard, f'echo "found $(cat {DATA}) $(stat -c %a {DATA}) $({version})"')
    yard.run()
    assert "found clean 644 1.0" in yard.log("ext/test")


def test_steps_that_shared_a_changed_file_are_done_again_with_copies(yard):
    def wait_for(name):
        return f"until test -e {yard.folder}/{name}; do sleep 0.02; done"

    write(yard.folder / "writer.sh", f"{wait_for('ready')}; printf dirty > {DATA}; touch {yard.folder}/written")
    write(yard.folder / "reader.sh", f"touch {yard.folder}/ready; {wait_for('written')}; grep clean {DATA}")
    yard.write(
        STACK + "tests.writer.command = '. {root}/writer.sh'\ntests.reader.command = '. {root}/reader.sh'\n"
        "test.timeout = '5m'"
    )
    record = yard.run("--jobs=3")
    assert "done again with copies" in str(step(record, "ext/test:reader")["warnings"])
    assert stored("framework/data.txt").read_text() == "clean"


@pytest.mark.parametrize("damaged", ["files/framework/data.txt", "files/framework/__pycache__/*", "state"])
def test_a_damaged_store_is_put_right(yard, damaged):
    with_test(yard, f"grep clean {DATA}")
    yard.run()
    paths = list(cache().glob(f"unpacked/*/{damaged}"))
    assert paths
    for path in paths:
        before = path.stat()
        content = path.read_bytes()
        path.write_bytes(content[:-5] + b"dirty")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    yard.run()
    assert yard.did("test") == ["ext"] and not any(path.read_bytes().endswith(b"dirty") for path in paths)


def test_the_installer_chooses_between_two_files_of_one_version(yard, tmp_path):
    index_wheel(tmp_path / "patched", "helper", "1.0", {"helper/patched.py": ""})
    with_test(yard, "python -c 'import helper.patched'")
    yard.run(f"--set=extra-index-urls={(tmp_path / 'patched').as_uri()}")
    assert "several files for helper" in yard.log("ext/test")


def test_an_installers_own_settings_are_obeyed(yard):
    use_installer(yard, "pip")
    yard.write(STACK + "build.env.PIP_NO_BINARY = 'helper'")
    assert "installing the requirements" in yard.failure()


def test_fresh_takes_nothing_from_the_store(yard):
    with_test(yard, f"stat -c 'links %h' {DATA}")
    yard.run("--fresh")
    assert "links 1" in yard.log("ext/test") and not (cache() / "unpacked").exists()


def test_a_large_wheel_is_fetched_once_and_linked_into_the_wheelhouse(yard, tmp_path):
    """Python's own server lists a folder with no checksums."""
    wheel = index_wheel(yard.index, "framework", "2.0", {"framework/big": random.Random(0).randbytes(10_000_000)})
    (tmp_path / "served").mkdir()
    served = Path(shutil.copy(wheel, tmp_path / "served"))
    fetched = []
    with_test(yard, "python -c 'import framework.newer'")
    with serve(served.parent, lambda request: fetched.append(f"{request.command} {request.path}")) as url:
        yard.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": url}
        for _ in range(2):
            yard.run(code=1)
        assert fetched.count(f"GET /{wheel.name}") == 1
        files = {"framework/big": random.Random(1).randbytes(10_000_000), "framework/newer.py": ""}
        shutil.copy(index_wheel(tmp_path / "newer", "framework", "2.0", files), served)
        yard.run()
    assert any(yard.wheel("framework").samefile(path) for path in cache().glob("downloads/*/framework-*"))


def test_clean_with_a_size_bounds_the_whole_cache(yard):
    index_wheel(yard.index, "framework", "2.0", {"framework/big": bytes(5_000_000)}, requires=["helper"])
    with_test(yard, "python -c 'import framework'")
    yard.run()

    def sizes():
        return json.loads(yard.wheelyard("cache", "list", "--json").stdout)["sizes"]

    assert sizes()["unpacked"] > 5_000_000
    yard.wheelyard("cache", "clean", "--max-size=1MB")
    assert sum(sizes().values()) <= 1_000_000 and yard.cached() == [("ext", "build"), ("ext", "repair")]
    yard.run("--set=cache.max-size=1MB")
    assert yard.did("test") == ["ext"] and sizes()["unpacked"] < 1_000_000
