"""What `check` finds only by looking at several wheels, or at a wheel and its requirements."""

import json
import sys

import pytest
from support import macho, pe
from support.native import LINUX_TAG, A, dynamic_section, extension, install, library, repair, uses_a, value_of
from support.programs import run, wheelyard
from support.wheels import make_wheel, unpack

WINDOWS_TAG = "cp312-cp312-win_amd64"
INTO_CORE = "-Wl,-rpath,$ORIGIN/../core"


def found(rule, *arguments):
    """The rule's findings, each as "SEVERITY FILE MESSAGE"."""
    report = json.loads(wheelyard("check", "--json", *arguments, code=None).stdout)
    return ["{severity} {file} {message}".format(**one) for one in report["findings"] if one["rule"] == rule]


def pure(folder, name, files, tag="py3-none-any", **options):
    return make_wheel(folder, files, name, tag=tag, **options)


def test_files_that_collide(tmp_path):
    one = pure(tmp_path, "one", {"vendor/__init__.py": "", "vendor/e.py": "value = lambda: 1"})
    two = pure(tmp_path, "two", {"vendor/__init__.py": "", "two-1.0.data/purelib/vendor/e.py": "value = lambda: 2"})
    (finding,) = found("file-collision", one, two)
    assert finding.startswith("error two-1.0.data/purelib/vendor/e.py is also installed by one 1.0")
    site = install(tmp_path / "env", one)
    assert [text.split()[0] for text in found("file-collision", two, "--against", site)] == ["warning"]
    requirer = pure(tmp_path, "three", {"vendor/e.py": "value = lambda: 3"}, requires=["one"])
    assert [text.split()[0] for text in found("file-collision", requirer, "--against", site)] == ["error"]
    assert (
        found("file-collision", pure(tmp_path, "same", {"vendor/e.py": "value = lambda: 1"}), "--against", site) == []
    )
    run("uv", "pip", "install", "-q", "--python", tmp_path / "env/bin/python", "--no-index", two)
    assert value_of(site, "vendor.e") == 2


STUB = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"


@pytest.mark.parametrize(
    ("first", "second", "tags", "expected"),
    [
        ({"ns/__init__.py": STUB}, {"ns/__init__.py": "# Licence\n" + STUB}, ["py3-none-any"] * 2, []),
        ({"ns/__init__.py": STUB}, {"ns/__init__.py": "x = 1"}, ["py3-none-any"] * 2, ["error"]),
        ({"LICENSE": "a"}, {"LICENSE": "b"}, ["py3-none-any"] * 2, ["warning"]),
        ({"one-1.0.data/scripts/x": "a"}, {"two-1.0.data/scripts/x": "b"}, ["py3-none-any"] * 2, ["error"]),
        ({"one-1.0.data/headers/x.h": "a"}, {"two-1.0.data/headers/x.h": "b"}, ["py3-none-any"] * 2, []),
        ({"a.py": "a"}, {"a.py": "b"}, ["cp311-none-any", "cp312-none-any"], []),
        ({"a.py": "a"}, {"A.py": "b"}, [WINDOWS_TAG] * 2, ["error"]),
        ({"a.py": "a"}, {"A.py": "b"}, [LINUX_TAG] * 2, []),
    ],
)
def test_which_collisions_count(tmp_path, first, second, tags, expected):
    wheels = pure(tmp_path, "one", first, tags[0]), pure(tmp_path, "two", second, tags[1])
    assert [text.split()[0] for text in found("file-collision", *wheels)] == expected


def test_sonames_that_collide(tmp_path):
    def package(name, built, **options):
        module = uses_a(built.parent, built, "-Wl,-rpath,$ORIGIN")
        return make_wheel(tmp_path, {f"{name}/e.so": module, f"{name}/{built.name}": built}, name, **options)

    own = library(tmp_path / "own/libsolve.so.3", A)
    demo = package("demo", own, requires=["core"])
    core = package("core", library(tmp_path / "other/libsolve.so.3", "int a(void) { return 7; }"))
    site = install(tmp_path / "env", core, demo)
    assert run(sys.executable, "-c", "import core.e, demo.e; print(demo.e.value())", cwd=site).stdout == "7\n"
    for arguments in [core], ["--against", core], ["--against", site]:
        (finding,) = found("soname-collision", demo, *arguments)
        assert finding.startswith("warning demo/libsolve.so.3") and "different builds of libsolve.so.3" in finding
    assert found("soname-collision", demo, package("core", own)) == []
    assert found("soname-collision", demo, package("core", library(tmp_path / "other/libsolve.so.4", A))) == []


