"""Models that a release saved must open in every later one, and give the same answers.

Never regenerate a model in tests/models. For a new method or format version, run this file with
tests/ and examples/ on PYTHONPATH: it saves only the models that the newest folder lacks.
"""

import io
import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import kintag
from drawings import draw
from model_support import entry_of, tree_of
from scoring_support import as_keywords, tagged_rows

MODELS = Path(__file__).parents[1] / "models"
RECIPES = {
    "auto": {"synonyms": {"dusk": "sunset"}},
    "patsi": {"method": "patsi", "features": "grid,cedd,cooccurrence:gauss-js"},
    "mfom-sum": {"method": "mfom", "features": "rgb-terms,cedd"},
    "mfom-stacked": {"method": "mfom", "features": "lab-terms,color-layout", "fusion": "stacked"},
    "mfom-tree": {"method": "mfom", "features": "yuv-terms,fcth", "fusion": "tree"},
}
RECIPES |= {
    method: {"method": method, "features": "color-layout"}
    for method in ("jec", "tagprop", "2pknn", "mlknn", "linear")
}
SAVED = sorted(MODELS.glob("*/*.kintag"))
# These had parts of an earlier learner, so the present one is fitted when they are opened.
REFITTED = {MODELS / "format-2" / "names.kintag", MODELS / "format-2" / "ridge.kintag"}


def name_of(model):
    return f"{model.parent.name}/{model.stem}"


def newest_folder():
    """The folder for the format that this release writes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "empty.index"
        kintag.Index().save(path)
        return MODELS / f"format-{entry_of(path)['format']}"


def answers_of(model):
    annotator, photos = kintag.Annotator.load(model), sorted(model.parent.glob("*.jpg"))
    if (vectors := model.with_suffix(".npy")).exists():
        photos = np.load(vectors)
    return {
        rule: [dict(zip(each.keywords, each.scores, strict=True)) for each in annotations]
        for rule, annotations in (
            ("tuned", annotator.annotate(photos)),
            ("top 4", annotator.annotate(photos, top=4)),
        )
    }


@pytest.mark.parametrize("model", sorted(set(SAVED) - REFITTED), ids=name_of)
def test_a_saved_model_gives_its_first_answers(model):
    expected = json.loads(model.with_name("answers.json").read_text())[model.stem]
    # Kriging's float32 sums are ordered differently by each instruction set.
    assert answers_of(model) == {
        rule: [pytest.approx(scores, abs=2e-3) for scores in photos]
        for rule, photos in expected.items()
    }


@pytest.mark.parametrize("model", sorted(REFITTED), ids=name_of)
def test_an_earlier_learners_model_opens_whole_with_no_encoder(model, tmp_path, monkeypatch):
    monkeypatch.setattr("kintag.methods.auto.text_reader.encode_texts", None)
    stored = tree_of(model)
    annotator = kintag.Annotator.load(model)
    assert annotator.words == stored["vocabulary"]["words"]
    assert annotator.ids == stored["photos"]["ids"].tobytes().decode().split("\0")[:-1]
    examples = dict(zip(annotator.words, stored["examples"].tolist(), strict=True))
    assert annotator.info()["examples"] == examples

    first, now = (
        json.loads(model.with_name("answers.json").read_text())[model.stem],
        answers_of(model),
    )
    for before, after in zip(first["tuned"], now["top 4"], strict=True):
        assert {word for word, score in before.items() if score > 0.7} <= set(after)
    annotator.save(again := tmp_path / model.name)
    shutil.copy(model.with_suffix(".npy"), tmp_path)
    assert answers_of(again) == now


def test_an_earlier_learners_rejection_still_holds():
    model = MODELS / "format-2" / "names.kintag"
    annotator = kintag.Annotator.load(model)
    [rejected] = tree_of(model)["model"]["scorer"]["rejected"]["indices"]
    assert annotator.predict_proba(np.load(model.with_suffix(".npy")))[0, rejected] < 0.01


@pytest.mark.parametrize("model", sorted(MODELS.glob("format-[12]/*.kintag")), ids=name_of)
def test_an_older_format_is_saved_in_the_newest_with_the_same_answers(model, tmp_path):
    for photo in (*model.parent.glob("*.jpg"), *model.parent.glob("*.npy")):
        shutil.copy(photo, tmp_path)
    kintag.Annotator.load(model).save(tmp_path / model.name)
    assert answers_of(tmp_path / model.name) == answers_of(model)


@pytest.mark.parametrize("name", ["format-1/auto", "format-2/auto", "format-2/context"])
def test_an_older_model_learns_verdicts_and_can_be_refitted(name):
    annotator = kintag.Annotator.load(MODELS / f"{name}.kintag")
    photo = MODELS / name.partition("/")[0] / "100.jpg"
    context_words = (annotator.info()["context"] or {}).get("words", {})
    wrong = next(word for word in annotator.predict([photo])[0] if word not in context_words)
    annotator.add([photo], [[]], rejected=[[wrong]])
    assert wrong not in annotator.predict([photo])[0]
    assert wrong not in annotator.refit().predict([photo])[0]
    assert (annotator.info()["context"] or {}).get("words", {}) == context_words


@pytest.mark.parametrize("name", [*RECIPES, "context", "names", "verdicts"])
def test_saving_again_keeps_every_key_and_value(name, tmp_path):
    first = newest_folder() / f"{name}.kintag"
    kintag.Annotator.load(first).save(tmp_path / "again")
    np.testing.assert_equal(tree_of(tmp_path / "again"), tree_of(first))


def jpeg_of(image, trip):
    """Taken in the trip's year, in one of two towns."""
    exif, file = Image.Exif(), io.BytesIO()
    moment = f"{2019 + trip // 4}:{1 + trip % 4 * 3:02}:05 12:00:00"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = moment
    north, east = (40.0 + 9 * (trip % 2), 0.0, 0.0), (5.0, 0.0, 0.0)
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: north, 3: "E", 4: east})
    image.save(file, "JPEG", quality=60, optimize=True, exif=exif)
    return file.getvalue()


