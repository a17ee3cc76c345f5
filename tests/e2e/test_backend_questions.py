"""How often the real setuptools runs setup.py, and that the build gets the right version all the same."""

import importlib.metadata
import re
from pathlib import Path

import pytest
from support.stacks import commit_all, write
from support.stand_ins import Yard, index_wheel


def extension(tmp_path, first="", more=""):
    """Another program reads its version from a file."""
    yard = Yard(tmp_path)
    setuptools = importlib.metadata.distribution("setuptools")
    files = {str(file): Path(file.locate()) for file in setuptools.files if file.suffix != ".pyc"}
    files = {name: path for name, path in files.items() if not name.startswith("setuptools-") or "entry_p" in name}
    index_wheel(yard.index, "setuptools", setuptools.version, files)
    index_wheel(yard.index, "helper", "1.0")
    setup = f"""
        import os, setuptools, subprocess, sys
        print("command:", sys.argv[1], os.environ.get("BUILD_VERSION"))
        version = subprocess.check_output(["cat", "number"], text=True) + ".post1" * os.path.exists("respun")
        {first}
        setuptools.setup(name="ext", version=version, package_dir={{"": "src"}}, py_modules=["ext"], {more})
    """
    write(yard.folder / "ext/setup.py", setup)
    write(yard.folder / "ext/number", "2.5")
    write(yard.folder / "ext/src/ext.py", "# first")
    yard.write("package.ext = { path = 'ext', local-version = 'cpu', test.enabled = false }")
    return yard


def build(yard, *flags):
    """The commands that setup.py ran, and the version that the last was given."""
    yard.run("--stage=build", *flags)
    runs = re.findall(r"^command: (\w+) (.*)", yard.log("ext/build"), re.M)
    return " ".join(command for command, _ in runs), runs[-1][1]


def test_the_answer_counts_until_something_that_it_came_from_changes(tmp_path):
    yard = extension(tmp_path)
    # As in an sdist. Neither may be taken for the answer.
    for stale in ("src/ext.egg-info", "vendor/other.egg-info"):
        write(yard.folder / "ext" / stale / "PKG-INFO", "Metadata-Version: 2.1\nName: ext\nVersion: 0.1\n")
    assert build(yard) == ("egg_info bdist_wheel", "2.5+cpu")
    write(yard.folder / "ext/src/ext.py", "# edited")
    assert build(yard) == ("bdist_wheel", "2.5+cpu")
    assert build(yard, "--fresh") == ("egg_info bdist_wheel", "2.5+cpu")
    write(yard.folder / "ext/number", "2.6")
    assert build(yard) == ("egg_info bdist_wheel", "2.6+cpu")
    write(yard.folder / "ext/respun", "")
    assert build(yard) == ("egg_info bdist_wheel", "2.6.post1+cpu")
    assert build(yard, "--set=env.OTHER=1")[0] == "egg_info bdist_wheel"


@pytest.mark.parametrize(
    ("first", "more", "commands"),
    [
        ("", "setup_requires=['helper']", "egg_info dist_info bdist_wheel"),
        ("open('src/made.py', 'w').close()", "", "egg_info bdist_wheel"),
        ("subprocess.run(['git', 'rev-parse', 'HEAD'], check=True)", "", "egg_info bdist_wheel"),
    ],
    ids=["requires", "writes", "git"],
)
def test_no_answer_is_kept_of_a_setup_py_that_does_more(tmp_path, first, more, commands):
    yard = extension(tmp_path, first, more)
    commit_all(yard.folder / "ext")
    build(yard)
    write(yard.folder / "ext/src/ext.py", "# edited")
    assert build(yard) == (commands, "2.5+cpu")
