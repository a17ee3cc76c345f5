"""What `wheelyard init` takes from the GitHub workflows that run cibuildwheel."""

import json

import pytest
from support.cibw import Carried, configure, identifiers
from support.programs import wheelyard
from support.stacks import cell, commit_all, write


def workflow(folder, text, name="wheels.yml"):
    return write(folder / ".github/workflows" / name, text)


def one_job(folder, job, name="wheels.yml"):
    workflow(folder, json.dumps({"on": "push", "jobs": {"wheels": {"runs-on": "ubuntu-latest", **job}}}), name)


ACTION = {"uses": "pypa/cibuildwheel@v4"}


def test_each_job_of_a_matrix_gives_the_cells_of_its_runner(tmp_path):
    configure(tmp_path, "skip = 'cp39-*'\ntest-command = 'from the table'")
    workflow(
        tmp_path,
        """
        on: [pull_request, push]
        env:
          CIBW_BUILD: ${{ github.event_name == 'pull_request' && 'cp312-*' || 'cp3{9,12,13}-*' }}
        jobs:
          wheels:
            runs-on: ${{ matrix.os }}
            env: &shared
              CIBW_TEST_REQUIRES: >
                pytest
                numpy
            strategy:
              matrix:
                os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2022, macos-15-intel, macos-latest]
                libc: [manylinux, musllinux]
                exclude:
                  - {os: ubuntu-24.04-arm, libc: musllinux}
                include:
                  - {os: macos-latest, target: 14.0}
                  - {os: windows-11-arm, libc: manylinux, test: on arm}
                  - {os: ubuntu-24.04, libc: none, platform: pyodide}
            steps:
              - run: pip install cibuildwheel
              - uses: pypa/cibuildwheel@v4
                if: runner.os == 'Linux' || matrix.libc == 'manylinux'
                env:
                  CIBW_PLATFORM: ${{ matrix.platform || 'auto' }}
                  CIBW_SKIP: "cp39-* ${{ case(matrix.libc == 'manylinux', '*musl*', '*manylinux*') }}"
                  CIBW_TEST_COMMAND_WINDOWS: ${{ matrix.test || 'on intel' }}
                  MACOSX_DEPLOYMENT_TARGET: ${{ matrix.target && '14.0' || '' }}
          emulated:
            runs-on: [self-hosted, linux, x64]
            env: *shared
            steps:
              - run: |
                  export CIBW_SKIP='*musl* cp39-*'
                  CIBW_BEFORE_BUILD="make $CIBW_SKIP" python -m cibuildwheel --archs=s390x --output-dir dist > log
          never:
            if: ${{ github.event_name == 'pull_request' }}
            runs-on: ubuntu-latest
            steps: [{ run: "pipx run cibuildwheel --archs i686" }]
        """,
    )
    carried = Carried(tmp_path)
    build = {"CIBW_BUILD": "cp3{9,12,13}-*"}
    assert sorted(carried.cells) == sorted(
        identifiers(tmp_path, "linux", **build, CIBW_ARCHS="x86_64")
        + identifiers(tmp_path, "linux", **build, CIBW_ARCHS="aarch64 s390x", CIBW_SKIP="cp39-* *musl*")
        + identifiers(tmp_path, "macos", **build, CIBW_ARCHS="x86_64 arm64")
        + identifiers(tmp_path, "windows", **build, CIBW_ARCHS="auto ARM64")
    )
    assert carried.notes == ["pyodide: wheelyard does not build for iOS, Android or Pyodide"]

    def of(key, *platforms):
        return [carried.settings(f"cp312-{platform}").get(key) for platform in platforms]

    assert of("test.command", "win32", "win_arm64", "macosx_arm64") == ["on intel", "on arm", "from the table"]
    assert of("test.requires", "win32", "manylinux_s390x") == [["pytest", "numpy"]] * 2
    assert of("env.MACOSX_DEPLOYMENT_TARGET", "macosx_arm64", "macosx_x86_64") == ["14.0", None]
    assert of("build.before", "manylinux_s390x", "manylinux_x86_64") == ["make *musl* cp39-*", None]
    assert of("build.python-from", "win32", "macosx_arm64", "manylinux_x86_64") == ["uv", "uv", None]
    runners = of("build.runner", "manylinux_s390x", "win32", "win_arm64", "manylinux_aarch64")
    assert runners == [["self-hosted", "linux", "x64"], ["windows-2022"], None, None]

    assert Carried(tmp_path, "--platform=macos", env={"CIBW_BUILD": "cp313-*"}).cells == [
        "cp313-macosx_x86_64",
        "cp313-macosx_arm64",
    ]


