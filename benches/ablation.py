"""What each heuristic of `auto` is worth: the change in accuracy when it alone is switched off.

    python benches/ablation.py [HEURISTIC...]

Every figure is on training photos that were held out, and never on a set's test photos. A cell is
the change, in thousandths, of the mean of word_f1 and micro_f1, and then of mAP.
"""

import itertools
import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import kintag
from harness import data_folder, print_table
from kintag.decision.constants import CONSTANTS
from kintag.features.descriptors import DEFAULT_DESCRIPTORS

Figures = np.typing.NDArray[np.float64]
Keywords = list[list[str]]

PET_NAMES = ("Rex", "Bella", "Milo", "Luna", "Otto", "Pippa", "Sam", "Nora", "Felix", "Ruby")

# For each heuristic, the values of `Constants` that switch it off.
ON_WHOLE_PHOTOS: dict[str, dict[str, Any]] = {
    "Neighbours": {"vote_share": 0.0, "vote_share_penalty": 1e30, "vote_share_bonus": 0.0},
    "Discriminants": {"vote_share": 1.0, "vote_share_penalty": 1e30},
    "Tuned vote share": {"vote_share_penalty": 1e30, "vote_share_bonus": 0.0},
    "Bonus to that share": {"vote_share_bonus": 0.0},
    "Discount on unlikely votes": {"vote_discount": 0.0},
    "Testing texts on examples": {"unexplained_examples": 1.0},
    "Bolder weights for rare words": {"rare_word_power": 0.0},
    "Standardised columns": {"column_shrinkage": 1e6},
    "Tuned kernel and space weights": {"kernel_penalty": 1e9},
    "Favouring rare words": {"rarity_powers": (0.0,), "difficulty_powers": (0.0,)},
    "Shrinking those powers": {"power_shrinkage": 0.0},
    "A prior threshold with texts": {"right_per_text": 0},
}
ON_VERDICTS: dict[str, dict[str, Any]] = {
    "Anchors": {"anchor_weight": 0.0},
    "Sparing expected yeses": {"expected_share": 0.0},
    "Sparing many yeses that fit": {"always_anchored": 10**9},
    "Photos passed over": {"passed_over_weight": 0.0},
    "Heavier verdicts": {"verdict_weight": 1.0},
    "Warier weights for unlike yeses": {"least_deviation_share": 1.0},
    "Doubting the text of names": {"sure_lead": math.inf, "proving_chance": 0.0},
    "A threshold that rises": {"usual_threshold": CONSTANTS.text_threshold},
}


class Photos(NamedTuple):
    """Vectors with their true words, and the options of an annotator that takes them."""

    vectors: np.ndarray
    keywords: Keywords
    options: dict[str, Any]

    @property
    def words(self) -> list[str]:
        return sorted(set(itertools.chain(*self.keywords)))

    def truth(self, words: list[str]) -> np.ndarray:
        return np.array([np.isin(words, row) for row in self.keywords])


@cache
def photos_of(table: str, features: str) -> Photos:
    collection = kintag.read_collection(data_folder() / table)
    vectors = kintag.extract(collection.images, features, cache=True)
    named = list(DEFAULT_DESCRIPTORS) if features == "default" else features
    return Photos(vectors, collection.keywords, {"features": named, "cache": True})


@cache
def mulan(name: str) -> Photos:
    folder = data_folder() / "mulan"
    rows = kintag.read_collection(folder / f"{name}-train.arff", labels=folder / f"{name}.xml")
    return Photos(rows.vectors, rows.keywords, {})


@cache
def pets_among_everyday_photos() -> Photos:
    everyday = photos_of("everyday/coco.csv", "best")
    folders = sorted(it for it in (data_folder() / "subjects").iterdir() if it.is_dir())[6::2]
    pets = {
        photo: name
        for name, it in zip(PET_NAMES, folders, strict=False)
        for photo in it.glob("*.jpg")
    }
    others = photos_of("scenes/train.csv", "best").vectors[::3]
    vectors = [kintag.extract(sorted(pets), "best", cache=True), everyday.vectors, others]
    keywords = [[pets[photo]] for photo in sorted(pets)] + [[]] * (
        len(others) + len(everyday.vectors)
    )
    return Photos(np.vstack(vectors), keywords, everyday.options)


