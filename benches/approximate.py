"""The approximate index beside exact search: python benches/approximate.py --rows 1000000"""

import argparse
import time

import numpy as np

from harness import print_setting, print_table
from kintag.arrays import Floats, thread_count
from kintag.search import ApproximateStore, Part, VectorStore
from vectors import rows_and_queries

K = 32
QUERIES = 1000
TIMED = 50
ROUNDS = 5


def median_seconds(store: VectorStore, Q: Floats, threads: int) -> float:
    """The median time of the queries, asked one by one."""
    moments = [time.perf_counter()]
    for query in Q:
        store.search(query[None], K, threads=threads)
        moments.append(time.perf_counter())
    return float(np.median(np.diff(moments)))


def measure(rows: int, metric: str, threads: int) -> list[object]:
    X, Q = rows_and_queries("dinov2-small", rows, QUERIES)
    exact = VectorStore.build(X, [Part(metric, X.shape[1])], threads=threads)
    start = time.perf_counter()
    approximate = ApproximateStore.build(exact, threads=threads)
    building = time.perf_counter() - start
    # Each round has new queries, so that the graph's paths are not left in the cache.
    batches = np.split(Q[: ROUNDS * TIMED], ROUNDS)
    times = [
        [median_seconds(store, batch, threads) for store in (exact, approximate)]
        for batch in batches
    ]
    slow, fast = np.min(times, axis=0)
    kth = exact.search(Q, K, threads=threads)[0][:, -1:]
    recall = float((approximate.search(Q, K, threads=threads)[0] <= kth).mean())
    return [
        *(f"{rows:,}", metric, f"{building:.0f}", approximate.breadth, approximate.recall, recall),
        *(f"{1e3 * slow:.2f}", f"{1e3 * fast:.2f}", f"{slow / fast:.1f}x"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--metric", default="cosine")
    parser.add_argument("--threads", type=int, default=thread_count(None))
    options = parser.parse_args()
    print_setting("usearch")
    header = ["Rows", "Metric", "Building, s", "Breadth", "Recall reported", "Recall of new photos"]
    header += ["Exact, ms", "Approximate, ms", "Speed-up"]
    print_table(header, (measure(rows, options.metric, options.threads) for rows in options.rows))


if __name__ == "__main__":
    main()
