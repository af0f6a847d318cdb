"""From what a caller names to training and test photos."""

from dataclasses import replace
from typing import Any

from kintag.collection import Collection, read_collection
from kintag.data.training_set import Tagged
from kintag.errors import InputError


def tagged_pair(train: Any, test: Any) -> tuple[Tagged, Tagged | None]:
    """The training and test photos of collections, sources or pairs of images and keywords."""
    if test is None:
        return _as_tagged(_read(train)).for_training(), None
    sources = _read(train), _read(test)
    taught, unseen = map(_as_tagged, sources)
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
    return taught.for_training(may_be_empty=True), unseen  # A list of words may do without.


def _read(source: Any) -> Collection | tuple[Any, ...]:
    return source if isinstance(source, Collection | tuple) else read_collection(source)


def _as_tagged(source: Collection | tuple[Any, ...]) -> Tagged:
    if isinstance(source, Collection):
        images = source.images if source.vectors is None else source.vectors
        return Tagged.checked(images, source.keywords, source.ids)
    if len(source) != 2:
        raise InputError("a tuple must hold images or vectors, and their keywords")
    return Tagged.checked(source[0], source[1], None)
