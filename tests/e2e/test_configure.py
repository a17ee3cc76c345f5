"""What CMake says on a machine that lacks libraries."""

import re

from support.programs import ROOT, run


def configure(tmp_path, *flags):
    """Each package manager's line of the message, by the manager's name. No .pc file is there."""
    variables = {"PKG_CONFIG_LIBDIR": tmp_path, "PKG_CONFIG_PATH": None, "CMAKE_PREFIX_PATH": None}
    message = run("cmake", "-S", ROOT, "-B", tmp_path / "build", "-GNinja", *flags, env=variables, code=1).stderr
    assert message.count("CMake Error") == 1
    lines = re.findall(r"(\w+) install (?:-c conda-forge )?(.*)", message)
    return {manager: set(packages.split()) for manager, packages in lines}


def test_all_missing_libraries_are_named_at_once(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("PACKAGE", "LIBRARY", "INCLUDE")]
    asked = configure(tmp_path, f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", *nowhere, "-DPKG_CONFIG_EXECUTABLE=false")
    listed = (ROOT / "tools/packages/build.txt").read_text().split()
    assert asked["apt"] == {name for name in listed if name.endswith("-dev")} - {"libisal-dev"} | {"pkg-config"}
    page = (ROOT / "docs/install.md").read_text().replace("\\\n", "")
    for manager in ("apt", "dnf", "brew", "conda"):
        assert len(asked[manager]) == len(asked["apt"])
        assert asked[manager] <= set(re.search(rf"{manager} install (.*)", page)[1].split())


def test_only_what_is_missing_is_named(tmp_path):
    assert configure(tmp_path) == {
        "apt": {"libdeflate-dev", "libdw-dev", "liblz4-dev", "libyaml-dev", "libzstd-dev"},
        "dnf": {"elfutils-devel", "libdeflate-devel", "lz4-devel", "libyaml-devel", "libzstd-devel"},
        "brew": {"elfutils", "libdeflate", "libyaml", "lz4", "zstd"},
        "conda": {"elfutils", "libdeflate", "lz4-c", "yaml", "zstd"},
    }
