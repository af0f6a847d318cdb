"""What the benchmark commands share: data, interleaved timing and Markdown tables."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from operator import truediv
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

THREADS = 2
"""The threads that kintag and its peers get, unless a table says otherwise."""


def data_folder() -> Path:
    """The folder that KINTAG_DATA names."""
    folder = os.environ.get("KINTAG_DATA")
    if not folder:
        sys.exit("set KINTAG_DATA to the folder that holds corel5k/")
    return Path(folder)


def processor() -> str:
    """The processor's name, family and model."""
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return platform.processor()
    fields = {
        key.strip(): value.strip()
        for key, _, value in (line.partition(":") for line in info.read_text().splitlines())
    }
    if "cpu family" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


_HELD_TO_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_SIMD_LEVEL": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_PEER_SETTINGS = {
    "avx512": {"OPENBLAS_CORETYPE": "SkylakeX"},
    "avxvnni": _HELD_TO_AVX2,
    "avx2": _HELD_TO_AVX2,
}


def match_instruction_sets() -> None:
    """Restart this command with OpenBLAS, faiss and NumPy on the instruction set of kintag.

    Left alone, the OpenBLAS in the faiss wheel can pick a kernel several times slower.
    """
    from threadpoolctl import threadpool_info

    from kintag._core import simd_level

    settings = _PEER_SETTINGS.get(simd_level(), {})
    if not settings.items() <= os.environ.items():
        os.environ.update(settings)
        os.environ.pop("OPENBLAS_L2_SIZE", None)
        os.execv(sys.executable, sys.orig_argv)
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    if settings and kernels - {settings["OPENBLAS_CORETYPE"]}:
        sys.exit(f"OpenBLAS runs {sorted(kernels)}, and not {settings['OPENBLAS_CORETYPE']} alone")


def peaks(threads: int) -> list[float]:
    """The operations a second that `peak.c` lists, with every thread at work."""
    from kintag._core import simd_level

    if not simd_level().startswith("avx"):
        return [np.nan] * 3
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(threads) as pool:
        program = Path(folder) / "peak"
        subprocess.run(["cc", "-O1", Path(__file__).with_name("peak.c"), "-o", program], check=True)

        def measure() -> ArrayLike:
            outputs = pool.map(subprocess.check_output, [[program, simd_level()]] * threads)
            return np.array([output.split() for output in outputs], float).sum(axis=0)

        return list(1e9 * np.max([measure() for _ in range(3)], axis=0))


def print_setting(*packages: str) -> None:
    """Say what the figures were measured on."""
    from threadpoolctl import threadpool_info

    from kintag._core import simd_level

    print(f"{processor()}, {os.cpu_count()} cores, kintag on {simd_level()}")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", *packages)))
    for pool in threadpool_info():
        kernel = pool.get("architecture", "")
        print(f"{Path(pool['filepath']).name}: {pool['num_threads']} threads {kernel}".rstrip())
    print()


def cpu_seconds() -> float:
    """The CPU time of this process, and of the child processes that have ended."""
    import resource  # Windows has none.

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def wait_until_idle() -> None:
    """Wait for this process's threads to rest, but for no more than a second.

    OpenMP and BLAS threads spin on after their turn, OpenBLAS's for a tenth of a second, and would
    take a core from the next contender.
    """
    pause = 0.02
    for _ in range(round(1 / pause)):
        start = time.process_time()
        time.sleep(pause)
        if time.process_time() - start < pause / 10:
            return


Contenders = Mapping[str, Callable[[], object]]


def times(contenders: Contenders, rounds: int) -> dict[str, list[float]]:
    """Each contender's seconds in each round. They take turns, so noise falls on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            wait_until_idle()
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return seconds


def best_times(contenders: Contenders, rounds: int = 5) -> dict[str, float]:
    """Each contender's best seconds."""
    return {name: min(seconds) for name, seconds in times(contenders, rounds).items()}


def speed_ups(alone: Callable[[], object], shared: Callable[[], object], rounds: int) -> list[str]:
    """The gain from more threads: in the median round, and between the two best times.

    On shared cores the second is erratic and runs low, since one core is undisturbed more often
    than all are at once.
    """
    one, many = times({"alone": alone, "shared": shared}, rounds).values()
    return [f"{median(map(truediv, one, many)):.2f}x", f"{min(one) / min(many):.2f}x"]


def decode_with_pillow(paths: Iterable[Path]) -> None:
    """The yardstick: Pillow decodes each photo on this thread, and does nothing more."""
    for path in paths:
        with Image.open(path) as image:
            image.load()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row as soon as it is known."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
