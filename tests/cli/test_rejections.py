"""`annotate --write` keeps a rejected word out of a photo, under any of its names."""

import pytest

import kintag
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter

pytestmark = pytest.mark.usefixtures("workspace")


def reject(word):
    with KeywordWriter("xmp") as writer:
        assert not writer.decide("new.jpg", {word: False}).problems


@pytest.fixture
def guesses():
    """The words that the model gives to new.jpg."""
    [words] = kintag.Annotator.load("my.kintag").predict(["new.jpg"])
    assert len(words) > 1
    return words


@pytest.mark.parametrize("target", ["xmp", "txt"])
@pytest.mark.parametrize("rejects_synonym", [False, True])
def test_a_rejection_holds_for_the_synonyms_of_a_run(target, rejects_synonym, guesses, run):
    word, *others = guesses
    reject("other name" if rejects_synonym else word)
    outcome = run(
        "annotate", "my.kintag", "new.jpg", "--write", target, "--synonyms", f"{word}=other name"
    )
    assert sorted(existing_keywords("new.jpg", confirmed=True)) == sorted(others)
    assert "Left out 1 keyword that you had rejected." in outcome.err


def test_a_rejection_holds_through_the_synonyms_of_the_model_and_the_run(guesses, run):
    word, *others = guesses
    run("train", "tagged.csv", "-o", "my.kintag", "--synonyms", f"old name={word}")
    reject("old name")
    run("annotate", "my.kintag", "new.jpg", "--write", "xmp", "--synonyms", f"{word}=new name")
    assert sorted(existing_keywords("new.jpg", confirmed=True)) == sorted(others)


def test_a_rejection_holds_for_the_words_under_a_synonym():
    reject("Animals")
    with KeywordWriter("xmp", synonyms={"Animals": "Pets"}) as writer:
        change = writer.write("new.jpg", ["Pets|Rex", "Animals|Fox", "sky"])
    assert change.words == ["sky"]
    assert change.rejected == ["Pets|Rex", "Animals|Fox"]


def test_a_word_that_the_photo_has_under_another_name_is_not_rejected():
    with KeywordWriter("xmp", synonyms={"Animals": "Pets"}) as writer:
        writer.decide("new.jpg", {"Animals": False, "Pets": True})
        change = writer.write("new.jpg", ["Pets", "Pets|Rex"])
    assert change.words == ["Pets|Rex"]
    assert change.rejected == []


def test_refreshing_takes_back_a_guess_whose_synonym_was_rejected_since():
    with KeywordWriter("xmp", synonyms={"men": "man"}) as writer:
        writer.write("new.jpg", ["man", "sky"])
        reject("men")
        writer.refresh("new.jpg", ["man", "sky"], among=["man", "sky"])
    assert existing_keywords("new.jpg", confirmed=True) == ["sky"]


def test_a_rejection_removes_the_guess_of_a_synonym_but_not_the_users_own():
    with KeywordWriter("xmp", synonyms={"ocean": "sea", "Animals": "Pets"}) as writer:
        writer.write("new.jpg", ["ocean", "Animals|Fox", "sky"])
        writer.decide("new.jpg", {"Animals": True})
        writer.decide("new.jpg", {"sea": False, "Pets": False})
    assert sorted(existing_keywords("new.jpg", confirmed=True)) == ["Animals", "sky"]
