"""Regions: their codes, their scores, and their way from a network through the cache."""

import pickle

import numpy as np
import pytest
from PIL import Image

import kintag
from encoders_support import DEVIATION, MEAN, save_network, unload_networks
from kintag.errors import InputError
from kintag.features.base import Runtime
from kintag.features.cache import FeatureCache, key_of
from kintag.features.encoders import Checkpoint, Encoder, encoder
from kintag.features.encoders.outputs import EncodedPhoto
from kintag.features.extraction import Extractor
from kintag.features.regions import Directions, Regions
from kintag.features.spaces import as_spaces
from kintag.pixels import Decoding, Photo
from pixels_support import scene
from reference import regions as reference

PHOTOS = [scene(seed=seed) for seed in range(4)]


def draw(columns, photos=5, words=9):
    """Regions that have much in common and a few large columns, and directions near some."""
    random = np.random.default_rng(columns)
    vectors = random.normal(size=(photos, 49, columns)) + random.normal(size=(photos, 1, columns))
    vectors[..., :2] *= 4
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    directions = random.normal(size=(words, columns)) * 30 / columns**0.5
    directions[:3] += 30 * vectors[0, [0, 20, 48]]
    return vectors.astype(np.float32), directions.astype(np.float32)


@pytest.mark.parametrize("columns", [16, 100, 768, 1024, 1152, 1600])
def test_margins_are_those_of_the_decoded_records(columns):
    vectors, directions = draw(columns)
    regions = Regions.encode(vectors)
    found = regions.margins(Directions(directions))
    assert (found.dtype, found.shape) == (np.float32, (5, 7, 7, 9))
    expected = reference.margins(regions.codes, directions)
    np.testing.assert_allclose(found.reshape(5, 49, 9), expected, atol=2e-3)


@pytest.mark.parametrize(("columns", "most_error"), [(768, 0.28), (1024, 0.42)])
def test_codes_keep_the_vectors_without_shrinking_them(columns, most_error):
    vectors, _ = draw(columns, photos=1)
    decoded = reference.decoded(Regions.encode(7 * vectors).codes[0], columns)
    expected = reference.rotated(vectors[0])
    assert np.linalg.norm(decoded - expected, axis=1).mean() < most_error
    assert np.sum(decoded * expected, axis=1).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("competing", [0, 0.5, 1])
def test_best_matches_the_reference(competing):
    vectors, directions = draw(128, words=400)
    regions, prepared = Regions.encode(vectors), Directions(3 * directions)
    competes = np.random.default_rng(0).random(400) < competing
    expected = reference.best(regions.margins(prepared).reshape(5, 49, -1), competes, 2.0)
    for found, values in zip(regions.best(prepared, competes, 2.0, 2), expected, strict=True):
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, values, atol=3e-5)


def test_no_bit_depends_on_other_photos_other_words_or_threads():
    vectors, directions = draw(768, words=200)
    regions, competes = Regions.encode(vectors), np.arange(200) % 3 > 0
    together = regions.best(pickle.loads(pickle.dumps(Directions(directions))), competes, 2.0, 3)
    rivals = regions.rivals(Directions(directions[competes]), 2.0, 1)
    assert np.array_equal(rivals, together.rivals)
    for word in (0, 1, 199):
        one = Directions(directions[[word]])
        alone = regions.take([3, 1]).best(one, competes[[word]], 2.0, 1, rivals[[3, 1]])
        assert np.array_equal(alone.margins[:, 0], together.margins[[3, 1], word])
        assert np.array_equal(alone.shares[:, 0], together.shares[[3, 1], word])


def test_blank_records_and_no_photos_or_words():
    vectors, directions = draw(64, photos=2)
    regions = Regions.concatenate([Regions.blank(1, 64), Regions.encode(vectors)])
    assert regions.present.tolist() == [False, True, True]
    assert not regions.margins(Directions(directions))[0].any()
    no_photos = regions.take(slice(0)).best(Directions(directions), np.ones(9, bool), 2.0, 1)
    assert [each.shape for each in no_photos] == [(0, 9), (0, 9), (0, 49)]
    no_words = regions.best(Directions(directions[:0]), np.ones(0, bool), 2.0, 1)
    assert no_words.shares.shape == (3, 0)
    assert np.array_equal(no_words.rivals, np.full((3, 49), 2.0))


