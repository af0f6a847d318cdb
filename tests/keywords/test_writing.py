"""Writing keywords to sidecars, captions and photos, and taking them back."""

import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from lxml import etree
from PIL import Image

from collection_support import (
    AWKWARD,
    TARGETS,
    by_id,
    exiftool,
    kintag,
    packet,
    photo,
    photos,
    snapshot,
    tags,
)
from kintag.collection import existing_keywords, read_collection
from kintag.errors import MissingExtraError
from kintag.output.writing import KeywordWriter, Undoer


def delete(word, target, path):
    """Delete a word as a program would that knows only the flat list."""
    if target == "embed":
        exiftool(f"-XMP-dc:Subject-={word}", path)
    elif target == "txt":
        caption = path.with_suffix(".txt")
        caption.write_text(caption.read_text().replace(word, ""))
    else:
        sidecar = path.with_name(f"{path.name}.xmp")
        entry = f"<rdf:li>{word}</rdf:li>".encode()
        sidecar.write_bytes(sidecar.read_bytes().replace(entry, b"", 1))


@pytest.mark.parametrize("target", TARGETS)
def test_write_repeat_and_undo(tmp_path, target, write, undo):
    path = photo(tmp_path / "a.jpg")
    before = snapshot(tmp_path)
    assert write(target, path, ["sky", "Places|Paris"]) == ["sky", "Places|Paris"]
    written = snapshot(tmp_path)
    assert write(target, path, ["Sky", "Places|Paris"]) == []
    assert snapshot(tmp_path) == written
    assert write(target, path, ["sea", "sky"]) == ["sea"]

    unconfirmed = read_collection(tmp_path)
    assert (unconfirmed.images, unconfirmed.untagged) == ([], [path])
    assert "--confirmed" in unconfirmed.summary()
    assert read_collection(tmp_path, confirmed=True).keywords == [["sky", "Places|Paris", "sea"]]

    assert undo(path) == ["sky", "Places|Paris", "sea"]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", TARGETS)
def test_a_dry_run_plans_the_same_and_changes_nothing(tmp_path, target, write):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"]))
    write(target, path, ["sky"])
    before = snapshot(tmp_path)
    assert KeywordWriter(target, dry_run=True).write(path, ["mine", "sky", "sea"]).words == ["sea"]
    assert Undoer(dry_run=True).undo(path).words == ["sky"]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", TARGETS)
def test_a_word_that_the_person_had_stays_theirs(tmp_path, target, write, undo):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["Sky", "Paris", "cat"], paths=["Pets|cat"]))
    own = ["Sky", "Paris", "Pets|cat"]
    new = ["Places|Paris", "Animals|cat", "sea"]
    assert write(target, path, ["sky", "pets", "cat", *new]) == new
    assert sorted(existing_keywords(path)) == sorted(own)
    assert sorted(existing_keywords(path, confirmed=True)) == sorted(own + new)
    undo(path)
    assert existing_keywords(path, confirmed=True) == own


@pytest.mark.parametrize("target", TARGETS)
def test_a_deleted_word_is_not_written_again_even_after_undo(tmp_path, target, write, undo):
    path = photo(tmp_path / "a.jpg")
    write(target, path, ["sky", "sea", "Places|Paris"])
    delete("sea", target, path)
    assert existing_keywords(path, confirmed=True) == ["sky", "Places|Paris"]
    assert write(target, path, ["sky", "sea"]) == []
    assert undo(path) == ["sky", "Places|Paris"]
    assert existing_keywords(path, confirmed=True) == []
    assert write(target, path, ["sky", "sea"]) == ["sky"]
    assert write("xmp", path, ["sea"]) == []


def test_a_word_deleted_from_digikams_list_alone_is_deleted(tmp_path, write):
    sidecar = tmp_path / "a.xmp"
    sidecar.write_bytes(packet(tags=["mine"]))
    path = photo(tmp_path / "a.jpg")
    write("xmp", path, ["sky", "sea"])
    sidecar.write_bytes(sidecar.read_bytes().replace(b"<rdf:li>sea</rdf:li>", b"", 1))
    assert existing_keywords(path, confirmed=True) == ["mine", "sky"]


