"""Our parsers meet damaged files with an answer or a plain error, and never a crash or a warning.

The rounds are seeded. For a long run, multiply them: `KINTAG_FUZZ=100 pytest tests/test_fuzz.py`.
A failure leaves its file in the test's temporary folder.
"""

import os
import random
import re
import warnings

import numpy as np
import pytest
from PIL import Image

from collection_support import exiftool, photo, photos
from kintag import read_collection
from kintag.collection import existing_keywords
from kintag.errors import ImageError, InputError, KintagWarning
from kintag.pixels import Decoding, Photo
from metadata_support import exif_block, raw_files, xmp_packet
from pixels_support import encoded, exif_with, linear_profile, pixels_of, scene

LENGTH = int(os.environ.get("KINTAG_FUZZ", "1"))

IN_BINARY = [b"\0", b"\1", b"\x7f", b"\x80", b"\xff", b"\xff\xff", bytes(4), b"\xff" * 4, bytes(70)]
IN_TEXT = [
    *re.findall(rb"\S+", rb"""" ' , ; | \ { } [ ] < > & ? % : - . 0 -1 1e99 nan inf null true"""),
    *(b"\n", b"\r", b"\t", b" ", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"\x81", rb"\ud800"),
    *(b"9" * 30, b"[" * 2000, b"../", "²".encode()),
]


def mutated(file, seeds, pieces, chance):
    """A few edits, half of them at the start of a word or a segment."""
    file = bytearray(file)
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        at, length = chance.randrange(len(file) + 1), chance.choice([1, 1, 2, 4, 16, 200])
        if chance.random() < 0.5 and (found := re.compile(rb"\xff[^\0]|\b").search(file, at)):
            at = found.end() + chance.choice([0, 0, 0, 1, 2, 3, 5, 7])
        donor, piece = chance.choice(seeds), chance.choice(pieces)
        span, replacement = chance.choice(
            [
                (1, bytes(byte ^ 1 << chance.randrange(8) for byte in file[at : at + 1])),
                (length, chance.randbytes(length)),
                (len(piece), piece),
                (0, piece),
                (length, b""),
                (0, donor[chance.randrange(len(donor)) :][:length]),
                (0, file[at : at + length]),
                (len(file) if chance.random() < 0.3 else 1, b""),
            ]
        )
        file[at : at + span] = replacement
    return bytes(file)


def fuzz(read, path, seeds, pieces, rounds):
    """Returns the share of files that were read."""
    chance, refused = random.Random(path.name), 0
    for seed in seeds:
        path.write_bytes(seed)
        read(path)
    for _ in range(rounds * LENGTH):
        path.write_bytes(mutated(chance.choice(seeds), seeds, pieces, chance))
        # As errors, warnings could be caught and pass for a refusal.
        with warnings.catch_warnings(record=True, action="always") as warned:
            try:
                read(path)
            except (ImageError, InputError):
                refused += 1
        assert not [each.message for each in warned if each.category is not KintagWarning]
    return 1 - refused / (rounds * LENGTH)


def test_jpeg(tmp_path):
    image = Image.fromarray(scene(72, 66, grain=20))
    seeds = [
        encoded(image.convert(mode), "JPEG", quality=40, progressive=progressive, **options)
        for progressive in (False, True)
        for mode, options in [
            ("RGB", {"subsampling": 0, "optimize": True}),
            ("RGB", {"subsampling": 1, "restart_marker_blocks": 3}),
            ("RGB", {"exif": exif_with(6), "icc_profile": linear_profile("RGB")}),
            ("L", {}),
            ("CMYK", {"restart_marker_blocks": 7}),
        ]
    ]

    def read(path):
        for size in (8, 256):  # At an eighth, and whole.
            pixels = Photo(path, Decoding(size)).pixels
            assert pixels.shape[2] == 3
            assert 1 <= max(pixels.shape[:2]) <= size

    markers = [bytes([0xFF, marker]) for marker in b"\xc0\xc2\xc4\xc9\xd0\xd9\xda\xdb\xdd"]
    assert 0.05 < fuzz(read, tmp_path / "a.jpg", seeds, IN_BINARY + markers, 2000) < 0.95


def test_arff(tmp_path):
    (tmp_path / "a.xml").write_text('<labels><label name="sea"/><label name="big sky"/></labels>')
    labels = b"@attribute sea {0,1}\n@attribute 'big sky' {0, 1}\n@data\n"
    plain = b"% A remark\n@relation r\n@attribute x numeric\n@attribute y real\n" + labels
    mixed = b'@attribute id string\n@attribute "a\\"b" {red,\'x, y\'}\n@ATTRIBUTE n integer\n'
    seeds = [
        plain + b"0.5,1e3,0,1\n-2,3,1,1\n" * 4,
        plain + b"{0 0.5,2 1}\n{}\n{1 2, 3 1}\n" * 4,
        mixed + labels + b"'one, two',red,1,0,1\n{1 'x, y',3 1}\n" * 4,
    ]

    def read(path):
        collection = read_collection(path)
        assert len(collection.vectors) == len(collection.keywords) == len(collection.ids)
        assert np.isfinite(collection.vectors).all()

    assert 0.05 < fuzz(read, tmp_path / "a.arff", seeds, IN_TEXT, 1500) < 0.95


