"""Keywords in the fields of other programs, and guesses that those programs copy."""

import os
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest
from lxml import etree

from collection_support import exiftool, packet, photo, snapshot, tags
from kintag.collection import existing_keywords, read_collection
from kintag.errors import InputError
from kintag.output.writing import KeywordWriter, Undoer
from photo_programs import Digikam, Immich, Xmp, put_iptc

GUESSES = ["sky", "Places|Paris"]
_TREE = (
    '<Categories><Category Assigned="0">Places<Category Assigned="1">Paris</Category></Category>'
    '<Category Assigned="1">{}</Category></Categories>'
)


@pytest.fixture(autouse=True)
def _exiftool(need_program):
    need_program("exiftool")


@pytest.mark.parametrize(
    "assignments",
    [
        ["-XMP-microsoft:LastKeywordXMP=Places/Paris", "-XMP-microsoft:LastKeywordXMP=mine"],
        ["-XMP-mediapro:CatalogSets=Places|Paris", "-XMP-mediapro:CatalogSets=mine"],
        [f"-XMP-acdsee:Categories={_TREE.format('mine')}"],
        ["-XPKeywords=Places|Paris;mine"],
    ],
)
@pytest.mark.parametrize("target", ["xmp", "embed"])
def test_each_list_is_read_and_kept_in_step(tmp_path, assignments, target, write, undo):
    path = photo(tmp_path / "a.jpg")
    exiftool(*assignments, path)
    before = tags(path)
    assert set(existing_keywords(path)) == {"Places|Paris", "mine"}
    write(target, path, ["sky"])
    written = tags(path if target == "embed" else f"{path}.xmp")
    field = assignments[0][1:].partition("=")[0]
    for name in ["XMP-dc:Subject", *([field] if field.startswith("XMP") else [])]:
        assert all(word in str(written[name]) for word in ("Paris", "mine", "sky"))
    undo(path)
    assert tags(path) == before


def test_windows_keywords_as_windows_saves_them(faulty):
    assert existing_keywords(faulty("windows-keywords.jpg"))


def test_keywords_inside_cr3_and_raf(tmp_path):
    xmp = packet(flat=["mine"])
    brand = struct.pack(">I8sI", 16, b"ftypcrx ", 1)
    box = b"uuid" + bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp
    (tmp_path / "a.cr3").write_bytes(brand + struct.pack(">I", len(box) + 4) + box)
    preview = photo(tmp_path / "preview.jpg", xmp=xmp).read_bytes()
    header = b"FUJIFILMCCD-RAW 0201".ljust(84, b"\0") + struct.pack(">II", 160, len(preview))
    (tmp_path / "b.raf").write_bytes(header.ljust(160, b"\0") + preview)
    assert read_collection(tmp_path).keywords == [["mine"]] * 3


def test_iptc_that_was_edited_after_the_xmp_wins_but_erases_nothing(tmp_path, write, undo):
    path = photo(tmp_path / "a.jpg")
    both = [f"-{name}={word}" for name in ("Subject", "IPTC:Keywords") for word in ("kept", "old")]
    exiftool(*both, "-IPTCDigest=new", path)
    assert existing_keywords(path) == ["kept", "old"]
    exiftool("-IPTC:Keywords=kept", "-IPTC:Keywords=new", path)
    before = snapshot(tmp_path)
    assert existing_keywords(path) == ["kept", "new"]
    write("xmp", path, ["sky"])
    assert existing_keywords(path) == ["kept", "new"]
    assert set(tags(f"{path}.xmp")["XMP-dc:Subject"]) == {"kept", "old", "new", "sky"}
    undo(path)
    assert snapshot(tmp_path) == before


def test_text_in_a_guessed_encoding_is_never_written(tmp_path):
    path = photo(tmp_path / "a.jpg")
    exiftool("-charset", "iptc=Latin", "-IPTC:Keywords=forêt", path)
    collection = read_collection(tmp_path)
    assert collection.keywords == [["forêt"]]
    assert "Windows-1252" in collection.summary()
    for target in ("xmp", "embed"):
        before = snapshot(tmp_path)
        with KeywordWriter(target) as writer:
            assert "pass --encoding" in writer.write(path, ["sky"]).problems[0]
        assert snapshot(tmp_path) == before
    assert KeywordWriter("xmp", encoding="cp1252").write(path, ["sky"]).words == ["sky"]
    assert tags(f"{path}.xmp")["XMP-dc:Subject"] == ["forêt", "sky"]


