"""Builds and tests in real containers, under podman and under the docker command."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import pytest
from support.containers import IMAGE, SYSTEM_PYTHON, containers_of, docker_service, podman_variables, registry
from support.programs import PROGRAM, run
from support.stacks import git
from support.stand_ins import Yard, commit, index_wheel, project, step, write_files
from support.stress import kill_with_its_wills
from support.wheels import members

IN_IMAGE = f"matrix.python = ['{SYSTEM_PYTHON}']\nbuild.image = '{IMAGE}'\n"
UNTESTED = "test.enabled = false\n"
USES_THE_IMAGE = {"c": "int only_here(void); int f(void) { return only_here(); }", "link": "-lonlyhere"}


@pytest.fixture(scope="module")
def docker():
    with docker_service() as variables:
        yield variables


@pytest.fixture
def podman_yard(tmp_path):
    yard = Yard(tmp_path, podman_variables(), "a stack")
    yield yard
    assert containers_of(tmp_path, yard.variables) == []


@pytest.fixture(params=["podman", "docker"])
def yard(request, podman_yard):
    if request.param == "docker":
        podman_yard.variables |= request.getfixturevalue("docker")
    return podman_yard


def test_a_build_sees_the_image_and_only_what_is_declared(yard, tmp_path):
    index_wheel(yard.index, "tool", "1.0")
    write_files(tmp_path, {"data/file": "mounted"})
    facts = {
        "variables": 'echo "$FROM_IMAGE|$LEAK|$ACTIVE|$QUOTED|${#TOKEN}"; echo $TOKEN >&2',
        "files": "cat /data/file /etc/installed; touch /data/new 2>/dev/null || echo ' read-only'",
        "tool": "python -c 'import tool; print(tool.__version__)'",
    }
    project(yard.folder / "pkg", build_requires=["tool"], facts=facts, **USES_THE_IMAGE)
    yard.write(f"""{IN_IMAGE}
        secrets = ["TOKEN"]
        env.QUOTED = "it's \\"$FROM_IMAGE\\""
        build.mounts = ["../data:/data:ro"]
        build.setup = ["echo ' by root' >/etc/installed; echo export ACTIVE=on >/etc/env.sh"]
        build.activate = ["/etc/env.sh"]
        package.pkg = {{ path = "pkg", local-version = "cpu" }}
        test.image = ""
        test.command = '''python -c "import pkg; assert (pkg.lib.f(), pkg.__version__) == (42, '1.0+cpu')" '''
    """)
    variables = {"LEAK": "1", "TOKEN": "open-sesame"}
    yard.run(env=variables)
    assert yard.variables["WHEELYARD_CONTAINER_ENGINE"] + " run --detach" in yard.logs()
    assert yard.facts("pkg") == {
        "variables": 'yes||on|it\'s "yes"|11',
        "files": "mounted by root\n read-only",
        "tool": "1.0",
    }
    assert [name for name in members(yard.wheel("pkg")) if name.startswith("pkg.libs/libonlyhere-")]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"open-sesame" in path.read_bytes()]
    assert step(yard.run(env=variables), "pkg/build")["reused"] == "cache"


@pytest.mark.parametrize("inputs", ["", 'build.inputs = ["**", "{root}/include"]'])
def test_what_a_container_reads_of_the_host_is_in_the_key(podman_yard, tmp_path, inputs):
    yard = podman_yard
    files = {"sdk/more.sh": "export V=old", "sdk/env.sh": ". /sdk/more.sh", "a stack/include/a.h": "old"}
    write_files(tmp_path, {**files, "a stack/NOTES": ""})
    facts = {"seen": 'echo $V $(cat "$CPATH/a.h")', "notes": f"test -e '{yard.folder}/NOTES' && echo 1 || echo 0"}
    project(yard.folder / "pkg", facts=facts)
    yard.write(f"""{IN_IMAGE}{UNTESTED}{inputs}
        build.mounts = ["../sdk:/sdk"]
        activate = ["/sdk/env.sh"]
        env.CPATH = "{{root}}/include"
        package.pkg.path = "pkg"
    """)
    yard.run()
    assert yard.facts("pkg") == {"seen": "old old", "notes": "0" if inputs else "1"}
    assert step(yard.run(), "pkg/build")["reused"] == "cache"
    for name, expected in (("sdk/more.sh", "new old"), ("a stack/include/a.h", "new new")):
        write_files(tmp_path, {name: files[name].replace("old", "new")})
        yard.run()
        assert yard.facts("pkg")["seen"] == expected


def test_repair_reads_a_container_that_the_host_cannot_see_into(podman_yard, docker):
    """As with an engine in a virtual machine: in its own namespace, wheelyard does not see the container's process."""
    yard = podman_yard.write(IN_IMAGE + UNTESTED + "package.pkg.path = 'pkg'")
    project(yard.folder / "pkg", **USES_THE_IMAGE)
    run("unshare", "--pid", "--fork", "--mount-proc", PROGRAM, "run", cwd=yard.folder, env=yard.variables | docker)
    assert [name for name in members(yard.wheel("pkg")) if name.startswith("pkg.libs/libonlyhere-")]


