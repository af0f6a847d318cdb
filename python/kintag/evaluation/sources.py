"""From what a caller names to training and test photos."""

import warnings
from dataclasses import replace
from typing import Any

from kintag.collection import Collection, read_collection
from kintag.data.examples import Examples
from kintag.errors import InputError, KintagWarning


def read_train_and_test(train: Any, test: Any) -> tuple[Examples, Examples | None]:
    """The training and test photos of collections, sources or pairs of images and keywords."""
    if test is None:
        return _as_examples(_read(train)).for_training(), None
    train = _read(train)
    test = _read(test)
    train_examples = _as_examples(train)
    test_examples = _as_examples(test)
    test_examples = replace(test_examples.take(rows_to_test(test_examples)), untagged=None)
    if not len(test_examples):
        raise InputError("there is no tagged test photo")
    if train_examples.are_vectors != test_examples.are_vectors:
        raise InputError("one source holds photos and the other vectors; give two of a kind")

    if train_examples.are_vectors:
        width = len(train_examples.images[0])
        test_width = len(test_examples.images[0])
        if width != test_width:
            raise InputError(f"the sources' vectors have {width} and {test_width} columns")
        words = list(getattr(train, "words", ()))
        test_words = list(getattr(test, "words", ()))
        if words and test_words and (_are_numbers(words) or _are_numbers(test_words)):
            test_examples = _matched_by_position(test_examples, test_words, words)
    return train_examples.for_training(), test_examples


def _are_numbers(words: list[str]) -> bool:
    """Whether these are "0", "1" and so on, as in a file of vectors that names no words."""
    return words == [str(column) for column in range(len(words))]


def _matched_by_position(examples: Examples, own_words: list[str], words: list[str]) -> Examples:
    """With each of `own_words` replaced by the word at the same position in `words`."""
    if len(own_words) != len(words):
        raise InputError(
            f"the sources have {len(words)} and {len(own_words)} columns of labels, "
            "and no names to match them by; save `words` in both"
        )
    names = dict(zip(own_words, words, strict=True))
    return replace(examples, keywords=[[names[word] for word in row] for row in examples.keywords])


def rows_to_test(examples: Examples, fewest: int = 1) -> list[int]:
    """The photos whose every word is known, if there are that many.

    Otherwise all are tested, each on the words that were judged for it. People mostly judge the
    surest guesses, so that flatters the figures.
    """
    only_rejections = {row for row in examples.rejected if not examples.keywords[row]}
    has_verdicts = examples.partial | only_rejections
    whole = [row for row in range(len(examples)) if row not in has_verdicts]
    if len(whole) >= fewest or not has_verdicts:
        return whole
    warnings.warn(
        "too few photos were keyworded as a whole, so only words that got a yes or a no are tested",
        KintagWarning,
        stacklevel=4,
    )
    return list(range(len(examples)))


def _read(source: Any) -> Collection | Examples | tuple[Any, ...]:
    if isinstance(source, Collection | Examples | tuple):
        return source
    return read_collection(source)


def _as_examples(source: Collection | Examples | tuple[Any, ...]) -> Examples:
    if isinstance(source, Examples):
        return source
    if isinstance(source, Collection):
        return Examples.of_collection(source)
    if len(source) != 2:
        raise InputError("a tuple must hold images or vectors, and their keywords")
    images, keywords = source
    return Examples.checked(images, keywords, None)
