"""The method `auto` on made-up photos: each is the sum of its subjects' directions, plus noise."""

import numpy as np
import pytest
from PIL import Image
from sklearn.preprocessing import normalize

import kintag
from kintag.errors import InputError, NotApplicableError
from kintag.metrics import evaluate

WORDS, COLUMNS = 20, 96
SUBJECTS = normalize(np.random.default_rng(0).normal(size=(WORDS, COLUMNS)).astype("f4"))


def photos(count, seed, noise=0.22):
    random = np.random.default_rng(seed)
    Y = random.random((count, WORDS)) < 0.06
    Y[np.arange(count), random.integers(WORDS, size=count)] = True
    return normalize((Y @ SUBJECTS + noise * random.normal(size=(count, COLUMNS))).astype("f4")), Y


def keywords(Y):
    return [[f"w{word:02}" for word in np.flatnonzero(row)] for row in Y]


def micro_f1(annotator, vectors, truth):
    given = [[f"w{word:02}" in row for word in range(WORDS)] for row in annotator.predict(vectors)]
    return evaluate(truth, given)["micro_f1"]


def chances(annotator, vectors, word):
    return annotator.predict_proba(vectors)[:, annotator.words.index(word)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, Y = photos(400, 1)
    path = tmp_path_factory.mktemp("auto") / "model.kintag"
    kintag.Annotator().fit(X, keywords(Y)).save(path)
    return path


@pytest.fixture
def annotator(saved):
    return kintag.Annotator.load(saved)


def raw_scores(annotator, vector):
    return {word: sum(v.weight for v in votes) for word, votes in annotator.explain(vector).items()}


def test_discriminants_beat_neighbours_alone_on_words_that_are_linear(annotator):
    (X, Y), unseen = photos(400, 1), photos(400, 2)
    neighbours = kintag.Annotator(method="patsi", transfer="kriging").fit(X, keywords(Y))
    assert micro_f1(annotator, *unseen) > micro_f1(neighbours, *unseen) + 0.01


def test_neighbours_take_over_words_that_are_not_linearly_separable():
    X = np.random.default_rng(0).uniform(-1, 1, (900, 2)).astype("f4")
    squares = [["black" if (x // 0.5 + y // 0.5) % 2 else "white"] for x, y in X]
    annotator = kintag.Annotator().fit(X[:700], squares[:700])
    assert annotator.info()["vote_share"] > 0.9
    assert np.mean(list(map(list.__eq__, annotator.predict(X[700:]), squares[700:]))) > 0.8


def test_the_votes_add_up_to_every_score(annotator):
    X, _ = photos(3, 2)
    annotator.add(
        X[:2], [["w03", "new"], []], ["yes", "no"], rejected=[[], ["w04"]], partial=[1, 1]
    )
    for vector in (*X, X[1] + np.float32(0.03), photos(400, 1)[0][0]):
        scores = annotator.model.scorer.evidence(vector[np.newaxis], threads=1).scores.to_dense()[0]
        expected = dict(zip(annotator.words, scores, strict=True))
        assert raw_scores(annotator, vector) == pytest.approx(expected, abs=1e-6)
    assert annotator.explain(X[2])["w00"][0].id == "(all photos)"


def test_answers_depend_on_neither_batch_nor_threads():
    (X, Y), (queries, _) = photos(200, 1), photos(40, 2)
    one, two = (kintag.Annotator(threads=threads).fit(X, keywords(Y)) for threads in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(queries[7:8]), two.predict_proba(queries)[7:8])


def test_a_removed_photo_leaves_no_trace_in_the_discriminants(annotator):
    X, Y = photos(20, 3)
    before = raw_scores(annotator, X[0])
    assert raw_scores(annotator.add(X, keywords(Y)), X[0]) != before
    assert raw_scores(annotator.remove(X), X[0]) == before


def test_a_correction_holds_against_the_discriminants(annotator):
    X, _ = photos(1, 3, noise=0.1)
    [[wrong, *_]] = annotator.predict(X)
    right = next(word for word in annotator.words if word not in annotator.predict(X)[0])
    assert annotator.add(X, [[right]]).predict(X + np.float32(0.002)) == [[right]]
    assert wrong in annotator.words


def test_a_no_lowers_that_word_nearby_and_no_other(annotator, tmp_path):
    X, _ = photos(1, 3, noise=0.1)
    copy, alike = X + np.float32(0.002), normalize(X + 0.8 * photos(1, 4, noise=9)[0])
    [[wrong, *_]] = annotator.predict(copy)
    before = [raw_scores(annotator, each[0]) for each in (copy, alike)]
    annotator.add(X, [[]], ["no"], rejected=[[wrong.upper(), "unknown"]]).save(tmp_path / "model")
    annotator = kintag.Annotator.load(tmp_path / "model")

    assert wrong not in annotator.predict(copy)[0]
    assert min(annotator.explain(copy[0])[wrong], key=lambda vote: vote.weight).id == "no"
    for vector, earlier in zip((copy, alike), before, strict=True):
        after = raw_scores(annotator, vector[0])
        assert after[wrong] < earlier[wrong] - 0.02
        assert after | {wrong: earlier[wrong]} == earlier
    assert raw_scores(annotator.remove(["no"]), copy[0]) == before[0]


def test_a_known_photo_loses_only_the_word_that_it_rejects(annotator):
    X, _ = photos(1, 3)
    annotator.add(X, [["w01", "w02"]]).add(X, [[]], rejected=[["w01"]])
    assert annotator.predict(X) == [["w02"]]
    assert not {"w01", "w02"} & set(annotator.add(X, [[]], rejected=[["w02"]]).predict(X)[0])
    assert len(annotator.forget(["w01", "w02"]).ids) == 400
    with pytest.raises(InputError, match="rejects it too"):
        annotator.add(X, [["w03"]], rejected=[["W03"]])


@pytest.mark.parametrize(("method", "kept"), [("auto", 61), ("patsi", 60)])
def test_fit_takes_rejections_except_as_published(method, kept):
    (X, Y), (odd, _) = photos(60, 1), photos(1, 3, noise=0.1)
    [[wrong, *_]] = kintag.Annotator(method=method).fit(X, keywords(Y)).predict(odd)
    annotator = kintag.Annotator(method=method).fit(
        np.vstack([X, odd]), [*keywords(Y), []], rejected=[[]] * 60 + [[wrong]]
    )
    assert len(annotator.ids) == kept
    assert (wrong in annotator.predict(odd)[0]) == (method == "patsi")


def confirmed(X, rows, word):
    """A model of a collection in which nothing is known but that some photos have a word."""
    given = [[word] * (row in rows) for row in range(len(X))]
    return kintag.Annotator(metric="cosine").fit(X, given, partial=[True] * len(X))


def test_yeses_alone_teach_what_a_word_looks_like():
    X, Y = photos(900, 1, noise=0.08)
    examples = np.flatnonzero(Y[:, 0])[:15]
    others = np.setdiff1d(np.arange(900), examples)
    found = chances(confirmed(X, examples, "w00"), X[others], "w00")
    assert Y[others, 0][np.argsort(-found)[:40]].mean() > 0.9
    assert found.sum() < 3 * len(examples)


@pytest.mark.parametrize("yeses", [3, 20, 60])
def test_yeses_on_unrelated_photos_do_not_make_a_word_common(yeses):
    X, _ = photos(1500, 1)
    annotator = confirmed(X[:1000], range(yeses), "Paris")
    assert np.mean([bool(words) for words in annotator.predict(X[1000:])]) < 0.01


def test_yeses_beside_whole_photos_do_not_raise_a_words_base_rate():
    X, Y = photos(1500, 1)
    yeses = 150 + np.flatnonzero(Y[150:1000, 0])[:60]
    given = keywords(Y[:150]) + [["w00"] * (row in yeses) for row in range(150, 1000)]
    annotator = kintag.Annotator().fit(X[:1000], given, partial=np.arange(1000) >= 150)
    assert chances(annotator, X[1000:], "w00").mean() < 1.3 * Y[:, 0].mean()


def test_a_model_keeps_nothing_of_an_untagged_photo(tmp_path):
    X, _ = photos(300, 1)
    given = [["yes"] * (row < 5) for row in range(300)]
    ids = [f"{'judged' if row < 5 else 'private'} {row}" for row in range(300)]
    kintag.Annotator().fit(X, given, ids, partial=[True] * 300).save(tmp_path / "model")
    stored = (tmp_path / "model").read_bytes()
    assert [vector.tobytes() in stored for vector in X] == [True] * 5 + [False] * 295
    assert b"private" not in stored


def test_verdicts_take_no_part_in_tuning(annotator):
    (X, Y), (more, truth) = photos(400, 1), photos(50, 2)
    judged = kintag.Annotator().fit(
        np.vstack([X, more]),
        keywords(Y) + [["w00"] * int(is_right) for is_right in truth[:, 0]],
        rejected=[[]] * 400 + [["w00"] * int(not is_right) for is_right in truth[:, 0]],
        partial=np.arange(450) >= 400,
    )
    unseen, _ = photos(50, 3)
    before, after = annotator.predict_proba(unseen), judged.predict_proba(unseen)
    np.testing.assert_array_equal(after[:, 1:], before[:, 1:])
    assert (after[:, 0] != before[:, 0]).all()


@pytest.mark.parametrize("method", ["auto", "patsi"])
def test_refit_gives_what_fit_would(method):
    (X, Y), (unseen, _) = photos(200, 1), photos(50, 2)
    grown = kintag.Annotator(method=method, metric="cosine").fit(X[:60], keywords(Y[:60]))
    grown.add(X[60:], keywords(Y[60:]))
    whole = kintag.Annotator(method=method, metric="cosine").fit(X, keywords(Y))
    assert grown.info()["threshold"] != whole.info()["threshold"]
    order = [grown.words.index(word) for word in whole.words]
    found = grown.refit().predict_proba(unseen)[:, order]
    np.testing.assert_allclose(found, whole.predict_proba(unseen), atol=1e-6)


def test_refit_needs_the_photos():
    X, Y = photos(60, 1)
    with pytest.raises(NotApplicableError, match="refit does not apply"):
        kintag.Annotator(method="linear").fit(X, keywords(Y)).refit()


def test_a_withheld_word_is_judged_again_when_add_brings_examples():
    X, Y = photos(700, 1, noise=0.1)
    given = [[*words, *["odd"] * (row % 8 == 0)] for row, words in enumerate(keywords(Y[:200]))]
    annotator = kintag.Annotator().fit(X[:200], given)
    assert list(annotator.withheld) == ["odd"]
    assert list(annotator.add(X[200:203], [["odd"]] * 3).withheld) == ["odd"]

    alike = 203 + np.flatnonzero(Y[203:600, 0])
    annotator.add(X[alike], [[*words, "odd"] for words in keywords(Y[alike])])
    assert not annotator.withheld
    assert np.mean(["odd" in words for words in annotator.predict(X[600:][Y[600:, 0]])]) > 0.8


def test_a_word_that_add_gives_to_random_photos_is_withheld(annotator):
    X, Y = photos(600, 3)
    given = [[*words, *["dealt"] * (row % 2)] for row, words in enumerate(keywords(Y))]
    assert list(annotator.add(X, given).withheld) == ["dealt"]


def test_a_precision_holds_for_words_that_tuning_never_measured(annotator):
    X, Y = photos(300, 3)
    annotator.add(X[Y[:, 0]][:6], [["new"]] * 6, partial=[True] * 6)
    found = list(annotator.annotate(X, min_precision=0.7))
    scores = [pair for each in found for pair in zip(each.keywords, each.scores, strict=True)]
    assert min(score for word, score in scores if word == "new") >= 0.7
    assert min(score for word, score in scores if word != "new") < 0.6


def test_evaluate_judges_the_model_that_fit_makes(tmp_path):
    (X, Y), (unseen, truth) = photos(300, 1), photos(200, 2)
    # Only files can have rejected words in a collection, so each row is a file of one pixel.
    rows = np.vstack([X, unseen])
    files = [tmp_path / f"{row}.png" for row in range(len(rows))]
    for row, file in enumerate(files):
        Image.new("RGB", (1, 1), (*divmod(row, 256), 0)).save(file)

    def look_up(images):
        colours = [image.getpixel((0, 0)) for image in images]
        return [rows[256 * red + green] for red, green, _ in colours]

    collection = kintag.Collection(
        images=files[:100],
        keywords=keywords(Y[:100]),
        ids=[file.name for file in files[:100]],
        words=[],
        root=tmp_path,
        untagged=files[100:300],
        untagged_ids=[file.name for file in files[100:300]],
        rejected=dict(zip(files[100:300], keywords(Y[100:]), strict=True)),
    )
    annotator = kintag.Annotator(look_up).fit(collection)
    figures = kintag.evaluate(collection, (files[300:], keywords(truth)), features=look_up)
    assert figures["micro_f1"] == pytest.approx(micro_f1(annotator, unseen, truth))
    plain = kintag.evaluate((X[:100], keywords(Y[:100])), (unseen, keywords(truth)))
    assert figures["micro_f1"] < plain["micro_f1"] - 0.1


def test_a_published_transfer_function_serves_too():
    (X, Y), unseen = photos(300, 1), photos(200, 2)
    kriged, ranked = (
        kintag.Annotator(transfer=transfer).fit(X, keywords(Y)) for transfer in ("kriging", "r1")
    )
    assert micro_f1(ranked, *unseen) > micro_f1(kriged, *unseen) - 0.05


def test_columns_are_scaled_only_where_that_helps(tmp_path):
    (X, Y), (queries, truth) = photos(200, 1), photos(200, 2)
    units = np.exp(np.random.default_rng(0).normal(0, 3, COLUMNS)).astype("f4")
    quiet = np.random.default_rng(0).normal(0, 1e-3, (200, 200)).astype("f4")
    assert "scaled_columns" not in kintag.Annotator().fit(np.hstack([X, quiet]), keywords(Y)).info()

    kintag.Annotator().fit(X * units, keywords(Y)).save(tmp_path / "model")
    scaled = micro_f1(kintag.Annotator.load(tmp_path / "model"), queries * units, truth)
    assert scaled > micro_f1(kintag.Annotator().fit(X, keywords(Y)), queries, truth) - 0.03


def test_vectors_are_compared_by_angle_where_that_helps_and_no_metric_is_named():
    X, Y = photos(200, 1)
    stretched = X * np.exp(np.random.default_rng(0).normal(size=(200, 1))).astype("f4")

    def metrics(vectors, **options):
        return kintag.Annotator(**options).fit(vectors, keywords(Y)).info()["metrics"]

    assert metrics(stretched) == ["cosine"]
    assert metrics(stretched, metric="l2") == metrics(X) == ["l2"]


@pytest.mark.parametrize("change", ["refit", "yes", "no", "remove"])
def test_a_word_from_yeses_outlasts_its_untagged_photos(change, tmp_path):
    (X, Y), (unseen, truth) = photos(600, 1, noise=0.1), photos(400, 2, noise=0.1)
    *yeses, later = np.flatnonzero(Y[:, 0])[:13]
    given = [["Rex"] * (row in yeses) for row in range(len(X))]
    kintag.Annotator().fit(X, given, partial=[True] * len(X)).save(tmp_path / "model")
    annotator = kintag.Annotator.load(tmp_path / "model")
    before = chances(annotator, unseen, "Rex")
    {
        "refit": annotator.refit,
        "yes": lambda: annotator.add(X[[later]], [["Rex"]], partial=[True]),
        "no": lambda: annotator.add(X[~Y[:, 0]][:1], [[]], rejected=[["Rex"]]),
        "remove": lambda: annotator.remove(annotator.ids[:1]),
    }[change]()
    after, has_it = chances(annotator, unseen, "Rex"), truth[:, 0]
    assert after[has_it].mean() > 0.8 * before[has_it].mean() > 0.2
    assert after[~has_it].mean() < 0.05


def test_partial_needs_a_flag_for_each_photo():
    with pytest.raises(InputError, match="a flag for each image"):
        kintag.Annotator().fit(photos(2, 1)[0], [["Rex"], []], partial=True)


def test_a_no_to_a_word_that_the_model_lacks_counts_once_it_has_the_word(saved, tmp_path):
    X, Y = photos(200, 3)
    alike = X[Y[:, 0]]
    early, late = kintag.Annotator.load(saved), kintag.Annotator.load(saved)
    early.add(alike[:3], [[]] * 3, rejected=[["Rex"]] * 3).save(tmp_path / "early.kintag")
    assert "Rex" not in early.words

    early = kintag.Annotator.load(tmp_path / "early.kintag")
    for annotator in (early, late):
        annotator.add(alike[3:9], [["Rex"]] * 6, partial=[True] * 6)
    assert chances(late, alike[:3], "Rex").min() > 0.01
    late.add(alike[:3], [[]] * 3, rejected=[["Rex"]] * 3)
    assert chances(early, alike[:3], "Rex").max() < 0.001
    np.testing.assert_allclose(chances(early, X, "Rex"), chances(late, X, "Rex"), atol=0.01)


def test_noes_outlast_a_word_whose_only_example_was_taken_back(annotator):
    X, Y = photos(200, 3)
    alike = X[Y[:, 0]]
    annotator.add(alike[:2], [["Rex"], []], rejected=[[], ["Rex"]], partial=[True, True])
    annotator.add(alike[:1], [[]], rejected=[["Rex"]])
    assert "Rex" not in annotator.words
    annotator.add(alike[2:8], [["Rex"]] * 6, partial=[True] * 6)
    assert chances(annotator, alike[:2], "Rex").max() < 0.001


@pytest.mark.parametrize("is_partial", [True, False])
def test_a_verdict_on_one_shot_of_a_burst_hides_none_on_another(annotator, is_partial):
    X, _ = photos(1, 3)
    burst = X + np.random.default_rng(0).normal(0, 0.002, (3, COLUMNS)).astype("f4")
    [[given, *_]] = annotator.predict(X)
    annotator.add(burst[:1], [["Rex"]], rejected=[[given]], partial=[True])
    annotator.add(burst[1:2], [["w19"]], partial=[is_partial])
    for shot in burst:
        [words] = annotator.predict([shot])
        assert {"Rex", "w19"} <= set(words)
        assert given not in words
    votes = annotator.explain(burst[2])
    for word, copy in zip(("Rex", "w19"), annotator.ids[-2:], strict=True):
        assert sum(vote.weight for vote in votes[word] if vote.id == copy) > 0


def test_a_yes_on_a_whole_photo_is_a_verdict_which_says_nothing_of_the_others(annotator):
    X, Y = photos(400, 1)
    yeses = np.flatnonzero(Y[:, 0])[:12]
    annotator.add(X[yeses], [["Rex"]] * 12, partial=[True] * 12)
    others = np.setdiff1d(np.flatnonzero(Y[:, 0]), yeses)
    assert np.median(chances(annotator, X[others], "Rex")) > 0.1


def test_many_neighbours_are_kept_only_where_they_help(data):
    """SigLIP's vectors suit a linear function, and Mulan's colour moments do not."""
    voc = kintag.read_collection(data / "everyday" / "voc.csv")
    assert kintag.Annotator("best", cache=True).fit(voc).info()["k"] == 24
    folder = data / "mulan"
    scenes = kintag.read_collection(folder / "scene-train.arff", labels=folder / "scene.xml")
    assert kintag.Annotator().fit(scenes).info()["k"] > 24


def test_wrong_guesses_that_were_passed_over_seldom_become_sure(data):
    """The user confirms the right ones on each word's first screen, and says nothing else."""
    voc = kintag.read_collection(data / "everyday" / "voc.csv")
    landscapes = kintag.read_collection(data / "scenes" / "train.csv").images[:500]
    images, labelled = [*voc.images, *landscapes], len(voc.images)
    annotator = kintag.Annotator("best", cache=True).fit(words=voc.words)
    words = np.array(annotator.words)
    truth = np.array([np.isin(words, row) for row in voc.keywords])
    before = annotator.predict_proba(images)
    on_screen = (before >= np.sort(before, axis=0)[-28])[:labelled]

    yeses = [words[row].tolist() for row in on_screen & truth] + [[]] * len(landscapes)
    annotator.fit(images, yeses, partial=[True] * len(images), words=words.tolist())
    assert list(annotator.words) == words.tolist()
    passed_over = annotator.predict_proba(voc.images)[on_screen & ~truth]
    assert np.mean(passed_over >= 0.8) < 0.06
    assert passed_over.max() < 0.9
