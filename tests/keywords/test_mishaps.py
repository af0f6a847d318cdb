"""Writing beside other runs, killed runs, a failing ExifTool and very many keywords."""

import os
import subprocess
import sys

import pytest

from collection_support import TARGETS, packet, photo, snapshot
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter

_WRITE_MANY = """
import sys
from kintag.output.writing import KeywordWriter
target, photo, name = sys.argv[1:]
with KeywordWriter(target) as writer:
    for number in range(15):
        assert not writer.write(photo, [f"{name}{number}", "both"]).problems
"""


@pytest.mark.parametrize("target", TARGETS)
def test_two_runs_take_turns(tmp_path, target, need_program):
    if target == "embed":
        need_program("exiftool")
    path = photo(tmp_path / "a.jpg")
    runs = [subprocess.Popen([sys.executable, "-c", _WRITE_MANY, target, path, n]) for n in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    expected = ["both", *(f"{name}{number}" for name in "ab" for number in range(15))]
    assert sorted(existing_keywords(path, confirmed=True)) == sorted(expected)
    assert existing_keywords(path) == []


def test_a_write_clears_what_a_killed_one_left(tmp_path, write):
    (tmp_path / ".kintag-0123456789abcdef.tmp").write_text("half a sidecar")
    write("xmp", photo(tmp_path / "a.jpg"), ["sky"])
    assert list(snapshot(tmp_path)) == ["a.jpg", "a.jpg.xmp"]


def test_undo_gives_a_photo_its_date_back(tmp_path, write, undo):
    path, scanned = photo(tmp_path / "a.jpg"), 987_654_321 * 10**9
    os.utime(path, ns=(scanned, scanned))
    write("embed", path, ["sky"])
    write("embed", path, ["sea"])
    assert path.stat().st_mtime_ns > scanned
    undo(path)
    assert path.stat().st_mtime_ns == scanned


@pytest.fixture
def launcher(tmp_path, need_program, monkeypatch):
    """Puts a script before ExifTool, which runs the real one as a child and notes its number."""
    script = tmp_path / "bin" / "exiftool"
    script.parent.mkdir()
    real, note = need_program("exiftool"), tmp_path / "bin" / "child"
    script.write_text(f'#!/bin/sh\nexec 3<&0\n"{real}" "$@" <&3 &\necho $! > "{note}"\nwait\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    return lambda: int(note.read_text())


def test_exiftool_is_started_again_and_ends_even_behind_a_launcher(tmp_path, launcher):
    path = photo(tmp_path / "a.png")
    with KeywordWriter("embed") as writer:
        assert writer.write(path, ["sky"]).words == ["sky"]
        os.kill(launcher(), 9)
        assert writer.write(path, ["sea"]).words == ["sea"]
    with pytest.raises(ProcessLookupError):
        os.kill(launcher(), 0)


def test_an_exiftool_that_never_runs_is_a_problem_and_no_hang(tmp_path, launcher):
    (tmp_path / "bin" / "exiftool").write_text("#!/bin/sh\nexit 3\n")
    with KeywordWriter("embed") as writer:
        [problem] = writer.write(photo(tmp_path / "a.png"), ["sky"]).problems
    assert "ExifTool stopped" in problem


def test_twenty_thousand_keywords_on_one_photo(tmp_path, write, undo):
    own = [f"group {number % 50}|word {number}" for number in range(20_000)]
    path, sidecar = photo(tmp_path / "a.jpg"), tmp_path / "a.jpg.xmp"
    sidecar.write_bytes(packet(paths=own))
    assert write("xmp", path, ["sky", own[0]]) == ["sky"]
    assert existing_keywords(path) == own
    assert undo(path) == ["sky"]
