"""The list before writing, and written guesses apart from waiting ones."""

import pytest

from collection_support import packet, tags
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
from review_client import Review
from review_support import draw_folder


@pytest.fixture
def review(tmp_path):
    """The first 50 photos have their keywords. The next 20 are in two other folders."""
    for seed, words in enumerate(draw_folder(tmp_path / "a", range(50))):
        (tmp_path / "a" / f"{seed:04}.jpg.xmp").write_bytes(packet(flat=words))
    draw_folder(tmp_path / "b", range(50, 60))
    draw_folder(tmp_path / "c", range(60, 70))
    with Review(tmp_path, "--features", "default") as review:
        review.paths = sorted(tmp_path.glob("*/*.jpg"))
        yield review.encoded()


def guesses_on_disk(review):
    by_word = {}
    for photo, path in enumerate(review.paths):
        for word in set(existing_keywords(path, confirmed=True)) - set(existing_keywords(path)):
            by_word.setdefault(word, []).append(photo)
    return by_word


def planned(review, **query):
    return {each["word"]: each for each in review.get("remaining", **query)["words"]}


def test_what_is_listed_is_written_but_for_a_word_left_out_and_a_photo_rejected(review):
    first, left_out, *_ = sorted(
        planned(review, precision=0.8).values(), key=lambda it: -it["guesses"]
    )
    ranking = review.get("word/candidates", word=first["word"])
    surest = ranking["percents"][: first["guesses"]]
    assert 100 * first["precision"] == pytest.approx(sum(surest) / len(surest), abs=0.6)
    least_sure = first["least_sure"][0]
    assert 100 * least_sure["chance"] == pytest.approx(surest[-1], abs=0.6)

    review.decide([least_sure["photo"]], first["word"], "rejected")
    plan = planned(review, precision=0.8)
    assert least_sure["photo"] not in [it["photo"] for it in plan[first["word"]]["least_sure"]]
    review.post("write", percent=80, leave_out=[left_out["word"].upper()])
    written = {word: len(photos) for word, photos in guesses_on_disk(review).items()}
    assert written == {word: plan[word]["guesses"] for word in plan if word != left_out["word"]}
    assert list(planned(review, precision=0.8)) == [left_out["word"]]


@pytest.mark.parametrize("precision", [0.8, 0.9, 0.95])
def test_every_listed_word_is_as_precise_as_asked_once_its_surest_are_confirmed(review, precision):
    for word in planned(review, precision=precision):
        review.decide(review.get("word/candidates", word=word)["photos"][:3], word)
    assert min(it["precision"] for it in planned(review, precision=precision).values()) >= precision


def test_a_filter_limits_a_write_and_what_is_written_no_longer_waits(review):
    waiting = {each["word"]: each["guesses"] for each in review.get("words")["words"]}
    review.post("write?folder=b", percent=50)
    written = guesses_on_disk(review)
    photos = sorted({photo for each in written.values() for photo in each})
    assert set() < set(photos) <= set(range(50, 60))
    assert review.get("photos", written=1)["photos"] == photos
    assert set(review.get("photos", untagged=1)["photos"]) == set(range(50, 70)) - set(photos)

    for summary in review.get("words")["words"]:
        word, has_it = summary["word"], written.get(summary["word"], [])
        assert (summary["written"], summary["guesses"]) == (
            len(has_it),
            waiting[word] - len(has_it),
        )
        candidates = review.get("word/candidates", word=word)["photos"]
        last = candidates[len(candidates) - len(has_it) :]
        assert sorted(last) == sorted(review.get("word/written", word=word)["photos"]) == has_it


def test_a_write_keeps_to_the_photos_that_had_been_encoded_for_its_list(review):
    review.post("write?among_first=55", percent=50)
    assert max(max(photos) for photos in guesses_on_disk(review).values()) == 54


def embedded_words(review):
    """In the folder b."""
    by_word = {}
    for photo, path in enumerate(review.paths[50:60], 50):
        for word in tags(path).get("XMP-dc:Subject", []):
            by_word.setdefault(word, []).append(photo)
    return by_word


def test_guesses_in_sidecars_wait_to_be_embedded_however_unsure(review, tmp_path, need_program):
    need_program("exiftool")
    review.post("write?folder=b", percent=50)
    doubted = review.paths[50]
    unlikely = min({"sea", "sand", "grass"} - set(existing_keywords(doubted, confirmed=True)))
    with KeywordWriter("xmp") as writer:
        writer.write(doubted, [unlikely])
    in_sidecars = guesses_on_disk(review)
    left_out, *others = sorted(in_sidecars, key=lambda word: word == unlikely)
    wanted = {word: in_sidecars[word] for word in others}
    with Review(tmp_path, "--write", "embed") as embedding:
        plan = planned(embedding.encoded(), precision=0.99, folder="b")
        assert {word: plan[word]["unembedded"] for word in plan} == {
            word: len(photos) for word, photos in in_sidecars.items()
        }
        assert plan[unlikely]["least_sure"][0] == {"photo": 50, "chance": pytest.approx(0, abs=0.1)}
        step = embedding.post("write?folder=b", percent=99, leave_out=[left_out])
        assert step["problems"] == []
        assert embedded_words(review) == wanted != {}
        assert list(planned(embedding, precision=0.5, folder="b")) == [left_out]

        # After a later step, this photo has to be taken back word by word.
        embedding.decide(wanted[others[0]][:1], "later")
        assert embedding.post("take-back", step=step["step"])["problems"] == []
        assert embedded_words(review) == {"later": wanted[others[0]][:1]}
        assert {word: guesses_on_disk(review)[word] for word in in_sidecars} == in_sidecars
