"""How soon the review page is usable after a restart, and how fast its filters answer.

python benches/review_restart.py

The archive has 20,000 files in trips of 60, with dates and positions. They show Corel5k's 499 test
photos, so that few need encoding, and one in 40 has keywords. It is reviewed once under `best`, and
then gains a trip. For 200,000 photos it is repeated under later dates, and so is what that review
left in the cache: encoding them all would take longer than the rest.
"""

import signal
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import kintag
from browser import chromium
from harness import data_folder, print_setting, print_table
from kintag.features.cache import cache_folder
from kintag.output.writing import KeywordWriter
from kintag.review.folder import Folder
from kintag.review.last_review import LastReview, file_for
from review_client import Review, until
from trip_archive import exif_segment, with_only_exif

PHOTOS, PHOTOS_OF_A_TRIP, KEYWORDED_ONE_IN, REPEATS = 20_000, 60, 40, 10
START = datetime(1944, 3, 1)
# The archive spans less than this, and any such span has the same number of days.
YEARS_APART, HOURS_APART = 8, 2922 * 24

SHOWS_RANKED_PHOTOS = """
const tile = document.querySelector(".tile");
return tile?.querySelector(".chance").textContent && tile.querySelector("img").naturalWidth > 0;
"""

# From the click to the frame that has the new photos.
FILTER = """
const [id, value, done] = arguments;
const control = document.getElementById(id);
performance.clearResourceTimings();
const start = performance.now();
const isListing = (entry) => entry.startTime >= start && entry.name.includes("group=");
new MutationObserver((_, observer) => {
  if (!performance.getEntriesByType("resource").some(isListing)) return;
  observer.disconnect();
  requestAnimationFrame(() => done(performance.now() - start));
}).observe(document.getElementById("title"), { childList: true });
if (value === null) control.click();
else Object.assign(control, { value }).dispatchEvent(new Event("change"));
"""
FILTERS = {
    "only-folder": "1945",
    "only-date": "1946",
    "only-new": None,
    "only-untagged": None,
    "only-written": None,
}


def add_photos(top: Path, numbers: range) -> None:
    corel = kintag.read_collection(data_folder() / "corel5k" / "test.csv")
    pictures = [Path(image).read_bytes() for image in corel.images]
    towns = np.random.default_rng(0).uniform([40, 0], [52, 20], (40, 2))
    with KeywordWriter("xmp") as writer:
        for number in numbers:
            trip, hour = divmod(number, PHOTOS_OF_A_TRIP)
            start, picture = START + timedelta(days=8 * trip), number % len(pictures)
            photo = top / f"{start:%Y/%m-%d}" / f"{number:05}.jpg"
            photo.parent.mkdir(parents=True, exist_ok=True)
            exif = exif_segment(start + timedelta(hours=hour), *towns[trip % len(towns)])
            photo.write_bytes(with_only_exif(exif, pictures[picture]))
            if number % KEYWORDED_ONE_IN == 0:
                words = corel.keywords[picture]
                writer.decide(photo, dict.fromkeys(words, True), ordinary=words)


def remembered_in(top: Path) -> Path:
    return file_for(top.resolve(), cache_folder())


def repeat_archive(top: Path) -> None:
    """Copy every file under later years, and make the last review that of them all."""
    for file in sorted(top.glob("*/*/*")):
        year, day, name = file.relative_to(top).parts
        content = file.read_bytes()
        for later in range(int(year) + YEARS_APART, int(year) + YEARS_APART * REPEATS, YEARS_APART):
            (folder := top / str(later) / day).mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.replace(f"{year}:".encode(), b"%d:" % later, 1))

    last, folder = LastReview.load(remembered_in(top)), Folder(top, None, print)
    repeats, photos = range(REPEATS), len(last.names)
    starts = np.cumsum(last.likely_counts)[:-1]
    likely_photos = [
        of_word + repeat * photos
        for of_word in np.split(last.likely_photos, starts)
        for repeat in repeats
    ]
    likely_chances = [np.tile(each, REPEATS) for each in np.split(last.likely_chances, starts)]
    last._replace(
        names=folder.names,
        stamps=np.array([(status.size, status.modified) for status in folder.statuses]),
        captures=np.vstack([np.add(last.captures, [it * HOURS_APART, 0, 0]) for it in repeats]),
        digests=np.tile(last.digests, REPEATS),
        raw_of=np.arange(photos * REPEATS),
        is_new=np.tile(last.is_new, REPEATS),
        towns=[(photo + it * photos, town) for it in repeats for photo, town in last.towns],
        word_set_numbers=np.tile(last.word_set_numbers, REPEATS),
        likely_photos=np.concatenate(likely_photos),
        likely_chances=np.concatenate(likely_chances),
        likely_counts=[count * REPEATS for count in last.likely_counts],
    ).save(remembered_in(top))


def cpu_seconds_of(review: Review) -> float:
    """Linux counts them in hundredths."""
    user, system = Path(f"/proc/{review.process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / 100


def filter_times(page: Any) -> list[int]:
    """The median and the most ms to set or clear a filter, on a word and on all photos."""
    taken = []
    for key in ("}", "p"):
        page.find_element("id", "scroller").send_keys(key)
        for control, value in FILTERS.items():
            for setting in (value, value and ""):
                time.sleep(0.4)
                taken.append(page.execute_async_script(FILTER, control, setting))
    return [round(median(taken)), round(max(taken))]


def restart(
    page: Any, top: Path, photos: int, *, waits_for_loading: bool
) -> Iterator[list[object]]:
    start = time.perf_counter()

    def row(moment: str) -> list[object]:
        seconds = [f"{each:.1f}" for each in (time.perf_counter() - start, cpu_seconds_of(review))]
        return [f"{photos:,}", moment, *seconds, *filter_times(page)]

    with Review(top) as review:
        page.get(review.address)
        until(lambda: page.execute_script(SHOWS_RANKED_PHOTOS))
        yield row("Ranked photos are on the screen")
        if waits_for_loading:
            review.encoded()
            yield row("The rankings are up to date")
        page.get("about:blank")


def rows(page: Any, top: Path) -> Iterator[list[object]]:
    add_photos(top, range(PHOTOS - PHOTOS_OF_A_TRIP))
    with Review(top) as review:
        review.encoded().post("write?date=1944-03", percent=50)
        review.process.send_signal(signal.SIGINT)
        review.process.wait()
    add_photos(top, range(PHOTOS - PHOTOS_OF_A_TRIP, PHOTOS))
    yield from restart(page, top, PHOTOS, waits_for_loading=True)
    repeat_archive(top)
    yield from restart(page, top, PHOTOS * REPEATS, waits_for_loading=False)


if __name__ == "__main__":
    print_setting()
    header = ["Photos", "When", "Seconds", "kintag's CPU seconds", "A filter then, ms", "Slowest"]
    with tempfile.TemporaryDirectory() as archive, chromium() as browser:
        try:
            print_table(header, rows(browser, Path(archive)))
        finally:
            remembered_in(Path(archive)).unlink(missing_ok=True)
