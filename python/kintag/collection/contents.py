"""A collection, and the one way in which every reader's findings become one."""

import os
import stat
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kintag.arrays import Floats
from kintag.files.libraries import Library
from kintag.files.paths import is_file, relative_names
from kintag.files.suffixes import UNREAD_SUFFIXES, VIDEO_SUFFIXES
from kintag.keywords.faces import NO_FACES, Faces, FullNames, with_full_names
from kintag.keywords.spelling import apart_from, distinct
from kintag.words import commonest_spellings, word_key


@dataclass
class Skipped:
    """What a search left out, though its user might expect it to be tagged.

    Attributes:
        formats: How many photos have each suffix that kintag does not read, such as `.jxl`.
        videos: How many videos there were.
        libraries: The folders that other programs manage.
    """

    formats: Counter[str] = field(default_factory=Counter)
    videos: int = 0
    libraries: set[Library] = field(default_factory=set)

    def count(self, name: str) -> None:
        """Note a file, if its name is that of a video or of a photo in another format."""
        suffix = name[name.rfind(".") :].lower()
        if suffix in UNREAD_SUFFIXES:
            self.formats[suffix] += 1
        elif suffix in VIDEO_SUFFIXES:
            self.videos += 1

    def summary(self) -> str:
        """Such as `2 videos; My.aplibrary, which Aperture manages`. Empty if there is nothing."""
        parts = []
        if self.formats:
            each = ", ".join(f"{n:,} {suffix}" for suffix, n in sorted(self.formats.items()))
            parts.append(f"{self.formats.total():,} in formats that kintag does not read ({each})")
        if self.videos:
            parts.append(counted(self.videos, "video"))
        return "; ".join([*parts, *map(str, sorted(self.libraries))])


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Tagged photos, or ready feature vectors, with their keywords.

    Attributes:
        images: The photos that exist and have keywords, in the source's order.
            They are paths, unless a frame holds the photos themselves. Empty for vectors.
        keywords: For each photo or vector, its distinct words in their commonest spelling.
            One that depends on a guessed encoding is a `MaybeMisread`.
        ids: For each photo its POSIX path relative to `root`, or else its row number.
        words: Every word once: in column order for vectors, and otherwise alphabetically.
        root: The source's folder or, if that does not hold the photos, the one that does.
        vectors: (rows, features), from an ARFF or .npz file or a frame.
        untagged: Photos without keywords. They are not examples of anything.
        untagged_ids: Theirs, like `ids`.
        rejected: The words that the owner has deleted or turned down, for any photo with some.
        partial: The photos whose keywords were all confirmed one by one, so that more may be right.
        yeses: For any other photo, those of its keywords that were confirmed one by one.
        faces: In `faces.words`, the words that name a face in any photo. A named face counts as
            a keyword that was confirmed.
        missing: Photos that the source lists, but that do not exist.
        unreadable: Photos whose keywords could not be read, and unlistable folders, with why.
        unconfirmed: How many photos have words from kintag that were left out.
        has_suggestions: Whether any photo has words from kintag, left out or not.
        guessed: The photos whose keywords include such words, because they were `confirmed`.
        skipped: The videos, photos in other formats and other programs' libraries in a folder.
        encodings: Those that any text was read in, apart from Unicode.

    Examples:
        >>> photos = kintag.read_collection("tagged.csv")
        >>> len(photos), photos.ids[0], photos.keywords[0]
        (120, 'photos/0000.jpg', ['sunset', 'grass', 'mountains'])
    """

    images: list[Any]
    keywords: list[list[str]]
    ids: list[str]
    words: list[str]
    root: Path
    vectors: Floats | None = None
    untagged: list[Path] = field(default_factory=list)
    missing: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    unconfirmed: int = 0
    has_suggestions: bool = False
    guessed: frozenset[Path] = frozenset()
    skipped: Skipped = field(default_factory=Skipped)
    encodings: list[str] = field(default_factory=list)
    untagged_ids: list[str] = field(default_factory=list)
    rejected: dict[Path, list[str]] = field(default_factory=dict)
    partial: frozenset[Path] = frozenset()
    yeses: dict[Path, list[str]] = field(default_factory=dict)
    faces: Faces = NO_FACES

    def __len__(self) -> int:
        return len(self.keywords)

    def __repr__(self) -> str:
        return f"<Collection: {self.summary()}>"

    @property
    def unread(self) -> dict[str, int]:
        """How many photos have each suffix that kintag does not read, such as `.jxl`."""
        return dict(self.skipped.formats)

    def summary(self) -> str:
        """One line that counts what was found."""
        words = counted(len(self.words), "word")
        encodings = [f"text read as {encoding}" for encoding in self.encodings]
        if self.vectors is not None:
            features = counted(self.vectors.shape[1], "feature")
            return ", ".join([f"{counted(len(self), 'vector')} of {features}", words, *encodings])
        parts = [counted(len(self), "tagged photo"), words]
        parts += [f"{len(self.untagged):,} untagged", f"{len(self.missing):,} missing"]
        if self.rejected:
            parts.append(f"{len(self.rejected):,} with rejected words")
        if self.unreadable:
            parts.append(f"{len(self.unreadable):,} unreadable")
        if self.unconfirmed:
            parts.append(f"{self.unconfirmed:,} with unconfirmed words (--confirmed counts them)")
        parts += encodings
        if skipped := self.skipped.summary():
            parts.append(f"passed over {skipped}")
        return ", ".join(parts)


class Entry(NamedTuple):
    """One mention of a photo.

    Attributes:
        suggested: The words that kintag itself gave it.
        yeses: Those of its words that were confirmed one by one.
        faces: Its named faces, which `with_faces` adds to its words.
        has_known_encoding: Whether its words are read rightly, whatever was guessed for others.
    """

    photo: Path
    words: Sequence[str]
    suggested: Sequence[str] = ()
    rejected: Sequence[str] = ()
    yeses: Sequence[str] = ()
    has_known_encoding: bool = False
    faces: Faces = NO_FACES

    @property
    def is_tagged(self) -> bool:
        """Whether it has a keyword that does more than name a face."""
        return bool(apart_from(self.words, self.faces.words))

    def with_faces(self, known: FullNames | None = None) -> "Entry":
        """With each named face as a word and a yes, under its full name if that is known."""
        if not self.faces.words:
            return self
        full_names = known.of(self.faces.bare) if known else {}
        faces = self.faces.renamed(full_names)
        return self._replace(
            words=with_full_names([*self.words, *faces.words], full_names),
            suggested=apart_from(self.suggested, faces.words),
            yeses=distinct([*self.yeses, *faces.words]),
            faces=faces,
        )


class Findings(NamedTuple):
    """What a reader found, with the folder that the source's paths start from."""

    entries: list[Entry]
    folder: Path
    unreadable: dict[Path, str]
    skipped: Skipped | None = None


