"""`build.python-from` and `build.toolchain`, as far as they need no download. uv gets a list of stand-in Pythons."""

import hashlib
import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from support.programs import run, wheelyard
from support.stacks import PYTHON, Stack, cell, write
from support.toolchains import ARM, X86
from support.workflows import generate


def uv_list(folder, build):
    """The variables with which uv offers one Python: an archive with a copy of this one, and its standard library."""
    base, major, minor = Path(sys.base_prefix), *sys.version_info[:2]
    top = folder / build / "python"
    write(top / "BUILD", build)
    library = top / f"lib/python{PYTHON}"
    unused = shutil.ignore_patterns(
        "test", "site-packages", "__pycache__", "config-*", "idlelib", "*.a", "sitecustomize.py"
    )
    shutil.copytree(base / f"lib/python{PYTHON}", library, ignore=unused)
    (top / "bin").mkdir()
    shutil.copy(os.path.realpath(sys.executable), top / f"bin/python{PYTHON}")
    (top / "bin/python3").symlink_to(f"python{PYTHON}")
    # uv reads this file in the form that python-build-standalone gives it.
    for data in library.glob("_sysconfigdata*.py"):
        names = {}
        exec(data.read_text(), names)
        header = "# system configuration generated and used by the sysconfig module"
        data.write_text(f"{header}\nbuild_time_vars = {json.dumps(names['build_time_vars'], indent=4)}\n")
    archive = folder / f"{build}.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=0) as packed:
        packed.add(top, "python")
    entry = {"name": "cpython", "arch": {"family": "x86_64", "variant": None}, "os": "linux", "libc": "gnu"}
    entry |= {"major": major, "minor": minor, "patch": 1, "prerelease": "", "variant": None, "build": build}
    entry |= {"url": archive.as_uri(), "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    listed = write(folder / f"{build}.json", json.dumps({f"cpython-{PYTHON}.1-linux-x86_64-gnu": entry}))
    return {"UV_PYTHON_DOWNLOADS_JSON_URL": listed}


def test_the_lock_and_the_key_hold_the_exact_build_of_a_python_from_uv(tmp_path):
    stack = Stack(tmp_path / "stack").file(f"""
        matrix.python = ["{PYTHON}"]
        build.python-from = "uv"
        [package.a]
        path = "a"
        test.command = "echo build $(cat $(python -c 'import sys; print(sys.base_prefix)')/BUILD)"
        """)
    stack.package("a")
    old, new = uv_list(tmp_path, "first"), uv_list(tmp_path, "second")
    assert stack.plan(env=old)[f"{cell()}/a/build"]["action"] != "reuse"
    stack.wheelyard("lock", env=old)
    stack.run("--lock=wheelyard.lock", env=new)
    assert "build first" in stack.log("a/test")
    stack.run(env=new)
    assert stack.did() == []

    stack.wheelyard("lock", env=new)
    assert "interpreter changed" in stack.wheelyard("plan").stdout
    stack.run(env=new)
    assert stack.did() == ["a"] and "build second" in stack.log("a/test")

    installed = Path(os.environ["WHEELYARD_CACHE_DIR"]).glob("tools/*/prefix/cpython-*.1-*/BUILD")
    (damaged,) = (path for path in installed if path.read_text() == "second")
    damaged.write_text("damaged")
    stack.run("--fresh", env=new)
    assert "build second" in stack.log("a/test")
    stack.wheelyard("cache", "clean")
    assert not damaged.exists()

    lock = stack.root / "wheelyard.lock"
    text = lock.read_text()
    (files,) = json.loads(text)["tools"].values()
    lock.write_text(text.replace(files[0]["sha256"], "0" * 64))
    assert "wrong checksum" in stack.run("--lock", lock, code=1).stderr
    lock.write_text(text.replace(files[0]["name"], "../elsewhere"))
    assert "is not valid" in stack.run("--lock", lock, code=2).stderr
    assert "uv offers no Python 3.99" in stack.run("--set=matrix.python=3.99", env=new, code=1).stderr


def test_a_cache_that_has_moved_installs_its_python_anew(tmp_path):
    stack = Stack(tmp_path / "stack").file(f"""
        matrix.python = ["{PYTHON}"]
        build.python-from = "uv"
        package.a = {{ path = "a", test.enabled = false }}
        """)
    stack.package("a")
    pythons = uv_list(tmp_path, "first")
    stack.run(env=pythons | {"WHEELYARD_CACHE_DIR": tmp_path / "old"})
    (tmp_path / "old").rename(tmp_path / "new")
    write(stack.root / "a/changed", "")
    assert "installing the Python" in stack.run(env=pythons | {"WHEELYARD_CACHE_DIR": tmp_path / "new"}).stderr


@pytest.mark.parametrize(
    ("settings", "code", "expected"),
    [
        ('matrix.python = ["3.99"]', 1, 'set build.python-from = "conda-forge" or "uv"'),
        ('build.python-from = "conda-forge"', 1, "micromamba is not on PATH"),
        ('build.python-from = "uv"', 1, "uv is not on PATH"),
        (f'matrix.platform = ["{ARM}"]\nbuild.toolchain = "manylinux_2_28"', 1, "install the package qemu-user-static"),
        ('build = { toolchain = "manylinux_2_28", image = "a" }', 2, "both build.toolchain and build.image"),
        ('matrix.platform = ["manylinux_s390x"]\nbuild.toolchain = "manylinux_2_28"', 2, "no compilers for s390x"),
        ('build.toolchain = "manylinux_2_5"', 2, "manylinux_2_17"),
    ],
)
def test_what_is_missing_or_wrong_is_named(tmp_path, settings, code, expected):
    stack = Stack(tmp_path / "stack").file(f'{settings}\npackage.a.path = "a"\n')
    stack.package("a")
    (tmp_path / "bin").mkdir()
    for name, program in {"python3": sys.executable, "git": shutil.which("git")}.items():
        (tmp_path / "bin" / name).symlink_to(program)
    assert expected in stack.run(env={"PATH": tmp_path / "bin"}, code=code).stderr


def test_a_cross_build_cannot_take_the_hosts_python(tmp_path):
    stack = Stack(tmp_path).file(
        f'matrix.platform = ["{ARM}"]\nbuild.toolchain = "manylinux_2_28"\npackage.a.path = "a"'
    )
    stack.package("a")
    assert 'set build.python-from = "conda-forge"' in stack.run(code=1).stderr


def test_init_offers_a_toolchain_only_without_a_container_engine(tmp_path):
    Stack(tmp_path).package("a", folder=tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(sys.executable)
    env = {"PATH": tmp_path / "bin", "WHEELYARD_CONTAINER_ENGINE": None}

    def offered_flags():
        last_line = wheelyard("init", "--force", cwd=tmp_path, env=env).stderr.splitlines()[-1]
        return last_line.split()[2:] if "build.toolchain" in last_line else None

    def package_plan(flags):
        steps = json.loads(wheelyard("plan", "--json", *flags, cwd=tmp_path).stdout)["steps"]
        return [step["id"].split("/")[-1] for step in steps if step["action"] != "skip"]

    assert package_plan(offered_flags()) == ["build", "repair", "check", "test"]
    assert '# build.toolchain = "manylinux_2_28"' in (tmp_path / "wheelyard.toml").read_text()
    with open(tmp_path / "pyproject.toml", "a") as project:
        project.write(f'[tool.cibuildwheel]\nbuild = "{cell()}"\nmanylinux-x86_64-image = "manylinux2014"\n')
    flags = offered_flags()
    assert "build.toolchain=manylinux_2_17" in flags and package_plan(flags) == ["build", "repair", "check", "test"]
    write(tmp_path / "bin/podman", "#!/bin/sh\n").chmod(0o755)
    assert offered_flags() is None


def test_the_workflows_install_what_each_cell_needs(tmp_path):
    workflows = generate(
        tmp_path,
        f"""format = 1
        matrix = {{ python = ["3.13"], platform = ["{X86}", "{ARM}", "musllinux_aarch64", "macosx_arm64"] }}
        build = {{ toolchain = "manylinux_2_28", python-from = "conda-forge" }}
        package.a.path = "."
        override = [{{ select = "*musl*", build.image = "a" }}, {{ select = "*macos*", build.python-from = "uv" }}]
        """,
    )
    (cells,) = (
        line for line in wheelyard("ci", "matrix", cwd=tmp_path).stdout.splitlines() if line.startswith("cells=")
    )
    rows = {each["cell"].removeprefix("cp313-"): each["jobs"]["test"] for each in json.loads(cells.partition("=")[2])}
    assert {name: (row["runner"], row["python"], row.get("programs")) for name, row in rows.items()} == {
        X86: (["ubuntu-24.04"], "", ["micromamba"]),
        ARM: (["ubuntu-24.04"], "", ["micromamba", "qemu"]),
        "musllinux_aarch64": (["ubuntu-24.04-arm"], "", None),
        "macosx_arm64": (["macos-15"], "", ["uv"]),
    }
    for job in ("build", "test"):
        conditions = [step.get("if") for step in workflows["wheels-cell"]["jobs"][job]["steps"]]
        for program in ("micromamba", "uv", "qemu"):
            assert f"contains(fromJSON(inputs.jobs).{job}.programs, '{program}')" in conditions
    actions = {step.get("uses", "").partition("@")[0] for step in workflows["wheels"]["jobs"]["lock"]["steps"]}
    assert {"mamba-org/setup-micromamba", "astral-sh/setup-uv"} <= actions


def test_a_converted_project_locks_the_pythons_of_windows_and_macos(tmp_path):
    """The list has uv's own names for its builds, with a local file in place of each download."""
    flags = ["--only-downloads", "--all-platforms", "--all-arches", "--output-format=json"]
    archive = write(tmp_path / "python.tar.gz", "not unpacked by a lock")
    offered = {}
    for build in json.loads(run("uv", "python", "list", *flags).stdout):
        if build["os"] in ("windows", "macos") and build["implementation"] in ("cpython", "pypy"):
            offered[build["key"]] = build["version_parts"] | {
                "name": build["implementation"],
                "arch": {"family": build["arch"], "variant": None},
                "os": build["os"].replace("macos", "darwin"),
                "libc": "none",
                "variant": build["variant"].replace("default", "") or None,
                "url": archive.as_uri(),
            }
    stack = Stack(tmp_path / "a")
    stack.env["UV_PYTHON_DOWNLOADS_JSON_URL"] = write(tmp_path / "list.json", json.dumps(offered))
    settings = "[tool.cibuildwheel]\nbuild = 'cp314t-* pp311-win*'\nenable = 'pypy'\narchs = 'all'"
    write(stack.package("a", folder=stack.root) / "cibuildwheel.toml", settings)
    stack.wheelyard("init", "--platform=macos", "--platform=windows")
    tools = json.loads(stack.wheelyard("lock", "--json").stdout)["tools"]
    assert {
        name.split()[3] + " " + re.sub(r"\.\d+(?=[+-])", "", files[0]["name"]) for name, files in tools.items()
    } == {
        "macosx_arm64 cpython-3.14+freethreaded-macos-aarch64-none",
        "macosx_universal2 cpython-3.14+freethreaded-macos-aarch64-none",
        "macosx_x86_64 cpython-3.14+freethreaded-macos-x86_64-none",
        "win32 cpython-3.14+freethreaded-windows-x86-none",
        "win_amd64 cpython-3.14+freethreaded-windows-x86_64-none",
        "win_amd64 pypy-3.11-windows-x86_64-none",
        "win_arm64 cpython-3.14+freethreaded-windows-aarch64-none",
    }
