"""A reviewed folder remembers its options, for the next review and for `train`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import kintag
from review_client import Review
from review_support import draw_folder

QUICK = ("--features", "cedd")
SAVED = Path(__file__).parents[1] / "settings" / "version-1.json"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Four untagged photos, in a subfolder. The word list is in the working folder above."""
    monkeypatch.chdir(tmp_path)
    draw_folder(tmp_path / "archive" / "2024", range(4))
    Path("words.txt").write_text("Nature\n\tsea\n\t\t{ocean}\nnight\n")
    return Path("archive")


def words_of_page(*arguments):
    with Review(*arguments) as review:
        return {summary["word"] for summary in all_words(review.encoded())}


def all_words(review):
    return review.get("words")["words"]


def settings_of(folder):
    return json.loads((folder / ".kintag.json").read_bytes())


def assert_train_gives_the_page(run, folder, review):
    trained = run("train", folder, "-o", "page.kintag")
    assert trained.status == 0, trained.err
    annotator = kintag.Annotator.load("page.kintag", cache=True)
    chances = annotator.predict_proba(list(kintag.find_photos(folder)))
    assert np.ptp(chances) > 0.5
    for column, word in enumerate(annotator.words):
        if not any(other.startswith(f"{word}|") for other in annotator.words):
            ranking = review.get("word/candidates", word=word)
            expected = 100 * chances[ranking["photos"], column]
            assert ranking["percents"] == pytest.approx(expected, abs=1), word
    return annotator


def test_train_gives_the_pages_model(folder, run):
    truth = draw_folder(folder / "2024", range(60))
    with Review(folder, *QUICK, "--words", "words.txt") as review:
        review.encoded()
        for photo in range(40):
            for word, typed in (("sea", "ocean"), ("night", "night")):
                review.decide([photo], typed, "confirmed" if word in truth[photo] else "rejected")
        annotator = assert_train_gives_the_page(run, folder, review)
    assert sorted(annotator.words) == ["Nature|sea", "night"]

    assert "--features cedd" in run("evaluate", folder).err
    for told in (("--features", "default"), ("--method", "patsi")):
        assert run("train", folder, "-o", "other.kintag", *told).status == 0
        assert kintag.Annotator.load("other.kintag").info() != annotator.info()
    assert settings_of(folder)["features"] == "cedd"


def test_train_gives_the_pages_model_on_real_photos(data, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    (folder := Path("archive")).mkdir()
    scenes = kintag.read_collection(data / "scenes" / "test.csv")
    for number, photo in enumerate(scenes.images[::16]):
        shutil.copy(photo, folder / f"{number:02}.jpg")
    with Review(folder, "--words", ",".join([*scenes.words, "giraffe"])) as review:
        review.encoded()
        for photo, truth in list(enumerate(scenes.keywords[::16]))[::3]:
            review.decide([photo], "sea", "confirmed" if "sea" in truth else "rejected")
            review.decide([photo], truth[0])
        assert review.post("write", percent=80)["photos"]
        assert "giraffe" in assert_train_gives_the_page(run, folder, review).words


def test_the_word_list_is_followed_and_outlives_its_file(folder):
    listed = words_of_page(folder, *QUICK, "--words", "words.txt", "--words", "Anna")
    assert listed == {"Nature", "Nature|sea", "night", "Anna"}
    Path("words.txt").write_text("night\nfog\n")
    assert words_of_page(folder) == {"night", "fog", "Anna"}

    Path("disk").mkdir()
    moved = folder.rename("disk/moved")
    assert words_of_page(moved) == {"night", "fog", "Anna"}
    assert words_of_page(moved, "--words", "boat") == {"boat"}
    assert settings_of(moved)["features"] == "cedd"
    assert words_of_page(moved, "--words", "") == set()


def test_a_subfolder_follows_the_archive_until_it_is_given_options(folder):
    words_of_page(folder, *QUICK, "--words", "fog")
    before = settings_of(folder)
    assert words_of_page(folder / "2024") == {"fog"}
    assert not (folder / "2024" / ".kintag.json").exists()
    assert words_of_page(folder / "2024", "--features", "fcth") == {"fog"}
    assert settings_of(folder / "2024") == before | {"features": "fcth"}
    assert settings_of(folder) == before


def test_a_model_is_remembered(folder, drawn, run):
    shutil.copy(drawn / "my.kintag", "my.kintag")
    assert "sea" in words_of_page(folder, "--model", "my.kintag")
    assert "sea" in words_of_page(folder)
    Path("my.kintag").unlink()
    assert "my.kintag is gone; give --model or --features" in run("review", folder).err


def test_options_that_fail_are_not_remembered(folder, run):
    assert run("review", folder, "--features", "nonsense").status == 2
    assert not (folder / ".kintag.json").exists()


def test_a_read_only_file_is_left_alone(folder, capfd):
    shutil.copy(SAVED, folder / ".kintag.json")
    (folder / ".kintag.json").chmod(0o444)
    assert words_of_page(folder, "--words", "fog") == {"fog"}
    assert "cannot remember these options" in capfd.readouterr().err
    assert (folder / ".kintag.json").read_bytes() == SAVED.read_bytes()


def test_a_file_of_version_1(folder, capfd):
    shutil.copy(SAVED, folder / ".kintag.json")
    assert words_of_page(folder) == {"Animals", "Animals|Dog", "Rex", "Père", "Zürich"}
    said = capfd.readouterr().err
    assert "5 listed words, --features cedd,fcth" in said
    assert "Père will not be written" in said
    assert (folder / ".kintag.json").read_bytes() == SAVED.read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2, "more": 1}', "upgrade kintag"),
        ('{"version": 1, "feat', "is damaged"),
        ("", "is damaged"),
        ("[" * 100_000, "is damaged"),
        ('{"features": "best"}', "no version"),
        ('{"version": 1, "feature": "best"}', "'feature' is none of its fields"),
        ('{"version": 1, "write": "txt"}', "must be xmp or embed"),
        ('{"version": 1, "lists": ["sea"]}', "must be an object"),
        ('{"version": 1, "lists": [{"words": ["sea"]}]}', "'words' has a value of the wrong type"),
        ('{"version": 1, "lists": [{"words": {"sea": 1}}]}', "must be a text"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_read_stops_the_command_and_is_kept(folder, run, text, message):
    (folder / ".kintag.json").write_text(text)
    for command in (("review", folder, *QUICK), ("train", folder, "-o", "my.kintag")):
        refused = run(*command)
        assert refused.status == 1
        assert ".kintag.json" in refused.err
        assert message in refused.err
    assert (folder / ".kintag.json").read_text() == text