def test_inputs_reach_the_action_through_local_workflows_and_actions(tmp_path):
    configure(tmp_path / "python", "test-command = 'unused'")
    write(tmp_path / "python/ci.toml", "[tool.cibuildwheel]\ntest-command = 'from the other file'")
    configure(tmp_path / "other", "")
    workflow(
        tmp_path,
        """
        on: { push: { tags: ["v*"] } }
        jobs:
          wheels:
            strategy: { matrix: { only: [cp312-musllinux_aarch64, pp311-manylinux_x86_64] } }
            uses: ./.github/workflows/called.yml
            with: { only: "${{ matrix.only }}" }
          other:
            runs-on: macos-15
            steps: [{ run: cibuildwheel, working-directory: other }]
        """,
    )
    workflow(
        tmp_path,
        """
        on:
          workflow_call:
            inputs: { only: { type: string }, word: { default: echoed }, absent: { type: string } }
        jobs:
          build:
            runs-on: ubuntu-latest
            steps:
              - run: echo "CIBW_BEFORE_BUILD=${{ inputs.word }}" >> "$GITHUB_ENV"
              - if: inputs.absent
                run: echo CIBW_BEFORE_BUILD=never >> $GITHUB_ENV
              - uses: ./.github/actions/build
                with: { identifier: "${{ inputs.only }}" }
        """,
        "called.yml",
    )
    write(
        tmp_path / ".github/actions/build/action.yml",
        """
        inputs: { identifier: {} }
        runs:
          using: composite
          steps:
            - uses: pypa/cibuildwheel@v4
              with: { package-dir: python, config-file: "{package}/ci.toml", only: "${{ inputs.identifier }}" }
        """,
    )
    commit_all(tmp_path)
    for carried in (Carried(tmp_path, "python"), Carried(tmp_path / "python")):
        assert sorted(carried.cells) == ["cp312-musllinux_aarch64", "pp311-manylinux_x86_64"]
        settings = carried.settings(carried.cells[0])
        assert settings["test.command"] == "from the other file" and settings["build.before"].split()[-1] == "echoed"
    assert "builds the project in other" in str(Carried(tmp_path, "python").notes)


def test_the_workflow_that_publishes_gives_a_cell_its_settings(tmp_path):
    configure(tmp_path, f"build = '{cell()}'")
    one_job(tmp_path, {"steps": [{**ACTION, "env": {"CIBW_TEST_COMMAND": "quick"}}]}, "a.yml")
    steps = [{**ACTION, "env": {"CIBW_TEST_COMMAND": "full"}}, {"uses": "pypa/gh-action-pypi-publish@v1"}]
    one_job(tmp_path, {"steps": steps}, "z.yml")
    carried = Carried(tmp_path)
    assert carried.settings(cell())["test.command"] == "full"
    (note,) = carried.notes
    assert "a second time, with another test.command" in note and "z.yml:1" in note


