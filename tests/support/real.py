"""Real packages, downloaded once into the development cache."""

import hashlib
import json
import os
import shutil
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from support.programs import DEV_CACHE, conda_environment, run, wheelyard
from support.stacks import write
from support.wheels import make_wheel, only_wheel

TORCH_TAG = "cp312-cp312-linux_x86_64"


def platform_flags(arch, libc):
    if libc == "musl":
        tags = [f"musllinux_1_{minor}" for minor in (2, 1)]
    else:
        tags = [*(f"manylinux_2_{minor}" for minor in range(39, 4, -1)), "manylinux2014", "manylinux2010", "manylinux1"]
    return [f"--platform={tag}_{arch}" for tag in tags]


def cached(name, make):
    """A folder that `make` fills once; an interrupted attempt is not kept."""
    folder = DEV_CACHE / "wheels" / name
    if not folder.exists():
        partial = folder.with_name(f"{name}.partial{os.getpid()}")
        partial.mkdir(parents=True)
        try:
            make(partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return folder


def download(requirement, arch="x86_64", libc="glibc", python="3.12"):
    """The wheel that pip picks for that machine, without its dependencies."""
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
    flags = [f"--python-version={python}", *platform_flags(arch, libc)]
    return only_wheel(
        cached(f"{requirement}-{python}-{libc}-{arch}", lambda to: run(*pip, *flags, "-d", to, requirement))
    )


def download_set(*requirements):
    """A folder with these wheels and all that they require, for x86-64 and Python 3.12."""
    pip = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:", "--python-version=3.12"]
    name = "set-" + hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12]
    return cached(name, lambda to: run(*pip, *platform_flags("x86_64", "glibc"), "-d", to, *requirements, timeout=3600))


def unpacked_sdist(requirement, folder):
    # `pip download` would build the project to learn its metadata.
    def fetch(to):
        write(folder / "find/wheelyard.toml", f'format = 1\nmatrix.python = "3.13"\npackage.a.sdist = "{requirement}"')
        (source,) = json.loads(wheelyard("lock", "--json", cwd=folder / "find").stdout)["sources"].values()
        with urllib.request.urlopen(source["url"]) as answer, open(to / source["filename"], "wb") as file:
            shutil.copyfileobj(answer, file)

    (archive,) = cached(f"sdist-{requirement}", fetch).iterdir()
    with tarfile.open(archive) as sdist:
        sdist.extractall(folder / "unpacked", filter="data")
    (source,) = (folder / "unpacked").iterdir()
    return source


def debian_source(package, suite):
    """The upstream archive of one of Debian's source packages. The machine's own package lists are not touched."""

    def fetch(to):
        with tempfile.TemporaryDirectory() as scratch:
            key = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
            Path(scratch, "sources.list").write_text(f"deb-src {key} http://deb.debian.org/debian {suite} main\n")
            Path(scratch, "lists/partial").mkdir(parents=True)
            places = [f"Etc::sourcelist={scratch}/sources.list", "Etc::sourceparts=-"]
            places += [f"State::lists={scratch}/lists", f"Cache={scratch}"]
            apt = ["apt-get", *(f"--option=Dir::{place}" for place in places)]
            run(*apt, "update")
            run(*apt, "source", "--download-only", package, cwd=to)

    (archive,) = cached(f"debian-{suite}-{package}", fetch).glob("*.orig.tar.*")
    return archive


def stack_variables(*wheel_folders):
    """For runs on large wheels: they take the wheels from these folders, and share one cache."""
    return {
        "WHEELYARD_CACHE_DIR": DEV_CACHE / "real-stacks",
        "PIP_FIND_LINKS": " ".join(map(str, wheel_folders)) or None,
    }


def demo_downloads():
    """What the demo takes from an index, for running it without a network."""
    folder = DEV_CACHE / "demo-downloads"
    if not (folder / "complete").exists():
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder]
        run(*pip, "setuptools", "wheel", "packaging", "Cython", "nvidia-cuda-runtime>=13,<14")
        run(*pip, "--no-binary", "PyYAML", "PyYAML==6.0.3")
        (folder / "complete").touch()
    return folder


def torch_environment(version="2.9.1"):
    """conda-forge's CPU build of PyTorch, which links to some 80 libraries outside its own package."""
    if version == "2.9.1":
        return conda_environment("torch-env", "pytorch=2.9.1=cpu_generic*", "torchvision", "python=3.12")
    return conda_environment(f"torch-{version}-env", f"pytorch={version}=cpu*", "python=3.13")


def conda_package_as_wheel(prefix, project, *folders):
    """Packs an installed Python package as the wheel that its build would have made, with links turned into files."""
    (info,) = {path.resolve() for path in prefix.glob(f"lib/python3*/site-packages/{project}-*.dist-info")}
    site, version = info.parent, info.name.removesuffix(".dist-info").split("-")[1]
    python = "cp" + site.parent.name.removeprefix("python").replace(".", "")

    def pack(to):
        files = {}
        for top in folders or [project]:
            for parent, _, names in os.walk(site / top, followlinks=True):
                paths = [Path(parent, name) for name in names if not name.endswith(".pyc")]
                files.update({str(path.relative_to(site)): path for path in paths if path.exists()})
        # conda keeps torch's headers in the prefix; a wheel has them in the package.
        for top in ("ATen", "c10", "caffe2", "torch") if project == "torch" else ():
            headers = [path for path in (prefix / "include" / top).rglob("*") if path.is_file()]
            files.update({f"torch/{path.relative_to(prefix)}": path for path in headers})
        make_wheel(to, dict(sorted(files.items())), project, version, f"{python}-{python}-linux_x86_64")

    return only_wheel(cached(f"conda-{project}-{version}", pack))


def torch_wheel(version="2.9.1"):
    return conda_package_as_wheel(torch_environment(version), "torch", "torch", "torchgen", "functorch")