TABLES = {
    "csv": [
        'file_name,keywords\na.jpg,"sea;café"\nb.jpg,"say ""hi"", sky"\n',
        "sep=;\r\nPhoto;Tags;Year\r\na.jpg;sea|sky;2020\r\nb;'=1;\r\n",
        "image\tsea\tsky\na.jpg\t1\t0\nb.jpg\t0\t1\n",
        "a.jpg,\"['sea', 'AC\\\\DC']\"\nb.jpg,[]\n",
    ],
    "jsonl": [
        '{"file_name": "a.jpg", "keywords": ["forêt"]}\n{"file_name": "b.jpg", "keywords": 7}\n',
        '{"file": "a.jpg", "sea": true, "sky": false}\n',
    ],
    "json": [
        '[{"image": "a.jpg", "tags": "sea, sky"}, {"image": "b.jpg", "tags": null}]',
        '{"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 2, "name": "sea"}],'
        ' "annotations": [{"image_id": 1, "category_id": 2}]}',
    ],
    "xml": [
        "<annotation><filename>a.jpg</filename><object><name>sea</name></object></annotation>",
    ],
}


@pytest.mark.parametrize("suffix", TABLES)
def test_tables(suffix, tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg")
    encodings = ["utf-8", "cp1252", "utf-16"] if suffix == "csv" else ["utf-8"]
    seeds = [table.encode(encoding) for table in TABLES[suffix] for encoding in encodings]

    def read(path):
        collection = read_collection(path)
        assert len(collection.images) == len(collection.keywords) == len(collection.ids)
        assert all(map(str.strip, collection.words))

    assert 0.02 < fuzz(read, tmp_path / f"table.{suffix}", seeds, IN_TEXT, 400) < 0.95


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "webp", "gif", "avif"])
def test_metadata_in_a_photo(suffix, tmp_path, need_program):
    need_program("exiftool")
    path, seeds = photo(tmp_path / f"a.{suffix}"), []
    for tags in (
        ["-IPTC:Keywords=München", "-IPTC:Keywords=sea", "-XPKeywords=豆娘;sky", "-XMP:Rating=3"],
        ["-IPTC:CodedCharacterSet=UTF8", "-IPTC:Keywords=море", "-IPTCDigest=new", "-XMP:Rating="],
        ["-XMP-dc:Subject=sea", "-HierarchicalSubject=Places|Paris", "-TagsList=a/b", "-z"],
        ["-AllDates=2019:07:14 09:30:00", "-GPSPosition=-12.05,-77.04", "-XMP:DateCreated=1975"],
        ["-IPTC:DateCreated=2019:07:14", "-PNG:CreationTime=2019:07:14 09:30:00", "-XMP:Rating=1"],
        ["-XMP-acdsee:Categories=<Categories><Category Assigned='1'>sky</Category></Categories>"],
    ):
        exiftool(*tags, path)
        seeds.append(path.read_bytes())

    assert fuzz(read_metadata, path, seeds, IN_BINARY + IN_TEXT, 400) > 0.3


def check_capture(photo):
    hour, north, east = np.nan_to_num(photo.capture)
    assert -2e6 < hour < 1e8
    assert abs(north) <= 90
    assert abs(east) <= 180


def read_metadata(path):
    check_capture(Photo(path))
    assert np.array_equal(Photo(path).capture, Photo(path.read_bytes()).capture, equal_nan=True)
    assert all(map(str.strip, existing_keywords(path)))


DATED_XMP = xmp_packet(
    'photoshop:DateCreated="14 Jul 2019 9:30 PM" exif:GPSLatitude="48,30.5N"',
    "<exif:GPSLongitude>2,15,36W</exif:GPSLongitude><xmp:CreateDate>1968-06</xmp:CreateDate>",
)


def test_metadata_in_camera_raw(tmp_path):
    seeds = list(raw_files("2019:07:14 09:30:00", (-12.05, -77.04), DATED_XMP).values())
    seeds.append(encoded(scene(8, 8), "TIFF", exif=exif_block("1975", (1, 2)), big_tiff=True))
    assert fuzz(read_metadata, tmp_path / "a.raw", seeds, IN_BINARY, 2000) > 0.3


def test_png(tmp_path):
    image = Image.fromarray(scene(24, 16))
    options = {"exif": exif_with(6), "icc_profile": linear_profile("RGB")}
    seeds = [encoded(image.convert(mode), "PNG", **options) for mode in ("RGB", "P", "LA")]

    def read(path):
        assert pixels_of(path).shape[2] == 3

    assert 0.02 < fuzz(read, tmp_path / "a.png", seeds, IN_BINARY, 1000) < 0.95


TAKEOUT = b"""{"photoTakenTime": {"timestamp": "1563096600"},
    "geoData": {"latitude": -12.05, "longitude": -77.04}}"""


@pytest.mark.parametrize(
    ("suffix", "seed"), [("xmp", DATED_XMP), ("json", TAKEOUT)], ids=["xmp", "json"]
)
def test_the_capture_in_a_sidecar(suffix, seed, tmp_path):
    path = photo(tmp_path / "a.jpg")
    sidecar = tmp_path / f"a.jpg.{suffix}"
    assert fuzz(lambda _: check_capture(Photo(path)), sidecar, [seed], IN_TEXT, 1500) == 1
