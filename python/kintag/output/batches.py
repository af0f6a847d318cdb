"""Grouping photos whose keywords can be drafted together, before any file is replaced."""

import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from kintag.data.vocabulary import as_words
from kintag.files import PathLike
from kintag.keywords.companions import name_key

Batch: TypeAlias = list[tuple[Path, list[str]]]
"""Photos, each with the words to write."""

_MAX_PHOTOS = 32  # Other runs wait for the folder while a batch is written.
_MAX_BYTES = 64 << 20  # Until a batch is done, its drafts take this much memory and disk.
_MAX_SECONDS = 0.5  # Of gathering, so that the results of a slow model are not held back.


def independent_batches(guesses: Iterable[tuple[PathLike, Iterable[str]]]) -> Iterator[Batch]:
    """Runs of photos that lie in one folder, and so need one lock, and that share no file."""
    batch: Batch = []
    folder = Path()
    names: set[str] = set()
    total_bytes = 0
    deadline = 0.0
    try:
        for path, words in guesses:
            photo = Path(path)
            size = 0
            is_link = False
            with suppress(OSError, ValueError):  # Writing reports what is wrong with it.
                status = photo.lstat()
                size = status.st_size
                is_link = stat.S_ISLNK(status.st_mode)

            name = name_key(photo)
            if batch and (is_link or photo.parent != folder or name in names):
                yield batch
                batch = []
            if not batch:
                folder = photo.parent
                names = set()
                total_bytes = 0
                deadline = time.monotonic() + _MAX_SECONDS
            # The words may be valid only until the next pair is asked for, as in `groupby`.
            batch.append((photo, as_words(words, "words")))
            names.add(name)
            total_bytes += size

            is_full = len(batch) == _MAX_PHOTOS or total_bytes >= _MAX_BYTES
            if is_link or is_full or time.monotonic() > deadline:
                yield batch
                batch = []
    except Exception:  # The pairs that came before a failure are still written.
        if batch:
            yield batch
        raise
    if batch:
        yield batch
