"""The pretrained encoders: whole commands, and Corel5k from its pixels.

Vectors are kept in the feature cache, so only the first run of a table is slow.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import kintag
from harness import best_times, data_folder, print_setting, print_table
from splits import Split

ENCODERS = ("fast", "dinov2", "siglip", "siglip2")

Row = tuple[object, ...]


def photos(name: str, table: str) -> kintag.Collection:
    """One table of a data set."""
    return kintag.read_collection(data_folder() / name / f"{table}.csv")


def start() -> None:
    """Whole commands: training with nothing in the cache, then tagging one camera JPEG."""
    photo = next(iter(kintag.find_photos(data_folder() / "camera")))
    peak_bytes = {}

    def command(name: str, *arguments: object) -> None:
        whole = [sys.executable, "-m", "kintag", *map(str, arguments)]
        process = subprocess.Popen(whole, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, whole
        peak_bytes[name, arguments[0]] = 1024 * usage.ru_maxrss

    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, KINTAG_CACHE=scratch):
        models = {name: Path(scratch, f"{name}.kintag") for name in ("default", "fast", "best")}
        tagged, table = photos("scenes", "test"), Path(scratch, "tagged.csv")
        lines = map("{},{}".format, tagged.images, map(";".join, tagged.keywords))
        table.write_text("\n".join(["file_name,keywords", *list(lines)[::5]]))
        for name, model in models.items():
            command(name, "train", table, "-o", model, "--features", name)
        runs = {
            name: partial(command, name, "annotate", model, photo, "--no-cache")
            for name, model in models.items()
        }
        seconds = best_times(runs, 7)

    def row(name: str) -> Row:
        peaks = (f"{peak_bytes[name, verb] / 1e6:.0f}" for verb in ("annotate", "train"))
        return name, f"{seconds[name]:.2f}", f"{seconds[name] / seconds['default']:.1f}x", *peaks

    columns = ["Seconds for one photo", "Of the default's", "Peak MB", "Peak MB in training"]
    print_table(["Features", *columns], map(row, models))


def pixels(encoders: Sequence[str]) -> None:
    """`kintag evaluate` on Corel5k's photos."""
    corel, columns = data_folder() / "corel5k", ["word_f1", "micro_f1", "mean_average_precision"]

    def row(name: str) -> Row:
        tables = corel / "train.csv", "--test", corel / "test.csv"
        command = ["evaluate", *tables, "--features", name, "--objective", "word_f1", "--json"]
        figures = json.loads(subprocess.check_output([sys.executable, "-m", "kintag", *command]))
        return name, *(figures[column] for column in columns)

    print_table(["Encoder", *columns], map(row, encoders))


def eight_bits() -> None:
    """Corel5k from the core's vectors, and from the ready ones that torch gave."""
    train, test = photos("corel5k", "train"), photos("corel5k", "test")
    columns = ["word_f1", "micro_f1", "mean_average_precision"]

    def rows(name: str, ready: str) -> Iterator[Row]:
        by_torch = Split.embedded(data_folder() / "corel5k", ready)
        by_core = (kintag.extract(each.images, name, cache=True) for each in (train, test))
        for engine, (X, test_X) in {
            "torch": (by_torch.X, by_torch.test_X),
            "core": by_core,
        }.items():
            options = {"features": name, "objective": "word_f1", "cache": True}
            figures = kintag.evaluate((X, train.keywords), (test_X, test.keywords), **options)
            yield name, engine, *(figures[column] for column in columns)

    table = [*rows("dinov2", "dinov2-small"), *rows("siglip", "siglip-base")]
    print_table(["Encoder", "Vectors from", *columns], table)


def main() -> None:
    """Print the chosen tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = ("start", "pixels", "eight-bits")
    parser.add_argument("--table", choices=names, action="append", help="by default, all")
    parser.add_argument("--encoders", nargs="+", default=ENCODERS, help="of the table pixels")
    arguments = parser.parse_args()
    tables = arguments.table or names
    print_setting()
    if "start" in tables:
        start()
    if "pixels" in tables:
        pixels(arguments.encoders)
    if "eight-bits" in tables:
        eight_bits()


if __name__ == "__main__":
    main()