def test_the_persons_deleted_word_does_not_live_on_in_a_list_that_kintag_made(
    tmp_path, write, undo
):
    path = photo(tmp_path / "a.jpg")
    (tmp_path / "a.jpg.xmp").write_bytes(packet(flat=["mine", "mistake"]))
    write("xmp", path, ["sky"])
    assert b"hierarchicalSubject" in (tmp_path / "a.jpg.xmp").read_bytes()
    delete("mistake", "xmp", path)
    assert existing_keywords(path) == ["mine"]
    undo(path)
    assert existing_keywords(path) == ["mine"]


@pytest.mark.parametrize("left", [["mine", "Paris"], []])
def test_a_copied_word_goes_with_its_original_unless_all_went(tmp_path, left, write, undo):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["mine", "mistake"], paths=["Places|Paris"]))
    own = set(existing_keywords(path))
    write("xmp", path, ["Places|Rome"])
    photo(path, xmp=packet(flat=left))
    own = set(left) or own
    assert set(existing_keywords(path)) == own
    assert write("xmp", path, ["mistake", "sky"]) == ["sky"]
    assert set(existing_keywords(path, confirmed=True)) == own | {"Places|Rome", "sky"}
    undo(path)
    assert set(existing_keywords(path, confirmed=True)) == own


def test_marks_that_a_program_copies_into_the_file_cost_no_word(tmp_path, write):
    write("xmp", photo(tmp_path / "a.jpg", xmp=packet(flat=["mine"])), ["sky"])
    sidecar = tmp_path / "a.jpg.xmp"
    edited = sidecar.read_bytes().replace(b"<rdf:li>", b"<rdf:li>new</rdf:li><rdf:li>", 1)
    sidecar.write_bytes(edited)
    assert existing_keywords(photo(tmp_path / "a.jpg", xmp=edited)) == ["new", "mine"]


def test_any_overlap_of_words_and_levels_is_kept_apart_and_undone(tmp_path, write, undo):
    chance = random.Random(0)
    flat = ["a", "b", "c", "d", "x/y"]
    words = [*flat, "a|b", "a|b|c", "d|b", "d|e", "f|x/y"]

    def some_lists():
        pools = {"flat": flat, "paths": words, "tags": ["a", "a/b", "d/e", "auto/c"]}
        return packet(**{n: chance.sample(p, 2) for n, p in pools.items() if chance.random() < 0.4})

    for case in range(150):
        path, sidecar = photo(tmp_path / f"{case}.jpg", xmp=some_lists()), tmp_path / f"{case}.xmp"
        sidecar.write_bytes(some_lists())
        own, before, written = set(existing_keywords(path)), _content(sidecar), []
        for _ in range(2):
            given = chance.sample(words, 3)
            written += write("xmp", path, given)
            assert write("xmp", path, given) == []
            assert set(existing_keywords(path)) == own, case
            assert set(existing_keywords(path, confirmed=True)) == own | set(written), case
        assert undo(path) == written
        assert set(existing_keywords(path, confirmed=True)) == own, case
        assert _content(sidecar) == before, case


def test_words_that_a_program_copies_into_the_file_are_still_unconfirmed(tmp_path, write):
    write("xmp", photo(tmp_path / "a.jpg"), ["sky", "Places|Paris"])
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["sky", "Places", "Paris", "mine"]))
    assert existing_keywords(path) == ["mine"]


@pytest.mark.parametrize("target", ["xmp", "embed"])
@pytest.mark.parametrize("later", [[], ["Places|Rome"], ["Places|Rome", "Films|Paris"]])
@pytest.mark.parametrize(
    "edit",
    [
        "-XMP-dc:Subject+=Paris",
        "-XMP-lr:HierarchicalSubject+=Paris",
        "-XMP-digiKam:TagsList+=Paris",
        "-XMP-dc:Subject=Paris -XMP-lr:HierarchicalSubject= -XMP-digiKam:TagsList=",
    ],
)
def test_a_level_typed_since_is_the_persons(
    tmp_path, target, later, edit, write, undo, need_program
):
    need_program("exiftool")
    path = photo(tmp_path / "a.jpg")
    file = path if target == "embed" else tmp_path / "a.jpg.xmp"
    write(target, path, ["Places|Paris"])
    exiftool(*edit.split(), file)
    assert write(target, path, later) == later
    assert existing_keywords(path) == ["Paris"]
    undo(path)
    assert existing_keywords(path, confirmed=True) == ["Paris"]
    assert "Places" not in str([v for k, v in tags(file).items() if "kintag" not in k])


