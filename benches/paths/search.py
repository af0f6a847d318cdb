"""`Index`, beside NumPy and faiss. `benches/search.py` has batches of queries, metric by metric."""

from functools import cache
from itertools import cycle

import numpy as np

import kintag
from harness import THREADS
from paths import Race, row
from vectors import rows_and_queries
from workload import new_folder

K = 32
QUERIES = 64
SIZES = {"20,000 x 144": ("gaussian-144", 20_000), "100,000 x 768": ("siglip-base", 100_000)}


@cache
def data(size):
    return rows_and_queries(*size, QUERIES)


def index_of(X):
    index = kintag.Index("l2", threads=THREADS)
    index.add(X)
    return index


def faiss_index_of(X):
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index


def least(values):
    rows = np.argpartition(values, K)[:K]
    return rows[values[rows].argsort()]


@row(
    "One query",
    peer="NumPy's product and `argpartition`",
    covers=["Index.search"],
    sizes=SIZES,
    floors={"20,000 x 144": 1.8},
)
def one_query(size):
    X, Q = data(size)
    index, half_squares = index_of(X), np.einsum("ij,ij->i", X, X) / 2
    our_queries, their_queries = cycle(list(Q[:, np.newaxis])), cycle(list(Q))
    return Race(
        ours=lambda: index.search(next(our_queries), K),
        theirs=lambda: least(half_squares - X @ next(their_queries)),
    )


@row("One query among a tenth of the rows", peer="faiss", covers=["Index.search"], sizes=SIZES)
def one_query_among(size):
    import faiss

    X, Q = data(size)
    index, peer = index_of(X), faiss_index_of(X)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(X)) < 0.1)

    def with_faiss():
        selector = faiss.IDSelectorArray(rows)
        return peer.search(Q[:1], K, params=faiss.SearchParameters(sel=selector))

    return Race(lambda: index.search(Q[:1], K, among=rows), with_faiss)


@row("Reading 1,000 rows of an index", peer="faiss", covers=["Index.vectors"], sizes=SIZES)
def reading_rows(size):
    X, _ = data(size)
    index, peer = index_of(X), faiss_index_of(X)
    rows = np.random.default_rng(0).integers(len(X), size=1000)
    return Race(lambda: index.vectors(rows), lambda: peer.reconstruct_batch(rows))


@row(
    "Filling an index", peer="faiss, which only copies", covers=["Index", "Index.add"], sizes=SIZES
)
def filling(size):
    X, _ = data(size)
    return Race(lambda: index_of(X), lambda: faiss_index_of(X))


@row("Removing a row, then one query", peer="faiss", covers=["Index.remove"], sizes=SIZES)
def removing(size):
    X, Q = data(size)
    index, peer = index_of(X), faiss_index_of(X)
    our_rows, their_rows = (iter(np.random.default_rng(0).permutation(len(X))) for _ in range(2))

    def ours():
        index.remove([next(our_rows)])
        return index.search(Q[:1], K)

    def theirs():
        peer.remove_ids(np.array([next(their_rows) % peer.ntotal]))
        return peer.search(Q[:1], K)

    return Race(ours, theirs)


@row("Saving an index", peer="faiss, with no checksum", covers=["Index.save"], sizes=SIZES)
def saving(size):
    import faiss

    X, _ = data(size)
    index, peer, folder = index_of(X), faiss_index_of(X), new_folder()
    return Race(
        ours=lambda: index.save(folder / "kintag"),
        theirs=lambda: faiss.write_index(peer, str(folder / "faiss")),
    )


@row("Loading an index, then one query", peer="faiss", covers=["Index.load"], sizes=SIZES)
def loading(size):
    import faiss

    X, Q = data(size)
    folder = new_folder()
    index_of(X).save(folder / "kintag")
    faiss.write_index(faiss_index_of(X), str(folder / "faiss"))
    return Race(
        ours=lambda: kintag.Index.load(folder / "kintag", threads=THREADS).search(Q[:1], K),
        theirs=lambda: faiss.read_index(str(folder / "faiss")).search(Q[:1], K),
    )
