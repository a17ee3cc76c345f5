"""`check` and `diff`. Where the wheels are for this machine, the real loader confirms each verdict."""

import json
import sys
import zipfile

import pytest
from support.native import binary_wheel, compile_source, extension, library, repair
from support.programs import run, wheelyard
from support.wheels import make_wheel, members, unpack

# Stand-ins with the mangled names of the standard types, which compile in a fraction of the time.
TYPES = """
namespace std { template <class T> struct shared_ptr {}; }
namespace c10 { template <class T> struct intrusive_ptr {}; }
namespace fw { struct Node {}; int keep(); int keep() { return 0; } }
"""
OLD = """namespace fw {
struct Saved { Saved(int, int); Saved(long); int unpack(std::shared_ptr<Node>) const; };
void deleteNode(Node*); int helper(); }"""
OLD_BODY = """namespace fw {
Saved::Saved(int, int) {} Saved::Saved(long) {} int Saved::unpack(std::shared_ptr<Node>) const { return 1; }
void deleteNode(Node*) {} int helper() { return 1; } }"""
NEW = """namespace fw {
struct Saved { Saved(long); int unpack(c10::intrusive_ptr<Node>) const; };
Saved::Saved(long) {} int Saved::unpack(c10::intrusive_ptr<Node>) const { return 1; } int fresh() { return 1; } }"""
CXX = {"compiler": "g++", "language": "c++"}


def check(*arguments, code):
    return json.loads(wheelyard("check", "--json", *arguments, code=code).stdout)


def errors(report):
    return [finding for finding in report["findings"] if finding["severity"] == "error"]


