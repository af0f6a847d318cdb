"""From files to keywords beside decoding alone, the gain from a second thread, and start-up.

Models are trained on Corel5k's training photos. They are kept in the folder given as an argument,
if any, so that a second run only measures.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image
from threadpoolctl import threadpool_limits

import kintag
from grid_script import GridScript
from harness import best_times, data_folder, decode_with_pillow, print_setting, print_table
from kintag.pixels import Decoding, Photo

ROUNDS = 3
COREL_PHOTOS = 1000
CAMERA_REPEATS = 8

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


def second_thread(name: str, paths: Sequence[Path], features: str) -> Row:
    """Photos a second on one thread and on two."""
    runs = {str(n): partial(kintag.extract, paths, features, threads=n) for n in (1, 2)}
    one, two = (len(paths) / seconds for seconds in best_times(runs, ROUNDS).values())
    return name, f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}"


def start_up(model: Path, photo: Path) -> Iterator[Row]:
    """Whole processes, beside one that only imports what any such tool needs."""
    commands = {
        'python -c "import numpy, PIL.Image"': ["-c", "import numpy, PIL.Image"],
        "kintag --help": ["-m", "kintag", "--help"],
        "kintag annotate MODEL PHOTO": ["-m", "kintag", "annotate", str(model), str(photo)],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    runs = {name: partial(run, [sys.executable, *words]) for name, words in commands.items()}
    times = best_times(runs, 2 * ROUNDS)
    floor = next(iter(times.values()))
    return ((f"`{name}`", f"{1000 * at:.0f}", f"{at / floor:.2f}") for name, at in times.items())


def main(models: Path) -> None:
    """Print the three tables."""
    corel = data_folder() / "corel5k"
    tagged, test = (kintag.read_collection(corel / f"{name}.csv") for name in ("train", "test"))
    small = (test.images * 3)[:COREL_PHOTOS]
    large = sorted((data_folder() / "camera").glob("*.jpg")) * CAMERA_REPEATS
    default, grid = models / "default.kintag", models / "grid.kintag"
    recipes = {default: kintag.Annotator(), grid: kintag.Annotator("grid", "patsi")}
    for path, annotator in recipes.items():
        if not path.exists():
            annotator.fit(tagged.images, tagged.keywords).save(path)

    patsi = kintag.Annotator.load(grid)
    script = GridScript(tagged.images, tagged.keywords, *map(patsi.info().get, ("k", "threshold")))
    pairs = zip(script.predict(test.images, 1), patsi.predict(test.images), strict=True)
    words = [(set(theirs), set(ours)) for theirs, ours in pairs]
    shared = sum(len(a & b) for a, b in words) / sum(len(a | b) for a, b in words)

    print_setting("pillow", "faiss-cpu")
    print(f"The script and kintag agree on {shared:.0%} of the words that either gives.\n")
    pillow, reduced, decode = map(
        in_shares, (decode_with_pillow, decode_reduced, decode_with_kintag)
    )
    races = [
        ("Corel files to keywords, `grid`", small, tagging(grid), "script", script.predict),
        ("Corel files to keywords, default", small, tagging(default), "Pillow decoding", pillow),
        ("Camera JPEGs to keywords, default", large, tagging(default), "Pillow at 1/8", reduced),
        ("Corel files to pixels", small, decode, "Pillow decoding", pillow),
        ("Camera JPEGs to pixels", large, decode, "Pillow at 1/8", reduced),
    ]
    print_table(
        ["Work", "Threads", "kintag, photos/s", "Peer", "Peer, photos/s", "Ratio"],
        (row for each in races for row in race(*each)),
    )
    extractions = [
        ("Corel files, default", tagged.images, "default"),
        ("Corel files, `grid`", tagged.images, "grid"),
        ("Camera JPEGs, default", 2 * large, "default"),
    ]
    print_table(
        ["Extraction", "One thread, photos/s", "Two threads", "Ratio"],
        (second_thread(*each) for each in extractions),
    )
    print_table(["Command", "Milliseconds", "Ratio"], start_up(default, small[0]))


if __name__ == "__main__":
    # The script's small matrix products are fastest on the thread that asks for them.
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1, "blas"):
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
