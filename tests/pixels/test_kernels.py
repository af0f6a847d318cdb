"""The core's JPEG readers against libjpeg-turbo's, and its shrinking against float64."""

import io
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from kintag._core import simd_levels
from kintag._core.photo import jpeg_decode, shrink
from kintag.errors import InputError
from kintag.pixels import Decoding, Photo
from pixels_support import difference, encoded, pixels_of, scene
from reference import pixels as reference

SCALES = (1, 2, 4, 8)
TINY = Decoding(working_size=8)


def by_pillow(file, scale):
    image = Image.open(io.BytesIO(file))
    image.draft(None, (image.width // scale, image.height // scale))
    return np.asarray(image)


def random_jpeg(seed, subsamplings, progressive=False):
    random = np.random.default_rng(seed)
    longest = 100 if progressive else 200  # Pillow fails to save more noise progressively.
    photo = scene(
        *random.integers(8, longest, 2), seed=seed, grain=random.choice([0, 10, 255, 9999])
    )
    return encoded(
        photo,
        "JPEG",
        quality=int(random.choice([3, 50, 90, 100])),
        subsampling=random.choice(subsamplings).item(),
        progressive=progressive,
        optimize=bool(random.integers(2)) and photo.size < 30_000,
        restart_marker_blocks=int(random.choice([0, 1, 7])),
    )


def test_full_size_is_libjpegs_bit_for_bit():
    for seed in range(300):
        file = random_jpeg(seed, ["4:4:4", "4:2:2", "4:2:0"])
        assert np.array_equal(jpeg_decode(file, 1), by_pillow(file, 1)), seed


@pytest.mark.parametrize("subsampling", ["4:2:2", "4:2:0"])
def test_the_smallest_jpegs_are_libjpegs_too(subsampling):
    for width, height in np.ndindex(9, 5):
        file = encoded(scene(width + 1, height + 1, grain=99), "JPEG", subsampling=subsampling)
        assert np.array_equal(pixels_of(file), by_pillow(file, 1))


def test_real_photos_are_libjpegs_too(data):
    for path in sorted((data / "corel5k" / "images").glob("*/*"))[::20]:
        assert np.array_equal(jpeg_decode(path.read_bytes(), 1), by_pillow(path.read_bytes(), 1))


def test_block_means_are_libjpegs_bit_for_bit():
    for seed in range(100):
        file = random_jpeg(seed, ["4:4:4", "4:2:2"])
        assert np.array_equal(jpeg_decode(file, 8), by_pillow(file, 8)), seed


def test_block_means_with_chroma_halved_both_ways():
    # libjpeg keeps a little more of such chroma, so only a grey photo comes out the same.
    colour = scene(803, 595, grain=20)
    grey = encoded(np.dstack([colour[..., 0]] * 3), "JPEG", subsampling="4:2:0")
    assert np.array_equal(jpeg_decode(grey, 8), by_pillow(grey, 8))
    file = encoded(colour, "JPEG", subsampling="4:2:0")
    assert difference(jpeg_decode(file, 8), by_pillow(file, 8)) < 3


def test_progressive_files_are_libjpegs_bit_for_bit_at_every_scale():
    for seed in range(200):
        file = random_jpeg(seed, ["4:4:4", "4:2:2", "4:2:0"], progressive=True)
        for scale in SCALES:
            expected = by_pillow(file, scale)
            if expected.shape[1] >= 5:  # The core leaves narrower ones to libjpeg.
                assert np.array_equal(jpeg_decode(file, scale), expected), (seed, scale)


@pytest.mark.parametrize("sampling", ["1x1", "2x1", "2x2"])
@pytest.mark.parametrize(
    "script",
    [
        "0: 0 0 0 0; 1 2: 0 0 0 0; 2: 1 63 0 0; 1: 1 63 0 0; 0: 1 8 0 0; 0: 9 63 0 0;",
        "0 1 2: 0 0 0 2; 0: 1 63 0 0; 1: 1 63 0 0; 2: 1 63 0 0; 0 1 2: 0 0 2 1; 0 1 2: 0 0 1 0;",
        "0 1 2: 0 0 0 0; 0: 1 63 0 0; 2: 1 63 0 0; 1: 1 63 0 2; 1: 1 63 2 1; 1: 9 63 1 0;"
        "1: 1 8 1 0;",
    ],
    ids=["bands", "DC last", "chroma last"],
)
def test_other_writers_progressions_are_libjpegs_too(script, sampling, need_program, tmp_path):
    (tmp_path / "scans").write_text(script)
    command = [need_program("cjpeg"), "-sample", sampling, "-scans", tmp_path / "scans"]
    file = subprocess.check_output(command, input=encoded(scene(101, 71, grain=30), "PPM"))
    for scale in SCALES:
        assert np.array_equal(jpeg_decode(file, scale), by_pillow(file, scale)), scale


def test_a_progressive_file_without_its_finer_scans_is_smoothed_as_libjpeg_does():
    file = encoded(scene(96, 64, grain=30), "JPEG", progressive=True)
    for table in list(re.finditer(rb"\xff\xc4", file))[2:]:
        coarse = file[: table.start()] + b"\xff\xd9"
        assert np.array_equal(Photo(coarse, TINY).picture, by_pillow(coarse, 8))


def test_the_core_takes_a_damaged_progressive_file_only_if_libjpeg_gives_the_same():
    random = np.random.default_rng(0)
    file = encoded(scene(96, 64, grain=10), "JPEG", progressive=True)
    taken = 0
    for at in range(file.index(b"\xff\xdb"), file.index(b"\xff\xd9")):
        for byte in (0, file[at] ^ 1 << int(random.integers(8))):
            damaged, scale = file[:at] + bytes([byte]) + file[at + 1 :], int(random.choice(SCALES))
            if (pixels := jpeg_decode(damaged, scale)) is not None:
                assert np.array_equal(pixels, by_pillow(damaged, scale)), (at, byte, scale)
                taken += 1
    assert taken > 100


def test_camera_files_take_the_fast_path_and_match_their_full_decoding(data):
    for path in (data / "camera").glob("*.jpg"):
        assert jpeg_decode(path.read_bytes(), 8) is not None
        with Image.open(path) as whole:
            assert difference(Photo(path).pixels, Photo(whole).pixels) < 1.5


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {"keep_rgb": True}), ("L", {}), ("L", {"progressive": True}), ("CMYK", {})],
)
def test_other_jpegs_are_left_to_the_general_decoder(mode, options):
    image = Image.fromarray(scene()).convert(mode)
    file = encoded(image, "JPEG", **options)
    assert jpeg_decode(file, 8) is jpeg_decode(file, 1) is None
    assert difference(Photo(file, TINY).pixels, Photo(image, TINY).pixels) < 3


