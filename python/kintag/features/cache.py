"""Encoders' vectors on disk, so that no photo is encoded twice.

The store is one SQLite file of digests and bytes. Each change has a connection and a transaction of
its own, which keeps it safe under threads, forks, other processes and a kill at any moment. Each
thread of a process keeps a connection for reading.
"""

import hashlib
import json
import os
import sqlite3
import threading
import time
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from kintag.errors import InputError, KintagWarning, cause_of

_DEFAULT_MEGABYTES = 3200  # 200,000 photos at 16 KB, the most that any preset takes.
_PATIENCE_SECONDS = 30
_EVICTED_AT_ONCE = 16
_CHECKSUM_BYTES = 4
_SECONDS_BETWEEN_NOTES_OF_USE = 24 * 3600  # So that a second pass writes nothing.
# The statements are sound, so a plain error in one means that the schema is not.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_FAILURES = (sqlite3.Error, OSError, UnicodeError)
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS entries (
        key BLOB NOT NULL UNIQUE, feature TEXT NOT NULL, used REAL NOT NULL, value BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS by_use ON entries (used);
"""
_BYTES_IN_USE = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_FIND = "SELECT CAST(key AS BLOB), CAST(value AS BLOB), used < ? FROM entries WHERE key IN ({keys})"
_NOTE_USE = "UPDATE entries SET used = ? WHERE key = ?"
_EVICT = "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY used LIMIT ?)"


def cache_folder() -> Path:
    """The folder that KINTAG_CACHE names, or else kintag's among the user's caches."""
    from platformdirs import user_cache_path  # Slow to import, and most commands need no cache.

    named = os.environ.get("KINTAG_CACHE")
    return Path(named).expanduser() if named else user_cache_path("kintag", appauthor=False)


def key_of(*settings: object) -> bytes:
    """A digest of JSON values."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).digest()


def _checksum(key: bytes, value: bytes) -> bytes:
    """SQLite checks neither a value nor that its index leads to the right one."""
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES)


def _size_limit() -> int:
    megabytes = os.environ.get("KINTAG_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not megabytes.isdecimal() or int(megabytes) == 0:
        raise InputError(f"KINTAG_CACHE_MB must be a whole number above 0, got {megabytes!r}")
    return int(megabytes) * 1_000_000


class _Reader(sqlite3.Connection):
    """Closed with its thread or its cache, whichever ends first."""

    def __del__(self) -> None:
        with suppress(sqlite3.Error):
            self.close()


@dataclass
class FeatureCache:
    """Bytes by key. Past its size limit, it drops what has gone unused for longest.

    If the disk fails it, it warns once and then holds nothing, so that the work goes on.
    """

    path: Path
    size_limit: int
    usable: bool = True
    _readers: threading.local = field(default_factory=threading.local, repr=False)
    _used_again: list[bytes] = field(default_factory=list, repr=False)

    @classmethod
    def in_folder(cls, folder: Path) -> "FeatureCache":
        """The cache in `folder`. Nothing is created before something is kept."""
        return cls(folder.absolute() / "features.sqlite", _size_limit())

    def get(self, key: bytes) -> bytes | None:
        """What is kept under `key`, if anything."""
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that have one. What is damaged counts as absent.

        Each query locks the file, which takes longer than finding a key. So a batch is one query.
        """
        values = {}
        try:
            if not keys or (reader := self._reader()) is None:
                return {}
            long_ago = time.time() - _SECONDS_BETWEEN_NOTES_OF_USE
            query = _FIND.format(keys=",".join("?" * len(keys)))
            for key, kept, is_old in reader.execute(query, [long_ago, *keys]).fetchall():
                if (
                    key
                    and kept
                    and _checksum(key, kept[_CHECKSUM_BYTES:]) == kept[:_CHECKSUM_BYTES]
                ):
                    values[key] = kept[_CHECKSUM_BYTES:]
                    if is_old:
                        self._used_again.append(key)
        except _FAILURES as error:
            self._give_up(error)
        return values

    def keep(self, values: Mapping[bytes, tuple[str, bytes]]) -> None:
        """Store values, each under its feature's name, and note the use of those found."""
        used, self._used_again = self._used_again, []
        if not (self.usable and (values or used)):
            return
        now = time.time()
        with self._forgiving(), self._transaction() as database:
            database.executemany(
                "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)",
                [
                    (key, name, now, _checksum(key, value) + value)
                    for key, (name, value) in values.items()
                ],
            )
            database.executemany(_NOTE_USE, [(now, key) for key in used])
            while database.execute(_BYTES_IN_USE).fetchone()[0] > self.size_limit:
                if not database.execute(_EVICT, [_EVICTED_AT_ONCE]).rowcount:
                    break

    def counts(self) -> dict[str, int]:
        """The number of entries of each feature."""
        with self._forgiving():
            if self.path.exists():
                with self._transaction() as database:
                    counted = "SELECT feature, count(*) FROM entries GROUP BY 1 ORDER BY 1"
                    return dict(database.execute(counted))
        return {}

    def size(self) -> int:
        """The bytes that it takes on disk."""
        return self.path.stat().st_size if self.path.exists() else 0

    def clear(self) -> None:
        """Drop every entry, and give the space back."""
        if not self.path.exists():
            return
        try:
            with self._transaction() as database:
                database.executescript("DELETE FROM entries; VACUUM")
        except (sqlite3.Error, UnicodeError) as error:
            if not self._empty_if_damaged(error):
                message = f"cannot clear the cache {self.path}: {cause_of(error)}; delete that file"
                raise InputError(message) from error

    def _reader(self) -> sqlite3.Connection | None:
        readers: dict[int, sqlite3.Connection] = vars(self._readers).setdefault("by_process", {})
        if not self.usable or (os.getpid() not in readers and not self.path.exists()):
            return None
        if os.getpid() not in readers:
            readers[os.getpid()] = sqlite3.connect(self.path, _PATIENCE_SECONDS, factory=_Reader)
            readers[os.getpid()].executescript(_SCHEMA)
        return readers[os.getpid()]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)  # SQLite would let others read it.
        with closing(sqlite3.connect(self.path, _PATIENCE_SECONDS)) as database, database:
            database.executescript(_SCHEMA)
            yield database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        if self.usable:
            self.usable = False
            if self._empty_if_damaged(error):
                cause = "it is damaged; the next run starts a new one"
            elif _is_damage(error):
                cause = "it is damaged; delete that file"
            else:
                cause = f"{cause_of(error)}; or set KINTAG_CACHE for another folder"
            message = f"going on without the cache {self.path}: {cause}"
            warnings.warn(message, KintagWarning, stacklevel=1)

    def _empty_if_damaged(self, error: Exception) -> bool:
        """To SQLite an empty file is a new database, and Windows cannot delete an open one."""
        if not _is_damage(error):
            return False
        try:
            os.truncate(self.path, 0)
        except OSError:
            return False
        return True


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # Without its extension.
    return code in _DAMAGE or isinstance(error, UnicodeError)
