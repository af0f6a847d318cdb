"""The default descriptors: their values, and what they should not notice."""

import io

import numpy as np
import pytest
from PIL import Image

from descriptors_support import IMAGES, clouds, vector
from reference.moments import moments


def default_vector(image):
    return vector(image, "default")


def recompressed(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=60)
    return Image.open(file)


@pytest.mark.parametrize("image", IMAGES.values(), ids=IMAGES)
def test_values_are_the_reference_rounded_to_bytes(image):
    expected = moments(image)
    np.testing.assert_array_equal(default_vector(image), vector(image, list(expected)))
    for name in expected:
        values = vector(image, name)
        np.testing.assert_array_equal(values, values.astype(np.uint8))
        np.testing.assert_allclose(values, expected[name], atol=0.51)


def test_a_mirrored_photo_gets_the_same_vector():
    image = clouds(128, 192)
    assert np.abs(default_vector(image) - default_vector(image[:, ::-1])).max() <= 1


@pytest.mark.parametrize(
    "change",
    [
        recompressed,
        lambda image: image.resize((image.width * 4 // 3, image.height * 4 // 3)),
        lambda image: image.resize((image.width * 2 // 3, image.height * 2 // 3)),
        lambda image: image.crop((5, 3, image.width, image.height)),
    ],
    ids=["recompressed", "enlarged", "reduced", "cropped"],
)
def test_a_changed_photo_is_still_nearest_to_its_original(data, change):
    paths = sorted((data / "corel5k" / "images" / "1000").glob("*.jpeg"))
    originals = [Image.open(io.BytesIO(path.read_bytes())).convert("RGB") for path in paths]
    stored = np.array([default_vector(image) for image in originals])
    nearest = [
        np.linalg.norm(stored - default_vector(change(it)), axis=1).argmin() for it in originals
    ]
    assert nearest == list(range(100))
