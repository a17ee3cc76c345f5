"""The rules on how a binary was built. A real loader confirms each fault, and loads each healthy twin."""

import json
import struct
import sys
import sysconfig

import pytest
from support.native import PYTHON_TAG, binary_wheel, compile_source, extension, library, repair, value_of
from support.programs import ROOT, conda_environment, run, wheelyard
from support.wheels import make_wheel, unpack

OPENER = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** paths) {
    void* handle = dlopen(paths[1], RTLD_NOW);
    if (!handle) return puts(dlerror()), 1;
    int (*a)(void) = dlsym(handle, "a");
    volatile double tiny = 1e-310;
    volatile long double third = 1;
    third /= 3;
    if (tiny / 2 == 0 || (sizeof third > 8 && third == (double)third)) return puts("arithmetic"), 1;
    return a && a() < 0;
}"""
A = "int a(void) { return 42; }"
# It passes for a module without Python's headers, which other architectures do not have here.
INIT = "void* PyInit_e(void) { return 0; }"
GLIBC_MODULE = "e" + sysconfig.get_config_var("EXT_SUFFIX")
MACHINES = {
    "x86_64": ("gcc", []),
    "aarch64": ("aarch64-linux-gnu-gcc", ["qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu"]),
    "armv7l": ("arm-linux-gnueabihf-gcc", ["qemu-arm-static", "-L", "/usr/arm-linux-gnueabihf"]),
    "i686": ("i686-linux-gnu-gcc", ["qemu-i386-static", "-L", "/usr/i686-linux-gnu"]),
    "s390x": ("s390x-linux-gnu-gcc", ["qemu-s390x-static", "-L", "/usr/s390x-linux-gnu"]),
    "musl": ("musl-gcc", []),
}


def findings(wheel, rule=None):
    result = wheelyard("check", "--json", wheel, code=None)
    return [found for found in json.loads(result.stdout)["findings"] if rule in (None, found["rule"])]


def verdict(wheel):
    return sorted({(found["severity"], found["rule"]) for found in findings(wheel)})


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    """Opens a library with the machine's real loader, and returns "" or what went wrong."""
    folder = tmp_path_factory.mktemp("openers")

    def load(path, machine="x86_64", emulator=None):
        compiler, usual = MACHINES[machine]
        if not (folder / machine).exists():
            compile_source(folder / machine, OPENER, compiler=compiler)
        result = run(*(emulator or usual), folder / machine, path, code=None, env={"QEMU_SET_ENV": "LD_LIBRARY_PATH="})
        return "" if result.returncode == 0 else result.stdout + result.stderr or "crashed"

    return load


def module(folder, source, *flags, machine="x86_64", name="e.so"):
    return library(folder / name, source + INIT, *flags, compiler=MACHINES[machine][0], soname=False)


def packed(path, machine="x86_64", platform=None, others=()):
    platform = platform or ("musllinux_1_2_x86_64" if machine == "musl" else f"manylinux_2_36_{machine}")
    if machine == "musl":
        run("patchelf", "--replace-needed", "libc.so", "libc.musl-x86_64.so.1", path)
    files = {f"demo/{each.name}": each for each in (path, *others)}
    return make_wheel(path.parent, files, tag=f"{PYTHON_TAG}-{platform}")


def tls(size, model="initial-exec"):
    return f'__thread char t[{size}] __attribute__((tls_model("{model}"))); int a(void) {{ return t[1]++; }}'


@pytest.mark.parametrize("machine", ["x86_64", "aarch64", "armv7l", "i686", "s390x"])
def test_static_tls_beyond_the_reserve(tmp_path, loader, machine):
    for name, source, fails in [("big", tls(8192), 1), ("small", tls(16), 0), ("gd", tls(8192, "global-dynamic"), 0)]:
        path = module(tmp_path / name, source, machine=machine)
        assert ("static TLS" in loader(path, machine)) == fails
        assert verdict(packed(path, machine)) == [("warning", "static-tls")] * fails


def test_static_tls_adds_up_and_may_be_another_librarys(tmp_path, loader):
    owner = library(tmp_path / "libowner.so", "__thread char shared[1000];")
    uses = 'extern __thread char shared[] __attribute__((tls_model("initial-exec"))); int b(void) { return *shared; }'
    path = module(tmp_path, tls(1000) + uses, owner, "-Wl,-rpath,$ORIGIN")
    assert "static TLS" in loader(path)
    found = findings(packed(path, others=[owner]), "static-tls")
    assert {file for each in found for file in each["files"]} == {"demo/e.so", "demo/libowner.so"}