def test_named_tests_have_their_own_devices_and_an_image_without_uv_uses_pip(podman_yard):
    yard = podman_yard
    project(yard.folder / "pkg")
    yard.write(f"""{IN_IMAGE}
        package.pkg.path = "pkg"
        test = {{ imports = ["pkg"], needs-hardware = true, setup = ["rm /usr/local/bin/uv"] }}
        tests.here = {{ devices = ["/dev/null:/dev/npu0"], command = "test -c /dev/npu0" }}
        tests.absent.devices = ["/dev/no-such-npu*"]
    """)
    record = yard.run()
    assert (step(record, "test:here")["state"], step(record, "test:absent")["state"]) == ("passed", "skipped")
    assert "-m pip install" in yard.logs()


def test_a_failure_or_a_time_limit_removes_the_container(yard):
    project(yard.folder / "pkg")
    yard.write(IN_IMAGE + "package.pkg.path = 'pkg'")
    assert "exited with code 7" in yard.failure("--set", "build.before=(exit 7) | cat")
    assert containers_of(yard.folder, yard.variables) == []
    assert "time limit" in yard.failure("--set", "build.before=sleep 9999", "--set", "build.timeout=2s")


def stop_a_build(yard, stop, keys=""):
    """Calls `stop` with a run's process while it builds in a container, and returns its exit code."""
    project(yard.folder / "pkg")
    yard.write(IN_IMAGE + UNTESTED + "package.pkg.path = 'pkg'\n" + keys)
    (yard.folder / ".wheelyard").mkdir()
    os.mkfifo(yard.folder / ".wheelyard/started")
    command = [PROGRAM, "run", "--set", "build.before=echo >{root}/.wheelyard/started; sleep 9999"]
    variables = {name: str(value) for name, value in (os.environ | yard.variables).items() if value is not None}
    with subprocess.Popen(command, cwd=yard.folder, env=variables) as process:
        try:
            run("cat", yard.folder / ".wheelyard/started", timeout=120)
        finally:
            stop(process)
    return process.returncode


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_and_even_a_kill_remove_the_container(yard, how):
    assert stop_a_build(yard, lambda process: process.send_signal(how)) == (130 if how == signal.SIGINT else -how)
    deadline = time.monotonic() + (120 if how == signal.SIGKILL else 0)
    while containers_of(yard.folder, yard.variables):
        assert time.monotonic() < deadline


def test_the_next_run_removes_a_container_that_no_exit_handler_did(yard):
    stop_a_build(yard, kill_with_its_wills)
    assert len(containers_of(yard.folder, yard.variables)) == 1
    yard.run("--set", "build.image=")
    assert containers_of(yard.folder, yard.variables) == []


def test_a_container_left_by_a_power_cut_is_replaced(yard):
    project(yard.folder / "pkg")
    yard.write(IN_IMAGE + UNTESTED + "package.pkg.path = 'pkg'").run()
    name = re.search(r"--name (wheelyard-\w+)", yard.logs())[1]
    run("podman", "create", "--name", name, "--volume", f"{yard.folder}:/stack", IMAGE, "sh", env=yard.variables)
    yard.run("--set", "env.AGAIN=1")


