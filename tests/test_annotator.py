"""Annotator, as a program uses it."""

import copy
import itertools
import pickle
import random
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import kintag
from drawings import draw
from kintag.errors import ImageError, InputError, KintagWarning, NotApplicableError, NotFittedError
from scoring_support import as_keywords, tagged_rows


@pytest.fixture(scope="module")
def tagged(drawn):
    return kintag.read_collection(drawn / "tagged.csv")


@pytest.fixture(scope="module")
def new(drawn):
    return kintag.read_collection(drawn / "new.csv")


@pytest.fixture(scope="module")
def annotator(drawn):
    return kintag.Annotator.load(drawn / "my.kintag")


def micro_f1(predicted, truth):
    correct = sum(len(set(given) & set(true)) for given, true in zip(predicted, truth, strict=True))
    return 2 * correct / sum(map(len, [*predicted, *truth]))


def answers(annotator, images, **options):
    return [(each.keywords, each.scores) for each in annotator.annotate(images, **options)]


def mean_colours(images):
    return [np.asarray(image.resize((4, 4))).ravel() for image in images]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "patsi", "features": "grid"},
        {"method": "patsi", "features": "grid:gauss-js,cedd:l2"},
        {"method": "mfom"},
        {"method": kintag.PATSI(metric="l2", transfer="r3"), "features": "grid"},
        {"features": [kintag.Space("grid", "l2", 2.0), mean_colours]},
    ],
    ids=["default", "patsi", "two spaces", "mfom", "estimator", "function"],
)
def test_each_method_learns_and_survives_saving(settings, tagged, new, tmp_path):
    annotator = kintag.Annotator(**settings).fit(tagged.images, tagged.keywords)
    assert micro_f1(annotator.predict(new.images), new.keywords) > 0.75
    annotator.save(tmp_path / "model")
    loaded = kintag.Annotator.load(tmp_path / "model", settings.get("features"))
    expected = answers(annotator, new.images)
    assert answers(loaded, new.images) == expected
    assert loaded.info() == annotator.info()
    assert answers(loaded.fit(tagged.images, tagged.keywords), new.images) == expected


@pytest.mark.parametrize(
    "estimator", [OneVsRestClassifier(LinearSVC()), RandomForestClassifier(20, random_state=0)]
)
def test_a_foreign_estimator_tags_but_cannot_be_saved(estimator, tagged, new, tmp_path):
    annotator = kintag.Annotator("grid", estimator).fit(tagged.images, tagged.keywords)
    assert micro_f1(annotator.predict(new.images), new.keywords) > 0.75
    with pytest.raises(NotApplicableError, match=f"{type(estimator).__name__} cannot be saved"):
        annotator.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_function_must_be_passed_again_to_load(tagged, tmp_path):
    kintag.Annotator(mean_colours).fit(tagged.images, tagged.keywords).save(tmp_path / "model")
    with pytest.raises(InputError, match="features=mean_colours"):
        kintag.Annotator.load(tmp_path / "model")


def test_precomputed_vectors_stand_in_for_photos(tagged, new):
    X, Q = kintag.extract(tagged.images, "grid"), kintag.extract(new.images, "grid")
    annotator = kintag.Annotator(metric="l1").fit(X.astype(np.float64), tagged.keywords)
    assert micro_f1(annotator.predict(Q), new.keywords) > 0.75
    assert len(annotator.remove([X[0]]).ids) == len(X) - 1
    with pytest.raises(NotApplicableError, match="takes vectors"):
        annotator.predict(new.images)
    with pytest.raises(InputError, match=f"expected {X.shape[1]} columns"):
        annotator.predict(Q[:, :5])


def test_named_features_learn_from_the_rows_that_extract_gave(tagged, new):
    X = kintag.extract(tagged.images, "cedd,grid")
    on_rows, on_photos = (
        kintag.Annotator("cedd,grid").fit(each, tagged.keywords, tagged.ids)
        for each in (X, tagged.images)
    )
    np.testing.assert_allclose(*(it.predict_proba(new.images) for it in (on_rows, on_photos)))
    with pytest.raises(InputError, match="values that"):
        kintag.Annotator("grid").fit(X, tagged.keywords)


