"""Words that time and place give, and words that are withheld."""

import io
import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kintag
from dated_photos import day, shot
from drawings import draw
from kintag.errors import InputError
from metadata_support import xmp_packet
from model_support import tree_of

TOWNS = {"Bergen": (60.39, 5.32), "Lima": (-12.05, -77.04), "Suva": (-18.14, 179.99)}
TRIPS, PER_TRIP = 18, 8
MADE_UP = {*TOWNS, "2019", "2020", "2021", "wedding"}


@pytest.fixture(scope="module")
def archive():
    rng, images, keywords = np.random.default_rng(0), [], []
    for seed in range(TRIPS * PER_TRIP):
        trip, town = seed // PER_TRIP, list(TOWNS)[seed // PER_TRIP % 3]
        moment = day(trip, 9 + seed % PER_TRIP)
        images.append(shot(seed, moment, TOWNS[town]))
        keywords.append([*draw(seed)[1], town, str(moment.year), "mine"])
        keywords[-1] += ["wedding"] * (trip == 4) + ["dealt"] * (rng.random() < 0.6)
    return images, keywords, [f"{seed:03}" for seed in range(len(images))]


@pytest.fixture(scope="module")
def saved(archive, tmp_path_factory):
    path = tmp_path_factory.mktemp("context") / "model"
    kintag.Annotator().fit(*archive).save(path)
    return path


@pytest.fixture
def annotator(saved):
    return kintag.Annotator.load(saved)


def context_words(annotator, *capture, **options):
    return MADE_UP.intersection(annotator.predict([shot(999, *capture)], **options)[0])


def test_years_towns_and_events_follow_the_capture(annotator):
    assert context_words(annotator, day(4, 18), TOWNS["Lima"]) == {"2019", "Lima", "wedding"}
    assert context_words(annotator, day(4, 18)) == {"2019", "Lima", "wedding"}
    assert context_words(annotator, datetime(2021, 12, 31, 23), (-18.1, -179.98)) == {
        "2021",
        "Suva",
    }
    assert context_words(annotator, day(0), TOWNS["Lima"]) == {"2019", "Lima"}
    assert context_words(annotator, datetime(2024, 1, 1), (40.4, -3.7), top=50) == set()
    assert context_words(annotator, top=50) == set()
    opened = (Image.open(io.BytesIO(shot(999, day(9)))) for _ in range(1))
    assert annotator.predict(opened) == annotator.predict([shot(999, day(9))])


def test_visual_words_are_left_to_the_pixels(annotator):
    assert set(annotator.info()["context"]["words"]) == MADE_UP
    given = annotator.predict([shot(seed) for seed in range(500, 540)])
    assert np.mean([set(words) == set(draw(500 + at)[1]) for at, words in enumerate(given)]) > 0.75


def test_unpredictable_words_are_withheld(annotator):
    assert set(annotator.withheld) == {"dealt", "mine"} < set(annotator.words)
    assert not {"dealt", "mine"} & set(annotator.predict([shot(0)], top=50)[0])
    with pytest.raises(InputError, match="withholds the word 'dealt'"):
        annotator.search([shot(0)], "dealt")


def test_a_word_on_whole_trips_that_only_look_alike_is_withheld():
    rng = np.random.default_rng(0)
    trip = np.arange(600) // 10
    vectors = rng.normal(size=(60, 40))[trip] + rng.normal(size=(600, 40))
    vectors[:, 0] += 6 * (trip % 3 == 0)
    keywords = [[f"year {number % 2}", *["sea"] * int(number % 3 == 0)] for number in trip]
    ids = [f"{number}/{row}" for row, number in enumerate(trip)]
    assert set(kintag.Annotator().fit(vectors, keywords, ids).withheld) == {"year 0", "year 1"}


