"""An arm64 image, and containers in which qemu runs its programs without the machine's own settings being touched."""

import contextlib
import hashlib
import subprocess
import tempfile
import zipfile
from pathlib import Path

from support.programs import run
from support.real import download

ARM64_IMAGE = "localhost/wheelyard-test-arm64:" + hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
PACKAGES = "base-files bash coreutils dash gcc libc-bin libc6-dev libyaml-dev python3-venv"
UNUSED = ("usr/share/doc", "usr/share/man", "usr/share/locale", "gconv", "lib*san.*", "lto1", "*lto-dump*")


def _unpack_debian_packages(scratch, tree):
    """apt, with a state of its own, takes them from this machine's sources."""
    for folder in ("lists/partial", "archives/partial"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "status").touch()
    settings = {"APT::Architecture": "arm64", "APT::Architectures": "arm64", "Acquire::Languages": "none"}
    settings |= {"Dir::State": scratch, "Dir::State::status": scratch / "status", "Dir::Cache": scratch}
    settings |= {"APT::Sandbox::User": "root", "Debug::NoLocking": "1"}
    # The hooks of the machine's own apt must not hear of this one.
    (scratch / "apt.conf").write_text("#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n")
    apt = ["apt-get", "-qq", "-c", scratch / "apt.conf", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *PACKAGES.split())
    for package in scratch.glob("archives/*.deb"):
        run("dpkg-deb", "--extract", package, tree)


def arm64_image(variables):
    """Puts Debian's arm64 shell, Python and gcc into the tests' store, once, and returns the image's name."""
    if run("podman", "image", "exists", ARM64_IMAGE, env=variables, code=None).returncode == 0:
        return ARM64_IMAGE
    with tempfile.TemporaryDirectory() as name:
        scratch, tree = Path(name), Path(name, "tree")
        _unpack_debian_packages(scratch, tree)
        # Under emulation, pip and compiling the standard library would take a minute.
        with zipfile.ZipFile(download("uv", "aarch64")) as wheel:
            (member,) = (each for each in wheel.namelist() if each.endswith("scripts/uv"))
            (tree / "usr/bin/uv").write_bytes(wheel.read(member))
        (tree / "usr/bin/uv").chmod(0o755)
        (library,) = tree.glob("usr/lib/python3.*")
        run("/usr/bin/python3", "-m", "compileall", "-q", "-s", tree, "-p", "/", library)
        run("tar", "-C", tree, *(f"--exclude={pattern}" for pattern in UNUSED), "-cf", scratch / "image.tar", ".")
        flags = ["--arch=arm64", "--change", "ENV PATH=/usr/bin:/bin"]
        run("podman", "import", *flags, scratch / "image.tar", ARM64_IMAGE, env=variables)
    return ARM64_IMAGE


@contextlib.contextmanager
def namespace_with_emulator(registered=True):
    """Yields the engine's option that puts a container into a user namespace with its own table of emulators.

    That takes Linux 6.7. The entry is the one that qemu-user-static gives a machine.
    """
    script = """
        echo; read -r _
        exec sh -ec '
            mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
            [ $0 = False ] || cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
            echo ready; read -r _ || :' $0
    """
    command = ["unshare", "--user", "--mount", "--keep-caps", "sh", "-ec", script, str(registered)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        holder.stdout.readline()
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{holder.pid}/{name}").write_text("0 0 65536\n")
        print(file=holder.stdin, flush=True)
        assert holder.stdout.readline() == "ready\n", "this kernel has no binfmt_misc for a user namespace"
        yield f"--userns=ns:/proc/{holder.pid}/ns/user"
