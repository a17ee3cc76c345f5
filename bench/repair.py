"""Times `show`, `repair` and `check` beside auditwheel and repairwheel. The method is in docs/performance.md."""

from __future__ import annotations

import argparse
import hashlib
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support import native, real
from support.programs import PROGRAM, run
from support.wheels import make_wheel, multiply, only_wheel, unpack

from bench.timing import Timing, measure, print_heading, print_row, time_once


@dataclass
class Bench:
    work: Path
    runs: int
    with_peers: bool

    def tool(self, *command: object, runs: int, libraries: Path | None = None) -> tuple[Timing, int]:
        """The timing, and the size of the wheel that was written to work/out, if any."""
        out = self.work / "out"
        timing = measure(command, runs, {"LD_LIBRARY_PATH": "", "AUDITWHEEL_LD_LIBRARY_PATH": libraries or ""}, out)
        return timing, sum(wheel.stat().st_size for wheel in out.glob("*.whl"))

    def compare(self, title: str, wheel: Path, libraries: Path | None = None, show: bool = False) -> dict[str, Timing]:
        """Leaves wheelyard's result in work/out, and returns the peers' timings."""
        out = self.work / "out"
        arguments = ["show", wheel] if show else ["repair", wheel, "-w", out]
        peer_runs = self.runs if wheel.stat().st_size < 1e6 and not libraries else 1
        peers = {}
        if self.with_peers:
            peers["auditwheel"] = self.tool("auditwheel", *arguments, runs=peer_runs, libraries=libraries)
        if self.with_peers and not show:
            search = ["-l", libraries] if libraries else []
            peers["repairwheel"] = self.tool("repairwheel", wheel, "-o", out, *search, runs=peer_runs)
        ours, size = self.tool(PROGRAM, *arguments, runs=self.runs, libraries=libraries)
        print_row(
            title, "wheelyard", f"{ours.seconds:.3f} s", "", f"{ours.peak_mb:.0f} MB", f"{size:,}" if size else ""
        )
        for name, (timing, their_size) in peers.items():
            sizes = f"{their_size:,} (ours {size / their_size - 1:+.1%})" if size else ""
            ratio = f"**{timing.seconds / ours.seconds:.1f}x**"
            print_row("", name, f"{timing.seconds:.3f} s", ratio, f"{timing.peak_mb:.0f} MB", sizes)
        return {name: timing for name, (timing, _) in peers.items()}


def torch_patched(bench: Bench) -> None:
    prefix = real.torch_environment()
    bench.compare("PyTorch, large library patched, grafts", real.torch_wheel(), prefix / "lib")
    site = unpack(only_wheel(bench.work / "out"), bench.work / "site")
    # The environment's numpy would load a second OpenMP runtime beside the bundled one.
    code = "import sys; sys.modules['numpy'] = None\n"
    code += f"import torch; assert torch.__file__.startswith({str(site)!r}); assert torch.ones(3).sum() == 3"
    run(prefix / "bin/python", "-c", code, cwd=site)


def self_contained_torch() -> Path:
    """The repaired wheel as a build would have made it: tagged linux, and compressed by zlib throughout."""

    def make(to: Path) -> None:
        env = {"AUDITWHEEL_LD_LIBRARY_PATH": real.torch_environment() / "lib"}
        run(PROGRAM, "repair", real.torch_wheel(), "-w", to / "repaired", env=env)
        site = unpack(only_wheel(to / "repaired"), to / "repaired/site")
        paths = sorted(path for path in site.rglob("*") if path.is_file() and ".dist-info" not in str(path))
        make_wheel(to, {str(path.relative_to(site)): path for path in paths}, "torch", "2.9.1", real.TORCH_TAG)
        shutil.rmtree(to / "repaired")

    return Path(only_wheel(real.cached("conda-torch-self-contained", make)))


def torch_retagged(bench: Bench) -> None:
    bench.compare("PyTorch, only retagged", self_contained_torch())


def torch_shown(bench: Bench) -> None:
    bench.compare("`show` on PyTorch", real.torch_wheel(), real.torch_environment() / "lib", show=True)


def torch_checked(bench: Bench) -> None:
    torch, vision = real.download("torch==2.9.1"), real.download("torchvision==0.24.1")
    for title, provider in [("PyPI's", torch), ("conda-forge's", real.torch_wheel())]:
        if provider != torch:
            vision = real.conda_package_as_wheel(real.torch_environment(), "torchvision")
        shown, _ = bench.tool(PROGRAM, "show", provider, runs=bench.runs)
        checked, _ = bench.tool(PROGRAM, "check", vision, "--against", provider, "--provided", "lib*", runs=bench.runs)
        share = f"{checked.seconds / shown.seconds:.2f} of `show`"
        work = f"`check` torchvision against {title} torch"
        print_row(work, "wheelyard", f"{checked.seconds:.3f} s", share, f"{checked.peak_mb:.0f} MB", "")


