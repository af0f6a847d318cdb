"""Encoders as other programs leave them: in Hugging Face's cache, and in saved folders."""

import errno
import hashlib
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers

import kintag
from encoders_support import WORDS, packed_files, save_network, unload_networks
from kintag.errors import InputError, KintagWarning
from model_support import tree_of
from pixels_support import scene

PHOTOS = [scene(seed=seed) for seed in range(2)]
COMMIT = 40 * "b"


@pytest.fixture(autouse=True)
def _private(need_module, tmp_path, monkeypatch):
    need_module("transformers")
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))
    unload_networks()


class Hub:
    """Stands in for the repository owner/tiny, and fills a cache like the real one."""

    def __init__(self, folder, monkeypatch):
        self.remote, self.fetched = folder / "remote", []
        self.snapshot = folder / "hub/models--owner--tiny/snapshots" / COMMIT
        self.snapshot.mkdir(parents=True)
        for name in ("blobs", "refs"):
            (self.snapshot.parents[1] / name).mkdir()
        (self.snapshot.parents[1] / "refs/main").write_text(COMMIT)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder / "hub"))
        monkeypatch.setattr("huggingface_hub.list_repo_files", self.names)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", self.download)
        monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", self.metadata)

    def names(self, *_, **__):
        return [path.name for path in self.remote.iterdir()]

    def digest(self, name):
        return hashlib.sha256((self.remote / name).read_bytes()).hexdigest()

    def metadata(self, address):
        assert f"/owner/tiny/resolve/{COMMIT}/" in address
        return SimpleNamespace(etag=self.digest(address.rpartition("/")[2]))

    def download(self, _, name, **__):
        if not (self.snapshot / name).exists():
            digest = self.digest(name)
            blob = shutil.copy(self.remote / name, self.snapshot.parents[1] / "blobs" / digest)
            (self.snapshot / name).symlink_to(blob)
            self.fetched.append(name)
        return str(self.snapshot / name)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    return Hub(tmp_path, monkeypatch)


def download():
    """Naming an encoder fetches it. With no photo to encode, its weights are not read yet."""
    kintag.extract([], "hf:owner/tiny")


def disk_full(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_download_takes_only_settings_and_safetensors_and_reports_nothing(hub, monkeypatch):
    save_network(hub.remote).save_pretrained(hub.remote, max_shard_size="20KB")
    (hub.remote / "model.safetensors").unlink(missing_ok=True)
    wanted = hub.names()
    assert "model.safetensors.index.json" in wanted
    for unwanted in ("pytorch_model.bin", "modeling.py"):
        (hub.remote / unwanted).touch()

    def download_unreported(*arguments, **options):
        assert "torch" not in build_hf_headers(token=False)["user-agent"]
        return hub.download(*arguments, **options)

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_unreported)
    download()
    assert not constants.HF_HUB_DISABLE_TELEMETRY
    assert sorted(hub.fetched) == sorted(wanted)


def test_a_repository_without_safetensors_is_refused(hub):
    save_network(hub.remote)
    (hub.remote / "model.safetensors").rename(hub.remote / "pytorch_model.bin")
    with pytest.raises(InputError, match="with safetensors weights"):
        download()


def test_a_model_records_the_commit_that_it_downloaded(hub, tmp_path):
    save_network(hub.remote)
    kintag.Annotator("hf:owner/tiny", "jec").fit(PHOTOS, [["a"], ["b"]]).save(tmp_path / "model")
    [feature] = tree_of(tmp_path / "model")["model"]["extractor"]["features"]
    assert (feature["repository"], feature["revision"]) == ("owner/tiny", COMMIT)


@pytest.mark.parametrize(
    ("kind", "extract", "inputs"),
    [
        ("siglip", kintag.extract, PHOTOS),
        ("siglip", kintag.extract_text, ["a dog"]),
        ("resnet", kintag.extract, PHOTOS),
    ],
)
def test_damaged_weights_are_refused_and_leave_no_trace(kind, extract, inputs, hub):
    save_network(hub.remote, kind)
    download()
    weights = hub.snapshot / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    remedy = f"hf download owner/tiny model.safetensors --revision {COMMIT} --force-download"
    with pytest.raises(InputError, match=f"damaged; get it again with: {remedy}$"):
        extract(inputs, "hf:owner/tiny")
    assert packed_files() == []
    weights.write_bytes(whole)
    assert np.array_equal(extract(inputs, "hf:owner/tiny"), extract(inputs, f"hf:{hub.remote}"))


