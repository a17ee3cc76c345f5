"""wheelhouse/ as an index."""

from support.indexes import install, links, publish, pure_wheel
from support.stacks import Stack


def test_installers_read_it_and_a_rebuild_replaces_its_own_wheels(tmp_path):
    stack = Stack(tmp_path / "stack")
    house = stack.root / "wheelhouse"
    foreign = pure_wheel(house, "foreign", "1")
    stack.package("core", version="1+cpu")
    stack.package("app")
    stack.file('[package.core]\npath = "core"\n[package.app]\npath = "app"\nneeds = ["core"]')
    stack.run()
    for tool in ("pip", "uv"):
        for source in ("--index-url", "--find-links"):
            assert install(tool, house, tmp_path / (tool + source), "app", source=source) == ["app-1.0", "core-1+cpu"]

    # The old app pins the core that this replaces, so it goes too.
    stack.package("core", version="2")
    stack.run("--package", "core")
    assert stack.wheels() == ["core-2-py3-none-any.whl", foreign.name]
    assert list(links(house)) == ["core"] and not list(house.glob("app*"))
    assert "no wheelyard state" in publish([foreign], house, code=1).stderr
