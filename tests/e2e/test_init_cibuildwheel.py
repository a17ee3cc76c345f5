"""What `wheelyard init` makes of cibuildwheel's settings, against what the real cibuildwheel makes of them."""

import json
import os
import random
import re
import shlex
import sys

import pytest
import tomli
from cibuildwheel.options import CommandLineArguments, Options
from support.cibw import Carried, configure, identifiers
from support.stacks import PYTHON, Stack, cell, write

SYSTEMS = ["linux", "macos", "windows"]
ALL_SYSTEMS = [f"--platform={system}" for system in SYSTEMS]


def under(settings, prefix):
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}


def options_of(folder, identifier, env=None):
    system = "linux" if "linux" in identifier else "macos" if "macos" in identifier else "windows"
    arguments = CommandLineArguments.defaults()
    arguments.package_dir = folder
    return Options(system, arguments, env or {}).build_options(identifier)


def assert_same_settings(folder, carried, env=None):
    outside = {"OUTER": "out"}
    for identifier in carried.cells:
        theirs, ours = options_of(folder, identifier, env), carried.settings(identifier)
        expanded = {
            name: re.sub(r"\$\$|\$\{?(\w+)\}?", lambda found: outside.get(found[1], "") if found[1] else "$", value)
            for name, value in under(ours, "env.").items()
        }
        assert {**outside, **expanded} == {"CIBUILDWHEEL": "1", **theirs.environment.as_dictionary(outside)}, identifier
        assert under(ours, "build.config-settings.") == theirs.config_settings, identifier
        # cmd cannot end a line with "&&", and need not: a script stops at its first error.
        scripts = {key: ours.get(key, "").strip() for key in ("build.before", "build.setup", "test.command")}
        if "-win" in identifier:
            assert not any("&&\n" in script for script in scripts.values()), identifier
            scripts = {key: script.replace("\n", " && ") for key, script in scripts.items()}
        setup = re.sub(r"^(cd {source}\n|pushd {source} && )", "", scripts["build.setup"])
        setup = re.sub(r'export \w+=".*"\n|set "\w+=[^"]*" && ', "", setup)
        assert scripts["build.before"].split() == theirs.before_build.split(), identifier
        assert setup.split() == theirs.before_all.split(), identifier
        assert scripts["test.command"].split() == theirs.test_command.split(), identifier
        assert ours.get("test.enabled", True) == theirs.test_selector(identifier), identifier
        assert ours.get("test.requires", []) == (theirs.test_requires if theirs.test_command else []), identifier
        if "linux" in identifier:
            arch = identifier.split("linux_")[1]
            image = (theirs.musllinux_images if "musl" in identifier else theirs.manylinux_images)[arch]
            assert ours["build.image"].format(arch=arch) == re.sub(r"(?<=quay.io)(.*)@.*", r"\1", image), identifier
        else:
            assert "build.image" not in ours


@pytest.mark.parametrize(
    ("project", "settings", "env"),
    [
        ("", "macos.archs = 'arm64'\nwindows.archs = 'auto'", {}),
        ("", "archs = 'all'\nenable = ['pypy', 'pypy-eol', 'cpython-prerelease']", {}),
        (
            "requires-python = '>=3.10,!=3.12.*'",
            """
            build = ["cp3{9..13}-*", "cp31?t-*", "pp*"]
            skip = "*-musllinux_{i686,s390x} cp31[01]-win32 pp*_i686"
            enable = "pypy"
            linux = { archs = "auto64, auto32 s390x", skip = "cp314t-*", inherit = { skip = "append" } }
            macos = { archs = ["universal2", "x86_64"], build = "*_x86_64 cp313*" }
            windows.archs = ["AMD64", "x86", "ARM64"]
            """,
            {},
        ),
        (
            "",
            "archs = 'all'\nskip = 'cp39*'\nenable = 'pypy'",
            {"CIBW_SKIP": "*musl*", "CIBW_ARCHS_LINUX": "aarch64", "CIBW_ENABLE": "pypy-eol"},
        ),
    ],
)
def test_the_cells_are_cibuildwheels_identifiers(tmp_path, project, settings, env):
    configure(tmp_path, settings, project)
    theirs = [line for system in SYSTEMS for line in identifiers(tmp_path, system, **env)]
    # On an x86-64 machine it leaves out PyPy for Apple's processors, which a Mac of that kind does build.
    ours = [each for each in Carried(tmp_path, *ALL_SYSTEMS, env=env).cells if not re.match("pp.*arm64", each)]
    assert sorted(ours) == sorted(each for each in theirs if not re.match("pp.*arm64", each))


