"""A long list of places and names, with no tagged photo.

    python benches/places.py [spots] [archive] [throughput]

`places.csv` has landmarks, outskirts, border towns, wilds and seas. Its coordinates are
model-written from memory, and not taken from the gazetteer. The radii were set on the half that
`is_held_out` leaves. The archive has the photos of `everyday/` and `scenes/` at those spots,
with made-up dates. One in five has no position.
"""

import csv
import sys
import tempfile
import zlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import kintag
from context import with_capture
from harness import best_times, data_folder, print_setting, print_table
from kintag import metrics
from kintag.decision.places.drawing import draw_map
from kintag.decision.places.gazetteer import gazetteer

UNVISITED_TOWNS = 750
FIRST_NAMES = "Anna Ben Carla David Emma Felix Grace Hugo Ida Jack Kate Leo Mia Noah Olivia Paul"
FAMILY_NAMES = "Baker Dupont Garcia Jones Meyer Novak Rossi Smith Tanaka Weber"
# The list's name for a country, by its code.
COUNTRIES = {"DE": "Germany", "ES": "Spain", "FR": "France", "GB": "UK", "IT": "Italy", "US": "USA"}
PAGE_DEFAULT = 0.85


class Spot(NamedTuple):
    name: str
    position: tuple[float, float]
    country: str
    town: str

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.name.encode()) % 2 == 1


def read_spots() -> list[Spot]:
    """A spot's country and town are words of the list, or empty."""
    spots = []
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            country = row["country"] and f"Places|{row['country']}"
            town = row["town"] and f"{country}|{row['town']}"
            position = float(row["latitude"]), float(row["longitude"])
            spots.append(Spot(row["spot"], position, country, town))
    return spots


def place_words(spots: Sequence[Spot]) -> list[str]:
    """The spots' countries and towns, and many towns that are over a degree from every spot."""
    words = {word for spot in spots for word in (spot.country, spot.town) if word}
    positions = np.array([spot.position for spot in spots])
    others = sorted(
        f"Places|{COUNTRIES[town.path[1]]}|{town.path[2]}|{town.path[-1]}"
        for town in gazetteer().towns
        if town.path[1] in COUNTRIES and town.population > 20_000
        if np.abs(positions - town.position).max(axis=1).min() > 1
    )
    others = sorted(set(others) - words)
    drawn = np.random.default_rng(0).choice(others, UNVISITED_TOWNS, replace=False)
    return sorted(words | set(drawn.tolist()))


def name_words() -> list[str]:
    first = FIRST_NAMES.split()
    full = [" ".join(pair) for pair in product(first, FAMILY_NAMES.split())]
    return [f"People|{name}" for name in first + full]


def place_figures(spots: Sequence[Spot], given: Sequence[Sequence[str]]) -> list[float]:
    """Precision and recall of towns, then of countries. A town stands for its country too."""
    said = {(at, word) for at, words in enumerate(given) for word in words}
    said = {(at, word) for at, word in said if word.startswith("Places|")}
    towns = {(at, word) for at, word in said if word.count("|") >= 2}
    countries = {(at, "|".join(word.split("|")[:2])) for at, word in said}
    figures = []
    for found, true in (
        (towns, {(at, spot.town) for at, spot in enumerate(spots) if spot.town}),
        (countries, {(at, spot.country) for at, spot in enumerate(spots) if spot.country}),
    ):
        figures += [len(found & true) / max(len(found), 1), len(found & true) / len(true)]
    return figures


HEADINGS = ["", "Towns: precision", "recall", "Countries: precision", "recall"]


