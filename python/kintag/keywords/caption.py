"""Caption files of comma-separated tags, and the file of marks beside one."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from kintag.errors import InputError
from kintag.files.paths import is_file
from kintag.files.text import Decoder
from kintag.keywords import companions
from kintag.keywords.limits import CAPTION_BYTES, check_size
from kintag.keywords.marks import check_version
from kintag.keywords.spelling import among, apart_from

SEPARATOR = re.compile(r"(\r\n|[,\r\n]|(?<=\w);)")
"""A semicolon must follow a letter, since `;)` is a tag in some vocabularies."""

MARKS_ENDING = ".kintag.json"

_LISTS = ("added", "rejected", "pending")
_OPTIONAL_LISTS = ("owned", "renamed", "replaced")

_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")
_SENTENCE_OPENINGS = frozenset({"a", "an", "the", "this", "there", "A", "An", "This", "There"})
_NOTICE = re.compile(
    r"©|\(c\) |copyright\W+(\d{4}|by |(?-i:[A-Z]))|rights reserved|^cc[ -]?(by|0)\b|://|\w@\w+\.\w",
    re.IGNORECASE,
)
# What a note records, and a tag would not: exposures, dates, positions, sizes and settings.
_RECORD = re.compile(
    r"""
    \bISO\ ?\d{2} | (?<!\w)[fƒ]/?\d+\.\d | (?<!\w)[fƒ]/\d     # ISO 200, f2.8, f/8
    | \b1/\d+\ ?s | \b1/\d{2,4}\b | \d\ ?EV\b                  # 1/250s, 1/250, +0.3 EV
    | \b\d{4}([-:/.])\d\d?\1\d | \b\d\d?([-/.])\d\d?\2\d\d     # 2004-03-12, 12.3.04
    | \b\d\d?:\d\d:\d\d | \d\.\d{4} | \d°\ ?\d                 # 14:05:09, 60.3913, 60°23'
    | \w\w\ ?=\ ?\w                                            # exposure=auto
    """,
    re.IGNORECASE | re.VERBOSE,
)
_IN_NAMES = frozenset(
    {"of", "the", "and", "de", "la", "le", "da", "di", "del", "van", "von", "der"}
)


@dataclass(frozen=True)
class CaptionMarks:
    """Which words of a caption are kintag's.

    Attributes:
        added: Words that kintag wrote. One that is no longer in the caption was deleted.
        rejected: Words that were found deleted when the rest were undone.
        pending: Words on their way in or out. Two files cannot change in one step, so after a
            crash these are kintag's if they are in the caption, and not deleted if they are not.
            A word that was undone, but has a copy in XMP, stays here too.
        created: Whether kintag made the caption file.
        owned: The user's tags at the last write, which show a later one to be new.
        renamed: The added words whose names came from another program, and so may have been typed.
        replaced: The names that those had before, which are not written again.
    """

    added: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    created: bool = False
    owned: list[str] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "CaptionMarks":
        """The marks in a file, or none if there is no file."""
        if not is_file(path):
            return NO_MARKS
        check_size(path.stat().st_size, CAPTION_BYTES)
        try:
            fields = json.loads(path.read_bytes())
            check_version(fields["version"], ["1"])
            words = {name: list(map(str, fields[name])) for name in _LISTS}
            words |= {name: list(map(str, fields.get(name, []))) for name in _OPTIONAL_LISTS}
            return cls(**words, created=bool(fields["created"]))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(f"{path.name} is damaged; mend or delete it") from error

    def to_bytes(self) -> bytes:
        """The content of the file."""
        fields = {"version": 1, **vars(self)}
        for name in _OPTIONAL_LISTS:
            if not fields[name]:
                del fields[name]
        return json.dumps(fields, ensure_ascii=False, indent=1).encode() + b"\n"


NO_MARKS = CaptionMarks()


@dataclass(frozen=True)
class Caption:
    """A photo's caption, which need not exist.

    Attributes:
        skip_reason: Why the file is neither read nor written, if it is not a list of tags.
        is_guessed: Whether its encoding is only a guess.
    """

    path: Path
    tags: list[str]
    marks: CaptionMarks
    skip_reason: str | None = None
    is_guessed: bool = False

    @classmethod
    def of(cls, photo: Path, decoder: Decoder, within: Path | None = None) -> Self:
        """Read the caption beside a photo, unless a link takes it out of the folder `within`."""
        path = companions.caption(photo)
        if within and any(companions.leads_out(file, within) for file in (path, marks_path(path))):
            return cls(path, [], CaptionMarks(), OUTSIDE)
        if is_file(path) and companions.shares_stem(photo):
            return cls(path, [], CaptionMarks(), SHARED)
        return cls.at(path, decoder)

    @classmethod
    def absent(cls, file: Path) -> Self:
        """The caption of a file that is known to have none."""
        return cls(file.with_suffix(".txt"), [], NO_MARKS)

    @classmethod
    def at(cls, path: Path, decoder: Decoder) -> Self:
        """Read a caption file, whichever photos it belongs to."""
        marks = CaptionMarks.read(marks_path(path))
        if not is_file(path):
            return cls(path, [], marks)
        if path.stat().st_size > CAPTION_BYTES:
            return cls(path, [], CaptionMarks(), f"is larger than {CAPTION_BYTES >> 20} MiB")
        try:
            text, encoding = decoder.mixed(path.read_bytes())
        except InputError:
            return cls(path, [], CaptionMarks(), "is not UTF-8")
        if skip_reason := why_not_tags(text):
            return cls(path, [], CaptionMarks(), skip_reason)
        tags = tags_in(text)
        user_tags = apart_from(tags, [*marks.added, *marks.pending])
        if _is_a_note(user_tags):
            # Any of kintag's words in it stay known, so that they can be undone.
            return cls(path, apart_from(tags, user_tags), marks, NOTE)
        return cls(path, tags, marks, is_guessed=decoder.is_guess(encoding))

    def own(self) -> list[str]:
        """The user's tags."""
        return apart_from(self.tags, [*self.marks.added, *self.marks.pending])

    def suggested(self) -> list[str]:
        """The tags that kintag added."""
        return among(self.tags, [*self.marks.added, *self.marks.pending])

    def rejected(self) -> list[str]:
        """The tags that kintag added and the user deleted."""
        return apart_from([*self.marks.rejected, *self.marks.added], self.tags)


