import numpy as np
import pytest

from kintag import optimize
from kintag.errors import InputError
from kintag.search import VectorStore
from reference import scoring as reference
from scoring_support import OBJECTIVES, PUBLISHED_TRANSFERS, tagged_rows


def merit(score, objective):
    return -score if objective == "det_error" else score


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("seed", "transfer"), list(enumerate(PUBLISHED_TRANSFERS)))
def test_the_sweep_agrees_with_brute_force(seed, transfer, objective):
    X, Y = tagged_rows(25, words=5, seed=seed)
    X /= 30
    t_values = {k: reference.left_out_t_values(X, Y, transfer, k) for k in range(1, 7)}
    scores = [reference.best_score(objective, Y, each, absent=0) for each in t_values.values()]
    best = optimize.sweep(X, Y, "l1", transfer, objective, ks=t_values)
    assert best.score == pytest.approx(max(scores, key=lambda score: merit(score, objective)))
    kept = t_values[best.k] > best.threshold
    assert best.score == pytest.approx(reference.objective(objective, Y, kept))


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("seed", "transfer"), list(enumerate(PUBLISHED_TRANSFERS)))
def test_the_sweep_never_does_worse_than_refinement(seed, transfer, objective):
    X, Y = tagged_rows(60, seed=seed)
    left_out = optimize.LeaveOneOut(X / 30, Y, max_k=25, threads=1)
    exact, refined = left_out.sweep(transfer, objective), left_out.refine(transfer, objective)
    assert merit(exact.score, objective) >= merit(refined.score, objective)
    assert left_out.function(transfer, objective)(exact.k, exact.threshold) == exact.score


def test_the_surface_is_the_objective_at_each_point():
    X, Y = tagged_rows(40)
    ks, ts = [1, 4, 9], [0.3, 0.9, 1.7, 9.0]
    t_values = [reference.left_out_t_values(X, Y, "r1", k) for k in ks]
    expected = [[reference.objective("word_f1", Y, each > t) for t in ts] for each in t_values]
    np.testing.assert_allclose(optimize.LeaveOneOut(X, Y).surface(ks, ts), expected)


def test_the_sweep_searches_once_and_ignores_the_thread_count(monkeypatch):
    searches, search = [], VectorStore.search
    monkeypatch.setattr(
        VectorStore, "search", lambda *args, **named: searches.append(1) or search(*args, **named)
    )
    X, Y = tagged_rows(300)
    assert optimize.sweep(X, Y, threads=1) == optimize.sweep(X, Y, threads=3)
    assert len(searches) == 2


def test_identical_rows_with_other_words_stay_as_neighbours():
    X, Y = np.zeros((3, 2)), np.eye(3)
    left_out = optimize.LeaveOneOut(np.vstack([X, [[5, 5]]]), np.vstack([Y, Y[0]]))
    # Only the far row is right: its nearest is row 0, and row 0 never votes for itself.
    assert left_out.surface([1], [0.5], objective="micro_f1") == 0.25


def test_refinement_leaves_its_first_grid_to_find_a_peak():
    best = optimize.iterative_refinement(lambda k, t: -((k - 26) ** 2) - 50 * (t - 2.2) ** 2)
    assert (best.k, best.threshold) == (26, pytest.approx(2.2, abs=0.01))


def test_refinement_counts_calls_three_ways():
    called = []

    def f(k, t):
        called.append((k, t))
        return -abs(t - 1) - k

    best = optimize.iterative_refinement(
        f, (1, 2), (1, 2), step=1, keep=1, max_rounds=2, most_weight=lambda k: k + 0.25
    )
    # First 2 x 2 points, and then k = 1 and 2 by t = 0.5 to 2, which holds those four again.
    assert best == (1, 1.0, -1.0, optimize.Calls(overall=12, real=8, cleaned=6))
    assert len(called) == len(set(called)) == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"step": 0}, "step must be positive"),
        ({"divider": 1}, "divider must be"),
        ({"t_range": (2, 1)}, "no point"),
        ({"f": lambda k, t: np.nan}, "NaN at k = 5"),
    ],
)
def test_a_bad_grid_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        optimize.iterative_refinement(**{"f": lambda k, t: 0.0} | arguments)
