"""The user's control of `check`: the names of rules, accepted findings, strictness and grouping."""

import json
import re
from pathlib import Path

import pytest
from support.native import binary_wheel, extension, library
from support.programs import wheelyard

MANUAL = Path(__file__).parents[2] / "docs/check.md"


def check(*arguments, code):
    return json.loads(wheelyard("check", "--json", *arguments, code=code).stdout)


def rules_of(findings):
    return [(finding["rule"], finding["files"]) for finding in findings]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Two modules that need an absent library, and a library that asks for an executable stack."""
    folder = tmp_path_factory.mktemp("faulty")
    absent = library(folder / "libabsent.so", "int f(void) { return 1; }")
    module = extension(folder / "e.so", "int f(void);", "f()", absent)
    stack = library(folder / "libstack.so", "int g(void) { return 1; }", "-Wl,-z,execstack")
    return {"demo/a/e.so": module, "demo/b/e.so": module, "demo/libstack.so": stack}


def test_the_manual_has_a_line_for_each_rule(tmp_path, faulty):
    hint = wheelyard("check", binary_wheel(tmp_path, faulty), "--allow", "?", code=2).stderr.split("the rules are ")[1]
    names = re.findall(r"[a-z0-9-]+", hint)
    assert len(names) == len(set(names))
    assert sorted(re.findall(r"^\| `([a-z0-9-]+)` \| (?:Error|Warning)", MANUAL.read_text(), re.M)) == names


def test_findings_of_one_cause_are_one_finding(tmp_path, faulty):
    wheel = binary_wheel(tmp_path, faulty)
    (missing,) = [finding for finding in check(wheel, code=1)["findings"] if finding["severity"] == "error"]
    assert (missing["rule"], missing["count"]) == ("missing-library", 2)
    assert missing["files"] == ["demo/a/e.so", "demo/b/e.so"]
    assert "2 times, also in demo/b/e.so [missing-library]" in wheelyard("check", wheel, code=1).stdout


def test_allow_and_strict(tmp_path, faulty):
    wheel = binary_wheel(tmp_path, faulty)
    partly = check(wheel, "--allow", "missing-library:demo/a/*", "--allow", "executable-stack", code=1)
    assert rules_of(partly["findings"]) == [("missing-library", ["demo/b/e.so"])]
    assert ("missing-library", ["demo/a/e.so"]) in rules_of(partly["allowed"])
    assert partly["counts"]["allowed"] == 2
    assert check(wheel, "--allow", "missing-library:demo-*.whl", code=0)["counts"]["warnings"] == 1
    assert not check(wheel, "--allow", "missing-library", "--strict", code=1)["ok"]
    accepted = wheelyard("check", wheel, "--allow", "missing-library", "--allow", "executable-stack", "--strict")
    assert "0 errors, 0 warnings, 2 allowed" in accepted.stdout
    assert "did you mean 'missing-library'?" in wheelyard("check", wheel, "--allow", "missing-libary", code=2).stderr
    assert "no glob" in wheelyard("check", wheel, "--allow", "missing-library:", code=2).stderr


def test_a_malformed_member_hides_nothing(tmp_path, faulty):
    cut = faulty["demo/libstack.so"].read_bytes()[:200]
    wheel = binary_wheel(tmp_path, {**faulty, "demo/libcut.so": cut})
    assert {finding["rule"] for finding in check(wheel, code=1)["findings"]} == {
        "malformed-member",
        "executable-stack",
        "missing-library",
    }
