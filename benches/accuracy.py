"""The accuracy of the default annotator on Corel5k and the scenes, and where it comes from.

Everything is tuned on training photos, and judged on the standard test photos.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness import data_folder, print_setting, print_table
from kintag.features.descriptors import DEFAULT_DESCRIPTORS
from kintag.methods.neighbours.settings import NeighbourSettings
from splits import DEFAULT, Fitted, Split

SHOWN = ("word_precision", "word_recall", "word_f1", "words_recalled", "micro_f1")
R1 = NeighbourSettings()
SIZES = (50, 100, 300, 1000, 2000, 4500)
DRAWS = 3


def headline(name: str, split: Split, fitted: Fitted) -> Iterator[list[object]]:
    """The default model's figures, with variable length and, given many words, the top 5."""
    protocols = {"variable length": split.figures(fitted)}
    if len(split.words) > 5:
        protocols["top 5"] = split.figures(split.fit(replace(DEFAULT, rare_words=False, top=5)), 5)
        for objective in ("balanced", "word_f1"):
            tuned = split.fit(replace(DEFAULT, objective=objective, top=5))
            protocols[f"top 5, tuned for {objective}"] = split.figures(tuned, top=5)
    for protocol, figures in protocols.items():
        keys = (*SHOWN, "mean_average_precision", "mean_length")
        yield [name, protocol, *(figures[key] for key in keys)]


def ablation(grid: Split, split: Split) -> Iterator[list[object]]:
    """From the paper's model to the default, one addition at a time."""
    steps = {
        "`grid`, r1": (grid, R1),
        "Default descriptors, equal weights": (split, R1),
        "Kriging": (split, NeighbourSettings("kriging")),
        "Learned weights, and withholding": (split, replace(DEFAULT, rare_words=False)),
        "Rare words (the default)": (split, DEFAULT),
    }
    for name, (features, settings) in steps.items():
        fitted = features.fit(settings)
        figures = features.figures(fitted)
        keys = ("word_f1", "micro_f1", "mean_average_precision")
        yield [name, fitted.k, fitted.performance.score, *(figures[key] for key in keys)]


def calibration_error(split: Split, fitted: Fitted) -> float:
    """Among predicted words in ten bins of equal count, the mean gap from chance to hit rate."""
    found = fitted.found
    kept = found.strength.data > found.threshold
    chance, right = found.chance[kept], found.strength.found_in(split.test_labels)[kept]
    bins = np.array_split(np.argsort(chance), 10)
    return float(np.mean([abs(chance[each].mean() - right[each].mean()) for each in bins]))


def at_precision(split: Split, fitted: Fitted, wanted: float) -> list[object]:
    """What is promised, what the test photos get, and the most recall that any cut gives them."""
    found, promise = fitted.found, fitted.performance.at_precision(wanted)
    figures = split.figures(fitted, least_chance=promise.least_chance)
    hits = np.cumsum(found.strength.found_in(split.test_labels)[np.argsort(-found.chance)])
    most = hits[hits >= wanted * np.arange(1, len(hits) + 1)].max(initial=0)
    attainable = most / len(split.test_labels.indices)
    return [wanted, promise.recall, figures["micro_precision"], figures["micro_recall"], attainable]


def with_few_photos(split: Split, size: int) -> list[float]:
    """word_f1 and micro_f1, each of the default and of r1, as means over seeded draws of photos."""
    draws = []
    for seed in range(DRAWS if size < len(split.X) else 1):
        smaller = split.trained_on(
            np.sort(np.random.default_rng(seed).permutation(len(split.X))[:size])
        )
        both = [smaller.figures(smaller.fit(settings)) for settings in (DEFAULT, R1)]
        draws.append([figures[key] for key in ("word_f1", "micro_f1") for figures in both])
    return list(np.mean(draws, axis=0))


def main() -> None:
    """Print the tables for each collection."""
    print_setting()
    for name in ("corel5k", "scenes"):
        folder = data_folder() / name
        split = Split.described(folder, DEFAULT_DESCRIPTORS)
        fitted = split.fit(DEFAULT)
        print_table(["Photos", "Protocol", *SHOWN, "mAP", "Words"], headline(name, split, fitted))
        print_table(
            ["Model", "k", "Leave-one-out balanced", "word_f1", "micro_f1", "mAP"],
            ablation(Split.described(folder, ["grid"]), split),
        )
        print(f"Calibration error: {calibration_error(split, fitted):.3f}\n")
        print_table(
            ["Precision asked", "Recall promised", "Precision", "Recall", "Recall attainable"],
            (at_precision(split, fitted, wanted) for wanted in (0.7, 0.8, 0.9, 0.95)),
        )
        sizes = sorted({min(size, len(split.X)) for size in SIZES})
        print_table(
            ["Photos", "word_f1", "word_f1, r1", "micro_f1", "micro_f1, r1"],
            ([size, *with_few_photos(split, size)] for size in sizes),
        )


if __name__ == "__main__":
    main()
