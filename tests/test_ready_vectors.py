"""A matrix of vectors is scored in blocks, and gives what its rows give one by one."""

import numpy as np
import pytest

import kintag
from kintag.errors import InputError

COLUMNS = 4096  # So wide that a few hundred rows make several blocks.


@pytest.fixture(scope="module")
def vectors():
    random = np.random.default_rng(0)
    return (random.normal(size=(500, 6)) @ random.normal(size=(6, COLUMNS))).astype(np.float32)


@pytest.fixture(scope="module")
def keywords(vectors):
    return [["all", *(f"word {at}" for at in np.flatnonzero(row[:4] > 0))] for row in vectors[:100]]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("method", ["auto", "patsi"])
def test_a_matrix_gives_what_its_rows_give(vectors, keywords, method, threads):
    annotator = kintag.Annotator(method=method, threads=threads).fit(vectors[:100], keywords)
    rows = list(vectors)
    assert annotator.predict(vectors) == annotator.predict(rows)
    assert annotator.predict(np.asfortranarray(vectors, np.float64)) == annotator.predict(rows)
    np.testing.assert_array_equal(annotator.predict_proba(vectors), annotator.predict_proba(rows))
    for annotation, row in zip(annotator.annotate(vectors), rows, strict=True):
        np.testing.assert_array_equal(annotation.image, row)
    assert annotator.predict(vectors[:0]) == []


def test_a_bad_value_is_reported_with_its_row_in_the_whole_matrix(vectors, keywords):
    annotator = kintag.Annotator().fit(vectors[:100], keywords)
    spoiled = vectors.copy()
    spoiled[333, 5] = np.nan
    with pytest.raises(InputError, match="row 333"):
        annotator.predict(spoiled)


@pytest.mark.parametrize("form", [np.asarray, list, iter], ids=["matrix", "list", "iterator"])
@pytest.mark.parametrize("bad", [[0, 1, 333, 499], range(270)], ids=["some", "a whole block"])
def test_a_vector_that_is_not_finite_fails_alone(vectors, keywords, form, bad):
    annotator = kintag.Annotator().fit(vectors[:100], keywords)
    spoiled = vectors.astype(np.float64)
    spoiled[bad, 5] = np.resize([np.nan, np.inf, 1e300], len(bad))
    expected = annotator.predict_proba(vectors)
    expected[bad] = np.nan

    errors = []
    chances = annotator.predict_proba(form(spoiled), on_error=errors.append)
    np.testing.assert_array_equal(chances, expected)
    assert len(errors) == len(bad)
    failed = [row for row, each in enumerate(annotator.annotate(form(spoiled))) if each.error]
    assert failed == list(bad)


def test_so_does_one_in_the_place_of_a_photo(drawn):
    annotator = kintag.Annotator.load(drawn / "my.kintag")
    [vector] = kintag.extract([drawn / "new.jpg"])
    annotations = annotator.annotate([vector * np.nan, vector, drawn / "new.jpg"])
    assert [bool(annotation.error) for annotation in annotations] == [True, False, False]