def test_cyrillic_iptc_is_read_as_named_or_not_at_all(faulty, workspace, run):
    path = faulty("iptc-cp1251.jpg")
    with pytest.raises(InputError, match="pass --encoding"):
        existing_keywords(path)
    assert "море" in read_collection(path, encoding="cp1251").keywords[0]
    command = ["annotate", "my.kintag", path, "--top", "1", "--write", "xmp"]
    assert run(*command).status == 1
    assert run(*command, "--encoding", "cp1251").status == 0
    assert run("report", "my.kintag", path, "--encoding", "cp1251").status == 0
    assert "море" in tags(f"{path}.xmp")["XMP-dc:Subject"]


def test_a_declared_character_set_is_honoured(tmp_path):
    path = photo(tmp_path / "a.jpg")
    put_iptc(path, ["####"])
    declared = path.read_bytes().replace(b"\x1b%G", b"\x1b-L")
    path.write_bytes(declared.replace(b"####", "море".encode("iso8859-5")))
    assert existing_keywords(path, encoding="cp1251") == ["море"]


COPYING = [
    ["-iptc:keywords<xmp:subject"],
    ["-iptc:keywords<$xmp:subject"],
    ["-xpkeywords<xmp:subject"],
    ["-sep", ";", "-xpkeywords<xmp:subject"],
    ["-XMP-microsoft:LastKeywordXMP<xmp:TagsList"],
    ["-XMP-mediapro:CatalogSets<xmp:HierarchicalSubject"],
    [f"-XMP-acdsee:Categories={_TREE.format('sky')}"],
]


@pytest.mark.parametrize("own", [[], ["mine"]])
@pytest.mark.parametrize("copying", COPYING)
def test_undo_removes_the_copies_of_guesses(tmp_path, copying, own, write, undo):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=own))
    write("embed", path, GUESSES)
    exiftool(*copying, path)
    assert existing_keywords(path) == own
    assert undo(path) == GUESSES
    assert existing_keywords(path, confirmed=True) == own
    assert not any(word in str(tags(path)) for word in ("sky", "Places", "Paris"))


@pytest.mark.parametrize("copying", [*COPYING, ["-xmp:subject"]])
def test_undo_never_changes_a_photo_that_kintag_did_not_write_to(tmp_path, copying, write):
    path = photo(tmp_path / "a.jpg")
    write("xmp", path, GUESSES)
    exiftool("-tagsFromFile", f"{path}.xmp", *copying, path)
    before = path.read_bytes()
    with Undoer() as undoer:
        [problem] = undoer.undo(path).problems
    assert "a.jpg still has sky; Places|Paris" in problem
    assert (path.read_bytes(), existing_keywords(path)) == (before, [])


def test_a_copy_that_undo_cannot_remove_is_named_and_never_learned(tmp_path, write, undo):
    path, sidecar = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"])), tmp_path / "a.jpg.xmp"
    write("embed", path, ["sky"])
    sidecar.write_bytes(packet(flat=["mine", "sky"]))
    sidecar.chmod(0o444)
    with Undoer() as undoer:
        [problem] = undoer.undo(path).problems
    assert "a.jpg.xmp still has sky" in problem
    assert existing_keywords(path) == ["mine"]
    sidecar.chmod(0o644)
    undo(path)
    assert existing_keywords(path, confirmed=True) == ["mine"]
    assert b"kintag" not in path.read_bytes()


def test_a_name_that_starts_with_a_guess_is_no_copy(tmp_path, write, undo):
    path = photo(tmp_path / "a.jpg")
    write("embed", path, ["Paris", "sky"])
    exiftool("-subject+=Paris, Texas", path)
    undo(path)
    assert existing_keywords(path) == ["Paris, Texas"]


