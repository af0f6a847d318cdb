"""Photos for the tests of `kintag review`."""

from datetime import timedelta

from PIL import Image

import kintag
from dated_photos import shot
from drawings import draw


def draw_folder(folder, seeds):
    """Untagged photos, and the true words of each in the order of their numbers."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = []
    for seed in seeds:
        image, words = draw(seed)
        image.save(folder / f"{seed:04}.jpg", quality=90)
        truth.append(words)
    return truth


def draw_trip(folder, seeds, start, position=None):
    """Untagged photos that were taken an hour apart."""
    folder.mkdir(parents=True, exist_ok=True)
    for hours, seed in enumerate(seeds):
        jpeg = shot(seed, start + timedelta(hours=hours), position, quality=90)
        (folder / f"IMG_{seed:04}.jpg").write_bytes(jpeg)


def save_dog_at_top_right(data, path):
    """A wide view with a dog in one corner. It is stored on its side, as cameras do."""
    view = kintag.read_collection(data / "scenes" / "train.csv").images[0]
    picture = Image.open(view).resize((800, 600))
    dog = min((data / "subjects" / "dog6").glob("*.jpg"))
    picture.paste(Image.open(dog).resize((340, 280)), (460, 0))
    exif = Image.Exif()
    exif[0x0112] = 6  # It is to be turned clockwise.
    picture.rotate(90, expand=True).save(path, exif=exif)
