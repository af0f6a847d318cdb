"""The approximate store: exact distances, honest recall, and no trace of a removed row."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from kintag.errors import InputError, MissingExtraError
from kintag.model.format import STORE
from kintag.search import ApproximateStore, Part, VectorStore, approximate
from search_support import PLAIN_METRICS, gaussian_rows, rows_for


@pytest.fixture(autouse=True)
def _usearch(need_module):
    need_module("usearch")


def both(X, metric="cosine"):
    exact = VectorStore.build(X, [Part(metric, X.shape[1], 0.5)])
    return exact, ApproximateStore.build(exact, threads=1)


def recall(store, exact, Q, k=32):
    return (store.search(Q, k)[0] <= exact.search(Q, k)[0][:, -1:]).mean()


@pytest.mark.parametrize("metric", PLAIN_METRICS)
def test_most_neighbours_are_found_at_their_exact_distances(metric):
    X, Q = rows_for(metric, 1200, 12), rows_for(metric, 30, 12, seed=1)
    X[5] = Q[5] = 0
    exact, store = both(X, metric)
    found, rows = store.search(Q, 32)
    assert_array_equal(found, 0.5 * exact.part_distances(Q, rows)[..., 0])
    assert (np.diff(found) >= 0).all()
    assert all(len(set(each)) == 32 for each in rows)
    assert min(store.recall, recall(store, exact, Q)) > 0.95


def test_a_search_among_some_rows_is_exact():
    X, Q = rows_for("cosine", 1200, 12), rows_for("cosine", 30, 12, seed=1)
    exact, store = both(X)
    rows = np.arange(3, 1200, 40)
    assert_equal(store.search(Q, 20, among=rows), exact.search(Q, 20, among=rows))
    assert_array_equal(store.vectors(rows), X[rows])


def test_the_reported_recall_is_that_of_new_queries(monkeypatch):
    monkeypatch.setattr(approximate, "_BREADTHS", (64,))
    exact, store = both(rows_for("l2", 4000, 128))
    assert store.recall < 0.9
    assert store.recall == pytest.approx(
        recall(store, exact, rows_for("l2", 300, 128, 1)), abs=0.03
    )


def test_added_rows_are_found_at_once_and_removed_rows_never():
    X = rows_for("l2", 4500, 8)
    exact, store = both(X[:1500])
    # These stay outside the graph, join it, and have it built anew.
    for more, fewer in [(3, 5), (300, 1), (10, 40), (2600, 0), (0, 900)]:
        batch, X = X[-more:] if more else X[:0], X[: len(X) - more]
        exact, store = exact.added(batch), store.added(batch, threads=1)
        assert (store.search(batch, 1)[1] != exact.search(batch, 1)[1]).sum() <= more // 200
        gone = np.linspace(0, len(exact) - 1, fewer, dtype=int)
        Q = np.vstack([exact.vectors(gone[:20]), X[:20]])
        exact, store = exact.without(gone), store.without(gone, threads=1)
        assert isinstance(store, ApproximateStore)
        assert recall(store, exact, Q) > 0.97
        assert_array_equal(store.search(Q, 1)[1], exact.search(Q, 1)[1])


def test_a_removed_rows_vector_leaves_the_graph():
    X = np.random.default_rng(0).integers(-127, 128, (2000, 24), np.int8)
    X[:, 0] = 127  # So that the graph holds these very bytes.
    store, kept = both(X)[1], X
    for gone in ([0, 700, 1999], [0], range(0, 1900, 19)):
        kept, store = np.delete(kept, gone, axis=0), store.without(gone)
        saved = store.graph.data.tobytes()
        assert_array_equal([row for row in X if row.tobytes() in saved], kept)


def test_either_kind_reopens_from_read_only_arrays_and_from_a_pickle(tmp_path):
    X = rows_for("l2", 900, 8)
    exact, store = both(X[:890], "l2")
    store = store.added(X[890:]).without([4]).reweighted([2.0])
    expected, state = store.search(X, 9), STORE.write(store)
    (tmp_path / "graph").write_bytes(b"-" + state["graph"]["data"].tobytes())
    state["graph"]["data"] = np.memmap(tmp_path / "graph", mode="r", offset=1)
    for opened in (STORE.read(state, {}), pickle.loads(pickle.dumps(store))):
        assert opened.recall == store.recall
        assert_equal(opened.search(X, 9), expected)
        assert len(opened.without([0]).added(X[:200])) == 1098
    assert type(STORE.read(STORE.write(exact), {})) is VectorStore


@pytest.mark.parametrize("rows", [1, 40, 129, 600])
def test_few_or_identical_rows_still_give_k_neighbours(rows):
    store = both(np.ones((rows, 3)), "l2")[1]
    assert len(set(store.search([[1, 1, 1]], 200)[1][0])) == min(rows, 200)
    assert store.without(range(rows)).added([[1, 2, 3]]).search([[0, 0, 0]], 5)[1].tolist() == [[0]]


def test_threads_search_at_once():
    X = rows_for("l2", 1000, 8)
    store = both(X)[1]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda Q: store.search(Q, 5)[1], np.split(X, 50)))
    assert_array_equal(np.vstack(found), store.search(X, 5)[1])


def test_what_cannot_be_indexed_or_searched_is_refused(monkeypatch):
    X = rows_for("js", 300, 4)
    for rows, parts in [(X, [Part("l1", 2)] * 2), (gaussian_rows(5, 1), [Part("gauss-kl", 4)])]:
        with pytest.raises(InputError, match="needs a single space"):
            ApproximateStore.build(VectorStore.build(rows, parts))
    exact, store = both(X, "js")
    for Q, message in [(X[:, :3], "expected 4 columns"), (-X, "negative")]:
        with pytest.raises(InputError, match=message):
            store.search(Q, 1)
    monkeypatch.setitem(sys.modules, "usearch.index", None)
    with pytest.raises(MissingExtraError, match=r"kintag\[approximate\]"):
        ApproximateStore.build(exact)