def test_every_cell_gets_the_settings_that_cibuildwheel_gives_it(tmp_path):
    configure(
        tmp_path,
        r"""
        archs = "all"
        test-skip = "*_s390x cp39-win*"
        environment = { A = "1", B = "$A and ${OUTER}x", N = 3, YES = true, RPATH = '\$ORIGIN' }
        config-settings = "plain=1 twice=a twice='b c' bare"
        before-build = ["one", "two"]
        test-command = "pytest"
        test-requires = "pytest>=8 'numpy; python_version < \"3.13\"'"
        manylinux-aarch64-image = "manylinux2014"
        musllinux-x86_64-image = "registry.example/musl-x86_64:1"
        [.linux]
        environment = '''ONLY="linux, so $OUTER" SINGLE='$B "x"' JOINED=a"b c"'''
        before-all = "install things"
        [.windows]
        test-command = ""
        [[.overrides]]
        select = "cp3{9,10}-*"
        inherit = { environment = "append", before-build = "prepend", config-settings = "append" }
        environment = { A = "$A-old" }
        before-build = "zero"
        config-settings = { twice = "once", "dotted.name" = ["x", "y"] }
        manylinux-x86_64-image = "manylinux_2_34"
        [[.overrides]]
        select = ["*-musllinux*", "*arm64"]
        inherit = "test-requires; before-all: prepend"
        test-requires = ["extra"]
        before-all = "first"
        before-build = ""
        """,
    )
    env = {"CIBW_BEFORE_ALL_MACOS": "from the caller"}
    carried = Carried(tmp_path, env=env)
    assert len(carried.cells) == 180 and carried.notes == []
    assert_same_settings(tmp_path, carried, env)


@pytest.mark.parametrize("seed", range(6))
def test_random_overrides_come_out_the_same(tmp_path, seed):
    chance = random.Random(seed)
    patterns = ["cp39-*", "cp31[0-2]-*", "*t-*", "*musl*", "*_x86_64", "*-win*", "*64", "cp313-m*", "*linux_i686"]
    settings = (
        f"linux.archs = 'x86_64 i686'\nskip = '{chance.choice(patterns)}'\ntest-skip = '{chance.choice(patterns)}'"
    )
    for _ in range(6):
        rule = chance.choice(["none", "append", "prepend"])
        settings += f"""
            [[.overrides]]
            select = {json.dumps(chance.sample(patterns, chance.randint(1, 2)))}
            inherit = {{ environment = "{rule}", test-command = "{rule}" }}
            environment = {{ {chance.choice("ABC")} = "{chance.randint(0, 2)}" }}
            test-command = "test{chance.randint(0, 1)}"
        """
    configure(tmp_path, settings)
    assert_same_settings(tmp_path, Carried(tmp_path, *ALL_SYSTEMS))


def test_a_usual_project_gets_a_short_file(tmp_path):
    configure(
        tmp_path, 'skip = "*-musllinux_*"\ntest-command = "pytest {project}/tests"\nlinux.archs = "aarch64 s390x"'
    )
    carried = Carried(tmp_path)
    assert carried.file["matrix"]["platform"] == ["manylinux_aarch64", "manylinux_s390x"]
    assert "override" not in carried.file and len(carried.text.splitlines()) <= 19
    assert "mention macos or windows" in carried.text


def buildable(root, settings, **options):
    stack = Stack(root)
    source = stack.package("a", **{"folder": root, **options})
    write(source / "cibuildwheel.toml", "[tool.cibuildwheel]\n" + settings)
    return stack


def run_the_command_that_init_prints(stack, *flags):
    command = shlex.split(stack.wheelyard("init", *flags).stderr.splitlines()[-1])
    assert command[:4] == ["wheelyard", "run", "--only", cell()]
    stack.wheelyard(*command[1:], env={"PASSED": "passed in", "MY_TOKEN": "a long secret"})


