"""Places and years: those that need no example, and those that one example teaches."""

import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

import kintag
from dated_photos import day, shot
from drawings import draw
from review_client import Review

LOUVRE, MONTMARTRE, VERSAILLES = (48.8606, 2.3376), (48.8867, 2.3431), (48.8049, 2.1204)
STRASBOURG, KEHL, TEXAS = (48.5819, 7.7510), (48.5730, 7.8160), (33.6609, -95.5555)
BISCAY, PRAIRIE, LYON = (45.5, -4.5), (42.5, -107.7), (45.7600, 4.8350)
# These two are 9 km apart, in cells that touch.
FARM, MILL = (46.7000, 2.0500), (46.7800, 2.0600)

FRANCE, GERMANY, USA = "Places|France", "Places|Germany", "Places|USA"
PARIS, OTHER_PARIS = "Places|France|Paris", "Places|USA|Texas|Paris"
LISTED = [FRANCE, GERMANY, USA, PARIS, OTHER_PARIS, "Places|France|Strasbourg", "Years|2019"]
LISTED += ["Places", "Places|USA|Texas", "Places|USA|Wyoming", "Places|The cabin"]
PHOTOS = 24


def tagged(**options):
    """Trained on subjects alone. Its photos are from the Louvre, and none says so."""
    images = [shot(seed, day(seed // 8), LOUVRE) for seed in range(PHOTOS)]
    words = options.pop("words", ())
    keywords = [draw(seed)[1] for seed in range(PHOTOS)]
    return kintag.Annotator(**options).fit(images, keywords, words=words)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("places") / "model"
    tagged(words=LISTED).save(path)
    return path


@pytest.fixture
def annotator(saved):
    return kintag.Annotator.load(saved)


def given(annotator, position, moment=None, seed=999, **options):
    """The innermost of the places and years that a photo gets."""
    [words] = annotator.predict([shot(seed, moment, position)], **options)
    words = {word for word in words if "|" in word}
    return {word for word in words if not any(other.startswith(f"{word}|") for other in words)}


def teach(annotator, seed, word, position, moment=None):
    annotator.add([shot(seed, moment or day(20), position)], [[word]], ids=[str(seed)])


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        (MONTMARTRE, {PARIS}),
        ((48.8584, 2.2945), {PARIS}),
        (VERSAILLES, {FRANCE}),
        (STRASBOURG, {"Places|France|Strasbourg"}),
        (KEHL, {GERMANY}),
        (TEXAS, {OTHER_PARIS}),
        (PRAIRIE, {"Places|USA|Wyoming"}),
        (BISCAY, set()),
        ((41.89, 12.49), set()),
        (None, set()),
    ],
)
def test_a_listed_place_is_given_by_position(annotator, position, expected):
    assert given(annotator, position) == expected
    assert given(annotator, position, top=30) == expected
    assert given(annotator, position, min_precision=0.85) == expected


def test_a_listed_year_is_given_by_date(annotator):
    assert given(annotator, None, day(1)) == {"Years|2019"}
    assert given(annotator, None, day(9)) == set()
    teach(annotator, 100, "Years|2019", None, day(2))
    assert given(annotator, None, day(1), min_precision=0.85) == {"Years|2019"}


def test_places_can_be_listed_later_and_outlast_other_changes():
    annotator = tagged()
    annotator.add([], [], words=["Places|Gone", "Places|Texas", PARIS])
    annotator.add([], [], words=[GERMANY])
    annotator.forget(["Places|Gone"])
    annotator.refit()
    assert [given(annotator, spot) for spot in (LOUVRE, KEHL)] == [{PARIS}, {GERMANY}]
    annotator.forget(["Places|Texas"])
    annotator.rename({PARIS: "Places|Lyon", GERMANY: "Places|Next door"})
    found = [given(annotator, spot) for spot in (LOUVRE, LYON, KEHL, TEXAS)]
    assert found == [set(), {"Places|Lyon"}, {"Places|Next door"}, set()]
    annotator.rename({"Places|Next door": "Places|Lyon"})
    assert given(annotator, KEHL) == given(annotator, LYON) == {"Places|Lyon"}


def test_without_context_none_is_given():
    annotator = tagged(words=LISTED, context=False)
    teach(annotator, 100, "Places|Farm", FARM)
    assert given(annotator, LOUVRE, day(1)) | given(annotator, FARM) == set()
    assert annotator.info()["context"] is None


def test_one_example_teaches_a_place_for_later_visits(annotator):
    teach(annotator, 100, "Places|Farm", FARM)
    assert given(annotator, (46.71, 2.04), day(30), min_precision=0.85) == {"Places|Farm", FRANCE}
    assert given(annotator, (47.0, 2.05), day(20)) == {FRANCE}
    assert given(annotator, None, day(20, 13)) == {"Places|Farm"}
    assert given(annotator, None, day(30)) == set()
    annotator.remove(["100"])
    assert given(annotator, FARM) == {FRANCE}


def test_a_heading_learns_no_position(annotator):
    teach(annotator, 100, "Places|Farm", FARM)
    assert annotator.info()["context"]["words"]["Places"] == []
    assert (annotator.kinds["Places|Farm"], annotator.kinds["Years|2019"]) == ("place", "time")


@pytest.mark.parametrize("word", ["Events|Fair", "People|Anna", "Places|Farm"])
def test_of_the_words_of_one_trip_only_a_place_follows_position(word):
    seeds = range(48)
    images = [shot(at, day(at // 12, 8 + at % 12), FARM if at < 12 else LYON) for at in seeds]
    keywords = [draw(at)[1] + [word] * (at < 12) for at in seeds]
    annotator = kintag.Annotator().fit(images, keywords)
    assert given(annotator, FARM, day(0)) == {word}
    assert bool(given(annotator, FARM, day(30))) == word.startswith("Places")


def test_a_supposed_place_that_other_visits_lack_is_an_event():
    images = [shot(at, day(at // 12, 8 + at % 12), FARM) for at in range(48)]
    keywords = [draw(at)[1] + ["Places|The fair"] * (at < 12) for at in range(48)]
    annotator = kintag.Annotator().fit(images, keywords)
    assert given(annotator, FARM, day(0)) == {"Places|The fair"}
    assert given(annotator, FARM, day(30)) == set()
    assert annotator.kinds["Places|The fair"] == "time"


def test_a_place_without_positions_stays_on_its_trip(annotator):
    images = [shot(100 + hour, day(20, hour)) for hour in range(8, 20)]
    annotator.add(images, [["Places|The cabin"]] * len(images))
    assert given(annotator, None, day(20)) == {"Places|The cabin"}
    assert given(annotator, None, day(30), seed=110) == set()


def test_of_two_taught_places_the_nearer_wins(annotator):
    teach(annotator, 100, "Places|Farm", FARM)
    teach(annotator, 101, "Places|Mill", MILL, day(20) + timedelta(hours=2))
    assert given(annotator, (46.73, 2.05)) == {"Places|Farm", FRANCE}
    assert given(annotator, (46.77, 2.05)) == {"Places|Mill", FRANCE}
    assert given(annotator, None, day(20, 11)) == {"Places|Farm"}


def test_taught_places_that_share_a_photo_are_given_together(annotator):
    annotator.add([shot(100, day(20), FARM)], [["Places|Farm", "Places|The valley"]])
    assert given(annotator, FARM) == {"Places|Farm", "Places|The valley", FRANCE}


def test_a_taught_place_stops_at_a_listed_border(annotator):
    teach(annotator, 100, "Places|Oma", KEHL)
    assert given(annotator, KEHL) == {"Places|Oma", GERMANY}
    assert given(annotator, STRASBOURG) == {"Places|France|Strasbourg"}


def test_examples_overrule_the_gazetteer():
    annotator = tagged(words=["Places|Paris"])
    assert given(annotator, LOUVRE) == {"Places|Paris"}
    teach(annotator, 100, "Places|Paris", TEXAS)
    assert (given(annotator, LOUVRE), given(annotator, TEXAS)) == (set(), {"Places|Paris"})


def test_one_slip_does_not_move_a_well_known_place():
    annotator = tagged(words=["Places|Toronto", "Places|Paris"])
    teach(annotator, 100, "Places|Toronto", LOUVRE)
    assert given(annotator, MONTMARTRE) == {"Places|Paris"}
    assert given(annotator, (43.65, -79.38)) == {"Places|Toronto"}


def test_an_example_nearby_extends_a_town_and_one_inside_leaves_no_position(annotator):
    teach(annotator, 100, PARIS, LOUVRE)
    assert annotator.info()["context"]["positions"] == 0
    assert given(annotator, None, day(20, 13)) == {PARIS}
    teach(annotator, 101, PARIS, VERSAILLES, day(21))
    assert given(annotator, VERSAILLES) == given(annotator, MONTMARTRE) == {PARIS}


def test_a_rejection_holds_for_its_photo_alone(annotator):
    annotator.add([shot(100, None, LOUVRE)], [[]], rejected=[[PARIS]])
    assert given(annotator, LOUVRE, seed=100) == {FRANCE}
    assert given(annotator, LOUVRE) == {PARIS}


def test_training_maps_a_tagged_place_and_teaches_an_unknown_one():
    spots = {PARIS: LOUVRE, "Places|Farm": FARM, "Places|Lyon": LYON}
    trips = [(trip, word) for trip, word in enumerate(spots) for _ in range(12)]
    images = [shot(at, day(trip), spots[word]) for at, (trip, word) in enumerate(trips)]
    keywords = [[*draw(at)[1], word] for at, (_, word) in enumerate(trips)]
    annotator = kintag.Annotator().fit(images, keywords)
    for word, position in spots.items():
        assert given(annotator, position, day(30)) == {word}
    assert given(annotator, None, day(30)) == set()
    assert annotator.info()["context"]["positions"] == 12


def test_no_photo_gets_two_countries_or_a_town_abroad(annotator):
    across_the_rhine = [(48.575, east) for east in np.linspace(7.74, 7.84, 60).tolist()]
    found = {frozenset(given(annotator, position, top=30)) for position in across_the_rhine}
    assert max(map(len, found)) == 1
    assert frozenset({GERMANY}) in found


def test_a_review_follows_verdicts_on_places(saved, tmp_path):
    for at, spot in enumerate([FARM, FARM, MILL, KEHL]):
        (tmp_path / f"{at}.jpg").write_bytes(shot(100 + at, day(20 + at), spot))

    def sure(word):
        waiting = review.encoded().get("word/candidates", word=word)
        percents = dict(zip(waiting["photos"], waiting["percents"], strict=True))
        return sorted(photo for photo in percents if percents[photo] > 85)

    with Review(tmp_path, "--model", saved, "--words", "Places|Kehl") as review:
        assert sure(GERMANY) == sure("Places|Kehl") == [3]
        review.decide([0], "Places|Farm")
        assert sure("Places|Farm") == [1, 2]
        review.decide([2], "Places|Mill")
        assert sure("Places|Farm") == [1]


def test_info_accounts_for_every_place(annotator):
    words = annotator.info()["context"]["words"]
    assert (words[PARIS], words["Years|2019"]) == (["gazetteer"], ["year"])
    assert words["Places|The cabin"] == []


def test_tagging_loads_no_gazetteer(saved, tmp_path):
    (tmp_path / "new.jpg").write_bytes(shot(0, None, MONTMARTRE))
    program = f"""
import sys, kintag
from kintag.decision.places.gazetteer import gazetteer
assert {PARIS!r} in kintag.Annotator.load(sys.argv[1]).predict([sys.argv[2]])[0]
assert gazetteer.cache_info().misses == 0 and "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, saved, tmp_path / "new.jpg"], check=True)


def test_a_place_under_a_year_keeps_to_that_year():
    annotator = tagged(words=["Trips|2019|Paris", "Trips|2021|Paris"])
    [words] = annotator.predict([shot(500, day(1), MONTMARTRE)], allow=["Trips|*"])
    assert words == ["Trips|2019|Paris"]


def test_a_mistyped_place_or_year_is_given_once_it_is_renamed():
    annotator = tagged(words=["Places|Pariss", "2018"])
    annotator.rename({"Places|Pariss": "Places|Paris", "2018": "2019"})
    [words] = annotator.predict([shot(500, day(1), MONTMARTRE)])
    assert {"Places|Paris", "2019"} <= set(words)


@pytest.mark.parametrize("context", [True, False])
@pytest.mark.parametrize(
    "names", [("Norway", "Egypt"), ("Quillford", "Zarnby"), ("Norway", "Zarnby")]
)
def test_the_pixels_give_no_two_places_that_exclude_each_other(names, context):
    """One place's photos show the sea and the other's the night. None has a position."""
    looks = {f"Places|{names[0]}": "sea", f"Places|{names[1]}": "night"}
    shown = {seed: [word for word in looks if looks[word] in draw(seed)[1]] for seed in range(400)}
    training = [seed for seed in shown if len(shown[seed]) < 2][:240]
    images = [shot(seed, day(seed % 12)) for seed in training]
    keywords = [shown[seed] or ["other"] for seed in training]
    annotator = kintag.Annotator(context=context).fit(images, keywords)

    with_both = [shot(seed) for seed in shown if len(shown[seed]) == 2]
    chances = annotator.predict_proba(with_both)[:, [annotator.words.index(word) for word in looks]]
    assert (chances.min(axis=1) > 0.05).any()
    options = {"min_score": 0.05, "allow": list(looks)}
    assert max(map(len, annotator.predict(with_both, **options))) == 1
    for words in annotator.predict(with_both, top=2):
        assert len(words) == 2
        assert "other" in words
    first_place = [list(looks)[:1]] * len(with_both)
    assert not any(annotator.predict(with_both, known=first_place, **options))

    annotator.add(with_both[:1], [list(looks)])
    if "Zarnby" in names:  # One photo has shown that they overlap.
        assert max(map(len, annotator.predict(with_both[1:], **options))) == 2


@pytest.mark.parametrize("merged", ["sea", "outdoors"])
def test_a_subject_is_not_excluded_for_being_merged_with_a_place(merged):
    vectors = np.random.default_rng(0).normal(size=(150, 2))
    places = ["Places|Zarnby", "Places|Quillow"]
    keywords = [[places[int(x > 0)], "sea" if y > 0 else "sand"] for x, y in vectors]
    annotator = kintag.Annotator().fit(vectors, keywords)
    synonyms = {places[0]: merged, "sea": merged}
    assert annotator.predict([[1, 1]], synonyms=synonyms, known=[[places[1]]]) == [[merged]]
