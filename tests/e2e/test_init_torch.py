"""`wheelyard init` on extensions of PyTorch. tests/real has the same on the real one."""

import json

import pytest
import tomli
from support.programs import run, wheelyard
from support.stacks import write
from support.stand_ins import Yard, add_to_index, project, write_files
from support.torch_extension import extension_repository, take_suggestions
from support.wheels import dist_info, members

EXTENSION = "from torch.utils.cpp_extension import CppExtension\n"
NAMED = '[project]\nname = "ext"\n'


def packages(folder, *flags):
    return tomli.loads(wheelyard("init", "--dry-run", *flags, cwd=folder).stdout)["package"]


def test_init_then_run_links_to_torch_and_an_edited_test_rebuilds_nothing(tmp_path):
    yard = Yard(tmp_path)
    for version in ("2.9", "3.0"):
        torch = project(tmp_path / version, "torch", version, c="int tensor(void) { return 1; }")
        run("python", "tiny_backend.py", yard.index, cwd=torch)
        add_to_index(yard.index, next(yard.index.glob(f"torch-{version}-*.whl")))
    link = "-L\"$(python -c 'import torch; print(*torch.__path__)')\" -ltorch"
    files = {"CMakeLists.txt": "find_package(Torch REQUIRED)", "tests/test_it.py": "", "README.md": ""}
    code = "int tensor(void); int f(void) { return tensor(); }"
    project(yard.folder, "ext", c=code, link=link, files=files, build_requires=["torch<3"])

    result = json.loads(yard.wheelyard("init", "--json").stdout)
    assert result["package"] == "ext"
    yard.run()
    assert [name for name in members(yard.wheel("ext")) if ".so" in name] == ["ext/libext.so"]
    assert "Requires-Dist: torch==2.9\n" in dist_info(yard.wheel("ext"), "METADATA")
    write_files(yard.folder, {"tests/test_it.py": "pass", "README.md": "more"})
    yard.run()
    assert yard.did() == []
    write(yard.folder / "files/ext/added.py", "")
    yard.run()
    assert "ext/added.py" in members(yard.wheel("ext"))


@pytest.mark.parametrize(
    ("files", "requirement"),
    [
        ({"setup.py": EXTENSION}, "torch"),
        (
            {"setup.py": "import torch\nsetup(ext_modules=e, install_requires=['torchvision<1', 'torch>=2.4'])"},
            "torch>=2.4",
        ),
        ({"setup.py": EXTENSION + "setup(install_requires=['torch>=' + floor, 'a'])"}, "torch"),
        (
            {
                "pyproject.toml": NAMED + 'dependencies = ["Torch >=2.4", "torch<2; os_name == \'nt\'"]\n'
                '[build-system]\nrequires = ["torch>=2.4,<2.12"]',
                "CMakeLists.txt": "project(ext)",
            },
            "torch>=2.4,<2.12",
        ),
        ({"pyproject.toml": NAMED, "CMakeLists.txt": "if(X)\n  FIND_PACKAGE (Torch REQUIRED)"}, "torch"),
        ({"pyproject.toml": NAMED, "CMakeLists.txt": "find_package(Torch 2.4 CONFIG)"}, "torch"),
        ({"pyproject.toml": NAMED, "CMakeLists.txt": "# find_package(Torch)\nfind_package(TorchVision)"}, None),
        ({"pyproject.toml": NAMED + 'dependencies = ["torch"]\n[build-system]\nrequires = ["torch"]'}, None),
        ({"setup.py": "# import torch\nsetup(ext_modules=e, install_requires=['torch'])"}, None),
        ({"setup.py": EXTENSION + "setup(name='torch')"}, None),
    ],
)
def test_which_projects_get_which_torch(tmp_path, files, requirement):
    *needs, own = packages(write_files(tmp_path / "ext", files)).values()
    assert needs == ([{"wheel": requirement}] if requirement else [])
    assert own.get("needs") == (["torch"] if requirement else None)
    assert ("build" in own) == bool(requirement)


@pytest.mark.parametrize(
    ("files", "left_out"),
    [
        ({"setup.py": "setup(extras_require={'test': ['pytest']})"}, ["README.md", "docs", "test"]),
        ({"setup.py": "open('README' + suffix); sources = glob('test/*.cpp')"}, ["docs"]),
        ({"setup.py": "setup(packages=find_packages())", "test/__init__.py": ""}, ["README.md", "docs"]),
        ({"setup.py": "find_packages(exclude=['test*'])", "test/__init__.py": ""}, ["README.md", "docs", "test"]),
        ({"setup.py": "find_namespace_packages(exclude=('docs',))"}, ["README.md", "docs"]),
        ({"setup.cfg": "[metadata]\nlong_description = file: README.md"}, ["docs", "test"]),
        ({"pyproject.toml": NAMED + 'readme = "README.md"\n[tool.pytest]\ntestpaths = ["test"]'}, ["docs", "test"]),
        ({"pyproject.toml": NAMED + '[tool.setuptools.packages.find]\nexclude = ["docs"]'}, ["README.md", "docs"]),
        ({"CMakeLists.txt": "add_subdirectory(test) # not docs"}, ["README.md", "docs"]),
        ({"pyproject.toml": NAMED + '[tool.cibuildwheel]\nbefore-build = "sh docs/x"'}, ["README.md", "test"]),
    ],
)
def test_only_what_no_build_file_names_is_left_out(tmp_path, files, left_out):
    others = dict.fromkeys(["README.md", "LICENSE", "docs/x", "test/x.py", "csrc/a.cpp"], "")
    folder = write_files(tmp_path / "ext", others | files | {"setup.py": EXTENSION + files.get("setup.py", "")})
    assert packages(folder)["ext"]["build"]["inputs"] == ["**", *(f"!{name}" for name in left_out)]


def test_a_project_that_reads_above_its_folder_gets_its_repository_as_the_source(tmp_path):
    top = extension_repository(tmp_path)
    from_top, from_inside = packages(top, "twice")["twice"], packages(top / "twice")["twice"]
    assert (from_top.pop("path"), from_inside.pop("path")) == (".", "..")
    assert from_top == from_inside and from_top["subdirectory"] == "twice"
    assert from_top["build"]["inputs"] == ["**", "!CONTRIBUTING.md", "!test", "!twice_stable"]

    wheelyard("init", "twice", cwd=top)
    take_suggestions(top / "wheelyard.toml", "source-index", "targets", "build.before", "test.command")
    assert 'test.command = "pytest {source}/test"' in (top / "wheelyard.toml").read_text()
    assert wheelyard("plan", cwd=top).stderr == ""


def test_cibuildwheels_overrides_do_not_reach_torch(tmp_path):
    settings = (
        '[tool.cibuildwheel]\nbuild = "cp31[12]-manylinux*"\n[[tool.cibuildwheel.overrides]]\nselect = "cp312-*"\n'
    )
    write_files(tmp_path, {"setup.py": EXTENSION, "pyproject.toml": NAMED + settings + 'test-command = "pytest"'})
    wheelyard("init", cwd=tmp_path)
    steps = json.loads(wheelyard("plan", "--json", cwd=tmp_path).stdout)["steps"]
    assert {step["stage"] for step in steps if step["package"] == "torch"} == {"build"}
    assert tomli.loads((tmp_path / "wheelyard.toml").read_text())["override"][0]["test"]["command"] == "pytest"
