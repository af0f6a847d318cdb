"""A raw file with its JPEG, and exact copies, are one tile."""

import itertools
import shutil
from datetime import datetime, timedelta

import pytest
from PIL import ImageOps

from collection_support import packet, photo, snapshot
from dated_photos import exif_of
from drawings import draw
from kintag.collection import existing_keywords
from review_client import Review
from review_support import draw_folder, draw_trip

QUICK = ("--features", "default")
EXIF = 'xmlns:exif="http://ns.adobe.com/exif/1.0/"'
TAKEN = datetime(2019, 5, 3, 10, 21, 7)


def save(path, picture, taken=None):
    """Under a raw file's name, it stands for the preview, which is all that kintag reads."""
    picture.save(path, "JPEG", quality=85, exif=exif_of(taken).tobytes())


def save_unreadable_raw(path, taken):
    """As every raw file is without the extra."""
    photo(path, exif=exif_of(taken).tobytes())


def tiles(review):
    names = review.get("folder")["photos"]
    files = [review.get(f"photo/{cover}")["files"] for cover in review.get("photos")["photos"]]
    return [[names[file] for file in tile] for tile in files]


def having(folder, word):
    names = [path for path in folder.rglob("*.*") if path.suffix.lower() in (".jpg", ".nef")]
    found = [path for path in names if word in existing_keywords(path, confirmed=True)]
    return {path.relative_to(folder).as_posix() for path in found}


@pytest.mark.parametrize("target", ["xmp", "embed"])
def test_a_decision_reaches_every_file_and_is_taken_back_from_all(tmp_path, target, need_program):
    need_program("exiftool")
    draw_folder(tmp_path / "a", range(2))
    save(tmp_path / "a" / "0000.NEF", draw(0)[0])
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
    save(tmp_path / "0050.nef", draw(50)[0])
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
    save(tmp_path / "0001.nef", draw(1)[0])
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


def test_a_raw_file_and_its_namesake_are_one_tile_only_if_they_are_one_shot(tmp_path):
    other_seeds = itertools.count(200)

    def same(picture):
        return picture

    def another(_):
        return draw(next(other_seeds))[0]

    def edited(picture):
        return ImageOps.autocontrast(picture.convert("L")).crop((20, 0, 170, 110))

    typed, unset = datetime(1975, 6, 14, 12, 30), datetime(2000, 1, 1, 0, 0, 9)
    cases = {  # The raw file's time, the other's time and picture, and whether they are one shot.
        "camera": (TAKEN, TAKEN, same, True),
        "turn of the second": (TAKEN, TAKEN + timedelta(seconds=1), same, True),
        "counter wrapped on a tripod": (TAKEN, TAKEN + timedelta(days=90), same, False),
        "two cameras in one hour": (TAKEN, TAKEN + timedelta(minutes=5), another, False),
        "export without a date": (TAKEN, None, edited, True),
        "other without a date": (TAKEN, None, another, False),
        "raw without a date": (None, TAKEN, another, False),
        "neither dated": (None, None, another, False),
        "neither dated, but edited": (None, None, edited, True),
        "clocks never set": (unset, unset, another, False),
        "scans given one date": (typed, typed, another, False),
        "one scan twice": (typed, typed, same, True),
    }
    for seed, (name, (raw_time, time, change, _)) in enumerate(cases.items()):
        picture, _ = draw(seed)
        save(tmp_path / f"{name}.NEF", picture, raw_time)
        save(tmp_path / f"{name}.jpg", change(picture), time)
    with Review(tmp_path, *QUICK) as review:
        found = tiles(review.encoded())
    joined = {tile[0].rpartition(".")[0] for tile in found if len(tile) > 1}
    assert joined == {name for name, (*_, is_one_shot) in cases.items() if is_one_shot}
    assert ["export without a date.NEF", "export without a date.jpg"] in found  # It has the date.


