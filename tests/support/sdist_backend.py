"""tiny_backend with an sdist. Like a real back end, it takes the name and the version from pyproject.toml.

A dynamic version is that of PKG-INFO if there is a file `reads-pkg-info`, else $THE_VERSION, else the recipe's. The
sdist leaves out the files that the file `left-out` names.
"""

import email
import json
import os
import tarfile
from pathlib import Path

import tiny_backend
import tomllib


def settle():
    recipe = json.loads(Path("recipe.json").read_text())
    project = tomllib.loads(Path("pyproject.toml").read_text()).get("project", {})
    version = os.environ.get("THE_VERSION", recipe["version"])
    if Path("reads-pkg-info").exists() and Path("PKG-INFO").exists():
        version = email.message_from_string(Path("PKG-INFO").read_text())["Version"]
    recipe |= {"name": project.get("name", recipe["name"]), "version": project.get("version", version)}
    requires = "".join(f"Requires-Dist: {line}\n" for line in recipe["requires"])
    return recipe, f"Metadata-Version: 2.2\nName: {recipe['name']}\nVersion: {recipe['version']}\n{requires}"


def prepare_metadata_for_build_wheel(folder, config_settings=None):
    recipe, metadata = settle()
    info = Path(folder, f"{recipe['name'].replace('-', '_')}-{recipe['version']}.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(metadata)
    return info.name


def build_wheel(folder, config_settings=None, metadata_directory=None):
    Path("recipe.json").write_text(json.dumps(settle()[0]))
    return tiny_backend.build_wheel(folder, config_settings)


def build_sdist(folder, config_settings=None):
    recipe, metadata = settle()
    Path("PKG-INFO").write_text(metadata)
    left_out = Path("left-out").read_text().split() if Path("left-out").exists() else []
    top = f"{recipe['name']}-{recipe['version']}"
    with tarfile.open(Path(folder, f"{top}.tar.gz"), "w:gz") as archive:
        for path in sorted(Path().rglob("*")):
            if path.is_file() and not {".git", "__pycache__", *left_out} & set(path.parts):
                archive.add(path, f"{top}/{path.as_posix()}")
    return f"{top}.tar.gz"