def of_spots() -> None:
    """The map alone, on each half of the spots."""
    spots = read_spots()
    words, rows = place_words(spots), []
    place_map = draw_map({number: [word] for number, word in enumerate(words)})
    for is_held_out, least in product((False, True), (0.5, PAGE_DEFAULT)):
        half = [spot for spot in spots if spot.is_held_out == is_held_out]
        found = place_map.places_at(np.array([(0, *it.position) for it in half]), len(words))
        found = found.where(found.data > least)
        given = [[words[word] for word in found.columns_of(at)] for at in range(len(half))]
        title = f"{len(half)} {'held-out' if is_held_out else 'tuning'} spots, over {least:.0%}"
        rows.append([title, *(f"{it:.3f}" for it in place_figures(half, given))])
    print_table(HEADINGS, rows)


class Archive(NamedTuple):
    """`subjects` are the keywords of the first photos, which are COCO's."""

    files: list[Path]
    spots: list[Spot | None]
    subjects: list[list[str]]


def write_archive(folder: Path) -> Archive:
    coco = kintag.read_collection(data_folder() / "everyday" / "coco.csv")
    scenes = kintag.read_collection(data_folder() / "scenes" / "test.csv")
    all_spots, files, spots = read_spots(), [], []
    photos = [*coco.images, *scenes.images][: 2 * len(all_spots) * 5 // 4]
    for number, photo in enumerate(photos):
        visit = (number - number // 5) % len(all_spots)
        spots.append(None if number % 5 == 4 else all_spots[visit])
        moment = datetime(2015, 1, 1, 12) + timedelta(days=9 * number)
        files.append(folder / f"{number:04}.jpg")
        position = spots[-1] and np.array(spots[-1].position)
        files[-1].write_bytes(with_capture(photo.read_bytes(), moment, position))
    return Archive(files, spots, coco.keywords)


def lists(archive: Archive) -> dict[str, list[str]]:
    subjects = sorted({word for words in archive.subjects for word in words})
    return {"subjects": subjects, "all": subjects + place_words(read_spots()) + name_words()}


def of_archive(archive: Archive) -> None:
    given = {}
    for name, words in lists(archive).items():
        annotator = kintag.Annotator(features="best", cache=True).fit([], [], words=words)
        given[name] = annotator.predict(archive.files)
        subjects = [[it for it in row if "|" not in it] for row in given[name]]
        figures = metrics.evaluate(archive.subjects, subjects[: len(archive.subjects)])
        print(f"With {len(words):,} words, the subjects' micro_f1 is {figures['micro_f1']:.3f}.")

    shots = list(zip(archive.spots, given["all"], strict=True))
    placed = [(spot, words) for spot, words in shots if spot]
    figures = place_figures(*zip(*placed, strict=True))
    print_table(HEADINGS, [[f"{len(placed)} photos", *(f"{it:.3f}" for it in figures)]])
    unplaced = [word for spot, words in shots if not spot for word in words]
    places = sum(word.startswith("Places|") for word in unplaced)
    names = sum(word.startswith("People|") for _, words in shots for word in words)
    print(f"Places given to the {len(shots) - len(placed)} photos without a position: {places}.")
    print(f"Names given: {names}.")


def throughput(archive: Archive) -> None:
    rows = []
    for cache, files in ((False, archive.files[:24]), (True, archive.files * 4)):
        runs = {}
        for name, words in lists(archive).items():
            annotator = kintag.Annotator(features="best", cache=cache).fit([], [], words=words)
            runs[name] = partial(annotator.predict, files)
        rates = [len(files) / seconds for seconds in best_times(runs, rounds=25).values()]
        title = "From the cache" if cache else "Uncached"
        rows.append([title, *(f"{it:,.1f}" for it in rates), f"{rates[1] / rates[0] - 1:+.1%}"])
    print_table(["Photos a second", "Subjects alone", "With places and names", "Change"], rows)


def main() -> None:
    print_setting()
    parts = sys.argv[1:] or ["spots", "archive", "throughput"]
    if "spots" in parts:
        of_spots()
    with tempfile.TemporaryDirectory() as folder:
        archive = write_archive(Path(folder))
        if "archive" in parts:
            of_archive(archive)
        if "throughput" in parts:
            throughput(archive)


if __name__ == "__main__":
    main()