def figures(annotator: kintag.Annotator, photos: Photos, rows: np.ndarray) -> Figures:
    """Of the words that the photos have; any other that the annotator gives is ignored."""
    words, vectors = photos.words, photos.vectors[rows]
    known = [at for at, word in enumerate(words) if word in annotator.words]
    columns = [annotator.words.index(words[at]) for at in known]
    chances = np.zeros((len(rows), len(words)))
    chances[:, known] = annotator.predict_proba(vectors)[:, columns]
    given = [np.isin(words, row) for row in annotator.predict(vectors)]
    found = kintag.metrics.evaluate(photos.truth(words)[rows], np.array(given), chances)
    return np.array([(found["word_f1"] + found["micro_f1"]) / 2, found["mean_average_precision"]])


def from_whole_photos(photos: Photos, tagged: int, text: str, seed: int) -> Figures:
    """`text` is "listed" for a word list, "shuffled" for some misleading names, or else empty."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(photos.vectors))
    if text == "shuffled":
        half = photos.words[::2]
        names = {word: word for word in photos.words}
        names |= dict(zip(half, random.permutation(half).tolist(), strict=True))
        photos = photos._replace(keywords=[[names[it] for it in row] for row in photos.keywords])
    taught = np.sort(order[:tagged])
    annotator = kintag.Annotator(**photos.options).fit(
        photos.vectors[taught],
        [photos.keywords[row] for row in taught],
        words=photos.words if text == "listed" else (),
    )
    return figures(annotator, photos, order[tagged:][:1500])


def from_verdicts(photos: Photos, words: int, says_no: bool, seed: int) -> Figures:
    """Judge the ten surest candidates of the commonest words twice, and test on what is left."""
    names, random = photos.words, np.random.default_rng(seed)
    truth, is_shown = photos.truth(names), random.random(len(photos.vectors)) < 0.7
    is_judged, annotator = np.zeros_like(truth), kintag.Annotator(**photos.options).fit(words=names)
    for _ in range(2):
        chances = annotator.predict_proba(photos.vectors)
        for word in np.argsort(-truth.sum(axis=0))[:words]:
            is_open = is_shown & ~is_judged[:, word]
            order = np.argsort(-chances[:, annotator.words.index(names[word])] * is_open)[:10]
            is_judged[order, word] = truth[order, word] | says_no
        yeses, noes = (
            [[names[at] for at in np.flatnonzero(row)] for row in is_judged & flags]
            for flags in (truth, ~truth)
        )
        annotator.fit(
            photos.vectors, yeses, rejected=noes, partial=[True] * len(truth), words=names
        )
    return figures(annotator, photos, np.flatnonzero(~is_shown))


def from_verdicts_on_random_photos(photos: Photos, judged: int, seed: int) -> Figures:
    """Confirm every word of some photos, and say nothing of the words that they lack."""
    order = np.random.default_rng(seed).permutation(len(photos.vectors))
    yeses = [photos.keywords[row] if at < judged else [] for at, row in enumerate(order)]
    annotator = kintag.Annotator(**photos.options)
    annotator.fit(photos.vectors[order], yeses, partial=[True] * len(order), words=photos.words)
    return figures(annotator, photos, order[judged:][:1500])


def from_two_examples_of_each_pet(seed: int) -> Figures:
    photos, random = pets_among_everyday_photos(), np.random.default_rng(seed)
    truth, given = photos.truth(photos.words), [list[str]() for _ in photos.keywords]
    for word, name in enumerate(photos.words):
        for row in random.choice(np.flatnonzero(truth[:, word]), 2, replace=False):
            given[row].append(name)
    annotator = kintag.Annotator(**photos.options)
    annotator.fit(photos.vectors, given, partial=[True] * len(given), words=["dog", "cat"])
    return figures(annotator, photos, np.flatnonzero([not words for words in given]))


def from_a_word_on_unrelated_photos(seed: int) -> Figures:
    """The share of new photos that are spared it, in place of both figures."""
    photos = photos_of("corel5k/train.csv", "best")
    vectors = photos.vectors[np.random.default_rng(seed).permutation(len(photos.vectors))]
    given = [["Anna"] * (row < 58) for row in range(600)]
    annotator = kintag.Annotator(**photos.options).fit(vectors[:600], given, partial=[True] * 600)
    return np.full(2, np.mean([not words for words in annotator.predict(vectors[600:2100])]))


Case = tuple[Callable[[int], Figures], int]
"""What to run for each seed, and the number of seeds."""


def whole_photo_cases() -> dict[str, Case]:
    corel = photos_of("corel5k/train.csv", "best")
    cases = {
        "Corel5k, 100 and the list": (corel, 100, "listed", 4),
        "Corel5k, 1,000": (corel, 1000, "", 2),
        "Corel5k, 100, half the names shuffled": (corel, 100, "shuffled", 3),
        "Corel5k, descriptors": (photos_of("corel5k/train.csv", "default"), 1000, "", 2),
        "COCO, 30 and the list": (photos_of("everyday/coco.csv", "best"), 30, "listed", 5),
        "Scenes, descriptors": (photos_of("scenes/train.csv", "default"), 300, "", 4),
        "Mulan scene": (mulan("scene"), 800, "", 2),
        "Mulan emotions": (mulan("emotions"), 260, "", 5),
    }
    return {name: (partial(from_whole_photos, *it[:3]), it[3]) for name, it in cases.items()}


def verdict_cases() -> dict[str, Case]:
    corel, scenes = photos_of("corel5k/train.csv", "best"), photos_of("scenes/train.csv", "best")
    coco = photos_of("everyday/coco.csv", "best")
    return {
        "Corel5k, yes and no": (partial(from_verdicts, corel, 50, True), 1),
        "Corel5k, yeses": (partial(from_verdicts, corel, 50, False), 1),
        "Corel5k, by photo": (partial(from_verdicts_on_random_photos, corel, 200), 1),
        "COCO, yeses": (partial(from_verdicts, coco, 20, False), 4),
        "Scenes, yeses": (partial(from_verdicts, scenes, 5, False), 3),
        "Pets": (from_two_examples_of_each_pet, 4),
        "Photos spared a typed word": (from_a_word_on_unrelated_photos, 3),
    }


@contextmanager
def constants(values: dict[str, Any]) -> Iterator[None]:
    usual = {name: getattr(CONSTANTS, name) for name in values}
    vars(CONSTANTS).update(values)
    try:
        yield
    finally:
        vars(CONSTANTS).update(usual)


def rows(heuristics: dict[str, dict[str, Any]], cases: dict[str, Case]) -> Iterator[list[str]]:
    def measure() -> Figures:
        return np.array(
            [np.mean([*map(run, range(seeds))], axis=0) for run, seeds in cases.values()]
        )

    usual = measure()
    yield ["With all", *(f"{f1:.3f} / {mean_ap:.3f}" for f1, mean_ap in usual)]
    for name, values in heuristics.items():
        with constants(values):
            changes = np.rint(1000 * (measure() - usual)).astype(int)
        yield [name, *(f"{f1} / {mean_ap}" for f1, mean_ap in changes)]


def main() -> None:
    warnings.simplefilter("ignore")
    for heuristics, cases_of in (
        (ON_WHOLE_PHOTOS, whole_photo_cases),
        (ON_VERDICTS, verdict_cases),
    ):
        wanted = {
            name: it for name, it in heuristics.items() if name in (sys.argv[1:] or heuristics)
        }
        if wanted:
            cases = cases_of()
            print_table(["Without", *cases], rows(wanted, cases))


if __name__ == "__main__":
    main()
