"""Sources of every kind, through the real program and real git."""

import base64
import json
import shutil
import tarfile

import pytest
from support.stacks import git
from support.stand_ins import Yard, add_to_index, commit, index_wheel, project, serve, sha256_of, step, write_files

MARK = {"mark": "cat mark"}
UNTESTED = "test.enabled = false\n"


@pytest.fixture
def yard(tmp_path):
    return Yard(tmp_path)


def sdist_of(folder, target):
    with tarfile.open(target, "w:gz") as archive:
        archive.add(folder, target.name.removesuffix(".tar.gz"))
    return target


def test_a_folder_is_left_as_it_was_and_git_describes_its_copy(yard):
    project(yard.folder / "pkg", facts={"describe": "git describe --tags --dirty", "files": "touch litter; ls"})
    yard.write(UNTESTED + "package.pkg.path = 'pkg'")
    commit(yard.folder, {".gitignore": "*.o\nwheelhouse\n"})
    git(yard.folder, "tag", "v1.0")
    write_files(yard.folder, {"pkg/stale.o": "", "pkg/new.txt": ""})
    before = git(yard.folder, "status", "--porcelain", "--ignored", "pkg")
    yard.run()
    assert yard.facts("pkg")["describe"] == "v1.0"
    assert {"new.txt", "stale.o"} & set(yard.facts("pkg")["files"].split()) == {"new.txt"}
    assert git(yard.folder, "status", "--porcelain", "--ignored", "pkg") == before


@pytest.mark.parametrize("in_repository", [False, True])
def test_an_unpacked_sdist_is_taken_whole_but_a_virtual_environment_is_not(yard, in_repository):
    yard.write(UNTESTED + "package.pkg.path = 'pkg'")
    if in_repository:
        commit(yard.folder, {".gitignore": "wheelhouse\n"})
    source = project(yard.folder / "pkg", facts={"files": "ls"})
    write_files(source, {".gitignore": "*.cxx\n", "generated.cxx": "", "env/pyvenv.cfg": "", "env/bin/activate": ""})

    def files():
        yard.run()
        return {"generated.cxx", "env"} & set(yard.facts("pkg")["files"].split())

    assert files() == set()
    write_files(source, {"PKG-INFO": ""})
    assert files() == {"generated.cxx"}
    commit(yard.folder)
    assert files() == {"env"}


def test_a_lock_holds_a_moving_branch_and_its_pins_on_another_machine(yard, tmp_path):
    remote = tmp_path / "remote"
    pinned = commit(project(remote / "vision", facts=MARK), {"mark": "pinned"})
    commit(remote / "vision", {"mark": "tip"})
    commit(project(remote / "core", facts=MARK), {"mark": "old", "pins/vision.txt": pinned + "\n"})
    yard.write(f"""{UNTESTED}
        fetch.mirrors = {{ "https://git.invalid/" = "{remote.as_uri()}/" }}
        package.core = {{ git = "https://git.invalid/core", ref = "main" }}
        package.vision = {{ git = "https://git.invalid/vision", pin = "core:pins/vision.txt" }}
    """)
    yard.wheelyard("lock")
    assert str(remote) not in (yard.folder / "wheelyard.lock").read_text()
    commit(remote / "core", {"mark": "new", "pins/vision.txt": "main"})

    other = Yard(tmp_path, {"WHEELYARD_CACHE_DIR": tmp_path / "other-cache"}, "other")
    shutil.copytree(yard.folder, other.folder, dirs_exist_ok=True)
    other.run("--lock", "wheelyard.lock")
    assert (other.facts("core")["mark"], other.facts("vision")["mark"]) == ("old", "pinned")
    other.run()
    assert (other.facts("core")["mark"], other.facts("vision")["mark"]) == ("new", "tip")


