"""What works before a repair works after it, or a warning says what does not."""

import json
import shutil
import struct
import sys

import pytest
from elftools.elf.elffile import ELFFile
from support.native import (
    A,
    binary_wheel,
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
from support.wheels import members, unpack

OFFSET, ADDRESS, FILE_SIZE, MEMORY_SIZE = 8, 16, 32, 40  # in a program header


def findings(*arguments, code=0):
    report = json.loads(wheelyard("check", "--json", *arguments, code=code).stdout)
    return [(finding["severity"], finding["message"]) for finding in report["findings"]]


def loads(path):
    """Each loaded segment: where its header is, the header, and the names of its sections."""
    with open(path, "rb") as file:
        elf = ELFFile(file)
        return [
            (elf["e_phoff"] + 56 * i, s.header, [x.name for x in elf.iter_sections() if s.section_in_segment(x)])
            for i, s in enumerate(elf.iter_segments())
            if s["p_type"] == "PT_LOAD"
        ]


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content if isinstance(content, bytes) else struct.pack("<Q", content))


def edited_by_patchelf(path, *flags, times=2):
    """Its last segment holds only the loader's strings, as in the libraries that auditwheel has bundled."""
    library(path, A + "".join(f"int symbol_{n};" for n in range(80)), *flags)
    for n in range(times):
        run("patchelf", "--set-rpath", "/long" * 1000 * (n + 1), path)
    return path


def assert_survives_strip(folder, repaired):
    """The module's value is 42 as it is, after each strip program, and after `repair --strip`."""
    assert value_of(unpack(repaired, folder / "site")) == 42
    for strip in ("strip", "llvm-strip"):
        site = unpack(repaired, folder / strip)
        run(strip, *site.rglob("*.so*"))
        assert value_of(site) == 42
    stripped, messages = repair(repaired, "--strip")
    site = unpack(stripped, folder / "stripped")
    assert value_of(site) == 42
    assert "not stripped" not in messages
    assert all(".symtab" not in run("readelf", "-SW", path).stdout for path in site.rglob("*.so*"))
    assert findings(stripped) == []


@pytest.mark.parametrize("stripped_before", [False, True])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_library_that_patchelf_edited_survives_strip(tmp_path, linker, stripped_before):
    a = edited_by_patchelf(tmp_path / "lib/liba.so", f"-fuse-ld={linker}", "-Wl,-rpath,/x")
    assert loads(a)[-1][2] == [".dynstr"]
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a)})
    repaired, _ = repair(wheel, *(["--strip"] if stripped_before else []), libraries=a.parent)
    shutil.rmtree(a.parent)
    assert_survives_strip(tmp_path, repaired)


def test_a_module_whose_dynamic_section_moves_again_survives_strip(tmp_path):
    a = library(tmp_path / "lib/liba.so", A)
    module = uses_a(tmp_path, a, "-fuse-ld=lld")
    run("patchelf", "--add-needed", "libm.so.6", module)
    run("patchelf", "--add-needed", "libdl.so.2", module)
    assert sorted(loads(module)[-1][2]) == [".dynamic", ".dynstr"]
    assert_survives_strip(tmp_path, repair(binary_wheel(tmp_path, {"demo/e.so": module}), libraries=a.parent)[0])


def test_a_segment_that_the_linker_made_for_the_dynamic_section_alone(tmp_path):
    b = library(tmp_path / "lib/libb.so", "int b;")
    a = library(tmp_path / "lib/liba.so", A, "-fuse-ld=lld", "-nostdlib", b)
    assert loads(a)[-1][2] == [".dynamic"]
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a, f"-Wl,-rpath-link,{a.parent}")})
    assert_survives_strip(tmp_path, repair(wheel, libraries=a.parent)[0])


def with_an_empty_segment(path):
    """patchelf abandons its own segment when the strings move again. The library loads until it is stripped."""
    edited_by_patchelf(path, "-Wl,-rpath,/x", times=1)
    run("patchelf", "--set-rpath", "/other" * 2000, path)
    run("strip", "-g", path)
    run("patchelf", "--set-rpath", "/third" * 4000, path)
    assert [] in [sections for _, _, sections in loads(path)]
    return path


