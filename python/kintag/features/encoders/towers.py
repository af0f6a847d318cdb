"""The architectures that the core runs, with their settings and tensors mapped to the core's.

A *tower* is one transformer of a checkpoint: DINOv2 has one, and SigLIP has one for images and one
for texts. The core calls attention's output projection `mixing`, and the MLP `perceptron`.
"""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Floats
from kintag.errors import InputError
from kintag.features.encoders.preprocessing import Preprocessing
from kintag.features.encoders.tensors import Tensors

CONFIG_FILE = "config.json"

_GELUS = ("gelu", "gelu_new", "gelu_pytorch_tanh")
# What transformers assumes for a key that a configuration lacks.
_DEFAULTS: dict[str, Any] = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "layer_norm_eps": 1e-6,
    "max_position_embeddings": 64,
    "mlp_ratio": 4,
    "num_attention_heads": 12,
    "num_hidden_layers": 12,
    "pad_token_id": 1,
}


class Shape(NamedTuple):
    """The sizes of a network, as `rust/core/src/network/shape.rs` explains them."""

    kind: str
    layers: int
    tokens: int
    width: int
    heads: int
    hidden: int
    outputs: int
    patch: int
    epsilon: float


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Report an error from unexpected settings or tensors as a fault in the encoder's files."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"cannot load the encoder in {folder}: {error}") from error


class Tower:
    """One transformer of a checkpoint."""

    prefixes: ClassVar[tuple[str, ...]]
    names: ClassVar[dict[str, str]]
    """Maps the core's name for a part to the checkpoint's, with {} for the layer number."""

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        self.folder = folder
        self.config = _DEFAULTS | config
        self.width: int = self.config["hidden_size"]

    @cached_property
    def tensors(self) -> Tensors:
        """The checkpoint's tensors."""
        return Tensors(self.folder, *self.prefixes)

    def shape(self) -> Shape:
        """Return the tower's sizes."""
        raise NotImplementedError

    def tensor(self, name: str) -> Floats:
        """Return one of the tensors that `rust/core/src/network/packing.rs` lists."""
        *layer, part, kind = name.split(".")
        return self.tensors.read(f"{self.names[part].format(*layer)}.{kind}")

    def _shape(self, kind: str, tokens: int, **others: int) -> Shape:
        return Shape(
            kind,
            layers=self.config["num_hidden_layers"],
            tokens=tokens,
            width=self.width,
            heads=self.config["num_attention_heads"],
            hidden=self.config["intermediate_size"],
            outputs=self.width,
            patch=1,
            epsilon=self.config["layer_norm_eps"],
        )._replace(**others)  # type: ignore[arg-type]


class ImageTower(Tower):
    """A tower for photos of one size."""

    default_patch: ClassVar[int]
    smallest_scale: ClassVar[float] = 0
    """The smallest usable input side, as a fraction of the published one."""

    def __init__(self, folder: Path, config: dict[str, Any], preprocessing: Preprocessing) -> None:
        super().__init__(folder, config)
        self.preprocessing = preprocessing
        self.patch: int = config.get("patch_size", self.default_patch)
        self.grid = preprocessing.height // self.patch, preprocessing.width // self.patch

    def tensor(self, name: str) -> Floats:
        """Return a tensor, with the preprocessing folded into the patch embedding.

        The core multiplies the weights by `byte - 128`. So the pixels' scale and deviation go into
        the weights, and every constant term goes into the position embeddings.
        """
        if name not in ("positions", "patches.weight"):
            return super().tensor(name)
        scale = self.preprocessing.scale
        deviation = np.array(self.preprocessing.deviation)
        weights = super().tensor("patches.weight").transpose(0, 2, 3, 1) / deviation
        if name == "patches.weight":
            return np.ascontiguousarray(weights * scale, np.float32)
        middle = 128 * scale - np.array(self.preprocessing.mean)
        bias = super().tensor("patches.bias") + (weights * middle).sum(axis=(1, 2, 3))
        return self._positions(bias).astype(np.float32)

    def _positions(self, bias: Doubles) -> Doubles:
        """Return the position embeddings, with `bias` added to those of the patches."""
        raise NotImplementedError

    def _resampled(self, positions: Floats) -> Doubles:
        """Resample a square of position embeddings to this tower's grid of patches."""
        side = math.isqrt(len(positions))
        down, across = (_bicubic(side, new) for new in self.grid)
        rows = np.einsum("yi,ijc->yjc", down, positions.reshape(side, side, -1))
        resampled: Doubles = np.einsum("xj,yjc->yxc", across, rows)
        return resampled.reshape(-1, self.width)


class Dinov2(ImageTower):
    """DINOv2. Each LayerScale is folded into the linear layer before it."""

    prefixes = ("dinov2.",)
    default_patch = 14
    names: ClassVar = {
        "patches": "embeddings.patch_embeddings.projection",
        "attention_norm": "encoder.layer.{}.norm1",
        "query": "encoder.layer.{}.attention.attention.query",
        "key": "encoder.layer.{}.attention.attention.key",
        "value": "encoder.layer.{}.attention.attention.value",
        "mixing": "encoder.layer.{}.attention.output.dense",
        "perceptron_norm": "encoder.layer.{}.norm2",
        "up": "encoder.layer.{}.mlp.fc1",
        "down": "encoder.layer.{}.mlp.fc2",
        "last_norm": "layernorm",
    }

    def shape(self) -> Shape:
        hidden = int(self.width * self.config["mlp_ratio"])
        return self._shape("class token", 1 + math.prod(self.grid), hidden=hidden, patch=self.patch)

    def tensor(self, name: str) -> Floats:
        match name.split("."):
            case [layer, "mixing" | "down" as part, kind]:
                number = {"mixing": 1, "down": 2}[part]
                scales = self.tensors.read(f"encoder.layer.{layer}.layer_scale{number}.lambda1")
                if kind == "weight":
                    scales = scales[:, np.newaxis]
                return super().tensor(name) * scales
            case [_, "query" | "key" | "value", "bias"] if not self.config.get("qkv_bias", True):
                return np.zeros(self.width, np.float32)
        return super().tensor(name)

    def _positions(self, bias: Doubles) -> Doubles:
        positions = self.tensors.read("embeddings.position_embeddings")[0]
        first = self.tensors.read("embeddings.cls_token")[0] + positions[0]
        return np.vstack([first, self._resampled(positions[1:]) + bias])


