"""The flags that the stack commands share, where they meet a lock or the current folder."""

import json

import pytest
from support.programs import wheelyard
from support.stacks import Stack, commit_all


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.first = commit_all(stack.package("a", folder=tmp_path / "upstream"))
    stack.file('secrets = "TOKEN"\npackage.a = { git = "../upstream", ref = "main" }')
    return stack


def test_a_lock_carries_the_flags_that_made_it(stack):
    stack.wheelyard("lock", "--channel", "nightly", "--set", "matrix.variant=x,y")
    plan = json.loads(stack.wheelyard("plan", "--json", "--lock", "wheelyard.lock").stdout)
    assert plan["channel"] == "nightly"
    assert [cell["id"].rsplit("-")[-1] for cell in plan["cells"]] == ["x", "y"]
    assert "channel nightly" in stack.wheelyard("plan", "--lock", "wheelyard.lock", "--channel", "dev", code=2).stderr


def test_source_beside_a_lock_looks_the_package_up_afresh(stack):
    stack.wheelyard("lock")
    second = commit_all(stack.package("a", "# later", folder=stack.root.parent / "upstream"))
    stack.wheelyard("lock", "--lock", "wheelyard.lock", "-o", "same.lock")
    stack.wheelyard("lock", "--lock", "wheelyard.lock", "--source", "a=main", "-o", "fresh.lock")
    assert (stack.root / "same.lock").read_text() == (stack.root / "wheelyard.lock").read_text()
    assert stack.first in (stack.root / "same.lock").read_text()
    assert second in (stack.root / "fresh.lock").read_text()


def test_a_path_in_source_is_from_the_current_folder(stack, tmp_path):
    wheelyard("lock", "-f", "stack", "--source", "a=./upstream", "-o", "made.lock", cwd=tmp_path)
    assert json.loads((tmp_path / "made.lock").read_text())["source"] == ["a=./../upstream"]


def test_a_secret_in_a_flag_is_refused(stack):
    stderr = stack.wheelyard(
        "lock", "--set", "env.URL=x?t=made-up-value", env={"TOKEN": "made-up-value"}, code=2
    ).stderr
    assert "the secret TOKEN" in stderr
    assert "made-up-value" not in stderr
    assert not (stack.root / "wheelyard.lock").exists()
