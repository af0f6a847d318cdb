"""Accuracy by the number of tagged photos, on SigLIP's vectors, with and without the words' text.

    python benches/few_examples.py [corel5k] [scenes] [--plot docs/figures/few-examples.png]

Each figure is on the test photos, and is the mean of five draws from the training photos. kintag
tunes on the draw alone. Peers get the setting and the threshold that are best on the test photos.
"""

import argparse
import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import kintag
from harness import data_folder, print_table
from kintag import metrics
from kintag.arrays import Doubles, Floats, Integers, unit_rows
from kintag.optimize import best_threshold
from splits import Split, as_matrix

SIZES, DRAWS = (0, 30, 100, 300, 1000), 5
FIGURES = ("word_f1", "micro_f1", "mean_average_precision")
OURS = ("kintag, word list", "kintag", "kintag, names shuffled", "kintag, no text")
PEERS = ("kernel adapter", "logistic regression", "zero-shot")
SIGLIP = {"features": "siglip", "cache": True}

Curves = dict[str, dict[int, Doubles]]


class ZeroShot(NamedTuple):
    """The chances of a model of the word list alone, on the training and test photos."""

    words: list[str]
    train: Floats
    test: Floats


def load(name: str) -> Split:
    """Corel5k's vectors are ready. Those of other photos are computed once, and cached."""
    folder = data_folder() / name
    if (folder / "siglip-base.npy").exists():
        return Split.embedded(folder, "siglip-base")
    return Split.encoded(folder, "siglip")


def with_shuffled_names(split: Split, seed: int) -> Split:
    """Each word of the training photos goes by the name of another."""
    words = sorted({word for row in split.keywords for word in row})
    names = dict(zip(words, np.random.default_rng(seed).permutation(words).tolist(), strict=True))
    keywords, test_keywords = (
        [[names.get(word, word) for word in row] for row in rows]
        for rows in (split.keywords, split.test_keywords)
    )
    return replace(split, keywords=keywords, test_keywords=test_keywords)


def ours(split: Split, words: list[str], method: str, seed: int) -> list[float]:
    """Unless all `words` are listed, only those of the draw are known."""
    if method != "kintag, no text":
        split = replace(split, options=SIGLIP)
    if method == "kintag, names shuffled":
        split = with_shuffled_names(split, seed)
    figures = split.figures(split.fit(words if method == "kintag, word list" else ()))
    return [figures[key] for key in FIGURES]


def peer_scores(split: Split, zero_shot: ZeroShot, method: str) -> Iterator[Doubles]:
    """The test photos' scores under each of a peer's settings."""
    X, test_X = unit_rows(split.X), unit_rows(split.test_X)
    Y, prior, test_prior = (
        as_matrix(split.keywords, zero_shot.words),
        zero_shot.train,
        zero_shot.test,
    )
    if method == "zero-shot":
        yield test_prior
    elif method == "kernel adapter":  # Kernel ridge regression on what zero-shot gets wrong.
        apart, test_apart = 1 - X @ X.T, 1 - test_X @ X.T
        for rate, penalty in ((1, 0.05), (2, 0.15), (4, 0.5)):
            scale = -rate / apart.mean()
            system = np.exp(scale * apart) + penalty * np.eye(len(X), dtype=np.float32)
            weights = np.linalg.solve(system, (Y - prior).astype(np.float32))
            yield test_prior + np.exp(scale * test_apart) @ weights
    else:  # With no hidden layer, this is one regression for each word, all fitted at once.
        centre, spread = X.mean(axis=0), X.std(axis=0).mean()
        for penalty in (3, 30):
            model = MLPClassifier((), solver="lbfgs", alpha=penalty, max_iter=60, random_state=0)
            model.fit((X - centre) / spread, Y)
            yield model.predict_proba((test_X - centre) / spread) * Y.any(axis=0)


def peer(split: Split, zero_shot: ZeroShot, method: str) -> list[float]:
    """The figures of its best setting, at its best threshold."""
    truth, tried = as_matrix(split.test_keywords, zero_shot.words), []
    for scores in peer_scores(split, zero_shot, method):
        cut = best_threshold(scores, truth, "balanced").threshold
        figures = metrics.evaluate(truth, scores > cut, scores)
        tried.append([figures[key] for key in FIGURES])
    return max(tried, key=sum)


def draws(photos: int, size: int) -> list[Integers]:
    """Seeded choices of training rows. There is only one way to take none, or all."""
    seeds = range(DRAWS if 0 < size < photos else 1)
    return [np.sort(np.random.default_rng(seed).permutation(photos)[:size]) for seed in seeds]


def measure(name: str, methods: Sequence[str], curves: Curves) -> Iterator[list[object]]:
    """A row for each number of photos and method, which also goes into `curves`."""
    split = load(name)
    listed = kintag.Annotator(**SIGLIP).fit(words=split.words)
    zero_shot = ZeroShot(listed.words, *map(listed.predict_proba, (split.X, split.test_X)))

    def one_draw(method: str, seed: int, rows: Integers) -> list[float]:
        if method in OURS:
            return ours(split.trained_on(rows), listed.words, method, seed)
        return peer(split.trained_on(rows), zero_shot._replace(train=zero_shot.train[rows]), method)

    for size, method in itertools.product((*SIZES, len(split.X)), methods):
        if size or method in ("kintag, word list", "zero-shot"):
            drawn = draws(len(split.X), 0 if method == "zero-shot" else size)
            figures = [one_draw(method, seed, rows) for seed, rows in enumerate(drawn)]
            curves.setdefault(method, {})[size] = np.mean(figures, axis=0)
            yield [name, size, method, *curves[method][size].tolist()]


def plot(collections: dict[str, Curves], path: Path) -> None:
    """A row of panels for each collection."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 0.6 + 3.2 * len(collections)), layout="constrained")
    panels = figure.subplots(len(collections), len(FIGURES), squeeze=False)
    for (name, curves), row in zip(collections.items(), panels, strict=True):
        sizes = list(curves["kintag, word list"])
        for (at, panel), method in itertools.product(enumerate(row), curves):
            if "shuffled" not in method:
                places = [sizes.index(size) for size in curves[method]]
                values = [figures[at] for figures in curves[method].values()]
                style = "o-" if method in OURS else ".--"
                panel.plot(places, values, style, label=method, markersize=4)
                panel.set_xticks(range(len(sizes)), [f"{size:,}" for size in sizes])
                panel.set(title=f"{name}: {FIGURES[at]}", xlabel="tagged photos")
                panel.grid(True, alpha=0.3)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(path, dpi=90)


def main() -> None:
    """Print the table, and plot it if asked."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=["corel5k", "scenes"])
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--no-peers", action="store_true", help="measure kintag alone")
    arguments = parser.parse_args()
    methods = OURS if arguments.no_peers else (*OURS, *PEERS)
    warnings.simplefilter("ignore", ConvergenceWarning)
    collections: dict[str, Curves] = {name: {} for name in arguments.collections}
    rows = (row for name, curves in collections.items() for row in measure(name, methods, curves))
    print_table(["Photos", "Tagged", "Method", "word_f1", "micro_f1", "mAP"], rows)
    if arguments.plot:
        plot(collections, arguments.plot)


if __name__ == "__main__":
    main()