def test_a_word_for_a_season_recurs_in_later_years():
    days = [datetime(year, month, 25) for year in range(2015, 2020) for month in (3, 8, 12)]
    images = [shot(seed, days[seed // 4]) for seed in range(60)]
    keywords = [draw(seed)[1] + ["Christmas"] * (seed // 4 % 3 == 2) for seed in range(60)]
    annotator = kintag.Annotator().fit(images, keywords)
    given = annotator.predict([shot(99, datetime(2030, month, 25)) for month in (11, 12)])
    assert ["Christmas" in words for words in given] == [False, True]


def test_only_what_those_words_need_is_kept_and_add_and_remove_keep_it_so(archive):
    images, keywords, ids = archive
    keywords = [[word.replace("Bergen", "Headquarters") for word in words] for words in keywords]
    unwanted = ["20??", "Lima", "Suva"]
    annotator = kintag.Annotator(exclude=unwanted).fit(images, keywords, ids)

    def held():
        context = annotator.info()["context"]
        return context and (context["times"], context["positions"])

    assert held() == (7 * PER_TRIP, 6 * PER_TRIP)
    annotator.add([shot(700, day(30), (1.0, 1.0))], [["sea", "Lima"]])
    assert held() == (7 * PER_TRIP, 6 * PER_TRIP)
    assert context_words(annotator, day(31)) == set()
    annotator.add([shot(701, day(31), (1.0, 1.0))], [["wedding"]], ["second"])
    assert held() == (7 * PER_TRIP + 1, 6 * PER_TRIP)
    annotator.remove(ids[4 * PER_TRIP : 5 * PER_TRIP])
    assert (context_words(annotator, day(31)), context_words(annotator, day(4))) == (
        {"wedding"},
        set(),
    )
    assert annotator.remove(["second"]).info()["context"]["words"] == {
        "Headquarters": ["place", "time"]
    }
    assert not annotator.forget(["Headquarters"]).info()["context"]


def test_new_words_work_at_once_and_never_contradict_their_year(annotator):
    moment = datetime(2025, 6, 1)
    annotator.add([shot(800, moment)], [["2025", "Rome 2025", "kite"]])
    same, other = annotator.predict([shot(800, moment), shot(800, day(0))])
    assert {"2025", "Rome 2025", "kite"} <= set(same)
    assert {"2025", "Rome 2025", "kite"} & set(other) == {"kite"}


def test_a_correction_holds_against_time_and_place(annotator, archive):
    guest, passer_by, other = (shot(seed, day(4), TOWNS["Lima"]) for seed in (997, 998, 999))
    tagged = archive[0][4 * PER_TRIP]
    annotator.add([guest], [["Lima", "day"]])
    annotator.add([passer_by, tagged], [[], []], rejected=[["wedding"], ["wedding"]])
    found = annotator.predict([guest, passer_by, tagged, other], allow=MADE_UP, top=5)
    assert list(map(sorted, found)) == [
        ["Lima"],
        ["2019", "Lima"],
        ["2019", "Lima"],
        ["2019", "Lima", "wedding"],
    ]
    assert "2019" in annotator.predict([guest], known=[["Lima", "day"]])[0]


def test_merged_towns_share_their_places(annotator):
    assert context_words(annotator.rename({"Lima": "Bergen"}), None, TOWNS["Lima"]) == {"Bergen"}


def test_patsi_gives_every_word_and_keeps_no_capture(archive):
    annotator = kintag.Annotator(method="patsi").fit(*archive)
    assert not annotator.withheld
    assert not annotator.info()["context"]
    assert "mine" in annotator.predict([shot(999)])[0]


def test_the_commands_say_what_is_held_and_withheld(archive, tmp_path, run):
    table, model = tmp_path / "tagged.csv", tmp_path / "model"
    rows = ["file_name,keywords"]
    for image, words, name in zip(*archive, strict=True):
        (tmp_path / f"{name}.jpg").write_bytes(image)
        rows.append(f"{name}.jpg,{';'.join(words)}")
    table.write_text("\n".join(rows))
    for output in (run("train", table, "-o", model).out, run("info", model).out):
        assert "no better than chance: dealt, mine." in output
        assert "2021 (year), Bergen (gazetteer+time)" in output
        assert "The gazetteer has 2 places" in output
        assert "position to 11 km of 48" in output
        assert "--features best" not in output
    figures = json.loads(run("evaluate", table, "--per-word", "--json").out)["words"]
    assert figures["Lima"]["f1"] == figures["2020"]["f1"] == 1

    (tmp_path / "more.csv").write_text(f"{rows[0]}\n000.jpg,Dealt;day")
    assert "Still withheld: dealt." in run("add", model, tmp_path / "more.csv").out
    (tmp_path / "slip.csv").write_text("\n".join(rows).replace("Bergen;2019", "Bergen;2020", 1))
    doubted = run("audit", tmp_path / "slip.csv").out
    assert "wrong\t000.jpg\t2020 (0.00)\tit goes by the capture's year" in doubted

    assert "only time or place gives it" in run("train", table, "-o", model, "--no-context").out
    annotator = kintag.Annotator.load(model).add([shot(800, day(0), TOWNS["Lima"])], [["Lima"]])
    assert annotator.info()["context"] is None
    assert context_words(annotator, day(4), TOWNS["Lima"]) == set()

    table.write_text("\n".join([rows[0], *(f"{at:03}.jpg,{at % 3}" for at in range(144))]))
    assert "--features best" in run("train", table, "-o", model, "--no-context").out


def test_explain_gives_what_decides_a_word(run):
    folder = Path(__file__).parents[1] / "models" / "format-2"
    model, photo = folder / "context.kintag", folder / "100.jpg"
    annotator = kintag.Annotator.load(model)
    votes, [annotation] = annotator.explain(photo), annotator.annotate([photo])
    score = annotation.scores[annotation.keywords.index("2019")]
    assert [(vote.id, vote.weight) for vote in votes["2019"]] == [
        ("(time or place)", pytest.approx(score))
    ]
    assert not {"2020", "mine"} & set(votes)
    assert run("explain", model, photo, "--word", "mine").out.startswith("mine: withheld, as ")


def stay(first_day, town, seeds, days=3):
    """Photos of a visit, spread over its days."""
    moments = (first_day + timedelta(days * at / len(seeds)) for at in range(len(seeds)))
    return [
        shot(seed, moment, TOWNS.get(town)) for seed, moment in zip(seeds, moments, strict=True)
    ]


def visits(first_days, towns):
    images, keywords = [], []
    for trip, (first_day, town) in enumerate(zip(first_days, towns, strict=True)):
        seeds = range(12 * trip, 12 * trip + 12)
        images += stay(first_day, town, seeds)
        keywords += [[*draw(seed)[1], town] for seed in seeds]
    return images, keywords


def test_trips_end_at_long_gaps_and_never_run_for_months(tmp_path):
    offsets = [0, 1, 3, 10, 11, *range(100, 150)]
    images = [shot(seed, day(0) + timedelta(days)) for seed, days in enumerate(offsets)]
    images += [shot(100), shot(101, xmp=xmp_packet('photoshop:DateCreated="2019-01"'))]
    keywords = [["a"]] * len(images)
    kintag.Annotator("grid", "patsi", k=1).fit(images, keywords).save(tmp_path / "model")
    trips = tree_of(tmp_path / "model")["photos"]["trips"]
    assert trips.tolist() == [0, 0, 0, 1, 1, *[2] * 21, *[3] * 21, *[4] * 8, -1, -1]


def test_a_town_visited_for_days_at_a_time_is_given_on_the_next_visit():
    annotator = kintag.Annotator().fit(*visits(map(day, range(6)), [*TOWNS] * 2))
    for town, position in TOWNS.items():
        assert context_words(annotator, datetime(2024, 7, 7), position) == {town}


def test_a_town_visited_in_the_same_week_of_two_years_is_no_season():
    first_days = [datetime(year, month, 1) for month in (3, 8, 11) for year in (2019, 2020)]
    towns = ["Bergen", "Bergen", "Cairo", "Cairo", "Lima", "Lima"]  # Cairo's have no position.
    annotator = kintag.Annotator().fit(*visits(first_days, towns))
    elsewhere = [shot(999, datetime(2021, month, 2), (0.5, 0.5)) for month in (3, 8)]
    assert annotator.predict(elsewhere, allow=towns) == [[], []]


@pytest.mark.parametrize(("word", "is_subject"), [("dusk", True), ("Morocco", False)])
def test_a_subject_of_one_week_is_given_again_and_a_name_is_not(word, is_subject):
    sunsets = [seed for seed in range(400) if "sunset" in draw(seed)[1]]
    others = [seed for seed in range(120) if seed not in sunsets]
    images = stay(day(0), None, sunsets[:25], days=7)
    images += [shot(seed, day(1 + at // 10)) for at, seed in enumerate(others)]
    keywords = [[word]] * 25 + [draw(seed)[1] for seed in others]
    later = [shot(seed, datetime(2024, 1, 1)) for seed in sunsets[25:45]]
    given = [word in words for words in kintag.Annotator().fit(images, keywords).predict(later)]
    assert np.mean(given) > 0.8 if is_subject else not any(given)


@pytest.mark.parametrize("share_typed", [1.0, 0.5])
def test_a_word_typed_on_one_trip_stays_there_until_it_is_seen_elsewhere(share_typed):
    nights = [seed for seed in range(400) if "night" in draw(seed)[1]]
    trip = [nights[at] if at % 2 or share_typed == 1 else 500 + at for at in range(30)]
    images = stay(day(0), None, trip) + [shot(seed, day(1 + seed // 10)) for seed in range(200)]
    keywords = [["Carnival"] * (seed in nights) for seed in trip] + [[]] * 200
    annotator = kintag.Annotator().fit(images, keywords, partial=[True] * len(images))
    there, elsewhere = ([shot(seed, when) for seed in nights[30:60]] for when in (day(0), day(40)))
    assert annotator.predict_proba(there).mean() > (0.9 if share_typed == 1 else 0.05)
    assert not annotator.predict_proba(elsewhere).any()

    if share_typed < 1:
        annotator.add([shot(nights[60], day(50))], [["Carnival"]], partial=[True])
        assert annotator.info()["context"] is None
