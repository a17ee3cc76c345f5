"""What GitHub's runners do to a job, done here to the commands of the generated workflows."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.indexes import pure_wheel
from support.programs import PROGRAM, run
from support.stacks import PYTHON, Stack, cell, is_running, shared_library, write
from support.web import Server, wait_until
from support.workflows import generate

CORE = 'package.core.path = "core"\n'
LOCK = ".wheelyard/ci/wheelyard.lock"


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.package("core")
    return stack


def scripts_of(stack, job):
    steps = generate(stack.root)["wheels-cell"]["jobs"][job]["steps"]
    return [step["run"] for step in steps if "run" in step and step["name"] != "Install wheelyard"]


def job_variables(**more):
    return {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "CELL": cell(), **more}


def start_stubborn_build(stack, tmp_path):
    """Starts the build job's step as the runner does. Returns it, and the id of a process that ignores SIGTERM."""
    note = tmp_path / "pid"
    stack.file(CORE + f"""build.before = 'trap "" TERM INT; echo $$ > {note}; sleep 600'""")
    script = write(tmp_path / "step.sh", scripts_of(stack, "build")[0] + "\n")
    stack.wheelyard("lock", "-o", LOCK)
    variables = job_variables(RUNNER_TRACKING_ID=str(tmp_path))
    step = subprocess.Popen(["bash", "-eo", "pipefail", script], cwd=stack.root, env=variables)
    wait_until(lambda: note.read_text().strip(), step)
    return step, int(note.read_text())


def test_a_cancelled_job_stops_its_build_and_leaves_a_record(stack, tmp_path):
    step, build = start_stubborn_build(stack, tmp_path)
    step.send_signal(signal.SIGINT)
    assert step.wait(timeout=120) == 130
    assert not is_running(build) and stack.step("core/build")["state"] == "interrupted"


def test_the_runners_sweep_finds_a_build_and_spares_what_cleans_up(stack, tmp_path):
    def is_tracked(pid):
        return f"RUNNER_TRACKING_ID={tmp_path}\0".encode() in Path(f"/proc/{pid}/environ").read_bytes()

    step, build = start_stubborn_build(stack, tmp_path)
    with step:
        children = run("ps", "-o", "pid=,args=", "--ppid", step.pid).stdout.splitlines()
        (reaper,) = (line.split()[0] for line in children if line.split()[1:] == ["/bin/sh"])
        tracked = is_tracked(build), is_tracked(reaper)
        step.kill()
    assert tracked == (True, False)


def test_the_runners_id_is_in_no_key(stack):
    stack.file(CORE)
    for job in "12":
        stack.run(env={"RUNNER_TRACKING_ID": job})
    assert stack.did("build") == stack.did("test") == []


def test_a_kept_file_gets_a_name_that_an_artifact_can_have(stack):
    stack.file(CORE + """test = { command = 'mkdir "a|b"; touch "a|b/12:00?.txt"', artifacts = ["*/*.txt"] }""").run()
    (kept,) = stack.step("core/test")["artifacts"]
    assert kept.endswith("/a%7Cb/12%3A00%3F.txt") and (stack.root / kept).exists()


def test_a_fetched_wheel_is_not_handed_over_but_fetched_again(stack, tmp_path):
    base = pure_wheel(tmp_path / "served", "base", "1")
    stack.package("core", "import base")
    with Server(lambda request: (200, base.read_bytes())) as server:
        stack.file(CORE + f'package.core.needs = ["base"]\npackage.base.wheel = "{server.url}/{base.name}"')
        stack.wheelyard("lock", "-o", LOCK)
        for script in scripts_of(stack, "build"):
            run("bash", "-ec", script, cwd=stack.root, env=job_variables())
        assert [path.parent.name for path in stack.root.glob(".wheelyard/handover/*/*/*.whl")] == ["core"]

        (test,) = scripts_of(stack, "test")
        for name, content, code in (("changed", "# other", 1), ("same", "", 0)):
            pure_wheel(base.parent, "base", "1", content=content)
            other = job_variables(WHEELYARD_CACHE_DIR=tmp_path / name)
            run("bash", "-ec", test, cwd=stack.root, env=other, code=code)
    assert stack.step("core/test")["state"] == "passed"


def test_a_python_that_needs_its_lib_on_the_library_path(stack, tmp_path):
    prefix, real = tmp_path / "python", Path(sys._base_executable).resolve()
    library = shared_library(prefix / "lib/libpython-part.so", "int part;")
    (prefix / f"lib/python{PYTHON}").symlink_to(Path(os.__file__).parent)
    (prefix / "bin").mkdir()
    python = shutil.copy(real, prefix / f"bin/python{PYTHON}")
    run("patchelf", "--add-needed", library.name, python)
    run(python, "-V", code=127)
    stack.file(f"""{CORE}
        matrix.python = ["{PYTHON}"]
        build.setup = ["python -V"]
        test.command = 'test "$LD_LIBRARY_PATH" = {library.parent}'
    """)
    stack.run(env={"PATH": f"{prefix}/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": f"{tmp_path}:{library.parent}"})
    assert f"at {python}" in stack.log("core/test")


def test_a_variant_that_was_never_published_does_not_break_last_green(stack, tmp_path):
    site = tmp_path / "site"
    text = CORE + 'matrix.variant = ["a", "b"]\n[publish.out]\n'
    stack.file(text + f'to = "{site}/{{variant}}"').run("--publish", "--only", "*-a")
    shutil.rmtree(stack.root / ".wheelyard")

    def as_cloudfront(request):
        file = site / request.path[1:]
        return (200, file.read_bytes()) if file.exists() else (403, "")

    with Server(lambda request: (403, "")) as bucket, Server(as_cloudfront) as web:
        stack.file(text + f'to = "s3://b/{{variant}}"\nendpoint = "{bucket.url}"\nurl = "{web.url}/{{variant}}"')
        stack.env |= {"AWS_CONFIG_FILE": "/dev/null", "AWS_SHARED_CREDENTIALS_FILE": "/dev/null"}
        assert "b/_wheelyard/state.json answered 403" in stack.wheelyard("lock", "--lock", "last-green").stderr
        shutil.rmtree(site / "a/_wheelyard/locks")
        assert "403 Forbidden" in stack.wheelyard("lock", "--lock", "last-green", code=1).stderr


def test_a_module_that_names_no_libc_gets_the_cells(stack):
    script = "gcc -shared -fPIC -nostdlib code.c -o files/core/native.abi3.so"
    write(stack.package("core", script=script, kind="native") / "code.c", "void *PyInit_native(void) { return 0; }")
    stack.file(CORE + "test.enabled = false").run()
    assert "manylinux" in stack.wheel("core").name
