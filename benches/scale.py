"""How time and memory grow with the number of photos. It reads Linux's own memory counters.

    python benches/scale.py [fit] [words] [stream]

Each measurement has a new process, so that none inherits another's memory.
"""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import kintag
from harness import data_folder, print_setting, print_table
from vectors import corel, enlarged, origins

MEGABYTE = 1e6


class Cost(NamedTuple):
    fit_seconds: float
    peak_bytes: int
    vector_bytes: int
    load_seconds: float
    photos: int
    words: int
    photos_per_second: float


def memory(counter: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{counter}:\s*(\d+)", status)[0])


def alone(work: Callable[..., Cost], *arguments: Any) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def cost_of_fitting(rows: int, variants: int) -> Cost:
    """Fit the default method to DINOv2 vectors. Each word is split at random into `variants`."""
    training, test = corel("dinov2-small")
    lines = (data_folder() / "corel5k" / "train.csv").read_text().splitlines()[1:]
    real = [(line.split(",")[1] or "nothing").split(";") for line in lines]
    variant = np.random.default_rng(1).integers(variants, size=rows)
    keywords = [
        [f"{word}{number}" for word in real[origin]]
        for origin, number in zip(origins(len(real), rows), variant, strict=True)
    ]
    X, annotator = enlarged(training, rows), kintag.Annotator(metric="cosine")

    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, start = memory("VmRSS"), time.perf_counter()
    annotator.fit(X, keywords)
    fit_seconds = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        annotator.save(Path(folder, "model"))
        peak = memory("VmHWM") - before
        del annotator
        start = time.perf_counter()
        loaded = kintag.Annotator.load(Path(folder, "model"))
        load_seconds = time.perf_counter() - start
        start = time.perf_counter()
        loaded.predict(test)
        rate = len(test) / (time.perf_counter() - start)
    return Cost(fit_seconds, peak, X.nbytes, load_seconds, len(loaded.ids), len(loaded.words), rate)


def print_costs(costs: list[Cost]) -> None:
    header = ["Photos kept", "Words", "Fit, s", "x previous", "Peak, MB", "x previous"]
    print_table(
        [*header, "Peak / vectors", "Load / fit", "Queries a second"],
        (
            [
                *(f"{cost.photos:,}", f"{cost.words:,}", f"{cost.fit_seconds:.1f}"),
                f"{cost.fit_seconds / previous.fit_seconds:.1f}",
                f"{cost.peak_bytes / MEGABYTE:,.0f}",
                f"{cost.peak_bytes / previous.peak_bytes:.1f}",
                f"{cost.peak_bytes / cost.vector_bytes:.2f}",
                f"{cost.load_seconds / cost.fit_seconds:.4f}",
                f"{cost.photos_per_second:,.0f}",
            ]
            for previous, cost in zip([costs[0], *costs], costs, strict=False)
        ),
    )


def fit() -> None:
    print_costs([alone(cost_of_fitting, rows, 1) for rows in (10_000, 100_000, 1_000_000)])


def words() -> None:
    print_costs([alone(cost_of_fitting, 100_000, variants) for variants in (1, 90)])


def stream() -> None:
    """The peak memory of `kintag annotate` on 5,000 files and on 50,000."""
    command, corel5k = [sys.executable, "-m", "kintag"], data_folder() / "corel5k"
    with tempfile.TemporaryDirectory() as temporary:
        model, photos = Path(temporary, "model"), Path(temporary, "photos")
        subprocess.run([*command, "train", corel5k / "train.csv", "-o", model], capture_output=True)
        shutil.copytree(corel5k / "images", photos / "0", copy_function=shutil.copyfile)
        for copy in range(1, 10):
            shutil.copytree(photos / "0", photos / str(copy), copy_function=os.link)
        rows = []
        for folder in (photos / "0", photos):
            start = time.perf_counter()
            process = subprocess.Popen(
                [*command, "annotate", model, folder], stdout=subprocess.PIPE
            )
            files = sum(1 for _ in process.stdout or ())
            peak = 1024 * os.wait4(process.pid, 0)[2].ru_maxrss
            rate = files / (time.perf_counter() - start)
            rows.append([f"{files:,}", f"{peak / MEGABYTE:.1f}", f"{rate:,.0f}"])
    print_table(["Files", "Peak, MB", "Files a second"], rows)


if __name__ == "__main__":
    print_setting()
    parts = {part.__name__: part for part in (fit, words, stream)}
    for name in sys.argv[1:] or parts:
        parts[name]()
