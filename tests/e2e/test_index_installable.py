"""What could be installed from an index still can after its upkeep, and `verify` and `publish` say when it cannot."""

import fcntl
import json
import os
import shutil

import pytest
from support.anaconda import Anaconda
from support.index_histories import check_histories
from support.indexes import index, install, links, publish, pure_wheel, stack, versions
from support.programs import wheelyard
from support.web import Server


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def add(site, tmp_path):
    """Publishes one wheel, and returns the messages."""
    return lambda *wheel, **options: publish([pure_wheel(tmp_path / "dist", *wheel, **options)], site).stderr


def test_random_histories(tmp_path):
    check_histories(tmp_path, range(2), uv_questions=30, pip_questions=1)


def test_a_version_that_pins_a_yanked_wheel_does_not_displace_the_last_good_one(add, site, tmp_path):
    for version in ("1.0", "1.1", "1.2"):
        publish(stack(tmp_path, version), site)
    index("yank", site, "core==1.2")
    index("prune", site, "--keep", "1")
    assert versions(site, "app") == ["1.1", "1.2"]
    assert install("uv", site, tmp_path / "t", "app") == ["app-1.1", "core-1.1"]

    assert "tool 1 pins core 1.2, which is yanked" in add("tool", "1", "core==1.2")
    assert "tool 2 pins core 1.2 through app, which is yanked" in add("tool", "2", "app==1.2")
    assert "warning" not in add("tool", "3", "core==1.1")


def test_the_last_match_of_a_range_stays(add, site, tmp_path):
    for version in ("2.8.0", "2.8.1", "2.9.0"):
        add("q", version)
    add("p", "1", "q==2.8.*")
    assert index("prune", site, "--keep", "1")["unlisted"] == ["q-2.8.0-py3-none-any.whl"]
    assert install("uv", site, tmp_path / "t", "p") == ["p-1", "q-2.8.1"]
    assert index("verify", site)["warnings"] == []

    # What a prune by an earlier wheelyard left.
    (shard,) = site.glob("_wheelyard/projects/q.*")
    sound = shard.read_text()
    document = json.loads(sound)
    document["files"][1]["listings"].append(5)
    shard.write_text(json.dumps(document))
    assert "p-1-py3-none-any.whl requires q==2.8.*, but no listed" in index("verify", site, code=1)["errors"][0]
    shard.write_text(sound)

    add("r", "1", "q>=3")
    assert "needs another index" in index("verify", site)["warnings"][0]
    (site / "q-2.8.1-py3-none-any.whl").unlink()
    assert index("rebuild", site)["unlisted"] == ["p-1-py3-none-any.whl", "q-2.8.1-py3-none-any.whl"]


def test_a_rollback_lists_no_wheel_whose_range_has_lost_its_match(add, site):
    for version in "12":
        add("q", version)
        add("p", version, f"q=={version}.*")
    index("prune", site, "--keep", "1")
    (site / "q-1-py3-none-any.whl").unlink()
    assert index("rollback", site, "4")["relisted"] == []


def test_builds_of_older_commits_are_pruned(add, site, tmp_path):
    for commit in ("ffff0000", "aaaa0000", "55550000", "11110000"):
        add("triton", f"3.2.0+git{commit}")
    add("torch", "1", "triton==3.2.0+gitaaaa0000")
    add("tool", "1", "triton==3.2.0")
    index("prune", site, "--keep", "1")
    assert versions(site, "triton") == ["3.2.0+git11110000", "3.2.0+gitaaaa0000"]
    assert install("uv", site, tmp_path / "t", "torch", "tool") == ["tool-1", "torch-1", "triton-3.2.0+gitaaaa0000"]


@pytest.mark.parametrize("mend", ["rebuild", "publish"])
def test_a_wrong_metadata_file_is_noticed_and_mended(mend, site, tmp_path):
    wheels = stack(tmp_path, "1")
    publish(wheels, site)
    emptied, edited = (site / f"{wheel.name}.metadata" for wheel in wheels)
    emptied.write_text("")
    edited.write_text(edited.read_text().replace("Version: 1", "Version: 2"))
    assert [error.split()[0] for error in index("verify", site, code=1)["errors"]] == [emptied.name, edited.name]
    if mend == "rebuild":
        assert index("rebuild", site, "--dry-run")["restored"] and not emptied.read_text()
        assert index("rebuild", site)["restored"] == [emptied.name, edited.name]
    else:
        publish(wheels, site)
    index("verify", site, "--deep")
    assert install("uv", site, tmp_path / "t", "app") == ["app-1", "core-1"]


