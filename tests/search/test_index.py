"""`Index` as its users meet it."""

import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kintag
from kintag._core import simd_levels
from kintag.errors import InputError
from reference.search import distances, nearest
from search_support import PLAIN_METRICS, gaussian_rows, index_of, rows_for


def assert_same(found, expected):
    assert_array_equal(found[0], expected[0])
    assert_array_equal(found[1], expected[1])


def python(code, **variables):
    """Start `code` in a new interpreter that can import the tests' helpers."""
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})\n{code}"
    environment = {**os.environ, **variables}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE)


def test_every_simd_level_matches_float64_and_gives_the_same_bits():
    code = (
        "import search_support, kintag._core\n"
        "print(kintag._core.simd_level(), flush=True)\n"
        "sys.stdout.buffer.write(search_support.check_every_tail_length())"
    )
    results = set()
    for level in simd_levels():
        with python(code, KINTAG_SIMD=level) as child:
            used, _, found = child.communicate()[0].partition(b"\n")
        assert (child.returncode, used.decode().strip()) == (0, level)
        results.add(found)
    assert len(results) == 1


@pytest.mark.parametrize("metric", PLAIN_METRICS)
def test_neighbours_are_those_of_float64(metric):
    rows = rows_for(metric, 3040, 40)
    Q, X = rows[:40], rows[40:]
    found, neighbours = index_of(X, metric).search(Q, 20)
    expected, expected_neighbours = nearest(distances(metric, Q, X), 20)
    assert (found.dtype, neighbours.dtype) == (np.float64, np.int64)
    assert_array_equal(neighbours, expected_neighbours)
    assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("metric", ["gauss-kl", "gauss-js"])
@pytest.mark.parametrize("dimensions", [1, 3, 11])
def test_gaussians_follow_the_textbook_formula(metric, dimensions):
    X = gaussian_rows(60, dimensions)
    found, neighbours = index_of(X, metric).search(X[:9], 6)
    expected, expected_neighbours = nearest(distances(metric, X[:9], X), 6)
    assert_array_equal(neighbours, expected_neighbours)
    assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
    assert_array_equal(found[:, 0], 0)


@pytest.mark.parametrize("batch", [1, 19, 20, 1024])
def test_near_neighbours_far_from_the_origin(batch):
    index = index_of([(10100, 10100), (10004, 10006), (10001, 10002), (10000, 10000)])
    found, rows = index.search([(10000, 10000)] * batch, 4)
    assert_same((found, rows), ([np.sqrt([0, 5, 52, 20000])] * batch, [[3, 2, 1, 0]] * batch))


@pytest.mark.parametrize("metric", ["l1", "cosine", "chi2"])
def test_batch_size_and_threads_change_nothing(metric):
    # Enough values that one query is shared among threads, and each row twice so that ties abound.
    X, Q = np.tile(rows_for(metric, 5000, 224), (2, 1)), rows_for(metric, 1024, 224, seed=1)
    expected = index_of(X, metric, threads=1).search(Q, 7)
    for threads in (1, 2, 3):
        index = index_of(X, metric, threads)
        for batch in (1, 19, 20, 1024 if threads == 2 else 70):
            assert_same(index.search(Q[:batch], 7), [each[:batch] for each in expected])


@pytest.mark.parametrize("metric", PLAIN_METRICS)
def test_identical_rows_are_at_zero_and_tie_by_row(metric):
    X = rows_for(metric, 50, 33) * 1e3
    X[[30, 40]] = X[7]
    assert_same(index_of(X, metric).search(X[[40]], 3), ([[0, 0, 0]], [[7, 30, 40]]))


def test_thousands_of_ties_go_by_row():
    assert_array_equal(
        index_of(np.full((5000, 4), 0.3)).search(np.ones((9, 4)), 3)[1], [[0, 1, 2]] * 9
    )


@pytest.mark.parametrize("copies", [1, 8])
def test_zero_and_constant_rows_have_defined_distances(copies):
    X = np.array([[1, 2, 3], [0, 0, 0], [0.1, 0.1, 0.1], [0, 0, 0]])
    zero = np.zeros((copies, 3))
    assert index_of(X, "cosine").search(zero, 4)[0][0].tolist() == [0, 0, 1, 1]
    assert index_of(X, "correlation").search(zero + 7, 4)[0][0].tolist() == [0, 0, 0, 1]
    for metric in ("chi2", "tanimoto", "kl", "js"):
        assert_allclose(index_of(X, metric).search(zero, 3)[0], 0, atol=1e-15)


