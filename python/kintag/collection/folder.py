"""A folder of photos, with keywords in their metadata, in files among them or in its layout."""

import warnings
from collections.abc import Callable
from pathlib import Path

from kintag.collection import delimited, frames, jsonl, yolo
from kintag.collection.contents import Collection, Entry, Findings, counted
from kintag.collection.options import Options
from kintag.collection.photos import FolderSearch, is_photo
from kintag.errors import InputError, KintagWarning
from kintag.files import PathLike
from kintag.files.paths import absolute, is_file
from kintag.files.suffixes import PHOTO_SUFFIXES
from kintag.files.text import Decoder
from kintag.keywords.caption import MARKS_ENDING
from kintag.keywords.companions import name_key
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.renames import Replacement, find_corrections
from kintag.keywords.spelling import apart_from, keys, unjoined

# The files by which Hugging Face and Roboflow describe the folder that they lie in.
_MANIFESTS: dict[str, Callable[[Path, Options], Findings | Collection]] = {
    "metadata.csv": delimited.read,
    "metadata.jsonl": jsonl.read,
    "metadata.parquet": frames.read,
    "_annotations.coco.json": jsonl.read,
}
_TEXT_TABLES = (".csv", ".tsv", ".jsonl", ".json")


def existing_keywords(
    photo: PathLike, *, confirmed: bool = False, encoding: str | None = None
) -> list[str]:
    """The keywords in a photo's file, sidecars and caption, and the names of its faces.

    Args:
        photo: The photo's path.
        confirmed: Also give the words that kintag itself wrote there.
        encoding: Of IPTC keywords that are not UTF-8 and name no encoding.

    Raises:
        InputError: The photo or its metadata cannot be read.

    Examples:
        >>> from kintag.collection import existing_keywords
        >>> with open("new.txt", "w") as caption:
        ...     print("sky, sea", file=caption)
        >>> existing_keywords("new.jpg")
        ['sky', 'sea']
    """
    decoder = Decoder(encoding)
    try:
        entry = read_one(Path(photo), decoder)
    except InputError as error:
        raise InputError(f"{photo}: {error}") from error
    entry = entry.with_faces()
    words = list(entry.words)
    if confirmed:
        words += entry.suggested
    if not entry.has_known_encoding:
        for position, word in enumerate(words):
            if word not in entry.faces.bare:
                words[position] = decoder.doubting(word)
    return words


def read_one(photo: Path, decoder: Decoder, separator: str | None = None) -> Entry:
    """A photo that is a collection by itself."""
    entry = _entry(photo, PhotoKeywords.read(photo, decoder))
    return entry._replace(words=unjoined([list(entry.words)], separator)[0])


def _entry(photo: Path, found: PhotoKeywords) -> Entry:
    if (words := found.plain_words()) is not None:
        return Entry(photo, words, [], [], has_known_encoding=True, faces=found.faces())
    own = found.own()
    has_known_encoding = not found.misread_words()
    suggested = found.suggested()
    rejected = found.rejected()
    confirmed = found.confirmed()
    return Entry(photo, own, suggested, rejected, confirmed, has_known_encoding, found.faces())


def read(top: Path, options: Options) -> Findings:
    """Read every photo under `top`. One that a manifest lists takes its words from that alone."""
    unreadable: dict[Path, str] = {}
    search = FolderSearch(unreadable.__setitem__)
    files = list(search.walk(top))
    found = Findings([], top, unreadable, search.skipped)
    photos = list(filter(is_photo, files))
    if options.class_folders:
        return found._replace(entries=[_with_class(Entry(photo, ()), top) for photo in photos])

    _read_manifests(files, found, options)
    if not found.entries:
        yolo.read_labels(photos, files, found, options)
    listed = {absolute(photo) for photo in [*(e.photo for e in found.entries), *found.unreadable]}
    has_labels = bool(found.entries)
    unlisted = [photo for photo in photos if not listed or absolute(photo) not in listed]
    _read_photos(unlisted, files, found, options)
    if has_labels or not _is_sorted_by_class(found):
        return found
    if table := next(filter(_lists_photos, files), None):
        raise InputError(
            f"no photo has keywords of its own; give {table} if they are in that file, or pass "
            "--class-folders to take the names of the folders"
        )
    if not options.infer_classes:
        return found
    message = f"{top}: no photo has keywords, so each takes the name of its folder"
    warnings.warn(message, KintagWarning, stacklevel=4)
    return found._replace(entries=[_with_class(entry, top) for entry in found.entries])