def test_a_raw_file_that_cannot_be_read_is_paired_by_its_time_alone(tmp_path):
    for seed, (name, time) in enumerate({"a": TAKEN, "b": None}.items()):
        save_unreadable_raw(tmp_path / f"{name}.nef", time)
        save(tmp_path / f"{name}.jpg", draw(seed)[0], TAKEN)
    with Review(tmp_path, *QUICK) as review:
        assert tiles(review.encoded()) == [["a.jpg", "a.nef"], ["b.jpg"], ["b.nef"]]


def test_a_photo_finds_its_own_among_the_raw_files_of_its_name_and_folder(tmp_path):
    (tmp_path / "x").mkdir()
    for name, seed in {"a.cr2": 0, "a.dng": 1, "a.jpg": 1, "a.nef": 1, "x/a.jpg": 0}.items():
        save(tmp_path / name, draw(seed)[0].resize((190 + len(name), 128)))
    with Review(tmp_path, *QUICK) as review:
        assert tiles(review.encoded()) == [["a.cr2"], ["a.jpg", "a.dng", "a.nef"], ["x/a.jpg"]]


def test_a_pair_parts_when_a_file_is_replaced_during_a_review_or_between_two(tmp_path):
    for seed, name in enumerate("abc"):
        save(tmp_path / f"{name}.jpg", draw(seed)[0])
        save(tmp_path / f"{name}.nef", draw(seed)[0].convert("L"))
    with Review(tmp_path, *QUICK) as review:
        assert len(tiles(review.encoded())) == 3
        save(tmp_path / "a.nef", draw(7)[0])
        assert review.decide([0], "sky")["problems"] == []
        assert having(tmp_path, "sky") == {"a.jpg"}
    save(tmp_path / "b.nef", draw(8)[0])
    with Review(tmp_path, *QUICK) as review:
        assert [tile for tile in tiles(review.encoded()) if tile[1:]] == [["c.jpg", "c.nef"]]


def test_steps_on_a_raw_file_whose_sidecar_its_jpeg_reads_too(tmp_path):
    draw_folder(tmp_path, range(2))
    save(tmp_path / "0000.NEF", draw(0)[0])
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
    save(raw, draw(paired)[0])
    raw.with_suffix(".xmp").write_bytes(packet(flat=["Places|Norway"]))
    with Review(tmp_path, *QUICK) as review:
        assert not review.encoded().post("write", percent=50)["problems"]
    in_egypt = having(tmp_path, "Places|Egypt")
    assert f"IMG_{alone:04}.jpg" in in_egypt
    assert not {raw.name, f"IMG_{paired:04}.jpg"} & in_egypt


def test_a_decision_reaches_the_raw_file_while_the_folder_is_still_being_read(tmp_path):
    save(tmp_path / "a.jpg", draw(0)[0], TAKEN)
    save(tmp_path / "a.nef", draw(0)[0], TAKEN)
    for number in range(3000):
        (tmp_path / f"b{number}.jpg").hardlink_to(tmp_path / "a.jpg")
    with Review(tmp_path, *QUICK) as review:
        assert review.decide([0], "sky")["problems"] == []
    assert existing_keywords(tmp_path / "a.nef") == ["sky"]


def test_a_pair_stays_one_tile_when_the_raw_files_time_is_corrected_in_its_sidecar(tmp_path):
    corrected = TAKEN + timedelta(hours=2)
    date = f"<exif:DateTimeOriginal {EXIF}>{corrected.isoformat()}</exif:DateTimeOriginal>"
    for name, seed in {"a": 0, "b": 1}.items():
        save(tmp_path / f"{name}.nef", draw(seed)[0], TAKEN)
        (tmp_path / f"{name}.nef.xmp").write_bytes(packet(date))
        save(tmp_path / f"{name}.jpg", draw(2 * seed)[0], corrected)
    with Review(tmp_path, *QUICK) as review:
        assert tiles(review.encoded()) == [["a.jpg", "a.nef"], ["b.jpg"], ["b.nef"]]