def torch_checked_again(bench: Bench) -> None:
    vision = real.download("torchvision==0.29.1")
    for title, provider in [
        ("alone", real.download("torch==2.14.1")),
        ("and all it requires", real.download_set("torch==2.14.1")),
    ]:
        command = [PROGRAM, "check", vision, "--against", provider, "--provided", "libcudart.so.13"]
        warm = {"WHEELYARD_CACHE_DIR": bench.work / title}
        first, again = time_once(command, warm), measure(command, bench.runs, warm)
        work = f"`check` torchvision against torch 2.14.1 {title}, in CPU time"
        print_row(work, "the first time", f"{first.cpu_seconds:.3f} s", "", f"{first.peak_mb:.0f} MB", "")
        ratio = f"**{first.cpu_seconds / again.cpu_seconds:.1f}x**"
        print_row("", "again", f"{again.cpu_seconds:.3f} s", ratio, f"{again.peak_mb:.0f} MB", "")


def small_extension(folder: Path, *links: object) -> Path:
    return Path(native.binary_wheel(folder, {"demo/e.so": native.extension(folder / "e.so", "", "1", *links)}))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cublas(bench: Bench) -> None:
    site = unpack(real.download("nvidia-cublas==13.0.0.19"), bench.work / "cublas")
    library = next(site.rglob("libcublas.so.*"))
    wheel = small_extension(bench.work, library)
    peers = bench.compare("Extension that grafts cuBLAS", wheel, library.parent)
    uncached = file_digest(only_wheel(bench.work / "out"))

    command = [PROGRAM, "repair", wheel, "-w", bench.work / "out"]
    env = {"AUDITWHEEL_LD_LIBRARY_PATH": library.parent, "WHEELYARD_CACHE_DIR": bench.work / "cache"}
    time_once(command, env)
    # Another cell may have installed the libraries anew, and then they are hashed again.
    for title, is_new in [("the same files", False), ("its own copy", True)]:
        timings = []
        for _ in range(bench.runs):
            for path in library.parent.iterdir() if is_new else ():
                path.touch()
            time.sleep(0.1)
            timings.append(measure(command, 1, env, bench.work / "out"))
        assert file_digest(only_wheel(bench.work / "out")) == uncached
        ours = sorted(timings, key=lambda timing: timing.seconds)[bench.runs // 2]
        ratio = ""
        if peer := peers.get("auditwheel"):
            in_cpu_time = peer.cpu_seconds / ours.cpu_seconds
            ratio = f"**{peer.seconds / ours.seconds:.1f}x** auditwheel; {in_cpu_time:.1f}x in CPU time"
        print_row(
            f"The same after another cell, from {title}",
            "wheelyard",
            f"{ours.seconds:.3f} s",
            ratio,
            f"{ours.peak_mb:.0f} MB",
            "",
        )


def libffi(bench: Bench) -> None:
    bench.compare("Extension that grafts libffi", small_extension(bench.work, "-lffi"))


def tenfold(bench: Bench) -> None:
    """Ten copies of PyTorch in one wheel, each with its own large library to patch."""

    large = only_wheel(real.cached("conda-torch-tenfold", lambda to: multiply(real.torch_wheel(), to, 10)))
    times = []
    for wheel in (real.torch_wheel(), large):
        entries = zipfile.ZipFile(wheel).infolist()
        libraries = real.torch_environment() / "lib"
        timing, size = bench.tool(PROGRAM, "repair", wheel, "-w", bench.work / "out", runs=3, libraries=libraries)
        times.append(timing.seconds)
        work = f"Scaling: {len(entries):,} files, {sum(entry.file_size for entry in entries) / 2**30:.2f} GiB"
        growth = f"{times[-1] / times[0]:.1f} times the first"
        print_row(work, "wheelyard", f"{timing.seconds:.3f} s", growth, f"{timing.peak_mb:.0f} MB", f"{size:,}")


CASES: dict[str, Callable[[Bench], None]] = {
    "patched": torch_patched,
    "retagged": torch_retagged,
    "show": torch_shown,
    "cublas": cublas,
    "libffi": libffi,
    "check": torch_checked,
    "check-again": torch_checked_again,
    "tenfold": tenfold,
}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench repair", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--runs", type=int, default=5, help="of wheelyard, and of the peers on a small wheel")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args(argv)
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print(run("auditwheel", "--version").stdout.split(" installed")[0], end="\n\n")
    print_heading("Work", "Tool", "Time", "Ratio", "Peak memory", "Output bytes")
    for name in options.cases or CASES:
        with tempfile.TemporaryDirectory() as work:
            CASES[name](Bench(Path(work), options.runs, not options.no_peers))
