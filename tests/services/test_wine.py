"""Repaired wheels, imported by real Windows CPython under Wine once the build's DLLs are gone."""

import shutil

import pytest
from support import pe
from support.programs import run, wheelyard
from support.wheels import make_wheel, only_wheel, unpack
from support.wine import windows_path, windows_python


@pytest.fixture
def value_of(wine):
    def evaluate(module, site, code=0):
        script = f"import sys; sys.path.append(sys.argv[1]); import {module}; print({module}.value)"
        result = wine(windows_python() / "python.exe", "-IS", "-c", script, windows_path(site), code=code)
        return int(result.stdout) if code == 0 else result.stderr

    return evaluate


def install(wheel, site):
    unpack(wheel, site)
    for platlib in site.glob("*.data/platlib"):
        shutil.copytree(platlib, site, dirs_exist_ok=True)
    return site


def repaired(folder, files, *flags, name="demo", keep=False):
    """Installs the repaired wheel, and removes the DLLs in folder/bin."""
    wheel = make_wheel(folder / name, files, name, tag=pe.TAG)
    wheelyard("repair", wheel, "-w", folder / name / "out", "--add-path", folder / "bin", *flags)
    if not keep:
        shutil.rmtree(folder / "bin")
    return install(only_wheel(folder / name / "out"), folder / "site")


def chain(folder):
    b = pe.library(folder / "bin/b.dll", "40")
    return pe.module(folder / "e.pyd", "a()", pe.library(folder / "bin/A.dll", "b() + 2", b))


def mingw(path, source, *inputs):
    path.parent.mkdir(exist_ok=True)
    run("x86_64-w64-mingw32-gcc", "-shared", "-g", "-x", "c", "-", "-x", "none", *inputs, "-o", path, input=source)
    return path


