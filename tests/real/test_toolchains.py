"""`build.toolchain` for each back end, tag and architecture. Each toolchain is 130 MB to download."""

import shutil
import zipfile

import pytest
from support.device import toolkit
from support.programs import conda_environment, run
from support.stacks import Stack, write
from support.toolchains import (
    ARM,
    BACK_ENDS,
    X86,
    cache_with_downloads,
    glibc_by_auditwheel,
    members_that_name,
    modern_stack,
)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = cache_with_downloads(tmp_path_factory.mktemp("tools") / "cache")
    yield folder
    shutil.rmtree(folder)


def environment_of_test(stack):
    (step,) = (step for step in stack.record["steps"] if step["stage"] == "test")
    return step["environment"]


def extracted_module(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.startswith("modern.") and name.endswith(".so"))
        return archive.extract(name, folder)


@pytest.mark.parametrize("platform", [X86, ARM])
@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_back_end_makes_a_wheel_for_the_oldest_system(tmp_path, cache, back_end, platform):
    # conda-forge's sqlite3 may load its own C++ runtime, before the module or after it.
    both_orders = "python -c 'import sqlite3, modern' && python -c 'import modern, sqlite3'"
    stack = modern_stack(tmp_path, cache, back_end, platform, more=f'test.command = "{both_orders}"')
    messages = stack.run().stderr
    wheel, arch = stack.wheel("modern"), platform.removeprefix("manylinux_")
    assert wheel.name.endswith(f"manylinux_2_28_{arch}.whl") and glibc_by_auditwheel(wheel) <= 28
    assert members_that_name(wheel, tmp_path, cache) == []
    module = extracted_module(wheel, tmp_path)
    assert module.endswith((f".cpython-312-{arch}-linux-gnu.so", "/modern.so"))
    dynamic = run("readelf", "-d", module).stdout
    assert "[libstdc++.so.6]" in dynamic and "PATH)" not in dynamic
    environment = environment_of_test(stack)
    assert environment["oldest_system"].startswith("glibc 2.28")
    assert ("emulator" in environment) == (", emulated" in messages) == (platform == ARM)


@pytest.mark.parametrize("platform", [X86, ARM])
def test_manylinux_2_17(tmp_path, cache, platform):
    stack = modern_stack(tmp_path, cache, platform=platform, toolchain="manylinux_2_17")
    stack.run()
    wheel = stack.wheel("modern")
    assert "manylinux_2_17" in wheel.name and glibc_by_auditwheel(wheel) <= 17
    assert "__cxa_throw" not in run("readelf", "--dyn-syms", "-W", extracted_module(wheel, tmp_path)).stdout
    assert environment_of_test(stack)["oldest_system"].startswith("glibc 2.17")


@pytest.mark.parametrize(("back_end", "platform"), [("setuptools", ARM), ("meson-python", X86)])
def test_two_machines_give_the_same_bytes(tmp_path, cache, back_end, platform):
    first = modern_stack(tmp_path / "a", cache, back_end, platform, more="test.enabled = false")
    first.run()
    other_cache = cache_with_downloads(tmp_path / "another cache")
    second = modern_stack(tmp_path / "deeper/than a", other_cache, back_end, platform, more="test.enabled = false")
    second.run("--lock", first.root / ".wheelyard/wheelyard.lock")
    shutil.rmtree(other_cache)
    assert second.did() == ["modern"]
    assert first.wheel("modern").read_bytes() == second.wheel("modern").read_bytes()