def test_the_first_run_works_without_a_container_engine(tmp_path):
    stack = buildable(
        tmp_path / "it's here",
        """
        before-all = "yum install -y libffi-devel"
        before-build = "echo made > {package}/made && test -f {project}/top"
        environment = 'HERE=$(pwd)/top ALSO="-I/project/top" NOT=/projects'
        environment-pass = ["PASSED", "MY_TOKEN"]
        repair-wheel-command = "auditwheel repair --plat manylinux_2_17_$AUDITWHEEL_ARCH -w {dest_dir} {wheel}"
        before-test = "echo prepared > prepared"
        test-sources = ["data/deep/", "top"]
        test-environment = { IN_TEST = "$NOT!" }
        test-command = ["cat {project}/prepared data/deep/file top", "test -f {wheel}", "echo $IN_TEST"]
        """,
        folder=tmp_path / "it's here/python",
        script='cat made "$HERE" "${ALSO#-I}"; echo "$CIBUILDWHEEL $PASSED $MY_TOKEN"',
    )
    write(stack.root / "top", "top\n")
    write(stack.root / "data/deep/file", "deep\n")
    run_the_command_that_init_prints(stack, "python")
    assert "made\ntop\ntop\n1 passed in ***\n" in stack.log("a/build")
    assert "prepared\ndeep\ntop\n/projects!\n" in stack.log("a/test")


def test_a_plain_run_without_an_engine_says_what_to_do(tmp_path):
    stack = buildable(tmp_path / "a", f'build = "cp{PYTHON.replace(".", "")}-*"')
    stack.wheelyard("init")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    assert "--set container-engine=none" in stack.run(env={"PATH": tmp_path / "bin"}, code=1).stderr
    assert "skipped: this machine is" in stack.run("--set", "container-engine=none").stdout
    assert stack.wheels() == ["a-1.0-py3-none-any.whl"]


TEXTS = [
    *("{python}", "{{version}}", "{{{x}}}", "${cell}", "$ORIGIN $$", "{source:a}", "{wheel} {dest_dir}", "{"),
    *("'''", '"""', 'it\'s "so" \\', "'", "\n[package.evil]\n", "# é \t\x1b[31m\x7f", "a\rb", "$(id) `id`"),
]


def test_text_stays_text(tmp_path):
    variables = " ".join(f"V{i}={shlex.quote(text)}" for i, text in enumerate(TEXTS))
    echo = "python -c 'import json, sys; print(json.dumps(sys.argv[1:]))' " + shlex.join([*TEXTS, "#{project}"])
    settings = f"environment = {json.dumps(variables)}\nbefore-build = {json.dumps(echo)}\n"
    settings += "".join(
        f"config-settings.{json.dumps(f'{i}{text}')} = {json.dumps(text)}\n" for i, text in enumerate(TEXTS)
    )
    settings += "".join(f"{json.dumps(text)} = 1\n" for text in TEXTS)
    dump = f"import json, os; print(json.dumps([os.environ['V' + str(i)] for i in range({len(TEXTS)})]))"
    stack = buildable(tmp_path, settings, script=f'python -c {shlex.quote(dump)}; printf "%s\\n" "$CONFIG_SETTINGS"')
    assert "\x1b" not in stack.wheelyard("init", "-f", "other.toml").stderr
    run_the_command_that_init_prints(stack)
    assert list(tomli.loads((tmp_path / "wheelyard.toml").read_text())["package"]) == ["a"]
    lines = stack.log("a/build").split("\n")
    assert json.dumps([*TEXTS, "{project}"]) in lines and json.dumps(TEXTS) in lines
    assert json.dumps({f"{i}{text}": text for i, text in enumerate(TEXTS)}, sort_keys=True) in lines


# The command is kept, in place of wheelyard's repair.
WHOLE = {"repair.command": None}


