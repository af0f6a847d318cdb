"""Small photos and files, made on the spot."""

import io
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import kintag
from kintag.errors import ImageError

# For each EXIF orientation, how an upright array is stored.
STORED_AS = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: lambda upright: upright.swapaxes(0, 1),
    6: np.rot90,
    7: lambda upright: np.rot90(upright, 2).swapaxes(0, 1),
    8: lambda upright: np.rot90(upright, -1),
}


def scene(width=96, height=64, *, seed=0, grain=0):
    """Smooth colours that no turn or flip leaves alike, with optional noise."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(30, 226, (4, 6, 3), dtype=np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    noise = random.integers(-grain, grain + 1, smooth.shape, dtype=np.int16)
    return (smooth + noise).clip(0, 255).astype(np.uint8)


def encoded(image, format, **options):
    file = io.BytesIO()
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image)
    if format == "HEIC":
        import pillow_heif

        pillow_heif.from_bytes(image.mode, image.size, image.tobytes()).save(file, **options)
    else:
        image.save(file, format, **options)
    return file.getvalue()


def picture_of(image):
    """The upright RGB image that a feature function is given for a photo."""
    given = []

    def keep(images):
        given.extend(images)
        return [[0]]

    kintag.extract([image], keep, threads=1)
    return given[0]


def pixels_of(image):
    return np.asarray(picture_of(image))


def refusal(image):
    """Why a photo is refused: one line of words, with a remedy after the cause."""
    with pytest.raises(ImageError) as raised:
        pixels_of(image)
    message = str(raised.value)
    assert re.search(r": .*(; |expected )[a-z]", message)
    assert not re.search(r"\n|b'|Errno|Error|error -?\d", message)
    return message


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_claiming(file, width, height):
    header = png_chunk(b"IHDR", struct.pack(">II", width, height) + file[24:29])
    return file[:8] + header + file[33:]


def exif_with(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif.tobytes()


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


def linear_profile(space):
    """An ICC profile with sRGB's primaries, or grey, whose levels are proportional to light."""

    def xyz(*values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(65536 * value) for value in values))

    line, white = b"curv" + bytes(8), xyz(0.9642, 1, 0.8249)
    tags = {b"wtpt": white, b"kTRC": line}
    if space == "RGB":
        tags = {b"wtpt": white, b"rTRC": line, b"gTRC": line, b"bTRC": line}
        tags[b"rXYZ"] = xyz(0.4361, 0.2225, 0.0139)
        tags[b"gXYZ"] = xyz(0.3851, 0.7169, 0.0971)
        tags[b"bXYZ"] = xyz(0.1431, 0.0606, 0.7141)
    table, body = struct.pack(">I", len(tags)), b""
    for name, value in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(body), len(value))
        body += value
    size = 128 + len(table) + len(body)
    kinds = b"mntr" + space.ljust(4).encode() + b"XYZ "
    header = struct.pack(">I4xI12s12x4s28x12s48x", size, 0x02100000, kinds, b"acsp", white[8:])
    return header + table + body