def test_another_users_source_builds_and_the_outputs_belong_to_the_caller():
    assert os.geteuid() == 0, "this test plays two other users, so it needs root"
    # Not under tmp_path, which only root can enter.
    with tempfile.TemporaryDirectory() as name, docker_service(owner=4321) as service:
        home = Path(name)
        yard = Yard(home, service | {"HOME": home, "WHEELYARD_CACHE_DIR": home / "cache"})
        source = project(yard.folder / "pkg", facts={"describe": "git describe --tags --dirty", "user": "id -u; id -g"})
        git(source, "tag", "v1.0", commit(source))
        yard.write(f"""{IN_IMAGE}
            build.setup = ["test $(id -u) = 0", "cd {{source}}; mkdir by-root; touch by-root/file"]
            build.mounts = {json.dumps([f"{shutil.which(name)}:/usr/bin/{name}:ro" for name in ("find", "chown")])}
            build.before = "git -C {{root}}/pkg describe --tags"
            package.pkg.path = "pkg"
            test.imports = ["pkg"]
        """)
        program = shutil.copy(PROGRAM, home)
        shutil.copy(shutil.which("docker", path=service["PATH"]), home)
        run("chown", "-R", "4321:4322", home)
        run("chown", "-R", "1234:1234", source)
        variables = yard.variables | {"PATH": f"{home}:/usr/bin:/bin"}
        run(program, "run", cwd=yard.folder, env=variables, user=4321, group=4322, extra_groups=[])
        assert (yard.facts("pkg")["describe"], yard.facts("pkg")["user"]) == ("v1.0", "4321\n4322")
        outputs = [path for path in home.rglob("*") if not path.is_relative_to(source)]
        assert {path.lstat().st_uid for path in outputs} == {4321}


def test_the_rust_that_root_installs_serves_another_user():
    with tempfile.TemporaryDirectory() as name, docker_service(owner=4321) as service:
        home = Path(name)
        yard = Yard(home, service | {"HOME": home, "WHEELYARD_CACHE_DIR": home / "cache"})
        project(yard.folder / "pkg", facts={"rust": "cargo"})
        # Like rustup's own, this cargo finds its toolchain through $HOME, and writes beside it.
        cargo = (
            "#!/bin/sh\nmkdir ~/.cargo/registry && echo more >> ~/.rustup/settings.toml && cat ~/.rustup/settings.toml"
        )
        install = (
            f"mkdir -p ~/.cargo/bin ~/.rustup; chmod 700 ~; cd; echo stable > .rustup/settings.toml; echo '{cargo}'"
        )
        yard.write(f"""{IN_IMAGE}{UNTESTED}
            env.PATH = "$HOME/.cargo/bin:$PATH"
            build.setup = {json.dumps([install + " > .cargo/bin/cargo; chmod 755 .cargo/bin/cargo"])}
            build.mounts = {json.dumps([f"{shutil.which(name)}:/usr/bin/{name}:ro" for name in ("find", "chown")])}
            package.pkg.path = "pkg"
        """)
        program = shutil.copy(PROGRAM, home)
        shutil.copy(shutil.which("docker", path=service["PATH"]), home)
        run("chown", "-R", "4321:4322", home)
        variables = yard.variables | {"PATH": f"{home}:/usr/bin:/bin"}
        run(program, "run", cwd=yard.folder, env=variables, user=4321, group=4322, extra_groups=[])
        assert yard.facts("pkg")["rust"] == "stable\nmore"


def test_scripts_for_variables_the_repair_and_the_check_run_in_the_image(podman_yard):
    yard = podman_yard
    project(yard.folder / "pkg", facts={"value": "echo $VALUE"}, **USES_THE_IMAGE)
    yard.write(f"""{IN_IMAGE}{UNTESTED}
        env-from.VALUE = "echo $FROM_IMAGE $(cat word)"
        repair.after = "test $FROM_IMAGE = yes; python -m zipfile -l {{wheel}} | grep libonlyhere"
        check.command = "test $FROM_IMAGE = yes; test -f {{wheel}}"
        package.pkg.path = "pkg"
    """)
    for word, is_cached in [("one", False), ("one", True), ("two", False)]:
        write_files(yard.folder, {"word": word})
        assert bool(step(yard.run(), "pkg/build")["reused"]) == is_cached
        assert yard.facts("pkg")["value"] == f"yes {word}"