def test_every_form_of_an_image_gets_the_same_answer(annotator, new):
    path = new.images[0]
    with Image.open(path) as image:
        forms = [path, str(path), path.read_bytes(), image, np.asfortranarray(image)]
        assert answers(annotator, forms) == answers(annotator, [path]) * len(forms)


def test_answers_do_not_depend_on_batch_threads_or_training_order(annotator, tagged, new):
    expected = answers(annotator, new.images)
    assert [answers(annotator, [image])[0] for image in new.images] == expected
    rows = list(zip(tagged.images, tagged.keywords, strict=True))
    random.Random(0).shuffle(rows)
    for threads in (1, 3):
        again = kintag.Annotator(threads=threads).fit(*zip(*rows, strict=True))
        assert answers(again, new.images) == expected


def test_scores_are_chances_from_the_best_down(annotator, new):
    for _, scores in answers(annotator, new.images, top=6):
        assert len(scores) == 6
        assert scores == sorted(scores, reverse=True)
        assert 0 <= scores[-1] <= scores[0] <= 1


def test_an_unreadable_photo_is_reported_in_its_place(annotator, new, tmp_path):
    images = [new.images[0], tmp_path / "absent.jpg", b"text", new.images[1]]
    annotations = list(annotator.annotate(images))
    assert [each.image for each in annotations] == images
    assert [each.error is None for each in annotations] == [True, False, False, True]
    with pytest.raises(ImageError, match=r"absent\.jpg"):
        annotator.predict(images)


def test_training_raises_on_an_unreadable_photo_unless_told_where_to_report_it(tagged):
    images, keywords = [b"text", *tagged.images[:20]], [["ghost"], *tagged.keywords[:20]]
    with pytest.raises(ImageError):
        kintag.Annotator("grid").fit(images, keywords)
    errors = []
    annotator = kintag.Annotator("grid").fit(images, keywords, on_error=errors.append)
    assert (len(errors), len(annotator.ids)) == (1, 20)
    assert "ghost" not in annotator.words


def test_an_unreadable_photo_can_get_a_row_of_nan(annotator, new):
    images, errors = [new.images[0], b"text", new.images[1]], []
    chances = annotator.predict_proba(images, on_error=errors.append)
    assert [type(error) for error in errors] == [kintag.errors.ImageError]
    assert np.isnan(chances[1]).all()
    np.testing.assert_array_equal(chances[[0, 2]], annotator.predict_proba(new.images[:2]))
    with pytest.raises(kintag.errors.ImageError):
        annotator.predict_proba(images)


def test_an_endless_stream_is_annotated_lazily(annotator, new):
    taken = itertools.count()
    stream = (new.images[0] for _ in taken)
    assert len(list(itertools.islice(annotator.annotate(stream), 3))) == 3
    assert next(taken) < 200 * annotator.threads


def test_an_iterator_may_reuse_or_close_what_it_yields(annotator, new):
    def frames():
        frame = np.empty((128, 192, 3), np.uint8)
        for image in opened():
            frame[:] = image
            yield frame

    def opened():
        for path in new.images:
            with Image.open(path) as image:
                yield image

    expected = answers(annotator, new.images)
    assert answers(annotator, frames()) == expected
    assert answers(annotator, opened()) == expected
    for images in (frames(), opened()):
        assert len(set(kintag.Annotator("grid").fit(images, new.keywords).ids)) == 24


def test_photos_before_a_failing_iterator_keep_their_results(annotator, new):
    def failing():
        yield from new.images
        raise ConnectionError

    annotations = annotator.annotate(failing())
    assert len(list(itertools.islice(annotations, 24))) == 24
    with pytest.raises(ConnectionError):
        next(annotations)


