"""The inputs that the rows of `everything.py` share. Each is made once, when first asked for."""

import atexit
import csv
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import kintag
from harness import THREADS, data_folder
from peer_script import PeerTagger


@cache
def _scratch() -> str:
    folder = tempfile.mkdtemp(prefix="kintag-bench-")
    atexit.register(shutil.rmtree, folder)
    return folder


def new_folder() -> Path:
    """An empty folder, which is deleted when the benchmark ends."""
    return Path(tempfile.mkdtemp(dir=_scratch()))


@cache
def corel_photos(part: str = "train") -> kintag.Collection:
    """Corel5k's 4,493 tagged "train" photos, or its 499 "test" photos. They are 192 x 128."""
    return kintag.read_collection(data_folder() / "corel5k" / f"{part}.csv")


def corel_sample(count: int) -> tuple[list[Path], list[list[str]]]:
    """The files and keywords of at most `count` training photos, spread over all subjects."""
    photos = corel_photos()
    step = max(1, len(photos.images) // count)
    return photos.images[::step][:count], photos.keywords[::step][:count]


@cache
def corel_table(count: int) -> Path:
    """`corel_sample(count)` as a CSV file."""
    table = new_folder() / "tagged.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["file_name", "keywords"])
        for image, keywords in zip(*corel_sample(count), strict=True):
            rows.writerow([image, ";".join(keywords)])
    return table


@cache
def corel_model(count: int, features: str = "default", method: str = "auto") -> Path:
    """The file of a model of `corel_sample(count)`. Copy it before changing it."""
    path = new_folder() / "model.kintag"
    annotator = kintag.Annotator(features, method, threads=THREADS, cache=True)
    annotator.fit(*corel_sample(count)).save(path)
    return path


@cache
def peer_model(count: int) -> Path:
    """As `corel_model`, for `peer_script.py`."""
    path = new_folder() / "model.pickle"
    PeerTagger.fit(*corel_sample(count)).save(path)
    return path


@cache
def corel_folder(count: int) -> Path:
    """A folder with copies of the first `count` test photos."""
    folder = new_folder()
    for photo in corel_photos("test").images[:count]:
        shutil.copy(photo, folder)
    return folder


def on_two_threads(work: Callable[[Sequence], object], items: Sequence) -> list:
    """`work` on each half of the items, so that handing out work costs a peer nothing."""
    size = -(-len(items) // THREADS)
    shares = [items[start : start + size] for start in range(0, len(items), size)]
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, shares))


def python_command(*arguments: object) -> Callable[[], object]:
    """A call that runs Python as a process of its own, and fails if that does."""
    command = [sys.executable, *map(str, arguments)]
    # An installed program starts from compiled bytecode.
    variables = dict(os.environ)
    variables.pop("PYTHONDONTWRITEBYTECODE", None)

    def run() -> str:
        ended = subprocess.run(command, capture_output=True, text=True, env=variables)
        if ended.returncode:
            raise RuntimeError(f"{' '.join(command)} failed: {ended.stderr}")
        return ended.stdout

    return run


def kintag_command(*arguments: object) -> Callable[[], object]:
    """A call that runs `kintag` with these arguments."""
    return python_command("-m", "kintag", *arguments)
