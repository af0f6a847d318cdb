"""A word that was read in a guessed encoding is learned and printed, but never written."""

import json
import pickle
from pathlib import Path

import pytest

import kintag
from collection_support import packet, snapshot
from drawings import draw
from encoders_support import save_network
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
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
    run("train", in_table("forêt;boat", "utf-8"), "-o", "my.kintag")
    run("add", "my.kintag", in_table("forêt;Noël;boat", "cp1252"))
    assert written(run) == {"forêt", "boat"}


def test_the_same_word_in_unicode_ends_the_doubt(run):
    run("train", in_table("forêt;Noël;boat", "cp1252"), "-o", "my.kintag")
    run("add", "my.kintag", in_table("forêt;boat", "utf-8"))
    assert written(run) == {"forêt", "boat"}


@pytest.mark.parametrize("source", [in_iptc, in_captions, in_table])
def test_the_writer_refuses_it_however_it_came_through_python(source):
    collection = kintag.read_collection(source())
    annotator = kintag.Annotator().fit(collection.images, collection.keywords)
    annotator.save("my.kintag")
    routes = [collection.words, collection.keywords[0], annotator.words]
    for copy in (pickle.loads(pickle.dumps(annotator)), kintag.Annotator.load("my.kintag")):
        [annotation] = copy.annotate(["new/50.jpg"], top=2, synonyms={"ship": "boat"})
        routes.append(pickle.loads(pickle.dumps(annotation)).keywords)
    if source is not in_table:
        routes.append(existing_keywords("tagged/0.jpg"))

    with KeywordWriter("xmp") as writer:
        for words in routes:
            assert set(words) == {MISREAD, "boat"}
            guess = writer.write("new/50.jpg", words)
            verdict = writer.decide("new/50.jpg", dict.fromkeys(words, True))
            for change in (guess, verdict):
                assert "again with --encoding" in change.problems[0]
    assert existing_keywords("new/50.jpg", confirmed=True) == ["boat"]


def test_a_list_of_words_is_doubted_too(run, need_module):
    need_module("transformers")
    save_network(encoder := Path("encoder").absolute(), "siglip")
    Path("words.txt").write_bytes("boat\nmoře\n".encode("cp1250"))
    run("train", "--words", "words.txt", "--features", f"hf:{encoder}", "-o", "my.kintag")
    assert written(run) == {"boat"}


def test_a_synonym_does_not_vouch_for_the_word_that_it_stands_for(run, need_module):
    need_module("transformers")
    save_network(encoder := Path("encoder").absolute(), "siglip")
    Path("words.txt").write_bytes("boat\nmoře\n\t{sea}\n".encode("cp1250"))
    run("train", "--words", "words.txt", "--features", f"hf:{encoder}", "-o", "my.kintag")
    assert run("add", "my.kintag", in_table("sea;boat", "utf-8")).status == 0
    assert written(run) == {"boat"}


def test_a_name_that_the_owner_types_is_written(run):
    run("train", in_table(), "-o", "my.kintag")
    run("rename", "my.kintag", f"{MISREAD}=moře")
    assert written(run) == {"moře", "boat"}


def test_refresh_leaves_the_word_that_an_earlier_model_wrote(run):
    run("train", in_table("forêt;boat", "cp1252"), "-o", "my.kintag", "--encoding", "cp1252")
    assert written(run) == {"forêt", "boat"}
    run("train", "tagged.csv", "-o", "my.kintag")
    assert written(run, "--refresh", "--top", 1) >= {"forêt"}


@pytest.mark.parametrize("drop", ["forget", "exclude"])
def test_the_doubt_keeps_no_dropped_word_in_the_file(drop, run):
    excluded = ["--exclude", "Ren*"] * (drop == "exclude")
    run("train", in_table("Renèe;boat", "cp1252"), "-o", "my.kintag", *excluded)
    run("forget", "my.kintag", "Ren*")
    assert kintag.Annotator.load("my.kintag").words == ["boat"]
    assert b"u00e8" not in Path("my.kintag").read_bytes()


def test_review_takes_no_verdict_on_it(run):
    run("train", in_table(), "-o", "my.kintag")
    before = snapshot(Path("new"))
    with Review(Path("new").absolute(), "--model", Path("my.kintag").absolute()) as review:
        answer = review.encoded().decide([0], MISREAD)
    assert "train again with --encoding" in answer["problems"][0]
    assert snapshot(Path("new")) == before


def test_text_that_the_code_pages_share_is_carried_into_a_sidecar(run):
    run("train", in_table("café", "cp1252"), "-o", "my.kintag")
    put_iptc(path := Path("new/50.jpg"), ["M#nchen"])
    undeclared = path.read_bytes().replace(b"\x1b%G", b"\0\0\0")
    path.write_bytes(undeclared.replace(b"M#nchen", "München".encode("cp1250")))
    assert written(run) == {"München", "café"}


def test_the_encoding_of_a_table_does_not_garble_a_list_in_utf_8(run):
    Path("words.txt").write_text("Places|Besançon\n", "utf-8")
    run("train", in_table(), "--words", "words.txt", "--encoding", "cp1250", "-o", "my.kintag")
    assert {"moře", "Places|Besançon"} <= set(kintag.Annotator.load("my.kintag").words)
