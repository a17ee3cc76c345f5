"""The verbs of `wheelyard index`, on a folder."""

import json
import shutil
import zipfile

import pytest
from support.indexes import assert_every_offer_installs, index, install, links, publish, pure_wheel, stack, versions
from support.programs import wheelyard


@pytest.fixture
def site(tmp_path):
    """Changes 1 to 3 publish versions 1 to 3."""
    for version in "123":
        publish(stack(tmp_path / "dist", version), tmp_path / "site")
    return tmp_path / "site"


def files(*stems):
    return [f"{stem}-py3-none-any.whl" for stem in stems]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_list(site):
    assert [file["name"] for file in index("list", site, "core>=2", "app-1*.whl")["files"]] == files(
        "core-2", "core-3", "app-1"
    )
    assert len(wheelyard("index", "list", site).stdout.splitlines()) == 6
    last = index("list", site, "--history")["changes"][-1]
    assert (last["change"], last["action"], last["summary"]) == (3, "publish", "app 3, core 3 (2 files)")
    assert "no listed wheel matches 'core==9'" in wheelyard("index", "list", site, "core==9", code=1).stderr


@pytest.mark.parametrize(
    "verb", [["list"], ["verify"], ["rebuild"], ["prune", "--keep=1"], ["yank", "a"], ["rollback", "1"]]
)
def test_a_wrong_address_leaves_nothing_behind(verb, tmp_path):
    assert "check the address" in wheelyard("index", verb[0], tmp_path / "typo", *verb[1:], code=1).stderr
    assert not (tmp_path / "typo").exists()


def test_dry_runs_change_nothing(site, tmp_path):
    pure_wheel(site, "stray", "1")
    before = snapshot(site)
    assert index("prune", site, "--keep=2", "--grace=0", "--dry-run")["deleted"] == files("app-1", "core-1")
    assert index("yank", site, "app==3", "--dry-run")["yanked"] == files("app-3")
    assert index("rollback", site, "2", "--dry-run")["unlisted"] == files("app-3", "core-3")
    assert index("rebuild", site, "--dry-run")["adopted"] == files("stray-1")
    assert len(index("promote", site, "app==3", "--to", tmp_path / "stable", "--dry-run")["files"]) == 2
    assert snapshot(site) == before and not (tmp_path / "stable").exists()


def test_prune_spares_pins_and_deletes_after_the_grace_period(site, tmp_path):
    publish([pure_wheel(tmp_path, "tool", "1", "core==1")], site)
    result = index("prune", site, "--keep", "1")
    assert (result["unlisted"], result["deleted"]) == (files("app-1", "app-2", "core-2"), [])
    assert versions(site, "core") == ["1", "3"] and (site / "app-1-py3-none-any.whl").exists()
    assert index("prune", site, "--keep", "1", "--grace", "0")["deleted"] == result["unlisted"]
    assert not list(site.glob("app-[12]*"))
    assert install("uv", site, tmp_path / "t", "tool") == ["core-1", "tool-1"]
    assert "a name is never used again" in publish([tmp_path / "dist/app-1-py3-none-any.whl"], site, code=1).stderr
    assert "at least 1" in wheelyard("index", "prune", site, "--keep", "0", code=2).stderr


def test_yank(site, tmp_path):
    reason = '"><script>alert(1)</script> & é'
    assert index("yank", site, "core==3", "--reason", reason)["dependants"] == files("app-3")
    assert links(site, "core")["core-3-py3-none-any.whl"]["data-yanked"] == reason
    assert "<script" not in (site / "core/index.html").read_text()
    assert json.loads((site / "core/index.json").read_text())["files"][-1]["yanked"] == reason
    assert install("pip", site, tmp_path / "a", "core") == ["core-2"]
    index("yank", site, "core==3", "--undo")
    assert install("uv", site, tmp_path / "b", "core") == ["core-3"]


def test_promote_brings_pins_along_with_bytes_unchanged(site, tmp_path):
    stable = tmp_path / "stable"
    assert [file["status"] for file in index("promote", site, "app==2", "--to", stable)["files"]] == ["added"] * 2
    for name in files("app-2", "core-2"):
        assert (stable / name).read_bytes() == (tmp_path / "dist" / name).read_bytes()
    assert install("uv", stable, tmp_path / "t", "app") == ["app-2", "core-2"]
    assert [file["status"] for file in index("promote", site, "app==2", "--to", stable)["files"]] == ["present"] * 2

    pure_wheel(site, "core", "3", content="# tampered")
    assert "does not have the SHA-256" in wheelyard("index", "promote", site, "app==3", "--to", stable, code=1).stderr
    assert versions(stable, "app") == ["2"]


def test_rollback(site, tmp_path):
    index("prune", site, "--keep", "1")
    result = index("rollback", site, "2")
    assert (result["relisted"], result["unlisted"]) == (
        files("app-1", "app-2", "core-1", "core-2"),
        files("app-3", "core-3"),
    )
    assert install("uv", site, tmp_path / "t", "app") == ["app-2", "core-2"]
    index("rollback", site, "3")
    assert versions(site, "app") == ["1", "2", "3"]

    index("prune", site, "--keep", "2", "--grace", "0")
    assert "app-1-py3-none-any.whl has been deleted" in wheelyard("index", "rollback", site, "1", code=1).stderr
    index("rollback", site, "2")
    assert versions(site, "app") == ["2"]
    assert "no change 99" in wheelyard("index", "rollback", site, "99", code=2).stderr


