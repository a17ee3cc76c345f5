"""Each wheel goes to the stand-in for PyPI twice: with twine, and with wheelyard.

What twine gets through, wheelyard must too. What twine does not, wheelyard must refuse before it sends anything.
"""

import io
import sys
import zipfile

import pytest
from support.indexes import publish, pure_wheel
from support.programs import run, wheelyard
from support.stacks import write
from support.warehouse import TOKEN, Warehouse
from support.wheels import assert_record_is_right, make_wheel, members, only_wheel

INFO = "demo-1.dist-info"


def wheel_with(folder, fields="", version="2.1", files=None):
    metadata = f"Metadata-Version: {version}\nName: demo\nVersion: 1\n{fields}\n"
    files = {f"{INFO}/{name}": text for name, text in {"METADATA": metadata, **(files or {})}.items()}
    return make_wheel(folder, {"demo.py": "", **files}, "demo", "1", "py3-none-any")


def assert_verdicts_agree(wheel, fault):
    """`fault` is a part of wheelyard's refusal, or None for a wheel that PyPI takes."""
    with Warehouse() as warehouse:
        assert warehouse.send_with_twine(wheel) == (fault is None)
        warehouse.files.clear()
        warehouse.requests.clear()
        sound = pure_wheel(wheel.parent / "other", "a", "1")
        message = publish([sound, wheel], warehouse.destination, env=TOKEN, code=1 if fault else 0).stderr
        if fault:
            assert fault in message and not warehouse.uploads()
        else:
            assert wheel.name in warehouse.files and "warning" not in message


# A row is the metadata's version, further fields, and the fault.
METADATA = [
    ("1.0", "Summary: UNKNOWN\nHome-page: UNKNOWN\nAuthor-email: UNKNOWN\nLicense: UNKNOWN", None),
    ("2.0", "", "Metadata-Version '2.0'"),
    ("2.5", "Import-Name: demo\nDynamic: import-name\nDynamic: Requires-Dist", None),
    ("2.1", "License-File: ../LICENSE", None),
    ("2.2", "License-File: LICENSE\nDynamic: license-file", None),
    ("2.4", "License-File: NOTICE", "License-File NOTICE is not in"),
    ("2.4", "License-File: LICENSE\nLicense-Expression: MIT", None),
    ("2.4", "License-File: ./LICENSE", "not a plain relative path"),
    ("2.4", "License: MIT\nLicense-Expression: MIT", "both License and License-Expression"),
    ("2.3", "License-Expression: MIT", "came with metadata 2.4"),
    ("2.1", "Dynamic: summary", "came with metadata 2.2"),
    ("1.2", "Provides-Extra: x", "came with metadata 2.1"),
    ("1.1", "Requires-Python: >=3", "came with metadata 1.2"),
    ("2.2", "Dynamic: version", "may be dynamic"),
    ("2.1", "Summary: a\nSummary: b", "Summary more than once"),
    ("2.1", f"Summary: {'é' * 512}\nProject-URL: {'é' * 32}, HTTP://example.org/a b", None),
    ("2.1", f"Summary: {'a' * 513}", "longer than 512"),
    ("2.1", f"Project-URL: {'a' * 33}, https://example.org", "longer than 32"),
    ("2.1", "Project-URL: https://example.org", "not 'LABEL, URL'"),
    ("2.1", "Project-URL: a, https://example.org\nProject-URL: a, https://example.com", "'a' twice"),
    ("2.1", "Project-URL: Source, git+https://example.org/a", "not an http or https address"),
    ("2.1", "Home-page: example.org", "not an http or https address"),
    ("2.1", "Download-URL: ftp://example.org/", "not an http or https address"),
    ("2.1", "Classifier: Typing :: Typed\nClassifier: Environment :: GPU :: NVIDIA CUDA", None),
    ("2.1", "Classifier: Typing :: Untyped", "unknown or deprecated"),
    ("2.1", "Classifier: Natural Language :: Ukranian", "unknown or deprecated"),
    ("2.1", "Description-Content-Type: text/markdown; charset=utf-8; variant=GFM\n\n# A", None),
    ("2.1", "Description-Content-Type: markdown", "is not text/plain"),
    ("2.1", "Description-Content-Type: text/plain; charset=latin-1", "in UTF-8"),
    ("2.1", "Provides-Extra: a b", "not a valid name"),
    ("2.1", "Provides-Dist: a (1.0)", "not a requirement"),
    ("2.1", "Obsoletes-Dist: a @ https://example.org/a.whl", "obsoletes a by URL"),
]
GOOD_ADDRESSES = [
    "a+b@example.org",
    '"Doe, J." <j.doe@mail.example.org>',
    "Jürgen <j@bücher.example.org>",
    "a@example.org, nobody",
    "A <a@example.org>, B <b@localhost>",
    "a@example.org (at work)",
    "",
]
BAD_ADDRESSES = ["nobody", "me at example dot org", '"Doe, J." <j@localhost>', "A <a@b.test>", "a..b@example.org"]
BAD_ADDRESSES += ["J Doe j@example.org", "a@example_1.org", "a@10.0.0.1", "a@example.org."]
METADATA += [("2.1", f"Author-email: {text}", None) for text in GOOD_ADDRESSES]
METADATA += [("2.1", f"Maintainer-email: {text}", "not an email address") for text in BAD_ADDRESSES]