def test_stray_bytes_that_viewers_pass_over():
    file = encoded(scene(), "JPEG", subsampling="4:4:4", restart_marker_blocks=3)
    padded = file.replace(b"\xff\xd1", b"\xff\xff\xd1").replace(b"\xff\xdb", b"junk\xff\xdb")
    for odd in (padded, file + b"a film follows the photo", file + bytes(512), file[:-2]):
        assert np.array_equal(Photo(odd, TINY).pixels, Photo(file, TINY).pixels)


@pytest.mark.parametrize("seed", range(20))
def test_shrinking_takes_the_mean_of_each_area(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(1, 120, 2)
    pixels = random.integers(0, 256, (height, width, 3), dtype=np.uint8)
    size = random.integers(1, [width + 1, height + 1])
    assert np.abs(shrink(pixels, *size) - reference.shrink(pixels, *size)).max() <= 0.5 + 1e-9


@pytest.mark.parametrize("size", [(0, 5), (97, 5), (5, 65)])
def test_shrinking_does_not_enlarge(size):
    with pytest.raises(InputError, match="from 1 to"):
        shrink(scene(), *size)


@pytest.mark.parametrize("level", simd_levels())
@pytest.mark.parametrize("progressive", [False, True])
def test_every_instruction_set_gives_the_same_pixels(level, progressive):
    file = encoded(scene(803, 595, grain=20), "JPEG", progressive=progressive)
    program = (
        "import sys; from kintag.pixels import Decoding, Photo; file = sys.stdin.buffer.read()\n"
        "for size in 16, 256, 999: sys.stdout.buffer.write(Photo(file, Decoding(size)).pixels)"
    )
    environment = os.environ | {"KINTAG_SIMD": level}
    output = subprocess.check_output([sys.executable, "-c", program], input=file, env=environment)
    assert output == b"".join(Photo(file, Decoding(size)).pixels for size in (16, 256, 999))
