"""Reading the keywords that photos carry: embedded, in sidecars and in captions."""

import json
import os
import re
import struct
import zlib
from unicodedata import normalize

import pytest
from PIL.PngImagePlugin import PngInfo

from collection_support import AWKWARD, by_id, exiftool, packet, photo, photos
from kintag.collection import existing_keywords, find_photos, read_collection
from kintag.errors import InputError, KintagWarning
from kintag.output.writing import KeywordWriter

_GROUPS = (["Subject", "HierarchicalSubject"], ["Keywords", "XPKeywords"])

METADATA_BYTES = 64 << 20  # The limit in docs/keywords.md.


@pytest.mark.parametrize(
    ("lists", "words"),
    [
        (
            {"paths": ["Places|France|Paris"], "flat": ["Places", "france", "Paris", "sky"]},
            ["sky", "Places|France|Paris"],
        ),
        (
            {"paths": ["Animals|cat"], "flat": ["a", "b", "c", "d", "e", "cat"]},
            ["a", "b", "c", "d", "e", "Animals|cat"],
        ),
        ({"tags": ["Places/Paris"], "paths": ["Places|Paris"]}, ["Places|Paris"]),
        ({"tags": ["AC/DC"], "flat": ["AC/DC"]}, ["AC/DC"]),
        ({"tags": ["Music/AC/DC"], "paths": ["Music|AC/DC"]}, ["Music|AC/DC"]),
        (
            {
                "paths": ["darktable|format|nef", "sea"],
                "flat": ["darktable", "format", "nef", "sea"],
            },
            ["sea"],
        ),
        ({"flat": ["darktable|changed", "changed", "sea"]}, ["sea"]),
        ({"tags": ["auto/dog", "cat"], "paths": ["auto|dog"], "flat": ["dog", "cat"]}, ["cat"]),
        ({"tags": ["Auto/BMW"], "flat": ["BMW", "darktable"]}, ["darktable", "Auto|BMW"]),
        ({"flat": ["Sky", "sky ", " "]}, ["Sky"]),
    ],
)
def test_the_three_lists_amount_to_words(tmp_path, lists, words):
    (tmp_path / "a.jpg.xmp").write_bytes(packet(**lists))
    assert existing_keywords(photo(tmp_path / "a.jpg")) == words


def test_properties_are_matched_by_namespace_in_every_description_of_the_photo(tmp_path):
    (tmp_path / "a.xmp").write_text(
        """<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
          xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:dc="urn:other">
        <r:Description><d:subject><r:Seq><r:li>one</r:li></r:Seq></d:subject></r:Description>
        <r:Description d:subject="two"><dc:subject>not a keyword</dc:subject></r:Description>
        <r:Description><dc:Pantry><r:Description d:subject="another's"/></dc:Pantry></r:Description>
        </r:RDF>""",
        "utf-16",
    )
    assert existing_keywords(photo(tmp_path / "a.jpg")) == ["one", "two"]


def test_file_sidecar_and_caption_are_united(tmp_path):
    path = photo(tmp_path / "a.jpg", xmp=packet(flat=["inside", "Paris"]))
    (tmp_path / "a.jpg.xmp").write_bytes(packet(paths=["Places|Paris"]))
    (tmp_path / "a.txt").write_text("caption, inside\n")
    assert existing_keywords(path) == ["inside", "Places|Paris", "caption"]


def test_each_photo_gets_its_own_sidecar(tmp_path):
    names = ["a.NEF", "a.JPG", "b.MP.jpg", "b.jpg", "c.jpg", "d.nef", "d.nef.jpg", "e.jpg", "e.png"]
    photos(tmp_path, *names)
    for sidecar in ["a.xmp", "b.MP.xmp", "b.xmp", "c.jpg.XMP", "d.nef.xmp", "e.xmp"]:
        (tmp_path / sidecar).write_bytes(packet(flat=[sidecar]))
    assert by_id(read_collection(tmp_path)) == {
        "a.NEF": ["a.xmp"],
        "b.MP.jpg": ["b.MP.xmp"],
        "b.jpg": ["b.xmp"],
        "c.jpg": ["c.jpg.XMP"],
        "d.nef": ["d.nef.xmp"],
        "e.jpg": ["e.xmp"],
        "e.png": ["e.xmp"],
    }


