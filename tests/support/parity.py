"""Running wheelyard and auditwheel on the same input, and comparing what they make of it."""

import email
import json
import os
import zipfile

from packaging.tags import parse_tag

from support.native import dynamic_section
from support.programs import run, wheelyard
from support.wheels import assert_record_is_right, dist_info, only_wheel


def assert_same_show(wheel, *flags, env=None):
    """Every key of auditwheel's JSON has the same value in ours. Returns the report."""
    theirs = run("auditwheel", "show", "--json", wheel, *flags, env=env, code=None)
    ours = json.loads(wheelyard("show", "--json", wheel, *flags, env=env, code=theirs.returncode).stdout)
    expected = json.loads(theirs.stdout)
    # Where ld.so.conf names one folder in two ways, auditwheel's spelling depends on the order of a folder listing.
    for report in (ours, expected):
        for name, path in report.get("external_libs", {}).items():
            report["external_libs"][name] = path and os.path.realpath(path)
    assert {key: ours.get(key) for key in expected} == expected
    return expected


def summary(wheel, folder):
    """The wheel's name, tags and members with their modes, and each binary's name and dependencies."""
    members, binaries = {}, {}
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            if entry.is_dir() or "/sboms/" in entry.filename:
                continue
            members[entry.filename] = bool(entry.external_attr >> 16 & 0o100)
            with archive.open(entry) as content:
                if content.read(4) != b"\x7fELF":
                    continue
            path = archive.extract(entry, folder)
            section = dynamic_section(path)
            binaries[entry.filename] = (section.get("SONAME"), sorted(section.get("NEEDED", [])))
            (folder / entry.filename).unlink()
    fields = email.message_from_string(dist_info(wheel, "WHEEL"))
    tags = [fields["Root-Is-Purelib"], *{str(tag) for line in fields.get_all("Tag") for tag in parse_tag(line)}]
    return {"name": wheel.name, "tags": sorted(tags), "members": members, "binaries": binaries}


def assert_same_repair(wheel, folder, *flags, env=None):
    """Both exit alike and, if they succeed, write the same wheel but for its bytes. Returns ours, or the exit code."""
    # Level 0 only spares auditwheel the time that it takes to compress.
    theirs = run("auditwheel", "repair", "-z0", wheel, "-w", folder / "theirs", *flags, env=env, code=None)
    wheelyard("repair", wheel, "-w", folder / "ours", *flags, env=env, code=theirs.returncode)
    if theirs.returncode != 0:
        return theirs.returncode
    ours = only_wheel(folder / "ours")
    assert summary(ours, folder / "unpacked") == summary(only_wheel(folder / "theirs"), folder / "unpacked")
    assert_record_is_right(ours)
    return ours
