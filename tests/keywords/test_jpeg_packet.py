"""Embedding in a JPEG without ExifTool changes its XMP, and nothing else."""

import os
import re
import struct
import subprocess

import pytest

from collection_support import exiftool, packet, photo, snapshot, tags
from kintag.collection import existing_keywords
from kintag.keywords import jpeg_packet
from kintag.keywords.exiftool import ExifTool

JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_SEGMENT = rb'(?s)\xff\xe1..http://ns\.adobe\.com/xap/1\.0/\0.*?<\?xpacket end="w"\?>'


@pytest.fixture
def handed_over(monkeypatch):
    """The names of the photos that have gone to ExifTool."""
    names, edit = [], ExifTool.edit

    def noting(self, before, *rest):
        names.append(before.file.path.name)
        return edit(self, before, *rest)

    monkeypatch.setattr(ExifTool, "edit", noting)
    return names


def test_a_first_packet_follows_the_exif_and_undo_gives_every_byte_back(
    tmp_path, write, undo, handed_over, need_program
):
    need_program("exiftool")
    exiftool("-EXIF:Artist=Ann", path := photo(tmp_path / "a.jpg"))
    original = path.read_bytes()
    write("embed", path, ["sky"])
    written = path.read_bytes()
    assert re.sub(_SEGMENT, b"", written) == original
    assert written.index(b"JFIF") < written.index(b"Exif") < written.index(b"xpacket")
    assert tags(path)["XMP-dc:Subject"] == ["sky"]
    undo(path)
    assert path.read_bytes() == original
    assert handed_over == []


def test_a_picture_with_data_after_it_is_moved_only_by_exiftool(tmp_path, write, handed_over):
    path = photo(tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes() * 2)
    write("embed", path, ["sky"])
    assert handed_over == ["a.jpg"]
    length = path.stat().st_size
    write("embed", path, ["sea"])  # Into the padding.
    assert (path.stat().st_size, len(handed_over)) == (length, 1)
    write("embed", path, [f"word {number}" for number in range(100)])
    assert len(handed_over) == 2


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body


def exif_pointing(beyond, length):
    """Its thumbnail starts so many bytes after the segment's end."""
    entries = struct.pack("<HHIIHHII", 513, 4, 1, 56 + beyond, 514, 4, 1, length)
    first = struct.pack("<IHHHIIIH", 8, 1, 274, 3, 1, 1, 26, 2)
    return segment(0xE1, b"Exif\0\0II*\0" + first + entries + bytes(4))


def index_pointing(beyond, length):
    """A Multi-Picture index, whose second picture starts so many bytes after the segment's end."""
    index = struct.pack("<IHHHIII", 8, 1, 0xB002, 7, 32, 26, 0)
    pictures = struct.pack("<8I", 0x30000, 0, 0, 0, 0, length, 58 + beyond, 0)
    return segment(0xE2, b"MPF\0II*\0" + index + pictures)


@pytest.mark.parametrize(
    ("tag", "pointing", "is_trailer"),
    [
        ("-ThumbnailImage", exif_pointing, False),
        ("-ThumbnailImage", exif_pointing, True),
        ("-MPImage2", index_pointing, True),
    ],
)
def test_a_picture_beyond_the_packet_is_not_lost(
    tmp_path, editors, need_program, tag, pointing, is_trailer
):
    program = need_program("exiftool")
    inner = photo(path := tmp_path / "a.jpg").read_bytes()
    rest = segment(0xE1, JPEG_XMP + packet(flat=["mine"]))
    rest += inner[2:] + inner if is_trailer else segment(0xE2, inner) + inner[2:]
    path.write_bytes(inner[:2] + pointing(rest.index(inner), len(inner)) + rest)
    change = editors[0].write(path, ["sky"])
    assert change.words or "would be lost; use --write xmp" in change.problems[0]
    assert (
        subprocess.run([program, "-b", tag, path], capture_output=True, check=True).stdout == inner
    )


def test_a_makers_pointer_to_a_preview_after_the_picture_stays_true(tmp_path, write, undo):
    def directory(*entries):
        packed = (struct.pack("<HHII", *entry) for entry in entries)
        return struct.pack("<H", len(entries)) + b"".join(packed) + bytes(4)

    def preview():  # Not by ExifTool, which searches for one that its pointer misses.
        jpeg = path.read_bytes()
        (start,) = struct.unpack("<I", jpeg.partition(struct.pack("<HHI", 0x88, 4, 1))[2][:4])
        return jpeg[jpeg.index(b"II*\0") + start :]

    inner = photo(path := tmp_path / "a.jpg").read_bytes()
    large = inner[:2] + segment(0xFE, bytes(65_000)) * 2 + inner[2:]  # Too large for the EXIF.
    note = directory((0x88, 4, 1, 92 + len(inner)), (0x89, 4, 1, len(large)))
    exif = directory((271, 2, 8, 38), (34665, 4, 1, 46)) + b"Minolta\0"
    exif += directory((37500, 7, len(note), 64)) + note
    path.write_bytes(
        inner[:2] + segment(0xE1, b"Exif\0\0II*\0\x08\0\0\0" + exif) + inner[2:] + large
    )
    assert preview() == large
    write("embed", path, ["sky"])
    assert preview() == large
    undo(path)
    assert preview() == large


