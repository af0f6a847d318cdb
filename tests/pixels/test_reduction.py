"""However a large image is read, it gives what Pillow's `reduce` makes of the upright image."""

import io
import subprocess
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from kintag.pixels import Decoding, Photo
from pixels_support import STORED_AS, encoded, exif_with, pixels_of, png_chunk, refusal, scene

# No factor divides either side, and there are more rows than fit in one band.
UPRIGHT = scene(603, 389, grain=60)
ALPHA = scene(603, 389, seed=1, grain=200)[..., :1]
ON_WHITE = {
    factor: Decoding(working_size=389 // factor, background="white") for factor in (1, 2, 16)
}


def plainly_reduced(image, factor):
    """Pillow's own steps, each on the whole image."""
    image = image.convert("RGBA" if image.has_transparency_data else "RGB").reduce(factor)
    if image.mode == "RGB":
        return image
    canvas = Image.new("RGB", image.size, "white")
    canvas.paste(image.convert("RGB"), mask=image.getchannel("A"))
    return canvas


def assert_reduced_like(source, upright):
    for factor, decoding in ON_WHITE.items():
        expected = plainly_reduced(upright, factor)
        assert np.array_equal(Photo(source, decoding).picture, expected), factor


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_reducing_comes_out_as_if_after_turning_upright(mode, orientation, tmp_path):
    upright = Image.fromarray(np.dstack([UPRIGHT, ALPHA])).convert(mode)
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(upright)))
    stored.info["exif"] = exif = exif_with(orientation)
    stored.save(tmp_path / "a.tif", exif=exif)
    png = encoded(stored, "PNG", exif=exif, compress_level=0)
    for source in (stored, png, tmp_path / "a.tif", (tmp_path / "a.tif").read_bytes()):
        assert_reduced_like(source, upright)


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("BMP", "RGB", {}),
        ("BMP", "L", {}),
        ("BMP", "RGBA", {}),
        ("GIF", "P", {"transparency": 40}),
        ("PNG", "P", {}),
        ("PNG", "P", {"bits": 4}),
        ("PNG", "P", {"transparency": 40}),
        ("PNG", "L", {"transparency": 100}),
        ("PNG", "1", {}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("WEBP", "RGB", {"method": 0}),
        ("WEBP", "RGBA", {"method": 0}),
        ("AVIF", "RGBA", {"speed": 10}),
    ],
)
def test_each_format_gives_pillows_pixels(format, mode, options):
    image = Image.fromarray(np.dstack([UPRIGHT, ALPHA]) if mode == "RGBA" else UPRIGHT)
    file = encoded(image.convert(mode), format, **options)
    assert_reduced_like(file, Image.open(io.BytesIO(file)))


@pytest.mark.parametrize(
    "options", [{"rowsperstrip": 7}, {"byteorder": ">"}, {"tile": (64, 64)}, {"bigtiff": True}]
)
def test_a_16_bit_tiff_gives_its_high_bytes(options, need_module, tmp_path):
    samples = UPRIGHT.astype(np.uint16) << 8 | ALPHA
    need_module("tifffile").imwrite(tmp_path / "a.tif", samples, **options)
    assert_reduced_like(tmp_path / "a.tif", Image.fromarray(UPRIGHT))


@pytest.mark.parametrize("kind", ["PNG48", "PNG64"])
@pytest.mark.parametrize("interlace", ["None", "PNG"])
def test_a_16_bit_png_gives_pillows_pixels(kind, interlace, need_program):
    command = [need_program("convert"), "-", "-gamma", "1.1", "-interlace", interlace]
    source = encoded(np.dstack([UPRIGHT, ALPHA]), "PNG", compress_level=0)
    file = subprocess.check_output([*command, "-quality", "10", f"{kind}:-"], input=source)
    assert_reduced_like(file, Image.open(io.BytesIO(file)))


@pytest.mark.parametrize(
    "array",
    [UPRIGHT[..., ::-1], UPRIGHT[::-1], UPRIGHT[:, ::-1], UPRIGHT[:, 5:], UPRIGHT.copy("F")],
    ids=["BGR", "flipped", "mirrored", "cropped", "Fortran"],
)
def test_an_array_may_have_any_layout(array):
    assert_reduced_like(array, Image.fromarray(array))


def test_an_uncompressed_tiff_is_never_all_in_memory(tmp_path):
    path = tmp_path / "scan.tif"
    Image.new("RGB", (2048, 2048), (10, 20, 30)).save(path)
    tracemalloc.start()
    pixels = pixels_of(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (pixels == (10, 20, 30)).all()
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize("name", ["a.tif", "a.bmp"])
def test_an_uncompressed_file_that_lacks_its_last_pixels_is_refused(name, tmp_path):
    Image.fromarray(UPRIGHT).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    assert "cut short" in refusal(tmp_path / name)


def test_a_png_whose_rows_fail_their_own_checksum_is_refused():
    file = encoded(scene(), "PNG", compress_level=0)
    start = file.index(b"IDAT") + 4
    rows = bytearray(file[start:-16])
    rows[100] ^= 1
    assert "damaged" in refusal(file[: start - 8] + png_chunk(b"IDAT", bytes(rows)) + file[-12:])