def test_a_saved_precision_holds_when_a_call_limits_the_length(tagged, new):
    annotator = kintag.Annotator("grid", min_precision=0.99).fit(tagged.images, tagged.keywords)
    assert annotator.predict(new.images, top=10**30) == annotator.predict(new.images)
    assert len(annotator.predict(new.images, top=2)[0]) <= 2


def noisy_annotator(noise=1.5, **settings):
    X, Y = tagged_rows(400, noise=noise)
    return kintag.Annotator(**settings).fit(X, as_keywords(Y))


@pytest.mark.parametrize("settings", [{}, {"top": 3}, {"objective": "micro_f1"}], ids=str)
@pytest.mark.parametrize("top", [1, 3])
def test_top_gives_the_best_scored_words(settings, top):
    annotator, new = noisy_annotator(**settings), tagged_rows(200, seed=1)[0]
    everything = answers(annotator, new, top=12)
    assert answers(annotator, new, top=top) == [(a[:top], b[:top]) for a, b in everything]


def test_top_favours_rare_words_if_the_objective_asks_for_that():
    annotator, new = noisy_annotator(4, objective="word_f1"), tagged_rows(200, noise=4, seed=1)[0]
    examples = annotator.info()["examples"]
    given, likeliest = (
        sum(examples[words[0]] for words in annotator.predict(new, top=top)) for top in (1, 12)
    )
    assert given < likeliest


@pytest.mark.parametrize("method", ["auto", "mfom"])
def test_a_precision_out_of_reach_is_named_with_one_in_reach(method):
    with pytest.warns(KintagWarning, match="0.99 is out of this model's reach"):
        annotator = noisy_annotator(noise=8, method=method, min_precision=0.99)
    new = tagged_rows(200, noise=8, seed=1)[0]
    with pytest.warns(KintagWarning) as warned:
        annotator.predict(new)
    reached = float(re.search(r"it reached ([\d.]+),", str(warned[0].message))[1])
    with warnings.catch_warnings(action="error"):
        assert any(annotator.predict(new, min_precision=reached))


def test_functions_are_matched_by_name_on_loading(tagged, new, tmp_path):
    def darkness(images):
        return 255 - np.array(mean_colours(images))

    annotator = kintag.Annotator([mean_colours, darkness]).fit(tagged.images, tagged.keywords)
    annotator.save(tmp_path / "model")
    loaded = kintag.Annotator.load(tmp_path / "model", [darkness, mean_colours])
    assert answers(loaded, new.images) == answers(annotator, new.images)


def test_explanations_sum_to_the_t_values(tagged, new):
    annotator = kintag.Annotator("grid", "patsi", k=7).fit(tagged.images, tagged.keywords)
    X, [query] = kintag.extract(tagged.images, "grid"), kintag.extract(new.images[:1], "grid")
    distances = np.abs(X.astype(float) - query).sum(axis=1)
    expected = {}
    for rank, row in enumerate(distances.argsort()[:7], start=1):
        vote = (tagged.images[row].name, pytest.approx(distances[row]), pytest.approx(1 / rank))
        for word in tagged.keywords[row]:
            expected.setdefault(word, []).append(vote)
    assert annotator.explain(new.images[0]) == expected


def test_the_user_controls_which_words_are_given(annotator, new):
    plain = annotator.predict(new.images)
    denied = annotator.predict(new.images, deny=["SEA "])
    assert denied == [[word for word in words if word != "sea"] for words in plain] != plain
    allowed = annotator.predict(new.images, allow=["sea", "day"], top=5)
    assert all(sorted(words) == ["day", "sea"] for words in allowed)
    merged = annotator.predict(new.images, synonyms={"sand": "land", "grass": "land"}, top=9)
    assert all(len(words) == 8 and words.count("land") == 1 for words in merged)


def test_words_that_a_photo_has_are_not_given_again(annotator, new):
    known = [words[:1] for words in new.keywords]
    completed = annotator.predict(new.images, known=known)
    assert not any(have[0] in words for have, words in zip(known, completed, strict=True))
    assert micro_f1(completed, [words[1:] for words in new.keywords]) > 0.75
    with pytest.raises(InputError, match="known must hold"):
        annotator.predict(new.images, known=known[1:])


