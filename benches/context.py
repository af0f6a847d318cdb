"""Years, towns and events, words that cannot be learned, and each word's calibration.

    python benches/context.py [archive] [trips] [calibration] [throughput] [growth]

The archive has Corel5k's photos and words. An outing is a run of photos from one CD, so that they
look alike, and its date, town and event are made up.
"""

import copy
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

import kintag
from harness import best_times, data_folder, print_setting, print_table
from kintag import metrics
from kintag.features.descriptors import DEFAULT_DESCRIPTORS
from kintag.sparse import SparseRows
from splits import Split, as_matrix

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
        north, east = ((abs(float(degrees)), 0.0, 0.0) for degrees in position)
        sides = "NS"[int(position[0] < 0)], "EW"[int(position[1] < 0)]
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: sides[0], 2: north, 3: sides[1], 4: east})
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


def precision_and_recall(true: list[list[str]], given: list[list[str]], kind: str) -> list[float]:
    said, wanted = of_kind(given, kind), of_kind(true, kind)
    return [len(said & wanted) / max(1, len(said)), len(said & wanted) / len(wanted)]


def visual_figures(shots: list[Shot], given: list[list[str]]) -> list[float]:
    given = [[word for word in row if "|" not in word] for row in given]
    figures = metrics.evaluate([shot.visual for shot in shots], given)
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
    true = [shot.made_up for shot in test]
    figures = {f"{it}: precision, recall": precision_and_recall(true, given, it) for it in KINDS}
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


def cell(draws: list[list[float]]) -> str:
    return ", ".join(f"{mean:.3f}" for mean in np.mean(draws, axis=0))


def print_archive() -> None:
    columns = [[one_draw(*size, seed) for seed in range(draws)] for *size, draws in SIZES]
    print_table(
        ["", *(f"{round(count * OUTING * share):,} tagged" for count, share, _ in SIZES)],
        (
            [name, *(cell([it[name] for it in draws]) for draws in columns)]
            for name in columns[0][0]
        ),
    )


