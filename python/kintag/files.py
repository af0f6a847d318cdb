"""Replacing a file so that a crash leaves it whole, old or new."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden draft to write, which becomes `path` if the block ends without an error.

    A symbolic link keeps pointing at the new content, and an existing file keeps its permissions.
    """
    target = Path(path).resolve()
    draft = target.with_name(f".kintag-{secrets.token_hex(8)}.tmp")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    try:
        mode = (target if target.exists() else draft).stat().st_mode
        draft.chmod(0o600)  # Private while it is written, as the file that it replaces may be.
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
