"""Times `publish` beside `aws s3 cp` and `twine upload`, and on a large index. The method is in docs/publishing.md."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from support.indexes import stack
from support.programs import DEV_CACHE, PROGRAM, conda_environment, run
from support.s3 import BUCKET, seaweedfs
from support.wheels import make_wheel

from bench.timing import Timing, print_heading, print_row, time_once


def large_wheel(megabytes: int) -> Path:
    """Machine code and incompressible data in turn, which deflate about two to one, as a GPU library does."""
    folder = DEV_CACHE / f"publish-bench-{megabytes}"
    if found := list(folder.glob("*.whl")):
        return Path(found[0])
    with open(conda_environment("seaweedfs", "seaweedfs") / "bin/weed", "rb") as program:
        content = program.read(36_000_000) + os.urandom(12_000_000)
    with tempfile.TemporaryDirectory(dir=DEV_CACHE) as scratch:
        sample = make_wheel(scratch, {"part": b"\0" + content})
        count = round(megabytes * 1e6 / sample.stat().st_size)
        parts = dict.fromkeys((f"large/part{n}" for n in range(count)), b"\0" + content)
        made: Path = make_wheel(scratch, parts, "large", "1", "py3-none-any")
        folder.mkdir(exist_ok=True)
        return made.rename(folder / made.name)


class Drain(BaseHTTPRequestHandler):
    """An upload API that costs next to nothing, so that only its clients are timed."""

    def do_POST(self) -> None:
        left = int(self.headers["Content-Length"])
        while left > 0 and (piece := self.rfile.read(min(left, 1 << 20))):
            left -= len(piece)
        self.send_response(200)
        self.end_headers()

    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def drain() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Drain) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextmanager
def cores_apart(server: int) -> Iterator[None]:
    """Gives the server half of the cores and its clients the rest, as if they were on two machines."""
    cores = sorted(os.sched_getaffinity(0))

    def assign(ours: list[int], theirs: list[int]) -> None:
        os.sched_setaffinity(0, ours)
        run("taskset", "--all-tasks", "--cpu-list", "--pid", ",".join(map(str, theirs)), server)

    assign(cores[: len(cores) // 2], cores[len(cores) // 2 :])
    try:
        yield
    finally:
        assign(cores, cores)


def cpu_seconds_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def compare(title: str, server: int, tools: dict[str, Callable[[], Sequence[object]]], runs: int) -> None:
    """The tools take turns, so that a change in the machine's load falls on all of them. `server` is a process id."""
    timings: dict[str, list[tuple[Timing, float]]] = {name: [] for name in tools}
    for _ in range(runs):
        for name, command in tools.items():
            os.sync()  # else one tool's upload is written back during the next one's
            before = cpu_seconds_of(server)
            timings[name].append((time_once(command()), cpu_seconds_of(server) - before))
    medians = {name: sorted(found, key=lambda pair: pair[0].seconds)[runs // 2] for name, found in timings.items()}
    for name, (timing, served) in medians.items():
        ratio = "" if name == "wheelyard" else f"**{timing.seconds / medians['wheelyard'][0].seconds:.2f}x**"
        times = [f"{seconds:.1f} s" for seconds in (timing.seconds, timing.cpu_seconds, served)]
        print_row(title, name, times[0], ratio, *times[1:], f"{timing.peak_mb:.0f} MB")


def upload(s3: Any, megabytes: int, runs: int) -> None:
    wheel = large_wheel(megabytes)
    print(f"{wheel.name}: {wheel.stat().st_size:,} bytes\n")
    copy = [sys.executable, "-m", "awscli", "s3", "cp", "--quiet", wheel]
    # Whichever tool went first would pay for reading the wheel from disk, and for the growth of the server's heap.
    time_once([*copy, f"s3://{BUCKET}/warm-large/"])
    print_heading("To", "Tool", "Time", "Times ours", "CPU", "Server's CPU", "Peak memory")
    tools: dict[str, Callable[[], Sequence[object]]] = {
        "wheelyard": lambda: [PROGRAM, "publish", wheel, "--to", f"s3://{BUCKET}/{uuid.uuid4()}"],
        "aws s3 cp": lambda: [*copy, f"s3://{BUCKET}/{uuid.uuid4()}/"],
    }
    with cores_apart(s3.process.pid):
        compare("SeaweedFS, on cores of its own", s3.process.pid, tools, runs)
    compare("SeaweedFS, on the same cores", s3.process.pid, tools, runs)
    with drain() as url:
        twine = [sys.executable, "-m", "twine", "upload", "--disable-progress-bar", "-u", "a", "-p", "b"]
        compare(
            "Upload API",
            os.getpid(),
            {
                "wheelyard": lambda: [PROGRAM, "publish", wheel, "--to", f"pypi+{url}"],
                "twine upload": lambda: [*twine, "--config-file", os.devnull, "--repository-url", url, wheel],
            },
            runs,
        )


def seed_index(s3: Any, prefix: str, projects: int, files: int) -> None:
    """Writes a state whose pages are pending, without the wheels, which adding another never reads."""
    names = ["app", "core", *(f"other{n}" for n in range(projects - 2))]

    def put(key: str, document: object) -> None:
        s3.client.put_object(Bucket=BUCKET, Key=f"{prefix}/_wheelyard/{key}", Body=json.dumps(document).encode())

    for name in names:
        entries = []
        for n in range(files):
            file = f"{name}-0.{n // 20}-cp3{10 + n % 5}-abi3-manylinux_2_{28 + n % 20 // 5}_x86_64.whl"
            digest = hashlib.sha256(file.encode()).hexdigest()
            entry = {"name": file, "sha256": digest, "metadata_sha256": digest, "size": 10**8, "listings": [1]}
            entries.append({**entry, "upload_time": 10**9, "requirements": n // 20})
        pins = [[f"core==0.{n}", "numpy>=2"] if name == "app" else [] for n in range(files // 20)]
        put(f"projects/{name}.1.0.json", {"format": 1, "requirements": pins, "files": entries})
    commit = {
        "serial": 1,
        "id": "0",
        "time": 0,
        "action": "publish",
        "summary": "",
        "lock": "",
        "cell": "",
        "back_to": 0,
    }
    shards = [{"shard": f"{name}.1.0.json", "listed": True} for name in names]
    put("state.json", {"format": 1, "projects": shards, "log": [commit], "waves": [names]})


def scale(s3: Any, work: Path) -> None:
    print_heading("Index", "Requests", "Sent", "Time", "CPU", "Peak memory")
    for projects, files in [(2, 20), (1000, 100), (20, 5000)]:
        prefix = f"scale-{projects}-{files}"
        seed_index(s3, prefix, projects, files)
        command = [PROGRAM, "publish", "--to", f"s3://{BUCKET}/{prefix}"]
        time_once([*command, *stack(work, "1")])
        timing = time_once([*command, *stack(work, "2")])
        with s3.proxy() as proxy:
            time_once([*command, "--endpoint", proxy.url, *stack(work, "3")])
        sent = sum(len(request.body) for request in proxy.requests)
        print_row(
            f"{projects:,} projects of {files:,} files",
            len(proxy.requests),
            f"{sent / 1e6:.2f} MB",
            f"{timing.seconds:.2f} s",
            f"{timing.cpu_seconds:.2f} s",
            f"{timing.peak_mb:.0f} MB",
        )


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench publish", description=__doc__)
    parser.add_argument("--only", choices=["upload", "scale"])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder, seaweedfs(Path(folder)) as s3:
        for name in [name for name in os.environ if name.startswith(("AWS_", "PYPI_", "TWINE_"))]:
            del os.environ[name]
        os.environ.update(s3.variables())
        # The server's first conditional write is slow.
        time_once([PROGRAM, "publish", "--to", f"s3://{BUCKET}/warm", *stack(Path(folder), "1")])
        if options.only != "scale":
            upload(s3, options.megabytes, options.runs)
            print()
        if options.only != "upload":
            scale(s3, Path(folder))
