"""A photo is read if all of its pixels are there, whatever its last bytes say."""

import io
import os
import re
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile

from kintag.pixels import Decoding, Photo
from pixels_support import (
    STORED_AS,
    encoded,
    exif_with,
    linear_profile,
    pixels_of,
    png_chunk,
    png_claiming,
    refusal,
    scene,
)

pytestmark = pytest.mark.filterwarnings("error")

GRAINY = scene(100, 70, grain=30)
END = b"\xff\xd9"
# The photo is decoded whole, and at a half, a quarter and an eighth.
SCALES = [Decoding(size) for size in (256, 32, 16, 8)]


def without_tables(file):
    """As a webcam writes a frame."""
    return file[: file.index(b"\xff\xc4")] + file[file.index(b"\xff\xda") :]


JPEGS = {
    "baseline": encoded(GRAINY, "JPEG"),
    "restarts": encoded(GRAINY, "JPEG", restart_marker_blocks=2),
    "grey": encoded(GRAINY[..., 0], "JPEG"),
    "cmyk": encoded(Image.fromarray(GRAINY).convert("CMYK"), "JPEG"),
    "no tables": without_tables(encoded(scene(100, 70, grain=255), "JPEG", quality=95)),
    "progressive": encoded(GRAINY, "JPEG", progressive=True),
    "progressive restarts": encoded(GRAINY, "JPEG", progressive=True, restart_marker_blocks=3),
}


def opened(file):
    return Image.open(io.BytesIO(file))


def is_read(image, decoding=None):
    try:
        if decoding:
            return Photo(image, decoding).pixels is not None
        return pixels_of(image) is not None
    except OSError as error:
        if "cut short" not in str(error):
            raise
        return False


