"""How good annotations are.

Truth, predictions and scores each have a row for every photo, and may be a matrix (dense, SciPy
sparse or `SparseRows`), a data frame with a column for each word, or a list of each photo's words.
Where columns have names they are matched by name. Sparse input stays sparse.
"""

from collections.abc import Sequence
from typing import Any

from kintag.arrays import thread_count
from kintag.metrics.inputs import AlignedInputs, aligned
from kintag.metrics.tally import Tally, WordTable

__all__ = ["WordTable", "evaluate", "per_word"]


def per_word(
    Y_true: Any,
    Y_pred: Any,
    scores: Any = None,
    *,
    words: Sequence[str] | None = None,
    threads: int | None = None,
) -> WordTable:
    """Judge each word on its own.

    Args:
        Y_true: 0/1, of shape (photos, words), or each photo's words.
        Y_pred: The predicted words, in either of those forms.
        scores: Optional: a matrix, a frame, or a dict for each photo; higher is surer. A missing
            score is zero in a SciPy matrix, and otherwise below every other.
        words: The columns of the matrices that do not name theirs, such as `annotator.words`.
        threads: None for every core. The result is the same for any number.

    Examples:
        >>> table = kintag.metrics.per_word([[1, 0], [1, 1]], [[1, 1], [0, 1]])
        >>> table.precision.tolist(), table.recall.tolist()
        ([1.0, 0.5], [0.5, 1.0])
    """
    inputs = aligned(Y_true, Y_pred, scores, words)
    return _tally(inputs, threads).word_table(inputs.words)


def evaluate(
    Y_true: Any,
    Y_pred: Any,
    scores: Any = None,
    *,
    words: Sequence[str] | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Judge a set of annotations. The arguments are those of `per_word`.

    Returns:
        The figures that docs/methods/metrics.md defines. Those of ranking are None without scores.

    Examples:
        >>> truth = [["sky", "sea"], ["dog"]]
        >>> predicted = [["sky"], ["dog"]]
        >>> kintag.metrics.evaluate(truth, predicted)["micro_f1"]
        0.8
    """
    return _tally(aligned(Y_true, Y_pred, scores, words), threads).figures()


def _tally(inputs: AlignedInputs, threads: int | None) -> Tally:
    return Tally(
        inputs.truth,
        inputs.predicted,
        inputs.scores,
        inputs.missing_score,
        threads=thread_count(threads),
    )
