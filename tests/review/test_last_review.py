"""What a review leaves in the cache for the next start."""

import shutil
import signal
import stat
from contextlib import contextmanager

import pytest

from collection_support import packet
from kintag.output.writing import KeywordWriter
from review_client import Review
from review_support import draw_folder

QUICK = ("--features", "default")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def new_photos(folder, *options):
    with Review(folder, *QUICK, *options) as review:
        names = review.encoded().get("folder")["photos"]
        return [names[photo] for photo in review.get("photos", new=1)["photos"]]


@contextmanager
def before_loading(folder):
    """A review that reads no photo: it first embeds verdicts, and waits for the folder's lock."""
    with (
        KeywordWriter("xmp") as writer,
        writer.holding(folder / "0000.jpg"),
        Review(folder, "--write", "embed") as review,
    ):
        yield review


def test_a_start_shows_the_last_rankings_at_once_and_writes_nothing_from_them(
    tmp_path, cache, need_program
):
    need_program("exiftool")
    truth = draw_folder(folder := tmp_path / "photos", range(70))
    for photo in range(50):
        (folder / f"{photo:04}.jpg.xmp").write_bytes(packet(flat=truth[photo]))
    shutil.copy(folder / "0069.jpg", folder / "0069.nef")
    with (folder / "0069.nef").open("ab") as raw:
        raw.write(b"no exact copy")
    with Review(folder, *QUICK) as review:
        review.encoded().decide(review.get("word/candidates", word="night")["photos"][:1], "night")
        words, ranking = review.get("words"), review.get("word/candidates", word="night")
        review.process.send_signal(signal.SIGINT)
        assert review.process.wait(60) == 0

    with before_loading(folder) as review:
        assert review.get("words") == words
        remembered = review.get("word/candidates", word="night")["photos"]
        assert [] < remembered == ranking["photos"][: len(remembered)]
        assert review.post("write", percent=50)["photos"] == 0
        assert len(review.get("photos")["photos"]) == 70  # The raw file is still paired.
        assert review.get("status")["is_remembered"]

    (folder / f"{remembered[0]:04}.jpg").write_bytes(b"another picture")
    with before_loading(folder) as review:
        assert review.get("word/candidates", word="night")["photos"] == remembered[1:]


def test_a_word_that_has_left_the_files_leaves_the_page(tmp_path, cache):
    draw_folder(folder := tmp_path / "photos", range(3))
    for word in ("before", "after"):
        (folder / "0000.jpg.xmp").write_bytes(packet(flat=[word]))
        with Review(folder, *QUICK) as review:
            assert [each["word"] for each in review.encoded().get("words")["words"]] == [word]
    (folder / "0000.jpg.xmp").write_text("<broken")
    with Review(folder, *QUICK) as review:
        assert review.encoded().get("words")["words"] == []


def test_photos_stay_new_until_more_arrive_and_moving_makes_none_new(tmp_path, cache):
    folder = tmp_path / "photos"
    draw_folder(folder / "may", range(2))
    assert new_photos(folder) == []
    draw_folder(folder / "june", [2])
    (folder / "may").rename(folder / "spring")
    assert new_photos(folder) == ["june/0002.jpg"]
    (folder / "june").rename(folder / "summer")
    assert new_photos(folder) == ["summer/0002.jpg"]
    draw_folder(folder / "july", [3])
    assert new_photos(folder) == ["july/0003.jpg"]


def test_it_is_private_and_optional(tmp_path, cache, run):
    draw_folder(folder := tmp_path / "photos", range(2))
    new_photos(folder, "--no-cache")
    assert not cache.exists()
    new_photos(folder)
    [file] = (cache / "reviews").iterdir()
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700

    whole = file.read_bytes()
    for damaged in (
        b"",
        b"junk",
        whole[: len(whole) // 2],
        whole.replace(b"0001.jpg", b"0007.jpg"),
    ):
        file.write_bytes(damaged)
        assert new_photos(folder) == []
    assert run("cache", "clear").status == 0
    assert not file.exists()