@pytest.mark.parametrize(
    ("system", "command", "expected", "note"),
    [
        (
            "linux",
            "auditwheel -v repair --exclude libcuda.so.1 --exclude='libnv*' --strip "
            "--plat manylinux2014_x86_64 {wheel}",
            {"repair.exclude": ["libcuda.so.1", "libnv*"], "repair.strip": True, "repair.plat": "manylinux2014"},
            None,
        ),
        (
            "linux",
            "LD_LIBRARY_PATH=$PWD/lib:/opt/x:$LD_LIBRARY_PATH python -m auditwheel repair \\\n -w {dest_dir} {wheel}",
            {"library-paths": ["{source}/lib", "/opt/x"]},
            None,
        ),
        ("linux", "", {"repair.enabled": False}, None),
        ("linux", "cp {wheel} {dest_dir}", {"repair.enabled": False}, None),
        (
            "linux",
            "strip-it 'a && b' {wheel}; auditwheel repair --plat $AUDITWHEEL_PLAT {wheel} && ls {dest_dir} | wc",
            {"repair.before": "strip-it 'a && b' {wheel}", "repair.after": "ls {out} | wc"},
            None,
        ),
        (
            "linux",
            "cp {wheel} {dest_dir} && sign {dest_dir}",
            {"repair.enabled": False, "repair.after": "sign {out}"},
            None,
        ),
        (
            "linux",
            "auditwheel repair --exclude $(cat list) {wheel}",
            WHOLE,
            "only a shell can tell what $(cat list) is",
        ),
        ("linux", "auditwheel repair -L .so --wheel-dir={dest_dir} {wheel}", WHOLE, "auditwheel's -L .so"),
        (
            "linux",
            "auditwheel repair --exclude a.so -w tmp {wheel}; mv tmp/* {dest_dir}",
            {**WHOLE, "repair.exclude": ["a.so"]},
            None,
        ),
        ("linux", "cd build && auditwheel repair -w {dest_dir} {wheel}", WHOLE, None),
        ("linux", "auditwheel repair -w {dest_dir} {wheel} || cp {wheel} {dest_dir}", WHOLE, None),
        ("linux", "auditwheel repair -w {dest_dir} {wheel} && merge {wheel} {dest_dir}", WHOLE, None),
        ("linux", "SOURCE_DATE_EPOCH=0 auditwheel repair -w {dest_dir} {wheel}", WHOLE, "SOURCE_DATE_EPOCH"),
        ("linux", "auditwheel repair --plat win32 {wheel}", {}, "is not a Linux platform tag"),
        ("linux", "bash tools/repair.sh {wheel} {dest_dir}", WHOLE, None),
        (
            "macos",
            "delocate-wheel --require-archs {delocate_archs} -e omp {wheel}",
            {"repair.exclude": ["*omp*"]},
            None,
        ),
        (
            "windows",
            r"delvewheel repair --add-path C:\a;build\b --exclude a.dll;b.dll -w {dest_dir} {wheel}",
            {"repair.exclude": ["a.dll", "b.dll"], "library-paths": [r"C:\a", r"{source}/build\b"]},
            None,
        ),
        (
            "windows",
            "delvewheel repair --add-dll a.dll --include b.dll --no-mangle c.dll;d.dll {wheel}",
            {"repair.include": ["a.dll", "b.dll"], "repair.no-mangle": ["c.dll", "d.dll"]},
            None,
        ),
    ],
)
def test_the_flags_of_the_repair_command_become_keys(tmp_path, system, command, expected, note):
    configure(tmp_path, f"repair-wheel-command = {json.dumps(command)}\nlinux.archs = 'x86_64'")
    carried = Carried(tmp_path, "--platform", system)
    settings = carried.settings(carried.cells[0])
    if "repair.command" in expected:
        expected = {**expected, "repair.command": command.replace("{dest_dir}", "{out}")}
        assert settings["build.requires"] == ["auditwheel", "patchelf"]
    assert {key: value for key, value in settings.items() if key.startswith(("repair.", "library-"))} == expected
    assert [note in line for line in carried.notes] == ([True] if note else [])


def test_commands_in_variables_and_around_the_repair_run_as_under_cibuildwheel(tmp_path):
    environment = """A=first B="$(echo "$A  b")" C=-j`echo 4`:$(printf '%s\\n' $B) E=$A$(echo $C) D=$B"""
    show = "python -c 'import json, os; print(json.dumps({name: os.environ[name] for name in \"ABCDE\"}))'"
    stack = buildable(
        tmp_path,
        f"""
        environment = {json.dumps(environment)}
        repair-wheel-command = ["echo before $A", "auditwheel repair -w {{dest_dir}} {{wheel}}", "ls {{dest_dir}}"]
        audit-command = ["echo audited $(basename {{wheel}})", "false {{abi3_wheel}}"]
        test-command = {json.dumps(show)}
        """,
        script=show,
    )
    run_the_command_that_init_prints(stack)
    theirs = options_of(tmp_path, cell()).environment.as_dictionary({"PATH": os.environ["PATH"]})
    expected = json.dumps({name: theirs[name] for name in "ABCDE"})
    assert expected in stack.log("a/build") and expected in stack.log("a/test")
    assert "before first\n" in stack.log("a/repair") and "\na-1.0-py3-none-any.whl\n" in stack.log("a/repair")
    assert "audited a-1.0-py3-none-any.whl" in stack.log("a/check")


