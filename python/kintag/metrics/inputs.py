"""Matrices, frames and lists of keywords, brought onto the same columns."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from kintag.arrays import Doubles, Integers, column_names
from kintag.errors import InputError
from kintag.sparse import SparseRows, as_dense_scores, as_labels, as_scores, is_scipy
from kintag.words import word_key

_Matrix = TypeVar("_Matrix", bound=SparseRows | Doubles, covariant=True)


class AlignedInputs(NamedTuple):
    """Matrices of one shape, (photos, words).

    Attributes:
        missing_score: That of a pair which has no entry in sparse `scores`.
        words: The columns, if the input named them.
    """

    truth: SparseRows
    predicted: SparseRows
    scores: SparseRows | Doubles | None
    missing_score: float
    words: list[str] | None


@dataclass(frozen=True, eq=False)
class _Argument(Generic[_Matrix]):
    """One of the caller's arguments, as a matrix.

    Attributes:
        name: What messages call it.
        words: Its columns, if it names them.
        is_list: Whether it listed each photo's words, so that its columns have no order of theirs.
    """

    name: str
    matrix: _Matrix
    words: Sequence[str] | None
    is_list: bool = False


def aligned(Y_true: Any, Y_pred: Any, scores: Any, words: Sequence[str] | None) -> AlignedInputs:
    """Read the arguments of `kintag.metrics.evaluate`, and match their columns."""
    arguments: list[_Argument[Any]] = [
        _read_labels("Y_true", Y_true),
        _read_labels("Y_pred", Y_pred),
    ]
    if scores is not None:
        arguments.append(_read_scores(scores))

    frames = [each for each in arguments if each.words is not None and not each.is_list]
    if words is None and frames:
        words = frames[0].words
    spellings: dict[str, str] = {}
    for named in [words, *(argument.words for argument in arguments)]:
        if named is not None:
            for word in named:
                spellings.setdefault(word_key(word), word)
    if spellings:
        arguments = [_with_columns(argument, words, list(spellings)) for argument in arguments]

    truth = arguments[0].matrix
    for argument in arguments:
        shape = argument.matrix.shape
        if shape != truth.shape:
            raise InputError(f"{argument.name} has the shape {shape}, but Y_true has {truth.shape}")
    if not len(truth):
        raise InputError("there are no photos to evaluate")
    score_matrix = None
    if scores is not None:
        score_matrix = arguments[2].matrix
    missing_score = -np.inf
    if is_scipy(scores):
        missing_score = 0.0
    return AlignedInputs(
        truth=truth,
        predicted=arguments[1].matrix,
        scores=score_matrix,
        missing_score=missing_score,
        words=list(spellings.values()) or None,
    )


def _read_labels(name: str, given: Any) -> _Argument[SparseRows]:
    rows = _as_rows(given)
    if not _are_keywords(rows):
        return _Argument(name, as_labels(rows, name), column_names(given))
    _check_dicts(rows, expected=False)
    photos, columns, words = _keyword_entries(rows)
    labels = SparseRows.from_entries(photos, columns, (len(rows), len(words)))
    return _Argument(name, labels, words, is_list=True)


def _read_scores(given: Any) -> _Argument[SparseRows | Doubles]:
    rows = _as_rows(given)
    if isinstance(rows, SparseRows) or is_scipy(rows):
        return _Argument("scores", as_scores(rows), None)
    if not _are_keywords(rows):
        return _Argument("scores", as_dense_scores(rows), column_names(given))
    _check_dicts(rows, expected=True)
    photos, columns, words = _keyword_entries(rows)
    values = np.array(list(chain.from_iterable(row.values() for row in rows)))
    # Reversed, so that of two spellings of one word the later counts.
    shape = len(rows), len(words)
    scores = SparseRows.from_entries(photos[::-1], columns[::-1], shape, values[::-1])
    return _Argument("scores", as_scores(scores), words, is_list=True)


def _as_rows(given: Any) -> Any:
    """A matrix or a frame as it is, and any other iterable as a list."""
    is_matrix = len(getattr(given, "shape", ())) == 2
    if is_matrix or not hasattr(given, "__iter__"):
        return given
    return list(given)


def _are_keywords(rows: Any) -> bool:
    """Whether `rows` is a list with a collection of words for each photo."""
    if not isinstance(rows, list):
        return False
    for row in rows:
        is_collection = isinstance(row, list | Sequence | Set | Mapping)
        if isinstance(row, str) or not (is_collection or len(getattr(row, "shape", ())) == 1):
            return False
    return all(map(isinstance, chain.from_iterable(rows), repeat(str)))


def _check_dicts(rows: list[Any], *, expected: bool) -> None:
    if any(issubclass(kind, Mapping) != expected for kind in set(map(type, rows))):
        raise InputError("give a list of words for each photo, and scores as a dict for each")


class _KeywordEntries(NamedTuple):
    """The photo and the column of each keyword in some lists, and the word of each column."""

    photos: Integers
    columns: Integers
    words: list[str]


def _keyword_entries(rows: list[Any]) -> _KeywordEntries:
    entries = list(chain.from_iterable(rows))
    keys = {word: word_key(word) for word in sorted(set(entries))}
    spellings: dict[str, str] = {}
    for word, key in keys.items():
        spellings.setdefault(key, word)
    column_of_key = {key: column for column, key in enumerate(sorted(spellings))}
    column_of_word = {word: column_of_key[key] for word, key in keys.items()}

    photos = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    columns = np.fromiter(map(column_of_word.__getitem__, entries), np.int64, len(entries))
    return _KeywordEntries(photos, columns, [spellings[key] for key in column_of_key])


def _with_columns(
    argument: _Argument[Any], default_words: Sequence[str] | None, keys: list[str]
) -> _Argument[Any]:
    """Move its columns to the places of `keys`. If it names none, they are `default_words`."""
    name = argument.name
    matrix = argument.matrix
    words = argument.words
    if words is None:
        words = default_words
    photos, width = matrix.shape
    if words is None or len(words) != width:
        raise InputError(f"name the {width} columns of {name} with words=")
    column_of_key = {key: column for column, key in enumerate(keys)}
    columns = np.array([column_of_key[word_key(word)] for word in words], np.int64)
    if len(set(columns)) < len(columns):
        raise InputError(f"{name} has two columns for one word")
    if not argument.is_list and default_words is not None and columns.min() >= len(default_words):
        example = default_words[0]
        raise InputError(f"no column of {name} is named as any of the others, such as {example!r}")

    if np.array_equal(columns, np.arange(len(keys))):
        return argument
    shape = photos, len(keys)
    if isinstance(matrix, SparseRows):
        moved = SparseRows.from_entries(
            matrix.entry_rows(), columns[matrix.indices], shape, matrix.data
        )
        return replace(argument, matrix=moved)
    scores = np.full(shape, -np.inf)
    scores[:, columns] = matrix
    return replace(argument, matrix=scores)
