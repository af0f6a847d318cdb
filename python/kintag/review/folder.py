"""The photos under review, and what their files say of each word."""

from collections.abc import Callable, Set
from pathlib import Path
from typing import NamedTuple, Self

from kintag.collection.photos import find_photos
from kintag.collection.text import one_line
from kintag.errors import InputError
from kintag.files.paths import is_folder, leads_into
from kintag.files.text import Decoder, unknown_encoding
from kintag.keywords.caption import OUTSIDE
from kintag.keywords.faces import NO_FACES, Faces
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.snapshot import Snapshot
from kintag.keywords.spelling import apart_from, key, keys, unjoined


class WordStatus(NamedTuple):
    """All that a photo's files say of one word."""

    is_own: bool
    is_confirmed: bool
    is_rejected: bool
    is_written: bool


class Standing(NamedTuple):
    """One photo's words on disk. Each dictionary leads from a key to its spelling.

    Attributes:
        confirmed: The keys of those own words that came from verdicts or name a face.
        written: kintag's guesses.
        faces: Those of its own words that name a face.
    """

    own: dict[str, str]
    confirmed: set[str]
    rejected: dict[str, str]
    written: dict[str, str]
    faces: Faces = NO_FACES

    @classmethod
    def of(cls, found: PhotoKeywords) -> Self:
        """From all of a photo's files. A word that may be misread is left out."""
        faces = found.faces()
        confirmed = [*found.confirmed(), *faces.words]
        [given] = unjoined(
            [apart_from(found.own(), [*confirmed, *found.in_guessed_encoding()])], None
        )
        own = {key(word): word for word in [*given, *confirmed]}
        rejected = {key(word): word for word in found.rejected() if key(word) not in own}
        written = {key(word): word for word in found.suggested()}
        return cls(own, keys(confirmed), rejected, written, faces)

    @property
    def keywords(self) -> Set[str]:
        """The keys of the own words that did not come from verdicts or faces."""
        return self.own.keys() - self.confirmed

    @property
    def is_tagged(self) -> bool:
        """Whether it was keyworded as a whole, so that a word which it lacks is absent."""
        return bool(self.keywords)

    def verdict(self, word: str) -> bool | None:
        """Whether the word with this key is right, if the owner has said."""
        return True if word in self.own else False if word in self.rejected else None

    def status(self, word: str) -> WordStatus:
        """Of the word with this key."""
        return WordStatus(
            word in self.own, word in self.confirmed, word in self.rejected, word in self.written
        )

    def spellings(self) -> dict[str, str]:
        """Every word that it mentions."""
        return self.own | self.rejected | self.written

    def with_words_as_in(self, other: "Standing", words: Set[str]) -> "Standing":
        """A copy in which the words with these keys have the status that they have in `other`."""

        def mixed(mine: dict[str, str], others: dict[str, str]) -> dict[str, str]:
            kept = {word: mine[word] for word in mine.keys() - words}
            return kept | {word: others[word] for word in others.keys() & words}

        return Standing(
            mixed(self.own, other.own),
            (self.confirmed - words) | (other.confirmed & words),
            mixed(self.rejected, other.rejected),
            mixed(self.written, other.written),
            self.faces,
        )

    def pooled(self, key_of: Callable[[str], str]) -> "Standing":
        """Under other keys, which synonyms share. The spellings stay those of the files."""
        own, rejected, written = (
            {key_of(word): word for word in words.values()}
            for words in (self.own, self.rejected, self.written)
        )
        given = {key_of(self.own[word]) for word in self.keywords}
        rejected = {word: rejected[word] for word in rejected if word not in own}
        return Standing(own, own.keys() - given, rejected, written, self.faces)


UNREAD = Standing({}, set(), {}, {})


class PhotoState(NamedTuple):
    """A photo's words, and the exact state of the files that they were read from."""

    standing: Standing
    snapshot: Snapshot


class Folder:
    """Its photos are known by their numbers, so that the page never names a path."""

    def __init__(self, top: Path, encoding: str | None, complain: Callable[[str], None]) -> None:
        if not is_folder(top):
            raise InputError(f"{top} is not a folder")
        self.top, self.encoding, self._real_top = top, encoding, top.resolve()
        self._complain, self._reported = complain, set[str]()
        self.photos: list[Path] = []
        for photo in find_photos(top, lambda folder, why: complain(f"{folder}: {why}")):
            if leads_into(photo, self._real_top):
                self.photos.append(photo)
            else:
                complain(f"{photo}: it {OUTSIDE}")
        if not self.photos:
            raise InputError(f"there are no photos in {top}")
        self.names = [one_line(photo.relative_to(top).as_posix()) for photo in self.photos]

    def path(self, photo: int) -> Path:
        """Where a photo is. That is checked anew, since a link may have taken its place."""
        path = self.photos[photo]
        if not leads_into(path, self._real_top):
            raise InputError(f"{path}: it {OUTSIDE}")
        return path

    def read(self, photo: int) -> PhotoState:
        """What its files say now."""
        path = self.path(photo)
        try:
            found = PhotoKeywords.read(path, Decoder(self.encoding), self._real_top)
            state = PhotoState(Standing.of(found), Snapshot.of(found))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        for link in found.links_out:
            self._report_once(f"{link}: it {OUTSIDE}")
        if found.in_guessed_encoding():
            self._report_once(f"{path}: {unknown_encoding('keywords')}")
        return state

    def _report_once(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self._complain(problem)
