"""How many keys it takes to get 90% of an archive's true keywords into its files.

python benches/review_keys.py

A script works the page in Chromium by the keyboard alone, as docs/keywording-an-archive.md says to.
It starts from an untagged `trip_archive` and a list of its subjects, and knows the truth only of
the photos on the screen. Where the labels do not say, it takes a word for wrong, and no figure
counts that pair.
"""

import math
import tempfile
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, repeat
from pathlib import Path
from typing import Any

from selenium.webdriver import Keys

from browser import chromium
from harness import data_folder, print_setting, print_table
from kintag.review.folder import Folder
from review_client import Review, until
from trip_archive import NAMES, SUBJECTS, Photo, Size, build

SIZE = Size(scenes=800, everyday=258, has_unnamed_things=True, trips=24)
WORDS = sorted([*SUBJECTS, *NAMES.values()], key=str.lower)  # As the sidebar has them.
PERCENT, RECALL = 90, 0.9
ROWS_ON_SCREEN = 4
FEW_RIGHT = 10  # On a screen with fewer, the wrong photos are in the way.

TILES = """
const tiles = [...document.querySelectorAll(".tile")];
return tiles.sort((a, b) => a.ariaPosInSet - b.ariaPosInSet).map((tile) => (
  [Number(tile.id.replace("photo-", "")), tile.offsetTop, tile.classList.contains("cursor")]
));
"""


class Screen:
    """The first rows of the grid. A heading starts a new row, so a row may be short."""

    def __init__(self, page: Any) -> None:
        tiles = page.execute_script(TILES)
        by_top = groupby(range(len(tiles)), key=lambda position: tiles[position][1])
        self.rows = [list(positions) for _, positions in by_top][:ROWS_ON_SCREEN]
        self.photos = [photo for photo, *_ in tiles[: self.rows[-1][-1] + 1]]
        self.cursor = next((at for at, (*_, is_cursor) in enumerate(tiles) if is_cursor), None)

    def keys_to_select(self, wanted: list[int]) -> list[str]:
        """One by one, or all up to the last and then the others off again: whichever is shorter."""
        start, last = self.cursor or 0, wanted[-1]
        others = [position for position in range(last, -1, -1) if position not in wanted]
        all_up_to = [*self._arrows(start, last), "a", *self._toggling(last, others)]
        showing_cursor = [Keys.RIGHT] if self.cursor is None else []
        return showing_cursor + min(self._toggling(start, wanted), all_up_to, key=len)

    def _toggling(self, start: int, positions: list[int]) -> list[str]:
        keys = []
        for position in positions:
            keys += [*self._arrows(start, position), Keys.SPACE]
            start = position
        return keys

    def _arrows(self, start: int, end: int) -> list[str]:
        """The fewest that lead from one position to another, by a breadth-first search."""
        if start >= len(self.photos):  # After a step, the rows may have become shorter.
            return [Keys.HOME, *self._arrows(0, end)]
        ways, waiting = {start: []}, [start]
        for position in waiting:
            for key, reached in self._moves_from(position).items():
                if reached not in ways and 0 <= reached < len(self.photos):
                    ways[reached] = [*ways[position], key]
                    waiting.append(reached)
        return ways[end]

    def _moves_from(self, position: int) -> dict[str, int]:
        moves = {Keys.LEFT: position - 1, Keys.RIGHT: position + 1}
        [row] = [at for at, positions in enumerate(self.rows) if position in positions]
        column = self.rows[row].index(position)
        for key, other in ((Keys.UP, row - 1), (Keys.DOWN, row + 1)):
            if 0 <= other < len(self.rows):
                moves[key] = self.rows[other][min(column, len(self.rows[other]) - 1)]
        return moves


