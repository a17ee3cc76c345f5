"""{version:NAME}, and placeholders that have no value."""

import pytest
from support.indexes import pure_wheel
from support.stacks import cell, write
from support.stand_ins import Yard, project
from support.wheels import dist_info, members


@pytest.fixture
def yard(tmp_path):
    return Yard(tmp_path)


def version_of(wheel):
    return dist_info(wheel, "METADATA").split("\nVersion: ")[1].split("\n")[0]


def test_the_version_of_a_need_is_that_of_the_installed_wheel(yard):
    project(yard.folder / "stated", version="2.9.0a0", c="int f;")
    project(yard.folder / "dynamic", version="4.1", dynamic=True)
    # Its build is offered the label, which a pure wheel then does not get.
    project(yard.folder / "pure", version="7")
    pure_wheel(yard.folder, "ready", "3.0+cpu")
    project(yard.folder / "app", facts={"seen": "echo $SEEN", "before": "cat before"})
    all_four = "{version:stated} {version:dynamic} {version:pure} {version:ready}"
    yard.file(f"""
        local-version = "xpu"
        package.stated.path = "stated"
        package.dynamic.path = "dynamic"
        package.pure.path = "pure"
        package.ready.wheel = "ready-3.0+cpu-py3-none-any.whl"
        [package.app]
        path = "app"
        needs = ["stated", "dynamic", "pure", "ready"]
        build.env.SEEN = "{all_four}"
        build.before = "echo {all_four} >before"
        test.command = "echo tested with {all_four} {{version:app}}."
    """)
    yard.run("--channel=nightly")
    versions = " ".join(version_of(yard.wheel(name)) for name in ("stated", "dynamic", "pure", "ready"))
    assert versions.startswith("2.9.0.dev") and versions.endswith(" 3.0+cpu")
    assert yard.facts("app") == {"seen": versions, "before": versions}
    assert f"tested with {versions} {version_of(yard.wheel('app'))}." in yard.log("app/test")
    yard.run("--channel=nightly")
    assert yard.did() == []


@pytest.mark.parametrize("setting", ['build.env.SEEN = "{version:other}"', 'build.before = "echo {version:other} >v"'])
def test_the_version_of_another_package_is_in_the_keys_and_its_other_files_are_not(yard, setting):
    other = project(yard.folder / "other", version="1.0")
    project(yard.folder / "app", facts={"seen": "echo $SEEN; cat v || true"})
    project(yard.folder / "tested")
    yard.file(f"""
        package.other = {{ path = "other", source-only = true }}
        package.app = {{ path = "app", {setting} }}
        package.tested = {{ path = "tested", test.command = "echo against {{version:other}}" }}
    """)
    yard.run()
    write(other / "notes", "")
    yard.run()
    assert yard.did() == yard.did("test") == []

    project(other, version="1.1")
    assert "version of other changed: 1.0 -> 1.1" in "; ".join(yard.plan()[f"{cell()}/app/build"]["reasons"])
    yard.run()
    assert yard.did() == ["app"] and yard.facts("app")["seen"] == "1.1"
    assert "against 1.1" in yard.log("tested/test")


def test_variants_that_see_different_versions_do_not_share_a_build(yard):
    project(yard.folder / "other")
    project(yard.folder / "app", facts={"seen": "cat v"}, c="int f;")
    yard.file("""
        matrix.variant = ["a", "b"]
        package.other = { path = "other", source-only = true, local-version = "{variant}" }
        package.app = { path = "app", local-version = "{variant}", build.before = "echo {version:other} >v" }
    """)
    yard.run()
    for variant in "ab":
        assert members(yard.wheel("app", variant))["app/seen.fact"].decode() == f"1.0+{variant}\n"


def test_a_check_can_be_against_a_folder_of_that_version(yard):
    project(yard.folder / "base", version="5", dynamic=True)
    project(yard.folder / "app", c="int f;")
    yard.file("""
        package.base.path = "base"
        package.app = { path = "app", needs = ["base"], check.against = "sdk-{version:base}" }
    """)
    assert "sdk-5, which this machine does not have" in yard.failure()


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ('generated = { command = "gen {version}", files = "x" }', "the source of app does not state a version"),
        ('build.env.V = "{version}"', "write {version:base}"),
        ('build.before = "echo {version:app}"', "the source of app does not state a version"),
        ('build.before = "echo {version:dynamic}"', "add it to the 'needs' of app"),
        ('test.command = "echo {version:dynamic}"', "app/test uses {version:dynamic}"),
        ('conda = { enabled = true, command = "echo {version:dynamic}" }', "app/conda uses {version:dynamic}"),
        ('test.command = "echo {commit}"', "the source of app has no commit"),
        ('test.activate = "{sdk}/env.sh"', "'sdk.url' is not set"),
        ('build.before = "ls {source:ready}"', "ready is taken as a wheel"),
        ('check.against = "{out}"', "a check has no folder"),
        ('build.before = "echo {version:bsae}"', "did you mean 'base'"),
        ('build.image = "x:{version:base}"', "has no value in this key"),
    ],
)
def test_a_placeholder_without_a_value_fails_before_any_build(yard, tmp_path, setting, said):
    project(yard.folder / "base", facts={"built": f"touch {tmp_path}/built"})
    project(yard.folder / "dynamic", dynamic=True)
    project(yard.folder / "app", dynamic=True)
    pure_wheel(yard.folder, "ready", "1")
    yard.file(f"""
        package.base.path = "base"
        package.dynamic.path = "dynamic"
        package.ready.wheel = "ready-1-py3-none-any.whl"
        package.app = {{ path = "app", needs = ["base"], {setting} }}
    """)
    for command in (["plan"], ["lock"], ["run"], ["run", "--keep-going"]):
        assert said in yard.wheelyard(*command, code=2).stderr
    assert not (tmp_path / "built").exists()


def test_a_test_has_the_version_that_only_the_build_can_tell(yard):
    project(yard.folder / "app", version="4.1", dynamic=True)
    yard.file('package.app = { path = "app", test.command = "echo it is {version}" }')
    yard.run()
    assert "it is 4.1" in yard.log("app/test")