@pytest.mark.parametrize(("alignment", "fails"), [(64, False), (256, True)])
def test_static_tls_with_a_wide_alignment(tmp_path, loader, alignment, fails):
    path = module(tmp_path, f"_Alignas({alignment}) " + tls(16))
    assert ("static TLS" in loader(path)) == fails
    assert verdict(packed(path)) == [("warning", "static-tls")] * fails


def test_a_program_may_have_any_static_tls(tmp_path):
    big = library(tmp_path / "libbig.so", tls(8192))
    program = compile_source(tmp_path / "tool", "int a(); int main() { return a(); }", big, "-Wl,-rpath,$ORIGIN")
    run(program)
    assert verdict(packed(program, others=[big])) == []


IFUNC = """static int one(void) { return 1; } static void* pick(void) { return one; }
static int chosen(void) __attribute__((ifunc("pick"))); int a(void) { return chosen(); }"""


@pytest.mark.parametrize(
    ("source", "rule"),
    [
        (tls(16), "static-tls"),
        (IFUNC, "bad-relocation"),
        ('int __printf_chk(int, const char*); int a(void) { return __printf_chk(1, ""); }', "libc-symbol"),
        (tls(8192, "global-dynamic"), None),
    ],
)
def test_what_musl_refuses(tmp_path, loader, source, rule):
    path = module(tmp_path, source, machine="musl")
    assert bool(loader(path, "musl")) == bool(rule)
    assert verdict(packed(path, "musl")) == ([("error", rule)] if rule else [])


KERNEL = "float x[64], y[64]; {} int kernel(void) {{ for (int i = 0; i < 64; ++i) x[i] += y[i] * y[i]; return 1; }}"
CALL = "int a(void) { return kernel(); }"
GUARDED = 'int a(void) { return __builtin_cpu_supports("avx512f") ? kernel() : 1; }'
AVX512 = ["-O3", "-march=skylake-avx512", "-mprefer-vector-width=512"]


@pytest.mark.parametrize(
    ("source", "flags", "cpu", "fails"),
    [
        (KERNEL.format("") + CALL, ["-g", *AVX512], "Haswell", True),
        (KERNEL.format("") + CALL, ["-s", "-O3", "-march=haswell", "-fuse-ld=lld"], "Nehalem", True),
        (KERNEL.format('__attribute__((target("avx512f")))') + GUARDED, ["-g", "-O3"], "Haswell", False),
        (KERNEL.format('__attribute__((target_clones("avx512f,default")))') + CALL, ["-O3"], "Haswell", False),
        (KERNEL.format("") + CALL, ["-g", "-O3"], "Nehalem", False),
    ],
)
def test_code_for_a_newer_x86(tmp_path, loader, source, flags, cpu, fails):
    path = module(tmp_path, source, *flags)
    assert bool(loader(path, emulator=["qemu-x86_64-static", "-cpu", cpu])) == fails
    assert verdict(packed(path)) == [("warning", "cpu-features")] * fails


@pytest.mark.parametrize(("instruction", "warns"), [("vaddps %ymm0,%ymm1,%ymm2", True), ("addps %xmm0,%xmm1", False)])
def test_large_code_is_sampled(tmp_path, instruction, warns):
    body = f".text\\n.rept 200000\\nmov 8(%rsp),%rax\\n{instruction}\\n.endr\\nvzeroupper\\nret"
    assert verdict(packed(module(tmp_path, f'__asm__("{body}");'))) == [("warning", "cpu-features")] * warns


def test_a_file_that_is_named_after_its_instructions_is_chosen_by_other_code(tmp_path):
    assert verdict(packed(library(tmp_path / "libkernels_avx512.so", KERNEL.format(""), *AVX512))) == []


@pytest.mark.parametrize(("march", "fails"), [("armv8.2-a+sve", True), ("armv8.1-a", True), ("armv8-a", False)])
def test_code_for_a_newer_arm(tmp_path, loader, march, fails):
    source = KERNEL.format("") + "int n; int a(void) { return kernel() + __atomic_fetch_add(&n, 1, 5); }"
    path = module(tmp_path, source, "-O3", f"-march={march}", machine="aarch64")
    assert bool(loader(path, "aarch64", [*MACHINES["aarch64"][1], "-cpu", "cortex-a72"])) == fails
    assert verdict(packed(path, "aarch64")) == [("warning", "cpu-features")] * fails


