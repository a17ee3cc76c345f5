"""wheelyard and auditwheel, side by side on generated wheels."""

import json
import random
import re
import struct
import zipfile

import pytest
from support.native import binary_wheel, chain, compile_source, extension, library
from support.parity import assert_same_repair, assert_same_show
from support.programs import run, wheelyard
from support.wheels import dist_info, make_wheel, only_wheel


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return binary_wheel(folder, {"demo/e.so": chain(folder), "demo/__init__.py": ""}), {
        "LD_LIBRARY_PATH": folder / "lib"
    }


def stand_in(folder, soname, symbols, compiler="gcc"):
    """A library to link against that defines the given {symbol: version}; None means no version."""
    script = folder / f"{soname}.map"
    nodes = {version: [s for s, v in symbols.items() if v == version] for version in symbols.values() if version}
    script.write_text("".join(f"{version} {{ {'; '.join(names)}; }};" for version, names in nodes.items()) or "{ *; };")
    source = "".join(f"void {symbol}(void) {{}}" for symbol in symbols)
    flags = ["-nostdlib", "-fno-builtin", "-w", f"-Wl,--version-script={script}"]
    return library(folder / "stand-ins" / soname, source, *flags, compiler=compiler)


def module_using(folder, libraries, entry="PyInit_e", compiler="gcc"):
    """A module, never to be loaded, that uses {soname: {symbol: version}}."""
    names = [symbol for symbols in libraries.values() for symbol in symbols]
    source = "".join(f"void {name}(void);" for name in names) + f"void {entry}(void) {{ {'();'.join(names)}(); }}"
    links = [stand_in(folder, soname, symbols, compiler) for soname, symbols in libraries.items() if soname]
    return library(folder / "e.so", source, "-nostdlib", "-fno-builtin", "-w", *links, soname=False, compiler=compiler)


LIBC = {"libc.so.6": {"f": "GLIBC_2.2.5"}}
VERDICTS = {
    "newer-glibc": ({"libc.so.6": {"f": "GLIBC_2.28"}}, "manylinux_2_28_x86_64"),
    "between-policies": ({"libc.so.6": {"f": "GLIBC_2.29"}}, "manylinux_2_31_x86_64"),
    "private-glibc": ({"libc.so.6": {"f": "GLIBC_PRIVATE"}}, "linux_x86_64"),
    "libstdc++": ({**LIBC, "libstdc++.so.6": {"g": "GLIBCXX_3.4.21", "h": "CXXABI_1.3.9"}}, "manylinux_2_24_x86_64"),
    "zlib-version": ({**LIBC, "libz.so.1": {"g": "ZLIB_1.2.0"}}, "manylinux_2_12_x86_64"),
    "unknown-family": ({**LIBC, "libGL.so.1": {"g": "VENDOR_9"}}, "manylinux_2_5_x86_64"),
    "later-allowed": ({**LIBC, "libexpat.so.1": {"g": None}}, "manylinux_2_12_x86_64"),
    "black-listed": ({"libc.so.6": {"__cxa_thread_atexit_impl": None}}, "manylinux_2_24_x86_64"),
    "always-black-listed": ({**LIBC, "libz.so.1": {"zcalloc": None}}, "linux_x86_64"),
    "missing": ({**LIBC, "libnowhere.so.1": {"g": None}}, "linux_x86_64"),
    "libpython": ({**LIBC, "libpython3.9.so.1.0": {"g": None}}, "linux_x86_64"),
}


@pytest.mark.parametrize("case", VERDICTS)
def test_verdicts(tmp_path, case):
    libraries, tag = VERDICTS[case]
    wheel = binary_wheel(tmp_path, {"demo/e.so": module_using(tmp_path, libraries)})
    assert assert_same_show(wheel)["overall_tag"] == tag
    assert_same_repair(wheel, tmp_path)


def test_legacy_python_builds(tmp_path):
    fpe = binary_wheel(tmp_path / "fpe", {"e.so": module_using(tmp_path, {**LIBC, "": {"PyFPE_jbuf": None}})})
    assert assert_same_show(fpe)["pyfpe"]
    assert "PyFPE_jbuf" in wheelyard("repair", fpe, "-w", tmp_path / "out", code=2).stderr

    narrow = module_using(tmp_path, {**LIBC, "libm.so.6": {"PyUnicodeUCS2_Decode": None}}, entry="inite")
    wheel = binary_wheel(tmp_path, {"e.so": narrow})
    assert assert_same_show(wheel)["ucs2"]
    assert assert_same_repair(wheel, tmp_path) == 2


