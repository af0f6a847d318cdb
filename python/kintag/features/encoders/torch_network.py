"""Running a network in torch: on a GPU, or if the core lacks its architecture.

This is the only module that imports torch at the top.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers.utils import logging

from kintag.arrays import Bytes, Doubles, Floats
from kintag.errors import InputError
from kintag.features.encoders.checkpoint import Checkpoint
from kintag.features.encoders.devices import Backend, exclusive_use
from kintag.features.encoders.outputs import Outputs
from kintag.features.regions import REGIONS, SIDE

_loading = threading.Lock()


class _OneThread:
    """A context in which torch uses only the calling thread. It restores torch's setting.

    The pipeline already runs a photo on each of its threads. That respects the caller's limit, and
    avoids the waits between operations that torch's own threads have.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._setting = 1

    def __enter__(self) -> None:
        with self._lock:
            setting = torch.get_num_threads()  # This also makes a new thread keep what we set.
            if self._users == 0:
                self._setting = setting
            self._users += 1
            torch.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            torch.set_num_threads(self._setting)


_one_thread = _OneThread()


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    has_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.ERROR)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()


def _load(folder: Path, backend: Backend) -> tuple[Any, set[str]]:
    """Load a network, or the image tower of a pair. Also return the missing weights' names."""
    safe_options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        with _loading, _quietly(), _one_thread, torch.random.fork_rng(devices=[]):
            config = transformers.AutoConfig.from_pretrained(folder, **safe_options)
            model, report = transformers.AutoModel.from_pretrained(
                folder,
                config=getattr(config, "vision_config", config),
                dtype=getattr(torch, backend.precision),
                attn_implementation=None,  # A configuration could name a kernel to download.
                use_safetensors=True,
                output_loading_info=True,
                **safe_options,
            )
            return model.to(backend.device).eval(), set(report["missing_keys"])
    except Exception as error:  # Each architecture and file format raises its own.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the encoder in {folder}: {cause}") from error


def _overlaps(tokens: int) -> Doubles:
    """Return (7, tokens): along one side, the fraction of each token that lies in each region."""
    edges = np.arange(SIDE + 1)[:, np.newaxis] * tokens / SIDE
    return np.diff(np.clip(edges - np.arange(tokens), 0, 1), axis=0)


class _RegionHead:
    """SigLIP's pooling head on each region, as `rust/core/src/network/windows.rs` explains."""

    def __init__(self, model: Any, height: int, width: int) -> None:
        self._head = getattr(model, "vision_model", model).head
        patch = model.config.patch_size
        overlaps = np.kron(_overlaps(height // patch), _overlaps(width // patch))
        self._mask = torch.from_numpy(overlaps).log().float().to(model.device, model.dtype)

    def __call__(self, tokens: Any) -> Floats:
        head = self._head
        probes = head.probe.expand(len(tokens), REGIONS, -1)
        attended, _ = head.attention(probes, tokens, tokens, attn_mask=self._mask)
        return _as_floats(attended + head.mlp(head.layernorm(attended)))


def _as_floats(tensor: Any) -> Floats:
    return np.array(tensor.float().cpu().numpy())


class TorchNetwork:
    """Gives each image its pooled output or, if the pooling was never trained, its class token."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend) -> None:
        folder = checkpoint.folder()
        preprocessing = checkpoint.preprocessing
        checkpoint.check_download()
        self._device = backend.device
        with exclusive_use(self._device):
            self._model, missing = _load(folder, backend)
            self._mean = self._per_channel(preprocessing.mean)
            self._deviation = self._per_channel(preprocessing.deviation)
            self._regions = None
            if checkpoint.has_regions:
                self._regions = _RegionHead(self._model, preprocessing.height, preprocessing.width)
        if self._model.main_input_name != "pixel_values":
            raise InputError(f"the network in {folder} does not take images")
        # transformers fills in missing weights at random.
        if lacking := sorted(name for name in missing if not name.startswith("pooler.")):
            raise InputError(f"the encoder in {folder} lacks weights, such as {lacking[0]}")
        self._has_trained_pooler = not missing
        self._options: dict[str, bool] = {}
        if checkpoint.side:
            self._options["interpolate_pos_encoding"] = True
        self._scale = preprocessing.scale

    def __call__(self, images: list[Bytes]) -> Outputs:
        """Encode images of shape (height, width, 3)."""
        with exclusive_use(self._device), _one_thread, torch.inference_mode():
            return self._encode(images)  # Its tensors are freed before the next thread's turn.

    def _encode(self, images: list[Bytes]) -> Outputs:
        planes = torch.from_numpy(np.stack(images)).to(self._device).permute(0, 3, 1, 2)
        inputs = (planes.float() * self._scale - self._mean) / self._deviation
        output = self._model(
            pixel_values=inputs.to(self._model.dtype), return_dict=True, **self._options
        )
        regions = None
        if self._regions:
            regions = self._regions(output.last_hidden_state)
        return Outputs(_as_floats(self._pooled(output).flatten(1)), regions)

    def _pooled(self, output: Any) -> Any:
        if self._has_trained_pooler and output.get("pooler_output") is not None:
            return output["pooler_output"]
        states = output.last_hidden_state
        if states.ndim == 3:  # A transformer, whose class token is first.
            return states[:, 0]
        return states.mean(dim=(2, 3))  # A convolutional network.

    def _per_channel(self, values: tuple[float, ...]) -> Any:
        return torch.tensor(values, dtype=torch.float32, device=self._device).view(3, 1, 1)
