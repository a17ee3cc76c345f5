"""A podman store of the tests' own, a small image in it, and the docker command talking to that podman."""

import contextlib
import fcntl
import hashlib
import io
import os
import re
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from support.programs import DEV_CACHE, conda_environment, run

STORE = DEV_CACHE / "containers"
IMAGE = "localhost/wheelyard-test:1"
SYSTEM_PYTHON = run("/usr/bin/python3", "-c", "import sys; print(*sys.version_info[:2], sep='.')").stdout.strip()

# The image holds this machine's own programs, which takes seconds and no download. Its compiler has no headers.
PROGRAMS = (
    "as basename bash cat chmod cp dirname env gcc git grep id ld ln ls make mkdir readlink rm sed sh sleep touch"
)
IMAGE_PACKAGES = re.compile(
    r"(lib)?python3\.\d+-(minimal|stdlib|venv)|python3-(pip-whl|minimal|distutils)|libgcc-\d+-dev"
)


def _files_of_the_image():
    programs = [shutil.which(name, path="/usr/bin:/bin") for name in PROGRAMS.split()]
    programs += [run("gcc", f"-print-prog-name={name}").stdout.strip() for name in ("cc1", "collect2")]
    parts = ("liblto_plugin.so", "crti.o", "crtn.o", "libc.so", "libc_nonshared.a", "libgcc_s.so.1")
    files = programs + [os.path.normpath(run("gcc", f"-print-file-name={name}").stdout.strip()) for name in parts]
    installed = run("dpkg-query", "--show", "--showformat", "${Package}\n").stdout.split()
    listed = run("dpkg", "--listfiles", *filter(IMAGE_PACKAGES.fullmatch, installed)).stdout.splitlines()
    files += [path for path in listed if os.path.isfile(path) and not re.search(r"/doc/|/man/|san\.|/include/", path)]
    for path in [path for path in files if path.endswith(".py")]:
        files += map(str, Path(path).parent.glob(f"__pycache__/{Path(path).stem}.*.pyc"))
    binaries = [*programs, "/usr/bin/python3", shutil.which("uv"), *(path for path in files if "lib-dynload" in path)]
    return [*files, "/usr/include/stdc-predef.h", *re.findall(r"(/\S+) \(0x", run("ldd", *binaries).stdout)]


def _write_image(archive_path, scratch):
    with tarfile.open(archive_path, "w") as archive:
        added = set()

        def add(path):
            """Adds a path with its folders, and with whatever links on the way point to."""
            if path != path.parent:
                add(path.parent)
                path = path.parent.resolve() / path.name
                if path not in added:
                    added.add(path)
                    archive.add(path, recursive=False)
                    if path.is_symlink():
                        add(Path(os.path.normpath(path.parent / path.readlink())))

        for path in [*_files_of_the_image(), "/bin", "/tmp", "/etc", "/usr/local/bin"]:
            add(Path(path))
        archive.add(Path(shutil.which("uv")).resolve(), "usr/local/bin/uv")
        run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", scratch / "lib", input="int only_here(void) { return 42; }")
        archive.add(scratch / "lib", "usr/lib/libonlyhere.so")
        accounts = b"root:x:0:0::/root:/bin/sh\n"
        entry = tarfile.TarInfo("etc/passwd")
        entry.size = len(accounts)
        archive.addfile(entry, io.BytesIO(accounts))


def podman_variables():
    """Variables under which podman uses the tests' store, in which IMAGE then is."""
    STORE.mkdir(parents=True, exist_ok=True)
    # podman limits the length of this path.
    state = Path(tempfile.gettempdir(), "wheelyard-podman-" + hashlib.sha256(bytes(STORE)).hexdigest()[:8])
    files = {
        # crun refuses hybrid cgroups, and the default limits may exceed the hard ones.
        "CONTAINERS_CONF": '[containers]\nnetns = "host"\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n'
        f'[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\ntmp_dir = "{state}/tmp"\n',
        "CONTAINERS_STORAGE_CONF": f'[storage]\ndriver = "overlay"\ngraphroot = "{STORE}/root"\nrunroot = "{state}"\n',
        # Stand-ins carry the names of public images, which no test may fetch.
        "CONTAINERS_REGISTRIES_CONF": '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n'
        + "".join(
            f'[[registry]]\nlocation = "{host}"\nblocked = true\n'
            for host in ("docker.io", "quay.io", "registry.example.org")
        ),
    }
    variables = {name: STORE / name.lower() for name in files} | {"WHEELYARD_CONTAINER_ENGINE": "podman"}
    stamp = STORE / "image"
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    with open(STORE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != recipe:
            for name, text in files.items():
                variables[name].write_text(text)
            run("podman", "rmi", "--all", "--force", env=variables)
            with tempfile.TemporaryDirectory() as scratch:
                _write_image(Path(scratch, "image.tar"), Path(scratch))
                settings = ["--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin", "--change", "ENV FROM_IMAGE=yes"]
                run("podman", "import", *settings, Path(scratch, "image.tar"), IMAGE, env=variables)
            stamp.write_text(recipe)
    return variables


@contextlib.contextmanager
def _server(command, variables, family, address):
    environment = {name: str(value) for name, value in {**os.environ, **variables}.items()}
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            while True:
                with socket.socket(family) as probe:
                    if probe.connect_ex(address) == 0:
                        break
                assert process.poll() is None, (log.seek(0), log.read())
                time.sleep(0.05)
            yield
        finally:
            process.terminate()
            process.wait()


@contextlib.contextmanager
def docker_service(owner=-1):
    """Yields the variables under which the docker command talks to the tests' podman, for us or for `owner`."""
    variables = podman_variables()
    path = os.environ["PATH"]
    if not shutil.which("docker"):
        path += f":{conda_environment('docker', 'docker-cli')}/bin"
    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/socket"
        with _server(
            ["podman", "system", "service", "--time=0", f"unix://{address}"], variables, socket.AF_UNIX, address
        ):
            for owned in (folder, address):
                os.chown(owned, owner, -1)
            yield variables | {
                "WHEELYARD_CONTAINER_ENGINE": "docker",
                "DOCKER_HOST": f"unix://{address}",
                "DOCKER_CONFIG": folder,
                "DOCKER_BUILDKIT": "0",  # BuildKit would run from an image that must be pulled
                "PATH": path,
            }


@contextlib.contextmanager
def registry(folder):
    """Yields the host and port of an image registry."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    host = f"127.0.0.1:{address[1]}"
    folder.mkdir(exist_ok=True)
    config = folder / "config.yml"
    config.write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: '{folder}'}}}}\nhttp: {{addr: '{host}'}}\n"
    )
    with _server(["docker-registry", "serve", config], {}, socket.AF_INET, address):
        yield host


def containers_of(folder, variables):
    """The containers, running or not, that mount something under the folder."""
    listing = run("podman", "ps", "--all", "--no-trunc", "--format", "{{.Names}} {{.Mounts}}", env=variables).stdout
    return [line.split()[0] for line in listing.splitlines() if str(folder) in line]
