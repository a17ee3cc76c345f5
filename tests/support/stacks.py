"""Small stacks for tests of `wheelyard run`. Their packages need nothing from an index."""

import json
import os
import shutil
import sys
import textwrap
from pathlib import Path

from support.programs import conda_environment, run, wheelyard

PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"
OTHER_PYTHON = "3.13" if PYTHON == "3.12" else "3.12"
PLATFORM = f"manylinux_{os.uname().machine}"


def cell(variant="", python=PYTHON):
    return f"cp{python.replace('.', '')}-{PLATFORM}" + (f"-{variant}" if variant else "")


def path_with_other_python():
    prefix = conda_environment(f"python{OTHER_PYTHON}", f"python={OTHER_PYTHON}")
    return f"{os.environ['PATH']}:{prefix}/bin"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def shared_library(path, code, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-xnone", f"-Wl,-soname,{path.name}", "-o", path, *flags, input=code)
    return path


def git(folder, *arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always"]
    return run("git", *settings, *arguments, cwd=folder, env={"GIT_CONFIG_GLOBAL": "/dev/null"}).stdout.strip()


def commit_all(folder, message="change"):
    """Commits the folder, which becomes a repository if it is none, and returns the commit."""
    if not Path(folder, ".git").exists():
        git(folder, "init", "--quiet", "--initial-branch", "main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Stack:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = {}

    def file(self, text):
        write(self.root / "wheelyard.toml", "format = 1\n" + textwrap.dedent(text))
        return self

    def package(self, name, init="", script="", kind="pure", version="1.0", requires=(), build_requires=(), **options):
        """Writes a package's source. Its module's __init__.py is `init`; `script` runs in the source at each build.

        Options: `folder`; `version_variable`, which the back end takes the version from if it is set; `dynamic`, which
        keeps the version out of pyproject.toml.
        """
        folder = options.get("folder", self.root / name)
        stated = 'dynamic = ["version"]' if options.get("dynamic") else f'version = "{version}"'
        write(
            folder / "pyproject.toml",
            f"""\
            [build-system]
            requires = {json.dumps(list(build_requires))}
            build-backend = "tiny_backend"
            backend-path = ["."]

            [project]
            name = "{name}"
            {stated}
            """,
        )
        shutil.copy(Path(__file__).with_name("tiny_backend.py"), folder)
        recipe = {"name": name, "version": version, "kind": kind, "requires": list(requires), "script": script}
        write(folder / "recipe.json", json.dumps({**recipe, "version_variable": options.get("version_variable", "-")}))
        write(folder / "files" / name.replace("-", "_") / "__init__.py", init)
        return folder

    def native_package(self, name, code, flags="", kind="native", **options):
        """A package that ships lib<name>.so, compiled from C, and loads it as `<name>.lib`."""
        library = f"lib{name}.so"
        script = f"gcc -shared -fPIC code.c -Wl,-soname,{library} -o files/{name}/{library} {flags}"
        init = f"import ctypes, os\nlib = ctypes.CDLL(os.path.join(os.path.dirname(__file__), '{library}'))\n"
        folder = self.package(name, init, script, kind, **options)
        write(folder / "code.c", code)
        return folder

    def wheelyard(self, *arguments, env=None, **options):
        return wheelyard(*arguments, cwd=self.root, env={**self.env, **(env or {})}, **options)

    def run(self, *arguments, **options):
        return self.wheelyard("run", *arguments, **options)

    def plan(self, *arguments, **options):
        """The planned steps by id."""
        plan = json.loads(self.wheelyard("plan", "--json", *arguments, **options).stdout)
        return {step["id"]: step for step in plan["steps"]}

    @property
    def record(self):
        return json.loads((self.root / ".wheelyard/run.json").read_text())

    def step(self, name, in_cell=None):
        """The last run's step, as in "a/build"."""
        (step,) = (step for step in self.record["steps"] if step["id"] == f"{in_cell or cell()}/{name}")
        return step

    def log(self, name, in_cell=None):
        return (self.root / self.step(name, in_cell)["log"]).read_text()

    def did(self, stage="build"):
        """The packages for which the last run really did this stage, with repeats."""
        steps = (step for step in self.record["steps"] if step["stage"] == stage)
        return sorted(step["package"] for step in steps if step["started_ms"] and not step["reused"])

    def wheels(self, variant=""):
        return sorted(path.name for path in (self.root / "wheelhouse" / variant).glob("*.whl"))

    def wheel(self, project, variant=""):
        (path,) = (self.root / "wheelhouse" / variant).rglob(f"{project}-*.whl")
        return path

    def cached(self):
        listing = json.loads(self.wheelyard("cache", "list", "--json").stdout)
        return sorted((entry["package"], entry["stage"]) for entry in listing["wheels"])
