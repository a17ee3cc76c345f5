"""`plan` says what `run` then does."""

import random
import shutil

import pytest
from support.stacks import OTHER_PYTHON, PYTHON, Stack, cell, path_with_other_python, shared_library, write

ACTION_OF_REUSE = {"": "run", "cache": "reuse", "shared-cache": "reuse", "handover": "reuse", "cell": "share"}
HELPER = "echo 'int helper(void) { return 7; }' | gcc -shared -fPIC -xc - -o libhelper.so"


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.env["WHEELYARD_CACHE_DIR"] = tmp_path / "cache"
    return stack


def package_with_a_helper(stack, name, **options):
    """Its repair bundles a library that only its build's folder has."""
    folder = stack.native_package(name, "int helper(void); int f(void) { return helper(); }", "-L. -lhelper", **options)
    write(folder / "helper.sh", HELPER)
    return f'path = "{name}", build.before = "sh helper.sh", library-paths = ["{{source}}"]'


def plan_then_run(stack, *flags):
    """Returns the plan, after comparing its action for each build, repair and test with what the run did."""
    plan = stack.plan(*flags)
    stack.run(*flags)
    steps = [step for step in stack.record["steps"] if step["stage"] in ("build", "repair", "test")]
    done = {step["id"]: ACTION_OF_REUSE[step["reused"]] for step in steps}
    assert done and {name: plan[name]["action"] for name in done} == done
    return plan


def test_a_repair_that_needs_the_lost_build_tree_is_planned_as_a_build(stack):
    stack.file(f"package.a = {{ {package_with_a_helper(stack, 'a')} }}")
    stack.run("--stage", "build")
    shutil.rmtree(stack.root / ".wheelyard")
    build = plan_then_run(stack, "--stage", "build", "--set", "repair.plat=manylinux_2_24")[f"{cell()}/a/build"]
    assert build["action"] == "run"
    assert (
        build["reasons"] == stack.step("a/build")["reasons"] == ["the repair needs libraries from the build's folders"]
    )


def test_a_cached_repair_needs_no_build_tree_even_while_a_run_need_is_unfinished(stack):
    stack.package("late")
    stack.file(f"""
        package.late.path = "late"
        package.a = {{ {package_with_a_helper(stack, "a")}, run-needs = ["late"] }}
    """)
    stack.run("--stage", "build")
    shutil.rmtree(stack.root / ".wheelyard")
    plan_then_run(stack, "--stage", "build", "--jobs", "4")
    assert stack.did() == []


def test_a_shared_cache_in_a_folder_is_part_of_the_plan(stack, tmp_path):
    stack.package("a")
    stack.file(f'package.a.path = "a"\ncache.shared = "{tmp_path}/shared"')
    stack.plan()
    assert not (tmp_path / "shared").exists()
    stack.run("--stage", "build")
    shutil.rmtree(tmp_path / "cache")
    plan_then_run(stack, "--stage", "build")
    assert stack.step("a/build")["reused"] == "shared-cache"


@pytest.mark.conda
def test_a_first_plan_says_that_a_wheel_may_turn_out_to_be_shared(stack):
    stack.package("a")
    stack.file(f'matrix.python = ["{PYTHON}", "{OTHER_PYTHON}"]\npackage.a.path = "a"')
    build = stack.plan(env={"PATH": path_with_other_python()})[f"{cell(python=OTHER_PYTHON)}/a/build"]
    assert (build["action"], build["unresolved"]) == ("run", [f"whether the wheel of {cell()} serves this cell"])


@pytest.mark.conda
def test_plan_predicts_each_run_in_a_sequence_of_edits(stack, tmp_path):
    """A plan cannot know that a rebuild will give the same bytes, so every build and repair here gives new ones."""
    noise = "head -c 8 /dev/urandom > files/{}/noise"
    system = shared_library(tmp_path / "sys/libsys.so", "int sys(void) { return 0; }")
    core = stack.native_package("core", "int sys(void); int f(void) { return sys(); }", str(system), kind="abi3")
    stack.package("top", script=noise.format("top"))
    stack.file(f"""
        matrix.python = ["{PYTHON}", "{OTHER_PYTHON}"]
        test.enabled = false
        check.enabled = false
        package.core = {{ path = "core", library-paths = ["{system.parent}"], build.before = "{noise.format("core")}" }}
        package.local = {{ {package_with_a_helper(stack, "local", kind="abi3")} }}
        package.top = {{ path = "top", needs = ["core"], test = {{ enabled = true, imports = ["top"] }} }}
    """)
    stack.env["PATH"] = path_with_other_python()
    stack.run()

    settings = {}
    edits = [
        lambda number: None,
        lambda number: write(core / "NEWS", str(number)),
        lambda number: write(stack.root / "top/NEWS", str(number)),
        lambda number: shared_library(system, f"int sys(void) {{ return {number}; }}"),
        lambda number: shutil.rmtree(stack.root / ".wheelyard"),
        lambda number: stack.wheelyard("cache", "clean", "top"),
        lambda number: settings.update({"package.top.test.env.NUMBER": f"n{number}"}),
        lambda number: settings.update({"package.local.repair.exclude": f"libother{number}.so"}),
        lambda number: (shutil.rmtree(stack.root / ".wheelyard"), settings.update({"package.local.rename": "other"})),
    ]
    random.Random(1).shuffle(edits)
    actions = set()
    for number, edit in enumerate(edits, 1):
        edit(number)
        plan = plan_then_run(stack, *(f"--set={key}={value}" for key, value in settings.items()))
        actions |= {(step["stage"], step["action"]) for step in plan.values()}
    assert actions >= {(stage, action) for stage in ("build", "repair") for action in ("run", "reuse", "share")}
    assert actions >= {("test", "run"), ("test", "reuse")}
