"""The accuracy of the default annotator on Corel5k and the scenes, and where it comes from.

Everything is tuned on training photos, and judged on the standard test photos.
"""

import argparse
from collections.abc import Iterator

import numpy as np

from harness import data_folder, print_setting, print_table
from kintag import PATSI, Annotator
from kintag.features.descriptors import DEFAULT_DESCRIPTORS
from splits import Split, as_matrix

SHOWN = ("word_precision", "word_recall", "word_f1", "words_recalled", "micro_f1")
SIZES = (50, 100, 300, 1000, 2000, 4500)
DRAWS = 3


def headline(name: str, split: Split, default: Annotator) -> Iterator[list[object]]:
    """The default model's figures, with variable length and, given many words, the top 5."""
    protocols = {"variable length": split.figures(default)}
    if len(split.words) > 5:
        protocols["top 5"] = split.figures(split.fit(top=5))
        for objective in ("balanced", "word_f1"):
            tuned = split.fit(objective=objective, top=5)
            protocols[f"top 5, tuned for {objective}"] = split.figures(tuned)
    for protocol, figures in protocols.items():
        keys = (*SHOWN, "mean_average_precision", "mean_length")
        yield [name, protocol, *(figures[key] for key in keys)]


def ablation(grid: Split, split: Split) -> Iterator[list[object]]:
    """From the paper's model to the default, one addition at a time."""
    steps = {
        "`grid`, r1": (grid, "patsi"),
        "Default descriptors, equal weights": (split, "patsi"),
        "Kriging": (split, PATSI(transfer="kriging")),
        "Learned weights": (split, PATSI(transfer="kriging", learn_weights=True)),
        "Rare words": (split, PATSI(transfer="kriging", learn_weights=True, rare_words=True)),
        "Discriminants, and withholding (the default)": (split, "auto"),
    }
    for name, (features, method) in steps.items():
        annotator = features.fit(method=method, objective="balanced")
        figures, held_out = features.figures(annotator), annotator.model.decision.performance
        keys = ("word_f1", "micro_f1", "mean_average_precision")
        yield [name, annotator.info()["k"], held_out.score, *(figures[key] for key in keys)]


def calibration_error(split: Split, annotator: Annotator) -> float:
    """Among predicted words in ten bins of equal count, the mean gap from chance to hit rate."""
    given = as_matrix(annotator.predict(split.test_X), annotator.words)
    chance = annotator.predict_proba(split.test_X)[given]
    right = as_matrix(split.test_keywords, annotator.words)[given]
    bins = np.array_split(np.argsort(chance), 10)
    return float(np.mean([abs(chance[each].mean() - right[each].mean()) for each in bins]))


def at_precision(split: Split, annotator: Annotator, wanted: float) -> list[object]:
    """What is promised, what the test photos get, and the most recall that any cut gives them."""
    promised = annotator.model.decision.summary(wanted)["expected_recall"]
    figures = split.figures(annotator, min_precision=wanted)
    likeliest = np.argsort(-annotator.predict_proba(split.test_X), axis=None)
    hits = np.cumsum(as_matrix(split.test_keywords, annotator.words).ravel()[likeliest])
    most = hits[hits >= wanted * np.arange(1, len(hits) + 1)].max(initial=0)
    attainable = most / sum(map(len, split.test_keywords))
    return [wanted, promised, figures["micro_precision"], figures["micro_recall"], attainable]


def with_few_photos(split: Split, size: int, methods: list[str]) -> list[float]:
    """word_f1 and micro_f1, each of every method, as means over seeded draws of photos."""
    draws = []
    for seed in range(DRAWS if size < len(split.X) else 1):
        smaller = split.trained_on(
            np.sort(np.random.default_rng(seed).permutation(len(split.X))[:size])
        )
        results = [smaller.figures(smaller.fit(method=method)) for method in methods]
        draws.append([figures[key] for key in ("word_f1", "micro_f1") for figures in results])
    return list(np.mean(draws, axis=0))


def main() -> None:
    """Print the tables for each collection."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="measure auto alone")
    no_peers = parser.parse_args().no_peers
    methods = ["auto"] if no_peers else ["auto", "patsi"]
    print_setting()
    for name in ("corel5k", "scenes"):
        folder = data_folder() / name
        split = Split.described(folder, DEFAULT_DESCRIPTORS)
        default = split.fit()
        print_table(["Photos", "Protocol", *SHOWN, "mAP", "Words"], headline(name, split, default))
        if not no_peers:
            print_table(
                ["Model", "k", "Leave-one-out balanced", "word_f1", "micro_f1", "mAP"],
                ablation(Split.described(folder, ["grid"]), split),
            )
        print(f"Calibration error: {calibration_error(split, default):.3f}\n")
        print_table(
            ["Precision asked", "Recall promised", "Precision", "Recall", "Recall attainable"],
            (at_precision(split, default, wanted) for wanted in (0.7, 0.8, 0.9, 0.95)),
        )
        sizes = sorted({min(size, len(split.X)) for size in SIZES})
        print_table(
            ["Photos", *(f"{key}, {it}" for key in ("word_f1", "micro_f1") for it in methods)],
            ([size, *with_few_photos(split, size, methods)] for size in sizes),
        )


if __name__ == "__main__":
    main()