def test_one_flag_switches_between_tags_pull_requests_forks_folders_and_pins(yard, tmp_path):
    upstream = project(tmp_path / "pkg", facts=MARK | {"depth": "git rev-list --count HEAD"})
    (yard.folder / "pin").write_text(commit(upstream, {"mark": "pinned"})[:9])
    git(upstream, "tag", "-am", "A release", "v1", commit(upstream, {"mark": "tag"}))
    git(upstream, "update-ref", "refs/pull/7/head", commit(upstream, {"mark": "pull"}))
    git(upstream, "reset", "--hard", "v1")
    commit(upstream, {"mark": "main"})
    git(tmp_path, "clone", "pkg", "fork")
    commit(tmp_path / "fork", {"mark": "fork"})
    write_files(tmp_path / "fork", {"mark": "folder"})
    yard.write(UNTESTED + "package.pkg = { git = '../pkg', ref = 'main', pin = 'pin' }")
    specs = {"main": "main", "tag": "v1", "pull": "refs/pull/7/head", "pinned": "pinned"}
    for mark, spec in (specs | {"fork": f"{tmp_path.as_uri()}/fork@main", "folder": "../fork"}).items():
        yard.run("--source", f"pkg={spec}")
        assert yard.facts("pkg")["mark"] == mark
        assert yard.facts("pkg")["depth"] == ("4" if mark == "folder" else "1")


def test_submodules_patches_and_placed_sources_reach_the_build_and_its_key(yard, tmp_path):
    commit(tmp_path / "sub", {"f": "sub"})
    commit(tmp_path / "ops", {"f": "ops"})
    upstream = project(tmp_path / "pkg", facts={"all": "cat mark sub/f third_party/ops/f"})
    commit(upstream, {"mark": "plain\n"})
    git(upstream, "submodule", "add", "../sub")
    commit(upstream)
    write_files(upstream, {"mark": "patched\n"})
    (yard.folder / "fix.patch").write_text(git(upstream, "diff") + "\n")
    yard.write(f"""{UNTESTED}
        package.pkg = {{ git = "../pkg", submodules = true, patches = ["fix.patch"] }}
        package.ops = {{ git = "../ops", place-in = "pkg:third_party/ops" }}
    """)
    yard.run()
    assert yard.facts("pkg")["all"] == "patched\nsubops"
    assert step(yard.run(), "pkg/build")["reused"] == "cache"
    commit(tmp_path / "ops", {"f": "OPS"})
    yard.run()
    assert yard.facts("pkg")["all"] == "patched\nsubOPS"


def test_pins_of_a_package_taken_as_a_wheel_are_read_at_its_commit(yard, tmp_path):
    pinned = commit(project(tmp_path / "vision", facts=MARK), {"mark": "of the wheel"})
    built_from = commit(project(tmp_path / "core"), {"pin": pinned})
    commit(tmp_path / "core", {"pin": commit(tmp_path / "vision", {"mark": "of main"})})
    index_wheel(yard.index, "core", "1.0")
    index_wheel(yard.index, "core", "2.0.dev1", {"core/version.py": f"git_version = '{built_from}'\n"})
    yard.write(f"""{UNTESTED}
        package.core = {{ git = "../core", prerelease = true }}
        package.vision = {{ git = "../vision", pin = "core:pin", needs = ["core"] }}
    """)
    yard.run("--source", "core=wheel")
    assert yard.facts("vision")["mark"] == "of the wheel"
    assert "--source vision=wheel" in yard.failure("--source", "core=wheel:core==1.0")


