"""The words that a model knows, and their numbers."""

import difflib
import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from kintag.arrays import Flags, Integers
from kintag.data.kinds import Kind
from kintag.data.tree import KeywordTree
from kintag.errors import InputError
from kintag.keywords.spelling import is_under, keys_above
from kintag.sparse import SparseRows
from kintag.words import MaybeMisread, commonest_spellings, matching, surely_spelled, tidy, word_key

_DIGEST_PREFIX = "sha256:"
_STATED_KIND = re.compile(rf"^\(({'|'.join(kind.label for kind in Kind)})\)\s*", re.IGNORECASE)

WORD_HASHES = 2**31 - 1
"""How many values `word_hash` has."""


def as_words(words: Iterable[str], name: str) -> list[str]:
    """Return the words that are not blank. One string is refused: it would be read as letters."""
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise InputError(f"{name} must be a list of words, such as ['sky', 'sea']; got {words!r}")
    listed = list(words)
    for word in listed:
        if not isinstance(word, str):
            raise InputError(f"{name} must be text, but holds {word!r}")
    return [word for word in listed if word.strip()]


def resolve_synonyms(synonyms: Mapping[str, str] | None) -> dict[str, str]:
    """Map the key of every word named to the spelling that it finally stands for."""
    if synonyms is None:
        return {}
    if not isinstance(synonyms, Mapping):
        raise InputError("synonyms must map each word to the one preferred, as in {'men': 'man'}")
    if len(as_words(chain(synonyms, synonyms.values()), "synonyms")) != 2 * len(synonyms):
        raise InputError("synonyms holds a blank word")
    preferred = {word_key(word): tidy(word) for word in synonyms.values()}
    preferred |= {word_key(word): tidy(better) for word, better in synonyms.items()}
    resolved = {}
    for key, word in preferred.items():
        seen = {key}
        while preferred[word_key(word)] != word:
            word = preferred[word_key(word)]
            if word_key(word) in seen and preferred[word_key(word)] != word:
                raise InputError(f"the synonyms of {word!r} run in a circle")
            seen.add(word_key(word))
        resolved[key] = word
    return resolved


def _digest(word: str) -> str:
    """Return a hash that excludes a word without revealing it. A digest is its own digest."""
    if word.startswith(_DIGEST_PREFIX):
        return word
    hashed = hashlib.sha256(word_key(word).encode(errors="surrogatepass"))
    return _DIGEST_PREFIX + hashed.hexdigest()[:16]


def word_hash(word: str) -> int:
    """Return a number that stands for a word in any vocabulary, and does not reveal it."""
    return int(_digest(word).removeprefix(_DIGEST_PREFIX), 16) % WORD_HASHES


