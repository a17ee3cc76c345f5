"""What a stack file can ask of a build or a test, and the loop of fixing one."""

import json

import pytest
from support.stacks import PYTHON, Stack, cell, write
from support.wheels import make_wheel


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path / "it's a $tack")


def test_a_build_gets_its_settings_and_nothing_else(stack):
    stack.package("a", script='echo "seen: $FROM_SDK $DECLARED $PASSED ${STRAY-unset} $CONFIG_SETTINGS"; cat made')
    write(stack.root / "sdk.sh", "export FROM_SDK=activated")
    stack.file("""
        [package.a]
        path = "a"
        activate = ["sdk.sh"]
        pass-env = ["PASSED"]
        env.DECLARED = "{abi}-{version}"
        build.before = "echo made by before > {source}/made"
        build.config-settings = { mode = "{arch}" }
        test.command = 'test "$FROM_SDK" = activated && test -f {wheel} && test -f {source}/recipe.json'
    """)
    stack.run(env={"PASSED": "yes", "STRAY": "leaked"})
    abi, platform = cell().split("-")
    settings = json.dumps({"mode": platform.removeprefix("manylinux_")})
    assert f"seen: activated {abi}-1.0 yes unset {settings}\nmade by before" in stack.log("a/build")


def test_a_config_setting_with_several_values_reaches_the_back_end_as_a_list(stack):
    stack.package("a", script='echo "seen: $CONFIG_SETTINGS"')
    stack.file("""
        package.a.path = "a"
        build.config-settings = { args = ["-Da", "{package}"], gone = "x", one = ["1"] }
    """)
    sets = ["gone=[]", 'more=["x", "y"]', "empty="]
    stack.run(*(f"--set=build.config-settings.{each}" for each in sets))
    assert json.dumps({"args": ["-Da", "a"], "empty": "", "more": ["x", "y"], "one": "1"}) in stack.log("a/build")


def test_without_a_container_engine_steps_run_on_the_host_and_lose_their_images_setup(stack):
    stack.package("a")
    stack.file(f"""
        matrix.python = ["{PYTHON}", "3.99"]
        [package.a]
        path = "a"
        build = {{ image = "localhost/absent", setup = "exit 1" }}
        tests.boxed = {{ image = "localhost/other", setup = "exit 1", imports = "a" }}
        tests.bare = {{ image = "", setup = "echo set up anyway" }}
    """)
    result = stack.run("--set", "container-engine=none")
    assert "skipped: this machine has no Python 3.99" in result.stdout
    assert stack.step("a/test:boxed")["state"] == "passed"
    assert "set up anyway" in stack.log("a/test:bare")


def test_a_build_command_and_its_output_glob_replace_pep_517(stack):
    stack.package("a", folder=stack.root / "repo/python")
    stack.package("tools")
    stack.file("""
        package.tools = { path = "tools", source-only = true }
        [package.a]
        path = "repo"
        subdirectory = "python"
        build.command = '''
            test -f {source:tools}/recipe.json
            mkdir dist
            python -c "import tiny_backend; tiny_backend.build_wheel('dist')"
        '''
        build.output = "dist/a-*.whl"
    """)
    stack.run()
    assert stack.wheels() == ["a-1.0-py3-none-any.whl"]
    write(stack.root / "tools/new", "")
    assert stack.plan()[f"{cell()}/a/build"]["reasons"][0].startswith("source of tools changed")


def test_a_test_that_lacks_its_hardware_is_skipped_and_never_passed(stack):
    stack.package("a")
    stack.file("""
        [package.a]
        path = "a"
        test = { imports = ["a"], needs-hardware = true, report = ["python -c 'print(6 * 7)'"] }
        tests.here = { probe = "echo device 0 >&2" }
        tests.absent = { probe = "echo no device; exit 3", command = "false" }
    """)
    assert "skipped: no hardware" in stack.run().stdout
    here, absent = stack.step("a/test:here"), stack.step("a/test:absent")
    assert (here["state"], absent["state"]) == ("passed", "skipped")
    assert [(probe["name"], probe["output"]) for probe in here["probes"]] == [
        ("probe", "device 0\n"),
        ("report", "42\n"),
    ]
    assert "a==1.0" in here["installed"]
    assert here["environment"]["python"].startswith("3.")
    assert [(probe["passed"], probe["output"]) for probe in absent["probes"]] == [(False, "no device\n")]

    assert (
        "tests.absent.probe failed"
        in stack.run("--test", "absent", "--set", "test.needs-hardware=false", code=1).stderr
    )
    assert stack.did("test") == ["a"]


