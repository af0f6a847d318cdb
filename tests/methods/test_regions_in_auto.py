"""Regions find small things, with the real SigLIP on everyday photos."""

import csv
import pickle
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

import kintag
from kintag.errors import InputError, NotApplicableError
from kintag.model.streaming import stream
from model_support import tree_of


@pytest.fixture(scope="module")
def everyday(data):
    return kintag.read_collection(data / "everyday" / "voc.csv")


def best(**options):
    return kintag.Annotator("best", cache=True, **options)


@pytest.fixture(scope="module")
def listed(everyday):
    return best().fit(words=everyday.words)


@pytest.fixture(scope="module")
def trained(everyday):
    return best().fit(everyday.images[:30], everyday.keywords[:30], words=everyday.words)


def mean_ap(annotator, photos, keywords):
    truth = np.array([np.isin(annotator.words, words) for words in keywords])
    chances, has_photos = annotator.predict_proba(photos), truth.any(axis=0)
    return average_precision_score(truth[:, has_photos], chances[:, has_photos])


@pytest.mark.parametrize("model", ["listed", "trained"])
def test_photos_are_ranked_better_than_their_vectors(everyday, model, request):
    annotator, photos, keywords = request.getfixturevalue(model), everyday.images, everyday.keywords
    by_vectors = mean_ap(annotator, kintag.extract(photos[30:], "best", cache=True), keywords[30:])
    assert mean_ap(annotator, photos[30:], keywords[30:]) > by_vectors + 0.03


def test_a_word_about_the_whole_photo_starts_without_regions(everyday):
    annotator, photos = best().fit(words=["landscape", "bottle"]), everyday.images[:8]
    vectors = kintag.extract(photos, "best", cache=True)
    differs = (annotator.predict_proba(photos) != annotator.predict_proba(vectors)).any(axis=0)
    assert dict(zip(annotator.words, differs, strict=True)) == {"bottle": True, "landscape": False}


@pytest.mark.parametrize("method", ["auto", "patsi"])
def test_also_and_search_use_regions(everyday, method):
    rows = [at for at, words in enumerate(everyday.keywords) if "chair" not in words][:20]
    annotator = best(method=method)
    annotator.fit([everyday.images[at] for at in rows], [everyday.keywords[at] for at in rows])
    photos = everyday.images[:8]
    vectors = kintag.extract(photos, "best", cache=True)
    found, by_vectors = (annotator.search(each, "chair") for each in (photos, vectors))
    assert [match.score for match in found] != [match.score for match in by_vectors]
    [annotation] = annotator.annotate([found[0].image], also=["chair"], min_score=0)
    chance = annotation.scores[annotation.keywords.index("chair")]
    assert chance == pytest.approx(found[0].score, abs=1e-5)


def test_answers_depend_on_neither_cache_batch_threads_nor_saving(everyday, trained, tmp_path):
    photos = everyday.images[40:43]
    expected = trained.predict_proba(photos)
    trained.save(tmp_path / "model.kintag")
    loaded = kintag.Annotator.load(tmp_path / "model.kintag", threads=1, cache=False)
    assert np.array_equal(np.vstack([loaded.predict_proba([photo]) for photo in photos]), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(trained)).predict_proba(photos), expected)


def test_a_saved_model_learns_on_from_the_regions_that_it_holds(everyday, trained, tmp_path):
    trained.save(tmp_path / "model.kintag")
    loaded = kintag.Annotator.load(tmp_path / "model.kintag", cache=True)
    photos = everyday.images[40:50]
    assert np.array_equal(loaded.refit().predict_proba(photos), trained.predict_proba(photos))


def test_a_removed_photo_leaves_no_regions_behind(everyday, trained, tmp_path):
    annotator = pickle.loads(pickle.dumps(trained)).add(everyday.images[50:51], [["dog"]])
    annotator.save(tmp_path / "model.kintag")
    [block] = tree_of(tmp_path / "model.kintag")["model"]["scorer"]["regions"]["blocks"]
    record = block["codes"][-1].tobytes()
    assert record in pickle.dumps(annotator)
    annotator.remove(everyday.images[50:51]).save(tmp_path / "model.kintag")
    assert record not in pickle.dumps(annotator)
    assert record not in (tmp_path / "model.kintag").read_bytes()


def test_the_votes_add_up_to_the_scores_with_regions(everyday, trained):
    photo = everyday.images[60]
    [(_, raw)] = stream(
        trained.model, [photo], lambda batch: batch.evidence.scores.to_dense(), threads=1
    )
    for word, votes in trained.explain(photo).items():
        total = sum(vote.weight for vote in votes)
        assert total == pytest.approx(raw[trained.words.index(word)], abs=1e-5)


def test_evaluate_and_compare_judge_the_model_with_regions(everyday):
    train, test = (
        (everyday.images[rows], everyday.keywords[rows]) for rows in (slice(30), slice(30, 60))
    )
    annotator = best().fit(*train)
    expected = kintag.metrics.evaluate(test[1], annotator.predict(test[0]))["micro_f1"]
    options = {"features": "best", "cache": True}
    assert kintag.evaluate(train, test, **options)["micro_f1"] == pytest.approx(expected)
    [row] = kintag.compare(train, test, methods=["auto"], features=["best"], cache=True)
    assert row["micro_f1"] == pytest.approx(expected)


def test_a_word_is_located_in_a_region_that_touches_one_of_its_boxes(data, everyday, listed):
    boxes = defaultdict(list)
    with (data / "everyday" / "boxes.csv").open() as table:
        for box in csv.DictReader(table):
            sides = [float(box[side]) for side in ("left", "right", "top", "bottom")]
            boxes[box["file_name"], box["keyword"]].append(sides)
    hits = []
    for photo, words in zip(everyday.images[:40], everyday.keywords, strict=False):
        for word in words:
            heat = listed.locate(photo, word)
            y, x = (np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) / heat.shape
            half = 0.5 / len(heat)  # Of a region's side.
            touches = [
                left - half < x < right + half and top - half < y < bottom + half
                for left, right, top, bottom in boxes[f"images/{photo.name}", word]
            ]
            hits.append(any(touches))
    assert np.mean(hits) > 0.7


def test_a_pet_is_located_by_its_examples_in_the_upright_photo(data, tmp_path):
    pets = sorted((data / "subjects" / "dog6").glob("*.jpg"))
    scenes = kintag.read_collection(data / "scenes" / "train.csv").images[::50]
    annotator = best().fit(
        [*pets[1:], *scenes], [["Rex"]] * len(pets[1:]) + [["view"]] * len(scenes)
    )
    picture = Image.open(scenes[0]).resize((700, 700))
    picture.paste(Image.open(pets[0]).resize((300, 300)), (400, 0))
    exif = Image.Exif()
    exif[0x0112] = 6  # It is to be turned clockwise.
    picture.rotate(90).save(tmp_path / "turned.jpg", exif=exif)
    for word in ("Rex", "a dog"):
        heat = annotator.locate(tmp_path / "turned.jpg", word)
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        assert (row < 3, column > 3) == (True, True)


def test_locating_needs_a_photo_a_word_and_siglip(everyday, listed):
    photo = everyday.images[0]
    with pytest.raises(InputError, match="ready vector"):
        listed.locate(kintag.extract([photo], "best", cache=True)[0], "dog")
    with pytest.raises(InputError, match="one word"):
        listed.locate(photo, ["dog"])
    plain = kintag.Annotator().fit(everyday.images[:6], everyday.keywords[:6])
    with pytest.raises(NotApplicableError, match="SigLIP"):
        plain.locate(photo, "dog")