@pytest.mark.parametrize("edited", ["a.jpg", "a.jpg.xmp"])
@pytest.mark.parametrize(("words", "typed"), [(["Places|Paris"], "Paris"), (["sky", "sea"], "sky")])
def test_undo_keeps_a_word_typed_in_one_of_two_marked_files(
    tmp_path, edited, words, typed, write, undo, need_program
):
    need_program("exiftool")
    path = photo(tmp_path / "a.jpg")
    write("xmp", path, words)
    write("embed", path, words)
    exiftool(f"-XMP-dc:Subject+={typed}", tmp_path / edited)
    undo(path)
    assert existing_keywords(path, confirmed=True) == [typed]


def test_the_parent_left_by_a_deleted_suggestion_is_not_the_persons(
    tmp_path, write, undo, need_program
):
    need_program("exiftool")
    path = photo(tmp_path / "a.jpg")
    write("xmp", path, ["Places|Paris", "sky"])
    deletions = "-Subject-=Paris -HierarchicalSubject-=Places|Paris -TagsList-=Places/Paris"
    exiftool(*deletions.split(), tmp_path / "a.jpg.xmp")
    assert existing_keywords(path) == []
    undo(path)
    assert existing_keywords(path, confirmed=True) == []


def test_undo_leaves_one_entry_of_a_word_typed_again(tmp_path, write, undo):
    path, sidecar = photo(tmp_path / "a.jpg"), tmp_path / "a.jpg.xmp"
    write("xmp", path, ["sky", "Places|Paris"])
    typed = "<rdf:li>Paris</rdf:li><rdf:li>sky</rdf:li></rdf:Bag>"
    sidecar.write_text(sidecar.read_text().replace("</rdf:Bag>", typed, 1))
    assert existing_keywords(path) == ["Paris", "sky"]
    undo(path)
    assert [text for _, _, text in _content(sidecar) if text] == ["sky", "Paris"]


@pytest.mark.parametrize(
    ("lists", "windows", "own"),
    [
        ({"flat": ["Paris"]}, "", ["Paris"]),
        ({"flat": ["sky", "Places"]}, "", ["Places"]),
        ({}, "Paris", ["Paris"]),
        ({}, "Places;Paris;sky", []),
        ({"flat": ["Paris"], "tags": ["Places/Paris"]}, "Paris", []),
        ({"flat": ["Places", "Paris", "sky"] * 2}, "", []),
    ],
)
def test_a_level_in_another_file_is_typed_unless_the_whole_word_was_copied(
    tmp_path, lists, windows, own, write
):
    write("xmp", photo(tmp_path / "a.jpg"), ["sky", "Places|Paris"])
    exif = Image.Exif()
    exif[0x9C9E] = f"{windows}\0".encode("utf-16-le")
    assert existing_keywords(photo(tmp_path / "a.jpg", xmp=packet(**lists), exif=exif)) == own


def test_undo_keeps_what_the_person_added_since(tmp_path, write, undo):
    path = photo(tmp_path / "a.jpg")
    write("xmp", path, ["sky"])
    write("txt", path, ["sky"])
    sidecar = tmp_path / "a.jpg.xmp"
    sidecar.write_text(sidecar.read_text().replace("<rdf:li>", "<rdf:li>mine</rdf:li><rdf:li>", 1))
    (tmp_path / "a.txt").write_text("sky, typed")
    undo(path)
    assert existing_keywords(path, confirmed=True) == ["mine", "typed"]
    assert set(snapshot(tmp_path)) == {"a.jpg", "a.jpg.xmp", "a.txt"}
    assert b"kintag" not in sidecar.read_bytes()


