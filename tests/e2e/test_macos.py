"""macOS wheels. Nothing here loads Mach-O, so LLVM, repairwheel and the hash of each page confirm them."""

import json
import shutil
import struct
from types import SimpleNamespace

import packaging.tags
import pytest
from packaging.version import Version
from repairwheel._vendor.delocate.delocating import _calculate_minimum_wheel_name
from support import macho
from support.programs import run, wheelyard
from support.repairs import checked_repair
from support.wheels import dist_info, make_wheel, members, only_wheel, unpack

BOTH = ("x86_64", "arm64")
UNIVERSAL = "cp312-cp312-macosx_10_9_universal2"


@pytest.fixture(autouse=True)
def no_settings_of_a_mac(monkeypatch):
    for name in ("MACOSX_DEPLOYMENT_TARGET", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """e -> @rpath/liba.dylib, with no search path"""
    folder = tmp_path_factory.mktemp("built")
    a = macho.library(folder / "lib/liba.dylib", "1", install_name="@rpath/liba.dylib")
    return SimpleNamespace(lib=a.parent, a=a, e=macho.module(folder / "e.so", "a()", a))


def package(folder, module, more=None, **options):
    files = {"demo/__init__.py": "", f"demo/{module.name}": module, **(more or {})}
    return make_wheel(folder / "dist", files, **{"tag": macho.TAG, **options})


def repair(wheel, *flags, **options):
    result = checked_repair(wheel, *flags, **options)
    if result.returncode == 0:
        result.site = unpack(result.wheel, result.wheel.parent / "site")
        result.dylibs = sorted(name for name in members(result.wheel) if name.endswith(".dylib"))
    return result


@pytest.mark.parametrize(
    ("archs", "platform"), [(("arm64",), "11_0_arm64"), (("x86_64",), "10_9_x86_64"), (BOTH, "10_9_universal2")]
)
def test_bundles_as_repairwheel_does(tmp_path, archs, platform):
    options = {"archs": archs, "macos": "10.9"}
    lib = tmp_path / "lib"
    c = macho.library(lib / "libc3.1.2.dylib", "1", install_name="@loader_path/libc3.1.dylib", **options)
    (lib / "libc3.1.dylib").symlink_to(c.name)
    b = macho.library(lib / "libb.dylib", "c3()", c, install_name="@rpath/libb.dylib", **options)
    a = macho.library(lib / "liba.dylib", "b()", b, "-rpath", lib, **options)
    e = macho.module(tmp_path / "e.so", "a()", a, "-rpath", "/build", "-rpath", "@loader_path/kept", **options)
    wheel = package(tmp_path, e, tag=f"cp312-cp312-macosx_{platform}")
    ours = repair(wheel)
    run("repairwheel", wheel, "-o", tmp_path / "peer")
    theirs = unpack(only_wheel(tmp_path / "peer"), tmp_path / "peer/site")

    assert ours.wheel.name == only_wheel(tmp_path / "peer").name
    assert ours.dylibs == sorted(str(path.relative_to(theirs)) for path in theirs.rglob("*.dylib"))
    for source, name in [(e, "demo/e.so"), *((path, f"demo/.dylibs/{path.name}") for path in (a, b, c))]:
        macho.assert_only_commands_changed(source.read_bytes(), (ours.site / name).read_bytes())
        for arch in archs:
            found, expected = macho.commands(ours.site / name, arch), macho.commands(theirs / name, arch)
            assert found.pop("LC_RPATH") == (["@loader_path/kept"] if source == e else [])
            assert found == {kind: paths for kind, paths in expected.items() if kind != "LC_RPATH"}
    assert "remove '/build' from the search path of demo/e.so" in ours.stderr
    shutil.rmtree(lib)
    assert "0 errors, 0 warnings, 0 unverified" in wheelyard("check", ours.wheel).stdout
    assert members(repair(ours.wheel).wheel) == members(ours.wheel)


def test_the_signature_is_the_one_that_the_linker_would_write(tmp_path):
    """Linking with the final name, and as much less padding as that is longer, gives the same file but for its UUID."""
    a = macho.library(tmp_path / "liba.dylib", "1", install_name="@rpath/liba.dylib")
    macho.assert_signed(a.read_bytes())
    after = repair(package(tmp_path, macho.module(tmp_path / "e.so", "a()", a)), "--ldpaths", tmp_path).site
    after = (after / "demo/.dylibs/liba.dylib").read_bytes()
    start, size = macho.signature_range(after)
    assert (start, size) == macho.signature_range(a.read_bytes())
    first_hash = start + size - 32 * -(-start // 4096)
    assert after[start:first_hash] == a.read_bytes()[start:first_hash]
    assert after[first_hash + 32 :] == a.read_bytes()[first_hash + 32 :]


def test_a_signature_that_grows_moves_the_next_slice(tmp_path):
    size = 16384 - 4096 * 2
    for padding in (size, size + 2048):
        source = f"int a(void) {{ return 1; }} const char table[{padding}] = {{1}};"
        names = ["-install_name", "@rpath/liba.dylib"]
        x86 = macho.link(tmp_path / "x86", source, *names, "-adhoc_codesign", archs=("x86_64",))
        arm = macho.link(tmp_path / "arm", source, *names, "-no_adhoc_codesign")
        assert macho.signature_range(arm.read_bytes()) is None
        a = tmp_path / "liba.dylib"
        run(
            macho.llvm("llvm-lipo"),
            "-create",
            arm,
            x86,
            "-segalign",
            "arm64",
            "10",
            "-segalign",
            "x86_64",
            "20",
            "-output",
            a,
        )
        e = macho.module(tmp_path / "e.so", "a()", a, archs=BOTH)
        after = repair(package(tmp_path, e, tag=UNIVERSAL), "--ldpaths", tmp_path).site / "demo/.dylibs/liba.dylib"
        macho.assert_only_commands_changed(a.read_bytes(), after.read_bytes())
        for arch in BOTH:
            assert macho.commands(after, arch)["LC_ID_DYLIB"] == ["/DLC/demo/.dylibs/liba.dylib"]


def test_too_little_header_room_names_the_linker_flag(tmp_path, built):
    e = macho.module(tmp_path / "e.so", "a()", built.a, room=0)
    error = repair(package(tmp_path, e), "--ldpaths", built.lib, "-L", "a" * 40, code=1).stderr
    assert "demo/e.so" in error and "too small" in error and "-headerpad_max_install_names" in error


def test_where_libraries_are_looked_for(tmp_path, built):
    wheel = package(tmp_path, built.e)
    error = repair(wheel, code=1).stderr
    assert "demo/e.so -> @rpath/liba.dylib" in error and "searched: /usr/local/lib" in error and "--ldpaths" in error
    assert json.loads(wheelyard("show", "--json", wheel).stdout)["external_libs"] == {"@rpath/liba.dylib": None}
    for name in ("DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"):
        assert repair(wheel, env={name: built.lib}).dylibs == ["demo/.dylibs/liba.dylib"]
    assert repair(wheel, "--sysroot", built.lib.parent, "--ldpaths", "/lib").dylibs == ["demo/.dylibs/liba.dylib"]
    assert "is not found" in repair(wheel, "--ignore-missing-dependencies").stderr
    assert repair(wheel, "--ldpaths", built.lib, "-e", "liba").dylibs == []
    assert "matched nothing" in repair(wheel, "--ldpaths", built.lib, "-e", "libb.").stderr

    e = macho.module(tmp_path / "e.so", "a()", built.a, "-rpath", "@executable_path/../lib")
    assert repair(package(tmp_path, e), "--executable-path", built.lib.parent / "bin").dylibs != []


def test_a_wheel_without_a_package_gets_a_folder_of_its_own(tmp_path, built):
    result = repair(make_wheel(tmp_path, {"e.so": built.e}, tag=macho.TAG), "--ldpaths", built.lib)
    assert macho.commands(result.site / "e.so")["LC_LOAD_DYLIB"] == ["@loader_path/demo.dylibs/liba.dylib"]


def test_search_paths_can_be_kept(tmp_path, built):
    wheel = package(tmp_path, macho.module(tmp_path / "e.so", "a()", built.a, "-rpath", built.lib, "-rpath", built.lib))
    for flags, paths in (([], []), (["--no-sanitize-rpaths"], [str(built.lib)])):
        assert macho.commands(repair(wheel, *flags).site / "demo/e.so")["LC_RPATH"] == paths


def test_weak_and_system_libraries_stay_out(tmp_path, built):
    cxx = macho.library(tmp_path / "libcxx.dylib", "1", install_name="@rpath/libc++.1.dylib")
    z = macho.library(tmp_path / "libz.dylib", "1", install_name="/usr/lib/libz.1.dylib")
    e = macho.module(tmp_path / "e.so", "a() + cxx() + z()", "-weak_library", built.a, cxx, z)
    result = repair(package(tmp_path, e))
    found = macho.commands(result.site / "demo/e.so")
    assert found["LC_LOAD_DYLIB"] == ["/usr/lib/libc++.1.dylib", "/usr/lib/libz.1.dylib"]
    assert found["LC_LOAD_WEAK_DYLIB"] == ["@rpath/liba.dylib"] and result.dylibs == []
    assert "it loads without it" in wheelyard("check", result.wheel).stdout


def test_a_library_that_the_wheel_ships_is_not_bundled_again(tmp_path, built):
    wheel = package(tmp_path, built.e, {"demo/lib/liba.dylib": built.a})
    assert "does not lead to demo/lib/liba.dylib" in wheelyard("check", wheel, code=1).stdout
    result = repair(wheel, "--ldpaths", built.lib)
    assert result.dylibs == ["demo/lib/liba.dylib"]
    assert macho.commands(result.site / "demo/e.so")["LC_LOAD_DYLIB"] == ["@loader_path/lib/liba.dylib"]
    wheelyard("check", result.wheel)


def test_a_needed_wheels_libraries_are_used_from_there(tmp_path, built):
    core = make_wheel(tmp_path, {"core/lib/liba.dylib": built.a}, "core", "2.0", UNIVERSAL)
    result = repair(package(tmp_path, built.e), "--ldpaths", built.lib, "--against", core)
    assert result.dylibs == [] and "Requires-Dist: core==2.0" in dist_info(result.wheel, "METADATA")
    assert macho.commands(result.site / "demo/e.so")["LC_RPATH"] == ["@loader_path/../core/lib"]
    assert "0 errors, 0 warnings" in wheelyard("check", result.wheel, "--against", core).stdout


def test_a_program_among_the_scripts_moves_beside_its_libraries(tmp_path, built):
    tool = macho.link(tmp_path / "tool", macho.function("main", "a()"), built.a, kind="-execute")
    wheel = make_wheel(tmp_path / "dist", {"demo-1.0.data/scripts/tool": tool}, tag=macho.TAG)
    site = repair(wheel, "--ldpaths", built.lib).site
    assert macho.commands(site / "demo.scripts/tool")["LC_LOAD_DYLIB"] == ["@loader_path/../demo.dylibs/liba.dylib"]
    macho.assert_only_commands_changed(tool.read_bytes(), (site / "demo.scripts/tool").read_bytes())
    assert "demo.scripts/tool" in (site / "demo-1.0.data/scripts/tool").read_text()
    assert repair(wheel, "--ldpaths", built.lib, "--dylibs-only").dylibs == []


def test_two_libraries_of_one_name_are_refused(tmp_path):
    one = macho.library(tmp_path / "one/liba.dylib", "1")
    two = macho.library(tmp_path / "two/liba.dylib", "2")
    f = macho.module(tmp_path / "f.so", "a()", two)
    error = repair(package(tmp_path, macho.module(tmp_path / "e.so", "a()", one), {"demo/f.so": f}), code=1).stderr
    assert f"{one} and {two} would both be demo/.dylibs/liba.dylib" in error


def test_architectures_are_required(tmp_path, built):
    both = macho.library(tmp_path / "both/liba.dylib", "1", install_name="@rpath/liba.dylib", archs=BOTH)
    e = macho.module(tmp_path / "e.so", "a()", both, archs=BOTH)
    thin = ["--ldpaths", built.lib]
    assert "has no code for x86_64" in repair(package(tmp_path, e, tag=UNIVERSAL), *thin, code=1).stderr
    assert "has no code for x86_64" in repair(package(tmp_path, built.e, tag=UNIVERSAL), *thin, code=1).stderr
    wheel = package(tmp_path, e)
    repair(wheel, *thin)
    repair(wheel, *thin, "--check-archs", code=1)
    repair(wheel, *thin, "--require-archs", "universal2", code=1)
    repair(wheel, "--ldpaths", both.parent, "--require-archs", "x86_64,arm64", "-k")
    repair(wheel, "--require-archs", "amd64", code=2)


def test_the_deployment_target_decides_the_tag(tmp_path, built):
    a = macho.library(tmp_path / "liba.dylib", "1", install_name="@rpath/liba.dylib", macos="13.3")
    wheel = package(tmp_path, built.e)
    result = repair(wheel, "--ldpaths", tmp_path)
    assert result.wheel.name.endswith("-macosx_13_0_arm64.whl") and "a tag can only say 13.0" in result.stderr
    assert dist_info(result.wheel, "WHEEL").count("Tag: ") == 1 and "macosx_13_0" in dist_info(result.wheel, "WHEEL")
    wheelyard("check", result.wheel)
    assert '"macosx_13_0_arm64"' in wheelyard("show", wheel, "--ldpaths", tmp_path).stdout

    error = repair(wheel, "--ldpaths", tmp_path, env={"MACOSX_DEPLOYMENT_TARGET": "12"}, code=1).stderr
    assert f"{a} needs macOS 13.3" in error and "MACOSX_DEPLOYMENT_TARGET" in error
    repair(
        wheel, "--ldpaths", tmp_path, "--require-target-macos-version", "13.3", env={"MACOSX_DEPLOYMENT_TARGET": "12"}
    )
    repair(wheel, "--ldpaths", built.lib, env={"MACOSX_DEPLOYMENT_TARGET": "10.9"})
    repair(wheel, "--ldpaths", built.lib, env={"MACOSX_DEPLOYMENT_TARGET": "new"}, code=2)
    untrue = repair(wheel, "--ldpaths", tmp_path, "--no-update-tags").wheel
    assert "liba.dylib needs macOS 13.3" in wheelyard("check", untrue, code=1).stdout


def test_check_and_diff_follow_reexports_and_name_a_changed_signature(tmp_path):
    def core(version, signature):
        source = f"namespace n {{ void f({signature}) {{}} }}"
        folder = tmp_path / version
        inner = macho.link(
            folder / "libinner.dylib", source, "-install_name", "@loader_path/libinner.dylib", language="c++"
        )
        outer = macho.library(
            folder / "libouter.dylib", "1", "-reexport_library", inner, install_name="@rpath/libouter.dylib"
        )
        return outer, make_wheel(tmp_path, {f"core/{p.name}": p for p in (inner, outer)}, "core", version, macho.TAG)

    (outer, old), (_, new) = core("1", "int"), core("2", "long")
    e = macho.module(tmp_path / "e.so", "_ZN1n1fEi()", outer, "-rpath", "@loader_path/../core")
    wheel = package(tmp_path, e, requires=["core"])
    report = wheelyard("check", wheel, "--against", old, "--allow", "loose-pin").stdout
    assert "0 errors, 0 warnings, 1 allowed, 0 unverified" in report
    report = wheelyard("check", wheel, "--against", new, code=1).stdout
    assert "needs: n::f(int)" in report and "has:   n::f(long)" in report
    assert "n::f(long)" in wheelyard("diff", old, new, "--used-by", wheel).stdout


def test_bad_input_is_refused_and_lookalikes_are_data(tmp_path, built):
    cut = package(tmp_path, built.e, {"demo/liba.dylib": built.a.read_bytes()[:5000]})
    assert "demo/liba.dylib is malformed" in repair(cut, code=1).stderr
    wheel = package(tmp_path, built.e, {"demo/Main.class": b"\xca\xfe\xba\xbe\0\0\0\x34" + bytes(40)})
    assert "warning" not in repair(wheel, "--ldpaths", built.lib).stderr
    assert "cannot be stripped" in repair(wheel, "--ldpaths", built.lib, "--strip", code=2).stderr
    linux = package(tmp_path, built.e, tag="cp312-cp312-linux_x86_64")
    assert "no ELF executable" in repair(linux, code=1).stderr


@pytest.mark.parametrize("name", ["libpython3.12.dylib", "Python.framework/Versions/3.12/Python"])
def test_a_module_does_not_get_a_second_python(tmp_path, name):
    python = macho.link(tmp_path / name, macho.function("f", "1"), "-install_name", tmp_path / name)
    wheel = package(tmp_path, macho.module(tmp_path / "e.so", "f()", python))
    error = repair(wheel, code=1).stderr
    assert "a second copy crashes" in error and "-undefined dynamic_lookup" in error
    bundled = f"demo/.dylibs/{python.name}"
    assert bundled not in members(repair(wheel, "--exclude", python.name).wheel)
    result = repair(wheel, "--bundle", python.name)
    assert bundled in members(result.wheel) and "warning" not in result.stderr
    assert members(repair(result.wheel).wheel) == members(result.wheel)

    tool = macho.link(tmp_path / "tool", macho.function("main", "f()"), python, kind="-execute")
    result = repair(package(tmp_path, tool), "--bundle", "libother")
    assert bundled in members(result.wheel) and "--bundle libother matched nothing" in result.stderr


def test_a_framework_is_found_in_a_folder_and_in_a_needed_wheel(tmp_path):
    way = "Kit.framework/Versions/A/Kit"
    kit = macho.library(tmp_path / "frameworks" / way, "1", install_name=f"@rpath/{way}")
    wheel = package(tmp_path, macho.module(tmp_path / "e.so", "Kit()", kit))
    site = repair(wheel, "--ldpaths", tmp_path / "frameworks").site
    assert macho.commands(site / "demo/e.so")["LC_LOAD_DYLIB"] == ["@loader_path/.dylibs/Kit"]

    core = make_wheel(tmp_path, {f"core/{way}": kit}, "core", "2.0", macho.TAG)
    result = repair(wheel, "--against", core)
    assert macho.commands(result.site / "demo/e.so")["LC_LOAD_DYLIB"] == [f"@loader_path/../core/{way}"]
    assert "0 errors, 0 warnings, 0 unverified" in wheelyard("check", result.wheel, "--against", core).stdout


def test_a_search_path_is_inherited_only_if_every_module_has_it(tmp_path, built):
    b = macho.library(tmp_path / "libb.dylib", "a()", built.a, install_name="@loader_path/lib/libb.dylib")
    e = macho.module(tmp_path / "e.so", "b()", b, "-rpath", "@loader_path/lib")
    files = {"demo/lib/liba.dylib": built.a, "demo/lib/libb.dylib": b}
    assert members(repair(package(tmp_path, e, files)).wheel)["demo/lib/libb.dylib"] == b.read_bytes()

    wheel = package(tmp_path, e, {**files, "demo/f.so": macho.module(tmp_path / "f.so", "b()", b)})
    assert "works only if that is loaded first" in wheelyard("check", wheel).stdout
    result = repair(wheel)
    assert macho.commands(result.site / "demo/lib/libb.dylib")["LC_LOAD_DYLIB"] == ["@loader_path/liba.dylib"]
    assert "0 errors, 0 warnings" in wheelyard("check", result.wheel).stdout


def test_a_tag_that_no_installer_takes_is_rounded(tmp_path, built):
    wheel = package(tmp_path, built.e, tag="cp312-cp312-macosx_12_3_arm64")
    taken = {f"{platform}.whl" for platform in packaging.tags.mac_platforms((15, 0), "arm64")}
    assert wheel.name.rpartition("-")[2] not in taken
    assert repair(wheel, "--ldpaths", built.lib).wheel.name.rpartition("-")[2] in taken


def test_slices_stay_on_their_pages_whatever_the_header_asks_for(tmp_path):
    a = macho.library(tmp_path / "liba.dylib", "1", install_name="@rpath/liba.dylib", archs=BOTH)
    e = macho.module(tmp_path / "e.so", "a()", a, archs=BOTH)
    content = bytearray(a.read_bytes())
    for entry in (8, 28):
        struct.pack_into(">I", content, entry + 16, 0)
    a.write_bytes(content)
    after = members(repair(package(tmp_path, e, tag=UNIVERSAL), "--ldpaths", tmp_path).wheel)["demo/.dylibs/liba.dylib"]
    assert [struct.unpack_from(">I", after, entry + 8)[0] % 4096 for entry in (8, 28)] == [0, 0]
    macho.assert_only_commands_changed(bytes(content), after)


def test_a_segment_that_takes_no_memory_may_have_any_address(tmp_path):
    """Go's linker gives __DWARF the address of __LINKEDIT."""
    source = macho.function("a", "1") + '__attribute__((section("__NOTES,__text"), used)) const int notes = 1;'
    a = macho.link(tmp_path / "liba.dylib", source, "-install_name", "@rpath/liba.dylib")
    e = macho.module(tmp_path / "e.so", "a()", a)
    content = bytearray(a.read_bytes())
    address = content.index(b"__LINKEDIT") + 16
    struct.pack_into("<8sQ", content, content.index(b"__NOTES") + 16, content[address : address + 8], 0)
    a.write_bytes(content)
    after = members(repair(package(tmp_path, e), "--ldpaths", tmp_path).wheel)["demo/.dylibs/liba.dylib"]
    macho.assert_only_commands_changed(bytes(content), after)


def test_without_a_patcher_a_search_path_that_is_only_untidy_stays(tmp_path, built):
    e = macho.module(tmp_path / "e.so", "1", "-rpath", "/build")
    result = repair(package(tmp_path, e), "--patcher", "none")
    assert "keeps '/build'" in result.stderr and members(result.wheel)["demo/e.so"] == e.read_bytes()
    assert "can't patch" in repair(package(tmp_path, built.e), "--ldpaths", built.lib, "--patcher=none", code=1).stderr


@pytest.mark.parametrize(("name", "flags"), [("lib/liba.dylib", []), ("@rpath/liba.dylib", ["-rpath", "lib"])])
def test_a_relative_path_starts_in_the_current_folder(tmp_path, name, flags):
    a = macho.library(tmp_path / "lib/liba.dylib", "1", install_name=name)
    wheel = package(tmp_path, macho.module(tmp_path / "e.so", "a()", a, *flags))
    run("repairwheel", wheel, "-o", tmp_path / "peer", cwd=tmp_path)
    theirs = [name for name in members(only_wheel(tmp_path / "peer")) if name.endswith(".dylib")]
    result = repair(wheel, cwd=tmp_path)
    assert result.dylibs == theirs == ["demo/.dylibs/liba.dylib"]
    assert "0 errors, 0 warnings" in wheelyard("check", result.wheel).stdout
    repair(wheel, cwd=wheel.parent, code=1)


def test_exclude_also_matches_the_path_of_what_is_found(tmp_path, built):
    b = macho.library(tmp_path / "liba-plugin/libb.dylib", "1", install_name="@rpath/libb.dylib")
    wheel = package(tmp_path, macho.module(tmp_path / "e.so", "a() + b()", built.a, b))
    folders = ["--ldpaths", f"{built.lib}:{b.parent}"]
    result = repair(wheel, *folders, "-e", "plugin/")
    assert result.dylibs == ["demo/.dylibs/liba.dylib"] and "matched nothing" not in result.stderr
    assert repair(wheel, *folders, "-e", "liba").dylibs == ["demo/.dylibs/libb.dylib"]


@pytest.mark.parametrize(("target", "version"), [("10.13", "11_0"), ("14.2", "14_0")])
def test_the_tag_is_raised_to_the_target_as_delocate_does(tmp_path, built, target, version):
    wheel = package(tmp_path, built.e, {"demo/liba.dylib": built.a})
    theirs, _ = _calculate_minimum_wheel_name(wheel.name, unpack(wheel, tmp_path / "site"), Version(target))
    env = {"MACOSX_DEPLOYMENT_TARGET": target}
    assert repair(wheel, env=env).wheel.name == theirs == f"demo-1.0-cp312-cp312-macosx_{version}_arm64.whl"
    assert f'"macosx_{version}_arm64"' in wheelyard("show", wheel, env=env).stdout


def test_a_wheel_for_macos_without_code_passes_only_on_request(tmp_path):
    wheel = make_wheel(tmp_path, {"demo.py": ""}, tag=macho.TAG)
    run("repairwheel", wheel, "-o", tmp_path / "peer", code=1)
    repair(wheel, code=1)
    repair(wheel, "--allow-pure-python-wheel")
    repair(make_wheel(tmp_path, {"demo.py": ""}, tag="py3-none-any"), "--require-archs", "arm64")
