"""From what a caller names to training and test photos."""

import warnings
from dataclasses import replace
from typing import Any

from kintag.collection import Collection, read_collection
from kintag.data.examples import Examples
from kintag.errors import InputError, KintagWarning


def tagged_pair(train: Any, test: Any) -> tuple[Examples, Examples | None]:
    """The training and test photos of collections, sources or pairs of images and keywords."""
    if test is None:
        return _as_tagged(_read(train)).for_training(), None
    sources = _read(train), _read(test)
    taught, unseen = map(_as_tagged, sources)
    unseen = replace(unseen.take(rows_to_test(unseen)), untagged=None)
    if not len(unseen):
        raise InputError("there is no tagged test photo")
    if taught.are_vectors != unseen.are_vectors:
        raise InputError("one source holds photos and the other vectors; give two of a kind")
    if taught.are_vectors and len(taught.images[0]) != len(unseen.images[0]):
        raise InputError(
            f"the sources' vectors have {len(taught.images[0])} and {len(unseen.images[0])} columns"
        )
    # Where a file of vectors has no names for its words, they match by position.
    words, test_words = (list(getattr(source, "words", ())) for source in sources)
    numbered = [each == [str(at) for at in range(len(each))] for each in (words, test_words)]
    if unseen.are_vectors and words and test_words and any(numbered):
        if len(test_words) != len(words):
            raise InputError(
                f"the sources have {len(words)} and {len(test_words)} columns of labels, "
                "and no names to match them by; save `words` in both"
            )
        names = dict(zip(test_words, words, strict=True))
        unseen = replace(
            unseen, keywords=[[names[word] for word in row] for row in unseen.keywords]
        )
    return taught.for_training(), unseen


def rows_to_test(examples: Examples, fewest: int = 1) -> list[int]:
    """The photos whose every word is known, if there are that many.

    Otherwise all are tested, each on the words that were judged for it. People mostly judge the
    surest guesses, so that flatters the figures.
    """
    has_verdicts = examples.partial | {it for it in examples.rejected if not examples.keywords[it]}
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
    return source if isinstance(source, Collection | Examples | tuple) else read_collection(source)


def _as_tagged(source: Collection | Examples | tuple[Any, ...]) -> Examples:
    if isinstance(source, Examples):
        return source
    if isinstance(source, Collection):
        return Examples.of_collection(source)
    if len(source) != 2:
        raise InputError("a tuple must hold images or vectors, and their keywords")
    return Examples.checked(source[0], source[1], None)
