"""Pretrained image encoders. Importing this package does not import torch."""

from kintag.features.encoders.checkpoint import PRESETS, Checkpoint
from kintag.features.encoders.devices import DEVICES, check_device
from kintag.features.encoders.encoder import Encoder

__all__ = ["DEVICES", "PRESETS", "Checkpoint", "Encoder", "check_device"]