def test_the_hosts_python_builds_with_a_toolchain(tmp_path, cache):
    stack = modern_stack(tmp_path, cache)
    version = run("/usr/bin/python3", "-c", "import sys; print('%d.%d' % sys.version_info[:2])").stdout.strip()
    (tmp_path / "bin").mkdir()
    for name in ("micromamba", "uv"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    flags = ["--set=build.python-from=host", f"--set=matrix.python={version}"]
    stack.run(*flags, env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    assert glibc_by_auditwheel(stack.wheel("modern")) <= 28
    assert environment_of_test(stack)["oldest_system"].startswith("glibc 2.28")


def openmp_stack(folder, cache, platform):
    stack = Stack(folder).file(f"""
        matrix = {{ python = ["3.12"], platform = ["{platform}"] }}
        build = {{ toolchain = "manylinux_2_28", python-from = "conda-forge" }}
        [package.a]
        path = "a"
        test.imports = ["a"]
        test.command = "python -c 'import a; assert a.lib.threads() == 3'"
        """)
    code = "int threads(void) { int n = 0;\n#pragma omp parallel num_threads(3) reduction(+:n)\nn++; return n; }"
    stack.native_package("a", code, "-fopenmp")
    stack.env["WHEELYARD_CACHE_DIR"] = cache
    return stack


@pytest.mark.parametrize("platform", [X86, ARM])
def test_the_toolchains_libgomp_is_bundled(tmp_path, cache, platform):
    stack = openmp_stack(tmp_path, cache, platform)
    stack.run()
    with zipfile.ZipFile(stack.wheel("a")) as archive:
        assert any(name.startswith("a.libs/libgomp-") for name in archive.namelist())
    assert members_that_name(stack.wheel("a"), tmp_path, cache) == []

    # conda-forge's Python has a libgomp, which must not stand in for a missing one.
    if platform == ARM:
        failed = stack.run("--set=repair.exclude=libgomp*", code=1)
        assert "libgomp.so.1: cannot open shared object file" in failed.stderr


def test_conda_forges_emulator_and_pip_serve_a_machine_that_has_nothing(tmp_path, cache):
    """No Python, no uv, no compiler and no emulator of the system's."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("micromamba", "git", "sh", "bash", "env", "cat", "head"):
        (programs / name).symlink_to(shutil.which(name))
    emulator = conda_environment("qemu", "qemu-execve-aarch64") / "bin/qemu-execve-aarch64"
    (programs / emulator.name).symlink_to(emulator)
    stack = openmp_stack(tmp_path / "stack", cache, ARM)
    stack.run("--set=test.requires=six", "--set=env.ANOTHER=key", env={"PATH": programs})
    assert stack.did() == ["a"] and environment_of_test(stack)["emulator"].startswith("qemu-execve-aarch64 version")


def test_a_requirement_for_a_newer_system_leaves_the_import_unverified(tmp_path, cache):
    stack = Stack(tmp_path).file("""
        matrix.python = ["3.12"]
        build = { toolchain = "manylinux_2_28", python-from = "conda-forge" }
        package.a = { path = "a", test.imports = ["a"] }
        """)
    stack.package("a", "import bcrypt", requires=["bcrypt==5.0.0"])
    messages = stack.run(env={"WHEELYARD_CACHE_DIR": cache}).stderr
    assert "unverified on glibc 2.28" in messages and "bcrypt-5.0.0" in messages
    assert "oldest_system" not in environment_of_test(stack)


def test_a_wheel_with_a_newer_tag_leaves_the_import_unverified(tmp_path, cache):
    stack = Stack(tmp_path).file("""
        matrix.python = ["3.12"]
        build = { toolchain = "manylinux_2_28", python-from = "conda-forge" }
        package.bcrypt = { wheel = "bcrypt==5.0.0", test.imports = ["bcrypt"] }
        """)
    assert "because the wheel is for manylinux_2_34" in stack.run(env={"WHEELYARD_CACHE_DIR": cache}).stderr


def test_a_configure_script_builds_for_the_target(tmp_path, cache):
    stack = openmp_stack(tmp_path / "stack", cache, ARM)
    write(stack.root / "a/configure.ac", "AC_INIT([a], [1])\nAC_PROG_CC\nAC_OUTPUT\n")
    run("autoconf", cwd=stack.root / "a")
    stack.run("--stage=build", "--set=build.before=./configure")
    assert "checking whether we are cross compiling... yes" in stack.log("a/build", f"cp312-{ARM}")


def test_nvcc_uses_the_toolchain(tmp_path, cache):
    more = f"""env = {{ CUDACXX = "{toolkit()}/bin/nvcc", LIBRARY_PATH = "{toolkit()}/lib" }}
        build.compiler-cache = "ccache"
        targets = ["sm_90"]"""
    stack = modern_stack(tmp_path, cache, "scikit-build-core", more=more)
    cmake = stack.root / "modern/CMakeLists.txt"
    text = cmake.read_text().replace("project(modern CXX)", "project(modern CXX CUDA)")
    cmake.write_text(text + "target_sources(modern PRIVATE kernel.cu)\n")
    write(
        stack.root / "modern/kernel.cu",
        """
        #include <iostream>
        static_assert(__GNUC__ == 14 && __GLIBC_MINOR__ == 28);
        __global__ void fill(int* out) { out[threadIdx.x] = 1; }
        void launch(int* out) { fill<<<1, 32>>>(out); std::cout << "launched"; }
        """,
    )
    stack.run()
    wheel = stack.wheel("modern")
    assert glibc_by_auditwheel(wheel) <= 28 and members_that_name(wheel, tmp_path, cache) == []
    assert environment_of_test(stack)["oldest_system"].startswith("glibc 2.28")
