"""Decoding and shrinking."""

import pytest

from kintag._core.photo import jpeg_block_means, shrink
from kintag.pixels import Photo
from pixels_support import encoded, scene


@pytest.mark.parametrize("size", [(192, 128), (3072, 2048)], ids=["small", "camera"])
def test_jpeg_to_pixels(benchmark, size):
    file = encoded(scene(*size, grain=12), "JPEG", quality=92)
    assert benchmark(lambda: Photo(file).pixels).shape[1] == min(size[0], 256)


def test_block_means(benchmark):
    file = encoded(scene(1600, 1200, grain=12), "JPEG", quality=92)
    assert benchmark(jpeg_block_means, file).shape == (150, 200, 3)


def test_shrink(benchmark):
    assert benchmark(shrink, scene(486, 324), 256, 171).shape == (171, 256, 3)
