"""The commands of the guides in docs/."""

import os
import re
import shlex

import pytest
from support.programs import PROGRAM, ROOT, run, wheelyard
from support.stacks import cell

MARK = "--- end of block ---"


def blocks_of(page):
    return re.findall(r"^ *```(\w+)\n(.*?)^ *```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_tutorial_does_what_it_says(tmp_path):
    """Its sh blocks run in one shell. Each line of a text block is in the output before it; `...` is any text."""
    steps = []
    for language, text in blocks_of("tutorial.md"):
        if language == "sh":
            steps.append((text, []))
        else:
            steps[-1][1].extend(filter(None, text.replace("cp311-manylinux_x86_64", cell()).splitlines()))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/wheelyard").symlink_to(PROGRAM)
    script = "exec 2>&1\n" + "".join(f"{commands}echo '{MARK}'\n" for commands, _ in steps)
    result = run("bash", "-euc", script, cwd=tmp_path, env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})

    outputs = result.stdout.split(MARK)[:-1]
    assert len(outputs) == len(steps) and sum(len(lines) for _, lines in steps) > 10
    for number, (commands, lines) in enumerate(steps):
        pattern = r"[\s\S]*".join(".*".join(map(re.escape, line.split("..."))) for line in lines)
        assert re.search(pattern, outputs[number]), f"{commands}\nprinted\n{outputs[number]}"


@pytest.mark.parametrize("page", ["migrating.md", "nightly-backend.md"])
def test_the_commands_of_a_guide_parse(page):
    lines = [line for language, text in blocks_of(page) if language == "sh" for line in text.splitlines()]
    commands = [words for line in lines if "wheelyard" in (words := shlex.split(line, comments=True))]
    assert len(commands) > 5
    for words in commands:
        wheelyard("--parse-only", *words[words.index("wheelyard") + 1 :])
