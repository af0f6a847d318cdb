"""The core's transformers against those of transformers, on tiny random checkpoints."""

import json
import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from PIL import Image

import kintag
from encoders_support import DEVIATION, MEAN, WORDS, packed_files, save_network, unload_networks
from kintag._core import simd_level, simd_levels
from kintag.errors import InputError, KintagWarning, NotApplicableError
from kintag.features.base import Runtime
from kintag.features.encoders import Encoder, encoder
from pixels_support import scene

PHOTOS = [scene(seed=seed) for seed in range(10)]
KEYWORDS = [["odd"] if at % 2 else ["even"] for at in range(10)]


@pytest.fixture(autouse=True)
def torch(need_module, tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))
    unload_networks()
    need_module("transformers")
    return need_module("torch")


@pytest.fixture
def tiny(tmp_path):
    save_network(tmp_path / "tiny", "siglip")
    return f"hf:{tmp_path / 'tiny'}"


def pooled(network, torch, side=32):
    squashed = [Image.fromarray(photo).resize((side, side), Image.BICUBIC) for photo in PHOTOS]
    inputs = ((np.array(squashed) / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2)
    tower = getattr(network, "vision_model", network.base_model).float()
    inputs = torch.tensor(inputs, dtype=torch.float32)
    return tower(inputs, interpolate_pos_encoding=True).pooler_output.detach().numpy()


def assert_close(found, expected):
    assert (found.dtype, found.shape) == (np.float32, expected.shape)
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("kind", "side", "settings"),
    [
        ("dinov2", 32, {}),
        ("dinov2", 16, {}),
        ("dinov2", 72, {"hidden_size": 128, "mlp_ratio": 3, "qkv_bias": False}),
        ("dinov2 classifier", 32, {"image_size": 56}),
        ("siglip", 32, {}),
        ("siglip", 24, {"hidden_size": 144, "intermediate_size": 100}),
        ("siglip tower", 48, {}),
    ],
)
def test_photos_match_transformers(kind, side, settings, torch, tmp_path, monkeypatch):
    expected = pooled(save_network(tmp_path / "net", kind, **settings), torch, side)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert_close(kintag.extract(PHOTOS, f"hf:{tmp_path / 'net'}@{side}", device="cpu"), expected)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_weights_may_be_halved_and_in_shards(precision, torch, tmp_path):
    network = save_network(tmp_path / "net").to(getattr(torch, precision))
    (tmp_path / "net" / "model.safetensors").unlink()
    network.save_pretrained(tmp_path / "net", max_shard_size="8KB")
    found = kintag.extract(PHOTOS, f"hf:{tmp_path / 'net'}", device="cpu")
    assert_close(found, pooled(network, torch))


@pytest.mark.parametrize("side", [24, 48, 80, 112, 128, 192])
def test_torch_gives_the_same_vectors_and_regions_at_any_side(side, tiny):
    core = Encoder.named(f"{tiny}@{side}", Runtime(device="cpu"))
    images = [np.array(Image.fromarray(photo).resize((side, side))) for photo in PHOTOS]
    on_torch = encoder._network(core.checkpoint, encoder.Backend("cpu", "float32"))
    found, expected = core._loaded_network()(images), on_torch(images)
    assert_close(found.vectors, expected.vectors)
    assert_close(found.regions, expected.regions)


def test_texts_match_transformers(torch, tmp_path, monkeypatch):
    network, name = save_network(tmp_path / "net", "siglip"), f"hf:{tmp_path / 'net'}"
    texts = {"A brown_Dog": "a brown dog", "": "", "caf\udce9": "<unk> <unk>", "a " * 99: "a " * 11}
    ids = [[*map(WORDS.index, read.split()), *12 * [1]][:12] for read in texts.values()]
    expected = network.text_model(torch.tensor(ids)).pooler_output.detach().numpy()
    monkeypatch.setitem(sys.modules, "torch", None)
    found = kintag.extract_text(iter(texts), name, threads=2)
    assert_close(found, expected)
    twice = kintag.extract_text(["a brown dog"] * 2, name, threads=1)
    assert np.array_equal(twice, found[[0, 0]])
    assert kintag.extract_text([], name).shape == (0, 16)


def test_reading_many_texts_shows_progress_and_goes_on_after_a_stop(tiny):
    words = [" ".join(words) for words in product(WORDS[3:], repeat=4)]
    steps = []

    def note(stage, done, total):
        if stage == "Reading the words":
            steps.append((done, total))

    def stop_early(stage, done, total):
        if stage == "Reading the words" and done >= 32:
            raise KeyboardInterrupt

    annotator = kintag.Annotator(tiny, threads=2, cache=True)
    with pytest.raises(KeyboardInterrupt):
        annotator.fit(words=words, progress=stop_early)
    annotator.fit(words=words, progress=note)
    assert steps[0][0] == 32
    assert {done for done, total in steps if total == len(words)} == {0, 16, 32, 48, 64, 80, 81}
    uncached = kintag.Annotator(tiny, threads=1).fit(words=words)
    assert np.array_equal(annotator.predict_proba(PHOTOS), uncached.predict_proba(PHOTOS))


