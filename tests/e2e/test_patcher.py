"""Never a damaged library: whatever made a binary, it loads with the real loader after a repair, and after `strip`."""

import itertools
import re
import shutil
import struct
from dataclasses import dataclass

import pytest
from elftools.elf.elffile import ELFFile
from support.native import compile_source, dynamic_section, graft_name, library, repair
from support.programs import run
from support.wheels import make_wheel, members, unpack

# Constructors, thread-local and zeroed data, and two versions of a symbol: all that a bad patch tends to break.
INNER = """
static int base; static volatile char zeroed[70000];
__attribute__((constructor)) static void start(void) { base = 30; }
int old_inner(void) { return -1; }
int new_inner(void) { return base + zeroed[69999]; }
__asm__(".symver old_inner, inner@INNER_1"); __asm__(".symver new_inner, inner@@INNER_2");
"""
OUTER = "int inner(void); static __thread int local = 10; int outer(void) { return inner() + local; }"
SHIPPED = "int outer(void); static char zeroed[9000]; int shipped(void) { return outer() + 1 + zeroed[8999]; }"
PROGRAM = """
#include <stdio.h>
int shipped(void), inner(void); static char zeroed[300000];
int main(void) { printf("%d", shipped() + inner() - 29 + zeroed[299999]); return 0; }
"""
LONG_PATH = ":".join(f"$ORIGIN/../some/long/search/path/{n}" for n in range(40))


@dataclass
class Toolchain:
    compiler: str = "gcc"
    flags: tuple = ()
    program_flags: tuple = ()
    platform: str = "linux_x86_64"
    triplet: str = ""
    emulator: str = ""

    def start(self, program):
        prefix = [self.emulator, "-L", f"/usr/{self.triplet}"] if self.emulator else []
        return run(*prefix, program).stdout

    def strips(self):
        return [f"{self.triplet}-strip" if self.triplet else "strip", "llvm-strip"]


def cross(triplet, arch, emulator, *flags):
    return Toolchain(f"{triplet}-gcc", flags, (), f"linux_{arch}", triplet, f"qemu-{emulator}-static")


NON_PIE = ("-no-pie", "-fno-pie")
TOOLCHAINS = {
    **{
        f"{linker}-{page}": Toolchain(flags=(f"-fuse-ld={linker}", f"-Wl,-z,max-page-size={page}"))
        for linker, page in itertools.product(["bfd", "gold", "lld"], [0x1000, 0x10000, 0x200000])
    },
    **{f"{ld}-non-pie": Toolchain(flags=(f"-fuse-ld={ld}",), program_flags=NON_PIE) for ld in ["bfd", "gold", "lld"]},
    **{f"{ld}-no-note": Toolchain(flags=(f"-fuse-ld={ld}", "-Wl,--build-id=none")) for ld in ["bfd", "gold", "lld"]},
    "sysv-hash": Toolchain(flags=("-Wl,--build-id=none,--hash-style=sysv,-z,noseparate-code,-z,now",)),
    "full-dynamic": Toolchain(flags=("-Wl,--spare-dynamic-tags=1,-z,ibt,-z,shstk", "-g")),
    "musl": Toolchain("musl-gcc", platform="musllinux_1_2_x86_64"),
    "aarch64": cross("aarch64-linux-gnu", "aarch64", "aarch64"),
    "s390x": cross("s390x-linux-gnu", "s390x", "s390x"),
    "s390x-sysv-hash": cross("s390x-linux-gnu", "s390x", "s390x", "-Wl,--build-id=none,--hash-style=sysv"),
    "i686": cross("i686-linux-gnu", "i686", "i386"),
    "armv7l": cross("arm-linux-gnueabihf", "armv7l", "arm", "-Wl,--spare-dynamic-tags=1"),
}


