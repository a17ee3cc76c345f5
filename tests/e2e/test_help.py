"""--help, --version, and the pages that are made from the program."""

import re
import shlex

import pytest
import tomli
from support.programs import PROGRAM, ROOT, wheelyard

from tools.reference import all_help, generated_files, section


def arguments_of(example):
    """The words that wheelyard gets, without the shell's variables, redirections and `source <(...)`."""
    words = shlex.split(re.sub(r"^source <\((.*)\)$", r"\1", example).split(" >")[0])
    return words[words.index("wheelyard") + 1 :]


def test_the_version_is_that_of_pyproject():
    version = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert wheelyard("--version").stdout == wheelyard("-V").stdout == f"wheelyard {version}\n"


def test_every_command_has_examples_that_parse():
    helps = all_help(PROGRAM)
    assert {"wheelyard run", "wheelyard index rollback", "wheelyard cache clean"} <= set(helps)
    for name, text in helps.items():
        examples = section(text, "Examples")
        assert examples, f"`{name} --help` has no examples"
        for example in examples:
            assert name in example
            wheelyard("--parse-only", *arguments_of(example))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rnu", "did you mean run?"),
        ("index prun", "did you mean prune? Or see `wheelyard index --help`"),
        ("run --keep-gone", "did you mean --keep-going? Or see `wheelyard run --help`"),
        ("index prune folder", "--keep is required"),
        ("run --channel weekly", "choose from dev, nightly, release"),
    ],
)
def test_a_line_that_does_not_parse(line, message):
    assert message in wheelyard("--parse-only", *line.split(), code=2).stderr


def test_no_command_prints_the_help():
    assert wheelyard().stdout == wheelyard("-h").stdout
    assert "Usage: wheelyard index promote INDEX SELECTOR... --to DEST" in wheelyard("index", "promote", "-h").stdout


def test_the_generated_pages_are_up_to_date():
    stale = [name for name, text in generated_files(PROGRAM).items() if (ROOT / name).read_text() != text]
    assert not stale, "run ./dev docs"
