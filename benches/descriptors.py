"""Time each descriptor on one thread, beside Pillow decoding the same Corel photos."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from harness import best_times, data_folder, decode_with_pillow, print_setting, print_table
from kintag.arrays import Bytes
from kintag.features.descriptors import DEFAULT_DESCRIPTORS, DESCRIPTORS, describe

PHOTOS = 200
YARDSTICK = "Pillow's decoding"
SLOWEST_VARIANTS = ["grid20-xy-hsv-dev-hes", "gauss-grid20-hsv-dev-hes", "gauss-cooccurrence20"]


def describe_all(photos: Sequence[Bytes], names: Sequence[str]) -> None:
    for pixels in photos:
        describe(pixels, names)


def main() -> None:
    paths = sorted((data_folder() / "corel5k" / "images").glob("*/*.jpeg"))
    paths = paths[:: len(paths) // PHOTOS][:PHOTOS]
    photos = []
    for path in paths:
        with Image.open(path) as image:
            photos.append(np.asarray(image.convert("RGB")))

    variants = ("moments-", "gauss-", "grid-", "grid20-")
    alone = [name for name in DESCRIPTORS if not name.startswith(variants)] + SLOWEST_VARIANTS
    sets = {"the default four": DEFAULT_DESCRIPTORS} | {f"`{name}`": (name,) for name in alone}
    contenders = {label: partial(describe_all, photos, names) for label, names in sets.items()}
    seconds = best_times({YARDSTICK: partial(decode_with_pillow, paths), **contenders})

    print_setting("pillow")
    print_table(
        ["Work", "µs a photo", "Over Pillow's time"],
        (
            [label, round(time / len(paths) * 1e6), f"{time / seconds[YARDSTICK]:.2f}"]
            for label, time in seconds.items()
        ),
    )


if __name__ == "__main__":
    main()