def test_rust_and_the_audit(tmp_path):
    install = "curl -sSf https://sh.rustup.rs | sh -s -- -y"
    write(tmp_path / "Cargo.toml", "[package]")
    configure(
        tmp_path,
        f"""
        build = "cp312-*"
        windows = {{ archs = "AMD64 ARM64", environment = "ROOT=$(python -c 'print(1)' $HOME)" }}
        linux = {{ before-all = "{install} && rustup show", environment = "PATH=$HOME/.cargo/bin:$PATH" }}
        audit-command = "twine check {{wheel}}"
        audit-requires = "twine"
        inherit = "audit-command; audit-requires"
        [[.overrides]]
        select = "*musl*"
        before-build = "{install} && cargo -V"
        """,
    )
    carried = Carried(tmp_path)
    linux, musl, intel, arm = map(
        carried.settings, ["cp312-manylinux_x86_64", "cp312-musllinux_x86_64", "cp312-win_amd64", "cp312-win_arm64"]
    )
    assert carried.notes == []
    assert (
        linux["build.setup"]
        == f'cd {{source}}\nexport PATH="${{HOME}}/.cargo/bin:${{PATH}}"\n{install} && rustup show\n'
    )
    assert musl["build.before"] == f"{{ command -v rustup || {install}; }} && cargo -V"
    assert (intel.get("env.CARGO_BUILD_TARGET"), arm["env.CARGO_BUILD_TARGET"]) == (None, "aarch64-pc-windows-msvc")
    assert arm["env-from.ROOT"] == 'python -c "print(1)" "%HOME%"' and "pass-env" not in arm
    theirs = options_of(tmp_path, cell(python="3.12"))
    assert linux["check.requires"] == theirs.audit_requires
    assert [linux["check.abi3-command"], linux["check.command"]] == [
        command.replace("{abi3_wheel}", "{wheel}") for command in theirs.audit_command
    ]


