"""Completion, typed into real shells."""

import os
import pty
import subprocess

import pytest
from support.programs import PROGRAM, wheelyard
from support.stacks import write

from tools.reference import all_help, section

STACK = 'format = 1\nmatrix = { python = "3.12", platform = "win_amd64" }\npackage.%s.path = "."\n'
SETUPS = {
    "bash": "source <(wheelyard completion bash)",
    "zsh": "bindkey -e; autoload -U compinit; compinit -uD; source <(wheelyard completion zsh)",
    "zsh from fpath": "bindkey -e; wheelyard completion zsh > ~/_wheelyard; fpath=(~); "
    "fpath+=($(zsh -fc 'print $fpath')); autoload -U compinit; compinit -uD",
}
# What is typed before Tab, and the words after it. An @ is typed next, which shows whether a space was added.
CASES = {
    "bis": "bisect @",
    "index ro": "index rollback @",
    "-v run --kee": "-v run --keep-going @",
    "run --channel n": "run --channel nightly @",
    "run --channel=r": "run --channel=release @",
    "run --lock la": "run --lock last-green @",
    "run --lock oth": "run --lock other.toml @",
    "run --only cp": "run --only cp312-win_amd64 @",
    "run --only 'a b' --package k": "run --only a b --package kernels @",
    "run -f other.toml --source t": "run -f other.toml --source torch=@",
    "run --set build.compi": "run --set build.compiler-cache=@",
    "run --jobs oth": "run --jobs oth@",
    "repair first.whl dist/a": "repair first.whl dist/a b.whl @",
    "repair -w di": "repair -w dist/@",
    "repair --wheel-dir=di": "repair --wheel-dir=dist/@",
    "shell cp312-win_amd64 k": "shell cp312-win_amd64 kernels @",
}


def type_into(shell, keys, folder, home):
    """Types each line once the shell has shown its prompt, until the shell ends."""
    ours, theirs = pty.openpty()
    variables = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "HOME": str(home), "TERM": "dumb", "PS1": "ready? "}
    command = ["bash", "--norc", "-i"] if shell == "bash" else ["zsh", "-fi"]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        ["timeout", "120", "setsid", "--ctty", "--wait", *command], cwd=folder, env=variables, **streams
    ):
        os.close(theirs)
        for line in keys:
            screen = b""
            while not screen.rpartition(b"\n")[2].count(b"ready? "):
                screen += os.read(ours, 4096)
            os.write(ours, line.encode() + b"\r")
            while b"\n" not in os.read(ours, 1):
                pass
    os.close(ours)


@pytest.mark.parametrize("setup", SETUPS)
def test_tab_in_a_shell(tmp_path, setup):
    folder = tmp_path / "project"
    write(folder / "wheelyard.toml", STACK % "kernels")
    write(folder / "other.toml", STACK % "torch")
    write(folder / "dist/a b.whl", "")
    write(folder / "distinct", "")
    # Ctrl-A goes to the start of the line, where `note` turns the completed line into a record of its words.
    lines = [f"wheelyard {typed}\t@\x01note " for typed in CASES]
    start = [SETUPS[setup], 'note() { shift; echo "$*" >> ~/notes; }']
    type_into(setup.split()[0], [*start, *lines, "exit"], folder, tmp_path)
    assert dict(zip(CASES, (tmp_path / "notes").read_text().splitlines())) == CASES


def offers(line, **options):
    result = wheelyard("completion", "bash", "--line", line, **options)
    assert result.stderr == ""
    return [offer.split("\t")[0] for offer in result.stdout.splitlines()[1:]]


def test_every_command_and_flag_of_the_help_is_offered():
    for name, text in all_help(PROGRAM).items():
        commands = [line.split()[0] for line in section(text, "Commands")]
        assert not commands or offers(f"{name} ") == commands
        terms = " ".join(line.split("  ")[0] for line in section(text, "Options")).replace(",", "")
        flags = {word for word in terms.split() if word.startswith("--")}
        assert set(offers(f"{name} --")) == flags | {"--help", "--verbose"}


def test_a_missing_or_broken_stack_file_offers_nothing(tmp_path):
    assert offers("wheelyard run --package ", cwd=tmp_path) == []
    write(tmp_path / "wheelyard.toml", "[")
    assert offers("wheelyard run --only '", cwd=tmp_path) == []
