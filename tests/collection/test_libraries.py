"""Folders that another program manages are neither searched nor written to."""

import shutil
from pathlib import Path

import pytest

from collection_support import photo, photos, snapshot
from kintag import find_photos, read_collection
from kintag.errors import InputError, KintagWarning
from kintag.output.writing import KeywordWriter, Undoer

LIBRARY = Path("Pictures/Photos Library.photoslibrary")
ORIGINAL = LIBRARY / "originals/A/A1.jpeg"
SKIPPED = "skipped Photos Library.photoslibrary, which Apple Photos manages"


@pytest.fixture
def pictures(workspace):
    ORIGINAL.parent.mkdir(parents=True)
    for copy in (ORIGINAL, "Pictures/loose.jpg"):
        shutil.copy("new.jpg", copy)


@pytest.mark.parametrize(
    ("name", "marker", "program"),
    [
        ("My.PhotosLibrary", "", "Apple Photos"),
        ("Old.migratedphotolibrary", "", "iPhoto"),
        ("Work.aplibrary", "", "Aperture"),
        ("Work.cocatalog", "", "Capture One"),
        ("My Previews.lrdata", "", "Lightroom"),
        ("iPhoto Library", "AlbumData.xml", "iPhoto"),
        ("Ideas.library", "mtime.json", "Eagle"),
        ("upload", ".immich", "Immich"),
    ],
)
def test_a_library_is_skipped_and_named(name, marker, program, tmp_path):
    inside, loose = photos(tmp_path, f"{name}/deep/a.jpg", "z.jpg")
    if marker:
        assert list(find_photos(tmp_path)) == [inside, loose]
        (tmp_path / name / marker).touch()
    with pytest.warns(KintagWarning, match=f"skipped {name}, which {program} manages"):
        assert list(find_photos(tmp_path)) == [loose]


@pytest.mark.parametrize("target", ["xmp", "txt", "embed"])
def test_only_the_photo_outside_is_written_to(target, pictures, run, need_program):
    need_program("exiftool")
    Path("Pictures/link.jpg").symlink_to(ORIGINAL.absolute())
    Path("Pictures/linked").symlink_to(ORIGINAL.parent.absolute())
    before = snapshot(LIBRARY)
    for paths in (["Pictures"], ["Pictures/loose.jpg", LIBRARY, ORIGINAL]):
        status, _, err = run("annotate", "my.kintag", *paths, "--top", "1", "--write", target)
        assert (status, SKIPPED in err, "Added keywords to 1 photo." in err) == (0, True, True)
        assert snapshot(LIBRARY) == before
        assert "from 1 photo" in run("undo", *paths).err


@pytest.mark.parametrize(
    "command", ["annotate my.kintag --write xmp", "undo", "train -o m", "review --no-browser"]
)
def test_a_path_from_inside_is_refused(command, pictures, run, monkeypatch, workspace):
    arguments = command.replace("my.kintag", str(workspace / "my.kintag")).split()
    before = snapshot(LIBRARY)
    for start, path in [(".", LIBRARY), (".", ORIGINAL.parent), (ORIGINAL.parent, ".")]:
        with monkeypatch.context() as patch:
            patch.chdir(start)
            status, _, err = run(*arguments, path)
        assert (status, "which Apple Photos manages; export the photos" in err) == (1, True)
    assert snapshot(LIBRARY) == before


def test_the_writers_themselves_refuse(pictures):
    link_out = LIBRARY / "link.jpg"
    link_out.symlink_to(Path("new.jpg").absolute())
    before = snapshot(LIBRARY)
    with KeywordWriter("xmp") as writer, Undoer() as undoer:
        changes = [writer.write(path, ["sky"]) for path in (ORIGINAL, link_out)]
        changes += [writer.decide(ORIGINAL, {"sky": True}), undoer.undo(ORIGINAL)]
    assert all("Apple Photos manages" in change.problems[0] for change in changes)
    assert snapshot(LIBRARY) == before


def test_a_collection_leaves_a_library_out_unless_a_table_lists_its_photos(pictures):
    Path("Pictures/loose.txt").write_text("sky")
    assert read_collection("Pictures").summary().endswith(f"0 untagged, 0 missing, {SKIPPED}")
    with pytest.raises(InputError, match="Apple Photos manages"):
        read_collection(ORIGINAL)
    Path("t.csv").write_text("file_name,keywords\nA1.jpeg,sky\n")
    assert read_collection("t.csv", photo_folder=LIBRARY).images == [ORIGINAL]


def test_videos_are_counted(workspace, run):
    photo(Path("mixed/a.jpg")).with_suffix(".txt").write_text("sky")
    for name in ("b.MOV", "c.webm", "d.jxl"):
        Path("mixed", name).touch()
    counts = "skipped 1 in formats that kintag does not read (1 .jxl); 2 videos"
    assert read_collection("mixed").summary().endswith(counts)
    assert counts in run("annotate", "my.kintag", "mixed").err