def test_an_sdist_comes_from_the_users_private_index_without_leaking_its_password(yard, tmp_path):
    for version in ("1.0", "2.0"):
        folder = project(tmp_path / version, "pkg", version, facts={"repository": "git rev-parse --git-dir || true"})
        add_to_index(yard.index, sdist_of(folder, yard.index / f"pkg-{version}.tar.gz"))
    yard.write(UNTESTED + "package.pkg.sdist = 'pkg<2'")
    commit(yard.folder)
    login = "Basic " + base64.b64encode(b"me:hunter2").decode()
    with serve(yard.index, lambda request: request.headers["Authorization"] != login and 401) as url:
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {url.replace('//', '//me:hunter2@')}\n")
        yard.variables |= {"PIP_INDEX_URL": None, "PIP_CONFIG_FILE": tmp_path / "pip.conf"}
        yard.wheelyard("lock")
        yard.run("--lock", "wheelyard.lock")
    (locked,) = json.loads((yard.folder / "wheelyard.lock").read_text())["sources"].values()
    assert (locked["url"], locked["sha256"]) == (f"{url}/pkg-1.0.tar.gz", sha256_of(yard.index / "pkg-1.0.tar.gz"))
    assert yard.facts("pkg")["repository"] == "", "the build must not find the repository around the stack file"
    assert not [path for path in yard.folder.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_a_download_is_checked_kept_and_fetched_again_if_damaged(yard, tmp_path):
    sdist = sdist_of(project(tmp_path / "pkg"), yard.index / "pkg-1.0.tar.gz")
    requests = []
    with serve(yard.index, lambda request: requests.append(request.path)) as url:
        yard.variables["WHEELYARD_CACHE_DIR"] = tmp_path / "cache"
        yard.write(UNTESTED + f"package.pkg = {{ sdist = '{url}/{sdist.name}', sha256 = '{sha256_of(sdist)}' }}")
        message = yard.failure("--set", "package.pkg.sha256=" + "0" * 64)
        assert "wrong checksum" in message and sha256_of(sdist) in message and "hint:" in message
        assert not list(tmp_path.glob("cache/downloads/*/*"))
        yard.run()
        yard.run("--set", "env.A=1")
        assert len(requests) == 2
        next(tmp_path.glob("cache/downloads/*/*.tar.gz")).write_text("damaged")
        yard.run("--set", "env.A=2")
        assert len(requests) == 3


def test_a_flaky_server_is_tried_again_but_not_for_ever(yard, tmp_path):
    commit(project(tmp_path / "pkg"))
    git(tmp_path / "pkg", "update-server-info")  # a plain file server, which cannot make shallow histories
    refusals = [503]
    with serve(tmp_path / "pkg", lambda request: refusals and refusals.pop()) as url:
        yard.write(UNTESTED + f"fetch.retries = 1\npackage.pkg.git = '{url}/.git'")
        yard.run()
        refusals += [503] * 3
        assert "cannot fetch from" in yard.failure()
        assert refusals == [503]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("git = '../pkg', ref = 'mian'", ['has no ref "mian"', 'did you mean "main"']),
        (f"git = '../pkg', ref = '{'a' * 40}'", ["has no commit aaaa"]),
        ("git = '../nowhere'", ["cannot fetch from", "nowhere"]),
        ("git = '../pkg', pin = 'missing.txt'", ["pin file", "missing.txt"]),
        ("git = '../pkg', pin = 'empty.txt'", ["empty.txt is empty"]),
        ("git = '../pkg', patches = ['bad.patch']", ["bad.patch does not apply", "mark:1"]),
        ("git = '../pkg', patches = ['missing.patch']", ["missing.patch"]),
        ("sdist = 'pkg>=2'", ['no sdist matches "pkg>=2"', "the newest there are 1.0"]),
        ("sdist = './empty.tar.gz'", ["cannot read the archive", "empty.tar.gz"]),
    ],
)
def test_bad_sources_get_their_cause_and_a_hint(yard, tmp_path, source, expected):
    commit(project(tmp_path / "pkg"), {"mark": "here\n"})
    index_wheel(yard.index, "pkg", "1.0")
    patch = "--- a/mark\n+++ b/mark\n@@ -1 +1 @@\n-other\n+new\n"
    write_files(yard.folder, {"empty.txt": "# none\n", "bad.patch": patch, "empty.tar.gz": "<html>"})
    message = yard.write(f"package.pkg = {{ {source} }}").failure()
    for text in [*expected, "hint:"]:
        assert text in message
    assert not list(yard.folder.glob("wheelhouse/*.whl"))
