"""Fixtures that every folder of tests shares."""

import os
import shutil

import pytest


@pytest.fixture(scope="session")
def command():
    """The path of the tensmith command."""
    path = shutil.which(os.environ.get("TENSMITH_COMMAND") or "tensmith")
    if path is None:
        pytest.fail("no tensmith command: install it, or set TENSMITH_COMMAND to its path")
    return os.path.abspath(path)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENSMITH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