def test_atomic_helpers_that_leave_the_asking_to_others(tmp_path, loader):
    """Rust's do not import getauxval."""
    source = "_Bool __aarch64_have_lse_atomics; int n; int a(void) { return __atomic_fetch_add(&n, 1, 5); }"
    path = module(tmp_path, source, machine="aarch64")
    assert "ldadd" in run("aarch64-linux-gnu-objdump", "-d", path).stdout
    assert not loader(path, "aarch64", [*MACHINES["aarch64"][1], "-cpu", "cortex-a72"])
    assert verdict(packed(path, "aarch64")) == []


@pytest.mark.parametrize(
    ("target", "linking", "name", "platform"),
    [
        ("x86_64-apple-macos11", "-dynamiclib", "libk.dylib", "macosx_11_0_x86_64"),
        ("x86_64-pc-windows-msvc", "-Wl,/dll,/noentry,/export:kernel", "k.dll", "win_amd64"),
    ],
)
def test_code_for_a_newer_x86_on_other_systems(tmp_path, target, linking, name, platform):
    for flags, count in (AVX512, 1), (["-O3"], 0):
        cross = [f"--target={target}", "-fuse-ld=lld", "-nostdlib", "-o", tmp_path / name, linking, *flags]
        run("clang", "-xc", "-", *cross, input="int _fltused;" + KERNEL.format(""))
        wheel = make_wheel(tmp_path, {f"demo/{name}": tmp_path / name}, tag=f"py3-none-{platform}")
        assert len(findings(wheel, "cpu-features")) == count


@pytest.mark.parametrize(
    ("machine", "start_file", "flags"),
    [
        ("x86_64", "crtfastmath.o", []),
        ("x86_64", "crtfastmath.o", ["-fuse-ld=lld"]),
        ("x86_64", "crtfastmath.o", ["-Wl,-z,pack-relative-relocs", "-lc"]),
        ("x86_64", "crtprec64.o", []),
        ("aarch64", "crtfastmath.o", []),
        ("armv7l", "crtfastmath.o", []),
        ("i686", "crtfastmath.o", []),
    ],
)
def test_a_start_file_that_changes_arithmetic(tmp_path, loader, machine, start_file, flags):
    start = run(MACHINES[machine][0], f"-print-file-name={start_file}").stdout.strip()
    path = module(tmp_path, A, start, "-s", *flags, machine=machine)
    # i686 computes on the x87 unit, whose mode that file leaves alone.
    assert machine == "i686" or "arithmetic" in loader(path, machine)
    assert verdict(packed(path, machine)) == [("warning", "fast-math")]


@pytest.mark.parametrize(
    ("attribute", "then", "fails"),
    [("", "", False), ("constructor", "", True), ("constructor", "__builtin_ia32_ldmxcsr(old);", False)],
)
def test_own_code_that_sets_the_same_flags(tmp_path, loader, attribute, then, fails):
    body = f"unsigned old = __builtin_ia32_stmxcsr(); __builtin_ia32_ldmxcsr(old | 0x8040); {then}"
    scope = "static" if attribute else ""
    path = module(tmp_path, f"{scope} __attribute__(({attribute})) void set(void) {{ {body} }}", "-O2", "-s")
    assert bool(loader(path)) == fails
    assert verdict(packed(path)) == [("warning", "fast-math")] * fails


def test_a_static_cxx_runtime_that_leaks(tmp_path):
    source = "template <class T> T same(T t) { if (!t) throw t; return t; } int a() { return same(1); }"
    for flags, leaks in (["-static-libstdc++"], 1), (["-static-libstdc++", "-Wl,--exclude-libs,ALL"], 0), ([], 0):
        path = library(tmp_path / "libe.so", source, *flags, compiler="g++", language="c++")
        opens = f"import ctypes; ctypes.CDLL('libstdc++.so.6', ctypes.RTLD_GLOBAL); ctypes.CDLL('{path}', 2)"
        bindings = run(sys.executable, "-c", opens, env={"LD_DEBUG": "bindings"}).stderr.splitlines()
        is_shared = any("libe.so [0] to" in line and "libstdc++" in line and "__cxa_throw" in line for line in bindings)
        assert is_shared == (len(flags) != 2)
        assert verdict(packed(path)) == [("warning", "static-cxx-runtime")] * leaks