@pytest.mark.parametrize(("suffix", "is_cut"), [("", True), (".metadata", True), (".metadata", False)])
def test_rollback_lists_no_damaged_wheel(suffix, is_cut, site):
    name = "core-1-py3-none-any.whl" + suffix
    index("prune", site, "--keep", "1")
    if is_cut:
        (site / name).write_bytes((site / name).read_bytes()[:-10])
    else:
        (site / name).unlink()
    assert "is missing or damaged" in wheelyard("index", "rollback", site, "1", code=1).stderr
    index("rollback", site, "2")
    assert versions(site, "app") == versions(site, "core") == ["2"]


def test_a_damaged_wheel_does_not_pass_for_published(site, tmp_path):
    wheel = tmp_path / "dist/core-3-py3-none-any.whl"
    (site / wheel.name).write_text("other bytes")
    assert "does not have the SHA-256 that is listed" in publish([wheel], site, code=1).stderr
    (site / wheel.name).unlink()
    publish([wheel], site)
    index("verify", site, "--deep")


def test_a_rebuild_of_a_sound_state_keeps_its_history(site, tmp_path):
    (site / "core-3-py3-none-any.whl").unlink()
    for version in "123456":
        publish([pure_wheel(tmp_path, "tool", version)], tmp_path / "older")
    shutil.copytree(tmp_path / "older/tool", site / "tool")
    pure_wheel(site, "tool", "6")
    index("rebuild", site)
    index("rollback", site, "1")
    assert versions(site, "app") == ["1"]


def test_verify_finds_damage_and_rebuild_mends_it(site, tmp_path):
    (site / "core-1-py3-none-any.whl").unlink()
    (site / "app-2-py3-none-any.whl.metadata").unlink()
    (site / "app/index.html").write_text("edited")
    assert index("verify", site, code=1)["errors"] == [
        "app-2-py3-none-any.whl.metadata is missing",
        "app/index.html does not show what the index holds",
        "core-1-py3-none-any.whl is listed, but missing",
    ]
    result = index("rebuild", site)
    assert (result["unlisted"], result["restored"]) == (files("app-1", "core-1"), ["app-2-py3-none-any.whl.metadata"])
    assert index("verify", site, "--deep")["files"] == 4
    assert_every_offer_installs(site, tmp_path)

    wheel = site / "core-3-py3-none-any.whl"
    wheel.write_bytes(wheel.read_bytes()[::-1])
    assert "does not have the SHA-256" in index("verify", site, "--deep", code=1)["errors"][0]
    wheel.unlink()
    publish([tmp_path / "dist" / wheel.name], site)
    index("verify", site, "--deep")


def test_rebuild_adopts_a_folder_of_wheels(tmp_path):
    site = tmp_path / "site"
    stack(site, "1+cpu")
    pure_wheel(site, "app", "2", "core==2")
    (site / "junk-1-py3-none-any.whl").write_text("not a zip")
    (site / "index.html").write_text("by another tool")
    result = index("rebuild", site)
    assert (result["adopted"], result["ignored"]) == (files("app-1+cpu", "core-1+cpu"), files("app-2", "junk-1"))
    assert install("uv", site, tmp_path / "t", "app") == ["app-1+cpu", "core-1+cpu"]
    publish([pure_wheel(tmp_path, "core", "2")], site)
    assert index("rebuild", site)["adopted"] == files("app-2")


def test_rebuild_says_which_member_of_a_wheel_is_damaged(tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    wheel = site / "a-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("a-1.dist-info/METADATA", "Name: a\nVersion: 1\n")
    wheel.write_bytes(wheel.read_bytes().replace(b"Name: a", b"Name: b"))
    (site / "misnamed.whl").write_text("not a zip")
    damaged, misnamed = wheelyard("index", "rebuild", site, "--dry-run").stderr.splitlines()[:2]
    assert f" {wheel.name}: " in damaged and "a-1.dist-info/METADATA" in damaged
    assert misnamed.count("misnamed.whl") == 1


@pytest.mark.parametrize("damage", ["cut state", "no state", "old state", "no shards", "only pages and wheels"])
def test_rebuild_recovers_a_damaged_state(damage, site, tmp_path):
    own = site / "_wheelyard"
    shutil.copytree(own, tmp_path / "backup")
    index("yank", site, "app==1")
    publish(stack(tmp_path, "4"), site)
    if damage == "cut state":
        (own / "state.json").write_bytes((own / "state.json").read_bytes()[:40])
    elif damage == "no state":
        (own / "state.json").unlink()
    elif damage == "no shards":
        shutil.rmtree(own / "projects")
    else:
        shutil.rmtree(own)
        if damage == "old state":
            shutil.copytree(tmp_path / "backup", own)
        else:
            (site / "index.html").unlink()
    assert "index rebuild" in publish(stack(tmp_path, "5"), site, code=1).stderr
    index("rebuild", site)
    publish(stack(tmp_path, "5"), site)
    assert index("verify", site, "--deep")["files"] == 10
    assert "data-yanked" in links(site, "app")["app-1-py3-none-any.whl"]
    assert "no longer known" in wheelyard("index", "rollback", site, "4", code=1).stderr
    publish(stack(tmp_path, "6"), site)
    index("rollback", site, index("list", site, "--history")["changes"][-2]["change"])
    assert versions(site, "app") == ["1", "2", "3", "4", "5"]


def test_a_newer_format_is_refused(site, tmp_path):
    state = site / "_wheelyard/state.json"
    state.write_text('{"format": 2}')
    before = snapshot(site)
    for command in (
        ["publish", *stack(tmp_path, "4"), "--to", site],
        ["index", "rebuild", site],
        ["index", "list", site],
    ):
        assert "upgrade wheelyard" in wheelyard(*command, code=1).stderr
    assert snapshot(site) == before