def test_strip_does_not_trip_over_a_segment_that_was_empty_already(tmp_path):
    a = with_an_empty_segment(tmp_path / "lib/liba.so")
    run("patchelf", "--remove-rpath", a)
    module = uses_a(tmp_path, a, "-Wl,-rpath,$ORIGIN")
    repaired, messages = repair(binary_wheel(tmp_path, {"demo/e.so": module, "demo/liba.so": a}), "--strip")
    assert value_of(unpack(repaired, tmp_path / "site")) == 42
    assert "not stripped" not in messages


def test_a_library_that_strip_damaged_is_an_error_and_is_mended_when_bundled(tmp_path):
    a = with_an_empty_segment(tmp_path / "lib/liba.so")
    run("patchelf", "--remove-rpath", a)
    module = uses_a(tmp_path, a, "-Wl,-rpath,$ORIGIN")
    assert findings(binary_wheel(tmp_path / "whole", {"demo/e.so": module, "demo/liba.so": a})) == []
    run("strip", a)
    assert "not page-aligned" in run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{a}')", code=1).stderr

    shipped = binary_wheel(tmp_path / "shipped", {"demo/e.so": module, "demo/liba.so": a})
    assert {(severity, message.split("disagree ")[1]) for severity, message in findings(shipped, code=1)} == {
        ("error", "modulo a page of 4 KiB, so it does not load")
    }
    assert "demo/liba.so has a segment whose offset" in repair(shipped)[1]
    assert_survives_strip(tmp_path, repair(binary_wheel(tmp_path, {"demo/e.so": module}), libraries=a.parent)[0])


def test_the_read_back_refuses_a_segment_that_cannot_be_mapped(tmp_path):
    a = library(tmp_path / "lib/liba.so", A)
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a)})
    at, code, _ = next(load for load in loads(a) if ".text" in load[2])
    overwrite(a, at + OFFSET, code.p_offset + 8)
    refusal = wheelyard("repair", wheel, "--ldpaths", a.parent, "-w", tmp_path / "out", code=1).stderr
    assert f"{a}: it has a segment whose offset {code.p_offset + 8:#x} and address" in refusal
    assert not (tmp_path / "out").exists()


def test_a_payload_in_a_segment_without_a_section_is_kept(tmp_path):
    a = with_an_empty_segment(tmp_path / "lib/liba.so")
    segment = next(header for _, header, sections in loads(a) if not sections)
    overwrite(a, segment.p_offset + 64, b"payload")
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a)})
    repaired, messages = repair(wheel, "--strip", libraries=a.parent)
    assert f"demo.libs/{graft_name(a)} is not stripped, because strip damages it" in messages
    site = unpack(repaired, tmp_path / "site")
    assert segment in [header for _, header, _ in loads(site / "demo.libs" / graft_name(a))]
    assert value_of(site) == 42


def test_a_program_with_a_payload_at_its_end_is_not_stripped(tmp_path):
    content = compile_source(tmp_path / "tool", "int main(void) {}").read_bytes() + b"payload"
    repaired, messages = repair(binary_wheel(tmp_path, {"demo/tool": content}), "--strip")
    assert members(repaired)["demo/tool"] == content
    assert "demo/tool is not stripped, because strip damages it: the data after its ELF content is lost" in messages


@pytest.mark.parametrize("command", ['truncate -s 2000 "$2"', 'strip -s -R .eh_frame_hdr "$2"', 'strip -R .data "$2"'])
def test_what_a_faulty_strip_program_writes_is_not_used(tmp_path, command):
    strip = tmp_path / "faulty-strip"
    strip.write_text(f"#!/bin/sh\n{command}\n")
    strip.chmod(0o755)
    module = extension(tmp_path / "e.so", "", "42")
    repaired, messages = repair(binary_wheel(tmp_path, {"demo/e.so": module}), "--strip", env={"STRIP": strip})
    assert members(repaired)["demo/e.so"] == module.read_bytes()
    assert "demo/e.so is not stripped" in messages


