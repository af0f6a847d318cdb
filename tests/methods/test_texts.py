"""Words that start from their text, with the real SigLIP and Corel5k's ready vectors."""

from typing import NamedTuple

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import kintag

WORDS = ["tiger", "horses", "flowers", "plane", "snow", "water", "people", "sky", "buildings"]


class Corel(NamedTuple):
    vectors: np.ndarray
    truth: np.ndarray

    def keywords(self, rows):
        return [[WORDS[at] for at in np.flatnonzero(self.truth[row])] for row in rows]

    def ranking(self, annotator):
        """Each word's average precision on the photos that no test learns from."""
        chances = annotator.predict_proba(self.vectors[3000:])
        chances = chances[:, [annotator.words.index(word) for word in WORDS]]
        return average_precision_score(self.truth[3000:], chances, average=None)


@pytest.fixture(scope="module")
def corel(data):
    lines = (data / "corel5k" / "train.csv").read_text().splitlines()[1:]
    truth = np.array([np.isin(WORDS, line.partition(",")[2].split(";")) for line in lines])
    order = np.random.default_rng(0).permutation(len(lines))
    return Corel(np.load(data / "corel5k" / "siglip-base.npy")[order].astype("f4"), truth[order])


def siglip(**options):
    return kintag.Annotator("siglip", cache=True, **options)


def test_also_and_add_give_the_chances_that_a_list_gives(corel):
    listed, vectors = siglip().fit(words=WORDS), corel.vectors[:40]
    expected = list(listed.annotate(vectors, min_score=0.05))
    shorter = siglip().fit(words=WORDS[:3])
    with_also = list(shorter.annotate(vectors, also=WORDS[3:], min_score=0.05))
    added = list(shorter.add(words=WORDS[3:]).annotate(vectors, min_score=0.05))
    for found in (with_also, added):
        assert [one.keywords for one in found] == [one.keywords for one in expected]
        for one, other in zip(found, expected, strict=True):
            assert one.scores == pytest.approx(other.scores, abs=1e-5)


def test_also_is_not_favoured_as_a_rare_word(corel):
    rows = np.flatnonzero(corel.truth[:1500, 5:].any(axis=1) & ~corel.truth[:1500, 0])
    annotator = siglip().fit(corel.vectors[rows], corel.keywords(rows))
    given = np.array(
        ["tiger" in words for words in annotator.predict(corel.vectors, also=["tiger"])]
    )
    assert given[corel.truth[:, 0]].mean() > 0.9
    assert given[~corel.truth[:, 0]].mean() < 0.02


def test_a_search_finds_a_new_word_among_the_tagged_photos_themselves(corel):
    rows = np.flatnonzero(corel.truth[:600, 5:].any(axis=1))
    keywords = [[word for word in words if word != "plane"] for words in corel.keywords(rows)]
    annotator = siglip().fit(corel.vectors[rows], keywords)
    best = annotator.search(list(corel.vectors[rows]), "plane", top=5)
    planes = corel.vectors[rows[corel.truth[rows, WORDS.index("plane")]]]
    assert all((planes == match.image).all(axis=1).any() and match.score > 0.2 for match in best)


@pytest.mark.parametrize("method", ["patsi", "linear"])
def test_other_methods_take_words_from_text_too(corel, method):
    rows = np.flatnonzero(corel.truth[:300, 5:].any(axis=1))
    keywords = [[word for word in words if word != "tiger"] for words in corel.keywords(rows)]
    annotator = siglip(method=method).fit(corel.vectors[rows], keywords)
    tiger = corel.vectors[corel.truth[:, 0]][:1]
    [found] = annotator.annotate(tiger, also=["tiger", "lighthouse"])
    assert found.zero_shot == ["tiger"]
    assert "tiger" not in annotator.predict(tiger, also=["tiger"], known=[["tiger"]])[0]


@pytest.mark.parametrize("examples", [1, 3, 10, 40])
@pytest.mark.parametrize("with_noes", [False, True])
def test_verdicts_through_add_never_rank_worse_and_in_time_better(corel, examples, with_noes):
    annotator = siglip().fit(words=WORDS)
    before, chances = corel.ranking(annotator), annotator.predict_proba(corel.vectors[:3000])
    for at, word in enumerate(WORDS):
        surest = np.argsort(-chances[:, annotator.words.index(word)])[:examples]
        is_right = corel.truth[surest, at]
        annotator.add(corel.vectors[surest[is_right]], [[word]] * is_right.sum(), merge=True)
        if with_noes:
            wrong = corel.vectors[surest[~is_right]]
            annotator.add(wrong, [[]] * len(wrong), rejected=[[word]] * len(wrong))
    gain = (corel.ranking(annotator) - before).mean()
    assert gain > (0.005 if examples == 40 else -0.005)


def test_whole_photos_through_add_help(corel):
    annotator, rows = siglip().fit(words=WORDS), np.flatnonzero(corel.truth[:200].any(axis=1))
    before = corel.ranking(annotator).mean()
    annotator.add(corel.vectors[rows], corel.keywords(rows))
    assert corel.ranking(annotator).mean() > before + 0.02


def test_a_word_added_on_unrelated_photos_does_not_become_common(corel):
    annotator = siglip().fit(words=WORDS).add(corel.vectors[:58], [["Paris"]] * 58)
    assert np.mean(["Paris" in words for words in annotator.predict(corel.vectors[3000:])]) < 0.1


def test_descriptive_texts_help_and_shuffled_ones_do_no_harm(corel):
    rows = np.flatnonzero(corel.truth[:120].any(axis=1))
    vectors, keywords = corel.vectors[rows], corel.keywords(rows)
    without = corel.ranking(kintag.Annotator(metric="cosine").fit(vectors, keywords)).mean()
    assert corel.ranking(siglip().fit(vectors, keywords)).mean() > without + 0.02
    misleading = dict(zip(WORDS, np.roll(WORDS, 4).tolist(), strict=True))
    shuffled = siglip().fit(vectors, keywords, words=misleading)
    assert corel.ranking(shuffled).mean() > without - 0.02


def test_a_name_is_learned_from_its_examples_and_not_from_its_spelling(corel):
    tigers = np.flatnonzero(corel.truth[:3000, 0])[:3]
    given = [["Daisy Miller"] * (row in tigers) for row in range(3000)]
    annotator = siglip().fit(corel.vectors[:3000], given, partial=[True] * 3000, words=WORDS)
    guessed = ["Daisy Miller" in words for words in annotator.predict(corel.vectors[3000:])]
    assert corel.truth[3000:, 0][guessed].mean() > 0.8
    assert "(text)" not in [vote.id for vote in annotator.explain(corel.vectors[0])["Daisy Miller"]]


def test_a_new_description_is_read(corel):
    annotator = siglip().fit(words={"Rex": "a lighthouse"})
    tiger = corel.vectors[corel.truth[:, 0]][:1]
    assert annotator.predict(tiger) == [[]]
    assert annotator.add(words={"Rex": "a tiger"}).predict(tiger) == [["Rex"]]


def test_a_precision_needs_no_tagged_photo(corel):
    annotator = siglip().fit(words=WORDS)
    found = list(annotator.annotate(corel.vectors, min_precision=0.7))
    right = [
        corel.truth[row, WORDS.index(word)]
        for row, annotation in enumerate(found)
        for word in annotation.keywords
    ]
    assert len(right) > 100
    assert np.mean(right) >= 0.7
