"""`write_all` drafts several photos' files before it replaces any, and is as safe as `write`."""

import errno
import os
import re
import secrets
import shutil
from itertools import groupby
from operator import itemgetter

import pytest

from collection_support import TARGETS, packet, photo, snapshot, write_under_strace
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


def test_each_file_is_on_the_disk_before_it_replaces_a_photo(tmp_path, need_program):
    need_program("exiftool")
    need_program("strace")
    logging = ["--trace=fsync,/rename", "--decode-fds=path", "--status=successful"]
    slow_disk = "--inject=fsync:delay_enter=200ms"
    problems, log = write_under_strace("embed", photos(tmp_path, 5), *logging, slow_disk)
    assert problems == [[]] * 5
    calls_by_draft = {}
    for line in log:
        if found := re.search(r"(fsync|rename).*(\.kintag-.*\.tmp)", line):
            calls_by_draft.setdefault(found[2], []).append(found[1])
    assert list(calls_by_draft.values()) == [["fsync", "rename"]] * 5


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


def test_a_folder_that_takes_no_draft_is_a_problem_of_each_photo(tmp_path, embedder):
    folder = tmp_path
    while len(str(folder)) < os.pathconf(tmp_path, "PC_PATH_MAX") - 32:  # No room for its name.
        folder /= "ninebytes"
    paths = photos(folder, 3)
    changes = list(embedder.write_all((path, ["sky"]) for path in paths))
    assert ["too long" in change.problems[0] for change in changes] == [True] * 3
    assert sorted(folder.iterdir()) == paths


def test_a_folder_that_cannot_be_locked_is_a_problem_of_each_photo(tmp_path, monkeypatch):
    paths = photos(tmp_path, 3)

    def refuse(*_):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    with monkeypatch.context() as patch, KeywordWriter("xmp") as writer:
        patch.setattr(os, "open", refuse)
        changes = list(writer.write_all((path, ["sky"]) for path in paths))
    assert ["open files" in change.problems[0] for change in changes] == [True] * 3
    assert sorted(tmp_path.iterdir()) == paths


@pytest.mark.parametrize("moment", ["drafting the last photo", "replacing the first"])
def test_ctrl_c_changes_no_photo_and_leaves_no_draft(tmp_path, embedder, monkeypatch, moment):
    paths = photos(tmp_path, 3)
    before = snapshot(tmp_path)

    def interrupted(*_):
        raise KeyboardInterrupt

    if moment == "replacing the first":
        monkeypatch.setattr(os, "replace", interrupted)
    else:
        names = iter([lambda: "0" * 16, lambda: "1" * 16, interrupted])
        monkeypatch.setattr(secrets, "token_hex", lambda _: next(names)())
    with pytest.raises(KeyboardInterrupt):
        list(embedder.write_all((path, ["sky"]) for path in paths))
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", TARGETS)
def test_a_failing_disk_changes_no_photo_and_leaves_no_draft(tmp_path, target, need_program):
    need_program("exiftool")
    need_program("strace")
    paths = photos(tmp_path, 3)
    before = snapshot(tmp_path)
    problems, _ = write_under_strace(target, paths, "--trace=fsync", "--inject=fsync:error=EIO")
    assert ["check the disk" in problem for [problem] in problems] == [True] * 3
    assert snapshot(tmp_path) == before
