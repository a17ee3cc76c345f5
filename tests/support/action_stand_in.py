"""What GitHub's artifact, cache and Python actions do, with a folder for the artifact store.

As there, an artifact holds only the content of plain files, named from the common folder of its search paths.
"""

import fnmatch
import os
import re
import shutil
import sys
from pathlib import Path


def given(name):
    return os.environ[name.upper().replace("-", "_") + "_INPUT"]


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def upload(store):
    name = given("name")
    assert not re.search(r'[":<>|*?\r\n\\/]', name), f"{name} is not a valid name"
    assert not (store / name).exists(), f"two jobs upload {name}"
    patterns = given("path").splitlines()
    matches = [path for pattern in patterns for path in Path().glob(pattern)]
    files = [file for path in matches for file in [path, *path.rglob("*")] if file.is_file()]
    root = Path(os.path.commonpath([pattern.split("/*")[0] for pattern in patterns]))
    assert files or given("if-no-files-found") != "error", f"no files for {name}"
    for file in files:
        assert not re.search(r'[":<>|*?\r\n]', str(file.relative_to(root))), f"{file} is not a valid path"
        copy(file, store / name / file.relative_to(root.parent if root.is_file() else root))


def download(store):
    if given("name"):
        found = [store / given("name")]
        assert found[0].exists(), f"there is no artifact {given('name')}"
    else:
        start, choices = re.fullmatch(r"([^{]*)\{?([^}]*)\}?", given("pattern")).groups()
        patterns = [start + choice for choice in choices.split(",")]
        found = [path for path in store.iterdir() if any(fnmatch.fnmatchcase(path.name, p) for p in patterns)]
    flat = len(found) == 1 or given("merge-multiple") == "true"
    for artifact in found:
        for file in artifact.rglob("*"):
            if file.is_file():
                copy(file, Path(given("path")) / file.relative_to(artifact if flat else store))


def setup_python(_store):
    for version in given("python-version").splitlines():
        assert shutil.which(f"python{version}")


def restore(store):
    for start in [given("key"), *given("restore-keys").splitlines()]:
        entries = [path for path in store.glob("*") if path.name.startswith(start)]
        if entries:
            return copy(max(entries, key=os.path.getmtime), Path(given("path")))


def save(store):
    copy(Path(given("path")), store / given("key"))


ACTIONS = {
    "upload-artifact": upload,
    "download-artifact": download,
    "setup-python": setup_python,
    "cache/restore": restore,
    "cache/save": save,
}

if __name__ == "__main__":
    ACTIONS[sys.argv[1]](Path(sys.argv[2]))
