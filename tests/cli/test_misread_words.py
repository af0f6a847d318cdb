"""A word that was read in a guessed encoding never leaves its reader, so nothing can write it."""

from pathlib import Path

import pytest

import kintag
from collection_support import packet
from drawings import draw
from kintag.collection import existing_keywords
from kintag.collection.word_list import read_word_list
from kintag.errors import InputError
from kintag.files.text import Decoder
from photo_programs import put_iptc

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
def test_no_command_learns_it_until_the_encoding_is_named(source, run):
    run("train", in_table("boat", name="boats.csv"), "-o", "my.kintag")
    name, model = source(), Path("my.kintag").read_bytes()
    for command in (["train", name, "-o", "my.kintag"], ["add", "my.kintag", name]):
        assert f'"{MISREAD}" is unknown; pass --encoding' in run(*command).err
    assert Path("my.kintag").read_bytes() == model

    run("train", name, "-o", "my.kintag", "--encoding", "cp1250")
    assert written(run) == {"moře", "boat"}


@pytest.mark.parametrize("source", [in_iptc, in_captions])
def test_python_is_not_given_it(source):
    source()
    for read in (kintag.read_collection, existing_keywords):
        with pytest.raises(InputError, match="pass --encoding"):
            read("tagged/0.jpg")
    assert existing_keywords("tagged/0.jpg", encoding="cp1250") == ["moře", "boat"]


@pytest.mark.parametrize("source", [in_iptc, in_captions])
def test_no_results_or_report_repeat_it(source, run):
    run("train", in_table("boat"), "-o", "my.kintag")
    assert run("annotate", "my.kintag", source(), "--complete", "-o", "out.csv").status == 0
    assert "pass --encoding" in run("report", "my.kintag", "tagged", "new", "-o", "out.html").err
    for results in ("out.csv", "out.html"):
        assert MISREAD not in Path(results).read_text("utf-8")


def test_a_word_that_any_photo_has_in_unicode_is_written(run):
    in_iptc()
    draw(9)[0].save("tagged/9.jpg", xmp=packet(flat=[MISREAD, "café"]))
    run("train", "tagged", "-o", "my.kintag")
    assert written(run) == {MISREAD, "café", "boat"}


def test_a_list_of_words_is_refused_too(run):
    Path("words.txt").write_bytes("boat\nmoře\n".encode("cp1250"))
    outcome = run("train", "--words", "words.txt", "-o", "my.kintag")
    assert f'words.txt: the encoding of its keyword "{MISREAD}" is unknown' in outcome.err


def test_text_that_the_code_pages_share_is_carried_into_a_sidecar(run):
    run("train", in_table("café", "cp1252"), "-o", "my.kintag")
    put_iptc(path := Path("new/50.jpg"), ["M#nchen"])
    undeclared = path.read_bytes().replace(b"\x1b%G", b"\0\0\0")
    path.write_bytes(undeclared.replace(b"M#nchen", "München".encode("cp1250")))
    assert written(run) == {"München", "café"}


def test_the_encoding_of_a_table_does_not_garble_a_list_in_utf_8():
    Path("words.txt").write_text("forêt\n", "utf-8")
    assert list(read_word_list(Path("words.txt"), Decoder("cp1250")).words) == ["forêt"]
