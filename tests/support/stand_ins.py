"""Tiny projects, repositories and indexes that stand in for real ones."""

import contextlib
import functools
import hashlib
import http.server
import json
import os
import shutil
import sys
import threading
from pathlib import Path
from urllib.parse import quote

from support.stacks import Stack, commit_all, git
from support.wheels import make_wheel, members


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
    return Path(folder)


def docker_stand_in(folder, answers):
    """Variables with which the only container engine is folder/bin/docker, whatever this machine has."""
    write_files(folder, {"bin/docker": f"#!/bin/sh\nexit {int(not answers)}\n"})
    return {"PATH": f"{folder}/bin:{os.environ['PATH']}", "WHEELYARD_CONTAINER_ENGINE": "docker"}


def project(folder, name=None, version="1.0", facts=None, c=None, link="", code="", asks_for=(), files=None, **options):
    """A package whose wheel holds what each command of `facts` printed in the build, and a library made of `c`."""
    name = name or folder.name
    module = name.replace("-", "_")
    script = [f"({command}) >files/{module}/{key}.fact" for key, command in (facts or {}).items()]
    script += [f"echo \"__version__ = '${{BUILD_VERSION:-{version}}}'\" >>files/{module}/__init__.py"]
    if c:
        script.append(f"gcc -shared -fPIC code.c -o files/{module}/lib{module}.so -Wl,-soname,lib{module}.so {link}")
        code += f"\nimport ctypes\nlib = ctypes.CDLL(__path__[0] + '/lib{module}.so')"
    kind = "native" if c else "pure"
    options |= {"folder": folder, "version_variable": "BUILD_VERSION"}
    Stack(folder).package(name, code + "\n", "\n".join(script), kind, version, **options)
    with open(folder / "tiny_backend.py", "a") as backend:
        backend.write(f"def get_requires_for_build_wheel(settings): return {list(asks_for)}\n")
        backend.write("if __name__ == '__main__': os.makedirs(sys.argv[1], exist_ok=True); build_wheel(sys.argv[1])\n")
    return write_files(folder, ({"code.c": c} if c else {}) | (files or {}))


def commit(folder, files=None, branch="main"):
    """Writes the files and commits the folder. A new repository starts on `branch`."""
    if not (write_files(folder, files or {}) / ".git").exists():
        git(folder, "init", "--quiet", "--initial-branch", branch)
    return commit_all(folder)


def add_to_index(index, file):
    """Lists a file in a simple index, in whose folder it must be."""
    page = Path(index, file.name.split("-")[0].replace("_", "-"), "index.html")
    page.parent.mkdir(parents=True, exist_ok=True)
    with open(page, "a") as links:
        links.write(f'<a href="../{quote(file.name)}#sha256={sha256_of(file)}">{file.name}</a>\n')
    return file


def index_wheel(index, name, version, files=None, tag="py3-none-any", **options):
    module = {f"{name.replace('-', '_')}/__init__.py": f"__version__ = {version!r}\n"}
    return add_to_index(index, make_wheel(index, module | (files or {}), name, version, tag, **options))


def sha256_of(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@contextlib.contextmanager
def serve(folder, refuse=lambda request: None):
    """Yields the URL of a server of the folder. `refuse` may return a status in place of a file."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            status = refuse(self)
            if not status:
                return super().send_head()
            self.send_response(status)
            self.send_header("WWW-Authenticate", "Basic")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return None

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Yard(Stack):
    """A stack whose runs use no index but the folder `index` beside it."""

    def __init__(self, tmp_path, variables=None, name="stack"):
        super().__init__(tmp_path / name)
        self.index = tmp_path / "index"
        self.index.mkdir(exist_ok=True)
        unset = ("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX")
        self.env = dict.fromkeys(unset) | {
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_INDEX_URL": self.index.as_uri(),
            "UV_NO_CONFIG": "1",
            "UV_CACHE_DIR": tmp_path / "uv-cache",
            "PIP_CACHE_DIR": tmp_path / "pip-cache",
            **(variables or {}),
        }

    # The names that the tests of sources, environments and containers use.
    folder = property(lambda self: self.root)
    variables = property(lambda self: self.env, lambda self, value: setattr(self, "env", value))
    write = Stack.file

    def run(self, *arguments, **options):
        """Returns the run record."""
        return json.loads(super().run("--json", *arguments, **options).stdout)

    def failure(self, *arguments, code=1, **options):
        """All that a failing run prints."""
        result = self.wheelyard("run", *arguments, code=code, **options)
        return result.stdout + result.stderr

    def facts(self, name):
        files = members(self.wheel(name)).items()
        return {Path(member).stem: data.decode().strip() for member, data in files if member.endswith(".fact")}

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.root.glob(".wheelyard/logs/**/*.log")))


def use_installer(yard, installer):
    """wheelyard takes pip only where it finds no uv."""
    assert shutil.which("uv")
    if installer == "pip":
        folders = [folder for folder in os.environ["PATH"].split(":") if not Path(folder, "uv").exists()]
        yard.env["PATH"] = ":".join([str(Path(sys.executable).resolve().parent), *folders])
    return yard


def step(record, suffix):
    (found,) = (each for each in record["steps"] if each["id"].endswith("/" + suffix))
    return found