def _read_photos(photos: list[Path], files: list[Path], found: Findings, options: Options) -> None:
    # For other photos there is no need to try each name that a sidecar or a caption could have.
    with_sidecars = _name_keys(files, ".xmp")
    with_captions = _name_keys(files, ".txt", MARKS_ENDING)
    entries = []
    skipped_captions = {}
    replacements = {}
    for photo in photos:
        try:
            name = name_key(photo)
            keywords = PhotoKeywords.read(
                photo,
                options.decoder,
                may_have_sidecar=name in with_sidecars,
                may_have_caption=name in with_captions,
            )
            entries.append(_entry(photo, keywords))
        except InputError as error:
            if is_file(photo):
                found.unreadable[photo] = str(error)
            else:
                entries.append(Entry(photo, ()))  # A broken link, to be counted as missing.
            continue
        if keywords.caption.skip_reason:
            skipped_captions[keywords.caption.path] = keywords.caption.skip_reason
        if entries[-1].suggested:
            replacement = keywords.replacement()
            if replacement:
                replacements[photo] = replacement
    if replacements:
        entries = _with_corrections(entries, replacements)
    words = unjoined([list(entry.words) for entry in entries], options.separator)
    for entry, own in zip(entries, words, strict=True):
        if own != entry.words:
            entry = entry._replace(words=own)
        found.entries.append(entry)
    if skipped_captions:
        caption, objection = next(iter(skipped_captions.items()))
        message = f"skipped {counted(len(skipped_captions), 'text file')}: {caption} {objection}"
        warnings.warn(message, KintagWarning, stacklevel=5)


def _with_corrections(entries: list[Entry], replacements: dict[Path, Replacement]) -> list[Entry]:
    """Where other folders show that a guess was corrected by hand, the new word is the owner's."""
    present = keys(word for entry in entries for word in (*entry.words, *entry.suggested))
    by_photo = {entry.photo: entry for entry in entries}
    for photo in find_corrections(replacements, present):
        entry = by_photo[photo]
        old_names, new_names = replacements[photo]
        by_photo[photo] = entry._replace(
            words=[*entry.words, *new_names],
            suggested=apart_from(entry.suggested, new_names),
            rejected=[*entry.rejected, *old_names],
        )
    return list(by_photo.values())


def _name_keys(files: list[Path], *endings: str) -> set[str]:
    return {name_key(file) for file in files if file.name.lower().endswith(endings)}


def _is_sorted_by_class(found: Findings) -> bool:
    """Whether folders are all there is to go by.

    kintag's own words speak against that, as it has tagged an archive, unless they are the
    names of the folders, which it learned from.
    """
    if any(entry.words or entry.rejected or entry.faces.words for entry in found.entries):
        return False
    folders = keys(
        {entry.photo.parent.name for entry in found.entries if entry.photo.parent != found.folder}
    )
    suggested = keys({word for entry in found.entries for word in entry.suggested})
    return bool(folders) and suggested <= folders


def _read_manifests(files: list[Path], found: Findings, options: Options) -> None:
    for file in files:
        reader = _MANIFESTS.get(file.name.lower())
        if reader and _names_files(file, options):
            try:
                listed = reader(file, options)
                if not isinstance(listed, Findings):
                    raise InputError("names no photo files; give it as the source itself")
                found.entries.extend(listed.entries)
            except InputError as error:
                raise InputError(f"{file.relative_to(found.folder)}: {error}") from error
    if xml := [file for file in files if file.suffix.lower() == ".xml"]:
        from kintag.collection import voc  # It needs lxml, which is slow to import.

        annotated = voc.read_all(filter(voc.is_annotation, xml), found.folder, options)
        found.entries.extend(annotated.entries)
        found.unreadable.update(annotated.unreadable)


def _names_files(manifest: Path, options: Options) -> bool:
    """An archive may well have a metadata.csv of its own, about something else."""
    return (
        manifest.suffix in (".json", ".parquet")
        or bool(options.file_column)
        or "file_name" in _start(manifest)
    )


def _lists_photos(file: Path) -> bool:
    """Whether a file may be the table that holds the folder's keywords."""
    if file.suffix.lower() not in _TEXT_TABLES:
        return file.suffix.lower() in (".xlsx", ".parquet")
    start = _start(file)
    is_kintags = "scores" in start and "file_name" in start
    return not is_kintags and sum(map(start.count, PHOTO_SUFFIXES)) > 1


def _start(file: Path) -> str:
    """Enough of a text's ASCII to tell what it is about, in lower case."""
    with file.open("rb") as opened:
        return opened.read(1 << 16).replace(b"\0", b"").decode("ascii", "ignore").lower()


def _with_class(entry: Entry, top: Path) -> Entry:
    parts = entry.photo.parts
    if parts[:-1] == top.parts:
        return entry
    return entry._replace(words=[parts[-2]])