def loads(folder, *wheels):
    for wheel in wheels:
        unpack(wheel, folder)
    return run(sys.executable, "-c", "import demo.e", cwd=folder, code=None).returncode == 0


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Two versions of a framework, and a module built for the first."""
    folder = tmp_path_factory.mktemp("stack")
    old = library(folder / "1/libfw.so", TYPES + OLD + OLD_BODY, **CXX)
    new = {
        "fw/lib/libfw.so": library(folder / "2/libfw.so", TYPES + NEW, "-lz", **CXX),
        "fw/lib/libextra.so": library(folder / "2/libextra.so", "namespace fw { int helper() { return 1; } }", **CXX),
    }
    uses = "(fw::deleteNode(0), fw::Saved(1, 2).unpack({}) + fw::helper())"
    declarations = TYPES.replace("int keep() { return 0; }", "") + OLD
    module = extension(folder / "e.so", declarations, uses, old, "-Wl,-rpath,$ORIGIN/../fw/lib", **CXX)
    return (
        binary_wheel(folder / "1", {"fw/lib/libfw.so": old, "fw/old.py": ""}, name="fw", version="1", requires=["a"]),
        binary_wheel(folder / "2", new, name="fw", version="2", requires=["b>1"]),
        binary_wheel(folder, {"demo/e.so": module}, requires=["fw"]),
    )


def test_a_matching_set_passes_however_the_provider_is_given(stack, tmp_path):
    old, _, user = stack
    assert loads(tmp_path / "site", old, user)
    for arguments in (
        [old],
        *(["--against", path] for path in (old, old.parent, tmp_path / "site", tmp_path / "site/fw")),
    ):
        report = check(user, *arguments, "--allow", "loose-pin", code=0)
        assert (report["findings"], report["unverified"]) == ([], [])
    assert "do not show changes to the layout of a class, to inline code" in wheelyard("check", user, old).stdout


def test_every_break_is_named_with_its_cause_in_one_run(stack, tmp_path):
    _, new, user = stack
    assert not loads(tmp_path, new, user)
    found = {
        e["name"]: (e["cause"], e["provider"], e["nearest"]) for e in errors(check(user, "--against", new, code=1))
    }
    libfw = "fw/lib/libfw.so (fw 2)"
    assert found == {
        "fw::deleteNode(fw::Node*)": ("removed", libfw, None),
        "fw::helper()": ("moved", "fw/lib/libextra.so (fw 2)", "fw::helper()"),
        "fw::Saved::Saved(int, int)": ("signature-changed", libfw, "fw::Saved::Saved(long)"),
        "fw::Saved::unpack(std::shared_ptr<fw::Node>) const": (
            "signature-changed",
            libfw,
            "fw::Saved::unpack(c10::intrusive_ptr<fw::Node>) const",
        ),
    }
    assert (
        "      needs: fw::Saved::unpack(std::shared_ptr<fw::Node>) const\n"
        "                               ^^^^^^^^^^^^^^^\n"
        "      has:   fw::Saved::unpack(c10::intrusive_ptr<fw::Node>) const\n"
        "                               ^^^^^^^^^^^^^^^^^^\n"
    ) in wheelyard("check", user, "--against", new, code=1).stdout


def test_a_string_abi_mismatch_is_named(tmp_path):
    header = "#include <string>\nnamespace fw { int f(std::string); }"
    built = [
        library(
            tmp_path / f"{abi}/libfw.so",
            header + "int fw::f(std::string) { return 1; }",
            f"-D_GLIBCXX_USE_CXX11_ABI={abi}",
            **CXX,
        )
        for abi in (0, 1)
    ]
    user = binary_wheel(tmp_path, {"demo/e.so": extension(tmp_path / "e.so", header, 'fw::f("")', built[1], **CXX)})
    check(user, "--against", tmp_path / "1", code=0)
    text = wheelyard("check", user, "--against", tmp_path / "0", code=1).stdout
    assert (
        "demo/e.so needs fw::f(std::string)\n    string ABI mismatch: it is wanted with _GLIBCXX_USE_CXX11_ABI=1"
        in text
    )


def test_a_missing_library_is_an_error_unless_provided(stack):
    (missing,) = errors(check(stack[2], code=1))
    assert (missing["kind"], missing["message"]) == ("library", "needs libfw.so, which nothing provides")
    assert "not given: fw" in missing["hint"]
    (unverified,) = check(stack[2], "--provided", "libf*", code=0)["unverified"]
    assert (unverified["libraries"], len(unverified["symbols"])) == (["libfw.so"], 4)


def test_an_absent_sdk_does_not_excuse_a_symbol_of_a_present_provider(stack, tmp_path):
    sdk = library(tmp_path / "libsdk.so", 'extern "C" void sdk_init() {} namespace sdk { void run() {} }', **CXX)
    source = 'extern "C" void sdk_init(); namespace sdk { void run(); } namespace fw { int helper(); }'
    links = [sdk, stack[0].parent / "libfw.so"]
    module = extension(tmp_path / "e.so", source, "(sdk_init(), sdk::run(), fw::helper())", *links, **CXX)
    report = check(
        binary_wheel(tmp_path, {"demo/e.so": module}, requires=["fw"]),
        "--against",
        stack[1],
        "--provided",
        "libsdk.so",
        code=1,
    )
    assert [error["name"] for error in errors(report)] == ["fw::helper()"]
    assert report["unverified"][0]["symbols"] == ["_ZN3sdk3runEv", "sdk_init"]


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc", "s390x-linux-gnu-gcc"])
def test_symbol_versions_and_c_symbols_on_any_architecture(tmp_path, compiler):
    def provider(version, script, source):
        (tmp_path / "map").write_text(script)
        built = library(
            tmp_path / version / "libp.so", source, f"-Wl,--version-script={tmp_path}/map", compiler=compiler
        )
        return built, make_wheel(tmp_path / version, {"p/libp.so": built}, name="p", version=version, tag=tag)

    tag = f"py3-none-linux_{'x86_64' if compiler == 'gcc' else compiler.split('-')[0]}"
    built, matching = provider("2", "P_1 { f; }; P_2 { g; } P_1;", "void f() {} void g() {} void h() {}")
    _, older = provider("1", "P_1 { f; g; };", "void f() {} void g() {}")
    # cos comes from the interpreter's libm, and the weak symbol from nowhere.
    source = """void f(), g(), h(), PyErr_Clear(), __attribute__((weak)) optional(); double cos(double);
        double PyInit_e(double x) { f(); g(); h(); PyErr_Clear(); optional(); return cos(x); }"""
    user = make_wheel(
        tmp_path, {"e.so": library(tmp_path / "e.so", source, built, compiler=compiler)}, tag=tag, requires=["p"]
    )
    assert check(user, matching, code=0)["unverified"] == []
    assert sorted((e["message"], e.get("cause")) for e in errors(check(user, older, code=1))) == [
        ("needs g@P_2", "version-changed"),
        ("needs h", "removed"),
        ("needs version P_2, but p/libp.so (p 1) ends at P_1",) * 2,
    ]


@pytest.mark.parametrize(("dtags", "works"), [("--disable-new-dtags", True), ("--enable-new-dtags", False)])
def test_rpath_is_inherited_and_runpath_is_not(tmp_path, dtags, works):
    b = library(tmp_path / "libb.so", "int b(void) { return 1; }")
    a = library(tmp_path / "liba.so", "int b(void); int a(void) { return b(); }", b)
    module = extension(tmp_path / "e.so", "int a(void);", "a()", a, f"-Wl,{dtags},-rpath,$ORIGIN/lib")
    wheel = binary_wheel(tmp_path, {"demo/e.so": module, "demo/lib/liba.so": a, "demo/lib/libb.so": b})
    assert loads(tmp_path / "site", wheel) == works
    check(wheel, code=0 if works else 1)
    assert check(repair(wheel)[0], code=0)["findings"] == []


def test_what_python_code_may_load_first_is_only_a_warning(tmp_path):
    a = library(tmp_path / "liba.so", "int a(void) { return 1; }")
    preload = "import ctypes; ctypes.CDLL(__path__[0] + '/lib/liba.so')"
    files = {"demo/e.so": extension(tmp_path / "e.so", "int a(void);", "a()", a), "demo/lib/liba.so": a}
    wheel = binary_wheel(tmp_path, {**files, "demo/__init__.py": preload})
    assert loads(tmp_path / "site", wheel)
    assert "works only if that is loaded first" in check(wheel, code=0)["findings"][0]["message"]


def test_a_provider_that_is_not_required_is_a_warning(stack, tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": members(stack[2])["demo/e.so"]})
    assert "from fw 1, which the wheel does not require" in check(wheel, stack[0], code=0)["findings"][0]["message"]


def test_system_symbols_are_judged_by_the_tag(tmp_path):
    module = extension(tmp_path / "e.so", "#include <dlfcn.h>", '(long)dlopen("x", 1)')
    for platform in ("manylinux_2_34", "manylinux_2_99", "linux"):
        check(make_wheel(tmp_path, {"e.so": module}, tag=f"py3-none-{platform}_x86_64"), code=0)
    for platform in ("manylinux_2_31", "manylinux_2_33"):
        (error,) = errors(check(make_wheel(tmp_path, {"e.so": module}, tag=f"py3-none-{platform}_x86_64"), code=1))
        assert error["message"] == f"the tag {platform}_x86_64 is false: e.so needs dlopen (GLIBC_2.34) from libc.so.6"

    # Versions that this machine lacks are no obstacle, but one that no policy has is.
    for version, code in [("GLIBC_2.38", 0), ("GLIBC_2.98", 1)]:
        future = module.read_bytes().replace(b"GLIBC_2.34", version.encode())
        check(binary_wheel(tmp_path, {"e.so": future}), code=code)


@pytest.mark.parametrize(
    ("tag", "fault"),
    [
        ("cp311-cp311-manylinux_2_28_aarch64", "is for x86_64"),
        ("cp311-cp311-musllinux_1_2_x86_64", "with glibc"),
        ("cp312-cp312-linux_x86_64", "is only for cp311"),
        ("cp311-abi3-linux_x86_64", "is only for cp311"),
        ("py3-none-any", "the tag any is false"),
    ],
)
def test_false_tags(tmp_path, tag, fault):
    module = extension(tmp_path / "e.cpython-311-x86_64-linux-gnu.so", "", "1")
    (error,) = errors(check(make_wheel(tmp_path, {module.name: module}, tag=tag), code=1))
    assert fault in error["message"]


def test_requirements_must_admit_one_another(tmp_path):
    def pure(name, version, *requires):
        return make_wheel(tmp_path / version, {}, name, version, "py3-none-any", requires)

    torch = pure("torch", "2.15.0.dev20260821+cpu", "npu>=2")
    check(pure("npu", "2", "torch==2.15.0.dev20260821", "torch<1; os_name == 'x' and extra == 'a'"), torch, code=0)
    assert [
        error["message"] for error in errors(check(pure("npu", "1", "torch==2.15.0"), "--against", torch, code=1))
    ] == [
        "npu 1 requires torch==2.15.0, which does not admit torch 2.15.0.dev20260821+cpu",
        "torch 2.15.0.dev20260821+cpu requires npu>=2, which does not admit npu 1",
    ]


def test_a_requirement_for_another_python_does_not_count(tmp_path):
    requires = ["numpy<2; python_version < '3.9'", "numpy>=2; python_version >= '3.9'"]
    user = make_wheel(tmp_path, {}, tag="cp37-abi3-linux_x86_64", requires=requires)
    check(user, make_wheel(tmp_path, {}, "numpy", "2", "cp312-cp312-linux_x86_64"), code=0)
    check(user, make_wheel(tmp_path, {}, "numpy", "1", "cp312-cp312-linux_x86_64"), code=1)


def test_malformed_wheels_are_all_reported(tmp_path):
    good = make_wheel(tmp_path, {"demo.py": ""}, tag="py3-none-any")
    edited = tmp_path / "demo-1.0-py2-none-any.whl"
    with zipfile.ZipFile(edited, "w") as archive:
        for name, content in {**members(good), "extra.py": b""}.items():
            archive.writestr(name, content + b"Summary: later\n" * name.endswith("METADATA"))
    cut = tmp_path / "cut-1-py3-none-any.whl"
    cut.write_bytes(good.read_bytes()[:200])
    assert [(error["kind"], error["message"]) for error in errors(check(cut, edited, code=1))] == [
        ("archive", "it is not a zip archive, or it was cut short: it has no end record"),
        ("naming", "the file name has the tags 'py2-none-any' but WHEEL has 'py3-none-any'"),
        ("record", "RECORD has the wrong hash for demo-1.0.dist-info/METADATA"),
        ("record", "RECORD does not list extra.py"),
    ]
    wheelyard("check", good, "--against", tmp_path / "absent", code=2)


def test_numpys_api_is_not_the_interpreters(tmp_path):
    module = extension(tmp_path / "e.so", "extern void** PyArray_API;", "!PyArray_API")
    assert errors(check(binary_wheel(tmp_path, {"demo/e.so": module}), code=1))[0]["name"] == "PyArray_API"


def test_one_right_module_does_not_hide_a_wrong_one(tmp_path):
    wrong = library(tmp_path / "f.so", "void PyInit_f(void) {}", compiler="aarch64-linux-gnu-gcc")
    wheel = binary_wheel(tmp_path, {"e.so": extension(tmp_path / "e.so", "", "1"), "f.so": wrong})
    assert errors(check(wheel, code=1))[0]["message"].endswith("f.so is for aarch64 with glibc")


def test_a_command_needs_its_own_search_path_and_its_copied_variables(tmp_path):
    built = library(tmp_path / "1/libt.so", "int variable;")
    tool = compile_source(tmp_path / "tool", "extern int variable; int main(void) { return variable; }", built)
    provider = binary_wheel(tmp_path / "2", {"t/libt.so": library(tmp_path / "2/libt.so", "int other;")}, name="t")
    user = binary_wheel(tmp_path, {"demo-1.0.data/scripts/tool": tool}, requires=["t"])
    assert [error["message"] for error in errors(check(user, provider, code=1))] == [
        "needs libt.so, but its search path does not lead to t/libt.so (t 1.0)",
        "needs variable",
    ]


def test_a_reference_without_a_version_cannot_take_a_retired_one(tmp_path):
    (tmp_path / "map").write_text("V1 { first; }; V2 { f; } V1;")
    source = 'void first(void) {} void old(void) {} __asm__(".symver old, f@V2");'
    retired = library(tmp_path / "2/libt.so", source, f"-Wl,--version-script={tmp_path}/map")
    links = [library(tmp_path / "libt.so", "void f(void) {}"), "-Wl,-rpath,$ORIGIN"]
    wheel = binary_wheel(
        tmp_path, {"demo/e.so": extension(tmp_path / "e.so", "int f(void);", "f()", *links), "demo/libt.so": retired}
    )
    assert not loads(tmp_path / "site", wheel)
    assert errors(check(wheel, code=1))[0]["name"] == "f"


def test_a_symbol_that_a_required_package_may_offer_globally_is_a_warning(stack, tmp_path):
    module = extension(tmp_path / "e.so", "namespace fw { int helper(); }", "fw::helper()", **CXX)
    (finding,) = check(binary_wheel(tmp_path, {"demo/e.so": module}, requires=["fw"]), stack[0], code=0)["findings"]
    assert finding["provider"] == "fw/lib/libfw.so (fw 1)"


@pytest.mark.parametrize(("search_path", "code"), [("$ORIGIN/lib", 0), ("$ORIGIN", 1)])
def test_a_shipped_system_library_excuses_its_versions_only_on_the_search_path(tmp_path, search_path, code):
    (tmp_path / "map").write_text("GLIBCXX_3.4.30 { f; };")
    shipped = library(tmp_path / "libstdc++.so.6", "void f(void) {}", f"-Wl,--version-script={tmp_path}/map")
    module = extension(tmp_path / "e.so", "int f(void);", "f()", shipped, f"-Wl,-rpath,{search_path}")
    files = {"demo/e.so": module, "demo/lib/libstdc++.so.6": shipped}
    check(make_wheel(tmp_path, files, tag="py3-none-manylinux_2_17_x86_64"), code=code)


def test_the_version_in_the_dist_info_folder_must_agree(tmp_path):
    wheel = make_wheel(tmp_path, {}, tag="py3-none-any")
    wheel.write_bytes(wheel.read_bytes().replace(b"demo-1.0.dist-info", b"demo-9.9.dist-info"))
    assert errors(check(wheel, code=1))[0]["message"].endswith("the .dist-info folder has 'demo-9.9.dist-info'")


def test_a_program_is_checked_too(tmp_path):
    gone = library(tmp_path / "libgone.so", "int gone;")
    tool = compile_source(tmp_path / "tool", "int main(void) {}", gone)
    (error,) = errors(check(binary_wheel(tmp_path, {"demo-1.0.data/scripts/tool": tool}), code=1))
    assert error["file"] == "demo-1.0.data/scripts/tool"


def test_diff(stack):
    old, new, _ = stack
    report = json.loads(wheelyard("diff", "--json", old, new).stdout)
    assert {file["path"]: (file["old_size"] is not None, file["new_size"] is not None) for file in report["files"]} == {
        "fw-2.dist-info/METADATA": (True, True),
        "fw/lib/libextra.so": (False, True),
        "fw/lib/libfw.so": (True, True),
        "fw/old.py": (True, False),
    }
    assert report["requirements"] == {"removed": ["a"], "added": ["b>1"]}
    assert report["needed_libraries"] == {"fw/lib/libfw.so": {"removed": [], "added": ["libz.so.1"]}}
    assert [lost["cause"] for lost in report["symbols"]["lost"]] == ["signature-changed"] * 2 + ["removed", "moved"]
    assert [added["name"] for added in report["symbols"]["added"]] == ["fw::fresh()"]
    assert wheelyard("diff", old, old).stdout.endswith("Nothing changed.\n")


def test_diff_narrowed_to_a_user(stack, tmp_path):
    old, new, _ = stack
    module = extension(
        tmp_path / "e.so", "namespace fw { int helper(); }", "fw::helper()", old.parent / "libfw.so", **CXX
    )
    text = wheelyard("diff", old, new, "--used-by", binary_wheel(tmp_path, {"demo/e.so": module})).stdout
    assert text.endswith(
        "Symbols removed, changed or moved (1):\n"
        "  - fw::helper(), of fw/lib/libfw.so\n      moved to fw/lib/libextra.so\n      used by demo/e.so\n"
        "\nLayouts were not compared: fw 1 ships no headers; the libraries of fw 1 have no debug data of types.\n"
    )
    assert "old.py" not in text


def test_an_unreadable_wheel_is_reported_with_the_member_at_fault(tmp_path):
    malformed = binary_wheel(tmp_path, {"a/e.so": b"\x7fELF\2\1\1\0"}, name="a")
    misspelt = make_wheel(tmp_path, {}, name="b", requires=["x >>= 1"])
    damaged = tmp_path / "c-1.0-py3-none-any.whl"
    with zipfile.ZipFile(damaged, "w") as archive:
        for name, content in members(
            make_wheel(tmp_path / "c", {"c.py": "intact"}, name="c", tag="py3-none-any")
        ).items():
            archive.writestr(name, content)
    damaged.write_bytes(damaged.read_bytes().replace(b"intact", b"broken"))
    found = [(error["wheel"], error["message"]) for error in errors(check(malformed, misspelt, damaged, code=1))]
    assert sorted((wheel, message.split(": ")[0]) for wheel, message in found) == [
        (malformed.name, "a/e.so is malformed"),
        (misspelt.name, "METADATA"),
        (damaged.name, "c.py"),
    ]
