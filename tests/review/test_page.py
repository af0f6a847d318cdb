"""The page of `kintag review` in a real browser, from keys to what ExifTool reads."""

import io
import random
import shutil
from datetime import datetime

import numpy as np
import pytest
from PIL import Image

from collection_support import by_id, packet, snapshot, tags
from drawings import draw
from kintag import Annotator, read_collection
from kintag.collection import existing_keywords
from review_client import Review, until
from review_support import draw_folder, draw_trip, save_dog_at_top_right

TAB, ENTER, SHIFT, ESCAPE = "\ue004", "\ue007", "\ue008", "\ue00c"
END, HOME, UP, RIGHT, DOWN = "\ue010", "\ue011", "\ue013", "\ue014", "\ue015"
MARKUP = "<img src=x onerror=alert(1)>"
QUICK = ("--features", "default")


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, review):
        self.driver.get(review.address)
        until(lambda: self.tiles() and self.read("#total") != [""])

    def read(self, selector, name="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map((it) => it[arguments[1]])"
        return self.driver.execute_script(script, selector, name)

    def tiles(self):
        """The numbers of the photos in the grid, in their order."""
        script = """return [...document.querySelectorAll(".tile")]
            .sort((a, b) => a.ariaPosInSet - b.ariaPosInSet).map((it) => +it.id.slice(6))"""
        return self.driver.execute_script(script)

    def press(self, *keys):
        for each in keys:
            self.driver.switch_to.active_element.send_keys(each)

    def cursor(self):
        [tile] = self.read(".tile.cursor", "id")
        return int(tile.removeprefix("photo-"))

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def shows(self, selector, text):
        until(lambda: any(text in each for each in self.read(selector)))
        until(lambda: self.read("body", "ariaBusy") != ["true"])

    def go_to(self, word):
        self.press("g", word + ENTER)
        self.shows("#title", word)


@pytest.fixture
def page(chromium):
    yield Page(chromium)
    chromium.get("about:blank")
    assert [each for each in chromium.get_log("browser") if each["source"] != "network"] == []


def subjects(folder):
    """The keywords in each sidecar, by the number of its photo."""
    found = {int(file.name[:4]): tags(file) for file in folder.glob("*.xmp")}
    return {
        photo: each["XMP-dc:Subject"] for photo, each in found.items() if "XMP-dc:Subject" in each
    }


def test_from_an_untagged_folder_to_sidecars_across_a_kill(page, tmp_path, need_program, run):
    need_program("exiftool")
    truth = draw_folder(folder := tmp_path / "photos", range(60))
    nights = [photo for photo, words in enumerate(truth) if "night" in words]
    # A few yeses make no sure guess of a word without a text, but for a copy of their photos.
    copied, copy = nights[-1], len(truth)
    draw(copied)[0].save(folder / f"{copy:04}.jpg", quality=80)
    options = (folder, *QUICK, "--words", "night,sea")

    with Review(*options) as review:
        page.open(review.encoded())
        assert page.read("#words bdi") == ["night", "sea"]
        page.shows("#said", "written at once into sidecars")
        page.go_to("night")
        page.press(RIGHT * (nights[0] + 1), "y")
        page.shows("#said", "Saved: “night” given to 1 photo")
        first = page.tiles()[:3]
        assert set(first) <= set(nights)  # One decision has brought others to the top.
        page.press(ESCAPE, RIGHT, SHIFT + RIGHT * 2, "y")
        page.shows("#said", "given to 3 photos")
        page.press(END)
        last = page.tiles()[-1]
        page.press("n")
        page.shows("#said", "rejected for 1 photo")
        ranking = review.get("word/candidates", word="night")
        review.process.kill()
        page.shows("#said", "kintag has stopped")
    confirmed = {photo: ["night"] for photo in [nights[0], *first]}
    assert subjects(folder) == confirmed

    with Review(*options) as review:
        page.open(review.encoded())
        assert review.get("word/candidates", word="night") == ranking
        page.go_to("night")
        page.shows("#tabs", "Confirmed 4")
        page.press("3")
        until(lambda: page.tiles() == [last])
        review.decide(more := [it for it in [*nights[::2], copied] if it != last], "night")
        confirmed |= {photo: ["night"] for photo in more}
        page.press("w", HOME)
        page.shows("#plan", "will go into sidecars")
        page.press(ENTER)
        page.shows("#said", "Saved: guesses for")
    assert set(confirmed) < set(subjects(folder)) <= {*nights, copy}

    assert run("train", folder, "-o", tmp_path / "my.kintag").status == 0
    assert {f"{photo:04}.jpg" for photo in confirmed} <= set(
        Annotator.load(tmp_path / "my.kintag").ids
    )
    assert run("undo", folder).status == 0
    assert subjects(folder) == confirmed


def test_tag_a_trip_leave_a_word_out_and_come_back_to_a_new_month(page, tmp_path):
    def keywords_in(folder):
        return [set(existing_keywords(it, confirmed=True)) for it in sorted(folder.glob("*.jpg"))]

    archive = tmp_path / "archive"
    may, june, scans = archive / "2019-05", archive / "2019-06", archive / "scans"
    draw_trip(may, range(100, 112), datetime(2019, 5, 3, 8), position=(38.722, -9.139))
    for seed, words in enumerate(draw_folder(scans, range(50))):
        (scans / f"{seed:04}.jpg.xmp").write_bytes(packet(flat=words))
    (listed := tmp_path / "words.txt").write_text("Trips|With Anna\nTrips|With Ben\n")

    with Review(archive, *QUICK, "--words", listed) as review:
        page.open(review.encoded())
        page.press("p")
        page.shows(".section .detail", "Lisbon, Portugal")
        page.click(".section button")
        page.shows("#chosen", "12 photos selected")
        page.press("t", "anna", TAB, ENTER)
        page.shows("#said", "“Trips|With Anna” given to 12 photos")
        assert keywords_in(may) == [{"Trips|With Anna"}] * 12

        page.press("w")
        left_out, other, *_ = until(lambda: page.read("#planned bdi"))
        page.click("#planned input")
        rejected = int(page.read("#planned li:nth-child(2) img", "dataset")[0]["photo"])
        page.press(DOWN, DOWN, "n")
        page.shows("#writing-said", f"“{other}” rejected for 1 photo")
        assert review.get("word/rejected", word=other)["photos"] == [rejected]
        assert not page.read(f"#planned li:has([title*='“{other}”']) [data-photo='{rejected}']")
        listed_words = set(page.read("#planned bdi"))
        page.press(ENTER)
        page.shows("#said", "Saved: guesses for")
        summaries = review.get("words")["words"]
        assert {it["word"] for it in summaries if it["written"]} == listed_words - {left_out}
        written = set().union(*keywords_in(may))
        assert left_out not in written
        page.go_to(min(written & listed_words))
        page.press(END)
        page.shows(".section .name", "Written already")
        assert page.read(".tile.cursor.written")

    draw_trip(june, range(200, 208), datetime(2019, 6, 20, 8))
    with Review(archive) as review:
        page.open(review.encoded())
        assert "With Ben" in page.read("#words bdi")
        page.press("p")
        page.shows("#only-new", "New 8")
        page.click("#only-new")
        until(lambda: page.tiles() == list(range(12, 20)))
        assert page.read(".section .name") == ["20 June 2019"]
        page.go_to(left_out)
        assert sorted(page.tiles()) == list(range(12, 20))

        before = keywords_in(may)
        page.press("w")
        page.shows("#plan", "Only the photos that pass the filters")
        page.press(ENTER)
        page.shows("#said", "Saved: guesses for")
    assert keywords_in(may) == before
    assert any(keywords_in(june))


def test_headings_search_and_the_enlarged_photo_tell_of_folders_and_dates(page, tmp_path):
    draw_trip(tmp_path / "Lisbon", range(3), datetime(2019, 5, 3, 8), position=(38.722, -9.139))
    draw_trip(tmp_path / "Work", range(3, 5), datetime(2020, 2, 1, 8))
    shutil.copy(tmp_path / "Lisbon" / "IMG_0001.jpg", tmp_path / "Work" / "copy.jpg")
    (tmp_path / "Work" / "junk.jpg").write_text("text")
    with Review(tmp_path, *QUICK, "--words", "work") as review:
        page.open(review.encoded())
        assert page.tiles() == [0, 1, 2, 3, 4, 6]
        visited = []
        for key in (RIGHT, RIGHT, RIGHT, DOWN, DOWN, UP, UP, ".", ","):
            page.press(key)
            visited.append(page.cursor())
        assert visited == [0, 1, 2, 4, 6, 3, 0, 3, 0]
        page.press(".", "h")
        page.shows("#chosen", "2 photos selected")

        page.press(ESCAPE, RIGHT * 2, ENTER)
        page.shows("#viewer-date", "3 May 2019")
        page.shows("#viewer-place", "Lisbon, Portugal")
        paths = [str(tmp_path / name) for name in ("Lisbon/IMG_0001.jpg", "Work/copy.jpg")]
        assert page.read("#viewer-path div") == paths

        page.press(ESCAPE, "/", "2020" + ENTER)
        page.shows("#about", "Searched by date. Found 2 photos.")
        page.press("/", "work" + ENTER)
        page.shows("#about", "Searched by keyword")
        page.click("#about button")
        page.shows("#about", "Searched by folder name. Found 4 photos.")

        page.click("#only-unreadable")
        page.shows(".tile.broken", "junk.jpg cannot be read")
        page.press(RIGHT, ENTER)
        page.shows("#viewer-problems", "junk.jpg")


def test_the_tree_folds_and_holds_few_of_10_000_words(page, tmp_path):
    draw_folder(folder := tmp_path / "photos", range(2))
    long_name = "Great-grandmother Wilhelmina Lindqvist"
    words = [f"Taxa|Genus {at // 1000}|species {at:04}" for at in range(10_000)]
    (listed := tmp_path / "words.txt").write_text("\n".join([*words, f"People|Family|{long_name}"]))
    with Review(folder, *QUICK, "--words", listed) as review:
        page.open(review.encoded())
        assert page.read("#words bdi") == ["People", "Taxa"]
        page.click("#words .row")
        page.click("#words .word:nth-child(2) .fold")
        assert page.read("#words bdi") == ["People", "Family", long_name, "Taxa"]
        assert page.read("#words .row", "scrollWidth") == page.read("#words .row", "clientWidth")
        page.click("#fold-all")
        assert page.read("#words bdi") == ["People", "Taxa"]

        page.click("#fold-all")
        page.go_to("species 9876")
        page.press("]")
        page.shows("#words [aria-current=true]", "species 9877")
        assert page.read("#above") == [
            "Taxa \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} Genus 9"
        ]
        assert len(page.read("#words .row")) < 250


def test_work_by_photo_and_take_it_back(page, workspace):
    before = snapshot(workspace)
    with Review("new", "--model", "my.kintag") as review:
        page.open(review.encoded())
        until(lambda: page.read("#tabs", "hidden") == [False])  # It opens a word by itself.
        page.press("p")
        page.shows("#title", "All photos")
        page.press(RIGHT, ENTER)
        right, wrong, *_ = until(lambda: page.read("#entries bdi"))
        assert page.read(".behind small")[0].startswith("photos/")
        page.press("y")
        page.shows("#viewer-said", f"“{right}” given to")
        page.press("n")
        page.shows("#viewer-said", f"“{wrong}” rejected for")
        page.press("t", "Rex; ball")
        assert page.read("#typing li") == ["balloon"]
        page.press(TAB, ENTER)
        page.shows("#viewer-said", "“Rex”, “balloon” given to")
        assert set(by_id(read_collection("new"))["1000.jpg"]) == {right, "Rex", "balloon"}
        page.press(RIGHT)
        page.shows("#viewer-name", "1001.jpg")

        page.driver.refresh()
        until(page.tiles)
        for step in ("“Rex”", f"“{wrong}”", f"“{right}”"):
            page.press("u")
            page.shows("#said", f"Took back: {step}")
    assert snapshot(workspace) == before


def test_search_and_likeness_lead_to_a_new_word_for_many(page, workspace):
    truth = read_collection("new.csv").keywords
    with Review("new", "--model", "my.kintag") as review:
        page.open(review.encoded())
        page.press("/", "night OR sunset NOT sea" + ENTER)
        page.shows("#title", "night OR")
        wanted = ["night" in it or ("sunset" in it and "sea" not in it) for it in truth]
        assert all(wanted[photo] for photo in page.tiles()[:5])
        first = page.tiles()[0]
        page.press(RIGHT, "s")
        page.shows("#title", f"Like {1000 + first}.jpg")
        alike = page.tiles()[:3]
        assert alike[0] == first
        assert truth[alike[1]][0] == truth[first][0]
        page.press(RIGHT * 3, "a", "t", "Evening walk" + ENTER)
        page.shows("#words", "Evening walk")
        page.press("/", "unicorn" + ENTER)
        page.shows("#said", "no photo has the word 'unicorn'")
    assert by_id(read_collection("new")) == {f"{1000 + it}.jpg": ["Evening walk"] for it in alike}


def test_names_stay_text_and_a_refusal_is_shown(page, tmp_path):
    draw_folder(tmp_path, range(2))
    (tmp_path / "0000.jpg").rename(odd := tmp_path / f"{MARKUP}.jpg")
    (sidecar := tmp_path / f"{odd.name}.xmp").write_bytes(packet(flat=["&lt;b&gt;x"]))
    sidecar.chmod(0o444)
    with Review(tmp_path, *QUICK, "--words", MARKUP) as review:
        page.open(review.encoded())
        assert page.read("#words bdi") == ["<b>x", MARKUP]
        page.go_to(MARKUP)
        page.press(END, ENTER)
        page.shows("#viewer-name", odd.name)
        page.shows("#entries", "<b>x")
        page.press(ESCAPE, "y")
        page.shows("#said", "Nothing was saved: ")
        assert not page.read("dialog[open]")
        page.click("#troubles")
        page.shows("#problems li", f"{sidecar.name} is read-only")
        assert not page.read("img[src=x], bdi b")


def test_a_replaced_photo_is_shown_anew_and_not_judged_unseen(page, tmp_path):
    draw_folder(tmp_path, range(1))
    with Review(tmp_path, *QUICK, "--words", "sea") as review:
        page.open(review.encoded())
        page.go_to("sea")
        until(lambda: page.read(".tile img", "naturalWidth") == [192])
        Image.new("RGB", (16, 12)).save(tmp_path / "0000.jpg")
        page.press(RIGHT, "y")
        page.shows("#said", "has been replaced")
        until(lambda: page.read(".tile img", "naturalWidth") == [16])
        assert not list(tmp_path.glob("*.xmp"))
        page.press("y")
        page.shows("#said", "given to 1 photo")

        draw_folder(tmp_path, range(1))
        page.driver.refresh()  # The browser's cache must not bring the last picture back.
        until(lambda: page.read(".tile img", "naturalWidth") == [192])


def test_only_the_thumbnails_near_the_screen_are_held(page, tmp_path):
    draw_folder(tmp_path, range(1))
    jpeg = (tmp_path / "0000.jpg").read_bytes()
    for number in range(1, 1500):  # Exact copies would be one tile.
        (tmp_path / f"{number:04}.jpg").write_bytes(jpeg + bytes(number))
    with Review(tmp_path, *QUICK) as review:
        page.open(review)
        assert page.tiles()[0] == 0
        page.press(END)
        until(lambda: page.tiles()[-1] == 1499)
        until(lambda: set(page.read(".tile img", "naturalWidth")) == {192})
        assert len(page.read("img")) < 80
        fetched = page.driver.execute_script("return performance.getEntriesByType('resource')")
        assert sum("/small/" in each["name"] for each in fetched) < 160


def test_a_withheld_word_says_why_it_has_no_guesses(page, tmp_path):
    chance = random.Random(2)
    for photo, words in enumerate(draw_folder(tmp_path, range(120))):
        lucky = ["luck"] * (chance.random() < 0.3)
        (tmp_path / f"{photo:04}.jpg.xmp").write_bytes(packet(flat=words + lucky))
    with Review(tmp_path, *QUICK) as review:
        page.open(review.encoded())
        page.go_to("luck")
        page.shows("#about", "withheld, as guesses at it were no better than chance")


def test_the_enlarged_photo_shows_where_a_word_is_seen(page, tmp_path, data):
    from selenium.webdriver import ActionChains

    def point_at(selector):
        ActionChains(page.driver, 0).move_to_element(find(selector)).perform()

    def find(selector):
        return page.driver.find_element("css selector", selector)

    def is_lit():
        return find("#shade").value_of_css_property("opacity") == "1"

    def screen():
        png = io.BytesIO(find("#easel").screenshot_as_png)
        return np.asarray(Image.open(png).convert("L"), float)

    save_dog_at_top_right(data, tmp_path / "turned.jpg")
    with Review(tmp_path, "--features", "best", "--words", "dog") as review:
        page.open(review.encoded())
        page.press("p", HOME, ENTER)
        page.shows("#entries bdi", "dog")
        point_at("#entries bdi")
        until(is_lit)
        page.shows("#seen", "“dog”")
        point_at("#viewer-name")
        until(lambda: not is_lit())

        usual = page.driver.get_window_size()
        try:
            for size in ((1500, 600), (800, 900)):  # Bars beside the photo, then above and below.
                page.driver.set_window_size(*size)
                plain = screen()
                page.press("l")
                until(is_lit)
                kept = screen() / np.maximum(plain, 1)
                page.press("l")
                until(lambda: not is_lit())

                easel = np.array(plain.shape)
                photo = np.array([600, 800]) * ((easel - 48) / [600, 800]).min()
                corner = (easel - photo) / 2

                def kept_at(down, across, kept=kept, photo=photo, corner=corner):
                    return kept[tuple((corner + photo * [down, across]).astype(int))]

                assert kept_at(0.25, 0.8) > 0.9
                assert kept_at(0.98, 0.02) < 0.5
                assert kept_at(0.98, -0.02) == kept_at(1.02, 0.02) == 1
        finally:
            page.driver.set_window_size(usual["width"], usual["height"])


def test_without_siglip_the_page_does_not_offer_it(page, tmp_path):
    draw_folder(folder := tmp_path / "photos", range(2))
    with Review(folder, *QUICK) as review:
        review.encoded().decide([0], "sea")
        page.open(review)
        page.press("p", HOME, ENTER)
        page.shows("#entries bdi", "sea")
        page.press("l")
        assert page.read("#where", "hidden") == [True]
        assert page.read("#where", "ariaPressed") == ["false"]