def test_a_pass_is_reused_only_while_nothing_that_the_test_uses_has_changed(stack, tmp_path):
    stack.package("a")
    write(stack.root / "checks/check.sh", "true")
    stack.file("""
        package.checks = { path = "checks", source-only = true }
        package.a = { path = "a", test.command = "sh {source:checks}/check.sh" }
    """)
    stack.run()
    stack.run()
    assert (stack.step("a/test")["reused"], stack.step("a/test")["state"]) == ("cache", "passed")
    stack.run("--stage", "build,test")
    assert stack.did("test") == ["a"]

    stack.run()
    write(stack.root / "checks/check.sh", "false")
    stack.run(code=1)

    reaches_outside = ("--set", f"package.a.test.command=test ! -e {tmp_path}/broken")
    stack.run(*reaches_outside)
    (tmp_path / "broken").touch()
    stack.run(*reaches_outside, code=1)


def test_artifacts_are_kept_after_a_failure_too(stack):
    stack.package("a", script="mkdir -p logs/deep; echo cause > logs/deep/config.log; exit 1")
    stack.file('package.a = { path = "a", build.artifacts = ["logs/**/*.log"] }')
    error = stack.run(code=1).stderr
    (kept,) = stack.step("a/build")["artifacts"]
    assert kept == f".wheelyard/artifacts/{cell()}/a/build/logs/deep/config.log"
    assert (stack.root / kept).read_text() == "cause\n"
    assert kept in error


def test_requirements_come_from_lists_files_extras_and_after_the_stack(stack, tmp_path):
    for name in ("listed", "filed", "extra", "later"):
        make_wheel(tmp_path / "index", {f"{name}.py": ""}, name=name, tag="py3-none-any")
    folder = stack.package("a", script="python -c 'import filed'", requires=["extra; extra == 'more'"])
    write(folder / "requirements.txt", "filed  # a comment\n")
    stack.file("""
        [package.a]
        path = "a"
        build.requirements-files = ["{source}/requirements.txt"]
        test = { requires = ["listed"], extras = ["more"], requires-after = ["later"] }
    """)
    stack.run(env={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "index"})
    assert {"a==1.0", "listed==1.0", "extra==1.0", "later==1.0"} <= set(stack.step("a/test")["installed"])
    assert "filed==1.0" not in stack.step("a/test")["installed"]


def test_secrets_reach_the_step_and_no_file_or_key(stack, tmp_path):
    stack.package("a", script='echo "token $TOKEN"; test -n "$TOKEN"')
    stack.file("""
        secrets = ["TOKEN"]
        package.a = { path = "a", test = { probe = "echo $TOKEN", command = "echo $TOKEN; false" } }
    """)
    stack.env["WHEELYARD_CACHE_DIR"] = tmp_path / "cache"
    result = stack.run(env={"TOKEN": "hunter2-first"}, code=1)
    assert "token ***" in stack.log("a/build")
    assert "hunter2" not in result.stdout + result.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
    stack.run(env={"TOKEN": "hunter2-second"}, code=1)
    assert stack.did() == []


def test_the_compiler_cache_hits_when_a_wheel_is_built_again(tmp_path):
    stack = Stack(tmp_path)
    folder = stack.package("a", script="$CMAKE_C_COMPILER_LAUNCHER gcc -c $PWD/code.c")
    write(folder / "code.c", "int f(void) { return 1; }")
    stack.file('package.a = { path = "a", build.compiler-cache = "ccache" }')
    assert "ccache: 0 of 1 compilation hit" in stack.run("--stage", "build").stdout
    write(folder / "README", "")
    assert "ccache: 1 of 1 compilation hit (100%)" in stack.run("--stage", "build").stdout


def test_an_incremental_run_keeps_the_build_tree_and_stays_out_of_the_cache(stack):
    stack.package("up")
    folder = stack.package("a", script="echo once >> builds; echo built $(wc -l < builds) times")
    stack.file('package.up.path = "up"\npackage.a = { path = "a", needs = ["up"] }')
    stack.run("--package", "up")
    stack.run("--incremental")
    write(folder / "files/a/__init__.py", "FIXED = True")
    stack.run("--incremental", "--set", "package.a.test.command=python -c 'from a import FIXED'")
    assert stack.did() == ["a"]
    assert "built 2 times" in stack.log("a/build")
    assert stack.cached() == [("up", "build"), ("up", "repair")]
    stack.run()
    assert "built 1 times" in stack.log("a/build")


def test_shell_opens_a_steps_environment(stack):
    stack.package("up")
    stack.package("a", script='echo half > half-made; test -n "${FIXED-}"')
    stack.file("""
        package.up.path = "up"
        package.a = { path = "a", needs = ["up"], build.env.MODE = "building", test.env.MODE = "testing" }
    """)
    assert f"wheelyard shell {cell()} a" in stack.run(code=1).stderr
    result = stack.wheelyard(
        "shell", cell(), "a", "-c", "python -c 'import up'; cat half-made; echo $MODE; exit 7", code=7
    )
    assert result.stdout == "half\nbuilding\n"
    assert "the recipe failed" in stack.log("a/build")

    arguments = ("shell", "cp*", "a", "--step", "test", "--set", "env.FIXED=1")
    assert "testing\n" in stack.wheelyard(*arguments, input="python -c 'import a' && echo $MODE\n").stdout
    assert "one of build, test" in stack.wheelyard("shell", cell(), "a", "--step", "tests", code=2).stderr
