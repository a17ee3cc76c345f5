"""Makes random changes to a small stack, and after each compares a run that uses the caches with `run --fresh`.

`PYTHONPATH=tests python -m support.random_changes SEED CHANGES` makes a long run, and prints its counts.

Each build writes all that it reads into its wheel. Every input has three values, so earlier states come back, and the
caches are hit often.
"""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from support.programs import PROGRAM
from support.stacks import Stack, write
from support.wheels import make_wheel, members

VALUES = ("a", "b", "c")
ACTIONS = {"": "run", "cache": "reuse", "shared-cache": "reuse", "cell": "share"}

# The files that hold a value, by what they stand for. Paths are relative to the stack's folder.
FILES = {
    "source of up": "up/value",
    "source of p": "p/value",
    "readme of p": "p/README",
    "header in the stack's folder": "include/value.h",
    "script": "scripts/word.sh",
    "script's sibling": "scripts/sibling.sh",
    "activation's sibling": "activation/more.sh",
    "header on the machine": "../machine/include/value.h",
    "target of a link in the source": "../machine/linked",
    "file in the SDK": "../machine/sdk-a/value",
    "compiler": "../machine/bin/gfortran",
}
FORMS = {
    "script": '. "$(dirname "$0")/sibling.sh"; echo {} $SIBLING > word',
    "script's sibling": "SIBLING={}",
    "activation's sibling": "export ACTIVATED={}",
    "compiler": '#!/bin/sh\n[ "$1" = --version ] && echo 1.0 || echo {}',
}
SETTINGS = {
    "variable": VALUES,
    "user": VALUES,
    "passed variable": VALUES,
    "hidden": VALUES,
    "config setting": VALUES,
    "sdk link": VALUES,
    "build requirement": VALUES,
    "needs": ("needs", "build-needs", "run-needs", ""),
    "variants": ((), (), ("cpu",), ("cpu", "gpu")),
    "inputs": (False, True),
    "test": ("passes", "fails on c", "fails on a"),
    "build": ("passes", "passes", "passes", "fails on c"),
    "version": ("1.0", "2.0"),
}

# A step inherits the variables XDG_*, and they are in no key. Through them a build edits files during a run.
UP_SCRIPT = """
eval "$XDG_BEFORE_UP"
echo $(cat value "$SDK_HOME/value") $(basename "$(realpath "$SDK_HOME")") $DEVICE $ACTIVATED $(gfortran) > files/up/seen
eval "$XDG_AFTER_UP"
"""
P_SCRIPT = """
eval "$XDG_BEFORE_P"
echo $(cat value word link "$CPATH/value.h" "$MACHINE/value.h" "$SITE/up/seen" "$SITE/helper.py" 2>&-) > files/p/seen
echo $V $WHO $PASSED $XDG_HIDDEN $CONFIG_SETTINGS $(gfortran) >> files/p/seen
eval "$XDG_AFTER_P"
[ "$FAILS_ON" != "$(cat "$CPATH/value.h")" ]
"""
P_MODULE = "import os\nseen = open(os.path.join(__path__[0], 'seen')).read()"
# As `if torch.version.cuda:` does in a setup.py.
NATIVE_BESIDE_GPU = """
_up = Path(sysconfig.get_path("purelib"), "up/seen")
if _up.exists() and "gpu" in _up.read_text():
    os.environ["WHEEL_KIND"] = "native"
"""


