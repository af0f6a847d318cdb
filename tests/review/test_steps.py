"""Steps on the review page change the right photo, and can be taken back exactly."""

import os

import pytest

from collection_support import exiftool, packet, photo, snapshot, tags
from kintag import read_collection
from kintag.collection import existing_keywords
from photo_programs import put_iptc
from review_client import Review
from review_support import draw_folder

QUICK = ("--features", "default")
SCANNED = 987_654_321 * 10**9


@pytest.fixture(scope="module", params=["xmp", "embed"])
def review(request, tmp_path_factory, need_program):
    """One review for all tests, each of which uses photos of its own."""
    need_program("exiftool")
    folder = tmp_path_factory.mktemp("steps")
    draw_folder(folder, range(12))
    photos = sorted(folder.iterdir())
    exiftool("-subject=first", "-subject=last", photos[0])
    exiftool("-subject=mine", photos[1])
    photos[2].with_suffix(".jpg.xmp").write_bytes(packet(flat=["first", "last"]))
    photos.append(photo(folder / "z.png", xmp=packet(flat=["first"])))
    for path in photos:
        os.utime(path, ns=(SCANNED, SCANNED))
    with Review(folder, *QUICK, "--write", request.param) as review:
        review.folder, review.photos = folder, photos
        yield review.encoded()


def take_back(review, step):
    answer = review.post("take-back", step=step["step"])
    assert answer["problems"] == []
    return answer["photos"]


def state_of(path):
    sidecars = {file: file.read_bytes() for file in path.parent.glob(f"{path.name}.xmp")}
    return tags(path), path.stat().st_mtime_ns, sidecars


@pytest.mark.parametrize("number", [0, 2, 3, 12], ids=["inside", "sidecar", "untagged", "png"])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_taking_steps_back_restores_the_files_and_the_date(review, number, order):
    before = state_of(review.photos[number])
    steps = [review.decide([number], "first", "rejected"), review.decide([number], "Places|Oslo")]
    assert state_of(review.photos[number]) != before
    assert [take_back(review, steps[at]) for at in order] == [1, 1]
    assert state_of(review.photos[number]) == before


def test_undeciding_restores_them_too(review):
    before = state_of(review.photos[4])
    review.decide([4], "sky")
    review.decide([4], "sky", "candidates")
    assert state_of(review.photos[4]) == before


def test_taking_back_keeps_another_programs_edit_and_the_photo_wholly_keyworded(review):
    path = review.photos[1]
    review.request("small/1")
    step = review.decide([1], "mine", "rejected")
    edited = next(review.folder.glob(f"{path.name}.xmp"), path)
    exiftool("-XMP:Rating=4", edited)
    assert take_back(review, step) == 1
    assert (existing_keywords(path), tags(edited)["XMP-xmp:Rating"]) == (["mine"], 4)
    assert path not in read_collection(review.folder).partial


def test_a_word_that_another_tab_has_given_again_stays(review):
    first = review.decide([5], "sky")
    review.decide([5], "sky", "rejected")
    review.decide([5], "sky")
    assert take_back(review, first) == 0
    assert existing_keywords(review.photos[5]) == ["sky"]


def test_later_steps_that_were_taken_back_do_not_keep_a_word(review):
    steps = [review.decide([6], "sky", it) for it in ("confirmed", "rejected", "confirmed")]
    assert [take_back(review, step) for step in reversed(steps)] == [1, 1, 1]
    assert existing_keywords(review.photos[6]) == []


def test_a_decision_on_a_replaced_photo_is_refused(review):
    first, second = review.photos[7:9]
    shown = [review.request(f"small/{number}")[1] for number in (7, 8)]
    earlier = review.decide([8], "sea")
    spare = first.rename(review.folder / "spare")
    second.rename(first)
    spare.rename(second)
    before = snapshot(review.folder)

    assert "replaced" in review.decide([7], "sky")["problems"][0]
    assert "replaced" in review.post("take-back", step=earlier["step"])["problems"][0]
    assert [review.request(f"small/{number}")[1] for number in (8, 7)] == shown
    decision = {"photos": [7], "words": ["sky"], "verdict": "confirmed"}
    assert "replaced" in review.post("decide", **decision, revisions={})["problems"][0]
    assert snapshot(review.folder) == before

    revisions = review.get("status")["revisions"]
    assert revisions == {"7": 1, "8": 1}
    assert review.post("decide", **decision, revisions=revisions)["photos"] == 1


def test_saving_a_photos_metadata_does_not_replace_it(review):
    review.request("small/9")
    exiftool("-XMP:Rating=2", review.photos[9])
    assert review.decide([9], "sky")["problems"] == []


def test_links_out_of_the_folder_are_neither_read_nor_written(tmp_path):
    draw_folder(folder := tmp_path / "photos", range(5))
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.xmp").write_bytes(packet(flat=["private"]))
    (outside / "a.txt").write_text("private")
    links = {"0000.jpg.xmp": "a.xmp", "0001.xmp": "a.xmp", "0002.txt": "a.txt"}
    for name, target in links.items():
        (folder / name).symlink_to(outside / target)
    before = snapshot(outside)
    with Review(folder, *QUICK) as review:
        assert review.encoded().get("words")["words"] == []
        assert review.get("status")["problem_count"] == 3
        (folder / "0003.jpg.xmp").symlink_to(outside / "absent.xmp")
        (folder / "0004.jpg.xmp").symlink_to(outside / "a.xmp")
        step = review.decide(range(5), "sky")
        assert ["leads out of the folder" in problem for problem in step["problems"]] == [True] * 3
        assert review.get("word/confirmed", word="sky")["photos"] == [1, 2]
    assert snapshot(outside) == before


def test_words_in_a_guessed_encoding_are_offered_only_once_it_is_named(tmp_path):
    draw_folder(folder := tmp_path / "photos", range(3))
    put_iptc(path := folder / "0000.jpg", ["####", "boat"])
    undeclared = path.read_bytes().replace(b"\x1b%G", b"\0\0\0")
    path.write_bytes(undeclared.replace(b"####", "moře".encode("cp1250")))
    (folder / "0001.txt").write_bytes("řeka, boat".encode("cp1250"))
    with Review(folder, *QUICK) as review:
        assert [each["word"] for each in review.encoded().get("words")["words"]] == ["boat"]
        problems = review.get("status")["problems"]
        assert ["pass --encoding" in problem for problem in problems] == [True, True]
    with Review(folder, *QUICK, "--encoding", "cp1250") as review:
        offered = [each["word"] for each in review.encoded().get("words")["words"]]
        assert offered == ["boat", "moře", "řeka"]

    (folder / ".kintag.json").unlink()  # Or the encoding would be remembered.
    (listed := tmp_path / "words.txt").write_bytes("boat\nmoře\n".encode("cp1250"))
    with Review(folder, *QUICK, "--words", listed) as review:
        [problem] = review.encoded().decide([2], "moøe")["problems"]
        assert "again with --encoding" in problem
        assert review.decide([2], "boat")["problems"] == []
    assert ["moøe" in sidecar.read_text("utf-8") for sidecar in folder.glob("*.xmp")] == [False]
