"""What users wrote and stored with each release still works. support/compatibility.py records a release."""

import json
import shutil

import pytest
from support.compatibility import FOLDER, inputs, interface
from support.indexes import index, install, links, publish, pure_wheel
from support.programs import wheelyard
from support.stacks import cell
from support.stand_ins import commit, index_wheel


@pytest.fixture(params=sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def yard(release, tmp_path):
    """The release's files in place, and the index beside them as `published`."""
    yard, wheels = inputs(tmp_path)
    shutil.copytree(release / "index", tmp_path / "published")
    for wheel in wheels:
        shutil.copy(wheel, tmp_path / "published")
    for name in ("wheelyard.toml", "wheelyard.lock"):
        shutil.copy(release / name, yard.folder)
    return yard


def assert_holds(new, old, path="the document"):
    """Keys may be added, and nothing else may change."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), path
        for number, (ours, theirs) in enumerate(zip(new, old, strict=True)):
            assert_holds(ours, theirs, f"{path}[{number}]")
    else:
        assert new == old, path


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return "number" if type(value) in (int, float) else type(value).__name__


def test_this_release_is_recorded():
    assert (FOLDER / wheelyard("--version").stdout.split()[1]).is_dir()


def test_every_command_flag_and_key_is_still_there(release):
    released = (release / "interface.txt").read_text().splitlines()
    assert len(released) > 400 and set(released) - set(interface()) == set()


@pytest.mark.parametrize("lock", ["wheelyard.lock", "last-green"])
def test_the_lock_builds_the_same_inputs_after_everything_has_moved_on(release, yard, tmp_path, lock):
    index_wheel(yard.index, "tool", "2.0")
    index_wheel(yard.index, "core", "2.0")
    commit(tmp_path / "notes", {"text": "newer"})
    new = yard.run("--lock", lock, "--only", cell("cpu"), "--channel", "nightly")
    assert yard.facts("app") == {"notes": "as locked", "tool": "1.0"}
    # These cells take core from an index that is gone, so they can only be planned.
    plan = json.loads(yard.wheelyard("plan", "--json", "--lock", lock, "--only", "*-xpu", "--channel=nightly").stdout)
    assert {source["ref"] for source in plan["sources"] if source["package"] == "core"} == {"1.0"}

    old = json.loads((release / "run.json").read_text())
    if lock == "wheelyard.lock":
        assert f".dev{old['date']}" in yard.wheel("app").name
    assert_holds(shape(new), shape(old))
    assert_holds(shape(new["steps"][0]), shape(old["steps"][0]))


def test_the_run_record_renders(release, tmp_path):
    old = json.loads((release / "run.json").read_text())
    assert_holds(json.loads(wheelyard("report", release / "run.json", "--json").stdout)["steps"], old["steps"])
    for flags in ([], ["--markdown"]):
        page = wheelyard("report", release / "run.json", *flags, "-o", "-", cwd=tmp_path).stdout
        assert old["cells"][0]["id"] in page and "core-1.0-py3-none-any.whl" in page


def test_the_index_is_read_whole_and_can_be_changed(release, yard, tmp_path):
    published = tmp_path / "published"
    listing = json.loads((release / "listing.json").read_text())
    assert_holds(index("list", published), listing)
    wheelyard("index", "verify", published, "--deep")
    assert install("pip", published, tmp_path / "before", "plug-in") == ["core-1.0", "plug_in-3+cpu"]

    assert "was removed from the index" in publish([pure_wheel(tmp_path, "plug-in", "1+cpu")], published, code=1).stderr
    publish([pure_wheel(tmp_path, "plug-in", "5", "core==1.0")], published)
    assert install("uv", published, tmp_path / "after", "plug-in") == ["core-1.0", "plug_in-5"]
    assert links(published, "plug-in")["plug_in-4+cpu-py3-none-any.whl"]["data-yanked"] == "a fault"
    wheelyard("index", "verify", published, "--deep")