def scan_ends(file):
    """A progressive file that is ended after any of its scans is a valid one."""
    return {at.start() for at in re.finditer(rb"\xff[\xc4\xda]", file)}


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize(
    "tail", [b"", bytes(500), b"\xff" * 500, b"\0\0\x01\x0aSEFH\xff\x05\xff\xd8\xff\xda"]
)
def test_a_whole_jpeg_needs_no_end_marker(kind, tail):
    file = JPEGS[kind]
    for decoding in SCALES:
        expected = Photo(file, decoding).pixels
        assert np.array_equal(Photo(file[:-2] + tail, decoding).pixels, expected)
    assert np.array_equal(pixels_of(opened(file[:-2] + tail)), pixels_of(file))


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("tail", [b"", END, bytes(20_000)], ids=["nothing", "end marker", "zeros"])
def test_a_jpeg_that_lacks_blocks_is_refused(kind, tail):
    file = JPEGS[kind]
    between_scans = {end + more for end in scan_ends(file) for more in (0, 1)}
    for length in set(range(3, len(file) * 95 // 100, 41)) - between_scans:
        assert not any(is_read(file[:length] + tail, decoding) for decoding in SCALES), length
    assert "cut short" in refusal(opened(file[: len(file) * 9 // 10] + tail))


def test_only_an_end_marker_says_that_finer_scans_are_left_out_on_purpose():
    file = JPEGS["progressive"]
    coarse = file[: file.rindex(b"\xff\xc4")]
    assert np.array_equal(pixels_of(coarse + END), opened(coarse + END))
    assert "cut short" in refusal(coarse)


def test_blocks_are_counted_to_the_byte():
    for seed in range(200):
        random = np.random.default_rng(seed)
        photo = scene(*random.integers(1, 120, 2), seed=seed, grain=random.choice([0, 10, 99]))
        file = encoded(
            photo,
            "JPEG",
            quality=int(random.choice([3, 50, 95])),
            subsampling=int(random.integers(3)),
            progressive=bool(seed % 4),
            restart_marker_blocks=int(random.choice([0, 0, 1, 7])),
        )
        assert is_read(file[:-2]), seed
        assert not is_read(file[:-3]), seed


@pytest.mark.parametrize("sampling", ["1x1", "4x1", "1x2", "2x2,2x1,1x1"])
@pytest.mark.parametrize(
    "script",
    [
        "0 1 2;",
        "0; 1; 2;",
        "0: 0 0 0 0; 1 2: 0 0 0 0; 2: 1 63 0 0; 1: 1 63 0 0; 0: 1 8 0 0; 0: 9 63 0 0;",
        "0 1 2: 0 0 0 1; 0: 1 63 0 0; 1: 1 63 0 0; 2: 1 63 0 0; 0 1 2: 0 0 1 0;",
        "0 1 2: 0 0 0 0; 0: 1 63 0 0; 2: 1 63 0 0; 1: 1 63 0 1; 1: 9 63 1 0; 1: 1 8 1 0;",
    ],
    ids=["one scan", "a scan a channel", "bands", "DC last", "chroma last"],
)
def test_other_writers_scans_are_counted_too(script, sampling, need_program, tmp_path):
    (tmp_path / "scans").write_text(script)
    command = [need_program("cjpeg"), "-sample", sampling, "-scans", tmp_path / "scans"]
    file = subprocess.check_output(command, input=encoded(GRAINY, "PPM"))
    assert np.array_equal(pixels_of(file[:-2]), opened(file))
    assert not is_read(file[:-3])
    assert not is_read(file[: (file.rindex(b"\xff\xda") + 10 + len(file)) // 2] + END)


def test_arithmetic_codes_are_trusted_as_far_as_their_end_marker(need_program):
    file = subprocess.check_output([need_program("jpegtran"), "-arithmetic"], input=JPEGS["grey"])
    assert np.array_equal(pixels_of(opened(file)), pixels_of(JPEGS["grey"]))
    assert np.array_equal(pixels_of(file), pixels_of(JPEGS["grey"]))
    assert "cut short" in refusal(file[:-200])


def test_photos_that_end_in_the_colour_of_missing_data_are_read():
    for mode, level, format in (("L", 128, "JPEG"), ("RGB", 0, "PNG"), ("1", 0, "PNG")):
        assert (pixels_of(encoded(Image.new(mode, (99, 70), level), format)) == level).all()


def test_damage_between_two_restarts_spoils_only_that_stretch():
    for kind in ("restarts", "progressive restarts"):
        file = JPEGS[kind]
        restart = file.index(b"\xff\xd3", file.rindex(b"\xff\xda"))
        assert is_read(file[: restart - 4] + file[restart:])


def tiff_claiming(tifffile, compression, **claims):
    file = io.BytesIO(encoded(GRAINY, "TIFF", compression=compression))
    with tifffile.TiffFile(file) as tiff:
        for name, value in claims.items():
            tiff.pages[0].tags[name].overwrite(value)
    return file.getvalue()


@pytest.mark.parametrize("size", [(100, 140), (6000, 6000), (22_000, 22_000)])
def test_a_header_that_promises_more_than_the_file_holds(size, need_module, capfd, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    width, height = size
    frame, claim = (struct.pack(">BHH", 8, *sides) for sides in ((70, 100), (height, width)))
    files = [file.replace(frame, claim, 1) for file in JPEGS.values()]
    files.append(png_claiming(encoded(np.zeros_like(GRAINY), "PNG"), *size))
    tags = {"ImageWidth": width, "ImageLength": height}
    for compression in ("raw", "tiff_lzw", "jpeg"):
        files.append(tiff_claiming(need_module("tifffile"), compression, **tags))
    files.append(tiff_claiming(need_module("tifffile"), "jpeg", RowsPerStrip=height, **tags))
    for file in files:
        assert "cut short" in refusal(file)
        assert "cut short" in refusal(opened(file))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("format", ["GIF", "AVIF"])
def test_a_few_bytes_cannot_claim_a_vast_canvas(format):
    layout = "<HH" if format == "GIF" else ">II"
    file = encoded(GRAINY, format)
    claim = file.replace(struct.pack(layout, 100, 70), struct.pack(layout, 13_000, 13_000), 1)
    assert "too few for a photo of 13000 x 13000" in refusal(claim)


@pytest.mark.parametrize("format", ["PNG", "GIF", "AVIF", "HEIC"])
def test_a_file_whose_second_half_was_never_written(format, need_module):
    need_module("pillow_heif")
    file = encoded(GRAINY, format)
    assert "cut short" in refusal(file[: len(file) // 2].ljust(len(file), b"\0"))
    padded = file + struct.pack(">I4s", 508, b"free") + bytes(500)
    assert np.array_equal(pixels_of(padded), pixels_of(file))


def test_a_blank_page_can_be_large_in_few_bytes():
    file = encoded(Image.new("1", (7016, 9921), 1), "TIFF", compression="group4")
    assert (pixels_of(file) == 255).all()


def test_a_png_that_has_lost_its_palette_is_refused():
    file = encoded(Image.fromarray(GRAINY).convert("P"), "PNG").replace(b"PLTE", b"lost")
    assert "cannot be converted" in refusal(file)


def test_a_whole_png_needs_no_last_chunk():
    assert np.array_equal(pixels_of(encoded(GRAINY, "PNG")[:-12]), GRAINY)


@pytest.mark.parametrize("size", ["1x1", "3x2", "37x21"])
def test_the_rows_of_an_interlaced_png_are_counted(size, need_program, tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(encoded(GRAINY, "PNG"))
    command = [need_program("mogrify"), "-resize", f"{size}!", "-interlace", "PNG", path]
    subprocess.run(command, check=True)
    file = path.read_bytes()
    assert np.array_equal(pixels_of(file), opened(file).convert("RGB"))
    start = file.index(b"IDAT") + 4
    rows = zlib.decompress(file[start:])
    rows = png_chunk(b"IDAT", zlib.compress(rows[: len(rows) // 2]))
    assert "cut short" in refusal(file[: start - 8] + rows + file[-12:])


LARGE = b" " * 3_000_000
TURNED = b"\nexif\n  32\n" + exif_with(6).hex().encode()


@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        (b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0", LARGE + b'<x tiff:Orientation="6"/>'),
        (b"zTXt", b"Raw profile type exif\0\0", TURNED + LARGE),
    ],
    ids=["xmp", "exif"],
)
def test_large_metadata_in_a_png_is_read(kind, name, text, place):
    plain = encoded(STORED_AS[6](GRAINY), "PNG")
    notes = png_chunk(b"zTXt", b"notes\0\0" + zlib.compress(LARGE)) * 30
    file = plain[:place] + notes + png_chunk(kind, name + zlib.compress(text)) + plain[place:]
    assert np.array_equal(pixels_of(file), GRAINY)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIC"])
def test_a_large_profile_is_applied(format, need_module):
    need_module("pillow_heif")
    profile = linear_profile("RGB") + LARGE
    file = encoded(Image.new("RGB", (16, 16), (51, 51, 51)), format, icc_profile=profile)
    assert np.abs(pixels_of(file) - 124.0).max() <= 2


def test_damaged_metadata_does_not_hide_the_pixels(need_module):
    png = encoded(GRAINY, "PNG", exif=exif_with(6)).replace(b"eXIfMM", b"eXIfXX")
    assert np.array_equal(pixels_of(png), GRAINY)
    tiff = encoded(GRAINY, "TIFF", tiffinfo={34664: 10**9})
    exif_past_the_end = tiff.replace(struct.pack("<H", 34664), struct.pack("<H", 34665), 1)
    assert np.array_equal(pixels_of(exif_past_the_end), GRAINY)


def test_an_opened_image_is_loaded_under_the_callers_settings(monkeypatch, tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEGS["baseline"][:-2])
    image = Image.open(tmp_path / "a.jpg")
    file = image.fp
    image.draft("L", (50, 35))
    assert pixels_of(image).shape == (35, 50, 3)
    assert file.closed
    assert os.fspath(image.filename) == os.fspath(tmp_path / "a.jpg")
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert is_read(opened(JPEGS["baseline"][:1500]))


@pytest.mark.parametrize("format", ["BMP", "TIFF", "PPM", "JPEG", "PNG"])
def test_a_file_can_be_shortened_once_its_photo_is_read(format, tmp_path):
    (tmp_path / "a").write_bytes(encoded(scene(300, 200)[..., 0], format))
    program = (
        "import os; from PIL import Image; from kintag.pixels import Photo\n"
        "by_path, image = Photo('a'), Image.open('a')\n"
        "by_path._file(), (before := Photo(image).pixels)\n"
        "os.truncate('a', 10)\n"
        "assert (Photo(image).pixels == before).all()\n"
        "assert image.format == 'PPM' or (by_path.pixels == before).all()"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_files_that_other_programs_wrote(data):
    faults = data / "faults"
    assert "cut short" in refusal(faults / "mostly-missing.jpg")
    unended = (faults / "no-end-marker.jpg").read_bytes()
    for decoding in SCALES:
        assert np.array_equal(
            Photo(unended, decoding).pixels, Photo(unended + END, decoding).pixels
        )
    assert pixels_of(faults / "large-metadata.png").std() > 0
