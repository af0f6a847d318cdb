"""What `kintag review` refuses, and what it does to the files."""

import base64
import io
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from xml.etree.ElementTree import canonicalize

import numpy as np
import pytest
from PIL import Image

from collection_support import by_id, packet, snapshot, tags
from drawings import draw
from kintag import Annotator, read_collection
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
from review_client import Review
from review_support import draw_folder, save_dog_at_top_right

QUICK = ("--features", "default")
VERDICT = {"photos": [0], "words": ["sky"], "verdict": "confirmed"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A review in which nothing may be written, with a photo outside its folder."""
    home = tmp_path_factory.mktemp("guarded")
    draw_folder(home / "photos", range(3))
    draw_folder(home / "private", [7])
    (home / "photos/link.jpg").symlink_to(home / "private/0007.jpg")
    (home / "photos/linked").symlink_to(home / "private")
    with Review(home / "photos", *QUICK) as review:
        review.home = home
        yield review.encoded()
    assert not list(home.rglob("*.xmp"))


def test_it_listens_on_loopback_alone(guarded):
    host, port = guarded.host.split(":")
    assert host == "127.0.0.1"
    with socket.socket() as other:
        other.bind(("127.0.0.2", int(port)))  # This fails if every address is taken.


def test_a_request_needs_the_token(guarded):
    assert len(guarded.root) > 32
    for root in ("/", "/%C3%A9/", guarded.root[:-2] + "/"):
        assert guarded.request(root)[0] == guarded.request(f"{root}small/0")[0] == 403
        assert guarded.request(f"{root}decide", VERDICT)[0] == 403
    assert guarded.request("small/0")[0] == 200


def test_another_host_or_origin_is_refused(guarded):
    assert guarded.request("folder", Host="example.test", Origin=None)[0] == 403
    assert guarded.request("folder", Origin="http://example.test")[0] == 403
    for origin in ("http://example.test", "http://127.0.0.1", "null", None):
        assert guarded.request("decide", VERDICT, Origin=origin)[0] == 403
    localhost = guarded.host.replace("127.0.0.1", "localhost")
    assert guarded.request("folder", Host=localhost, Origin=None)[0] == 200


def test_the_browser_is_refused_without_the_token_or_under_another_name(guarded, chromium):
    chromium.get(f"http://{guarded.host}/")
    assert "open the address that kintag review printed" in chromium.page_source
    chromium.get(guarded.address.replace("127.0.0.1", "other.localhost"))
    assert "answers only to 127.0.0.1" in chromium.page_source
    chromium.get(guarded.address.replace("127.0.0.1", "localhost") + "status")
    script = "fetch(arguments[0], {method: 'POST', mode: 'no-cors'}).finally(arguments[1])"
    chromium.execute_async_script(script, f"{guarded.address}decide")
    chromium.get("about:blank")
    logged = [each["message"] for each in chromium.get_log("browser")]
    assert any("/decide" in line for line in logged)


def test_nothing_outside_the_folder_is_served(guarded):
    assert guarded.get("folder")["photos"] == ["0000.jpg", "0001.jpg", "0002.jpg"]
    assert guarded.get("status")["problem_count"] == 2
    for path in ("small/3", "small/-1", "small/../../private/0007.jpg", "0000.jpg"):
        assert guarded.request(path)[0] == 404
    (guarded.home / "photos/0002.jpg").unlink()
    (guarded.home / "photos/0002.jpg").symlink_to(guarded.home / "private/0007.jpg")
    assert guarded.request("large/2")[0] == guarded.request("photo/2")[0] == 400
    assert "leads out of the folder" in guarded.decide([2], "sky")["problems"][0]


@pytest.mark.parametrize(
    "wrong",
    [{"photos": [0, -1]}, {"photos": ["0"]}, {"words": "sky"}, {"words": [" "]}, {"verdict": "?"}],
)
def test_a_malformed_decision_is_refused_whole(guarded, wrong):
    assert guarded.request("decide", VERDICT | wrong)[0] in (400, 404)


def test_a_port_in_use_and_an_empty_folder_are_named(guarded, run, tmp_path):
    port = guarded.host.split(":")[1]
    refused = run("review", guarded.home / "private", *QUICK, "--port", port, "--no-browser")
    assert (refused.status, f"cannot listen on port {port}" in refused.err) == (1, True)
    assert "there are no photos" in run("review", tmp_path).err


def test_two_tabs_lose_nothing(tmp_path):
    draw_folder(tmp_path, range(12))
    with Review(tmp_path, *QUICK) as review, ThreadPoolExecutor() as tabs:
        sky, _ = tabs.map(review.decide, [range(12)] * 2, ["sky", "sea"])
        assert [sorted(each) for each in read_collection(tmp_path).keywords] == [
            ["sea", "sky"]
        ] * 12

        review.decide([0], "sky", "rejected")  # The other tab's later verdict outlasts an undo.
        assert review.post("take-back", step=sky["step"]) == {"photos": 11, "problems": []}
        assert read_collection(tmp_path).keywords == [["sea"]] * 12
        assert review.get("word/rejected", word="sky")["photos"] == [0]


def test_it_trains_on_what_is_tagged_and_takes_written_guesses_back(tmp_path):
    truth = draw_folder(tmp_path, range(70))
    for photo in range(50):
        (tmp_path / f"{photo:04}.jpg.xmp").write_bytes(packet(flat=truth[photo]))
    (tmp_path / "broken.jpg").write_text("text")
    before = canonical(snapshot(tmp_path))
    with Review(tmp_path, *QUICK) as review:
        assert "broken.jpg" in review.encoded().get("status")["problems"][0]
        assert all("night" in truth[it] for it in review.get("search", text="night")["photos"][:9])
        best = next(it for it in review.get("photo/60")["words"] if it["verdict"] is None)
        assert best["word"] in truth[60]
        assert best["behind"]
        assert all(best["word"] in truth[photo] for photo in best["behind"])

        counts = [review.get("remaining", precision=it)["guesses"] for it in (0.95, 0.9, 0.5)]
        assert counts == sorted(counts)
        written = review.post("write", percent=90)
        guesses = by_id(read_collection(tmp_path, confirmed=True))
        new = [(word, at) for at in range(70) for word in guesses.get(f"{at:04}.jpg", ())]
        new = [word in truth[at] for word, at in new if at >= 50 or word not in truth[at]]
        assert len(new) == counts[1] > 20
        assert sum(new) >= 0.85 * len(new)
        assert existing_keywords(tmp_path / "0060.jpg") == []
        assert review.get("remaining", precision=0.9)["guesses"] == 0

        rejected = review.decide([60], best["word"], "rejected")
        review.post("take-back", step=rejected["step"])
        assert best["word"] in existing_keywords(tmp_path / "0060.jpg", confirmed=True)
        review.post("take-back", step=written["step"])
    assert canonical(snapshot(tmp_path)) == before


def canonical(files):
    """A sidecar that was written to has its attributes in lxml's order."""
    return {name: canonicalize(it) if name.endswith(".xmp") else it for name, it in files.items()}


def test_train_learns_verdicts_but_does_not_tune_on_them(tmp_path, run):
    truth = draw_folder(folder := tmp_path / "photos", range(160))
    for photo in range(80):
        (folder / f"{photo:04}.jpg.xmp").write_bytes(packet(flat=truth[photo]))
    run("train", folder, "-o", tmp_path / "before")
    seas = [photo for photo in range(80, 160) if "sea" in truth[photo]]
    with Review(folder, *QUICK) as review:
        review.decide(seas, "sea")
        review.decide([photo for photo in range(80, 160) if photo not in seas], "sea", "rejected")
    assert read_collection(folder).partial == {folder / f"{photo:04}.jpg" for photo in seas}

    run("train", folder, "-o", tmp_path / "after")
    before, after = (Annotator.load(tmp_path / name) for name in ("before", "after"))
    assert after.info()["threshold"] == before.info()["threshold"]
    assert after.info()["examples"]["sea"] == before.info()["examples"]["sea"] + len(seas)
    given = after.predict([folder / f"{photo:04}.jpg" for photo in range(80, 160)])
    assert [photo for photo, words in enumerate(given, 80) if "sea" in words] == seas


def test_a_file_of_words_is_read_by_their_descriptions(tmp_path, data):
    corel = read_collection(data / "corel5k" / "test.csv")
    (folder := tmp_path / "photos").mkdir()
    for name in ("plane", "tiger", "sunset"):
        photo = corel.images[next(at for at, it in enumerate(corel.keywords) if name in it)]
        shutil.copy(photo, folder / f"{name}.jpg")
    (tmp_path / "words.txt").write_text("Pets\n\tRex\ta tiger\nDusk\ta sunset\n")
    with Review(folder, "--features", "siglip", "--words", tmp_path / "words.txt") as review:
        names = review.encoded().get("folder")["photos"]
        for word, name in (("Pets|Rex", "tiger.jpg"), ("Dusk", "sunset.jpg")):
            assert names[review.get("word/candidates", word=word)["photos"][0]] == name


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_word_of_a_list_and_its_synonyms_are_one(tmp_path, is_saved):
    draw_folder(folder := tmp_path / "photos", range(5))
    photos, own = sorted(folder.iterdir()), [["ocean"], ["sea", "ocean"], ["fence"]]
    for photo, words in zip(photos, own, strict=False):
        photo.with_suffix(".jpg.xmp").write_bytes(packet(flat=words))
    (listed := tmp_path / "words.txt").write_text("[Nature]\n\tsea\n\t\t{ocean}\n")
    Annotator("default").fit(photos[:3], own).save(model := tmp_path / "my.kintag")
    with Review(folder, "--words", listed, *(("--model", model) if is_saved else QUICK)) as review:
        counts = {it["word"]: it["confirmed"] for it in review.encoded().get("words")["words"]}
        assert counts == {"fence": 1, "Nature|sea": 2}
        assert sorted(review.get("word/candidates", word="sea")["photos"]) == [2, 3, 4]
        assert review.get("search", text="ocean NOT fence")["photos"][-1] == 2

        step = review.decide([1], "Nature|sea", "rejected")["step"]
        assert existing_keywords(photos[1]) == []
        review.post("take-back", step=step)
        assert sorted(existing_keywords(photos[1])) == ["ocean", "sea"]

        review.decide([1], "sea", "rejected")
        assert review.decide([0, 1, 3], "ocean")["photos"] == 2
        assert review.get("word/confirmed", word="Nature|sea")["photos"] == [0, 1, 3]
    kept = [existing_keywords(photo) for photo in photos]
    assert kept == [["ocean"], ["Nature|sea"], ["fence"], ["Nature|sea"], []]


def test_it_goes_on_if_too_few_tagged_photos_can_be_read(tmp_path):
    draw_folder(tmp_path, range(4))
    for name in ("0000.jpg.xmp", "0001.jpg.xmp"):
        (tmp_path / name).write_bytes(packet(flat=["sea"]))
    (tmp_path / "0001.jpg").write_bytes(b"junk")
    with Review(tmp_path, *QUICK) as review:
        assert sorted(review.encoded().get("word/candidates", word="sea")["photos"]) == [2, 3]
        assert ["0001.jpg" in problem for problem in review.get("status")["problems"]] == [True]


def test_a_verdict_that_the_files_do_not_take_is_a_problem(tmp_path):
    draw_folder(tmp_path, range(3))
    (tmp_path / "0000.jpg.xmp").write_bytes(packet(flat=["harbour,boat"]))
    (tmp_path / "0001.txt").write_text("boat, sky")
    with Review(tmp_path, *QUICK) as review:
        problems = review.encoded().decide([0, 1, 2], "boat", "rejected")["problems"]
        assert ['cannot change "boat"' in problem for problem in problems] == [True, True]
        assert "cannot hold" in review.decide([2], "darktable|mine")["problems"][0]
    assert [file.name for file in sorted(tmp_path.glob("*.xmp"))] == [
        "0000.jpg.xmp",
        "0002.jpg.xmp",
    ]
    assert (tmp_path / "0000.jpg.xmp").read_bytes() == packet(flat=["harbour,boat"])
    assert b"mine" not in (tmp_path / "0002.jpg.xmp").read_bytes()


def test_only_what_another_program_joined_is_split(tmp_path):
    draw_folder(tmp_path, range(2))
    (tmp_path / "0000.jpg.xmp").write_bytes(packet(flat=["harbour,boat"]))
    with Review(tmp_path, *QUICK) as review:
        assert not review.encoded().decide([0, 1], "salt, pepper")["problems"]
        counts = {it["word"]: it["confirmed"] for it in review.get("words")["words"]}
    assert counts == {"boat": 1, "harbour": 1, "salt, pepper": 2}


def test_confirming_one_word_says_nothing_of_the_others(tmp_path):
    truth = draw_folder(tmp_path, range(60))
    seas = [photo for photo, words in enumerate(truth) if "sea" in words]
    with Review(tmp_path, *QUICK) as review:
        review.encoded().decide(seas[:4], "sea")
        ranking = review.get("word/candidates", word="sea")
        review.decide(range(60), "holiday")
    with Review(tmp_path, *QUICK) as review:
        assert review.encoded().get("word/candidates", word="sea") == ranking
    assert set(ranking["photos"][:5]) <= set(seas)


def test_verdicts_can_be_embedded_and_ctrl_c_ends_it(tmp_path, need_program):
    need_program("exiftool")
    draw(0)[0].save(photo := tmp_path / os.fsdecode(b"caf\xe9.jpg"))
    with Review(tmp_path, *QUICK, "--write", "embed") as review:
        assert review.decide([0], "Places|Paris")["problems"] == []
        assert review.request("small/0")[0] == 200
        review.process.send_signal(signal.SIGINT)
        assert review.process.wait(60) == 0
    assert list(snapshot(tmp_path)) == [photo.name]
    assert tags(photo.rename(tmp_path / "a.jpg"))["XMP-lr:HierarchicalSubject"] == ["Places|Paris"]


def test_a_word_is_located_in_the_upright_photo(tmp_path, data):
    save_dog_at_top_right(data, tmp_path / "turned.jpg")
    with Review(tmp_path, "--features", "best", "--words", "dog,sunset") as review:
        assert review.encoded().get("photo/0")["can_locate"]
        png = base64.b64decode(review.get("where/0", word="Dog")["shade"].partition(",")[2])
        opacity = Image.open(io.BytesIO(png)).getchannel("A").resize((2, 2), Image.Resampling.BOX)
        assert np.asarray(opacity).argmin() == 1
        assert review.get("where/0", word="sunset") == {"reason": "about the whole photo"}
        assert review.request("where/0?word=unlisted")[0] == 400
        assert review.request("where/1?word=dog")[0] == 404


def test_no_word_is_located_without_siglip(tmp_path):
    draw_folder(folder := tmp_path / "photos", range(2))
    with Review(folder, *QUICK, "--words", "sea") as review:
        assert not review.encoded().get("photo/0")["can_locate"]
        status, body = review.request("where/0?word=sea")
        assert (status, b"only by SigLIP" in body) == (400, True)


def test_a_saved_models_examples_are_shown_if_the_folder_has_them(workspace):
    def examples(review, photo):
        return [each for word in review.get(f"photo/{photo}")["words"] for each in word["behind"]]

    first, *_ = sorted((workspace / "photos").glob("*.jpg"))
    draw(5000)[0].save(first)
    with Review("photos", "--model", "my.kintag") as review:
        photos = range(len(review.encoded().get("folder")["photos"]))
        found = {each for photo in photos for each in examples(review, photo)}
    assert {each for each in found if isinstance(each, str)} == {f"photos/{first.name}"}
    assert len(found) > 10


@pytest.mark.parametrize("is_changed_since", [False, True])
def test_a_no_to_a_parent_removes_the_guess_under_it_until_taken_back(tmp_path, is_changed_since):
    draw_folder(tmp_path, range(3))
    photo = sorted(tmp_path.iterdir())[0]
    KeywordWriter("xmp").write(photo, ["Pets|Rex"])
    with Review(tmp_path, *QUICK) as review:
        step = review.encoded().decide([0], "Pets", "rejected")["step"]
        assert existing_keywords(photo, confirmed=True) == []
        if is_changed_since:
            review.decide([0], "sea", "rejected")
        review.post("take-back", step=step)
    assert existing_keywords(photo, confirmed=True) == ["Pets|Rex"]
    assert existing_keywords(photo) == []
