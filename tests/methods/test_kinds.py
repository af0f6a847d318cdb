"""Kinds of word and the keyword tree, with the real SigLIP."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import kintag
from drawings import draw
from kintag.errors import NotApplicableError
from kintag.output.writing import KeywordWriter
from review_client import Review

TREE = ["Animals", "Animals|Dog", "Animals|Cat", "Vehicles", "Vehicles|Bus"]


def best(**options):
    return kintag.Annotator("best", cache=True, **options)


@pytest.fixture(scope="module")
def voc(data):
    return kintag.read_collection(data / "everyday" / "voc.csv")


def showing(voc, word):
    return [photo for photo, words in zip(voc.images, voc.keywords, strict=True) if word in words]


def test_parents_and_texts_tell_the_kinds():
    expected = {
        "subject": ["otter", "Food|Fruit|Orange", "People|Baby", "Birds|Robin", "Places|beach"],
        "name": [
            "Hannah",
            "People|Family|Rose",
            "Pets|Dogs|Bear",
            "Personen|Jürgen",
            "School|Anna",
            "2019|Anna",
            "Animals|Cat|Molly",
        ],
        "place": [
            "Edinburgh",
            "Places|Towns|Orange",
            "Orte|Italien",
            "Places|Norway|Quillford",
            "2019|Rome",
        ],
        "time": ["2019", "Events|Ben's 18th", "Rome 2019"],
    }
    kinds = {word: kind for kind, words in expected.items() for word in words}
    assert best().fit(words=list(kinds)).kinds == kinds
    assert best().fit(words=["otter"]).add(words=list(kinds)).kinds == kinds


def test_a_word_that_hardly_reads_as_a_place_is_none():
    lens = "Canon EF 50mm f1.4 USM"
    assert best().fit(words=[lens]).kinds[lens] != "place"


def test_a_list_can_state_a_kind_for_a_word_or_a_branch(voc):
    words = {"dog": "(name)", "Rex": "(Name) a dog", "Misc": "(place)", "Misc|Barn": ""}
    annotator = best().fit(words=words)
    assert annotator.kinds == {"dog": "name", "Rex": "name", "Misc": "place", "Misc|Barn": "place"}
    later = best().fit(words=["Misc", "Misc|Barn"]).add(words={"Misc": "(place)"})
    assert set(later.kinds.values()) == {"place"}
    assert {word for words in annotator.predict(showing(voc, "dog")) for word in words} == {"Rex"}


@pytest.mark.parametrize("method", ["auto", "patsi"])
def test_no_name_place_or_creed_is_guessed_from_its_spelling(voc, method):
    annotator = best(method=method).fit(voc.images[:12], voc.keywords[:12])
    also = ["Anna", "James", "London", "India", "Muslim", "Asian woman", "grass"]
    given = {word for words in annotator.predict(voc.images[12:], also=also) for word in words}
    assert given & set(also) == {"grass"}


def test_names_and_places_change_no_subjects_chance(voc):
    others = ["Anna", "People|Tom", "Places|Switzerland", "Paris", "2019"]
    alone, among = (best().fit(words=voc.words + more) for more in ([], others))
    chances = among.predict_proba(voc.images)
    columns = [among.words.index(word) for word in alone.words]
    assert np.array_equal(chances[:, columns], alone.predict_proba(voc.images))
    assert not np.delete(chances, columns, axis=1).any()


def test_a_search_reads_even_a_place(data):
    corel = kintag.read_collection(data / "corel5k" / "test.csv")
    [first] = best().fit(words=["dog"]).search(corel.images, "Egypt", top=1)
    words = corel.keywords[corel.images.index(first.image)]
    assert {"pyramid", "sphinx", "ruins", "statue"} & set(words)


def test_examples_show_that_a_subjects_word_is_a_name(data, voc):
    dog = sorted((data / "subjects" / "dog6").glob("*.jpg"))
    annotator = best().fit(voc.images[:30], voc.keywords[:30], words=["Biscuit"])
    assert annotator.kinds["Biscuit"] == "subject"
    assert annotator.add(dog[:3], [["Biscuit"]] * 3).kinds["Biscuit"] == "name"


@pytest.mark.parametrize(
    ("case", "allowed"),
    [
        ("places-from-pixels", {"Subjects|beach", "Subjects|sea", "Subjects|mountains"}),
        ("parent-level-ignored", {"Food|Fruit|Orange"}),
    ],
)
def test_a_lightroom_list_gives_only_its_subjects(data, run, tmp_path, case, allowed):
    folder, model = data / "faults" / case, tmp_path / "model"
    trained = run("train", "--words", folder / "keywords.txt", "--features", "best", "-o", model)
    assert "places, given by a photo's position" in trained.out
    lines = run("annotate", model, folder / "new", "--format", "jsonl").out.splitlines()
    given = {word for line in lines for word in json.loads(line)["keywords"]}
    assert given
    assert given <= allowed


def test_a_parent_tells_which_meaning_a_word_has(voc):
    annotator = best().fit(words=["Birds|Crane", "Machines|Crane"])
    birds, machines = annotator.predict_proba(showing(voc, "bird")).mean(axis=0)
    assert birds > 3 * machines


def test_a_parent_is_given_only_where_no_child_is(voc):
    annotator = best().fit(words=TREE)
    dog, others = showing(voc, "dog")[0], showing(voc, "sheep") + showing(voc, "cow")
    assert annotator.predict([dog]) == [["Animals|Dog"]]
    assert "Animals" not in annotator.predict([dog], top=3)[0]
    assert annotator.predict([dog], known=[["Animals|Dog"]]) == [[]]
    assert ["Animals"] in annotator.predict(others)
    chances = dict(zip(annotator.words, annotator.predict_proba([dog])[0], strict=True))
    assert chances["Animals"] >= chances["Animals|Dog"]


def test_a_parent_is_explained_by_the_child_that_gives_it_its_chance(voc):
    annotator = best().fit(words=["Subjects", "Subjects|Dog", "Subjects|Bus"])
    explanation = annotator.explain(showing(voc, "dog")[0])
    assert explanation["Subjects"] == explanation["Subjects|Dog"] != explanation["Subjects|Bus"]


def test_a_renamed_subject_keeps_its_text_unless_it_becomes_a_place(voc):
    annotator = best().fit(words=["dog", "cat", "Bristl"])
    assert annotator.kinds["Bristl"] == "subject"
    annotator.rename({"Bristl": "Bristol", "dog": "zzz"})
    assert annotator.kinds == {"zzz": "subject", "cat": "subject", "Bristol": "place"}
    assert annotator.predict(showing(voc, "dog")[:1], top=1) == [["zzz"]]


def test_a_parent_stands_in_for_children_that_are_not_allowed(voc):
    dog = showing(voc, "dog")[:1]
    assert best().fit(words=TREE).predict(dog, allow=["Animals"]) == [["Animals"]]


def test_a_no_to_a_parent_bars_its_children(voc):
    dog = showing(voc, "dog")[:1]
    annotator = best().fit(words=TREE).add(dog, [[]], rejected=[["Animals"]])
    assert annotator.predict(dog) == [[]]
    assert annotator.search(dog, "Animals")[0].score < 0.01


def test_an_inherited_parent_goes_with_its_child(voc):
    bus, dogs = showing(voc, "bus")[:1], showing(voc, "dog")[:2]
    annotator = best().fit(words=TREE).add([*bus, *dogs], [["Animals|Dog"]] * 3)
    annotator.add(bus, [[]], rejected=[["Animals|Dog"]])
    assert annotator.info()["examples"]["Animals"] == 2
    assert annotator.rename({"Animals|Dog": "dog"}).info()["examples"]["Animals"] == 0
    assert annotator.rename({"dog": "Animals|Dog"}).info()["examples"]["Animals"] == 2
    assert "Animals" not in annotator.forget(["Animals"]).words


def test_a_list_is_not_filled_up_with_names(voc):
    annotator = best().fit(words=["dog", "cat", "People|Anna", "People|Tom"])
    assert sorted(annotator.predict(voc.images[:1], top=4)[0]) == ["cat", "dog"]


def drawn(count):
    """Their first word lies under `Scenes`, which only the first photo has by itself."""
    images, words = zip(*map(draw, range(count)), strict=True)
    return list(images), [["Scenes"]] + [[f"Scenes|{first}"] for first, *_ in words[1:]]


def test_a_child_is_an_example_of_its_parents():
    images, keywords = drawn(40)
    annotator = kintag.Annotator().fit(images[:30], keywords[:30])
    assert annotator.info()["examples"]["Scenes"] == 30
    assert annotator.add(images[30:], keywords[30:]).info()["examples"]["Scenes"] == 40
    assert annotator.add(images[1:2], [["other"]]).info()["examples"]["Scenes"] == 39
    assert kintag.Annotator(method="patsi").fit(images, keywords).info()["examples"]["Scenes"] == 1


def test_a_search_for_any_level_finds_its_children_and_confirmed_photos_first():
    images, words = map(list, zip(*map(draw, range(80)), strict=True))
    wet = [["World|Wet places|sea"] if "sea" in row else ["World|dry"] for row in words]
    row_of = {id(image): row for row, image in enumerate(images)}
    annotator = kintag.Annotator().fit(images[:60], wet[:60])
    confirmed = {at for at in range(60) if "sea" in words[at]}
    for level in ("Wet places", "world|wet places", "sea"):
        found = [row_of[id(match.image)] for match in annotator.search(images, level)]
        assert set(found[: len(confirmed)]) == confirmed
        assert "sea" in words[found[len(confirmed)]]


def test_a_parent_is_not_written_beside_its_child(tmp_path):
    draw(0)[0].save(photo := tmp_path / "a.jpg")
    with KeywordWriter("xmp") as writer:
        writer.decide(photo, {"Places|UK|Bristol": True})
        writer.decide(photo, {"Vehicles": False})
        writer.write(photo, ["Places|UK", "Animals", "Animals|Dog", "Vehicles|Bus"])
    [words] = kintag.read_collection(tmp_path, confirmed=True).keywords
    assert sorted(words) == ["Animals|Dog", "Places|UK|Bristol"]


def test_the_page_follows_the_tree(voc, tmp_path):
    for at, photo in enumerate(showing(voc, "dog")[:3] + showing(voc, "bus")[:2]):
        shutil.copy(photo, tmp_path / f"{at}.jpg")
    with Review(tmp_path, "--features", "best", "--words", ",".join([*TREE, "Anna"])) as review:
        review.encoded().decide([2], "Animals|Dog")
        words = {entry["word"]: entry for entry in review.get("words")["words"]}
        assert (words["Animals"]["confirmed"], words["Anna"]["kind"]) == (1, "name")
        assert 2 not in review.get("word/candidates", word="Animals")["photos"]
        found = review.get("search", text="animals")["photos"]
        assert (found[0], set(found[1:3])) == (2, {0, 1})
        review.post("write", percent=50)
    written = kintag.read_collection(tmp_path, confirmed=True).keywords
    assert {word for words in written for word in words} == {"Animals|Dog", "Vehicles|Bus"}


def test_without_siglip_a_list_needs_a_place_or_a_year():
    annotator = kintag.Annotator().fit(words=["Places|France|Paris", "2019", "People|Anna", "dog"])
    assert list(annotator.kinds.values()) == ["time", "subject", "name", "place"]
    with pytest.raises(NotApplicableError, match="SigLIP"):
        kintag.Annotator().fit(words=["dog", "People|Anna"])


def test_a_model_without_places_never_loads_the_gazetteer(voc):
    program = f"""
import sys, kintag
from kintag.decision.places import lookup
lookup.find_places = None
annotator = kintag.Annotator("best", cache=True).fit(words=["Dog", "People|Anna", "Birds|Robin"])
annotator.predict([{str(voc.images[0])!r}])
assert annotator.info()["kinds"]
assert not [name for name in sys.modules if "geo" in name.split(".")[0]]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
