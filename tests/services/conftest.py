import shutil

import pytest
from support.wine import wine_prefix


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine") / "prefix"
    with wine_prefix(folder) as launch:
        yield launch
    shutil.rmtree(folder)