def test_a_first_packet_follows_exif_that_comes_late(tmp_path, write):
    plain = photo(path := tmp_path / "a.jpg").read_bytes()
    path.write_bytes(plain[:2] + segment(0xFE, b"A comment") + exif_pointing(0, 0) + plain[2:])
    write("embed", path, ["sky"])
    assert path.read_bytes().index(b"Exif") < path.read_bytes().index(b"xpacket")


def test_a_signed_photo_is_left_alone(tmp_path, editors, need_program):
    need_program("exiftool")
    plain = photo(path := tmp_path / "a.jpg").read_bytes()
    store = b"\0\0\0\x26jumb\0\0\0\x1ejumdc2pa\0\x11\0\x10\x80\0\0\xaa\0\x38\x9b\x71\x03c2pa\0"
    path.write_bytes(signed := plain[:2] + segment(0xEB, b"JP\0\1\0\0\0\1" + store) + plain[2:])
    assert tags(path)["JUMBF:JUMDLabel"] == "c2pa"
    assert "Content Credentials; use --write xmp" in editors[0].write(path, ["sky"]).problems[0]
    assert path.read_bytes() == signed


def provenance(value):
    return f'<dcterms:provenance xmlns:dcterms="http://purl.org/dc/terms/">{value}</dcterms:provenance>'


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_so_is_one_whose_credentials_are_elsewhere(tmp_path, name, editors, write, need_program):
    need_program("exiftool")
    remote = photo(tmp_path / name)
    (tmp_path / "remote").write_bytes(packet(provenance("https://example.test/manifest")))
    exiftool(f"-xmp<={tmp_path / 'remote'}", remote)
    beside = photo(tmp_path / "b.jpg")
    write("embed", beside, ["sea"])  # It was signed after that.
    beside.with_suffix(".c2pa").touch()
    before = snapshot(tmp_path)
    for path in (remote, beside):
        assert "Content Credentials" in editors[0].write(path, ["sky"]).problems[0]
        assert "Content Credentials" in editors[0].decide(path, {"sky": True}).problems[0]
    assert snapshot(tmp_path) == before


def test_an_archives_note_of_provenance_is_no_signature(tmp_path, write):
    path = photo(tmp_path / "a.jpg", xmp=packet(provenance("Gift of the family, 1/2/1970")))
    assert write("embed", path, ["sky"]) == ["sky"]


def test_words_beyond_one_segment_go_to_exiftool(tmp_path, write, handed_over):
    path, words = photo(tmp_path / "a.jpg"), [f"{number:0100}" for number in range(200)]
    write("embed", path, words)
    write("embed", path, ["sky"])
    assert existing_keywords(path, confirmed=True) == [*words, "sky"]
    assert handed_over == ["a.jpg", "a.jpg"]


def test_a_packet_that_does_not_read_back_is_not_kept(tmp_path, write, monkeypatch):
    path, other = photo(tmp_path / "a.jpg"), photo(tmp_path / "b.jpg", xmp=packet(flat=["wrong"]))
    monkeypatch.setattr(jpeg_packet, "with_keywords", lambda *_: other.read_bytes())
    write("embed", path, ["sky"])
    assert existing_keywords(path, confirmed=True) == ["sky"]


def test_a_photo_that_is_saved_meanwhile_is_left_alone(
    tmp_path, editors, monkeypatch, need_program
):
    need_program("exiftool")
    path, with_keywords = photo(tmp_path / "a.jpg"), jpeg_packet.with_keywords

    def interrupted(*arguments):
        os.utime(path, (1, 1))
        return with_keywords(*arguments)

    monkeypatch.setattr(jpeg_packet, "with_keywords", interrupted)
    assert "meanwhile" in editors[0].write(path, ["sky"]).problems[0]
    assert existing_keywords(path, confirmed=True) == []
    assert list(tmp_path.iterdir()) == [path]


def test_real_photos_keep_all_that_exiftool_finds(
    tmp_path, data, editors, handed_over, need_program
):
    need_program("exiftool")
    pairs = []
    for number, original in enumerate(sorted(data.glob("formats/*/*.jpg"))):
        (path := tmp_path / f"{number}.jpg").write_bytes(original.read_bytes())
        if editors[0].write(path, ["new word"]).words and path.name not in handed_over:
            pairs.append((original, path))
    assert len(pairs) > 20
    changing = re.compile("Subject|TagsList|LastKeywordXMP|CatalogSets|Categories|Offset|Start")
    for before, after in zip(*(tags(*each) for each in zip(*pairs, strict=True)), strict=True):
        assert "new word" in after["XMP-dc:Subject"]
        assert {
            k: v for k, v in before.items() if after.get(k) != v and not changing.search(k)
        } == {}
