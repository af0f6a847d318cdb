"""What one photo's files say of each word."""

from collections.abc import Callable, Set
from typing import NamedTuple, Self

from kintag.keywords.companions import can_hold_xmp
from kintag.keywords.faces import NO_FACES, Faces
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.snapshot import Snapshot
from kintag.keywords.spelling import apart_from, key, keys, keys_above, unjoined


class WordStatus(NamedTuple):
    """All that a photo's files say of one word."""

    is_own: bool
    is_confirmed: bool
    is_rejected: bool
    is_written: bool
    is_unembedded: bool


class PhotoWords(NamedTuple):
    """One photo's words on disk. Each dictionary leads from a key to its spelling.

    Attributes:
        confirmed: The keys of those own words that came from verdicts or name a face.
        written: kintag's guesses.
        faces: Those of its own words that name a face.
        unembedded: Under `--write embed`, the keys of the guesses that the photo itself lacks.
    """

    own: dict[str, str]
    confirmed: set[str]
    rejected: dict[str, str]
    written: dict[str, str]
    faces: Faces = NO_FACES
    unembedded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, found: PhotoKeywords, *, embeds: bool = False) -> Self:
        """Gather the words of all of a photo's files, except those that may be misread."""
        faces = found.faces()
        confirmed = [*found.confirmed(), *faces.words]
        entries = apart_from(found.own(), [*confirmed, *found.in_guessed_encoding()])
        [given] = unjoined([entries], None)
        own = {key(word): word for word in [*given, *confirmed]}
        rejected = {key(word): word for word in found.rejected() if key(word) not in own}
        written = {key(word): word for word in found.suggested()}
        unembedded: frozenset[str] = frozenset()
        photo = found.parsed_files[-1].file
        if embeds and written and can_hold_xmp(photo.path):
            is_inside = found.ownership.indexes[photo].has_word
            unembedded = frozenset(word for word in written if not is_inside(written[word]))
        return cls(own, keys(confirmed), rejected, written, faces, unembedded)

    @property
    def keywords(self) -> Set[str]:
        """The keys of the own words that did not come from verdicts or faces."""
        return self.own.keys() - self.confirmed

    @property
    def is_wholly_keyworded(self) -> bool:
        """Whether it was keyworded as a whole, so that a word which it lacks is absent."""
        return bool(self.keywords)

    def verdict(self, word: str) -> bool | None:
        """Return whether the word with this key is right, or None if the user has not said."""
        if word in self.own:
            return True
        if word in self.rejected:
            return False
        return None

    def verdicts(self) -> dict[str, bool]:
        """Return the verdicts by key. A word implies those above it, unless they were rejected."""
        verdicts = {parent: True for word in self.own for parent in keys_above(word)}
        verdicts.update(dict.fromkeys(self.rejected, False))
        verdicts.update(dict.fromkeys(self.own, True))
        return verdicts

    def written_with_parents(self) -> set[str]:
        """Return the keys of the guesses that need no more writing, and of all their parents."""
        parents = {parent for word in self.written for parent in keys_above(word)}
        return parents | (self.written.keys() - self.unembedded)

    def status(self, word: str) -> WordStatus:
        """Return the status of the word with this key."""
        return WordStatus(
            word in self.own,
            word in self.confirmed,
            word in self.rejected,
            word in self.written,
            word in self.unembedded,
        )

    def spellings(self) -> dict[str, str]:
        """Return the spelling of every word that the photo mentions, by key."""
        return self.own | self.rejected | self.written

    def with_words_as_in(self, other: "PhotoWords", words: Set[str]) -> "PhotoWords":
        """Return a copy in which these keys have the status that they have in `other`."""

        def mixed(mine: dict[str, str], others: dict[str, str]) -> dict[str, str]:
            kept = {word: mine[word] for word in mine.keys() - words}
            return kept | {word: others[word] for word in others.keys() & words}

        return PhotoWords(
            mixed(self.own, other.own),
            (self.confirmed - words) | (other.confirmed & words),
            mixed(self.rejected, other.rejected),
            mixed(self.written, other.written),
            self.faces,
            self.unembedded.difference(words) | other.unembedded.intersection(words),
        )

    def with_synonyms_merged(self, key_of: Callable[[str], str]) -> "PhotoWords":
        """Return a copy in which synonyms share a key. The spellings stay those of the files."""
        own = {key_of(word): word for word in self.own.values()}
        rejected = {
            key_of(word): word for word in self.rejected.values() if key_of(word) not in own
        }
        written = {key_of(word): word for word in self.written.values()}
        given = {key_of(self.own[word]) for word in self.keywords}
        embedded = {key_of(self.written[word]) for word in self.written.keys() - self.unembedded}
        unembedded = frozenset(written.keys() - embedded)
        return PhotoWords(own, own.keys() - given, rejected, written, self.faces, unembedded)


NO_WORDS = PhotoWords({}, set(), {}, {})


class PhotoState(NamedTuple):
    """A photo's words, and the exact state of the files that they were read from."""

    words: PhotoWords
    snapshot: Snapshot
