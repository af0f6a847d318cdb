"""Encoders' vectors on disk, so that no photo is encoded twice.

The store is one SQLite file that maps digests to bytes. Each write has its own connection and
transaction, which keeps it safe under threads, forks, other processes and a kill at any moment.
For reading, each thread of each process keeps one connection open.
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
_LOCK_TIMEOUT_SECONDS = 30
_EVICTED_AT_ONCE = 16
_CHECKSUM_BYTES = 4
# An entry's time of last use is updated at most this often, so that a second pass writes nothing.
_TOUCH_INTERVAL_SECONDS = 24 * 3600
# The statements below are valid, so a generic SQLITE_ERROR means that the schema is damaged.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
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
_TOUCH = "UPDATE entries SET used = ? WHERE key = ?"
_EVICT = "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY used LIMIT ?)"


def cache_folder() -> Path:
    """Return the folder that KINTAG_CACHE names, or else the platform's cache folder for kintag."""
    from platformdirs import user_cache_path  # Slow to import, and most commands need no cache.

    if named := os.environ.get("KINTAG_CACHE"):
        return Path(named).expanduser()
    return user_cache_path("kintag", appauthor=False)


def key_of(*settings: object) -> bytes:
    """Return the SHA-256 of some JSON values, for use as a key."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).digest()


def _checksum(key: bytes, value: bytes) -> bytes:
    """Return a CRC of key and value. SQLite would not notice a damaged value or index."""
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES)


def _size_limit() -> int:
    megabytes = os.environ.get("KINTAG_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not megabytes.isdecimal() or int(megabytes) == 0:
        raise InputError(f"KINTAG_CACHE_MB must be a whole number above 0, got {megabytes!r}")
    return int(megabytes) * 1_000_000


class _ReadConnection(sqlite3.Connection):
    """A connection that closes when its thread or its cache ends, whichever is first."""

    def __del__(self) -> None:
        with suppress(sqlite3.Error):
            self.close()


@dataclass
class FeatureCache:
    """A persistent map from keys to bytes, which evicts the least recently used entries.

    After a disk error it warns once and then acts as if empty, so that the work goes on.
    """

    path: Path
    size_limit: int
    usable: bool = True
    _readers: threading.local = field(default_factory=threading.local, repr=False)
    _keys_to_touch: list[bytes] = field(default_factory=list, repr=False)

    @classmethod
    def in_folder(cls, folder: Path) -> "FeatureCache":
        """Open the cache in `folder`. No file is created until something is stored."""
        return cls(folder.absolute() / "features.sqlite", _size_limit())

    def get(self, key: bytes) -> bytes | None:
        """Return the value stored under `key`, or None."""
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the values of the keys that are present. A damaged entry counts as absent.

        Locking the file for a query takes longer than finding a key, so all keys share one query.
        """
        values: dict[bytes, bytes] = {}
        if not keys:
            return values
        try:
            reader = self._reader()
            if reader is None:
                return values
            touch_before = time.time() - _TOUCH_INTERVAL_SECONDS
            query = _FIND.format(keys=",".join("?" * len(keys)))
            for key, stored, needs_touch in reader.execute(query, [touch_before, *keys]).fetchall():
                if not (key and stored):
                    continue
                value = stored[_CHECKSUM_BYTES:]
                if _checksum(key, value) != stored[:_CHECKSUM_BYTES]:
                    continue
                values[key] = value
                if needs_touch:
                    self._keys_to_touch.append(key)
        except _FAILURES as error:
            self._disable(error)
        return values

    def keep(self, values: Mapping[bytes, tuple[str, bytes]]) -> None:
        """Store entries, and update the time of last use of those that were read lately.

        Args:
            values: For each key, the name of its feature and its value.
        """
        used = self._keys_to_touch
        self._keys_to_touch = []
        if not (self.usable and (values or used)):
            return
        now = time.time()
        with self._disabling_on_failure(), self._transaction() as database:
            database.executemany(
                "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)",
                [
                    (key, name, now, _checksum(key, value) + value)
                    for key, (name, value) in values.items()
                ],
            )
            database.executemany(_TOUCH, [(now, key) for key in used])
            while database.execute(_BYTES_IN_USE).fetchone()[0] > self.size_limit:
                if not database.execute(_EVICT, [_EVICTED_AT_ONCE]).rowcount:
                    break

    def counts(self) -> dict[str, int]:
        """Return the number of entries of each feature."""
        with self._disabling_on_failure():
            if self.path.exists():
                with self._transaction() as database:
                    counted = "SELECT feature, count(*) FROM entries GROUP BY 1 ORDER BY 1"
                    return dict(database.execute(counted))
        return {}

    def size(self) -> int:
        """Return the size of the file in bytes."""
        if not self.path.exists():
            return 0
        return self.path.stat().st_size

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
        """Return this thread's connection, or None if there is no cache to read."""
        if not self.usable:
            return None
        # A forked child must not use its parent's connection.
        readers: dict[int, sqlite3.Connection] = vars(self._readers).setdefault("by_process", {})
        process = os.getpid()
        if process not in readers:
            if not self.path.exists():
                return None
            readers[process] = sqlite3.connect(
                self.path, _LOCK_TIMEOUT_SECONDS, factory=_ReadConnection
            )
            readers[process].executescript(_SCHEMA)
        return readers[process]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)  # SQLite would let others read it.
        with closing(sqlite3.connect(self.path, _LOCK_TIMEOUT_SECONDS)) as database, database:
            database.executescript(_SCHEMA)
            yield database

    @contextmanager
    def _disabling_on_failure(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            self._disable(error)

    def _disable(self, error: Exception) -> None:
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
        """Truncate the file if the error shows damage, and return whether that was done.

        SQLite takes an empty file as a new database. Windows could not delete an open one.
        """
        if not _is_damage(error):
            return False
        try:
            os.truncate(self.path, 0)
        except OSError:
            return False
        return True


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The low byte is the primary code.
    return code in _DAMAGE_CODES or isinstance(error, UnicodeError)
