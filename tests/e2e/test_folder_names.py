"""Stacks and caches in folders whose names mean something to shells, globs, URLs or search paths."""

import json

import pytest
from support.programs import run
from support.stacks import Stack, shared_library, write
from support.wheels import make_wheel

# Each mark that works, in one name. A run of a whole stack for each would take too long.
AWKWARD = """job[1] it's "a" $HOME ${x} `b` *?#1 100%41 a,b;c {d,e} {root} &(f)!~=@ \\n é漢"""

STACK = """
    [package.up]
    path = "up"
    stub-paths = ["{root}/stubs"]
    build.requires = ["helper", "{root}/wheels/by_path-1.0-py3-none-any.whl[x]"]
    build.before = "python -c 'import by_path, helper'"
    build.artifacts = ["{out}/../source/note.txt", "{source}/*.json"]
    test.enabled = false

    [package.p]
    path = "p"
    needs = ["up"]
    activate = ["{root}/activate.sh"]
    env.HERE = "{root}"
    generated.command = "echo made > table.txt"
    generated.files = ["*.txt"]
    build.command = '''
    test "$HERE" = {root} && test "$ACTIVE" = yes && python -c 'import up'
    python -c 'import sys, tiny_backend; tiny_backend.build_wheel(sys.argv[1])' {out}
    '''
    test.requirements-files = ["{root}/requirements.txt"]
    test.requires = [
        "{root}/wheels/by_path-1.0-py3-none-any.whl",
        "by-url @ file://{root}/wheels/by_url-1.0-py3-none-any.whl",
    ]
    test.probe = "echo {root}"
    test.command = "python -c 'import by_path, by_url, helper, p, up' && pip --version && echo done > {out}/result.log"
    test.artifacts = ["{out}/*.log"]

    [package.q]
    path = "q"
    test.enabled = false
    build.command = "mkdir dist && python -c 'import tiny_backend; tiny_backend.build_wheel(\\"dist\\")'"
    build.output = "{source}/dist/q-[0-9]*.whl"

    [publish.local]
    to = "index"
"""


def make_stack(folder, cache, installer="uv"):
    stack = Stack(folder).file(STACK)
    stack.env = {"WHEELYARD_CACHE_DIR": cache, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder.parent / "links"}
    if installer == "pip":
        stack.env["PATH"] = "/usr/bin:/bin"
    make_wheel(folder.parent / "links", {"helper.py": ""}, name="helper", tag="py3-none-any")
    for name in ("by_path", "by_url"):
        make_wheel(stack.root / "wheels", {f"{name}.py": ""}, name=name, tag="py3-none-any")
    shared_library(stack.root / "stubs/libstub.so", "")
    native = stack.native_package("up", "int one(void) { return 1; }", '"$@"')
    recipe = json.loads((native / "recipe.json").read_text())
    write(native / "recipe.json", json.dumps({**recipe, "script": f'eval "set -- $LDFLAGS"; {recipe["script"]}'}))
    write(native / "note.txt", "kept")
    write(stack.package("p", requires=["up"]) / "table.txt", "made\n")
    stack.package("q")
    write(stack.root / "activate.sh", "export ACTIVE=yes\n")
    write(stack.root / "requirements.txt", "helper\n")
    return stack


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_whole_run(tmp_path, installer):
    stack = make_stack(tmp_path / AWKWARD, tmp_path / f"cache: {AWKWARD}", installer)
    stack.run("--publish")
    assert ("-m pip install" in stack.log("p/test")) == (installer == "pip")
    assert [name.split("-")[0] for name in stack.wheels()] == ["p", "q", "up"]
    assert [path.rpartition("/")[2] for path in stack.step("up/build")["artifacts"]] == ["note.txt", "recipe.json"]
    assert (stack.root / stack.step("p/test")["artifacts"][0]).read_text() == "done\n"
    assert stack.step("p/test")["probes"][0]["output"] == f"{stack.root}\n"
    command = stack.record["install"][0]["command"]
    run("sh", "-c", f'uv {command} --no-cache --python python3 --target "$0"', tmp_path / "target")
    assert (tmp_path / "target/up").is_dir()
    stack.run("--stage", "build")
    assert stack.did() == []


SDK = f"sdk.url = 'file:///sdk.tar'\nsdk.sha256 = '{'0' * 64}'\n"


@pytest.mark.parametrize(
    ("folder", "cache", "settings", "cause"),
    [
        ("a:b", "cache", "", "a:b, has ':' in it, which separates the folders of PATH"),
        ("a\udcffb", "cache", "", "b, is not UTF-8, which a virtual environment needs"),
        ("stack", "c\udcffd", "", "d, is not UTF-8, which uv needs"),
        ("stack", "c:d", SDK, "c:d, has ':' in it, which separates the folders of PATH"),
        ("a;b", "cache", "library-paths = ['lib']", "a;b, has ';' in it, which LD_LIBRARY_PATH cannot hold"),
        ("stack", "c$LIB", SDK + "library-paths = ['{sdk}/lib']", "c$LIB, has '$LIB' in it"),
    ],
    ids=["colon", "bytes", "bytes in the cache", "colon and an SDK", "semicolon", "loader's variable"],
)
def test_a_name_that_cannot_work_is_refused_before_any_step(tmp_path, folder, cache, settings, cause):
    stack = Stack(tmp_path / folder).file(f"[package.a]\npath = 'a'\n{settings}")
    stack.package("a")
    assert cause in stack.run(env={"WHEELYARD_CACHE_DIR": tmp_path / cache}, code=1).stderr
    assert not (stack.root / ".wheelyard/logs").exists()
