"""What a build reads counts wherever a wheel is taken for another: between cells, in the handover and in an index."""

import json
import os
import shutil

import pytest
from support.indexes import index
from support.programs import conda_environment
from support.stacks import OTHER_PYTHON, PYTHON, Stack, cell, path_with_other_python, write
from support.stand_ins import index_wheel, serve
from support.wheels import dist_info, make_wheel, members

TWO_PYTHONS = f'matrix.python = ["{PYTHON}", "{OTHER_PYTHON}"]'
BUILD = ("--stage", "build")
NOISE = "head -c 8 /dev/urandom > files/p/noise"


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.env = {"WHEELYARD_CACHE_DIR": tmp_path / "cache", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "index"}
    (tmp_path / "index").mkdir()
    return stack


def handed_over(stack, package, in_cell=None):
    (wheel,) = (stack.root / ".wheelyard/handover" / (in_cell or cell()) / package).glob("*.whl")
    return wheel


def abi_of(python):
    return "cp" + python.replace(".", "")


@pytest.mark.parametrize("source", ["built", "wheel", "requirement"])
def test_a_package_that_is_native_only_beside_the_gpu_build_of_its_need_is_built_for_each(stack, tmp_path, source):
    stack.native_package("up", "int f(void) { return 1; }", version_variable="BUILD_VERSION")
    for variant in ("cpu", "gpu"):
        wheel = make_wheel(tmp_path, {"up.py": ""}, name="up", version=f"1.0+{variant}", tag="py3-none-any")
        page = write(tmp_path / variant / "up/index.html", f'<a href="{wheel.name}">{wheel.name}</a>')
        shutil.move(wheel, page.parent)
    folder = stack.package("p", build_requires=["up"])
    # As `if torch.version.cuda:` does in a setup.py.
    with open(folder / "tiny_backend.py", "a") as backend:
        backend.write(
            "import importlib.metadata as m\nif 'gpu' in m.version('up'): os.environ['WHEEL_KIND'] = 'native'"
        )
    up = {
        "built": 'package.up.path = "up"',
        "wheel": f'package.up.wheel = "{tmp_path}/{{variant}}/up/up-1.0+{{variant}}-py3-none-any.whl"',
        "requirement": f'index-url = "{tmp_path.as_uri()}/{{variant}}"',
    }[source]
    stack.file(f"""
        matrix.variant = ["cpu", "gpu"]
        local-version = "{{variant}}"
        {up}
        package.p = {{ path = "p", needs = {[] if source == "requirement" else ["up"]} }}
    """)
    del stack.env["PIP_NO_INDEX"]
    for _ in ("with an empty cache", "with a full one"):
        stack.run(*BUILD)
        assert handed_over(stack, "p", cell("cpu")).name.endswith("-any.whl")
        assert not handed_over(stack, "p", cell("gpu")).name.endswith("-any.whl")


@pytest.mark.parametrize("told_by", ["BUILD_VERSION", "MY_VERSION"])
def test_a_pure_wheel_that_is_told_its_label_is_built_for_each_variant(stack, told_by):
    stack.native_package("up", "int f(void) { return 1; }")
    stack.package("p", script=f'echo "${told_by}" > files/p/seen', version_variable="BUILD_VERSION")
    stack.file(f"""
        matrix.variant = ["cpu", "gpu"]
        local-version = "{{variant}}"
        package.up.path = "up"
        package.p = {{ path = "p", run-needs = ["up"] }}
        {'env.MY_VERSION = "{version}"' * (told_by == "MY_VERSION")}
    """)
    for _ in ("with an empty cache", "with a full one"):
        stack.run(*BUILD)
        for variant in ("cpu", "gpu"):
            assert members(handed_over(stack, "p", cell(variant)))["p/seen"] == f"1.0+{variant}\n".encode()
    assert stack.did() == []


def test_two_files_of_one_release_that_differ_only_in_binaries_are_not_the_same_need(stack, tmp_path):
    for variant in ("cpu", "gpu"):
        wheel = make_wheel(tmp_path, {f"up/lib{variant}.so": ""}, name="up", tag="py3-none-any")
        wheel.rename(tmp_path / f"up-1.0-1{variant}-py3-none-any.whl")
    stack.package("p", script='ls "$SITE/up" > files/p/seen')
    stack.file(f"""
        matrix.variant = ["cpu", "gpu"]
        package.up.wheel = "{tmp_path}/up-1.0-1{{variant}}-py3-none-any.whl"
        package.p = {{ path = "p", needs = ["up"] }}
    """).run(*BUILD)
    assert members(handed_over(stack, "p", cell("gpu")))["p/seen"] == b"libgpu.so\n"


def test_variants_share_a_pure_wheel_that_is_built_on_the_same_pure_need(stack):
    stack.package("up")
    stack.package("p")
    stack.file("""
        matrix.variant = ["cpu", "gpu"]
        local-version = "{variant}"
        package.up.path = "up"
        package.p = { path = "p", needs = ["up"] }
    """)
    stack.run(*BUILD)
    assert stack.did() == ["p", "up"]


