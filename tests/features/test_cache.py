"""The store behind the feature cache."""

import os
import random
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing
from itertools import count

import pytest

from kintag.errors import KintagWarning
from kintag.features.cache import FeatureCache, key_of

pytestmark = pytest.mark.filterwarnings("error")

# Keeps batches of eight, each value made from its key, and prints a batch's number once it is kept.
WRITER = """
import sys
from pathlib import Path
from kintag.features.cache import FeatureCache, key_of

cache = FeatureCache.in_folder(Path(sys.argv[1]))
for batch in range(int(sys.argv[2]), int(sys.argv[3])):
    cache.keep({key_of(batch, at): ("test", 100 * key_of(batch, at)) for at in range(8)})
    assert cache.get(key_of(batch, 0))
    print(batch, flush=True)
"""


def start_writer(folder, first, end):
    command = [sys.executable, "-W", "error", "-c", WRITER, folder, str(first), str(end)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def keep(cache, feature, values):
    cache.keep({key: (feature, value) for key, value in values.items()})


def holds_batch(cache, batch):
    return all(cache.get(key_of(batch, at)) == 100 * key_of(batch, at) for at in range(8))


def test_it_is_made_on_first_use_and_private(tmp_path):
    cache = FeatureCache.in_folder(tmp_path / "new")
    assert (cache.get(b"a"), cache.counts(), cache.size()) == (None, {}, 0)
    assert not cache.path.parent.exists()
    umask = os.umask(0)
    keep(cache, "test", {b"a": b"1"})
    os.umask(umask)
    assert cache.get(b"a") == b"1"
    assert [path.stat().st_mode & 0o077 for path in (cache.path, cache.path.parent)] == [0, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="XDG folders")
def test_its_folder_is_the_users_own_unless_named(run, tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "named"))
    assert str(tmp_path / "named" / "features.sqlite") in run("cache").out
    monkeypatch.delenv("KINTAG_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert str(tmp_path / "kintag" / "features.sqlite") in run("cache").out


def test_past_its_limit_the_longest_unused_entries_go(tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE_MB", "1")
    cache, value = FeatureCache.in_folder(tmp_path), bytes(3000)
    for batch in range(40):
        keep(cache, "test", {key_of(batch, at): value for at in range(20)} | {b"in use": value})
    assert cache.size() < 1_100_000
    assert cache.counts()["test"] > 200
    assert cache.get(key_of(0, 0)) is None
    assert cache.get(b"in use") == cache.get(key_of(39, 0)) == value


def test_finding_an_old_entry_counts_as_using_it(tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE_MB", "1")
    cache, value, days = FeatureCache.in_folder(tmp_path), bytes(3000), count(0, 2 * 86_400)
    monkeypatch.setattr("time.time", days.__next__)
    keep(cache, "test", {b"in use": value})
    for batch in range(40):
        assert cache.get(b"in use")
        keep(cache, "test", {key_of(batch, at): value for at in range(20)})


@pytest.mark.parametrize("limit", ["0", "-1", "2GB"])
def test_a_wrong_limit_is_refused(limit, run, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE_MB", limit)
    status, _, err = run("cache")
    assert (status, "KINTAG_CACHE_MB must be" in err) == (1, True)


def test_two_processes_lose_nothing(tmp_path):
    with start_writer(tmp_path, 0, 60) as first, start_writer(tmp_path, 40, 100) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    cache = FeatureCache.in_folder(tmp_path)
    assert cache.counts() == {"test": 800}
    assert all(holds_batch(cache, batch) for batch in range(100))


def test_a_kill_leaves_every_finished_batch_and_no_part_of_another(tmp_path):
    cache = FeatureCache.in_folder(tmp_path)
    for attempt in range(4):
        with start_writer(tmp_path, 1000 * attempt, 1000 * attempt + 999) as writer:
            finished = [int(writer.stdout.readline()) for _ in range(3)]
            while not cache.path.with_name("features.sqlite-journal").exists():
                assert writer.poll() is None
            writer.kill()
        assert all(holds_batch(cache, batch) for batch in finished)
        assert cache.counts()["test"] % 8 == 0
    with closing(sqlite3.connect(cache.path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_damaged_file_is_warned_of_once_and_replaced(tmp_path, monkeypatch):
    def as_on_windows(*_, **__):
        raise PermissionError("the file is being used by another process")

    monkeypatch.setattr("os.unlink", as_on_windows)
    cache = FeatureCache.in_folder(tmp_path)
    cache.path.write_bytes(b"not a database" * 100)
    with pytest.warns(KintagWarning, match="the next run starts a new one"):
        assert cache.get(b"a") is None
    keep(cache, "test", {b"a": b"1"})
    next_run = FeatureCache.in_folder(tmp_path)
    keep(next_run, "test", {b"b": b"2"})
    assert next_run.counts() == {"test": 1}


def test_a_flipped_bit_never_gives_another_value(tmp_path):
    warnings.simplefilter("ignore", KintagWarning)
    values = {key_of(at): 10 * key_of(at, "value") for at in range(4)}
    cache = FeatureCache.in_folder(tmp_path)
    keep(cache, "test", values)
    content = cache.path.read_bytes()
    chance, missed = random.Random(0), 0
    for place in chance.sample([at for at, byte in enumerate(content) if byte], 400):
        damaged = bytearray(content)
        damaged[place] ^= 1 << chance.randrange(8)
        cache.path.write_bytes(damaged)
        found = [FeatureCache.in_folder(tmp_path).get(key) for key in values]
        assert all(got in (value, None) for got, value in zip(found, values.values(), strict=True))
        missed += None in found
    assert missed > 200


def test_a_folder_that_cannot_be_made_is_only_a_warning(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(KintagWarning, match="set KINTAG_CACHE"):
        keep(FeatureCache.in_folder(tmp_path / "file" / "cache"), "test", {b"a": b"1"})


def test_the_command_shows_and_clears_it(run, tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path))
    (tmp_path / "mine.txt").touch()
    cache = FeatureCache.in_folder(tmp_path)
    keep(cache, "dinov2", {key_of(at): bytes(1536) for at in range(1200)})
    shown = run("cache")
    assert str(cache.path) in shown.out
    assert shown.out.split()[-4:] == ["vectors", "1,200", "dinov2", "1,200"]
    assert run("cache", "clear").out.split()[-2:] == ["vectors", "0"]
    assert cache.size() < 50_000
    cache.path.write_bytes(b"not a database" * 100)
    assert run("cache", "clear").status == 0
    assert b"not a database" not in cache.path.read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"features.sqlite", "mine.txt"}
