"""Killing a run at seeded moments. Where a kill lands varies with the machine; what must hold after it does not."""

import random
import subprocess
import sys
import time

from support.programs import PROGRAM, run
from support.stacks import Stack, write


def kill_at_seeded_points(folder, count):
    stack = Stack(folder / "stack")
    stack.native_package("a", "int a(void) { return 1; }")
    stack.package("b", "import a")
    stack.file('package.a.path = "a"\npackage.b = { path = "b", needs = ["a"], test.imports = ["b"] }')
    start = time.monotonic()
    stack.run()
    duration = time.monotonic() - start

    moments = random.Random(9)
    for round_number in range(count):
        write(stack.root / "a/code.c", f"int a(void) {{ return {round_number}; }}")
        process = subprocess.Popen(
            [PROGRAM, "run"], cwd=stack.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        time.sleep(moments.uniform(0, duration))
        process.kill()
        process.wait()

        stack.run()
        target = folder / f"installed-{round_number}"
        run(
            "uv",
            "pip",
            "install",
            "--no-cache",
            "--index-url",
            (stack.root / "wheelhouse").as_uri(),
            "--target",
            target,
            "b",
        )
        assert run(sys.executable, "-c", "import b; print(b.a.lib.a())", cwd=target).stdout == f"{round_number}\n"
        assert [
            path for path in (stack.root / ".wheelyard/work").rglob("*") if path.is_file() and path.suffix != ".passed"
        ] == []
