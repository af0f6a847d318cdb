"""Accuracy by the number of tagged photos, on SigLIP's vectors, with and without the words' text.

    python benches/few_examples.py [corel5k] [scenes] [--plot docs/figures/few-examples.png]

Each figure is on the test photos, and is the mean of five draws from the training photos. kintag
tunes on the draw alone. Peers get the setting and the threshold that are best on the test photos.
"""

import argparse
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import kintag
from harness import data_folder, print_table
from kintag import metrics
from kintag.arrays import Doubles, Integers, thread_count, unit_rows
from kintag.decision.selection import Selection
from kintag.features.base import Runtime
from kintag.features.encoders import Encoder
from kintag.features.zero_shot import Reading, ZeroShot
from kintag.methods.auto.names import Names
from kintag.methods.patsi.scorer import NeighbourScorer
from kintag.optimize import best_threshold
from splits import DEFAULT, Split

SIZES, DRAWS = (0, 30, 100, 300, 1000), 5
FIGURES = ("word_f1", "micro_f1", "mean_average_precision")
OURS = ("kintag, word list", "kintag", "kintag, names shuffled", "kintag, no text")
PEERS = ("kernel adapter", "logistic regression", "zero-shot")

Curves = dict[str, dict[int, Doubles]]


def load(name: str) -> Split:
    """Corel5k's vectors are ready. Those of other photos are computed once, and cached."""
    folder = data_folder() / name
    if (folder / "siglip-base.npy").exists():
        return Split.embedded(folder, "siglip-base")
    train, test = (kintag.read_collection(folder / f"{part}.csv") for part in ("train", "test"))
    X, test_X = (kintag.extract(part.images, "siglip", cache=True) for part in (train, test))
    return Split._of([("cosine", X.shape[1], None)], X, train.keywords, test_X, test.keywords)


def ours(split: Split, reading: Reading, method: str, seed: int) -> list[float]:
    """As `Annotator.fit` does after encoding. Unless listed, only the draw's words are known."""
    listed, threads = method == "kintag, word list", thread_count(None)
    known = (split.labels.column_counts() > 0) | listed
    labels, words = split.labels.with_columns(known), np.flatnonzero(known)
    read = np.random.default_rng(seed).permutation(words) if "shuffled" in method else words
    subjects = tuple(reading.subjects[at] for at in read)
    reading = replace(reading, subjects=subjects, directions=reading.directions[read])
    names = None if "no text" in method else Names.untested(reading, 0, np.full(len(words), listed))
    problem = split.X, split.spaces, labels, DEFAULT
    if names and not len(labels):
        scorer, decision = NeighbourScorer.untuned(*problem, names)
    else:
        scorer, decision = NeighbourScorer.fit(*problem, threads=threads, names=names)
    found = decision.weigh(scorer.evidence(split.test_X, threads=threads))
    chosen, chances = (
        replace(each, indices=words[each.indices].astype(np.int32), n_columns=len(known))
        for each in (Selection(labels.column_counts()).labels(found), found.chances)
    )
    figures = metrics.evaluate(split.test_labels, chosen, chances)
    return [figures[key] for key in FIGURES]


def peer_scores(split: Split, reading: Reading, method: str) -> Iterator[Doubles]:
    """The test photos' scores under each of a peer's settings."""
    X, test_X, Y = unit_rows(split.X), unit_rows(split.test_X), split.labels.to_dense()
    prior, test_prior = (ZeroShot(reading).chances(each) for each in (X, test_X))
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


def peer(split: Split, reading: Reading, method: str) -> list[float]:
    """The figures of its best setting, at its best threshold."""
    tried = []
    for scores in peer_scores(split, reading, method):
        cut = best_threshold(scores, split.test_labels, "balanced").threshold
        figures = metrics.evaluate(split.test_labels, scores > cut, scores)
        tried.append([figures[key] for key in FIGURES])
    return max(tried, key=sum)


def draws(photos: int, size: int) -> list[Integers]:
    """Seeded choices of training rows. There is only one way to take none, or all."""
    seeds = range(DRAWS if 0 < size < photos else 1)
    return [np.sort(np.random.default_rng(seed).permutation(photos)[:size]) for seed in seeds]


def measure(name: str, curves: Curves) -> Iterator[list[object]]:
    """A row for each number of photos and method, which also goes into `curves`."""
    split = load(name)
    reading = Reading.of(split.words, Encoder.named("siglip", Runtime(cache=True)))
    for size, method in itertools.product((*SIZES, len(split.X)), (*OURS, *PEERS)):
        if size or method in ("kintag, word list", "zero-shot"):
            drawn = enumerate(map(split.trained_on, draws(len(split.X), size)))
            figures = [
                ours(each, reading, method, seed) if method in OURS else peer(each, reading, method)
                for seed, each in drawn
                if not seed or method != "zero-shot"
            ]
            curves.setdefault(method, {})[size] = np.mean(figures, axis=0)
            yield [name, size, method, *curves[method][size].tolist()]


def plot(collections: dict[str, Curves], path: Path) -> None:
    """A row of panels for each collection."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 0.6 + 3.2 * len(collections)), layout="constrained")
    panels = figure.subplots(len(collections), len(FIGURES), squeeze=False)
    for (name, curves), row in zip(collections.items(), panels, strict=True):
        sizes = list(curves["zero-shot"])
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
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    collections: dict[str, Curves] = {name: {} for name in arguments.collections}
    rows = itertools.chain.from_iterable(itertools.starmap(measure, collections.items()))
    print_table(["Photos", "Tagged", "Method", "word_f1", "micro_f1", "mAP"], rows)
    if arguments.plot:
        plot(collections, arguments.plot)


if __name__ == "__main__":
    main()
