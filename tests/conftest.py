import os

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def isolated_settings(tmp_path_factory, monkeypatch):
    """Keeps the user's cache, and the settings of the CI system that runs the tests, away from every test."""
    for name in list(os.environ):
        if name.startswith(("AUDITWHEEL_", "GITHUB_")) or name in ("SOURCE_DATE_EPOCH", "LD_LIBRARY_PATH"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("WHEELYARD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
