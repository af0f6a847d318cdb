"""A word that was read in a guessed encoding is learned and printed, but never written."""

import json
from pathlib import Path

import pytest

import kintag
from collection_support import packet, snapshot
from drawings import draw
from encoders_support import save_network
from kintag.collection import existing_keywords
from photo_programs import put_iptc
from review_client import Review

MISREAD = "moře".encode("cp1250").decode("cp1252")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, seeds in (("tagged", range(6)), ("new", [50])):
        Path(folder).mkdir()
        for seed in seeds:
            draw(seed)[0].save(f"{folder}/{seed}.jpg")


def in_iptc():
    for path in Path("tagged").iterdir():
        put_iptc(path, ["####", "boat"])
        undeclared = path.read_bytes().replace(b"\x1b%G", b"\0\0\0")
        path.write_bytes(undeclared.replace(b"####", "moře".encode("cp1250")))
    return "tagged"


def in_captions():
    for path in list(Path("tagged").iterdir()):
        path.with_suffix(".txt").write_bytes("moře, boat".encode("cp1250"))
    return "tagged"


def in_table(words="moře;boat", encoding="cp1250", name="tagged.csv"):
    rows = [f"{path},{words}" for path in sorted(Path("tagged").iterdir())]
    Path(name).write_text("\n".join(["file_name,keywords", *rows]), encoding)
    return name


def written(run, *options):
    """The words that the new photo has after `annotate --write` has given it every word."""
    outcome = run("annotate", "my.kintag", "new", "--top", 9, "--write", "xmp", *options)
    assert outcome.status == 0, outcome.err
    return set(existing_keywords("new/50.jpg", confirmed=True))


@pytest.mark.parametrize("source", [in_iptc, in_captions, in_table])
@pytest.mark.parametrize("target", ["xmp", "txt"])
def test_annotate_prints_it_and_names_the_remedy(source, target, run):
    run("train", name := source(), "-o", "my.kintag")
    outcome = run("annotate", "my.kintag", "new", "--top", 2, "--write", target, "--format=jsonl")
    assert set(json.loads(outcome.out)["keywords"]) == {MISREAD, "boat"}
    assert f"{MISREAD} will not be written" in outcome.err
    assert "train again with --encoding" in outcome.err
    assert existing_keywords("new/50.jpg", confirmed=True) == ["boat"]

    run("train", name, "-o", "my.kintag", "--encoding", "cp1250")
    assert written(run) == {"moře", "boat"}


def test_a_word_that_any_photo_has_in_unicode_is_written(run):
    in_iptc()
    draw(9)[0].save("tagged/9.jpg", xmp=packet(flat=[MISREAD, "café"]))
    run("train", "tagged", "-o", "my.kintag")
    assert written(run) == {MISREAD, "café", "boat"}


def test_add_doubts_only_the_words_that_it_brings(run):
    run("train", in_table("café;boat", "utf-8"), "-o", "my.kintag")
    run("add", "my.kintag", in_table("café;moře;boat"))
    assert written(run) == {"café", "boat"}


def test_a_list_of_words_is_doubted_too(run, need_module):
    need_module("transformers")
    save_network(encoder := Path("encoder").absolute(), "siglip")
    Path("words.txt").write_bytes("boat\nmoře\n".encode("cp1250"))
    run("train", "--words", "words.txt", "--features", f"hf:{encoder}", "-o", "my.kintag")
    assert written(run) == {"boat"}


def test_a_name_that_the_owner_types_is_written(run):
    run("train", in_table(), "-o", "my.kintag")
    run("rename", "my.kintag", f"{MISREAD}=moře")
    assert written(run) == {"moře", "boat"}


def test_refresh_leaves_the_word_that_an_earlier_model_wrote(run):
    run("train", in_table("café;boat", "cp1252"), "-o", "my.kintag", "--encoding", "cp1252")
    assert written(run) == {"café", "boat"}
    run("train", "tagged.csv", "-o", "my.kintag")
    assert written(run, "--refresh", "--top", 1) >= {"café"}


@pytest.mark.parametrize("drop", ["forget", "exclude"])
def test_the_doubt_keeps_no_dropped_word_in_the_file(drop, run):
    excluded = ["--exclude", "Ren*"] * (drop == "exclude")
    run("train", in_table("Renée;boat", "cp1252"), "-o", "my.kintag", *excluded)
    run("forget", "my.kintag", "Ren*")
    assert kintag.Annotator.load("my.kintag").words == ["boat"]
    assert b"u00e9" not in Path("my.kintag").read_bytes()


def test_review_takes_no_verdict_on_it(run):
    run("train", in_table(), "-o", "my.kintag")
    before = snapshot(Path("new"))
    with Review(Path("new").absolute(), "--model", Path("my.kintag").absolute()) as review:
        answer = review.encoded().decide([0], MISREAD)
    assert "train again with --encoding" in answer["problems"][0]
    assert snapshot(Path("new")) == before