def test_the_right_sidecar_is_made_or_updated(tmp_path, write):
    paths = photos(tmp_path, "a.NEF", "a.JPG", "b.MP.jpg", "c.jpg", "d.jpg", "d.png")
    (tmp_path / "c.XMP").write_bytes(packet(flat=["mine"]))
    (tmp_path / "d.xmp").write_bytes(shared := packet(flat=["both"]))
    for path in paths:
        write("xmp", path, [f"for {path.name}"])
    assert {name for name in snapshot(tmp_path) if name.lower().endswith(".xmp")} == {
        *("a.NEF.xmp", "a.JPG.xmp", "b.MP.jpg.xmp", "c.XMP", "d.xmp", "d.jpg.xmp", "d.png.xmp")
    }
    assert (tmp_path / "d.xmp").read_bytes() == shared
    for name, words in by_id(read_collection(tmp_path, confirmed=True)).items():
        assert [word for word in words if word.startswith("for")] == [f"for {name}"]


@pytest.mark.parametrize(("target", "suffix"), [("xmp", "jpg"), ("embed", "jpg"), ("embed", "png")])
def test_exiftool_reads_back_each_word_as_one_piece_of_text(
    tmp_path, target, suffix, write, need_program
):
    need_program("exiftool")
    words = [*AWKWARD, "-execute", "${x}", "%d", "&amp;", "base64:QQ==", "a\\nb", "#x", "😀"]
    path = photo(tmp_path / ("-50%d ${x}\n*." + suffix))
    write(target, path, words)
    written = tags(path if target == "embed" else f"{path}.xmp")
    assert list(map(str, written["XMP-dc:Subject"])) == words
    assert existing_keywords(path, confirmed=True) == words


def test_a_new_list_starts_with_the_keywords_that_it_would_hide(tmp_path, write, need_program):
    need_program("exiftool")
    old = photo(tmp_path / "old.jpg")
    exiftool("-IPTC:Keywords=mine", old)
    write("embed", old, ["sky"])
    assert tags(old)["XMP-dc:Subject"] == ["mine", "sky"]
    assert tags(old)["IPTC:Keywords"] == "mine"

    path = photo(tmp_path / "a.jpg", xmp=packet(tags=["Places/Paris"], flat=["Paris", "mine"]))
    write("xmp", path, ["sky", "Animals|cat", "AC/DC"])
    sidecar = tags(tmp_path / "a.jpg.xmp")
    assert sidecar["XMP-digiKam:TagsList"] == ["Places/Paris", "mine", "sky", "Animals/cat"]
    assert sidecar["XMP-lr:HierarchicalSubject"] == [
        *("mine", "Places|Paris", "sky", "Animals|cat", "AC/DC")
    ]
    assert set(sidecar["XMP-dc:Subject"]) == {
        *("Places", "Paris", "mine", "sky", "Animals", "cat", "AC/DC")
    }


def test_control_characters_in_old_keywords_do_not_stop_a_write(tmp_path, write):
    exif = Image.Exif()
    exif[0x9C9E] = "old\x01word\0".encode("utf-16-le")
    path = photo(tmp_path / "a.jpg", exif=exif)
    write("xmp", path, ["sky"])
    assert existing_keywords(path, confirmed=True) == ["old word", "sky"]


def _content(path):
    """An XML file's elements, attributes, text and comments, without its layout."""
    root = etree.fromstring(path.read_bytes().replace(b"\x1a", b""))  # One sample is invalid.
    return [(node.tag, dict(node.attrib), (node.text or "").strip()) for node in root.iter()]


def test_real_sidecars_lose_nothing(tmp_path, data, write, undo, need_program):
    need_program("exiftool")
    originals = sorted(data.glob("formats/*/*.xmp"))
    paths = [photo(tmp_path / f"{original.stem}.jpg") for original in originals]
    sidecars = [path.with_suffix(".xmp") for path in paths]
    for original, sidecar, path in zip(originals, sidecars, paths, strict=True):
        sidecar.write_bytes(original.read_bytes())
        own = existing_keywords(path)
        write("xmp", path, ["sky", "Places|Paris"])
        assert existing_keywords(path, confirmed=True) == [*own, "sky", "Places|Paris"]

    keyword_groups = ("XMP-dc:Subject", "XMP-lr:Hier", "XMP-digiKam:TagsList", "XMP-kintag:")
    for before, after in zip(tags(*originals), tags(*sidecars), strict=True):
        assert {"sky", "Paris"} <= set(after["XMP-dc:Subject"])
        assert all(after[k] == v for k, v in before.items() if not k.startswith(keyword_groups))

    for original, sidecar, path in zip(originals, sidecars, paths, strict=True):
        undo(path)
        assert _content(sidecar) == _content(original), original