def test_an_image_is_built_by_content_pushed_and_then_pulled_rather_than_built(yard, tmp_path):
    project(yard.folder / "pkg", facts={"chip": "cat /chip /copied"})
    dockerfile = f"FROM {IMAGE}\nARG CHIP\nCOPY copied /\nRUN echo $CHIP >/chip\n"
    write_files(yard.folder, {"docker/Dockerfile": dockerfile, "docker/copied": tmp_path.name})
    with registry(tmp_path / "registry") as host:
        yard.write(f"""{UNTESTED}
            matrix = {{ python = ["{SYSTEM_PYTHON}"], variant = ["a2"] }}
            build.image = "builder"
            package.pkg.path = "pkg"
            [image.builder]
            dockerfile = "docker/Dockerfile"
            args.CHIP = "{{variant}}"
            repository = "{host}/builder"
            push = true
        """)
        (image,) = yard.run("--publish")["images"]
        assert yard.facts("pkg")["chip"] == f"a2\n{tmp_path.name}"
        assert image["name"].startswith(f"{host}/builder:{platform.machine()}-")
        assert image["pull"] == f"{yard.variables['WHEELYARD_CONTAINER_ENGINE']} pull {image['name']}"
        run("podman", "rmi", image["name"], env=yard.variables)
        yard.run("--set", "env.AGAIN=1")
        assert " pull --quiet " in yard.logs() and " build --file " not in yard.logs()
        run("podman", "rmi", image["name"], env=yard.variables)


def test_a_lock_holds_an_image_whose_tag_moves(podman_yard, tmp_path):
    yard = podman_yard
    project(yard.folder / "pkg", facts={"release": "echo $RELEASE"})
    with registry(tmp_path / "registry") as host:

        def release(number):
            write_files(tmp_path / "context", {"Dockerfile": f"FROM {IMAGE}\nENV RELEASE={number}\n"})
            run("podman", "build", "--tag", f"{host}/builder", tmp_path / "context", env=yard.variables)
            run("podman", "push", f"{host}/builder", env=yard.variables)
            run("podman", "rmi", f"{host}/builder", env=yard.variables)

        release(1)
        yard.write(IN_IMAGE.replace(IMAGE, f"{host}/builder") + UNTESTED + "package.pkg.path = 'pkg'").wheelyard("lock")
        (pinned,) = json.loads((yard.folder / "wheelyard.lock").read_text())["images"].values()
        assert pinned.startswith(f"{host}/builder@sha256:")
        release(2)
        yard.run("--lock", "wheelyard.lock")
        assert yard.facts("pkg")["release"] == "1"
        run("podman", "rmi", pinned, env=yard.variables)
        assert "cannot pull the image" in yard.failure("--set", f"build.image={host}/builder:absent")


def test_a_shell_opens_in_the_container(yard):
    project(yard.folder / "pkg")
    yard.write(IN_IMAGE + "env.DECLARED = 'set'\npackage.pkg.path = 'pkg'")
    script = "echo $FROM_IMAGE $DECLARED *.toml; command -v python; exit 5\n"
    lines = yard.wheelyard("shell", "cp*", "pkg", input=script, code=5).stdout.splitlines()
    assert lines[0] == "yes set pyproject.toml" and lines[1].endswith("/venv/bin/python")


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("build.mounts=/no/such/folder", "cannot mount /no/such/folder"),
        ("build.devices=/dev/no-such-npu", "no device /dev/no-such-npu"),
        ("build.container-options=--no-such-flag", "cannot start a container"),
        ("matrix.python=3.99", f"cannot find Python 3.99 in the image {IMAGE}"),
        ("build.compiler-cache=ccache", "asks for ccache"),
    ],
)
def test_bad_settings_get_their_cause_and_a_hint(podman_yard, setting, expected):
    project(podman_yard.folder / "pkg")
    message = podman_yard.write(IN_IMAGE + "package.pkg.path = 'pkg'").failure("--set", setting)
    assert expected in message and "hint:" in message


def test_without_an_engine_the_error_says_what_is_wrong_with_each(tmp_path, docker):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/docker").symlink_to(shutil.which("docker", path=docker["PATH"]))
    yard = Yard(tmp_path, {"PATH": tmp_path / "bin", "DOCKER_HOST": f"unix://{tmp_path}/no-daemon"})
    project(yard.folder / "pkg")
    message = yard.write(IN_IMAGE + "package.pkg.path = 'pkg'").failure()
    for text in ("no container engine", "docker does not answer", "podman is not on PATH", "hint:"):
        assert text in message


def test_a_container_gets_the_callers_proxy_outside_the_key(podman_yard):
    yard = podman_yard
    project(yard.folder / "pkg", facts={"proxies": 'echo "$ftp_proxy|$FTP_PROXY"'})
    # With this option podman does as Docker does.
    yard.write(IN_IMAGE + UNTESTED + "build.container-options = ['--http-proxy=false']\npackage.pkg.path = 'pkg'")
    for port in (1, 2):
        yard.variables |= {"ftp_proxy": f"http://proxy.invalid:{port}", "FTP_PROXY": "http://me:x@127.0.0.1:1/"}
        yard.run()
        assert yard.facts("pkg")["proxies"] == "http://proxy.invalid:1|"