@pytest.mark.parametrize(("version", "fields", "fault"), METADATA, ids=lambda value: str(value)[:40])
def test_metadata(tmp_path, version, fields, fault):
    assert_verdicts_agree(wheel_with(tmp_path, fields, version, {"licenses/LICENSE": "text"}), fault)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("# a\n[console_scripts]\n  a-b.c = demo:a\n  A-b.c = demo:a\n\n[other]\nx y = demo\n  goes on\n", None),
        ("a = demo:a\n", "not an INI file"),
        ("[console_scripts]\na: demo\n", "not an INI file"),
        ("[a]\n[a]\n", "the group [a] twice"),
        ("[a]\nb = c\nb = d\n", "b twice"),
        ("[gui_scripts]\nmy app = demo:a\n", "a script named 'my app'"),
        (b"[a]\nb = \xff\n", "not UTF-8"),
    ],
    ids=range(7),
)
def test_entry_points(tmp_path, text, fault):
    assert_verdicts_agree(wheel_with(tmp_path, files={"entry_points.txt": text}), fault)


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def repacked(wheel, stream=io.BytesIO, on_member=b"", on_archive=b"", padding=b""):
    output = stream()
    with zipfile.ZipFile(output, "w") as archive:
        archive.comment = on_archive
        for name, content in members(wheel).items():
            archive.writestr(name, content)
            archive.getinfo(name).comment = on_member
    wheel.write_bytes(output.getvalue() + padding)
    return wheel


def misspelt(folder):
    """As some versions of setuptools write it."""
    wheel = make_wheel(folder, {"My.Lib-1.data/scripts/a": ""}, "My.Lib", "1", "py3-none-any")
    return wheel.rename(folder / "my_lib-1-py3-none-any.whl")


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda folder: repacked(wheel_with(folder), on_archive=b"fine"), None),
        (lambda folder: repacked(wheel_with(folder), Pipe), "a data descriptor"),
        (lambda folder: repacked(wheel_with(folder), on_member=b"x"), "a comment on demo.py"),
        (lambda folder: repacked(wheel_with(folder), padding=bytes(8)), "bytes after its end record"),
        (misspelt, "must be spelled my_lib-1.dist-info"),
    ],
    ids=range(5),
)
def test_an_archive_and_its_edited_copy(tmp_path, make, fault):
    wheel = make(tmp_path)
    assert_verdicts_agree(wheel, fault)
    wheelyard("edit", wheel, "-w", tmp_path / "edited")
    edited = only_wheel(tmp_path / "edited")
    assert_record_is_right(edited)
    assert not any(name.startswith("My.Lib") for name in members(edited))
    assert_verdicts_agree(edited, None)


def test_what_setuptools_writes(tmp_path):
    write(tmp_path / "LICENSE", "text")
    write(tmp_path / "setup.py", "import setuptools; setuptools.setup(name='My.Lib', version='1', py_modules=[])")
    run(sys.executable, "-c", "import setuptools.build_meta as b; b.build_wheel('dist')", cwd=tmp_path)
    assert_verdicts_agree(only_wheel(tmp_path / "dist"), None)
