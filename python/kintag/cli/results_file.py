"""The file that `annotate -o` writes, and that `--resume` goes on with."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from kintag.errors import InputError, naming
from kintag.files import replacing
from kintag.files.drafts import check_writable
from kintag.files.locks import changing
from kintag.model.annotation import Annotation
from kintag.output.records import Finished, Records

# The header of a model file holds the checksum of all the rest.
_MODEL_BYTES_READ = 1 << 16


class ResultsFile:
    """Results with two hidden files beside them.

    `.NAME.checksums` has the run's --write, and a checksum of each line, so that a file which a
    person has edited is not replaced. `.NAME.unfinished` has a digest of the model and arguments,
    so that --resume goes on only with the same run. It is deleted when the run is complete.
    """

    def __init__(
        self, path: Path, records: Records, model: Path, write: str | None, arguments: object
    ) -> None:
        self._path = path
        self._records = records
        self._is_stream = path.exists() and not path.is_file()
        target = path.resolve()
        self._marker = target.with_name(f".{target.name}.unfinished")
        self._checksums = target.with_name(f".{target.name}.checksums")
        with model.open("rb") as file:
            run = file.read(_MODEL_BYTES_READ) + ascii((Path.cwd(), arguments)).encode()
        self._write_option = f"write:{write}".encode()
        self._run_digest = hashlib.sha256(run).hexdigest()
        self._finished: list[Finished] = []
        self._failed_lines: defaultdict[str, list[int]] = defaultdict(list)
        self._retried: dict[int, bytes] = {}
        self._open_files = ExitStack()
        self._file: BinaryIO | None = None
        self._checksum_file: BinaryIO | None = None

    @contextmanager
    def claimed(self, *, resume: bool) -> Iterator[list[Finished]]:
        """Keep other runs waiting. It yields the records of the photos that are done already."""
        with ExitStack() as stack:
            if not self._is_stream:
                stack.enter_context(changing(self._path))
            if self._path.is_file():
                check_writable(self._path)
                if resume:
                    self._resume()
                else:
                    self._check_replaceable()
            yield [record for record in self._finished if record.error is None]

    @contextmanager
    def writing(self) -> Iterator[Callable[[Annotation], None]]:
        """Yield what records a photo. Earlier results stay until the first record is on disk."""
        with naming(self._path), self._open_files:
            if self._is_stream:
                self._file = self._open_files.enter_context(self._path.open("wb"))
                self._file.write(self._records.header.encode())
            elif self._finished:
                with replacing(self._marker) as draft:
                    draft.write_text(self._run_digest)
                self._open_to_append()
            yield self._record

    def _record(self, annotation: Annotation) -> None:
        """A photo that failed before keeps its place in the file."""
        line = self._records.line(annotation).encode()
        checksum = _checksum_line(line, is_replaceable=annotation.error is not None)
        if self._file is None:
            self._begin(line, checksum)
            return
        if self._checksum_file:
            self._checksum_file.write(checksum)
        if places := self._failed_lines.get(self._records.file_name(annotation.image)):
            self._retried[places.pop(0)] = line
        else:
            self._file.write(line)
            self._file.flush()

    def _begin(self, line: bytes, checksum: bytes) -> None:
        """Replace all three files, and none unless there is room for each."""
        header = self._records.header.encode()
        checksums = (
            self._write_option
            + b"\n"
            + _checksum_line(header, is_replaceable=not header)
            + checksum
        )
        # The results are replaced first, so that a kill cannot pass old ones off as this run's.
        with (
            replacing(self._checksums) as checksums_draft,
            replacing(self._marker) as marker_draft,
            replacing(self._path) as results_draft,
        ):
            checksums_draft.write_bytes(checksums)
            marker_draft.write_text(self._run_digest)
            results_draft.write_bytes(header + line)
        self._open_to_append()

    def _open_to_append(self) -> None:
        self._file = self._open_files.enter_context(self._path.open("ab"))
        self._checksum_file = self._open_files.enter_context(self._checksums.open("ab", 0))

    def finish(self) -> list[str]:
        """Note that every photo has its record. It returns the old errors that still stand."""
        if self._file is None:
            self._begin(b"", b"")
        self._open_files.close()  # Windows cannot replace an open file.
        if self._retried:
            with (
                replacing(self._path) as draft,
                self._path.open("rb") as old,
                draft.open("wb") as new,
            ):
                if self._records.header:
                    new.write(old.readline())
                new.writelines(self._retried.get(at, line) for at, line in enumerate(old))
        if not self._is_stream:
            self._marker.unlink(missing_ok=True)
        still_failed = chain.from_iterable(self._failed_lines.values())
        return [str(self._finished[at].error) for at in still_failed]

    def _resume(self) -> None:
        begun = {entry for entry in self._saved_checksums() if entry.startswith(b"write:")}
        is_another_run = self._marker.exists() and self._marker.read_text() != self._run_digest
        if is_another_run or begun - {self._write_option}:
            raise InputError(
                f"{self._path} was begun with another model, other arguments or in another "
                "folder; give the same ones, or leave out --resume to start again"
            )
        self._finished = self._records.resume()
        for at, record in enumerate(self._finished):
            if record.error is not None:
                self._failed_lines[record.file_name].append(at)

    def _saved_checksums(self) -> set[bytes]:
        if not self._checksums.exists():
            return set()
        return set(self._checksums.read_bytes().split())

    def _check_replaceable(self) -> None:
        saved = self._saved_checksums()
        is_complete = not self._marker.exists()
        with self._path.open("rb") as file:
            # A killed run may have left half a line.
            present = {_checksum(line) for line in file if is_complete or line.endswith(b"\n")}
        required = set(filter(bytes.isalnum, saved))
        has_deleted_lines = is_complete and present and required - present
        has_new_lines = present - {entry.rstrip(b"?") for entry in saved}
        if has_deleted_lines or has_new_lines:
            raise InputError(
                f"{self._path} has been edited, or is not known as kintag's output; "
                "delete it, or choose another name"
            )


def _checksum(line: bytes) -> bytes:
    return b"%08x" % zlib.crc32(line.rstrip(b"\r\n"))


def _checksum_line(line: bytes, *, is_replaceable: bool) -> bytes:
    """A failure's record may be replaced, so `?` marks a line that need not stay."""
    if is_replaceable:
        return _checksum(line) + b"?\n"
    return _checksum(line) + b"\n"
