"""Changed layouts of a small C++ provider: in `diff`, `check`, the report of a failed run, and `bisect`.

Each break is proved by running the library that was built against the old headers on the new provider.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.native import binary_wheel, install, library
from support.programs import run, wheelyard
from support.stacks import Stack, commit_all, write
from support.wheels import unpack

HEADER = """\
#pragma once
namespace core {
enum class Kind { dense, NEW(sparse,) meta };
struct Far { NEW(long first;) int second; };
struct Shape { NEW(long rank = 2;) long count = 42; Far* far = nullptr; };
struct Tensor { Shape* shape; };
struct Hooks { NEW(virtual long plans() const;) virtual long devices() const; virtual ~Hooks(); };
struct Flags { NEW(unsigned fresh : 2;) unsigned wide : 3; };
struct Options { Flags flags; };
struct Unused { NEW(int more;) int value; };
template <class Item> struct Span { NEW(long step;) const Item* items; unsigned long length; };
struct Text { Span<char> bytes; };
Tensor make();
const Hooks& hooks();
bool is_meta(Kind kind);
long width(const Options& options);
long length(Span<unsigned long> span);
}
struct core_config { NEW(int version;) int threads; };
extern "C" long core_threads(const core_config* config);
"""
CODE = """\
#include <core.h>
core::Tensor core::make() { static Shape shape; return {&shape}; }
NEW(long core::Hooks::plans() const { return -1; })
long core::Hooks::devices() const { return 42; }
core::Hooks::~Hooks() {}
const core::Hooks& core::hooks() { static Hooks hooks; return hooks; }
bool core::is_meta(Kind kind) { return kind == Kind::meta; }
long core::width(const Options& options) { return options.flags.wide * 6; }
long core::length(Span<unsigned long> span) { return span.length; }
long core_threads(const core_config* config) { return config->threads; }
long use(core::Text text, core::Unused unused, core::Far far) { return text.bytes.length + unused.value + far.second; }
"""
# Each gives 42 on the provider that it was built against, and reaches one changed type in its own way.
USES = {
    "field": ("return core::make().shape->count;", "core::Shape"),
    "slot": ("return core::hooks().devices();", "core::Hooks"),
    "value": ("return core::is_meta(core::Kind::meta) ? 42 : 0;", "core::Kind"),
    "bits": ("static core::Options options; options.flags.wide = 7; return core::width(options);", "core::Flags"),
    "c": ("static core_config config[2]; config->threads = 42; return core_threads(config);", "core_config"),
    "template": ("return core::length({nullptr, 42}) == 42 ? 42 : 0;", "core::Span<"),
}


def version_of(text, is_new):
    """The text with or without what it marks as NEW(...)."""
    while "NEW(" in text:
        before, _, rest = text.partition("NEW(")
        end = next(at for at in range(len(rest)) if rest[: at + 1].count(")") > rest[: at + 1].count("("))
        text = before + (rest[:end] if is_new else "") + rest[end + 1 :]
    return text


def provider(folder, version, *flags, header=HEADER, code=CODE, files=None, name="core"):
    """The wheel of version "1.0", or of any other, which has the new layouts."""
    folder, is_new = folder / f"{name}-{version}", version != "1.0"
    path = write(folder / "core.h", version_of(header, is_new))
    built = library(
        folder / "libcore.so", version_of(code, is_new), f"-I{folder}", *flags, compiler="g++", language="c++"
    )
    content = {f"{name}/libcore.so": built, f"{name}/include/core.h": path} | (files or {})
    return binary_wheel(folder, {key: value for key, value in content.items() if value}, name=name, version=version)


def user(old, body, name="user", requires=("core",), more=""):
    source = f'#include <core.h>\n{more}\nextern "C" long answer() {{ {body} }}'
    flags = [f"-I{old.parent}", old.parent / "libcore.so", "-Wl,-rpath,$ORIGIN/../core", "-O1"]
    built = library(old.parent / name / "libuser.so", source, *flags, compiler="g++", language="c++")
    return binary_wheel(built.parent, {"user/libuser.so": built}, name="user", requires=requires)


def answer_of(wheel, core, folder):
    unpack(wheel, folder)
    unpack(core, folder)
    return int(
        run(sys.executable, "-c", f"import ctypes; print(ctypes.CDLL('{folder}/user/libuser.so').answer())").stdout
    )


def layouts(old, new, wheel, *flags, **options):
    diff = json.loads(wheelyard("diff", old, new, "--used-by", wheel, "--json", *flags, **options).stdout)
    assert diff["symbols"]["lost"] == []
    return diff["layouts"]


def names(found):
    return [change["name"] for change in found["changed"]]


def members(change):
    return {(member["kind"], member["name"]): (member["old"], member["new"]) for member in change["members"]}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("providers")
    return provider(folder, "1.0"), provider(folder, "2.0")


@pytest.fixture(scope="module")
def with_debug_data(tmp_path_factory):
    """Without headers. One is for DWARF 4 and has type units, so that the two differ in all but their layouts."""
    folder, files = tmp_path_factory.mktemp("debug"), {"core/include/core.h": None}
    old = provider(folder, "1.0", "-gdwarf-4", "-fdebug-types-section", files=files)
    return old, provider(folder, "2.0", "-g", "-gz", "-O2", files=files)


@pytest.fixture(scope="module")
def everything(pair):
    return user(pair[0], "".join(f"if (pick == {at}) {{ {body} }}" for at, (body, _) in enumerate(USES.values()))
        + "return 0;", "everything", more="int pick;")  # fmt: skip


@pytest.mark.parametrize("use", USES)
def test_a_break_that_the_symbols_hide_is_found_and_nothing_else(pair, with_debug_data, tmp_path, use):
    body, changed = USES[use]
    wheel = user(pair[0], body, use)
    assert answer_of(wheel, pair[0], tmp_path / "old") == 42
    assert answer_of(wheel, pair[1], tmp_path / "new") != 42

    for found in (layouts(*pair, wheel), layouts(*with_debug_data, wheel, env={"CXX": "no-compiler"})):
        (change,) = found["changed"]
        assert change["name"].startswith(changed) and change["used_by"] == ["user/libuser.so"]
        assert {"core::Unused", "core::Far"} <= set(found["unreached"])


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_places_are_the_compilers_and_the_nearest_type_comes_first(pair, everything, tmp_path, compiler):
    found = layouts(*pair, everything, env={"CXX": compiler})
    assert run(compiler, "--version").stdout.splitlines()[0] in found["source"]
    assert names(found)[-2:] == ["core::Flags", "core::Shape"]
    changes = {change["name"]: change for change in found["changed"]}
    shape = changes["core::Shape"]
    assert (shape["path"], shape["behind_pointer"]) == (["core::Tensor", "core::Shape"], True)
    assert (shape["header"], shape["symbol"]) == ("core.h", "_ZN4core4makeEv")
    for side, wheel in enumerate(pair):
        size, count = (shape["old_size"], shape["new_size"])[side], members(shape)["field", "count"][side]
        meta = members(changes["core::Kind"])["value", "meta"][side]
        claims = f"sizeof(Shape) == {size} && __builtin_offsetof(Shape, count) == {count} && int(Kind::meta) == {meta}"
        source = f"#include <core.h>\nusing namespace core;\nstatic_assert({claims});"
        run("g++", "-fsyntax-only", f"-I{wheel.parent}", "-xc++", "-", input=source)
    assert members(changes["core::Hooks"]) == {
        ("slot", "devices() const"): (0, 1),
        ("slot", "plans() const"): (None, 0),
    }
    assert members(changes["core::Flags"])["bit-field", "wide"] == (0, 2)


def test_the_text_says_may_break_and_never_compatible(pair, everything):
    text = wheelyard("diff", *pair, "--used-by", everything).stdout
    assert "Layouts that may break it, the nearest first (6):" in text
    assert (
        "~ core::Shape, in core.h\n      size: 16 -> 24 bytes\n      fields moved: count 0 -> 8, far 8 -> 16\n" in text
    )
    assert "reached by user/libuser.so through core::Tensor\n" in text
    same = wheelyard("diff", pair[0], pair[0], "--used-by", everything).stdout
    assert "None changed that the wheel's symbols lead to." in same and "may break" not in same
    assert "compatible" not in (text + same).lower()
    assert json.loads(wheelyard("diff", *pair, "--json").stdout)["layouts"] is None


def test_a_change_that_moves_nothing_is_not_reported(tmp_path):
    header = """
        namespace core {
        NEW(struct Counted { long count; }; struct Tag {};)
        struct Base { virtual long one() const; virtual long two() const; };
        enum Mode { plain NEW(, fancy) };
        NEW(using Size = long;)
        struct Item NEW(: Counted, Tag) { NEW(//) long count;
          NEW(Size length; //) long size;
          Mode mode; NEW(static int made; void touch();) };
        struct Derived : Base { NEW(long two() const override;) Item item; };
        long take(const Derived&);
        }"""
    code = """#include <core.h>
        long core::Base::one() const { return 1; } long core::Base::two() const { return 2; }
        NEW(long core::Derived::two() const { return 2; })
        long core::take(const Derived& value) { return value.item.count + value.two(); }"""
    old, new = (provider(tmp_path, version, header=header, code=code) for version in ("1.0", "2.0"))
    wheel = user(old, "core::Derived value; value.item.count = 40; return core::take(value);")
    assert answer_of(wheel, new, tmp_path / "site") == 42
    found = layouts(old, new, wheel)
    assert (found["compared"], found["changed"], found["unreached"]) == (True, [], [])


def test_the_standard_library_is_looked_through_and_a_private_type_is_left_out(tmp_path):
    header = """
        #include <optional>
        #include <vector>
        namespace core {
        struct Held { NEW(char first;) char second; };
        struct Listed { union { NEW(long wide;) int narrow; }; };
        struct Hidden;
        struct Box { std::optional<Held> held; std::vector<Listed> list; Hidden* hidden; };
        long open(const Box&);
        struct Elsewhere; long visit(Elsewhere*);
        }"""
    code = """#include <core.h>
        struct core::Hidden { NEW(long more;) long value; };
        long core::open(const Box& box) { return box.hidden->value + box.held->second + box.list[0].narrow; }
        long core::visit(Elsewhere*) { return 0; }"""
    old, new = (provider(tmp_path, version, "-g", header=header, code=code) for version in ("1.0", "2.0"))
    found = layouts(old, new, user(old, "return core::open({}) + core::visit(nullptr);"))
    assert found["source"].startswith("the libraries' debug data, and the headers")
    assert (names(found), found["unreached"]) == (["core::Box", "core::Held", "core::Listed"], [])
    assert members(found["changed"][2]) == {("field", "wide"): (None, 0)}
    assert found["unknown"] == ["core::Elsewhere"]


def test_what_was_not_compared_is_said_with_the_reason(pair, everything, tmp_path):
    def reason(old, new, **options):
        found = layouts(old, new, everything, **options)
        assert (found["compared"], found["changed"]) == (False, [])
        text = wheelyard("diff", old, new, "--used-by", everything, **options).stdout
        assert f"Layouts were not compared: {found['why_not']}." in text
        return found["why_not"]

    bare = provider(tmp_path, "3.0", files={"core/include/core.h": None})
    assert "core 3.0 ships no headers" in reason(pair[0], bare)
    assert "there is no C++ compiler on PATH" in reason(*pair, env={"PATH": tmp_path, "CXX": None})
    assert "CXX names no-such-compiler" in reason(*pair, env={"CXX": "no-such-compiler"})


def test_a_probe_chooses_the_headers_and_their_flags(pair, everything, tmp_path):
    header = "#ifndef CORE_READY\n#error define CORE_READY\n#endif\n" + HEADER
    new = provider(tmp_path, "2.0", "-DCORE_READY", header=header)
    why_not = layouts(pair[0], new, everything)["why_not"]
    assert "core 2.0: its headers do not compile together" in why_not and "define CORE_READY" in why_not

    probe = write(tmp_path / "probe.cpp", "// wheelyard: flags -DCORE_READY\n#include <core.h>\n")
    assert layouts(pair[0], new, everything, "--layout-probe", probe) == layouts(*pair, everything)
    flags = ["--against", pair[0], "--against", new, "--json", "--layout-probe", f"Core={probe}"]
    assert "core::Shape" in wheelyard("check", everything, *flags).stdout

    write(probe, "struct Own { int value; };\n#include <stddef.h>\n")
    assert "includes none of its types" in layouts(*pair, everything, "--layout-probe", probe)["why_not"]
    write(probe, "// wheelyard: flag -DX\n")
    for arguments, words in [
        (["diff", *pair, "--used-by", everything, "--layout-probe", probe], "'flag' is not a setting"),
        (["diff", *pair, "--used-by", everything, "--layout-probe", tmp_path / "gone"], "gone"),
        (["diff", *pair, "--layout-probe", probe], "does nothing without --used-by"),
        (["check", everything, "--layout-probe", probe], "PROJECT=FILE"),
    ]:
        assert words in wheelyard(*arguments, code=2).stderr


def test_function_bodies_are_skipped_unless_a_layout_depends_on_them(pair, everything, tmp_path):
    header = """
        #pragma once
        namespace core {
        constexpr int extent(int rank) { if (rank > 0) { return 2 NEW(+ 1); } return 1; }
        template <class Item = int> decltype(auto) widen(Item) { return 1 NEW(+ 1L); }
        struct Kind2 { Kind2() : one{1}, two(2) { BODY } int one, two; };
        inline const char* text() noexcept { BODY return R"(})" "\\"{"; }
        struct Sized { char bytes[extent(1'0)]; decltype(widen('}')) wide; };
        }"""
    old, new = (
        provider(tmp_path, version, files={"core/include/more.h": version_of(header, version != "1.0")})
        for version in ("1.0", "2.0")
    )
    text = "// wheelyard: skip-function-bodies\n#define BODY static_assert(false);\n#include <more.h>\n"
    found = layouts(old, new, everything, "--layout-probe", write(tmp_path / "probe.cpp", text))
    assert (found["why_not"], found["unreached"]) == (None, ["core::Sized"])


def test_a_binary_that_takes_only_c_functions_does_not_depend_on_stable_types(pair, tmp_path):
    text = "// wheelyard: namespaces core\n// wheelyard: stable core::Kind\n#include <core.h>\n"
    flags = ["--layout-probe", write(tmp_path / "probe.cpp", text)]
    inside = "long convert(core::Kind kind) { return long(kind); }"
    stable = user(pair[0], "return 42;", "stable", more=inside)
    found = layouts(*pair, stable, *flags, env={"CXX": "no-compiler"})
    assert (found["compared"], found["source"], found["changed"]) == (True, None, [])
    inline = user(
        pair[0], "return 42;", "inline", more=inside + "long count(core::Tensor t) { return t.shape->count; }"
    )
    assert names(layouts(*pair, inline, *flags)) == ["core::Shape"]
    crossing = user(pair[0], USES["value"][0], "crossing")
    assert names(layouts(*pair, crossing, *flags)) == ["core::Kind"]


def test_a_repeat_compiles_nothing_until_an_input_changes(pair, everything, tmp_path):
    calls = tmp_path / "calls"
    compiler = write(tmp_path / "cxx", f'#!/bin/sh\ncase " $* " in *" -c "*) echo >> {calls};; esac\nexec g++ "$@"\n')
    compiler.chmod(0o755)
    cache = Path(os.environ["WHEELYARD_CACHE_DIR"], "layouts")

    def compilations(old, new, *flags, words=""):
        calls.write_text("")
        assert "core::Shape" in names(layouts(old, new, everything, *flags, env={"CXX": f"{compiler} {words}"}))
        return len(calls.read_text())

    assert [compilations(*pair), compilations(*pair)] == [2, 0]
    assert compilations(pair[0], provider(tmp_path, "2.1", "-O1")) == 0, "its headers are those of 2.0"
    assert compilations(pair[0], provider(tmp_path, "2.2", header=HEADER.replace("Unused", "Unused "))) == 1
    assert compilations(*pair, words="-DOTHER") == 2
    assert compilations(*pair, "--layout-probe", write(tmp_path / "probe.cpp", "#include <core.h>\n")) == 2
    for file in cache.iterdir():
        file.write_bytes(file.read_bytes()[:-1])
    assert [compilations(*pair), compilations(*pair)] == [2, 0]
    assert json.loads(wheelyard("cache", "list", "--json").stdout)["sizes"]["layouts"] > 0
    wheelyard("cache", "clean")
    cache.rmdir()  # it is empty
    cache.write_text("not a folder")
    assert compilations(*pair) == 2


def test_check_warns_if_the_requirement_admits_two_releases_whose_layouts_differ(pair, tmp_path):
    def findings(requirement, *providers, **options):
        wheel = user(pair[0], USES["field"][0], f"checked{len(list(pair[0].parent.iterdir()))}", [requirement])
        flags = [word for provider in providers for word in ("--against", provider)]
        result = json.loads(wheelyard("check", wheel, *flags, "--json", **options).stdout)
        return [(one["severity"], one["message"]) for one in result["findings"] if one["rule"] == "changed-layout"]

    ((severity, message),) = findings("core>=1", *pair)
    assert severity == "warning" and "may break with one of core 1.0 and core 2.0" in message
    assert "count 0 -> 8" in message
    install(tmp_path / "venv", pair[1])
    assert findings("core", tmp_path / "venv", pair[0]) == [(severity, message)]
    assert findings("core==1.0", *pair) == []
    assert findings("core>=1", pair[0]) == []
    assert findings("core>=1", pair[0], provider(tmp_path, "1.1", header=version_of(HEADER, False),
        code=version_of(CODE, False))) == []  # fmt: skip
    ((_, message),) = findings("core>=1", *pair, env={"CXX": "no-compiler"})
    assert "layouts were not compared: there is no C++ compiler" in message


class Nightly:
    """`core` from git, and `ext`, which also holds a library that was compiled once, against the first `core`."""

    def __init__(self, folder):
        self.stack, self.core = Stack(folder / "stack"), folder / "core"
        load = "import ctypes, os\nlib = ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'lib{}.so'))\n"
        script = "g++ -shared -fPIC code.cpp -Ifiles/core -Wl,-soname,libcore.so -o files/core/libcore.so"
        self.stack.package("core", load.format("core"), script, "native", folder=self.core)
        self.green = self.commit("Start", False)
        script = 'g++ -shared old.o -Wl,-soname,libext.so -o files/ext/libext.so -L"$SITE/core" -lcore'
        self.ext = self.stack.package("ext", "import core\n" + load.format("ext"), script, "native")
        source = f'#include <core.h>\nextern "C" long answer() {{ core::hooks(); {USES["field"][0]} }}'
        run("g++", "-c", "-fPIC", f"-I{self.core}/files/core", "-xc++", "-", "-o", self.ext / "old.o", input=source)
        write(self.stack.root / "probe.cpp", "#include <core.h>\n")
        self.stack.file(f"""
            publish.site.to = "{folder}/site"
            package.core = {{ git = "{self.core}", ref = "main", layout-probe = "probe.cpp" }}
            [package.ext]
            path = "ext"
            needs = ["core"]
            test.command = "python -c 'import ext; assert ext.lib.answer() == 42'"
        """)

    def commit(self, subject, is_new, edit=lambda text: text):
        write(self.core / "files/core/core.h", edit(version_of(HEADER, is_new)))
        write(self.core / "files/core/broken.h", "#error only the probe leaves this out\n")
        write(self.core / "code.cpp", edit(version_of(CODE, is_new)))
        write(self.core / "subject", subject)
        return commit_all(self.core, subject)


def test_a_red_nightly_and_its_bisection_say_what_changed_upstream(tmp_path):
    nightly = Nightly(tmp_path)
    stack = nightly.stack
    stack.run("--publish")
    nightly.commit("Tidy up", False)
    culprit = nightly.commit("Give <shapes> a rank", True)
    nightly.commit("Tidy up again", True)

    error = stack.run(code=1).stderr
    assert stack.step("ext/check")["state"] == "passed"
    (span,) = stack.step("ext/test")["upstream"]
    assert (span["commit_count"], span["symbols"]) == (3, [])
    assert [(one["subject"], one["files"]) for one in span["commits"]] == [
        ("Give <shapes> a rank", ["core.h"]),
        ("Tidy up again", []),
        ("Tidy up", []),
    ]
    assert [one["name"] for one in span["layouts"]] == ["core::Hooks", "core::Shape"]
    markdown = stack.wheelyard("report", "--markdown").stdout
    page = (stack.root / ".wheelyard/report.html").read_text()
    assert "<shapes>" not in page
    for text in (error, markdown, page.replace("&lt;", "<").replace("&gt;", ">")):
        assert f"{culprit[:10]} Give <shapes> a rank (core.h)" in text and "Tidy up" not in text
        assert "2 layouts that may break it" in text and "fields moved: count 0 -> 8" in text

    output = stack.wheelyard("bisect", "core").stdout
    assert f"first bad commit of core: {culprit}" in output
    assert "fields moved: count 0 -> 8" in output.partition("what changed in core, of all that ext uses:")[2]

    # On a new machine the green wheels come from the index. The check fails now, on a symbol.
    nightly.commit("Let make be told", True, lambda text: text.replace("make()", "make(int)"))
    shutil.rmtree(stack.root / ".wheelyard")
    assert "now:   core::make(int)" in stack.run(code=1).stderr
    (span,) = stack.step("ext/check")["upstream"]
    assert [one["name"] for one in span["symbols"]] == ["core::make()"]
    assert (span["commit_count"], span["layout_count"]) == (4, 2)

    # So does the wheel that shows what a package uses, when that no longer builds.
    stack.run("--set", "package.ext.build.before=false", code=1)
    assert stack.step("ext/build")["upstream"] == [span]
    for wheel in tmp_path.glob("site/core-*.whl"):
        wheel.unlink()
    assert "Symbols and layouts were not compared: " in stack.run(code=1).stderr
    assert stack.step("ext/check")["upstream"][0]["commit_count"] == 4
