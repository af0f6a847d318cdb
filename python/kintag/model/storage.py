"""Saving a model so that nothing which its owner has dropped stays in a file."""

from contextlib import suppress
from pathlib import Path

from kintag.data.vocabulary import Vocabulary
from kintag.errors import KintagError
from kintag.files import PathLike
from kintag.model import file
from kintag.model.format import holds_captures, to_tree, vocabulary_in
from kintag.model.model import Model


def save(model: Model, path: PathLike, *, has_dropped: bool) -> None:
    """Write the model, and keep the one that it replaces unless that holds what this may not.

    Args:
        has_dropped: Whether photos or words were taken out of the model since it was loaded.
    """
    file.write_state(path, to_tree(model), keep_previous=not has_dropped)
    previous = file.previous_of(path)
    is_restricted = model.vocabulary.excluded or not model.recipe.context
    if is_restricted and previous.exists() and not _is_as_discreet(previous, model):
        previous.unlink()


def _is_as_discreet(path: Path, model: Model) -> bool:
    """Whether the model in a file has none of the words and captures that `model` leaves out."""
    with suppress(KintagError), file.reading(path) as tree:
        if holds_captures(tree) and not model.recipe.context:
            return False
        return _admits_all(model.vocabulary, vocabulary_in(tree))
    return False


def _admits_all(vocabulary: Vocabulary, other: Vocabulary) -> bool:
    spellings = [*other.words, *other.synonyms, *other.synonyms.values()]
    spellings += [pattern for pattern in other.excluded if pattern not in vocabulary.excluded]
    return vocabulary.admitted([spellings]) == [spellings]
