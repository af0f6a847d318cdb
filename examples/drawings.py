"""Synthetic landscapes whose keywords are known, for the demonstration and the tests."""

import argparse
import csv
import random
import shutil
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw

WIDTH, HEIGHT = 192, 128

Colour = tuple[int, int, int]

_SKIES = {"day": (120, 180, 240), "sunset": (245, 135, 75), "night": (20, 25, 65)}
_GROUNDS = {"sea": (25, 85, 165), "grass": (70, 150, 60), "sand": (220, 195, 130)}


class _Canvas:
    def __init__(self, chance: random.Random) -> None:
        self.image = Image.new("RGB", (WIDTH, HEIGHT))
        self.pen = ImageDraw.Draw(self.image)
        self.between = chance.randint
        self.horizon = self.between(62, 86)

    def near(self, colour: Colour) -> Colour:
        red, green, blue = (min(255, max(0, level + self.between(-14, 14))) for level in colour)
        return red, green, blue

    def sky(self, colour: Colour) -> None:
        self.pen.rectangle((0, 0, WIDTH, self.horizon), self.near(colour))

    def ground(self, colour: Colour) -> None:
        colour = self.near(colour)
        self.pen.rectangle((0, self.horizon, WIDTH, HEIGHT), colour)
        for _ in range(60):
            x, y = self.between(0, WIDTH), self.between(self.horizon, HEIGHT)
            self.pen.line((x, y, x + self.between(2, 12), y), self.near(colour))

    def mountains(self) -> None:
        for x in range(self.between(0, 30), WIDTH, 55):
            peak = (x, self.horizon - self.between(30, 50))
            slopes = [(x - 45, self.horizon), peak, (x + 45, self.horizon)]
            self.pen.polygon(slopes, self.near((110, 105, 115)))

    def balloon(self) -> None:
        x, y, radius = self.between(30, WIDTH - 30), self.between(22, 34), self.between(15, 20)
        self.pen.circle((x, y), radius, self.near((215, 30, 120)))
        self.pen.rectangle((x - 3, y + radius + 3, x + 3, y + radius + 9), (90, 60, 30))

    def fence(self) -> None:
        top, colour = HEIGHT - self.between(26, 36), self.near((240, 240, 235))
        for x in range(self.between(0, 10), WIDTH, self.between(10, 14)):
            self.pen.rectangle((x, top, x + 3, HEIGHT), colour)


_THINGS: dict[str, Callable[[_Canvas], None]] = {
    "mountains": _Canvas.mountains,
    "balloon": _Canvas.balloon,
    "fence": _Canvas.fence,
}


def draw(seed: int) -> tuple[Image.Image, list[str]]:
    """One landscape, and the keywords that describe it."""
    chance = random.Random(seed)
    sky, ground = chance.choice(list(_SKIES)), chance.choice(list(_GROUNDS))
    things = [thing for thing in _THINGS if chance.random() < 0.35]
    canvas = _Canvas(chance)
    canvas.sky(_SKIES[sky])
    canvas.ground(_GROUNDS[ground])
    for thing in things:
        _THINGS[thing](canvas)
    return canvas.image, [sky, ground, *things]


def draw_collection(table: Path, folder: Path, seeds: range) -> None:
    """Save a landscape for each seed in `folder`, and their keywords in a CSV file above it."""
    folder.mkdir(parents=True, exist_ok=True)
    with table.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["file_name", "keywords"])
        for seed in seeds:
            image, keywords = draw(seed)
            path = folder / f"{seed:04}.jpg"
            image.save(path, quality=90)
            rows.writerow([path.relative_to(table.parent).as_posix(), ";".join(keywords)])


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw photos to practise on.")
    parser.add_argument("folder", type=Path, help="a new folder, for tagged.csv and the photos")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists already")
    draw_collection(folder / "tagged.csv", folder / "photos", range(200))
    draw_collection(folder / "new.csv", folder / "new", range(200, 208))
    shutil.copy(folder / "new" / "0200.jpg", folder / "new.jpg")  # The manual's single photo.


if __name__ == "__main__":
    main()
