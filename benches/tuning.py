"""The time that tuning and training take on Corel5k, beside Pillow's decoding of the photos."""

import kintag
from harness import best_times, data_folder, decode_with_pillow, print_setting, print_table
from kintag.optimize import LeaveOneOut
from splits import Split, as_matrix


def main() -> None:
    """Print the times, and what the two optimizers find."""
    print_setting("pillow")
    folder = data_folder() / "corel5k"
    photos, grid = kintag.read_collection(folder / "train.csv"), Split.described(folder, ["grid"])
    labels = as_matrix(grid.keywords, grid.words)
    searched = LeaveOneOut(grid.X, labels, threads=1)
    times = best_times(
        {
            "Pillow decodes the photos": lambda: decode_with_pillow(photos.images),
            "Search and sweep, k to 50": lambda: kintag.optimize.sweep(grid.X, labels, threads=1),
            "The sweep alone": searched.sweep,
            "Iterative refinement alone": searched.refine,
            "Train the default model from files": lambda: kintag.Annotator(threads=1).fit(
                photos.images, photos.keywords
            ),
        }
    )
    yardstick = times["Pillow decodes the photos"]
    print_table(
        ["On one thread", "Seconds", "Times Pillow"],
        ([name, seconds, seconds / yardstick] for name, seconds in times.items()),
    )
    found = {"Exact sweep": searched.sweep(), "Iterative refinement": searched.refine()}
    print_table(
        ["Optimizer", "k", "t", "word_f1", "Overall calls", "Real", "Cleaned"],
        ([name, k, t, f"{score:.4f}", *calls] for name, (k, t, score, calls) in found.items()),
    )


if __name__ == "__main__":
    main()