def test_isa_levels(tmp_path):
    wheel = binary_wheel(tmp_path, {"e.so": extension(tmp_path / "e.so", "", "1", "-Wl,-z,x86-64-v3")})
    assert assert_same_show(wheel)["unsupported_isa"]
    assert "e.so needs the x86_64_v3 instruction set" in wheelyard("show", wheel).stdout
    assert assert_same_repair(wheel, tmp_path / "strict") == 2
    assert assert_same_repair(wheel, tmp_path / "lenient", "--disable-isa-ext-check").exists()


# The machines without a compiler here are made by changing the header of a binary of the same class and byte order.
ARCHITECTURES = {
    "aarch64": ("aarch64-linux-gnu-gcc", None, "GLIBC_2.18"),
    "s390x": ("s390x-linux-gnu-gcc", None, "GLIBC_2.2"),
    "i686": ("i686-linux-gnu-gcc", None, "GLIBC_2.1.3"),
    "armv7l": ("arm-linux-gnueabihf-gcc", None, "GLIBC_2.28"),
    "ppc64le": ("gcc", struct.pack("<H", 21), "GLIBC_2.22"),
    "ppc64": ("s390x-linux-gnu-gcc", struct.pack(">H", 21), "GLIBC_2.3"),
    "riscv64": ("gcc", struct.pack("<H", 243), "GLIBC_2.27"),
    "loongarch64": ("gcc", struct.pack("<H", 258), "GLIBC_2.36"),
}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_architectures(tmp_path, arch):
    compiler, machine, version = ARCHITECTURES[arch]
    module = module_using(tmp_path, {"libc.so.6": {"f": version}, "libx.so.1": {"x": "X_1"}}, compiler=compiler)
    (tmp_path / "stand-ins/libc.so.6").unlink()
    for path in (module, tmp_path / "stand-ins/libx.so.1") if machine else ():
        path.write_bytes(path.read_bytes()[:18] + machine + path.read_bytes()[20:])
    wheel = make_wheel(tmp_path, {"demo/e.so": module}, tag=f"py3-none-linux_{arch}")
    search = ["--ldpaths", tmp_path / "stand-ins"]
    assert assert_same_show(wheel, *search)["sym_tag"].startswith("manylinux")
    assert assert_same_repair(wheel, tmp_path, *search).exists()


@pytest.mark.parametrize(
    ("platform", "libc", "result"),
    [
        ("linux_x86_64", "libc.musl-x86_64.so.1", "musllinux_1_2_x86_64"),
        ("android_24_x86_64", "libc.so", "android_24_x86_64"),
        ("android_21_x86_64", "libc.so", None),
    ],
)
def test_other_libcs(tmp_path, platform, libc, result):
    module = module_using(tmp_path, {libc: {"f": None}, "libx.so": {"x": None}})
    wheel = make_wheel(tmp_path, {"demo/e.so": module}, tag=f"py3-none-{platform}")
    env = {"AUDITWHEEL_LD_LIBRARY_PATH": tmp_path / "stand-ins"}
    assert_same_show(wheel, env=env)
    repaired = assert_same_repair(wheel, tmp_path, env=env)
    assert repaired.name.endswith(f"{result}.whl") if result else repaired == 1


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        ("--plat manylinux_2_28_x86_64", {}),
        ("--plat manylinux_2_28_x86_64 --only-plat", {"AUDITWHEEL_PLAT": "manylinux_2_34_x86_64"}),
        ("", {"AUDITWHEEL_PLAT": "manylinux2014_x86_64", "AUDITWHEEL_PATCHER": "patchelf"}),
        ("--no-update-tags -L _vendored", {}),
        ("--exclude libb.so.* --strip", {}),
        ("--exclude */lib/liba.so.5", {}),
        ("--patcher none", {}),
        ("--ldpaths /nowhere", {}),
        ("--plat manylinux_9_x86_64", {}),
        ("--plat linux_x86_64", {}),
        ("-z 10", {}),
    ],
)
def test_flags_and_variables(plain, tmp_path, flags, variables):
    wheel, env = plain
    assert_same_repair(wheel, tmp_path, *flags.split(), env={**env, **variables})


