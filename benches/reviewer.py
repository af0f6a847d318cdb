"""Whether the review page's guesses are as right as it says, through the real server.

    python benches/reviewer.py [--seeds 0 1 2] [--keyworded 150] [--by-trip] [--undated]

`trip_archive` makes the photos, and says which pairs of photo and word have a truth.
`scripted_reviewer` reviews them in three styles. The counts of several seeds are added up.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness import data_folder, print_setting, print_table
from kintag.output.writing import KeywordWriter
from scripted_reviewer import KINDS, PERCENT, STYLES, Difference, Figures, Written, measure
from trip_archive import FULL, Photo, build


def random_photos(photos: Sequence[Photo], seed: int, *, by_trip: bool) -> list[Photo]:
    """The photos that have words, shuffled one by one or in whole trips."""
    random = np.random.default_rng(seed)
    having_words = [photo for photo in photos if photo.right]
    if not by_trip:
        return [having_words[at] for at in random.permutation(len(having_words))]
    trips = random.permutation(sorted({photo.trip for photo in having_words}))
    return [photo for trip in trips for photo in having_words if photo.trip == trip]


def keyword(folder: Path, photos: Sequence[Photo]) -> None:
    """Give photos their right words as ordinary keywords, as a photo manager would."""
    with KeywordWriter("xmp") as writer:
        for photo in photos:
            words = sorted(photo.right)
            writer.decide(folder / photo.name, dict.fromkeys(words, True), ordinary=words)


def review_once(style: str, seed: int, options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "archive")
        photos = build(data_folder(), folder, FULL, seed, dated=not options.undated)
        keyword(folder, random_photos(photos, seed, by_trip=options.by_trip)[: options.keyworded])
        return measure(folder, photos, STYLES[style], seed, options.features)


def written_row(style: str, kind: str, runs: list[Written]) -> list[object]:
    total = Written(*np.sum(runs, axis=0).tolist())
    written = total.right + total.wrong + total.without_truth
    lowest = float(np.fmin.reduce([run.precision for run in runs]))
    precisions = [total.expected_precision, total.precision, lowest]
    return [style, kind, int(written), int(total.without_truth), *precisions, total.recall]


def worst(runs: list[Difference]) -> str:
    return "{:.4f}, {:.4f}, {:.2f}".format(*np.max(runs, axis=0))


def print_figures(by_style: dict[str, list[Figures]]) -> None:
    guesses, agreement = [], []
    for style, runs in by_style.items():
        guesses += [written_row(style, kind, [it.written[kind] for it in runs]) for kind in KINDS]
        next_visit = min(it.next_visit for it in runs)
        spread = f"{max(it.trip_spread for it in runs):.2%}"
        train, restart = [it.from_train for it in runs], [it.from_restart for it in runs]
        agreement.append([style, spread, next_visit, worst(train), worst(restart)])

    counts = [f"Written at {PERCENT}%", "Without truth"]
    precisions = ["Expected precision", "Precision", "In the worst seed"]
    print_table(["Style", "Words", *counts, *precisions, "Recall"], guesses)
    print("The worst seed. Differences in chance: the mean, the mean where shown, the greatest.\n")
    places = ["A trip's word elsewhere", "A town's chance on the next visit"]
    print_table(["Style", *places, "From train", "From a restart"], agreement)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--styles", choices=STYLES, nargs="+", default=list(STYLES))
    parser.add_argument("--features", default="best")
    parser.add_argument("--keyworded", type=int, default=0, help="photos that start with keywords")
    parser.add_argument("--by-trip", action="store_true", help="take those from whole trips")
    parser.add_argument("--undated", action="store_true")
    options = parser.parse_args()
    print_setting()
    print_figures(
        {it: [review_once(it, seed, options) for seed in options.seeds] for it in options.styles}
    )


if __name__ == "__main__":
    main()
