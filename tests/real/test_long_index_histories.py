"""The random histories of tests/e2e/test_index_installable.py, a hundred of them."""

import pytest
from support.index_histories import check_histories


@pytest.mark.parametrize("first", range(100, 200, 10))
def test_upkeep_costs_no_installer_anything(first, tmp_path):
    check_histories(tmp_path, range(first, first + 10), uv_questions=60, pip_questions=1)