@pytest.mark.parametrize("other_version", ["1.0", "2.0"])
@pytest.mark.parametrize("up", ['package.up.wheel = "up"\npackage.p.needs = ["up"]', ""], ids=["need", "requirement"])
@pytest.mark.conda
def test_pythons_share_an_abi3_wheel_only_if_they_get_the_same_version_to_build_on(stack, tmp_path, up, other_version):
    versions = {PYTHON: "1.0", OTHER_PYTHON: other_version}
    for python, version in versions.items():
        make_wheel(tmp_path / "index", {"up.py": version}, name="up", version=version, tag=f"{abi_of(python)}-none-any")
    stack.package("p", script='cp "$SITE/up.py" files/p/built_on', kind="abi3", build_requires=["up"])
    stack.file(f'{TWO_PYTHONS}\npackage.p.path = "p"\n{up}')
    stack.run(*BUILD, env={"PATH": path_with_other_python()})
    assert stack.did().count("p") == len(set(versions.values()))
    for python, version in versions.items():
        wheel = handed_over(stack, "p", cell(python=python))
        assert members(wheel)["p/built_on"] == version.encode()
        assert not up or f"Requires-Dist: up=={version}\n" in dist_info(wheel, "METADATA")


@pytest.mark.conda
def test_another_release_of_a_build_tool_is_no_reason_to_build_an_abi3_wheel_twice(stack, tmp_path):
    for python, version in ((PYTHON, "1.0"), (OTHER_PYTHON, "2.0")):
        index_wheel(tmp_path / "remote", "maturin", version, tag=f"{abi_of(python)}-none-any")
    stack.package("p", kind="abi3", build_requires=["maturin"])
    stack.env = {"PATH": path_with_other_python(), "UV_CACHE_DIR": tmp_path / "uv"}
    with serve(tmp_path / "remote") as url:
        stack.file(f'{TWO_PYTHONS}\nindex-url = "{url}"\npackage.p.path = "p"').run(*BUILD)
    assert all(f"maturin=={version}" in (stack.root / ".wheelyard/wheelyard.lock").read_text() for version in "12")
    assert stack.did() == ["p"]


@pytest.mark.conda
@pytest.mark.parametrize("setting", ['env.SEEN = "{cell}"', 'env.SEEN = "{python}"', 'activate = ["sdk.sh"]'])
def test_a_build_that_is_told_its_python_is_not_shared_by_pythons(stack, setting):
    stack.package("p", script='echo "$SEEN" > files/p/seen')
    write(stack.root / "sdk.sh", 'export SEEN="$(python --version)"')
    stack.file(f'{TWO_PYTHONS}\n{setting}\npackage.p.path = "p"')
    stack.run(*BUILD, env={"PATH": path_with_other_python()})
    for python in (PYTHON, OTHER_PYTHON):
        seen = members(handed_over(stack, "p", cell(python=python)))["p/seen"].decode()
        assert python in seen or abi_of(python) in seen


@pytest.mark.conda
@pytest.mark.parametrize("header", ["same", "$(python --version)"])
def test_pythons_share_an_abi3_wheel_only_if_their_needs_give_it_the_same_files(stack, header):
    stack.package("up", script=f'echo "{header}" > files/up/up.h; python --version > files/up/_C.so', kind="native")
    stack.package("p", script='cp "$SITE/up/up.h" files/p/built_on', kind="abi3")
    stack.file(f'{TWO_PYTHONS}\npackage.up.path = "up"\npackage.p = {{ path = "p", needs = ["up"] }}')
    stack.env["PATH"] = path_with_other_python()
    stack.run(*BUILD)
    assert stack.did().count("p") == (1 if header == "same" else 2)
    assert stack.plan()[f"{cell(python=OTHER_PYTHON)}/p/build"]["action"] == ("share" if header == "same" else "reuse")
    for in_cell in (cell(), cell(python=OTHER_PYTHON)):
        built_on = members(handed_over(stack, "p", in_cell))["p/built_on"]
        assert built_on == members(handed_over(stack, "up", in_cell))["up/up.h"]


@pytest.mark.conda
def test_a_wheel_for_both_stable_abis_is_accepted_and_shared_by_a_free_threaded_python(stack, tmp_path):
    prefix = conda_environment("python3.13t", "python-freethreading=3.13")
    platform = f"linux_{os.uname().machine}"
    description = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: cp39-abi3-{platform}\nTag: cp39-abi3t-{platform}\n"
    wheel = make_wheel(
        tmp_path, {"p.py": "", "p-1.0.dist-info/WHEEL": description}, "p", tag=f"cp39-abi3.abi3t-{platform}"
    )
    stack.package("p")
    stack.file(f"""
        matrix.python = ["3.13t", "{PYTHON}"]
        package.p = {{ path = "p", build.command = "cp {wheel} {{out}}" }}
    """)
    stack.run(*BUILD, env={"PATH": f"{os.environ['PATH']}:{prefix}/bin"})
    assert [stack.step("p/build", cell(python=python))["reused"] for python in ("3.13t", PYTHON)] == ["", "cell"]


