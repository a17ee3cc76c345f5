"""What a step sees on the host: requirements, variables, activation, SDKs, shells and compiler caches."""

import json
import os
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from support.programs import PROGRAM, conda_environment, run
from support.stacks import PYTHON
from support.stand_ins import Yard, add_to_index, index_wheel, project, sha256_of, step, use_installer, write_files
from support.wheels import members

UNTESTED = "test.enabled = false\n"


@pytest.fixture
def yard(tmp_path):
    return Yard(tmp_path, name="a stack's $HOME")


@pytest.fixture(params=["uv", "pip"])
def installing_yard(request, yard):
    yield use_installer(yard, request.param)
    assert {"uv": "-m pip install", "pip": "$ uv pip install"}[request.param] not in yard.logs()


def versions(*modules):
    return f"python -c 'import {', '.join(modules)}; print({', '.join(f'{m}.__version__' for m in modules)})'"


def test_the_build_gets_the_stacks_wheel_and_the_locks_versions(installing_yard):
    yard = installing_yard
    index_wheel(yard.index, "core", "9.0", requires=["never-needed"])
    index_wheel(yard.index, "never-needed", "1.0")
    index_wheel(yard.index, "tool", "1.0", requires=["core", "helper"])
    for name, version in (("helper", "1.0"), ("late", "1.0"), ("listed", "1.0"), ("listed", "2.0")):
        index_wheel(yard.index, name, version)
    project(yard.folder / "core")
    files = {"requirements.txt": "core==8  # upstream's own pin\nlisted\n-c limits.txt\n", "limits.txt": "listed<2\n"}
    facts = {"versions": versions("core", "helper", "late", "listed"), "settings": "echo $CONFIG_SETTINGS"}
    project(yard.folder / "ext", build_requires=["core>=9", "tool"], asks_for=["late"], facts=facts, files=files)
    yard.write(f"""{UNTESTED}
        package.core.path = "core"
        [package.ext]
        path = "ext"
        needs = ["core"]
        build = {{ requirements-files = ["{{source}}/requirements.txt"], config-settings = {{ "a.b" = "{{python}}" }} }}
    """)
    yard.wheelyard("lock")
    (pins,) = json.loads((yard.folder / "wheelyard.lock").read_text())["requirements"].values()
    assert pins == ["helper==1.0", "listed==1.0", "tool==1.0"]
    index_wheel(yard.index, "helper", "2.0")
    yard.run("--lock", "wheelyard.lock")
    assert yard.facts("ext") == {"versions": "1.0 1.0 1.0 1.0", "settings": json.dumps({"a.b": PYTHON})}


def test_nothing_is_installed_over_a_needed_wheel(installing_yard):
    yard = installing_yard
    index_wheel(yard.index, "core", "9.0")
    index_wheel(yard.index, "picky", "1.0", requires=["core==9.0"])
    project(yard.folder / "core")
    project(yard.folder / "ext")
    yard.write(UNTESTED + "package.core.path = 'core'\npackage.ext = { path = 'ext', needs = ['core'] }")
    assert "must accept the stack's core" in yard.failure("--set", "package.ext.build.requires=picky")
    message = yard.failure("--set", "package.ext.build.before=pip install picky")
    assert "the stack's core 1.0 was replaced by another build, of version 9.0" in message


def test_requirements_for_another_system_are_locked_without_its_python(installing_yard):
    yard = installing_yard
    index_wheel(yard.index, "native", "1.0", tag="cp314-cp314-win_amd64")
    index_wheel(yard.index, "native", "2.0", tag="cp314-cp314-manylinux_2_17_x86_64")
    project(yard.folder / "pkg", build_requires=["native; os_name == 'nt'", "absent; python_version < '3.14'"])
    yard.write(
        UNTESTED + "matrix = { platform = ['win_amd64'], python = ['3.14'] }\npackage.pkg.path = 'pkg'"
    ).wheelyard("lock")
    assert list(json.loads((yard.folder / "wheelyard.lock").read_text())["requirements"].values()) == [["native==1.0"]]


