"""examples/torch-extension on the real torch and torch-scatter. It downloads several GB and compiles for minutes."""

import json
import shutil
import sys

from support.indexes import url_of
from support.programs import DEV_CACHE, ROOT, run, wheelyard
from support.stand_ins import step
from support.wheels import dist_info, members


def test_torch_scatter_goes_from_source_to_an_index_and_bundles_none_of_torch(tmp_path):
    folder = shutil.copytree(ROOT / "examples/torch-extension", tmp_path / "stack", ignore=shutil.ignore_patterns(".*"))
    cache = {"WHEELYARD_CACHE_DIR": DEV_CACHE / "torch-extension"}
    site = tmp_path / "site"
    flags = ["--json", "--jobs=1", "--publish", f"--set=publish.site.to={site}"]
    record = json.loads(wheelyard("run", *flags, cwd=folder, env=cache, timeout=7200).stdout)

    for stage in ("build", "repair", "check", "test"):
        assert step(record, f"torch-scatter/{stage}")["state"] == "passed"
    assert "scatter_max works" in (folder / step(record, "torch-scatter/test")["log"]).read_text()
    (wheel,) = folder.glob("wheelhouse/torch_scatter-*manylinux*.whl")
    libraries = [name for name in members(wheel) if ".so" in name]
    assert libraries and all(name.startswith("torch_scatter/_") for name in libraries)
    assert "Requires-Dist: torch==" in dist_info(wheel, "METADATA")

    python = tmp_path / "venv/bin/python"
    run("uv", "venv", "-q", "--python", sys.executable, tmp_path / "venv")
    flags = ["--python", python, "--only-binary=:all:", "--extra-index-url", url_of(site)]
    run("uv", "pip", "install", "-q", *flags, "torch-scatter", timeout=3600)
    (installed,) = tmp_path.glob(f"venv/lib/*/site-packages/{libraries[0]}")
    assert installed.read_bytes() == members(wheel)[libraries[0]]
    assert "scatter_max works" in run(python, folder / "scatter.py").stdout
