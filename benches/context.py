"""Years, towns and events, words that cannot be learned, and each word's calibration.

    python benches/context.py [archive] [calibration] [throughput] [growth]

The archive has Corel5k's photos and words. An outing is a run of photos from one CD, so that they
look alike, and its date, town and event are made up.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

import kintag
from harness import best_times, data_folder, print_setting, print_table
from kintag import metrics
from kintag.data.vocabulary import Vocabulary
from kintag.decision.held_out import HeldOut
from kintag.decision.screening import Origins, screen
from kintag.features.descriptors import DEFAULT_DESCRIPTORS
from kintag.sparse import SparseRows
from splits import DEFAULT, Split

DRAWS = 5
OUTING = 20
TOWNS, EVENTS, YEARS = 6, 6, 6
SHARES_DEALT = (0.1, 0.3, 0.6)
# Outings, the share of their photos that is tagged, and the number of archives drawn.
SIZES = ((25, 0.26, 20), (100, 0.5, DRAWS))
KINDS = ("Years", "Towns", "Events")


class Shot(NamedTuple):
    bare: bytes
    dated: bytes
    visual: list[str]
    made_up: list[str]


def with_capture(jpeg: bytes, moment: datetime, position: np.ndarray | None) -> bytes:
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{moment:%Y:%m:%d %X}"
    if position is not None:
        north, east = ((float(degrees), 0.0, 0.0) for degrees in position)
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: north, 3: "E", 4: east})
    block = exif.tobytes()
    return jpeg[:2] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + jpeg[2:]


def archive(outings: int, rng: np.random.Generator) -> list[list[Shot]]:
    """One photo in ten lacks its position. The first outings are events."""
    corel = kintag.read_collection(data_folder() / "corel5k" / "train.csv")
    towns = rng.uniform((44, 2), (54, 18), (TOWNS, 2))
    starts = rng.choice(len(corel.images) // OUTING, outings, replace=False) * OUTING
    days, shots = rng.choice(365 * YEARS, outings, replace=False), []
    for outing, (start, day) in enumerate(zip(starts, days, strict=True)):
        town, shots = rng.integers(TOWNS), [*shots, []]
        for row in range(start, start + OUTING):
            moment = datetime(2015, 1, 1) + timedelta(int(day), hours=rng.uniform(9, 19))
            position = towns[town] + rng.normal(0, 0.02, 2) if rng.random() < 0.9 else None
            words = [f"Years|{moment.year}", f"Towns|{town}"]
            words += [f"Events|{outing}"] * (outing < EVENTS)
            words += [f"Dealt|{share}" for share in SHARES_DEALT if rng.random() < share]
            bare = corel.images[row].read_bytes()
            dated = with_capture(bare, moment, position)
            shots[-1].append(Shot(bare, dated, corel.keywords[row], words))
    return shots


def of_kind(keywords: list[list[str]], kind: str) -> set[tuple[int, str]]:
    return {(at, it) for at, words in enumerate(keywords) for it in words if it.startswith(kind)}


def visual_figures(shots: list[Shot], given: list[list[str]]) -> list[float]:
    words = Vocabulary().extended([*(shot.visual for shot in shots), *given])
    given = [[word for word in row if "|" not in word] for row in given]
    figures = metrics.evaluate(words.labels([it.visual for it in shots]), words.labels(given))
    return [figures["word_f1"], figures["micro_f1"]]


def one_draw(outings: int, share: float, seed: int) -> dict[str, list[float]]:
    """Test photos are the rest of the outings, and a fifth as many outings with no tagged photo."""
    rng = np.random.default_rng(seed)
    shots = archive(outings + outings // 5, rng)
    seen = [shot for outing in shots[:outings] for shot in outing]
    order, count = rng.permutation(len(seen)), round(share * len(seen))
    tagged = [seen[at] for at in order[:count]]
    test = [seen[at] for at in order[count:]] + [it for rest in shots[outings:] for it in rest]

    bare, dated = [it.bare for it in test], [it.dated for it in test]
    keywords = [shot.visual + shot.made_up for shot in tagged]
    annotator = kintag.Annotator().fit([shot.dated for shot in tagged], keywords)
    given, undated = annotator.predict(dated), annotator.predict(bare)
    plain = kintag.Annotator().fit([it.bare for it in tagged], [it.visual for it in tagged])
    figures = {}
    for kind in KINDS:
        said, true = of_kind(given, kind), of_kind([it.made_up for it in test], kind)
        right = len(said & true)
        figures[f"{kind}: precision, recall"] = [right / max(1, len(said)), right / len(true)]
    figures["Photos without date and place given any of those"] = [
        np.mean([any(word.startswith(KINDS) for word in words) for words in undated])
    ]
    figures["Photos given a word dealt to 10%, 30%, 60%"] = [
        len(of_kind(given, f"Dealt|{share}")) / len(test) for share in SHARES_DEALT
    ]
    return figures | {
        "Visual words: word_f1, micro_f1": visual_figures(test, given),
        "The same, on photos without date and place": visual_figures(test, undated),
        "The same, trained with no made-up word or EXIF": visual_figures(test, plain.predict(bare)),
    }


def print_archive() -> None:
    columns = [[one_draw(*size, seed) for seed in range(draws)] for *size, draws in SIZES]

    def cell(draws: list[dict[str, list[float]]], name: str) -> str:
        return ", ".join(f"{mean:.3f}" for mean in np.mean([it[name] for it in draws], axis=0))

    print_table(
        ["", *(f"{round(count * OUTING * share):,} tagged" for count, share, _ in SIZES)],
        ([name, *(cell(draws, name) for draws in columns)] for name in columns[0][0]),
    )


def gaps(split: Split, seed: int, *, by_word: bool) -> np.ndarray:
    """For each word given 100 times to half the training photos, from mean score to precision."""
    taught, rest = np.array_split(np.random.default_rng(seed).permutation(len(split.X)), 2)
    halves = replace(split, test_X=split.X[rest], test_labels=split.labels.take(rest))
    found = halves.trained_on(np.sort(taught)).fit(replace(DEFAULT, by_word=by_word)).found
    given = found.chances.where(found.strength.data > found.threshold)
    counts = given.column_counts()
    misses = np.bincount(
        given.indices, given.data - given.found_in(halves.test_labels), len(counts)
    )
    return np.abs(misses[counts >= 100] / counts[counts >= 100])


def calibration() -> Iterator[list[object]]:
    corel, scenes = data_folder() / "corel5k", data_folder() / "scenes"
    for name, split in (
        ("Corel5k", Split.described(corel, DEFAULT_DESCRIPTORS)),
        ("Corel5k, SigLIP", Split.embedded(corel, "siglip-base")),
        ("Scenes", Split.described(scenes, DEFAULT_DESCRIPTORS)),
    ):
        row: list[object] = [name]
        for by_word in (True, False):
            draws = [gaps(split, seed, by_word=by_word) for seed in range(DRAWS)]
            row += [np.concatenate(draws).mean(), np.mean([it.max() for it in draws])]
        yield row


def throughput() -> Iterator[list[object]]:
    shots = [shot for outing in archive(100, np.random.default_rng(0)) for shot in outing]
    tagged, photos = shots[::2], [shot.dated for shot in shots[1::2]]
    taught = [it.dated for it in tagged], [it.visual + it.made_up for it in tagged]
    annotators = {
        name: kintag.Annotator(context=context, threads=1).fit(*taught)
        for name, context in (("With context", True), ("`--no-context`", False))
    }
    seconds = best_times({name: partial(it.predict, photos) for name, it in annotators.items()}, 9)
    for name, each in seconds.items():
        yield [name, f"{len(photos) / each:,.0f}", seconds["`--no-context`"] / each]


def growth() -> Iterator[list[object]]:
    """Screening alone, on 20 years with 500 towns, 200 events and 300 other words."""
    rng = np.random.default_rng(0)
    for photos in (10_000, 100_000, 1_000_000):
        days = rng.choice(rng.choice(7300, min(7300, photos // 40), replace=False), photos)
        town = rng.integers(500, size=7300)[days]
        places = rng.uniform((36, -9), (60, 30), (500, 2))[town] + rng.normal(0, 0.03, (photos, 2))
        captures = np.column_stack([(days + 12_000) * 24 + rng.integers(9, 19, photos), places])
        words = np.column_stack(
            [town, 500 + np.minimum(days, 200), rng.integers(701, 1001, photos)]
        )
        labels = SparseRows.from_sets(words.tolist(), 1001)
        outings = np.unique(days, return_inverse=True)[1]
        origins = Origins([f"word {at}" for at in range(1001)], captures, outings, may_keep=True)
        rows, neighbours = np.arange(5000), rng.integers(photos, size=(5000, 192))
        scores = labels.take(neighbours[:, 0])
        scores = scores.with_data(scores.data.astype(float))
        held_out = HeldOut(scores, labels.take(rows), labels.column_counts(), "chances")
        start = time.perf_counter()
        context = screen(held_out, rows, neighbours, labels, origins).context
        yield [f"{photos:,}", time.perf_counter() - start, int(context.tells.sum())]


def main() -> None:
    print_setting()
    wanted = sys.argv[1:] or ["archive", "calibration", "throughput", "growth"]
    if "archive" in wanted:
        print_archive()
    if "calibration" in wanted:
        header = ["Photos", "Mean gap", "Worst word", "One curve: mean gap", "Worst word"]
        print_table(header, calibration())
    if "throughput" in wanted:
        print_table(["Model", "Photos a second", "Ratio"], throughput())
    if "growth" in wanted:
        print_table(["Photos", "Seconds", "Words told by context"], growth())


if __name__ == "__main__":
    main()
