"""Keeps a test from importing out of a source what it should get from a wheel. docs/running.md has the rule.

A .pth file in the test environment imports this module, so child processes have it too. Its neighbour with the suffix
.txt describes the wheels and the sources, and it appends what it finds to the neighbour with the suffix .notes.

It works on the finders of single folders, because pytest and pkgutil ask those directly. It imports little, since it
runs at every start of Python.
"""

from __future__ import annotations

import atexit
import os
import sys
from importlib import machinery
from importlib.machinery import FileFinder, ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, ModuleType

# Mostly what setuptools does not take for a package when it searches a project's folder.
SUPPORT_NAMES = """bin build ci common conanfile dev doc docs dodo fabfile manage noxfile setup shared site_scons tasks
    toxfile versioneer""".split()  # noqa: SIM905
SUPPORT_WORDS = """bench benchmark case check demo e2e example fake fixture harness helper integration mock run runner
    sample script smoke stub suite support tool tutorial util utilities verify""".split()  # noqa: SIM905
LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)
STEM = os.path.splitext(__file__)[0]


def real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def listed(key: str) -> list[str]:
    with open(STEM + ".txt", encoding="utf-8", errors="surrogateescape") as listing:
        return [line[len(key) + 1 :] for line in listing.read().split("\n") if line.startswith(key + " ")]


NAMES = set(listed("name"))  # the top-level names of the stack's wheels
SOURCES = [real(folder) for folder in listed("source")]
NOT_SOURCES = [real(folder) for folder in listed("work")]  # although they may lie in one
SITE = real(os.path.dirname(__file__))
UNGUARDED = [real(sys.prefix), real(os.path.dirname(os.__file__))]
hidden: set[str] = set()


def note(kind: str, name: str) -> None:
    try:
        with open(STEM + ".notes", "a", encoding="utf-8") as notes:
            notes.write(f"{kind} {name}\n")
    except OSError:  # the test has given up its rights
        pass


def parts_under(path: str, folder: str) -> list[str] | None:
    inside = (path + os.sep).startswith(os.path.join(folder, ""))
    return [part for part in path[len(folder) :].split(os.sep) if part] if inside else None


def parts_in_source(path: str) -> list[str] | None:
    around = [folder for folder in SOURCES + NOT_SOURCES if parts_under(path, folder) is not None]
    nearest = max(around, key=len, default="")
    return parts_under(path, nearest) if nearest in SOURCES else None


def is_test_name(name: str) -> bool:
    return name in ("test", "tests", "conftest") or name.startswith("test_") or name.endswith(("_test", "_tests"))


def is_support_name(name: str) -> bool:
    name = name.lower()
    words = name.replace("-", "_").split("_")
    says_test = "test" in name.replace("latest", "").replace("attest", "").replace("contest", "")
    has_word = any(each in (words[0], words[-1]) for word in SUPPORT_WORDS for each in (word, word + "s"))
    return says_test or has_word or name in SUPPORT_NAMES


def holds_tests(folder: str, passing_over_test_folders: bool) -> bool:
    for _, folders, files in os.walk(folder):
        if any(file.endswith("_test.py") or (file.startswith("test") and file.endswith(".py")) for file in files):
            return True
        folders[:] = [name for name in folders if not (passing_over_test_folders and is_test_name(name))]
    return False


def has_original(folder: str, name: str) -> bool:
    """Whether the folder has what a wheel's top-level module was made from, and not just a folder of that name."""
    path, installed = os.path.join(folder, name), os.path.join(SITE, name)
    if os.path.isdir(path) and os.path.isdir(installed):
        return bool(set(os.listdir(path)) & set(os.listdir(installed)) - {"__pycache__"})
    return os.path.isfile(path + ".py") or os.path.isfile(os.path.join(path, "__init__.py"))


def holds_packages(folder: str) -> bool:
    """Whether it is a folder of a source from which a build takes top-level modules."""
    parts = parts_in_source(folder)
    if parts is None or any(is_support_name(part) for part in parts):
        return False
    return parts[-1:] in ([], ["src"]) or any(has_original(folder, name) for name in NAMES if not is_test_name(name))


def importer() -> FrameType | None:
    """The code that asked for the import which is under way."""
    frame: FrameType | None = sys._getframe(1)
    go_betweens = (__name__, "importlib", "_frozen_importlib", "_pytest.assertion.rewrite")
    while frame and str(frame.f_globals.get("__name__")).startswith(go_betweens):
        frame = frame.f_back
    return frame