def build(folder, tools, damage=None):
    """A wheel in which program -> libshipped -> libouter -> libinner; the last two are outside it."""
    script = folder / "versions"
    script.write_text("INNER_1 { global: inner; local: *; }; INNER_2 { global: inner; } INNER_1;")
    options = {"compiler": tools.compiler}
    inner = library(folder / "lib/libinner.so.1", INNER, *tools.flags, f"-Wl,--version-script={script}", **options)
    outer = library(folder / "lib/libouter.so", OUTER, *tools.flags, inner, **options)
    shipped = library(folder / "libshipped.so", SHIPPED, *tools.flags, outer, f"-Wl,-rpath,{LONG_PATH}", **options)
    links = [shipped, inner, f"-Wl,-rpath-link,{folder}/lib"]
    program = compile_source(folder / "program", PROGRAM, *tools.flags, *tools.program_flags, *links, **options)
    for path in (inner, outer, shipped, program) if damage else ():
        damage(path)
    files = {"demo/lib/libshipped.so": shipped, "demo/program": program}
    return make_wheel(folder, files, tag=f"py3-none-{tools.platform}")


def binaries(site):
    return [path for path in site.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]


def assert_well_formed(path):
    with open(path, "rb") as file:
        elf = ELFFile(file)
        loads = [segment.header for segment in elf.iter_segments("PT_LOAD")]
    for load in loads:
        assert (load.p_vaddr - load.p_offset) % load.p_align == 0
        assert load.p_flags & 3 != 3, "writable and executable"
    assert [load.p_vaddr for load in loads] == sorted(load.p_vaddr for load in loads)
    page = max(load.p_align for load in loads)
    assert loads[-1].p_vaddr // page * page >= loads[-2].p_vaddr + loads[-2].p_memsz
    assert run("readelf", "-aW", path).stderr == ""
    assert run("llvm-readelf", "-lSdsV", path).stderr == ""


def code_of(path):
    with open(path, "rb") as file:
        sections = ELFFile(file).iter_sections("SHT_PROGBITS")
        return {s.name: (s["sh_addr"], s["sh_offset"], s.data()) for s in sections if s.name != ".interp"}


def repaired_site(folder, tools, damage=None):
    repaired, messages = repair(build(folder, tools, damage), libraries=folder / "lib")
    shutil.move(folder / "lib", folder / "gone")
    site = unpack(repaired, folder / "site")
    assert len(binaries(site)) == 4
    assert tools.start(site / "demo/program") == "42"
    return site, messages


@pytest.mark.parametrize("name", TOOLCHAINS)
def test_patched_binaries_load_and_survive_strip(tmp_path, name):
    tools = TOOLCHAINS[name]
    site, messages = repaired_site(tmp_path, tools)
    assert "do not strip" not in messages
    for path in binaries(site):
        assert_well_formed(path)
    assert code_of(site / "demo/program") == code_of(tmp_path / "program")
    assert code_of(site / "demo/lib/libshipped.so") == code_of(tmp_path / "libshipped.so")

    shipped = dynamic_section(site / "demo/lib/libshipped.so")
    assert shipped["NEEDED"][0] == graft_name(tmp_path / "gone/libouter.so")
    assert shipped["RPATH"] == [LONG_PATH + ":$ORIGIN/../../demo.libs"]
    assert "RUNPATH" not in shipped

    for strip in tools.strips():
        copy = shutil.copytree(site, tmp_path / strip)
        assert run(strip, "-s", *binaries(copy)).stderr == ""
        assert tools.start(copy / "demo/program") == "42"


def drop_section_headers(path):
    run("llvm-objcopy", "--strip-sections", path)


@pytest.mark.parametrize("name", ["bfd-4096", "lld-4096", "lld-no-note", "gold-no-note", "sysv-hash", "bfd-non-pie"])
def test_binaries_without_section_headers(tmp_path, name):
    _, messages = repaired_site(tmp_path, TOOLCHAINS[name], drop_section_headers)
    assert "do not strip" not in messages


