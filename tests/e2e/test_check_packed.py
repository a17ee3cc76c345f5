"""The rules on how a wheel was packed. pip and uv confirm each error, and install whatever is only warned about."""

import json
import os
import struct
import sys
import zipfile
import zlib

import pytest
from support.programs import run, wheelyard
from support.wheels import make_wheel, only_wheel

INFO, DATA = "demo-1.0.dist-info/", "demo-1.0.data/"
FIELDS = "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"


def verdict(wheel):
    result = wheelyard("check", "--json", wheel, code=None)
    return sorted({(found["severity"], found["rule"]) for found in json.loads(result.stdout)["findings"]})


def installs(installer, wheel):
    flags = ["--no-index", "--no-deps", "--prefix", wheel.parent / installer, wheel]
    if installer == "pip":
        command = [sys.executable, "-m", "pip", "install", "--no-compile", "--ignore-installed", *flags]
    else:
        command = ["uv", "pip", "install", "--no-cache", "--python", sys.executable, *flags]
    return run(*command, code=None).returncode == 0


def pure(folder, files, platform="any"):
    return make_wheel(folder, {"demo/__init__.py": "", **files}, tag=f"py3-none-{platform}")


def scripts(lines, group="[console_scripts]\n"):
    return {INFO + "entry_points.txt": f"{group}{lines}\n"}


@pytest.mark.parametrize(
    ("rule", "refuser", "files"),
    [
        ("data-folder", "uv", {DATA + "lib/x": ""}),
        ("data-folder", "uv", {DATA + "scripts": ""}),
        ("data-folder", "uv", {DATA + "scripts/a/b": ""}),
        ("data-folder", "uv", {DATA + "scripts/python": ""}),
        ("data-folder", "pip", {"model.data/x.txt": ""}),
        ("path-clash", "uv", {"demo/a": "", "demo/a/b": ""}),
        ("bad-file-name", "uv", {"demo/" + "x" * 256: ""}),
        ("bad-script-entry", "uv", scripts("t = demo")),
        ("bad-script-entry", "uv", scripts("t: demo:main")),
        ("bad-script-entry", "uv", scripts("t = demo:a\nt = demo:b")),
        ("bad-script-entry", "uv", scripts("t = demo:a\n[console_scripts]\nu = demo:b")),
        ("bad-script-entry", "uv", scripts("t = demo:a()")),
        ("bad-script-entry", "uv", scripts("python3 = demo:a")),
        ("bad-script-entry", "uv", scripts("../t = demo:a")),
        ("bad-script-entry", "uv", scripts("t = demo:a", group="")),
        ("bad-script-entry", "uv", scripts("t = demo:a", group="\ufeff[console_scripts]\n")),
        ("bad-script-entry", "pip", scripts("t = de-mo:a")),
        ("bad-script-entry", "pip", scripts("t = demo : a")),
        ("bad-metadata", "pip", {INFO + "METADATA": FIELDS.encode() + b"Author: \xe9\n"}),
        ("bad-metadata", "uv", {INFO + "METADATA": FIELDS + "Requires-Python: 3.8+\n"}),
        ("bad-metadata", "pip", {INFO + "WHEEL": "Wheel-Version: 1.x\nTag: py3-none-any\n"}),
    ],
)
def test_what_an_installer_refuses_is_an_error(tmp_path, rule, refuser, files):
    wheel = pure(tmp_path, files)
    assert not installs(refuser, wheel)
    assert verdict(wheel) == [("error", rule)]


@pytest.mark.parametrize(
    ("rule", "files"),
    [
        ("data-folder", {"other.data/purelib/x.py": ""}),
        ("path-clash", {DATA + "purelib/demo/a.py": "1", "demo/a.py": "2"}),
        ("path-clash", {"demo/a.py": "1", "demo/A.py": "2"}),
        ("bad-file-name", {"demo\\a.py": ""}),
        ("bad-file-name", {"demo/aux.py": ""}),
        ("bad-file-name", {"demo/a:b.txt": ""}),
        ("bad-script-entry", scripts("t = demo.gone:main")),
        ("bad-script-entry", scripts("t = demo:main", group="[console-scripts]\n")),
        ("bad-metadata", {INFO + "METADATA": FIELDS + "License: a\nb c\nRequires-Dist: lost\n"}),
        ("bad-metadata", {INFO + "METADATA": FIELDS.replace("2.1", "3.0")}),
        ("bad-metadata", {INFO + "METADATA": FIELDS + "Requires-Python: >=3.6.*\n"}),
        ("stray-file", {"tests/__init__.py": ""}),
        ("stray-file", {"__init__.py": ""}),
        ("executable-bit", {DATA + "scripts/t": "#!python\n"}),
    ],
)
def test_what_installs_badly_is_a_warning(tmp_path, rule, files):
    wheel = pure(tmp_path, files)
    assert installs("uv", wheel)
    assert verdict(wheel) == [("warning", rule)]


