"""`wheelyard run --publish`, `--lock last-green` from an index, and conda packages of a stack."""

import json
import os
import shutil

import pytest
from support.indexes import index, install, links, publish, pure_wheel, versions
from support.programs import run
from support.stacks import Stack, cell, commit_all, shared_library, write
from support.web import Server

PACKAGES = """
[package.core]
path = "core"

[package.app]
path = "app"
needs = ["core"]
"""
# Each build gives other bytes.
UNREPRODUCIBLE = "head -c 8 /dev/urandom > files/core/noise"


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.package("core", script=UNREPRODUCIBLE)
    stack.package("app", "import core")
    return stack


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def forget_builds(stack, tmp_path):
    """Makes it a fresh machine."""
    shutil.rmtree(stack.root / ".wheelyard")
    stack.env["WHEELYARD_CACHE_DIR"] = tmp_path / "other-cache"


def test_reruns(stack, site, tmp_path):
    stack.file(PACKAGES + f'[publish.nightly]\nto = "{site}"\nurl = "http://127.0.0.1/whl"')
    stack.run("--channel", "nightly")
    assert not site.exists()
    lock = shutil.copy(stack.root / ".wheelyard/wheelyard.lock", tmp_path / "the.lock")
    stack.run("--lock", lock, "--stage", "publish", "--publish")
    (version,) = versions(site, "app")
    assert install("uv", site, tmp_path / "t", "app") == [f"app-{version}", f"core-{version}"]
    assert len(stack.step("publish:nightly")["outputs"]) == 2
    assert (
        stack.record["install"][-1]["command"]
        == f"pip install --extra-index-url http://127.0.0.1/whl core=={version} app=={version}"
    )
    published = index("list", site)

    forget_builds(stack, tmp_path)
    stack.run("--lock", lock, "--publish")
    assert stack.step("publish:nightly")["reasons"] == ["already published"]

    stack.package("core", "changed = True")
    stack.run("--lock", lock, "--publish")
    assert stack.step("publish:nightly")["state"] == "skipped"
    assert (
        "other content"
        in stack.run("--lock", lock, "--publish", "--set", "publish.nightly.on-existing=refuse", code=1).stderr
    )
    assert index("list", site) == published

    stack.run("--lock", lock, "--publish", "--respin", "1")
    install("uv", site, tmp_path / "respun", "app")
    assert (tmp_path / "respun/core/__init__.py").read_text() == "changed = True"


def test_a_package_that_keeps_its_version_does_not_hold_back_the_next_night(stack, site, tmp_path):
    stack.file(PACKAGES.replace('path = "core"', 'path = "core"\ndated = false') + f'[publish.out]\nto = "{site}"')
    stack.run("--channel", "nightly", "--publish")
    lock = json.loads((stack.root / ".wheelyard/wheelyard.lock").read_text())
    forget_builds(stack, tmp_path)
    stack.run("--lock", write(tmp_path / "later.lock", json.dumps({**lock, "date": "20990101"})), "--publish")
    assert stack.wheel("core").read_bytes() != (site / stack.wheel("core").name).read_bytes()
    assert install("uv", site, tmp_path / "t", "app") == ["app-1.0.dev20990101", "core-1.0"]


def test_a_rebuild_from_the_same_lock_completes_a_broken_publish(stack, site, tmp_path):
    stack.file(PACKAGES + f'[publish.out]\nto = "{site}"')
    write(site / "_wheelyard/locks", "a file in the way, so that the publish fails once its wheels are up")
    stack.run("--publish", code=1)
    first = (site / "core-1.0-py3-none-any.whl").read_bytes()
    assert not links(site, "core")
    (site / "_wheelyard/locks").unlink()
    lock = shutil.copy(stack.root / ".wheelyard/wheelyard.lock", tmp_path / "the.lock")
    forget_builds(stack, tmp_path)
    stack.run("--lock", lock, "--publish")
    assert stack.wheel("core").read_bytes() != first == (site / "core-1.0-py3-none-any.whl").read_bytes()
    assert index("verify", site, "--deep")["files"] == 2