@pytest.mark.parametrize("flags", [[], ["--strip"]])
def test_a_mingw_build_loads_as_after_delvewheel(tmp_path, value_of, flags):
    constructed = "static int n; __attribute__((constructor)) static void start(void) { n = 40; }\n"
    b = mingw(tmp_path / "bin/b.dll", constructed + pe.function("b", "n"))
    a = mingw(tmp_path / "bin/a.dll", pe.declared("b()") + pe.function("a", "b() + 2"), b)
    e = mingw(tmp_path / "e.pyd", pe.module_source("e", "a()"), a, windows_python() / "python312.dll")
    wheel = make_wheel(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": e}, tag=pe.TAG)
    run("delvewheel", "repair", wheel, "-w", tmp_path / "peer", "--add-path", a.parent)
    before = pe.use_up_padding(e).read_bytes()
    site = repaired(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": e}, *flags)

    assert "DLL load failed" in value_of("demo.e", install(wheel, tmp_path / "raw"), code=1)
    assert (
        value_of("demo.e", site)
        == value_of("demo.e", install(only_wheel(tmp_path / "peer"), tmp_path / "theirs"))
        == 42
    )
    symbols = run("x86_64-w64-mingw32-nm", site / "demo/e.pyd").stdout
    assert symbols == ("" if flags else run("x86_64-w64-mingw32-nm", e).stdout)
    if not flags:
        pe.assert_only_names_changed(before, (site / "demo/e.pyd").read_bytes())


def test_a_signed_dll_with_full_headers_and_trailing_bytes_loads(tmp_path, value_of):
    b = pe.library(tmp_path / "bin/b.dll", "40")
    a = pe.with_full_headers(lambda extra: pe.library(tmp_path / "bin/a.dll", "b() + 2", b, extra=extra + pe.CONFINED))
    trailer = bytes(range(256)) * 4
    a.write_bytes(a.read_bytes() + trailer)
    e = pe.module(tmp_path / "e.pyd", "a()", pe.sign(a))
    site = repaired(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": e})
    assert value_of("demo.e", site) == 42
    assert next(site.glob("demo.libs/a-*")).read_bytes().endswith(trailer)


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        (["e.pyd"], []),
        (["space/e.pyd"], []),
        (["space/demo/__init__.py", "space/demo/sub/e.pyd"], []),
        (["space/__init__.py", "space/demo/__init__.py", "space/demo/e.pyd"], ["--namespace-pkg", "space"]),
    ],
)
def test_modules_at_the_top_and_in_namespace_packages_load(tmp_path, value_of, files, flags):
    e = chain(tmp_path)
    site = repaired(tmp_path, {name: e if name.endswith(".pyd") else "" for name in files}, *flags)
    assert value_of(files[-1].removesuffix(".pyd").replace("/", "."), site) == 42
    assert [path.read_text() for path in site.glob("space/__init__.py")] == [""] * files.count("space/__init__.py")


def test_a_delay_loaded_dll_is_found(tmp_path, value_of):
    e = pe.delay_loading_module(tmp_path / "e.pyd", "a()", pe.library(tmp_path / "bin/a.dll", "42"))
    assert value_of("demo.e", repaired(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": e})) == 42


@pytest.mark.parametrize("home", ["demo", "core"])
def test_a_delay_loaded_dll_that_a_wheel_ships_is_found(tmp_path, value_of, home):
    a = pe.library(tmp_path / "bin/a.dll", "42")
    files = {"demo/__init__.py": "", "demo/e.pyd": pe.delay_loading_module(tmp_path / "e.pyd", "a()", a)}
    if home == "demo":
        site = repaired(tmp_path, {**files, "demo/a.dll": a})
    else:
        core = make_wheel(tmp_path, {"core/lib/a.dll": a}, "core", tag=pe.TAG)
        site = install(core, repaired(tmp_path, files, "--against", core))
    assert value_of("demo.e", site) == 42 and not (site / "demo.libs").exists()


def test_forwarded_exports_and_cycles_load(tmp_path, value_of):
    b = pe.library(tmp_path / "bin/b.dll", "40", pe.import_library(tmp_path, "c.dll", ["c"]), "/include:c")
    pe.library(tmp_path / "bin/c.dll", "b()", b)
    a = pe.library(tmp_path / "bin/a.dll", "2", "/export:through=real.real")
    pe.library(tmp_path / "bin/real.dll", "b()", b)
    e = pe.module(tmp_path / "e.pyd", "a() + through() + real() - 40", a, tmp_path / "bin/real.dll")
    assert value_of("demo.e", repaired(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": e})) == 42


def test_two_wheels_each_get_their_own_dll_of_one_name(tmp_path, value_of):
    for name, value in (("one", "1"), ("two", "2")):
        e = pe.module(tmp_path / "e.pyd", "a()", pe.library(tmp_path / "bin/a.dll", value))
        site = repaired(tmp_path, {f"{name}/__init__.py": "", f"{name}/e.pyd": e}, name=name)
    (site / "both.py").write_text("import one.e, two.e\nvalue = one.e.value * 10 + two.e.value\n")
    assert value_of("both", site) == 12


def test_a_needed_wheels_dlls_load_from_there(tmp_path, value_of):
    e = chain(tmp_path)
    files = {"core/__init__.py": "", "core/lib/a.dll": tmp_path / "bin/A.dll"}
    repaired(tmp_path, files, "--analyze-existing", name="core", keep=True)
    site = repaired(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": e}, "--against", tmp_path / "core/out")
    assert value_of("demo.e", site) == 42 and not (site / "demo.libs").exists()


def test_a_program_finds_its_dlls_beside_it(tmp_path, wine):
    chain(tmp_path)
    tool = pe.link(tmp_path / "tool.exe", "int a(void); int main(void) { return a(); }", tmp_path / "bin/A.dll")
    wine(repaired(tmp_path, {"demo/tool.exe": tool}, "--analyze-existing-exes") / "demo/tool.exe", code=42)
