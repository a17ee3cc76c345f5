"""examples/torch-extension on the real torch and torch-scatter. It downloads several GB and compiles for minutes."""

import json
import shutil

from support.programs import DEV_CACHE, ROOT, wheelyard
from support.stand_ins import step
from support.wheels import dist_info, members


def test_torch_scatter_is_built_against_torch_and_bundles_none_of_it(tmp_path):
    folder = shutil.copytree(ROOT / "examples/torch-extension", tmp_path / "stack", ignore=shutil.ignore_patterns(".*"))
    cache = {"WHEELYARD_CACHE_DIR": DEV_CACHE / "torch-extension"}
    record = json.loads(wheelyard("run", "--json", "--jobs=1", cwd=folder, env=cache, timeout=7200).stdout)

    for stage in ("build", "repair", "check", "test"):
        assert step(record, f"torch-scatter/{stage}")["state"] == "passed"
    assert "scatter_max works" in (folder / step(record, "torch-scatter/test")["log"]).read_text()
    (wheel,) = folder.glob("wheelhouse/torch_scatter-*manylinux*.whl")
    libraries = [name for name in members(wheel) if ".so" in name]
    assert libraries and all(name.startswith("torch_scatter/_") for name in libraries)
    assert "Requires-Dist: torch==" in dist_info(wheel, "METADATA")
