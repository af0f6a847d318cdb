"""Locks between processes, which end with the process that holds them."""

import errno
import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kintag.errors import naming
from kintag.files.drafts import clear_drafts
from kintag.files.paths import PathLike, is_link

if sys.platform != "win32":
    import fcntl

# How a network share says that it has no locks.
_NO_LOCKS = {errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL}


@contextmanager
def changing(path: PathLike) -> Iterator[None]:
    """Lock a file that the block may make, read or replace, through a lock file beside it."""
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
    """Hold an exclusive lock on an existing file or folder, waiting for it if need be.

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


class FolderLocks:
    """Locks the folders in which files are to be changed. A thread may take a lock again.

    On first locking a folder, it deletes the drafts that killed runs left there.
    """

    def __init__(self) -> None:
        self._held: set[tuple[int, str]] = set()  # A thread's id, with a folder that it has locked.
        self._cleared: set[str] = set()
        self._real_paths: dict[str, str] = {}

    def real_folder(self, file: Path) -> str:
        """The real path of the folder that lists a file."""
        folder = os.path.dirname(file) or os.curdir  # noqa: PTH120 - this runs for each photo
        # Resolving looks at every level, so the last answer is kept for as long as it holds.
        with suppress(KeyError, OSError):
            if os.path.samefile(folder, self._real_paths[folder]):  # noqa: PTH121
                return self._real_paths[folder]
        real = self._real_paths[folder] = os.path.realpath(folder)
        return real

    @contextmanager
    def holding(self, file: Path) -> Iterator[None]:
        """Lock a file's folder and, if the file is a link, the folder that it leads into."""
        folders = {self.real_folder(file)}
        if is_link(file):
            folders.add(self.real_folder(Path(os.path.realpath(file))))
        with ExitStack() as locks:
            for folder in sorted(folders):  # In one order, so that two runs cannot deadlock.
                claim = threading.get_ident(), folder
                if claim in self._held or not os.access(folder, os.R_OK):
                    continue
                locks.enter_context(taking_turns(folder))
                self._held.add(claim)
                locks.callback(self._held.remove, claim)
                if folder not in self._cleared:
                    self._cleared.add(folder)
                    clear_drafts(Path(folder))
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
