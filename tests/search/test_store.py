"""`VectorStore`: several parts, byte codes, segments and saved state."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

import kintag
from kintag.errors import InputError
from kintag.model.format import STORE
from kintag.search import Part, VectorStore, segments
from model_support import rewrite
from reference.search import combined_distances, distances, nearest
from search_support import gaussian_rows, index_of, rows_for

PARTS = [Part("l1", 20, 0.01), Part("l2", 9, 0.02), Part("cosine", 33, 2), Part("kl", 12, 0.3)]


def mixed_rows(count, seed=0):
    whole = np.random.default_rng(seed).integers(256, size=(count, 29))
    pieces = [whole, rows_for("cosine", count, 33, seed), rows_for("kl", count, 12, seed + 1)]
    return np.hstack(pieces, dtype=np.float32)


def restored(state):
    """The store that a part of a model file stands for."""
    return STORE.read(state, {})


def assert_exact(store, Q, k):
    """Both scans must give the very bits of scoring every pair directly."""
    every_row = np.tile(np.arange(len(store)), (len(Q), 1))
    by_part = store.part_distances(Q, every_row)
    table = sum(part.weight * by_part[..., at] for at, part in enumerate(store.parts))
    expected, expected_rows = nearest(table, k)
    for byte_codes in (True, False):
        for queries in (1, len(Q)):
            found, rows = store.search(Q[:queries], k, byte_codes=byte_codes)
            assert_array_equal(rows, expected_rows[:queries])
            assert_array_equal(found, expected[:queries])


def test_the_distance_is_the_weighted_sum_over_parts():
    X, Q = mixed_rows(2000), mixed_rows(20, seed=5)
    store = VectorStore.build(X, PARTS)
    found, rows = store.search(Q, 30)
    expected, expected_rows = nearest(combined_distances(PARTS, Q, X), 30)
    assert_array_equal(rows, expected_rows)
    assert_allclose(found, expected, rtol=1e-12)
    assert_exact(store, Q, 30)
    assert_exact(store.reweighted([0, 1, 0, 5]), Q + 0.25, 30)


HOSTILE = {
    "outliers": lambda X, random: X * np.where(random.random((len(X), 1)) < 0.01, 1e8, 1),
    "huge offset": lambda X, random: X + 3e6,
    "constant columns": lambda X, random: np.where(np.arange(X.shape[1]) % 4, 5e3, X),
    "near ties": lambda X, random: 1 + np.rint(X / 3) * 2**-23,
    "denormals": lambda X, random: X * 1e-43,
    "near overflow": lambda X, random: X * 5e37,
    "one wide column": lambda X, random: X + 1e6 * np.eye(X.shape[1])[0] * np.sign(X),
    "bytes": lambda X, random: np.clip(np.rint(X * 99 + 128), 0, 255),
    "nearly bytes": lambda X, random: np.rint(X * 35 + 128),
}


@pytest.mark.parametrize("metric", ["l1", "l2", "cosine", "correlation"])
@pytest.mark.parametrize("kind", HOSTILE)
def test_byte_codes_never_change_a_result(kind, metric):
    rows = HOSTILE[kind](rows_for(metric, 4012, 24), np.random.default_rng(1))
    assert_exact(VectorStore.build(rows[:4000], [Part(metric, 24)]), rows[3996:], 10)


def test_among_gives_symmetric_distances_with_a_zero_diagonal():
    parts = [
        *PARTS,
        Part("gauss-kl", 22, 0.1),
        Part("js", 7),
        Part("l2", 5, 1e-25),
        Part("l2", 5, 1e25),
    ]
    scales = rows_for("l2", 90, 10) * np.repeat(np.float32([1e25, 1e-25]), 5)
    X = np.hstack([mixed_rows(90), gaussian_rows(90, 3), rows_for("js", 90, 7), scales])
    store = VectorStore.build(X, parts)
    sets = np.random.default_rng(0).integers(90, size=(3, 70))
    for part in (None, *range(len(parts))):
        weights = [each.weight if part is None else at == part for at, each in enumerate(parts)]
        table = combined_distances(store.reweighted(weights).parts, X, X)
        among = store.pairwise_distances(sets, part=part)
        expected = ((table + table.T) / 2)[sets[:, :, None], sets[:, None, :]]
        assert_allclose(among, expected, rtol=1e-5, atol=1e-5 * expected.mean())
        assert_array_equal(among, among.transpose(0, 2, 1))
        assert not among.diagonal(axis1=1, axis2=2).any()
        assert_array_equal(store.pairwise_distances(sets[1:2], part=part, threads=1)[0], among[1])


def test_part_distances_are_unweighted():
    X, rows = mixed_rows(10), np.array([[3, 9, 3], [0, 1, 2]])
    found = VectorStore.build(X, PARTS).reweighted([0, 1, 1, 1]).part_distances(X[:2], rows)
    for at, columns in enumerate(np.split(X, [20, 29, 62], axis=1)):
        table = distances(PARTS[at].metric, columns[:2], columns)
        assert_allclose(found[..., at], np.take_along_axis(table, rows, 1), atol=1e-14)


def test_rows_count_through_many_segments(monkeypatch):
    monkeypatch.setattr(segments, "MOST_ROWS", 64)
    X, gone = mixed_rows(500), [0, 63, 64, 64, *range(128, 192), 499]
    store = VectorStore.build(X[:333], PARTS).added(X[333:]).without(gone)
    assert_array_equal(store.vectors(np.arange(len(store))), np.delete(X, gone, axis=0))
    assert_exact(store, X[::20], 100)


def test_adding_row_by_row_copies_each_a_logarithmic_number_of_times(monkeypatch):
    copied, encoded = [], segments.encoded
    monkeypatch.setattr(
        segments, "encoded", lambda X, *rest: copied.append(len(X)) or encoded(X, *rest)
    )
    store = VectorStore([Part("l2", 3)])
    for row in rows_for("l2", 512, 3):
        store = store.added([row], threads=1)
    assert sum(copied) < 512 * 9
    assert len(store.segments) <= 9


def test_adding_to_a_large_store_shares_its_rows_and_leaves_it_alone():
    store = VectorStore.build(mixed_rows(100), PARTS)
    grown = store.added(mixed_rows(3))
    assert (len(store), len(grown)) == (100, 103)
    assert grown.segments[0].vectors is store.segments[0].vectors


def test_a_removed_row_leaves_no_trace_even_in_the_codes():
    X = mixed_rows(100)
    X[40, :29] += 1000.5
    state = STORE.write(VectorStore.build(X, PARTS).without([40]))
    np.testing.assert_equal(state, STORE.write(VectorStore.build(np.delete(X, 40, axis=0), PARTS)))


def test_no_other_segment_keeps_a_removed_row_in_memory(monkeypatch):
    monkeypatch.setattr(segments, "MOST_ROWS", 40)
    store = VectorStore.build(mixed_rows(100).astype(np.float64), PARTS).without([5])
    assert all(segment.vectors.base is None for segment in store.segments)


def test_codes_that_give_no_distance_are_called_damaged(tmp_path):
    path = tmp_path / "rows.index"
    index_of(np.eye(8)).save(path)
    arrays = load_file(path)
    arrays["/index/store/segments/0/codes"][3, 1] -= 1000
    rewrite(path, arrays=arrays)
    with pytest.raises(InputError, match="codes are damaged"):
        kintag.Index.load(path).search(np.eye(8)[:1], 8)


def test_a_saved_store_is_searched_in_place_from_read_only_memory_maps(tmp_path):
    X = mixed_rows(300)
    store = VectorStore.build(X, PARTS)
    state, maps = STORE.write(store), {}
    for name, array in state["segments"][0].items():
        (tmp_path / name).write_bytes(bytes(4) + array.tobytes())
        maps[name] = np.memmap(tmp_path / name, array.dtype, "r", offset=4, shape=array.shape)
    opened = restored({**json.loads(json.dumps({**state, "segments": []})), "segments": [maps]})
    assert opened.segments[0].vectors is maps["vectors"]
    np.testing.assert_equal(opened.search(X, 5), store.search(X, 5))
    assert len(opened.added(X[:1]).without([0])) == 300


@pytest.mark.parametrize("name", ["vectors", "grids", "codes"])
def test_a_damaged_state_is_refused_or_at_least_never_panics(name):
    X = mixed_rows(1500)
    state = STORE.write(VectorStore.build(X, PARTS))
    segment = state["segments"][0]
    with pytest.raises(InputError, match="expected"):
        restored({**state, "segments": [{**segment, name: segment[name][1:]}]})
    noise = np.random.default_rng(0).bytes(segment[name].nbytes)
    noise = np.frombuffer(noise, segment[name].dtype).reshape(segment[name].shape)
    damaged = restored({**state, "segments": [{**segment, name: noise}]})
    for queries in (1, 40):
        rows = damaged.search(X[:queries], 5)[1]
        assert ((rows >= 0) & (rows < 1500)).all()
        assert damaged.pairwise_distances(rows).shape == (queries, 5, 5)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda store: store.reweighted([1]), "expected 4 weights, got 1"),
        (lambda store: store.reweighted([1, 1, 1, -1]), "finite number of at least 0"),
        (lambda store: store.reweighted([1, 1, 1, np.nan]), "finite number of at least 0"),
        (lambda store: store.reweighted([0, 0, 0, 0]), "at least one part"),
        (lambda store: store.pairwise_distances([[0, 5]]), "row 5 is out of range"),
        (lambda store: store.pairwise_distances([0, 1]), "shape"),
        (lambda store: store.pairwise_distances([[0]], part=4), "no part 4"),
        (lambda store: store.part_distances(mixed_rows(2), [[0]]), "expected 2 sets of rows"),
        (lambda store: store.without([0.5]), "whole numbers"),
        (lambda store: VectorStore([Part("l2", 0)]), "columns must be a whole number"),
    ],
)
def test_bad_input_names_its_cause(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(VectorStore.build(mixed_rows(5), PARTS))


@pytest.mark.parametrize("metric", ["l1", "l2", "cosine", "chi2", "kl"])
def test_pairwise_distances_have_the_same_bits_when_many_sets_share_their_pairs(metric):
    random = np.random.default_rng(0)
    store = VectorStore.build(random.random((70, 37), np.float32), [Part(metric, 37)])
    sets = random.integers(70, size=(60, 20))
    assert_array_equal(
        store.pairwise_distances(sets), [store.pairwise_distances([each])[0] for each in sets]
    )
