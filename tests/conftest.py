"""Fixtures for real data and optional tools."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and format samples."""
    folder = os.environ.get("KINTAG_DATA")
    if not folder:
        pytest.skip("needs real photos: set KINTAG_DATA to the data folder")
    if not (Path(folder) / "corel5k" / "train.csv").is_file():
        pytest.fail(f"KINTAG_DATA is {folder}, which holds no corel5k/train.csv")
    return Path(folder).resolve()


def _absent(what):
    # CI installs every optional tool, so there a missing one must not pass as a skip.
    if os.environ.get("KINTAG_REQUIRE_EXTRAS"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def need_program():
    """Returns the path of an optional program."""
    return lambda name: shutil.which(name) or _absent(f"the program {name}")


@pytest.fixture(scope="session")
def need_module():
    """Imports an optional package."""

    def need(name):
        if importlib.util.find_spec(name) is None:
            _absent(f"the package {name}")
        return importlib.import_module(name)

    return need


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KINTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
