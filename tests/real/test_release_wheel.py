"""The wheel that wheelyard makes of itself, built once and then tried on machines that have none of its libraries."""

import json
import os
import re
import shutil
import sys
import zipfile

import pytest
from support.checkout import CCACHE, WORKSHOP, copy_checkout
from support.containers import SYSTEM_PYTHON, podman_variables
from support.indexes import ISOLATED, publish, stack
from support.programs import DEV_CACHE, ROOT, run, wheelyard
from support.real import demo_downloads
from support.stacks import Stack, write
from support.system_image import system_image
from support.web import Server, self_signed
from support.wheels import assert_record_is_right, members, only_wheel

ARCH = os.uname().machine
ABI = "cp" + SYSTEM_PYTHON.replace(".", "")
# Lays the image out as a manylinux one, in which cibuildwheel also wants a Python 3.9 for its own scripts.
LINKS = {f"/opt/python/{abi}-{abi}": "/usr" for abi in ("cp39", ABI)}
LINKS |= {"/usr/bin/python": "python3", "/usr/bin/c++": "g++", "/usr/bin/which": "which.debianutils"}
PACKAGES = "base-files bash coreutils dash debianutils g++ grep libc-bin libyaml-dev sed tar"
PACKAGES += " python3-dev python3-pip python3-venv"


@pytest.fixture(scope="module")
def wheel():
    checkout = copy_checkout(WORKSHOP / "release")
    variables = CCACHE | {"WHEELYARD_CACHE_DIR": WORKSHOP / "cache"}
    wheelyard("run", "--set", "build.compiler-cache=ccache", cwd=checkout, env=variables, timeout=7200)
    return only_wheel(checkout / "wheelhouse")


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    """The wheel, installed as the generated workflows install it."""
    folder = tmp_path_factory.mktemp("prefix")
    flags = ["--no-index", "--find-links", wheel.parent, "--target", folder]
    run(sys.executable, "-m", "pip", "install", *flags, "wheelyard", env=ISOLATED)
    return folder


@pytest.fixture(scope="module")
def glibc(wheel):
    """The folder of glibc 2.28 itself, from the toolchain."""
    return next(DEV_CACHE.glob("release/*/*/sysroot/lib64/libc-2.28.so")).parent


@pytest.fixture(scope="module")
def image():
    """Debian with Python, a compiler and libyaml."""
    variables = {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "AUDITWHEEL_PLAT": f"manylinux_2_36_{ARCH}"}
    return system_image("localhost/wheelyard-clean:1", PACKAGES.split(), LINKS, variables)


def podman_run(*arguments, **options):
    return run("podman", "run", "--rm", *arguments, env=podman_variables(), **options)


def test_auditwheel_confirms_the_tag(wheel):
    verdict = json.loads(run("auditwheel", "show", "--json", wheel).stdout)
    assert int(re.fullmatch(rf"manylinux_2_(\d+)_{ARCH}", verdict["overall_tag"])[1]) <= 28
    assert verdict["overall_tag"] in wheel.name.split("-py3-none-")[1]
    assert f"manylinux_2_28_{ARCH}" in wheel.name
    assert not verdict["external_libs"]
    assert_record_is_right(wheel)
    run("twine", "check", "--strict", wheel)


