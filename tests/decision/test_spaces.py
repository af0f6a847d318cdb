"""Captures as points in time, season and place."""

import numpy as np

from kintag.decision.context.spaces import SEASON, SPACES, TIME, years_of


def test_a_date_without_a_day_has_a_year_but_no_time_or_season():
    hours = np.array(["1968-06-16T00", "1968-06-16T00", "1975-07-02T00"], "datetime64[h]")
    captures = np.full((3, 3), np.nan)
    captures[:, 0] = hours.astype(np.int64) + np.array([0, 0.5, 0.5])
    assert years_of(captures).tolist() == [1968, 1968, 1975]
    for space in (TIME, SEASON):
        assert np.isnan(SPACES[space].points(captures)[:, 0]).tolist() == [False, True, True]
