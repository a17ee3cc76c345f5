"""Wheels from any tool are accepted, damaged ones are refused, and `edit` changes only what it is asked to."""

import io
import resource
import shutil
import signal
import struct
import sys
import zipfile

import pytest
from support.native import binary_wheel, extension, library, repair, uses_a, value_of
from support.programs import conda_environment, run, wheelyard
from support.wheels import assert_record_is_right, dist_info, make_wheel, members, multiply, only_wheel, unpack


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return extension(tmp_path_factory.mktemp("module") / "e.so", "", "42", "-lffi")


class Unseekable(io.RawIOBase):
    """Makes zipfile write data descriptors."""

    def __init__(self, file):
        self.write = file.write


def repack(wheel, how):
    files = members(wheel)
    if how in ("zip", "7zz"):
        site = unpack(wheel, wheel.parent / "unpacked")
        wheel.unlink()
        run(
            *(
                ["zip", "-qr9"]
                if how == "zip"
                else ["sh", "-c", '"$(command -v 7zz || command -v 7z)" a -tzip "$@"', "sh"]
            ),
            wheel,
            ".",
            cwd=site,
        )
        return
    method = zipfile.ZIP_STORED if how == "stored" else zipfile.ZIP_DEFLATED
    with (
        open(wheel, "wb") as file,
        zipfile.ZipFile(Unseekable(file) if how == "descriptors" else file, "w", method) as archive,
    ):
        archive.comment = b"a comment" * (how == "comment")
        for name, content in files.items():
            with archive.open(name, "w", force_zip64=how == "zip64") as member:
                member.write(content.replace(b"\n", b"\r\n") if how == "crlf" and ".dist-info" in name else content)


@pytest.mark.parametrize("how", ["stored", "descriptors", "zip64", "comment", "crlf", "zip", "7zz"])
def test_ordinary_wheels_from_any_tool(module, tmp_path, how):
    odd = {"demo/naïve, 名前.txt": "text " * 500, "demo/empty": ""}
    wheel = binary_wheel(tmp_path, {"demo/e.so": module, **odd})
    repack(wheel, how)
    repaired, _ = repair(wheel)
    assert_record_is_right(repaired)
    assert all(members(repaired)[name] == text.encode() for name, text in odd.items())
    assert zipfile.ZipFile(repaired).getinfo("demo/naïve, 名前.txt").compress_size < 100
    run("uv", "pip", "install", "-q", "--python", sys.executable, "--target", tmp_path / "site", repaired)
    assert value_of(tmp_path / "site") == 42
    wheelyard("check", repaired)


def test_more_than_65535_members_and_executable_bits(module, tmp_path):
    wheel = binary_wheel(
        tmp_path, {"demo/e.so": module, **{f"d/{n}": b"" for n in range(65_600)}}, compression=zipfile.ZIP_STORED
    )
    repaired, _ = repair(wheel)
    run("unzip", "-tq", repaired)
    with zipfile.ZipFile(repaired) as archive:
        assert len(archive.namelist()) > 65_600
        assert [archive.getinfo(name).external_attr >> 16 for name in ("demo/e.so", "d/7")] == [0o100755, 0o100644]


def with_central_field(content, name, offset, value):
    at = content.rindex(b"PK\1\2", 0, content.rindex(name)) + offset
    return content[:at] + struct.pack("<I", value) + content[at + 4 :]


def flip(content, at):
    return content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]


