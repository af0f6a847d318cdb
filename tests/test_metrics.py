import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as peer

from kintag import metrics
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
    assert metrics.evaluate(form(truth), form(kept), form(scores)) == pytest.approx(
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


def test_predicting_nothing_scores_zero():
    figures = metrics.evaluate([[1, 0], [0, 0]], [[0, 0], [0, 0]])
    assert figures.pop("det_error") == 0.5
    assert figures.pop("mean_average_precision") is None
    assert set(figures.values()) == {0}


def test_sparse_matrices_are_never_filled_in():
    diagonal = sparse.eye(200_000, format="csr")
    assert metrics.evaluate(diagonal, diagonal, diagonal)["mean_average_precision"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, 0]], [[1, 0, 0]]), "Y_pred has the shape"),
        (([[1, 0]], [[1, 0]], [[0.5]]), "scores has the shape"),
        (([[1, 0]], [[0.7, 0]]), "only 0 and 1"),
        (([1, 0], [1, 0]), "photos, words"),
        (([["sky"]], [["sky"]]), "matrix of numbers"),
        (([[1, 0]], [[1, 0]], [[np.nan, 0]]), "row 0 of scores holds NaN"),
        ((np.zeros((0, 2)), np.zeros((0, 2))), "no photos"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        metrics.evaluate(*arguments)
