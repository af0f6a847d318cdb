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
    objection_to,
    tags_in,
)
from kintag.keywords.spelling import among, apart_from, distinct, key, keys

_BOM = "\ufeff"


def holds(word: str) -> bool:
    """Whether a word would be read back from a caption as itself."""
    return tags_in(word) == [word] and objection_to(word) is None


def add(caption: Caption, words: list[str], *, like: Path, dry_run: bool) -> None:
    """Append words, after the person's own. A new file is no more open than `like`."""
    bom, body, ending = _parts(caption)
    if not body:
        joint, first = ", ", ""
    elif "\n" in body and "," not in body:  # One tag a line.
        joint = first = "\r\n" if "\r\n" in body else "\n"
    else:
        joint = first = ", "
    text = body + first + joint.join(words)
    if objection := objection_to(text):
        raise InputError(f"{caption.path.name} would read as if it {objection}, and was left alone")
    marks = _settled(caption)
    marks = replace(marks, created=marks.created or not caption.path.exists())
    if not dry_run:
        before, after = (
            replace(marks, pending=marks.pending + words),
            replace(marks, added=marks.added + words, pending=apart_from(marks.pending, words)),
        )
        _save(caption, bom + text + ending, before, after, like)


def store_marks(caption: Caption) -> None:
    """Save the marks alone, if their file is behind."""
    path, marks = marks_path(caption.path), _settled(caption)
    if CaptionMarks.read(path) != marks:
        store(path, marks.to_bytes())


def undo(caption: Caption, words: list[str], copied: list[str], *, dry_run: bool) -> None:
    """Remove some of kintag's tags, each with the separator before it. `copied` stay marked."""
    bom, body, ending = _parts(caption, tolerated=NOTE)
    ours, staying = keys(words), apart_from(caption.suggested(), words)
    pieces = ["", *SEPARATOR.split(body)]
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    kept = [(joint, tag) for joint, tag in pairs if key(tag) not in ours]
    if kept and kept[0][0]:
        kept[0] = ("", kept[0][1].lstrip())
    text = "".join(joint + tag for joint, tag in kept)
    if not dry_run:
        created = caption.marks.created
        after = CaptionMarks(
            added=staying,
            rejected=distinct(caption.rejected()),
            pending=copied,
            created=created and bool(staying),
            owned=caption.own() if staying else [],
            renamed=among(caption.marks.renamed, staying),
            replaced=caption.marks.replaced if staying else [],
        )
        before = replace(after, pending=distinct(words + copied), created=created)
        gone = not caption.path.exists() or (created and not text.strip())
        _save(caption, None if gone else bom + text + ending, before, after)


def _parts(caption: Caption, tolerated: str | None = None) -> tuple[str, str, str]:
    """A caption's byte order mark, its tags, and the commas and white space after them."""
    if caption.objection not in (None, tolerated):
        raise InputError(f"{caption.path.name} {caption.objection}, and was left alone")
    check_writable(caption.path)
    try:
        text = caption.path.read_bytes().decode() if caption.path.exists() else ""
    except UnicodeDecodeError as error:
        raise InputError(f"{caption.path.name} is not UTF-8, and was left alone") from error
    rest = text.removeprefix(_BOM)
    body = rest.rstrip(", \t\r\n")
    return text[: len(text) - len(rest)], body, rest[len(body) :]


def _settled(caption: Caption) -> CaptionMarks:
    """The marks as the caption stands now. Words that a killed run left pending may be in it."""
    marks, added = caption.marks, caption.suggested()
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
    marks = marks_path(caption.path)
    store(marks, before.to_bytes(), caption.path if caption.path.exists() else like)
    store(caption.path, None if text is None else text.encode(), like)
    store(marks, None if after == CaptionMarks() else after.to_bytes())
