import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from drawings import draw
from kintag import MFoM, VisualTerms
from kintag._core import terms as core
from kintag.errors import ImageError, InputError
from kintag.features import blocks
from kintag.sparse import SparseRows
from reference import terms as reference

SHAPES = [(1, 1), (5, 40), (16, 16), (23, 24), (70, 101)]
PHOTOS, KEYWORDS = zip(*map(draw, range(40)), strict=True)


def noise(shape):
    return np.random.default_rng(shape).integers(256, size=(*shape, 3), dtype=np.uint8)


def count(grids, n_codes, pairs="ordered"):
    codes = np.concatenate([np.ravel(grid) for grid in grids]).astype(np.uint32)
    shapes = np.array([np.shape(grid) for grid in grids], np.uint32)
    counted = core.count_terms(codes, shapes, n_codes, pairs, 2)
    return SparseRows.from_lengths(*counted, core.vocabulary_size(n_codes, pairs))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("space", ["rgb", "lab", "yuv"])
def test_block_histograms_match_the_reference(space, shape):
    [found] = core.describe_blocks(noise(shape), [space])
    # In Lab and YUV, a value may round to the other side of a bin's edge.
    tolerance = 1e-7 if space == "rgb" else 0.013
    assert_allclose(found, reference.block_histograms(noise(shape), space), atol=tolerance)
    assert_allclose(found.sum(axis=2), 3, rtol=1e-6)


def test_a_bin_can_hold_every_pixel_of_the_largest_block():
    [found] = core.describe_blocks(np.full((23, 23, 3), (0, 100, 255), np.uint8), ["rgb"])
    assert_array_equal(found, np.eye(8)[[0, 3, 7]].reshape(1, 1, 24))


def test_block_energies_match_the_reference():
    smooth = gaussian_filter(noise((64, 96)).astype(float), (1, 2, 0))
    pixels = (128 + 4 * (smooth - 128)).clip(0, 255).astype(np.uint8)
    [found] = core.describe_blocks(pixels, ["gabor"])
    assert_allclose(found, reference.block_energies(pixels), atol=0.12)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_flat_photo_of_any_shape_has_no_texture(shape):
    rgb, gabor = core.describe_blocks(np.full((*shape, 3), 200, np.uint8), ["rgb", "gabor"])
    assert gabor.shape == (*rgb.shape[:2], 12)
    assert_allclose(gabor, 0, atol=2e-3)


