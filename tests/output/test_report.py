"""The review page, in a real browser: from a tick to the CSV file to `kintag add`."""

import base64
import io
import re
import shutil
import time
from pathlib import Path

import pytest
from PIL import Image

from collection_support import AWKWARD, kintag, packet
from drawings import draw, draw_collection
from kintag import Annotator, read_collection
from kintag.errors import InputError
from kintag.output.report import Report
from kintag.output.review import Card, Suggestion

MARKUP = "</script><img src=x onerror=alert(1)>"
ODD_NAME = '=<b>, "x" &amp;.jpg'


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A model, three new photos, a broken one, and their report."""
    folder = tmp_path_factory.mktemp("studio") / "my #1 é"
    draw_collection(folder / "archive/tagged.csv", folder / "archive/photos", range(40))
    tagged = read_collection(folder / "archive/tagged.csv")
    keywords = [[*words, MARKUP] if "day" in words else words for words in tagged.keywords]
    Annotator().fit(tagged.images, keywords, tagged.ids).save(folder / "my.kintag")
    (folder / "new").mkdir()
    for seed, name in enumerate([ODD_NAME, "a.jpg", "b.jpg"], 100):
        draw(seed)[0].save(folder / "new" / name)
    (folder / "new/a.xmp").write_bytes(packet(flat=["Smith, John"]))
    (folder / "new/broken.jpg").write_text("text")
    run = kintag("report", "my.kintag", folder / "new", "--top", 3, cwd=folder, status=1)
    assert "broken.jpg" in run.stderr
    return folder


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        behaviour = {"behavior": "allow", "downloadPath": str(downloads)}
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)

    def open(self, path):
        self.driver.get(path.as_uri())
        self.driver.execute_script("localStorage.clear()")
        self.driver.refresh()

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def press(self, keys):
        self.driver.switch_to.active_element.send_keys(keys)

    def download(self):
        self.all("#download")[0].click()
        deadline = time.monotonic() + 120
        while not (file := self.downloads / "corrections.csv").exists() or not file.stat().st_size:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return file


@pytest.fixture
def page(chromium, tmp_path):
    (tmp_path / "Downloads").mkdir()
    yield Page(chromium, tmp_path / "Downloads")
    assert chromium.get_log("browser") == []  # No script error, and nothing blocked.


TAB, ENTER = "\ue004", "\ue007"


def test_from_tick_to_csv_to_add(studio, page, tmp_path):
    page.open(studio / "report.html")
    assert page.texts("h2") == [f"new/{name}" for name in (ODD_NAME, "a.jpg", "b.jpg")]
    assert page.texts("#failed summary") == ["Could not be read: 1"]
    assert len(page.all("img")) == 3
    assert all(image.get_property("naturalWidth") == 192 for image in page.all("img"))
    first, second = (page.texts(f"article:nth-child({at}) bdi") for at in (1, 2))
    assert MARKUP in first
    assert second[0] == "Smith, John"
    assert not page.all("#download")[0].is_enabled()

    page.all("article .words input")[0].click()
    typed = [*AWKWARD, "c\\"]
    page.press(TAB * len(first) + "; ".join(typed) + ENTER + ENTER)  # On to the second photo.
    page.press(TAB + " " + ENTER)
    page.driver.refresh()
    assert page.texts("#progress") == ["2 of 3 reviewed"]

    corrections = page.download()
    assert ";'=1+1;" in corrections.read_text("utf-8")
    expected = [first[1:] + typed, [second[0], *second[2:]]]
    assert read_collection(corrections).keywords == expected

    model = shutil.copy(studio / "my.kintag", tmp_path)
    assert "Added 2 photos" in kintag("add", model, corrections, cwd=tmp_path).stdout
    assert set(typed) <= set(Annotator.load(model).words)

    # On a later page, what was taught is the person's, and what was unticked stays so.
    kintag(
        "report", model, studio / "new" / ODD_NAME, "--top", 30, "-o", "again.html", cwd=tmp_path
    )
    page.open(tmp_path / "again.html")
    boxes = zip(page.texts("bdi"), page.all(".words input"), strict=True)
    ticked = {word: box.is_selected() for word, box in boxes}
    assert {word for word in ticked if ticked[word]} == set(expected[0])
    assert ticked[first[0]] is False


def test_under_a_filter_only_that_guess_is_judged(studio, page, tmp_path):
    photos = [studio / "new" / name for name in ("a.jpg", "b.jpg", ODD_NAME)]
    guesses = [Suggestion(word, 0.5, True, False, []) for word in ("sand", "sea", "day")]
    thumbnail = re.search(r"data:image/jpeg[^\"]+", (studio / "report.html").read_text())[0]
    report = Report(studio / "filtered.html", photos)
    with report.writing():
        for photo, own in zip(photos, [["mine"], [], []], strict=True):
            report.add(photo, Card(thumbnail, own, guesses))
        report.finish({})

    page.open(studio / "filtered.html")
    page.all("#word option[value=sea]")[0].click()
    assert page.texts("bdi") == ["mine", "sea", "sea", "sea"]
    for box in page.all(".words input")[1:3]:
        box.click()
    page.all("article:last-child .extra")[0].send_keys("day" + ENTER)
    page.driver.refresh()
    judged = read_collection(page.download())
    assert (judged.keywords, judged.untagged) == ([["mine"], ["sea", "day"]], [photos[1]])


def test_a_photo_with_every_guess_unticked_is_remembered(studio, page, tmp_path):
    model = shutil.copy(studio / "my.kintag", tmp_path)
    again = ["report", model, studio / "new/b.jpg", "--top", 2]
    kintag(*again, cwd=tmp_path)
    page.open(tmp_path / "report.html")
    for box in page.all(".words input"):
        box.click()
    assert "Noted 1 photo" in kintag("add", model, page.download(), cwd=tmp_path).stdout
    kintag(*again, cwd=tmp_path)
    page.open(tmp_path / "report.html")
    assert [box.is_selected() for box in page.all(".words input")] == [False, False]


def test_the_page_tells_no_path_and_shows_training_photos_only_if_asked(studio, page):
    text = (studio / "report.html").read_text()
    assert studio.parent.name not in text
    assert not re.search(r"https?:", text)
    assert text.count("data:image/jpeg") == 3

    kintag("report", "my.kintag", "new/a.jpg", "--neighbours", "-o", "with.html", cwd=studio)
    for name, thumbnails in [("report.html", False), ("with.html", True)]:
        page.open(studio / name)
        page.all("article summary")[0].click()
        page.driver.execute_async_script("setTimeout(arguments[0])")
        assert re.match(r"photos/\d+\.jpg \(weight ", page.texts("figcaption")[0])
        assert len(page.all("figure img")) == (len(page.all("figure")) if thumbnails else 0)


def test_a_namesake_does_not_pass_as_a_neighbour(studio, tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(40):
        shutil.copy(studio / "new/b.jpg", tmp_path / f"photos/{number:04}.jpg")
    options = ["--neighbours", "--training-folder", tmp_path, "-o", tmp_path / "r.html"]
    assert (
        "--training-folder"
        in kintag("report", "my.kintag", "new/a.jpg", *options, cwd=studio).stderr
    )
    assert (tmp_path / "r.html").read_text().count("data:image/jpeg") == 1


def test_photos_far_from_the_page_are_named_without_the_way_there(tmp_path):
    report = Report(tmp_path / "r.html", photos := [Path("/media/ann/disk/2004/a.jpg")])
    with report.writing():
        report.add(photos[0], Card("", [], []))
        report.finish({})
    assert report.photo_folder == photos[0].parent
    assert "ann/disk" not in (tmp_path / "r.html").read_text()


def test_another_file_is_not_replaced(studio, run, tmp_path):
    index = tmp_path / "index.html"
    index.write_text("<p>mine</p>")
    outcome = run("report", studio / "my.kintag", studio / "new/a.jpg", "-o", index)
    assert "is not a report" in outcome.err
    assert index.read_text() == "<p>mine</p>"


def test_too_many_photos_are_refused(tmp_path):
    with pytest.raises(InputError, match="at most 20,000"):
        Report(tmp_path / "r.html", [Path("a.jpg")] * 20_001)


def test_two_thousand_photos_are_paged_and_filtered(page, tmp_path):
    jpeg = io.BytesIO()
    Image.new("RGB", (48, 32)).save(jpeg, "JPEG")
    thumbnail = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    photos = [tmp_path / f"{number}.jpg" for number in range(2000)]
    report = Report(tmp_path / "r.html", photos)
    with report.writing():
        for number, photo in enumerate(photos):
            word = Suggestion(f"word{number % 10}", number / 2000, True, False, [])
            report.add(photo, Card(thumbnail, [], [word]))
        report.finish({})

    page.open(tmp_path / "r.html")
    assert (len(page.all("article")), page.texts("#position")) == (100, ["1 to 100 of 2000"])
    page.all("#word option[value=word3]")[0].click()
    assert page.all("h2")[0].text == "1993.jpg"  # The surest first.
    page.all("article:last-child .words input")[0].send_keys(ENTER)
    assert page.texts("#position") == ["101 to 200 of 200"]
    page.all("#accept")[0].click()
    assert len(page.download().read_text().splitlines()) == 1 + 101
    page.all("#status option[value=open]")[0].click()
    assert page.texts("#position") == ["1 to 99 of 99"]


def test_add_is_not_advised_for_a_model_that_refuses_it(workspace, run):
    assert (
        run(
            "train", "tagged.csv", "-o", "m.kintag", "--method", "mfom", "--features", "grid"
        ).status
        == 0
    )
    said = run("report", "m.kintag", "new.jpg").err
    assert "trained again" in said
    assert "kintag add" not in said
