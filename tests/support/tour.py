"""Runs each command on small examples, to show what this release prints, how it exits and what it leaves on disk.

What a release stored is compared with these examples in every later one. So add new examples, and change none.
"""

import json
import os
import re
import shutil
import zipfile

from support import macho, pe
from support.indexes import pure_wheel
from support.native import library
from support.programs import PROGRAM, run, wheelyard
from support.stacks import cell, git, write
from support.stand_ins import Yard, write_files
from support.wheels import make_wheel

# The keys whose values are words from a fixed list, which scripts compare with.
WORD_KEYS = {"action", "cause", "kind", "result", "reused", "severity", "stage", "state", "status"}
LOCK = ("--lock", "wheelyard.lock")

STAGES = """
    package.base = { path = "base", build.command = "make-wheel base {out}", conda.enabled = true }
    publish.wheels.to = "../published"
    publish.conda = { to = "../channel", kind = "conda" }
    repair.enabled = false
    pin-needs = "none"

    [package.top]
    path = "top"
    needs = ["base"]
    build.command = "make-wheel top {out}"
    tests.unit.command = "true"
"""
REUSE = """
    matrix.variant = ["a", "b", "absent"]
    variant.absent.skip-unless = "false"
    package.taken.wheel = "../prebuilt/top-1.0-py3-none-any.whl"
    package.base = { path = "base", build.command = "make-wheel base {out}; sleep 1", build.report = ["echo a note"] }
    cache.shared = "../shared"
"""
FAILURES = """
    package.broken = { path = "base", build.command = "echo 'code.c:1:1: error: a fault'; false" }
    package.blocked = { path = "top", needs = ["broken"], build.command = "make-wheel top {out}" }
    package.unlinked = { path = "top", build.command = "make-wheel user {out}", repair.enabled = false }

    [package.base]
    path = "base"
    build.command = "make-wheel base {out}"
    tests.flaky = { command = "false", allow-failure = true }
    tests.gpu = { command = "true", probe = "false", needs-hardware = true }
"""
BUNDLED = """
    build.artifacts = ["absent-so-that-the-step-warns"]
    package.user = { path = "top", build.command = "make-wheel user {out}", library-paths = ["{root}/../native/1.0"] }
"""
INTERRUPTED = """
    package.base = { path = "base", build.command = "interrupt" }
    package.top = { path = "top", needs = ["base"], build.command = "make-wheel top {out}" }
"""
IMAGE = """
    container-engine = "docker"
    image.builder.dockerfile = "base/Dockerfile"
    package.base = { path = "base", build.command = "make-wheel base {out}", build.image = "builder" }
"""
BISECT = """
    [package.base]
    git = "../upstream"
    ref = "main"
    build.command = "test $(cat point) != 1 || interrupt; make-wheel base {out}; test $(cat point) -lt 2"
"""


def facts_of(value, path=""):
    """Each key of a JSON document with the type of its value, or with the value itself if that is a fixed word."""
    if isinstance(value, dict):
        return {fact for key, item in value.items() for fact in facts_of(item, f"{path}.{key}")} | {f"{path}: object"}
    if isinstance(value, list):
        return {fact for item in value for fact in facts_of(item, f"{path}[]")} | {f"{path}: list"}
    if path.rpartition(".")[2] in WORD_KEYS:
        return {f"{path} = {json.dumps(value)}"}
    kinds = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}
    return {f"{path}: {kinds[type(value)]}"}


def flags_of(*command):
    """Every spelling of every flag in the program's own help, and each word that a flag offers."""
    text = wheelyard(*command, "--help").stdout
    name = " ".join(["wheelyard", *command])
    facts = set()
    for spellings, value in re.findall(r"^ +(-[\w-]+(?:, -[\w-]+)*)(?: (\S+))?(?:  |$)", text, re.MULTILINE):
        choices = [f" {word}" for word in value.split("|") if "|" in value and word.islower()]
        facts |= {f"{name} {flag}{choice}" for flag in spellings.split(", ") for choice in ["", *choices]}
    for subcommand in re.findall(r"^  (\w+)  ", text.partition("Examples:")[0], re.MULTILINE):
        facts |= flags_of(*command, subcommand) if subcommand.islower() else set()
    return facts


