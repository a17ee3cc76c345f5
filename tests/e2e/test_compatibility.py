"""What users wrote and stored with each release still works. support/compatibility.py records a release."""

import json
import shutil

import pytest
from support.compatibility import FOLDER, inputs, interface
from support.indexes import index, install, links, publish, pure_wheel
from support.programs import wheelyard
from support.stacks import cell, write
from support.stand_ins import commit, index_wheel, step
from support.tour import BISECT, LOCK, STAGES, Tour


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


@pytest.fixture
def tour(tmp_path):
    return Tour(tmp_path)


@pytest.fixture
def stored(release):
    """What the release left behind on its tour, for tests that go on in the same cell."""
    (recorded_cell,) = (release / "tour/handover").glob("cp*")
    if recorded_cell.name != cell():
        pytest.skip(f"the release's files are for {recorded_cell.name}")
    return release / "tour"


def restore(source, target, wheels):
    shutil.copytree(source, target, dirs_exist_ok=True)
    for wheel in wheels:
        shutil.copy(wheel, target)
    return target


def test_every_command_prints_the_same_keys_and_exits_the_same_way(release, tour):
    tour.visit_all()
    assert_holds(tour.exit_codes, json.loads((release / "tour/exit-codes.json").read_text()))
    assert sorted(set((release / "tour/facts.txt").read_text().splitlines()) - tour.facts) == []


def test_records_of_every_stage_state_and_kind_of_reuse_open_whole(release, tmp_path):
    steps = []
    for path in sorted(release.glob("tour/records/*/run.json")):
        old, new = json.loads(path.read_text()), json.loads(wheelyard("report", path, "--json").stdout)
        assert_holds(new, old, path.parent.name)
        for flags in ([], ["--markdown"]):
            assert old["cells"][0]["id"] in wheelyard("report", path, *flags, "-o", "-", cwd=tmp_path).stdout
        steps += old["steps"]
    for key, count in (("stage", 7), ("state", 6), ("reused", 6)):
        assert len({each[key] for each in steps}) >= count


def test_the_list_of_expected_jobs_shows_which_records_are_missing(release):
    def states(*jobs):
        records = [release / "tour/records" / job for job in jobs]
        merged = wheelyard("report", *records, "--expected", release / "tour/expected.json", "--json").stdout
        return {each["state"] for each in json.loads(merged)["steps"]}

    assert states("build", "test", "publish") == {"passed"}
    assert states("build", "test") > {"passed"}


def test_later_stages_go_on_from_the_handover(stored, tour):
    stack = tour.stack("stages", STAGES)
    shutil.copy(stored / "wheelyard.lock", stack.folder)
    handover = restore(stored / "handover", stack.folder / ".wheelyard/handover", [])
    for wheel in tour.prebuilt:
        shutil.move(wheel, handover / cell() / wheel.name.split("-")[0])
    record = stack.run(*LOCK, "--stage", "test,conda,publish", "--publish")
    assert step(record, "top/build")["reused"] == "handover"
    assert step(record, "publish:wheels")["state"] == "passed"
    assert list(links(tour.folder / "published", "top")) == ["top-1.0-py3-none-any.whl"]


def test_the_wheelhouse_knows_which_wheels_a_new_build_replaces(stored, tour):
    stack = tour.stack("stages", STAGES)
    wheelhouse = restore(stored / "passed", stack.folder / "wheelhouse", tour.prebuilt)
    tour.prebuilt[0].unlink()
    tour.wheel("base", "2.0")
    stack.run("--channel", "release", "--package", "base")
    assert stack.wheels() == ["base-2.0-py3-none-any.whl", "top-1.0-py3-none-any.whl"]
    assert install("uv", wheelhouse, tour.folder / "site", "base", "top") == ["base-2.0", "top-1.0"]


def test_an_index_with_every_kind_of_change_keeps_its_history(release, tour):
    published = restore(release / "tour/index", tour.folder / "published", tour.prebuilt + tour.plugins[1:])
    listings = json.loads((release / "tour/listings.json").read_text())
    assert_holds(index("list", published), listings["files"])
    assert_holds(index("list", published, "--history"), listings["changes"])
    assert index("verify", published, "--deep")["warnings"] == []

    before_rollback = listings["changes"]["changes"][-2]["change"]
    assert index("rollback", published, before_rollback)["relisted"] == [tour.plugins[3].name]
    assert install("uv", published, tour.folder / "site", "plug-in") == ["base-1.0", "plug_in-4.0"]
    assert "has been deleted" in wheelyard("index", "rollback", published, "2", code=1).stderr


def test_a_wheel_that_builds_to_other_bytes_is_still_known_as_published(stored, tour):
    stack = tour.stack("stages", STAGES)
    restore(stored / "index", tour.folder / "published", tour.prebuilt + tour.plugins[1:])
    tour.wheel("top", "1.0", content="rebuilt = True")
    flags = ("--channel", "release", "--publish", "--destination", "wheels")
    assert step(stack.run(*flags), "publish:wheels")["reasons"] == ["already published"]


def test_the_conda_channel_keeps_its_records_and_pins_are_checked_against_them(release, tour):
    channel = restore(release / "tour/channel", tour.folder / "channel", [])
    old = json.loads((channel / "noarch/repodata.json").read_text())

    def add(version, **options):
        wheel = tour.wheel("plug-in", version, f"base=={version}")
        return publish(wheelyard("conda", wheel, "-w", tour.folder / "out").stdout.split(), channel, **options)

    assert "which is not in the channel" in add("2.0", code=1).stderr
    add("1.0")
    new = json.loads((channel / "noarch/repodata.json").read_text())
    assert_holds(new, old)
    assert sorted(record["name"] for record in new["packages.conda"].values()) == ["base", "plug-in"]


def test_an_interrupted_bisection_resumes(stored, tour):
    stack, commits = tour.stack("bisect", BISECT), tour.upstream()
    write(
        stack.folder / ".wheelyard/bisect/base/search.json",
        (stored / "search.json").read_text().replace("/example", str(tour.folder)),
    )
    result = stack.wheelyard("bisect", "base", "--good", commits[0], "--until", "build", "--json")
    assert "resuming the search" in result.stderr
    assert json.loads(result.stdout)["first_bad"]["id"] == commits[2]