def is_wheel_code(frame: FrameType | None, name: str) -> bool:
    """Whether a module of the stack's wheels imports that name in its text, and not as a plug-in that it was given."""
    if not frame or not any(name in each.split(".") for each in frame.f_code.co_names):
        return False
    parts = [part.partition(".")[0] for part in parts_under(real(frame.f_code.co_filename), SITE) or [""]]
    return parts[0] in NAMES and not any(is_test_name(part) for part in parts)


def is_building() -> bool:
    return os.path.basename([*getattr(sys, "argv", []), ""][0]) in ("setup.py", "_in_process.py")


def was_made_by_the_test(path: str) -> bool:
    status = os.stat(path)
    return min(status.st_mtime_ns, status.st_ctime_ns) > os.stat(STEM + ".txt").st_mtime_ns


def is_product(folder: str, name: str, path: str, frame: FrameType | None) -> bool:
    """Whether a top-level module that no wheel has looks like a part of the package, and not like one of its tests."""
    if not holds_packages(folder) or is_building() or was_made_by_the_test(path):
        return False
    if is_wheel_code(frame, name):
        return True
    file = frame.f_code.co_filename if frame else ""
    if is_support_name(name) or (file not in ("<string>", "<stdin>") and holds_tests(os.path.join(folder, name), True)):
        return False
    is_sibling = os.path.isfile(file) and os.path.dirname(real(file)) == folder
    return not is_sibling or (os.path.basename(path).startswith("__init__.") and name != "lib")


class FolderFinder(FileFinder):
    """For a folder outside the environment. It passes over what must come from a wheel."""

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = super().find_spec(fullname, target)
        if not spec or "." in fullname or fullname in ("test", "tests", "conftest", "__main__", "sitecustomize"):
            return spec
        folder = real(self.path)
        if fullname in NAMES:
            # Tests may add their own part to a namespace package, which has no origin.
            hide = bool(spec.origin) or holds_packages(folder)
        else:
            hide = is_product(folder, fullname, spec.origin or os.path.join(folder, fullname), importer())
        if hide:
            hidden.add(fullname)
        return None if hide else spec


class WheelFinder(FileFinder):
    """For a folder of a wheel's package. Tests that lie inside the package still come from the source."""

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = super().find_spec(fullname, target)
        *parents, name = fullname.split(".")
        if not parents or (spec and not is_test_name(name)):
            return spec
        frame = importer()
        # pytest insists on getting the very file that it has collected.
        if spec and not (frame and frame.f_code.co_name == "import_path"):
            return spec
        for entry in sys.path:
            folder = os.path.join(entry, *parents) if isinstance(entry, str) else ""
            place = parts_in_source(real(entry)) if os.path.isdir(folder) else None
            found = None if place is None else FileFinder(os.path.abspath(folder), *LOADERS).find_spec(fullname)
            if not found:
                continue
            is_test = is_test_name(name) and all(holds_tests(x, False) for x in found.submodule_search_locations or [])
            is_among_tests = any(is_test_name(part) for part in [*(place or []), *parents[1:]])
            if (is_test or is_among_tests) and not is_wheel_code(frame, name):
                return found
            hidden.add(fullname)
        return spec


class LastFinder:
    """Is only asked for what no other finder has."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in hidden:
            note("lacks", name)


def finder_for(entry: str) -> FileFinder:
    if os.path.isdir(entry):
        folder = real(entry)
        if (parts_under(folder, SITE) or [""])[0] in NAMES:
            return WheelFinder(entry, *LOADERS)
        if all(parts_under(folder, other) is None for other in UNGUARDED):
            return FolderFinder(entry, *LOADERS)
    raise ImportError("left to the usual finders")


def note_strays() -> None:
    """No finder is asked for a module that is loaded by its file's name, as with pytest's --import-mode=importlib."""
    for name, module in list(sys.modules.items()):
        # A lazy module would load itself if it were asked.
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if not isinstance(file, str) or not isinstance(name, str) or not os.path.isabs(file):
            continue
        parts = name.split(".")
        is_package = os.path.basename(file).startswith("__init__.")
        stem = os.path.dirname(file) if is_package else os.path.splitext(file)[0]
        tail = os.sep + os.sep.join(parts)
        if not stem.endswith(tail) or any(is_test_name(part) for part in parts):
            continue
        if parts[0] in NAMES:
            is_stray = not file.startswith(SITE) and holds_packages(real(stem[: -len(tail)])) and not is_building()
        else:
            is_top = is_package and len(parts) == 1 and os.path.isfile(file)
            is_stray = is_top and is_product(real(os.path.dirname(stem)), name, file, None)
        if is_stray:
            note("stray", name)


sys.path_hooks.insert(0, finder_for)
sys.path_importer_cache.clear()
sys.meta_path.append(LastFinder())
atexit.register(note_strays)