@pytest.mark.parametrize("meanwhile", [["prune", "--keep=1", "--grace=0"], ["rebuild"]])
def test_what_a_broken_publish_left_does_not_hold_back_the_next_night(meanwhile, stack, site, tmp_path):
    stack.file(PACKAGES.replace('path = "core"', 'path = "core"\ndated = false') + f'[publish.out]\nto = "{site}"')
    publish([pure_wheel(tmp_path, "other", "1")], site)
    obstacle = write(site / "_wheelyard/locks", "in the way")
    stack.run("--channel", "nightly", "--publish", code=1)
    obstacle.unlink()
    for claim in site.glob("_wheelyard/uploads/*"):
        os.utime(claim, (1, 1))
    index(meanwhile[0], site, *meanwhile[1:])
    lock = json.loads((stack.root / ".wheelyard/wheelyard.lock").read_text())
    forget_builds(stack, tmp_path)
    later = write(tmp_path / "later.lock", json.dumps({**lock, "date": "20990101"}))
    stack.run("--lock", later, "--publish")
    assert install("uv", site, tmp_path / "t", "app") == ["app-1.0.dev20990101", "core-1.0"]

    (site / "core-1.0-py3-none-any.whl").unlink()
    assert "is listed, but missing" in stack.run("--lock", later, "--publish", code=1).stderr
    index("prune", site, "--keep=1", "--grace=0")
    assert not any(claim.read_text().startswith("core") for claim in site.glob("_wheelyard/uploads/*"))


def test_chosen_packages_are_published_without_the_lock(stack, site):
    stack.file(PACKAGES + f'[publish.out]\nto = "{site}"')
    stack.run("--package", "core", "--publish")
    assert list(links(site)) == ["core"] and not (site / "_wheelyard/locks").exists()


@pytest.mark.parametrize(
    ("test", "code", "reason", "opt_in"),
    [
        ('{ command = "false" }', 1, "test of app failed", None),
        ('{ command = "false", allow-failure = true }', 0, "'allow-failures' is not set", "allow-failures"),
        ('{ probe = "false", needs-hardware = true }', 0, "'allow-skipped-tests' is not set", "allow-skipped-tests"),
    ],
)
def test_only_a_cell_that_passed_is_published(test, code, reason, opt_in, stack, site):
    stack.file(PACKAGES + f'test = {test}\n[publish.out]\nto = "{site}"')
    stack.run("--publish", "--keep-going", code=code)
    assert reason in stack.step("publish:out")["reasons"][0] and not site.exists()
    if opt_in:
        stack.run("--publish", "--stage", "publish", "--set", f"publish.out.{opt_in}=true")
        assert versions(site, "app") == ["1.0"]
    else:
        assert "failed in an earlier run" in stack.run("--publish", "--stage", "publish", code=1).stderr


def test_an_untested_cell_is_refused(stack, site):
    stack.file(PACKAGES + f'[publish.out]\nto = "{site}"')
    assert "test of core has not run" in stack.run("--stage", "build,check,publish", "--publish", code=1).stderr
    assert not site.exists()


def test_conditions_and_pruning(stack, tmp_path):
    stack.file(
        PACKAGES
        + f"""
        [publish.main]
        to = "{tmp_path}/main"
        when = {{ branch = "main" }}
        package = ["core"]
        keep = 1

        [publish.release]
        to = "{tmp_path}/release"
        when = {{ tag = "v*" }}

        [publish.ours]
        to = "{tmp_path}/ours"
        when = {{ owner = "us", event = "push" }}
        """
    )
    commit_all(stack.root)
    publish([pure_wheel(tmp_path, "core", "0.9")], tmp_path / "main")

    def published(**variables):
        stack.run("--stage", "publish", "--publish", env={f"GITHUB_{name}": value for name, value in variables.items()})
        return [
            step["name"] for step in stack.record["steps"] if step["stage"] == "publish" and step["state"] == "passed"
        ]

    stack.run()
    assert published() == ["main"]
    assert (versions(tmp_path / "main", "core"), versions(tmp_path / "main", "app")) == (["1.0"], [])
    run("git", "tag", "v1", cwd=stack.root)
    assert published() == ["main", "release"]
    assert published(EVENT_NAME="push", REF="refs/heads/fix", REPOSITORY_OWNER="us") == ["ours"]
    assert published(EVENT_NAME="pull_request_target", REF="refs/heads/main", REPOSITORY_OWNER="us") == []


def test_last_green_comes_from_the_index_while_upstream_is_broken(stack, site, tmp_path):
    upstream = stack.package("core", "api = 1", folder=tmp_path / "upstream")
    good = commit_all(upstream)
    stack.package("app", "from core import api")
    text = PACKAGES.replace('path = "core"', f'git = "{upstream.as_uri()}"') + 'test.imports = ["app"]\n'
    stack.file(text + f'[publish.out]\nto = "{site}"')
    assert "no last green lock" in stack.run("--lock", "last-green", code=1).stderr
    stack.run("--publish")

    stack.package("core", "renamed = 1", folder=upstream)
    bad = commit_all(upstream)
    shutil.rmtree(stack.root / ".wheelyard")
    stack.run("--publish", code=1)
    assert [(moved["good"], moved["bad"]) for moved in stack.step("app/test")["upstream"]] == [(good, bad)]
    stack.run("--lock", "last-green")

    shutil.rmtree(stack.root / ".wheelyard")
    with (
        Server(lambda request: (403, "")) as bucket,
        Server(lambda request: (200, (site / request.path[1:]).read_bytes())) as web,
    ):
        stack.file(text + f'[publish.out]\nto = "s3://private"\nendpoint = "{bucket.url}"\nurl = "{web.url}"')
        stack.run(
            "--lock", "last-green", env={"AWS_CONFIG_FILE": "/dev/null", "AWS_SHARED_CREDENTIALS_FILE": "/dev/null"}
        )
    assert stack.record["sources"][0]["revision"] == good