def test_counts_worked_out_by_hand():
    # 0 1   Each block touches the other three. The two 1s touch each other, which is (1, 1) seen
    # 1 2   from both; each 1 touches the 0 and the 2; the 0 and the 2 meet at a corner.
    unigrams, bigrams = [1, 2, 1], [[0, 2, 1], [2, 2, 2], [1, 2, 0]]
    grids = [[[0, 1], [1, 2]], [[2]], [[0, 0, 1]]]
    assert count(grids, 3).to_dense().tolist() == [
        [*unigrams, *np.ravel(bigrams)],
        [0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [2, 1, 0, 2, 1, 0, 1, 0, 0, 0, 0, 0],
    ]
    assert count(grids, 3, "none").to_dense().tolist() == [unigrams, [0, 0, 1], [2, 1, 0]]
    assert count(grids[:1], 3, "merged").to_dense().tolist() == [[*unigrams, 0, 4, 2, 2, 4, 0]]


def test_counts_match_the_reference():
    random = np.random.default_rng(0)
    grids = [random.integers(11, size=random.integers(1, 6, size=2)) for _ in range(300)]
    counts = count(grids, 11)
    assert_array_equal(counts.to_dense(), [reference.term_counts(grid, 11) for grid in grids])
    assert counts.to_scipy().has_canonical_format


def test_weights_worked_out_by_hand():
    # In one photo of four, evenly in two, evenly in all, in none, and as 3 to 1 in two.
    dense = np.array([[5, 2, 1, 0, 3], [0, 2, 1, 0, 1], [0, 0, 1, 0, 0], [0, 0, 1, 0, 0]], "f4")
    counts = SparseRows.from_dense(dense)
    uneven = 1 - (0.75 * np.log(4 / 3) + 0.25 * np.log(4)) / np.log(4)
    weights = core.entropy_weights(counts, counts.data)
    assert_allclose(weights, [1, 0.5, 0, 0, uneven], rtol=1e-6)

    published, roots = (
        counts.with_data(core.weigh_terms(counts, counts.data, weights, unit_roots)).to_dense()
        for unit_roots in (False, True)
    )
    first = np.array([5, 1, 0, 0, 3 * uneven])
    assert_allclose(published[0], first / 11, rtol=1e-6)
    assert_allclose(roots[0], np.sqrt(first / first.sum()), rtol=1e-6)
    assert not roots[2].any()


def test_merging_mirrored_bigrams_keeps_every_dot_product():
    grids = np.random.default_rng(0).integers(9, size=(20, 4, 5))
    products = []
    for counts in (count(grids, 9, "ordered"), count(grids, 9, "merged")):
        weights = core.entropy_weights(counts, counts.data)
        rows = counts.with_data(core.weigh_terms(counts, counts.data, weights, True)).to_dense()
        products.append(rows @ rows.T)
    assert_allclose(*products, atol=1e-6)


@pytest.mark.parametrize(("codes", "shapes"), [([3], [[1, 1]]), ([0], [[1, 2]]), ([], [[1, 0]])])
def test_the_core_refuses_codes_that_do_not_fit(codes, shapes):
    with pytest.raises(InputError):
        core.count_terms(np.array(codes, "u4"), np.array(shapes, "u4"), 3, "ordered", 1)


def test_rows_match_the_reference_with_weights_from_the_training_photos_alone():
    training, new = PHOTOS[:6], [*PHOTOS[6:9], noise((3, 3))]
    model = VisualTerms(n_codes=12, normalize=False).fit(training)

    def counts(photos):
        for photo in photos:
            vectors = reference.block_histograms(np.asarray(photo), "rgb")
            distances = reference.squared_distances(vectors.reshape(-1, 24), model.codebook_)
            yield reference.term_counts(distances.argmin(axis=1).reshape(vectors.shape[:2]), 12)

    weights = reference.entropy_weights(np.array([*counts(training)]))
    rows = model.transform(new)
    expected = reference.published_rows(np.array([*counts(new)]), weights)
    assert_allclose(rows.toarray(), expected, atol=1e-7)
    assert (rows.format, rows.nnz) == ("csr", np.count_nonzero(expected > 1e-10))


@pytest.mark.parametrize("feature", ["rgb", "lab", "yuv", "gabor"])
def test_threads_and_batches_change_no_bit(feature):
    photos = [*PHOTOS[:8], *map(noise, SHAPES)]
    rows = VisualTerms(feature, threads=1).fit_transform(iter(photos)).toarray()
    model = pickle.loads(pickle.dumps(VisualTerms(feature, threads=3).fit(photos)))
    assert rows.shape == (13, 16_512)
    assert_allclose(np.linalg.norm(rows, axis=1), 1, rtol=1e-5)
    assert_array_equal(model.transform(photos).toarray(), rows)
    assert_array_equal(model.transform(photos[3:4]).toarray(), rows[3:4])
    assert model.transform([]).shape == (0, 16_512)


def test_a_collection_too_large_to_keep_gives_the_same_rows(monkeypatch):
    model = VisualTerms(n_codes=2, bigrams=False)
    expected = model.fit_transform(PHOTOS).toarray()
    monkeypatch.setattr(blocks, "MAX_BYTES_KEPT", 50_000)
    assert_array_equal(clone(model).fit_transform(PHOTOS).toarray(), expected)

    described = ([np.full((8, 12, 24), at, "f4")] for at in range(40))
    sample = blocks.BlockSample.of(described, 5, seed=0)
    assert sample.all_blocks is None
    assert_array_equal(sample.points[0][:, 0], np.arange(40).repeat(5))


def test_it_feeds_mfom_in_a_pipeline():
    # scikit-learn's own checks feed matrices, and so cannot apply to a transformer of photos.
    skies = [words[0] for words in KEYWORDS]
    pipeline = make_pipeline(VisualTerms(), MFoM())
    search = GridSearchCV(pipeline, {"visualterms__n_codes": [2, 32]}, cv=2).fit(PHOTOS, skies)
    assert search.best_params_ == {"visualterms__n_codes": 32}
    assert search.best_score_ > 0.8


@pytest.mark.parametrize(
    ("settings", "photos", "error", "message"),
    [
        ({"block_feature": "hsv"}, PHOTOS, InputError, "choose from rgb, lab, yuv, gabor"),
        ({"n_codes": 5000}, PHOTOS, InputError, "4096 with bigrams"),
        ({"n_codes": 10**30}, PHOTOS, InputError, "n_codes must be"),
        ({}, [], InputError, "no images"),
        ({}, "a.jpg", InputError, "several images"),
        ({}, [b"not a photo"], ImageError, None),
    ],
)
def test_mistakes_are_named(settings, photos, error, message):
    with pytest.raises(error, match=message):
        VisualTerms(**settings).fit(photos)
