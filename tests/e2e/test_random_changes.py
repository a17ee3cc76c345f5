"""A run with caches gives what a run without them gives, whatever has happened to the stack."""

import pytest
from support.random_changes import ChangingStack


def test_a_cached_run_equals_a_fresh_one_after_each_change(tmp_path):
    stack = ChangingStack(tmp_path, seed=1)
    for change in (stack.save_unchanged, stack.edit_during_a_run, stack.move_to_new_machine, stack.kill_a_run):
        stack.step(change)
    for _ in range(20):
        stack.step()
    assert stack.counts["needless rebuilds"] == 0, stack.history
    assert min(stack.counts[name] for name in ("builds reused", "builds needed", "test passes reused")) >= 3


def test_the_comparison_fails_if_an_input_is_not_in_the_key(tmp_path):
    stack = ChangingStack(tmp_path, seed=1)
    stack.step(stack.save_unchanged)
    stack.change_input("hidden")
    with pytest.raises(AssertionError, match="the caches changed the result"):
        stack.step(stack.save_unchanged)
