"""The one input of training, adding, evaluating, auditing and reviewing."""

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
    """Photos, and what their owner has said of them.

    Attributes:
        images: A list of images, or a matrix of vectors.
        keywords: For each photo, the words that are right.
        ids: For each photo a name, which is empty where its digest is to serve.
        rejected: The words that are wrong, for the photos that have any.
        partial: The photos that may have more right words than their keywords. On any other photo
            with a keyword, all other words are wrong.
        yeses: For any of those others, the keywords that were confirmed later, one by one.
        guessed: The photos whose keywords include guesses that the owner has accepted in bulk.
        untagged: The rest of the collection, which shows what is usual.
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
        words = _for_each(keywords, len(listed), "keywords")

        lists = [] if rejected is None else _for_each(rejected, len(listed), "rejected words")
        wrong = {row: each for row, each in enumerate(lists) if each}
        for row, each in wrong.items():
            if both := set(map(word_key, each)) & set(map(word_key, words[row])):
                raise InputError(f"image {row} is given {min(both)!r}, and rejects it too")

        if not isinstance(partial, Iterable):
            raise InputError(f"partial must have a flag for each image, got {partial!r}")
        flags = list(partial)
        if len(flags) not in (0, len(listed)):
            raise InputError(f"there are {len(listed)} images but {len(flags)} values of partial")

        if are_vectors(listed):
            listed = as_matrix(listed, "the vectors")
        names = ids_from_paths(listed) if ids is None else check_ids(ids, len(listed))
        return cls(listed, words, names, wrong, frozenset(np.flatnonzero(flags).tolist()))

    @classmethod
    def of_collection(cls, collection: Collection) -> Self:
        """All of a collection: its tagged photos, those that only reject words, and the rest."""
        if collection.vectors is not None:
            return cls.checked(collection.vectors, collection.keywords, collection.ids)
        images = [*collection.images, *collection.untagged]
        rejected, partial = None, []
        if collection.rejected or collection.partial:  # Then the images are paths.
            rejected = [collection.rejected.get(photo, []) for photo in images]
            partial = [photo in collection.partial for photo in images]
        keywords = collection.keywords + [[]] * len(collection.untagged)
        ids = [*collection.ids, *collection.untagged_ids]
        examples = cls.checked(images, keywords, ids, rejected, partial)
        if collection.yeses:
            yeses = {row: collection.yeses.get(photo) for row, photo in enumerate(images)}
            examples = replace(examples, yeses={row: it for row, it in yeses.items() if it})
        if collection.guessed:
            guessed = (row for row, photo in enumerate(images) if photo in collection.guessed)
            examples = replace(examples, guessed=frozenset(guessed))
        return replace(examples, faces=collection.faces).apart_from_untagged()

    @classmethod
    def given(
        cls, images: Any, keywords: Any, *more: Any, decoding: Decoding | None = None
    ) -> "Examples":
        """From the arguments of `fit` or `add`: those of `checked`, or a collection alone."""
        if not isinstance(images, Collection | Examples):
            no_images = isinstance(images, tuple | list) and not images
            keywords = [] if keywords is None and no_images else keywords
            return cls.checked(images, keywords, *more, decoding=decoding)
        if keywords is not None or any(it is not None and it != () for it in more):
            raise InputError("a collection has its own keywords and ids; give it alone")
        return images if isinstance(images, Examples) else cls.of_collection(images)

    def __len__(self) -> int:
        return len(self.keywords)

    @property
    def are_vectors(self) -> bool:
        """Whether `images` is a matrix of precomputed vectors."""
        return are_vectors(self.images)

    def judgements(self, vocabulary: Vocabulary) -> Judgements:
        """In a vocabulary's numbers. Right words that it lacks are left out."""
        keywords = list(self.keywords)
        for row, yeses in self.yeses.items():
            keys = set(map(word_key, yeses))
            keywords[row] = [word for word in keywords[row] if word_key(word) not in keys]
        for row in self.partial:
            keywords[row] = []

        right = vocabulary.labels(self.keywords)
        is_whole = np.array([bool(words) for words in keywords], bool)
        said = replace(Judgements.of_whole_photos(right), is_whole=is_whole)
        if self.yeses or self.partial:
            said = replace(said, confirmed=right.without(vocabulary.labels(keywords)))
        if self.rejected:
            noes = [self.rejected.get(row, ()) for row in range(len(self))]
            # A word and its synonym may have got different verdicts.
            wrong = vocabulary.labels(noes).without(right)
            said = replace(said, wrong=wrong, waiting=vocabulary.unknown(noes))
        return said

    def take(self, rows: Sequence[int] | Integers) -> Self:
        """The given photos, in the given order, and the same untagged ones."""
        if list(rows) == list(range(len(self))):
            return self
        return replace(
            self,
            images=self.images[list(rows)] if self.are_vectors else [self.images[i] for i in rows],
            keywords=[self.keywords[old] for old in rows],
            ids=[self.ids[old] for old in rows],
            rejected={new: self.rejected[i] for new, i in enumerate(rows) if i in self.rejected},
            partial=frozenset(new for new, old in enumerate(rows) if old in self.partial),
            yeses={new: self.yeses[old] for new, old in enumerate(rows) if old in self.yeses},
            guessed=frozenset(new for new, old in enumerate(rows) if old in self.guessed),
        )

    def admitted(self, vocabulary: Vocabulary) -> Self:
        """With faces under a vocabulary's names for them, and without what it excludes."""
        named = self._with_full_names(vocabulary)
        noes = zip(self.rejected, vocabulary.admitted([*self.rejected.values()]), strict=True)
        rejected = {row: words for row, words in noes if words}
        return replace(named, keywords=vocabulary.admitted(named.keywords), rejected=rejected)

    def _with_full_names(self, vocabulary: Vocabulary) -> Self:
        unknown = [name for name in self.faces.bare if vocabulary.number(name) is None]
        if not (unknown and (full_names := FullNames(vocabulary.words).of(unknown))):
            return self
        return replace(
            self,
            keywords=[with_full_names(words, full_names) for words in self.keywords],
            yeses={row: with_full_names(words, full_names) for row, words in self.yeses.items()},
            faces=self.faces.renamed(full_names),
        )

    def apart_from_untagged(self, rows: Iterable[int] | None = None) -> Self:
        """With the photos that have no word either way moved to `untagged`, or just these rows."""
        if rows is None:
            rows = range(len(self))
        moving = [row for row in rows if not self.keywords[row] and row not in self.rejected]
        if not moving:
            return self
        images, ids = self.take(moving).images, self.take(moving).ids
        if self.untagged:
            images, ids = [*self.untagged.images, *images], [*self.untagged.ids, *ids]
        staying = np.setdiff1d(np.arange(len(self)), moving)
        return replace(self.take(staying), untagged=Examples(images, [[]] * len(ids), ids))

    def for_training(self) -> Self:
        """Apart from the untagged, and in an order that does not depend on the one given."""
        judged = self.apart_from_untagged()
        if judged.are_vectors:  # Sorting them would copy what may be gigabytes.
            return judged
        return judged.take(sorted(range(len(judged)), key=judged.ids.__getitem__))


def as_word_lists(lists: Any, name: str) -> list[list[str]]:
    """Each image's words, from lists of them, or from a 0/1 frame with a column for each word."""
    if headings := column_names(lists):
        flags = as_labels(lists, f"a frame of {name}")
        lists = [[headings[at] for at in flags.columns_of(row)] for row in range(len(flags))]
    lists = lists.to_pylist() if hasattr(lists, "to_pylist") else lists
    if isinstance(lists, str) or not isinstance(lists, Iterable):
        raise InputError(f"{name} must hold a list of words for each image")
    return [as_words(row, f"each image's {name}") for row in lists]


def _for_each(lists: Any, images: int, name: str) -> list[list[str]]:
    words = as_word_lists(lists, name)
    if len(words) != images:
        raise InputError(f"there are {images} images but {len(words)} lists of {name}")
    return words
