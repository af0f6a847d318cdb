"""Every figure, as a function of how often each photo counts. The bootstrap varies that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kintag.arrays import Bytes, Doubles, Integers
from kintag.metrics.ranking import Ranking
from kintag.sparse import SparseRows

_LABEL_RANKING_FIGURES = (
    "ranking_loss", "coverage_error", "one_error", "label_ranking_average_precision",
    "precision_at_1", "precision_at_3", "precision_at_5",
)  # fmt: skip
FIGURES = (
    "word_precision", "word_recall", "word_f1", "words_recalled", "micro_precision",
    "micro_recall", "micro_f1", "image_f1", "mean_average_precision", "det_error", "mean_length",
    "macro_f1", "hamming_loss", "subset_accuracy", *_LABEL_RANKING_FIGURES,
)  # fmt: skip
LOSSES = ("det_error", "hamming_loss", "ranking_loss", "coverage_error", "one_error")
"""The figures for which lower is better."""


def rate(part: ArrayLike, whole: ArrayLike) -> Doubles:
    """`part / whole`, or 0 where `whole` is 0."""
    rates: Doubles = np.divide(part, np.where(whole, whole, np.inf))
    return rates


@dataclass(frozen=True, eq=False)
class WordTable:
    """Counts and rates for each word. Every array has the shape (words,).

    Attributes:
        true: Photos that have the word.
        predicted: Photos that were given it.
        correct: Photos that have it and were given it.
        average_precision: Over the photos ranked by score; None if there were no scores.
        words: The words, if the input named them.

    Examples:
        >>> table = kintag.metrics.per_word([["sky"], ["sea"]], [["sky"], ["sky"]])
        >>> table.words, table.true.tolist(), table.predicted.tolist()
        (['sea', 'sky'], [1, 1], [0, 2])
    """

    true: Integers
    predicted: Integers
    correct: Integers
    precision: Doubles
    recall: Doubles
    f1: Doubles
    false_positive_rate: Doubles
    average_precision: Doubles | None
    words: list[str] | None = None


class _WordCounts(NamedTuple):
    """Each of shape (samples, words): the photos that have the word, were given it, and both."""

    true: Doubles
    predicted: Doubles
    correct: Doubles


class Tally:
    """The truth, the predictions and perhaps the scores of some photos, each (photos, words).

    Args:
        missing: The score of a pair that has no entry in sparse `scores`.
    """

    def __init__(
        self,
        truth: SparseRows,
        predicted: SparseRows,
        scores: SparseRows | Doubles | None,
        missing: float = -np.inf,
        *,
        threads: int,
    ) -> None:
        self.n_photos, self.n_words = truth.shape
        self._truth = truth
        self._predicted = predicted
        self._correct = predicted.where(predicted.found_in(truth))
        self._ranking = None
        if scores is not None:
            self._ranking = Ranking(truth, scores, missing, threads)

    def figures(self) -> dict[str, Any]:
        """With every photo counted once, as JSON values. Those that lack their scores are None."""
        figures = dict.fromkeys(FIGURES)
        for name, values in self.weighted_figures(self._each_photo_once()).items():
            figures[name] = values.item()
        return figures

    def word_table(self, words: list[str] | None = None) -> WordTable:
        """Each word's counts and rates, with every photo counted once."""
        once = self._each_photo_once()
        true, predicted, correct = (counts[0].astype(np.int64) for counts in self._counts(once))
        average_precision = None
        if self._ranking:
            average_precision = self._ranking.average_precision(once)[0]
        return WordTable(
            true=true,
            predicted=predicted,
            correct=correct,
            precision=rate(correct, predicted),
            recall=rate(correct, true),
            f1=rate(2 * correct, true + predicted),
            false_positive_rate=rate(predicted - correct, self.n_photos - true),
            average_precision=average_precision,
            words=words,
        )

    def weighted_figures(
        self, weights: Bytes, names: Sequence[str] = FIGURES
    ) -> dict[str, NDArray[Any]]:
        """The value in each sample of each of `names` that there is input for.

        Args:
            weights: Of shape (samples, photos): how often each photo counts in each sample.
        """
        counts = self._counts(weights)
        photos = weights.sum(axis=1)
        figures = self._figures_from_counts(counts, photos)
        if self._ranking and "mean_average_precision" in names:
            by_word = self._ranking.average_precision(weights)
            figures["mean_average_precision"] = _mean_over_true_words(by_word, counts)

        by_photo = self._photo_figures
        if self._ranking and not set(names).isdisjoint(_LABEL_RANKING_FIGURES):
            by_photo = by_photo | self._ranking.photo_figures
        for name in by_photo.keys() & names:
            figures[name] = (weights * by_photo[name]).sum(axis=1) / photos
        return {name: figures[name] for name in names if name in figures}

    def _each_photo_once(self) -> Bytes:
        return np.ones((1, self.n_photos), np.uint8)

    def _counts(self, weights: Bytes) -> _WordCounts:
        # Integers add up exactly, and in half the memory of float64.
        by_photo = np.ascontiguousarray(weights.T, np.int32)

        def count(pairs: SparseRows) -> Doubles:
            ones = pairs.with_data(np.ones(len(pairs.indices), np.int32)).to_scipy()
            return np.ascontiguousarray((ones.T @ by_photo).T, np.float64)

        return _WordCounts(count(self._truth), count(self._predicted), count(self._correct))

    def _figures_from_counts(
        self, counts: _WordCounts, photos: Integers
    ) -> dict[str, NDArray[Any]]:
        true, predicted, correct = counts
        precision = _mean_over_true_words(rate(correct, predicted), counts)
        recall = _mean_over_true_words(rate(correct, true), counts)
        false_positive_rates = rate(predicted - correct, photos[:, np.newaxis] - true)
        error_rates = false_positive_rates + 1 - rate(correct, true)
        all_true, all_predicted, all_correct = (count.sum(axis=1) for count in counts)
        return {
            "word_precision": precision,
            "word_recall": recall,
            "word_f1": rate(2 * precision * recall, precision + recall),
            "words_recalled": np.count_nonzero(correct, axis=1),
            "micro_precision": rate(all_correct, all_predicted),
            "micro_recall": rate(all_correct, all_true),
            "micro_f1": rate(2 * all_correct, all_predicted + all_true),
            "det_error": _mean_over_true_words(error_rates, counts) / 2,
            "macro_f1": rate(rate(2 * correct, true + predicted).sum(axis=1), self.n_words),
        }

    @cached_property
    def _photo_figures(self) -> dict[str, NDArray[Any]]:
        """Each photo's own value of the figures that are means over photos and need no scores."""
        true = self._truth.lengths()
        predicted = self._predicted.lengths()
        correct = self._correct.lengths()
        return {
            "image_f1": rate(2 * correct, true + predicted),
            "mean_length": predicted,
            "hamming_loss": rate(true + predicted - 2 * correct, self.n_words),
            "subset_accuracy": true + predicted == 2 * correct,
        }


def _mean_over_true_words(values: Doubles, counts: _WordCounts) -> Doubles:
    """For each sample, the mean of `values` (samples, words) over the words that a photo has."""
    is_present = counts.true > 0
    return rate((values * is_present).sum(axis=1), is_present.sum(axis=1))
