"""Saving a model, without leaving data that the user has removed in the backup file."""

from contextlib import suppress
from pathlib import Path

from kintag.data.vocabulary import Vocabulary
from kintag.errors import KintagError
from kintag.files import PathLike
from kintag.model import file
from kintag.model.format import holds_captures, to_tree, vocabulary_in
from kintag.model.model import Model


def save(model: Model, path: PathLike, *, has_dropped: bool) -> None:
    """Write the model, and keep the old file as a backup unless it holds removed or private data.

    Args:
        has_dropped: Whether photos or words were removed from the model since it was loaded.
    """
    file.write_state(path, to_tree(model), keep_previous=not has_dropped)
    previous = file.previous_of(path)
    is_restricted = model.vocabulary.excluded or not model.recipe.context
    if is_restricted and previous.exists() and not _obeys_restrictions(previous, model):
        previous.unlink()


def _obeys_restrictions(path: Path, model: Model) -> bool:
    """Return whether a saved model is free of the words and captures that `model` excludes."""
    with suppress(KintagError), file.reading(path) as tree:
        if holds_captures(tree) and not model.recipe.context:
            return False
        return _admits_all(model.vocabulary, vocabulary_in(tree))
    return False


def _admits_all(vocabulary: Vocabulary, other: Vocabulary) -> bool:
    """Return whether `vocabulary` excludes no word that appears anywhere in `other`."""
    spellings = [*other.words, *other.synonyms, *other.synonyms.values()]
    spellings += [pattern for pattern in other.excluded if pattern not in vocabulary.excluded]
    return vocabulary.admitted([spellings]) == [spellings]
