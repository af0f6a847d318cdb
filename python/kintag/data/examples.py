"""Labelled photos, as training, adding, evaluating, auditing and reviewing all take them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kintag.arrays import Integers, as_matrix, column_names
from kintag.collection import Collection
from kintag.data.judgements import Judgements
from kintag.data.roster import check_ids, ids_from_paths
from kintag.data.vocabulary import Vocabulary, as_words
from kintag.errors import InputError
from kintag.features.pipeline import check_many, held
from kintag.features.supplied import are_vectors
from kintag.keywords.faces import NO_FACES, Faces, FullNames, with_full_names
from kintag.pixels import Decoding
from kintag.sparse import as_labels
from kintag.words import word_key


@dataclass(frozen=True, eq=False)
class Examples:
    """Photos, with the words that their owner has marked right or wrong.

    Attributes:
        images: A list of images, or a matrix of vectors.
        keywords: For each photo, the words that are right.
        ids: For each photo a name, which is empty where its digest is to serve.
        rejected: The words that are wrong, for the photos that have any.
        partial: The rows of the photos that may have more right words than their keywords. On any
            other photo with a keyword, all other words are wrong.
        yeses: For photos that are not partial, the keywords that were confirmed later, one by one.
        guessed: The photos whose keywords include guesses that the owner has accepted in bulk.
        untagged: The rest of the collection, which shows what is usual. It is empty if these are
            all of its photos, and None if that is not known.
        faces: In `faces.words`, the keywords that name a face in any photo.
    """

    images: Any = ()
    keywords: list[list[str]] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    rejected: dict[int, list[str]] = field(default_factory=dict)
    partial: frozenset[int] = frozenset()
    yeses: dict[int, list[str]] = field(default_factory=dict)
    guessed: frozenset[int] = frozenset()
    untagged: "Examples | None" = None
    faces: Faces = NO_FACES

    @classmethod
    def checked(
        cls,
        images: Iterable[Any],
        keywords: Iterable[Iterable[str]] | None,
        ids: Iterable[str] | None = None,
        rejected: Iterable[Iterable[str]] | None = None,
        partial: Iterable[bool] = (),
        *,
        decoding: Decoding | None = None,
    ) -> Self:
        """Check a caller's arguments against each other. `decoding` is that of a fitted model."""
        check_many(images)
        listed: Any = images
        if not isinstance(images, np.ndarray):
            listed = held(images, decoding or Decoding())
        words = _word_lists_for(keywords, len(listed), "keywords")

        wrong = {}
        if rejected is not None:
            wrong = _rejections_by_row(rejected, words)

        if not isinstance(partial, Iterable):
            raise InputError(f"partial must have a flag for each image, got {partial!r}")
        flags = list(partial)
        if len(flags) not in (0, len(listed)):
            raise InputError(f"there are {len(listed)} images but {len(flags)} values of partial")

        if are_vectors(listed):
            listed = as_matrix(listed, "the vectors")
        if ids is None:
            names = ids_from_paths(listed)
        else:
            names = check_ids(ids, len(listed))
        return cls(listed, words, names, wrong, frozenset(np.flatnonzero(flags).tolist()))

    @classmethod
    def of_collection(cls, collection: Collection) -> Self:
        """Build from a collection's tagged photos, those that only reject words, and the rest."""
        if collection.vectors is not None:
            return cls.checked(collection.vectors, collection.keywords, collection.ids)
        images = [*collection.images, *collection.untagged]
        rejected = None
        partial = []
        if collection.rejected or collection.partial:  # Then the images are paths.
            rejected = [collection.rejected.get(photo, []) for photo in images]
            partial = [photo in collection.partial for photo in images]
        keywords = collection.keywords + [[]] * len(collection.untagged)
        ids = [*collection.ids, *collection.untagged_ids]
        examples = cls.checked(images, keywords, ids, rejected, partial)
        if collection.yeses:
            yeses = {row: collection.yeses.get(photo) for row, photo in enumerate(images)}
            confirmed = {row: words for row, words in yeses.items() if words}
            examples = replace(examples, yeses=confirmed)
        if collection.guessed:
            guessed = (row for row, photo in enumerate(images) if photo in collection.guessed)
            examples = replace(examples, guessed=frozenset(guessed))
        return replace(examples, faces=collection.faces, untagged=Examples()).apart_from_untagged()

    @classmethod
    def given(
        cls, images: Any, keywords: Any, *more: Any, decoding: Decoding | None = None
    ) -> "Examples":
        """Build from the arguments of `fit` or `add`: those of `checked`, or a collection alone."""
        if not isinstance(images, Collection | Examples):
            has_no_images = isinstance(images, tuple | list) and not images
            if keywords is None and has_no_images:
                keywords = []
            return cls.checked(images, keywords, *more, decoding=decoding)
        has_more = any(argument is not None and argument != () for argument in more)
        if keywords is not None or has_more:
            raise InputError("a collection has its own keywords and ids; give it alone")
        if isinstance(images, Examples):
            return images
        return cls.of_collection(images)

    def __len__(self) -> int:
        return len(self.keywords)

    @property
    def are_vectors(self) -> bool:
        """Whether `images` is a matrix of precomputed vectors."""
        return are_vectors(self.images)

    def judgements(self, vocabulary: Vocabulary) -> Judgements:
        """Return the labels as matrices. Right words that the vocabulary lacks are left out."""
        # The words that each photo got when it was keyworded as a whole.
        keywords = list(self.keywords)
        for row, yeses in self.yeses.items():
            keys = set(map(word_key, yeses))
            keywords[row] = [word for word in keywords[row] if word_key(word) not in keys]
        for row in self.partial:
            keywords[row] = []

        right = vocabulary.labels(self.keywords)
        is_whole = np.array([bool(words) for words in keywords], bool)
        judgements = replace(Judgements.of_whole_photos(right), is_whole=is_whole)
        if self.yeses or self.partial:
            judgements = replace(judgements, confirmed=right.without(vocabulary.labels(keywords)))
        if self.rejected:
            rejected = [self.rejected.get(row, ()) for row in range(len(self))]
            # A word and its synonym may have got different verdicts.
            wrong = vocabulary.labels(rejected).without(right)
            judgements = replace(judgements, wrong=wrong, waiting=vocabulary.unknown(rejected))
        return judgements

    def take(self, rows: Sequence[int] | Integers) -> Self:
        """Return the given photos, in the given order. The untagged ones stay."""
        if list(rows) == list(range(len(self))):
            return self
        if self.are_vectors:
            images = self.images[list(rows)]
        else:
            images = [self.images[old] for old in rows]
        return replace(
            self,
            images=images,
            keywords=[self.keywords[old] for old in rows],
            ids=[self.ids[old] for old in rows],
            rejected={new: self.rejected[i] for new, i in enumerate(rows) if i in self.rejected},
            partial=frozenset(new for new, old in enumerate(rows) if old in self.partial),
            yeses={new: self.yeses[old] for new, old in enumerate(rows) if old in self.yeses},
            guessed=frozenset(new for new, old in enumerate(rows) if old in self.guessed),
        )

    def admitted(self, vocabulary: Vocabulary) -> Self:
        """Rename faces to a vocabulary's names for them, and drop the words that it excludes."""
        named = self._with_full_names(vocabulary)
        admitted = vocabulary.admitted(list(self.rejected.values()))
        rejected = {row: words for row, words in zip(self.rejected, admitted, strict=True) if words}
        return replace(named, keywords=vocabulary.admitted(named.keywords), rejected=rejected)

    def _with_full_names(self, vocabulary: Vocabulary) -> Self:
        unknown = [name for name in self.faces.bare if vocabulary.number(name) is None]
        if not unknown:
            return self
        full_names = FullNames(vocabulary.words).of(unknown)
        if not full_names:
            return self
        return replace(
            self,
            keywords=[with_full_names(words, full_names) for words in self.keywords],
            yeses={row: with_full_names(words, full_names) for row, words in self.yeses.items()},
            faces=self.faces.renamed(full_names),
        )

    def apart_from_untagged(self, rows: Iterable[int] | None = None) -> Self:
        """Move photos with no right or wrong word to `untagged`, looking at `rows` or at all."""
        if rows is None:
            rows = range(len(self))
        moving = [row for row in rows if not self.keywords[row] and row not in self.rejected]
        if not moving:
            return self
        moved = self.take(moving)
        images = moved.images
        ids = moved.ids
        if self.untagged:
            images = [*self.untagged.images, *images]
            ids = [*self.untagged.ids, *ids]
        staying = np.setdiff1d(np.arange(len(self)), moving)
        return replace(self.take(staying), untagged=Examples(images, [[]] * len(ids), ids))

    def for_training(self) -> Self:
        """Set the untagged photos apart and sort the rest, so that their order changes nothing."""
        judged = self.apart_from_untagged()
        if judged.are_vectors:  # Sorting them would copy what may be gigabytes.
            return judged
        return judged.take(sorted(range(len(judged)), key=judged.ids.__getitem__))


