"""`kintag review`: what a scripted reviewer gains, and how long a decision takes.

python benches/review.py reviewer    Corel5k, answered from its true labels
python benches/review.py speed       The command itself on 20,000 photos, in Chromium
python benches/review.py growth      Learning and ranking alone, in several kinds of collection
python benches/review.py limits      Training with many rejections, and with many listed words
"""

import argparse
import csv
import itertools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import kintag
from harness import data_folder, print_setting, print_table
from kintag.features.extraction import Extracted
from kintag.features.region_store import RegionStore
from kintag.model.live import LiveModel
from kintag.model.model import Model
from kintag.review import listing
from kintag.review.catalogue import Catalogue
from kintag.review.details import words_of
from kintag.review.filters import NO_FILTER
from kintag.review.photo_words import NO_WORDS
from kintag.review.state import ReviewState
from kintag.review.write_plan import plan_writing
from review_client import Review, until
from review_limits import limits

AT_ONCE, PRECISION, DRAWS = 10, 0.85, 5
TRAINING_PHOTOS = 4500

# From the key to the new order in the grid, which is when the page stops being busy.
DECIDE = """
const [range, key, done] = arguments;
const press = (key, shiftKey) => document.activeElement.dispatchEvent(
  new KeyboardEvent("keydown", { key, shiftKey, bubbles: true }));
["Escape", "ArrowRight"].forEach((key) => press(key));
for (let more = 1; more < range; more++) press("ArrowRight", true);
const start = performance.now();
new MutationObserver((_, observer) => {
  if (document.body.ariaBusy === "true") return;
  observer.disconnect();
  requestAnimationFrame(() => done(performance.now() - start));
}).observe(document.body, { attributeFilter: ["aria-busy"] });
press(key);
"""


def corel() -> tuple[list[Path], np.ndarray, list[str], np.ndarray]:
    """The photos, their SigLIP vectors, the words and the truth. The test photos come last."""
    folder, rows = data_folder() / "corel5k", []
    for name in ("train.csv", "test.csv"):
        with (folder / name).open(encoding="utf-8") as table:
            rows += csv.DictReader(table)
    keywords = [set(filter(None, row["keywords"].split(";"))) for row in rows]
    words = sorted(set().union(*keywords))
    truth = np.array([[word in each for word in words] for each in keywords])
    vectors = np.load(folder / "siglip-base.npy").astype(np.float32)
    return [folder / row["file_name"] for row in rows], vectors, words, truth


def state_of(model: Model, vectors: np.ndarray, captures: np.ndarray | None = None) -> ReviewState:
    """As the page has it once all is encoded. A photo that the model has is named by its number."""
    photos = list(range(len(vectors)))
    names = list(map(str, photos))
    state = ReviewState(Catalogue(names, sizes=photos), {}, [])  # No two are exact copies.
    for row, name in enumerate(model.roster.ids):
        state.set_words(int(name), NO_WORDS._replace(own={it: it for it in model.words_of(row)}))
    state.predictions.start(LiveModel(model, names, os.cpu_count() or 1, is_trained_here=True))
    if captures is not None:
        state.catalogue.captures[:] = captures
    state.add_encoded(photos, Extracted(vectors, RegionStore.none(len(vectors))))
    state.predictions.set_encoded(len(vectors))
    state.predictions.live_model()
    return state


def candidates(state: ReviewState, word: str) -> np.ndarray:
    return listing.candidates(state, word, NO_FILTER.passing(state)).photos


def judge(state: ReviewState, photo: int, word: str, is_right: bool) -> None:
    words = state.index.of_photo[photo]
    if is_right:
        words = words._replace(own=words.own | {word: word}, confirmed=words.confirmed | {word})
    else:
        words = words._replace(rejected=words.rejected | {word: word})
    state.set_words(photo, words)


def micro_f1(given: np.ndarray, truth: np.ndarray) -> float:
    return 2 * (given & truth).sum() / (given.sum() + truth.sum())


def thresholds(state: ReviewState, words: list[str]) -> np.ndarray:
    """For each word, the chance above which the page's model gives it."""
    model = state.predictions.live_model().model
    least = model.decision.chances_at_threshold(len(model.vocabulary))
    return least[[model.vocabulary.require(word) for word in words]]


def by_word(
    state: ReviewState, words: list[str], truth: np.ndarray, shown: np.ndarray
) -> Iterator[None]:
    """Go round the owner's 50 commonest words, and judge each one's surest candidates."""
    for word in itertools.cycle(np.argsort(-truth[shown].sum(axis=0))[:50].tolist()):
        photos = candidates(state, words[word])
        for photo in photos[shown[photos]][:AT_ONCE].tolist():
            yield judge(state, photo, words[word], bool(truth[photo, word]))


def by_photo(
    state: ReviewState, words: list[str], truth: np.ndarray, shown: np.ndarray
) -> Iterator[None]:
    """On one photo after another, give its words, and reject the wrong guesses."""
    for photo in np.random.default_rng(0).permutation(np.flatnonzero(shown)).tolist():
        least = dict(zip(words, thresholds(state, words), strict=True))
        guessed = {it.word for it in words_of(state, photo) if (it.chance or 0) > least[it.word]}
        for word, is_right in zip(words, truth[photo].tolist(), strict=True):
            if is_right or word in guessed:
                yield judge(state, photo, word, is_right)


