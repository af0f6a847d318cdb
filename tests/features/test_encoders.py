"""Encoders' loading, records, devices and use of the cache, on tiny networks."""

import json
import os
import pickle
import shutil
import sys
import time

import numpy as np
import pytest
from PIL import Image

import kintag
from encoders_support import DEVIATION, MEAN, save_network
from kintag.errors import InputError, MissingExtraError, ModelFileError
from kintag.features.base import Runtime
from kintag.features.encoders import Encoder, encoder
from kintag.features.encoders.devices import CORE, Backend
from kintag.output.writing import KeywordWriter
from kintag.pixels import Decoding, Photo
from model_support import entry_of, rewrite
from pixels_support import encoded, scene

PHOTOS = [scene(seed=seed) for seed in range(12)]


@pytest.fixture(autouse=True)
def torch(need_module, tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))
    need_module("transformers")
    return need_module("torch")


@pytest.fixture
def folder(tmp_path):
    save_network(tmp_path / "tiny")
    return tmp_path / "tiny"


@pytest.fixture
def encoded_photos(monkeypatch):
    """Gains the number of photos each time that a network is run."""
    counts, load = [], encoder._network

    def counting(checkpoint, backend):
        network = load(checkpoint, CORE if backend.device == "cuda" else backend)
        return lambda images: counts.append(len(images)) or network(images)

    monkeypatch.setattr(encoder, "_network", counting)
    return counts


def vectors(feature, images=PHOTOS, decoding=Decoding()):  # noqa: B008
    return feature.finish([feature.prepare(Photo(image, decoding)) for image in images])


@pytest.mark.parametrize(
    ("kind", "output"),
    [
        ("dinov2", lambda network, inputs: network(inputs).last_hidden_state[:, 0]),
        ("classifier", lambda network, inputs: network.vit(inputs).last_hidden_state[:, 0]),
        ("resnet", lambda network, inputs: network(inputs).last_hidden_state.mean(dim=(2, 3))),
        ("clip", lambda network, inputs: network.vision_model(inputs).pooler_output),
    ],
)
def test_each_kind_of_network_gives_its_own_output(kind, output, torch, tmp_path, capfd):
    network = save_network(tmp_path / kind, kind)
    squashed = [Image.fromarray(photo).resize((32, 32), Image.BICUBIC) for photo in PHOTOS]
    inputs = ((np.array(squashed) / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2)
    expected = output(network, torch.tensor(inputs, dtype=torch.float32)).detach().numpy()
    capfd.readouterr()
    found = kintag.extract(PHOTOS, f"hf:{tmp_path / kind}", device="cpu")
    assert found.dtype == np.float32
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)
    assert capfd.readouterr() == ("", "")


def test_it_keeps_to_its_threads_and_leaves_torch_as_it_was(torch, tmp_path):
    from transformers.utils import logging

    save_network(tmp_path / "unpooled", "classifier")
    seen, original = set(), torch.get_num_threads()
    torch.set_num_threads(3)
    before = torch.get_rng_state(), logging.get_verbosity()
    watch = torch.nn.modules.module.register_module_forward_hook
    with watch(lambda *_: seen.add(torch.get_num_threads())):
        for threads in (1, 2):
            kintag.extract(PHOTOS, f"hf:{tmp_path / 'unpooled'}", threads=threads, device="cpu")
    after = torch.get_num_threads()
    torch.set_num_threads(original)
    assert (seen, after) == ({1}, 3)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert logging.get_verbosity() == before[1]


def test_on_a_processor_a_vector_does_not_depend_on_its_batch(folder):
    together = kintag.extract(PHOTOS, f"hf:{folder},grid", threads=2, device="cpu")
    alone = kintag.extract(PHOTOS[5:6], f"hf:{folder},grid", threads=1, device="cpu")
    assert np.array_equal(together[5:6], alone)


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_gpu_agrees_with_the_processor_or_its_absence_is_an_error(device, torch, folder):
    if getattr(torch, device).is_available():
        on_gpu, on_cpu = (kintag.extract(PHOTOS, f"hf:{folder}", device=d) for d in (device, "cpu"))
        assert np.linalg.norm(on_gpu - on_cpu) < 0.03 * np.linalg.norm(on_cpu)
    else:
        with pytest.raises(InputError, match=f"no {device} device"):
            kintag.extract(PHOTOS, f"hf:{folder}", device=device)


