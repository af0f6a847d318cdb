"""How many of audit's first findings are real, beside cleanlab's.

    python benches/audit.py [--features NAME]

A twentieth of the entries in the label matrix of the scenes' training photos are flipped. cleanlab
gets the same vectors, through cross-validated logistic regression with its best penalty.
"""

import argparse

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

import kintag
from harness import data_folder, print_table
from kintag.annotator import trainer_of
from kintag.data.examples import Examples
from kintag.evaluation.audit import doubts
from kintag.evaluation.extracted_set import ExtractedSet

FLIPPED, FIRST, DRAWS, FOLDS = 0.05, 100, 5, 10


def by_kintag(X: np.ndarray, noisy: np.ndarray) -> list[tuple[int, int]]:
    keywords = [list(map(str, np.flatnonzero(row))) for row in noisy]
    trainer = trainer_of(kintag.Annotator(metric="cosine"))
    training = trainer.training_set(Examples.checked(X, keywords, map(str, range(len(X)))))
    found = doubts(trainer, ExtractedSet.of(training, ()), training.folds(FOLDS), FIRST)
    return [(int(doubt.id), int(doubt.word)) for doubt in found]


def by_cleanlab(X: np.ndarray, noisy: np.ndarray) -> list[tuple[int, int]]:
    """Its multi-label scores are these, word by word, before they are pooled for each photo."""
    from cleanlab.rank import get_label_quality_scores

    rows = np.flatnonzero(noisy.any(axis=1))
    X, quality = StandardScaler().fit_transform(X[rows]), []
    for given in noisy[rows].T.astype(int):
        models = (LogisticRegression(C=C, max_iter=300) for C in (0.0003, 0.001, 0.003, 0.01))
        tried = (cross_val_predict(it, X, given, cv=FOLDS, method="predict_proba") for it in models)
        chances = min(tried, key=lambda chances: log_loss(given, chances))
        quality.append(get_label_quality_scores(given, chances))
    words, places = np.unravel_index(np.argsort(quality, axis=None)[:FIRST], np.shape(quality))
    return list(zip(rows[places], words, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", default="siglip")
    parser.add_argument("--no-peers", action="store_true", help="measure kintag alone")
    arguments = parser.parse_args()
    finders = {"kintag audit": by_kintag}
    if not arguments.no_peers:
        finders["cleanlab"] = by_cleanlab
    photos = kintag.read_collection(data_folder() / "scenes" / "train.csv")
    X = kintag.extract(photos.images, arguments.features, cache=True)
    truth = np.array([[word in words for word in photos.words] for words in photos.keywords])
    flips = [np.random.default_rng(seed).random(truth.shape) < FLIPPED for seed in range(DRAWS)]
    rows = []
    for name, find in finders.items():
        real = [sum(flipped[at] for at in find(X, truth ^ flipped)) for flipped in flips]
        rows.append((name, np.mean(real) / FIRST, min(real) / FIRST, max(real) / FIRST))
    print_table(["Finder", f"Real among the first {FIRST}", "Least", "Most"], rows)


if __name__ == "__main__":
    main()
