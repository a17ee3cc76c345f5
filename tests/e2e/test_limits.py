"""Input that would take a crash, all memory or hours ends in its result, or in a refusal that names the limit."""

import json
import os
import resource
import shutil
import string

import pytest
from support import programs
from support.native import binary_wheel, library
from support.programs import ROOT
from support.stacks import Stack, write
from support.wheels import make_wheel

STORED = ROOT / "tests/compatibility/0.1.0"
PACKAGE = "[package.a]\npath = 'a'\n"
LONG_KEY = ".".join(["a"] * 100_000) + " = 1\n"
# With a member after the deep one, because that makes the JSON library copy it.
DEEP_JSON = '{"a": ' + "[" * 300_000 + "]" * 300_000 + ', "b": 1, "c": 2}'


def limit_memory():
    # AddressSanitizer reserves terabytes.
    if "ASAN_OPTIONS" not in os.environ:
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


GUARDS = {"preexec_fn": limit_memory, "timeout": 120}


def wheelyard(*arguments, **options):
    return programs.wheelyard(*arguments, **GUARDS, **options)


def numbered(pattern, count, separator=""):
    return separator.join(pattern.replace("#", str(number)) for number in range(count))


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.package("a")
    return stack.file(PACKAGE)


def doubling_symbol(steps):
    """f(a*, void(a*, a*), void(void(a*, a*), void(a*, a*)), ...)"""
    return "_Z1fP1a" + "".join(f"FvS{digit}_S{digit}_E" for digit in (string.digits + string.ascii_uppercase)[:steps])


def test_a_symbol_whose_name_doubles_stays_mangled(tmp_path):
    huge, small = doubling_symbol(36), doubling_symbol(2)

    def wheel(version, source):
        return binary_wheel(tmp_path, {"demo/l.so": library(tmp_path / "l.so", source)}, version=version)

    readable = "f(a*, void (a*, a*), void (void (a*, a*), void (a*, a*)))"
    uses = wheel("1", f"void {huge}(void), {small}(void); void g(void) {{ {huge}(); {small}(); }}")
    findings = json.loads(wheelyard("check", "--json", uses, code=None).stdout)["findings"]
    assert {finding["name"] for finding in findings if "name" in finding} == {huge, readable}
    defines = wheel("2", f"void {huge}(void) {{}} void {small}(void) {{}} void g(void) {{}}")
    added = json.loads(wheelyard("diff", "--json", uses, defines).stdout)["symbols"]["added"]
    assert {symbol["name"] for symbol in added} == {huge, readable}


STACK_FILES = {
    "dotted key": (LONG_KEY, "wheelyard.toml:2: a key has more than 32 parts"),
    "table header": ("[" + "'a' . " * 100_000 + "a]", "a key has more than 32 parts"),
    "arrays": ("a = " + "[" * 100_000, "nested more than 32 deep"),
    "inline tables": ("a = " + "{a.a.a = " * 50_000, "nested more than 32 deep"),
    "many tables": (numbered("t#.a=1\n", 60_000), "more than 50000 keys and values"),
    "many numbers in a line": ("zzz = [" + "1," * 45_000 + "]", "unknown key 'zzz'"),
    "size": ("#" * 1_000_000, "larger than 1.0 MB"),
    "nested braces": ("matrix.exclude = ['" + "{a," * 30_000 + "}" * 30_000 + "']\n" + PACKAGE, "pairs of braces"),
    "open braces": ("matrix.exclude = ['" + "{" * 30_000 + "']\n" + PACKAGE, "pairs of braces"),
    "doubling braces": ("matrix.exclude = ['" + "{a,b}" * 32 + "']\n" + PACKAGE, "too many patterns"),
    "many selectors": (PACKAGE + "[[override]]\nselect = '{1..4000}'\n" * 5000, "20000 patterns in all"),
    "cells": (
        "matrix.python = ["
        + numbered("'3.1#',", 10)
        + "]\nmatrix.variant = ["
        + numbered("'v#',", 2000)
        + "]\n"
        + PACKAGE,
        "more than 10000 cells",
    ),
    "list": (PACKAGE + "pass-env = [" + numbered("'V#',", 45_000) + "]", "pass-env has more than 2000 items"),
    "tests": (PACKAGE + numbered("[package.a.tests.t#]\n", 12_000), "more than 3000 tables"),
    "packages": (numbered("[package.p#]\npath = 'a'\n", 1001), "more than 1000 packages"),
    "placeholders": (PACKAGE + "build.command = '" + numbered("{x#}", 100_000) + "'", "unknown placeholder {x0}"),
}


@pytest.mark.parametrize("case", STACK_FILES)
def test_stack_files(stack, case):
    text, cause = STACK_FILES[case]
    (stack.root / "wheelyard.toml").write_text("format = 1\n" + text)
    assert cause in stack.wheelyard("plan", code=2, **GUARDS).stderr


def test_what_only_looks_deep_is_accepted(stack):
    deep = "[{" * 50 + "a." * 50
    stack.file(
        f'# {deep}\n{PACKAGE}env.A = \'{deep}\'\nenv.B = "\\"{deep}"\n'
        f"env.C = '''\n'{deep}'''''\nenv.D = \"\"\"\\\"\"\"\n{deep}\"\"\"\"\nenv.E = '{deep}'\n"
    )
    assert stack.plan("--set", f"build.setup=[ -d x ] || ls {'../' * 50}", "--set", f"env.F=x{deep}")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "a." * 50_000 + "a=1"], "a key has more than 32 parts"),
        (["--set", "build.setup=" + "[" * 50_000], "nested more than 32 deep"),
        (["--set", "env={" + "a." * 50_000 + "a=1}"], "a key has more than 32 parts"),
        (["--only", "{a," * 30_000 + "}" * 30_000], "pairs of braces"),
    ],
    ids=["key", "arrays", "key in a value", "selector"],
)
def test_flags(stack, flags, cause):
    assert cause in stack.wheelyard("plan", *flags, code=2, **GUARDS).stderr


