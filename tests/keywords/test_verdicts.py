"""The owner's verdicts on words, and taking back only some guesses."""

import pytest

from collection_support import TARGETS, packet, photo, snapshot
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
from photo_programs import Darktable, Immich


@pytest.fixture(params=["xmp", "embed"])
def decide(request, editors, need_program):
    need_program("exiftool")
    writer = editors[0] if request.param == "embed" else KeywordWriter("xmp")

    def decide(path, verdicts):
        assert writer.decide(path, verdicts).problems == []

    return decide


@pytest.mark.parametrize("guessed_in", ["xmp", "embed"])
def test_a_confirmed_word_is_the_owners_and_outlives_undo(
    tmp_path, decide, guessed_in, write, undo
):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"]))
    write(guessed_in, path, ["sky", "sea", "Places|Paris", "sand"])
    decide(path, {"sky": True, "Places|Paris": True, "Pets|Rex": True, "sea": False})
    own = {"mine", "sky", "Places|Paris", "Pets|Rex"}
    assert set(existing_keywords(path)) == own
    assert set(existing_keywords(path, confirmed=True)) == own | {"sand"}
    assert undo(path) == ["sand"]
    assert set(existing_keywords(path, confirmed=True)) == own
    assert set(Darktable().load(path)) == set(Immich().load(path)) == own
    assert write("xmp", path, ["sea", "sky"]) == []


def test_a_word_of_the_owners_can_be_rejected_and_confirmed_again(tmp_path, decide):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine", "mistake"]))
    decide(path, {"mistake": False})
    assert existing_keywords(path) == Darktable().load(path) == ["mine"]
    decide(path, {"mistake": True})
    assert existing_keywords(path) == ["mine", "mistake"]


@pytest.mark.parametrize("verdict", [True, False])
def test_a_verdict_that_is_taken_back_leaves_nothing(tmp_path, verdict, write):
    path, writer = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"])), KeywordWriter("xmp")
    before = snapshot(tmp_path)
    writer.decide(path, {"Places|Paris": verdict})
    assert snapshot(tmp_path) != before
    writer.decide(path, {"Places|Paris": None})
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", TARGETS)
def test_only_the_guesses_that_are_no_longer_given_are_withdrawn(tmp_path, target, write, undo):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"]))
    write(target, path, ["sky", "Places|Paris", "Places|Rome"])
    with KeywordWriter(target) as writer:
        assert writer.withdraw(path, but=["Places|Rome", "sea"]).words == ["sky", "Places|Paris"]
    assert existing_keywords(path, confirmed=True) == ["mine", "Places|Rome"]
    assert write(target, path, ["sky"]) == ["sky"]
    assert undo(path) == ["Places|Rome", "sky"]
    assert list(snapshot(tmp_path)) == ["a.jpg"]


@pytest.mark.parametrize("guessed_in", ["xmp", "embed"])
def test_a_no_reaches_the_guesses_under_the_word(tmp_path, decide, guessed_in, write):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"]))
    write(guessed_in, path, ["Pets|Dogs|Rex", "Pets|Tom", "Petals"])
    decide(path, {"pets": False})
    assert set(existing_keywords(path, confirmed=True)) == {"mine", "Petals"}
    assert write("xmp", path, ["Pets|Tom", "Pets|Kim", "sky"]) == ["sky"]
    assert set(Immich().load(path)) == {"mine", "Petals", "sky"}
