"""The tagged photos that a method learns from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any, TypeVar

import numpy as np

from kintag.arrays import (
    Doubles,
    Floats,
    Integers,
    Progress,
    as_count,
    as_matrix,
    column_names,
    no_progress,
    thread_count,
)
from kintag.data.folds import FOLDS, Folds, outings
from kintag.data.roster import Roster, check_ids, digest, ids_from_paths
from kintag.data.vocabulary import Vocabulary, as_words
from kintag.decision.screening import Origins
from kintag.errors import InputError
from kintag.features.base import Runtime
from kintag.features.extraction import Extractor, expand
from kintag.features.pipeline import OnError, Steps, check_many, held, map_photos, readable
from kintag.features.spaces import Space, as_spaces
from kintag.features.supplied import PRECOMPUTED, Precomputed, are_vectors, is_vector
from kintag.pixels import Decoding, Photo
from kintag.sparse import SparseRows, as_labels
from kintag.words import word_key

Result = TypeVar("Result")

# The first sees through a crop, and the second through resizing and compression.
_TELLING_COPIES = ("default", "grid")
_WELL_KNOWN = 10
# Tuning on fewer photos does worse than the settings that a list of words starts with.
_FEWEST_BESIDE_A_LIST = 12


def photo_digest(photo: Photo) -> int:
    """The digest of a photo's pixels, or of the vector that stands for it."""
    return digest(np.asarray(photo.source, "f4") if is_vector(photo.source) else photo.pixels)


@dataclass
class Tagged:
    """Images with their keywords and ids. An id is empty where the digest is to serve.

    Attributes:
        rejected: The words that are wrong, for the rows that have any.
    """

    images: Any
    keywords: list[list[str]]
    ids: list[str]
    rejected: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        images: Iterable[Any],
        keywords: Iterable[Iterable[str]],
        ids: Iterable[str] | None,
        rejected: Iterable[Iterable[str]] | None = None,
    ) -> "Tagged":
        """Check a caller's arguments against each other."""
        check_many(images)
        listed: Any = images
        if not isinstance(images, np.ndarray):
            listed = held(images, Decoding())
        words = _for_each(keywords, len(listed), "keywords")
        lists = [] if rejected is None else _for_each(rejected, len(listed), "rejected words")
        wrong = {row: each for row, each in enumerate(lists) if each}
        for row, each in wrong.items():
            if both := set(map(word_key, each)) & set(map(word_key, words[row])):
                raise InputError(f"image {row} is given {min(both)!r}, and rejects it too")
        if are_vectors(listed):
            listed = as_matrix(listed, "the vectors")
        names = ids_from_paths(listed) if ids is None else check_ids(ids, len(listed))
        return cls(listed, words, names, wrong)

    def __len__(self) -> int:
        return len(self.keywords)

    @property
    def are_vectors(self) -> bool:
        """Whether `images` is a matrix of precomputed vectors."""
        return are_vectors(self.images)

    def take(self, rows: Sequence[int] | Integers) -> "Tagged":
        """The given rows, in the given order."""
        if list(rows) == list(range(len(self))):
            return self
        images = self.images[list(rows)] if self.are_vectors else [self.images[at] for at in rows]
        keywords, ids = [self.keywords[at] for at in rows], [self.ids[at] for at in rows]
        rejected = {new: self.rejected[at] for new, at in enumerate(rows) if at in self.rejected}
        return Tagged(images, keywords, ids, rejected)

    def admitted(self, vocabulary: Vocabulary) -> "Tagged":
        """Without the keywords that a vocabulary excludes."""
        return replace(self, keywords=vocabulary.admitted(self.keywords))

    def for_training(self, *, may_be_empty: bool = False) -> "Tagged":
        """Without the untagged, and in an order that does not depend on the one given."""
        rows = [row for row, words in enumerate(self.keywords) if words]
        if not rows and not may_be_empty:
            raise InputError("no photo has a keyword, so there is nothing to learn from")
        if not self.are_vectors:  # Sorting them would copy what may be gigabytes.
            rows.sort(key=self.ids.__getitem__)
        return self.take(rows)

    def split_for_tuning(self, partial: set[int], *, has_list: bool) -> tuple["Tagged", "Tagged"]:
        """The photos to tune on, and those to add afterwards, which say nothing of other words.

        Tuning would take each word that a `partial` photo lacks for a wrong one. So it sees such a
        photo only if there is no list of words, and too few others have one of its words.
        """
        whole = (words for row, words in enumerate(self.keywords) if row not in partial)
        examples = Counter(map(word_key, chain.from_iterable(whole)) if partial else ())
        later = {row for row in self.rejected if not self.keywords[row]} | {
            row
            for row in partial
            if has_list or all(examples[word_key(it)] >= _WELL_KNOWN for it in self.keywords[row])
        }
        tagged = {row for row, words in enumerate(self.keywords) if words}
        if has_list and len(tagged - later) < _FEWEST_BESIDE_A_LIST:
            later |= tagged
        first = [row for row in range(len(self)) if row not in later]
        return self.take(first), self.take(sorted(later, key=lambda row: (self.ids[row], row)))


