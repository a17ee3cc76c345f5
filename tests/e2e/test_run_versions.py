"""Channels, labels, names and pins in the wheels of a run."""

import json
import os
from pathlib import Path

import pytest
from support.stacks import Stack, cell, commit_all, shared_library, write
from support.wheels import assert_record_is_right, dist_info, members, only_wheel


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path / "stack")


def lock_with_date(stack, date, *flags):
    stack.wheelyard("lock", *flags)
    path = stack.root / "wheelyard.lock"
    path.write_text(json.dumps({**json.loads(path.read_text()), "date": date}))
    return "--lock", "wheelyard.lock"


def test_a_nightly_has_the_locks_date_and_pins_with_labels(stack):
    code = "int f(void) { return 1; }"
    stack.native_package("core", code, version="2.9.0a0", version_variable="PYTORCH_BUILD_VERSION")
    stack.package("plugin", "__version__ = '1.0'", requires=["core>=2; python_version >= '3'"])
    stack.package("plain", version_variable="BUILD_VERSION")
    stack.file("""
        matrix.variant = ["cpu", "xpu"]
        local-version = "{variant}"
        package.core.path = "core"
        package.plain.path = "plain"
        package.plugin = { path = "plugin", needs = ["core"] }

        [[override]]
        select = "*-xpu"
        package = "core"
        add-requires = ["sycl==1; sys_platform == 'none'"]
    """)
    result = stack.run(*lock_with_date(stack, "20240229", "--channel", "nightly"))
    for variant in ("cpu", "xpu"):
        assert [name.split("-")[1] for name in stack.wheels(variant)] == [
            f"2.9.0.dev20240229+{variant}",
            "1.0.dev20240229",
            f"1.0.dev20240229+{variant}",
        ]
        pin = f"Requires-Dist: core==2.9.0.dev20240229+{variant}; python_version >="
        assert pin in dist_info(stack.wheel("plugin", variant), "METADATA")
        assert ("sycl==1" in dist_info(stack.wheel("core", variant), "METADATA")) == (variant == "xpu")
        assert_record_is_right(stack.wheel("plugin", variant))
    assert stack.did().count("plain") == 1
    assert stack.wheel("plain", "cpu").read_bytes() == stack.wheel("plain", "xpu").read_bytes()
    assert 'plugin/__init__.py says __version__ = "1.0"' in result.stderr
    assert "core repair: the wheel is stamped" not in result.stderr

    plan = stack.plan(*lock_with_date(stack, "20240301", "--channel", "nightly"))
    change = "version changed: 2.9.0.dev20240229+cpu -> 2.9.0.dev20240301+cpu"
    assert plan[f"{cell('cpu')}/core/build"]["reasons"] == [change]


def test_a_version_file_a_commit_label_and_a_new_name(stack):
    folder = stack.package("triton", version="0.0", dynamic=True)
    write(folder / "version.txt", "3.2.0\n")
    commit = commit_all(folder)
    stack.package("user", "import triton", requires=["triton", "nvidia-a", "nvidia-b"])
    stack.file("""
        package.triton = { git = "triton", version-file = "version.txt", commit-label = 8, rename = "triton-xpu" }
        package.user = { path = "user", needs = ["triton"], remove-requires = ["nvidia-*"], test.imports = ["user"] }
    """)
    stack.run()
    assert stack.wheels()[0] == f"triton_xpu-3.2.0+git{commit[:8]}-py3-none-any.whl"
    wheels = {wheel["package"]: wheel for wheel in stack.record["wheels"]}
    assert wheels["user"]["requirements"] == [f"triton-xpu==3.2.0+git{commit[:8]}"]
    assert wheels["triton"]["commit"] == commit


def test_a_version_that_only_the_build_knows_still_follows_the_rules(stack):
    stack.package("a", version="4.1", dynamic=True)
    stack.file('package.a.path = "a"')
    stack.run(*lock_with_date(stack, "20240229", "--channel", "nightly"))
    assert stack.wheels() == ["a-4.1.dev20240229-py3-none-any.whl"]


def test_a_package_that_is_pure_in_one_variant_only_is_built_for_each(stack):
    script = 'test -z "${WHEEL_KIND-}" || echo "int f;" | gcc -shared -xc - -o files/ops/libops.so'
    stack.package("ops", script=script)
    stack.package("same", script="touch -d @$(($$ * 1000 + 400000000)) files/same/__init__.py")
    stack.file("""
        matrix.variant = ["cpu", "gpu"]
        variant.gpu.env.GPU = "1"
        package.ops.path = "ops"
        package.same.path = "same"
        [[override]]
        select = "*-gpu"
        package = "ops"
        env.WHEEL_KIND = "native"
    """)
    stack.run()
    assert stack.wheel("ops", "cpu").name.endswith("-any.whl")
    assert "ops/libops.so" in members(stack.wheel("ops", "gpu"))
    (same,) = (wheel for wheel in stack.record["wheels"] if wheel["package"] == "same")
    assert same["cells"] == [cell("cpu"), cell("gpu")]


def test_stamping_within_the_repair_gives_the_bytes_of_an_edit_and_then_a_repair(stack, tmp_path):
    library = shared_library(tmp_path / "lib/libextra.so", "int extra(void) { return 1; }")
    script = f"""
        mkdir -p files/a-1.0.data/scripts; echo 'é' >files/a-1.0.data/scripts/outil-é
        head -c 700000 /dev/urandom >files/a-1.0.data/scripts/large
        gcc -shared -fPIC code.c -o files/a/liba.so {library}
    """
    write(stack.package("a", script=script, kind="native") / "code.c", "int extra(void); int a() { return extra(); }")
    stack.file(f"""
        package.a = {{ path = "a", rename = "other", version = "2.0", add-requires = ["x; extra == 'y'"] }}
        library-paths = ["{library.parent}"]
    """)
    assert "RECORD" not in stack.run("--stage", "build,check,test").stderr
    assert_record_is_right(stack.wheel("other"))

    (built,) = Path(os.environ["WHEELYARD_CACHE_DIR"]).rglob("a-1.0-*.whl")
    flags = ["--name=other", "--version=2.0", "--add-requires=x; extra == 'y'"]
    stack.wheelyard("edit", built, *flags, "-w", tmp_path / "edited")
    variables = {"LD_LIBRARY_PATH": library.parent}
    stack.wheelyard("repair", only_wheel(tmp_path / "edited"), "-w", tmp_path / "repaired", env=variables)
    assert only_wheel(tmp_path / "repaired").read_bytes() == stack.wheel("other").read_bytes()


def test_a_respin_renames_the_set_and_builds_nothing(stack):
    stack.package("a")
    stack.package("b")
    stack.file('package.a.path = "a"\npackage.b = { path = "b", needs = ["a"] }')
    stack.run()
    stack.run("--respin", "2")
    assert stack.did() == []
    assert stack.wheels() == ["a-1.0-2-py3-none-any.whl", "b-1.0-2-py3-none-any.whl"]
    assert "Build: 2\n" in dist_info(stack.wheel("b"), "WHEEL")
