"""Choosing the reader for a source."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from kintag.collection.contents import Collection, Entry, Findings, counted, gather
from kintag.collection.folder import read_one
from kintag.collection.frames import read_frame
from kintag.collection.options import Options
from kintag.collection.photos import is_photo
from kintag.errors import InputError, KintagWarning, cause_of
from kintag.files import PathLike
from kintag.files.libraries import check_outside_libraries
from kintag.files.text import Decoder
from kintag.keywords.spelling import apart_from

_MOST_MISSING_LISTED = 5

# Each module has `read(path, options)`, and is imported only when a source needs it.
_READERS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".tab": "delimited",
    ".txt": "delimited",
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".xml": "voc",
    ".arff": "arff",
    ".npz": "vectors",
    ".parquet": "frames",
    ".yaml": "yolo",
    ".yml": "yolo",
}


def read_collection(
    source: PathLike | Any,
    *,
    confirmed: bool = False,
    photo_folder: PathLike | None = None,
    file_column: str | None = None,
    keyword_column: str | Sequence[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    labels: PathLike | None = None,
    class_folders: bool = False,
    infer_classes: bool = True,
) -> Collection:
    """Read tagged photos from a folder, a table, a data frame or an annotation file.

    The options after `confirmed` are needed only when an error asks for them.

    Args:
        source: A folder; one photo; a CSV, TSV, xlsx, JSONL, Parquet, COCO, VOC, YOLO, ARFF or .npz
            file; or a table of pandas, polars, Arrow or Hugging Face.
        confirmed: Also count the words that kintag itself suggested.
        photo_folder: Where the photos are, if not where the source says.
        file_column: The heading of the column that names the photos.
        keyword_column: The heading of the column of keywords, or of several.
        separator: What joins the keywords in a cell, or in a photo's entry. Empty if nothing does.
        encoding: Of a table, and of IPTC that names none, such as `cp1251`.
        sheet: The sheet of a workbook.
        labels: The XML file that lists an ARFF file's labels.
        class_folders: Take each photo's folder as its keyword, whatever else it has.
        infer_classes: Do so unasked, with a warning, if no photo has a keyword.

    Raises:
        InputError: The source cannot be read, is ambiguous, or has none of its photos.

    Warns:
        KintagWarning: Some photos are missing or unreadable, or folders stood in for keywords.

    Examples:
        >>> kintag.read_collection("tagged.csv")
        <Collection: 120 tagged photos, 9 words, 0 untagged, 0 missing>
    """
    is_path = isinstance(source, str | os.PathLike)
    path = Path("the table")  # It names a frame, whose paths start where the program runs.
    if is_path:
        path = Path(source)
    if isinstance(keyword_column, str):
        keyword_column = [keyword_column]
    options = Options(
        photo_folder=_optional_path(photo_folder),
        file_column=file_column,
        keyword_columns=tuple(keyword_column or ()),
        separator=separator,
        decoder=Decoder(encoding),
        sheet=sheet,
        labels=_optional_path(labels),
        class_folders=class_folders,
        infer_classes=infer_classes,
    )
    try:
        if is_path:
            found = _read(path, options)
        else:
            found = read_frame(source, path, options)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {cause_of(error)}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    entries: list[Entry] = []
    if not isinstance(found, Collection):
        entries = found.entries
        found = gather(found, confirmed=confirmed)
        _report_lost_photos(path, found)
    if options.decoder.others:
        found = _mark_maybe_misread(found, entries, options.decoder)
    return replace(found, encodings=sorted(options.decoder.others))


def _optional_path(path: PathLike | None) -> Path | None:
    if path is None:
        return None
    return Path(path)


def _mark_maybe_misread(
    collection: Collection, entries: list[Entry], decoder: Decoder
) -> Collection:
    """Mark the words that may be misread, but for those that some photo has in Unicode."""
    sure = list(collection.faces.bare)
    for entry in entries:
        if entry.has_known_encoding:
            sure += [*entry.words, *entry.suggested]
    doubted = {word: decoder.doubting(word) for word in apart_from(collection.words, sure)}

    def marked(words: list[str]) -> list[str]:
        return [doubted.get(word, word) for word in words]

    keywords = list(map(marked, collection.keywords))
    return replace(collection, words=marked(collection.words), keywords=keywords)


def _read(path: Path, options: Options) -> Findings | Collection:
    path.stat()  # So that a mistyped name is reported as that, whatever its extension.
    if is_photo(path) or path.is_dir():
        check_outside_libraries(path)
    if is_photo(path) and path.is_file():
        return Findings([read_one(path, options.decoder, options.separator)], path.parent, {})
    reader = _READERS.get(path.suffix.lower())
    if path.is_dir():
        reader = "folder"
    if reader is None:
        raise InputError(f"is not a collection; give a folder or one of {' '.join(_READERS)}")
    read: Findings | Collection = import_module(f"kintag.collection.{reader}").read(path, options)
    return read


def _report_lost_photos(source: Path, collection: Collection) -> None:
    missing = collection.missing
    unreadable = collection.unreadable
    if not (collection.images or collection.untagged or unreadable):
        if missing:
            raise InputError(
                f"{source}: none of its photos exists, such as {missing[0]}; "
                "say where they are with --photo-folder"
            )
        if skipped := collection.skipped.summary():
            raise InputError(f"{source}: holds no photos, but for {skipped}")
        raise InputError(f"{source}: holds no photos")
    losses = [f"{path}: {cause}" for path, cause in unreadable.items()]
    if missing:
        some = ", ".join(map(str, missing[:_MOST_MISSING_LISTED]))
        if len(missing) > _MOST_MISSING_LISTED:
            some += ", ..."
        losses.append(f"{source} lists {counted(len(missing), 'missing photo')}: {some}")
    for loss in losses:
        warnings.warn(loss, KintagWarning, stacklevel=3)
