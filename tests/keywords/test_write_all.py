"""`write_all` drafts several photos' files before it replaces any, and is as safe as `write`."""

import errno
import os
import shutil
from itertools import groupby
from operator import itemgetter

import pytest

from collection_support import TARGETS, packet, photo, snapshot
from kintag.collection import existing_keywords
from kintag.errors import InputError
from kintag.output.writing import KeywordWriter


@pytest.fixture
def embedder(editors, need_program):
    need_program("exiftool")
    return editors[0]


def photos(folder, count):
    return [
        photo(folder / f"{number:02}.jpg", xmp=packet(flat=["mine"])) for number in range(count)
    ]


@pytest.mark.parametrize("target", TARGETS)
def test_it_does_what_writing_one_by_one_does(tmp_path, target, embedder):
    first = tmp_path / "one by one"
    photos(first, 40)
    photos(first / "inner", 2)
    photo(first / "03.png")
    (first / "04.jpg.xmp").write_bytes(packet(flat=["theirs"]))
    (first / "link.jpg").symlink_to("05.jpg")
    second = shutil.copytree(first, tmp_path / "together", symlinks=True)
    names = ["00.jpg", "00.jpg", "inner/00.jpg", "03.png", "missing.jpg", "link.jpg"]
    names += [f"{number:02}.jpg" for number in range(40)]
    words = [["sky", f"word {number}"] for number in range(len(names))]

    with KeywordWriter(target) as writer:
        singly = [writer.write(first / name, it) for name, it in zip(names, words, strict=True)]
        together = list(writer.write_all(zip((second / it for it in names), words, strict=True)))
    assert [it.photo for it in together] == [second / name for name in names]
    outcomes = [[(it.words, len(it.problems)) for it in changes] for changes in (singly, together)]
    assert outcomes[0] == outcomes[1]
    assert list(snapshot(first)) == list(snapshot(second))
    for name in set(names) - {"missing.jpg"}:
        expected = existing_keywords(first / name, confirmed=True)
        assert existing_keywords(second / name, confirmed=True) == expected


def test_words_are_read_before_the_next_pair_is_asked_for(tmp_path):
    paths = photos(tmp_path, 3)
    rows = list(zip(paths, ["sky", "sea", "sand"], strict=True))
    pairs = ((path, map(itemgetter(1), group)) for path, group in groupby(rows, itemgetter(0)))
    with KeywordWriter("xmp") as writer:
        assert [change.words for change in writer.write_all(pairs)] == [["sky"], ["sea"], ["sand"]]


def test_the_pairs_that_came_before_a_failure_of_their_source_are_written(tmp_path):
    paths = photos(tmp_path, 2)

    def pairs():
        for path in paths:
            yield path, ["sky"]
        raise LookupError

    with KeywordWriter("xmp") as writer:
        changes = writer.write_all(pairs())
        assert [next(changes).words, next(changes).words] == [["sky"], ["sky"]]
        with pytest.raises(LookupError):
            next(changes)


def test_one_string_is_not_written_letter_by_letter(tmp_path):
    [path] = photos(tmp_path, 1)
    with KeywordWriter("xmp") as writer:
        with pytest.raises(InputError):
            list(writer.write_all([(path, "sky")]))
        with pytest.raises(InputError):
            writer.write(path, "sky")
        with pytest.raises(InputError):
            writer.refresh(path, "sky", among=["sky"])
    assert list(tmp_path.iterdir()) == [path]


def test_each_file_is_on_the_disk_before_it_replaces_a_photo(tmp_path, embedder, monkeypatch):
    paths, flushed, replaced = photos(tmp_path, 5), set(), []
    fsync, replace = os.fsync, os.replace

    def noting_fsync(descriptor):
        fsync(descriptor)
        flushed.add(os.fstat(descriptor).st_ino)

    def noting_replace(draft, target):
        replaced.append(draft.stat().st_ino in flushed)
        replace(draft, target)

    monkeypatch.setattr(os, "fsync", noting_fsync)
    monkeypatch.setattr(os, "replace", noting_replace)
    list(embedder.write_all((path, ["sky"]) for path in paths))
    assert replaced == [True] * 5


def test_a_photo_that_is_saved_while_its_draft_waits_is_left_alone(tmp_path, embedder, monkeypatch):
    first, second = photos(tmp_path, 2)
    replace = os.replace

    def replace_while_another_program_saves(draft, target):
        photo(second, xmp=packet(flat=["typed"]))
        os.utime(second, (1, 1))
        replace(draft, target)

    monkeypatch.setattr(os, "replace", replace_while_another_program_saves)
    written, refused = embedder.write_all([(first, ["sky"]), (second, ["sky"])])
    assert "meanwhile" in refused.problems[0]
    assert (refused.words, written.words) == ([], ["sky"])
    assert existing_keywords(second, confirmed=True) == ["typed"]
    assert sorted(tmp_path.iterdir()) == [first, second]


@pytest.mark.parametrize("target", ["xmp", "embed"])
def test_a_folder_that_takes_no_draft_is_a_problem_of_each_photo(
    tmp_path, target, embedder, monkeypatch
):
    paths = photos(tmp_path, 3)
    before = snapshot(tmp_path)
    open_file = os.open

    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    def open_read_only(path, flags, *mode):
        if flags & os.O_CREAT:
            refuse()
        return open_file(path, flags, *mode)

    with monkeypatch.context() as patch, KeywordWriter(target) as writer:
        patch.setattr(os, "open", open_read_only)
        patch.setattr(os, "unlink", refuse)
        changes = list(writer.write_all((path, ["sky"]) for path in paths))
    assert ["Read-only" in change.problems[0] for change in changes] == [True] * 3
    assert snapshot(tmp_path) == before


def test_a_folder_that_cannot_be_locked_is_a_problem_of_each_photo(tmp_path, monkeypatch):
    paths = photos(tmp_path, 3)

    def refuse(*_):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    with monkeypatch.context() as patch, KeywordWriter("xmp") as writer:
        patch.setattr(os, "open", refuse)
        changes = list(writer.write_all((path, ["sky"]) for path in paths))
    assert ["open files" in change.problems[0] for change in changes] == [True] * 3
    assert sorted(tmp_path.iterdir()) == paths


def test_a_failing_disk_and_ctrl_c_change_no_photo_and_leave_no_draft(
    tmp_path, embedder, monkeypatch
):
    paths = photos(tmp_path, 3)
    before = snapshot(tmp_path)

    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", interrupted)
        with pytest.raises(KeyboardInterrupt):
            list(embedder.write_all((path, ["sky"]) for path in paths))
    assert snapshot(tmp_path) == before

    def failing(_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(os, "fsync", failing)
    changes = list(embedder.write_all((path, ["sky"]) for path in paths))
    assert ["check the disk" in change.problems[0] for change in changes] == [True] * 3
    assert snapshot(tmp_path) == before
