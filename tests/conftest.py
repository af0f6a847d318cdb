"""Fixtures: drawn photos, the command line, real data and optional tools."""

import importlib.util
import os
import re
import shutil
import signal
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import pytest

import kintag
from drawings import draw_collection
from kintag.cli import main

# A background job starts with Ctrl-C ignored, which the processes that tests start would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A folder with tagged.csv and photos/, new.csv and new/, new.jpg, and my.kintag."""
    folder = tmp_path_factory.mktemp("drawn")
    draw_collection(folder / "tagged.csv", folder / "photos", range(120))
    draw_collection(folder / "new.csv", folder / "new", range(1000, 1024))
    shutil.copy(folder / "new" / "1000.jpg", folder / "new.jpg")
    tagged = kintag.read_collection(folder / "tagged.csv")
    kintag.Annotator().fit(tagged.images, tagged.keywords, tagged.ids).save(folder / "my.kintag")
    return folder


@pytest.fixture
def workspace(drawn, tmp_path, monkeypatch):
    """A private copy of `drawn`, as the working folder."""
    folder = shutil.copytree(drawn, tmp_path / "workspace")
    monkeypatch.chdir(folder)
    return folder


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command line in this process."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["kintag", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run_command


@pytest.fixture
def commands(run):
    """The names of the commands that `kintag --help` lists."""
    listing = run("--help").out.partition("\nCommands:\n")[2]
    names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert "train" in names
    return names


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


@pytest.fixture(scope="module")
def chromium(need_program, need_module):
    need_module("selenium")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    for flag in ("headless", "no-sandbox", "disable-background-networking", "window-size=1300,900"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(need_program("chromedriver"))) as driver:
        yield driver


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KINTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
