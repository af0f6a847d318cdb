"""Words that need no example, with the real SigLIP; and the rejections in a folder's marks."""

import json
import shutil
from pathlib import Path

import pytest

import kintag
from kintag.errors import InputError, NotApplicableError
from kintag.output.writing import KeywordWriter


@pytest.fixture
def showing(data):
    corel = kintag.read_collection(data / "corel5k" / "train.csv")
    pairs = list(zip(corel.images, corel.keywords, strict=True))
    return lambda word, count: [photo for photo, words in pairs if word in words][:count]


def test_a_list_alone_tags_photos_and_each_example_improves_it(showing, tmp_path, monkeypatch):
    tigers, [sunset], trains = showing("tiger", 2), showing("sunset", 1), showing("locomotive", 2)
    words = {"Shere Khan": "a tiger", "Sky|sunset": "", "lighthouse": "", "X17": ""}
    annotator = kintag.Annotator("siglip", cache=tmp_path).fit([], [], words=words)
    annotator.save(tmp_path / "model")
    with monkeypatch.context() as patch:
        patch.setattr("kintag.methods.auto.text_reader.encode_texts", None)
        annotator = kintag.Annotator.load(tmp_path / "model", cache=tmp_path)
        assert annotator.predict([tigers[0], sunset]) == [["Shere Khan"], ["Sky|sunset"]]
        assert next(annotator.annotate([sunset])).zero_shot == ["Sky|sunset"]
        assert [vote.id for vote in annotator.explain(sunset)["Sky|sunset"]] == ["(text)"]
        assert (annotator.ids, annotator.withheld) == ([], {})

        assert "X17" not in annotator.predict(trains[1:])[0]
        assert "X17" in annotator.add(trains[:1], [["X17"]]).predict(trains[1:])[0]
        annotator.add([tigers[0]], [[]], rejected=[["Shere Khan"]])
        assert annotator.predict([tigers[0], sunset]) == [[], ["Sky|sunset"]]

    assert len(annotator.remove([trains[0], tigers[0]]).words) == 4
    annotator.rename({"Shere Khan": "Tony", "X17": "lighthouse"}).forget(["Sky|*"])
    assert sorted(annotator.words) == ["Tony", "lighthouse"]
    assert annotator.predict(tigers[:1]) == [["Tony"]]


def test_train_takes_words_with_or_without_a_source(showing, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("words.txt").write_text("Animals\n\ttiger\n\t\t{big cat}\n")
    Path("photos/2004").mkdir(parents=True)
    shutil.copy(*showing("tiger", 1), "photos/2004/a.jpg")
    options = ["--words", "words.txt", "--words", "fog,harbour", "--features", "grid,siglip"]
    for source in ([], ["photos"]):
        assert "4 words from 0 photos" in run("train", *source, *options, "-o", "model").out
    record = json.loads(run("annotate", "model", "photos", "--format", "jsonl").out)
    assert record["keywords"][0] == "Animals|tiger"
    assert "(text)" in run("explain", "model", "photos/2004/a.jpg", "--word", "big cat").out

    Path("flat.csv").write_text("file_name,keywords\nphotos/2004/a.jpg,Tiger\n")
    assert "4 words" in run("add", "model", "flat.csv").out
    shown = run("info", "model").out
    assert ("too few photos to measure" in shown, "expected_precision" in shown) == (True, False)
    assert "Animals|tiger" in run("annotate", "model", "photos", "--min-precision", "0.9").out


def test_a_few_photos_beside_a_list_are_added_and_not_tuned_on(showing):
    lesson, words = (showing("tiger", 3), [["tiger"]] * 3), ["tiger", "sunset"]
    fitted = kintag.Annotator("siglip", cache=True).fit(*lesson, words=words)
    added = kintag.Annotator("siglip", cache=True).fit([], [], words=words).add(*lesson)
    assert fitted.info() == added.info()


def test_evaluate_measures_a_list(showing):
    taught = showing("tiger", 3), [["tiger"]] * 3
    unseen = showing("locomotive", 2), [["locomotive"]] * 2
    result = kintag.evaluate(taught, unseen, features="siglip", words=["locomotive"], cache=True)
    assert (result["micro_recall"], result["options"]["words"]) == (1, {"locomotive": ""})
    alone = kintag.evaluate(([], []), unseen, features="siglip", words=["locomotive"], cache=True)
    assert alone["micro_f1"] == 1
    for measure in (kintag.evaluate, kintag.compare):
        with pytest.raises(InputError, match="nothing to learn"):
            measure(([], []), unseen)


def test_a_list_needs_siglip_and_auto(workspace, run):
    status, _, err = run("train", "tagged.csv", "--words", "fog", "-o", "other.kintag")
    assert (status, "--features" in err) == (1, True)
    assert run("train", "-o", "other.kintag").status == 2
    assert "gone.txt" in run("train", "--words", "gone.txt", "-o", "other.kintag").err
    with pytest.raises(NotApplicableError, match="method auto"):
        kintag.Annotator(method="mfom").fit([], [], words=["fog"])


@pytest.mark.parametrize("command", ["train", "add"])
def test_a_folders_rejections_are_learned(workspace, run, command):
    [[wrong, *right]] = kintag.Annotator.load("my.kintag").predict(["new/1000.jpg"])
    shutil.copy("new/1000.jpg", "photos/rejecting.jpg")
    tagged = kintag.read_collection("tagged.csv")
    for photo, words in zip(tagged.images, tagged.keywords, strict=True):
        if command == "train":
            KeywordWriter("xmp").decide(photo, dict.fromkeys(words, True))
    KeywordWriter("xmp").decide(Path("photos/rejecting.jpg"), {wrong: False})
    arguments = ["photos", "-o", "my.kintag"] if command == "train" else ["my.kintag", "photos"]
    assert run(command, *arguments).status == 0
    annotator = kintag.Annotator.load("my.kintag")
    assert wrong not in annotator.predict(["new/1000.jpg"])[0]
    assert set(annotator.predict(["new/1000.jpg"], top=len(right))[0]) == set(right)


@pytest.mark.usefixtures("data")
def test_add_lists_words_without_a_source(run, tmp_path):
    assert run("train", "--words", "fog", "--features", "siglip", "-o", tmp_path / "m").status == 0
    assert run("add", tmp_path / "m").status == 2
    assert "Listed 1 word" in run("add", tmp_path / "m", "--words", "tiger").out
    assert sorted(kintag.Annotator.load(tmp_path / "m").words) == ["fog", "tiger"]