def test_conda_packages(stack, site):
    stack.package("app", requires=["numpy>=2", "dropped", 'tomli; python_version < "3.7"'])
    stack.package("own")
    stack.file(
        f"""
        [matrix]
        variant = ["xpu"]

        [package.core]
        path = "core"
        conda = {{ enabled = true, name = "libcore", formats = ["conda", "tar.bz2"] }}

        [package.app]
        path = "app"
        needs = ["core"]
        test.enabled = false
        conda = {{ enabled = true, build-number = 2, dependencies = {{ numpy = "numpy-base", dropped = "" }} }}

        [package.own]
        path = "own"
        conda.enabled = true
        conda.output = "built/*"
        conda.command = '''
            test -f {{wheel}}
            mkdir info built
            echo '{{"name": "own", "version": "1", "build": "0", "subdir": "linux-64"}}' > info/index.json
            tar cjf built/own-1-0.tar.bz2 info/index.json
        '''

        [publish.channel]
        to = "{site}"
        kind = "conda"
        """
    )
    stack.run()
    refusal = stack.run("--stage", "publish", "--publish", "--set", "package.app.conda.build-number=3", code=1).stderr
    assert "conda of app ran under other settings than today's: conda.build-number changed" in refusal
    stack.run("--stage", "publish", "--publish")
    assert stack.step("publish:channel", cell("xpu"))["state"] == "passed"
    packages = {}
    for path in site.glob("*/repodata.json"):
        repodata = json.loads(path.read_text())
        packages |= repodata["packages"] | repodata["packages.conda"]
    (app,) = (name for name in packages if name.startswith("app-1.0-py3") and name.endswith("_2.conda"))
    assert set(packages) == {app, "libcore-1.0-py_0.conda", "libcore-1.0-py_0.tar.bz2", "own-1-0.tar.bz2"}
    assert packages[app]["depends"][2:] == ["numpy-base >=2", "libcore ==1.0"]
    assert not list(site.glob("*.whl"))


def test_a_conda_pin_names_the_variant_of_a_native_need(stack, site):
    for name in ("core", "app"):
        stack.native_package(name, "int f(void) { return 1; }")
    stack.file(
        'matrix.variant = ["xpu"]\n'
        + PACKAGES.replace("path =", "conda.enabled = true\npath =")
        + f'[publish.out]\nto = "{site}"\nkind = "conda"'
    )
    stack.run("--publish")
    (repodata,) = site.glob("linux-*/repodata.json")
    records = {record["name"]: record for record in json.loads(repodata.read_text())["packages.conda"].values()}
    assert records["app"]["depends"][-1] == "core ==1.0 *_xpu_*" and "_xpu_" in records["core"]["build"]

    stack.run("--set", "package.app.conda.dependencies.core=theirs")
    (package,) = stack.root.glob(".wheelyard/handover/*/app/conda/*/*.conda")
    publish([package], site.with_name("other"))
    assert '"theirs ==1.0"' in (site.with_name("other") / repodata.relative_to(site)).read_text()


def test_prune_deletes_the_locks_that_nothing_names(stack, site):
    stack.file(PACKAGES + f'[publish.out]\nto = "{site}"')
    stack.run("--publish")
    locks = site / "_wheelyard/locks"
    (lock,) = {file["lock"] for file in index("list", site)["files"]}
    for name in ("abandoned", "arriving"):
        (locks / f"{name}.json").write_text("{}")
    for name in ("abandoned", lock):
        os.utime(locks / f"{name}.json", (1e9, 1e9))
    # As after a thousand further changes.
    state = json.loads((site / "_wheelyard/state.json").read_text())
    state["log"][0]["lock"] = ""
    (site / "_wheelyard/state.json").write_text(json.dumps(state))
    assert index("prune", site, "--keep", "1", "--grace", "0")["deleted_locks"] == 1
    assert {path.stem for path in locks.iterdir()} == {"arriving", lock}