@pytest.mark.parametrize(("other", "fails"), [("int b;", True), (A + "int b;", False)])
def test_sonames_that_collide_within_a_wheel(tmp_path, other, fails):
    own, rival = library(tmp_path / "own/liba.so", A), library(tmp_path / "other/liba.so", other)
    files = {
        "demo/e.so": uses_a(tmp_path, own, "-Wl,-rpath,$ORIGIN"),
        "demo/liba.so": own,
        "demo/sub/f.so": extension(tmp_path / "f.so", "", "1", rival, "-Wl,-rpath,$ORIGIN"),
        "demo/sub/liba.so": rival,
    }
    wheel = make_wheel(tmp_path, files, tag=LINUX_TAG)
    run(sys.executable, "-c", "import demo.sub.f, demo.e", cwd=unpack(wheel, tmp_path / "site"), code=int(fails))
    assert [text.split()[:2] for text in found("soname-collision", wheel)] == [["warning", "demo/liba.so"]] * fails


@pytest.mark.parametrize(
    ("requires", "fails"),
    [
        (["core<2", "Core>=2"], True),
        (["core==1,==2"], True),
        (["demo==2"], True),
        (["core>=2", "core<=2", "demo>=1"], False),
        (["core==2+cpu", "core==2"], False),
        (["core<2; python_version < '3'", "core>=2"], False),
    ],
)
def test_requirements_that_contradict_one_another(tmp_path, requires, fails):
    for version in ("1", "2+cpu"):
        pure(tmp_path, "core", {}, version=version)
    wheel = pure(tmp_path, "demo", {}, requires=requires)
    install = ["uv", "pip", "install", "--no-index", "-f", tmp_path, "--python", sys.executable, "--target"]
    run(*install, tmp_path / "site", wheel, code=int(fails))
    assert [text.split()[0] for text in found("conflicting-requirement", wheel)] == ["error"] * fails


@pytest.mark.parametrize("tag", [WINDOWS_TAG, macho.TAG])
def test_names_that_collide_on_other_systems(tmp_path, tag):
    def package(name, value, **options):
        if tag == WINDOWS_TAG:
            built = pe.library(tmp_path / name / "a.dll", value)
            module = pe.module(tmp_path / name / "e.pyd", "a()", built)
        else:
            built = macho.library(tmp_path / name / "liba.dylib", value, install_name="@rpath/liba.dylib")
            module = macho.module(tmp_path / name / "e.so", "a()", built, "-rpath", "@loader_path")
        return make_wheel(tmp_path, {f"{name}/{file.name}": file for file in (built, module)}, name, tag=tag, **options)

    demo = package("demo", "1", requires=["core"])
    assert len(found("soname-collision", demo, package("core", "2"))) == 1
    assert found("soname-collision", demo, package("core", "1")) == []


def test_metadata_that_differs_within_a_release(tmp_path):
    def release(python, *requires, version="1.0", metadata=""):
        return pure(tmp_path, "demo", {}, f"{python}-none-any", requires=requires, version=version, metadata=metadata)

    first = release("cp310", "a>=1.0,<2", "Some_Name; sys_platform == 'linux'")
    same = release("cp311", 'some-name ; sys_platform=="linux"', "a (<2, >=1)")
    other = release("cp312", "a>=1.0,<2")
    assert found("release-metadata", first, same, release("cp312", version="2.0")) == []
    (finding,) = found("release-metadata", first, same, other)
    assert "does not require 'Some_Name" in finding and first.name in finding
    newer = release("cp313", "a>=1.0,<2", metadata="Requires-Python: >=3.13\n")
    assert "Requires-Python '>=3.13'" in found("release-metadata", other, newer)[0]

    assert "warning" not in wheelyard("publish", first, same, "--to", tmp_path / "index").stderr
    assert f"{other.name} does not require 'Some_Name" in wheelyard("publish", other, "--to", tmp_path / "index").stderr
    assert "Some_Name" in wheelyard("publish", first, other, "--to", tmp_path / "new").stderr


def cxx_user_and_library(folder, system):
    """C code that uses the names that a C++ compiler gives to `int core::a()`."""
    if system == "windows":
        named = 'int a(void) __asm__("?a@core@@YAHXZ");'
        built = pe.link(folder / "core.dll", f"__declspec(dllexport) {named} int a(void) {{ return 1; }}")
        source = f"{named} __declspec(dllexport) int PyInit_e(void) {{ return a(); }}"
        return pe.link(folder / "e.pyd", source, built), built, WINDOWS_TAG
    if system == "macos":
        built = macho.link(
            folder / "libcore.dylib", macho.function("_ZN4core1aEv", "1"), "-install_name", "@rpath/libcore.dylib"
        )
        return macho.module(folder / "e.so", "_ZN4core1aEv()", built), built, macho.TAG
    built = library(folder / system, "int _ZN4core1aEv(void) { return 1; }")
    return extension(folder / "e.so", "int _ZN4core1aEv(void);", "_ZN4core1aEv()", built, INTO_CORE), built, LINUX_TAG


