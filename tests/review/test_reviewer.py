"""The floors of benches/reviewer.py, on a small archive of real photos."""

import pytest

from scripted_reviewer import STYLES, measure
from trip_archive import Size, build

SMALL = Size(scenes=90, everyday=40, has_unnamed_things=False, trips=10)


@pytest.mark.parametrize("style", STYLES)
def test_guesses_are_as_right_as_the_page_says_and_training_agrees(data, tmp_path, style):
    photos = build(data, tmp_path / "archive", SMALL, seed=0)
    figures = measure(tmp_path / "archive", photos, STYLES[style], seed=0)

    for kind in ("subjects", "pets"):
        assert figures.written[kind].right > 0, figures
        assert figures.written[kind].precision >= 0.82, figures
    assert figures.trip_spread < 0.01
    assert figures.from_train.mean_shown < 0.01
    assert figures.from_restart.mean_shown < 0.01