class Traveller:
    """Makes up trips to some towns. Every photo has its time and position."""

    def __init__(self, data_set: str, seed: int) -> None:
        self.photos = kintag.read_collection(data_folder() / data_set / "train.csv")
        self.rng = np.random.default_rng(seed)
        self.towns = self.rng.uniform((44, 2), (54, 18), (TOWNS, 2))
        self._runs = iter(self.rng.permutation(len(self.photos.images) // OUTING) * OUTING)

    def trip(self, rows: Iterable[int], town: int, first_day: int, days: int) -> list[Shot]:
        """These photos, spread over some days. Days count from the start of 2015."""
        shots = []
        for row in rows:
            day = int(first_day + self.rng.integers(days))
            moment = datetime(2015, 1, 1) + timedelta(day, hours=self.rng.uniform(9, 19))
            bare = self.photos.images[row].read_bytes()
            dated = with_capture(bare, moment, self.towns[town] + self.rng.normal(0, 0.02, 2))
            shots.append(Shot(bare, dated, self.photos.keywords[row], [f"Towns|{town}"]))
        return shots

    def visit(self, town: int, first_day: int, days: int) -> list[Shot]:
        """A trip of photos that follow each other in the data set, and are not used again."""
        start = next(self._runs)
        return self.trip(range(start, start + OUTING), town, first_day, days)

    def first_days(self, trips: int, year: int) -> list[int]:
        """For some trips in a year, which start at least two weeks apart."""
        return (365 * year + 14 * self.rng.choice(26, trips, replace=False)).tolist()

    def tour(self, towns: range, year: int, days: int) -> list[Shot]:
        """A visit to each of these towns."""
        visits = zip(towns, self.first_days(len(towns), year), strict=True)
        return [shot for town, day in visits for shot in self.visit(town, day, days)]


def keywords_given(tagged: list[Shot], test: list[Shot]) -> list[list[str]]:
    keywords = [shot.visual + shot.made_up for shot in tagged]
    annotator = kintag.Annotator().fit([shot.dated for shot in tagged], keywords)
    return annotator.predict([shot.dated for shot in test])


def next_visit(visits: int, seed: int) -> list[float]:
    """Each town is visited for three days a year, and all years but the last are tagged."""
    traveller = Traveller("corel5k", seed)
    *tagged, test = (traveller.tour(range(TOWNS), year, days=3) for year in range(visits + 1))
    given = keywords_given(list(chain(*tagged)), test)
    return precision_and_recall([shot.made_up for shot in test], given, "Towns")


def same_weeks(seed: int) -> list[float]:
    """How often a town is given there in another season, and elsewhere in its usual weeks."""
    traveller, tagged = Traveller("corel5k", seed), []
    [usual_day] = traveller.first_days(1, year=0)
    for year in (0, 1):
        tagged += traveller.visit(0, usual_day + 365 * year, days=10)
        tagged += traveller.tour(range(1, TOWNS), year + 2, days=3)
    there = traveller.visit(0, usual_day + 365 * 4 + 180, days=10)
    elsewhere = traveller.visit(1, usual_day + 365 * 4, days=10)
    is_given = ["Towns|0" in words for words in keywords_given(tagged, there + elsewhere)]
    return [np.mean(is_given[:OUTING]), np.mean(is_given[OUTING:])]


def subject_of_one_week(seed: int) -> list[float]:
    """All tagged deserts are from one week. The test photos are later, and in another place."""
    traveller = Traveller("scenes", seed)
    rows, test_rows = np.split(traveller.rng.permutation(len(traveller.photos.images))[:800], 2)
    deserts = [row for row in rows if "desert" in traveller.photos.keywords[row]]
    others = np.array_split([row for row in rows if row not in deserts], 16)
    tagged = traveller.trip(deserts, 0, first_day=500, days=7)
    for at, first_day in enumerate(traveller.first_days(len(others), year=0)):
        tagged += traveller.trip(others[at], 2 + at % (TOWNS - 2), first_day, days=3)
    test = traveller.trip(test_rows, 1, first_day=1000, days=365)
    given = keywords_given(tagged, test)
    return precision_and_recall([shot.visual for shot in test], given, "desert")


def trips() -> Iterator[list[object]]:
    cases = {
        "A town's next visit, after one of three days: precision, recall": partial(next_visit, 1),
        "The same, after two visits": partial(next_visit, 2),
        "A town of the same weeks in two years: given out of season, and elsewhere": same_weeks,
        "A subject of one week, later and elsewhere: precision, recall": subject_of_one_week,
    }
    for name, case in cases.items():
        yield [name, cell([case(seed) for seed in range(DRAWS)])]


def with_one_curve(annotator: kintag.Annotator) -> kintag.Annotator:
    """A copy without each word's correction to the calibration, which no option turns off."""
    model, plain = annotator.model, copy.copy(annotator)
    plain._model = replace(model, decision=replace(model.decision, curves=None))
    return plain


def gaps(annotator: kintag.Annotator, photos: Split) -> np.ndarray:
    """For each word that is given 100 times, the gap from its mean score to its precision."""
    given = as_matrix(annotator.predict(photos.X), annotator.words)
    errors = annotator.predict_proba(photos.X) - as_matrix(photos.keywords, annotator.words)
    misses, counts = (errors * given).sum(axis=0), given.sum(axis=0)
    return np.abs(misses[counts >= 100] / counts[counts >= 100])


def calibration() -> Iterator[list[object]]:
    corel, scenes = data_folder() / "corel5k", data_folder() / "scenes"
    for name, split in (
        ("Corel5k", Split.described(corel, DEFAULT_DESCRIPTORS)),
        ("Corel5k, SigLIP", Split.embedded(corel, "siglip-base")),
        ("Scenes", Split.described(scenes, DEFAULT_DESCRIPTORS)),
    ):
        by_word, one_curve = [], []
        for seed in range(DRAWS):
            taught, rest = np.array_split(np.random.default_rng(seed).permutation(len(split.X)), 2)
            annotator = split.trained_on(np.sort(taught)).fit()
            by_word.append(gaps(annotator, split.trained_on(rest)))
            one_curve.append(gaps(with_one_curve(annotator), split.trained_on(rest)))
        row: list[object] = [name]
        for draws in (by_word, one_curve):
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
    # These are private. Without them, the other tables can be measured on an earlier release too.
    from kintag.data.kinds import Kind
    from kintag.data.trips import dated_trips
    from kintag.decision import learnability
    from kintag.decision.context.rules import ContextRules
    from kintag.decision.context.years import find_year_words
    from kintag.methods.auto import screening

    names = [f"word {at}" for at in range(1001)]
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
        rows, neighbours = np.arange(5000), rng.integers(photos, size=(5000, 192))
        scores = labels.take(neighbours[:, 0])
        scores = scores.with_data(scores.data.astype(float))
        truth, rejected = labels.take(rows), SparseRows.blank(*labels.shape)

        start = time.perf_counter()
        trip_of = dated_trips(captures)
        overall = learnability.word_correlations(scores, truth)
        elsewhere = learnability.correlation_on_other_trips(rows, neighbours, labels, trip_of)
        is_real = learnability.is_significant(overall, truth, len(rows))
        learnability.covers_trips(labels, trip_of)
        year_words = find_year_words(
            names, np.zeros(len(names), bool), labels, rejected, np.ones(photos, bool), captures
        )
        context = screening.context_rules(
            ContextRules.of_years(year_words),
            screening.evaluate_context(labels, captures, trip_of),
            screening.PixelCorrelations(overall * is_real, elsewhere * is_real, is_real),
            screening.are_common_nouns(names, np.full(len(names), Kind.SUBJECT, np.int8), None),
        )
        context.words_for(captures[rows], rows)
        yield [f"{photos:,}", time.perf_counter() - start, int(context.is_context_only.sum())]


def main() -> None:
    print_setting()
    wanted = sys.argv[1:] or ["archive", "trips", "calibration", "throughput", "growth"]
    if "archive" in wanted:
        print_archive()
    if "trips" in wanted:
        print_table(["", "Mean"], trips())
    if "calibration" in wanted:
        header = ["Photos", "Mean gap", "Worst word", "One curve: mean gap", "Worst word"]
        print_table(header, calibration())
    if "throughput" in wanted:
        print_table(["Model", "Photos a second", "Ratio"], throughput())
    if "growth" in wanted:
        print_table(["Photos", "Seconds", "Words given by time or place"], growth())


if __name__ == "__main__":
    main()
