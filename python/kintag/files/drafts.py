"""Replacing a file so that a crash leaves it whole, old or new, and with its permissions."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kintag._core.files import BackgroundWrite
from kintag.errors import InputError, naming
from kintag.files.paths import PathLike, is_link

_DRAFT = re.compile(r"\.kintag-(?:(?P<process>\d{1,9})-)?[0-9a-f]{16}\.tmp")
_COPYFILE_METADATA = 7  # ACL, status and extended attributes, in macOS's copyfile.h.
# How network shares and foreign disks say that they keep no permissions, dates or the like.
_REFUSALS = (errno.EPERM, errno.EACCES, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL)


@contextmanager
def replacing(path: PathLike, like: Path | None = None) -> Iterator[Path]:
    """Yield a draft that is to become `path`, after deleting those that killed runs left there."""
    clear_drafts(Path(path).resolve().parent)
    with naming(path), drafting(path, like=like) as draft:
        yield draft


@contextmanager
def drafting(path: PathLike, *, like: Path | None = None) -> Iterator[Path]:
    """Yield the path of an empty `DraftFile`, which becomes `path` unless the block raises."""
    draft = DraftFile(path, b"", like=like)
    try:
        draft.write()
        yield draft.path
        _flush(draft.path)
        draft.commit()
    finally:
        draft.discard()


class DraftFile:
    """A file's new content, which goes to a hidden file and then replaces the old in one step.

    Always call `discard` at the end, so that no hidden file stays behind.

    A symbolic link keeps pointing at the new content. An existing file keeps its permissions,
    group and extended attributes, and its owner where the system allows. On a share that sets
    all permissions itself, the file has those.

    Args:
        target: The file to make or replace.
        like: A file that a new one is to be no more open than.
        modified_ns: The date to give it, in place of the present.
    """

    def __init__(
        self,
        target: PathLike,
        content: bytes,
        *,
        like: Path | None = None,
        modified_ns: int | None = None,
    ) -> None:
        if is_link(target):
            target = os.path.realpath(target)
        self._target = Path(target)
        self._like = like
        self._modified_ns = modified_ns
        self._is_committed = False
        self.path = self._target.with_name(f".kintag-{os.getpid()}-{secrets.token_hex(8)}.tmp")

        # Made no more open than it will be, since a share may refuse to change that later.
        mode = 0o666
        if status := _status_of(self._target):
            mode &= status.st_mode | 0o600
        elif like:
            mode &= like.stat().st_mode | 0o600
        # It is private until the commit, as its group is not yet that of the file that it replaces.
        self._write = BackgroundWrite(self.path, content, mode, _REFUSALS)

    def start_writing(self) -> None:
        """Write the hidden file in the background, so that `write` has only to wait for it."""
        self._write.start()

    def write(self) -> int:
        """Put the hidden file on the disk, once. Returns its first mode, after the umask."""
        with naming(self._target):
            return self._write.wait()

    def commit(self, last_check: Callable[[], None] | None = None) -> None:
        """Replace the target once the draft is on the disk, unless `last_check` then raises."""
        mode_after_umask = self.write()
        self._set_attributes(mode_after_umask)
        if last_check:
            last_check()
        os.replace(self.path, self._target)  # noqa: PTH105 - Path would parse the target again
        self._is_committed = True

    def discard(self) -> None:
        """Delete the hidden file, unless it has been committed."""
        if self._is_committed:
            return
        try:
            self._write.wait()
        except OSError:
            return  # A write that fails leaves no file.
        self.path.unlink(missing_ok=True)

    def _set_attributes(self, mode_after_umask: int) -> None:
        if original := _status_of(self._target):
            _copy_attributes(self._target, self.path)
            _give_access(self.path, original, original.st_mode)
        elif self._like:
            like = self._like.stat()
            _give_access(self.path, like, mode_after_umask & (like.st_mode | 0o600))
        else:
            _set_mode(self.path, mode_after_umask)

        if self._modified_ns is not None:
            with _if_supported():
                os.utime(self.path, ns=(time.time_ns(), self._modified_ns))
        elif original:
            with suppress(OSError):
                os.utime(self.path)  # Photo managers and backups notice a change by its time.


def clear_drafts(folder: Path) -> None:
    """Delete the drafts that killed runs left in a folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if (draft := _DRAFT.fullmatch(entry.name)) and not _is_running(draft["process"]):
                with suppress(OSError):
                    Path(entry).unlink()


def check_writable(path: Path) -> None:
    """Refuse a file that its owner has protected, which a rename would replace all the same."""
    status = _status_of(path)
    if status and not (status.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{path.name} is read-only, and was left alone")


def store(path: Path, content: bytes | None, like: Path | None = None) -> None:
    """Replace a file in one step, or delete it if there is no content."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    draft = DraftFile(path, content, like=like)
    try:
        draft.commit()
    finally:
        draft.discard()


def _copy_attributes(original: Path, draft: Path) -> None:
    with suppress(OSError):
        shutil.copystat(original, draft)
        if sys.platform == "darwin":  # Where Python cannot reach extended attributes.
            import ctypes

            ctypes.CDLL(None).copyfile(bytes(original), bytes(draft), None, _COPYFILE_METADATA)
            # A file's creation date follows its modification date back in time.
            os.utime(draft, (original.stat().st_birthtime,) * 2)


def _give_access(draft: Path, model: os.stat_result, mode: int) -> None:
    """Give a draft the owner and group of `model` as far as that is allowed, and then a mode."""
    status = draft.stat()
    if (status.st_uid, status.st_gid) != (model.st_uid, model.st_gid) and sys.platform != "win32":
        # One at a time, since anyone may hand a file to a group of theirs, but not to a user.
        for owner, group in ((-1, model.st_gid), (model.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
        status = draft.stat()
    if status.st_gid != model.st_gid:  # Another group gets no more than everyone has.
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    if status.st_mode != mode:
        _set_mode(draft, mode)


def _status_of(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _flush(draft: Path) -> None:
    descriptor = os.open(draft, os.O_RDWR)
    try:
        with _if_supported():
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _set_mode(draft: Path, mode: int) -> None:
    with _if_supported():
        draft.chmod(mode)


@contextmanager
def _if_supported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _REFUSALS:
            raise


def _is_running(process: str | None) -> bool:
    if not process or sys.platform == "win32":  # There, an open file cannot be deleted.
        return False
    try:
        os.kill(int(process), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