_SIGLIP_LAYER = {
    "attention_norm": "encoder.layers.{}.layer_norm1",
    "query": "encoder.layers.{}.self_attn.q_proj",
    "key": "encoder.layers.{}.self_attn.k_proj",
    "value": "encoder.layers.{}.self_attn.v_proj",
    "mixing": "encoder.layers.{}.self_attn.out_proj",
    "perceptron_norm": "encoder.layers.{}.layer_norm2",
    "up": "encoder.layers.{}.mlp.fc1",
    "down": "encoder.layers.{}.mlp.fc2",
}
_SIGLIP_HEAD = {
    "attention_norm": "post_layernorm",
    "mixing": "head.attention.out_proj",
    "perceptron_norm": "head.layernorm",
    "up": "head.mlp.fc1",
    "down": "head.mlp.fc2",
}
_IN_PROJECTION_ORDER = ("query", "key", "value")


class SiglipImage(ImageTower):
    """SigLIP's image tower.

    The core runs its pooling head as one more layer. That layer's query is constant, so it is
    stored as a bias with zero weights.
    """

    prefixes = ("vision_model.",)
    default_patch = 16
    smallest_scale = 160 / 224
    names: ClassVar = _SIGLIP_LAYER | {"patches": "embeddings.patch_embedding"}

    def shape(self) -> Shape:
        layers = self.config["num_hidden_layers"] + 1
        return self._shape("probe", math.prod(self.grid), layers=layers, patch=self.patch)

    def tensor(self, name: str) -> Floats:
        if not name.startswith(f"{self.config['num_hidden_layers']}."):
            return super().tensor(name)
        _, part, kind = name.split(".")
        if part in _SIGLIP_HEAD:
            return self.tensors.read(f"{_SIGLIP_HEAD[part]}.{kind}")

        # The head stores its query, key and value projections as one tensor.
        third = _IN_PROJECTION_ORDER.index(part)
        weight = np.split(self.tensors.read("head.attention.in_proj_weight"), 3)[third]
        bias = np.split(self.tensors.read("head.attention.in_proj_bias"), 3)[third]
        if part == "query":
            bias += (weight * self.tensors.read("head.probe").ravel()).sum(axis=1)
            weight[:] = 0
        if kind == "weight":
            return weight
        return bias

    def _positions(self, bias: Doubles) -> Doubles:
        return self._resampled(self.tensors.read("embeddings.position_embedding.weight")) + bias


class SiglipText(Tower):
    """SigLIP's text tower.

    SigLIP pools its last token and the core pools the first, so tokens and positions are reversed.
    """

    prefixes = ("text_model.",)
    names: ClassVar = _SIGLIP_LAYER | {"last_norm": "final_layer_norm", "projection": "head"}

    def shape(self) -> Shape:
        outputs = self.config.get("projection_size") or self.width
        return self._shape("text", self.config["max_position_embeddings"], outputs=outputs)

    def tensor(self, name: str) -> Floats:
        if name == "positions":
            return self.tensors.read("embeddings.position_embedding.weight")[::-1].copy()
        return super().tensor(name)

    def embeddings(self, tokens: list[int]) -> Floats:
        """Return the tokens' embeddings. Only their rows are read, since the table is large."""
        return self.tensors.read("embeddings.token_embedding.weight", tokens[::-1])


def image_tower(folder: Path, preprocessing: Preprocessing) -> ImageTower | None:
    """Return the image tower in `folder`, or None if the core cannot run its architecture."""
    with loading(folder):
        config = _config(folder)
        kind = config.get("model_type")
        config = config.get("vision_config") or config
        if not _is_supported(config) or not isinstance(config.get("patch_size", 0), int):
            return None
        if kind == "dinov2" and not config.get("use_swiglu_ffn"):
            return Dinov2(folder, config, preprocessing)
        if kind in ("siglip", "siglip_vision_model") and config.get("vision_use_head", True):
            return SiglipImage(folder, config, preprocessing)
        return None


def text_tower(folder: Path) -> SiglipText | None:
    """Return the text tower in `folder`, or None if it has none that the core can run."""
    with loading(folder):
        config = _config(folder)
        kind = config.get("model_type")
        config = config.get("text_config") or {}
        if kind == "siglip" and _is_supported(config):
            return SiglipText(folder, config)
        return None


def _config(folder: Path) -> Any:
    if not (folder / CONFIG_FILE).is_file():
        raise InputError(f"it has no {CONFIG_FILE}")
    return json.loads((folder / CONFIG_FILE).read_bytes())


def _is_supported(config: dict[str, Any]) -> bool:
    return config.get("hidden_act", "gelu") in _GELUS and config.get("num_channels", 3) == 3


def _bicubic(old: int, new: int) -> Doubles:
    """Return the (new, old) matrix of torch's bicubic resampling (a = -0.75; Pillow has -0.5)."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = np.abs(taps - centres)
    weights = np.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    matrix = np.zeros((new, old))
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), weights)
    return matrix
