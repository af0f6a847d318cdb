"""The words in the files of all photos, by photo and by word."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

import numpy as np

from kintag.data.vocabulary import Vocabulary
from kintag.keywords.faces import FullNames
from kintag.keywords.spelling import apart_from, key, keys_above, levels
from kintag.review.photo_words import NO_WORDS, PhotoWords
from kintag.words import MaybeMisread


class WordIndex:
    """An index of the words in the files. Its methods take words as `key` gives them.

    Attributes:
        synonyms: As a `Vocabulary` has them. A word and its synonyms count as one.
        spellings: The spelling to show for the key of every known word.
        of_photo: Each photo's words, as last read.
        has_own_words: For each photo, whether the user has given it any word.
        has_guesses: For each photo, whether a guess has been written into it.
    """

    def __init__(self, photos: int, synonyms: dict[str, str], words: Iterable[str]) -> None:
        self._changes = 0
        self._first_words = list(words)
        self._empty(photos, synonyms)

    def _empty(self, photos: int, synonyms: dict[str, str]) -> None:
        self.synonyms = synonyms
        self.spellings: dict[str, str] = {}
        self.of_photo = [NO_WORDS] * photos
        self.has_own_words = np.zeros(photos, bool)
        self.has_guesses = np.zeros(photos, bool)
        self._preferred = Vocabulary(synonyms=synonyms).preferred
        self._verdicts: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        self._written: defaultdict[str, set[int]] = defaultdict(set)
        self._unembedded: defaultdict[str, set[int]] = defaultdict(set)
        self._with_face: defaultdict[str, set[int]] = defaultdict(set)
        self._last_change: dict[str, int] = {}
        self._depends_on: dict[str, list[str]] = {}
        self.add_words(self._first_words)

    def key(self, word: str) -> str:
        """Return the key that a word shares with its other spellings and its synonyms."""
        return key(self._preferred(word))

    def add_words(self, words: Iterable[str]) -> None:
        """List words. The first spelling of each stays, unless it may be misread."""
        for word in map(self._preferred, words):
            if isinstance(self.spellings.setdefault(key(word), word), MaybeMisread):
                self.spellings[key(word)] = word

    def update(self, photo: int, words: PhotoWords) -> bool:
        """Take what a photo's files say, and return whether anything has changed."""
        before = self.of_photo[photo]
        if self.synonyms:
            words = words.with_synonyms_merged(self.key)
        if words == before:
            return False
        self._changes += 1
        self._remove(photo, before)
        self._insert(photo, words)
        return True

    def rebuild(self, other_words: Iterable[str]) -> dict[str, str]:
        """Index all photos anew, once all have been read.

        After that nothing depends on the order of reading, and no word of the last review is left
        over. The bare name of a face becomes a synonym of the one keyword that ends in it.

        Args:
            other_words: Further keywords that a face's name may stand for.

        Returns:
            Those new synonyms.
        """
        of_photo = self.of_photo
        full_names = self._full_names_of_faces(other_words)
        self._empty(len(of_photo), self.synonyms | full_names)
        for photo, words in enumerate(of_photo):
            if words is not NO_WORDS:
                self.update(photo, words)
        return full_names

    def verdicts_on(self, word: str) -> Mapping[int, bool]:
        """Return the verdicts on a word, by photo."""
        return self._verdicts.get(word, {})

    def with_verdict(self, word: str, verdict: bool) -> list[int]:
        """Return the photos that have a word, or those for which it was rejected."""
        return [photo for photo, each in self.verdicts_on(word).items() if each == verdict]

    def written_into(self, word: str) -> Set[int]:
        """Return the photos that have a word, or one under it, as a guess."""
        return self._written.get(word, frozenset())

    def unembedded_in(self, word: str) -> Set[int]:
        """Return the photos whose guess of a word is only in a sidecar, under `--write embed`."""
        return self._unembedded.get(word, frozenset())

    def named_by_a_face(self, word: str) -> Set[int]:
        """Return the photos with a face whose name is the word's last level."""
        return self._with_face.get(_last_level(word), frozenset())

    def version_of(self, word: str) -> int:
        """Return a number that changes when the files change this word or one above it."""
        if word not in self._depends_on:
            self._depends_on[word] = [word, _last_level(word), *keys_above(word)]
        return max([self._last_change.get(other, 0) for other in self._depends_on[word]])

    def _remove(self, photo: int, words: PhotoWords) -> None:
        if words is NO_WORDS:
            return
        for word in words.verdicts():
            del self._verdicts[word][photo]
            self._last_change[word] = self._changes
        for word in words.written_with_parents():
            self._written[word].discard(photo)
            self._last_change[word] = self._changes
        for word in words.unembedded:
            self._unembedded[word].discard(photo)
            self._last_change[word] = self._changes
        for name in map(key, words.faces.bare):
            self._with_face[name].discard(photo)
            self._last_change[name] = self._changes

    def _insert(self, photo: int, words: PhotoWords) -> None:
        self.of_photo[photo] = words
        self.has_own_words[photo] = bool(words.own)
        self.has_guesses[photo] = bool(words.written)
        self.add_words([*words.own.values(), *words.rejected.values(), *words.written.values()])
        for word, verdict in words.verdicts().items():
            self._verdicts[word][photo] = verdict
            self._last_change[word] = self._changes
        for word in words.written_with_parents():
            self._written[word].add(photo)
            self._last_change[word] = self._changes
        for word in words.unembedded:
            self._unembedded[word].add(photo)
            self._last_change[word] = self._changes
        for name in map(key, words.faces.bare):
            self._with_face[name].add(photo)
            self._last_change[name] = self._changes

    def _full_names_of_faces(self, other_words: Iterable[str]) -> dict[str, str]:
        bare = {name for words in self.of_photo for name in words.faces.bare}
        if not bare:
            return {}
        keywords = [*self._first_words, *other_words]
        for words in self.of_photo:
            keywords += apart_from(words.own.values(), words.faces.bare)
        names = [name for name in bare if key(name) not in self.synonyms]
        full_names = FullNames(map(self._preferred, keywords)).of(names)
        return {name: word for name, word in full_names.items() if name != key(word)}


def _last_level(word: str) -> str:
    return key(levels(word)[-1])
