"""Groups, filters and search, on a small archive with dates and places."""

from datetime import datetime

import pytest

from collection_support import packet
from review_client import Review
from review_support import draw_folder, draw_trip

LISBON, PARIS = (38.722, -9.139), (48.857, 2.352)
SPRING, NEW_YEAR, LATER, SCANS = [0, 1, 2, 3], [4, 5, 6], [7, 8], [9, 10]
BROKEN = 11


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    top = tmp_path_factory.mktemp("archive")
    draw_trip(top / "2019" / "Lisbon", range(4), datetime(2019, 5, 3, 22), LISBON)
    draw_trip(top / "2019" / "Lisbon 2", range(104, 107), datetime(2019, 12, 31, 21), PARIS)
    draw_trip(top / "2020" / "sea", range(207, 209), datetime(2020, 1, 1, 9))
    draw_folder(top / "Scans", [309, 310])
    (top / "Scans" / "broken.jpg").write_text("text")
    (top / "2019" / "Lisbon" / "IMG_0001.jpg.xmp").write_bytes(packet(flat=["sea"]))
    with Review(top, "--features", "default") as review:
        yield review.encoded()


def headings(listing):
    return [(each["title"], each["detail"], each["size"]) for each in listing["sections"]]


def test_trips_are_headed_by_dates_and_town_and_undated_photos_by_folder(review):
    listing = review.get("photos", group="trip")
    assert listing["photos"] == list(range(12))
    assert headings(listing) == [
        ("3\N{EN DASH}4 May 2019", "Lisbon, Portugal · 2019/Lisbon", 4),
        ("31 December 2019 \N{EN DASH} 1 January 2020", "Paris, France · several folders", 5),
        ("Scans", "no date", 3),
    ]
    by_folder = headings(review.get("photos", group="folder"))
    assert [size for *_, size in by_folder] == [4, 3, 2, 3]
    assert by_folder[2] == ("2020/sea", "1 January 2020", 2)


def test_grouped_candidates_stay_surest_first_within_each_group(review):
    ranked = review.get("word/candidates", word="sea", group="folder")["photos"]
    listing = review.get("word/candidates", word="sea", group_ranked="folder")
    folders = [SPRING, NEW_YEAR, LATER, SCANS]
    groups = [[photo for photo in ranked if photo in folder] for folder in folders]
    groups.sort(key=lambda group: ranked.index(group[0]))
    assert listing["photos"] == [photo for group in groups for photo in group]
    assert [size for *_, size in headings(listing)] == list(map(len, groups))


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"folder": "2019"}, SPRING + NEW_YEAR),
        ({"folder": "2019/Lisbon"}, SPRING),
        ({"date": "2019-05"}, SPRING),
        ({"date": "2020"}, LATER),
        ({"date": "none"}, [*SCANS, BROKEN]),
        ({"date": "2019", "untagged": 1}, [0, 2, 3, 4, 5, 6]),
        ({"unreadable": 1}, [BROKEN]),
        ({"new": 1}, []),
        ({"written": 1}, []),
    ],
)
def test_a_filter_narrows_the_photos_the_candidates_and_the_counts(review, conditions, expected):
    assert review.get("photos", group="trip", **conditions)["photos"] == expected
    candidates = review.get("word/candidates", word="sea", **conditions)["photos"]
    assert set(candidates) == set(expected) - {1, BROKEN}
    counts = review.get("words", **conditions)
    assert counts["overview"]["passing"] == len(expected)
    assert counts["words"][0]["confirmed"] == (1 in expected)


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("2020", "date", LATER),
        ("1987", "date", []),
        ("may 2019", "date", SPRING),
        ("2019-05-04..2019-12-31", "date", [2, 3, 4, 5, 6]),
        ("LISBON", "folder", SPRING + NEW_YEAR),
        ("2019\\Lisbon 2\\", "folder", NEW_YEAR),
        ("img_0105.JPG", "file", [5]),
        ("0310", "file", [10]),
        ("paris", "place", NEW_YEAR + LATER),
        ("Portugal", "place", SPRING),
        ("Lisbon, Portugal", "place", SPRING),
        ("sea/IMG_0208.jpg", "file", [8]),
    ],
)
def test_a_search_finds_a_date_a_folder_or_a_file_and_says_which(review, text, kind, expected):
    found = review.get("search", text=text)
    assert (found["kind"], found["photos"]) == (kind, expected)


def test_a_text_of_two_kinds_offers_the_other(review):
    found = review.get("search", text="sea")
    assert (found["kind"], found["other_kinds"], found["photos"][0]) == ("words", ["folder"], 1)
    assert review.get("search", text="sea", kind="folder")["photos"] == LATER
    assert review.request("search?text=Lis")[0] == 400


def test_a_photo_has_its_date_and_place_or_its_problem(review):
    photo = review.get("photo/2")
    assert photo["date"] == "4 May 2019"
    assert photo["place"] == "Lisbon, Portugal\n38.7220° N, 9.1390° W"
    broken = review.get(f"photo/{BROKEN}")
    assert (broken["date"], broken["place"]) == ("", "")
    assert broken["problems"] == review.get("problems")["problems"] != []


def test_a_wrong_date_or_grouping_is_refused(review):
    assert review.request("photos?date=2019-13")[0] == review.request("photos?group=x")[0] == 400


def test_a_scan_dated_by_year_or_month_is_in_no_shorter_period(tmp_path):
    draw_trip(tmp_path, [0], datetime(1965, 1, 1))  # EXIF demands a day, so scans get the first.
    draw_trip(tmp_path, [1], datetime(1975, 2, 1))
    draw_folder(tmp_path / "undated", [2])
    with Review(tmp_path, "--features", "default") as review:
        dates = [review.encoded().get(f"photo/{photo}")["date"] for photo in range(3)]
        assert dates == ["1965", "February 1975", ""]
        assert review.get("photos", date="1965..1975")["photos"] == [0, 1]
        assert review.get("photos", date="1965-07-01..1975-02-20")["photos"] == []
