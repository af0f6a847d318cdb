"""Training and test sets as ready vectors, on which benchmarks fit the annotator that users get."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

import kintag
from kintag.arrays import Flags, Floats, Integers

Keywords = list[list[str]]


@dataclass(frozen=True)
class Split:
    """The tagged rows of a folder's train.csv and test.csv.

    Attributes:
        options: Those that tell an `Annotator` what the vectors are.
        ids: Of the training photos, if their folders are to count as trips.
    """

    options: dict[str, Any]
    X: Floats
    keywords: Keywords
    test_X: Floats
    test_keywords: Keywords
    ids: list[str] | None = None

    @classmethod
    def described(cls, folder: Path, descriptors: Sequence[str]) -> Self:
        """The photos under these descriptors, each with its natural metric."""
        train, test = _collections(folder)
        features = list(descriptors)
        X, test_X = (kintag.extract(each.images, features) for each in (train, test))
        split = cls({"features": features}, X, train.keywords, test_X, test.keywords, train.ids)
        return split.trained_on(np.argsort(train.ids))  # The order that photos are trained in.

    @classmethod
    def encoded(cls, folder: Path, encoder: str) -> Self:
        """The photos' vectors, which are computed once and cached. No text is read."""
        train, test = _collections(folder)
        X, test_X = (kintag.extract(each.images, encoder, cache=True) for each in (train, test))
        return cls({"metric": "cosine"}, X, train.keywords, test_X, test.keywords)

    @classmethod
    def embedded(cls, folder: Path, encoder: str) -> Self:
        """The folder's ready vectors, with a row for each line of its tables. No text is read."""
        train, test = (_keywords(folder / f"{name}.csv") for name in ("train", "test"))
        X, test_X = np.split(np.load(folder / f"{encoder}.npy").astype(np.float32), [len(train)])
        split = cls({"metric": "cosine"}, X, train, test_X, test)
        return split.trained_on(np.flatnonzero([len(words) for words in train]))

    @property
    def words(self) -> list[str]:
        """Those of the training and test photos, in alphabetical order."""
        return sorted({word for words in self.keywords + self.test_keywords for word in words})

    def trained_on(self, rows: Integers) -> Self:
        """With only these training rows."""
        ids = self.ids and [self.ids[row] for row in rows]
        return replace(self, X=self.X[rows], keywords=[self.keywords[row] for row in rows], ids=ids)

    def fit(self, words: Sequence[str] = (), **options: Any) -> kintag.Annotator:
        """Train on the training rows and a list of `words`. The options are an annotator's."""
        annotator = kintag.Annotator(**self.options, **options)
        return annotator.fit(self.X, self.keywords, self.ids, words=words)

    def figures(self, annotator: kintag.Annotator, **options: Any) -> dict[str, Any]:
        """What `kintag evaluate` reports for the test rows. The options are those of `predict`."""
        given = annotator.predict(self.test_X, **options)
        chances = annotator.predict_proba(self.test_X)
        return kintag.metrics.evaluate(self.test_keywords, given, chances, words=annotator.words)


def as_matrix(keywords: Keywords, words: Sequence[str]) -> Flags:
    """Photos by `words`: whether each photo has each word."""
    return np.array([[word in row for word in words] for row in keywords], bool)


def _collections(folder: Path) -> list[kintag.Collection]:
    return [kintag.read_collection(folder / f"{name}.csv") for name in ("train", "test")]


def _keywords(table: Path) -> Keywords:
    cells = (line.partition(",")[2] for line in table.read_text().splitlines()[1:])
    return [cell.split(";") if cell else [] for cell in cells]
