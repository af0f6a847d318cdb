"""What holds for every descriptor, and each published one against its reference."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image

import kintag
from descriptors_support import AWKWARD, IMAGES, ORDINARY, clouds, vector
from kintag.errors import InputError
from kintag.features.descriptors import DESCRIPTORS, describe
from reference import descriptors as reference

GRIDS = [name for name in DESCRIPTORS if name.startswith("grid") and name != "grid"]
each_image = pytest.mark.parametrize("image", IMAGES.values(), ids=IMAGES)


def test_lengths_and_metrics_are_as_published():
    published = {
        "cedd": (144, "tanimoto"),
        "fcth": (192, "tanimoto"),
        "fuzzy-color": (125, "l2"),
        "color-layout": (33, "l2"),
        "correlogram": (256, "js"),
        "jpeg-histogram": (192, "l1"),
        "general-layout": (18_561, "l1"),
        "gabor": (60, "l1"),
        "tamura": (18, "l1"),
        "grid": (225, "l1"),
        "cooccurrence": (525, "l1"),
    }
    images = list(ORDINARY.values())
    annotator = kintag.Annotator(list(published), "jec").fit(images, [["wide"], ["tall"]])
    lengths = [len(vector(images[0], name)) for name in published]
    assert list(zip(lengths, annotator.info()["metrics"], strict=True)) == [*published.values()]
    assert len(GRIDS) == 16
    for descriptor in DESCRIPTORS.values():
        assert kintag.Index(descriptor.metric).metric == descriptor.metric


@each_image
def test_every_vector_is_finite_and_of_its_stated_length(image):
    for name, descriptor in DESCRIPTORS.items():
        values = vector(image, [name])
        assert (values.shape, values.dtype) == ((descriptor.length,), np.float32), name
        assert np.isfinite(values).all(), name
        assert descriptor.metric.startswith("gauss") or values.min() >= 0, name


def test_any_shape_of_image_is_described():
    rng = np.random.default_rng(0)
    sides = [1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 19, 21, 39, 40, 79, 80, 81, 240, 700]
    for height, width in rng.choice(sides, (40, 2)):
        noise = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
        assert np.isfinite(describe(noise, list(DESCRIPTORS))).all(), (height, width)


def test_descriptors_named_together_equal_those_named_apart():
    image = ORDINARY["landscape"]
    apart = np.concatenate([vector(image, [name]) for name in DESCRIPTORS])
    np.testing.assert_array_equal(vector(image, list(DESCRIPTORS)), apart)


def test_memory_layout_does_not_matter():
    image = clouds(40, 90)[:, ::-2]
    expected = vector(image.copy(), ["grid"])
    np.testing.assert_array_equal(vector(image, ["grid"]), expected)
    np.testing.assert_array_equal(vector(np.asfortranarray(image), ["grid"]), expected)


@pytest.mark.parametrize(
    ("pixels", "name", "cause"),
    [
        (np.zeros((4, 4, 3), np.uint8), "sift", "unknown descriptor 'sift'; choose from .*cedd"),
        (np.zeros((0, 4, 3), np.uint8), "grid", "no pixels"),
        (np.zeros((4, 4, 4), np.uint8), "grid", "3 colour channels"),
        (np.zeros((4, 4), np.uint8), "grid", "shape"),
        (np.zeros((4, 4, 3)), "grid", "uint8"),
    ],
)
def test_bad_input_is_refused_with_its_cause(pixels, name, cause):
    with pytest.raises(InputError, match=cause):
        describe(pixels, [name])


def test_a_model_of_a_descriptor_pickles():
    images, keywords = list(ORDINARY.values()), [["wide"], ["tall"]]
    annotator = kintag.Annotator("cedd", "jec", top=1).fit(images, keywords)
    assert pickle.loads(pickle.dumps(annotator)).predict(images) == keywords


@pytest.mark.parametrize("name", ["cedd", "fcth", "fuzzy-color", "color-layout", "correlogram"])
def test_vectors_agree_with_those_of_lire(data, name):
    folder = data / "descriptor-vectors"
    errors = []
    for file, expected in json.loads((folder / "expected.json").read_text())[name].items():
        with Image.open(folder / file) as image:
            errors.append(vector(np.asarray(image.convert("RGB")), [name]) - expected)
    assert np.mean(np.equal(errors, 0)) >= 0.99
    assert np.abs(errors).max() <= 1


@pytest.mark.parametrize("name", GRIDS)
def test_grids_and_their_gaussians_match_numpy(name):
    family, _, variant = name.partition("-")
    for image in ORDINARY["landscape"], AWKWARD["tiny"], AWKWARD["white"]:
        cells = reference.grid(image, 20 if family == "grid20" else 5, variant)
        np.testing.assert_allclose(vector(image, [name]), cells.ravel(), atol=1e-6)
        if "xy" not in variant:
            fit = vector(image, [f"gauss-{name}"])
            np.testing.assert_allclose(fit, reference.gaussian(cells), rtol=1e-3, atol=1e-3)


def test_short_names_mean_the_papers_best_grid():
    image = ORDINARY["landscape"]
    short = vector(image, ["grid", "gauss-grid", "gauss-kl", "gauss-js"])
    full = vector(image, ["grid-hsv-dev-hes"] + ["gauss-grid-hsv-dev-hes"] * 3)
    np.testing.assert_array_equal(short, full)


@each_image
@pytest.mark.parametrize(("name", "side"), [("cooccurrence", 5), ("cooccurrence20", 20)])
def test_cooccurrence_matches_scikit_image(image, name, side):
    cells = vector(image, [name]).reshape(side * side, 21)
    np.testing.assert_allclose(cells, reference.cooccurrence(image, side), atol=1e-5)
    fit = reference.gaussian(cells.astype(float))
    np.testing.assert_allclose(vector(image, [f"gauss-{name}"]), fit, rtol=1e-5, atol=1e-6)


@each_image
@pytest.mark.parametrize(
    ("name", "tolerance"), [("general-layout", 0), ("tamura", 1e-6), ("gabor", 2e-5)]
)
def test_matches_its_reference(image, name, tolerance):
    expected = getattr(reference, name.replace("-", "_"))(image)
    np.testing.assert_allclose(vector(image, [name]), expected, atol=tolerance)


@each_image
def test_fuzzy_color_rounds_the_true_sums_down(image):
    remainders = reference.fuzzy_color(image) - vector(image, ["fuzzy-color"])
    assert remainders.min() > -1e-3
    assert remainders.max() < 1 + 1e-3


@each_image
def test_jpeg_histogram_matches_scipy(image):
    # Frequencies that tie, or all but tie, may rank either way in float32.
    difference = vector(image, ["jpeg-histogram"]) - reference.jpeg_histogram(image)
    assert np.abs(difference).mean() < 1e-3
