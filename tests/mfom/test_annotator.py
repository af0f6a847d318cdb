import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import kintag
from drawings import draw
from kintag import Annotator, MFoM, Space
from kintag.errors import InputError, ModelFileError, NotApplicableError
from model_support import entry_of, rewrite
from terms_support import words_in_noise

PHOTOS, KEYWORDS = zip(*map(draw, range(80)), strict=True)
NEW, NEW_KEYWORDS = zip(*map(draw, range(1000, 1024)), strict=True)


def answers(annotator, photos=NEW):
    return [(each.keywords, each.scores) for each in annotator.annotate(photos)]


def f1(predicted, true):
    right = sum(len(set(a) & set(b)) for a, b in zip(predicted, true, strict=True))
    return 2 * right / (sum(map(len, predicted)) + sum(map(len, true)))


@pytest.fixture(scope="module")
def annotator():
    return Annotator(method="mfom", threads=1).fit(PHOTOS, KEYWORDS)


def test_the_default_is_the_sum_of_colour_and_texture(annotator):
    assert annotator.info()["features"] == ["rgb-terms", "gabor-terms"]
    assert annotator.info()["fusion"] == "sum"
    assert f1(annotator.predict(NEW), NEW_KEYWORDS) > 0.7


def test_threads_and_batches_change_no_answer(annotator):
    expected = answers(annotator)
    assert answers(Annotator(method="mfom", threads=3).fit(PHOTOS, KEYWORDS)) == expected
    assert answers(annotator, NEW[5:6]) == expected[5:6]


