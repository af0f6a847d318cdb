"""Batches of queries beside faiss and scikit-learn: python benches/search.py --help"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from harness import (
    best_times,
    match_instruction_sets,
    peaks,
    print_setting,
    print_table,
    speed_ups,
)
from kintag._core import simd_level
from kintag.arrays import Floats, Integers, thread_count
from kintag.search import Part, VectorStore
from vectors import rows_and_queries

K = 32
QUERIES = 1000
SAMPLE = 64
"""The queries on which recall is measured, and on which a peer that needs minutes is timed."""
SOURCES = dict.fromkeys(["cedd", "gaussian-144"], 20_000) | dict.fromkeys(
    ["dinov2-small", "gaussian-384", "siglip-base"], 100_000
)
METRICS = ("l2", "cosine", "l1", "js")

Search = Callable[[Floats], Integers]


class Case(NamedTuple):
    source: str
    metric: str
    X: Floats
    Q: Floats
    threads: int

    @property
    def label(self) -> list[str]:
        return [self.source.partition("-")[0], "{:,} x {}".format(*self.X.shape), self.metric]

    def scaled(self, rows: Floats) -> Floats:
        """Rows as a peer needs them: of unit length for cosine, and of sum 1 for JS."""
        if self.metric == "js":
            rows = rows + np.float32(1e-12)  # faiss gives NaN for an empty bin.
        elif self.metric != "cosine":
            return rows
        order = 1 if self.metric == "js" else 2
        return np.asarray(rows / np.linalg.norm(rows, order, axis=1, keepdims=True))


def with_kintag(case: Case, *, byte_codes: bool = True) -> Search:
    store = VectorStore.build(case.X, [Part(case.metric, case.X.shape[1])])
    return lambda Q: store.search(Q, K, threads=case.threads, byte_codes=byte_codes)[1]


def with_faiss(case: Case) -> Search:
    names = {"l2": "L2", "cosine": "INNER_PRODUCT", "l1": "L1", "js": "JensenShannon"}
    index = faiss.IndexFlat(case.X.shape[1], getattr(faiss, f"METRIC_{names[case.metric]}"))
    index.add(case.scaled(case.X))
    return lambda Q: np.asarray(index.search(case.scaled(Q), K)[1])


def with_scikit_learn(case: Case) -> Search:
    # Its cosine takes a slow path, and L2 on unit rows finds the same neighbours.
    metric = "manhattan" if case.metric == "l1" else "sqeuclidean"
    index = NearestNeighbors(algorithm="brute", metric=metric).fit(case.scaled(case.X))
    return lambda Q: np.asarray(index.kneighbors(case.scaled(Q), K, return_distance=False))


def recall(case: Case, found: Integers) -> float:
    """The share of the rows found that are among the K nearest in float64."""
    names = {"l2": "euclidean", "cosine": "cosine", "l1": "cityblock", "js": "jensenshannon"}
    table = cdist(case.Q[: len(found)].astype(np.float64), case.X, names[case.metric])
    kth = np.partition(table, K - 1, axis=1)[:, K - 1 : K]
    return float((np.take_along_axis(table, found, axis=1) <= kth).mean())


def arithmetic_peaks(threads: int) -> dict[str, float]:
    """Elements a second for the instructions behind each metric, with every thread at work."""
    floats, products, differences, *short_products = peaks(threads)
    products = max([products, *short_products])
    return {"float": floats, "l2": products, "cosine": products, "l1": differences}


def batch_row(case: Case, peaks: dict[str, float], rounds: int) -> list[object]:
    searches = {"kintag": with_kintag(case), "faiss": with_faiss(case)}
    if case.metric != "js":
        searches["floats"] = with_kintag(case, byte_codes=False)
        searches["scikit-learn"] = with_scikit_learn(case)
    slow = {"js": "faiss", "l1": "scikit-learn"}.get(case.metric)
    batches = {name: case.Q[:SAMPLE] if name == slow else case.Q for name in searches}
    best = best_times({name: partial(searches[name], Q) for name, Q in batches.items()}, rounds)
    seconds = {name: best[name] * QUERIES / len(Q) for name, Q in batches.items()}
    peer = min(seconds["faiss"], seconds.get("scikit-learn", np.inf))
    rate = QUERIES * case.X.size / seconds["kintag"]
    coded = case.metric != "js"
    return [
        *case.label,
        *(
            f"{1e3 * seconds[name]:,.1f}" if name in seconds else ""
            for name in ("kintag", "faiss", "scikit-learn")
        ),
        f"{peer / seconds['kintag']:.1f}x",
        f"{peer / seconds['floats']:.1f}x" if coded else "",
        f"{rate / peaks[case.metric]:.0%}" if coded else "",
        recall(case, searches["kintag"](case.Q)[:SAMPLE]),
    ]


def print_batches(cases: Iterator[Case], threads: int, rounds: int) -> None:
    peaks = arithmetic_peaks(threads)
    print(
        "Peaks in 10^9 elements a second: float32 multiply-add {:.0f}, byte multiply-add {:.0f}, "
        "byte difference {:.0f}\n".format(*(peaks[name] / 1e9 for name in ("float", "l2", "l1")))
    )
    header = ["Vectors", "Rows", "Metric", "kintag ms", "faiss ms", "scikit-learn ms"]
    header += ["Against the faster", "Without byte codes", "Share of peak", "Recall"]
    print_table(header, (batch_row(case, peaks, rounds) for case in cases))


def resident_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def scaling_row(case: Case, rounds: int) -> list[object]:
    alone, shared = with_kintag(case._replace(threads=1)), with_kintag(case)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = resident_megabytes("VmRSS")
    gains = speed_ups(partial(alone, case.Q), partial(shared, case.Q), 3 * rounds)
    growth = resident_megabytes("VmHWM") - before
    return [*case.label, *gains, f"{growth:.1f}"]


def print_scaling(cases: Iterator[Case], threads: int, rounds: int) -> None:
    header = ["Vectors", "Rows", "Metric", f"{threads} threads against 1, median round"]
    header += ["Best rounds", "Search memory, MB"]
    print_table(header, (scaling_row(case, rounds) for case in cases))


def make_cases(sources: Sequence[str], metrics: Sequence[str], threads: int) -> Iterator[Case]:
    for source in sources:
        X, Q = rows_and_queries(source, SOURCES[source], QUERIES)
        for metric in metrics:
            if metric != "js":
                yield Case(source, metric, X, Q, threads)
            elif X.shape[1] == 144:
                yield Case(source, metric, np.abs(X), np.abs(Q), threads)


def hold_peers() -> str:
    """Keep the peers to kintag's instruction set, and say what they then run."""
    match_instruction_sets()
    level = faiss.SIMDConfig.get_level_name()
    if simd_level() in ("avx2", "avxvnni") and level != "AVX2":
        sys.exit(f"faiss is not held to AVX2: it runs on {level}")
    return f"faiss on {level}"


def main() -> None:
    tables = {"batch": print_batches, "scaling": print_scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--metrics", nargs="+", choices=METRICS, default=METRICS)
    parser.add_argument("--threads", type=int, default=thread_count(None))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(hold_peers())
    with threadpool_limits(options.threads):
        print_setting("faiss-cpu", "scikit-learn")
        for table in options.tables:
            cases = make_cases(options.sources, options.metrics, options.threads)
            tables[table](cases, options.threads, options.rounds)


if __name__ == "__main__":
    main()