def keys_of(schema, path="stack file"):
    """Every key that a JSON schema names, and each word that a key offers."""
    if isinstance(schema, list):
        return {fact for item in schema for fact in keys_of(item, path)}
    if not isinstance(schema, dict):
        return set()
    facts = {f"{path} = {json.dumps(word)}" for word in schema.get("enum", [])}
    for key, item in schema.get("properties", {}).items():
        facts |= {f"{path}.{key}"} | keys_of(item, f"{path}.{key}")
    return facts | keys_of([item for key, item in schema.items() if key not in ("properties", "enum")], path)


class Tour:
    """`facts` gathers what the commands print, and `exit_codes` how they end."""

    def __init__(self, folder):
        self.folder, self.facts, self.exit_codes, self.records = folder, set(), {}, {}
        self.prebuilt = [self.wheel("base", "1.0"), self.wheel("top", "1.0")]
        self.plugins = [self.wheel("plug-in", f"{number}.0", "base==1.0") for number in (1, 2, 3, 4)]
        programs = {
            # The builds copy their wheels, so that those have the same bytes on every machine.
            "make-wheel": f'#!/bin/sh\ncp "{folder}/prebuilt/$1"-*.whl "$2"\n',
            "interrupt": f'#!/bin/sh\ntest -e "{folder}/pid" || exit 0\nkill -INT $(cat "{folder}/pid"); sleep 600\n',
            "docker": '#!/bin/sh\ncase "$1" in info | version | --version) ;; *) exit 1 ;; esac\n',
        }
        self.variables = {"PATH": f"{write_files(folder / 'bin', programs)}:{os.environ['PATH']}"}

    def wheel(self, name, version, *requires, **options):
        return pure_wheel(self.folder / "prebuilt", name, version, *requires, compression=zipfile.ZIP_STORED, **options)

    def portable(self, text):
        """Without the paths of this machine."""
        return re.sub(r"(?<= )/[\w./-]+/bin/python3[\d.]*", "python3", text.replace(str(self.folder), "/example"))

    def stack(self, name, text):
        yard = Yard(self.folder, self.variables | {"WHEELYARD_CACHE_DIR": self.folder / f"{name}-cache"}, name)
        write_files(yard.folder, {"base/Dockerfile": "FROM scratch\n", "top/source": "top\n"})
        return yard.write(text)

    def upstream(self):
        """A repository whose commits are the same on every machine. Its file `point` counts them."""
        folder = self.folder / "upstream"
        folder.mkdir()
        git(folder, "init", "--quiet", "--initial-branch", "main")
        who = {"NAME": "Test", "EMAIL": "test@example.org", "DATE": "2026-01-01T00:00:00Z"}
        variables = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
        for point in range(5):
            write(folder / "point", f"{point}\n")
            git(folder, "add", "point")
            run("git", "commit", "-qm", f"Point {point}", cwd=folder, env=variables | {"GIT_CONFIG_GLOBAL": os.devnull})
        return git(folder, "rev-list", "--reverse", "HEAD").split()

    def note(self, case, *arguments, stack=None, interrupted=False):
        """Runs wheelyard. A case is named "COMMAND: how it is used", and the cases of a command share their facts."""
        pid = self.folder / "pid"
        prefix = ["sh", "-c", f'echo $$ >"{pid}"; exec "$@"', "sh"] if interrupted else []
        folder, variables = (stack.folder, stack.variables) if stack else (self.folder, {})
        result = run(*prefix, PROGRAM, *arguments, cwd=folder, env=variables, code=None)
        pid.unlink(missing_ok=True)
        assert case not in self.exit_codes
        self.exit_codes[case] = result.returncode
        if "--json" in arguments and result.stdout:
            self.facts |= facts_of(json.loads(result.stdout), case.partition(":")[0] + " ")
        return result

    def note_run(self, name, stack, *arguments, **options):
        self.note(
            f"plan: {name}", "plan", "--json", *(word for word in arguments if word != "--keep-going"), stack=stack
        )
        self.note(f"run: {name}", "run", "--json", *arguments, stack=stack, **options)
        self.records[name] = (stack.folder / ".wheelyard/run.json").read_text()

    def visit_all(self):
        self.facts |= flags_of() | keys_of(json.loads(wheelyard("schema").stdout))
        self.visit_wheels()
        self.visit_stages()
        self.visit_runs()
        self.visit_index()
        self.visit_bisect()
        self.visit_mistakes()
        self.facts = {re.sub(r"(cp\d+-)?manylinux_\w+(?=[.:])", "PLATFORM", self.portable(fact)) for fact in self.facts}
        return self

    def visit_wheels(self):
        native, tag = self.folder / "native", f"py3-none-linux_{os.uname().machine}"

        def provider(version, code):
            binary = library(native / version / "libcore.so", code, "-nostdlib", language="c++")
            return binary, make_wheel(native, {"core/libcore.so": binary}, "core", version, tag, [f"tool=={version}"])

        old_binary, old = provider("1.0", "namespace core { int scale(int) { return 1; } int base() { return 2; } }")
        new = provider("2.0", "namespace core { int scale(long) { return 1; } }")[1]
        code = "namespace core { int scale(int); int base(); } int use() { return core::scale(core::base()); }"
        binary = library(
            native / "libuser.so", code, "-nostdlib", old_binary, "-Wl,-rpath,$ORIGIN/../core", language="c++"
        )
        user = make_wheel(self.folder / "prebuilt", {"user/libuser.so": binary}, "user", "1.0", tag)
        search = ("--ldpaths", old_binary.parent)
        dll = pe.library(native / "windows/a.dll", "1")
        module = pe.module(native / "e.pyd", "a()", dll)
        windows = make_wheel(native, {"demo/e.pyd": module}, tag="cp312-cp312-win_amd64")
        dylib = macho.library(native / "macos/liba.dylib", "1")
        module = macho.module(native / "e.so", "a()", dylib)
        macos = make_wheel(native, {"demo/e.so": module}, tag="cp312-cp312-macosx_11_0_arm64")

        for system, wheel, flags in (
            ("Linux", user, search),
            ("Windows", windows, ("--add-path", dll.parent)),
            ("macOS", macos, ()),
        ):
            self.note(f"show for {system}", "show", wheel, "--json", *flags)
            self.note(f"repair for {system}", "repair", wheel, "--json", "-w", "repaired", *flags)
            self.note(f"repair --dry-run for {system}", "repair", wheel, "--json", "--dry-run", *flags)
            self.note(f"check for {system}: a missing library", "check", wheel, "--json")
        self.note("repair for Linux: against a wheel", "repair", user, "--json", "-w", "linked", "--against", old)
        self.note("repair: a missing library", "repair", user, "-w", "never")
        self.note("repair: a pure wheel", "repair", self.prebuilt[0], "-w", "never")
        self.note("check for Linux: sound", "check", user, "--json", "--against", old)
        self.note("check for Linux: lost symbols", "check", user, "--json", "--against", new)
        self.note("check for Linux: unverified", "check", user, "--json", "--provided", "libcore.so")
        self.note("lddtree", "lddtree", binary, "--json", *search)
        self.note("diff", "diff", old, new, "--json")
        self.note("diff: for one user", "diff", old, new, "--json", "--used-by", user)
        self.note("edit", "edit", old, "--json", "-w", "edited", "--local-version", "cpu")
        self.note("conda", "conda", self.prebuilt[0], "--json", "-w", "converted")

    def visit_stages(self):
        stack = self.stack("stages", STAGES)
        self.note("lock", "lock", "--json", "--channel", "release", stack=stack)
        matrix = self.note("ci matrix", "ci", "matrix", *LOCK, "--expected", "expected.json", stack=stack)
        for name, _, value in (line.partition("=") for line in matrix.stdout.splitlines()):
            self.facts |= facts_of(json.loads(value), f"ci matrix {name}")
        self.facts |= facts_of(json.loads((stack.folder / "expected.json").read_text()), "ci matrix --expected ")
        self.note("ci github: out of date", "ci", "github", "--check", stack=stack)
        self.note("ci github", "ci", "github", stack=stack)
        self.note("ci github: up to date", "ci", "github", "--check", stack=stack)
        self.note_run("build", stack, *LOCK, "--stage", "build,check")
        shutil.copytree(stack.folder / ".wheelyard/handover", self.folder / "handover")
        self.note_run("test", stack, *LOCK, "--stage", "test,conda")
        self.note_run("publish", stack, *LOCK, "--stage", "publish", "--publish")
        self.note("report", "report", "--json", stack=stack)
        self.note("shell", "shell", cell(), "base", "-c", "exit 7", stack=stack)
        self.note("cache list", "cache", "list", "--json", stack=stack)
        self.note("cache clean", "cache", "clean", stack=stack)

    def visit_runs(self):
        stack = self.stack("reuse", REUSE)
        self.note_run("first", stack)
        self.note_run("again", stack)
        self.note_run("elsewhere", self.stack("elsewhere", REUSE))
        self.note_run("failures", self.stack("failures", FAILURES), "--keep-going")
        self.note_run("bundled", self.stack("bundled", BUNDLED))
        self.note_run("interrupted", self.stack("interrupted", INTERRUPTED), interrupted=True)
        self.note_run("image", self.stack("image", IMAGE))
        project = self.stack("project", "").package("demo", folder=self.folder / "project")
        write(project / "cibuildwheel.toml", '[tool.cibuildwheel]\nbuild = "cp312-*"\nenable = "graalpy"\n')
        flags = ("--json", "--dry-run", "--config-file", "cibuildwheel.toml")
        self.note("init", "init", *flags, stack=Yard(self.folder, name="project"))

    def visit_index(self):
        """Leaves every kind of change in the history of the index that `visit_stages` published to."""

        def index(case, verb, *arguments):
            self.note(f"index {verb}{case}", "index", verb, *arguments, "--json")

        for wheel in self.plugins[:2]:
            self.note(f"publish: {wheel.name}", "publish", wheel, "--to", "published", "--json")
        self.note("publish: to promote", "publish", self.prebuilt[0], self.plugins[2], "--to", "staging", "--json")
        index("", "promote", "staging", "plug-in", "--to", "published")
        shutil.copy(self.plugins[3], self.folder / "published")
        index(": an unknown wheel", "verify", "published")
        index("", "rebuild", "published")
        index("", "prune", "published", "--keep", "3", "--grace", "0")
        index("", "yank", "published", "base", "--reason", "a fault")
        index(": undone", "yank", "published", "base", "--undo")
        index(": without a reason", "yank", "published", "plug-in==3.0")
        index("", "rollback", "published", "4")
        index("", "list", "published")
        index(": changes", "list", "published", "--history")
        other = pure_wheel(self.folder / "other", "plug-in", "2.0")
        self.note("publish: a name that is taken", "publish", other, "--to", "published")
        self.note("publish: skipped", "publish", other, "--to", "published", "--on-existing", "skip", "--json")
        (self.folder / "staging" / self.plugins[2].name).unlink()
        index(": a missing wheel", "verify", "staging")

    def visit_bisect(self):
        stack, commits = self.stack("bisect", BISECT), self.upstream()
        search = ("bisect", "base", "--good", commits[0], "--until", "build", "--json")
        self.note("bisect: interrupted", *search, stack=stack, interrupted=True)
        shutil.copy(stack.folder / ".wheelyard/bisect/base/search.json", self.folder)
        self.note("bisect", *search, stack=stack)
        self.note("bisect: no fault", *search, "--bad", commits[1], stack=stack)

    def visit_mistakes(self):
        stack = self.stack("mistaken", "no-such-key = true")
        for command in ("plan", "run", "lock", "ci github", "ci matrix", "bisect base"):
            self.note(f"{command}: a bad stack file", *command.split(), stack=stack)
        damaged = write(self.folder / "damaged-1.0-py3-none-any.whl", "not a zip file")
        commands = (
            "show",
            "check",
            "repair",
            "edit --version 2 -w out",
            "conda -w out",
            "publish --to out",
            "lddtree",
            "report",
        )
        for command in commands:
            name = command.split()[0]
            self.note(f"{name}: a damaged file", *command.split(), damaged)
            self.note(f"{name}: a missing file", *command.split(), "missing-1.0-py3-none-any.whl")
            self.note(f"{name}: an unknown flag", *command.split(), damaged, "--no-such-flag")
        self.note("index list: no index", "index", "list", "missing")
        self.note("index rollback: no such change", "index", "rollback", "published", "99")
        self.note("an unknown command", "no-such-command")
