"""What a second thread gains in `kintag.extract`."""

from functools import partial

import kintag
from harness import data_folder, print_setting, print_table, speed_ups
from workload import corel_photos

ROUNDS = 15
CAMERA_REPEATS = 12


def main() -> None:
    """Print the gain for small and for large files."""
    corel = corel_photos().images
    camera = sorted((data_folder() / "camera").glob("*.jpg")) * CAMERA_REPEATS
    extractions = {
        "Corel files, default": partial(kintag.extract, corel),
        "Corel files, `grid`": partial(kintag.extract, corel, "grid"),
        "Camera JPEGs, default": partial(kintag.extract, camera),
    }
    rows = (
        [name, *speed_ups(partial(extract, threads=1), partial(extract, threads=2), ROUNDS)]
        for name, extract in extractions.items()
    )
    print_setting()
    print_table(["Extraction", "Median round", "Best rounds"], rows)


if __name__ == "__main__":
    main()