class Archivist:
    """Counts each key that it presses."""

    def __init__(self, page: Any, photos: Sequence[Photo]) -> None:
        self.page, self.photos, self.keys = page, photos, 0
        self._word = ""

    def give_first_example(self, name: str, description: str) -> None:
        """Search for what a name looks like, and type it on the first photo that has it."""
        self._press("/", description, Keys.ENTER)
        self._wait_for("title", description)
        for key in chain([Keys.RIGHT], repeat(Keys.DOWN, len(self.photos))):
            self._press(key)
            tiles = self.page.execute_script(TILES)
            [cursor_top] = [top for _, top, is_cursor in tiles if is_cursor]
            row = [self.photos[photo].truth(name) for photo, top, _ in tiles if top == cursor_top]
            if True in row:
                self._step(Keys.RIGHT * row.index(True), "t", name, Keys.ENTER)
                return

    def open(self, word: str) -> None:
        """By `]` if it is the next word, and otherwise by its first letters."""
        if self._word and WORDS.index(word) == WORDS.index(self._word) + 1:
            self._press("]")
        else:
            starts = (word[:length].lower() for length in range(1, len(word) + 1))
            self._press("g", next(it for it in starts if _first_match(it) == word), Keys.ENTER)
        self._wait_for("title", word)
        self._word = word

    def confirm_screen(self) -> int:
        """Say yes to the right photos, and return how many they were."""
        screen = Screen(self.page)
        if right := self._having(self._word, screen):
            self._step(*screen.keys_to_select(right), "y")
        return len(right)

    def reject_screen(self) -> None:
        """Say no to the wrong photos, so that others come up."""
        screen = Screen(self.page)
        right = self._having(self._word, screen)
        if wrong := [at for at in range(len(screen.photos)) if at not in right]:
            self._step(*screen.keys_to_select(wrong), "n")

    def write(self) -> None:
        """At `PERCENT`. The slider stays where it was put."""
        self._press("w")
        slider = self.page.find_element("id", "precision")
        self._press(Keys.RIGHT * (PERCENT - int(slider.get_property("value"))))
        until(lambda: self.page.find_element("id", "planned").get_property("ariaBusy") == "false")
        if self.page.find_element("id", "confirm-write").is_enabled():
            self._step(Keys.ENTER)
        else:
            self._press(Keys.ESCAPE)

    def _having(self, word: str, screen: Screen) -> list[int]:
        return [at for at, photo in enumerate(screen.photos) if self.photos[photo].truth(word)]

    def _press(self, *keys: str) -> None:
        self.keys += sum(map(len, keys))
        self.page.switch_to.active_element.send_keys(*keys)

    def _step(self, *keys: str) -> None:
        self._press(*keys)
        until(lambda: self.page.execute_script("return document.body.ariaBusy") == "false")

    def _wait_for(self, element: str, text: str) -> None:
        until(lambda: self.page.find_element("id", element).text == text)


def _first_match(typed: str) -> str:
    return next(word for word in WORDS if word.lower().startswith(typed))


def figures(folder: Folder, photos: Sequence[Photo]) -> list[float]:
    """As read from the files: recall, precision, the number of guesses, and their precision."""
    own, guessed = [], []
    for number, photo in enumerate(photos):
        words = folder.read(number).words
        own += [photo.truth(word) for word in words.own.values()]
        guessed += [photo.truth(word) for word in words.written.values()]
    true = sum(bool(photo.truth(word)) for photo in photos for word in WORDS)
    right, wrong = own.count(True) + guessed.count(True), own.count(False) + guessed.count(False)
    judged = guessed.count(True) + guessed.count(False)
    of_guesses = guessed.count(True) / judged if judged else math.nan
    return [right / true, right / (right + wrong), judged, of_guesses]


def rounds(archivist: Archivist, folder: Folder) -> Iterator[list[object]]:
    """A screen of each word, and a write. Then more screens of the words that still have any."""

    def row(title: str) -> list[object]:
        return [title, archivist.keys, *figures(folder, archivist.photos)]

    for subject, name in NAMES.items():
        archivist.give_first_example(name, subject.rstrip("0123456789").replace("_", " "))
    for word in WORDS:
        archivist.open(word)
        archivist.confirm_screen()
    yield row("An example of each name, and a screen of each word")
    archivist.write()
    yield row(f"Write at {PERCENT}%")

    unfinished = WORDS
    while unfinished and figures(folder, archivist.photos)[0] < RECALL:
        fruitful = []
        for word in unfinished:
            archivist.open(word)
            if right := archivist.confirm_screen():
                fruitful.append(word)
            if 0 < right < FEW_RIGHT:
                archivist.reject_screen()
        archivist.write()
        yield row(f"A screen of {len(unfinished)} words, and write")
        unfinished = fruitful


if __name__ == "__main__":
    print_setting()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        archive = build(data_folder(), Path(scratch), SIZE, seed=0)
        pairs = sum(bool(photo.truth(word)) for photo in archive for word in WORDS)
        print(f"{len(archive):,} photos, {len(WORDS)} words, {pairs:,} true keywords\n")
        with Review(scratch, "--words", ",".join(SUBJECTS)) as review:
            browser.get(review.encoded().address)
            until(lambda: browser.find_element("id", "title").text)
            header = ["After", "Keys", "Recall", "Precision", "Guesses", "Their precision"]
            files = Folder(Path(scratch), None, print)
            print_table(header, rounds(Archivist(browser, archive), files))
