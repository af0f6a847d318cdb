"""Adding tags to a caption and taking them back, with the rest of its bytes left as they are."""

from dataclasses import replace
from pathlib import Path

from kintag.errors import InputError
from kintag.files.drafts import check_writable, store
from kintag.keywords.caption import (
    NOTE,
    SEPARATOR,
    Caption,
    CaptionMarks,
    marks_path,
    tags_in,
    why_not_tags,
)
from kintag.keywords.spelling import among, apart_from, distinct, key, keys

_BOM = "\ufeff"


def holds(word: str) -> bool:
    """Whether a word would be read back from a caption as itself."""
    return tags_in(word) == [word] and why_not_tags(word) is None


def add(caption: Caption, words: list[str], *, like: Path, dry_run: bool) -> None:
    """Append words, after the user's own. A new file is no more open than `like`."""
    bom, body, ending = _parts(caption)
    separator = _separator_in(body)
    text = separator.join(words)
    if body:
        text = body + separator + text
    if skip_reason := why_not_tags(text):
        raise InputError(
            f"{caption.path.name} would read as if it {skip_reason}, and was left alone"
        )
    marks = _current_marks(caption)
    marks = replace(marks, created=marks.created or not caption.path.exists())
    if not dry_run:
        before = replace(marks, pending=marks.pending + words)
        after = replace(marks, added=marks.added + words, pending=apart_from(marks.pending, words))
        _save(caption, bom + text + ending, before, after, like)


def _separator_in(body: str) -> str:
    """The text to put between tags: a comma, unless the caption has one tag on each line."""
    if "," in body or "\n" not in body:
        return ", "
    if "\r\n" in body:
        return "\r\n"
    return "\n"


def store_marks(caption: Caption) -> None:
    """Save the marks alone, if their file is out of date."""
    path = marks_path(caption.path)
    marks = _current_marks(caption)
    if CaptionMarks.read(path) != marks:
        store(path, marks.to_bytes())


def undo(caption: Caption, words: list[str], copied: list[str], *, dry_run: bool) -> None:
    """Remove some of kintag's tags, each with the separator before it. `copied` stay marked."""
    bom, body, ending = _parts(caption, tolerated=NOTE)
    text = _without_tags(body, words)
    if dry_run:
        return

    after = CaptionMarks(rejected=distinct(caption.rejected()), pending=copied)
    if staying := apart_from(caption.suggested(), words):
        after = replace(
            after,
            added=staying,
            created=caption.marks.created,
            owned=caption.own(),
            renamed=among(caption.marks.renamed, staying),
            replaced=caption.marks.replaced,
        )
    before = replace(after, pending=distinct(words + copied), created=caption.marks.created)
    if not caption.path.exists() or (caption.marks.created and not text.strip()):
        _save(caption, None, before, after)
    else:
        _save(caption, bom + text + ending, before, after)


def _without_tags(body: str, words: list[str]) -> str:
    unwanted = keys(words)
    pieces = ["", *SEPARATOR.split(body)]
    kept: list[str] = []
    for separator, tag in zip(pieces[::2], pieces[1::2], strict=True):
        if key(tag) in unwanted:
            continue
        if separator and not kept:  # It has become the first tag.
            kept.append(tag.lstrip())
        else:
            kept.append(separator + tag)
    return "".join(kept)


def _parts(caption: Caption, tolerated: str | None = None) -> tuple[str, str, str]:
    """A caption's byte order mark, its tags, and the commas and white space after them."""
    if caption.skip_reason not in (None, tolerated):
        raise InputError(f"{caption.path.name} {caption.skip_reason}, and was left alone")
    check_writable(caption.path)
    if not caption.path.exists():
        return "", "", ""
    try:
        text = caption.path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{caption.path.name} is not UTF-8, and was left alone") from error
    rest = text.removeprefix(_BOM)
    body = rest.rstrip(", \t\r\n")
    return text[: len(text) - len(rest)], body, rest[len(body) :]


def _current_marks(caption: Caption) -> CaptionMarks:
    """The marks as the caption stands now. Words that a killed run left pending may be in it."""
    marks = caption.marks
    added = caption.suggested()
    return replace(
        marks,
        added=added,
        rejected=distinct(caption.rejected()),
        pending=apart_from(marks.pending, apart_from(added, marks.added)),
        owned=caption.own(),
        renamed=among(marks.renamed, added),
    )


def _save(
    caption: Caption,
    text: str | None,
    before: CaptionMarks,
    after: CaptionMarks,
    like: Path | None = None,
) -> None:
    """Replace the caption by `text`, or delete it if that is None.

    The marks are stored `before` and `after` that, so that they are right whenever a crash comes.
    """
    marks = marks_path(caption.path)
    if caption.path.exists():
        like = caption.path
    store(marks, before.to_bytes(), like)
    if text is None:
        caption.path.unlink(missing_ok=True)
    else:
        store(caption.path, text.encode(), like)
    if after == CaptionMarks():
        marks.unlink(missing_ok=True)
    else:
        store(marks, after.to_bytes())
