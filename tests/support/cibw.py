"""Projects with cibuildwheel's settings, and what `wheelyard init` and the real cibuildwheel make of them."""

import json
import sys
import textwrap

import tomli
from cibuildwheel.selector import selector_matches

from support.programs import run, wheelyard
from support.stacks import write


def identifiers(folder, system, **variables):
    command = [sys.executable, "-m", "cibuildwheel", "--print-build-identifiers", "--platform", system]
    return run(*command, cwd=folder, env=variables).stdout.split()


def configure(folder, settings, project=""):
    text = f'[project]\nname = "a"\n{project}\n[tool.cibuildwheel]\n{textwrap.dedent(settings)}'
    return write(folder / "pyproject.toml", text.replace("[.", "[tool.cibuildwheel."))


class Carried:
    """The result of `init`, which `plan` must take without a warning."""

    def __init__(self, folder, *flags, env=None):
        result = json.loads(wheelyard("init", "--json", "--force", *flags, cwd=folder, env=env).stdout)
        self.text = (folder / "wheelyard.toml").read_text()
        self.file = tomli.loads(self.text)
        self.notes = [f"{note['option']}: {note['text']}" for note in result["notes"]]
        plan = wheelyard("plan", "--json", cwd=folder)
        assert plan.stderr == ""
        self.cells = [each["id"] for each in json.loads(plan.stdout)["cells"]]

    def settings(self, identifier):
        """By dotted key, with the layers applied."""

        def flat(table, prefix=""):
            for key, value in table.items():
                yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

        found = dict(flat(self.file["package"]["a"]))
        for override in self.file.get("override", []):
            if selector_matches(" ".join(as_list(override["select"])), identifier):
                found.update(flat(override))
        return found


def as_list(value):
    return value if isinstance(value, list) else [value]