def test_too_recent_symbols_are_refused_in_the_same_words(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": module_using(tmp_path, {"libc.so.6": {"dlopen": "GLIBC_2.34"}})})
    arguments = ["repair", wheel, "-w", tmp_path / "out", "--plat", "manylinux_2_28_x86_64"]
    sentence = re.search(r"cannot repair .*? symbols\.", run("auditwheel", *arguments, code=2).stderr)[0]
    assert f"{sentence}\n  demo/e.so needs dlopen (GLIBC_2.34) from libc.so.6" in wheelyard(*arguments, code=2).stderr


def test_wheels_without_usable_binaries(plain, tmp_path):
    pure = make_wheel(tmp_path, {"demo.py": ""}, tag="py3-none-any")
    assert "error" in assert_same_show(pure)
    assert assert_same_show(pure, "--allow-pure-python-wheel")["pure"]
    assert assert_same_repair(pure, tmp_path / "1") == 1
    assert assert_same_repair(pure, tmp_path / "2", "--allow-pure-python-wheel").read_bytes() == pure.read_bytes()

    module = plain[0].parent / "e.so"
    assert (
        "'aarch64' architecture"
        in assert_same_show(make_wheel(tmp_path, {"e.so": module}, tag="py3-none-linux_aarch64"))["error"]
    )
    assert assert_same_repair(binary_wheel(tmp_path, {"demo-1.0.data/purelib/e.so": module}), tmp_path / "3") == 1
    assert assert_same_repair(tmp_path / "absent-1-py3-none-any.whl", tmp_path / "4") == 2


def test_an_any_tag_is_replaced(plain, tmp_path):
    wheel = make_wheel(tmp_path, {"demo/e.so": plain[0].parent / "e.so"}, tag="py2.py3-none-any")
    assert "Root-Is-Purelib: False" in dist_info(assert_same_repair(wheel, tmp_path, env=plain[1]), "WHEEL")


def test_scripts_move_behind_a_launcher(plain, tmp_path):
    libraries = plain[1]["LD_LIBRARY_PATH"]
    tool = compile_source(tmp_path / "tool", "int b(void); int main(void) { return b(); }", libraries / "libb.so.2")
    repaired = assert_same_repair(binary_wheel(tmp_path, {"demo-1.0.data/scripts/tool": tool}), tmp_path, env=plain[1])
    assert "demo.scripts/tool" in zipfile.ZipFile(repaired).namelist()


@pytest.mark.parametrize("seed", range(3))
def test_random_dependency_graphs(tmp_path, seed):
    choose = random.Random(seed)
    built, files = [], {}
    for number in range(8):
        shipped = number >= 5
        needs = choose.sample(built, min(len(built), choose.randrange(1, 4)))
        path = tmp_path / ("shipped" if shipped else "lib") / f"libn{number}.so.{choose.randrange(3)}"
        flags = [*needs, *choose.sample(["-lm", "-lz", "-ldl"], 1), *(["-Wl,-rpath,$ORIGIN"] if shipped else [])]
        built.append(library(path, f"int n{number};", *flags))
        files.update({f"demo/lib/{path.name}": path} if shipped else {})
    for name in "ef":
        needs = choose.sample(built, 3)
        files[f"demo/{name}.so"] = extension(tmp_path / f"{name}.so", "", "1", *needs, "-Wl,-rpath,$ORIGIN/lib")
    wheel, env = binary_wheel(tmp_path, files), {"LD_LIBRARY_PATH": tmp_path / "lib"}
    assert assert_same_show(wheel, env=env)["external_libs"]
    assert_same_repair(wheel, tmp_path, f"--exclude=libn{choose.randrange(5)}.*", env=env)


def test_the_text_report_begins_like_auditwheels(plain):
    wheel, env = plain
    theirs = run("auditwheel", "-v", "show", wheel, env=env).stdout
    assert wheelyard("-v", "show", wheel, env=env).stdout.startswith(theirs)


def test_lddtree(plain, tmp_path):
    libraries = plain[1]["LD_LIBRARY_PATH"]
    program = compile_source(
        tmp_path / "tool", "int main(void) {}", libraries / "liba.so.5", "-lz", f"-Wl,-rpath,{libraries}:/absent"
    )
    for path in (program, plain[0].parent / "e.so"):
        assert wheelyard("lddtree", path).stderr == run("auditwheel", "lddtree", path).stderr
    assert json.loads(wheelyard("lddtree", "--json", program).stdout)["runpath"] == [str(libraries)]


def test_the_sbom_names_the_system_package(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": extension(tmp_path / "e.so", "", "1", "-lffi")})
    # auditwheel only finds the package under the spelling that dpkg has.
    ours = assert_same_repair(wheel, tmp_path, "--ldpaths", "/usr/lib/x86_64-linux-gnu")
    documents = [
        json.loads(zipfile.ZipFile(w).read("demo-1.0.dist-info/sboms/auditwheel.cdx.json"))
        for w in (ours, only_wheel(tmp_path / "theirs"))
    ]
    assert [document["metadata"].pop("tools")[0]["name"] for document in documents] == ["wheelyard", "auditwheel"]
    assert documents[0] == documents[1]
    assert documents[0]["components"][1]["name"].startswith("libffi")
