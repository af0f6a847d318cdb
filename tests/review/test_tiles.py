"""A raw file with its JPEG, and exact copies, are one tile."""

import shutil
from datetime import datetime

import numpy as np
import pytest

from collection_support import packet, photo, snapshot
from drawings import draw
from kintag.collection import existing_keywords
from kintag.review.tiles import Tiles, namesakes_of_raws, same_shot
from review_client import Review
from review_support import draw_folder, draw_trip

QUICK = ("--features", "default")


def having(folder, word):
    names = [path for path in folder.rglob("*.*") if path.suffix.lower() in (".jpg", ".nef")]
    found = [path for path in names if word in existing_keywords(path, confirmed=True)]
    return {path.relative_to(folder).as_posix() for path in found}


@pytest.mark.parametrize("target", ["xmp", "embed"])
def test_a_decision_reaches_every_file_and_is_taken_back_from_all(tmp_path, target, need_program):
    need_program("exiftool")
    draw_folder(tmp_path / "a", range(2))
    photo(tmp_path / "a" / "0000.NEF")
    shutil.copytree(tmp_path / "a", tmp_path / "backup")
    tile = {"a/0000.NEF", "a/0000.jpg", "backup/0000.NEF", "backup/0000.jpg"}
    with Review(tmp_path, *QUICK, "--write", target) as review:
        names = review.encoded().get("folder")["photos"]
        covers = review.get("photos")["photos"]
        assert [names[cover] for cover in covers] == ["a/0000.jpg", "a/0001.jpg"]
        assert {names[file] for file in review.get(f"photo/{covers[0]}")["files"]} == tile
        assert review.get("photos", folder="backup")["photos"] == covers

        step = review.decide([names.index("backup/0000.NEF")], "sky")
        assert (step["photos"], step["problems"]) == (1, [])
        assert having(tmp_path, "sky") == tile
        assert review.get("word/candidates", word="sky")["photos"] == covers[1:]
        assert review.get("words")["words"][0]["confirmed"] == 1
        review.post("take-back", step=step["step"])
        assert having(tmp_path, "sky") == set()
        review.decide(covers, "sea")
    with Review(tmp_path) as review:  # Their keywords have not made them differ.
        assert review.encoded().get("word/confirmed", word="sea")["photos"] == covers


def test_guesses_reach_every_file_and_a_later_copy(tmp_path):
    truth = draw_folder(tmp_path, range(51))
    for number in range(50):
        (tmp_path / f"{number:04}.jpg.xmp").write_bytes(packet(flat=truth[number]))
    photo(tmp_path / "0050.nef")
    word, files = truth[50][0], {"0050.jpg", "0050.nef"}
    for copy in ("copy.jpg", "later copy.jpg"):
        shutil.copy(tmp_path / "0050.jpg", tmp_path / copy)
        files.add(copy)
        with Review(tmp_path, *QUICK) as review:
            assert not review.encoded().post("write", percent=50)["problems"]
        assert files <= having(tmp_path, word)


def test_one_picture_under_two_dates_is_two_tiles(tmp_path):
    for year in (2019, 2020):
        draw_trip(tmp_path / str(year), [0], datetime(year, 5, 3))
    with Review(tmp_path, *QUICK) as review:
        assert review.encoded().get("photos")["photos"] == [0, 1]


def test_a_decision_reaches_no_file_that_has_been_replaced(tmp_path):
    draw_folder(tmp_path, range(2))
    shutil.copy(tmp_path / "0000.jpg", tmp_path / "copy.jpg")
    photo(tmp_path / "0001.nef")
    with Review(tmp_path, *QUICK) as review:
        assert review.encoded().get("photos")["photos"] == [0, 1]
        draw(7)[0].save(tmp_path / "copy.jpg")
        assert review.decide([0], "sky")["problems"] == []
        assert having(tmp_path, "sky") == {"0000.jpg"}
        assert review.get("photos")["photos"] == [0, 1, 3]

        draw(8)[0].save(tmp_path / "0001.jpg")
        before = snapshot(tmp_path)
        assert "replaced" in review.decide([1], "sky")["problems"][0]
        assert snapshot(tmp_path) == before


def test_namesakes_are_one_shot_only_with_a_raw_file_of_their_folder_and_hour():
    names = ["a.CR3", "a.jpg", "b.jpg", "b.png", "c.cr3", "c.jpg", "d.cr3", "d.jpg", "x/a.jpg"]
    hours = np.array([5, 5, 5, 5, 5, 900, np.nan, 5, 5])
    is_raw = np.array([name.lower().endswith("cr3") for name in names])
    shots = same_shot(namesakes_of_raws(names, is_raw), hours)
    tiles = Tiles.joining([shots], np.argsort(is_raw, kind="stable"))
    assert tiles.cover_of.tolist() == [1, 1, 2, 3, 4, 5, 7, 7, 8]


def test_steps_on_a_raw_file_whose_sidecar_its_jpeg_reads_too(tmp_path):
    draw_folder(tmp_path, range(2))
    photo(tmp_path / "0000.NEF")
    (tmp_path / "0000.xmp").write_bytes(packet(flat=["sea", "boat"]))
    before = (tmp_path / "0000.xmp").read_bytes()
    with Review(tmp_path, *QUICK) as review:
        [cover, _] = review.encoded().get("photos")["photos"]

        def tabs(word):
            return [
                review.get(f"word/{it}", word=word)["photos"] for it in ("confirmed", "rejected")
            ]

        for word, verdict, wanted in [
            ("sky", "confirmed", [[cover], []]),
            ("sky", "rejected", [[], [cover]]),
            ("sea", "rejected", [[], [cover]]),
            ("sea", "candidates", [[], []]),
        ]:
            earlier = tabs(word)
            step = review.decide([cover], word, verdict)
            assert (step["problems"], tabs(word)) == ([], wanted), (word, verdict)
            undone = review.post("take-back", step=step["step"])
            assert (undone["problems"], tabs(word)) == ([], earlier), (word, verdict)
            assert list(tmp_path.glob("*.xmp")) == [tmp_path / "0000.xmp"]
            assert (tmp_path / "0000.xmp").read_bytes() == before


def test_a_tile_gets_no_place_that_its_raw_files_keywords_exclude(tmp_path):
    looks = {"Places|Norway": "sea", "Places|Egypt": "night"}
    places = {seed: [it for it in looks if looks[it] in draw(seed)[1]] for seed in range(160)}
    seeds = [seed for seed in places if len(places[seed]) < 2]
    paired, alone = [seed for seed in seeds if places[seed] == ["Places|Egypt"]][:2]
    for seed in seeds:
        draw_trip(tmp_path, [seed], datetime(2019, 1 + seed % 12, 3))
        if seed not in (paired, alone):
            sidecar = tmp_path / f"IMG_{seed:04}.jpg.xmp"
            sidecar.write_bytes(packet(flat=places[seed] or ["other"]))
    raw = tmp_path / f"IMG_{paired:04}.nef"
    photo(raw)
    raw.with_suffix(".xmp").write_bytes(packet(flat=["Places|Norway"]))
    with Review(tmp_path, *QUICK) as review:
        assert not review.encoded().post("write", percent=50)["problems"]
    in_egypt = having(tmp_path, "Places|Egypt")
    assert f"IMG_{alone:04}.jpg" in in_egypt
    assert not {raw.name, f"IMG_{paired:04}.jpg"} & in_egypt
