"""Taking back single words, and what `kintag undo` prints."""

import pytest

from collection_support import TARGETS, packet, photo, snapshot
from kintag.collection import existing_keywords
from kintag.errors import InputError
from kintag.output.writing import KeywordWriter, Undoer


@pytest.mark.parametrize("target", TARGETS)
def test_only_the_named_guesses_go(tmp_path, target, write, undo):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"]))
    write(target, path, ["sky", "sea", "Places|Paris", "Places|Rome", "Pets|Rex"])
    with Undoer() as undoer:
        before = snapshot(tmp_path)
        for harmless in (["mine", "fog", "Paris", "Places"], []):
            assert undoer.undo(path, harmless).words == []
        assert snapshot(tmp_path) == before
        change = undoer.undo(path, ["SKY", "Places|Paris", "Pets|*"])
    assert (change.words, change.problems) == (["sky", "Places|Paris", "Pets|Rex"], [])
    assert existing_keywords(path) == ["mine"]
    assert existing_keywords(path, confirmed=True) == ["mine", "sea", "Places|Rome"]

    assert write(target, path, ["sky"]) == ["sky"]  # It was not taken for a rejection.
    assert undo(path) == ["sea", "Places|Rome", "sky"]
    assert list(snapshot(tmp_path)) == ["a.jpg"]


def test_a_text_is_no_list_of_words(tmp_path):
    with pytest.raises(InputError, match="words"):
        Undoer().undo(photo(tmp_path / "a.jpg"), "sky")


def test_the_command(tmp_path, write, run):
    paths = [photo(tmp_path / f"{name}.jpg") for name in "abcd"]
    for path in paths:
        write("xmp", path, ["sky", "sea"])
    write("xmp", paths[0], ["Smith, John"])
    write("txt", paths[3], ["sky", "fog"])
    KeywordWriter("xmp").decide(paths[1], {"sky": True})
    paths[3].unlink()

    before, planned = snapshot(tmp_path), run("undo", tmp_path, "--word", "sky", "--dry-run")
    assert run("undo", tmp_path, "--word", " ").status == 2
    assert snapshot(tmp_path) == before
    done = run("undo", tmp_path, "--word", "sky")
    assert (done.status, done.out) == (0, planned.out)
    assert done.err == "Removed keywords from 2 photos, and from 2 files whose photo is gone.\n"
    assert existing_keywords(paths[1]) == ["sky"]
    assert existing_keywords(paths[2], confirmed=True) == ["sea"]
    assert (tmp_path / "d.txt").read_text() == "fog"

    assert "holds a comma" in run("undo", tmp_path, "--word", "Smith, John").err
    summary = run("undo", *paths[:3], "--word", "Smith, John;", "--word", "se?").out
    assert summary.splitlines() == ["sea          3 photos", "Smith, John  1 photo"]
