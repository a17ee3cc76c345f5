"""What `wheelyard init` makes of cibuildwheel's settings, against what the real cibuildwheel makes of them."""

import json
import os
import random
import re
import shlex
import sys
import textwrap

import pytest
import tomli
from cibuildwheel.options import CommandLineArguments, Options
from cibuildwheel.selector import selector_matches
from support.programs import run, wheelyard
from support.stacks import PYTHON, Stack, cell, write

SYSTEMS = ["linux", "macos", "windows"]
ALL_SYSTEMS = [f"--platform={system}" for system in SYSTEMS]


def configure(folder, settings, project=""):
    text = f'[project]\nname = "a"\n{project}\n[tool.cibuildwheel]\n{textwrap.dedent(settings)}'
    return write(folder / "pyproject.toml", text.replace("[.", "[tool.cibuildwheel."))


class Carried:
    """The result of `init`, which `plan` must take without a warning."""

    def __init__(self, folder, *flags, env=None):
        result = json.loads(wheelyard("init", "--json", "--force", *flags, cwd=folder, env=env).stdout)
        self.text = (folder / "wheelyard.toml").read_text()
        self.file = tomli.loads(self.text)
        self.notes = [f"{note['option']}: {note['text']}" for note in result["notes"]]
        plan = wheelyard("plan", "--json", cwd=folder)
        assert plan.stderr == ""
        self.cells = [each["id"] for each in json.loads(plan.stdout)["cells"]]

    def settings(self, identifier):
        """By dotted key, with the layers applied."""

        def flat(table, prefix=""):
            for key, value in table.items():
                yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

        found = dict(flat(self.file["package"]["a"]))
        for override in self.file.get("override", []):
            if selector_matches(" ".join(as_list(override["select"])), identifier):
                found.update(flat(override))
        return found


def as_list(value):
    return value if isinstance(value, list) else [value]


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
    command = [sys.executable, "-m", "cibuildwheel", "--print-build-identifiers", "--platform"]
    theirs = [line for system in SYSTEMS for line in run(*command, system, cwd=tmp_path, env=env).stdout.split()]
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
    assert "override" not in carried.file and len(carried.text.splitlines()) <= 16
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
        ("linux", "auditwheel repair --plat $AUDITWHEEL_PLAT {wheel} && abi3audit {wheel}", {}, "`abi3audit {wheel}`"),
        ("linux", "auditwheel repair --exclude $(cat list) {wheel}", {}, "only a shell can tell what $(cat list) is"),
        ("linux", "auditwheel repair -L .so --wheel-dir={dest_dir} {wheel}", {}, "auditwheel's -L .so"),
        ("linux", "auditwheel repair --plat win32 {wheel}", {}, "is not a Linux platform tag"),
        (
            "linux",
            "bash tools/repair.sh {wheel} {dest_dir}",
            {},
            "`bash tools/repair.sh {wheel} {dest_dir}` is not run",
        ),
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
    assert {key: value for key, value in settings.items() if key.startswith(("repair.", "library-"))} == expected
    assert [note in line for line in carried.notes] == ([True] if note else [])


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
    assert settings["test.requires"] == ["a", "pytest", "b>1"] and settings["test.extras"] == ["x", "y"]
    assert settings["test.requirements-files"] == ["{source}/tests/requirements.txt"]
    assert settings["extra-index-urls"] == ["https://one.example/simple", "https://two.example/simple"]
    assert settings["env.CIBUILDWHEEL_BUILD_IDENTIFIER"] == "{abi}-{platform}"
    assert settings["test.container-options"] == ["--shm-size", "1 g"] and carried.file["container-engine"] == "podman"


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ("environment = 'JOBS=$(nproc) FLAGS=-j$JOBS'", "FLAGS needs a shell for $(nproc)"),
        ("environment = 'B=$A A=1'", "B uses $A before that is set"),
        ("environment = 'A=\"open'", "a double quote is never closed"),
        ("environment = { 'not-a-name' = '1' }", "is not the name of a variable"),
        ("environment = ['A=1']", "does not take a list"),
        ("environment = 'A=0123456789 " + "A=$A$A$A$A " * 40 + "'", "a value is too long"),
        ('before-build = "a\\u0000b"', "null character"),
        ("before-build = 'yum install -y x'", "move what installs system packages to build.setup"),
        ("before-all = 'curl https://sh.rustup.rs | sh'", "move what installs there to build.before"),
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
