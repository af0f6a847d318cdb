"""What regions gain from the photos themselves, with a list of words and few or no examples.

    python benches/regions.py [everyday] [sizes] [ablation] [--features siglip2-large]

Beside each figure is that of the same model given the photos' vectors, which have no regions.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import kintag
from ablation import constants
from harness import data_folder, print_table

DRAWS = 5
SIZES = (0, 30, 100, 300, 1000, 4500)
SWITCHES = {
    "Telling things from scenes": {"scene_lead": 1e9},
    "Learning each word's weight of regions": {"region_deviation": 0.0},
}


class Task(NamedTuple):
    """Without a `test` table, the photos that are not tagged are tested."""

    train: str
    test: str | None = None


COCO, VOC = Task("everyday/coco.csv"), Task("everyday/voc.csv")
SCENES = Task("scenes/train.csv", "scenes/test.csv")
COREL = Task("corel5k/train.csv", "corel5k/test.csv")


@cache
def photos_of(table: str) -> kintag.Collection:
    return kintag.read_collection(data_folder() / table)


def one_draw(task: Task, tagged: int, features: str, as_vectors: bool, seed: int) -> list[float]:
    """mAP, word_f1 and micro_f1; and the mean chance and the precision of the words given."""
    train, test = photos_of(task.train), photos_of(task.test or task.train)
    order = np.random.default_rng(seed).permutation(len(train))
    taught, tested = np.sort(order[:tagged]), range(len(test)) if task.test else order[tagged:]
    images, unseen = [train.images[at] for at in taught], [test.images[at] for at in tested]
    if as_vectors:
        images, unseen = (list(kintag.extract(it, features, cache=True)) for it in (images, unseen))

    # Under ids without folders, Corel5k's CDs are no trips, just as for vectors.
    annotator = kintag.Annotator(features, cache=True).fit(
        images,
        [train.keywords[at] for at in taught],
        [f"{at:05}" for at in taught],
        words=sorted({*train.words, *test.words}),
    )
    annotations, truth = list(annotator.annotate(unseen)), [test.keywords[at] for at in tested]
    given, chances = [it.keywords for it in annotations], annotator.predict_proba(unseen)
    figures = kintag.metrics.evaluate(truth, given, chances, words=annotator.words)
    claimed = np.mean([score for it in annotations for score in it.scores])
    keys = "mean_average_precision", "word_f1", "micro_f1"
    return [*(figures[key] for key in keys), claimed, figures["micro_precision"]]


def measure(task: Task, tagged: int, features: str, *, as_vectors: bool = False) -> np.ndarray:
    seeds = range(DRAWS if 0 < tagged < len(photos_of(task.train)) else 1)
    return np.mean([one_draw(task, tagged, features, as_vectors, it) for it in seeds], axis=0)


def cell(figures: np.ndarray) -> str:
    return " / ".join(f"{figure:.3f}" for figure in figures)


def row(name: str, task: Task, tagged: int, features: str) -> list[object]:
    ours, whole = (measure(task, tagged, features, as_vectors=it) for it in (False, True))
    tagged = min(tagged, len(photos_of(task.train)))
    return [name, f"{tagged:,}", cell(ours[:3]), cell(whole[:3]), cell(ours[3:])]


def touching_share(features: str) -> float:
    """Of the words of COCO's photos, those whose best region touches one of their boxes."""
    boxes = defaultdict[tuple[str, str], list[list[float]]](list)
    with (data_folder() / "everyday" / "boxes.csv").open() as table:
        for box in csv.DictReader(table):
            sides = [float(box[side]) for side in ("top", "left", "bottom", "right")]
            boxes[Path(box["file_name"]).name, box["keyword"]].append(sides)
    photos, touches = photos_of(COCO.train), []
    annotator = kintag.Annotator(features, cache=True).fit(words=photos.words)
    for photo, words in zip(photos.images, photos.keywords, strict=True):
        for word in words:
            heat, own = annotator.locate(photo, word), np.array(boxes[photo.name, word])
            corner = np.array(np.unravel_index(heat.argmax(), heat.shape))
            first, last = corner / heat.shape, (corner + 1) / heat.shape
            touches.append(((first < own[:, 2:]) & (last > own[:, :2])).all(axis=1).any())
    return float(np.mean(touches))


def ablation(features: str) -> Iterator[list[object]]:
    """On training photos that were held out."""
    cases = [(COCO, 0), (COCO, 60), (Task(SCENES.train), 0), (Task(SCENES.train), 100)]
    cases += [(Task(COREL.train), 0), (Task(COREL.train), 300)]

    def figures() -> np.ndarray:
        found = np.array([measure(task, tagged, features) for task, tagged in cases])
        return np.column_stack([found[:, 1:3].mean(axis=1), found[:, 0]])

    usual = figures()
    yield ["With all", *map(cell, usual)]
    for name, values in SWITCHES.items():
        with constants(values):
            changes = np.rint(1000 * (figures() - usual)).astype(int)
        yield [name, *(f"{f1} / {mean_ap}" for f1, mean_ap in changes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["everyday", "sizes"])
    parser.add_argument("--features", default="best")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    options = parser.parse_args()
    features, figures = options.features, "mAP / word_f1 / micro_f1"
    columns = ["Photos", "Tagged", figures, "From vectors", "Mean chance / precision"]

    if "everyday" in options.tables:
        tasks = {"COCO": COCO, "VOC": VOC}
        rows = (row(name, task, size, features) for name, task in tasks.items() for size in (0, 30))
        print_table(columns, rows)
        print(f"The best region touches a box for {touching_share(features):.0%} of the words.\n")
    if "sizes" in options.tables:
        tasks = {"Scenes": SCENES, "Corel5k": COREL}
        rows = (row(name, it, n, features) for name, it in tasks.items() for n in options.sizes)
        print_table(columns, rows)
    if "ablation" in options.tables:
        cases = ["COCO, 0", "COCO, 60", "Scenes, 0", "Scenes, 100", "Corel5k, 0", "Corel5k, 300"]
        print_table(["Without", *cases], ablation(features))


if __name__ == "__main__":
    main()
