"""The baselines, the estimators, fusion and tuning, on Corel5k's SigLIP vectors.

Most have no second implementation in a maintained library. Their peer is the nearest thing that
scikit-learn has, tuned on as many folds.
"""

import warnings
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import kintag
from harness import THREADS, data_folder, decode_with_pillow
from kintag.data.folds import Folds
from kintag.decision.held_out import Criterion
from kintag.methods.baselines.linear import LinearScorer
from kintag.sparse import as_labels
from paths import Race, row
from vectors import corel
from workload import corel_sample, on_two_threads

SIZES = {"500 x 768": 500, "4,493 x 768": 4493}
NEIGHBOURS = 16


class Tagged(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    keywords: list[list[str]]


@cache
def tagged(count):
    """This many of the training photos, with the words that at least five of them have."""
    lines = (data_folder() / "corel5k" / "train.csv").read_text().splitlines()[1:]
    keywords = [set(line.partition(",")[2].split(";")) - {""} for line in lines]
    rows = np.flatnonzero(list(map(len, keywords)))
    rows = rows[:: len(rows) // count][:count]
    words = np.array(sorted(set().union(*keywords)))
    Y = np.array([[word in keywords[row] for word in words] for row in rows])
    is_common = Y.sum(axis=0) >= 5
    words, Y = words[is_common], Y[:, is_common]
    return Tagged(corel("siglip-base")[0][rows], Y, [words[photo].tolist() for photo in Y])


def best_cut(Y, scores):
    from sklearn.metrics import precision_recall_curve

    precision, recall, thresholds = precision_recall_curve(Y.ravel(), scores.ravel())
    return thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]


class NeighbourVote:
    """scikit-learn's neighbours at their quickest: `KNeighborsClassifier` loops over the words."""

    def __init__(self, k=NEIGHBOURS):
        self.k = k

    def fit(self, X, Y):
        from scipy.sparse import csr_array
        from sklearn.neighbors import NearestNeighbors

        self.labels = csr_array(Y, dtype=np.float64)
        self.neighbours = NearestNeighbors(n_neighbors=self.k, algorithm="brute").fit(X)
        self.threshold = best_cut(Y, self.votes(None))  # None leaves each training row out.
        return self

    def votes(self, X):
        return (self.neighbours.kneighbors_graph(X) @ self.labels).toarray()

    def predict(self, X):
        return self.votes(X) >= self.threshold


class TunedRidge:
    """A ridge regression for each word, with a threshold that is tuned on five folds."""

    def fit(self, X, Y):
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import cross_val_predict

        self.threshold = best_cut(Y, cross_val_predict(Ridge(), X, Y.astype(np.float32)))
        self.ridge = Ridge().fit(X, Y.astype(np.float32))
        return self

    def predict(self, X):
        return self.ridge.predict(X) >= self.threshold


def add_classifier_rows(name, ours, theirs, peer, data=tagged, sizes=SIZES):
    """A row for fitting and one for predicting. `ours` and `theirs` make unfitted classifiers."""

    @row(f"`{name}.fit`", peer=peer, covers=[name, f"{name}.fit"], sizes=sizes)
    def fit(count):
        X, Y, _ = data(count)
        return Race(lambda: ours().fit(X, Y), lambda: theirs().fit(X, Y))

    @row(f"`{name}.predict`", peer=peer, covers=[f"{name}.predict"], sizes=sizes)
    def predict(count):
        X, Y, _ = data(count)
        return Race(*(partial(make().fit(X, Y).predict, X) for make in (ours, theirs)))


def estimator(name, **options):
    return lambda: getattr(kintag, name)(threads=THREADS, **options)


VOTE = "scikit-learn's neighbours, with a tuned threshold"
RIDGE = "scikit-learn's ridge regression, with a tuned threshold"
add_classifier_rows("PATSI", estimator("PATSI", metric="l2"), NeighbourVote, VOTE)
add_classifier_rows("MLkNN", estimator("MLkNN"), NeighbourVote, VOTE)
add_classifier_rows("TagProp", estimator("TagProp"), partial(NeighbourVote, 200), VOTE)
add_classifier_rows("TwoPassKNN", estimator("TwoPassKNN"), partial(NeighbourVote, 200), VOTE)
add_classifier_rows("MFoM", estimator("MFoM"), TunedRidge, RIDGE)


@row("Fitting `jec`, and predicting", peer=VOTE, covers=[], sizes=SIZES)
def jec(count):
    X, Y, keywords = tagged(count)
    annotator = kintag.Annotator(method="jec", threads=THREADS)
    return Race(
        ours=lambda: annotator.fit(X, keywords).predict(X),
        theirs=lambda: NeighbourVote(5).fit(X, Y).predict(X),
    )


@row(
    "Fitting `linear`",
    peer="scikit-learn, with the same folds and penalties",
    covers=[],
    sizes=SIZES,
    floors={"4,493 x 768": 2},
)
def linear(count):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    X, Y, keywords = tagged(count)
    regressions = []

    class Recorder(LinearScorer):
        @classmethod
        def fit(cls, X, spaces, labels, threads, penalty):
            regressions.append((X, labels.to_dense(), penalty))
            return LinearScorer.fit(X, spaces, labels, threads, penalty)

    folds = Folds.of([X], as_labels(Y), threads=THREADS)
    Recorder.tuned(X, [], folds, Criterion(rare_words=True), {}, THREADS)
    # The peer fits every tenth word, a word on each thread. Its inputs are standardised untimed.
    words = np.arange(Y.shape[1])[::10]
    problems = [(StandardScaler().fit_transform(X), Y, penalty) for X, Y, penalty in regressions]

    def fit_words(some_words):
        for X, Y, penalty in problems:
            for word in some_words:
                if Y[:, word].any():
                    LogisticRegression(C=1 / penalty).fit(X, Y[:, word])

    def theirs():
        with threadpool_limits(1):
            on_two_threads(fit_words, words)

    annotator = kintag.Annotator(method="linear", threads=THREADS)
    return Race(lambda: annotator.fit(X, keywords), theirs, peer_share=len(words) / Y.shape[1])


@cache
def side_by_side(count):
    """Two scorers' scores for each word, as a fuser takes them."""
    _, Y, keywords = tagged(count)
    noise = np.random.default_rng(0).standard_normal((count, 2 * Y.shape[1]), np.float32)
    return Tagged(2 * np.tile(Y, 2).astype(np.float32) + noise, Y, keywords)


class PairModel:
    """One scikit-learn model for all words, which reads the two scores of a pair."""

    def __init__(self, kind):
        self.kind = kind

    def fit(self, X, Y):
        from sklearn.linear_model import LinearRegression
        from sklearn.model_selection import cross_val_predict
        from sklearn.tree import DecisionTreeRegressor

        pairs, truth = self.pairs(X), Y.ravel()
        self.model = LinearRegression()
        if self.kind == "tree":  # Like kintag's, it learns from a sample.
            self.model = DecisionTreeRegressor(max_depth=8)
            pairs, truth = pairs[:75_000], truth[:75_000]
        self.threshold = best_cut(truth, cross_val_predict(self.model, pairs, truth))
        self.model.fit(pairs, truth)
        return self

    def predict(self, X):
        return self.model.predict(self.pairs(X)).reshape(len(X), -1) >= self.threshold

    @staticmethod
    def pairs(X):
        return np.stack(np.hsplit(X, 2), axis=2).reshape(-1, 2)


def fuser(name):
    return lambda: getattr(kintag.fusion, name)(threads=THREADS)


for name, theirs, peer in [
    ("WeightedSum", partial(PairModel, "linear"), "scikit-learn's linear regression, likewise"),
    ("Stacked", TunedRidge, RIDGE),
    ("Tree", partial(PairModel, "tree"), "scikit-learn's decision tree, likewise"),
]:
    sizes = {"500 photos": 500, "4,493 photos": 4493}
    add_classifier_rows(f"fusion.{name}", fuser(name), theirs, peer, side_by_side, sizes)


@row(
    "`fusion.out_of_fold`",
    peer="scikit-learn's `cross_val_predict`",
    covers=["fusion.out_of_fold"],
    sizes=SIZES,
)
def out_of_fold(count):
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import cross_val_predict

    class Scorer(RidgeClassifier):
        def predict(self, X):  # `cross_val_predict` takes no `decision_function` of several labels.
            return self.decision_function(X)

    X, Y, _ = tagged(count)
    return Race(
        ours=lambda: kintag.fusion.out_of_fold([(Scorer(), X)], Y, threads=THREADS),
        theirs=lambda: cross_val_predict(Scorer(), X, Y),
    )


def grid_search(X, Y):
    """The best micro F1 over k from 1 to 50 and every threshold, with one search."""
    from sklearn.neighbors import NearestNeighbors

    neighbours = NearestNeighbors(n_neighbors=50).fit(X).kneighbors(return_distance=False)
    votes, best = np.zeros(Y.shape, np.intp), 0
    for rows in neighbours.T:
        votes += Y[rows]
        predicted = np.bincount(votes.ravel(), minlength=51)[::-1].cumsum()
        correct = np.bincount(votes[Y], minlength=51)[::-1].cumsum()
        best = max(best, (2 * correct / (predicted + correct[-1])).max())
    return best


GRID = "scikit-learn's neighbours, and NumPy for each k"


@row("`optimize.sweep`", peer=GRID, covers=["optimize.sweep"], sizes=SIZES)
def sweep(count):
    X, Y, _ = tagged(count)
    return Race(
        ours=lambda: kintag.optimize.sweep(X, Y, "l2", objective="micro_f1", threads=THREADS),
        theirs=lambda: grid_search(X, Y),
    )


@row(
    "`optimize.LeaveOneOut.refine`",
    peer=GRID,
    covers=["optimize.LeaveOneOut", "optimize.iterative_refinement"],
    sizes=SIZES,
)
def refine(count):
    X, Y, _ = tagged(count)
    return Race(
        lambda: kintag.optimize.LeaveOneOut(X, Y, "l2", threads=THREADS).refine("r1", "micro_f1"),
        lambda: grid_search(X, Y),
    )


@row(
    "`compare` of `patsi` and `mlknn`, on four folds",
    peer="scikit-learn's neighbours twice, with metrics but no error bars",
    covers=["compare", "evaluate"],
    sizes=SIZES,
)
def compare(count):
    from sklearn.metrics import average_precision_score, f1_score
    from sklearn.model_selection import KFold

    X, Y, keywords = tagged(count)

    def ours():
        with warnings.catch_warnings(action="ignore"):
            return kintag.compare((X, keywords), methods="patsi,mlknn", threads=THREADS)

    def theirs():
        for k in (5, NEIGHBOURS):
            votes, predicted = np.empty(Y.shape), np.empty_like(Y)
            for train, test in KFold(4, shuffle=True, random_state=0).split(X):
                model = NeighbourVote(k).fit(X[train], Y[train])
                votes[test] = model.votes(X[test])
                predicted[test] = votes[test] >= model.threshold
            f1_score(Y, predicted, average="macro")
            average_precision_score(Y, votes)

    return Race(ours, theirs)


@row(
    "`LBG.fit_predict`, 128 codes",
    peer="faiss's k-means",
    covers=["LBG"],
    sizes={"10,000 x 12": 10_000, "500,000 x 12": 500_000},
)
def lbg(count):
    import faiss

    X = np.random.default_rng(0).standard_normal((count, 12), np.float32)

    def theirs():
        k_means = faiss.Kmeans(X.shape[1], 128)
        k_means.train(X)
        return k_means.assign(X)

    return Race(lambda: kintag.LBG(128, threads=THREADS).fit_predict(X), theirs)


@row(
    "`VisualTerms.fit_transform`",
    peer="Pillow decoding alone",
    covers=["VisualTerms"],
    sizes={"100 photos": 100, "2,000 photos": 2000},
)
def visual_terms(count):
    images, _ = corel_sample(count)
    return Race(
        ours=lambda: kintag.VisualTerms(threads=THREADS).fit_transform(images),
        theirs=lambda: on_two_threads(decode_with_pillow, images),
    )