def as_word_lists(lists: Any, name: str) -> list[list[str]]:
    """Each image's words, from lists of them, or from a 0/1 frame with a column for each word."""
    if headings := column_names(lists):
        flags = as_labels(lists, f"a frame of {name}")
        lists = [[headings[at] for at in flags.columns_of(row)] for row in range(len(flags))]
    lists = lists.to_pylist() if hasattr(lists, "to_pylist") else lists
    if isinstance(lists, str) or not isinstance(lists, Iterable):
        raise InputError(f"{name} must hold a list of words for each image")
    return [as_words(row, f"each image's {name}") for row in lists]


def _for_each(lists: Iterable[Iterable[str]], images: int, name: str) -> list[list[str]]:
    words = as_word_lists(lists, name)
    if len(words) != images:
        raise InputError(f"there are {images} images but {len(words)} lists of {name}")
    return words


@dataclass
class TrainingSet:
    """Tagged photos, which a method may read as often as it needs.

    The first reading drops the photos that cannot be read, and the words that only they carry.
    So run it to its end before taking `labels`.
    """

    photos: Tagged
    runtime: Runtime
    known_words: Vocabulary = field(default_factory=Vocabulary)
    decoding: Decoding = field(default_factory=Decoding)
    progress: Progress = no_progress
    on_error: OnError | None = None
    scheduler: Any = None
    digests: list[int] = field(default_factory=list)
    captures: Doubles = field(default_factory=lambda: np.empty((0, 3)))

    def __len__(self) -> int:
        return len(self.photos)

    @property
    def threads(self) -> int:
        """The number of threads to use."""
        return thread_count(self.runtime.threads)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words known before, and then these photos' own."""
        return self.known_words.extended(self.photos.keywords)

    @cached_property
    def labels(self) -> SparseRows:
        """Photos by words."""
        return self.vocabulary.labels(self.photos.keywords)

    @cached_property
    def rejected(self) -> SparseRows:
        """Photos by the words that are wrong for them."""
        return self.vocabulary.labels([self.photos.rejected.get(at, ()) for at in range(len(self))])

    @property
    def roster(self) -> Roster:
        """The id and digest of each photo."""
        return Roster.of(self.photos.ids, self.digests)

    def origins(self, *, may_keep: bool) -> Origins | None:
        """The photos' captures and outings, if they have either."""
        numbers = outings(self.photos.ids, self.captures)
        if numbers.max() == len(self) - 1 and np.isnan(self.captures).all():
            return None
        return Origins(self.vocabulary.words, self.captures, numbers, may_keep)

    def spaces(self, asked: Sequence[Space] | None, metric: str | None = None) -> tuple[Space, ...]:
        """The spaces asked for, or the default for these photos, spelled out."""
        default = PRECOMPUTED if self.photos.are_vectors else "default"
        return tuple(expand(as_spaces(asked or default, metric)))

    def read(self, steps: Steps[Result], stage: str) -> Iterator[Result]:
        """Yield a result for each readable photo, in order, and report progress as `stage`."""
        first = not self.digests

        def prepare(photo: Photo) -> tuple[Any, Any]:
            return steps.prepare(photo), first and (photo_digest(photo), photo.capture)

        def finish(batch: list[tuple[Any, Any]], threads: int) -> Iterable[tuple[Result, Any]]:
            prepared, noted = zip(*batch, strict=True)
            return zip(steps.finish(list(prepared), threads), noted, strict=True)

        outcomes = map_photos(
            self.photos.images,
            Steps(prepare, finish, steps.batch_size),
            decoding=self.decoding,
            threads=self.threads,
            scheduler=self.scheduler,
        )
        digests: dict[int, int] = {}
        captures = np.empty((len(self), 3))
        for row, _, (result, noted) in readable(outcomes, self.on_error if first else None):
            if first:
                digests[row], captures[row] = noted
            yield result
            self.progress(stage, row + 1, len(self))
        if first and not digests and any(self.photos.keywords):
            raise InputError("none of the tagged photos could be read")
        if first:
            self.photos, self.digests = self.photos.take(list(digests)), list(digests.values())
            self.captures = captures[list(digests)]

    def describe(self, extractor: Extractor) -> Floats:
        """Read the photos into one matrix of features."""
        if self.photos.are_vectors and extractor.features == (Precomputed(),):
            vectors: Floats = self.photos.images
            extractor.check_widths((vectors.shape[1],))
            self.digests = [digest(vector) for vector in vectors]
            self.captures = np.broadcast_to(np.nan, (len(vectors), 3))
            return vectors

        def finish(prepared: list[Any], threads: int) -> Iterable[tuple[Floats, Any]]:
            # On a cluster, it is a worker's copy of the extractor that learns the widths.
            return zip(extractor.finish(prepared), repeat(extractor.widths))

        def no_rows() -> Floats:
            """A blank photo shows how wide the features are."""
            blank = Photo(np.zeros((64, 64, 3), np.uint8), self.decoding)
            return extractor.finish([extractor.prepare(blank)])[:0]

        if self.photos.are_vectors and not extractor.widths:
            no_rows()
        steps = Steps(extractor.prepare, finish, extractor.batch_size)
        most, matrix = len(self), None
        for row, (vector, widths) in enumerate(self.read(steps, "Describing photos")):
            extractor.check_widths(widths)
            if matrix is None:
                matrix = np.empty((most, len(vector)), np.float32)
            matrix[row] = vector
        return no_rows() if matrix is None else matrix[: len(self)]

    def check_folds(self, folds: int) -> None:
        """Refuse more folds than there are photos."""
        if as_count(folds, "folds", least=2) > len(self):
            raise InputError(
                f"{folds} folds need at least {folds} tagged photos, and there are {len(self)}"
            )

    def telling_copies(self) -> list[tuple[Space, ...]]:
        """The features that tell which photos are copies: the same for every method."""
        names = [PRECOMPUTED] if self.photos.are_vectors else _TELLING_COPIES
        return [self.spaces(as_spaces(name)) for name in names]

    def folds(self, folds: int = FOLDS, seed: int = 0) -> Folds:
        """A split that keeps copies together, shuffled by `seed`."""
        telling = self.telling_copies()
        extractor = Extractor.of(chain(*telling), self.runtime)
        vectors = self.describe(extractor)
        columns = (extractor.columns(vectors, at) for at in range(len(extractor.features)))
        features = [np.hstack([next(columns) for _ in spaces]) for spaces in telling]
        return Folds.of(features, self.labels, folds, seed, threads=self.threads)