@pytest.mark.parametrize(
    ("system", "loose", "tight"),
    [
        ("libcore.so", [">=2.9", "", "~=2.9", ">=2.5,<2.10"], ["==2.9.1", "==2.9.*", "~=2.9.0", ">=2.9,<2.10"]),
        ("libcore.so.2", [">=2.9"], ["~=2.9"]),
        ("windows", [">=2.9"], ["==2.9.1"]),
        ("macos", [">=2.9"], ["==2.9.1"]),
    ],
)
def test_loose_pins_on_a_cxx_provider(tmp_path, system, loose, tight):
    module, built, tag = cxx_user_and_library(tmp_path, system)
    core = make_wheel(tmp_path, {f"core/{built.name}": built}, "core", "2.9.1", tag)
    for pin in loose + tight:
        demo = make_wheel(tmp_path, {f"demo/{module.name}": module}, tag=tag, requires=["core" + pin])
        findings = found("loose-pin", demo, "--against", core)
        assert [f"the requirement core{pin} also admits" in text for text in findings] == [True] * (pin in loose)


def test_a_c_provider_needs_no_pin(tmp_path):
    built = library(tmp_path / "libcore.so", A + "int _ZN4core1aEv(void) { return 1; }")
    core = make_wheel(tmp_path, {"core/libcore.so": built}, "core", "2.9.1")
    demo = make_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, built, INTO_CORE)}, requires=["core>=2.9"])
    assert found("loose-pin", demo, core) == []


@pytest.mark.parametrize(
    ("own", "cores", "warns"),
    [
        ("libcudart.so.11.0", "libcudart.so.12", True),
        ("libcudart.so.12", "libcudart.so.12", False),
        ("libcudart-0123abcd.so.12.4.1", "libcudart.faf08d9a.so.13", True),
        ("libz.so.1", "libz.so.2", False),
        ("cudart64_110.dll", "cudart64_12.dll", True),
        ("cudart64_101.dll", "cudart64_102.dll", False),
        ("libtbb.2.dylib", "libtbb.12.dylib", True),
    ],
)
def test_two_majors_of_a_runtime(tmp_path, own, cores, warns):
    if own.endswith(".dll"):
        first, second = (pe.import_library(tmp_path, name, ["start"]) for name in (own, cores))
        built = pe.library(tmp_path / "core.dll", "start()", second)
        module, tag = pe.module(tmp_path / "e.pyd", "core() + start()", built, first), WINDOWS_TAG
    elif own.endswith(".dylib"):
        first, second = (macho.library(tmp_path / name, "1", install_name=f"@rpath/{name}") for name in (own, cores))
        built = macho.library(tmp_path / "libcore.dylib", "tbb()", second, install_name="@rpath/libcore.dylib")
        module, tag = macho.module(tmp_path / "e.so", "core() + tbb()", built, first), macho.TAG
    else:
        first, second = (library(tmp_path / name, "int started;") for name in (own, cores))
        built = library(tmp_path / "libcore.so", A, second)
        module, tag = uses_a(tmp_path, first, built, INTO_CORE), LINUX_TAG
    core = make_wheel(tmp_path, {f"core/{built.name}": built}, "core", tag=tag)
    demo = make_wheel(tmp_path, {f"demo/{module.name}": module}, tag=tag, requires=["core"])
    findings = found("runtime-versions", demo, "--against", core, "--provided", own, "--provided", cores)
    assert [own in text and cores in text for text in findings] == [True] * warns


def holding(*texts):
    return "".join(f'const char text{number}[] = "{text}";' for number, text in enumerate(texts))


@pytest.mark.parametrize(
    ("tool", "old", "new"),
    [
        ("pybind11", ["__pybind11_internals_v4_gcc_libstdcpp__"], ["__pybind11_internals_v5_gcc_libstdcpp__"]),
        (
            "nanobind",
            ["__nb_internals_%s_%s__", "v15_gcc_libstdcpp"],
            ["__nb_internals_%s_%s__", "v16_system_libstdcpp"],
        ),
    ],
)
def test_bindings_with_another_abi(tmp_path, tool, old, new):
    source = holding(*new) + "int PyErr_Occurred(void); int a(void) { return PyErr_Occurred(); }"
    bindings = library(tmp_path / "libcore_python.so", source)
    core = make_wheel(tmp_path, {"core/libcore_python.so": bindings}, "core")
    for marks, links, warns in (old, [bindings], True), (new, [bindings], False), (old, [], False):
        module = extension(tmp_path / "e.so", holding(*marks), "1", *links, INTO_CORE)
        demo = make_wheel(tmp_path, {"demo/e.so": module}, requires=["core"])
        findings = found("binding-abi", demo, "--against", core)
        assert [f"{tool} ABI {old[-1]}, but" in text and new[-1] in text for text in findings] == [True] * warns


