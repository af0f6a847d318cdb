"""Linear classifiers trained for a metric: multi-class maximal figure of merit."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from kintag._core import terms as core
from kintag.arrays import Doubles, Floats, as_count
from kintag.errors import InputError, check_choice
from kintag.sparse import Rows, SparseRows

EPOCHS = 30

# Training holds about 60 bytes for each photo and word, and a weight for each term and word.
MOST_WORDS = 5_000
MOST_PAIRS = 100_000_000


class Objectives(NamedTuple):
    """What an objective asks of training, and of the threshold."""

    training: str
    threshold: str


# Precision or recall alone would put the threshold at an end. The least detection error among
# hundreds of keywords gives a photo dozens of them, so "auto" cuts for F1 instead.
OBJECTIVES = {
    "auto": Objectives("det_error", "balanced"),
    "det_error": Objectives("det_error", "det_error"),
    "precision": Objectives("precision", "word_f1"),
    "word_precision": Objectives("precision", "word_f1"),
    "recall": Objectives("recall", "word_f1"),
    "word_recall": Objectives("recall", "word_f1"),
    "micro_f1": Objectives("micro_f1", "micro_f1"),
    "macro_f1": Objectives("macro_f1", "word_f1"),
    "word_f1": Objectives("word_f1", "word_f1"),
    "balanced": Objectives("balanced", "balanced"),
}


@dataclass(frozen=True)
class MFoMSettings:
    """How classifiers are trained. `kintag.MFoM` describes each setting."""

    objective: str = "auto"
    eta: float = 5.0
    epochs: int = EPOCHS

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, OBJECTIVES)
        as_count(self.epochs, "epochs", least=0)
        if not isinstance(self.eta, Real) or not 0.01 <= self.eta <= 1e6:
            raise InputError(f"eta must be a number from 0.01 to 1e6, got {self.eta!r}")

    @property
    def objectives(self) -> Objectives:
        """What the objective asks for."""
        return OBJECTIVES[self.objective]


def check_size(photos: int, words: int) -> None:
    """Refuse a task whose scores or weights would not fit in memory."""
    if words > MOST_WORDS or photos * words > MOST_PAIRS:
        raise InputError(
            f"MFoM takes at most {MOST_WORDS:,} words and {MOST_PAIRS:,} pairs of photo and word, "
            f"got {photos:,} photos and {words:,} words; use the method auto or patsi"
        )


@dataclass(frozen=True, eq=False)
class Classifier:
    """A score for each word, linear in a photo's row.

    Attributes:
        weights: Of shape (columns, words).
        bias: Of shape (words,).
        losses: The smooth loss at the start and after each epoch.
    """

    weights: Floats
    bias: Floats
    losses: Doubles

    @classmethod
    def fit(cls, rows: Rows, labels: SparseRows, settings: MFoMSettings, *, threads: int) -> Self:
        """Train on `rows` (photos, columns) and their `labels` (photos, words)."""
        check_size(*labels.shape)
        weights, bias, losses = core.train_mfom(
            _for_core(rows),
            labels,
            settings.objectives.training,
            settings.eta,
            settings.epochs,
            threads,
        )
        return cls(weights, bias, np.array(losses))

    def scores(self, rows: Rows, *, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        return core.linear_scores(_for_core(rows), self.weights, self.bias, threads)


def _for_core(rows: Rows) -> Floats | tuple[SparseRows, Floats]:
    if isinstance(rows, SparseRows):
        return rows, rows.data
    return rows
