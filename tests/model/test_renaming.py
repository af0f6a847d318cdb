from pathlib import Path

import numpy as np
import pytest

import kintag
from kintag.errors import InputError
from model_support import tree_of


@pytest.fixture
def annotator(workspace):
    return kintag.Annotator.load("my.kintag")


def scores(annotator, **options):
    annotations = annotator.annotate(kintag.find_photos(["new"]), **options)
    return [dict(zip(each.keywords, each.scores, strict=True)) for each in annotations]


def test_renaming_changes_only_the_names_and_can_swap_them(annotator):
    names, before = {"sea": "sand", "sand": "sea", "day": "Light|Day"}, scores(annotator)
    expected = [
        {names.get(word, word): score for word, score in scores.items()} for scores in before
    ]
    assert scores(annotator.rename(names)) == expected


def test_a_word_that_takes_anothers_name_joins_it(annotator):
    photos = kintag.read_collection("tagged.csv")
    either = sum(bool({"balloon", "fence"} & set(words)) for words in photos.keywords)
    examples = annotator.rename({"balloon": "Fence"}).info()["examples"]
    assert examples["fence"] == either
    assert not {"balloon", "Fence"} & set(examples)


def test_synonyms_follow_a_word_and_go_with_it(tmp_path):
    vectors, keywords = np.eye(4), [["men"], ["man"], ["dog"], ["cat"]]
    annotator = kintag.Annotator(synonyms={"men": "man"}).fit(vectors, keywords)
    annotator.rename({"man": "person"}).add(np.ones((1, 4)), [["men"]])
    assert annotator.info()["examples"] == {"person": 3, "cat": 1, "dog": 1}
    annotator.forget(["men"]).save(tmp_path / "model")
    assert tree_of(tmp_path / "model")["vocabulary"]["synonyms"] == {}


def test_forgetting_keeps_the_photos_and_the_other_words_scores(annotator):
    expected, ids = scores(annotator, deny=["s*"], min_score=0.3), annotator.ids
    assert scores(annotator.forget(["s*"]), min_score=0.3) == expected
    assert annotator.words == ["balloon", "day", "fence", "grass", "mountains", "night"]
    assert annotator.ids == ids


@pytest.mark.parametrize(
    ("change", "argument", "message"),
    [
        ("rename", {"sea": "water", "lake": "pond"}, "does not know the word 'lake'"),
        ("rename", {"sea": " "}, "blank"),
        ("rename", {"sea": "a", "Sea": "b"}, "twice"),
        ("rename", ["sea"], "must map"),
        ("forget", ["sea", "x*"], "does not know"),
        ("forget", ["*"], "without a word"),
        ("forget", "sea", "list of words"),
    ],
)
def test_a_bad_request_changes_nothing(annotator, change, argument, message):
    annotator.save("before")
    with pytest.raises(InputError, match=message):
        getattr(annotator, change)(argument)
    annotator.save("after")
    assert Path("after").read_bytes() == Path("before").read_bytes()


def test_patterns_ignore_case_and_yield_to_a_word_of_that_name(annotator):
    annotator.rename({"sea": "what?", "sand": "whats", "day": "[x]|Day", "night": "[x]|night"})
    for pattern, words in (("what?", {"what?"}), ("[X]|*", {"[x]|Day", "[x]|night"})):
        assert set(annotator.predict(["new.jpg"], allow=[pattern], top=9)[0]) == words
        given = annotator.predict(["new.jpg"], deny=[pattern], top=9)[0]
        assert set(given) == set(annotator.words) - words


def test_the_commands(workspace, run):
    run("train", "tagged.csv", "-o", "m", "--exclude", "s*,night")
    assert run("add", "m", "new.csv").status == 0
    assert run("rename", "m", "day=noon", "grass=fence").status == 0
    assert run("rename", "m", "noon", "a=b").status == 0
    assert run("rename", "m", "fence").status == 2
    assert "Forgot balloon, mountains." in run("forget", "m", "*n?,bal*").out
    assert kintag.Annotator.load("m").words == ["a=b", "fence"]
    assert not run("annotate", "m", "new.jpg", "--deny", "f*").err