def test_a_dynamic_section_past_the_end_of_its_segment_but_in_its_page(tmp_path):
    a = library(tmp_path / "lib/liba.so", A)
    tool = compile_source(tmp_path / "tool", "int a(void); int main(void) { return a(); }", a, "-fuse-ld=lld")
    run("patchelf", "--add-needed", "libm.so.6", tool)
    with open(tool, "rb") as file:
        address = ELFFile(file).get_section_by_name(".dynamic")["sh_addr"]
    at, segment, _ = next(load for load in loads(tool) if ".dynamic" in load[2])
    overwrite(tool, at + FILE_SIZE, address - segment.p_vaddr - 8)
    cleared = binary_wheel(tmp_path / "cleared", {"demo/tool": tool})
    assert "which no segment loads" in wheelyard("show", cleared, code=1).stderr

    overwrite(tool, at + MEMORY_SIZE, address - segment.p_vaddr - 8)
    run(tool, env={"LD_LIBRARY_PATH": a.parent}, code=42)
    repaired, _ = repair(binary_wheel(tmp_path, {"demo/tool": tool}), libraries=a.parent)
    run(unpack(repaired, tmp_path / "site") / "demo/tool", code=42)
    assert findings(repaired) == []


OPENS = """
#include <dlfcn.h>
int a(void) {{ void* opened = dlopen("{}", RTLD_NOW); return opened ? *(int*)dlsym(opened, "answer") : -1; }}
"""
COMPANION = "librtc-builtins.so.12.4"


def opener_and_companion(folder, opened=COMPANION):
    rtc = library(folder / "lib/librtc.so.12", OPENS.format(opened), "-Wl,-rpath,$ORIGIN")
    return rtc, library(folder / "lib" / opened, "int answer = 42;"), uses_a(folder, rtc)


def test_a_companion_that_is_left_behind_is_named(tmp_path):
    rtc, _, module = opener_and_companion(tmp_path)
    wheel = binary_wheel(tmp_path, {"demo/e.so": module})
    warning = f"{rtc} may open {COMPANION} by name at run time, which is not bundled"
    assert warning in repair(wheel, libraries=rtc.parent)[1]
    assert "warning" not in repair(wheel, "--exclude", COMPANION, libraries=rtc.parent)[1]


def test_a_driver_is_no_companion(tmp_path):
    rtc, _, module = opener_and_companion(tmp_path, "libcuda.so.1")
    assert "warning" not in repair(binary_wheel(tmp_path, {"demo/e.so": module}), libraries=rtc.parent)[1]


def test_a_companion_that_the_wheel_ships_is_found(tmp_path):
    rtc, companion, module = opener_and_companion(tmp_path)
    wheel = binary_wheel(tmp_path, {"demo/e.so": module, f"demo/lib/{COMPANION}": companion})
    repaired, messages = repair(wheel, libraries=rtc.parent)
    shutil.rmtree(rtc.parent)
    assert value_of(unpack(repaired, tmp_path / "site")) == 42
    assert "warning" not in messages
    assert findings(repaired) == []


def test_a_companion_with_a_hash_in_its_name_is_named_by_repair_and_check(tmp_path):
    rtc, companion, _ = opener_and_companion(tmp_path)
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, rtc, companion)})
    repaired, messages = repair(wheel, libraries=rtc.parent)
    assert f"may open {COMPANION} by name at run time, which is bundled under another name" in messages
    found = f"may open {COMPANION} by name at run time, but the wheel has it only as demo.libs/{graft_name(companion)}"
    assert findings(repaired) == [("warning", found)]


STATE = "static int state; void set(int value) { state = value; } int get(void) { return state; }"
CORE = "void set(int); void core(void) { set(42); }"


def core_and_user(folder, name, cores_name, ships=True, cores_source=STATE, **options):
    """The module's value is 42 only if it shares the library `name` with core, which knows it as `cores_name`."""
    own = library(folder / "lib" / name, STATE)
    cores = library(folder / "built" / cores_name, cores_source)
    core = library(folder / "built/libcore.so", CORE, cores, "-Wl,-rpath,$ORIGIN")
    files = {"core/libcore.so": core, **({f"core/{cores_name}": cores} if ships else {})}
    module = extension(folder / "e.so", "void core(void); int get(void);", "(core(), get())", own, core)
    return binary_wheel(folder, {"demo/e.so": module}, **options), binary_wheel(folder / "core", files, name="core")


