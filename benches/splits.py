"""Training and test sets as vectors, and how the accuracy benchmarks judge a scorer on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

import kintag
from kintag import metrics
from kintag.arrays import Doubles, Floats, Integers, thread_count
from kintag.data.folds import outings
from kintag.data.vocabulary import Vocabulary
from kintag.decision.evidence import Candidates
from kintag.decision.performance import Performance
from kintag.decision.screening import Origins
from kintag.decision.selection import Selection
from kintag.features.descriptors import DESCRIPTORS
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.patsi.scorer import NeighbourScorer
from kintag.sparse import SparseRows

DEFAULT = NeighbourSettings(
    "kriging", rare_words=True, learn_weights=True, by_word=True, trend=True
)
"""What `Annotator()` tunes with."""


class Fitted(NamedTuple):
    """What tuning chose and expects, and the candidates of the test rows."""

    k: int
    performance: Performance
    found: Candidates


@dataclass(frozen=True)
class Split:
    """The tagged rows of a folder's train.csv and test.csv."""

    words: Sequence[str]
    spaces: Sequence[SpaceLayout]
    X: Floats
    labels: SparseRows
    test_X: Floats
    test_labels: SparseRows
    outings: Integers | None = None

    @classmethod
    def described(cls, folder: Path, descriptors: Sequence[str]) -> Self:
        """The photos under these descriptors, each with its natural metric."""
        train, test = (kintag.read_collection(folder / f"{name}.csv") for name in ("train", "test"))
        X, test_X = (kintag.extract(each.images, list(descriptors)) for each in (train, test))
        spaces = [
            (DESCRIPTORS[name].metric, DESCRIPTORS[name].length, None) for name in descriptors
        ]
        split = cls._of(spaces, X, train.keywords, test_X, test.keywords)
        split = replace(split, outings=outings(train.ids, _undated(len(X))))
        return split.trained_on(np.argsort(train.ids))  # The order that an annotator trains in.

    @classmethod
    def embedded(cls, folder: Path, encoder: str) -> Self:
        """The folder's ready embeddings, which have a row for each line of the two files."""
        train, test = (_keywords(folder / f"{name}.csv") for name in ("train", "test"))
        X, test_X = np.split(np.load(folder / f"{encoder}.npy").astype(np.float32), [len(train)])
        split = cls._of([("cosine", X.shape[1], None)], X, train, test_X, test)
        return split.trained_on(np.flatnonzero(split.labels.lengths()))

    @classmethod
    def _of(
        cls,
        spaces: Sequence[SpaceLayout],
        X: Floats,
        keywords: list[list[str]],
        test_X: Floats,
        test_keywords: list[list[str]],
    ) -> Self:
        vocabulary = Vocabulary().extended(keywords + test_keywords)
        labels, test_labels = vocabulary.labels(keywords), vocabulary.labels(test_keywords)
        return cls(vocabulary.words, spaces, X, labels, test_X, test_labels)

    def trained_on(self, rows: Integers) -> Self:
        """With only these training rows."""
        folders = None if self.outings is None else self.outings[rows]
        return replace(self, X=self.X[rows], labels=self.labels.take(rows), outings=folders)

    def fit(self, settings: NeighbourSettings) -> Fitted:
        """Tune on the training rows, and score the test rows."""
        threads, origins = thread_count(None), None
        if self.outings is not None:
            origins = Origins(self.words, _undated(len(self.X)), self.outings, may_keep=False)
        scorer, decision = NeighbourScorer.fit(
            self.X, self.spaces, self.labels, settings, threads=threads, origins=origins
        )
        found = decision.weigh(scorer.evidence(self.test_X, threads=threads))
        return Fitted(scorer.k, decision.performance, found)

    def figures(self, fitted: Fitted, top: int | None = None, **rules: Any) -> dict[str, Any]:
        """What `kintag evaluate` reports for the test rows."""
        chosen = Selection(self.labels.column_counts(), top, **rules).labels(fitted.found)
        return metrics.evaluate(self.test_labels, chosen, fitted.found.chances)


def _undated(photos: int) -> Doubles:
    return np.full((photos, 3), np.nan)


def _keywords(table: Path) -> list[list[str]]:
    cells = (line.partition(",")[2] for line in table.read_text().splitlines()[1:])
    return [cell.split(";") if cell else [] for cell in cells]
