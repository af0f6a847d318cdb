"""Seeded images for the descriptors' tests. None is larger than the working size."""

import numpy as np
from scipy import ndimage

import kintag


def vector(image, features):
    return kintag.extract([image], features)[0]


def clouds(height, width, seed=0):
    """Colourful, with detail at several scales and some sharp edges."""
    rng = np.random.default_rng(seed)
    image = sum(
        ndimage.gaussian_filter(rng.normal(size=(height, width, 3)), (sigma, sigma, 0)) * sigma
        for sigma in (0.7, 2, 6)
    )
    image[height // 3 :, : width // 2] += rng.normal(size=3)
    return (128 + 90 * image).clip(0, 255).astype(np.uint8)


def flat(height, width, color):
    return np.full((height, width, 3), color, np.uint8)


def chequers(height, width, side):
    y, x = np.mgrid[:height, :width] // side
    return np.dstack([(x + y) % 2 * 255] * 3).astype(np.uint8)


ORDINARY = {"landscape": clouds(67, 101), "portrait": clouds(256, 171, seed=1)}
AWKWARD = {
    "one pixel": flat(1, 1, (200, 30, 90)),
    "black": flat(40, 40, 0),
    "white": flat(33, 48, 255),
    "one row": clouds(1, 256),
    "one column": clouds(256, 1),
    "thin": clouds(3, 250),
    "tiny": clouds(7, 5),
    "chequers": chequers(44, 60, side=3),
}
IMAGES = ORDINARY | AWKWARD
