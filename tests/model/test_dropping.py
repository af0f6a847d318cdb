"""What the owner asks a model to drop is in no file of the model's folder."""

import shutil
from pathlib import Path

import pytest

import kintag
from drawings import draw
from encoders_support import save_network
from metadata_support import exif_block
from model_support import tree_of

MODEL, PREVIOUS = Path("models/my.kintag"), Path("models/my.kintag.previous")
EVENTS = {"fair": "2016:05:01", "wedding": "2018:06:03", "regatta": "2020:09:12"}
LIST = "People\n\tAnna Lind\tmy tall niece\n\t\t{Nannie}\nThings\n\tboat\ta red dinghy\n"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.parent.mkdir()


@pytest.fixture
def succeed(run):
    def succeed(*arguments):
        outcome = run(*arguments)
        assert outcome.status == 0, outcome.err

    return succeed


@pytest.fixture
def train(succeed):
    """Trains on eight photos of each event, half of which show Anna Lind."""
    rows = ["file_name,keywords"]
    for at, (event, day) in enumerate(EVENTS.items()):
        for hour in range(10, 18):
            name, person = f"{len(rows)}.jpg", ";People|Anna Lind" * (hour % 2)
            draw(len(rows))[0].save(name, exif=exif_block(f"{day} {hour}:00:00", (48.5 + at, 2.25)))
            rows.append(f"{name},{event}{person}")
    Path("tagged.csv").write_text("\n".join(rows))
    return lambda *options: succeed("train", "tagged.csv", "-o", MODEL, *options)


@pytest.fixture
def with_list(need_module):
    """The options that train with a list of words, on a tiny encoder that reads text."""
    need_module("transformers")
    save_network(Path("encoder"), "siglip")
    Path("words.txt").write_text(LIST)
    return "--words", "words.txt", "--features", f"hf:{Path('encoder').absolute()}"


def stored(*texts):
    """Those of these texts that some file beside the model holds."""
    content = b"".join(file.read_bytes() for file in MODEL.parent.iterdir()).lower()
    return [text for text in texts if text.lower().encode() in content]


def captures(path):
    context = tree_of(path)["model"]["scorer"]["tuning"]["context"]
    return len(context["captures"]) if context else 0


def trips(path):
    return set(tree_of(path)["photos"]["trips"])


def words():
    return set(kintag.Annotator.load(MODEL).words)


def add(succeed, keywords):
    draw(500)[0].save("more.jpg")
    Path("more.csv").write_text(f"file_name,keywords\nmore.jpg,{keywords}")
    succeed("add", MODEL, "more.csv")


def test_forget_leaves_no_name_and_no_synonym(train, succeed):
    synonyms = {"Nannie": "People|Anna Lind", "Bobby": "People|Bob Lund", "fete": "fair"}
    train()
    kintag.Annotator(synonyms=synonyms).fit(kintag.read_collection("tagged.csv")).save(MODEL)
    names = ["Anna Lind", "Nannie", "Bob Lund", "Bobby", "fete"]
    assert stored(*names) == names
    succeed("forget", MODEL, "People|*")
    assert stored(*names) == ["fete"]


def test_forget_leaves_no_description(train, with_list, succeed):
    train(*with_list)
    assert stored("tall niece") == ["tall niece"]
    succeed("forget", MODEL, "People|Anna Lind")
    assert stored("Anna Lind", "Nannie", "tall niece", "red dinghy") == ["red dinghy"]


def test_forget_leaves_no_capture_of_its_word(train, succeed):
    train()
    before = captures(MODEL)
    succeed("forget", MODEL, "wedding")
    assert (before, captures(MODEL)) == (24, 16)
    assert list(MODEL.parent.iterdir()) == [MODEL]


def test_forget_leaves_no_former_name(train, succeed):
    train()
    succeed("rename", MODEL, "People|Anna Lind=niece")
    assert "People|Anna Lind" in kintag.Annotator.load(PREVIOUS).words
    succeed("forget", MODEL, "niece")
    assert stored("Anna Lind", "niece") == []


def test_no_context_leaves_no_capture(train):
    train()
    train("--top", 2)
    assert captures(PREVIOUS)
    train("--no-context")
    assert list(MODEL.parent.iterdir()) == [MODEL]
    assert not captures(MODEL)


@pytest.mark.parametrize("excluded", ["People|*", "people|anna lind"])
def test_exclude_leaves_no_name_and_holds_for_add(excluded, train, succeed):
    train()
    train("--exclude", excluded)
    assert stored("Anna Lind") == []
    add(succeed, "People|Anna Lind;harbour")
    assert words() == {*EVENTS, "harbour"}
    assert stored("Anna Lind") == []


def test_nor_does_it_leave_what_a_list_says_of_the_word(train, with_list, succeed):
    train(*with_list)
    train(*with_list, "--exclude", "People|*")
    assert stored("Anna Lind", "Nannie", "tall niece", "red dinghy") == ["red dinghy"]
    add(succeed, "Nannie;anna lind;People|Bob;harbour")
    assert words() == {*EVENTS, "People", "Things", "Things|boat", "harbour"}
    assert stored("Anna Lind", "Nannie") == []


@pytest.mark.parametrize("options", [(), ("--no-context",), ("--exclude", "People|Anna Lind")])
def test_retraining_that_drops_nothing_more_keeps_the_old_model(options, train):
    train(*options)
    old = MODEL.read_bytes()
    train(*options, "--top", 2)
    assert PREVIOUS.read_bytes() == old


def test_an_older_copy_goes_though_the_model_is_unchanged(train):
    train()
    shutil.copy(MODEL, "with names")
    train("--exclude", "People|*")
    shutil.copy("with names", PREVIOUS)
    train("--exclude", "People|*")
    assert stored("Anna Lind") == []


def test_no_context_leaves_no_trip(train, succeed):
    train("--method", "patsi")
    assert len(trips(MODEL)) == len(EVENTS)
    train("--no-context")
    succeed("add", MODEL, "tagged.csv")
    for path in MODEL.parent.iterdir():
        assert trips(path) == {-1}  # As of a photo without a date.


def test_a_loaded_model_with_other_parameters_still_excludes_a_name(train):
    train("--exclude", "People|Anna Lind")
    annotator = kintag.Annotator.load(MODEL).set_params(top=1)
    annotator.fit(kintag.read_collection("tagged.csv"))
    assert set(annotator.words) == set(EVENTS)
