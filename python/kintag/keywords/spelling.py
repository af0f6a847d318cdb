"""Keywords with levels, such as `Places|Paris`, and lists of them compared in any spelling."""

import re
from collections.abc import Iterable
from functools import lru_cache

from kintag.words import tidy, word_key

NOT_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")
"""Characters that no keyword in XMP can hold."""

_SEPARATORS = ";,"


@lru_cache(maxsize=1 << 16)
def levels(word: str) -> tuple[str, ...]:
    """`Places|France` has two levels. A word such as `:|` is no hierarchy, and has one."""
    if "|" not in word:
        return (tidy(word),)
    parts = tuple(tidy(part) for part in word.split("|"))
    if not all(parts):
        return (tidy(word),)
    return parts


@lru_cache(maxsize=1 << 16)
def key(word: str) -> str:
    """What all spellings of a word or an entry share."""
    return word_key("|".join(levels(word)))


def keys_above(word: str) -> list[str]:
    """The keys of a word's parents, from the nearest up."""
    path = levels(word)
    return [word_key("|".join(path[:depth])) for depth in range(len(path) - 1, 0, -1)]


def without_parents(words: Iterable[str], beside: Iterable[str] = ()) -> list[str]:
    """The words that are not above another of them, or above any word `beside` them."""
    words = list(words)
    implied = {above for word in (*words, *beside) for above in keys_above(word)}
    return [word for word in words if key(word) not in implied]


def is_under(word: str, level: str) -> bool:
    """Whether `level`, such as `UK` or `UK|England`, is part of a word's path."""
    return f"|{key(level)}|" in f"|{key(word)}|"


def keys(words: Iterable[str]) -> set[str]:
    """The key of each word."""
    return set(map(key, words))


def distinct(words: Iterable[str]) -> list[str]:
    """The first spelling of each word that is not blank."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(key(word), word)
    return [word for found, word in first.items() if found]


def apart_from(words: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    """The words that are not among `unwanted`, in any spelling."""
    unwanted_keys = keys(unwanted)
    if not unwanted_keys:
        return list(words)
    return [word for word in words if key(word) not in unwanted_keys]


def among(words: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """The words that are among `wanted`, in any spelling."""
    wanted_keys = keys(wanted)
    return [word for word in words if key(word) in wanted_keys]


def is_like_a_name(entry: str) -> bool:
    """Whether an entry looks like `Smith, John`."""
    parts = [part.strip() for part in entry.split(",")]
    return len(parts) == 2 and ", " in entry and all(part[:1].isupper() for part in parts)


def unjoined(photos: list[list[str]], separator: str | None) -> list[list[str]]:
    """Photos' keywords, with entries such as `harbour,boat` split if that is the photos' habit.

    Some programs save all of a photo's keywords as one entry. So entries are split if more photos
    have a single one that looks joined than have several. `separator` overrules that, and if it
    is empty nothing is split.
    """
    if separator == "":
        return photos
    if separator is not None:
        return [_split(words, separator) for words in photos]
    # darktable adds an entry's first part beside it.
    whole = [apart_from(words, (w.split(",")[0] for w in words if "," in w)) for words in photos]
    lone = [words[0] for words in whole if len(words) == 1 and not is_like_a_name(words[0])]
    likeliest = max(_SEPARATORS, key=lambda mark: sum(mark in entry for entry in lone))
    if sum(likeliest in entry for entry in lone) <= sum(len(words) > 1 for words in whole):
        return photos
    return [_split(words, likeliest, keep_names=len(words) > 1) for words in photos]


def _split(entries: list[str], separator: str, *, keep_names: bool = False) -> list[str]:
    parts = []
    for entry in entries:
        if keep_names and is_like_a_name(entry):
            parts.append(entry)
        else:
            parts += entry.split(separator)
    return distinct(part.strip() for part in parts)
