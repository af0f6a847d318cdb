"""A collection, and the one way in which every reader's findings become one."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from kintag.arrays import Floats
from kintag.words import commonest_spellings, word_key


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Tagged photos, or ready feature vectors, with their keywords.

    Attributes:
        images: The photos that exist and have keywords, in the source's order.
            Empty if the source holds vectors.
        keywords: For each photo or vector, its distinct words in their commonest spelling.
        ids: For each photo its POSIX path relative to `root`, and for each vector its row number.
        words: Every word once: in column order for vectors, and otherwise alphabetically.
        root: The source's folder or, if that does not hold the photos, the one that does.
        vectors: (rows, features), from an ARFF or .npz file.
        untagged: Photos without keywords. They are not examples of anything.
        missing: Photos that the source lists, but that do not exist.
        unreadable: Photos whose keywords could not be read, and unlistable folders, with why.
        unconfirmed: How many photos have words from kintag that were left out.
    """

    images: list[Path]
    keywords: list[list[str]]
    ids: list[str]
    words: list[str]
    root: Path
    vectors: Floats | None = None
    untagged: list[Path] = field(default_factory=list)
    missing: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    unconfirmed: int = 0

    def __len__(self) -> int:
        return len(self.keywords)

    def __repr__(self) -> str:
        return f"<Collection: {self.summary()}>"

    def summary(self) -> str:
        """One line that counts what was found."""
        words = counted(len(self.words), "word")
        if self.vectors is not None:
            features = counted(self.vectors.shape[1], "feature")
            return f"{counted(len(self), 'vector')} of {features}, {words}"
        parts = [counted(len(self), "tagged photo"), words]
        parts += [f"{len(self.untagged):,} untagged", f"{len(self.missing):,} missing"]
        if self.unreadable:
            parts.append(f"{len(self.unreadable):,} unreadable")
        if self.unconfirmed:
            parts.append(f"{self.unconfirmed:,} with unconfirmed words (--confirmed counts them)")
        return ", ".join(parts)


class Entry(NamedTuple):
    """One mention of a photo. `suggested` holds the words that kintag itself gave it."""

    photo: Path
    words: Sequence[str]
    suggested: Sequence[str] = ()


class Findings(NamedTuple):
    """What a reader found, with the folder that the source's paths start from."""

    entries: list[Entry]
    folder: Path
    unreadable: dict[Path, str]


def counted(count: int, noun: str) -> str:
    """`1 photo`, `2,000 photos`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def gather(findings: Findings, *, confirmed: bool) -> Collection:
    """Merge the mentions of each photo and the spellings of each word."""
    real_folder = cache(os.path.realpath)
    photos: dict[str, Path] = {}
    mentions: dict[str, list[str]] = {}
    unconfirmed = set()
    for photo, words, suggested in findings.entries:
        linked = os.path.islink(photo)  # noqa: PTH114 (Path.is_symlink raises on some bad names.)
        file = os.path.realpath(photo) if linked else f"{real_folder(photo.parent)}/{photo.name}"
        # The least spelling stands for the photo, so that the order of rows does not matter.
        photos[file] = min(photos.get(file, photo), photo)
        mentions.setdefault(file, []).extend([*words, *suggested] if confirmed else words)
        if suggested and not confirmed:
            unconfirmed.add(file)

    tagged: dict[Path, list[str]] = {}
    untagged, missing = [], []
    for file, photo in photos.items():
        if not is_file(photo):
            missing.append(photo)
        elif words := [word for word in dict.fromkeys(mentions[file]) if word.strip()]:
            tagged[photo] = words
        else:
            untagged.append(photo)

    spelling = commonest_spellings(word for words in tagged.values() for word in words)
    shown = cache(lambda word: spelling[word_key(word)])
    root, ids = relative_names([*tagged, *untagged], findings.folder)
    return Collection(
        images=list(tagged),
        keywords=[list(dict.fromkeys(map(shown, words))) for words in tagged.values()],
        ids=ids[: len(tagged)],
        words=[spelling[key] for key in sorted(spelling)],
        root=root,
        untagged=untagged,
        missing=missing,
        unreadable=findings.unreadable,
        unconfirmed=len(unconfirmed),
    )


def is_file(path: Path | str) -> bool:
    """As `Path.is_file`, but false for a name that is too long or out of reach."""
    return os.path.isfile(path)  # noqa: PTH113


def absolute(path: Path) -> Path:
    """The absolute path without `..`, and with links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def relative_names(photos: Iterable[Path], folder: Path) -> tuple[Path, list[str]]:
    """A root and a name under it for each photo. The names do not tell where the root is.

    The root is `folder` if that holds every photo, and otherwise the deepest folder that does.
    """
    paths = [absolute(photo).parts for photo in photos]
    root = absolute(folder).parts
    if len(root) == 1 or any(path[: len(root)] != root for path in paths):
        root = _shared_start([path[:-1] for path in paths]) or root[:1]
    if len(root) > 1:
        return Path(*root), ["/".join(path[len(root) :]) for path in paths]
    # On unrelated disks, a path from the root would be the absolute path, so keep only its end.
    depth = 1
    while len({path[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return Path(*root), ["/".join(path[-depth:]).lstrip("/") for path in paths]


def _shared_start(paths: list[tuple[str, ...]]) -> tuple[str, ...]:
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
    return tuple(names[0] for names in levels)