def with_context():
    images, keywords = [], []
    for seed in range(64):
        (image, words), trip = draw(seed), seed // 8
        images.append(jpeg_of(image, trip))
        context_words = [str(2019 + trip // 4), f"Towns|{trip % 2}"]
        if trip == 2:
            context_words.append("fair")
        keywords.append([words[0], *context_words, "mine", "People|Anna"])
    annotator = kintag.Annotator("color-layout", exclude=["People|*"]).fit(images, keywords)
    context = annotator.info()["context"]
    assert context["times"]
    assert context["positions"]
    assert annotator.withheld
    return annotator


def with_names(folder):
    """Its queries are saved as vectors, so that the test needs no download."""
    images, keywords = zip(*map(draw, range(12)), strict=True)
    queries = kintag.extract(sorted(folder.glob("*.jpg")), "siglip")
    np.save(folder / "names.npy", queries)
    annotator = kintag.Annotator("siglip")
    annotator.fit(images, keywords, words={"sketch": "a simple drawing", "fog": ""})
    return annotator.add(queries[:1], [[]], rejected=annotator.predict(queries[:1], top=1))


def with_verdicts(folder):
    X, Y = tagged_rows(124, words=6, columns=12)
    X *= np.geomspace(0.01, 100, 12, dtype="f4")
    np.save(folder / "verdicts.npy", X[:4])
    annotator = kintag.Annotator().fit(X[4:], as_keywords(Y[4:]))
    assert "scaled_columns" in annotator.info()
    return annotator.add(X[:2], [["new"], []], rejected=[[], ["00000"]], partial=[True, True])


def with_recipe(options):
    images, keywords = zip(*map(draw, range(24)), strict=True)
    keywords = [[words[0], *({"fence"} & set(words))] for words in keywords]
    return kintag.Annotator(**options).fit(images, keywords)


def make_folder(folder):
    folder.mkdir(parents=True)
    for trip, size in enumerate([(192, 128), (96, 160), (600, 400), (3072, 2048)]):
        image = draw(100 + trip)[0].resize(size)
        (folder / f"{100 + trip}.jpg").write_bytes(jpeg_of(image, trip))
    (folder / "answers.json").write_text("{}")


def make_missing_fixtures(folder):
    if not folder.exists():
        make_folder(folder)
    makers = {name: partial(with_recipe, options) for name, options in RECIPES.items()}
    makers |= {
        "context": with_context,
        "names": partial(with_names, folder),
        "verdicts": partial(with_verdicts, folder),
    }
    answers = json.loads((folder / "answers.json").read_text())
    for name, make in makers.items():
        model = folder / f"{name}.kintag"
        if not model.exists():
            make().save(model)
            answers[name] = answers_of(model)
    (folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    make_missing_fixtures(newest_folder())
