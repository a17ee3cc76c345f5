"""The pins for a cell of another Python or system, with pip as with uv."""

import json

import pytest
from support.stand_ins import Yard, index_wheel, use_installer


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_indirect_markers_are_judged_for_the_cell(tmp_path, installer):
    yard = use_installer(Yard(tmp_path), installer)
    requirements = [
        'part<2; python_version < "3.19"',
        'part>=2; python_version >= "3.19"',
        'backport; python_full_version < "3.19.0"',
        'console; sys_platform == "win32"',
        'terminal; os_name == "posix"',
    ]
    index_wheel(yard.index, "tool", "1", metadata="".join(f"Requires-Dist: {line}\n" for line in requirements))
    index_wheel(yard.index, "backport", "1", metadata="Requires-Python: <3.19\n")
    for name, version in (("part", "1"), ("part", "2"), ("console", "1"), ("terminal", "1")):
        index_wheel(yard.index, name, version)
    yard.package("p", build_requires=["tool"])
    for python, platform, expected in (
        ("3.19", "manylinux_x86_64", ["part==2", "terminal==1", "tool==1"]),
        ("3.12", "win_amd64", ["backport==1", "console==1", "part==1", "tool==1"]),
    ):
        yard.write(f'matrix = {{ python = ["{python}"], platform = ["{platform}"] }}\npackage.p.path = "p"')
        assert "warning" not in yard.wheelyard("lock").stderr
        pins = json.loads((yard.folder / "wheelyard.lock").read_text())["requirements"]
        assert [lines for lines in pins.values() if lines] == [expected]
