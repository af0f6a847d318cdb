"""Captures as points in time, season and place."""

import numpy as np
import pytest

from kintag.decision.context.spaces import SEASON, SPACES, TIME, WordPoints, coarse, years_of


def test_a_date_without_a_day_has_a_year_but_no_time_or_season():
    hours = np.array(["1968-06-16T00", "1968-06-16T00", "1975-07-02T00"], "datetime64[h]")
    captures = np.full((3, 3), np.nan)
    captures[:, 0] = hours.astype(np.int64) + np.array([0, 0.5, 0.5])
    assert years_of(captures).tolist() == [1968, 1968, 1975]
    for space in (TIME, SEASON):
        assert np.isnan(SPACES[space].points(captures)[:, 0]).tolist() == [False, True, True]


def test_nearest_examples_are_those_of_a_plain_search():
    rng = np.random.default_rng(0)
    points, queries = (rng.integers(6, size=(count, 2)).astype(float) for count in (80, 50))
    words, groups, own = rng.integers(5, size=80), rng.integers(3, size=80), rng.integers(-1, 3, 50)
    queries[0] = np.nan
    distances = np.linalg.norm(queries[:, None] - points, axis=2)
    distances[~(distances <= 2) | (own[:, None] == groups)] = np.inf
    expected = np.column_stack([distances[:, words == word].min(axis=1) for word in range(5)])
    found = WordPoints.of(points, words.astype(np.int32), groups).nearest(queries, own, 2, 5)
    np.testing.assert_allclose(found.to_dense(np.inf), expected)


@pytest.mark.parametrize("north", [0, 45, -70, 85])
def test_a_kept_position_is_no_finer_than_ten_kilometres(north):
    walk = np.linspace(0, 1, 5000)
    for axis, km_a_degree in ((1, 111), (2, 111 * np.cos(np.radians(north)))):
        captures = np.tile([0.0, north, 20], (len(walk), 1))
        captures[:, axis] += 3 * walk
        kept = coarse(captures)
        assert 10 < np.diff(np.unique(kept[:, axis])).min() * km_a_degree < 12
        np.testing.assert_allclose(coarse(kept), kept)
