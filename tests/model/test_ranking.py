"""Searching photos by keywords and by likeness, and words that have no example."""

import json
from pathlib import Path

import numpy as np
import pytest

import kintag

pytestmark = pytest.mark.usefixtures("workspace")


def test_photos_with_all_the_words_come_first(run):
    new = kintag.read_collection("new.csv")
    both = {
        path
        for path, words in zip(new.ids, new.keywords, strict=True)
        if {"day", "sea"} <= {*words}
    }
    lines = run("search", "my.kintag", "Sea day", "new").out.splitlines()
    assert (len(lines), len(both) > 1) == (24, True)
    assert {line.split("\t")[0] for line in lines[: len(both)]} == both


def test_the_score_is_the_geometric_mean_of_the_chances():
    annotator = kintag.Annotator.load("my.kintag")
    [annotation] = annotator.annotate(["new.jpg"], top=2)
    [match] = annotator.search(["new.jpg"], annotation.keywords)
    assert match == ("new.jpg", pytest.approx(np.sqrt(np.prod(annotation.scores))))


def test_or_and_not():
    annotator, photos = kintag.Annotator.load("my.kintag"), sorted(Path("new").iterdir())

    def scores(query):
        return np.array([score for _, score in sorted(annotator.search(photos, query))])

    day, sea, night = map(scores, ["day", "sea", "night"])
    assert scores("NOT sea") == pytest.approx(1 - sea, abs=1e-5)
    expected = np.maximum(np.sqrt(day * (1 - sea)), night)
    for query in ("day NOT sea OR night", "night OR NOT sea day", "day AND NOT sea, OR night"):
        assert scores(query) == pytest.approx(expected, abs=1e-3)
    for query in ("OR sea", "sea OR", "sea NOT"):
        with pytest.raises(kintag.errors.InputError, match="is missing"):
            scores(query)


def test_likeness_is_the_models_own_distance(run):
    run("train", "tagged.csv", "-o", "grid.kintag", "--method", "patsi", "--features", "grid")
    options = ["--like", "new.jpg", "--top", "5", "--format", "jsonl"]
    found = map(json.loads, run("search", "grid.kintag", "new", *options).out.splitlines())
    photos = sorted(Path("new").iterdir())
    X = kintag.extract(photos, "grid").astype(float)
    distances = np.abs(X - X[0]).sum(axis=1)
    assert list(found) == [
        {"file_name": photos[row].as_posix(), "distance": pytest.approx(distances[row])}
        for row in distances.argsort()[:5]
    ]


def test_a_visual_terms_model_searches_too(run):
    run("train", "tagged.csv", "-o", "mfom.kintag", "--method", "mfom", "--features", "rgb-terms")
    assert run("search", "mfom.kintag", "--like", "new.jpg", "new").out.startswith("new/1000.jpg")
    best = run("search", "mfom.kintag", "night", "new", "--top", "1").out.split("\t")[0]
    assert f"{best},night" in Path("new.csv").read_text()


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("new york sky", ["new york", "sky"]),
        ("new sky", ["new", "sky"]),
        ("Smith, John", ["Smith, John"]),
        ("new, york", ["new", "york"]),
    ],
)
def test_a_query_is_split_into_the_longest_known_phrases(query, words):
    names = np.array(["New York", "new", "york", "sky", "Smith, John"])
    vectors = np.random.default_rng(0).normal(size=(120, len(names))).astype(np.float32)
    keywords = [names[row > 0].tolist() for row in vectors[20:]]
    annotator = kintag.Annotator(method="linear").fit(vectors[20:], keywords)

    def scores(wanted):
        return [match.score for match in annotator.search(list(vectors[:20]), wanted)]

    assert scores(query) == scores(words)
    assert scores("new york") != scores(["new", "york"])


def test_an_unknown_word_is_an_error_with_a_hint(run):
    status, _, err = run("search", "my.kintag", "snad", "new")
    assert (status, "did you mean sand" in err) == (1, True)


def test_siglip_gives_words_that_have_no_example(data, run):
    photos = kintag.read_collection(data / "corel5k" / "train.csv")
    tiger, *sunsets = (
        path
        for word, count in (("tiger", 1), ("sunset", 4))
        for path in [
            p for p, has in zip(photos.images, photos.keywords, strict=True) if word in has
        ][:count]
    )
    annotator = kintag.Annotator("grid,siglip", cache=True)
    annotator.fit(sunsets[:3], [["sunset"], ["sunset", "sky"], ["sky"]]).save("siglip.kintag")
    options = ["--also", "tiger,locomotive,sunset", "--format", "jsonl"]
    out = run("annotate", "siglip.kintag", tiger, sunsets[3], *options).out
    of_tiger, of_sunset = map(json.loads, out.splitlines())
    assert (of_tiger["zero_shot"], "tiger" in of_tiger["keywords"]) == (["tiger"], True)
    assert "zero_shot" not in of_sunset
    assert annotator.search([sunsets[3], tiger], "tiger")[0].image == tiger
    assert "tiger" not in annotator.predict([tiger], also=["tiger"], known=[["Tiger"]])[0]
