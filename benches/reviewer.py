"""Whether the review page's guesses are as right as it says, through the real server.

    python benches/reviewer.py [--seeds 0 1 2] [--keyworded 150] [--undated]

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


def keyword_some(folder: Path, photos: Sequence[Photo], count: int, seed: int) -> None:
    """Give random photos their right words as ordinary keywords, as a photo manager would."""
    having_words = [photo for photo in photos if photo.right]
    with KeywordWriter("xmp") as writer:
        for at in np.random.default_rng(seed).permutation(len(having_words))[:count]:
            path, words = folder / having_words[at].name, sorted(having_words[at].right)
            writer.decide(path, dict.fromkeys(words, True), ordinary=words)


def review_once(style: str, seed: int, options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "archive")
        photos = build(data_folder(), folder, FULL, seed, dated=not options.undated)
        keyword_some(folder, photos, options.keyworded, seed)
        return measure(folder, photos, STYLES[style], seed, options.features)


def written_row(style: str, kind: str, runs: list[Written]) -> list[object]:
    total = Written(*np.sum(runs, axis=0).tolist())
    written = total.right + total.wrong + total.without_truth
    lowest = float(np.fmin.reduce([run.precision for run in runs]))
    return [style, kind, written, total.without_truth, total.precision, lowest, total.recall]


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
    print_table(["Style", "Words", *counts, "Precision", "In the worst seed", "Recall"], guesses)
    print("The worst seed. Differences in chance: the mean, the mean where shown, the greatest.\n")
    places = ["A trip's word elsewhere", "A town's chance on the next visit"]
    print_table(["Style", *places, "From train", "From a restart"], agreement)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--styles", choices=STYLES, nargs="+", default=list(STYLES))
    parser.add_argument("--features", default="best")
    parser.add_argument("--keyworded", type=int, default=0, help="photos that start with keywords")
    parser.add_argument("--undated", action="store_true")
    options = parser.parse_args()
    print_setting()
    print_figures(
        {it: [review_once(it, seed, options) for seed in options.seeds] for it in options.styles}
    )


if __name__ == "__main__":
    main()
