"""Choosing and sharing a GPU. The GPU is imitated, so these tests prove nothing of a real one."""

import threading
import time

import numpy as np
import pytest

import kintag
from encoders_support import save_network, unload_networks
from kintag.errors import InputError
from kintag.features.encoders import devices, encoder
from pixels_support import scene

PHOTOS = [scene(seed=seed) for seed in range(10)]


@pytest.fixture
def torch(need_module, tmp_path, monkeypatch):
    need_module("transformers")
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(encoder, "may_be_gpu", lambda device: device != "cpu")
    yield need_module("torch")
    unload_networks()


@pytest.fixture
def tiny(torch, tmp_path):
    save_network(tmp_path / "tiny")
    return f"hf:{tmp_path / 'tiny'}"


def imitate(torch, monkeypatch, gpu, on_entry):
    """Have torch find `gpu`, call `on_entry` for whatever is sent there, and use the processor."""

    def on_processor(function):
        def call(*arguments, **options):
            if options.get("device") == gpu:
                options["device"] = "cpu"
                on_entry()
            elif isinstance(arguments[-1], str) and arguments[-1] == gpu:
                arguments = (*arguments[:-1], "cpu")
                on_entry()
            return function(*arguments, **options)

        return call

    # torch lists its constructors once, at the first such block. That must not find the imitations.
    with torch.device("cpu"):
        torch.ones(1)
    for name in ("cuda", "mps"):
        monkeypatch.setattr(getattr(torch, name), "is_available", lambda name=name: name == gpu)
    moves = [(torch, "ones"), (torch, "tensor"), (torch.Tensor, "to"), (torch.nn.Module, "to")]
    for owner, name in moves:
        monkeypatch.setattr(owner, name, on_processor(getattr(owner, name)))


def test_a_gpu_without_kernels_is_skipped_unless_it_is_named(torch, tiny, monkeypatch, caplog):
    def fail():
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")

    expected = kintag.extract(PHOTOS, tiny, device="cpu")
    imitate(torch, monkeypatch, "cuda", fail)
    with caplog.at_level("INFO", "kintag"):
        assert np.array_equal(kintag.extract(PHOTOS, tiny), expected)
    assert "passing over the device cuda: CUDA error: no kernel image is available" in caplog.text
    with pytest.raises(InputError, match=r"no kernel image is available\); use the device cpu"):
        kintag.extract(PHOTOS, tiny, device="cuda")


def test_auto_takes_the_core_if_torch_does_not_load(tiny, monkeypatch):
    def fail(module):
        raise OSError("libcudnn.so.9: cannot open shared object file")

    expected = kintag.extract(PHOTOS, tiny, device="cpu")
    monkeypatch.setattr(devices, "import_deep", fail)
    assert np.array_equal(kintag.extract(PHOTOS, tiny), expected)


def test_one_thread_at_a_time_uses_a_gpu(torch, tiny, monkeypatch):
    inside, crowds, users = [], set(), set()

    def stay_a_while():
        inside.append(None)
        time.sleep(0.1)
        crowds.add(len(inside))
        users.add(threading.get_ident())
        inside.pop()

    imitate(torch, monkeypatch, "mps", stay_a_while)
    kintag.extract(PHOTOS * 13, f"{tiny},{tiny}@48", threads=4)
    assert len(users) > 2
    assert crowds == {1}
