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
    """A pattern for this one word, which does not spell it. A digest is its own digest."""
    if word.startswith(_DIGEST_PREFIX):
        return word
    hashed = hashlib.sha256(word_key(word).encode(errors="surrogatepass"))
    return _DIGEST_PREFIX + hashed.hexdigest()[:16]


def word_hash(word: str) -> int:
    """A number that stands for a word in any vocabulary, and does not spell it."""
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

    @property
    def is_listed(self) -> Flags:
        """For each word, whether it stays without an example."""
        return np.array([word_key(word) in self.listed for word in self.words], bool)

    @cached_property
    def tree(self) -> KeywordTree:
        """Which word lies under which."""
        return KeywordTree.of(self.words)

    def stated_kind(self, word: str) -> Kind | None:
        """That with which its or a parent's description begins, as in `(name) a brown dog`.

        The word of a named face is stated to be a name.
        """
        for name in (word_key(word), *keys_above(word)):
            if stated := _STATED_KIND.match(self.listed.get(name, "")):
                return Kind[stated[1].upper()]
        return Kind.NAME if word_key(word) in self.of_faces else None

    def with_faces(self, words: Iterable[str]) -> Self:
        """With these words stated to be names."""
        [admitted] = self.admitted([list(words)])
        names = {word_key(self.preferred(word)) for word in admitted}
        return replace(self, of_faces=self.of_faces | names)

    def description(self, word: str) -> str:
        """The rest of that description, or "" if there is none."""
        return _STATED_KIND.sub("", self.listed.get(word_key(word), ""))

    def under(self, level: str) -> list[int]:
        """The word of this name, and every word that has it as a level of its path."""
        own = self.number(level)
        names = [level] if own is None else [level, self.words[own]]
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
        """With the words that have these keys, and no others, as `MaybeMisread`."""

        def marked(word: str) -> str:
            return MaybeMisread(word) if word_key(word) in keys else str(word)

        synonyms = {key: marked(word) for key, word in self.synonyms.items()}
        return replace(self, words=tuple(map(marked, self.words)), synonyms=synonyms)

    def _trusting(self, words: Iterable[str]) -> Self:
        """With no doubt about a word that it has, or that is among these, in a sure spelling."""
        if not (doubted := set(self.maybe_misread)):
            return self
        sure = set(surely_spelled(chain(words, self.words, self.synonyms.values())))
        return self.with_maybe_misread(doubted.difference(map(word_key, sure)))

    def listing(self, words: Iterable[str] | Mapping[str, str]) -> Self:
        """With these words, which may come with descriptions, as ones that need no example."""
        described = words if isinstance(words, Mapping) else {}
        as_words(described.values(), "each description")
        [names] = self.admitted([as_words(words, "words")])
        listed = dict(self.listed)
        for name in names:
            key = word_key(self.preferred(name))
            listed[key] = tidy(described.get(name, "")) or listed.get(key, "")
        return replace(self.extended([names]), listed=listed)

    def preferred(self, word: str) -> str:
        """The word, or the one that it is a synonym of."""
        return self.synonyms.get(word_key(word), word) if self.synonyms else word

    def number(self, word: str) -> int | None:
        """The column of a word in any spelling, or None if it is unknown."""
        return self._numbers.get(word_key(self.preferred(word)))

    def require(self, word: str) -> int:
        """The column of a word that must be known."""
        number = self.number(word)
        if number is None:
            close = difflib.get_close_matches(word, self.words)
            hint = f"did you mean {' or '.join(close)}?" if close else "kintag info lists its words"
            raise InputError(f"the model does not know the word {word!r}; {hint}")
        return number

    def expanded(self, patterns: Iterable[str]) -> list[str]:
        """The known words among `patterns`, and those that fit the others."""
        known = {pattern: self.number(pattern) for pattern in patterns}
        named = [self.words[number] for number in known.values() if number is not None]
        return named + matching([it for it in known if known[it] is None], self.words)

    def admitted(self, keywords: list[list[str]]) -> list[list[str]]:
        """Each photo's keywords, less those that are excluded under either of their names."""
        if not self.excluded:
            return keywords
        preferred = {word: self.preferred(word) for word in set(chain.from_iterable(keywords))}
        barred = set(matching(self.excluded, [*preferred, *preferred.values()]))
        digests = set(self.excluded)
        barred |= {it for it in (*preferred, *preferred.values()) if _digest(it) in digests}
        return [[it for it in row if barred.isdisjoint((it, preferred[it]))] for row in keywords]

    def without_excluded_names(self) -> Self:
        """With no spelling left of what it excludes, though it goes on excluding all of that."""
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
        """Photos by words. Unknown words are left out."""
        found = {word: self.number(word) for word in set(chain.from_iterable(keywords))}
        numbers = {word: number for word, number in found.items() if number is not None}
        rows = ((numbers[word] for word in row if word in numbers) for row in keywords)
        return SparseRows.from_sets(rows, len(self))

    def unknown(self, keywords: Sequence[Iterable[str]]) -> SparseRows:
        """Photos by the `word_hash` of the words that `labels` leaves out."""
        lacking = {it for it in set(chain.from_iterable(keywords)) if self.number(it) is None}
        hashes = {word: word_hash(self.preferred(word)) for word in lacking}
        rows = ((hashes[word] for word in row if word in hashes) for row in keywords)
        return SparseRows.from_sets(rows, WORD_HASHES)

    def extended(self, keywords: Iterable[Iterable[str]]) -> Self:
        """This vocabulary, followed by the new words among `keywords` in alphabetical order."""
        given = list(chain.from_iterable(keywords))
        spellings = commonest_spellings(map(self.preferred, given))
        new = [spellings[key] for key in sorted(spellings) if key not in self._numbers]
        return replace(self, words=(*self.words, *new))._trusting(given)

    def kept(self, numbers: Integers) -> Self:
        """Only the given words, numbered afresh."""
        return replace(self, words=tuple(self.words[number] for number in numbers))

    def renamed(self, names: Mapping[int, str]) -> tuple[Self, Integers]:
        """With these words spelled anew, and for each word the one that it is then merged into.

        That is itself if its name is free. A word that keeps its name takes in any that come to it.
        """
        words = [tidy(names.get(at, word)) for at, word in enumerate(self.words)]
        holders: dict[str, int] = {}
        for at in sorted(range(len(words)), key=names.__contains__):
            holders.setdefault(word_key(words[at]), at)
        into = np.array([holders[word_key(word)] for word in words], np.int64)
        new = {word_key(old): words[at] for old, at in zip(self.words, into, strict=True)}
        synonyms = {
            key: new.get(word_key(word), word)
            for key, word in self.synonyms.items()
            if key not in holders and key not in new
        }
        listed: dict[str, str] = {}
        for key, description in self.listed.items():
            listed[word_key(new[key])] = listed.get(word_key(new[key])) or description
        renamed = replace(self, words=tuple(words), synonyms=synonyms, listed=listed)
        return renamed._trusting(names.values()), into
