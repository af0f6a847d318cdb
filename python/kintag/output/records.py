"""Annotations as text, JSONL or CSV. A record is one line, so a killed run can be resumed."""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from kintag.collection.text import as_cell, join_words, one_line, split_words
from kintag.errors import InputError, check_choice
from kintag.files import PathLike
from kintag.files.paths import is_file
from kintag.model.annotation import Annotation


class Finished(NamedTuple):
    """A record that an earlier run wrote."""

    file_name: str
    error: str | None


class _Format(NamedTuple):
    header: str
    opening: bytes
    """What the first line starts with."""
    spell: Callable[[str], str]
    """How a file name is written, as `parse` returns it."""
    render: Callable[[str, Annotation], str]
    parse: Callable[[str], Finished]


def _render_text(name: str, annotation: Annotation) -> str:
    if annotation.error is not None:
        return f"{name}\terror: {one_line(annotation.error)}"
    words = []
    for word, score in zip(annotation.keywords, annotation.scores, strict=True):
        if word in annotation.zero_shot:
            words.append(f"{word} ({score:.2f}, zero-shot)")
        else:
            words.append(f"{word} ({score:.2f})")
    return f"{name}\t{one_line(', '.join(words))}"


def _parse_text(line: str) -> Finished:
    name, rest = line.split("\t")
    if not rest or re.search(r" \(-?\d+\.\d\d(, zero-shot)?\)$", rest):
        return Finished(name, None)
    if not rest.startswith("error: "):
        raise ValueError(line)
    return Finished(name, rest.removeprefix("error: "))


def _render_json(name: str, annotation: Annotation) -> str:
    record = annotation.to_dict() | {"file_name": name}
    return one_line(json.dumps(record, ensure_ascii=False))  # Its escapes are JSON's as well.


def _parse_json(line: str) -> Finished:
    record = json.loads(line)
    if "keywords" not in record:
        return Finished(record["file_name"], record["error"])
    _check_unedited(record["keywords"], record["scores"])
    return Finished(record["file_name"], None)


def _render_csv(name: str, annotation: Annotation) -> str:
    cells = [
        join_words(annotation.keywords),
        ";".join(f"{score:.4f}" for score in annotation.scores),
        join_words(annotation.zero_shot),
        as_cell(annotation.error or ""),
    ]
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([name, *map(one_line, cells)])
    return line.getvalue()


def _parse_csv(line: str) -> Finished:
    name, words, scores, _, error = next(csv.reader([line]))
    _check_unedited(split_words(words, ";"), split_words(scores, ";"))
    return Finished(name, error or None)


def _check_unedited(words: Sized, scores: Sized) -> None:
    """A word without a score is one that the person typed or confirmed, and must not be lost."""
    if len(words) != len(scores):
        raise ValueError("an edited record")


_CUT_TEXT = re.compile(rb"[^\0-\x1f]+\t[^\0-\x1f]*")
_CSV_HEADER = "file_name,keywords,scores,zero_shot,error\n"
_FORMATS = {
    "text": _Format("", b"", one_line, _render_text, _parse_text),
    "jsonl": _Format("", b'{"file_name": ', str, _render_json, _parse_json),
    "csv": _Format(
        _CSV_HEADER,
        _CSV_HEADER.encode(),
        lambda name: as_cell(one_line(name)),
        _render_csv,
        _parse_csv,
    ),
}
FORMATS = tuple(_FORMATS)


def redirected_to(stream: IO[Any]) -> Path | None:
    """The file that a stream such as stdout writes to, if the system shows that."""
    with suppress(OSError, ValueError):
        file = Path(f"/proc/self/fd/{stream.fileno()}").readlink()
        if is_file(file):
            return file
    return None


class Records:
    """The lines of one run's output, to be written as UTF-8.

    Args:
        format: One of `FORMATS`.
        file: Where the output goes, if that is known. A table's paths start from its own folder,
            so relative paths in JSONL and CSV are rewritten to do so.
    """

    def __init__(self, format: str, file: PathLike | None = None) -> None:
        self._name = check_choice("format", format, FORMATS)
        self._format = _FORMATS[format]
        self._file: Path | None = None
        if file is not None:
            self._file = Path(file)
        self._folder: Path | None = None  # Where paths start, if not in the working folder.
        if self._file is not None and format != "text":
            folder = self._file.parent.resolve()
            if folder != Path.cwd():
                self._folder = folder

    @property
    def header(self) -> str:
        """What goes before the first record. Empty but for CSV."""
        return self._format.header

    def line(self, annotation: Annotation) -> str:
        """The record of a photo that was given as a path, with its line end."""
        return self._format.render(self.file_name(annotation.image), annotation) + "\n"

    def file_name(self, photo: PathLike) -> str:
        """A photo's name in its record."""
        path = Path(photo)
        if self._folder and not path.is_absolute():
            path = Path.cwd() / path
            with suppress(ValueError):  # No path leads from one Windows drive to another.
                path = Path(os.path.relpath(path, self._folder))
        return self._format.spell(path.as_posix())

    def resume(self) -> list[Finished]:
        """Cut the file back to its whole records, and return them.

        If there are none the file is left empty, and so needs its header again. A file that
        holds anything but this format's records is refused, and stays as it is.
        """
        if self._file is None or not self._file.exists():
            return []
        finished = []
        whole = 0  # The length in bytes up to the end of the last whole record.
        with self._file.open("rb+") as file:
            opening = self._format.opening
            try:
                if not opening.startswith(file.read(len(opening))):
                    raise ValueError("another format")
                file.seek(len(self.header))
                for line in file:
                    if line.endswith(b"\n") or self._is_whole(line):
                        finished.append(self._format.parse(line.decode().rstrip("\r\n")))
                        whole = file.tell()
                    elif not finished and self._name == "text" and not _CUT_TEXT.fullmatch(line):
                        raise ValueError("one unended line, which may be someone's own")
            except (ValueError, LookupError, TypeError, csv.Error) as error:
                raise InputError(
                    f"{self._file} is not kintag's {self._name} output, or has been edited, so it "
                    "cannot be resumed; check --format, or choose another file"
                ) from error
            file.truncate(whole)
            if whole > 1:
                file.seek(whole - 1)
                if file.read(1) != b"\n":
                    file.write(b"\n")
        return finished

    def remaining(self, photos: Iterable[Path], finished: Iterable[Finished]) -> Iterator[Path]:
        """The photos that have no record yet."""
        done = Counter(record.file_name for record in finished)
        for photo in photos:
            name = self.file_name(photo)
            if done[name]:
                done[name] -= 1
            else:
                yield photo

    def _is_whole(self, line: bytes) -> bool:
        """Whether an unended line lacks nothing else, as an editor may have saved it."""
        if self._name == "csv":
            cells = next(csv.reader([line.decode(errors="replace")]))
            return len(cells) == 5 and bool(cells[1])  # Without words, its error may be cut off.
        return self._name == "jsonl" and (line.endswith(b"]}") or b"\r" in line)