def test_other_toml_files(stack):
    settings = write(stack.root / "uv.toml", LONG_KEY)
    result = stack.run(env={"UV_CONFIG_FILE": settings}, code=1, **GUARDS)
    assert "uv.toml:1: a key has more than 32 parts" in result.stderr + result.stdout
    write(stack.root / "a/pyproject.toml", LONG_KEY)
    for result in (stack.run(code=1, **GUARDS), wheelyard("init", cwd=stack.root / "a", code=2)):
        assert "pyproject.toml:1: a key has more than 32 parts" in result.stderr + result.stdout


def test_deep_json(stack, tmp_path):
    deep = write(tmp_path / "deep.json", DEEP_JSON)
    index = shutil.copytree(STORED / "index", tmp_path / "index")
    write(index / "_wheelyard/state.json", DEEP_JSON)
    for command in (["plan", "--lock", deep], ["report", deep], ["index", "list", index]):
        result = stack.wheelyard(*command, code=None, **GUARDS)
        assert result.returncode in (1, 2)
        assert "is nested more than 100 deep" in result.stderr


def test_json_with_very_many_keys(tmp_path):
    record = json.loads((STORED / "run.json").read_text())
    write(tmp_path / "run.json", json.dumps({**dict.fromkeys(range(200_000), 0), **record}))
    assert wheelyard("report", tmp_path / "run.json").stdout == wheelyard("report", STORED / "run.json").stdout


def test_requirements_files_that_fan_out(stack):
    for level in range(15):
        write(stack.root / f"{level}.txt", f"-r {level + 1}.txt\n" * 4)
    write(stack.root / "15.txt", "")
    stack.file(PACKAGE + "build.requirements-files = ['0.txt']")
    result = stack.run(code=1, **GUARDS)
    assert "0.txt and its includes come to more than 1000 files" in result.stderr + result.stdout


def test_dependency_groups_that_fan_out(tmp_path):
    groups = "".join(f"g{n} = [" + f"{{include-group = 'g{n + 1}'}}," * 4 + "]\n" for n in range(25))
    write(
        tmp_path / "pyproject.toml",
        "[project]\nname = 'a'\n[tool.cibuildwheel]\nbuild = 'cp312-*'\ntest-command = 'x'\ntest-groups = ['g0']\n"
        f"[dependency-groups]\n{groups}g25 = ['innermost']\n",
    )
    wheelyard("init", cwd=tmp_path)
    assert 'test.groups = ["g0"]' in (tmp_path / "wheelyard.toml").read_text()


def test_huge_options_of_cibuildwheel(tmp_path):
    start = "[project]\nname = 'a'\n[tool.cibuildwheel]\nbuild = 'cp312-*'\n"
    write(tmp_path / "pyproject.toml", start + "environment-pass = '" + numbered("V# ", 100_000) + "'")
    assert "more than 5000 words" in wheelyard("init", cwd=tmp_path, code=2).stderr
    options = f"environment = 'A={'x' * 100_000}'\nrepair-wheel-command = 'auditwheel repair {'$A ' * 4000}'"
    write(tmp_path / "pyproject.toml", start + options)
    wheelyard("init", cwd=tmp_path)
    assert "more than 128 KiB" in (tmp_path / "wheelyard.toml").read_text()


def test_very_many_clauses_of_requires_python(tmp_path):
    clauses = numbered("!=3.12.#", 100_000, ",")
    wheel = make_wheel(tmp_path, {}, tag="py3-none-any", metadata=f"Requires-Python: {clauses}\n")
    assert "more than 128 clauses" in wheelyard("publish", wheel, "--to", tmp_path / "index", code=1).stderr


@pytest.mark.parametrize("flag", ["-f", "--lock"])
def test_files_that_never_end(stack, tmp_path, flag):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "sparse", "wb") as sparse:
        sparse.truncate(1 << 34)
    for path, cause in [
        ("/dev/zero", "is larger than 100.0 MB"),
        (tmp_path / "sparse", "is larger than 100.0 MB"),
        (tmp_path / "pipe", "is a pipe to which nothing is written"),
    ]:
        result = stack.wheelyard("plan", flag, path, code=None, **GUARDS)
        assert result.returncode in (1, 2)
        assert f"{path} {cause}" in result.stderr


def test_a_lock_from_a_slow_pipe(stack):
    stack.wheelyard("lock")
    script = '"$0" plan --json --lock <(sleep 1.5; cat wheelyard.lock)'
    assert json.loads(programs.run("bash", "-c", script, programs.PROGRAM, cwd=stack.root).stdout)["steps"]


def test_scripts_that_print_very_much(stack):
    # More than the limit on captured output, and without a line break.
    flood = "head -c 101000000 /dev/zero | tr '\\\\0' x"
    stack.file(PACKAGE + f'skip-unless = "{flood}"\nbuild.probe = "echo first; {flood}; echo last"')
    stack.run("--stage", "build", **GUARDS)
    (probe,) = stack.step("a/build")["probes"]
    assert probe["output"] == "first\n".ljust(64 * 1024, "x")
    log = stack.root / stack.step("a/build")["log"]
    assert b"\nfirst\n" + b"x" * 101_000_000 + b"last\n" in log.read_bytes()
    log.unlink()