def test_what_is_no_text_or_reads_none(tiny, tmp_path):
    for texts in ("a dog", [b"a dog"], None):
        with pytest.raises(InputError, match="texts"):
            kintag.extract_text(texts, tiny)
    with pytest.raises(InputError, match="one encoder"):
        kintag.extract_text(["a dog"], [tiny])
    save_network(tmp_path / "mute")
    with pytest.raises(NotApplicableError, match="reads no texts"):
        kintag.extract_text(["a dog"], f"hf:{tmp_path / 'mute'}")
    (tmp_path / "tiny" / "tokenizer.json").unlink()
    with pytest.raises(InputError, match=r"cannot read .*tokenizer\.json"):
        kintag.extract_text(["a dog"], tiny)


def test_no_bit_depends_on_batch_threads_level_or_a_fork(tiny, tmp_path):
    together = kintag.extract(PHOTOS, f"{tiny}@64", threads=2, device="cpu")
    for threads in (1, 3):
        alone = kintag.extract(PHOTOS[5:6], f"{tiny}@64", threads=threads, device="cpu")
        assert np.array_equal(alone, together[5:6])
    np.save(tmp_path / "photo.npy", PHOTOS[5])
    program = f"""if True:
        import os, sys, numpy, kintag
        photos = [numpy.load({str(tmp_path / "photo.npy")!r})]
        run = lambda: kintag.extract(photos, {tiny + "@64"!r}, threads=2, device="cpu")
        run()
        if os.fork() == 0:
            print(run().tobytes().hex(), "torch" in sys.modules)
        else:
            os.wait()
    """
    for level in {simd_levels()[0], simd_level()}:
        variables = os.environ | {"KINTAG_SIMD": level, "KINTAG_CACHE": str(tmp_path / level)}
        printed = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
        assert printed.split() == [together[5].tobytes().hex(), "False"]


@pytest.mark.parametrize(("photos", "threads", "each"), [(1, 3, 3), (1, 1, 1), (10, 3, 1)])
def test_photos_share_the_threads_allowed(photos, threads, each, tiny, monkeypatch):
    taken, encode = set(), encoder.encode_photo
    monkeypatch.setattr(encoder, "encode_photo", lambda *at: taken.add(at[2]) or encode(*at))
    kintag.extract(PHOTOS[:photos], tiny, threads=threads, device="cpu")
    assert taken == {each}


def test_weights_are_packed_once_and_again_if_damaged(tiny, run):
    def vectors():
        unload_networks()
        return kintag.extract(PHOTOS[:2], tiny, device="cpu")

    expected = vectors()
    [file] = packed_files()
    content, inode = file.read_bytes(), file.stat().st_ino
    assert np.array_equal(vectors(), expected)
    assert file.stat().st_ino == inode
    for damaged in (
        b"",
        content[:-128],
        content[:999] + bytes([content[999] ^ 1]) + content[1000:],
    ):
        file.write_bytes(damaged)
        assert np.array_equal(vectors(), expected)
        assert file.read_bytes() == content
    assert "weights" in run("cache").out
    run("cache", "clear")
    assert packed_files() == []


def test_it_works_without_a_cache_folder(tiny, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.warns(KintagWarning, match="set KINTAG_CACHE"):
        assert np.isfinite(kintag.extract(PHOTOS[:1], tiny, device="cpu")).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_hidden_layers": 3}, "lacks weights, such as encoder.layer.2"),
        ({"mlp_ratio": 2}, "expected 512 weights"),
        ({"num_attention_heads": 3}, "multiple of its heads"),
        ({"patch_size": 0}, "cannot load"),
        ({"hidden_size": "wide"}, "cannot load"),
        ({}, "cannot load"),
    ],
)
def test_a_broken_checkpoint_is_one_line(settings, cause, tmp_path):
    save_network(folder := tmp_path / "net")
    config = json.loads((folder / "config.json").read_text()) | settings
    (folder / "config.json").write_text(json.dumps(config))
    if not settings:
        os.truncate(folder / "model.safetensors", 9000)
    with pytest.raises(InputError, match=cause):
        kintag.extract(PHOTOS[:1], f"hf:{folder}", device="cpu")
    assert packed_files() == []


def test_sides_that_a_network_cannot_take(tiny, tmp_path):
    for side in (0, 16, 36, 2048):
        with pytest.raises(InputError, match=f"multiple of 8 from 24 to 1024, got {side}$"):
            kintag.extract(PHOTOS, f"{tiny}@{side}")
    with pytest.raises(InputError, match="unknown encoder 'dinov2@big'"):
        kintag.extract(PHOTOS, "dinov2@big")
    save_network(tmp_path / "other", "resnet")
    with pytest.raises(InputError, match="leave out @64"):
        kintag.extract(PHOTOS, f"hf:{tmp_path / 'other'}@64")


def test_a_model_keeps_its_side_and_the_run_names_its_device(tiny, workspace, run):
    model = kintag.Annotator(f"{tiny}@48", device="cpu").fit(PHOTOS, KEYWORDS)
    model.save("sized.kintag")
    assert kintag.Annotator.load("sized.kintag").predict(PHOTOS) == model.predict(PHOTOS)
    messages = run("annotate", "sized.kintag", "new.jpg", "--device", "cpu").err
    assert f"hf:tiny@48 runs on the device cpu (int8, {simd_level()})" in messages


def test_a_cluster_gives_the_same_vectors(tiny, need_module):
    with need_module("distributed").Client(processes=False, dashboard_address=None) as client:
        found = kintag.extract(PHOTOS, tiny, device="cpu", scheduler=client)
    assert np.array_equal(found, kintag.extract(PHOTOS, tiny, device="cpu"))
