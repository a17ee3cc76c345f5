"""Real projects from PyPI's sdists, for three Pythons and two architectures, in one run and without a container.

It downloads 4 GB, needs 15 GB of disk, and takes about an hour of one core.
"""

import re
import shutil

from support.programs import run
from support.stacks import Stack
from support.toolchains import ARM, X86, cache_with_downloads, members_that_name

# This release of torch is the smallest to install that has three of conda-forge's Pythons on both architectures.
STACK = f"""
[matrix]
python = ["3.9", "3.10", "3.11"]
platform = ["{X86}", "{ARM}"]

[build]
toolchain = "manylinux_2_28"
python-from = "conda-forge"
compiler-cache = "ccache"

[package.markupsafe]
sdist = "markupsafe==3.0.3"
test.imports = ["markupsafe._speedups"]

[package.mapbox-earcut]
sdist = "mapbox-earcut==2.0.0"
test.imports = ["mapbox_earcut"]
test.command = "python {{root}}/earcut.py"

[package.torch]
wheel = "torch==2.0.1"

[package.torch-spline-conv]
sdist = "torch-spline-conv==1.2.2"
needs = ["torch"]
build.requires = ["setuptools<70", "wheel", "numpy<2"]
env.FORCE_ONLY_CPU = "1"
test.imports = ["torch_spline_conv"]
test.command = "python {{root}}/spline.py"
"""

EARCUT = """
import mapbox_earcut, numpy
square = numpy.array([[0, 0], [1, 0], [1, 1], [0, 1]], dtype=numpy.float32)
assert len(mapbox_earcut.triangulate_float32(square, numpy.array([4], dtype=numpy.uint32))) == 6
"""

SPLINE = """
import torch, torch_spline_conv
sizes, is_open = torch.tensor([5]), torch.tensor([1], dtype=torch.uint8)
basis, _ = torch_spline_conv.spline_basis(torch.tensor([[0.0625]]), sizes, is_open, 1)
assert basis.tolist() == [[0.75, 0.25]]
try:
    torch_spline_conv.spline_basis(torch.zeros(1, 2), sizes, is_open, 1)
except RuntimeError as error:
    assert "mismatch" in str(error)
else:
    raise AssertionError("no exception crossed from the extension")
"""


def glibc_beside_torch(wheel, folder):
    """The oldest glibc by auditwheel. Its `show` cannot leave torch's libraries out, so it repairs an untagged copy."""
    arch = "aarch64" if wheel.stem.endswith("aarch64") else "x86_64"
    folder.mkdir(parents=True)
    untagged = shutil.copy(wheel, folder / f"{wheel.stem.rpartition('-')[0]}-linux_{arch}.whl")
    run("auditwheel", "repair", "--exclude=libtorch*", "--exclude=libc10*", "-w", folder / "out", untagged)
    (repaired,) = (folder / "out").iterdir()
    return min(int(minor) for minor in re.findall(r"manylinux_2_(\d+)", repaired.name))


def test_three_projects_for_three_pythons_on_both_architectures(tmp_path):
    cache = cache_with_downloads(tmp_path / "cache")
    stack = Stack(tmp_path / "stack").file(STACK)
    (stack.root / "earcut.py").write_text(EARCUT)
    (stack.root / "spline.py").write_text(SPLINE)
    stack.run("--keep-going", env={"WHEELYARD_CACHE_DIR": cache}, timeout=4 * 3600)

    tests = [step for step in stack.record["steps"] if step["stage"] == "test"]
    assert len(tests) == 18 and not stack.record["images"]
    for step in tests:
        assert step["state"] == "passed" and step["environment"]["oldest_system"].startswith("glibc 2.28")
        assert ("emulator" in step["environment"]) == step["cell"].endswith(ARM)
    built = [path for path in (stack.root / "wheelhouse").glob("*.whl") if not path.name.startswith("torch-")]
    assert len(built) == 18
    for wheel in built:
        assert "manylinux_2_28" in wheel.name and members_that_name(wheel, tmp_path) == []
        assert glibc_beside_torch(wheel, tmp_path / "audited" / wheel.stem) <= 28
    shutil.rmtree(cache)