def test_a_gpu_is_given_whole_batches_of_what_the_cache_lacks(folder, encoded_photos, monkeypatch):
    on_cpu = Encoder.named(f"hf:{folder}", Runtime(device="cpu"))
    photos = [scene(seed=seed) for seed in range(50)]
    expected = vectors(on_cpu, photos)
    monkeypatch.setattr(encoder, "choose_backend", lambda *_, **__: Backend("cuda", "bfloat16"))
    monkeypatch.setattr(encoder, "may_be_gpu", lambda _: True)
    pretender = Encoder.named(f"hf:{folder}", Runtime(cache=True))
    encoded_photos.clear()
    vectors(pretender, photos[::5])
    assert np.allclose(vectors(pretender, photos), expected, atol=0.05)
    assert encoded_photos == [10, 32, 8]


def test_the_cache_knows_a_file_by_its_content(folder, encoded_photos, tmp_path):
    paths = [tmp_path / year / "IMG_0015.BMP" for year in ("2004", "2006")]
    for path, photo in zip(paths, PHOTOS, strict=False):
        path.parent.mkdir()
        path.write_bytes(encoded(photo, "BMP"))

    def run(images):
        return kintag.extract(images, f"hf:{folder}", device="cpu", cache=True)

    first = run(paths)
    assert not np.array_equal(*first)
    assert np.array_equal(run([shutil.copy(paths[1], tmp_path), paths[0]]), first[::-1])
    assert len(encoded_photos) == 2
    status = paths[0].stat()
    paths[0].write_bytes(encoded(PHOTOS[2], "BMP"))
    os.utime(paths[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.array_equal(run(paths), run([PHOTOS[2], PHOTOS[1]]))


def test_a_second_pass_opens_no_photo_and_new_metadata_costs_no_encoding(
    folder, encoded_photos, tmp_path, monkeypatch, need_program
):
    need_program("exiftool")
    path = tmp_path / "private name.jpg"
    path.write_bytes(encoded(PHOTOS[0], "JPEG"))

    def run():
        time.sleep(0.05)  # A file's status is trusted only once the clock has moved on.
        return kintag.extract([path], f"hf:{folder}", device="cpu", cache=True)

    first = run()
    with KeywordWriter("embed") as writer:
        assert writer.write(path, ["sky"]).words
    assert np.array_equal(run(), first)
    assert encoded_photos == [1]
    monkeypatch.setattr("kintag.pixels.photo.read_file", pytest.fail)
    assert np.array_equal(run(), first)
    assert b"private name" not in (tmp_path / "cache" / "features.sqlite").read_bytes()


def test_the_cache_tells_apart_whatever_shapes_a_vector(folder, encoded_photos, monkeypatch):
    def run(precision="float32", **decoding):
        monkeypatch.setattr(encoder, "choose_backend", lambda *_, **__: Backend("cpu", precision))
        monkeypatch.setattr(encoder, "may_be_gpu", lambda _: True)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", precision)  # As if on another machine.
        feature = Encoder.named(f"hf:{folder}", Runtime(cache=True))
        vectors(feature, PHOTOS[:1], Decoding(**decoding))
        return len(encoded_photos)

    assert [run(), run(), run("bfloat16"), run(working_size=16), run()] == [1, 1, 2, 3, 3]
    save_network(folder, seed=1)
    assert run() == 4


def test_the_library_keeps_nothing_unless_asked(folder, tmp_path):
    kintag.extract(PHOTOS, f"hf:{folder}")
    assert not (tmp_path / "cache" / "features.sqlite").exists()


def test_a_model_holds_no_path_yet_finds_its_folder(folder, tmp_path, monkeypatch):
    annotator = kintag.Annotator(features=f"hf:{folder}")
    annotator.fit(PHOTOS, [["odd"] if at % 2 else ["even"] for at in range(12)])
    annotator.save(tmp_path / "m.kintag")
    expected = annotator.predict(PHOTOS)

    def predict():
        return kintag.Annotator.load(tmp_path / "m.kintag").predict(PHOTOS)

    assert os.fsencode(tmp_path.name) not in (tmp_path / "m.kintag").read_bytes()
    assert predict() == pickle.loads(pickle.dumps(annotator)).predict(PHOTOS) == expected
    moved = shutil.move(folder, tmp_path / "elsewhere" / "tiny")
    with pytest.raises(InputError, match="set KINTAG_ENCODERS"):
        predict()
    monkeypatch.setenv("KINTAG_ENCODERS", str(tmp_path / "elsewhere"))
    assert predict() == expected
    save_network(moved, seed=1)
    with pytest.raises(InputError, match="not the revision"):
        predict()


@pytest.fixture
def model(folder, tmp_path):
    annotator = kintag.Annotator(f"hf:{folder}", "jec").fit(PHOTOS[:2], [["a"], ["b"]])
    annotator.save(tmp_path / "m.kintag")
    return tmp_path / "m.kintag"


def record_of_encoder(entry):
    return entry["model"]["model"]["extractor"]["features"][0]


@pytest.mark.parametrize("change", [{"width": 48}, {"mean": [0, 0, 0]}, {"resampling": "nearest"}])
def test_other_preprocessing_is_refused(change, model):
    entry = entry_of(model)
    record_of_encoder(entry)["preprocessing"].update(change)
    rewrite(model, entry)
    with pytest.raises(ModelFileError, match="other preprocessing"):
        kintag.Annotator.load(model).predict(PHOTOS)


def test_a_loaded_model_never_downloads_but_says_how(model, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", None)

    def load_with(repository="facebook/dinov2-small", revision=40 * "a"):
        entry = entry_of(model)
        record_of_encoder(entry).update(repository=repository, revision=revision)
        rewrite(model, entry)
        return kintag.Annotator.load(model)

    loaded = load_with()
    with pytest.raises(InputError, match=r"hf download facebook/dinov2-small --revision a{40} "):
        loaded.predict(PHOTOS)
    for damage in ({"repository": "a; rm b"}, {"revision": "../a"}):
        with pytest.raises(ModelFileError, match=r"record of the encoder .* is damaged"):
            load_with(**damage)


def test_pickled_weights_are_refused(folder, torch):
    torch.save(save_network(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"no \.safetensors weights"):
        kintag.extract(PHOTOS, f"hf:{folder}")


def test_an_encoders_own_code_is_never_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="custom code"):
        kintag.extract(PHOTOS, f"hf:{folder}")
    assert not (folder / "ran").exists()


def test_what_is_no_image_encoder(folder, tmp_path):
    save_network(tmp_path / "text", "text")
    config = json.loads((folder / "config.json").read_text()) | {"use_swiglu_ffn": True}
    (folder / "config.json").write_text(json.dumps(config))
    causes = {
        tmp_path / "text": "does not take images",
        folder: "lacks weights",
        tmp_path: "holds no image encoder",
        tmp_path / "absent": "neither a folder nor",
    }
    for place, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            # A second thread would still be loading, which in transformers 4 affects all of torch.
            kintag.extract(PHOTOS, f"hf:{place}", threads=1)


def test_without_the_extra_or_a_connection_one_line_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"^cannot download facebook/dinov2-small .* hf:FOLDER$"):
        kintag.extract(PHOTOS, "dinov2")
    save_network(tmp_path / "other", "resnet")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r"kintag\[deep\]"):
        kintag.extract(PHOTOS, f"hf:{tmp_path / 'other'}")
