"""Under `--write embed`, verdicts that were kept in sidecars reach the photo, and so Lightroom."""

import shutil

import pytest

from collection_support import exiftool, packet, photo, snapshot, tags
from kintag import read_collection
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
from photo_programs import Darktable, Lightroom, sidecar_of
from review_client import Review


@pytest.fixture
def embedder(editors, need_program):
    need_program("exiftool")
    return editors[0]


def decide_in_sidecar(path, verdicts):
    assert KeywordWriter("xmp").decide(path, verdicts).problems == []


def inside(path):
    """The flat keywords that ExifTool finds in the photo."""
    return set(exiftool("-s3", "-sep", ";", "-XMP-dc:Subject", path).strip().split(";")) - {""}


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_confirmed_words_go_in_as_the_owners(tmp_path, name, embedder, write, undo):
    path = photo(tmp_path / name)
    exiftool("-XMP-dc:Subject=mine", "-XMP-xmp:Rating=4", path)
    write("xmp", path, ["sky", "sea", "sand"])
    decide_in_sidecar(path, {"sky": True, "Pets|Rex": True, "sea": False})

    change = embedder.write(path, ["boat", "sea"])
    assert (change.words, change.problems) == (["boat"], [])
    assert change.embedded_verdicts == {"sky": True, "Pets|Rex": True}
    assert inside(path) == {"mine", "sky", "Pets", "Rex", "boat"}
    before = snapshot(tmp_path)
    assert embedder.write(path, ["boat"]).embedded_verdicts == {}
    assert snapshot(tmp_path) == before

    assert sorted(undo(path)) == ["boat", "sand"]
    assert set(Darktable().load(path)) == {"mine", "sky", "Pets|Rex"}
    assert read_collection(path).rejected == {path: ["sea"]}
    sidecar_of(path).unlink()
    assert inside(path) == {"mine", "sky", "Pets", "Rex"}
    assert tags(path)["XMP-xmp:Rating"] == 4
    assert set(read_collection(path).yeses[path]) == {"sky", "Pets|Rex"}


def test_verdicts_on_words_that_the_photo_has(tmp_path, embedder, write, undo):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine", "mistake"]))
    write("embed", path, ["sky", "sea"])
    decide_in_sidecar(path, {"sky": True, "sea": False, "mistake": False})
    change = embedder.embed_verdicts(path)
    assert change.embedded_verdicts == {"sky": True, "sea": False, "mistake": False}
    assert embedder.embed_verdicts(path).embedded_verdicts == {}
    sidecar_of(path).unlink()
    assert undo(path) == []
    assert inside(path) == set(existing_keywords(path)) == {"mine", "sky"}


def test_what_was_done_in_lightroom_since_stays(tmp_path, embedder):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"]))
    decide_in_sidecar(path, {"sky": True, "sea": False})
    embedder.embed_verdicts(path)
    Lightroom().save(path, ["mine", "sea"], "3")
    before = snapshot(tmp_path)
    assert embedder.embed_verdicts(path).embedded_verdicts == {}
    assert snapshot(tmp_path) == before


def test_the_sidecar_of_a_stripped_photo_keeps_its_words(tmp_path, embedder):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"]))
    decide_in_sidecar(path, {"sky": True})
    exiftool("-xmp:all=", path)
    assert embedder.embed_verdicts(path).embedded_verdicts == {"sky": True}
    assert set(existing_keywords(path)) == {"mine", "sky"}


def test_photos_that_cannot_take_them_are_left_alone(tmp_path, embedder):
    protected, raw = photo(tmp_path / "a.jpg"), tmp_path / "b.nef"
    shutil.copy(photo(tmp_path / "c.tif"), raw)
    for path in (protected, raw):
        decide_in_sidecar(path, {"sky": True})
    protected.chmod(0o444)
    before = snapshot(tmp_path)
    assert "read-only" in embedder.embed_verdicts(protected).problems[0]
    assert embedder.embed_verdicts(raw).problems == []  # Adobe's programs read its sidecar.
    assert snapshot(tmp_path) == before


def test_annotate_embeds_them_and_says_so(workspace, run, embedder):
    path = workspace / "new.jpg"
    decide_in_sidecar(path, {"Anna": True})
    command = ("annotate", "my.kintag", "new.jpg", "--write", "embed")
    planned = run(*command, "--dry-run")
    assert "new.jpg: embed the confirmed Anna" in planned.out
    assert "Would embed in 1 photo" in planned.err
    assert inside(path) == set()
    assert "Embedded in 1 photo the words that you confirmed" in run(*command).err
    assert "Anna" in inside(path)
    assert "Embedded" not in run(*command).err


def test_review_embeds_them_and_says_so(tmp_path, embedder, capfd):
    judged, other = photo(tmp_path / "a.jpg"), photo(tmp_path / "b.jpg")
    decide_in_sidecar(judged, {"Anna": True})
    before = other.read_bytes()
    with Review(tmp_path, "--features", "default", "--write", "embed") as review:
        review.encoded()
        assert inside(judged) == {"Anna"}
        assert other.read_bytes() == before
        assert "Embedded in 1 photo" in capfd.readouterr().err
        assert review.decide([0], "Rex")["problems"] == []
    with Review(tmp_path) as review:  # The folder remembers where its decisions go.
        review.encoded().decide([1], "Rex")
    assert inside(other) == {"Rex"}
