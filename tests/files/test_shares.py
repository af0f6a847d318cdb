"""Writing on a network share that keeps no permissions or has no locks, which is imitated."""

import errno
import fcntl
import os
import threading
from pathlib import Path

import pytest

from collection_support import packet, photo, write_under_strace
from kintag import Annotator
from kintag.collection import existing_keywords
from kintag.files import taking_turns
from kintag.files.locks import changing


def refusing(code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    return refuse


@pytest.mark.parametrize(
    ("module", "call", "code"),
    [
        (os, "chmod", errno.EPERM),
        (os, "chmod", errno.EOPNOTSUPP),
        (os, "utime", errno.EPERM),
        (os, "fsync", errno.EINVAL),
        (fcntl, "flock", errno.ENOLCK),
        (fcntl, "flock", errno.EOPNOTSUPP),
    ],
)
def test_commands_work_there(module, call, code, workspace, run, monkeypatch, need_program):
    need_program("exiftool")
    monkeypatch.setattr(module, call, refusing(code))
    assert run("train", "new.csv", "-o", "my.kintag").status == 0
    assert len(Annotator.load("my.kintag").ids) == 24
    for target in ("xmp", "txt", "embed"):
        assert run("annotate", "my.kintag", "new.jpg", "--write", target, "-o", "o.csv").status == 0
        assert existing_keywords("new.jpg", confirmed=True)
        assert run("undo", "new.jpg").status == 0
        assert existing_keywords("new.jpg", confirmed=True) == []
    assert [*workspace.glob(".*.lock"), *workspace.glob(".*.tmp")] == []


@pytest.mark.parametrize(
    ("calls", "error"), [("/chmod", "EPERM"), ("/chmod", "EOPNOTSUPP"), ("fsync", "EINVAL")]
)
def test_a_file_is_written_there_and_is_no_more_open_than_it_should_be(
    calls, error, tmp_path, need_program
):
    need_program("strace")
    private, other = photo(tmp_path / "a.jpg"), photo(tmp_path / "b.jpg")
    (sidecar := tmp_path / "b.xmp").write_bytes(packet(flat=["mine"]))
    for file in (private, sidecar):
        file.chmod(0o600)
    refusal = [f"--trace={calls}", f"--inject={calls}:error={error}"]
    problems, log = write_under_strace("xmp", [private, other], *refusal)
    assert problems == [[], []]
    assert any("INJECTED" in line for line in log)
    for path in (private, other):
        assert "sky" in existing_keywords(path, confirmed=True)
    assert [file.stat().st_mode & 0o777 for file in tmp_path.glob("*.xmp")] == [0o600, 0o600]


def test_a_failing_disk_is_still_an_error(workspace, run, monkeypatch):
    monkeypatch.setattr(os, "fsync", refusing(errno.EIO))
    assert "check the disk" in run("train", "new.csv", "-o", "unsaved.kintag").err
    assert list(workspace.glob("*unsaved*")) == list(workspace.glob(".*.tmp")) == []


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs to name open files")
@pytest.mark.parametrize("lock", [changing, taking_turns])
def test_without_locks_this_machines_runs_still_take_turns(lock, tmp_path, monkeypatch):
    (share := tmp_path / "share" / "a").mkdir(parents=True)
    flock, order = fcntl.flock, []

    def flock_elsewhere(descriptor, operation):
        if Path(f"/proc/self/fd/{descriptor}").readlink().is_relative_to(share.parent):
            raise OSError(errno.ENOLCK, "No locks available")
        flock(descriptor, operation)

    def second_run():
        with lock(share):
            order.append("second")

    monkeypatch.setattr(fcntl, "flock", flock_elsewhere)
    waiting = threading.Thread(target=second_run)
    with lock(share):
        waiting.start()
        waiting.join(0.2)
        order.append("first")
    waiting.join()
    assert order == ["first", "second"]
