import os
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as peer

from kintag import metrics
from kintag._core import simd_levels
from kintag.errors import InputError
from kintag.sparse import SparseRows
from reference import scoring as reference


def sample(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random((30, 9)) < 0.25
    truth[:, 3], truth[:, 4] = False, True
    scores = np.round(truth + rng.normal(size=truth.shape)) * (rng.random(truth.shape) < 0.7)
    return truth, scores > 0, scores


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("seed", range(4))
def test_figures_agree_with_scikit_learn(seed, form):
    truth, kept, scores = sample(seed)
    present = np.flatnonzero(truth.any(axis=0))

    def peer_rates(average, labels=None):
        return peer.precision_recall_fscore_support(
            truth, kept, average=average, labels=labels, zero_division=0
        )

    word, micro = peer_rates("macro", present), peer_rates("micro")
    ranked = [peer.average_precision_score(truth[:, w], scores[:, w]) for w in present]
    figures = metrics.evaluate(form(truth), form(kept), form(scores))
    assert dict(list(figures.items())[:11]) == pytest.approx(
        {
            "word_precision": word[0],
            "word_recall": word[1],
            "word_f1": reference.f1(word[0], word[1]),
            "words_recalled": (truth & kept).any(axis=0).sum(),
            "micro_precision": micro[0],
            "micro_recall": micro[1],
            "micro_f1": micro[2],
            "image_f1": peer_rates("samples")[2],
            "mean_average_precision": np.mean(ranked),
            "det_error": reference.objective("det_error", truth, kept),
            "mean_length": kept.sum(axis=1).mean(),
        }
    )
    table = metrics.per_word(form(truth), form(kept))
    np.testing.assert_allclose(
        [table.precision, table.recall, table.f1, table.true], peer_rates(None)
    )


def test_a_word_without_an_entry_ranks_below_a_negative_score():
    truth, kept, scores = sample(0)
    lowest = np.where(scores == 0, -99, scores)
    assert metrics.evaluate(truth, kept, SparseRows.from_dense(scores)) == pytest.approx(
        metrics.evaluate(truth, kept, lowest)
    )


@pytest.mark.parametrize("levels", [20, 10**9])
@pytest.mark.parametrize("shape", [(700, 5), (5, 700)])
def test_long_rankings_are_scikit_learns_on_any_number_of_threads(shape, levels):
    random = np.random.default_rng(0)
    truth = random.random(shape) < 0.6
    truth[0] = True
    scores = random.integers(-levels, levels, shape).astype(float)
    figures = metrics.evaluate(truth, truth, np.asfortranarray(scores), threads=1)
    assert figures == metrics.evaluate(truth, truth, scores, threads=3)
    expected = {
        "mean_average_precision": peer.average_precision_score(truth, scores),
        "ranking_loss": peer.label_ranking_loss(truth, scores),
        "coverage_error": peer.coverage_error(truth, scores),
        "label_ranking_average_precision": peer.label_ranking_average_precision_score(
            truth, scores
        ),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, rel=1e-12)


def test_infinite_scores_rank_first_and_last():
    truth, kept, scores = sample(0)
    extreme = np.where(np.abs(scores) > 1, np.copysign(np.inf, scores), scores)
    assert metrics.evaluate(truth, kept, extreme) == metrics.evaluate(
        truth, kept, scores.clip(-2, 2)
    )


def test_a_true_word_that_the_scores_lack_ranks_last():
    figures = metrics.evaluate([["dog", "sky"]], [["sky"]], [[-5, -7]], words=["sky", "sea"])
    assert (figures["coverage_error"], figures["ranking_loss"]) == (3, 0.5)


def test_predicting_nothing_scores_zero():
    figures = metrics.evaluate([[1, 0], [0, 0]], [[0, 0], [0, 0]])
    assert figures["mean_average_precision"] is figures["one_error"] is None
    above_zero = {name: value for name, value in figures.items() if value}
    assert above_zero == {"det_error": 0.5, "hamming_loss": 0.25, "subset_accuracy": 0.5}


def test_sparse_matrices_are_never_filled_in():
    diagonal = sparse.eye(200_000, format="csr")
    assert metrics.evaluate(diagonal, diagonal, diagonal)["mean_average_precision"] == 1
    assert metrics.evaluate(diagonal, diagonal, -diagonal)["coverage_error"] == 200_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, 0]], [[1, 0, 0]]), "Y_pred has the shape"),
        (([[1, 0]], [[1, 0]], [[0.5]]), "scores has the shape"),
        (([[1, 0]], [[0.7, 0]]), "only 0 and 1"),
        (([1, 0], [1, 0]), "photos, words"),
        ((["sky"], ["sky"]), "matrix of numbers"),
        (([[1, 0]], [[1, 0]], [[np.nan, 0]]), "row 0 of scores holds NaN"),
        ((np.zeros((0, 2)), np.zeros((0, 2))), "no photos"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        metrics.evaluate(*arguments)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_further_figures_are_scikit_learns_ties_included(seed, form):
    random = np.random.default_rng(seed)
    truth, predicted = random.random((2, 12, 6)) < random.random((2, 12, 1))
    truth[0], truth[1, :5], truth[:, 5] = False, True, seed % 2
    scores = random.integers(-(seed % 3), 3, (12, 6)).astype(float)
    expected = {
        "hamming_loss": peer.hamming_loss(truth, predicted),
        "subset_accuracy": peer.accuracy_score(truth, predicted),
        "macro_f1": peer.f1_score(truth, predicted, average="macro", zero_division=0),
        "ranking_loss": peer.label_ranking_loss(truth, scores),
        "coverage_error": peer.coverage_error(truth, scores),
        "label_ranking_average_precision": peer.label_ranking_average_precision_score(
            truth, scores
        ),
    }
    # Every way to break the ties counts alike.
    orders = [np.argsort(np.array(bias) / 9 - scores) for bias in permutations(range(6))]
    right = np.mean([np.take_along_axis(truth, order, 1) for order in orders], axis=(0, 1))
    expected |= {f"precision_at_{k}": right[:k].mean() for k in (1, 3, 5)}
    expected["one_error"] = 1 - right[0]
    figures = metrics.evaluate(form(truth), form(predicted), form(scores))
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_columns_are_matched_by_name(library, need_module):
    module = need_module(library)
    frame = getattr(module, "DataFrame", None) or module.table
    truth, predicted = np.array([[1, 0, 1], [0, 1, 0]]), np.array([[1, 1, 0], [0, 1, 0]])
    scores, words = np.array([[0.9, 0.6, 0.1], [0.2, 0.8, 0.3]]), ["sky", "sea", "dog"]
    expected = pytest.approx(metrics.evaluate(truth, predicted, scores))

    def framed(matrix, order):
        return frame({words[at]: matrix[:, at] for at in order})

    lists = [["Sky", "dog"], ["sea"]], [{"sky", "sea"}, ("sea",)]
    tables = framed(truth, [0, 1, 2]), framed(predicted, [1, 0]), framed(scores, [2, 0, 1])
    assert metrics.evaluate(*tables) == expected
    assert metrics.evaluate(tables[0], predicted, scores) == expected
    assert metrics.evaluate(*lists, tables[2]) == expected
    assert metrics.evaluate(*lists, scores, words=words) == expected
    assert (
        metrics.evaluate(*lists, [dict(zip(words, row, strict=True)) for row in scores]) == expected
    )
    assert metrics.per_word(*lists).words == ["dog", "sea", "Sky"]
    with pytest.raises(InputError, match="words="):
        metrics.evaluate(*lists, scores)
    with pytest.raises(InputError, match="no column of Y_pred"):
        metrics.evaluate(tables[0], frame({"cat": [1, 0]}))


def test_every_instruction_set_gives_the_same_figures():
    program = """
import kintag, numpy as np
random = np.random.default_rng(0)
truth, scores = random.random((600, 40)) < 0.5, random.normal(size=(600, 40)).round(2)
print(kintag.metrics.evaluate(truth, scores > 0, scores))
"""
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"KINTAG_SIMD": level}
        )
        for level in simd_levels()
    }
    assert len(printed) == 1