def test_metadata_is_not_mended_from_a_wheel_that_has_changed(add, site):
    add("q", "1")
    wheel = site / "q-1-py3-none-any.whl"
    wheel.write_bytes(wheel.read_bytes()[::-1])
    (site / f"{wheel.name}.metadata").write_text("")
    result = index("rebuild", site)
    assert (result["restored"], result["unlisted"]) == ([], [wheel.name])


def test_rebuild_leaves_a_wheel_to_the_machines_that_can_still_install_it(add, site, tmp_path):
    add("q", "1")
    add("p", "1", "q==1; sys_platform == 'win32'")
    (site / "q-1-py3-none-any.whl").unlink()
    assert index("rebuild", site)["unlisted"] == ["q-1-py3-none-any.whl"]
    assert "requires q==1" in index("verify", site)["warnings"][0]
    add("q", "2")
    shutil.rmtree(site / "_wheelyard")
    index("rebuild", site)
    assert install("uv", site, tmp_path / "t", "p") == ["p-1"]


def test_rebuild_adopts_no_wheel_that_hides_a_working_one(add, site, tmp_path):
    add("q", "1")
    add("p", "1")
    pure_wheel(tmp_path, "p", "1", "q>=2").rename(site / "p-1-1-py3-none-any.whl")
    pure_wheel(site, "q", "1.5")
    result = index("rebuild", site)
    assert (result["adopted"], result["ignored"]) == (["q-1.5-py3-none-any.whl"], ["p-1-1-py3-none-any.whl"])
    assert install("uv", site, tmp_path / "t", "p") == ["p-1"]


def test_rebuild_keeps_the_yanks_of_another_tool_and_names_what_it_leaves_out(site):
    wheel = pure_wheel(site, "p", "1")
    (site / "p").mkdir()
    (site / "p/index.html").write_text(f'<a href="../{wheel.name}" data-yanked="bad">1</a><a href="/p-0.tar.gz">0</a>')
    assert index("rebuild", site)["ignored"] == ["p-0.tar.gz"]
    assert links(site, "p")[wheel.name]["data-yanked"] == "bad"


def test_prune_removes_the_temporary_files_of_killed_writers_only(add, site):
    add("q", "1")
    publish([site / "q-1-py3-none-any.whl"], site / "inner")
    name = ".wheelyard-0123456789ab.tmp"
    drafts = [site / folder / name for folder in ("", "q", "_wheelyard", "_wheelyard/projects")]
    others = [site / "inner" / name, site / ".wheelyard-notes.tmp"]
    for path in drafts + others:
        path.write_text("half")
    assert index("prune", site, "--keep", "1")["aborted_uploads"] == 0
    with open(site / "_wheelyard/drafts.lock") as writer:
        fcntl.flock(writer, fcntl.LOCK_SH)
        os.utime(drafts[0], (1e9, 1e9))
        assert index("prune", site, "--keep", "1", "--grace", "0")["aborted_uploads"] == 1
    assert index("prune", site, "--keep", "1", "--grace", "0")["aborted_uploads"] == 3
    assert sorted(site.rglob("*.tmp")) == sorted(others)


@pytest.mark.parametrize("destination", ["index", "channel", "anaconda"])
def test_a_nightly_below_a_release_is_warned_of(destination, site, tmp_path):
    with Server(lambda request: (201, "")) as storage, Anaconda(storage) as api:

        def messages(version, label="main"):
            files = [pure_wheel(tmp_path, "codec", version)]
            if destination == "channel":
                files = wheelyard("conda", *files, "-w", tmp_path / "conda").stdout.split()
            to = f"anaconda://me/{label}" if destination == "anaconda" else site / label
            return publish(files, to, env={"WHEELYARD_ANACONDA_URL": api.url, "ANACONDA_API_TOKEN": "made-up"}).stderr

        assert "warning" not in messages("0.7.0") + messages("0.6.1") + messages("0.8.0.dev20261226")
        assert "codec 0.7.0.dev20261225 sorts below the published release 0.7.0" in messages("0.7.0.dev20261225")
        assert "warning" not in messages("0.8.0.dev20261225") + messages("0.7.0.dev20261227", "nightly")