@pytest.mark.parametrize(
    "sample",
    [
        "photoprism/digikam.jpg",
        "photoprism/iptc-2021.jpg",
        "libavif/paris_extended_xmp.jpg",
        "libavif/paris_icc_exif_xmp_at_end.png",
        "libavif/paris_icc_exif_xmp.avif",
        "pillow-heif/heif_other/L_exif_xmp_iptc.heic",
        "pillow/hopper.tif",
        "pillow/flower2.webp",
    ],
)
def test_embedding_keeps_pixels_and_other_metadata(tmp_path, data, sample, write, undo):
    original = data / "formats" / sample
    path = tmp_path / original.name
    path.write_bytes(original.read_bytes())
    own = existing_keywords(path)
    write("embed", path, ["new word"])
    assert existing_keywords(path, confirmed=True) == [*own, "new word"]
    if path.suffix != ".heic":
        assert np.array_equal(Image.open(path), Image.open(original))
    undo(path)
    layout = ("Offset", "HasExtendedXMP", "MediaData")
    before, after = (
        {name: value for name, value in found.items() if not any(part in name for part in layout)}
        for found in tags(original, path)
    )
    assert after == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("zebra,  apple", "zebra,  apple, sky, sea"),
        ("\ufeffzebra, apple,\r\n", "\ufeffzebra, apple, sky, sea,\r\n"),
        ("zebra\r\napple\r\n", "zebra\r\napple\r\nsky\r\nsea\r\n"),
        ("", "sky, sea"),
    ],
)
def test_a_caption_keeps_its_order_and_its_bytes(tmp_path, before, after, write, undo):
    caption = tmp_path / "a.txt"
    caption.write_bytes(before.encode())
    write("txt", photo(tmp_path / "a.jpg"), ["sky", "sea"])
    assert caption.read_bytes() == after.encode()
    undo(tmp_path / "a.jpg")
    assert caption.read_bytes() == before.encode()


@pytest.mark.parametrize("target", TARGETS)
def test_no_words_make_no_file(tmp_path, target, write):
    write(target, photo(tmp_path / "a.jpg"), [])
    assert list(snapshot(tmp_path)) == ["a.jpg"]


@pytest.mark.parametrize(
    ("target", "files", "cause"),
    [
        ("txt", {"a.txt": b"A dog runs along the beach."}, "is prose"),
        ("txt", {"a.txt": b"0 0.5 0.5 0.1 0.1"}, "holds box coordinates"),
        ("txt", {"a.png": b""}, "belongs to two photos"),
        ("txt", {"a.txt": "München".encode("cp1252")}, "is not UTF-8"),
        ("txt", {"a.txt.kintag.json": b'{"version": 2}'}, "upgrade kintag"),
        ("xmp", {"a.xmp": packet(flat=["mine"])[:-9]}, "cannot be read"),
        ("xmp", {"a.xmp": b"<notes/>"}, "no rdf:RDF"),
        ("embed", {"a.jpg": b"\xff\xd8\xff\xe0 not a photo"}, "ExifTool could not"),
    ],
)
def test_a_file_that_cannot_take_words_is_left_alone(tmp_path, need_program, target, files, cause):
    if target == "embed":
        need_program("exiftool")
    path = photo(tmp_path / "a.jpg")
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    before = snapshot(tmp_path)
    with KeywordWriter(target) as writer:
        [problem] = writer.write(path, ["sky"]).problems
    assert cause in problem
    assert snapshot(tmp_path) == before


