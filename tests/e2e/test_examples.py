"""The five pipelines of examples/, as far as they go without their sources and images."""

import json
import shutil

import pytest
from support.programs import ROOT, wheelyard
from support.workflows import PIPELINES

# Any attempt to fetch fails: git may use no protocol, and HTTP goes to a proxy that cannot be parsed.
OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "https_proxy": "http://[", "http_proxy": "http://[", "no_proxy": None}
CELLS = {"ascend-backend": 2, "xpu-pins": 1, "nightly-matrix": 77, "triton-conda": 5, "npu-kernels": 6}


def plan(tmp_path, name, *flags):
    shutil.copytree(ROOT / "examples" / name, tmp_path, dirs_exist_ok=True)
    result = wheelyard("plan", "--json", *flags, cwd=tmp_path, env=OFFLINE)
    assert "warning" not in result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_is_short_and_plans_without_a_network(tmp_path, name):
    assert len((ROOT / "examples" / name / "wheelyard.toml").read_text().splitlines()) < 80
    assert len(plan(tmp_path, name, "--channel", "nightly")["cells"]) == CELLS[name]


def test_windows_cells_show_as_skipped(tmp_path):
    cells = plan(tmp_path, "nightly-matrix")["cells"]
    assert {cell["id"] for cell in cells if cell.get("skipped")} == {
        cell["id"] for cell in cells if "-win_" in cell["id"]
    }


def test_one_flag_switches_a_source(tmp_path):
    flags = ["--source", "torch=me/pytorch@fix", "--source", "torch-xpu-ops=pinned", "--source", "triton=wheel"]
    sources = {each["package"]: each for each in plan(tmp_path, "xpu-pins", *flags)["sources"]}
    assert (sources["torch"]["location"], sources["torch"]["ref"]) == ("https://github.com/me/pytorch", "fix")
    assert sources["torch-xpu-ops"]["ref"] != "main"
    assert (sources["triton"]["kind"], sources["triton"]["location"]) == ("wheel", "triton-xpu")