def test_k_is_cut_to_the_rows_and_no_queries_give_no_results():
    index = index_of(np.eye(3))
    assert index.search(np.eye(3), 10)[1].shape == (3, 3)
    assert index.search(np.empty((0, 3)), 2)[1].shape == (0, 2)


def test_any_array_layout_gives_the_result_of_a_plain_copy(tmp_path):
    X = rows_for("l2", 200, 12).astype(np.float16)
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    single = np.load(tmp_path / "X.npy", mmap_mode="r")
    layouts = [single, np.asfortranarray(single), single[::-1], single[::2], single[:, ::2]]
    for given in [*layouts, X, X.astype(np.float64), X.astype(">f4"), X.tolist()]:
        plain = np.array(given, np.float32, order="C")
        assert_same(index_of(given).search(given, 4), index_of(plain).search(plain, 4))


def test_add_copies_its_rows():
    X = np.eye(3, dtype=np.float32)
    index = index_of(X)
    X[:] = 9
    assert_same(index.search(np.eye(3), 1), ([[0]] * 3, [[0], [1], [2]]))


def test_rows_keep_their_numbers_through_any_adds_and_removes():
    random, index, alive = np.random.default_rng(3), kintag.Index("l1"), {}
    for step in range(60):
        # Each batch is on a scale of its own, which the earlier codes do not fit.
        X = random.standard_normal((random.integers(1, 90), 5), np.float32) * 3.0 ** (step % 7)
        alive.update(zip(index.add(X).tolist(), X, strict=True))
        for row in random.choice(list(alive), min(len(alive) - 1, step % 4 * 9), replace=False):
            index.remove(row)
            del alive[row]
        if step % 3:
            numbers, rows = np.array(list(alive)), np.array(list(alive.values()))
            assert len(index) == len(alive)
            assert_array_equal(
                index.search(X, 4)[1], numbers[nearest(distances("l1", X, rows), 4)[1]]
            )


def test_rows_long_removed_take_no_room_and_cannot_be_removed_again():
    index = kintag.Index()
    index.add(np.arange(50_000)[:, None])
    index.remove(np.delete(np.arange(50_000), [7, 40_000]))
    assert len(pickle.dumps(index)) < 2000
    index.add([[-1]])
    assert_array_equal(index.search([[0]], 5)[1], [[50_000, 7, 40_000]])
    for row in (0, 8, 49_999):
        with pytest.raises(InputError, match=f"row {row} has already been removed"):
            index.remove([7, row, 50_000])
    assert len(index) == 3


