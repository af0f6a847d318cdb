"""Tables 1 and 2 of Vella and Lee (2007) on Corel's categories, beside the published figures.

python benches/visual_terms.py [--classes 5 20 50] [--threads N] [--memory]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import kintag
from harness import data_folder, print_setting, print_table
from kintag import fusion, metrics
from kintag.arrays import Doubles, Integers

FEATURES = {"colour": "rgb", "texture": "gabor"}

# In per cent, for 5, 20 and 50 classes.
PUBLISHED_DET_ERROR = {
    "colour": (7.67, 31.17, 36.12),
    "texture": (11.77, 35.14, 42.85),
    "weighted sum": (3.80, 31.78, 38.26),
    "higher-level classifier": (3.80, 33.08, 38.57),
    "tree": (7.52, 38.62, 41.94),
}
PUBLISHED_MISSES = {
    "colour": (0.0, 22.86, 31.80),
    "texture": (0.0, 27.38, 49.04),
    "weighted sum": (0.0, 21.79, 36.60),
    "higher-level classifier": (0.0, 22.94, 40.40),
}
SIZES = (5, 20, 50)


@dataclass(frozen=True)
class Photos:
    """The photos of the first categories in string order."""

    images: list[Path]
    classes: Integers

    @classmethod
    def of(cls, part: str, n_classes: int) -> Self:
        collection = kintag.read_collection(data_folder() / "corel5k" / f"categories-{part}.csv")
        classes = np.unique([words[0] for words in collection.keywords], return_inverse=True)[1]
        rows = np.flatnonzero(classes < n_classes)
        return cls([collection.images[row] for row in rows], classes[rows])


@dataclass(frozen=True)
class Result:
    """A fitted scorer's scores, and the processor time of fitting it."""

    name: str
    train: Doubles
    test: Doubles
    seconds: float

    @classmethod
    def of(cls, name: str, estimator: Any, X: Any, y: Integers, train: Any, test: Any) -> Self:
        started = time.process_time()
        estimator.fit(X, y)
        seconds = time.process_time() - started
        score = getattr(estimator, "decision_function", None) or estimator.predict_proba
        return cls(name, score(train), score(test), seconds)


def results(train: Photos, test: Photos, threads: int | None) -> Iterator[Result]:
    """Each feature alone, and then their fusions."""
    y, scorers, alone = train.classes, [], []
    for name, block_feature in FEATURES.items():
        terms = kintag.VisualTerms(block_feature, threads=threads)
        X, test_X = terms.fit_transform(train.images), terms.transform(test.images)
        mfom, start = kintag.MFoM(threads=threads), kintag.MFoM(epochs=0, threads=threads)
        scorers.append((mfom, X))
        alone.append(Result.of(name, mfom, X, y, X, test_X))
        yield alone[-1]
        yield Result.of(f"{name}, starting point", start, X, y, X, test_X)
        svm = LinearSVC(C=best_penalty(X, y), random_state=0)
        yield Result.of(f"{name}, LinearSVC", svm, X, y, X, test_X)

    held_out = fusion.out_of_fold(scorers, y, threads=threads)
    scores = np.hstack([each.train for each in alone]), np.hstack([each.test for each in alone])
    one_tree = DecisionTreeClassifier(criterion="entropy", ccp_alpha=10 / len(y), random_state=0)
    for name, fuser in {
        "weighted sum": fusion.WeightedSum(threads=threads),
        "sum with equal weights": fusion.WeightedSum("equal", threads=threads),
        "higher-level classifier": fusion.Stacked(threads=threads),
        "tree": fusion.Tree(threads=threads),
        "tree with a class at each leaf": one_tree,
    }.items():
        yield Result.of(name, fuser, held_out, y, *scores)


def best_penalty(X: Any, y: Integers) -> float:
    """LinearSVC's C, chosen on a third of the training photos. This is not timed."""
    seen = np.arange(len(y)) % 3 > 0

    def accuracy(penalty: float) -> float:
        svm = LinearSVC(C=penalty, random_state=0).fit(X[seen], y[seen])
        return float(svm.score(X[~seen], y[~seen]))

    return max((0.03, 0.1, 0.3, 1.0), key=accuracy)


def error_rates(scores: Doubles, classes: Integers, top: int) -> tuple[float, float]:
    """The mean false-positive and false-negative rates, in per cent, of the `top` best classes."""
    chosen = np.argsort(np.argsort(-scores, kind="stable")) < top
    words = metrics.per_word(np.eye(scores.shape[1])[classes], chosen)
    return 100 * float(words.false_positive_rate.mean()), 100 * float(1 - words.recall.mean())


def print_tables(n_classes: int, threads: int | None) -> None:
    train, test = Photos.of("train", n_classes), Photos.of("test", n_classes)

    def published(table: dict[str, tuple[float, float, float]], name: str) -> float | None:
        return table[name][SIZES.index(n_classes)] if name in table else None

    def row(result: Result) -> list[str]:
        figures = [
            sum(error_rates(result.train, train.classes, 1)) / 2,
            sum(error_rates(result.test, test.classes, 1)) / 2,
            published(PUBLISHED_DET_ERROR, result.name),
            *error_rates(result.test, test.classes, 5),
            published(PUBLISHED_MISSES, result.name),
            result.seconds,
        ]
        return [result.name, *("" if figure is None else f"{figure:.2f}" for figure in figures)]

    header = [f"{n_classes} classes", "DetE train", "DetE test", "paper", "FP of 5", "FN of 5"]
    print_table([*header, "paper", "CPU s"], map(row, results(train, test, threads)))


def print_memory() -> None:
    """Train the 50-class model through the command line, in a process of its own."""
    source = data_folder() / "corel5k" / "categories-train.csv"
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "categories.kintag"
        command = ["train", str(source), "-o", str(model), "--method", "mfom"]
        subprocess.run([sys.executable, "-m", "kintag", *command], check=True, capture_output=True)
        size = model.stat().st_size
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures = [round(peak / 1e6), f"{used.ru_utime + used.ru_stime:.1f}", f"{size / 1e6:.1f}"]
    print_table(["", "peak MB", "CPU s", "model MB"], [["train --method mfom", *figures]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, nargs="*", choices=SIZES, default=SIZES)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--memory", action="store_true", help="also measure kintag train")
    arguments = parser.parse_args()
    print_setting("scikit-learn")
    if arguments.memory:  # First, since a child's peak starts from its parent's.
        print_memory()
    for n_classes in arguments.classes:
        print_tables(n_classes, arguments.threads)


if __name__ == "__main__":
    main()