def test_reads_what_exiftool_writes(tmp_path, need_program):
    need_program("exiftool")
    paths = photos(tmp_path, "a.jpg", "b.png", "c.tif", "d.webp", "e.gif", "f.avif")
    exiftool(*(f"-XMP-dc:Subject={word}" for word in AWKWARD), *paths)
    assert read_collection(tmp_path).keywords == [AWKWARD] * len(paths)


def test_xmp_too_long_for_one_jpeg_segment(tmp_path, need_program):
    need_program("exiftool")
    words = [f"keyword number {number}" for number in range(3000)]
    exiftool("-sep", ",", f"-XMP-dc:Subject={','.join(words)}", photo(tmp_path / "a.jpg"))
    assert b"xmp/extension" in (tmp_path / "a.jpg").read_bytes()
    assert existing_keywords(tmp_path / "a.jpg") == words


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png"])
def test_older_standards_count_only_where_xmp_has_no_keywords(tmp_path, need_program, name):
    need_program("exiftool")
    path = photo(tmp_path / name)
    exiftool("-IPTC:Keywords=München", "-XPKeywords=豆娘;sea", "-XMP:Title=A title", path)
    assert sorted(existing_keywords(path)) == ["München", "sea", "豆娘"]
    (tmp_path / f"{name}.xmp").write_bytes(packet(flat=["newer"]))
    assert existing_keywords(path) == ["newer"]


def test_iptc_in_utf8_cut_inside_a_character(tmp_path, need_program):
    need_program("exiftool")
    path = photo(tmp_path / "a.jpg")
    exiftool("-IPTC:CodedCharacterSet=UTF8", f"-IPTC:Keywords={'豆' * 21}x", path)
    path.write_bytes(path.read_bytes().replace("豆x".encode(), "豆豆".encode()[:4]))
    assert existing_keywords(path) == ["豆" * 21]


def test_real_photos_have_the_keywords_that_exiftool_finds(tmp_path, data, need_program):
    need_program("exiftool")
    samples = [path for path in find_photos(data / "formats") if path.parent.name != "pngsuite"]
    for number, sample in enumerate(samples):  # Away from their sidecars.
        (tmp_path / f"{number}-{sample.name}").symlink_to(sample)
    wanted = ["-XMP-dc:Subject", "-HierarchicalSubject", "-IPTC:Keywords", "-XPKeywords"]
    wanted += ["-PersonInImage", "-RegionName", "-RegionPersonDisplayName", "-Warning"]
    tagged = 0
    for found in json.loads(exiftool("-json", "-m", "-sep", ";", *wanted, tmp_path)):
        xmp, older = ([str(found[k]) for k in group if k in found] for group in _GROUPS)
        if older and "IPTCDigest is not current" in found.get("Warning", ""):
            xmp = []
        names = [str(found[tag]) for tag in found if tag.startswith(("Person", "Region"))]
        entries = ";".join([*(xmp or older), *names])
        expected = {word.strip().lower() for word in re.split("[;|]", entries)}
        words = existing_keywords(found["SourceFile"])
        assert set("|".join(words).lower().split("|")) == expected, found
        tagged += bool(words)
    assert tagged >= 15