def test_it_is_small_and_has_a_licence_for_each_library(wheel):
    assert wheel.stat().st_size < 13e6
    names = list(members(wheel))
    libraries = {name.rpartition("/")[2].split(".so")[0] for name in names if "/libexec/" in name}
    assert {"libz-ng", "libisal", "libdeflate", "libcurl", "libxml2", "libdw"} <= libraries
    assert [name for name in libraries if name.startswith("libicu")] == []
    owners = {"libssl": "openssl", "libcrypto": "openssl", "libz": "libzlib", "libz-ng": "zlib-ng", "libisal": "isa-l"}
    owners |= {"libzstd": "zstd", "libbz2": "bzip2", "libkeyutils": "keyutils", "libcom_err": "krb5"}
    owners |= {"libxml2": "libxml2-16", "liblz4": "lz4-c", "libdw": "elfutils", "libelf": "elfutils"}
    owners |= {"libyaml-0": "yaml"}
    wanted = {"krb5" if re.search("krb5|k5", name) else owners.get(name, name) for name in libraries}
    licensed = {name.split("/")[3] for name in names if "/licenses/bundled/" in name and name.count("/") > 3}
    linked_in = {"libarchive", "fmt", "cli11", "howardhinnant_date", "nlohmann_json", "tomlplusplus"}
    assert wanted | linked_in <= licensed
    with zipfile.ZipFile(wheel) as archive:
        (notice,) = (name for name in names if name.endswith("/bundled/NOTICE"))
        assert re.search(r"^utfcpp \S+: BSL-1.0", archive.read(notice).decode(), re.MULTILINE)
        # The program keeps the text of a search path that repair has removed.
        files = (name for name in names if "/scripts/" not in name)
        assert [name for name in files if bytes(DEV_CACHE / "release") in archive.read(name)] == []


def test_the_command_is_the_program_itself_and_loads_only_glibc_from_the_system(prefix):
    assert (prefix / "bin/wheelyard").read_bytes().startswith(b"\x7fELF")
    assert str(DEV_CACHE) not in run("readelf", "-d", prefix / "bin/wheelyard").stdout
    loaded = re.findall(r"(\S+) => (\S+)", run("ldd", prefix / "bin/wheelyard").stdout)
    foreign = {name.split(".")[0] for name, path in loaded if not path.startswith(str(prefix))}
    assert "libc" in foreign
    assert foreign <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv"}
    by_module = run(sys.executable, "-m", "wheelyard", "--version", cwd=prefix)
    assert by_module.stdout == wheelyard("--version").stdout


def test_the_archive_and_repair_tests_pass_with_it(prefix, tmp_path):
    files = [f"tests/e2e/test_{name}.py" for name in ("archives", "repair", "http", "sources", "text_formats", "help")]
    flags = ["-qx", "--basetemp", tmp_path / "inner", "-p", "no:cacheprovider"]
    run(
        sys.executable,
        "-m",
        "pytest",
        *flags,
        *files,
        cwd=ROOT,
        env={"WHEELYARD": prefix / "bin/wheelyard"},
        timeout=3600,
    )


def test_a_stack_runs_under_glibc_2_28(prefix, glibc, tmp_path):
    """Its posix_spawn cannot change the child's folder, so wheelyard has a shell do it."""
    project = Stack(tmp_path / "a stack")
    project.package("a")
    project.file('package.a = { path = "a", build.before = "test -f pyproject.toml", test.imports = "a" }')
    run(glibc / "ld-2.28.so", "--library-path", glibc, prefix / "bin/wheelyard", "run", cwd=project.root)
    assert project.step("a/test")["state"] == "passed"


def test_the_demo_runs_in_a_clean_container(wheel, image, tmp_path):
    shutil.copytree(
        ROOT / "examples/demo", tmp_path / "demo", ignore=shutil.ignore_patterns(".wheelyard", "wheelhouse")
    )
    script = """
        test -z "$(ls /usr/lib/*/ | grep -E 'lib(curl|archive|deflate|isal|z-ng|fmt|toml|xml2)')"
        python3 -m venv /tmp/tools
        /tmp/tools/bin/pip install /wheels/*.whl
        /tmp/tools/bin/wheelyard run --set package.pyyaml.build.env.CFLAGS=-O0
        /tmp/tools/bin/pip install --find-links wheelhouse/cpu yard-backend
        /tmp/tools/bin/python backend/tests/smoke.py cpu
    """
    mounts = [f"-v{wheel.parent}:/wheels:ro", f"-v{demo_downloads()}:/downloads:ro", f"-v{tmp_path}/demo:/demo"]
    variables = ["-ePIP_NO_INDEX=1", "-ePIP_FIND_LINKS=/downloads", "-eHOME=/tmp"]
    podman_run("--network=none", *mounts, *variables, "-w/demo", image, "bash", "-ec", script, timeout=1800)
    assert Stack(tmp_path / "demo").record["succeeded"]


