"""What many rejections and many listed words cost. Each row is measured in a process of its own.

The text tower takes the same time for each word, and the cache keeps its results. So that it does
not hide the rest, it is replaced here by mixtures of the text vectors of Corel5k's words.
"""

import multiprocessing
import resource
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import kintag
from harness import data_folder, print_table

_REJECTING, _TAGGED = 10_000, 2000


class Cost(NamedTuple):
    """The peak is that of the whole process, with Python and the vectors."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def _cost_of(job: Callable[[], object]) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    with threadpool_limits(1, "blas"):
        job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, peak)


def _photos(count: int) -> np.ndarray:
    """Corel5k's SigLIP vectors, repeated with noise."""
    originals = np.load(data_folder() / "corel5k" / "siglip-base.npy").astype(np.float32)
    noise = np.random.default_rng(0).standard_normal((count, originals.shape[1]), np.float32)
    return np.resize(originals, noise.shape) + 0.2 * originals.std(axis=0) * noise


def _mixed_texts(_encoder: object, texts: Sequence[str], _progress: object) -> np.ndarray:
    real = np.load(data_folder() / "corel5k" / "siglip-words.npz")["vectors"].astype(np.float32)
    draws = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
    return np.array([draw.choice(real, 2).sum(axis=0) for draw in draws])


def _fit(listed: int, rejecting: int, model: Path) -> Cost:
    """Corel5k's keyworded test photos, and photos that each reject one of the commonest words."""
    keywords = kintag.read_collection(data_folder() / "corel5k" / "test.csv").keywords
    vectors = np.roll(_photos(max(rejecting + len(keywords), 4999)), -4500, axis=0)
    words, counts = np.unique(np.concatenate(keywords), return_counts=True)
    rejected = [[word] for word in np.resize(words[np.argsort(-counts)[:50]], rejecting).tolist()]
    annotator = kintag.Annotator("siglip")

    def fit() -> None:
        annotator.fit(
            vectors[: len(keywords) + rejecting],
            keywords + [[]] * rejecting,
            rejected=[[]] * len(keywords) + rejected,
            words=[f"word {number}" for number in range(listed)],
        )

    with patch("kintag.methods.auto.text_reader.encode_texts", _mixed_texts):
        cost = _cost_of(fit)
    annotator.save(model)
    return cost


def _tag(model: Path) -> Cost:
    annotator, vectors = kintag.Annotator.load(model), _photos(_TAGGED)
    return _cost_of(lambda: annotator.predict(vectors))


def _row(name: str, job: Callable[..., Cost], *arguments: object) -> list[object]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        cost = pool.submit(job, *arguments).result()
    return [name, f"{cost.seconds:.2f}", f"{cost.cpu_seconds:.2f}", round(cost.peak_megabytes)]


def limits() -> None:
    with TemporaryDirectory() as scratch:
        models = {listed: Path(scratch, f"{listed}.kintag") for listed in (0, 1000, 10_000)}
        jobs = [(f"Fit with {_REJECTING:,} rejecting photos", _fit, 0, _REJECTING, models.pop(0))]
        for listed, model in models.items():
            jobs.append((f"Fit with {listed:,} listed words", _fit, listed, 0, model))
            jobs.append((f"Tag {_TAGGED:,} photos with {listed:,} listed words", _tag, model))
        print_table(["Job", "Seconds", "CPU seconds", "Peak MB"], (_row(*job) for job in jobs))