class ChangingStack:
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.folder = folder
        self.machine = folder / "machine"
        self.stack = Stack(folder / "checkout-0")
        self.state = dict.fromkeys(FILES, "a") | {name: values[0] for name, values in SETTINGS.items()}
        self.names = [name for name in self.state if name != "hidden"]  # it is in no key
        self.built = set()  # the builds that the caches must have
        self.counts = Counter()
        self.history = []

        self.stack.package("up", script=UP_SCRIPT)
        with open(self.stack.package("p", P_MODULE, P_SCRIPT) / "tiny_backend.py", "a") as backend:
            backend.write(NATIVE_BESIDE_GPU)
        (self.stack.root / "p/link").symlink_to(self.machine / "linked")
        write(self.stack.root / "activation/env.sh", '. "$(dirname "${BASH_SOURCE[0]}")/more.sh"')
        for value in VALUES:
            write(self.machine / f"sdk-{value}/value", "a\n")
        for name in (*FILES, "sdk link", "build requirement"):
            self.apply(name)
        (self.machine / "bin/gfortran").chmod(0o755)
        # The machine has no other compiler, because asking each for its version would take a third of the time.
        for name in ("sh", "bash", "env", "cat", "ln", "mkdir", "dirname", "basename", "realpath", "git", "uv"):
            (self.machine / "bin" / name).symlink_to(shutil.which(name))
        (self.machine / "bin/python3").symlink_to(Path(sys.executable).resolve())

    def command_to_set(self, name, value):
        if name == "sdk link":
            return f"ln -sfn sdk-{value} {self.machine}/sdk"
        path = os.path.normpath(self.stack.root / FILES[name])
        return f"mkdir -p {os.path.dirname(path)}; echo {shlex.quote(FORMS.get(name, '{}').format(value))} > {path}"

    def apply(self, name):
        if name in FILES or name == "sdk link":
            subprocess.run(["bash", "-ec", self.command_to_set(name, self.state[name])], check=True)
        elif name == "build requirement":
            make_wheel(self.machine, {"helper.py": self.state[name] + "\n"}, "helper", tag="py3-none-any")
        state = self.state
        inputs = ["value", "link", "files", "*.py", "*.json", "{root}/include", "{root}/scripts"]
        refused = state["test"].removeprefix("fails on ")
        self.stack.file(f"""
            {f"matrix.variant = {list(state['variants'])}" * bool(state["variants"])}
            local-version = "{{variant}}"
            cache.shared = "{self.folder}/shared"
            [package.up]
            path = "up"
            version = "{state["version"]}"
            activate = ["activation/env.sh"]
            env = {{ SDK_HOME = "{self.machine}/sdk", DEVICE = "{{variant}}" }}
            test.enabled = false
            [package.p]
            path = "p"
            {f'{state["needs"]} = ["up"]' * bool(state["needs"])}
            pass-env = ["PASSED"]
            test.command = '''python -c 'import p; assert p.seen[0] != "{refused}"' '''
            [package.p.build]
            {f"inputs = {inputs}" * state["inputs"]}
            before = 'sh "{{root}}"/scripts/word.sh'
            requires = ["{self.machine}/helper-1.0-py3-none-any.whl"]
            config-settings.value = "{state["config setting"]}"
            [package.p.build.env]
            V = "{state["variable"]}"
            WHO = "$USER"
            CPATH = "{{root}}/include"
            MACHINE = "{self.machine}/include"
            FAILS_ON = "{state["build"].removeprefix("fails on ")}"
        """)
        self.stack.env = {
            "WHEELYARD_CACHE_DIR": self.folder / "cache",
            "UV_CACHE_DIR": self.folder / "uv",
            "PIP_NO_INDEX": "1",
            "PATH": self.machine / "bin",
            "USER": state["user"],
            "PASSED": state["passed variable"],
            "XDG_HIDDEN": state["hidden"],
        }

    def another_value(self, name):
        return self.random.choice([value for value in SETTINGS.get(name, VALUES) if value != self.state[name]])

    def change_input(self, name=None):
        name = name or self.random.choice(self.names)
        self.earlier = (name, self.state[name])
        self.state[name] = self.another_value(name)
        self.apply(name)
        return f"{name} = {self.state[name]}"

    def take_back(self):
        if not hasattr(self, "earlier"):
            return self.change_input()
        name, value = self.earlier
        self.state[name] = value
        self.apply(name)
        return f"{name} is {value} again"

    def save_unchanged(self):
        self.apply(name := self.random.choice(list(FILES)))
        return f"{name} is saved unchanged"

    def move_to_new_machine(self):
        """Only the shared cache is left, and the checkout has another path."""
        for folder in (self.folder / "cache", self.stack.root / ".wheelyard", self.stack.root / "wheelhouse"):
            shutil.rmtree(folder, ignore_errors=True)
        self.stack.root = self.stack.root.rename(self.folder / f"checkout-{len(self.history) + 1}")
        return "a new machine"

    def clean_package(self):
        name = self.random.choice(["up", "p"])
        self.stack.wheelyard("cache", "clean", name)
        self.built = {build for build in self.built if build[0] != name}
        return f"cache clean {name}"

    def kill_a_run(self):
        change = self.change_input(self.random.choice(["source of up", "source of p", "compiler"]))
        variables = {name: str(value) for name, value in {**os.environ, **self.stack.env}.items()}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([PROGRAM, "run", "-k"], cwd=self.stack.root, env=variables, **quiet) as process:
            time.sleep(self.random.uniform(0, 0.7))
            process.kill()
        return f"{change}, and a run is killed"

    def edit_during_a_run(self):
        """A build makes the edit, and it is taken back in a build or after the run."""
        change = self.change_input("compiler")
        name = self.random.choice([*FILES, "sdk link"])
        moments = ["XDG_BEFORE_UP", "XDG_AFTER_UP", "XDG_BEFORE_P", "XDG_AFTER_P", "after the run"]
        edit, undo = sorted(self.random.sample(moments, 2), key=moments.index)
        hooks = {edit: self.command_to_set(name, self.another_value(name))}
        if undo != moments[-1]:
            hooks[undo] = self.command_to_set(name, self.state[name])
        self.stack.run("-k", env=hooks, code=None)
        self.apply(name)
        return f"{change}, and {name} is edited from {edit} to {undo}"

    def outcome(self, *flags):
        """Plans and runs. Returns the exit code, each step's state and each wheel's content."""
        plan = self.stack.plan(*flags)
        code = self.stack.run("-k", *flags, code=None).returncode
        record = self.stack.record
        wheels, digests = {}, {}
        for step in record["steps"]:
            if step["stage"] == "repair" and step["state"] == "passed":
                folder = self.stack.root / ".wheelyard/handover" / step["cell"] / step["package"]
                (wheel,) = folder.glob("*.whl")
                wheels[step["cell"], step["package"]] = (wheel.name, members(wheel))
                digests[step["cell"], step["package"]] = json.loads((folder / "wheel.json").read_text())["identity"]
        for step in record["steps"]:
            if step["stage"] in ("build", "repair", "test") and step["state"] in ("passed", "failed"):
                self.compare_with_plan(step, plan)
            self.counts["test passes reused"] += step["stage"] == "test" and bool(step["reused"])
            if step["stage"] == "build" and (step["cell"], step["package"]) in wheels:
                self.count_build(step, wheels, digests, is_fresh=bool(flags))
        return code, {step["id"]: step["state"] for step in record["steps"]}, wheels

    def compare_with_plan(self, step, plan):
        planned, done = plan[step["id"]], ACTIONS[step["reused"]]
        if planned["action"] == done:
            self.counts["steps that plan predicted"] += 1
            return
        # Only a build or a repair shows which bytes and which tag it gives, and so what follows from those.
        earlier = [plan[name] for name in planned["needs"] + planned["after"]]
        if step["stage"] == "test":
            earlier = [other for other in plan.values() if other["stage"] == "repair" and other["cell"] == step["cell"]]
        is_open = planned["unresolved"] or any(other["action"] != "reuse" for other in earlier)
        assert is_open and planned["action"] != "reuse", f"{step['id']}: planned {planned}, but it was {done}"
        self.counts["steps that depended on a wheel not yet made"] += 1

    def count_build(self, step, wheels, digests, is_fresh):
        package, state = step["package"], self.state
        seen = wheels[step["cell"], package][1][f"{package}/seen"]
        if package == "up":
            # A folder counts as a whole, and the variant is in the version.
            build = (package, step["cell"], seen, state["version"])
        else:
            need = digests.get((step["cell"], "up")) if state["needs"] in ("needs", "build-needs") else None
            unread = (state["inputs"], state["inputs"] or state["readme of p"], state["build"])
            build = (package, step["cell"], seen, need, unread)
        if not is_fresh:
            self.counts["builds reused" if step["reused"] else "builds needed"] += 1
            if not step["reused"] and build in self.built:
                self.counts.update({"builds needed": -1, "needless rebuilds": 1})
                self.history.append(f"needless: {step['id']}: {step['reasons']}")
        if step["reused"] != "cell":
            self.built.add(build)

    def step(self, change=None):
        changes = {
            self.change_input: 12,
            self.take_back: 3,
            self.save_unchanged: 1,
            self.move_to_new_machine: 1,
            self.clean_package: 1,
            self.kill_a_run: 1,
            self.edit_during_a_run: 3,
        }
        change = change or self.random.choices(list(changes), list(changes.values()))[0]
        self.history.append(change())
        self.counts.update(["changes", change.__name__.replace("_", " ")])
        try:
            cached, fresh = self.outcome(), self.outcome("--fresh")
            assert cached == fresh, f"the caches changed the result:\n{cached}\n{fresh}"
            assert all(step["reused"] in ("", "cell") for step in self.stack.record["steps"])
        except AssertionError as error:
            raise AssertionError(f"{error}\nafter:\n" + "\n".join(self.history[-8:])) from error
        self.counts["runs that failed alike"] += cached[0] != 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        changing = ChangingStack(Path(temporary), int(sys.argv[1]))
        try:
            for _ in range(int(sys.argv[2])):
                changing.step()
        finally:
            print(*(line for line in changing.history if line.startswith("needless")), sep="\n")
            print(*(f"{count:6} {name}" for name, count in sorted(changing.counts.items())), sep="\n")
