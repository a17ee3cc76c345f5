"""Sdists to publish, packages that make one, and attestations without Sigstore."""

import io
import json
import shutil
import tarfile
from pathlib import Path

from support.stacks import Stack, write

HERE = Path(__file__).parent


def sdist_package(stack, name, files=None, **options):
    """As Stack.package, with a back end that makes sdists."""
    folder = stack.package(name, **options)
    shutil.copy(HERE / "sdist_backend.py", folder)
    text = (folder / "pyproject.toml").read_text().replace("tiny_backend", "sdist_backend")
    text += f"dependencies = {json.dumps(list(options.get('requires', ())))}\n"
    for path, content in {"pyproject.toml": text, **(files or {})}.items():
        write(folder / path, content)
    return folder


def pack(path, files, tar_format=tarfile.PAX_FORMAT):
    """A member is its content, or a TarInfo."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz", format=tar_format) as archive:
        for name, content in files.items():
            member = content if isinstance(content, tarfile.TarInfo) else tarfile.TarInfo()
            data = b"" if member is content else content.encode() if isinstance(content, str) else content
            member.name, member.size = name, len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def make_sdist(folder, name, version, *requires, build_requires=(), fields="", metadata="2.2", files=None):
    """pip can build it with no index, unless it has `build_requires`."""
    top = f"{name.replace('-', '_')}-{version}"
    options = {"version": version, "requires": requires, "build_requires": build_requires}
    source = sdist_package(Stack(folder / "sources" / top), name, **options)
    lines = "".join(f"Requires-Dist: {line}\n" for line in requires)
    members = {path.relative_to(source).as_posix(): path.read_bytes() for path in source.rglob("*") if path.is_file()}
    members["PKG-INFO"] = f"Metadata-Version: {metadata}\nName: {name}\nVersion: {version}\n{lines}{fields}"
    members |= files or {}
    return pack(folder / f"{top}.tar.gz", {f"{top}/{path}": content for path, content in members.items()})


def unpacked(sdist):
    with tarfile.open(sdist) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def signer_variables(folder):
    """They put the stand-in in the place of PyPI's signer. It lists its calls in the file that $SIGNER_LOG names."""
    write(folder / "pypi_attestations/__init__.py", "")
    shutil.copy(HERE / "signer_stand_in.py", folder / "pypi_attestations/__main__.py")
    return {"PYTHONPATH": folder, "SIGNER_LOG": folder / "calls"}