def reviewer() -> None:
    _, vectors, words, truth = corel()
    annotator = kintag.Annotator("siglip", cache=True)
    start, test = annotator.fit(words=words).model, np.arange(len(truth)) >= TRAINING_PHOTOS

    def figures(state: ReviewState) -> list[float]:
        annotator.fit(
            vectors,
            [each.own for each in state.index.of_photo],
            map(str, range(len(vectors))),
            words=words,
            rejected=[each.rejected for each in state.index.of_photo],
            partial=[each != NO_WORDS for each in state.index.of_photo],
        )
        trained = [[word in row for word in words] for row in annotator.predict(vectors[test])]
        chances = np.array([state.predictions.chances(word)[test] for word in words]).T
        plan = plan_writing(state, PRECISION, NO_FILTER.passing(state))
        right = [truth[guess.photo, words.index(word)] for word in plan for guess in plan[word]]
        return [
            micro_f1(chances > thresholds(state, words), truth[test]),
            micro_f1(np.array(trained), truth[test]),
            np.mean(right),
            len(right),
        ]

    def row(way: Callable[..., Iterator[None]], decisions: int) -> list[object]:
        found = []
        for draw in range(DRAWS if decisions else 1):
            state = state_of(start, vectors)
            shown = ~test & (np.random.default_rng(draw).random(len(test)) < 0.8)
            list(itertools.islice(way(state, words, truth, shown), decisions))
            found.append(figures(state))
        *shares, written = np.mean(found, axis=0).tolist()
        return [way.__name__ if decisions else "", decisions, *shares, round(written)]

    ways = [(by_word, 0), *itertools.product((by_word, by_photo), (200, 1000))]
    columns = ["micro_f1 on the page", "After train", f"Precision of guesses at {PRECISION}"]
    print_table(["Reviewer", "Decisions", *columns, "Guesses"], itertools.starmap(row, ways))


@contextmanager
def open_page(photos: int) -> Iterator[Any]:
    """The archive of `review_restart.py`, once it has been encoded."""
    from browser import chromium
    from review_restart import add_photos

    with tempfile.TemporaryDirectory() as folder, chromium() as page:
        add_photos(Path(folder), range(photos))
        with Review(folder, "--words", ",".join(corel()[2])) as review:
            page.get(review.encoded().address)
            until(lambda: not page.find_element("id", "tabs").get_property("hidden"))
            yield page


def time_decisions(page: Any) -> None:
    def row(photos: int) -> list[object]:
        taken = []
        for key in "yn" * 10:
            time.sleep(0.5)
            taken.append(page.execute_async_script(DECIDE, photos, key))
        held = len(page.find_elements("css selector", ".tile"))
        return [photos, round(median(taken)), round(max(taken)), held]

    print_table(["Photos decided", "Median ms", "Slowest ms", "Thumbnails"], map(row, (1, 10, 30)))


def speed() -> None:
    with open_page(20_000) as page:
        time_decisions(page)


def trips_of(photos: int) -> np.ndarray:
    """Captures in trips of 60 photos, three days each and two weeks apart, to 40 towns."""
    random, trip = np.random.default_rng(0), np.arange(photos) // 60
    hours = 300_000 + 14 * 24 * (trip % 500) + random.integers(72, size=photos)
    towns = random.uniform(-60, 60, (40, 2))
    return np.column_stack([hours, towns[trip % 40] + random.normal(0, 0.015, (photos, 2))])


def growth() -> None:
    """Corel5k's vectors, repeated with noise. Each decision is on a word's surest candidate."""
    _, originals, words, labels = corel()
    commonest = np.argsort(-labels.sum(axis=0))[:10].tolist()

    def row(photos: int, is_dated: bool, keyworded: int, earlier: int) -> list[object]:
        sources = np.arange(photos) % len(originals)
        vectors, truth = originals[sources], labels[sources]
        noise = np.random.default_rng(0).standard_normal(vectors.shape, np.float32)
        vectors[len(originals) :] += (0.5 * originals.std(axis=0) * noise)[len(originals) :]

        whole = np.linspace(0, TRAINING_PHOTOS - 1, keyworded, dtype=int)
        keywords = [list(itertools.compress(words, truth[at])) for at in whole]
        annotator = kintag.Annotator("siglip", cache=True)
        annotator.fit(vectors[whole], keywords, map(str, whole), words=words)
        state = state_of(annotator.model, vectors, trips_of(photos) if is_dated else None)
        list(itertools.islice(by_word(state, words, truth, np.ones(photos, bool)), earlier))

        taken = []
        for word in commonest * 10:
            photo = int(candidates(state, words[word])[0])
            wall, cpu = time.perf_counter(), time.process_time()
            judge(state, photo, words[word], bool(truth[photo, word]))
            candidates(state, words[word])
            taken.append([time.perf_counter() - wall, time.process_time() - cpu])
        times = 1000 * np.array([np.median(taken, axis=0), np.max(taken, axis=0)])
        setting = [f"{photos:,}", "yes" if is_dated else "no", f"{keyworded:,}", f"{earlier:,}"]
        return [*setting, *times.T.round().astype(int).ravel()]

    settings = [
        (20_000, False, 0, 0),
        (20_000, True, 0, 0),
        (20_000, False, 2000, 0),
        (20_000, False, 0, 1000),
        (20_000, True, 2000, 1000),
        (200_000, False, 0, 0),
    ]
    header = ["Photos", "Dated", "Keyworded", "Earlier verdicts", "Median ms", "Slowest ms"]
    print_table([*header, "Median CPU ms", "Slowest CPU ms"], itertools.starmap(row, settings))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (reviewer, speed, growth, limits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    with threadpool_limits(1, "blas"):  # As the command has it.
        print_setting()
        tables[parser.parse_args().table]()
