"""A seeded photo archive of dated trips, made of everyday/, subjects/ and scenes/.

Each set labels only its own words, so some pairs of photo and word have no truth:

| Word | scenes/ | everyday/ | subjects/ |
|---|---|---|---|
| A landscape | labelled | unknown | unknown |
| dog, cat | wrong | labelled | right for the pets, else wrong |
| An indoor object | wrong | labelled | unknown |
| An outdoor object | unknown | labelled | unknown |
| A name | wrong | wrong | right in its own folder, else wrong |
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

LANDSCAPES = ("desert", "mountains", "sea", "sunset", "trees")
ANIMALS = ("cat", "dog")
INDOOR = ("bottle", "chair", "couch", "dining table", "potted plant", "tv")
OUTDOOR = ("airplane", "bicycle", "boat", "bus", "car", "horse", "person", "train")
SUBJECTS = (*LANDSCAPES, *ANIMALS, *INDOOR, *OUTDOOR)

# By their folders in subjects/.
PETS = {
    "cat": "Luna",
    "cat2": "Milo",
    "dog": "Rex",
    "dog2": "Biscuit",
    "dog3": "Bella",
    "dog5": "Max",
    "dog6": "Pepper",
    "dog7": "Charlie",
    "dog8": "Daisy",
}
TOYS = {
    "bear_plushie": "Bruno",
    "duck_toy": "Gerald",
    "grey_sloth_plushie": "Sid",
    "monster_toy": "Otto",
    "robot_toy": "Bolt",
    "wolf_plushie": "Willow",
}
NAMES = PETS | TOYS

VISITED_ONCE, REVISITED = "Paris", "Lisbon"
_TOWNS = {
    "Paris": (48.857, 2.352),
    "Lisbon": (38.722, -9.139),
    "Bergen": (60.391, 5.322),
    "Innsbruck": (47.269, 11.404),
    "Marrakesh": (31.629, -7.981),
    "Split": (43.508, 16.440),
    "Tucson": (32.222, -110.975),
    "Hobart": (-42.882, 147.327),
    "Kyoto": (35.012, 135.768),
    "Galway": (53.271, -9.057),
    "Cusco": (-13.532, -71.967),
    "Banff": (51.178, -115.571),
    "Tartu": (58.378, 26.729),
    "Durban": (-29.859, 31.022),
}
_VISITS, _DAYS_OF_A_VISIT = 3, 3
# This share of the photos goes on a trip that suits it, so that trips differ in their looks.
_THEMED = 0.5


@dataclass
class Photo:
    """A word that is neither right nor wrong has no truth."""

    source: Path
    right: set[str]
    wrong: set[str]
    theme: str
    name: str = ""
    trip: int = 0
    town: str = ""

    def truth(self, word: str) -> bool | None:
        if word in _TOWNS:
            return word == self.town
        if word in self.right:
            return True
        return False if word in self.wrong else None


class Size(NamedTuple):
    """The most photos to take from two of the sets, and the number of trips."""

    scenes: int
    everyday: int
    has_unnamed_things: bool
    trips: int


FULL = Size(scenes=2000, everyday=258, has_unnamed_things=True, trips=30)


def build(data: Path, folder: Path, size: Size, seed: int, *, dated: bool = True) -> list[Photo]:
    """Fill a folder, with a subfolder for each trip."""
    random = np.random.default_rng(seed)
    photos = [
        *_some(list(_scenes(data)), size.scenes, random),
        *_some(list(_everyday(data)), size.everyday, random),
        *_subjects(data, size.has_unnamed_things),
    ]
    themes = np.resize(["everyday", *LANDSCAPES], size.trips)
    for photo in photos:
        suitable = np.flatnonzero(themes == photo.theme)
        is_themed = len(suitable) and random.random() < _THEMED
        photo.trip = int(random.choice(suitable if is_themed else size.trips))

    towns, start = _towns_of_trips(size.trips), datetime(2019, 1, 1, 8)
    for trip in random.permutation(size.trips).tolist():
        days = _DAYS_OF_A_VISIT if towns.count(towns[trip]) > 1 else int(random.integers(1, 8))
        start += timedelta(days=int(random.integers(14, 70)))
        (folder / f"{start:%Y-%m-%d}").mkdir(parents=True)
        for number, photo in enumerate(each for each in photos if each.trip == trip):
            photo.town, photo.name = towns[trip], f"{start:%Y-%m-%d}/{number:04}.jpg"
            taken = start + timedelta(int(random.integers(days)), int(random.integers(12 * 3600)))
            position = random.normal(_TOWNS[photo.town], 0.015)
            exif = exif_segment(taken, *position) if dated else b""
            (folder / photo.name).write_bytes(with_only_exif(exif, photo.source.read_bytes()))
    return sorted(photos, key=lambda photo: photo.name)


def _some(photos: list[Photo], most: int, random: np.random.Generator) -> list[Photo]:
    return [photos[at] for at in random.permutation(len(photos))[:most]]


def _towns_of_trips(trips: int) -> list[str]:
    """The first town has one trip. The last towns have one too, and those between have several."""
    first, *others = _TOWNS
    revisited = max(1, -(-(trips - len(_TOWNS)) // (_VISITS - 1)))
    return [first, *others[:revisited] * _VISITS, *others[revisited:]][:trips]


def _labelled(table: Path) -> Iterator[tuple[Path, list[str]]]:
    with table.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            yield table.parent / row["file_name"], row["keywords"].split(";")


def _photo(source: Path, words: list[str], known: tuple[str, ...], theme: str) -> Photo:
    judged = {*known, *NAMES.values()}
    return Photo(source, judged & set(words), judged - set(words), theme)


def _scenes(data: Path) -> Iterator[Photo]:
    """Two of every three, so that landscapes do not swamp the rest."""
    for table in ("train.csv", "test.csv"):
        for path, words in _labelled(data / "scenes" / table):
            if int(path.stem) % 3:
                yield _photo(path, words, (*LANDSCAPES, *ANIMALS, *INDOOR), words[0])


def _everyday(data: Path) -> Iterator[Photo]:
    for table in ("coco.csv", "voc.csv"):
        for path, words in _labelled(data / "everyday" / table):
            yield _photo(path, words, (*ANIMALS, *INDOOR, *OUTDOOR), "everyday")


def _subjects(data: Path, has_unnamed_things: bool) -> Iterator[Photo]:
    for path in sorted((data / "subjects").glob("*/*.jpg")):
        subject = path.parent.name
        words = [NAMES[subject]] if subject in NAMES else []
        if subject in PETS:
            words.append(subject.rstrip("0123456789"))
        if words or has_unnamed_things:
            yield _photo(path, words, ANIMALS, "")


def exif_segment(taken: datetime, north: float, east: float) -> bytes:
    """For a JPEG."""
    exif, gps = Image.Exif(), ExifTags.GPS
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}"}
    exif[ExifTags.IFD.GPSInfo] = {
        gps.GPSLatitudeRef: "N" if north >= 0 else "S",
        gps.GPSLatitude: (round(abs(float(north)), 5), 0.0, 0.0),
        gps.GPSLongitudeRef: "E" if east >= 0 else "W",
        gps.GPSLongitude: (round(abs(float(east)), 5), 0.0, 0.0),
    }
    body = exif.tobytes()
    return b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body


def with_only_exif(exif: bytes, jpeg: bytes) -> bytes:
    """The same picture, with this segment in place of its own EXIF, XMP and IPTC."""
    app1, app13, start_of_scan = 0xE1, 0xED, 0xDA
    kept, at = [jpeg[:2], exif], 2
    while (marker := jpeg[at + 1]) != start_of_scan:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4])
        if marker not in (app1, app13):
            kept.append(jpeg[at:end])
        at = end
    return b"".join([*kept, jpeg[at:]])
