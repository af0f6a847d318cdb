"""The forms that a photo can take, unreadable files, limits and Pillow's global state."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image, ImageFile

from kintag.errors import ImageError, InputError
from kintag.pixels import Decoding, Photo
from pixels_support import encoded, exif_with, picture_of, pixels_of, png_claiming, refusal, scene

pytestmark = pytest.mark.filterwarnings("error")

GRAINY = scene(grain=30)
KINDS = {
    "jpeg": ("JPEG", {}),
    "progressive": ("JPEG", {"progressive": True}),
    "png": ("PNG", {}),
    "gif": ("GIF", {}),
    "bmp": ("BMP", {}),
    "tiff": ("TIFF", {}),
    "lzw": ("TIFF", {"compression": "tiff_lzw"}),
    "webp": ("WEBP", {}),
    "avif": ("AVIF", {"speed": 10}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_photo_gives_the_same_pixels_in_every_form(kind, tmp_path):
    format, options = KINDS[kind]
    path = tmp_path / "misnamed.jpg"
    path.write_bytes(encoded(GRAINY, format, **options))
    with Image.open(path) as image:
        array = np.asarray(image.convert("RGB"))
        layouts = [np.asfortranarray(array), array[::-1].copy()[::-1]]
        for form in (path, str(path), path.read_bytes(), image, array, *layouts):
            assert np.array_equal(pixels_of(form), array)
            assert Photo(form).pixels.flags.c_contiguous  # As the core needs them.


@pytest.mark.parametrize(
    ("size", "picture", "shape"),
    [
        ((1, 1), (1, 1), (1, 1, 3)),
        ((256, 100), (256, 100), (100, 256, 3)),
        ((3000, 2), (3000, 2), (1, 256, 3)),
        ((1030, 1545), (258, 387), (256, 171, 3)),
    ],
)
def test_sizes(size, picture, shape):
    image = Image.new("RGB", size, "teal")
    for form in (image, encoded(image, "JPEG")):
        assert (picture_of(form).size, Photo(form).pixels.shape) == (picture, shape)


def test_the_callers_image_is_left_as_it_was():
    image = Image.open(io.BytesIO(encoded(scene(1200, 800), "JPEG", exif=exif_with(6))))
    info = dict(image.info)
    assert picture_of(image).info == {}
    assert (image.size, image.info) == ((1200, 800), info)
    plain, array = Image.fromarray(GRAINY), GRAINY.copy()
    plain.info["comment"] = "mine"
    for form in (plain, array):
        picture_of(form).paste("red", (0, 0, 9, 9))
    assert plain.info == {"comment": "mine"}
    assert np.array_equal(plain, GRAINY)
    assert np.array_equal(array, GRAINY)


def test_threads_can_share_an_image_that_is_not_loaded_yet():
    file = encoded(scene(900, 600, grain=30), "PNG", compress_level=1)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(pixels_of, [Image.open(io.BytesIO(file))] * 4)
    assert all(np.array_equal(pixels, pixels_of(file)) for pixels in results)


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize("kind", [*KINDS, "heic"])
def test_a_file_that_is_cut_short_is_refused_quietly(
    kind, lenient, monkeypatch, capfd, need_module
):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    format, options = KINDS.get(kind, ("HEIC", {}))
    if kind == "heic":
        need_module("pillow_heif")
    file = encoded(GRAINY, format, **options)
    for share in (0.01, 0.1, 0.5, 0.9):
        refusal(file[: int(share * len(file))])
    assert capfd.readouterr() == ("", "")


def test_a_compressed_tiff_whose_directory_comes_first_is_refused_quietly(need_module, capfd):
    file = io.BytesIO()
    need_module("tifffile").imwrite(file, GRAINY, compression="zlib")
    assert "cut short" in refusal(file.getvalue()[:5000])
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore:Metadata Warning", "ignore:Tag ")
@pytest.mark.parametrize("kind", KINDS)
def test_damage_anywhere_gives_pixels_or_an_image_error(kind):
    format, options = KINDS[kind]
    file = np.frombuffer(encoded(GRAINY[:24, :24], format, **options), np.uint8)
    random, refused = np.random.default_rng(0), 0
    for _ in range(100):
        damaged = file.copy()
        damaged[random.integers(0, len(file), 8)] ^= 1 << int(random.integers(4))
        try:
            assert pixels_of(damaged.tobytes()).shape[2] == 3
        except ImageError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"BMW and other notes on cars", "it is not a JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "it is not a JPEG"),
        (encoded(GRAINY, "PPM"), "it is not a JPEG"),
    ],
    ids=["empty", "text", "eps", "unlisted"],
)
def test_what_is_no_photo_is_named_with_the_cause(content, cause, tmp_path):
    (tmp_path / "a.jpg").write_bytes(content)
    assert refusal(tmp_path / "a.jpg").startswith(f"{tmp_path / 'a.jpg'}: {cause}")


def test_what_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    assert "no file" in refusal(tmp_path / "pipe.jpg")
    assert "folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent.jpg")
    assert "such a name" in refusal("a\0.jpg")
    assert "such a name" in refusal("a\ud800.jpg")
    assert "No such file" in refusal("")


def test_what_is_no_image():
    closed = Image.open(io.BytesIO(encoded(GRAINY, "PNG")))
    closed.close()
    assert "has been closed" in refusal(closed)
    assert "expected a path" in refusal(None)
    assert "got float64" in refusal(GRAINY / 255)
    assert "shape (3, 64, 96)" in refusal(GRAINY.transpose(2, 0, 1))
    assert "no pixels" in refusal(GRAINY[:0])


@pytest.mark.parametrize(
    ("format", "options"), [("JPEG", {}), ("PNG", {"compress_level": 1}), ("TIFF", {})]
)
def test_a_120_megapixel_scan_is_read_without_a_warning(format, options):
    file = encoded(Image.new("L", (12_000, 10_000), 90), format, **options)
    limit = Image.MAX_IMAGE_PIXELS
    assert np.array_equal(pixels_of(file), np.full((313, 375, 3), 90))
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP", "AVIF"])
def test_pillows_own_limit_and_openers_play_no_part(format, monkeypatch):
    file = encoded(GRAINY, format)
    expected = pixels_of(file)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    monkeypatch.setattr(Image, "OPEN", {})
    assert np.array_equal(pixels_of(file), expected)


def test_a_file_past_a_limit_is_refused_by_its_header(tmp_path):
    jpeg, png = encoded(GRAINY, "JPEG"), encoded(GRAINY, "PNG")
    assert "500 megapixels" in refusal(jpeg.replace(b"\x08\0\x40\0\x60", b"\x08\xf0\0\xf0\0", 1))
    for size in ((40_000, 40_000), (1, 400_000_000)):
        assert "past the limit" in refusal(png_claiming(png, *size))
    progressive = encoded(GRAINY, "JPEG", progressive=True)
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    assert "500 progressive scans" in refusal(progressive[:-2] + 500 * last_scan + b"\xff\xd9")
    with (tmp_path / "film.jpg").open("wb") as sparse:
        sparse.truncate(5 * 10**9)
    assert "4 GB" in refusal(tmp_path / "film.jpg")


def test_the_identity_follows_the_content():
    assert Photo(GRAINY).identity == Photo(Image.fromarray(GRAINY)).identity
    assert Photo(GRAINY).identity != Photo(GRAINY.reshape(96, 64, 3)).identity


def test_decoding_is_saved_whole_and_an_unknown_one_is_refused():
    saved = asdict(Decoding(working_size=48))
    assert Photo(GRAINY, Decoding(**saved)).pixels.shape == (32, 48, 3)
    for setting in saved:
        with pytest.raises(InputError):
            Decoding(**saved | {setting: "other"})
