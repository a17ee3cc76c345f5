"""`build.sdist`: one sdist for each package, proved by a wheel, cached, stamped and published."""

import shutil

import pytest
from support.indexes import index, install
from support.sdists import sdist_package, unpacked
from support.stacks import Stack, cell, commit_all, git, write
from support.warehouse import TOKEN, Warehouse

STACK = 'package.core = { path = "core", build.sdist = true }\n'
VARIANTS = 'matrix.variant = ["a", "b"]\n'
SDIST, WHEEL = "core-1.0.tar.gz", "core-1.0-py3-none-any.whl"
NO_PROJECT_TABLE = '[build-system]\nrequires = []\nbuild-backend = "sdist_backend"\nbackend-path = ["."]'
NEEDS_HEADER = {"script": "cat code.h", "files": {"code.h": "", "left-out": "code.h"}}


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack").file(STACK)
    sdist_package(stack, "core")
    stack.env |= TOKEN
    return stack


@pytest.fixture
def warehouse():
    with Warehouse() as server:
        yield server


def sdists(stack):
    return sorted(str(path.relative_to(stack.root / "wheelhouse")) for path in stack.root.glob("wheelhouse/**/*.gz"))


def built_by(tool, place, target, *requirements):
    return install(tool, place, target, "--no-binary", ":all:", *requirements)


def test_one_cell_makes_it_without_its_variants_label(stack, tmp_path):
    sdist_package(stack, "core", kind="native")
    stack.file(VARIANTS + 'local-version = "{variant}"\nrepair.enabled = false\ncheck.enabled = false\n' + STACK)
    assert [name for name in stack.plan() if name.endswith("sdist")] == [f"{cell('a')}/core/sdist"]
    assert f"sdist: wheelhouse/a/{SDIST}" in stack.run().stdout
    assert stack.did("sdist") == ["core"] and stack.wheel("core", "a").name.startswith("core-1.0+a-")
    (record,) = stack.record["sdists"]
    assert (record["file"], record["cells"], record["listed"]) == (SDIST, [cell("a")], [f"wheelhouse/a/{SDIST}"])
    assert built_by("pip", stack.root / "wheelhouse/a", tmp_path / "target", "core") == ["core-1.0"]

    stack.run("--set", "package.core.build.sdist=false")
    assert not sdists(stack)


def test_the_cell_is_one_that_the_destinations_select(stack):
    def makers(text):
        stack.file(text)
        return [name.split("/")[0] for name in stack.plan() if name.endswith("sdist")]

    assert makers('matrix.platform = ["win_amd64", "manylinux_x86_64"]\n' + STACK)[0].endswith("manylinux_x86_64")
    assert makers(VARIANTS + 'variant.a.skip-unless = "true"\n' + STACK) == [cell("b")]
    pypi = 'publish.pypi = { to = "pypi+http://127.0.0.1:1", select = "*-b" }\n'
    assert makers(VARIANTS + STACK + pypi) == [cell("b")]
    assert makers(VARIANTS + 'package.core.path = "core"\nvariant.a.build.sdist = true\n' + pypi) == [cell("a")]
    assert "publish.pypi gets no sdist of core" in stack.wheelyard("plan").stderr


def test_the_key_holds_all_that_the_sdist_does(stack):
    stack.file(STACK.replace("true", 'true, build.inputs = ["files", "*.py", "*.toml", "*.json"]'))

    def did(*flags):
        action = stack.plan(*flags)[f"{cell()}/core/sdist"]["action"]
        stack.run(*flags)
        assert (action == "run") == bool(stack.did("sdist"))
        return len(stack.did()), len(stack.did("sdist"))

    assert did() == (1, 1)
    first = (stack.root / "wheelhouse" / SDIST).read_bytes()
    shutil.rmtree(stack.root / ".wheelyard")
    shutil.rmtree(stack.root / "wheelhouse")
    assert did() == (0, 0) and (stack.root / "wheelhouse" / SDIST).read_bytes() == first
    write(stack.root / "core/README", "no input of the build")
    assert did() == (0, 1) and "core-1.0/README" in unpacked(stack.root / "wheelhouse" / SDIST)
    assert did("--fresh") == (1, 1)
    assert did("--set", "package.core.rename=other") == (0, 1) and sdists(stack) == ["other-1.0.tar.gz"]


def test_an_sdist_that_asked_git_follows_the_history(stack):
    with open(stack.root / "core/sdist_backend.py", "a") as backend:
        backend.write("def get_requires_for_build_sdist(settings): os.system('git log >CHANGES'); return []\n")
    commit_all(stack.root / "core")
    stack.run()
    git(stack.root / "core", "commit", "--allow-empty", "-m", "a later commit")
    stack.run()
    assert b"a later commit" in unpacked(stack.root / "wheelhouse" / SDIST)["core-1.0/CHANGES"]


