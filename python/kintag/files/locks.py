"""Locks between processes, which end with the process that holds them."""

import errno
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kintag.errors import naming
from kintag.files.paths import PathLike

if sys.platform != "win32":
    import fcntl

# How a network share says that it has no locks.
_NO_LOCKS = {errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL}


@contextmanager
def changing(path: PathLike) -> Iterator[None]:
    """Take turns at a file that may be made, read or replaced in the block."""
    from filelock import FileLock

    target = Path(path).resolve()
    lock = target.with_name(f".{target.name}.lock")
    with ExitStack() as stack:
        with naming(path):
            target.parent.stat()  # Or the lock would make a mistyped folder.
            try:
                stack.enter_context(FileLock(lock))
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
                stack.enter_context(_on_this_machine(target))
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()  # Whoever waits on it notices, and makes another.


@contextmanager
def taking_turns(path: PathLike) -> Iterator[None]:
    """Wait until nobody else has this existing file or folder, and keep them waiting meanwhile.

    Do not lock a file that is read or written in the block: on SMB shares that shuts out its
    holder too.
    """
    with ExitStack() as stack:
        if sys.platform == "win32":  # It cannot lock a folder.
            stack.enter_context(_on_this_machine(path))
        else:
            descriptor = os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            except OSError:  # Some shares have no locks, and NFS has none for a folder.
                stack.enter_context(_on_this_machine(path))
        yield


@contextmanager
def _on_this_machine(path: PathLike) -> Iterator[None]:
    """Lock a temporary file in place of `path`, so that at least this machine's runs take turns."""
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(Path(path).resolve())).hexdigest()
    with ExitStack() as stack:
        with suppress(OSError):  # Files are replaced in one step, so they stay whole without it.
            stack.enter_context(FileLock(Path(tempfile.gettempdir(), f"kintag-{name}.lock")))
        yield