def test_a_32_bit_cell_sees_a_32_bit_machine(podman_yard, tmp_path):
    yard, image = podman_yard, "localhost/wheelyard-test-386:1"
    container = run("podman", "create", IMAGE, "sh", env=yard.variables).stdout.strip()
    run("podman", "export", "-o", tmp_path / "files.tar", container, env=yard.variables)
    run("podman", "rm", container, env=yard.variables)
    with tarfile.open(tmp_path / "files.tar", "a", dereference=True) as files:
        for program in ("uname", "linux32"):
            files.add(shutil.which(program), f"usr/bin/{program}")
    # Only the image's label says that it is for 32 bits.
    run("podman", "import", "--arch=386", tmp_path / "files.tar", image, env=yard.variables)
    project(yard.folder / "pkg")
    yard.write(IN_IMAGE.replace(IMAGE, image) + "matrix.platform = ['manylinux_i686']\npackage.pkg.path = 'pkg'")
    shared_setup = ["--set", "ci.group=platform", "--set", "build.setup=test $(uname -m) = i686"]
    for flags in ([], shared_setup):
        assert yard.wheelyard("shell", "cp*", "pkg", *flags, input="uname -m\n").stdout == "i686\n"
    run("podman", "rmi", image, env=yard.variables)


SHARED_SETUP = f"""{IN_IMAGE}{UNTESTED}matrix.variant = ["a", "b"]
ci.group = "platform"
package.pkg.path = "pkg"
build.setup = ["cat /proc/sys/kernel/random/uuid >/etc/installed; cp /etc/installed {{source}}/made",
    "mkdir -p ~/.cargo/bin"]
build.before = "test ! -e /tmp/used; echo {{variant}} >/tmp/used"
"""


def saved_images(yard, text):
    """Those of the images that the text names which the engine still has."""
    (name,) = set(re.findall(r"localhost/wheelyard-after-setup:\w+", text))
    return run("podman", "images", "--quiet", "--filter", f"reference={name}", env=yard.variables).stdout.split()


def test_builds_share_one_setup_but_no_container(podman_yard):
    yard = podman_yard
    project(yard.folder / "pkg", facts={"setup": "test -d ~/.cargo/bin; cat /etc/installed made; echo $FROM_IMAGE"})
    yard.write(SHARED_SETUP).run("-j1")
    (fact,) = {members(yard.wheel("pkg", variant))["pkg/setup.fact"] for variant in "ab"}
    installed, made, variable = fact.split()
    assert installed == made and variable == b"yes"
    assert yard.did() == ["pkg", "pkg"] and saved_images(yard, yard.logs()) == []
    yard.run()
    assert yard.did() == []


def test_without_a_saved_image_each_build_runs_the_setup(podman_yard, tmp_path):
    yard = podman_yard
    wrapper = f'#!/bin/sh\ntest "$1" != commit && exec {shutil.which("podman")} "$@"'
    yard.variables["PATH"] = f"{write_files(tmp_path / 'bin', {'podman': wrapper})}:{os.environ['PATH']}"
    project(yard.folder / "pkg", facts={"setup": "cat /etc/installed made"})
    record = yard.write(SHARED_SETUP).run()
    for variant in "ab":
        installed, made = members(yard.wheel("pkg", variant))["pkg/setup.fact"].split()
        assert installed == made
    assert json.dumps(record).count("build.setup runs for each build") == 2


@pytest.mark.parametrize("how", ["a signal", "a kill", "a power cut"])
def test_the_image_of_a_shared_setup_does_not_outlive_a_run(podman_yard, how):
    yard, logs = podman_yard, []

    def stop(process):
        logs.append((yard.folder / ".wheelyard/traces").read_text())
        {"a signal": process.terminate, "a kill": process.kill, "a power cut": lambda: kill_with_its_wills(process)}[
            how
        ]()

    stop_a_build(yard, stop, "ci.group = 'platform'\nbuild.setup = ['true']")
    (own,) = logs
    if how == "a power cut":
        assert saved_images(yard, own)
        yard.run("--set", "build.image=")
    deadline = time.monotonic() + (120 if how == "a kill" else 0)
    while saved_images(yard, own):
        assert time.monotonic() < deadline
        time.sleep(0.2)
