"""A container image of some of this machine's Debian packages and all that they depend on, made without a download."""

import os
import re
import subprocess
import tarfile
from pathlib import Path

from support.containers import podman_variables
from support.programs import run

LEFT_OUT = re.compile(r"^/usr/share/(doc|man|info|locale)/|san(_\w+)?\.(a|o|so)|/lto1$|lto-dump|EXTERNALLY-MANAGED")


def _with_dependencies(names):
    listing = run(
        "dpkg-query",
        "--show",
        "--showformat",
        "${db:Status-Status};${Package};${Architecture};${Pre-Depends},${Depends}\n",
    )
    rows = [line.split(";") for line in listing.stdout.splitlines()]
    installed = {name: (f"{name}:{arch}", needs) for status, name, arch, needs in rows if status == "installed"}
    found, waiting = set(), list(names)
    while waiting:
        package, needs = installed[waiting.pop()]
        if package not in found:
            found.add(package)
            for need in needs.split(","):
                waiting += [name for name in re.findall(r"(?:^|\|)\s*([\w.+-]+)", need) if name in installed][:1]
    return sorted(found)


def system_image(name, packages, links, variables):
    """Makes the image unless the tests' podman has it. `links` are symbolic links to add, and `variables` its ENV."""
    podman = podman_variables()
    if run("podman", "image", "exists", name, env=podman, code=None).returncode == 0:
        return name
    listed = run("dpkg", "--listfiles", *_with_dependencies(packages)).stdout.splitlines()
    paths = {Path(line) for line in listed if line.startswith("/") and line != "/." and not LEFT_OUT.search(line)}
    paths |= {
        compiled
        for path in paths
        if path.suffix == ".py"
        for compiled in path.parent.glob(f"__pycache__/{path.stem}.*")
    }
    settings = [word for pair in variables.items() for word in ("--change", "ENV " + "=".join(pair))]
    environment = {**os.environ, **{key: str(value) for key, value in podman.items()}}
    with (
        subprocess.Popen(
            ["podman", "import", "-q", *settings, "-", name], stdin=subprocess.PIPE, env=environment
        ) as importer,
        tarfile.open(fileobj=importer.stdin, mode="w|") as archive,
    ):
        # /bin and /lib are links into /usr.
        for path in sorted(
            {path.parent.resolve() / path.name for path in paths if os.path.lexists(path)} | {Path("/tmp")}
        ):
            archive.add(path, recursive=False)
        for path, target in links.items():
            link = tarfile.TarInfo(path.lstrip("/"))
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
    assert importer.returncode == 0
    return name