@pytest.mark.parametrize("fusion", ["sum", "stacked", "tree"])
def test_a_saved_model_answers_alike_without_scikit_learn(fusion, tmp_path):
    model = Annotator("yuv-terms,grid", "mfom", fusion=fusion).fit(PHOTOS, KEYWORDS)
    assert f1(model.predict(NEW), NEW_KEYWORDS) > 0.7
    model.save(tmp_path / "m.kintag")
    assert answers(Annotator.load(tmp_path / "m.kintag")) == answers(model)
    NEW[0].save(tmp_path / "new.png")
    program = (
        "import kintag, sys; print(*kintag.Annotator.load('m.kintag').predict(['new.png'])[0]);"
        "assert not {'sklearn', 'scipy'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.strip() == " ".join(model.predict(NEW[:1])[0])


def test_a_model_of_other_block_features_is_refused(annotator, tmp_path):
    annotator.save(tmp_path / "m.kintag")
    entry = entry_of(tmp_path / "m.kintag")
    entry["model"]["model"]["dictionaries"][0]["revision"] = 99
    rewrite(tmp_path / "m.kintag", entry)
    with pytest.raises(ModelFileError, match="revision 99 of rgb-terms"):
        Annotator.load(tmp_path / "m.kintag")


@pytest.mark.parametrize("fusion", ["sum", "stacked", "tree"])
def test_photos_of_one_label_teach_one_label(fusion):
    model = Annotator("rgb-terms", "mfom", fusion=fusion)
    model.fit(PHOTOS, [words[:1] for words in KEYWORDS])
    assert model.predict(NEW) == [words[:1] for words in NEW_KEYWORDS]


def flat(colour, seed):
    grain = np.random.default_rng(seed).integers(-20, 20, size=(40, 50, 3))
    return (np.array(colour) + grain).astype(np.uint8)


@pytest.mark.parametrize("each", [1, 2, 5])
@pytest.mark.parametrize("words", [1, 2])
def test_a_tiny_collection_is_learned(each, words):
    colours = {(220, 30, 30): ["red", "warm"], (30, 220, 30): ["green", "fresh"]}
    colours[30, 30, 220] = ["blue", "cold"]
    photos = [flat(colour, seed) for colour in colours for seed in range(each)]
    keywords = [names[:words] for names in colours.values() for _ in range(each)]
    predicted = Annotator(method="mfom").fit(photos, keywords).predict(flat(c, 9) for c in colours)
    assert list(map(set, predicted)) == [set(names[:words]) for names in colours.values()]


def test_copies_do_not_inflate_the_expected_precision():
    def recompressed(photo, quality):
        photo.save(file := io.BytesIO(), "JPEG", quality=quality)
        return file.getvalue()

    # Random words can be right only for a photo that has been seen.
    keywords = [[f"word {number}"] for number in np.random.default_rng(0).integers(8, size=80)]
    copies = [recompressed(photo, quality) for quality in (95, 90, 85) for photo in PHOTOS]
    model = Annotator(method="mfom").fit(copies, keywords * 3)
    assert model.info()["expected_precision"] < 0.3


def test_an_estimators_settings_and_given_weights_are_used():
    X, Y = words_in_noise(100, 4, 10)
    keywords = [[str(word) for word in np.flatnonzero(row)] for row in Y]
    model = Annotator(method=MFoM("micro_f1", epochs=3)).fit(X, keywords)
    assert model.info()["objective"] == model.info()["tuned_for"] == "micro_f1"
    assert answers(model, X) != answers(Annotator(method=MFoM("micro_f1")).fit(X, keywords), X)

    spaces = [Space("grid", weight=1), Space("rgb-terms", weight=3)]
    found = Annotator(spaces, "mfom").fit(PHOTOS[:20], KEYWORDS[:20]).info()
    assert dict(zip(found["features"], found["weights"], strict=True)) == {
        "grid": 0.25,
        "rgb-terms": 0.75,
    }


def test_an_unreadable_photo_is_left_out():
    errors, photos = [], [b"not a photo", *PHOTOS[:10]]
    model = Annotator(method="mfom").fit(photos, [["lost"], *KEYWORDS[:10]], on_error=errors.append)
    assert len(errors) == 1
    assert answers(model) == answers(Annotator(method="mfom").fit(PHOTOS[:10], KEYWORDS[:10]))


def test_what_needs_training_photos_says_so(annotator):
    for operation in (
        lambda: annotator.explain(NEW[0]),
        lambda: annotator.add(NEW[:1], [["sky"]]),
        lambda: annotator.remove(PHOTOS[:1]),
    ):
        with pytest.raises(NotApplicableError, match="does not apply to the method mfom"):
            operation()


@pytest.mark.parametrize(
    ("settings", "keywords", "error", "message"),
    [
        ({"k": 5}, "ab", NotApplicableError, "k does not apply"),
        ({"features": "rgb-terms:l1"}, "ab", NotApplicableError, "no metric"),
        ({"features": "hsv-terms"}, "ab", InputError, "choose from rgb-terms, lab-terms"),
        ({"fusion": "vote"}, "ab", InputError, "choose from sum, stacked, tree"),
        ({"fusion": "tree"}, "ab", InputError, "most keywords have only one photo"),
        ({}, "aa", InputError, "at least 2 tagged photos and 2 keywords"),
    ],
)
def test_mistakes_are_named(settings, keywords, error, message):
    photos = [Image.new("RGB", (20, 20), colour) for colour in ("red", "blue")]
    with pytest.raises(error, match=message):
        Annotator(method="mfom", **settings).fit(photos, [[word] for word in keywords])


def test_the_command_line(workspace, run):
    options = ["--method", "mfom", "--features", "lab-terms,gabor-terms", "--fusion", "stacked"]
    assert run("train", "tagged.csv", "-o", "m.kintag", *options).status == 0
    assert "stacked" in run("info", "m.kintag").out
    line = json.loads(run("annotate", "m.kintag", "new.jpg", "--top", 2, "--format", "jsonl").out)
    assert set(line["keywords"]) <= set(kintag.read_collection("new.csv").keywords[0])
    assert "1000.jpg" in run("search", "m.kintag", "new", "--like", "new.jpg").out.splitlines()[0]


def test_five_corel_categories_are_told_apart(data):
    def first_five(part):
        photos = kintag.read_collection(data / "corel5k" / f"categories-{part}.csv")
        wanted = sorted(photos.words)[:5]
        pairs = zip(photos.images, photos.keywords, strict=True)
        return zip(*((image, words) for image, words in pairs if words[0] in wanted), strict=True)

    images, keywords = first_five("test")
    assert f1(Annotator(method="mfom").fit(*first_five("train")).predict(images), keywords) > 0.65
