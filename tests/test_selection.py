"""Choosing keywords from scores, against a plain loop."""

import numpy as np
import pytest

from kintag.scoring.candidates import Candidates
from kintag.scoring.selection import Selection
from kintag.sparse import SparseRows

PHOTOS, WORDS = 12, 9


def choose_plainly(strength, chance, known, selection):
    entries = [(word, chance[word]) for word in np.argsort(-strength) if strength[word]]
    if selection.least_chance is not None:
        entries = [entry for entry in entries if entry[1] >= selection.least_chance]
    elif selection.top is None:
        entries = [entry for entry in entries if strength[entry[0]] > selection.threshold]
    else:
        entries += [(word, 0.0) for word in selection.commonest]
    kept = {}
    for word, score in entries:
        shown = selection.shown_as[word]
        if selection.permitted[word] and shown not in selection.shown_as[known]:
            kept.setdefault(shown, score)
    best = sorted(list(kept.items())[: selection.top], key=lambda item: -item[1])
    return [word for word, _ in best], [score for _, score in best]


@pytest.mark.parametrize("top", [None, 1, 4, 20])
@pytest.mark.parametrize("least_chance", [None, 0.5])
@pytest.mark.parametrize("seed", range(6))
def test_selection_matches_a_plain_loop(top, least_chance, seed):
    random = np.random.default_rng(seed)
    strength = random.normal(size=(PHOTOS, WORDS)) * (random.random((PHOTOS, WORDS)) < 0.4)
    chance, known = random.random((PHOTOS, WORDS)), random.random((PHOTOS, WORDS)) < 0.15
    shown_as = random.integers(WORDS, size=WORDS) if seed % 2 else np.arange(WORDS)
    permitted = random.random(WORDS) < 0.8
    selection = Selection(0.1, top, least_chance, permitted, shown_as, random.permutation(WORDS))
    candidates = Candidates(SparseRows.from_dense(strength), chance[strength != 0])
    assert list(selection.apply(candidates, SparseRows.from_dense(known))) == [
        choose_plainly(*photo, selection) for photo in zip(strength, chance, known, strict=True)
    ]