def test_an_emptied_index_refuses_to_search_until_it_has_rows_again():
    index = index_of(np.eye(2))
    index.remove([0, 1])
    for empty in (index, kintag.Index()):
        with pytest.raises(InputError, match="no rows to search"):
            empty.search(np.eye(2), 1)
    assert index.add([[5, 5]]).tolist() == [2]
    assert index.search([[0, 0]], 9)[1].tolist() == [[2]]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda index: kintag.Index("euclid"), "unknown metric 'euclid'; choose from l1, l2"),
        (lambda index: kintag.Index(threads=0), "threads must be a whole number"),
        (lambda index: index.add([[1, 1], [1, np.nan]]), "row 1 of X holds NaN"),
        (lambda index: index.add([[1, 1], [1, -1]]), "row 1 has a negative entry"),
        (lambda index: index.add([[1, 2, 3]]), "expected 2 columns, got 3"),
        (lambda index: index.add([1, 2]), "shape"),
        (lambda index: index.search([[1, np.inf]], 1), "row 0 of Q"),
        (lambda index: index.search([[-1, 1]], 1), "row 0 has a negative entry"),
        (lambda index: index.search([[1]], 1), "expected 2 columns, got 1"),
        (lambda index: index.search([[1, 1]], 0), "k must be a whole number of at least 1"),
        (lambda index: index.remove([1, 3]), "row 3 is out of range"),
        (lambda index: index.remove([-1]), "row -1 is out of range"),
        (lambda index: index.remove([1, 2]), "row 2 has already been removed"),
        (lambda index: index.remove([True, False]), "whole numbers"),
        (lambda index: index.remove([[0], [0, 1]]), "whole numbers"),
        (lambda index: kintag.Index("gauss-kl").add(np.ones((1, 5))), "for a Gaussian"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(misuse, message):
    index = index_of([[1, 0], [0, 1], [1, 1]], "js")
    index.remove({2})
    with pytest.raises(InputError, match=message):
        misuse(index)
    assert index.search([[0, 1]], 5)[1].tolist() == [[1, 0]]


def test_copies_are_independent_and_forget_removed_rows():
    X = rows_for("l2", 30, 8)
    index = index_of(X)
    index.remove([4])
    pickled = pickle.dumps(index)
    assert X[5].tobytes() in pickled
    assert X[4].tobytes() not in pickled
    for twin in (pickle.loads(pickled), copy.deepcopy(index), copy.copy(index)):
        assert_same(twin.search(X, 3), index.search(X, 3))
        twin.remove([5])
        assert (len(twin), len(index)) == (28, 29)


def test_threads_add_and_search_at_once():
    index = index_of(np.zeros((1, 4)), threads=1)

    def add_and_find(value):
        row = np.full((1, 4), value)
        return index.add(row).tolist() == index.search(row, 1)[1][0].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(add_and_find, range(1, 200)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_search():
    code = """
import os, signal
from search_support import index_of, rows_for
X = rows_for("l2", 3000, 32)
index = index_of(X, threads=2)
expected = index.search(X, 5)[1]
if os.fork() == 0:
    signal.alarm(10)
    os._exit(int((index.search(X, 5)[1] != expected).any()))
sys.exit(os.wait()[1] != 0)
"""
    with python(code) as child:
        assert child.wait() == 0


@pytest.mark.parametrize("queries", [1, 40])
@pytest.mark.parametrize("metric", PLAIN_METRICS)
def test_a_search_among_some_rows_is_that_of_an_index_of_those_rows(metric, queries):
    rows = rows_for(metric, 5000 + queries, 24)
    Q, X = rows[:queries], rows[queries:]
    X[4000:4100] = X[:100]  # Ties must go by row.
    index = index_of(X[:4000], metric)
    index.add(X[4000:4900])
    index.remove(range(100, 300))
    index.add(X[4900:])
    left = np.delete(np.arange(5000), range(100, 300))
    random = np.random.default_rng(0)
    for among in (left, left[::2], left[-50:], left[:3], random.choice(left, 3000)):
        kept = np.unique(among)
        expected, places = index_of(X[kept], metric).search(Q, 20)
        assert_same(index.search(Q, 20, among=among), (expected, kept[places]))


def test_among_takes_any_collection_of_row_numbers():
    index = index_of([[0], [1], [2], [3]])
    for among in ([3, 1, 3], {1, 3}, range(1, 4, 2), np.array([[3], [1]], np.uint8)):
        assert index.search([[0]], 5, among=among)[1].tolist() == [[1, 3]]
    found, rows = index.search([[0], [1]], 5, among=[])
    assert found.shape == rows.shape == (2, 0)


def test_vectors_are_copies_of_the_rows_of_those_numbers():
    X = rows_for("l2", 100, 5)
    index = index_of(X[:90])
    assert_array_equal(index.vectors([7, 2, 7]), X[[7, 2, 7]])
    index.remove([0, 50])
    index.add(X[90:])
    index.vectors([1])[:] = 0
    for rows in ([99, 1, 51], 51, [[1, 2], [95, 3]], np.empty(0, int)):
        assert_array_equal(index.vectors(rows), X[rows], strict=True)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([0, 1], "row 1 has already been removed"),
        ([2], "row 2 has already been removed"),
        ([3], "row 3 is out of range"),
        ([-1], "row -1 is out of range"),
        ([True, False, False], "whole numbers"),
    ],
)
def test_rows_that_the_index_lacks_are_named(rows, cause):
    index = index_of([[0], [1], [2]])
    index.remove([1, 2])
    with pytest.raises(InputError, match=cause):
        index.vectors(rows)
    with pytest.raises(InputError, match=cause):
        index.search([[0]], 1, among=rows)


@pytest.mark.parametrize("queries", [1, 100])
def test_a_removed_row_is_never_found_however_searches_and_removals_alternate(queries):
    X = rows_for("l2", 200, 6)
    X[100:] = X[:100]
    index, left = index_of(X), np.arange(200)
    while len(left):
        expected, places = nearest(distances("l2", X[:queries], X[left]), min(5, len(left)))
        found, rows = index.search(X[:queries], 5)
        assert_array_equal(rows, left[places])
        assert_allclose(found, expected, rtol=1e-12)
        index.remove(rows[0, :3])
        left = np.setdiff1d(left, rows[0, :3])
    with pytest.raises(InputError, match="no rows"):
        index.search(X[:queries], 5)
