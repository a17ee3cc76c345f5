"""Builds with a pip that has build constraints, which Debian's has not."""

from support.real import download
from support.stand_ins import Yard, index_wheel, project
from support.wheels import unpack


def test_a_current_pip_is_held_to_the_stack_and_can_still_build_without_isolation(tmp_path):
    yard = Yard(tmp_path)
    current = unpack(download("pip==26.3.1"), tmp_path / "current")
    index_wheel(yard.index, "framework", "0.9")
    yard.package("framework")
    project(
        yard.folder / "ext", build_requires=["framework==0.9"], facts={"version": "pip show framework | grep ^Version"}
    )
    command = f"PYTHONPATH={current} pip wheel --no-deps -w {{out}} ."
    yard.write(f"""
        test.enabled = false
        package.framework.path = "framework"
        package.ext = {{ path = "ext", needs = ["framework"], build.command = "{command}" }}
    """)
    assert "--no-build-isolation" in yard.failure()
    yard.run(f"--set=package.ext.build.command={command} --no-build-isolation")
    assert yard.facts("ext") == {"version": "Version: 1.0"}
