"""A cell for another architecture, built and tested in a container through qemu."""

import pytest
from support.containers import SYSTEM_PYTHON, containers_of, podman_variables
from support.emulation import arm64_image, namespace_with_emulator
from support.programs import run
from support.stand_ins import Yard, project, step
from support.wheels import members, unpack

USES_LIBYAML = "#include <yaml.h>\nint f(void) { int a, b, c; yaml_get_version(&a, &b, &c); return 40 + b; }\n"


@pytest.fixture
def yard(tmp_path):
    yard = Yard(tmp_path, podman_variables())
    project(yard.folder / "pkg", c=USES_LIBYAML, link="-lyaml", facts={"machine": "uname -m"})
    yield yard.write(f"""
        matrix = {{ platform = ["manylinux_aarch64"], python = ["{SYSTEM_PYTHON}"] }}
        build.image = "{arm64_image(yard.variables)}"
        package.pkg.path = "pkg"
        test.setup = ["rm /usr/lib/aarch64-linux-gnu/libyaml*"]
        test.command = "python -c 'import pkg; assert pkg.lib.f() == 42'"
    """)
    assert containers_of(tmp_path, yard.variables) == []


def test_an_arm64_wheel_is_built_repaired_from_the_image_and_tested(yard, tmp_path):
    with namespace_with_emulator() as option:
        record = yard.run(f"--set=build.container-options={option}", f"--set=test.container-options={option}")
    assert [step(record, name)["state"] for name in ("build", "repair", "check", "test")] == ["passed"] * 4
    assert yard.facts("pkg")["machine"] == "aarch64"
    wheel = yard.wheel("pkg")
    assert "manylinux_2_17_aarch64" in wheel.name
    (bundled,) = (name for name in members(wheel) if name.startswith("pkg.libs/libyaml-"))
    assert "AArch64" in run("readelf", "--file-header", unpack(wheel, tmp_path / "unpacked") / bundled).stdout


def test_without_an_emulator_the_error_says_what_to_install(yard):
    with namespace_with_emulator(registered=False) as option:
        error = yard.failure(f"--set=build.container-options={option}")
    assert "aarch64 needs an emulator here: install qemu-user-static" in error
