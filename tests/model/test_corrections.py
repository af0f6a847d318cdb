"""Adding, retagging and removing photos."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kintag
from drawings import draw
from kintag.errors import InputError, NotApplicableError
from kintag.search import store
from kintag.sparse import SparseRows
from model_support import tree_of


@pytest.fixture
def annotator(workspace):
    return kintag.Annotator.load("my.kintag")


def test_a_new_word_reaches_a_near_copy_at_once(annotator):
    Image.open("new.jpg").save("copy.jpg", quality=70)
    annotator.add(["new.jpg"], [["zeppelin"]])
    assert "zeppelin" in annotator.predict(["copy.jpg"])[0]


def test_a_known_photo_is_retagged_in_any_form_and_place(annotator):
    ids = sorted(annotator.ids)
    shutil.copy("photos/0003.jpg", "moved.jpg")
    for word, form in enumerate(["photos/0003.jpg", "moved.jpg", Image.open("moved.jpg")]):
        annotator.add([form], [[f"word {word}"]])
        assert sorted(annotator.ids) == ids
        assert [each for each in annotator.words if each.startswith("word")] == [f"word {word}"]


def test_a_retouched_file_replaces_its_old_self(annotator):
    retouched = Image.open("photos/0003.jpg").copy()
    retouched.putpixel((0, 0), tuple(level ^ 1 for level in retouched.getpixel((0, 0))))
    retouched.save("photos/0003.jpg", "PNG")
    assert len(annotator.add(["photos/0003.jpg"], [["retouched"]]).ids) == 120


def test_namesakes_from_two_folders_stay_distinct(annotator):
    for year, seed in (("2004", 501), ("2006", 502)):
        Path(year).mkdir()
        draw(seed)[0].save(f"{year}/IMG_0015.JPG")
        annotator.add([f"{year}/IMG_0015.JPG"], [[year]])
    assert len(set(annotator.ids)) == 122
    annotator.remove(["2006/IMG_0015.JPG"])
    assert ("2004" in annotator.words, "2006" in annotator.words) == (True, False)


def test_an_id_names_a_photo_but_never_replaces_another(annotator):
    annotator.add(["new.jpg"], [["x"]], ids=["first"])
    annotator.add(["new/1001.jpg", "new.jpg"], [["y"], ["z"]], ids=["first", "other"])
    assert sorted(name[:6] for name in annotator.ids[120:]) == ["first", "first#"]
    assert annotator.words[9:] == ["y", "z"]


def test_two_rows_for_one_known_photo_pool_their_words(annotator):
    shutil.copy("photos/0003.jpg", "copy.jpg")
    annotator.add(["photos/0003.jpg", "copy.jpg"], [["alpha"], ["beta"]])
    assert (len(annotator.ids), annotator.words[9:]) == (120, ["alpha", "beta"])


def test_a_namesake_from_another_folder_is_not_removed(annotator, run, monkeypatch):
    Path("2006/photos").mkdir(parents=True)
    shutil.copy("new.jpg", "2006/photos/0003.jpg")
    monkeypatch.chdir("2006")
    for stranger in (".", "photos/0003.jpg", "../2006/photos/0004.jpg"):
        assert run("remove", "../my.kintag", stranger).status == 1
    assert "119 photos" in run("remove", "../my.kintag", "--id", "photos/0003.jpg").out


def test_remove_names_a_copy_that_stays(workspace, run):
    Path("tagged.csv").write_text("file_name,keywords\nnew.jpg,a\nnew/1000.jpg,a\nnew/1001.jpg,b\n")
    run("train", "tagged.csv", "-o", "my.kintag")
    assert "still has new/1000.jpg" in run("remove", "my.kintag", "new.jpg").err


def test_a_row_left_without_words_forgets_its_photo(workspace, run):
    Path("fixes.csv").write_text("file_name,keywords\nphotos/0003.jpg,\nnew.jpg,\n")
    assert "Forgot 1 photo" in run("add", "my.kintag", "fixes.csv").out
    assert "photos/0003.jpg" not in kintag.Annotator.load("my.kintag").ids


def test_add_takes_the_names_of_folders_only_when_asked(annotator, run):
    Path("archive").mkdir()
    shutil.move("photos", "archive/2004")
    status, _, err = run("add", "my.kintag", "archive")
    assert (status, "--class-folders" in err) == (1, True)
    assert kintag.Annotator.load("my.kintag").words == annotator.words
    assert run("add", "my.kintag", "archive", "--class-folders").status == 0
    assert kintag.Annotator.load("my.kintag").words == ["2004"]


def test_confirmed_suggestions_join_a_photos_words(annotator, run):
    annotator.add(["photos/0003.jpg"], [["grandma"]]).save("my.kintag")
    run("annotate", "my.kintag", "photos", "--allow", "sea", "-o", "more.csv")
    assert run("add", "my.kintag", "more.csv", "--confirmed").status == 0
    after = kintag.Annotator.load("my.kintag")
    assert (len(after.ids), "grandma" in after.words) == (120, True)


def stored_words(photo):
    """The words that the model holds for a photo, which it knows by the name of its file."""
    annotator = kintag.Annotator.load("my.kintag")
    right = tree_of("my.kintag")["model"]["scorer"]["judgements"]["right"]
    by_photo = np.split(right["indices"], right["indptr"][1:-1])
    words = set()
    for name, columns in zip(annotator.ids, by_photo, strict=True):
        if Path(name).name == Path(photo).name:
            words.update(annotator.words[column] for column in columns)
    return words


@pytest.mark.parametrize("guesses", ["new", "guesses.csv"])
def test_a_guess_never_replaces_or_joins_a_correction(guesses, workspace, run):
    run("annotate", "my.kintag", "new", "--write", "xmp", "--top", 2, "-o", "guesses.csv")
    rows = "file_name,keywords,relative_to\nnew/1001.jpg,zebra,\nnew/1002.jpg,,\n"
    Path("fixes.csv").write_text(rows)
    run("add", "my.kintag", "fixes.csv")
    out = run("add", "my.kintag", guesses, "--confirmed").out
    assert "Kept your corrections of 2 photos" in out
    assert "Added 22 photos and retagged 0" in out
    assert (stored_words("new/1001.jpg"), stored_words("new/1002.jpg")) == ({"zebra"}, set())
    assert len(stored_words("new/1003.jpg")) == 2


def test_a_folders_guesses_replace_only_guesses(workspace, run):
    Path("mixed").mkdir()
    photos = [shutil.copy(photo, "mixed") for photo in ("photos/0003.jpg", "new.jpg")]
    own = stored_words(photos[0])
    for word in ("sea", "sand"):
        run("undo", "mixed")
        run("annotate", "my.kintag", "mixed", "--write", "xmp", "--allow", word, "--top", 1)
        run("add", "my.kintag", "mixed", "--confirmed")
        assert stored_words(photos[0]) >= own | {word}
        assert stored_words(photos[1]) == {word}


def test_train_names_the_corrections_that_it_leaves_behind(workspace, run):
    unchanged = ";".join(stored_words("photos/0002.jpg"))
    rows = f"file_name,keywords\nphotos/0001.jpg,zebra\nphotos/0002.jpg,{unchanged}\n"
    Path("fixes.csv").write_text(rows)
    run("add", "my.kintag", "fixes.csv")
    err = run("train", "tagged.csv", "-o", "my.kintag").err
    assert "corrections of 1 photo (photos/0001.jpg)" in err
    assert "zebra" in kintag.Annotator.load("my.kintag.previous").words
    kintag.Annotator.load("my.kintag").add(["new.jpg"], [[]]).save("my.kintag")
    assert "corrections of 1 photo" in run("train", "tagged.csv", "-o", "my.kintag").err


def test_a_photo_judged_to_have_no_word_can_be_removed(annotator):
    annotator.save("before.kintag")
    annotator.add(["new.jpg"], [[]]).remove(["new.jpg"]).save("after.kintag")
    assert Path("after.kintag").read_bytes() == Path("before.kintag").read_bytes()


def test_adding_and_removing_keep_the_thread_limit(workspace, monkeypatch):
    annotator, asked = kintag.Annotator.load("my.kintag", threads=1), []
    monkeypatch.setattr(store, "thread_count", lambda threads: asked.append(threads) or 1)
    annotator.add(["new.jpg", "photos/0001.jpg"], [["a"], ["b"]]).remove(["photos/0002.jpg"])
    assert set(asked) == {1}


def test_a_photo_retagged_with_nothing_is_forgotten(annotator):
    annotator.add(["photos/0003.jpg", "new.jpg"], [[], []])
    assert len(annotator.ids) == 119


def test_removing_undoes_adding_to_the_byte(annotator):
    annotator.save("before.kintag")
    annotator.add(["new.jpg"], [["secret", "sea"]], ids=["private/me.jpg"])
    annotator.remove(["private/me.jpg"]).save("after.kintag")
    assert Path("after.kintag").read_bytes() == Path("before.kintag").read_bytes()


def test_a_removed_photo_leaves_no_trace_in_the_file(annotator):
    vector = kintag.extract(["photos/0003.jpg"])[0]
    traces = [vector[:64].tobytes(), vector[:64].astype(np.uint8).tobytes()]
    assert any(trace in Path("my.kintag").read_bytes() for trace in traces)
    annotator.remove([Path("photos/0003.jpg")]).save("my.kintag")
    assert not any(trace in Path("my.kintag").read_bytes() for trace in [*traces, b"0003.jpg"])


def test_a_deleted_file_is_removed_by_its_id(annotator, workspace):
    Path("photos/0003.jpg").unlink()
    with pytest.raises(InputError, match=r"the id photos/0003\.jpg"):
        annotator.remove([workspace / "photos/0003.jpg"])
    assert "photos/0003.jpg" not in annotator.remove([Path("photos/0003.jpg")]).ids


@pytest.mark.parametrize("stranger", ["new.jpg", "no such id", "typo/photos/0004.jpg"])
def test_one_unknown_photo_means_none_is_removed(stranger, annotator):
    with pytest.raises(InputError, match="not in the model"):
        annotator.remove(["photos/0003.jpg", stranger])
    assert len(annotator.ids) == 120


def test_the_last_photo_cannot_be_removed(annotator):
    with pytest.raises(InputError, match="without a photo"):
        annotator.remove(annotator.ids)


def test_mfom_says_what_does_not_apply_to_it(workspace):
    tagged = kintag.read_collection("new.csv")
    annotator = kintag.Annotator("rgb-terms", "mfom").fit(tagged.images, tagged.keywords)
    for operation, arguments in {
        "add": (["new.jpg"], [["sea"]]),
        "remove": (["new.jpg"],),
        "explain": ("new.jpg",),
    }.items():
        with pytest.raises(NotApplicableError, match=f"{operation} does not apply to .* mfom"):
            getattr(annotator, operation)(*arguments)


def test_readers_see_the_state_before_or_after_each_add(annotator):
    photos = sorted(Path("new").iterdir())[:6]

    def answer(annotator):
        return [(each.keywords, each.scores) for each in annotator.annotate(photos)]

    serial = kintag.Annotator.load("my.kintag")
    states = [answer(serial)] + [answer(serial.add([photo], [[photo.stem]])) for photo in photos]
    adding, seen = threading.Event(), []

    def read():
        while adding.is_set():
            seen.append(states.index(answer(annotator)))

    adding.set()
    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(4)]
        for photo in photos:
            annotator.add([photo], [[photo.stem]])
            seen.append(states.index(answer(annotator)))
        adding.clear()
    assert [reader.exception() for reader in readers] == [None] * 4
    assert set(seen) >= set(range(1, len(states)))


def test_two_commands_that_change_one_model_keep_each_others_work(workspace):
    for number in range(3):
        Path(f"{number}.csv").write_text(f"file_name,keywords\nnew/100{number}.jpg,word{number}\n")
    command = [sys.executable, "-m", "kintag", "add", "my.kintag"]
    processes = [subprocess.Popen([*command, f"{number}.csv"]) for number in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert {"word0", "word1", "word2"} <= set(kintag.Annotator.load("my.kintag").words)


@pytest.mark.parametrize("ids", [None, "copy {}", "other {}"])
def test_exact_copies_are_retagged_in_linear_work(ids, monkeypatch):
    X = np.vstack([np.ones((500, 4)), np.random.default_rng(0).random((20, 4))])
    names = [f"copy {row}" for row in range(520)] if ids else None
    annotator = kintag.Annotator(method="patsi", k=1).fit(X, [["old"]] * 500 + [["b"]] * 20, names)
    visits, columns_of = [], SparseRows.columns_of
    monkeypatch.setattr(SparseRows, "columns_of", lambda *it: visits.append(1) or columns_of(*it))
    annotator.add(X[:500], [["new"]] * 500, ids and [ids.format(row) for row in range(500)])
    assert annotator.info()["examples"] == {"new": 500 if ids else 1, "b": 20}
    assert len(visits) <= 10 * 500


@pytest.mark.parametrize("method", ["auto", "patsi"])
def test_completing_looks_past_a_training_photo_itself(method, workspace, run):
    photos = kintag.read_collection("tagged.csv")
    partial = [words[:1] if at < 10 else words for at, words in enumerate(photos.keywords)]
    annotator = kintag.Annotator(method=method).fit(photos.images, partial, photos.ids)
    given = annotator.predict(photos.images[:10], known=partial[:10])
    hidden = [words[1] for words in photos.keywords[:10]]
    assert sum(word in words for word, words in zip(hidden, given, strict=True)) >= 8

    annotator.save("m")
    photos.images[0].with_suffix(".txt").write_text(partial[0][0])
    run("report", "m", photos.images[0], "--complete", "--allow", given[0][0])
    assert f'"{given[0][0]}"' in (workspace / "report.html").read_text(encoding="utf-8")


def test_images_from_an_iterator_get_the_background_of_the_stored_model(tmp_path):
    annotator = kintag.Annotator.load(Path(__file__).parents[1] / "models/format-2/patsi.kintag")
    drawing = Image.new("RGBA", (64, 64))
    drawing.paste((235, 235, 235, 255), (16, 16, 48, 48))
    drawing.save(tmp_path / "pale.png")
    annotator.add(iter([drawing]), [["square"]], ["pale"])
    assert "pale" not in annotator.remove([tmp_path / "pale.png"]).ids