def test_a_sanitizer_build(tmp_path):
    path = module(tmp_path, A, "-fsanitize=address")
    assert run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{path}')", code=None).returncode != 0
    assert [each["file"] for each in findings(packed(path), "sanitizer-build")] == ["demo/e.so"]


def unlinked(folder, symbol, *flags):
    return module(
        folder, f"int {symbol}(); void* p = {symbol};", "-fno-builtin", "-nostdlib", *flags, name=GLIBC_MODULE
    )


@pytest.mark.parametrize(("symbol", "level"), [("shm_open", 34), ("getrandom", 25), ("stat", 33), ("strlcpy", 38)])
def test_an_unversioned_symbol_of_a_later_glibc(tmp_path, symbol, level):
    path = unlinked(tmp_path, symbol)
    (found,) = findings(packed(path, platform="manylinux_2_24_x86_64"), "libc-symbol")
    assert (found["severity"], symbol in found["message"], f"2.{level}" in found["message"]) == ("error", True, True)
    assert findings(packed(path, platform=f"manylinux_2_{level}_x86_64"), "libc-symbol") == []


def test_repair_chooses_a_tag_whose_glibc_has_the_unversioned_symbols(tmp_path):
    def tag(path, *flags, **options):
        return repair(packed(path, platform="linux_x86_64"), "--plat=auto", *flags, **options)[0].name

    plain = unlinked(tmp_path / "plain", "shm_open")
    assert tag(plain).endswith("-manylinux_2_34_x86_64.whl")
    refused = wheelyard("repair", packed(plain, platform="linux_x86_64"), "--plat=manylinux_2_28_x86_64", code=2)
    assert "shm_open" in refused.stderr
    assert "-lrt" in refused.stderr
    linked = unlinked(tmp_path / "linked", "shm_open", "-l:librt.so.1")
    assert "manylinux_2_5" in tag(linked)
    assert verdict(packed(linked, platform="manylinux_2_28_x86_64")) == []
    own = library(tmp_path / "libcompat.so", "int strlcpy() { return 0; }", "-fno-builtin", "-nostdlib")
    supplied, _ = repair(
        packed(unlinked(tmp_path / "own", "strlcpy", own), platform="linux_x86_64"), "--plat=auto", libraries=tmp_path
    )
    assert "manylinux_2_5" in supplied.name
    assert verdict(supplied) == []


@pytest.mark.conda
@pytest.mark.parametrize("minor", [17, 28])
def test_the_list_of_symbols_agrees_with_an_old_glibc(minor):
    (folder,) = conda_environment(f"sysroot-2.{minor}", f"sysroot_linux-64=2.{minor}").glob("*-gnu/sysroot/lib64")

    def exports(*names):
        lines = run("nm", "-D", "--defined-only", *(folder / name for name in names)).stdout.splitlines()
        return {line.split()[-1].split("@")[0] for line in lines if line}

    loaded = exports("libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "libutil.so.1")
    rows = [line.split() for line in (ROOT / "src/audit/data/glibc-symbols.txt").read_text().splitlines()]
    for kind, level, *names in (row for row in rows if row and row[0] != "#"):
        if int(level) <= minor:
            continue
        if kind == "moved":
            assert set(names[1:]) <= exports(names.pop(0))
        assert not loaded & set(names)


@pytest.mark.parametrize(("page", "fails"), [(4096, True), (65536, False)])
def test_segments_for_small_pages(tmp_path, loader, page, fails):
    path = module(tmp_path, "int n = 1; int a(void) { return n++; }", f"-Wl,-z,max-page-size={page}", machine="aarch64")
    assert bool(loader(path, "aarch64", [*MACHINES["aarch64"][1], "-p", "65536"])) == fails
    assert verdict(packed(path, "aarch64")) == [("warning", "page-size")] * fails


def poke(path, offset, data):
    content = bytearray(path.read_bytes())
    content[offset : offset + len(data)] = data
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("offset", "data", "fails"),
    [(6, b"\2", 1), (7, b"\x09", 1), (8, b"\1", 1), (7, b"\3\x09", 1), (12, b"x", 1), (20, b"\2", 1), (7, b"\3\1", 0)],
)
def test_headers_that_glibc_refuses(tmp_path, loader, offset, data, fails):
    path = module(tmp_path, A)
    poke(path, offset, data)
    assert bool(loader(path)) == fails
    assert verdict(packed(path)) == [("error", "not-loadable")] * fails


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-shared", "-Wl,-z,nodlopen"]])
def test_a_module_that_dlopen_refuses(tmp_path, loader, flags):
    path = compile_source(tmp_path / "e.so", INIT + "int main() {}", "-fPIC", "-rdynamic", *flags)
    assert loader(path)
    assert verdict(packed(path)) == [("error", "not-loadable")]