@pytest.mark.parametrize("change", ["activation script", "passed variable", "sourced file", "file of the machine"])
def test_a_handed_over_need_is_rebuilt_after_its_inputs_changed(stack, tmp_path, change):
    stack.package("up", script='echo "$MODE$PASSED" > files/up/mode')
    stack.package("p", script='cp "$SITE/up/mode" files/p/mode')
    write(stack.root / "sdk.sh", f"export MODE=old; . ./more.sh; . {tmp_path}/machine.sh")
    sourced = {
        "sourced file": write(stack.root / "more.sh", "true"),
        "file of the machine": write(tmp_path / "machine.sh", "true"),
    }
    stack.file("""
        package.up = { path = "up", activate = ["sdk.sh"], pass-env = ["PASSED"] }
        package.p = { path = "p", needs = ["up"] }
    """)
    stack.env["PASSED"] = ""
    stack.wheelyard("lock")
    job = ("--lock", "wheelyard.lock", *BUILD, "--package")
    stack.run(*job, "up")
    stack.run(*job, "p")
    assert stack.step("up/build")["reused"] == "handover"

    if change == "activation script":
        write(stack.root / "sdk.sh", "export MODE=new")
    elif change in sourced:
        write(sourced[change], "export MODE=new")
    else:
        stack.env["PASSED"] = "new"
    assert stack.plan(*job, "p")[f"{cell()}/up/build"]["action"] == "run"
    stack.run(*job, "p")
    assert b"new" in members(handed_over(stack, "p"))["p/mode"]


def test_a_handed_over_need_is_taken_even_if_its_own_run_need_is_slow_to_arrive(stack):
    stack.package("large", script="head -c 20000000 /dev/urandom > files/large/noise")
    stack.package("up")
    stack.package("p")
    stack.file("""
        package.large.path = "large"
        package.up = { path = "up", run-needs = ["large"] }
        package.p = { path = "p", needs = ["up"] }
    """)
    stack.wheelyard("lock")
    job = ("--lock", "wheelyard.lock", "--jobs", "4", *BUILD, "--package")
    stack.run(*job, "up")
    stack.run(*job, "p")
    assert stack.step("up/build")["reused"] == "handover"


def test_a_job_takes_a_handed_over_need_without_having_its_sdk(stack, tmp_path):
    stack.package("up")
    stack.package("p")
    script = write(tmp_path / "opt/sdk.sh", "true")
    stack.file(f'package.up = {{ path = "up", activate = ["{script}"] }}\npackage.p = {{ path = "p", needs = ["up"] }}')
    stack.wheelyard("lock")
    job = ("--lock", "wheelyard.lock", *BUILD, "--package")
    stack.run(*job, "up")
    script.unlink()
    stack.run(*job, "p")
    assert stack.step("up/build")["reused"] == "handover"


def test_a_handover_that_lists_no_inputs_is_taken_by_its_recipe(stack):
    """wheelyard 0.1.0 wrote only the recipe's digest."""
    stack.package("up")
    stack.package("p")
    stack.file('package.up.path = "up"\npackage.p = { path = "p", needs = ["up"] }')
    stack.wheelyard("lock")
    job = ("--lock", "wheelyard.lock", *BUILD, "--package")
    stack.run(*job, "up")
    path = handed_over(stack, "up").with_name("wheel.json")
    path.write_text(json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "inputs"}))
    stack.run(*job, "p")
    assert stack.step("up/build")["reused"] == "handover"


@pytest.mark.parametrize("change", ["variable MODE", "activation script sdk.sh", "passed variable PASSED"])
def test_a_wheel_from_other_inputs_is_not_already_published(stack, tmp_path, change):
    stack.package("p", script=NOISE)
    write(stack.root / "sdk.sh", "true")
    text = f"""
        test.enabled = false
        package.p = {{ path = "p", env.MODE = "old", activate = ["sdk.sh"], pass-env = ["PASSED"] }}
        publish.out.to = "{tmp_path}/site"
    """
    stack.file(text).run("--publish")
    published = index("list", tmp_path / "site")

    if change == "variable MODE":
        stack.file(text.replace('"old"', '"new"'))
    elif change == "passed variable PASSED":
        stack.env["PASSED"] = "new"
    else:
        write(stack.root / "sdk.sh", "export OTHER=1")
    stack.run("--publish", code=1)
    error = stack.step("publish:out")["error"]
    assert "other content" in error and change in error
    assert index("list", tmp_path / "site") == published


def test_jobs_that_each_build_the_same_pure_wheel_publish_it_once(stack, tmp_path):
    stack.package("p", script=NOISE)
    text = f"""
        matrix.variant = ["cpu", "gpu"]
        env = {{ DEVICE = "{{variant}}", MODE = "old" }}
        package.p = {{ path = "p", test.enabled = false }}
        publish.out.to = "{tmp_path}/site"
    """
    stack.file(text).wheelyard("lock")
    job = ("--lock", "wheelyard.lock", "--publish", "--only")
    stack.run(*job, "*-cpu")
    stack.run(*job, "*-gpu")
    assert stack.step("publish:out", cell("gpu"))["reasons"] == ["already published"]
    assert "other content" in stack.file(text.replace('"old"', '"new"')).run(*job, "*-gpu", code=1).stderr