@pytest.mark.parametrize(
    "place",
    [
        "etc/ssl/certs/ca-certificates.crt",
        "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "etc/pki/tls/certs/ca-bundle.crt",
        "etc/ssl/ca-bundle.pem",
        "etc/ssl/cert.pem",
        "etc/ssl/certs/HASH.0",
    ],
)
def test_https_finds_the_systems_certificates(prefix, glibc, tmp_path, place):
    """The container holds glibc 2.28, the wheel's files and one certificate, and nothing else."""
    root = tmp_path / "root"
    shutil.copytree(prefix, root / "usr")
    shutil.copytree(glibc, root / "lib64", symlinks=True)
    (root / "lib").symlink_to("lib64")
    publish(stack(tmp_path, "1"), tmp_path / "site")
    context, certificate = self_signed(tmp_path)
    name_hash = run("openssl", "x509", "-noout", "-hash", "-in", certificate).stdout.strip()

    with Server(lambda request: (200, (tmp_path / "site" / request.path[1:]).read_bytes()), context) as server:
        command = ["--http-proxy=false", "--rootfs", root, "/usr/bin/wheelyard", "index", "list", server.url]
        assert "install ca-certificates" in podman_run(*command, code=1).stderr
        assert not server.requests
        write(root / place.replace("HASH", name_hash), certificate.read_text())
        assert "core-1-py3-none-any.whl" in podman_run(*command).stdout


def test_cibuildwheel_repairs_with_it(wheel, image, tmp_path):
    project = tmp_path / "project"
    write(
        project / "e.c",
        """
        #include <Python.h>
        #include <yaml.h>
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "e"};
        PyMODINIT_FUNC PyInit_e(void) {
          PyObject* module = PyModule_Create(&definition);
          PyModule_AddStringConstant(module, "version", yaml_get_version_string());
          return module;
        }
        """,
    )
    write(
        project / "pyproject.toml",
        f"""
        build-system = {{ requires = ["setuptools"], build-backend = "setuptools.build_meta" }}
        project = {{ name = "e", version = "1" }}
        tool.setuptools.packages = []
        tool.setuptools.ext-modules = [{{ name = "e", sources = ["e.c"], libraries = ["yaml"] }}]

        [tool.cibuildwheel]
        build = "{ABI}-manylinux_{ARCH}"
        build-frontend = "pip"
        manylinux-{ARCH}-image = "{image}"
        container-engine = "podman; disable_host_mount: true; create_args: --network=none"
        environment = {{ PIP_NO_INDEX = "1", PIP_FIND_LINKS = "/project/downloads" }}
        dependency-versions = "latest"
        before-build = "pip install --no-index --find-links downloads wheelyard"
        repair-wheel-command = "wheelyard repair -w {{dest_dir}} {{wheel}}"
        """,
    )
    shutil.copytree(demo_downloads(), project / "downloads")
    shutil.copy(wheel, project / "downloads")
    run(
        "cibuildwheel",
        "--platform",
        "linux",
        cwd=project,
        env=podman_variables() | {"CIBW_CACHE_PATH": tmp_path / "cibw"},
    )

    repaired = only_wheel(project / "wheelhouse")
    assert f"manylinux_2_36_{ARCH}" in repaired.name
    assert [name for name in members(repaired) if name.startswith("e.libs/libyaml-0-")]
    zipfile.ZipFile(repaired).extractall(tmp_path / "site")
    maps = run("/usr/bin/python3", "-c", "import e; print(open('/proc/self/maps').read())", cwd=tmp_path / "site")
    assert f"{tmp_path}/site/e.libs/libyaml" in maps.stdout