@pytest.mark.parametrize(
    ("sidecar", "words"),
    [
        ("photoprism/apple-test-2.xmp", ["Krokus", "Blume", "Schöne Wiese"]),
        ("darktable/lensfun.xmp", ["Folk", "toto"]),
        ("exiftool/XMP.xmp", ["test1", "&-&amp;-&"]),
        ("exiftool/XMP2.xmp", ["ExifTool", "XMP", "nodeID", "test"]),
    ],
)
def test_real_sidecars(tmp_path, data, sidecar, words):
    (tmp_path / "a.xmp").write_bytes((data / "formats" / sidecar).read_bytes())
    assert existing_keywords(photo(tmp_path / "a.jpg")) == words


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_a_photo_cut_anywhere_gives_its_keywords_or_none(tmp_path, name):
    xmp, info = packet(flat=["sky"]), PngInfo()
    info.add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    path = photo(tmp_path / name, xmp=xmp, pnginfo=info, tiffinfo={700: xmp})
    whole = path.read_bytes()
    assert existing_keywords(path) == ["sky"]
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        assert existing_keywords(path) in ([], ["sky"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sky, long hair, ;), 2024\n", ["sky", "long hair", ";)", "2024"]),
        ("\ufeffsky\r\nSt. Mary's Church\r\n", ["sky", "St. Mary's Church"]),
        ("sky;sea", ["sky", "sea"]),
        ("1girl, 35mm, 2024, f1", ["1girl", "35mm", "2024", "f1"]),
        ("portrait, bokeh, f/1.8", ["portrait", "bokeh", "f/1.8"]),
        ("", []),
        ("a dog sitting on grass", []),
        ("Grandma, who turned ninety that day.", []),
        ("0 0.5 0.5 0.25 0.125\n1 0.1 0.2 0.3 0.4\n", []),
        ("377,117,463,117,465,130,378,130,Theatre\n", []),
    ],
)
def test_captions_are_read_only_if_they_are_tags(tmp_path, text, words):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert existing_keywords(photo(tmp_path / "a.jpg")) == words


@pytest.mark.parametrize(
    "text",
    [
        "Scanned by Dad, March 2004",
        "© 2004 Ann Smith",
        "Source: the attic\nBox 3",
        "Copyright 2020, Ann Lee, Bergen",
        "ALL RIGHTS RESERVED",
        "CC BY 4.0",
        "ISO 200, f/8, 1/250s",
        "ISO200 F2.8 1/60",
        "Nikon D750, 50mm, f/1.8, tripod",
        "2004-03-12, Bergen",
        "12.3.2004\nRoll 7",
        "60.3913, 5.3221",
        "exposure=auto; flash=off",
    ],
)
def test_a_note_is_neither_read_nor_written(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    assert existing_keywords(path := photo(tmp_path / "a.jpg")) == []
    assert "is a note" in KeywordWriter("txt").write(path, ["sky"]).problems[0]
    assert (tmp_path / "a.txt").read_text("utf-8") == text


@pytest.mark.parametrize(
    ("entries", "options", "words"),
    [
        (
            [["harbour,boat,dusk"], ["boat, sea"]],
            {},
            [["harbour", "boat", "dusk"], ["boat", "sea"]],
        ),
        ([["a,b", "a"], ["c,d", "c"]], {}, [["a", "b"], ["c", "d"]]),
        ([["harbour;boat"], ["sea"]], {}, [["harbour", "boat"], ["sea"]]),
        ([["harbour,boat"]], {"separator": ""}, [["harbour,boat"]]),
        ([["harbour/boat", "sea"]], {"separator": "/"}, [["harbour", "boat", "sea"]]),
        ([["Smith, John"], ["Jones, Ann"]], {}, [["Smith, John"], ["Jones, Ann"]]),
        (
            [["Smith, John", "sea"], ["a,b"], ["c,d"]],
            {},
            [["Smith, John", "sea"], [*"ab"], [*"cd"]],
        ),
        ([["salt, pepper"], ["sky", "sea"]], {}, [["salt, pepper"], ["sky", "sea"]]),
    ],
)
def test_joined_entries_are_split_if_that_is_the_collections_habit(
    tmp_path, entries, options, words
):
    for number, flat in enumerate(entries):
        photo(tmp_path / f"{number}.jpg", xmp=packet(flat=flat))
    assert read_collection(tmp_path, **options).keywords == words


def test_photos_in_unread_formats_are_counted(tmp_path, workspace, run):
    folder = photo(tmp_path / "archive" / "a.jpg", xmp=packet(flat=["sky"])).parent
    for name in ("b.jxl", "c.JXL", "d.x3f", "e.raw", "notes.doc"):
        (folder / name).touch()
    counts = "4 in formats that kintag does not read (2 .jxl, 1 .raw, 1 .x3f)"
    assert counts in read_collection(folder).summary()
    assert counts in run("annotate", "my.kintag", folder).err


def test_a_caption_shared_by_two_photos_is_left_alone(tmp_path):
    (tmp_path / "a.txt").write_text("sky")
    assert list(map(existing_keywords, photos(tmp_path, "a.jpg", "a.PNG"))) == [[], []]


def test_metadata_past_a_limit_fails_its_photo_alone(tmp_path):
    photos(tmp_path, "good.jpg", "deep.jpg", "huge.jpg", "cut.jpg", "laughs.jpg", "later.jpg")
    (tmp_path / "good.xmp").write_bytes(packet(flat=["sky"]))
    (tmp_path / "deep.xmp").write_bytes(packet("<dc:a>" * 300 + "</dc:a>" * 300))
    (tmp_path / "cut.xmp").write_bytes(packet(flat=["sky"])[:-30])
    (tmp_path / "later.xmp").write_bytes(packet('<Version xmlns="urn:kintag:marks/">3</Version>'))
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    doctype = f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]>'.encode()
    (tmp_path / "laughs.xmp").write_bytes(doctype + packet(flat=["&e10;"]))
    (tmp_path / "huge.xmp").touch()
    os.truncate(tmp_path / "huge.xmp", METADATA_BYTES + 1)
    text = b"XML:com.adobe.xmp\0\0" + zlib.compress(bytes(METADATA_BYTES + 1), 1)
    chunk = struct.pack(">I4s", len(text), b"zTXt") + text
    (tmp_path / "bomb.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk + bytes(4))

    with pytest.warns(KintagWarning):
        collection = read_collection(tmp_path)
    assert by_id(collection) == {"good.jpg": ["sky"]}
    causes = {path.stem: cause for path, cause in collection.unreadable.items()}
    assert set(causes) == {"deep", "huge", "cut", "laughs", "later", "bomb"}
    assert "64 MiB" in causes["huge"]
    assert "64 MiB" in causes["bomb"]
    assert "upgrade kintag" in causes["later"]
    with pytest.raises(InputError, match=r"cut\.jpg: cut\.xmp: its XMP cannot be read"):
        existing_keywords(tmp_path / "cut.jpg")


def test_a_sidecar_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "diary").write_text("private")
    doctype = f'<!DOCTYPE x [<!ENTITY d SYSTEM "{(tmp_path / "diary").as_uri()}">]>'.encode()
    (tmp_path / "a.xmp").write_bytes(doctype + packet(flat=["sky", "&d;"]))
    assert "private" not in existing_keywords(photo(tmp_path / "a.jpg"))


