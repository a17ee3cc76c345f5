"""Writes what users store with this release into tests/compatibility/VERSION, for every later release to read.

    PYTHONPATH=tests python -m support.compatibility

The files that are there never change. They include no wheels: `inputs` and `Tour` make those again, byte for byte.
"""

import json
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

from support.indexes import index, publish, pure_wheel
from support.programs import ROOT, run, wheelyard
from support.stacks import cell, write
from support.stand_ins import Yard, git, index_wheel, project
from support.tour import Tour

FOLDER = ROOT / "tests/compatibility"
STACK_FILE = """
    [matrix]
    platform = ["manylinux_x86_64", "manylinux_aarch64"]
    python = ["3.11", "3.12", "3.13", "3.14"]
    variant = ["cpu", "xpu"]
    exclude = ["*_aarch64-xpu"]

    [variant.cpu]
    local-version = "cpu"

    [package.core]
    wheel = "../index/core-1.0-py3-none-any.whl"
    publish = true

    [package.notes]
    git = "../notes"
    ref = "main"
    place-in = "app:notes"

    [package.app]
    path = "app"
    needs = ["core"]
    publish = false
    test = { imports = ["app"], requires = ["tool"], command = "python -c 'import core, tool'" }

    [[override]]
    select = "*-xpu"
    package = "app"
    add-requires = ["runtime==1"]

    [[override]]
    select = "*-xpu"
    package = "core"
    wheel = "core"

    [publish.nightly]
    to = "../published"
    when = { channel = "nightly" }
"""


def inputs(folder):
    """Returns a Yard without its stack file, and the wheels that the index is made of, by publish."""
    yard = Yard(folder, {"WHEELYARD_CACHE_DIR": folder / "cache"})
    stored = {"compression": zipfile.ZIP_STORED}
    index_wheel(yard.index, "tool", "1.0", **stored)
    core = index_wheel(yard.index, "core", "1.0", **stored)
    facts = {"notes": "cat notes/text", "tool": "python -c 'import tool; print(tool.__version__)'"}
    project(yard.folder / "app", facts=facts, build_requires=["tool"])

    write(folder / "notes/text", "as locked")
    git(folder / "notes", "init", "--quiet", "--initial-branch", "main")
    git(folder / "notes", "add", "text")
    who = {"NAME": "Test", "EMAIL": "test@example.org", "DATE": "2026-01-01T00:00:00Z"}
    variables = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
    run("git", "commit", "-qm", "Notes", cwd=folder / "notes", env=variables | {"GIT_CONFIG_GLOBAL": "/dev/null"})

    stored["metadata"] = "Requires-Python: >=3.9\n"
    plugins = [pure_wheel(folder / "dist", "plug-in", f"{n}+cpu", "core==1.0", **stored) for n in (1, 2, 3, 4)]
    return yard, [core, *plugins]


def interface():
    """Each flag and each key of the stack file, as the reference pages list them. Tests keep those true."""
    names = set()
    for section in (ROOT / "docs/commands.md").read_text().split("\n#")[1:]:
        command = section.partition("\n")[0].lstrip("# ")
        flags = re.findall(r"^  (?:-\w, |    )?(--[\w-]+)", section, re.MULTILINE)
        names |= {command, *(f"{command} {flag}" for flag in flags)}
    rows = r"^\| `([\w.-]+)`(?: [¹²])? \| (boolean|integer|table|list|string|duration|size) \|"
    keys = re.findall(rows, (ROOT / "docs/stack-file.md").read_text(), re.MULTILINE)
    return sorted(names | {f"{key} = {kind}" for key, kind in keys})


def record(folder, target):
    yard, wheels = inputs(folder)
    published = folder / "published"
    yard.write(STACK_FILE).wheelyard("lock", "--channel", "nightly")
    yard.run("--lock", "wheelyard.lock", "--only", cell("cpu"), "--publish")
    for wheel in wheels[1:]:
        publish([wheel], published)
    index("prune", published, "--keep", "3")
    index("yank", published, wheels[-1].name, "--reason", "a fault")

    shutil.copytree(published, target / "index", ignore=shutil.ignore_patterns("*.whl"))
    for name in ("wheelyard.toml", "wheelyard.lock"):
        shutil.copy(yard.folder / name, target)
    write(target / "run.json", (yard.folder / ".wheelyard/run.json").read_text())
    write(target / "listing.json", json.dumps(index("list", published), indent=2) + "\n")
    write(target / "interface.txt", "\n".join(interface()) + "\n")


def record_tour(folder, target):
    tour = Tour(folder).visit_all()
    folders = {"handover": "handover", "passed": "stages/wheelhouse", "index": "published", "channel": "channel"}
    for name, place in folders.items():
        shutil.copytree(folder / place, target / name, ignore=shutil.ignore_patterns("*.whl", "*.conda", "*.zst"))
    for place in ("stages/wheelyard.lock", "stages/expected.json", "search.json"):
        write(target / Path(place).name, tour.portable((folder / place).read_text()))
    for name, text in tour.records.items():
        write(target / "records" / name / "run.json", tour.portable(text))
    listings = {
        "files": index("list", folder / "published"),
        "changes": index("list", folder / "published", "--history"),
    }
    write(target / "listings.json", json.dumps(listings, indent=2) + "\n")
    write(target / "exit-codes.json", json.dumps(tour.exit_codes, indent=2) + "\n")
    write(target / "facts.txt", "\n".join(sorted(tour.facts)) + "\n")


if __name__ == "__main__":
    release = FOLDER / wheelyard("--version").stdout.split()[1]
    for recorder, destination in ((record, release), (record_tour, release / "tour")):
        if not destination.exists():
            with tempfile.TemporaryDirectory(prefix="example-") as scratch:
                recorder(Path(scratch).resolve(), destination)
