"""The findings of `check`, from its JSON."""

import json

from support.programs import wheelyard


def findings(*arguments):
    """The exit code must agree with them."""
    result = wheelyard("check", "--json", *arguments, code=None)
    found = json.loads(result.stdout)["findings"]
    assert result.returncode == any(finding["severity"] == "error" for finding in found)
    return found


def verdicts(*arguments):
    return [(finding["severity"], finding["rule"], finding["file"]) for finding in findings(*arguments)]
