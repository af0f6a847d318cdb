"""Decoding, reducing and shrinking."""

import pytest

from kintag._core.photo import jpeg_decode, reduce, shrink
from kintag.pixels import Photo
from pixels_support import encoded, scene


@pytest.mark.parametrize("size", [(192, 128), (3072, 2048)], ids=["small", "camera"])
def test_jpeg_to_pixels(benchmark, size):
    file = encoded(scene(*size, grain=12), "JPEG", quality=92)
    assert benchmark(lambda: Photo(file).pixels).shape[1] == min(size[0], 256)


@pytest.mark.parametrize("progressive", [False, True], ids=["baseline", "progressive"])
def test_jpeg_at_an_eighth(benchmark, progressive):
    file = encoded(scene(1600, 1200, grain=12), "JPEG", quality=92, progressive=progressive)
    assert benchmark(jpeg_decode, file, 8).shape == (150, 200, 3)


def test_reduce(benchmark):
    assert benchmark(reduce, scene(1600, 1200), 4, False, False, False).shape == (300, 400, 3)


def test_shrink(benchmark):
    assert benchmark(shrink, scene(486, 324), 256, 171).shape == (171, 256, 3)