@pytest.mark.parametrize(
    ("packing", "fails"),
    [
        (["-fuse-ld=lld", "-Wl,--pack-dyn-relocs=relr"], 1),
        (["-fuse-ld=lld", "-Wl,--pack-dyn-relocs=android"], 1),
        (["-Wl,-z,pack-relative-relocs"], 0),
    ],
)
def test_packed_relocations(tmp_path, loader, packing, fails):
    path = module(tmp_path, "int getpid(); int a(void) { return getpid(); }", *packing)
    assert bool(loader(path)) == fails
    assert verdict(packed(path)) == [("error", "bad-relocation")] * fails


def test_repair_gives_packed_relocations_a_glibc_that_applies_them(tmp_path):
    path = module(
        tmp_path,
        "static int n; int* p = &n;",
        "-nostdlib",
        "-fuse-ld=lld",
        "-Wl,--pack-dyn-relocs=relr",
        name=GLIBC_MODULE,
    )
    assert verdict(packed(path, platform="manylinux_2_28_x86_64")) == [("error", "bad-relocation")]
    assert repair(packed(path, platform="linux_x86_64"), "--plat=auto")[0].name.endswith("-manylinux_2_36_x86_64.whl")


def test_an_unknown_relocation(tmp_path, loader):
    path = module(tmp_path, "int getpid(); int a(void) { return getpid(); }")
    line = next(line for line in run("readelf", "-rW", path).stdout.splitlines() if "getpid" in line)
    offset, info = (int(field, 16) for field in line.split()[:2])
    poke(path, path.read_bytes().index(struct.pack("<QQ", offset, info)) + 8, b"\x63")
    assert "unexpected" in loader(path)
    assert verdict(packed(path)) == [("error", "bad-relocation")]


def test_text_relocations_are_only_a_risk(tmp_path):
    path = extension(tmp_path / "e.so", '__asm__(".text\\n.quad PyInit_e");', "42", "-Wl,-z,notext")
    wheel = binary_wheel(tmp_path, {"demo/e.so": path})
    assert value_of(unpack(wheel, tmp_path / "site")) == 42
    assert verdict(wheel) == [("warning", "text-relocation")]


@pytest.mark.parametrize(("kernel", "warns"), [("4,11", True), ("3,2", False)])
def test_a_note_that_asks_for_a_newer_kernel(tmp_path, kernel, warns):
    note = f'.section .note.ABI-tag,\\"a\\",@note\\n.p2align 2\\n.long 4,16,1,0x554e47,0,{kernel},0\\n.text'
    wheel = packed(module(tmp_path, f'__asm__("{note}");'), platform="manylinux_2_17_x86_64")
    assert verdict(wheel) == [("warning", "kernel-version")] * warns


LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "content", "platform", "severity"),
    [
        ("libengine.so.1", LFS, "linux_x86_64", "error"),
        ("libengine.dylib", LFS, "macosx_11_0_arm64", "error"),
        ("engine.dll", LFS, "win_amd64", "error"),
        ("engine.dll", LFS, "any", "error"),
        ("weights.bin", LFS, "any", "warning"),
        ("libengine.so.1", "<html>Not found</html>", "linux_x86_64", "error"),
        ("libengine.so.1", "libengine.so.1.2", "linux_x86_64", "error"),
        ("e.cpython-311-x86_64-linux-gnu.so", "", "linux_x86_64", "error"),
        ("tests/e.abi3.so", "", "linux_x86_64", None),
        ("e.abi3.so", "MZ", "macosx_11_0_arm64", "error"),
        ("libother.so", "!<arch>\n", "linux_x86_64", "warning"),
        ("libengine.so", "/* GNU ld script */\nINPUT(libengine.so.1)\n", "linux_x86_64", None),
        ("libengine.so.1-gdb.py", "", "linux_x86_64", None),
    ],
)
def test_something_else_under_a_librarys_name(tmp_path, name, content, platform, severity):
    files = {f"demo/{name}": content, "demo/__init__.py": "import ctypes; ctypes.CDLL('libengine.so.1')"}
    found = findings(make_wheel(tmp_path, files, tag=f"py3-none-{platform}"))
    expected = [(severity, "lfs-pointer" if content == LFS else "not-a-library", f"demo/{name}")] if severity else []
    assert [(each["severity"], each["rule"], each["file"]) for each in found] == expected