def test_raw_files_are_never_rewritten(tmp_path, need_program):
    need_program("exiftool")
    [problem] = KeywordWriter("embed").write(photo(tmp_path / "a.NEF"), ["sky"]).problems
    assert "use --write xmp" in problem


@pytest.mark.parametrize(
    ("target", "word"), [("txt", "Smith, John"), ("xmp", "a\x01"), ("xmp", ":|")]
)
def test_a_word_that_the_format_cannot_hold_is_refused(tmp_path, target, word):
    change = KeywordWriter(target).write(photo(tmp_path / "a.jpg"), [word, "sky"])
    assert change.words == existing_keywords(tmp_path / "a.jpg", confirmed=True) == ["sky"]
    assert "cannot hold" in change.problems[0]


def test_permissions_and_links_are_respected(tmp_path, write):
    stored = tmp_path / "stored"
    stored.write_bytes(packet(flat=["mine"]))
    stored.chmod(0o640)
    (tmp_path / "a.xmp").symlink_to(stored)
    write("xmp", photo(tmp_path / "a.jpg"), ["sky"])
    assert b"sky" in stored.read_bytes()
    assert stored.stat().st_mode & 0o777 == 0o640
    stored.chmod(0o444)
    assert "read-only" in KeywordWriter("xmp").write(tmp_path / "a.jpg", ["sea"]).problems[0]


def test_embedding_without_exiftool_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingExtraError, match="libimage-exiftool-perl"):
        KeywordWriter("embed")


@pytest.mark.parametrize("undoing", [False, True])
@pytest.mark.parametrize("steps", [1, 2])
def test_a_caption_and_its_marks_agree_after_a_crash(tmp_path, write, undo, steps, undoing):
    path = photo(tmp_path / "a.jpg")
    (tmp_path / "a.txt").write_text("mine")
    if undoing:
        write("txt", path, ["sky"])
    changed = []

    def until_interrupted(change_file):
        def change_or_interrupt(*paths):
            if not str(paths[-1]).endswith(".tmp"):  # Drafts may come and go.
                if len(changed) == steps:
                    raise KeyboardInterrupt
                changed.append(paths[-1])
            change_file(*paths)

        return change_or_interrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", until_interrupted(os.replace))
        patch.setattr(os, "unlink", until_interrupted(os.unlink))
        with pytest.raises(KeyboardInterrupt):
            Undoer().undo(path) if undoing else KeywordWriter("txt").write(path, ["sky"])
    assert existing_keywords(path) == ["mine"]
    write("txt", path, ["sky", "sea"])
    assert existing_keywords(path, confirmed=True) == ["mine", "sky", "sea"]
    undo(path)
    assert (tmp_path / "a.txt").read_text() == "mine"
    assert not (tmp_path / "a.txt.kintag.json").exists()


_WRITE_FOR_EVER = """
import itertools, sys
from kintag.output.writing import KeywordWriter
with KeywordWriter(sys.argv[1]) as writer:
    for number in itertools.count():
        assert writer.write(sys.argv[2], [f"word{number}"]).words
        print(flush=True)
"""


@pytest.mark.parametrize(
    ("target", "suffix"), [*((target, "jpg") for target in TARGETS), ("embed", "webp")]
)
def test_kill_9_leaves_whole_files_and_no_process(tmp_path, target, suffix, need_program):
    if target == "embed":
        need_program("exiftool")
    for attempt in range(3):
        path = photo(tmp_path / f"{attempt}.{suffix}", xmp=packet(flat=["mine"]))
        # A long history keeps the writer inside a write for most of its time.
        history = f"<dc:source>{'edit ' * 400_000}</dc:source>"
        if target == "xmp":
            path.with_suffix(".xmp").write_bytes(packet(history))
        command = [sys.executable, "-c", _WRITE_FOR_EVER, target, path]
        scratch = os.environ | {"TMPDIR": str(tmp_path)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=scratch) as writer:
            assert writer.stdout.readline()
            time.sleep(0.007 * attempt)
            writer.send_signal(signal.SIGKILL)
        words = existing_keywords(path, confirmed=True)
        assert words == ["mine", *(f"word{number}" for number in range(max(1, len(words) - 1)))]
        assert existing_keywords(path) == ["mine"]
        Image.open(path).load()
        if target == "xmp":
            assert history.encode() in path.with_suffix(".xmp").read_bytes()
    deadline = time.monotonic() + 120
    while list(tmp_path.glob("kintag-*")):
        assert time.monotonic() < deadline, "ExifTool's folder was not removed"
        time.sleep(0.05)