@pytest.mark.parametrize(
    ("options", "keys", "fault"),
    [
        (NEEDS_HEADER, "", "no wheel builds from the sdist"),
        ({**NEEDS_HEADER, "script": 'cat "$TOP/code.h"'}, 'build.env.TOP = "{source}"', "no wheel builds"),
        ({"files": {"files/core/part.py": "", "left-out": "part.py"}}, "", "lacks core/part.py"),
        (
            {"files": {"files/core/part.py": "", "left-out": "part.py"}},
            'repair.command = "cp {wheel} {out}"',
            "lacks core/part.py",
        ),
        ({"requires": ['core[a]; extra == "all"']}, 'package.core.rename = "new"', "renames to new"),
        (
            {"files": {"pyproject.toml": NO_PROJECT_TABLE}},
            'version = "2.0"',
            "core-2.0.tar.gz builds core-1.0-py3-none-any.whl",
        ),
        (
            {"files": {"sdist_backend.py": "from tiny_backend import build_wheel"}},
            "",
            "the build back end made no sdist",
        ),
    ],
    ids=range(7),
)
def test_an_sdist_that_is_not_whole_fails(stack, options, keys, fault):
    sdist_package(stack, "core", **options)
    stack.file(f'package.core.path = "core"\nbuild.sdist = true\ntest.enabled = false\n{keys}')
    stack.run("--keep-going", code=1)
    step = stack.step("core/sdist")
    assert fault in step["error"] and not sdists(stack) and not stack.record["sdists"]
    assert len(step["artifacts"]) == (0 if "made no sdist" in fault else 1)
    assert step["replay"].endswith("--package core --stage build")


def test_a_missing_data_file_is_a_warning_that_the_cache_keeps(stack):
    sdist_package(stack, "core", files={"files/core/table.txt": "", "left-out": "table.txt"})
    assert all("lacks core/table.txt" in stack.run().stderr for _ in range(2))


@pytest.mark.parametrize(
    ("options", "keys", "stays_dynamic"),
    [
        ({}, "", False),
        ({"dynamic": True}, "", False),
        ({"dynamic": True, "files": {"reads-pkg-info": ""}}, "", True),
        ({"dynamic": True}, 'version = "1.0"\nenv.THE_VERSION = "{version}"', False),
    ],
    ids=range(4),
)
def test_the_name_and_the_version_reach_what_builds_from_it(stack, tmp_path, options, keys, stays_dynamic):
    sdist_package(stack, "core", **options)
    stack.file(f'{keys}\npackage.core = {{ path = "core", rename = "New.Core", build.sdist = true }}')
    stack.run("--channel", "nightly")
    release = f"new_core-1.0.dev{stack.record['date']}"
    files = unpacked(stack.root / f"wheelhouse/{release}.tar.gz")
    assert f"Name: New.Core\nVersion: {release.split('-')[1]}\n" in files[f"{release}/PKG-INFO"].decode()
    assert (b'dynamic = ["version"]' in files[f"{release}/pyproject.toml"]) == stays_dynamic
    (built,) = built_by("uv", stack.root / "wheelhouse", tmp_path / "target", "new-core")
    assert built.split("-")[1] == release.split("-")[1]


def test_an_index_gets_it_with_its_cell_and_knows_it_again(stack, tmp_path):
    site = tmp_path / "site"
    stack.file(STACK + f'publish.site.to = "{site}"')
    sdist_package(stack, "core", **NEEDS_HEADER)
    stack.run("--publish", "--keep-going", code=1)
    assert "sdist of core failed in an earlier run" in stack.run("--publish", "--stage=publish", code=1).stderr
    assert not site.exists()

    (stack.root / "core/left-out").unlink()
    stack.run("--publish")
    assert [file["name"] for file in index("list", site)["files"]] == [WHEEL, SDIST]
    stack.run("--publish", "--fresh")
    assert stack.step("publish:site")["reasons"] == ["already published"]
    write(stack.root / "core/README", "a fix")
    assert f"{SDIST} is already there" in stack.run("--publish", code=1).stderr
    assert f"the earlier {SDIST} stays" in stack.run("--publish", "--respin", "1").stderr
    assert len(index("list", site)["files"]) == 3


def test_a_failed_or_missing_sdist_holds_the_release_back(stack, warehouse):
    stack.file(STACK + f'publish.pypi.to = "{warehouse.destination}"')
    sdist_package(stack, "core", **NEEDS_HEADER)
    assert "the sdist of core failed" in stack.run("--publish", "--keep-going", code=1).stderr
    (stack.root / f".wheelyard/handover/{cell()}/core/sdist.json").unlink()
    assert "the sdist of core has not been made" in stack.run("--publish", "--stage=publish", code=1).stderr
    assert not warehouse.uploads()
    partial = stack.run("--publish", "--keep-going", "--set", "publish.pypi.allow-partial=true", code=1)
    assert "the release is partial" in partial.stderr and list(warehouse.files) == [WHEEL]


def test_it_goes_last_and_a_rerun_sends_the_same_bytes(stack, warehouse):
    stack.file(VARIANTS + STACK + f'publish.pypi.to = "{warehouse.destination}"')
    stack.run()
    (sdist,) = stack.root.glob(f".wheelyard/handover/*/core/sdist/{SDIST}")
    content = sdist.read_bytes()
    sdist.unlink()
    sdist.write_bytes(content + b"!")
    assert "is damaged" in stack.run("--publish", "--stage=publish", code=1).stderr and not warehouse.uploads()

    warehouse.handle = lambda request: (400, "not now") if SDIST.encode() in request.body else warehouse.answer(request)
    stack.run("--publish", code=1)
    assert list(warehouse.files) == [WHEEL]
    assert "published in part" in stack.run("--publish", "--set", "build.before=echo >files/x", code=1).stderr
    warehouse.handle = warehouse.answer
    stack.run("--publish")
    assert list(warehouse.files) == [WHEEL, SDIST] and warehouse.files[SDIST] == content

    partial = stack.run("--publish", "--only", cell("b"), "--set", "publish.pypi.allow-partial=true")
    assert f"no sdist of core, which {cell('a')} makes" in partial.stderr