def test_spellings_and_synonyms_are_learned_as_one_word():
    images = [draw(seed)[0] for seed in range(5)]
    keywords = [["Sky"], ["sky "], ["Sky", "Mu\u0308nchen"], ["München", "men"], ["Man"]]
    annotator = kintag.Annotator("grid", synonyms={"Men": "man"}).fit(images, keywords)
    assert annotator.info()["examples"] == {"Sky": 3, "man": 2, "München": 2}


def test_untagged_photos_are_no_examples(tagged):
    annotator = kintag.Annotator("grid").fit(tagged.images[:5], [["a"], [], ["b"], [" "], ["a"]])
    assert annotator.ids == ["0000.jpg", "0002.jpg", "0004.jpg"]


def test_two_photos_make_a_usable_model(tagged):
    annotator = kintag.Annotator().fit(tagged.images[:2], [["one"], ["two"]])
    assert annotator.predict(tagged.images[:2]) == [["one"], ["two"]]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_answers_alike_and_changes_alone(duplicate, annotator, new):
    twin = duplicate(annotator)
    assert answers(twin, new.images) == answers(annotator, new.images)
    assert "zebra" in twin.add(new.images[:1], [["zebra"]]).words
    assert "zebra" not in annotator.words


@pytest.mark.parametrize(
    ("settings", "keywords", "ids", "message"),
    [
        ({}, [["a"]], None, "2 images but 1 lists"),
        ({}, ["sky", "sea"], None, "list of words"),
        ({}, [[2024], ["a"]], None, "must be text"),
        ({}, [[], []], None, "no photo has a keyword"),
        ({}, [["a"], ["b"]], ["x", "x"], "given twice"),
        ({}, [["a"], ["b"]], [str(Path.home()), "x"], "absolute path"),
        ({"features": "sift"}, [["a"], ["b"]], None, "unknown feature 'sift'"),
        ({"features": "grid:l3"}, [["a"], ["b"]], None, "unknown metric 'l3'"),
        ({"features": "cedd:gauss-kl"}, [["a"], ["b"]], None, "cedd is not"),
        ({"method": "knn"}, [["a"], ["b"]], None, "unknown method"),
        ({"transfer": "r9"}, [["a"], ["b"]], None, "unknown transfer"),
        ({"top": 0}, [["a"], ["b"]], None, "top must be"),
        ({"min_precision": 80}, [["a"], ["b"]], None, "at most 1, got 80"),
        ({"threads": 0}, [["a"], ["b"]], None, "threads must be"),
        ({"synonyms": {"a": "b", "b": "a"}}, [["a"], ["b"]], None, "circle"),
    ],
)
def test_bad_training_input_names_its_cause(settings, keywords, ids, message, tagged):
    with pytest.raises(InputError, match=message):
        kintag.Annotator(**settings).fit(tagged.images[:2], keywords, ids)


def test_one_image_is_not_taken_for_several(annotator, new):
    for image in (str(new.images[0]), np.zeros((8, 8, 3), np.uint8)):
        with pytest.raises(InputError, match="in a list"):
            annotator.predict(image)
    assert annotator.predict([]) == []


def test_an_unfitted_annotator_says_so(new):
    with pytest.raises(NotFittedError, match="fit or load"):
        kintag.Annotator().annotate(new.images)


def test_extract_puts_features_side_by_side(new):
    parts = [kintag.extract(new.images, each) for each in ("cedd", mean_colours, "grid")]
    together = kintag.extract(iter(new.images), ["cedd", mean_colours, "grid"])
    assert together.dtype == np.float32
    np.testing.assert_array_equal(together, np.hstack(parts))
    assert kintag.extract([], "cedd").shape == (0, 144)
    with pytest.raises(NotApplicableError, match="fitted codebook"):
        kintag.extract(new.images, "rgb-terms")