def counted(count: int, noun: str) -> str:
    """`1 photo`, `2,000 photos`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def gather(findings: Findings, *, confirmed: bool) -> Collection:
    """Merge the mentions of each photo and the spellings of each word."""
    real_folder = cache(os.path.realpath)
    photos: dict[str, Path] = {}
    mentions: dict[str, list[str]] = {}
    missing: dict[Path, None] = {}
    rejections: dict[str, Sequence[str]] = {}
    with_suggestions, partial = set(), set()
    later_yeses: dict[str, Sequence[str]] = {}
    entries = _with_faces(findings.entries)
    for photo, words, suggested, wrong, yeses, *_ in entries:
        if (file := _real_name(photo, real_folder)) is None:
            missing[photo] = None
            continue
        # The least spelling stands for the photo, so that the order of rows does not matter.
        if file not in photos or photo < photos[file]:
            photos[file] = photo
        mentions.setdefault(file, []).extend([*words, *suggested] if confirmed else words)
        if suggested:
            with_suggestions.add(file)
        if wrong:
            rejections[file] = wrong
        if yeses and not (confirmed and suggested):
            if len(yeses) == len(words):
                partial.add(file)
            else:
                later_yeses[file] = yeses

    tagged: dict[Path, list[str]] = {}
    untagged = []
    for file, photo in photos.items():
        if words := [word for word in dict.fromkeys(mentions[file]) if word.strip("\0").strip()]:
            tagged[photo] = words
        else:
            untagged.append(photo)

    shown = spellings([word for words in tagged.values() for word in words])
    rejected = {}
    for file, wrong in rejections.items():
        given = {
            word_key(it) for word in tagged.get(photos[file], ()) for it in (word, shown[word])
        }
        if words := [word for word in wrong if word_key(word) not in given]:
            rejected[photos[file]] = words
    root, ids = relative_names([*tagged, *untagged], findings.folder)
    return Collection(
        images=list(tagged),
        keywords=[list(dict.fromkeys(shown[word] for word in words)) for words in tagged.values()],
        ids=ids[: len(tagged)],
        words=sorted(set(shown.values()), key=word_key),
        root=root,
        untagged=untagged,
        untagged_ids=ids[len(tagged) :],
        rejected=rejected,
        partial=frozenset(photos[file] for file in partial),
        yeses={photos[file]: list(words) for file, words in later_yeses.items()},
        faces=_all_faces(entries, shown),
        missing=list(missing),
        unreadable=findings.unreadable,
        unconfirmed=0 if confirmed else len(with_suggestions),
        has_suggestions=bool(with_suggestions),
        guessed=frozenset(photos[file] for file in with_suggestions if confirmed),
        skipped=findings.skipped or Skipped(),
    )


def _with_faces(entries: list[Entry]) -> list[Entry]:
    if not any(entry.faces.words for entry in entries):
        return entries
    known = FullNames(word for entry in entries for word in entry.words)
    return [entry.with_faces(known) for entry in entries]


def _all_faces(entries: list[Entry], shown: dict[str, str]) -> Faces:
    words = {shown[word] for entry in entries for word in entry.faces.words if word in shown}
    bare = {shown[word] for entry in entries for word in entry.faces.bare if word in shown}
    return Faces(tuple(sorted(words)), tuple(sorted(bare)))


def _real_name(photo: Path, real_folder: Callable[[str], str]) -> str | None:
    """The photo's path with every link followed, or None if it is no file."""
    try:
        mode = os.lstat(photo).st_mode
    except (OSError, ValueError):
        return None
    if stat.S_ISLNK(mode):
        return os.path.realpath(photo) if is_file(photo) else None
    if not stat.S_ISREG(mode):
        return None
    name = photo.name
    return f"{real_folder(str(photo).removesuffix(name))}{os.sep}{name}"


def spellings(words: list[str]) -> dict[str, str]:
    """How each word is shown. A slip such as `sky.` joins `sky`, if the collection has that."""
    meant = {word: word.strip("\0") for word in words}
    known = set(map(word_key, meant.values()))
    for word, typed in meant.items():
        plain = unicodedata.normalize("NFKC", typed).strip().removesuffix(".")
        if word_key(plain) in known:
            meant[word] = plain
    spelling = commonest_spellings(meant[word] for word in words)
    return {word: spelling[word_key(plain)] for word, plain in meant.items()}
