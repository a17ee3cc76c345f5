"""`wheelyard bisect` on real repositories and a real index, with a C++ library and a package that links it."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from support.programs import PROGRAM, run
from support.stacks import Stack, cell, commit_all, write

API = "namespace core { int scale(int value); int base(); }\n"
CODE = (
    '#include "files/core/core.h"\nint core::scale(int value) { return 2 * value; }\nint core::base() { return 21; }\n'
)
USER = '#include <core.h>\nextern "C" int answer() { return core::scale(core::base()); }\n'
LOAD = "import ctypes, os\nlib = ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'lib{}.so'))\n"
COMPILE = "g++ -shared -fPIC code.cpp -Wl,-soname,lib{0}.so -o files/{0}/lib{0}.so"
ANSWER_TEST = """test = { imports = ["ext"], command = "python -c 'import ext; assert ext.lib.answer() == 42'" }"""


class History:
    """The stack, and the repository of its upstream package `core`. Each build notes its point in `built`."""

    def __init__(self, folder, native=True):
        self.stack, self.repository, self.notes = Stack(folder / "stack"), folder / "core", folder / "built"
        self.commits, self.native = [], native
        self.make_core()
        write(self.repository / "files/core/core.h", API)
        write(self.repository / "code.cpp", CODE)
        if native:
            script = COMPILE.format("ext") + ' -I"$SITE/core" -L"$SITE/core" -lcore'
            self.ext = self.stack.package("ext", "import core\n" + LOAD.format("ext"), script, "native")
            write(self.ext / "code.cpp", USER)
        else:
            self.ext = self.stack.package("ext", script='test ! -e "$SITE/core/breaks-ext"')
        self.stack_file()

    def make_core(self, version="1.0"):
        script = f"cat point >> {self.notes}; test ! -e broken; test ! -e hook || sh hook"
        if self.native:
            script += "; " + COMPILE.format("core")
        init, kind = (LOAD.format("core"), "native") if self.native else ("", "pure")
        self.stack.package("core", init, script, kind, version, folder=self.repository)

    def stack_file(self, source=None, ext="", more=""):
        source = source or f'git = "{self.repository}"\nref = "main"'
        self.stack.file(f'{more}\n[package.core]\n{source}\n[package.ext]\npath = "ext"\nneeds = ["core"]\n{ext}\n')

    def commit(self, subject="", files=None):
        """`files` maps a path to its text, or to None to remove it."""
        for name, text in {"point": f"{len(self.commits)}\n", **(files or {})}.items():
            (self.repository / name).unlink() if text is None else write(self.repository / name, text)
        self.commits.append(commit_all(self.repository, subject or f"Change {len(self.commits)}"))
        return self.commits[-1]

    def grow(self, count, changes):
        for _ in range(count):
            self.commit(files=changes.get(len(self.commits)))

    def built(self):
        """The points at which `core` was built since the last call."""
        points = [int(word) for word in self.notes.read_text().split()] if self.notes.exists() else []
        self.notes.unlink(missing_ok=True)
        return points

    def bisect(self, *arguments, **options):
        return self.stack.wheelyard("bisect", "core", *arguments, **options)

    def search(self, *arguments, until="build", **options):
        """The JSON result of searching all commits."""
        flags = ("--good", self.commits[0], "--until", until, "--json")
        return json.loads(self.bisect(*flags, *arguments, **options).stdout)

    def trials(self, answer):
        return [(self.commits.index(trial["id"]), trial["result"]) for trial in answer["trials"]]


BREAK = {"files/core/breaks-ext": ""}


@pytest.fixture
def plain(tmp_path):
    return History(tmp_path, native=False)


def test_a_changed_signature_is_found_from_the_last_green_lock(tmp_path):
    history = History(tmp_path)
    stack = history.stack
    green = history.commit()
    stack.run()
    history.commit()
    wider = {"files/core/core.h": API.replace("int value", "int value, bool exact")}
    culprit = history.commit("Let scale be exact", wider | {"code.cpp": CODE.replace("int value", "int value, bool")})
    history.commit()
    newest = history.commit()

    assert f"core {green}..{newest}" in stack.run(code=1).stderr
    record, log, wheels = stack.record, stack.log("ext/build"), stack.wheels()
    history.built()
    output = history.bisect().stdout

    assert f"first bad commit of core: {culprit}\n  Let scale be exact\n" in output
    assert f"last good commit: {history.commits[1][:10]} Change 1" in output
    assert f"failing stage: build of ext, in {cell()}" in output
    assert "- core::scale(int), of core/libcore.so" in output
    assert "core::scale(int, bool)" in output
    assert "used by ext/libext.so" in output
    assert "core::base" not in output.split("error:")[0]
    assert "too few arguments" in output
    assert history.built() == [2, 1], "both ends are in the cache"
    assert (stack.record, stack.log("ext/build"), stack.wheels()) == (record, log, wheels)

    fields = dict(line.strip().split(": ", 1) for line in output.splitlines() if line.startswith(("  log", "  replay")))
    assert "too few arguments" in (stack.root / fields["log"]).read_text()
    stack.wheelyard(*shlex.split(fields["replay"])[1:], code=1)
    assert [source["revision"] for source in stack.record["sources"] if source["package"] == "core"] == [culprit]


def test_a_removed_symbol_fails_the_check_and_a_changed_result_the_test(tmp_path):
    history = History(tmp_path)
    history.stack_file(ext=ANSWER_TEST)
    history.commit()
    wrong = history.commit("Raise the base", {"code.cpp": CODE.replace("21", "22")})
    removed = history.commit("Drop the base", {"code.cpp": CODE[: CODE.index("int core::base")]})

    answer = history.search(until="check")
    assert (answer["first_bad"]["id"], answer["first_bad"]["subject"]) == (removed, "Drop the base")
    assert answer["failure"]["stage"] == "check"
    assert "core::base()" in answer["failure"]["findings"][0]["text"]
    (lost,) = answer["diff"]["symbols"]["lost"]
    assert (lost["symbol"], lost["cause"], lost["used_by"]) == ("_ZN4core4baseEv", "removed", ["ext/libext.so"])

    output = history.bisect("--good", history.commits[0], "--bad", "main").stdout
    assert f"first bad commit of core: {wrong}" in output
    assert "failing stage: test of ext" in output
    assert "core lost no symbol that ext uses" in output
    assert "At the bad end it is ext check that fails" in output


def test_points_where_the_upstream_does_not_build_are_skipped(plain):
    project = (plain.repository / "pyproject.toml").read_text()
    plain.grow(
        9,
        {
            2: {"pyproject.toml": "[oops"},
            3: {"pyproject.toml": project},
            4: {"broken": ""},
            5: {"broken": None},
            7: BREAK,
        },
    )
    answer = plain.search()
    assert answer["first_bad"]["id"] == plain.commits[7]
    assert plain.trials(answer) == [(8, "bad"), (0, "good"), (4, "skipped"), (2, "skipped"), (6, "good"), (7, "bad")]
    assert "pyproject.toml" in answer["trials"][3]["reason"]


def test_a_break_among_skipped_points_gives_all_suspects(plain):
    plain.grow(4, {1: {"broken": ""}, 2: BREAK, 3: {"broken": None}})
    answer = plain.search(code=1)
    assert answer["first_bad"] is None
    assert [point["id"] for point in answer["suspects"]] == plain.commits[1:]
    output = plain.bisect("--good", plain.commits[0], "--until", "build", code=1).stdout
    assert "is one of these 3" in output
    assert f"{plain.commits[2][:10]} Change 2 (core build failed)" in output


def test_the_upstreams_own_build_is_searched_if_that_is_what_fails(plain):
    plain.grow(4, {2: {"broken": ""}})
    answer = plain.search()
    assert (answer["first_bad"]["id"], answer["failure"]["package"]) == (plain.commits[2], "core")


def test_both_ends_are_confirmed(plain):
    plain.grow(4, {2: BREAK})
    first, second, third, _ = plain.commits
    error = plain.bisect("--good", first, "--bad", second, "--until", "build", code=1).stderr
    assert f"does not fail with core at {second[:10]}, the bad end" in error
    error = plain.bisect("--good", third, "--until", "build", code=1).stderr
    assert f"does not pass with core at {third[:10]}, the good end: ext build failed" in error


def stop_at_point_one(history, gate, stop, count):
    """Makes `count` commits, of which the third breaks the stack, and stops a search while it builds the second."""
    os.mkfifo(gate)
    history.grow(count, {1: {"hook": f"test ! -p {gate} || cat {gate}"}, 2: BREAK | {"hook": None}})
    arguments = ["bisect", "core", "--good", history.commits[0], "--until", "build", "--json"]
    with subprocess.Popen([PROGRAM, *arguments], cwd=history.stack.root, stderr=subprocess.DEVNULL) as search:
        while (writer := open_gate(gate)) is None:
            assert search.poll() is None, "the search ended before it reached the gate"
            time.sleep(0.05)
        try:
            assert "another search is running" in history.stack.wheelyard(*arguments, code=1).stderr
        finally:
            search.send_signal(stop)
            search.wait()
            os.close(writer)
    assert search.returncode == (130 if stop == signal.SIGINT else -stop)
    gate.unlink()
    return arguments


def open_gate(gate):
    """None while nothing reads from it."""
    try:
        return os.open(gate, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return None


def test_a_killed_search_resumes_where_it_stopped(plain, tmp_path):
    arguments = stop_at_point_one(plain, tmp_path / "gate", signal.SIGKILL, 5)
    assert plain.built() == [4, 0, 2, 1]

    # Neither a newer commit nor a lost cache disturbs it.
    plain.commit()
    shutil.rmtree(os.environ["WHEELYARD_CACHE_DIR"])
    result = plain.stack.wheelyard(*arguments)
    assert "resuming the search" in result.stderr
    answer = json.loads(result.stdout)
    assert plain.built() == [1]
    assert plain.trials(answer) == [(4, "bad"), (0, "good"), (2, "bad"), (1, "good")]
    assert answer["first_bad"]["id"] == plain.commits[2]


def test_an_interrupted_search_is_dropped_on_request_or_once_the_stack_has_changed(plain, tmp_path):
    flags = stop_at_point_one(plain, tmp_path / "gate", signal.SIGINT, 3)[2:]
    journal = plain.stack.root / ".wheelyard/bisect/core/search.json"
    saved = journal.read_text()

    journal.write_text(saved[:100])
    assert "start it anew with --restart" in plain.bisect(*flags, code=1).stderr
    assert "searching 2 commits" in plain.bisect(*flags, "--restart").stderr
    assert not journal.exists()

    journal.write_text(saved)
    plain.stack.package("ext")
    error = plain.bisect(*flags, code=1).stderr
    assert "starting anew" in error
    assert "does not fail" in error


def test_only_the_failing_cell_and_package_are_tried_and_pins_follow(plain, tmp_path):
    pinned = tmp_path / "pinned"
    pins = []
    for script in ("true", 'test "$FLAVOUR" != b'):
        plain.stack.package("pinned", script=script, folder=pinned)
        pins.append(commit_all(pinned))
    plain.stack.package("bystander", script="false")
    plain.stack_file(
        more=f'[matrix]\nvariant = ["a", "b"]\n[package.bystander]\npath = "bystander"\n'
        f'[package.pinned]\ngit = "{pinned}"\npin = "core:pin.txt"\nbuild.env = {{ FLAVOUR = "{{variant}}" }}'
    )
    plain.grow(4, {0: {"pin.txt": pins[0]}, 2: {"pin.txt": pins[1]}})
    answer = plain.search()
    assert answer["first_bad"]["id"] == plain.commits[2]
    assert (answer["failure"]["cell"], answer["failure"]["package"]) == (cell("b"), "pinned")
    assert plain.built() == [3], "the other points need only the upstream's pin"


def test_a_failure_that_the_upstream_cannot_have_caused_ends_the_search(plain):
    plain.grow(2, {})
    plain.stack.package("tool", script="false")
    plain.stack_file(ext='build-needs = ["tool"]', more='[package.tool]\npath = "tool"')
    error = plain.bisect("--good", plain.commits[0], code=1).stderr
    assert "tool build failed, and it does not depend on core" in error


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_the_versions_of_an_index_are_searched(plain, tmp_path, kind):
    index = tmp_path / "index/core"
    index.mkdir(parents=True)
    for number, version in enumerate(["1.8", "1.9", "1.10rc1", "1.10", "1.11", "2.0"]):
        plain.make_core(version)
        write(plain.repository / "point", f"{number}\n")
        if version == "1.10rc1":
            write(plain.repository / "files/core/breaks-ext", "")
        if kind == "wheel":
            run("python3", "-c", f"import tiny_backend; tiny_backend.build_wheel({str(index)!r})", cwd=plain.repository)
        else:
            run("tar", "czf", index / f"core-{version}.tar.gz", "-C", tmp_path, "core")
    write(index / "index.html", "".join(f'<a href="{path.name}">{path.name}</a>' for path in index.iterdir()))
    plain.stack_file(f'{kind} = "core"\nsource-index = "{index.parent.as_uri()}"')

    answer = json.loads(plain.bisect("--good", "1.8", "--until", "build", "--json").stdout)
    assert (answer["kind"], answer["first_bad"], answer["last_good"]) == ("version", {"id": "1.10"}, {"id": "1.9"})
    assert [trial["id"] for trial in answer["trials"]] == ["2.0", "1.8", "1.10", "1.9"]
    assert "is not a version" in plain.bisect("--good", "main", code=2).stderr
    assert "2.0 is later than 1.9" in plain.bisect("--good", "2.0", "--bad", "1.9", code=2).stderr
    assert 'matches "core==1.7"' in plain.bisect("--good", "1.7", code=1).stderr


def test_bad_questions_are_refused_before_anything_is_built(plain):
    plain.grow(2, {})
    first, last = plain.commits
    for arguments, code, words in [
        (["core"], 2, "name a point that works with --good"),
        (["cor", "--good", first], 2, "core"),
        (["ext", "--good", first], 2, "ext comes from one folder"),
        (["core", "--good", "mian"], 1, 'did you mean "main"'),
        (["core", "--good", "main"], 2, f"both {last[:10]}"),
        (["core", "--good", last, "--bad", first], 1, "is not an ancestor"),
        (["core", "--good", first, "--until", "build", "--test", "x"], 2, "--test does nothing"),
        (["core", "--good", first, "--test", "x"], 2, "--test x"),
    ]:
        assert words in plain.stack.wheelyard("bisect", *arguments, code=code).stderr
    assert plain.built() == []