@pytest.mark.parametrize("target", ["xmp", "txt"])
def test_guesses_that_pass_between_a_caption_and_xmp_are_not_learned(tmp_path, target, write):
    path = photo(tmp_path / "a.jpg")
    write(target, path, ["sky", "sea"])
    if target == "xmp":
        (tmp_path / "a.txt").write_text("sky, sea, mine")
    else:
        exiftool("-sep", ",", "-subject=sky,sea,mine", path)
    assert existing_keywords(path) == ["mine"]
    with Undoer() as undoer:
        assert "still has sky; sea" in undoer.undo(path).problems[0]
    assert existing_keywords(path) == ["mine"]


def test_the_misread_copy_that_version_1_made_goes_with_undo(faulty, write):
    path = faulty("iptc-cp1251.jpg")
    marks = "".join(
        f'<kintag:{name} xmlns:kintag="urn:kintag:marks/">{value}</kintag:{name}>'
        for name, value in [("Version", 1), ("Added", "sky"), ("Created", "subject")]
    )
    xmp = Xmp(path)
    xmp.root = etree.fromstring(
        packet(marks, flat=["море".encode("cp1251").decode("cp1252"), "sky"])
    )
    xmp.save("")
    with Undoer(encoding="cp1251") as undoer:
        assert undoer.undo(path).words == ["sky"]
    assert "XMP-dc:Subject" not in tags(path)


def test_a_guess_that_a_catalogue_writes_again_after_undo_is_not_learned(tmp_path, write):
    path, digikam = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"])), Digikam()
    write("xmp", path, GUESSES)
    remembered = digikam.load(path)
    digikam.save(path, remembered, "3")
    with Undoer() as undoer:
        undoer.undo(path)
    assert digikam.load(path) == ["mine"]
    digikam.save(path, remembered, "4")
    assert existing_keywords(path) == ["mine"]


def test_embedding_reaches_the_sidecar_that_would_hide_it(tmp_path, write):
    path = photo(tmp_path / "a.jpg")
    (tmp_path / "a.jpg.xmp").write_bytes(packet(tags=["mine"]))
    write("embed", path, ["sky"])
    assert Digikam().load(path) == ["mine", "sky"]


def test_only_a_program_that_saw_a_guess_can_reject_it(tmp_path, write):
    path, immich = photo(tmp_path / "a.jpg"), Immich()
    write("xmp", path, GUESSES)
    immich.save(path, ["holiday"], None)
    assert existing_keywords(path) == ["holiday"]
    assert set(existing_keywords(path, confirmed=True)) == {"holiday", *GUESSES}
    write("xmp", path, GUESSES)
    assert immich.load(path) == ["holiday", *GUESSES]
    immich.save(path, ["holiday", "sky"], None)
    assert existing_keywords(path, confirmed=True) == ["holiday", "sky"]


def test_real_darktable_finds_all_of_the_photo_and_makes_no_guess_the_owners(
    tmp_path, write, undo, need_program
):
    darktable, archive = need_program("darktable-cli"), tmp_path / "archive"
    path = photo(archive / "a.jpg", xmp=packet(flat=["mine", "Anna"], paths=["People|Anna"]))
    texts = {"Title": "Harbour", "Description": "At dusk", "Rights": "(c) Ann"}
    stated = [f"-XMP-dc:{name}={text}" for name, text in texts.items()]
    exiftool(*stated, "-XMP:Rating=4", "-XMP:Label=Red", "-EXIF:Artist=Ann", path)

    def imported(library):
        """What a new catalogue makes of the photo. darktable then saves its own sidecar."""
        home = tmp_path / library
        home.mkdir()
        core = ["--configdir", home, "--cachedir", home, "--library", home / "library.db"]
        core += ["--conf", "write_sidecar_files=on import"]
        command = [darktable, path, home / "out.jpg", "--width", "16", "--core", *core]
        subprocess.run(
            command, check=True, capture_output=True, env=os.environ | {"HOME": str(home)}
        )
        with closing(sqlite3.connect(home / "library.db")) as catalogue:
            catalogue.execute("attach ? as data", [str(home / "data.db")])
            queries = {
                "stars": "select flags & 7 from images",
                "labels": "select color from color_labels",
                "texts": "select value from meta_data",
                "keywords": "select name from tagged_images join data.tags on tagid = tags.id"
                " where name not like 'darktable|%'",
            }
            return {k: {row[0] for row in catalogue.execute(q)} for k, q in queries.items()}

    write("xmp", path, [*GUESSES, "Smith, John"])
    found = imported("first")
    assert (found["stars"], found["labels"]) == ({4}, {0})
    assert found["texts"] >= {"Ann", *texts.values()}
    assert found["keywords"] >= {"mine", "People|Anna", *GUESSES, "Smith"}
    assert b"darktable:" in (archive / "a.jpg.xmp").read_bytes()
    assert set(existing_keywords(path)) == {"mine", "People|Anna"}

    undo(path)
    assert set(existing_keywords(path, confirmed=True)) == {"mine", "People|Anna"}
    assert imported("second") == found | {"keywords": {"mine", "People|Anna"}}