def test_what_does_not_fit_is_refused():
    vectors, directions = draw(768)
    regions, prepared, competes = Regions.encode(vectors), Directions(directions), np.ones(9, bool)
    for call, cause in [
        (lambda: Regions(regions.codes[:, 1:], 768), "take 10088 bytes"),
        (lambda: Regions.encode(vectors[:, 1:]), "expected 49 regions"),
        (lambda: Regions.concatenate([regions, Regions.blank(1, 1024)]), "one number of columns"),
        (lambda: Regions.blank(1, 1024).margins(prepared), "of 1024 columns, got 768"),
        (lambda: Directions(directions * np.nan), "not finite"),
        (lambda: regions.best(prepared, competes[1:], 2.0, 1), "expected 9 flags"),
        (lambda: regions.best(prepared, competes, 2.0, 1, np.zeros((4, 49))), "245 rivals"),
        (lambda: regions.rivals(prepared, -np.inf, 1), "floor must be finite"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


@pytest.mark.parametrize("columns", [768, 1024])
def test_a_photo_takes_under_16_kb_and_the_cache_holds_200_000(columns, tmp_path, monkeypatch):
    monkeypatch.delenv("KINTAG_CACHE_MB", raising=False)
    cache = FeatureCache.in_folder(tmp_path)
    entry = EncodedPhoto(np.ones(columns, np.float32), Regions.blank(1, columns)).to_bytes()
    for batch in range(25):
        notes = {key_of(batch, at, "note"): (encoder.NOTES, bytes(32)) for at in range(8)}
        cache.keep(notes | {key_of(batch, at): ("siglip2-large", entry) for at in range(8)})
    assert cache.size() / 200 < 16_000 <= cache.size_limit / 200_000


@pytest.fixture
def siglip(need_module, tmp_path, monkeypatch):
    """A network in transformers, which is saved in the folder `siglip`."""
    need_module("transformers")
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    unload_networks()
    return save_network(tmp_path / "siglip", "siglip")


def finished(features, images=PHOTOS, *, widths=None, cache=False):
    extractor = Extractor.of(as_spaces(features), Runtime(device="cpu", cache=cache))
    extractor.widths = widths
    prepared = [extractor.prepare(Photo(image, Decoding())) for image in images]
    return extractor.finish_with_regions(prepared)


def codes_of(photos):
    [block] = photos.regions.compacted().blocks
    return block.regions.codes


def test_a_region_is_the_pooling_head_on_its_own_tokens(siglip, need_module):
    torch = need_module("torch")
    image = np.array(Image.fromarray(PHOTOS[0]).resize((112, 112)))
    inputs = torch.tensor(((image / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None]).float()
    tokens = siglip.vision_model(inputs, interpolate_pos_encoding=True).last_hidden_state
    windows = tokens.reshape(7, 2, 7, 2, 16).transpose(1, 2).reshape(49, 4, 16)
    expected = siglip.vision_model.head(windows).detach().numpy()
    [found] = (
        Encoder.named("hf:siglip@112", Runtime(device="cpu"))._loaded_network()([image]).regions
    )
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)


def test_the_first_siglip_gives_the_regions_and_a_ready_row_has_none(siglip, tmp_path):
    save_network(tmp_path / "dinov2")
    assert not finished("hf:dinov2,cedd").regions.has_any
    features, widths = "cedd,hf:dinov2,hf:siglip@48,hf:siglip", (144, 16, 16, 16)
    photos = pickle.loads(pickle.dumps(finished(features)))
    rows = photos.rows
    assert np.array_equal(rows, kintag.extract(PHOTOS, features, device="cpu"))
    assert np.array_equal(codes_of(photos), codes_of(finished("hf:siglip@48")))

    mixed = finished(features, [rows[0], PHOTOS[1], rows[2]], widths=widths)
    assert np.array_equal(mixed.rows, rows[:3])
    assert mixed.regions.present.tolist() == [False, True, False]
    assert np.array_equal(codes_of(mixed), codes_of(photos)[1:2])
    assert finished(features, rows, widths=widths).regions.present.tolist() == 4 * [False]


def test_the_cache_gives_the_same_bits_and_no_entry_without_regions(siglip, monkeypatch):
    expected = finished("hf:siglip")
    with monkeypatch.context() as without_regions:
        without_regions.setattr(Checkpoint, "has_regions", False)
        without_regions.setattr(EncodedPhoto, "to_bytes", lambda photo: photo.vector.tobytes())
        assert not finished("hf:siglip", cache=True).regions.has_any
    for _ in range(2):
        found = finished("hf:siglip", cache=True)
        assert np.array_equal(found.rows, expected.rows)
        assert np.array_equal(codes_of(found), codes_of(expected))
        monkeypatch.setattr(encoder, "_network", None)  # The second pass runs no network.
