"""What regions gain over the whole photo, and what their codes lose, with no tagged photo.

Each word is scored by its share of a softmax over all words, in the whole photo or its best region.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics import average_precision_score

import kintag
from harness import data_folder, print_table
from kintag.arrays import Doubles, Flags, Floats, no_progress, unit_rows
from kintag.features.base import Runtime
from kintag.features.encoders import Encoder
from kintag.features.regions import REGIONS, Directions, Regions
from kintag.methods.auto.text_reader import TextReader
from kintag.methods.auto.texts import WordTexts
from kintag.pixels import Photo

FLOOR = 2.0


class Task(NamedTuple):
    """Photos, the list of words, and of shape (photos, words) which photo shows which."""

    paths: list[Path]
    words: list[str]
    truth: Flags


def everyday(table: str) -> Task:
    """Photos in which every listed object is labelled."""
    photos = kintag.read_collection(data_folder() / "everyday" / f"{table}.csv")
    words = sorted(set().union(*photos.keywords))
    truth = np.array([[word in keywords for word in words] for keywords in photos.keywords])
    return Task(list(photos.images), words, truth)


def directions_of(words: list[str], encoder: Encoder) -> Floats:
    """The words' directions, as `auto` reads them."""
    reader = TextReader(encoder, no_progress)
    return reader.for_photos(words) - WordTexts.prepared(reader, start=0).vague


def best_shares(margins: Floats) -> Doubles:
    """From margins of shape (photos, parts, words) to the best part's share for each word."""
    rivals = np.logaddexp(logsumexp(margins, axis=2, keepdims=True), FLOOR)
    return (margins - rivals).max(axis=1)


def row(name: str, task: Task) -> tuple[object, ...]:
    """One network's figures."""
    encoder = Encoder.named(name, Runtime(device="cpu", cache=True))
    images = [encoder.checkpoint.preprocessing.resize(Photo(path)) for path in task.paths]
    vectors, regions = encoder._loaded_network()(images)
    directions, shape = directions_of(task.words, encoder), (len(images), REGIONS, -1)
    whole = best_shares((unit_rows(vectors) @ directions.T)[:, np.newaxis])
    exact = (unit_rows(np.vstack(regions)) @ directions.T).reshape(shape)
    coded = Regions.encode(regions).margins(Directions(directions)).reshape(shape)
    scores = [whole, *(0.3 * whole + 0.7 * best_shares(margins) for margins in (exact, coded))]
    precisions = (average_precision_score(task.truth, each) for each in scores)
    return name, *precisions, f"{np.std(coded - exact):.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoders", nargs="+", default=["siglip", "siglip2", "siglip2-large"])
    names, photos = parser.parse_args().encoders, everyday("coco")
    header = ["Encoder", "Whole photo", "With regions in floats", "In codes", "Error of a margin"]
    print_table(header, (row(name, photos) for name in names))