DAMAGE = {
    "cut": (lambda c: c[: len(c) // 2], "cut short"),
    "empty": (lambda c: b"", "not a zip archive"),
    "corrupt": (lambda c: flip(c, 900), "demo/e.so: "),
    "crc": (lambda c: with_central_field(c, b"demo/aa.py", 16, 1), "demo/aa.py: its CRC"),
    "size": (lambda c: with_central_field(c, b"demo/aa.py", 24, 3), "more than the 3 bytes"),
    "huge": (lambda c: with_central_field(c, b"demo/aa.py", 24, 0xF0000000), "cannot hold"),
    "overlap": (lambda c: with_central_field(c, b"demo/aa.py", 42, 10), "overlaps"),
    "duplicate": (lambda c: c.replace(b"demo/bb.py", b"demo/aa.py"), "demo/aa.py is in the archive twice"),
    "escape": (lambda c: c.replace(b"demo/bb.py", b"../../b.py"), "../../b.py has a path that leaves"),
    "two-names": (lambda c: c.replace(b"demo/bb.py", b"demo/cc.py", 1), "another name"),
    "no-metadata": (lambda c: c.replace(b"/METADATA", b"/OTHERFIL"), "it has no demo-1.0.dist-info/METADATA"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_archive_is_refused(module, tmp_path, damage):
    spoil, cause = DAMAGE[damage]
    wheel = binary_wheel(tmp_path, {"demo/e.so": module, "demo/aa.py": "a = 1\n", "demo/bb.py": "b = 2\n"})
    wheel.write_bytes(spoilt := spoil(wheel.read_bytes()))
    for command in (["show"], ["repair", "-w", tmp_path / "out"], ["edit", "--version", "2", "-w", tmp_path / "out"]):
        message = wheelyard(*command, wheel, code=1).stderr
        assert f"error: {wheel}: " in message
        assert cause in message
        assert "\nhint: " in message
    assert list(tmp_path.iterdir()) == [wheel]
    assert wheel.read_bytes() == spoilt


def test_an_archive_that_expands_beyond_the_limit_is_refused(tmp_path):
    wheel = make_wheel(tmp_path, {f"part{n}": bytes(4_000_000) for n in range(3)}, compression=zipfile.ZIP_STORED)
    content = wheel.read_bytes()
    for n in range(3):
        name = f"part{n}".encode()
        content = with_central_field(with_central_field(content, name, 24, 4_000_000_000), name, 8, 8 << 16)
    wheel.write_bytes(content)
    assert "it would expand to 12.0 GB" in wheelyard("show", wheel, code=1).stderr


@pytest.mark.parametrize(("size", "cause"), [(40, "the ELF header"), (3000, "the section header table")])
def test_a_malformed_library_is_refused(module, tmp_path, size, cause):
    wheel = binary_wheel(tmp_path, {"demo/e.so": module.read_bytes()[:size]})
    assert (
        f"demo/e.so is malformed: {cause} is out of bounds" in wheelyard("repair", wheel, cwd=tmp_path, code=1).stderr
    )
    assert list(tmp_path.iterdir()) == [wheel]


@pytest.mark.parametrize(
    "files", [{"a/" * 200 + "b": ""}, {"demo-1.0.dist-info/METADATA": "a:\n" * 200_000}], ids=["depth", "fields"]
)
def test_what_would_take_unbounded_memory_is_refused(tmp_path, files):
    assert "the limit" in wheelyard("show", make_wheel(tmp_path, files), code=1).stderr


def test_a_wheel_that_imports_too_many_symbols_is_refused(tmp_path):
    source = ".data\n" + "".join(f".quad s{n}\n" for n in range(15_001))
    importer = library(tmp_path / "liba.so", source, "-nostdlib", "-s", language="assembler")
    wheel = multiply(binary_wheel(tmp_path / "one", {"liba.so": importer}), tmp_path, 100)
    assert "import more than 1500000 symbols" in wheelyard("show", wheel, code=1).stderr


def test_edit_follows_a_pin_on_itself_and_removes_a_malformed_requirement(tmp_path):
    wheel = make_wheel(tmp_path, {}, requires=['demo[a]==1.0; extra == "all"', "pytz>dev"])
    wheelyard("edit", wheel, "-w", tmp_path / "out", "--version", "2", "--remove-requires", "pytz")
    (line,) = (line for line in dist_info(only_wheel(tmp_path / "out"), "METADATA").splitlines() if "Requires" in line)
    assert line.startswith("Requires-Dist: demo[a]==2")


def test_a_write_that_fails_leaves_the_folder_as_it_was(module, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    wheel = binary_wheel(tmp_path, {"demo/e.so": module})
    earlier, _ = repair(wheel)
    content = earlier.read_bytes()
    failure = wheelyard("repair", wheel, "-w", earlier.parent, preexec_fn=limit_file_size, code=1)
    assert f"cannot write {earlier}: File too large" in failure.stderr
    assert list(earlier.parent.iterdir()) == [earlier]
    assert earlier.read_bytes() == content


def test_strip_handles_more_binaries_than_may_be_open(module, tmp_path):
    wheel = binary_wheel(tmp_path, {f"demo/{n}/e.so": module for n in range(40)})
    arguments = ["repair", "--strip", "--jobs=1", wheel, "-w", tmp_path / "out"]
    wheelyard(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert value_of(unpack(only_wheel(tmp_path / "out"), tmp_path / "site") / "demo/39", "e") == 42


def test_a_record_with_too_many_rows_is_not_read(tmp_path):
    wheel = make_wheel(tmp_path, {}, tag="py3-none-any")
    files = {**members(wheel), "demo-1.0.dist-info/RECORD": b"a,,\n" * 600_000}
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    assert "RECORD is malformed: it has more than 500000 rows" in wheelyard("check", wheel, code=1).stdout


def test_a_wrong_record_is_written_anew(module, tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": module})
    files = {**members(wheel), "demo-1.0.dist-info/RECORD.jws": b"signature"}
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content + b"Summary: later\n" * name.endswith("METADATA"))
    repaired, messages = repair(wheel)
    assert "warning: RECORD has the wrong hash for demo-1.0.dist-info/METADATA" in messages
    assert_record_is_right(repaired)
    assert not any(name.endswith(".jws") for name in members(repaired))


def test_edit_changes_names_and_requirements_and_copies_the_rest(tmp_path):
    requires = ["nvidia-a", "NVIDIA_b>1; os_name == 'posix'", "keep", "demo[x]; extra == 'all'"]
    files = {"demo.py": "value = 1\n" * 300, "demo-1.0.data/scripts/tool": "#!python\nprint(7)"}
    wheel = make_wheel(tmp_path, files, tag="py3-none-any", requires=requires, metadata="\nThe body: stays\n")
    flags = "--name Demo-XPU --version 2.0.dev1 --local-version xpu --build-tag 3 --remove-requires nvidia-*"
    result = wheelyard("edit", wheel, "-w", tmp_path / "out", *flags.split(), "--add-requires", "sycl==1")
    edited = only_wheel(tmp_path / "out")
    assert (result.stdout, edited.name) == (f"{edited}\n", "demo_xpu-2.0.dev1+xpu-3-py3-none-any.whl")
    assert dist_info(edited, "METADATA") == (
        "Metadata-Version: 2.1\nName: Demo-XPU\nVersion: 2.0.dev1+xpu\nRequires-Dist: keep\n"
        "Requires-Dist: Demo-XPU[x]; extra == 'all'\nRequires-Dist: sycl==1\n\nThe body: stays\n"
    )
    compressed = wheel.read_bytes()[30 + len("demo.py") :][: zipfile.ZipFile(wheel).getinfo("demo.py").compress_size]
    assert compressed in edited.read_bytes()
    assert_record_is_right(edited)
    wheelyard("check", edited)
    run(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", edited)
    assert run(sys.executable, tmp_path / "site/bin/tool").stdout == "7\n"


@pytest.mark.parametrize(
    "flag", ["--version=one", "--local-version=a/b", "--name=../x", "--build-tag=x", "--add-requires=a\nName: b"]
)
def test_edit_refuses_bad_values(tmp_path, flag):
    wheelyard("edit", make_wheel(tmp_path, {}), "-w", tmp_path / "out", flag, code=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.conda
def test_an_isa_l_that_loses_the_last_bits_of_a_block_is_not_used(tmp_path):
    newer = tmp_path / "newer"
    newer.mkdir()
    shutil.copy(conda_environment("isa-l", "isa-l=2.32") / "lib/libisal.so.2", newer)
    text = "".join(f"{n * n:x}" for n in range(300_000))
    graft = library(tmp_path / "lib/liba.so", f'const char text[] = "{text}"; int a(void) {{ return 42; }}')
    wheel = binary_wheel(
        tmp_path,
        {"demo/e.so": uses_a(tmp_path, graft), "demo/big.so": library(tmp_path / "big.so", f'char t[] = "{text}";')},
    )
    usual, _ = repair(wheel, "--ldpaths", graft.parent)
    other, _ = repair(wheel, "--ldpaths", graft.parent, libraries=newer)
    assert members(other) == members(usual)
