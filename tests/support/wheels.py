"""Making and reading wheels with Python's own zipfile, independently of wheelyard."""

import base64
import copy
import csv
import hashlib
import io
import itertools
import zipfile
from pathlib import Path


def record_hash(content):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()


def make_wheel(
    folder,
    files,
    name="demo",
    version="1.0",
    tag="py3-none-linux_x86_64",
    requires=(),
    metadata="",
    compression=zipfile.ZIP_DEFLATED,
):
    """Writes a valid wheel. `files` maps member names to text, bytes or a Path, whose mode is kept."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    python, abi, platforms = tag.split("-")
    expanded = itertools.product(python.split("."), abi.split("."), platforms.split("."))
    tags = "".join(f"Tag: {'-'.join(parts)}\n" for parts in expanded)
    requirements = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    members = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requirements}{metadata}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: {str(platforms == 'any').lower()}\n{tags}",
        **files,
    }
    path = Path(folder) / f"{stem}-{tag}.whl"
    path.parent.mkdir(parents=True, exist_ok=True)
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(path, "w") as archive:

        def add(member, content, mode=0o644):
            entry = zipfile.ZipInfo(member, (2024, 5, 6, 7, 8, 10))
            entry.external_attr = (0o100000 | mode) << 16
            archive.writestr(entry, content, compression)

        for member, source in sorted(members.items(), key=lambda item: item[0].startswith(info)):
            is_file = isinstance(source, Path)
            content = source.read_bytes() if is_file else source.encode() if isinstance(source, str) else source
            add(member, content, source.stat().st_mode & 0o777 if is_file else 0o644)
            rows.writerow([member, record_hash(content), len(content)])
        rows.writerow([f"{info}/RECORD", "", ""])
        add(f"{info}/RECORD", record.getvalue())
    return path


def members(wheel):
    """The wheel's files and their content."""
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def dist_info(wheel, name):
    with zipfile.ZipFile(wheel) as archive:
        (member,) = (m for m in archive.namelist() if m.endswith(f".dist-info/{name}") and m.count("/") == 1)
        return archive.read(member).decode()


def assert_record_is_right(wheel):
    rows = {row[0]: tuple(row[1:]) for row in csv.reader(io.StringIO(dist_info(wheel, "RECORD")))}
    expected = {}
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.endswith(".dist-info/RECORD") and name.count("/") == 1:
                expected[name] = ("", "")
            elif not name.endswith("/"):
                content = archive.read(name)
                expected[name] = (record_hash(content), str(len(content)))
    assert rows == expected


def unpack(wheel, folder):
    """Extracts the wheel with its modes, and returns the folder."""
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            Path(archive.extract(entry, folder)).chmod((entry.external_attr >> 16) & 0o777 or 0o644)
    return Path(folder)


def only_wheel(folder):
    (wheel,) = Path(folder).glob("*.whl")
    return wheel


def multiply(wheel, folder, copies):
    """A wheel with that many copies of the files, each in a folder of its own. Nothing is compressed again."""
    record = next(name for name in zipfile.ZipFile(wheel).namelist() if name.endswith(".dist-info/RECORD"))
    listed = {row[0]: row[1:] for row in csv.reader(io.StringIO(dist_info(wheel, "RECORD")))}
    rows = io.StringIO()
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(folder / wheel.name, "w", zipfile.ZIP_DEFLATED) as target:
        for entry in (entry for entry in source.infolist() if entry.filename != record):
            source.fp.seek(entry.header_offset + len(entry.FileHeader()))
            compressed = source.fp.read(entry.compress_size)
            for prefix in [""] if ".dist-info/" in entry.filename else [f"copy{n}/" for n in range(copies)]:
                twin = copy.copy(entry)
                twin.filename, twin.header_offset = prefix + entry.filename, target.fp.tell()
                target.fp.write(twin.FileHeader() + compressed)
                target.filelist.append(twin)
                csv.writer(rows).writerow([twin.filename, *listed[entry.filename]])
        target.start_dir = target.fp.tell()
        target.writestr(record, f"{rows.getvalue()}{record},,\r\n")
    return folder / wheel.name