SHARED = "belongs to two photos"
NOTE = "is a note"
OUTSIDE = "is a link that leads out of the folder"


def marks_path(caption: Path) -> Path:
    """Where a caption's marks are. Not hidden, so that they are copied along with it."""
    return companions.as_on_disk(caption.with_name(f"{caption.name}{MARKS_ENDING}"))


def tags_in(text: str) -> list[str]:
    """The tags in a caption's text, in order."""
    return [tag.strip() for tag in SEPARATOR.split(text)[::2] if tag.strip()]


def why_not_tags(text: str) -> str | None:
    """Why a text is not a list of tags, if it is not."""
    for line in text.splitlines():
        values = re.split(r"[\s,;]+", line.strip())
        numbers = sum(_NUMBER.fullmatch(value) is not None for value in values)
        if numbers >= 4 and numbers >= len(values) - 2:
            return "holds box coordinates"
    if any(map(_is_prose, tags_in(text))):
        return "is prose"
    return None


def _is_prose(tag: str) -> bool:
    words = tag.split()
    ends_a_sentence = len(words) >= 3 and re.search(r"[a-z]{2}[.!?]$", tag) is not None
    starts_one = len(words) >= 4 and words[0] in _SENTENCE_OPENINGS
    return len(words) > 6 or ends_a_sentence or starts_one or "。" in tag


def _is_a_note(tags: list[str]) -> bool:
    """Whether any entry is a copyright notice, or at least half of them do not look like tags.

    Those are phrases such as `Scanned by Dad` that are no names, and records such as `ISO 200`.
    Beside a record, any entry with a number is one too, as `Nikon D750` and `50mm` are.
    """

    def is_phrase(tag: str) -> bool:
        words = tag.split()
        is_name = all(not word[0].islower() or word in _IN_NAMES for word in words)
        return bool(re.search(r"\w: \w", tag)) or (
            len(words) > 2 and tag[0].isupper() and not is_name
        )

    if any(map(_NOTICE.search, tags)):
        return True
    unlike_tags = set(filter(is_phrase, tags))
    if any(map(_RECORD.search, tags)):
        unlike_tags.update(tag for tag in tags if _RECORD.search(tag) or re.search(r"\d", tag))
    return 2 * len(unlike_tags) >= len(set(tags)) > 0