@dataclass(frozen=True)
class Vocabulary:
    """Words in the order of a model's columns.

    Attributes:
        words: Each word in the spelling that is shown. It is a `MaybeMisread` for as long as it
            has come only in a guessed encoding.
        synonyms: From `resolve_synonyms`. Keywords pass through it before they are looked up.
        excluded: Patterns of the keywords that it never takes in. In a model, a digest stands for
            each exact name.
        listed: The key of each word that needs no example, with its description or "".
        of_faces: The keys of the words that name a face in the photos being learned. Not saved.
    """

    words: tuple[str, ...] = ()
    synonyms: dict[str, str] = field(default_factory=dict)
    excluded: tuple[str, ...] = ()
    listed: dict[str, str] = field(default_factory=dict)
    of_faces: frozenset[str] = field(default=frozenset(), compare=False)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word_key(word): number for number, word in enumerate(self.words)}

    @cached_property
    def hashes(self) -> Integers:
        """Each word's `word_hash`."""
        return np.array(list(map(word_hash, self.words)), np.int64)

    def numbers_of_hashes(self, hashes: Iterable[int]) -> Integers:
        """For each hash, the column of its word, or -1."""
        numbers = {value: number for number, value in enumerate(self.hashes.tolist())}
        return np.array([numbers.get(value, -1) for value in hashes], np.int64)

    @cached_property
    def is_listed(self) -> Flags:
        """For each word, whether it stays without an example."""
        return np.array([word_key(word) in self.listed for word in self.words], bool)

    @cached_property
    def is_described(self) -> Flags:
        """For each word, whether its list describes it."""
        return np.array([bool(self.description(word)) for word in self.words], bool)

    @cached_property
    def stated_kinds(self) -> dict[int, Kind]:
        """The `stated_kind` of each word that has one, by its column."""
        kinds = map(self.stated_kind, self.words)
        return {number: kind for number, kind in enumerate(kinds) if kind is not None}

    @cached_property
    def tree(self) -> KeywordTree:
        """Which word lies under which."""
        return KeywordTree.of(self.words)

    def stated_kind(self, word: str) -> Kind | None:
        """Return the kind that starts its or a parent's description, as in `(name) a brown dog`.

        The word of a named face is stated to be a name.
        """
        for name in (word_key(word), *keys_above(word)):
            stated = _STATED_KIND.match(self.listed.get(name, ""))
            if stated:
                return Kind[stated[1].upper()]
        if word_key(word) in self.of_faces:
            return Kind.NAME
        return None

    def with_faces(self, words: Iterable[str]) -> Self:
        """Record that these words name faces, which makes them names."""
        [admitted] = self.admitted([list(words)])
        names = {word_key(self.preferred(word)) for word in admitted}
        return replace(self, of_faces=self.of_faces | names)

    def description(self, word: str) -> str:
        """Return a word's description without its stated kind, or "" if there is none."""
        return _STATED_KIND.sub("", self.listed.get(word_key(word), ""))

    def under(self, level: str) -> list[int]:
        """Return the word of this name, and every word that has it as a level of its path."""
        own = self.number(level)
        names = [level]
        if own is not None:
            names.append(self.words[own])
        return [
            number
            for number, word in enumerate(self.words)
            if number == own or ("|" in word and any(is_under(word, name) for name in names))
        ]

    @property
    def maybe_misread(self) -> list[str]:
        """The keys of the `MaybeMisread` among its words and what its synonyms stand for."""
        spelled = chain(self.words, self.synonyms.values())
        return sorted({word_key(word) for word in spelled if isinstance(word, MaybeMisread)})

    def with_maybe_misread(self, keys: Collection[str]) -> Self:
        """Mark the words that have these keys, and no others, as `MaybeMisread`."""

        def marked(word: str) -> str:
            if word_key(word) in keys:
                return MaybeMisread(word)
            return str(word)

        synonyms = {key: marked(word) for key, word in self.synonyms.items()}
        return replace(self, words=tuple(map(marked, self.words)), synonyms=synonyms)

    def _with_sure_spellings(self, words: Iterable[str]) -> Self:
        """Unmark each `MaybeMisread` word that also occurs unmarked, here or among `words`."""
        doubted = set(self.maybe_misread)
        if not doubted:
            return self
        sure = set(surely_spelled(chain(words, self.words, self.synonyms.values())))
        return self.with_maybe_misread(doubted.difference(map(word_key, sure)))

    def listing(self, words: Iterable[str] | Mapping[str, str]) -> Self:
        """Add words that need no example. A mapping gives each one a description."""
        described: Mapping[str, str] = {}
        if isinstance(words, Mapping):
            described = words
        as_words(described.values(), "each description")
        [names] = self.admitted([as_words(words, "words")])
        listed = dict(self.listed)
        for name in names:
            key = word_key(self.preferred(name))
            listed[key] = tidy(described.get(name, "")) or listed.get(key, "")
        return replace(self.extended([names]), listed=listed)

    def preferred(self, word: str) -> str:
        """Return the word, or the one that it is a synonym of."""
        if not self.synonyms:
            return word
        return self.synonyms.get(word_key(word), word)

    def synonyms_with(self, others: Mapping[str, str]) -> dict[str, str]:
        """Merge its synonyms with `others`, which prevail if both map the same word."""
        later = Vocabulary(synonyms=resolve_synonyms(others))
        return {
            key: later.preferred(self.preferred(word))
            for key, word in (self.synonyms | later.synonyms).items()
        }

    def number(self, word: str) -> int | None:
        """Return the column of a word in any spelling, or None if it is unknown."""
        return self._numbers.get(word_key(self.preferred(word)))

    def require(self, word: str) -> int:
        """Return the column of a word, or raise an error that suggests similar ones."""
        number = self.number(word)
        if number is None:
            close = difflib.get_close_matches(word, self.words)
            hint = "kintag info lists its words"
            if close:
                hint = f"did you mean {' or '.join(close)}?"
            raise InputError(f"the model does not know the word {word!r}; {hint}")
        return number

    def expanded(self, patterns: Iterable[str]) -> list[str]:
        """Return the known words among `patterns`, and those that fit the others."""
        known = {pattern: self.number(pattern) for pattern in patterns}
        named = [self.words[number] for number in known.values() if number is not None]
        unknown = [pattern for pattern, number in known.items() if number is None]
        return named + matching(unknown, self.words)

    def admitted(self, keywords: list[list[str]]) -> list[list[str]]:
        """Drop each keyword that is excluded, or whose preferred synonym is."""
        if not self.excluded:
            return keywords
        preferred = {word: self.preferred(word) for word in set(chain.from_iterable(keywords))}
        names = [*preferred, *preferred.values()]
        digests = set(self.excluded)
        barred = set(matching(self.excluded, names))
        barred |= {name for name in names if _digest(name) in digests}
        barred |= {word for word in preferred if preferred[word] in barred}
        return [[word for word in row if word not in barred] for row in keywords]

    def without_excluded_names(self) -> Self:
        """Replace excluded names by digests, so that a saved model does not reveal them."""
        names = [word for word in self.excluded if not {"*", "?"} & set(word)]
        [admitted] = map(set, self.admitted([list(self.synonyms)]))
        names += [key for key in self.synonyms if key not in admitted]
        patterns = [pattern for pattern in self.excluded if pattern not in names]
        return replace(
            self,
            synonyms={key: word for key, word in self.synonyms.items() if key in admitted},
            excluded=(*patterns, *sorted(set(map(_digest, names)))),
        )

    def labels(self, keywords: Sequence[Iterable[str]]) -> SparseRows:
        """Return photos by words. Unknown words are left out."""
        found = {word: self.number(word) for word in set(chain.from_iterable(keywords))}
        numbers = {word: number for word, number in found.items() if number is not None}
        rows = ((numbers[word] for word in row if word in numbers) for row in keywords)
        return SparseRows.from_sets(rows, len(self))

    def unknown(self, keywords: Sequence[Iterable[str]]) -> SparseRows:
        """Return photos by the `word_hash` of the words that `labels` leaves out."""
        lacking = {word for word in set(chain.from_iterable(keywords)) if self.number(word) is None}
        hashes = {word: word_hash(self.preferred(word)) for word in lacking}
        rows = ((hashes[word] for word in row if word in hashes) for row in keywords)
        return SparseRows.from_sets(rows, WORD_HASHES)

    def extended(self, keywords: Iterable[Iterable[str]]) -> Self:
        """Append the new words among `keywords`, in alphabetical order."""
        given = list(chain.from_iterable(keywords))
        spellings = commonest_spellings(map(self.preferred, given))
        new = [spellings[key] for key in sorted(spellings) if key not in self._numbers]
        return replace(self, words=(*self.words, *new))._with_sure_spellings(given)

    def kept(self, numbers: Integers) -> Self:
        """Keep only the given words, and renumber them."""
        return replace(self, words=tuple(self.words[number] for number in numbers))

    def renamed(self, names: Mapping[int, str]) -> tuple[Self, Integers]:
        """Rename some words. Words that then have the same key are merged.

        Returns:
            The new vocabulary, and for each word the one that it is merged into. That is itself if
            its name is free. A word that keeps its name absorbs any that are renamed to it.
        """
        words = [tidy(names.get(number, word)) for number, word in enumerate(self.words)]
        unrenamed_first = sorted(range(len(words)), key=lambda number: number in names)
        holders: dict[str, int] = {}
        for number in unrenamed_first:
            holders.setdefault(word_key(words[number]), number)
        into = np.array([holders[word_key(word)] for word in words], np.int64)
        new = {word_key(old): words[target] for old, target in zip(self.words, into, strict=True)}
        synonyms = {
            key: new.get(word_key(word), word)
            for key, word in self.synonyms.items()
            if key not in holders and key not in new
        }
        listed: dict[str, str] = {}
        for key, description in self.listed.items():
            new_key = word_key(new[key])
            listed[new_key] = listed.get(new_key) or description
        renamed = replace(self, words=tuple(words), synonyms=synonyms, listed=listed)
        return renamed._with_sure_spellings(names.values()), into