def test_the_undo_command(tmp_path, write):
    for path in photos(tmp_path, "a.jpg", "2004/b.jpg"):
        write("xmp", path, ["sky", "Smith, John"])
    planned = kintag("undo", ".", "-v", "--dry-run", cwd=tmp_path)
    assert planned.stdout.splitlines() == [
        "2004/b.jpg.xmp: remove sky; Smith, John",
        "a.jpg.xmp: remove sky; Smith, John",
    ]
    done = kintag("undo", "typo.jpg", ".", "--verbose", cwd=tmp_path, status=1)
    assert done.stdout == planned.stdout
    assert "typo.jpg: No such file" in done.stderr
    assert list(snapshot(tmp_path)) == ["2004/b.jpg", "a.jpg"]


@pytest.mark.parametrize("named", ["folder", "photos", "files"])
def test_undo_reaches_what_deleted_photos_left(tmp_path, named, write, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gone = photos(tmp_path, "a.jpg", "b.NEF", "c.jpg")
    (tmp_path / "c.XMP").write_bytes(packet(flat=["mine"]))
    (tmp_path / "c.txt").write_text("mine")
    (tmp_path / "preset.xmp").write_bytes(b"<not well formed")
    own = _content(tmp_path / "c.XMP")
    for path in gone:
        write("xmp", path, ["sky"])
    write("txt", gone[0], ["sea"])
    write("txt", gone[2], ["sea"])
    for path in gone:
        path.unlink()
    paths = {
        "folder": ["."],
        "photos": [path.name for path in gone],
        "files": ["a.jpg.xmp", "b.xmp", "c.XMP", "a.txt.kintag.json", "c.txt.kintag.json"],
    }[named]

    before, planned = snapshot(tmp_path), run("undo", *paths, "-v", "--dry-run")
    assert snapshot(tmp_path) == before
    done = run("undo", *paths, "-v")
    assert (done.status, done.out) == (0, planned.out)
    assert sorted(done.out.splitlines()) == [
        *("a.jpg.xmp: remove sky", "a.txt: remove sea", "b.xmp: remove sky"),
        *("c.XMP: remove sky", "c.txt: remove sea"),
    ]
    assert ("3 photos" if named == "photos" else "5 files whose photo is gone") in done.err
    assert list(snapshot(tmp_path)) == ["c.XMP", "c.txt", "preset.xmp"]
    assert (_content(tmp_path / "c.XMP"), (tmp_path / "c.txt").read_text()) == (own, "mine")


def test_the_files_of_a_photo_that_exists_are_not_orphans(tmp_path, write):
    path = photo(tmp_path / "a.NEF")
    write("xmp", path, ["sky"])
    write("txt", path, ["sea"])
    before = snapshot(tmp_path)
    assert "No such file" in Undoer().undo(tmp_path / "a.jpg").problems[0]
    assert "is not a photo" in Undoer().undo(tmp_path / "a.xmp").problems[0]
    assert snapshot(tmp_path) == before


def test_undo_reaches_a_caption_that_has_become_shared(tmp_path, write, undo):
    write("txt", photo(tmp_path / "a.jpg"), ["sky"])
    photo(tmp_path / "a.png")
    assert undo(tmp_path / "a.jpg") == ["sky"]
    assert list(snapshot(tmp_path)) == ["a.jpg", "a.png"]


def test_undo_tells_of_a_caption_that_has_become_prose(tmp_path, write):
    write("txt", photo(tmp_path / "a.jpg"), ["sky"])
    (tmp_path / "a.txt").write_text("A dog runs along the beach., sky")
    before = snapshot(tmp_path)
    assert "is prose" in Undoer().undo(tmp_path / "a.jpg").problems[0]
    assert snapshot(tmp_path) == before