def test_requirements_after_the_stack_are_built_against_it(installing_yard, tmp_path):
    yard = installing_yard
    with tarfile.open(yard.index / "plugin-1.0.tar.gz", "w:gz") as archive:
        plugin = project(tmp_path / "plugin", facts={"core": versions("core")}, requires=["core"])
        (plugin / "pyproject.toml").write_text((plugin / "pyproject.toml").read_text().split("[project]")[0])
        archive.add(plugin, "plugin-1.0")
    add_to_index(yard.index, yard.index / "plugin-1.0.tar.gz")
    project(yard.folder / "core", version="7.0")
    yard.write("""
        package.core.path = "core"
        test.requires-after = ["plugin"]
        test.command = '''grep -x 7.0 "$VIRTUAL_ENV"/lib/*/site-packages/plugin/core.fact'''
    """)
    assert "plugin==1.0" in step(yard.run(), "core/test")["installed"]


def test_hashes_in_a_requirements_file_are_checked(yard):
    wheel = index_wheel(yard.index, "tool", "1.0")
    project(yard.folder / "pkg", facts={"tool": versions("tool")})
    yard.write(UNTESTED + "build.requirements-files = ['r.txt']\npackage.pkg.path = 'pkg'")
    write_files(yard.folder, {"r.txt": f"tool==1.0 \\\n  --hash=sha256:{'0' * 64}\n"})
    assert "installing the requirements" in yard.failure()
    write_files(yard.folder, {"r.txt": f"tool==1.0 \\\n  --hash=sha256:{sha256_of(wheel)}\n"})
    yard.run()
    assert yard.facts("pkg")["tool"] == "1.0"


def test_only_declared_variables_enter_and_secrets_stay_out_of_every_file(yard):
    facts = {"seen": 'echo "$LEAK|$PASSED|$PLAIN|$PLACE|${#TOKEN}"; echo "token is $TOKEN" >&2'}
    project(yard.folder / "pkg", facts=facts)
    yard.write("""
        pass-env = ["PASSED"]
        secrets = ["TOKEN"]
        env = { PLAIN = "$$ORIGIN $PASSED", PLACE = "{root}" }
        test = { command = "echo $TOKEN", report = ["env"] }
        package.pkg.path = "pkg"
    """)
    variables = {"LEAK": "1", "PASSED": "a b", "TOKEN": "open-sesame"}
    printed = yard.wheelyard("run", "-v", env=variables)
    assert yard.facts("pkg")["seen"] == f"|a b|$ORIGIN a b|{yard.folder}|11"
    assert "token is ***" in yard.logs()
    stored = [*yard.folder.rglob("*"), *Path(os.environ["WHEELYARD_CACHE_DIR"]).rglob("*")]
    assert not [path for path in stored if path.is_file() and b"open-sesame" in path.read_bytes()]
    assert "open-sesame" not in printed.stdout + printed.stderr
    assert step(yard.run(env=variables | {"TOKEN": "another", "LEAK": "2"}), "pkg/build")["reused"] == "cache"


def test_an_sdk_is_installed_once_and_activated_for_build_repair_and_test(yard, tmp_path):
    installer = write_files(tmp_path, {"install.sh": f"""#!/bin/sh -e
echo ran >>{tmp_path}/count
cd "$1"; mkdir lib stubs
echo 'int sdk(void) {{ return 5; }}' | gcc -shared -fPIC -xc - -o lib/libsdk.so
echo 'int drive(void) {{ return 0; }}' | gcc -shared -fPIC -xc - -o stubs/libdriver.so
echo 'false; test $# = 0 && export SDK=${{BASH_SOURCE%/*}} MODE_SEEN=$MODE; export LD_LIBRARY_PATH=$SDK/lib' >env.sh
"""}) / "install.sh"  # fmt: skip
    link = '-L"$SDK/lib" -lsdk && gcc -shared -xc /dev/null -ldriver -o /dev/null'
    project(yard.folder / "pkg", c="int sdk(void); int f(void) { return sdk(); }", link=link)
    yard.write(f"""
        sdk = {{ url = "{installer.as_uri()}", sha256 = "{sha256_of(installer)}", install = "{{installer}} {{sdk}}" }}
        activate = ["{{sdk}}/env.sh"]
        stub-paths = ["{{sdk}}/stubs"]
        env = {{ MODE = "fast", LATER = "$SDK/lib" }}
        package.pkg.path = "pkg"
        test.command = '''test $MODE_SEEN = fast -a -d "$LATER"; python -c "import pkg; assert pkg.lib.f() == 5"'''
    """)
    yard.run()
    assert [name for name in members(yard.wheel("pkg")) if name.startswith("pkg.libs/libsdk")]
    assert (tmp_path / "count").read_text() == "ran\n"
    assert "wrong checksum" in yard.failure("--set", "sdk.sha256=" + "0" * 64)


