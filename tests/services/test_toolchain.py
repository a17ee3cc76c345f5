"""A real toolchain and a real Python from conda-forge. tests/real/test_toolchains.py has the longer cases."""

import json
import os
import shutil
import subprocess
import time

from support.programs import PROGRAM, run
from support.stacks import Stack, write
from support.toolchains import X86, cache_with_downloads, glibc_by_auditwheel, members_that_name, modern_stack

NO_NETWORK = {"https_proxy": "http://127.0.0.1:9", "HTTPS_PROXY": "http://127.0.0.1:9", "no_proxy": "", "NO_PROXY": ""}


def test_a_cpp20_module_gets_the_tag_and_loads_on_the_oldest_system(tmp_path):
    cache = cache_with_downloads(tmp_path / "cache")
    stack = modern_stack(tmp_path / "stack", cache, more='build.compiler-cache = "ccache"')
    stack.run()

    wheel = stack.wheel("modern")
    assert wheel.name.endswith("manylinux_2_28_x86_64.whl") and glibc_by_auditwheel(wheel) <= 28
    # The name of a tool's folder depends on where the cache is.
    tools = [marker.parent.relative_to(cache) for marker in cache.glob("tools/*/complete")]
    assert len(tools) == 3 and members_that_name(wheel, tmp_path, *tools) == []
    build, test = (stack.step(f"modern/{stage}", f"cp312-{X86}") for stage in ("build", "test"))
    assert build["compiler_cache"]["misses"] == 1
    assert test["environment"]["oldest_system"] == "glibc 2.28, libstdc++ of GCC 8"
    assert "emulator" not in test["environment"]
    assert stack.log("modern/test", f"cp312-{X86}").count("from modern.cpp") == 2
    assert {step["action"] for name, step in stack.plan().items() if not name.endswith("/check")} == {"reuse"}

    # The host's compiler needs the host's libstdc++. Only the import can tell that without a repair and a check.
    flags = ["env.CXX=/usr/bin/g++", "env.CC=/usr/bin/gcc", "repair.enabled=false", "check.enabled=false"]
    failed = stack.run(*(f"--set={flag}" for flag in flags), "--set=env.PATH=/usr/bin:$PATH", code=1)
    assert "importing modern on glibc 2.28" in failed.stderr and "' not found (required by" in failed.stderr


def test_a_free_threaded_python_is_locked_survives_a_kill_and_then_needs_no_network(tmp_path):
    cache = cache_with_downloads(tmp_path / "cache")
    stack = Stack(tmp_path / "stack").file("""
        matrix.python = ["3.14t"]
        build.python-from = "conda-forge"
        [package.a]
        path = "a"
        test.command = "python -c 'import sqlite3, ssl, sys; assert not sys._is_gil_enabled()' && pip --version"
        """)
    stack.package("a")
    stack.env = {"WHEELYARD_CACHE_DIR": str(cache), "HOME": str(tmp_path / "home")}
    stack.wheelyard("lock")
    (files,) = json.loads((stack.root / "wheelyard.lock").read_text())["tools"].values()
    assert files[0]["name"].startswith("python-3.14.") and files[0]["name"].endswith("_cp314t")

    command, env = [PROGRAM, "run", "--lock=wheelyard.lock"], {**os.environ, **stack.env}
    with subprocess.Popen(command, cwd=stack.root, env=env, stderr=subprocess.DEVNULL) as killed:
        while killed.poll() is None and not any(cache.glob("tools/*/unpacked/pkgs/*")):
            time.sleep(0.02)
        killed.kill()
    assert not any(cache.glob("tools/*/complete"))

    other = shutil.copytree(stack.root, tmp_path / "other", ignore=shutil.ignore_patterns(".wheelyard"))
    options = {"env": {**env, **NO_NETWORK}, "stderr": subprocess.PIPE, "text": True}
    both = [subprocess.Popen(command, cwd=folder, **options) for folder in (stack.root, other)]
    messages = "".join(each.communicate()[1] for each in both)
    assert [each.returncode for each in both] == [0, 0], messages
    assert messages.count("installing the Python 3.14t") == 1
    assert not (tmp_path / "home/.conda").exists()

    # Without the lock, and without micromamba.
    stack.run("--set=env.A=1", env={**NO_NETWORK, "PATH": "/usr/bin:/bin"})
    assert stack.did() == ["a"]
    (python,) = cache.glob("tools/*/prefix/bin/python3")
    code = "import ctypes, sqlite3; ctypes.CDLL('libstdc++.so.6'); print(open('/proc/self/maps').read())"
    loaded = {line.split()[-1] for line in run(python, "-c", code).stdout.splitlines() if "/libstdc++.so" in line}
    assert loaded and not any(path.startswith(str(cache)) for path in loaded)


def test_a_mirror_is_asked_and_the_lock_names_conda_forge(tmp_path):
    package = {"name": "python", "version": "3.12.1", "build": "h0_0_cpython", "build_number": 0, "depends": []}
    package |= {"sha256": "1" * 64, "md5": "1" * 32, "size": 5, "subdir": "linux-64"}
    offered = {f"{name}-3.12.1-h0_0_cpython.conda": {**package, "name": name} for name in ("python", "pip")}
    for subdir, packages in {"linux-64": offered, "noarch": {}}.items():
        listing = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": packages}
        write(tmp_path / "mirror/conda-forge" / subdir / "repodata.json", json.dumps(listing))
    stack = Stack(tmp_path / "stack").file(f"""
        matrix.python = ["3.12"]
        fetch.mirrors = {{ "https://conda.anaconda.org/" = "{tmp_path.as_uri()}/mirror/" }}
        build.python-from = "conda-forge"
        package.a.path = "a"
        """)
    stack.package("a")
    ((file,),) = json.loads(stack.wheelyard("lock", "--json").stdout)["tools"].values()
    assert file["url"] == "https://conda.anaconda.org/conda-forge/linux-64/python-3.12.1-h0_0_cpython.conda"
    assert "cannot get python=3.13" in stack.run("--set=matrix.python=3.13", code=1).stderr
