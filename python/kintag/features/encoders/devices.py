"""Where a network runs, and in which precision."""

import logging
import shutil
import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from kintag._core import network
from kintag.errors import InputError, MissingExtraError, check_choice, import_extra

_log = logging.getLogger("kintag")

_GPUS = ("cuda", "mps")
DEVICES = ("auto", "cpu", *_GPUS)
_gpu_lock = threading.Lock()

# The drivers of NVIDIA, of AMD, and of any GPU under the Windows Subsystem for Linux.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


class Backend(NamedTuple):
    """Where a network runs: a device that is present, and the fastest number type on it."""

    device: str
    precision: str


CORE = Backend("cpu", f"int8, format {network.FORMAT}")
"""The Rust core. Every other backend is torch."""


def import_deep(module: str) -> ModuleType:
    """Import a package of the extra `deep`, or say how to install it."""
    purpose = "a GPU, or an encoder other than DINOv2 and SigLIP,"
    return import_extra(module, extra="deep", purpose=purpose)


def check_device(name: str) -> None:
    """Refuse a device that is unknown or absent. Only cuda and mps import torch to find out."""
    if check_choice("device", name, DEVICES) in _GPUS and not _is_present(name):
        raise InputError(f"torch finds no {name} device on this machine; use the device cpu")


def may_be_gpu(name: str) -> bool:
    """Return whether a device name could mean a GPU here, without the slow import of torch."""
    if name != "auto":
        return name != "cpu"
    has_driver = any(Path(driver).exists() for driver in _GPU_DRIVERS) or shutil.which("nvidia-smi")
    is_likely = sys.platform == "darwin" or has_driver
    return bool(is_likely and find_spec("torch") and find_spec("transformers"))


def choose_backend(name: str, *, core_runs_it: bool) -> Backend:
    """Resolve one of `DEVICES` to a backend on this machine."""
    device = name
    if name == "auto":
        device = _first_working_device()
    if name in _GPUS and (failure := _failure_on(name)):
        raise InputError(f"torch cannot use this machine's {name} ({failure}); use the device cpu")
    if device == "cpu" and core_runs_it:
        return CORE
    torch = import_deep("torch")
    has_bfloat16 = False
    if device == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device == "cpu" and hasattr(torch.cpu, "get_capabilities"):  # Older torch cannot tell.
        has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
    if has_bfloat16:
        return Backend(device, "bfloat16")
    return Backend(device, "float32")


def exclusive_use(device: str) -> AbstractContextManager[object]:
    """Return a lock for a GPU, since torch can abort if two threads use MPS at once."""
    if device in _GPUS:
        return _gpu_lock
    return nullcontext()


def _first_working_device() -> str:
    try:
        present = list(filter(_is_present, _GPUS))
    except (MissingExtraError, OSError) as error:  # One of torch's libraries does not load.
        _log.info("passing over any GPU: %s", error.__cause__ or error)
        return "cpu"
    for device in present:
        failure = _failure_on(device)
        if not failure:
            return device
        _log.info("passing over the device %s: %s", device, failure)
    return "cpu"


def _is_present(device: str) -> bool:
    return bool(getattr(import_deep("torch"), device).is_available())


def _failure_on(device: str) -> str:
    """Try one operation on a device, and return why it failed, or "" if it worked.

    torch reports a GPU as available even if it has no kernels for it.
    """
    torch = import_deep("torch")
    with exclusive_use(device):
        try:
            torch.ones(2, 2, device=device).matrix_power(2).sum().item()
        except RuntimeError as error:
            return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""