def test_an_object_file_under_a_librarys_name(tmp_path, loader):
    path = compile_source(tmp_path / "libengine.so", A, "-c")
    assert "only ET_DYN" in loader(path)
    assert verdict(packed(path)) == [("warning", "not-a-library")]


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-static"], ["-static-pie"]])
def test_a_program_without_the_executable_bit(tmp_path, flags):
    program = compile_source(tmp_path / "tool", "int main() {}", *flags)
    files = {"demo/bin/good": program, "demo/liba.so": library(tmp_path / "liba.so", A).read_bytes()}
    wheel = binary_wheel(tmp_path, {"demo/bin/tool": program.read_bytes(), **files})
    assert [(each["rule"], each["file"]) for each in findings(wheel)] == [("executable-bit", "demo/bin/tool")]


def test_a_program_whose_loader_is_only_on_the_build_machine(tmp_path):
    program = compile_source(tmp_path / "tool", "int main() {}", "-Wl,-dynamic-linker,/nix/store/x/ld-linux.so.2")
    with pytest.raises(FileNotFoundError):
        run(program)
    assert verdict(packed(program)) == [("warning", "missing-interpreter")]


CALLS_A = "int a(void); int b(void) { return a(); }"
BESIDE = "-Wl,-rpath,$ORIGIN"


@pytest.mark.parametrize(("option", "fails"), [("--filter", True), ("--auxiliary", False)])
def test_a_filter_whose_library_is_absent(tmp_path, loader, option, fails):
    a = library(tmp_path / "liba.so", A, f"-Wl,{option}=libabsent.so")
    path = module(tmp_path, CALLS_A, a, BESIDE)
    assert bool(loader(path)) == fails
    assert verdict(packed(path, others=[a])) == [("error", "missing-library")] * fails


def versioned(path):
    path.with_suffix(".map").write_text("A_1 { a; };")
    return library(path, A, f"-Wl,--version-script={path.with_suffix('.map')}")


@pytest.mark.parametrize(("flags", "fails"), [(["-nostdlib"], True), ([], False)])
def test_a_library_that_has_lost_its_versions(tmp_path, loader, flags, fails):
    path = module(tmp_path, CALLS_A, versioned(tmp_path / "liba.so"), BESIDE)
    a = library(tmp_path / "liba.so", A, *flags)
    assert bool(loader(path)) == fails
    assert verdict(packed(path, others=[a])) == [("error", "library-symbol-version")] * fails


def test_versions_of_a_library_that_is_no_longer_linked(tmp_path, loader):
    a, b = versioned(tmp_path / "liba.so"), versioned(tmp_path / "libb.so")
    path = module(tmp_path, CALLS_A, a, b, BESIDE)
    assert (loader(path), verdict(packed(path, others=[a, b]))) == ("", [])
    run("patchelf", "--remove-needed", a.name, path)
    assert "Inconsistency" in loader(path)
    assert verdict(packed(path, others=[b])) == [("error", "library-symbol-version")]
    assert verdict(packed(path, others=[a, b])) == [("warning", "library-symbol-version")]


@pytest.mark.conda
def test_segments_that_are_aligned_to_less_than_a_page(tmp_path, loader):
    (folder,) = conda_environment("sysroot-2.28", "sysroot_linux-64=2.28").glob("*-gnu/sysroot/lib64")
    path = module(tmp_path, A, "-nostdlib", "-Wl,-N")
    old = run(folder / "ld-linux-x86-64.so.2", "--list", path, code=None)
    assert "alignment not page-aligned" in old.stderr
    assert verdict(packed(path, platform="manylinux_2_28_x86_64")) == [("error", "not-loadable")]
    assert (loader(path), verdict(packed(path))) == ("", [])