def test_a_providers_runtime_is_used_although_it_has_a_hash_in_its_name(tmp_path):
    wheel, core = core_and_user(tmp_path, "libgomp.so.1", "libgomp-0123abcd.so.1.0.0")
    repaired, messages = repair(wheel, "--against", core, libraries=tmp_path / "lib")
    assert "warning" not in messages
    assert not any(".libs/" in name for name in members(repaired))
    assert value_of(install(tmp_path / "env", repaired, core)) == 42
    assert findings(repaired, "--against", core) == []

    bundled, _ = repair(wheel, "--against", core, "--bundle", "libgomp*", libraries=tmp_path / "lib")
    needed = dynamic_section(unpack(bundled, tmp_path / "site") / "demo/e.so")["NEEDED"]
    assert graft_name(tmp_path / "lib/libgomp.so.1") in needed


def test_a_link_to_a_hashed_name_wants_an_exact_requirement(tmp_path):
    wheel, core = core_and_user(tmp_path, "libgomp.so.1", "libgomp-0123abcd.so.1", requires=["core>=1"])
    assert "require exactly that release" in repair(wheel, "--against", core, libraries=tmp_path / "lib")[1]


@pytest.mark.parametrize(
    ("name", "cores_name", "options", "reason"),
    [
        ("libcomm.so", "libcomm.so", {"ships": False}, "loads it from elsewhere"),
        ("libcomm.so", "libcomm-0123abcd.so", {}, "loads its own as libcomm-0123abcd.so"),
        ("libgomp.so.1", "libgomp-0123abcd.so.1", {"cores_source": "void set(int n) {}"}, "loads its own as libgomp-"),
    ],
    ids=["from a wheel that is not given", "no known runtime", "a runtime that lacks a symbol"],
)
def test_a_second_copy_is_named(tmp_path, name, cores_name, options, reason):
    wheel, core = core_and_user(tmp_path, name, cores_name, **options)
    _, messages = repair(wheel, "--against", core, libraries=tmp_path / "lib")
    assert f"{name} is bundled, but core/libcore.so of core 1.0 {reason}" in messages


def test_a_library_that_only_the_wheel_needs_is_no_second_copy(tmp_path):
    wheel, core = core_and_user(tmp_path, "libgomp.so.1", "libother-0123abcd.so.1")
    repaired, messages = repair(wheel, "--against", core, libraries=tmp_path / "lib")
    assert "warning" not in messages
    assert f"demo.libs/{graft_name(tmp_path / 'lib/libgomp.so.1')}" in members(repaired)


@pytest.mark.parametrize("requires", [[], ["core"]])
def test_the_runtime_of_a_package_that_is_not_linked_to_is_named_if_that_is_required(tmp_path, requires):
    _, core = core_and_user(tmp_path, "libgomp.so.1", "libgomp-0123abcd.so.1")
    module = extension(tmp_path / "e.so", "int get(void);", "get()", tmp_path / "lib/libgomp.so.1")
    wheel = binary_wheel(tmp_path, {"demo/e.so": module}, requires=requires)
    _, messages = repair(wheel, "--against", core, libraries=tmp_path / "lib")
    assert "bundle " in messages
    assert ("there is also core/libgomp-0123abcd.so.1 of core 1.0" in messages) == bool(requires)


def test_a_companion_whose_name_is_a_format_is_named(tmp_path):
    def repaired(name_format):
        rtc = library(tmp_path / "lib/librtc.so.12", OPENS.format(name_format))
        return repair(binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, rtc)}), libraries=rtc.parent)[1]

    library(tmp_path / "lib/librtc_avx2.so.2", "int answer = 42;")
    assert "may open librtc_avx2.so.2 by name" in repaired("librtc_%s.so.2")
    assert "warning" not in repaired("librtc_%s.so.3") + repaired("lib%s.so.2")


def test_the_library_behind_a_filter_is_bundled_or_named(tmp_path):
    def wheel_with(option):
        a = library(tmp_path / "lib/liba.so", "int a(void) { return 1; }", f"-Wl,{option}=libreal.so")
        return binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, a)})

    folder = library(tmp_path / "lib/libreal.so", A).parent
    assert "may open libreal.so by name" in repair(wheel_with("--auxiliary"), libraries=folder)[1]
    assert_survives_strip(tmp_path, repair(wheel_with("--filter"), libraries=folder)[0])
