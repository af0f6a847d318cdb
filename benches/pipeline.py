"""From files to keywords beside decoding alone, the gain from a second thread, and start-up.

Models are trained on Corel5k's training photos.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from PIL import Image
from threadpoolctl import threadpool_limits

import kintag
from grid_script import GridScript
from harness import (
    best_times,
    data_folder,
    decode_with_pillow,
    print_setting,
    print_table,
    speed_ups,
)
from kintag.pixels import Decoding, Photo

ROUNDS = 5
COREL_REPEATS = 3
CAMERA_REPEATS = 6

Row = tuple[object, ...]
Work = Callable[[Sequence[Path], int], object]
"""Something done to photos, on a number of threads."""


def decode_reduced(paths: Sequence[Path]) -> None:
    """Pillow decodes each JPEG at the least size that keeps kintag's working size."""
    for path in paths:
        with Image.open(path) as image:
            image.draft(None, (Decoding().working_size,) * 2)
            image.load()


def decode_with_kintag(paths: Sequence[Path]) -> None:
    """Each photo all the way to upright sRGB pixels at the working size."""
    for path in paths:
        _ = Photo(path).pixels


def in_shares(decode: Callable[[Sequence[Path]], None]) -> Work:
    """Each thread gets one share of the photos, so that handing out work costs nothing."""

    def work(paths: Sequence[Path], threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            size = -(-len(paths) // threads)
            list(pool.map(decode, (paths[at : at + size] for at in range(0, len(paths), size))))

    return work


PILLOW = "Pillow decoding", in_shares(decode_with_pillow)
PILLOW_REDUCED = "Pillow decoding at 1/8", in_shares(decode_reduced)


def tagging(model: Path) -> Work:
    """kintag's whole path, with the model already loaded."""
    loaded = {threads: kintag.Annotator.load(model, threads=threads) for threads in (1, 2)}
    return lambda paths, threads: loaded[threads].predict(paths)


def race(name: str, paths: Sequence[Path], ours: Work, peer: str, theirs: Work) -> Iterator[Row]:
    """A row for one thread and a row for two."""
    for threads in (1, 2):
        both = {"ours": partial(ours, paths, threads), "theirs": partial(theirs, paths, threads)}
        our_rate, their_rate = (len(paths) / each for each in best_times(both, ROUNDS).values())
        ratio = f"{our_rate / their_rate:.2f}"
        yield name, threads, f"{our_rate:,.0f}", peer, f"{their_rate:,.0f}", ratio


def print_races(*races: Iterator[Row]) -> None:
    """One table of them all."""
    header = ["Work", "Threads", "kintag, photos/s", "Peer", "Peer, photos/s", "Ratio"]
    print_table(header, chain(*races))


def second_thread(name: str, paths: Sequence[Path], features: str) -> Row:
    """What a second thread gains."""
    alone, shared = (partial(kintag.extract, paths, features, threads=n) for n in (1, 2))
    return name, *speed_ups(alone, shared, 3 * ROUNDS)


class Workload:
    """The photos, and models that are trained when first asked for."""

    def __init__(self, models: Path) -> None:
        corel = data_folder() / "corel5k"
        self.tagged = kintag.read_collection(corel / "train.csv")
        self.test = kintag.read_collection(corel / "test.csv").images
        self.small = self.test * COREL_REPEATS
        self.large = sorted((data_folder() / "camera").glob("*.jpg")) * CAMERA_REPEATS
        self._models = models

    def model(self, features: str = "default", method: str = "auto") -> Path:
        """The file of a model."""
        path = self._models / f"{features}.kintag"
        if not path.exists():
            annotator = kintag.Annotator(features, method)
            annotator.fit(self.tagged.images, self.tagged.keywords).save(path)
        return path


def keywords(load: Workload) -> None:
    """The whole path, beside a script that does the same and beside decoding alone."""
    grid, default = tagging(load.model("grid", "patsi")), tagging(load.model())
    patsi = kintag.Annotator.load(load.model("grid", "patsi"))
    tuned = patsi.info()
    script = GridScript(load.tagged.images, load.tagged.keywords, tuned["k"], tuned["threshold"])
    pairs = zip(script.predict(load.test, 1), patsi.predict(load.test), strict=True)
    words = [(set(theirs), set(ours)) for theirs, ours in pairs]
    shared = sum(len(a & b) for a, b in words) / sum(len(a | b) for a, b in words)
    print(f"The script and kintag agree on {shared:.0%} of the words that either gives.\n")
    print_races(
        race("Corel files to keywords, `grid`", load.small, grid, "script", script.predict),
        race("Corel files to keywords, default", load.small, default, *PILLOW),
        race("Camera JPEGs to keywords, default", load.large, default, *PILLOW_REDUCED),
    )


def decoding(load: Workload) -> None:
    """Decoding alone."""
    decode = in_shares(decode_with_kintag)
    print_races(
        race("Corel files to pixels", load.small, decode, *PILLOW),
        race("Camera JPEGs to pixels", load.large, decode, *PILLOW_REDUCED),
    )


def scaling(load: Workload) -> None:
    """Extraction on two threads beside one."""
    extractions = [
        ("Corel files, default", load.tagged.images, "default"),
        ("Corel files, `grid`", load.tagged.images, "grid"),
        ("Camera JPEGs, default", 2 * load.large, "default"),
    ]
    print_table(
        ["Extraction", "Median round", "Best rounds"],
        (second_thread(*each) for each in extractions),
    )


def start_up(load: Workload) -> None:
    """Whole processes, beside one that only imports what any such tool needs."""
    commands = {
        'python -c "import numpy, PIL.Image"': ["-c", "import numpy, PIL.Image"],
        "kintag --help": ["-m", "kintag", "--help"],
        "kintag annotate MODEL PHOTO": ["-m", "kintag", "annotate", load.model(), load.test[0]],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    runs = {name: partial(run, [sys.executable, *words]) for name, words in commands.items()}
    times = best_times(runs, 2 * ROUNDS)
    floor = next(iter(times.values()))
    print_table(
        ["Command", "Milliseconds", "Ratio"],
        ((f"`{name}`", f"{1000 * at:.0f}", f"{at / floor:.2f}") for name, at in times.items()),
    )


TABLES = {"keywords": keywords, "decoding": decoding, "threads": scaling, "start-up": start_up}


def main() -> None:
    """Print the tables that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, action="append", help="by default, all")
    parser.add_argument("--models", type=Path, help="a folder that keeps the models between runs")
    options = parser.parse_args()
    print_setting("pillow", "faiss-cpu")
    # The script's small matrix products are fastest on the thread that asks for them.
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1, "blas"):
        load = Workload(options.models or Path(scratch))
        for name in options.table or TABLES:
            TABLES[name](load)


if __name__ == "__main__":
    main()
