"""Our policy table says what the installed auditwheel's does, for every policy and architecture."""

import json
from importlib import resources

import pytest
from support.programs import ROOT


def our_policies(family):
    """Reads the table by the rules at its head."""
    policies, libraries, versions, forbidden, archs, current = {}, set(), {}, {}, [], None
    for line in (ROOT / "src/audit/data/policies.txt").read_text().splitlines():
        kind, *words = line.split() or ["#"]
        if kind == "policy":
            current, aliases = words[0], words[1:]
        if kind == "#" or not current.startswith(family):
            continue
        if kind == "archs":
            archs = words
        elif kind == "allow":
            libraries = libraries | set(words)
        elif kind == "versions":
            for arch in archs if words[0] == "*" else words[0].split(","):
                versions.setdefault(arch, set()).update(f"{words[1]}_{suffix}" for suffix in words[2:])
        elif kind in ("forbid", "permit"):
            pairs = {(words[0], symbol) for symbol in words[1:]}
            forbidden = set(forbidden) | pairs if kind == "forbid" else forbidden - pairs
        policies[current] = (aliases, libraries, {arch: set(versions.get(arch, ())) for arch in archs}, set(forbidden))
    return policies


@pytest.mark.parametrize("family", ["manylinux", "musllinux", "android"])
def test_the_table_matches_auditwheel(family):
    theirs = json.loads(resources.files("auditwheel.policy").joinpath(f"{family}-policy.json").read_text())
    expected = {
        policy["name"]: (
            policy["aliases"],
            set(policy["lib_whitelist"]),
            {
                arch: {f"{name}_{suffix}" for name, suffixes in families.items() for suffix in suffixes}
                for arch, families in policy["symbol_versions"].items()
            },
            {(library, symbol) for library, symbols in policy["blacklist"].items() for symbol in symbols},
        )
        for policy in sorted(theirs, key=lambda policy: -policy["priority"])
        if policy["name"] != "linux"
    }
    assert list(our_policies(family).items()) == list(expected.items())