def as_word_lists(lists: Any, name: str) -> list[list[str]]:
    """Return each image's words, from lists or from a 0/1 frame with a column for each word."""
    headings = column_names(lists)
    if headings:
        flags = as_labels(lists, f"a frame of {name}")
        lists = [[headings[word] for word in flags.columns_of(row)] for row in range(len(flags))]
    elif hasattr(lists, "to_pylist"):  # An Arrow array.
        lists = lists.to_pylist()
    if isinstance(lists, str) or not isinstance(lists, Iterable):
        raise InputError(f"{name} must hold a list of words for each image")
    return [as_words(row, f"each image's {name}") for row in lists]


def _rejections_by_row(rejected: Any, keywords: list[list[str]]) -> dict[int, list[str]]:
    """Check the rejected words against the keywords, and return those of each row that has any."""
    by_row = {}
    for row, words in enumerate(_word_lists_for(rejected, len(keywords), "rejected words")):
        if not words:
            continue
        both = set(map(word_key, words)) & set(map(word_key, keywords[row]))
        if both:
            raise InputError(f"image {row} is given {min(both)!r}, and rejects it too")
        by_row[row] = words
    return by_row


def _word_lists_for(lists: Any, images: int, name: str) -> list[list[str]]:
    words = as_word_lists(lists, name)
    if len(words) != images:
        raise InputError(f"there are {images} images but {len(words)} lists of {name}")
    return words
