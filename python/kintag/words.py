"""When two spellings are one keyword, and which spelling is shown."""

import fnmatch
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable


class MaybeMisread(str):
    """A word whose spelling depends on an encoding that was guessed.

    It is learned and printed like any other, but `KeywordWriter` refuses it. As the mark is a type,
    it goes wherever the word goes. `str(word)` is the same word without the mark.
    """

    __slots__ = ()


def surely_spelled(words: Iterable[str]) -> list[str]:
    """Return the words that are not `MaybeMisread`."""
    return [word for word in words if not isinstance(word, MaybeMisread)]


def tidy(word: str) -> str:
    """Compose a word's accents (NFC), and trim and collapse its white space."""
    tidied = " ".join(unicodedata.normalize("NFC", word).split())
    if isinstance(word, MaybeMisread):
        return MaybeMisread(tidied)
    return tidied


def word_key(word: str) -> str:
    """Return the key that all spellings of one keyword share, as `Sky` and `sky ` do."""
    # Not casefold, which would make one word of the German Maße and Masse.
    return tidy(word.lower())


def commonest_spellings(words: Iterable[str]) -> dict[str, str]:
    """Map each key to its commonest tidy spelling. Ties do not depend on the order given."""
    counts: Counter[str] = Counter()
    for word, count in Counter(words).items():
        counts[tidy(word)] += count
    rarest_first = sorted(counts, key=lambda spelling: (counts[spelling], spelling))
    return {word_key(spelling): spelling for spelling in rarest_first if spelling}


def matching(patterns: Iterable[str], words: Iterable[str]) -> list[str]:
    """Return the words that fit a pattern, in which `*` is any text and `?` any one character."""
    # A bracket is a letter in a keyword, where fnmatch would take it for a set.
    forms = [fnmatch.translate(word_key(pattern).replace("[", "[[]")) for pattern in patterns]
    if not forms:
        return []
    any_pattern = re.compile("|".join(forms))
    return [word for word in words if any_pattern.match(word_key(word))]
