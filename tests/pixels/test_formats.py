"""Every kind of photo gives the pixels that a viewer shows."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

import kintag
from kintag.errors import ImageError
from kintag.pixels import Decoding, Photo
from pixels_support import (
    STORED_AS,
    difference,
    encoded,
    exif_with,
    linear_profile,
    picture_of,
    pixels_of,
    scene,
)
from reference.pixels import shrink

UPRIGHT = scene()
ON_WHITE = Decoding(background="white")  # As in older models. No option asks for it.
FAITHFUL = {
    "JPEG": ({"quality": 98, "subsampling": 0}, 1.5),
    "PNG": ({}, 0),
    "TIFF": ({}, 0),
    "WEBP": ({"lossless": True}, 0),
    "AVIF": ({"quality": 100, "subsampling": "4:4:4", "speed": 10}, 1.5),
    "HEIC": ({"quality": 95, "chroma": 444}, 1.5),
}


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("format", FAITHFUL)
def test_every_orientation_comes_out_upright(format, orientation, need_module):
    options, tolerance = FAITHFUL[format]
    if format == "HEIC":
        need_module("pillow_heif")
    file = encoded(STORED_AS[orientation](UPRIGHT), format, exif=exif_with(orientation), **options)
    if format in ("HEIC", "AVIF") and orientation > 1:
        assert b"irot" in file or b"imir" in file
    assert difference(pixels_of(file), UPRIGHT) <= tolerance
    if format != "HEIC":
        assert np.array_equal(pixels_of(Image.open(io.BytesIO(file))), pixels_of(file))


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_large_photo_gives_the_same_pixels_in_every_orientation(orientation):
    upright = scene(771, 523, grain=40)
    stored = STORED_AS[orientation](upright)
    file = encoded(stored, "TIFF", exif=exif_with(orientation), compression="packbits")
    assert np.array_equal(pixels_of(file), pixels_of(upright))


def test_avif_with_its_own_turn_and_the_same_in_exif_is_turned_once(need_program, tmp_path):
    path = tmp_path / "a.avif"
    path.write_bytes(encoded(STORED_AS[6](UPRIGHT), "AVIF", exif=exif_with(6), quality=100))
    subprocess.run([need_program("exiftool"), "-q", "-n", "-EXIF:Orientation=6", path], check=True)
    assert difference(pixels_of(path), UPRIGHT) < 3


def test_real_heic_files_are_upright_with_both_turns_or_with_exif_alone(data, need_module):
    need_module("pillow_heif")
    for name in ("pillow-heif/heif_other/arrow.heic", "photoprism/iphone_7.heic"):
        picture = picture_of(data / "formats" / name)
        assert picture.width / picture.height == pytest.approx(3 / 4, abs=0.01)


def test_orientation_outside_the_usual_exif_block():
    stored, xmp = STORED_AS[6](UPRIGHT), b'<x tiff:Orientation="6"/>'
    text = PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", f"\nexif\n  32\n{exif_with(6).hex()}\n")
    assert np.array_equal(pixels_of(encoded(stored, "PNG", pnginfo=text)), UPRIGHT)
    assert pixels_of(encoded(stored, "JPEG", xmp=xmp)).shape == UPRIGHT.shape
    assert pixels_of(encoded(stored, "JPEG", xmp=xmp, exif=exif_with(1))).shape == stored.shape


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "exif", [exif_with(6)[:17], exif_with(0), b"Exif\0\0II*\0\xff\xff\xff\x7f"]
)
def test_damaged_exif_is_skipped(exif):
    assert pixels_of(encoded(UPRIGHT, "JPEG", exif=exif)).shape == UPRIGHT.shape


RAMP = np.tile(np.arange(256), (4, 1))


@pytest.mark.parametrize(
    "file",
    [
        encoded((257 * RAMP).astype("<u2"), "PNG"),
        encoded((257 * RAMP).astype("<u2"), "TIFF", compression="tiff_adobe_deflate"),
        encoded((257 * RAMP).astype(">u2"), "TIFF"),
        encoded((257 * RAMP).astype("i4"), "TIFF"),
        encoded((RAMP / 255).astype("f4"), "TIFF"),
        Image.fromarray(RAMP.astype("u1")).convert("F"),
        Image.fromarray(RAMP.astype("u1")).convert("I"),
    ],
    ids=["png", "tiff", "big-endian", "32-bit", "float", "mode F", "mode I"],
)
def test_a_deep_grey_ramp_keeps_its_levels(file):
    assert np.array_equal(pixels_of(file), np.dstack([RAMP] * 3))


def test_a_16_bit_scan_in_which_zero_is_white(need_module):
    file = io.BytesIO()
    levels = (257 * RAMP).astype("u2")
    need_module("tifffile").imwrite(file, levels, photometric="miniswhite")
    assert np.array_equal(pixels_of(file.getvalue())[..., 0], 255 - RAMP)


@pytest.mark.parametrize(
    ("mode", "format", "tolerance"),
    [("CMYK", "JPEG", 3), ("CMYK", "TIFF", 0), ("LAB", "TIFF", 2), ("P", "GIF", 16)],
)
def test_other_colour_modes(mode, format, tolerance):
    file = encoded(Image.fromarray(UPRIGHT).convert(mode), format)
    assert difference(pixels_of(file), UPRIGHT) <= tolerance


def test_white_shows_through_whatever_is_transparent():
    rgba = np.array([[[0, 0, 0, 0], [0, 0, 0, 255], [200, 0, 0, 128]]], np.uint8)
    palette = Image.fromarray(np.array([[0, 1, 2]], np.uint8)).convert("P")
    palette.putpalette(rgba[..., :3].tobytes())
    for image in (rgba, encoded(rgba, "PNG"), encoded(palette, "PNG", transparency=b"\0\xff\x80")):
        assert pixels_of(image).tolist() == [[[255, 255, 255], [0, 0, 0], [227, 127, 127]]]
    keyed = encoded(np.array([[7, 8]], np.uint16), "PNG", transparency=7)
    assert pixels_of(keyed)[0, :, 0].tolist() == [255, 0]


def drawing(*levels):
    """A stripe of each grey, on a transparent page."""
    grey = np.zeros((32, 32, 2), np.uint8)
    grey[8:24, 8:24] = [[level, 255] for level in np.repeat(levels, 16 // len(levels))]
    return Image.fromarray(grey)


@pytest.mark.parametrize(
    ("levels", "background"),
    [([0], 255), ([255], 0), ([235], 0), ([255, 0], 128), ([255, *[90] * 7], 255)],
    ids=["black", "white", "pale", "black and white", "a highlight"],
)
@pytest.mark.parametrize(
    ("mode", "format"), [("LA", "PNG"), ("RGBA", "PNG"), ("RGBA", "TIFF"), ("RGBA", "GIF")]
)
def test_a_drawing_gets_a_background_that_shows_it(levels, background, mode, format):
    file = encoded(drawing(*levels).convert(mode), format)
    pixels = pixels_of(file)
    assert pixels[0, 0].tolist() == [background] * 3
    assert pixels[8, 8].tolist() == [levels[0]] * 3
    assert Photo(file, ON_WHITE).pixels[0, 0].tolist() == [255] * 3


def test_new_models_see_a_white_drawing_and_stored_ones_keep_their_answers():
    white, blank = drawing(255), Image.new("LA", (32, 32))
    assert not np.array_equal(*kintag.extract([white, blank]))
    for version in ("format-1", "format-2"):
        stored = kintag.Annotator.load(
            Path(__file__).parents[1] / "models" / version / "auto.kintag"
        )
        assert np.array_equal(*stored.predict_proba([white, blank]))


@pytest.mark.parametrize("format", ["WEBP", "AVIF", "HEIC"])
def test_alpha_in_the_lossy_formats(format, need_module):
    need_module("pillow_heif")
    rgba = np.dstack([UPRIGHT, np.full(UPRIGHT.shape[:2], 51, np.uint8)])
    assert difference(pixels_of(encoded(rgba, format, quality=90)), 204 + UPRIGHT / 5) < 1.5


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize(("mode", "space"), [("RGB", "RGB"), ("L", "GRAY")])
def test_an_embedded_profile_is_applied(format, mode, space):
    # A fifth of white's light is level 124 in sRGB. The padding splits a JPEG's profile in parts.
    profile = linear_profile(space) + bytes(70_000)
    file = encoded(Image.new("L", (16, 16), 51).convert(mode), format, icc_profile=profile)
    assert np.abs(pixels_of(file) - 124.0).max() <= 1


@pytest.mark.parametrize(
    "profile",
    [
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        linear_profile("GRAY"),
        b"?",
    ],
    ids=["srgb", "of another mode", "damaged"],
)
def test_profiles_that_change_nothing(profile):
    assert np.array_equal(pixels_of(encoded(UPRIGHT, "PNG", icc_profile=profile)), UPRIGHT)


def camera_raw(tifffile, *, preview):
    """A DNG of a red subject, taken with the camera on its side."""
    mosaic = np.tile(np.array([[40000, 4000], [4000, 4000]], np.uint16), (200, 300))
    identity = [part for value in np.eye(3).ravel() for part in (int(value), 1)]
    camera = [(271, "s", 0, "Maker"), (272, "s", 0, "Model"), (274, "H", 1, 6)]
    dng = [(50706, "B", 4, (1, 4, 0, 0)), (50721, "2i", 9, identity), (50728, "2I", 3, (1,) * 6)]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(preview, subfiletype=1, subifds=1, extratags=camera + dng)
        writer.write(mosaic, photometric="cfa", extratags=pattern)
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:  # tifffile cannot compress JPEG on its own.
        page, jpeg = tiff.pages[0], encoded(preview, "JPEG", quality=98)
        page.tags["Compression"].overwrite(7)
        page.tags["StripByteCounts"].overwrite(len(jpeg))
        file.seek(page.dataoffsets[0])
        file.write(jpeg)
    return file.getvalue()


def test_camera_raw_gives_its_preview_or_else_its_sensor(need_module):
    need_module("rawpy")
    tifffile, upright = need_module("tifffile"), scene(320, 480)
    with_preview = pixels_of(camera_raw(tifffile, preview=STORED_AS[6](upright)))
    assert difference(with_preview, upright) < 2
    developed = pixels_of(camera_raw(tifffile, preview=UPRIGHT))
    assert developed.shape[0] / developed.shape[1] == 3 / 2
    red, green, blue = developed.mean(axis=(0, 1))
    assert red > 2 * max(green, blue)


@pytest.mark.parametrize(
    ("name", "content", "module", "extra"),
    [
        ("a.heic", b"\0\0\0\x18ftypheic" + bytes(40), "pillow_heif", "heic"),
        ("a.CR3", b"\0\0\0\x18ftypcrx " + bytes(40), "rawpy", "raw"),
        ("a.NEF", encoded(UPRIGHT, "TIFF"), "rawpy", "raw"),
    ],
    ids=["heic", "cr3", "nef"],
)
def test_a_missing_extra_is_named(name, content, module, extra, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ImageError, match=rf"{name}: .*kintag\[{extra}\]"):
        pixels_of(tmp_path / name)


# ImageMagick 6 leaves out the turn of these, and the alpha channel of any HEIF file.
BEYOND_IMAGEMAGICK = ["iphone_7.heic", "exif2c08.png", "xmp_tags_orientation.avif", "*A_*.heif"]


@pytest.mark.filterwarnings("error")
def test_the_format_samples_match_imagemagick(data, need_program, need_module, tmp_path, capfd):
    need_module("pillow_heif")
    # Other programs are called convert too.
    convert = Path(need_program("mogrify")).with_name("convert")
    srgb = tmp_path / "srgb.icc"
    srgb.write_bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    samples = list(kintag.find_photos([data / "formats"]))
    assert len(samples) > 250
    far = {}
    for path in (path for path in samples if not any(map(path.match, BEYOND_IMAGEMAGICK))):
        without_gamma = ["-set", "colorspace", "sRGB"] * (path.parent.name == "pngsuite")
        shown = ["-auto-orient", "-profile", srgb, "-background", "white", "-alpha", "remove"]
        command = [convert, f"{path}[0]", *without_gamma, *shown, "-depth", "8", "ppm:-"]
        ppm = subprocess.run(command, capture_output=True, check=True).stdout
        pixels = Photo(path, ON_WHITE).pixels
        theirs = shrink(np.asarray(Image.open(io.BytesIO(ppm))), *pixels.shape[1::-1])
        if (mean := difference(pixels, theirs)) > 2:
            far[path.name] = mean
    assert not far
    assert capfd.readouterr() == ("", "")