def test_what_only_a_run_can_tell_is_named_and_the_rest_is_carried(tmp_path):
    configure(tmp_path, f"build = '{cell()}'\nenvironment-pass = ['STATED', 'OPEN']")
    env = {
        "CIBW_ENVIRONMENT": "A=1 B='${{ secrets.B }}' C=${{ steps.c.outputs.c }}/x",
        "CIBW_BEFORE_BUILD": "make ${{ vars.TARGET }}",
        "STATED": 1.5,
        "OPEN": "${{ github.sha }}",
        "NOT_PASSED": "x",
    }
    guarded = {"run": "if test -f x; then\n  echo CIBW_BEFORE_ALL=maybe >> $GITHUB_ENV\nfi"}
    job = {"runs-on": "${{ matrix.os }}", "strategy": {"matrix": {"include": "${{ fromJSON(needs.a.outputs.b) }}"}}}
    one_job(tmp_path, job | {"steps": [guarded, {**ACTION, "env": env, "with": {"only": "${{ matrix.only }}"}}]})
    carried = Carried(tmp_path)
    settings = carried.settings(cell())
    assert (settings["env.A"], settings["env.STATED"], settings["pass-env"]) == ("1", "1.5", ["OPEN", "B", "C"])
    assert "UNKNOWN" not in carried.text and "NOT_PASSED" not in carried.text and "maybe" not in carried.text
    named = sorted(note.partition(":")[0] for note in carried.notes)
    assert named == ["CIBW_BEFORE_ALL", "CIBW_BEFORE_BUILD", "environment", "environment", "only", "runs-on"]


def test_a_setting_that_a_script_writes_in_another_way_is_named(tmp_path):
    script = '{\n  echo "CIBW_TEST_COMMAND=pytest"\n} >> $GITHUB_ENV\necho "CIBW_BEFORE_BUILD=a || b" >> $GITHUB_ENV'
    configure(tmp_path, f"build = '{cell()}'")
    one_job(tmp_path, {"runs-on": "ubuntu-latest", "steps": [{"run": script}, ACTION]})
    assert {note.partition(":")[0] for note in Carried(tmp_path).notes} >= {"CIBW_BEFORE_BUILD", "CIBW_TEST_COMMAND"}


EXPRESSIONS = {
    "'it''s }}'": "it's }}",
    "matrix.Object.inner[1]": "b",
    "matrix['number'] == '3.1' && matrix.absent == '' && 'A' == 'a' && 2 >= 1 && !(1 < 1)": "true",
    "format('{{{0}}}-{1}{0}', 'a', 2)": "{a}-2a",
    "join(matrix.object.inner, '+')": "a+b",
    "contains(fromJSON('[\"ab\"]'), 'a') || endsWith('Name', 'ME') && 'second'": "second",
    "startsWith(runner.os, 'lin') && runner.arch": "X64",
    "secrets.A && false || env.OUTER": "outer",
}


def test_expressions(tmp_path):
    configure(tmp_path, f"build = '{cell()}'\nenvironment-pass = {[f'V{i}' for i in range(len(EXPRESSIONS))]}")
    env = {f"V{i}": "${{ " + text + " }}" for i, text in enumerate(EXPRESSIONS)}
    matrix = {"object": [{"inner": ["a", "b"]}], "number": [3.10]}
    one_job(tmp_path, {"env": {"OUTER": "outer"}, "strategy": {"matrix": matrix}, "steps": [{**ACTION, "env": env}]})
    settings = Carried(tmp_path).settings(cell())
    assert [settings[f"env.{name}"].replace("{{a}}", "{a}") for name in env] == list(EXPRESSIONS.values())


STEP = "jobs: {a: {runs-on: ubuntu-latest, %s, steps: [{run: cibuildwheel}]}}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jobs: [cibuildwheel", "is not YAML"),
        ("cibuildwheel: *absent", "has no anchor"),
        ("cibuildwheel: " + "[" * 100, "more than 64 deep"),
        (
            "cibuildwheel: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "with its aliases",
        ),
        (STEP % 'if: "a == \'b"', "an expression is wrong"),
        (STEP % ('if: "' + "(" * 1000 + '"'), "more than 50 deep"),
        (STEP % ("strategy: {matrix: {" + ", ".join(f"a{n}: [1, 2]" for n in range(40)) + "}}"), "2000 combinations"),
        ("jobs: {cibuildwheel: {uses: ./.github/workflows/wheels.yml}}", "more than 10 deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_workflow_that_cannot_be_read_gets_a_note(tmp_path, text, cause):
    configure(tmp_path, f"build = '{cell()}'")
    workflow(tmp_path, text)
    result = json.loads(wheelyard("init", "--json", cwd=tmp_path).stdout)
    assert result["cells"] == [cell()] and cause in result["notes"][0]["text"]