def test_a_wheel_that_uses_all_of_it_well(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!python\r\n")
    script.chmod(0o755)
    files = {DATA + f"{scheme}/demo/{scheme}.txt": "" for scheme in ("purelib", "platlib", "headers", "data")}
    files |= {DATA + "scripts/s": script, DATA + "purelib/demo/__init__.py": "", "demo/é.py": "", "demo/tests/a.py": ""}
    files |= scripts("# a\n\nt=demo.é:A.b [x, y]\nu = other.cli:main\n[demo.plugins]\nt = any thing")
    files[INFO + "METADATA"] = FIELDS + "Requires-Python: >=3.6\n\nRequires-Dist: only an example\n"
    wheel = pure(tmp_path, files)
    assert installs("pip", wheel)
    assert installs("uv", wheel)
    assert verdict(wheel) == []


def test_names_are_judged_for_the_wheels_own_system(tmp_path):
    files = {"demo/a.py": "1", "demo/A.py": "2", "demo/a?.txt": ""}
    assert verdict(pure(tmp_path, files, "linux_x86_64")) == []
    assert verdict(pure(tmp_path, files, "macosx_11_0_arm64")) == [("warning", "path-clash")]
    assert verdict(pure(tmp_path, files, "win_amd64")) == [("error", "bad-file-name"), ("warning", "path-clash")]


@pytest.mark.parametrize("line", ["#!/tmp/build/venv/bin/python", "#!/bin/sh\r"])
def test_a_script_whose_interpreter_users_lack(tmp_path, line):
    script = tmp_path / "script"
    script.write_bytes(line.encode() + b"\n")
    script.chmod(0o755)
    wheel = pure(tmp_path, {DATA + "scripts/s": script})
    assert installs("uv", wheel)
    with pytest.raises(FileNotFoundError):
        run(tmp_path / "uv/bin/s")
    assert verdict(wheel) == [("warning", "missing-interpreter")]


def odd_member(folder, name="demo/z", content=b"hello", local=b"", central=b"", comment=b"", version=20, mode=0o100644):
    """A wheel whose last member has headers that zipfile would not write. The name is not marked as UTF-8."""
    wheel = pure(folder, {} if name.endswith("/") else {name: content})
    with zipfile.ZipFile(wheel) as archive:
        kept = {each: archive.read(each) for each in archive.namelist() if each != name}
    with zipfile.ZipFile(wheel, "w") as archive:
        for each, data in kept.items():
            archive.writestr(each, data)
    old, raw = wheel.read_bytes(), name.encode()
    start = struct.unpack("<I", old[-6:-2])[0]
    common = struct.pack("<3H4IH", version, 0, 0, 0x210000, zlib.crc32(content), len(content), len(content), len(raw))
    body = old[:start] + b"PK\3\4" + common + struct.pack("<H", len(local)) + raw + local + content
    entry = b"PK\1\2\x14\3" + common + struct.pack("<4H2I", len(central), 0, 0, 0, mode << 16, start) + raw + central
    directory, count = old[start:-22] + entry, len(kept) + 1
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, count, count, len(directory), len(body), len(comment))
    wheel.write_bytes(body + directory + end + comment)
    return wheel


def zip64(*values):
    return struct.pack(f"<HH{len(values)}Q", 1, 8 * len(values), *values)


@pytest.mark.parametrize(
    ("oddity", "refused"),
    [
        ({"local": zip64(9, 9)}, True),
        ({"local": zip64(0, 0)}, True),
        ({"local": zip64(5)}, True),
        ({"central": zip64(5, 5)}, True),
        ({"local": b"UT\x09\0a"}, True),
        ({"central": b"UT\1\0\0" * 2}, True),
        ({"comment": b"a\1b"}, True),
        ({"version": 99}, True),
        ({"name": "demo/é"}, True),
        ({"local": zip64(5, 5)}, False),
        ({"local": zip64(), "central": b"\0\0", "comment": b"hello\n"}, False),
    ],
)
def test_zip_headers_that_uv_refuses(tmp_path, oddity, refused):
    wheel = odd_member(tmp_path, **oddity)
    assert installs("uv", wheel) != refused
    assert verdict(wheel) == [("error", "bad-archive")] * refused


def test_rewriting_mends_such_headers(tmp_path):
    wheel = odd_member(tmp_path, name="demo/é", local=zip64(9, 9), comment=b"\1")
    wheelyard("edit", wheel, "--local-version", "a", "-w", tmp_path / "out")
    assert installs("uv", only_wheel(tmp_path / "out"))
    assert verdict(only_wheel(tmp_path / "out")) == []


def test_a_link_is_installed_as_text(tmp_path):
    wheel = odd_member(tmp_path, content=b"__init__.py", mode=0o120777)
    assert installs("uv", wheel)
    assert next(tmp_path.glob("uv/**/demo/z")).read_text() == "__init__.py"
    assert verdict(wheel) == [("warning", "symbolic-link")]


def test_pip_takes_the_executable_bit_only_from_a_regular_file(tmp_path):
    wheel = odd_member(tmp_path, name=DATA + "scripts/s", content=b"#!/bin/sh\n", mode=0o755)
    assert installs("pip", wheel)
    assert not os.access(tmp_path / "pip/bin/s", os.X_OK)
    assert verdict(wheel) == [("warning", "executable-bit")]
