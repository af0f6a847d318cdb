"""Accuracy against speed with no tagged photo: kintag's presets beside OpenVINO's int8.

OpenVINO runs the same networks on whole photos. It has three advantages: its time leaves out
reading, resizing and scoring, it is calibrated on photos of the same kind, and its scoring is the
best of several on the very photos that it is tested on. `network_peers.py` says what to install.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics import average_precision_score

import kintag
import network_peers as peers
from harness import best_times, print_setting, print_table
from kintag.arrays import Flags, Floats, unit_rows
from kintag.features.base import Runtime
from kintag.features.encoders import Encoder
from networks import CALIBRATION_PHOTOS, THREADS, quickest, resized
from region_codes import Task, directions_of, everyday

PRESETS = ["siglip2@160", "siglip2@192", "siglip", "siglip2", "siglip2-large"]
PEER_NETWORKS = ["siglip2", "siglip2-large"]
TIMED_PHOTOS = 32

# A whole photo's score is margin - weight * log(exp(floor) + sum of exp(margin) over all words).
RIVAL_WEIGHTS = (0, 0.35, 0.5, 0.65, 0.8, 0.9, 1)
FLOORS = (-np.inf, 0, 2, 4, 6)


class Contender(NamedTuple):
    """Its mean average precision over the words, and its work on the timed photos."""

    precision: float
    run: Callable[[], object]


def with_kintag(preset: str, task: Task, scratch: Path) -> Contender:
    """From files to keywords. Only the untimed work uses the feature cache."""
    cached = kintag.Annotator(preset, threads=THREADS, device="cpu", cache=True)
    cached.fit(words=task.words).save(model := scratch / f"{preset}.kintag")
    chances = cached.predict_proba(task.paths)[:, [cached.words.index(it) for it in task.words]]
    uncached = kintag.Annotator.load(model, threads=THREADS, device="cpu", cache=False)
    run = partial(uncached.predict, task.paths[:TIMED_PHOTOS])
    return Contender(average_precision_score(task.truth, chances), run)


def with_openvino(network: str, task: Task, keep: Path) -> Contender:
    """From scaled pixels to vectors, which are scored by the texts that kintag uses."""
    encoder = Encoder.named(network, Runtime(THREADS, "cpu", cache=True))
    checkpoint = encoder.checkpoint
    photos, calibration = (
        peers.scaled(checkpoint, resized(checkpoint, paths))
        for paths in (task.paths, everyday("voc").paths[:CALIBRATION_PHOTOS])
    )
    settings = peers.with_openvino(checkpoint, keep, THREADS, calibration)
    run = quickest(settings, photos[: TIMED_PHOTOS // 2])
    directions = directions_of(task.words, encoder)
    margins = unit_rows(run(photos)) @ directions.T
    return Contender(best_precision(margins, task.truth), partial(run, photos[:TIMED_PHOTOS]))


def best_precision(margins: Floats, truth: Flags) -> float:
    """The highest mean average precision that any of the whole-photo scorings reaches."""
    total = logsumexp(margins, axis=1, keepdims=True)
    return max(
        average_precision_score(truth, margins - weight * np.logaddexp(total, floor))
        for weight in RIVAL_WEIGHTS
        for floor in FLOORS
    )


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="*", default=PRESETS)
    parser.add_argument("--peers", nargs="*", default=PEER_NETWORKS, help="OpenVINO's networks")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder for OpenVINO's converted networks")
    options, task = parser.parse_args(), everyday("coco")
    print_setting("openvino", "nncf")

    contenders = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in options.presets:
            contenders[f"kintag `{name}`"] = with_kintag(name, task, scratch)
        for name in options.peers:
            peer = with_openvino(name, task, options.keep or scratch)
            contenders[f"OpenVINO int8 `{name}`, whole photos"] = peer
        seconds = best_times({name: each.run for name, each in contenders.items()}, options.rounds)
    rows = (
        (name, each.precision, f"{TIMED_PHOTOS / seconds[name]:.1f}")
        for name, each in contenders.items()
    )
    print_table(["", "mAP", "Photos/s"], rows)


if __name__ == "__main__":
    main()
