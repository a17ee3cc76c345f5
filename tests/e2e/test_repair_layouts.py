"""Wheels whose layout makes it hard to tell what should link to what."""

import sys

import pytest
from support.native import A, binary_wheel, compile_source, dynamic_section, install, library, repair, uses_a, value_of
from support.programs import run, wheelyard
from support.wheels import dist_info, make_wheel, members, unpack

CALLS_A = "int a(void); int main(void) { return a(); }"


@pytest.mark.parametrize("built_in", ["cuda", "elsewhere"])
def test_of_two_shipped_builds_the_wrong_one_is_never_linked(tmp_path, built_in):
    right, wrong = library(tmp_path / built_in / "liba.so", A), library(tmp_path / "liba.so", A.replace("42", "7"))
    module = uses_a(tmp_path, right, f"-Wl,-rpath,{right.parent}")
    repaired, _ = repair(
        binary_wheel(tmp_path, {"demo/e.so": module, "demo/cpu/liba.so": wrong, "demo/cuda/liba.so": right})
    )
    assert value_of(unpack(repaired, tmp_path / "site")) == 42
    assert any(".libs/" in name for name in members(repaired)) == (built_in == "elsewhere")


def test_a_shipped_library_still_loads_on_its_own(tmp_path):
    built = f"-Wl,-rpath,{tmp_path}/lib"
    b = library(tmp_path / "lib/libb.so", "int b(void) { return 42; }")
    a = library(tmp_path / "lib/liba.so", "int b(void); int a(void) { return b(); }", b, built)
    repaired, _ = repair(
        binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a, b, built), "demo/liba.so": a, "demo/libb.so": b})
    )
    run("rm", "-r", tmp_path / "lib")
    run(sys.executable, "-c", "import ctypes; ctypes.CDLL('./demo/liba.so')", cwd=unpack(repaired, tmp_path / "site"))


def test_a_command_moves_with_the_library_beside_it(tmp_path):
    a = library(tmp_path / "liba.so", A, "-lffi")
    tool = compile_source(tmp_path / "tool", CALLS_A, a, "-Wl,-rpath,$ORIGIN")
    install(
        tmp_path / "env", repair(binary_wheel(tmp_path, {f"demo-1.0.data/scripts/{f.name}": f for f in (a, tool)}))[0]
    )
    run(tmp_path / "env/bin/tool", code=42)


def test_a_program_with_a_payload_at_its_end_is_not_tidied(tmp_path):
    content = (
        compile_source(tmp_path / "tool", "int main(void) {}", "-Wl,-rpath,$ORIGIN/a:/build").read_bytes() + b"payload"
    )
    repaired, messages = repair(binary_wheel(tmp_path, {"demo/tool": content}))
    assert members(repaired)["demo/tool"] == content
    assert "demo/tool has data after its ELF content" in messages


def test_what_a_program_loads_keeps_libpython(tmp_path):
    libpython = library(tmp_path / "python/libpython3.9.so.1.0", "int Py_Main(void) { return 42; }")
    a = library(tmp_path / "lib/liba.so", "int Py_Main(void); int a(void) { return Py_Main(); }", libpython)
    tool = compile_source(tmp_path / "tool", CALLS_A, a, f"-Wl,-rpath-link,{libpython.parent}")
    site = unpack(repair(binary_wheel(tmp_path, {"demo/tool": tool}), libraries=a.parent)[0], tmp_path / "site")
    run(site / "demo/tool", env={"LD_LIBRARY_PATH": libpython.parent}, code=42)


def test_a_module_named_like_the_library_that_it_wraps(tmp_path):
    module = uses_a(tmp_path, library(tmp_path / "lib/liba.so", A), name="liba")
    repaired, _ = repair(binary_wheel(tmp_path, {"demo/liba.so": module}), libraries=tmp_path / "lib")
    assert value_of(unpack(repaired, tmp_path / "site"), "demo.liba") == 42


def test_entries_that_users_need_are_kept(tmp_path):
    a = library(tmp_path / "liba.so", A, library(tmp_path / "libsdk.so", "int sdk;"))
    t = library(tmp_path / "libt.so", "int t;")
    module = uses_a(tmp_path, a, t, "-Wl,--disable-new-dtags,-rpath,$ORIGIN:${ORIGIN}.plugins:/opt/sdk/lib:/build")
    provider = binary_wheel(tmp_path / "t", {"t/libt.so": t}, name="t")
    wheel = binary_wheel(tmp_path, {"demo/e.so": module, "demo/liba.so": a})
    site = unpack(repair(wheel, "--exclude", "libsdk.so", "--against", provider)[0], tmp_path / "site")
    assert dynamic_section(site / "demo/e.so")["RPATH"] == ["$ORIGIN:${ORIGIN}.plugins:/opt/sdk/lib:$ORIGIN/../t"]


def test_a_graft_may_not_make_the_wheels_own_tag_false(tmp_path):
    a = library(tmp_path / "lib/liba.so", '#include <dlfcn.h>\nint a(void) { return !dlopen("x", 1); }')
    wheel = make_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a)}, tag="py3-none-manylinux_2_17_x86_64")
    refusal = wheelyard("repair", wheel, "--ldpaths", a.parent, cwd=tmp_path, code=2).stderr
    assert f"would be false: {a} needs dlopen (GLIBC_2.34)" in refusal
    wheelyard("check", repair(wheel, "--plat", "manylinux_2_34", libraries=a.parent)[0])


def test_another_wheels_library_is_found_by_soname_and_required_on_this_system(tmp_path):
    a = library(tmp_path / "lib/liba.so.1", A)
    provider = binary_wheel(tmp_path / "t", {"t/liba.so.1.2": a}, name="t")
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a)}, requires=["t>=0.5; sys_platform == 'win32'"])
    repaired, _ = repair(wheel, "--against", provider, libraries=a.parent)
    assert "Requires-Dist: t==1.0\n" in dist_info(repaired, "METADATA")
    assert not any(".libs/" in name for name in members(repaired))
    assert value_of(install(tmp_path / "env", repaired, provider)) == 42
