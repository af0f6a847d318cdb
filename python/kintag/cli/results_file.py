"""The file that `annotate -o` writes, and that `--resume` goes on with."""

import hashlib
import os
from pathlib import Path
from typing import IO

from kintag.errors import InputError
from kintag.output.records import Finished, Records

# The header of a model file holds the checksum of all the rest.
_MODEL_BYTES_READ = 1 << 16


class ResultsFile:
    """Until a run is whole, a hidden file beside its results says which run it is."""

    def __init__(self, path: Path, records: Records, model: Path, arguments: object) -> None:
        self._path, self._records = path, records
        self._marker = path.with_name(f".{path.name}.unfinished")
        with model.open("rb") as file:
            run = file.read(_MODEL_BYTES_READ) + ascii((Path.cwd(), arguments)).encode()
        self._run = hashlib.sha256(run).hexdigest()

    def resume(self) -> list[Finished]:
        """The whole records that the same run wrote before it stopped."""
        if self._path.exists() and self._marker.exists() and self._marker.read_text() != self._run:
            raise InputError(
                f"{self._path} was begun with another model, other arguments or in another "
                "folder; give the same ones, or leave out --resume to start again"
            )
        return self._records.resume()

    def check_replaceable(self) -> None:
        """Refuse a file that holds anything but kintag's own records."""
        if not self._path.is_file() or self._path.stat().st_size == 0:
            return
        refusal = (
            f"{self._path} exists and is not kintag's output in this format; choose another name"
        )
        with self._path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n" and not self._marker.exists():
                raise InputError(refusal)
        try:
            self._records.resume()  # It cuts only a line that a killed run tore.
        except InputError:
            raise InputError(refusal) from None

    def open(self, *, append: bool) -> IO[str]:
        """Begin writing."""
        file = self._path.open("a" if append else "w", encoding="utf-8", newline="")
        if self._path.is_file():
            self._marker.write_text(self._run)
        return file

    def finish(self) -> None:
        """Note that every photo has its record."""
        self._marker.unlink(missing_ok=True)