@pytest.mark.parametrize(("of_photo", "of_companion"), [("NFD", "NFC"), ("NFC", "NFD")])
@pytest.mark.parametrize("ending", [".jpg.xmp", ".xmp", ".txt"])
def test_a_companion_is_found_however_its_accents_are_spelled(
    tmp_path, of_photo, of_companion, ending, write, run
):
    path = photo(tmp_path / normalize(of_photo, "café.jpg"))
    companion = tmp_path / normalize(of_companion, f"café{ending}")
    companion.write_bytes(b"mine" if ending == ".txt" else packet(flat=["mine"]))
    assert existing_keywords(path) == ["mine"]
    write("txt" if ending == ".txt" else "xmp", path, ["sky"])
    assert b"sky" in companion.read_bytes()
    assert run("undo", tmp_path).err.strip() == "Removed keywords from 1 photo."
    assert set(tmp_path.iterdir()) == {path, companion}


def test_photos_whose_names_differ_only_in_that_keep_their_own_sidecars(tmp_path):
    composed, decomposed = (photo(tmp_path / normalize(it, "café.jpg")) for it in ("NFC", "NFD"))
    if composed.samefile(decomposed):
        pytest.skip("this disk takes them for one name")
    composed.with_suffix(".jpg.xmp").write_bytes(packet(flat=["mine"]))
    assert (existing_keywords(composed), existing_keywords(decomposed)) == (["mine"], [])
