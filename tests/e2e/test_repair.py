"""What repair does beyond auditwheel, and the faults that packagers report against it."""

import json
import random
import shutil
import sys
import zipfile

import pytest
from support.native import (
    A,
    binary_wheel,
    chain,
    compile_source,
    dynamic_section,
    extension,
    graft_name,
    install,
    library,
    repair,
    uses_a,
    value_of,
)
from support.programs import run, wheelyard
from support.wheels import assert_record_is_right, dist_info, make_wheel, members, unpack


def bundled(wheel):
    return sorted(name.split("/")[1] for name in members(wheel) if ".libs/" in name)


def test_a_repaired_wheel_installs_and_loads_without_the_build_machine(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": chain(tmp_path)})
    repaired, messages = repair(wheel, libraries=tmp_path / "lib")
    assert bundled(repaired) == [graft_name(tmp_path / "lib" / name) for name in ("liba.so.5", "libb.so.2.1")]
    assert messages.endswith(f"\nFixed-up wheel written to {repaired}\n")
    shutil.rmtree(tmp_path / "lib")
    run(sys.executable, "-m", "pip", "install", "-q", "--no-index", "--target", tmp_path / "site", repaired)
    assert value_of(tmp_path / "site") == 42
    assert_record_is_right(repaired)
    run("unzip", "-tq", repaired)


def test_a_second_repair_changes_nothing(tmp_path):
    once, _ = repair(binary_wheel(tmp_path, {"demo/e.so": chain(tmp_path)}), libraries=tmp_path / "lib")
    twice, _ = repair(once, "--patcher", "none", libraries=tmp_path / "lib")
    assert (twice.name, twice.read_bytes()) == (once.name, once.read_bytes())


def raw_member(wheel, name):
    entry = zipfile.ZipFile(wheel).getinfo(name)
    return wheel.read_bytes()[entry.header_offset + 30 + len(name) :][: entry.compress_size]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A wheel whose module and whose graft each take several pieces."""
    folder = tmp_path_factory.mktemp("large")
    (folder / "filler").write_bytes(random.Random(1).randbytes(2_500_000).hex().encode())
    filler = f'__asm__(".section .rodata; .incbin \\"{folder}/filler\\"; .text");'
    module = extension(folder / "e.so", filler + "int a(void);", "a()", library(folder / "lib/liba.so", filler + A))
    return binary_wheel(folder, {"demo/e.so": module, "demo/data.txt": "some text " * 999}), folder / "lib"


def test_nothing_is_compressed_twice(large):
    wheel, libraries = large
    repaired, _ = repair(wheel, libraries=libraries)
    assert raw_member(repaired, "demo/data.txt") == raw_member(wheel, "demo/data.txt")
    assert raw_member(wheel, "demo/e.so")[500_000:2_300_000] in raw_member(repaired, "demo/e.so")
    assert value_of(unpack(repaired, repaired.parent / "site")) == 42

    again, _ = repair(wheel, "-z", "0", libraries=libraries)
    assert members(again) == members(repaired)
    assert again.stat().st_size > 10_000_000


def test_the_same_bytes_at_any_thread_count_and_in_any_time_zone(large):
    wheel, libraries = large
    outputs = [repair(wheel, "--jobs", n, libraries=libraries, env={"TZ": f"UTC-{n}"})[0] for n in (1, 2, 9)]
    assert len({output.read_bytes() for output in outputs}) == 1
    assert {entry.date_time for entry in zipfile.ZipFile(outputs[0]).infolist()} == {(2024, 5, 6, 7, 8, 10)}


@pytest.mark.parametrize(("epoch", "time"), [(1700000000, (2023, 11, 14, 22, 13, 20)), (0, (1980, 1, 1, 0, 0, 0))])
def test_source_date_epoch(tmp_path, epoch, time):
    wheel = binary_wheel(tmp_path, {"demo/e.so": extension(tmp_path / "e.so", "", "1")})
    repaired, _ = repair(wheel, env={"SOURCE_DATE_EPOCH": epoch, "AUDITWHEEL_PLAT": ""})
    assert {entry.date_time for entry in zipfile.ZipFile(repaired).infolist()} == {time}


def test_an_exclude_that_matches_nothing_is_reported(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": chain(tmp_path)})
    repaired, messages = repair(wheel, "--exclude", "liba.so", "--exclude", "libb.*", libraries=tmp_path / "lib")
    assert "warning: --exclude liba.so matched nothing; the wheel needs liba.so.5\n" in messages
    assert "libb.* matched nothing" not in messages
    assert len(bundled(repaired)) == 1


@pytest.mark.parametrize("given", ["wheel", "folder", "environment"])
def test_what_another_wheel_ships_is_linked_and_required(tmp_path, given):
    libt = library(tmp_path / "lib/libt.so", A)
    provider = binary_wheel(tmp_path / "t", {"t/lib/libt.so": libt}, name="t", version="2.0+cpu")
    make_wheel(tmp_path / "t", {"other/libt.so": libt}, name="t", version="3.0", tag="py3-none-linux_aarch64")
    if given == "environment":
        install(tmp_path / "built-in", provider)
    against = {"wheel": provider, "folder": provider.parent, "environment": tmp_path / "built-in"}[given]
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, libt)}, requires=["T"])
    repaired, _ = repair(wheel, "--against", against, libraries=tmp_path / "lib")
    assert bundled(repaired) == []
    assert "Requires-Dist: T==2.0\n" in dist_info(repaired, "METADATA")
    shutil.rmtree(tmp_path / "lib")
    site = install(tmp_path / "env", repaired, provider)
    assert dynamic_section(site / "demo/e.so")["RPATH"] == ["$ORIGIN/../t/lib"]
    assert value_of(site) == 42
    assert json.loads(wheelyard("show", "--json", repaired, "--against", against).stdout)["external_libs"] == {}


def test_a_graft_reaches_a_runtime_that_installs_outside_site_packages(tmp_path):
    runtime = library(tmp_path / "sdk/librt9.so", "int rt(void) { return 42; }")
    provider = binary_wheel(tmp_path / "rt", {"rt-1.0.data/data/lib/librt9.so": runtime}, name="rt")
    liba = library(tmp_path / "lib/liba.so", "int rt(void); int a(void) { return rt(); }", runtime)
    wheel = binary_wheel(tmp_path, {"demo-1.0.data/platlib/demo/e.so": uses_a(tmp_path, liba)}, requires=["rt>=1"])
    repaired, _ = repair(wheel, "--against", provider, libraries=tmp_path / "lib")
    assert "Requires-Dist: rt>=1\n" in dist_info(repaired, "METADATA")
    assert value_of(install(tmp_path / "env", repaired, provider)) == 42


def test_two_versions_to_link_against_are_refused(tmp_path):
    for version in "12":
        binary_wheel(tmp_path / "t", {}, name="t", version=version)
    wheel = binary_wheel(tmp_path, {"demo/e.so": chain(tmp_path)})
    assert "both t 1 and t 2" in wheelyard("repair", wheel, "--against", tmp_path / "t", cwd=tmp_path, code=2).stderr


@pytest.mark.parametrize("shipped_as", ["liba.so.5", "liba.so.5.1"])
def test_a_library_that_the_wheel_ships_is_not_bundled_again(tmp_path, shipped_as):
    liba = library(tmp_path / "lib/liba.so.5", A)
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, liba), f"demo/lib/{shipped_as}": liba})
    assert "reuse   liba.so.5: the wheel ships it" in wheelyard("show", wheel).stdout
    repaired, _ = repair(wheel, libraries=tmp_path / "lib")
    assert bundled(repaired) == []
    assert value_of(unpack(repaired, tmp_path / "site")) == 42


def test_a_runpath_does_not_serve_the_libraries_below_it(tmp_path):
    chain(tmp_path)
    module = uses_a(tmp_path, tmp_path / "lib/liba.so.5", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib")
    files = {"demo/e.so": module, **{f"demo/lib/{n}": tmp_path / "lib" / n for n in ("liba.so.5", "libb.so.2")}}
    assert value_of(unpack(repair(binary_wheel(tmp_path, files))[0], tmp_path / "site")) == 42


def test_copies_of_one_library_get_a_warning(tmp_path):
    liba = library(tmp_path / "liba.so.5", A)
    _, messages = repair(binary_wheel(tmp_path, {f"demo/liba.so{end}": liba for end in ("", ".5", ".5.1")}))
    assert f"shipped 3 times, wasting {2 * liba.stat().st_size / 1000:.1f} kB" in messages


def test_search_paths_keep_deliberate_entries_and_lose_the_build_machines(tmp_path):
    liba = library(tmp_path / "lib/liba.so", A, "-Wl,-rpath,/build/of/a")
    search = f"-Wl,-rpath,$ORIGIN/../../../../lib:{tmp_path}/lib:relative"
    files = {"demo/e.so": uses_a(tmp_path, liba, search), "demo/f.so": extension(tmp_path / "f.so", "", "7", search)}
    repaired, messages = repair(binary_wheel(tmp_path, files))
    shutil.rmtree(tmp_path / "lib")
    site = unpack(repaired, tmp_path / "site")
    assert dynamic_section(site / "demo/e.so")["RPATH"] == ["$ORIGIN/../../../../lib:$ORIGIN/../demo.libs"]
    assert dynamic_section(site / "demo/f.so")["RUNPATH"] == ["$ORIGIN/../../../../lib"]
    assert not {"RPATH", "RUNPATH"} & dynamic_section(next(site.glob("demo.libs/*"))).keys()
    for member in files:
        assert f"remove '{tmp_path}/lib' from the search path of {member}\n" in messages
        assert f"remove 'relative' from the search path of {member}\n" in messages
    assert (value_of(site), value_of(site, "demo.f")) == (42, 7)


@pytest.mark.parametrize(
    "path", ["lib/libcuda.so.1", "lib/libascend_hal.so", "stubs/libblas9.so", "devlib/linux/libx.so"]
)
def test_drivers_and_stubs_are_never_bundled_silently(tmp_path, path):
    driver = library(tmp_path / path, A)
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, driver)})
    repaired, messages = repair(wheel, libraries=driver.parent)
    assert bundled(repaired) == []
    assert f"warning: {driver.name} is not bundled" in messages
    assert "warning" not in repair(wheel, "--exclude", driver.name, libraries=driver.parent)[1]
    assert bundled(repair(wheel, "--bundle", driver.name, libraries=driver.parent)[0]) == [graft_name(driver)]


def test_the_real_library_is_preferred_to_its_stub(tmp_path):
    stub, real = library(tmp_path / "stubs/liba.so", "int a(void) { return 0; }"), library(tmp_path / "lib/liba.so", A)
    repaired, _ = repair(
        binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, stub)}), libraries=f"{stub.parent}:{real.parent}"
    )
    assert bundled(repaired) == [graft_name(real)]


def test_a_sysroot_supplies_another_architectures_libraries(tmp_path):
    root, cross = tmp_path / "root", {"compiler": "aarch64-linux-gnu-gcc"}
    liba = library(root / "opt/sdk/liba.so.5.1", A, soname="liba.so.5", **cross)
    for path, text in {
        "etc/ld.so.conf": "include ld.so.conf.d/*.conf\n",
        "etc/ld.so.conf.d/sdk.conf": "# the SDK\n/usr/lib/sdk\n",
        "etc/os-release": 'ID="alpine"\n',
        "lib/apk/db/installed": "P:sdk\nV:5.1-r0\nF:opt/sdk\nR:liba.so.5.1\n",
        "usr/lib/sdk/.keep": "",
    }.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    (root / "usr/lib/sdk/liba.so.5").symlink_to("/opt/sdk/liba.so.5.1")
    program = compile_source(tmp_path / "tool", "int a(void); int main(void) { return a(); }", liba, **cross)
    wheel = make_wheel(tmp_path, {"demo/tool": program}, tag="py3-none-linux_aarch64")
    repaired, _ = repair(wheel, "--sysroot", root, "--plat", "manylinux_2_34")
    assert repaired.name.endswith("manylinux_2_34_aarch64.whl")
    assert b"pkg:apk/alpine/sdk@5.1-r0" in members(repaired)["demo-1.0.dist-info/sboms/auditwheel.cdx.json"]
    run(
        "qemu-aarch64-static",
        "-L",
        "/usr/aarch64-linux-gnu",
        unpack(repaired, tmp_path / "site") / "demo/tool",
        code=42,
    )


def test_a_script_runs_through_its_launcher(tmp_path):
    source = "int a(void); int main(int count, char** words) { return a() + count; }"
    tool = compile_source(tmp_path / "tool", source, library(tmp_path / "lib/liba.so", A))
    repaired, _ = repair(binary_wheel(tmp_path, {"demo-1.0.data/scripts/tool": tool}), libraries=tmp_path / "lib")
    install(tmp_path / "env", repaired)
    run(tmp_path / "env/bin/tool", "one", "two", code=45)


@pytest.mark.parametrize("soname", ["libpython3.9.so.1.0", "libpython3.13t.so.1.0"])
def test_libpython_is_dropped_with_its_versions(tmp_path, soname):
    (tmp_path / "versions").write_text("PYTHON_1 { *; };")
    source = "void* PyLong_FromLong(long v) { return 0; }"
    libpython = library(tmp_path / soname, source, f"-Wl,--version-script={tmp_path}/versions")
    module = extension(tmp_path / "e.so", "", 'atoi(getenv("ABSENT") ?: "42")', libpython)
    site = unpack(repair(binary_wheel(tmp_path, {"demo/e.so": module}), libraries=tmp_path)[0], tmp_path / "site")
    assert dynamic_section(site / "demo/e.so") == {"NEEDED": ["libc.so.6"]}
    assert "PYTHON_1" not in run("readelf", "-VW", site / "demo/e.so").stdout
    assert value_of(site) == 42


def test_a_tag_that_promises_too_much_is_refused(tmp_path):
    module = extension(tmp_path / "e.so", "#include <dlfcn.h>", '(long)dlopen("x", 1)')
    wheel = make_wheel(tmp_path, {"demo/e.so": module}, tag="py3-none-manylinux_2_31_x86_64")
    assert (
        "demo/e.so needs dlopen (GLIBC_2.34) from libc.so.6" in wheelyard("repair", wheel, cwd=tmp_path, code=2).stderr
    )
    assert (
        "What rules out manylinux_2_31_x86_64:\n  demo/e.so needs dlopen (GLIBC_2.34)"
        in wheelyard("show", wheel).stdout
    )
    assert repair(wheel, "--plat", "manylinux_2_34_x86_64")[0].name == "demo-1.0-py3-none-manylinux_2_34_x86_64.whl"


def test_an_executable_stack_gets_a_warning(tmp_path):
    liba = library(tmp_path / "lib/liba.so", A, "-Wl,-z,execstack")
    _, messages = repair(binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, liba)}), libraries=liba.parent)
    assert messages.count("asks for an executable stack") == 1
    assert f"warning: {liba} asks for an executable stack" in messages


def test_a_missing_library_names_the_chain_and_the_folders(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": chain(tmp_path)})
    (tmp_path / "lib/libb.so.2").unlink()
    failure = wheelyard("repair", wheel, "-w", tmp_path / "out", env={"LD_LIBRARY_PATH": tmp_path / "lib"}, code=1)
    assert 'Cannot repair wheel, because required library "libb.so.2" could not be located' in failure.stderr
    assert f"demo/e.so -> liba.so.5 -> libb.so.2\n  searched: {tmp_path}/lib, " in failure.stderr
    assert "\nhint: " in failure.stderr
    assert not (tmp_path / "out").exists()


def test_show_and_a_dry_run_explain_without_writing(tmp_path):
    wheel, env = binary_wheel(tmp_path, {"demo/e.so": chain(tmp_path)}), {"LD_LIBRARY_PATH": tmp_path / "lib"}
    report = json.loads(wheelyard("show", "--json", wheel, "--exclude", "libb.so.2", env=env).stdout)
    assert [(entry["action"], entry["chain"]) for entry in report["repair"]] == [
        ("bundle", "demo/e.so -> liba.so.5"),
        ("leave", "demo/e.so -> liba.so.5 -> libb.so.2"),
    ]
    edits = wheelyard("repair", "--dry-run", wheel, env=env, cwd=tmp_path).stdout
    name = graft_name(tmp_path / "lib/liba.so.5")
    assert f"patch demo/e.so\n  need {name} instead of liba.so.5\n  set RPATH to $ORIGIN/../demo.libs\n" in edits
    (result,) = json.loads(wheelyard("repair", "--dry-run", "--json", wheel, env=env, cwd=tmp_path).stdout)["wheels"]
    assert [graft["library"] for graft in result["bundled"]] == ["liba.so.5", "libb.so.2"]
    assert not (tmp_path / "wheelhouse").exists()


def test_files_that_only_look_like_libraries_are_carried_along(tmp_path):
    module = extension(tmp_path / "e.so", "", "42", "-g", "-lffi")
    run("objcopy", "--only-keep-debug", module, tmp_path / "e.debug")
    files = {
        "demo/e.debug": tmp_path / "e.debug",
        "demo/part.o": compile_source(tmp_path / "part.o", A, "-c"),
        "demo/static": compile_source(tmp_path / "static", "void _start(void) {}", "-static", "-nostdlib", "-s"),
        "demo/kernel.so": module.read_bytes()[:18] + b"\xbe\x00" + bytes(60),
        "demo/sample": module.read_bytes()[:100],
    }
    wheel = binary_wheel(tmp_path, {"demo/e.so": module, **files})
    repaired, messages = repair(wheel, "--strip")
    assert all(members(repaired)[name] == members(wheel)[name] for name in files)
    assert "demo/sample starts like a binary but is treated as data" in messages


def test_the_symbol_versions_of_zlib_ng_are_not_taken_for_zlibs(tmp_path):
    (tmp_path / "versions").write_text("ZLIB_NG_2.1.0 { global: a; };")
    zlib_ng = library(
        tmp_path / "lib/libz-ng.so.2", "int a(void) { return 42; }", f"-Wl,--version-script={tmp_path}/versions"
    )
    wheel, _ = repair(binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, zlib_ng)}), libraries=zlib_ng.parent)
    zlib_ng.unlink()
    assert "manylinux" in wheel.name and value_of(install(tmp_path / "venv", wheel)) == 42
