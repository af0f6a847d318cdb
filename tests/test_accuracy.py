"""The accuracy that the documentation promises, on real photos."""

from dataclasses import replace

import pytest

import accuracy
from kintag.features.descriptors import DEFAULT_DESCRIPTORS
from splits import DEFAULT, Split


@pytest.fixture(scope="module")
def corel(data):
    split = Split.described(data / "corel5k", DEFAULT_DESCRIPTORS)
    return split, split.fit(DEFAULT)


def test_the_default_on_corel5k(corel):
    split, scorer = corel
    figures = split.figures(scorer)
    assert figures["word_f1"] >= 0.37
    assert figures["micro_f1"] >= 0.57


def test_scores_are_calibrated(corel):
    assert accuracy.calibration_error(*corel) <= 0.05
    *_, precision, recall, attainable = accuracy.at_precision(*corel, 0.8)
    assert precision >= 0.77
    assert recall >= 0.9 * attainable


def test_a_small_collection_does_no_worse_than_the_paper(corel):
    for size in (100, 300):
        word_f1, word_f1_r1, micro_f1, micro_f1_r1 = accuracy.with_few_photos(corel[0], size)
        assert word_f1 >= word_f1_r1
        assert micro_f1 >= micro_f1_r1


def test_the_default_on_scenes(data):
    split = Split.described(data / "scenes", DEFAULT_DESCRIPTORS)
    assert split.figures(split.fit(DEFAULT))["micro_f1"] >= 0.86


@pytest.mark.parametrize(
    ("encoder", "word_f1", "mean_ap"), [("dinov2-small", 0.525, 0.61), ("siglip-base", 0.56, 0.65)]
)
def test_embeddings_on_corel5k(data, encoder, word_f1, mean_ap):
    split = Split.embedded(data / "corel5k", encoder)
    figures = split.figures(split.fit(replace(DEFAULT, objective="word_f1")))
    assert figures["word_f1"] >= word_f1
    assert figures["mean_average_precision"] >= mean_ap