@pytest.mark.parametrize("record", ["the hub", "the cache's listing"])
def test_any_repository_is_checked_in_a_cache_without_links(record, hub, monkeypatch):
    save_network(hub.remote)
    shutil.copytree(hub.remote, hub.snapshot, dirs_exist_ok=True)
    if record == "the hub":
        download()
    else:
        (trees := hub.snapshot.parents[1] / "trees").mkdir()
        files = {"model.safetensors": {"lfs_sha256": hub.digest("model.safetensors")}}
        (trees / f"{COMMIT}.json").write_text(json.dumps({"format_version": 1, "files": files}))
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", None)  # Offline from here on.
    weights = hub.snapshot / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(InputError, match="download of owner/tiny is damaged"):
        kintag.extract(PHOTOS, "hf:owner/tiny")
    weights.write_bytes(whole)
    assert len(kintag.extract(PHOTOS, "hf:owner/tiny")) == len(PHOTOS)


def test_a_preset_is_checked_in_a_cache_without_links(hub, tmp_path):
    repository, revision = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    save_network(tmp_path / f"hub/models--{repository.replace('/', '--')}/snapshots/{revision}")
    with pytest.raises(InputError, match=f"download of {repository} is damaged"):
        kintag.extract(PHOTOS, "dinov2", device="cpu")


def test_a_tokenizer_that_another_program_left_out_is_fetched(hub, monkeypatch):
    save_network(hub.remote, "siglip")
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        hub.download("owner/tiny", name)
    hub.fetched.clear()
    with monkeypatch.context() as offline:
        offline.setattr("huggingface_hub.list_repo_files", None)
        assert kintag.extract(PHOTOS, "hf:owner/tiny").shape == (2, 16)
        with pytest.raises(InputError, match=r"tokenizer\.json .* hf download owner/tiny"):
            kintag.extract_text(["a dog"], "hf:owner/tiny")
    assert kintag.extract_text(["a dog"], "hf:owner/tiny").shape == (1, 16)
    assert hub.fetched == ["tokenizer.json"]


def test_the_settings_may_be_in_a_processors_file(hub, tmp_path):
    save_network(hub.remote)
    expected = kintag.extract(PHOTOS, f"hf:{hub.remote}")
    settings = hub.remote / "preprocessor_config.json"
    processor = {"image_processor": json.loads(settings.read_text()), "processor_class": "Any"}
    (hub.remote / "processor_config.json").write_text(json.dumps(processor))
    settings.unlink()
    for name in (f"hf:{hub.remote}", "hf:owner/tiny"):
        assert np.array_equal(kintag.extract(PHOTOS, name), expected)


@pytest.mark.parametrize(
    "stated", [{"pad_token": "<pad>"}, {"pad_token": {"content": "<pad>"}}, "by its vocabulary"]
)
def test_texts_are_padded_as_the_tower_was_trained(stated, tmp_path, need_module):
    torch, folder = need_module("torch"), tmp_path / "net"
    network = save_network(folder, "siglip")
    if stated == "by its vocabulary":
        tokenizer = folder / "tokenizer.json"
        tokenizer.write_text(tokenizer.read_text().replace("</s>", "<eos>"))
    else:
        (folder / "tokenizer_config.json").write_text(json.dumps(stated))
    [found] = kintag.extract_text(["dog"], f"hf:{folder}")
    tokens = torch.tensor([[WORDS.index("dog"), 1, *10 * [padding]] for padding in (0, 1)])
    right, wrong = network.text_model(tokens).pooler_output.detach().numpy()
    assert np.linalg.norm(found - right) < 0.05 * np.linalg.norm(right)
    assert np.linalg.norm(found - wrong) > 0.1 * np.linalg.norm(right)


def test_a_full_disk_is_named_in_words(hub, monkeypatch):
    save_network(hub.remote)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", disk_full)
    with pytest.raises(InputError, match=r"hub: No space left on device; free some space.*HF_HOME"):
        download()
    with monkeypatch.context() as full:
        full.setattr("os.fsync", disk_full)
        with pytest.warns(KintagWarning, match="encoders: No space left on device; free some"):
            found = kintag.extract(PHOTOS, f"hf:{hub.remote}", device="cpu")
    unload_networks()
    assert np.array_equal(found, kintag.extract(PHOTOS, f"hf:{hub.remote}", device="cpu"))
