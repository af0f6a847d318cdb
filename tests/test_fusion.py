import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from kintag import PATSI, MFoM, metrics
from kintag.decision.held_out import leads
from kintag.errors import InputError
from kintag.fusion import Stacked, Tree, WeightedSum, out_of_fold
from kintag.methods.mfom.tree import DecisionTree
from terms_support import classes_in_noise, words_in_noise

FUSERS = [WeightedSum, Stacked, Tree]


class AnyWidth:
    """scikit-learn's checks feed rows of any width, where a fuser needs a column for each word.

    This stands in for one scorer, after X is validated. All else is the fuser's own.
    """

    def _arranged(self, rows, targets):
        turns = np.arange(len(targets.classes)) * 2 * np.pi / len(targets.classes)
        directions = np.cos(turns + np.arange(rows.shape[1])[:, None] * np.pi / 2)
        return (rows[:, :, None] * directions).sum(axis=1).astype(np.float32)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # The stand-in knows nothing of the classes.
        return tags


class AnySum(AnyWidth, WeightedSum): ...


class AnyStacked(AnyWidth, Stacked): ...


class AnyTree(AnyWidth, Tree): ...


@parametrize_with_checks([AnySum(), AnyStacked(), AnyTree()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def two_views(make, words, noise):
    """PATSI's and MFoM's scores, each from its own columns: held out, and for new rows."""
    (a, y), (b, _) = (make(600, words, columns, noise) for columns in (8, 9))
    (new_a, new_y), (new_b, _) = (make(600, words, columns, noise, seed=1) for columns in (8, 9))
    patsi, mfom = PATSI(k=30, transfer="r3", threshold=1.0), MFoM(top=1)
    held_out = out_of_fold([(patsi, a), (mfom, sparse.csr_matrix(b))], y)
    new = [patsi.fit(a, y).decision_function(new_a), mfom.fit(b, y).decision_function(new_b)]
    return held_out, y, new, new_y


@pytest.mark.parametrize("classes", [2, 6])
def test_fusing_patsi_with_mfom_beats_both(classes):
    held_out, y, new, new_y = two_views(classes_in_noise, classes, noise=2.2)
    alone = [np.mean((each > 0 if classes == 2 else each.argmax(axis=1)) == new_y) for each in new]
    for fuser in FUSERS:
        fitted = pickle.loads(pickle.dumps(fuser().fit(held_out, y)))
        gain = fitted.score(np.column_stack(new), new_y) - max(alone)
        # With one column from each scorer, pruning may leave a tree only the better one.
        assert gain >= 0 if (fuser, classes) == (Tree, 2) else gain > 0, fuser


def test_fusing_scores_of_keywords_beats_the_best_cut_of_either():
    held_out, Y, new, new_Y = two_views(words_in_noise, 5, noise=1.5)
    alone = max(
        metrics.evaluate(new_Y, each > cut)["micro_f1"]
        for each in new
        for cut in np.quantile(each, np.linspace(0.5, 0.9, 9))
    )
    for fuser in FUSERS:
        predicted = fuser(objective="micro_f1").fit(held_out, Y).predict(np.hstack(new))
        assert metrics.evaluate(new_Y, predicted)["micro_f1"] > alone, fuser


def noisy_scores(noises, rows=2000):
    y = np.arange(rows) % 4
    random = np.random.default_rng(0)
    return [np.eye(4)[y] + noise * random.normal(size=(rows, 4)) for noise in noises], y


def test_equal_and_given_weights():
    (a, b), y = noisy_scores([1, 2], rows=20)
    for weights, expected in [("equal", (a + b) / 2), ([3, 1], 0.75 * a + 0.25 * b)]:
        fuser = WeightedSum(weights).fit(np.hstack([a, b]), y)
        assert_allclose(fuser.decision_function(np.hstack([a, b])), expected, atol=1e-6)


def test_learned_weights_fall_with_noise_and_are_never_negative():
    (good, poor, perverse), y = noisy_scores([1, 2, 1])
    weights = WeightedSum().fit(np.hstack([good, poor, -perverse, 0 * good]), y).weights_
    assert_allclose(weights, [0.8, 0.2, 0, 0], atol=0.04)
    assert weights.min() >= 0


@pytest.mark.parametrize("fuser", FUSERS)
def test_a_scorers_scale_does_not_matter(fuser):
    (a, b), y = noisy_scores([0.5, 0.7], rows=400)
    plain, scaled = np.hstack([a, b]), np.hstack([a * 1e-9, b * 1e4])
    same = fuser().fit(plain, y).predict(plain) == fuser().fit(scaled, y).predict(scaled)
    assert same.mean() > 0.98


def test_stacking_mends_a_scorer_that_confuses_words():
    [scores], y = noisy_scores([0.3], rows=400)
    swapped = scores[:, [1, 0, 2, 3]]
    assert WeightedSum().fit(swapped, y).score(swapped, y) < 0.55
    assert Stacked().fit(swapped, y).score(swapped, y) > 0.8


def test_the_tree_as_arrays_answers_as_scikit_learn_does():
    rows = np.random.default_rng(0).normal(size=(1000, 3)).astype(np.float32)
    answers = rows[:, 0] * rows[:, 1] > 0.2
    tree = DecisionTree.fit(rows, answers)
    pruning = np.log2(3000) / 1000
    grower = DecisionTreeClassifier(criterion="entropy", ccp_alpha=pruning, random_state=0)
    assert tree.depth > 2
    assert_array_equal(tree.rates(rows) > 0.5, grower.fit(rows, answers).predict(rows))
    assert DecisionTree.fit(rows, np.arange(1000) % 2 == 0).depth == 0


def test_exactly_one_word_leads():
    found = leads(np.array([[1.0, 4, 3], [2, 2, 0]]))
    assert_allclose(found, [[-3, 1, -1], [0, 0, -2]], atol=1e-9)
    assert_array_equal(found > 0, [[0, 1, 0], [1, 0, 0]])


class Memory(BaseEstimator):
    """Scores 1 for the class of a training row that is very near, and otherwise 0."""

    def fit(self, X, y):
        self.X_, (self.classes_, self.y_) = X, np.unique(y, return_inverse=True)
        return self

    def decision_function(self, X):
        near = np.linalg.norm(X[:, None] - self.X_, axis=2) < 0.5
        return near @ np.eye(len(self.classes_))[self.y_]


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_no_row_is_scored_by_a_scorer_that_saw_it_or_a_copy(jitter):
    X, y = classes_in_noise(60, 3, 20)
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    X += jitter * np.random.default_rng(0).normal(size=X.shape)
    assert Memory().fit(X, y).decision_function(X).sum() == 3 * 180
    assert not out_of_fold([(Memory(), X)], y).any()


def test_every_fold_gets_its_share_of_each_class():
    X, y = classes_in_noise(150, 6, 20)
    counts = []

    class Counting(Memory):
        def fit(self, X, y):
            counts.append(np.bincount(y).tolist())
            return super().fit(X, y)

    out_of_fold([(Counting(), X)], y)
    assert counts == [[20] * 6] * 5


def test_a_class_with_one_row_is_last_in_its_own_fold():
    X, y = classes_in_noise(41, 2, 6, noise=0.3)
    y = np.array(["b", "c"])[y]
    y[0] = "a"
    scores = out_of_fold([(MFoM(), X)], y)
    assert scores[0, 0] == scores[0].min()
    assert_array_equal(np.array(["b", "c"])[scores[1:, 1:].argmax(axis=1)], y[1:])


@pytest.mark.parametrize(
    ("fuser", "columns", "message"),
    [
        *[(fuser(), 7, "4 columns for each scorer, side by side, but has 7") for fuser in FUSERS],
        (WeightedSum([1, 2, 3]), 8, "a number for each of the 2 scorers"),
        (WeightedSum([1, -2]), 8, "none negative"),
        (WeightedSum("best"), 8, "choose from learned, equal"),
    ],
)
def test_mistakes_are_named(fuser, columns, message):
    scores, y = noisy_scores([1, 1], rows=20)
    with pytest.raises(InputError, match=message):
        fuser.fit(np.hstack(scores)[:, :columns], y)
