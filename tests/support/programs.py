"""Running wheelyard and other programs from tests."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("WHEELYARD", ROOT / "build/release/wheelyard")).resolve()
DEV_CACHE = Path(os.environ.get("WHEELYARD_DEV_CACHE", Path.home() / ".cache/wheelyard-dev"))
SANITIZER_EXIT_CODE = 86  # `./dev test sanitize` sets it


def run(*command, code=0, env=None, **options):
    """Runs a command and asserts its exit code, unless that is None. In `env`, None removes a variable."""
    variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    options.setdefault("timeout", 900)
    result = subprocess.run(
        [str(word) for word in command], env=variables, capture_output=True, text=True, errors="replace", **options
    )
    assert result.returncode != SANITIZER_EXIT_CODE, result.stderr
    assert code is None or result.returncode == code, (
        f"{' '.join(map(str, command))} exited with {result.returncode}, not {code}\n{result.stdout}\n{result.stderr}"
    )
    return result


def wheelyard(*arguments, **options):
    return run(PROGRAM, *arguments, **options)


conda_allowed = True


def conda_environment(name, *packages):
    """A prefix with these conda-forge packages, made once and kept in the development cache."""
    assert conda_allowed, "an end-to-end test that needs conda-forge must have @pytest.mark.conda"
    prefix = DEV_CACHE / name
    stamp = prefix / ".packages"
    DEV_CACHE.mkdir(parents=True, exist_ok=True)
    with open(DEV_CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != " ".join(packages):
            assert shutil.which("micromamba"), f"micromamba is needed on PATH, to install {' '.join(packages)}"
            shutil.rmtree(prefix, ignore_errors=True)
            run("micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", *packages)
            stamp.write_text(" ".join(packages))
    return prefix
