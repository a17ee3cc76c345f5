"""Steps in real PowerShell. It does not run under Wine, so this is its build for Linux."""

import json
import os

import pytest
from support.programs import conda_environment
from support.stacks import Stack, write

SHOW = "import json, sys\nprint('got', json.dumps(sys.argv[1:]))\n"


@pytest.fixture
def stack(tmp_path):
    prefix = conda_environment("powershell", "powershell>=7.4")
    stack = Stack(tmp_path / 'it\'s a "$(exit 7)" `; é')
    stack.env = {"PATH": f"{os.environ['PATH']}:{prefix}/bin", "HOME": tmp_path}
    write(stack.package("a") / "show.py", SHOW)
    stack.script = lambda text, more="": stack.file(
        f"shell = 'powershell'\npass-env = ['DOTNET_ROOT']\n{more}\n"
        f"package.a = {{ path = 'a', build.before = {json.dumps(text)} }}"
    )
    stack.env["DOTNET_ROOT"] = prefix / "lib/dotnet"
    return stack


def test_a_placeholder_stays_data_however_it_is_quoted(stack):
    stack.script(
        "$folder={root}\n"
        """python show.py {root} -D{root}.x '$a {root}' "b {root} $(1 + 1)" $folder '{{root}}' # {root}\n"""
        "python show.py @'\n<{root}>\n'@"
    )
    stack.run("--stage", "build")
    root = str(stack.root)
    shown = [json.loads(line[4:]) for line in stack.log("a/build").splitlines() if line.startswith("got ")]
    assert shown == [[root, f"-D{root}.x", f"$a {root}", f"b {root} 2", root, "{root}"], [f"<{root}>"]]


@pytest.mark.parametrize("failure", ["false", "false | cat", "Get-Item absent"])
def test_a_script_stops_at_its_first_error(stack, failure):
    stack.script(f"python show.py before\n{failure}\npython show.py after")
    stack.run(code=1)
    assert 'got ["before"]' in stack.log("a/build") and 'got ["after"]' not in stack.log("a/build")


def test_an_activation_script_sets_variables(stack):
    write(stack.root / "sdk.ps1", "Write-Output 'a banner'\n$env:SDK = 'one' + 'API'\n")
    stack.script("python show.py $env:SDK", "activate = ['sdk.ps1']")
    stack.run("--stage", "build")
    assert 'got ["oneAPI"]' in stack.log("a/build")