def test_a_refusal_names_the_input_that_differs_on_any_machine(stack, site, tmp_path):
    text = 'pass-env = ["OUTER"]\n' + PACKAGES.replace('"core"\n', '"core"\nenv.MODE = "first-mode"\n', 1)
    text += f'[publish.out]\nto = "{site}"'
    stack.env["OUTER"] = "private-value"
    stack.file(text).run("--publish")
    published = index("list", site)
    assert not [path for path in site.glob("_wheelyard/projects/*") if "private-value" in path.read_text()]

    stack.file(text.replace("first-mode", "second-mode"))
    for attempt in range(3):
        if attempt == 2:
            forget_builds(stack, tmp_path)
        assert "other content (since it was published: variable MODE changed)" in stack.run("--publish", code=1).stderr
    error = stack.file(text).run("--publish", env={"OUTER": "other"}, code=1).stderr
    assert "since it was published: passed variable OUTER changed" in error
    assert index("list", site) == published


def test_a_changed_file_outside_the_checkout_is_not_already_published(stack, site, tmp_path):
    header = tmp_path / "sdk/include/sdk.h"
    header.parent.mkdir(parents=True)
    header.write_text("#define SDK 1")
    text = PACKAGES.replace('"core"\n', f'"core"\nenv.CPATH = "{header.parent}"\n', 1)
    stack.file(text + f'[publish.out]\nto = "{site}"').run("--publish")
    stack.run("--publish", "--fresh")
    assert stack.step("publish:out")["reasons"] == ["already published"]
    header.write_text("#define SDK 2")
    assert f"path {header.parent} changed" in stack.run("--publish", code=1).stderr


@pytest.mark.parametrize("shipped_by", ["the repair", "the build"])
def test_a_wheel_with_a_corrected_library_is_not_already_published(stack, site, tmp_path, shipped_by):
    library = shared_library(tmp_path / "lib/libx.so", "int x(void) { return 1; }")
    if shipped_by == "the repair":
        stack.native_package("core", "int x(void); int f(void) { return x(); }", "-lx")
    else:
        stack.package("core", script='cp "$LIBRARY_PATH/libx.so" files/core/', kind="native")
    stack.file(f'library-paths = ["{library.parent}"]\npackage.core.path = "core"\npublish.out.to = "{site}"')
    stack.run("--publish")
    stack.run("--publish", "--fresh")
    assert stack.step("publish:out")["reasons"] == ["already published"]
    shared_library(library, "int x(void) { return 2; }")
    words = "bundled library libx.so" if shipped_by == "the repair" else "a shared library that the build copies"
    assert f"since it was published: {words} changed" in stack.run("--publish", code=1).stderr


def test_a_wheel_from_another_compiler_counts_as_published_with_a_warning(stack, site, tmp_path):
    compiler = write(tmp_path / "bin/gfortran", "#!/bin/sh\necho 1")
    compiler.chmod(0o755)
    stack.env["PATH"] = f"{compiler.parent}:{os.environ['PATH']}"
    stack.package("core", script=UNREPRODUCIBLE, kind="native")
    stack.file(f'repair.enabled = false\npackage.core.path = "core"\npublish.out.to = "{site}"').run("--publish")
    stack.run("--publish", "--fresh")
    assert stack.step("publish:out")["warnings"] == []
    compiler.write_text("#!/bin/sh\necho 2")
    stack.run("--publish")
    (warning,) = stack.step("publish:out")["warnings"]
    assert "keeps its earlier build of core-1.0-" in warning and "compiler changed" in warning


def test_a_cell_that_shares_a_published_wheel_is_held_to_its_own_inputs(stack, site, tmp_path):
    stack.file(
        f'matrix.variant = ["a", "b"]\npass-env = ["OUTER"]\npackage.core.path = "core"\npublish.out.to = "{site}"'
    )
    stack.run("--publish", "--only", "*-a", env={"OUTER": "1"})
    lock = shutil.copy(stack.root / ".wheelyard/wheelyard.lock", tmp_path / "the.lock")
    stack.run("--lock", lock, "--publish", "--only", "*-b", env={"OUTER": "2"})
    assert stack.step("publish:out", cell("b"))["reasons"] == ["already published"]
    error = stack.run("--lock", lock, "--publish", "--only", "*-b", env={"OUTER": "3"}, code=1).stderr
    assert "passed variable OUTER changed" in error


def test_a_nightly_below_a_release_is_warned_of(stack, site, tmp_path):
    publish([pure_wheel(tmp_path, "core", "1.0"), pure_wheel(tmp_path, "app", "0.9")], site)
    stack.file(PACKAGES + f'[publish.out]\nto = "{site}"')
    assert "below the published release 1.0" in stack.run("--channel", "nightly", "--publish").stderr
    (warning,) = stack.step("publish:out")["warnings"]
    assert warning.startswith("core 1.0.dev")