def test_test_requirements_indexes_and_the_engine(tmp_path):
    write(tmp_path / "tests/requirements.txt", "six")
    configure(
        tmp_path,
        """
        test-command = "echo $CIBUILDWHEEL_BUILD_IDENTIFIER"
        test-requires = ["-r tests/requirements.txt", "a"]
        test-groups = "Test"
        test-extras = "x,y"
        environment.PIP_EXTRA_INDEX_URL = "https://one.example/simple https://two.example/simple"
        container-engine = "podman; create_args: --shm-size '1 g'"
        """,
        '[dependency-groups]\ntest = ["pytest", { include-group = "base_x" }]\nbase-x = ["a", "b>1"]',
    )
    carried = Carried(tmp_path)
    settings = carried.settings(cell())
    assert (
        settings["test.requires"] == ["a"]
        and settings["test.groups"] == ["Test"]
        and settings["test.extras"] == ["x", "y"]
    )
    assert settings["test.requirements-files"] == ["{source}/tests/requirements.txt"]
    assert settings["extra-index-urls"] == ["https://one.example/simple", "https://two.example/simple"]
    assert settings["env.CIBUILDWHEEL_BUILD_IDENTIFIER"] == "{abi}-{platform}"
    assert settings["test.container-options"] == ["--shm-size", "1 g"] and carried.file["container-engine"] == "podman"


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ("environment = 'JOBS=$((1+1)) FLAGS=-j$JOBS'", "FLAGS needs a shell for $((1+1))"),
        ("environment = 'A=0 B=$(echo $A) A=1'", "a command uses $A before that is set"),
        ("environment = 'B=$A A=1'", "B uses $A before that is set"),
        ("environment = 'A=\"open'", "a double quote is never closed"),
        ("environment = { 'not-a-name' = '1' }", "is not the name of a variable"),
        ("environment = ['A=1']", "does not take a list"),
        ("environment = 'A=0123456789 " + "A=$A$A$A$A " * 40 + "'", "a value is too long"),
        ('before-build = "a\\u0000b"', "null character"),
        ("before-build = 'yum install -y x'", "move what installs system packages to build.setup"),
        ("before-all = 'pip install cmake'", "move what installs there to build.before"),
        ("test-comand = 'x'", "did you mean 'test-command'?"),
        ("test-command = 'x'\ntest-requires = '--pre -r absent.txt'", "the project has no file absent.txt"),
        ("test-command = 'x'\ntest-extras = ['no good!']", "is not a valid name"),
        ("test-command = 'x'\ntest-groups = 'loop'", "includes itself"),
        ("build-frontend = { name = 'build', args = ['-n'] }", "nothing takes `-n`"),
        ("dependency-versions = 'latest'", "wheelyard lock"),
        ("enable = ['graalpy']", "GraalPy"),
        ("build = 'cp3{8,12}-*'", 'has no "3.8"'),
        ("build = '*-pyodide_*'", "selects no cell"),
        ("archs = 'auto sparc'", "'sparc' is not an architecture"),
        ("ios.archs = 'all'", "iOS"),
        ("linux = 3", "must be a table"),
        ("[[.overrides]]\nbefore-all = 'x'", "has no 'select'"),
    ],
)
def test_what_is_not_carried_is_listed_and_the_file_still_plans(tmp_path, settings, note):
    configure(tmp_path, settings, "[dependency-groups]\nloop = [{ include-group = 'loop' }]")
    carried = Carried(tmp_path)
    assert any(note in line for line in carried.notes), carried.notes
    assert re.search(r"(?m)^# - pyproject.toml:\d+: .*" + re.escape(note), carried.text)


def test_a_note_quotes_a_refused_value_unchanged(tmp_path):
    value = f"package 'a' in {cell()}: x"
    configure(tmp_path, f"""repair-wheel-command = '''auditwheel repair --plat "{value}" {{wheel}}'''""")
    notes = Carried(tmp_path, env={"CIBW_BUILD": cell()}).notes
    assert notes == [f"repair-wheel-command: repair.plat '{value}' is not a Linux platform tag"]


def test_where_the_settings_are_read_from(tmp_path):
    configure(tmp_path, "build = 'cp310-*'\nskip = '*-musl* *32'")
    write(tmp_path / ".github/workflows/wheels.yml", "runs-on: macOS-15\nenv:\n  CIBW_SKIP: pp*\n")
    write(tmp_path / ".github/workflows/tests.yml", "runs-on: windows-2025\n")
    carried = Carried(tmp_path)
    assert carried.cells == [cell(python="3.10"), "cp310-macosx_arm64"]
    assert carried.notes[0].startswith("CIBW_SKIP: set in a workflow")
    write(tmp_path / "cibuildwheel.toml", "[tool.cibuildwheel]\nbuild = 'cp313-manylinux*'")
    write(tmp_path / "other.toml", "[tool.cibuildwheel]\nbuild = 'cp314-manylinux*'")
    assert Carried(tmp_path).cells == [cell(python="3.13")]
    assert Carried(tmp_path, "--config-file", "other.toml").cells == [cell(python="3.14")]
    assert Carried(tmp_path, "--no-cibuildwheel").cells == [cell()]


def test_no_secret_gets_into_the_file(tmp_path):
    configure(tmp_path, "environment-pass = ['GH_PAT', 'CMAKE_PREFIX_PATH']")
    values = "GH_TOKEN=hunter2hunter2 HEADER=Bearer:$GH_TOKEN PIP_INDEX_URL=https://me:hunter2@example.org JOBS=4"
    carried = Carried(tmp_path, env={"CIBW_ENVIRONMENT": values})
    assert "hunter2" not in carried.text + str(carried.notes)
    settings = carried.settings(carried.cells[0])
    assert settings["secrets"] == ["GH_TOKEN", "HEADER", "PIP_INDEX_URL", "GH_PAT"]
    assert (settings["env.JOBS"], settings["pass-env"]) == ("4", ["CMAKE_PREFIX_PATH"])