@pytest.mark.parametrize("padding", [0, (1 << 20) - 340, (1 << 20) - 325, (1 << 20) - 10])
def test_numpy_1_is_seen_wherever_its_mark_lies(tmp_path, padding):
    content = extension(tmp_path / "e.so", holding("_ARRAY_API"), "1").read_bytes()
    content = content.ljust(padding, b"\0") + b"numpy.core._multiarray_umath\0".ljust(1000, b"\0")
    assert len(found("numpy-abi", make_wheel(tmp_path, {"demo/e.so": content}, requires=["numpy"]))) == 1


def test_the_numpy_that_a_module_was_built_for(tmp_path):
    marks = ["_ARRAY_API", "numpy.core._multiarray_umath"]
    for_1 = extension(tmp_path / "1/e.so", holding(*marks), "1")
    marks += ["numpy._core._multiarray_umath", "NumPy C-API version 0x%x (NumPy 1.25) but"]
    for_2 = extension(tmp_path / "2/e.so", holding(*marks), "1")
    for module, python, requirement, expected in [
        (for_1, "cp311", "numpy>=1.26", ["does not work with NumPy 2"]),
        (for_1, "cp311", "numpy>=1.26,<2", []),
        (for_1, "cp38", "numpy", []),
        (for_2, "cp311", "numpy>=1.25", []),
        (for_2, "cp311", "numpy>=1.20", ["admits 1.23"]),
        (for_2, "cp312", "numpy>=1.20", []),
    ]:
        tag = f"{python}-{python}-linux_x86_64"
        findings = found("numpy-abi", make_wheel(tmp_path, {"demo/e.so": module}, tag=tag, requires=[requirement]))
        assert all(part in text for part, text in zip(expected, findings, strict=True))


def test_repair_keeps_the_library_path_from_shadowing_a_provider(tmp_path):
    built = library(tmp_path / "libcore.so", A)
    older = library(tmp_path / "older/libcore.so", "int a(void) { return 7; }")
    core = make_wheel(tmp_path, {"core/libcore.so": built}, "core", tag=LINUX_TAG)
    module = uses_a(tmp_path, built, INTO_CORE, "-Wl,--enable-new-dtags")
    demo = make_wheel(tmp_path, {"demo/e.so": module}, tag=LINUX_TAG)
    repaired, _ = repair(demo, "--against", core)
    for wheel, entry, value in (demo, "RUNPATH", "7\n"), (repaired, "RPATH", "42\n"):
        site = unpack(wheel, unpack(core, tmp_path / entry))
        assert dynamic_section(site / "demo/e.so")[entry] == ["$ORIGIN/../core"]
        script = "import demo.e; print(demo.e.value())"
        assert run(sys.executable, "-c", script, cwd=site, env={"LD_LIBRARY_PATH": older.parent}).stdout == value


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("demo.libs/liba.5980e1e3.so.8", "demo.libs/liba.0123abcd.so.8"),
        ("demo.libs/liba-5980e1e3-aaaaaaaa.so.8.2.2", "demo.libs/liba-0123abcd.so.8.3.0"),
        ("demo/.dylibs/liba.8.2.2.dylib", "demo/.dylibs/liba.8.3.0.dylib"),
    ],
)
def test_diff_pairs_a_bundled_library_with_its_successor(tmp_path, before, after):
    old = make_wheel(tmp_path, {before: library(tmp_path / "old.so", A + "int gone;")})
    new = make_wheel(tmp_path, {after: library(tmp_path / "new.so", A)}, version="2.0")
    symbols = json.loads(wheelyard("diff", old, new, "--json").stdout)["symbols"]
    assert ([lost["symbol"] for lost in symbols["lost"]], symbols["added"]) == (["gone"], [])


def test_many_binaries_with_unverified_symbols_take_one_line(tmp_path):
    module = uses_a(tmp_path, library(tmp_path / "libsdk.so", A))
    wheel = make_wheel(tmp_path, {f"demo/{number}/e.so": module for number in range(4)}, tag=LINUX_TAG)
    text = wheelyard("check", wheel, "--provided", "libsdk.so").stdout
    assert text.count("unverified:") == 1 and "4 binaries need 4 symbols that may come from libsdk.so" in text
