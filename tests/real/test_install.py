"""Each way to install from source. The first compiles, and ccache answers for the others."""

import os
import shlex
import shutil
import sys

import pytest
from support.checkout import copy_checkout
from support.native import binary_wheel, chain, install, value_of
from support.programs import PROGRAM, conda_environment, run
from support.stacks import commit_all
from support.wheels import only_wheel


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy to build from. Every build folder is build/NAME in its source, so all compile the same relative paths."""
    (tmp_path / "tmp").mkdir()
    variables = {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": tmp_path, "CCACHE_NOHASHDIR": "1"}
    variables |= {"CXX": os.environ.get("CXX", "c++"), "CMAKE_BUILD_PARALLEL_LEVEL": os.cpu_count()}
    variables |= {"SKBUILD_BUILD_DIR": "build/wheel", "TMPDIR": tmp_path / "tmp", "UV_CACHE_DIR": tmp_path / "uv"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    return copy_checkout(tmp_path / "checkout")


def cmake(checkout, *flags):
    run("cmake", "--preset", "release", *shlex.split(os.environ.get("CMAKE_ARGS", "")), *flags, cwd=checkout)
    return checkout / "build/release"


def pip_install(tmp_path, *arguments, **options):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--no-cache-dir", *arguments, timeout=3600, **options)
    return tmp_path / "venv"


def assert_works(checkout, *command):
    """With the sources and the build folder gone, it repairs a wheel, which then imports."""
    folder = checkout.parent
    shutil.rmtree(checkout, ignore_errors=True)
    assert run(*command, "--version").stdout == run(PROGRAM, "--version").stdout
    work = folder / f"work-{len(command)}"
    wheel = binary_wheel(work, {"demo/e.so": chain(work)})
    run(*command, "repair", wheel, "-w", work / "out", env={"LD_LIBRARY_PATH": work / "lib"})
    shutil.rmtree(work / "lib")
    assert value_of(install(work / "site", only_wheel(work / "out"))) == 42


def assert_has_completion(prefix):
    for shell, file in (("bash", "bash-completion/completions/wheelyard"), ("zsh", "zsh/site-functions/_wheelyard")):
        assert (prefix / "share" / file).read_text() == run(prefix / "bin/wheelyard", "completion", shell).stdout


def test_pip_from_a_folder(checkout, tmp_path):
    venv = pip_install(tmp_path, ".", cwd=checkout)
    assert_works(checkout, venv / "bin/wheelyard")
    assert_works(checkout, venv / "bin/python", "-m", "wheelyard")
    run(venv / "bin/python", "-m", "wheelyard", "no-such-command", code=2)
    assert_has_completion(venv)
    version = run(venv / "bin/wheelyard", "--version").stdout.split()[1]
    assert run(venv / "bin/pip", "show", "wheelyard").stdout.splitlines()[1] == f"Version: {version}"
    run(venv / "bin/pip", "uninstall", "-y", "wheelyard")
    assert not list(venv.rglob("*wheelyard*"))


def test_pip_from_git(checkout, tmp_path):
    commit_all(checkout)
    assert_works(checkout, pip_install(tmp_path, f"git+{checkout.as_uri()}") / "bin/wheelyard")


def test_uv_tool_from_the_sdist(checkout, tmp_path):
    run("uv", "build", "--sdist", "--python", sys.executable, "-o", tmp_path / "dist", checkout)
    (sdist,) = tmp_path.glob("dist/*.tar.gz")
    run("twine", "check", "--strict", sdist)
    shutil.rmtree(checkout)
    places = {"UV_TOOL_DIR": tmp_path / "tools", "UV_TOOL_BIN_DIR": tmp_path / "bin"}
    run("uv", "tool", "install", "--python", sys.executable, sdist, env=places, timeout=3600)
    assert_works(checkout, tmp_path / "bin/wheelyard")


def test_cmake_install(checkout, tmp_path):
    build = cmake(checkout)
    run("cmake", "--build", build, timeout=3600)
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert_works(checkout, tmp_path / "prefix/bin/wheelyard")
    assert_has_completion(tmp_path / "prefix")


def test_the_zip_layer_with_zlib_ng(checkout):
    """The program prefers ISA-L where it has both, but the unit tests put every stream through each."""
    prefix = conda_environment("zlib-ng", "zlib-ng")
    build = cmake(checkout, "-DWHEELYARD_TESTS=ON", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build, "--target", "zip_tests", timeout=3600)
    assert " U zng_inflatePrime" in run("nm", "-D", build / "zip_tests").stdout
    assert "[  PASSED  ]" in run(build / "zip_tests", "--gtest_brief=1").stdout
