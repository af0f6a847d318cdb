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
        untagged_ids: The id of each untagged photo.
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
            parts.append(f"skipped {skipped}")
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
        full_names = {}
        if known:
            full_names = known.of(self.faces.bare)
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
    """Return a count with its noun, such as `1 photo` or `2,000 photos`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


class _MergedPhoto:
    """All that a source says of one file, however often and under whatever paths it names it.

    Attributes:
        words: As they were spelled, with any repeats.
        yeses: Those that were confirmed one by one, unless all were.
        is_partial: Whether all were.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.words: list[str] = []
        self.rejected: Sequence[str] = ()
        self.yeses: Sequence[str] = ()
        self.is_partial = False
        self.has_suggestions = False

    def add(self, entry: Entry, *, confirmed: bool) -> None:
        # The least spelling stands for the photo, so that the order of rows does not matter.
        if entry.photo is not self.path:
            self.path = min(self.path, entry.photo)
        self.words += entry.words
        if entry.suggested:
            self.has_suggestions = True
            if confirmed:
                self.words += entry.suggested
        if entry.rejected:
            self.rejected = entry.rejected
        if entry.yeses and not (confirmed and entry.suggested):
            if len(entry.yeses) == len(entry.words):
                self.is_partial = True
            else:
                self.yeses = entry.yeses


def gather(findings: Findings, *, confirmed: bool) -> Collection:
    """Merge the entries of each photo and the spellings of each word."""
    entries = _with_faces(findings.entries)
    photos, missing = _merge_by_file(entries, confirmed=confirmed)
    tagged = []
    untagged = []
    for photo in photos:
        photo.words = [word for word in dict.fromkeys(photo.words) if word.strip("\0").strip()]
        if photo.words:
            tagged.append(photo)
        else:
            untagged.append(photo)

    shown = spellings([word for photo in tagged for word in photo.words])
    root, ids = relative_names([photo.path for photo in tagged + untagged], findings.folder)
    with_suggestions = frozenset(photo.path for photo in photos if photo.has_suggestions)
    guessed = frozenset[Path]()
    if confirmed:
        guessed = with_suggestions
    return Collection(
        images=[photo.path for photo in tagged],
        keywords=[list(dict.fromkeys([shown[word] for word in photo.words])) for photo in tagged],
        ids=ids[: len(tagged)],
        words=sorted(set(shown.values()), key=word_key),
        root=root,
        untagged=[photo.path for photo in untagged],
        untagged_ids=ids[len(tagged) :],
        rejected=_rejections(photos, shown),
        partial=frozenset(photo.path for photo in photos if photo.is_partial),
        yeses={photo.path: list(photo.yeses) for photo in photos if photo.yeses},
        faces=_all_faces(entries, shown),
        missing=missing,
        unreadable=findings.unreadable,
        unconfirmed=len(with_suggestions - guessed),
        has_suggestions=bool(with_suggestions),
        guessed=guessed,
        skipped=findings.skipped or Skipped(),
    )


def _merge_by_file(
    entries: list[Entry], *, confirmed: bool
) -> tuple[list[_MergedPhoto], list[Path]]:
    """The photos that exist, and the paths of those that do not."""
    real_folder = cache(os.path.realpath)
    photos: dict[str, _MergedPhoto] = {}
    missing = []
    for entry in entries:
        file = _real_name(entry.photo, real_folder)
        if file is None:
            missing.append(entry.photo)
            continue
        if file not in photos:
            photos[file] = _MergedPhoto(entry.photo)
        photos[file].add(entry, confirmed=confirmed)
    return list(photos.values()), list(dict.fromkeys(missing))


def _rejections(photos: list[_MergedPhoto], shown: dict[str, str]) -> dict[Path, list[str]]:
    """Each photo's rejected words, less those that it has as keywords too."""
    rejections = {}
    for photo in photos:
        if not photo.rejected:
            continue
        given = {word_key(spelling) for word in photo.words for spelling in (word, shown[word])}
        if words := [word for word in photo.rejected if word_key(word) not in given]:
            rejections[photo.path] = words
    return rejections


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
    path = str(photo)
    try:
        mode = os.lstat(path).st_mode
    except (OSError, ValueError):
        return None
    if stat.S_ISLNK(mode) and is_file(path):
        return os.path.realpath(path)
    if not stat.S_ISREG(mode):
        return None
    name = photo.name
    return f"{real_folder(path.removesuffix(name))}{os.sep}{name}"


def spellings(words: list[str]) -> dict[str, str]:
    """How each word is shown. A slip such as `sky.` joins `sky`, if the collection has that."""
    meant = {word: word.strip("\0") for word in dict.fromkeys(words)}
    known = set(map(word_key, meant.values()))
    for word, typed in meant.items():
        plain = unicodedata.normalize("NFKC", typed).strip().removesuffix(".")
        if word_key(plain) in known:
            meant[word] = plain
    spelling = commonest_spellings([meant[word] for word in words])
    return {word: spelling[word_key(plain)] for word, plain in meant.items()}
