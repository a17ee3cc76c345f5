"""examples/demo, with real PyYAML from the index. Its cuda variant is built where nvcc is."""

import shlex
import shutil
import sys

from support.programs import ROOT, run
from support.stacks import Stack, cell
from support.wheels import members


def test_the_demo_ends_with_a_line_that_installs_it(tmp_path):
    left_out = shutil.ignore_patterns(".wheelyard", "wheelhouse")
    demo = Stack(shutil.copytree(ROOT / "examples/demo", tmp_path / "demo", ignore=left_out))
    line = shlex.split(demo.run().stdout.splitlines()[-1])
    assert [name for name in members(demo.wheel("pyyaml", "cpu")) if name.startswith("pyyaml.libs/libyaml-")]
    assert not [name for name in members(demo.wheel("yard_backend", "cpu")) if "libyard_runtime" in name]

    run(sys.executable, "-m", *line, "--target", tmp_path / "installed")
    code = "import yard_backend; print(yard_backend.run('{device: cpu, values: [1, 2], factor: 3}'))"
    assert run(sys.executable, "-c", code, cwd=tmp_path / "installed").stdout == "[3.0, 6.0]\n"

    if shutil.which("nvcc") and "release 13" in run("nvcc", "--version").stdout:
        names = members(demo.wheel("yard_backend", "cuda"))
        assert [name for name in names if "/_cuda." in name]
        assert not [name for name in names if "libcuda" in name]
        assert demo.step("yard-backend/test:gpu", cell("cuda"))["state"] == ("passed" if has_gpu() else "skipped")
    else:
        assert "nvcc" in demo.record["cells"][1]["skipped"]

    demo.run()
    assert demo.did("build") == demo.did("repair") == []


def has_gpu():
    return shutil.which("nvidia-smi") and run("nvidia-smi", code=None).returncode == 0