@pytest.mark.parametrize("target", ["xmp", "embed"])
@pytest.mark.parametrize("guess", ["sky", "Places|Paris"])
def test_no_list_is_made_that_would_hide_a_word_with_a_slash(tmp_path, target, guess, write):
    own = packet(flat=["B/W", "People", "Anna"], paths=["B/W", "People|Anna"])
    write(target, path := photo(tmp_path / "a.jpg", xmp=own), [guess])
    assert set(Digikam().load(path)) == {"B\\W", "People|Anna", guess}
    assert set(Immich().load(path)) == {"B/W", "People|Anna", guess}


def test_nor_where_only_the_flat_list_has_it(tmp_path, write):
    own = packet(flat=["B/W", "mine", "People", "Anna"], paths=["People|Anna"])
    write("embed", path := photo(tmp_path / "a.jpg", xmp=own), ["sky"])
    assert "XMP-digiKam:TagsList" not in tags(path)


@pytest.mark.parametrize("is_verdict", [False, True])
def test_such_a_list_goes_when_the_word_comes_later(tmp_path, is_verdict, write, undo):
    write("xmp", path := photo(tmp_path / "a.jpg"), ["Places|Paris"])
    if is_verdict:
        KeywordWriter("xmp").decide(path, {"B/W": True})
    else:
        write("xmp", path, ["B/W"])
    assert Immich().load(path) == ["Places|Paris", "B/W"]
    undo(path)
    assert existing_keywords(path, confirmed=True) == (["B/W"] if is_verdict else [])


@pytest.mark.parametrize("guess", ["B/W", "Music|AC/DC"])
def test_digikams_spelling_of_a_guess_is_still_that_guess(tmp_path, guess, write, undo):
    path, digikam = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"])), Digikam()
    write("xmp", path, [guess])
    digikam.save(path, digikam.load(path), "3")
    assert digikam.load(path) == ["mine", guess.replace("/", "\\")]
    assert existing_keywords(path) == ["mine"]
    assert undo(path) == [guess]
    assert digikam.load(path) == ["mine"]


@pytest.mark.parametrize(
    ("target", "name", "edited"),
    [("embed", "a.jpg", "a.jpg"), ("embed", "a.png", "a.png"), ("xmp", "a.nef", "a.xmp")],
)
def test_undo_clears_lightrooms_second_copy(tmp_path, target, name, edited, write, undo):
    path, weighted = photo(tmp_path / name), "XMP-lr:WeightedFlatSubject"
    write(target, path, GUESSES)
    copies = [f"-{weighted}={word}" for word in ("sky", "mine", "Paris")]
    exiftool("-subject+=mine", *copies, tmp_path / edited)
    assert existing_keywords(path) == ["mine"]
    assert undo(path) == GUESSES
    assert tags(tmp_path / edited)[weighted] == ["mine"]


def test_a_new_sidecar_carries_that_copy_and_still_goes_with_undo(tmp_path, write, undo):
    path = photo(tmp_path / "a.jpg")
    exiftool("-subject=mine", "-XMP-lr:WeightedFlatSubject=mine", path)
    write("xmp", path, ["sky"])
    assert tags(f"{path}.xmp")["XMP-lr:WeightedFlatSubject"] == ["mine"]
    undo(path)
    assert list(snapshot(tmp_path)) == ["a.jpg"]