@pytest.mark.parametrize("name", ["bfd-4096", "lld-65536", "bfd-non-pie"])
def test_binaries_that_patchelf_changed_before(tmp_path, name):
    repaired_site(tmp_path, TOOLCHAINS[name], lambda path: run("patchelf", "--add-rpath", "/x" * 300, path))


def pin_what_follows_the_headers(path):
    """Turns notes and hash tables into plain data, which a patcher may not move."""
    content = bytearray(path.read_bytes())
    with open(path, "rb") as file:
        elf = ELFFile(file)
        for index, section in enumerate(elf.iter_sections()):
            if section["sh_type"] in ("SHT_NOTE", "SHT_GNU_HASH"):
                struct.pack_into("<I", content, elf["e_shoff"] + index * 64 + 4, 1)
        for index, segment in enumerate(elf.iter_segments()):
            if segment["p_type"] in ("PT_NOTE", "PT_GNU_PROPERTY"):
                struct.pack_into("<I", content, elf["e_phoff"] + index * 56, 0x60000001)
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["bfd-4096", "bfd-non-pie"])
def test_headers_move_as_a_last_resort(tmp_path, name):
    site, messages = repaired_site(tmp_path, TOOLCHAINS[name], pin_what_follows_the_headers)
    assert messages.count("do not strip it now") == 4
    with open(site / "demo/program", "rb") as file:
        elf = ELFFile(file)
        (table,) = elf.iter_segments("PT_PHDR")
        first = next(elf.iter_segments("PT_LOAD"))
        # Where kernels before 5.18 look for it.
        assert table["p_vaddr"] == first["p_vaddr"] - first["p_offset"] + elf["e_phoff"]


def test_moved_notes_and_symbols_follow(tmp_path):
    site, _ = repaired_site(tmp_path, TOOLCHAINS["full-dynamic"])
    assert run("readelf", "-nW", site / "demo/program").stdout == run("readelf", "-nW", tmp_path / "program").stdout
    with open(site / "demo/program", "rb") as file:
        elf = ELFFile(file)
        (dynamic,) = elf.iter_segments("PT_DYNAMIC")
        (properties,) = elf.iter_segments("PT_GNU_PROPERTY")
        (symbol,) = elf.get_section_by_name(".symtab").get_symbol_by_name("_DYNAMIC")
        assert dynamic["p_offset"] > (tmp_path / "program").stat().st_size
        assert symbol["st_value"] == dynamic["p_vaddr"]
        assert properties["p_vaddr"] == elf.get_section_by_name(".note.gnu.property")["sh_addr"]


@pytest.mark.parametrize("name", ["bfd-4096", "lld-4096"])
def test_a_second_patch_reuses_the_added_segment(tmp_path, name):
    tools = TOOLCHAINS[name]
    first, _ = repair(build(tmp_path, tools), "--exclude", "libinner.so.1", libraries=tmp_path / "lib")
    second, _ = repair(first, libraries=tmp_path / "lib")
    shutil.rmtree(tmp_path / "lib")
    assert members(first)["demo/program"] != members(second)["demo/program"]
    programs = [unpack(wheel, tmp_path / site) / "demo/program" for wheel, site in [(first, "1"), (second, "2")]]
    assert len({len(re.findall(r"^ +LOAD", run("readelf", "-lW", p).stdout, re.M)) for p in programs}) == 1
    assert_well_formed(programs[1])
    assert tools.start(programs[1]) == "42"


@pytest.mark.parametrize("name", ["bfd-4096", "aarch64"])
def test_strip_comes_before_the_patch(tmp_path, name):
    tools = TOOLCHAINS[name]
    wheel = build(tmp_path, tools)
    site = unpack(repair(wheel, "--strip", libraries=tmp_path / "lib")[0], tmp_path / "site")
    assert all(".symtab" not in run("readelf", "-SW", path).stdout for path in binaries(site))
    assert (site / "demo.libs" / graft_name(tmp_path / "lib/libouter.so")).exists()
    assert tools.start(site / "demo/program") == "42"