def test_ctrl_c_leaves_neither_the_installer_nor_half_an_sdk(yard, tmp_path):
    started = tmp_path / "started"
    script = f'#!/bin/sh\ntouch "$1/part"; ln -s "$1" {started}; sleep 600\n'
    installer = write_files(tmp_path, {"install.sh": script}) / "install.sh"
    yard.package("pkg")
    yard.write(f"""
        sdk = {{ url = "{installer.as_uri()}", sha256 = "{sha256_of(installer)}", install = "{{installer}} {{sdk}}" }}
        package.pkg.path = "pkg"
    """)
    with subprocess.Popen([PROGRAM, "run"], cwd=yard.folder) as process:
        while not started.is_symlink():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == 130
    sdk = Path(os.readlink(started))
    assert not sdk.exists() and not (sdk.parent / "installer").exists()


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("build.before = 'false | cat; true'", "build.before exited with code 1"),
        ("build.before = 'x=$(exit 3; echo); true'", "build.before exited with code 3"),
        ("build.setup = ['exit 4']", "set-up command exited with code 4"),
        ("build = { before = 'sleep 9999', timeout = '1s' }", "time limit of 1 s"),
        ("activate = ['missing.sh']", "no activation script"),
        ("activate = ['fails.sh']", "fails.sh exited with code 3"),
        ("activate = ['exits.sh']", "use `return`, not `exit`"),
        ("build.requires = ['no-such-tool']", "no-such-tool"),
        ("matrix.python = ['3.99']", "cannot find Python 3.99"),
    ],
)
def test_a_failure_names_its_cause(yard, setting, expected):
    project(yard.folder / "pkg")
    write_files(yard.folder, {"fails.sh": "return 3", "exits.sh": "exit 0"})
    assert expected in yard.write(f"{setting}\npackage.pkg.path = 'pkg'").failure()


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ("build-backend = 'absent.api'", "cannot import the build back end absent.api"),
        ("build-backend = 'tiny_backend'\nbackend-path = ['..']", "leads out of the project"),
        ("build-backend = 'json'\nbackend-path = ['.']", "is not in its backend-path"),
        ("build-backend = 'json:decoder'", "made no wheel"),
    ],
)
def test_a_bad_back_end_is_named(yard, system, expected):
    project(yard.folder / "pkg", files={"pyproject.toml": f"[build-system]\nrequires = []\n{system}"})
    assert expected in yard.write("package.pkg.path = 'pkg'").failure()


@pytest.mark.parametrize("tool", ["ccache", pytest.param("sccache", marks=pytest.mark.conda)])
def test_a_compiler_cache_hits_in_a_rebuild(yard, tmp_path, tool):
    if tool == "sccache":
        yard.variables["PATH"] = f"{os.environ['PATH']}:{conda_environment('sccache', 'sccache')}/bin"
        yard.variables["SCCACHE_SERVER_UDS"] = tmp_path / "socket"
    yard.variables |= {"CCACHE_DIR": None, "SCCACHE_DIR": None}
    compiling = '"$CMAKE_C_COMPILER_LAUNCHER" gcc -c "$PWD/a.c" -o a.o'
    project(yard.folder / "pkg", facts={"compiled": compiling}, files={"a.c": "int a;\n"})
    yard.write(UNTESTED + f"build.compiler-cache = '{tool}'\npackage.pkg.path = 'pkg'")
    try:
        assert step(yard.run(), "pkg/build")["compiler_cache"] == {"tool": tool, "hits": 0, "misses": 1}
        write_files(yard.folder, {"pkg/README": ""})
        assert step(yard.run(), "pkg/build")["compiler_cache"] == {"tool": tool, "hits": 1, "misses": 0}
    finally:
        if tool == "sccache":
            run("sccache", "--stop-server", env=yard.variables, code=None)
