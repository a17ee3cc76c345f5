import os

import pytest

pytest.register_assert_rewrite("support")

OUTSIDE_SETTINGS = (
    "AUDITWHEEL_",
    "CCACHE_",
    "CIBW_",
    "GITHUB_",
    "ACTIONS_",
    "GITLAB_",
    "CI_",
    "AWS_",
    "PYPI_",
    "TWINE_",
    "ANACONDA_",
)


@pytest.fixture(autouse=True, scope="session")
def cache_for_shared_fixtures(tmp_path_factory):
    """A fixture of a module or a session is made before any test has a cache of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHEELYARD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def isolated_settings(tmp_path_factory, monkeypatch):
    """Keeps the user's cache, and the settings of the CI system that runs the tests, away from every test."""
    for name in list(os.environ):
        if name.startswith(OUTSIDE_SETTINGS) or name in ("SOURCE_DATE_EPOCH", "LD_LIBRARY_PATH"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("WHEELYARD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(autouse=True)
def only_debian_unless_marked(request, monkeypatch):
    """`./dev test` must pass without micromamba, so a forgotten mark fails on a machine that has it too."""
    if request.path.parent.name == "e2e" and not request.node.get_closest_marker("conda"):
        monkeypatch.setattr("support.programs.conda_allowed", False)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "services":
            item.add_marker("services")
