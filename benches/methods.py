"""Every method on every data set, with error bars. Name data sets to run those alone.

Each is `kintag.compare(train, test, methods="all")` on the set's standard split.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import kintag
from harness import data_folder, print_setting
from kintag.evaluation import tables
from kintag.evaluation.comparison import HEADLINE

Arguments = dict[str, Any]


def photos(name: str) -> Arguments:
    """Under the default descriptors, or for mfom its visual terms."""
    return {"source": data_folder() / name / "train.csv", "test": data_folder() / name / "test.csv"}


def embedded(encoder: str) -> Arguments:
    """Corel5k's ready vectors, which have a row for each line of its two tables."""
    train, test = (
        [line.partition(",")[2].split(";") for line in table.read_text().splitlines()[1:]]
        for table in photos("corel5k").values()
    )
    X, test_X = np.split(np.load(data_folder() / f"corel5k/{encoder}.npy"), [len(train)])
    return {"source": (X, train), "test": (test_X, test), "metrics": "cosine"}


def mulan(pattern: str, labels: str, *, standardised: bool = False) -> Arguments:
    """As the ARFF files have it, or with columns scaled as the training rows suggest."""
    folder = data_folder() / "mulan"
    train, test = (
        kintag.read_collection(folder / pattern.format(part), labels=folder / labels)
        for part in ("train", "test")
    )
    scale = train.vectors.std(axis=0) if standardised else 1
    return {
        "source": (train.vectors / scale, train.keywords),
        "test": (test.vectors / scale, test.keywords),
    }


SETS: dict[str, Callable[[], Arguments]] = {
    "corel5k": lambda: photos("corel5k"),
    "corel5k-siglip": lambda: embedded("siglip-base"),
    "scenes": lambda: photos("scenes"),
    "mulan-scene": lambda: mulan("scene-{}.arff", "scene.xml"),
    "mulan-emotions": lambda: mulan("emotions-{}.arff", "emotions.xml"),
    "mulan-emotions-scaled": lambda: mulan("emotions-{}.arff", "emotions.xml", standardised=True),
    "mulan-corel5k": lambda: mulan("Corel5k-{}-sparse.arff", "Corel5k.xml"),
}


def main() -> None:
    """Print a table for each data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=", ".join(SETS))
    parser.add_argument("--methods", nargs="+", default="all")
    arguments = parser.parse_args()
    print_setting()
    warnings.filterwarnings("ignore", ".*near-duplicates")
    for name in arguments.sets:
        rows = kintag.compare(**SETS[name](), methods=arguments.methods, threads=1)
        lines = [line[1:] for line in tables.cells(rows, HEADLINE)]
        print(f"{name}\n\n{tables.as_markdown(lines)}\n", flush=True)


if __name__ == "__main__":
    main()
