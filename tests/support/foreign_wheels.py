"""Real Windows and macOS wheels, and wheels that are made from their libraries."""

import shutil
import sys

from support.programs import run
from support.real import cached
from support.wheels import make_wheel, only_wheel, unpack

WINDOWS = "win_amd64"
MACOS = "macosx_14_0_arm64"


def download(requirement, platform):
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", "--python-version=3.12"]
    name = f"{requirement}-3.12-{platform}"
    return only_wheel(cached(name, lambda to: run(*pip, f"--platform={platform}", "-d", to, requirement)))


def torch(platform):
    return download("torch==2.9.1", platform)


def torch_unbundled(platform):
    """A wheel with PyTorch's module and its largest libraries, and a folder of the others, which it needs bundled."""
    source = torch(platform)

    def make(to):
        site = unpack(source, to / "site")
        (to / "lib").mkdir()
        files = {"torch/__init__.py": ""}
        for path in [*site.glob("torch/_C.*"), *site.glob("torch/lib/*.dll"), *site.glob("torch/lib/*.dylib")]:
            if path.parent.name != "lib" or path.stem.removeprefix("lib") in (
                "torch_cpu",
                "torch_python",
                "torch",
                "shm",
            ):
                files[str(path.relative_to(site))] = path
            else:
                shutil.copy(path, to / "lib")
        make_wheel(to, files, "torch", "2.9.1", source.stem.split("-", 2)[2])
        shutil.rmtree(site)

    folder = cached(f"torch-unbundled-{platform}", make)
    return only_wheel(folder), folder / "lib"
