"""The file that `annotate -o` writes, and that `--resume` goes on with."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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

    One has the run's --write, and a checksum of each line by which a person's edits are known. The
    other says which run it is, until that run is whole.
    """

    def __init__(
        self, path: Path, records: Records, model: Path, write: str | None, arguments: object
    ) -> None:
        self._path, self._records = path, records
        self._is_stream = path.exists() and not path.is_file()
        target = path.resolve()
        self._marker = target.with_name(f".{target.name}.unfinished")
        self._checksums = target.with_name(f".{target.name}.checksums")
        with model.open("rb") as file:
            run = file.read(_MODEL_BYTES_READ) + ascii((Path.cwd(), arguments)).encode()
        self._write = f"write:{write}".encode()
        self._run = hashlib.sha256(run).hexdigest()
        self._finished: list[Finished] = []
        self._failed: defaultdict[str, list[int]] = defaultdict(list)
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
                    draft.write_text(self._run)
                self._open_to_append()
            yield self._record

    def _record(self, annotation: Annotation) -> None:
        """A photo that failed before keeps its place in the file."""
        line = self._records.line(annotation).encode()
        checksum = _checksum_line(line, may_go=annotation.error is not None)
        if self._file is None:
            self._begin(line, checksum)
            return
        if self._checksum_file:
            self._checksum_file.write(checksum)
        if places := self._failed.get(self._records.file_name(annotation.image)):
            self._retried[places.pop(0)] = line
        else:
            self._file.write(line)
            self._file.flush()

    def _begin(self, line: bytes, checksum: bytes) -> None:
        """Replace all three files, and none unless there is room for each."""
        header = self._records.header.encode()
        checksums = self._write + b"\n" + _checksum_line(header, may_go=not header) + checksum
        # The results are replaced first, so that a kill cannot pass old ones off as this run's.
        with (
            replacing(self._checksums) as checksums_draft,
            replacing(self._marker) as marker_draft,
            replacing(self._path) as results_draft,
        ):
            checksums_draft.write_bytes(checksums)
            marker_draft.write_text(self._run)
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
                lines = enumerate(old, start=-1 if self._records.header else 0)
                new.writelines(self._retried.get(at, line) for at, line in lines)
        if not self._is_stream:
            self._marker.unlink(missing_ok=True)
        return [str(self._finished[at].error) for places in self._failed.values() for at in places]

    def _resume(self) -> None:
        begun = {entry for entry in self._written() if entry.startswith(b"write:")}
        is_another_run = self._marker.exists() and self._marker.read_text() != self._run
        if is_another_run or begun - {self._write}:
            raise InputError(
                f"{self._path} was begun with another model, other arguments or in another "
                "folder; give the same ones, or leave out --resume to start again"
            )
        self._finished = self._records.resume()
        for at, record in enumerate(self._finished):
            if record.error is not None:
                self._failed[record.file_name].append(at)

    def _written(self) -> set[bytes]:
        return set(self._checksums.read_bytes().split() if self._checksums.exists() else ())

    def _check_replaceable(self) -> None:
        written, is_whole = self._written(), not self._marker.exists()
        with self._path.open("rb") as file:
            present = {_checksum(line) for line in file if is_whole or line.endswith(b"\n")}
        lasting = set(filter(bytes.isalnum, written))
        has_lost = is_whole and present and lasting - present
        if has_lost or present - {entry.rstrip(b"?") for entry in written}:
            raise InputError(
                f"{self._path} has been edited, or is not known as kintag's output; "
                "delete it, or choose another name"
            )


def _checksum(line: bytes) -> bytes:
    return b"%08x" % zlib.crc32(line.rstrip(b"\r\n"))


def _checksum_line(line: bytes, *, may_go: bool) -> bytes:
    """A failure's record may be replaced, so `?` marks a line that need not stay."""
    return _checksum(line) + (b"?\n" if may_go else b"\n")
