"""Replacing a file so that a crash leaves it whole, old or new, and as accessible as it was."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kintag.errors import InputError, naming
from kintag.files.paths import PathLike

_DRAFT = re.compile(r"\.kintag-(?:(?P<process>\d{1,9})-)?[0-9a-f]{16}\.tmp")
_COPYFILE_METADATA = 7  # ACL, status and extended attributes, in macOS's copyfile.h.
# How network shares and foreign disks say that they keep no permissions, dates or the like.
_REFUSALS = {errno.EPERM, errno.EACCES, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL}


@contextmanager
def replacing(path: PathLike, like: Path | None = None) -> Iterator[Path]:
    """As `drafting`, after clearing what killed runs left in the folder."""
    clear_drafts(Path(path).resolve().parent)
    with naming(path), drafting(path, like=like) as draft:
        yield draft


@contextmanager
def drafting(
    path: PathLike, *, like: Path | None = None, modified_ns: int | None = None
) -> Iterator[Path]:
    """Yield a hidden draft to write, which becomes `path` if the block ends without an error.

    A symbolic link keeps pointing at the new content. An existing file keeps its permissions,
    group and extended attributes, and its owner where the system allows. On a share that sets
    all permissions itself, the file has those.

    Args:
        path: The file to make or replace.
        like: A file that a new one is to be no more open than.
        modified_ns: The date to give it, in place of the present.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".kintag-{os.getpid()}-{secrets.token_hex(8)}.tmp")
    with naming(path):
        # Made no more open than it will be, since a share may refuse to change that later.
        model = target if target.exists() else like
        widest = model.stat().st_mode | 0o600 if model else 0o666
        draft.touch(widest & 0o666, exist_ok=False)
    try:
        usual = draft.stat().st_mode
        _set_mode(draft, 0o600)  # Its group is not yet that of the file that it replaces.
        yield draft
        with draft.open("rb+") as written, _if_supported():
            os.fsync(written.fileno())
        if target.exists():
            _copy_attributes(target, draft)
            _give_access(draft, target.stat(), target.stat().st_mode)
        elif like:
            _give_access(draft, like.stat(), usual & (like.stat().st_mode | 0o600))
        else:
            _set_mode(draft, usual)
        if modified_ns is not None:
            with _if_supported():
                os.utime(draft, ns=(draft.stat().st_atime_ns, modified_ns))
        draft.replace(target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def clear_drafts(folder: Path) -> None:
    """Delete the drafts that killed runs left in a folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if (draft := _DRAFT.fullmatch(entry.name)) and not _is_running(draft["process"]):
                with suppress(OSError):
                    Path(entry).unlink()


def check_writable(path: Path) -> None:
    """Refuse a file that its owner has protected, which a rename would replace all the same."""
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{path.name} is read-only, and was left alone")


def store(path: Path, content: bytes | None, like: Path | None = None) -> None:
    """Replace a file in one step, or delete it if there is no content."""
    if content is None:
        path.unlink(missing_ok=True)
    else:
        with drafting(path, like=like) as draft:
            draft.write_bytes(content)


def _copy_attributes(original: Path, draft: Path) -> None:
    with suppress(OSError):
        shutil.copystat(original, draft)
        if sys.platform == "darwin":  # Where Python cannot reach extended attributes.
            import ctypes

            ctypes.CDLL(None).copyfile(bytes(original), bytes(draft), None, _COPYFILE_METADATA)
            # A file's creation date follows its modification date back in time.
            os.utime(draft, (original.stat().st_birthtime,) * 2)
    with suppress(OSError):
        os.utime(draft)  # Photo managers and backups notice a change by its time.


def _give_access(draft: Path, model: os.stat_result, mode: int) -> None:
    if sys.platform != "win32":
        # One at a time, since anyone may hand a file to a group of theirs, but not to a user.
        for owner, group in ((-1, model.st_gid), (model.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    if draft.stat().st_gid != model.st_gid:  # Another group gets no more than everyone has.
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    _set_mode(draft, mode)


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
