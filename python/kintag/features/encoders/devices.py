"""Where a network runs, and in which precision."""

from typing import NamedTuple

from kintag.errors import InputError, check_choice
from kintag.features.encoders.extra import import_deep

DEVICES = ("auto", "cpu", "cuda", "mps")


class Placement(NamedTuple):
    """A device that is present, and the name of the float type that is fastest on it."""

    device: str
    precision: str


def check_device(name: str) -> None:
    """Refuse a device that is unknown or absent. Only cuda and mps import torch to find out."""
    if check_choice("device", name, DEVICES) in ("cuda", "mps") and not _is_present(name):
        raise InputError(f"torch finds no {name} device on this machine; use the device cpu")


def place(name: str) -> Placement:
    """Settle what one of `DEVICES` means on this machine."""
    torch = import_deep("torch")
    device = next(filter(_is_present, ("cuda", "mps")), "cpu") if name == "auto" else name
    if device == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return Placement(device, "bfloat16" if has_bfloat16 else "float32")


def _is_present(device: str) -> bool:
    return bool(getattr(import_deep("torch"), device).is_available())
