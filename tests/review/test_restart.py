"""However the verdicts came about, the page shows what a restart shows."""

import numpy as np
import pytest

from drawings import draw
from kintag.output.writing import KeywordWriter
from review_client import Review
from review_support import draw_folder

QUICK = ("--features", "default")
WORDS = ("sea", "night", "Anna")


def chances(review):
    """In percent, by word and photo."""
    rankings = {word: review.get("word/candidates", word=word) for word in WORDS}
    return {
        (word, photo): percent
        for word, ranking in rankings.items()
        for photo, percent in zip(ranking["photos"], ranking["percents"], strict=True)
    }


def decide_at_random(review, truth, count):
    """Returns the steps. Anna is another name for the sea."""
    random, steps = np.random.default_rng(0), []
    for photo in random.permutation(len(truth))[:count].tolist():
        word = str(random.choice(WORDS))
        is_right = word.replace("Anna", "sea") in truth[photo]
        steps.append(review.decide([photo], word, "confirmed" if is_right else "rejected")["step"])
        review.get("word/candidates", word=word)
    return steps


def assert_same_after_restart(page, *arguments):
    assert len(set(page.values())) > 1
    with Review(*arguments) as review:
        assert chances(review.encoded()) == pytest.approx(page, abs=1)


@pytest.mark.parametrize("method", [None, "auto", "patsi", "mfom"])
def test_after_steps_of_which_some_were_taken_back(workspace, run, method):
    truth, options = draw_folder(workspace / "more", range(2000, 2060)), QUICK
    if method:
        assert run("train", "tagged.csv", "--method", method, "-o", "saved.kintag").status == 0
        options = ("--model", "saved.kintag")
    with Review("more", *options) as review:
        for step in decide_at_random(review.encoded(), truth, 45)[::3]:
            assert review.post("take-back", step=step)["photos"] == 1
            review.get("words")
        page = chances(review)
    assert_same_after_restart(page, "more", *options)


def test_after_decisions_that_did_not_wait_for_the_encoder(tmp_path):
    truth = draw_folder(tmp_path, range(400))
    with Review(tmp_path, *QUICK, "--threads", "1") as review:
        decide_at_random(review, truth, 45)
        page = chances(review.encoded())
    assert_same_after_restart(page, tmp_path, *QUICK, "--threads", "1")


def test_after_verdicts_on_photos_that_were_keyworded_as_a_whole(tmp_path):
    truth = draw_folder(tmp_path, range(90))
    with KeywordWriter("xmp") as writer:
        for photo in range(60):  # Their owner forgot the sea on every other one.
            words = sorted(set(truth[photo]) - ({"sea"} if photo % 2 else set()))
            verdicts = dict.fromkeys(words, True)
            writer.decide(tmp_path / f"{photo:04}.jpg", verdicts, ordinary=words)
    with Review(tmp_path, *QUICK) as review:
        decide_at_random(review.encoded(), truth, 60)
        page = chances(review)
    assert_same_after_restart(page, tmp_path, *QUICK)


def test_after_every_photo_has_had_a_verdict(tmp_path):
    truth = draw_folder(tmp_path, range(120))
    at_sea = [photo for photo, words in enumerate(truth) if "sea" in words][:25]
    keyworded = {*at_sea, *range(10)}
    with KeywordWriter("xmp") as writer:
        for photo in keyworded:
            verdicts = dict.fromkeys(truth[photo], True)
            writer.decide(tmp_path / f"{photo:04}.jpg", verdicts, ordinary=truth[photo])
    with Review(tmp_path, *QUICK) as review:
        review.encoded().decide([0], "Anna")
        review.decide(sorted(set(range(120)) - keyworded), "night", "rejected")
        page = chances(review)
    assert_same_after_restart(page, tmp_path, *QUICK)


def test_after_photos_were_replaced(tmp_path):
    truth = draw_folder(tmp_path, range(60))
    with Review(tmp_path, *QUICK) as review:
        decide_at_random(review.encoded(), truth, 45)
        for photo in range(0, 60, 6):
            draw(1000 + photo)[0].save(tmp_path / f"{photo:04}.jpg", quality=90)
            assert review.request(f"small/{photo}")[0] == 200
        page = chances(review)
    assert_same_after_restart(page, tmp_path, *QUICK)
