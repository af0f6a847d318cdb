"""The core's transformers beside their peers: python benches/networks.py --help

`network_peers.py` says what to install.
"""

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

import kintag
import network_peers as peers
from harness import best_times, data_folder, peaks, print_setting, print_table
from kintag._core import simd_level
from kintag.arrays import Bytes, Doubles, Floats
from kintag.features.encoders import PRESETS, Checkpoint
from kintag.features.encoders.devices import CORE, Backend
from kintag.features.encoders.encoder import _network
from kintag.pixels import Photo

THREADS = 2
TIMED_PHOTOS = 16
CALIBRATION_PHOTOS = 32
TEXTS = [
    *(f"a photo of {word}." for word in ("a dog", "fog", "a harbour at night", "two red buses")),
    *("sunset", "people walking on a snowy mountain ridge under a clear sky", "ein roter ball"),
]

Row = tuple[object, ...]


def scenes(table: str, count: int) -> list[Path]:
    """Landscapes of every kind."""
    paths = kintag.read_collection(data_folder() / "scenes" / f"{table}.csv").images
    return paths[:: len(paths) // count][:count]


def camera_photos() -> list[Path]:
    """JPEGs of 10 to 13 megapixels."""
    return list(kintag.find_photos(data_folder() / "camera"))


def resized(checkpoint: Checkpoint, paths: list[Path]) -> list[Bytes]:
    """Photos at the network's size."""
    return [checkpoint.preprocessing.resize(Photo(path)) for path in paths]


def cosines(first: Floats, second: Floats) -> Doubles:
    """Of each row to its counterpart."""
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def multiply_adds(checkpoint: Checkpoint) -> float:
    """Those of one photo, when the last layer has only the one query that is pooled."""
    _, layers, tokens, width, _, hidden, _, patch, _ = checkpoint.tower().shape()
    offered, attending = 2 * width * width, 2 * width * (width + hidden + tokens)
    return tokens * (3 * patch**2 * width + layers * offered + (layers - 1) * attending) + attending


def quickest(runs: Iterator[peers.Run], photos: Floats) -> peers.Run:
    """The best of a peer's settings on these photos."""
    settings = {str(at): run for at, run in enumerate(runs)}
    seconds = best_times({name: partial(run, photos) for name, run in settings.items()}, 2)
    return settings[min(seconds, key=seconds.__getitem__)]


def speed(options: argparse.Namespace) -> None:
    """From resized photos to vectors. Only kintag's time includes scaling the pixels."""

    def rows(name: str) -> Iterator[Row]:
        checkpoint = Checkpoint.fetch(name)
        images = resized(checkpoint, scenes("test", TIMED_PHOTOS))
        photos = peers.scaled(checkpoint, images)
        others = peers.scaled(checkpoint, resized(checkpoint, scenes("train", CALIBRATION_PHOTOS)))
        converted = checkpoint, options.keep, THREADS
        starts = {
            "torch-bfloat16": partial(peers.with_torch, checkpoint, "bfloat16", THREADS),
            "torch-float32": partial(peers.with_torch, checkpoint, "float32", THREADS),
            "onnxruntime-int8": partial(peers.with_onnx_runtime, *converted),
            "openvino-float": partial(peers.with_openvino, *converted),
            "openvino-int8": partial(peers.with_openvino, *converted, others),
        }
        runs = {"kintag": partial(kintag.extract, images, name, threads=THREADS, device="cpu")}
        for peer in options.peers:
            runs[peer] = partial(quickest(starts[peer](), photos), photos)
        exact = peers.Pooled(checkpoint).run(photos, THREADS)
        agreement = {peer: cosines(run(), exact).mean() for peer, run in runs.items()}
        seconds = best_times(runs, options.rounds)
        peak = peaks(THREADS)[1] / multiply_adds(checkpoint)
        for peer, each in seconds.items():
            rate, lead = len(images) / each, each / seconds["kintag"]
            share = f"{rate / peak:.0%}" if peer == "kintag" else ""
            yield name, peer, f"{rate:.1f}", f"{lead:.2f}x", f"{agreement[peer]:.4f}", share

    header = ["Encoder", "Engine", "Photos/s", "kintag's lead", "Cosine", "Of the byte peak"]
    print_table(header, itertools.chain.from_iterable(map(rows, options.encoders)))


def fast(options: argparse.Namespace) -> None:
    """`fast` beside torch's `dinov2`, and from camera JPEGs to keywords beside decoding them."""
    tagged = kintag.read_collection(data_folder() / "scenes" / "test.csv")
    annotator = kintag.Annotator("fast", threads=THREADS, device="cpu")
    annotator.fit(tagged.images, tagged.keywords)
    whole, small, large = Checkpoint.fetch("dinov2"), scenes("test", 64), camera_photos() * 16

    def decode(path: Path) -> None:
        with Image.open(path) as image:
            image.draft("RGB", (image.width // 8, image.height // 8))
            image.load()

    with ThreadPoolExecutor(THREADS) as pool:
        photos = peers.scaled(whole, resized(whole, small))
        on_torch = quickest(peers.with_torch(whole, "bfloat16", THREADS), photos)
        runs = {
            "kintag `fast`, small files to keywords": partial(annotator.predict, small),
            "torch `dinov2`, bfloat16": partial(on_torch, photos),
            "kintag `fast`, camera JPEGs to keywords": partial(annotator.predict, large),
            "Pillow decoding those at 1/8 size": lambda: list(pool.map(decode, large)),
        }
        counts = [len(small), len(small), len(large), len(large)]
        seconds = best_times(runs, options.rounds).items()
    rates = [
        (name, f"{count / each:.0f}") for (name, each), count in zip(seconds, counts, strict=True)
    ]
    print_table(["", "Photos/s"], rates)


def region_cosines(checkpoint: Checkpoint, images: list[Bytes]) -> Doubles:
    """Between the core's region vectors, before they are coded, and torch's in float32."""
    by_core, by_torch = (
        np.vstack(_network(checkpoint, backend)(images).regions)
        for backend in (CORE, Backend("cpu", "float32"))
    )
    return cosines(by_core, by_torch)


def agreement(options: argparse.Namespace) -> None:
    """Cosines to transformers in float32."""

    def rows(name: str) -> Iterator[Row]:
        checkpoint, paths = Checkpoint.fetch(name), scenes("test", 58) + camera_photos()
        photos = peers.scaled(checkpoint, resized(checkpoint, paths))
        exact = peers.Pooled(checkpoint).run(photos, THREADS)
        found = cosines(kintag.extract(paths, name, device="cpu"), exact)
        yield name, f"{len(paths)} photos", f"{found.mean():.4f}", f"{found.min():.4f}"
        if checkpoint.has_regions:
            found = region_cosines(checkpoint, resized(checkpoint, paths[::4]))
            yield name, f"{len(found)} regions", f"{found.mean():.4f}", f"{found.min():.4f}"
            folder = checkpoint.folder()
            padding = "</s>" if checkpoint.repository == PRESETS["siglip"][0] else "<pad>"
            tokenize = transformers.PreTrainedTokenizerFast(
                tokenizer_file=str(folder / "tokenizer.json"), pad_token=padding
            )
            tokens = tokenize(TEXTS, padding="max_length", max_length=64, return_tensors="pt")
            with torch.inference_mode():
                tower = transformers.AutoModel.from_pretrained(folder).text_model
                exact = tower(tokens.input_ids).pooler_output.numpy()
            found = cosines(kintag.extract_text(TEXTS, name), exact)
            yield name, f"{len(TEXTS)} texts", f"{found.mean():.4f}", f"{found.min():.4f}"

    header = ["Encoder", "Of", "Mean cosine", "Least"]
    print_table(header, itertools.chain.from_iterable(map(rows, options.encoders)))


TABLES = {"speed": speed, "fast": fast, "agreement": agreement}
PEERS = ["torch-bfloat16", "onnxruntime-int8", "openvino-float", "openvino-int8"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The core's transformers beside their peers.")
    parser.add_argument("--tables", choices=TABLES, nargs="+", default=list(TABLES))
    parser.add_argument("--encoders", nargs="+", default=["dinov2", "siglip"])
    parser.add_argument("--peers", choices=[*PEERS, "torch-float32"], nargs="+", default=PEERS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder for the peers' converted networks")
    chosen = parser.parse_args()
    # Only some peers of the table `speed` need these.
    installed = filter(find_spec, ("onnxruntime", "openvino", "nncf"))
    print_setting("torch", "transformers", *installed, "pillow")
    print(f"torch on {torch.backends.cpu.get_cpu_capability()}, kintag on {simd_level()}\n")
    with tempfile.TemporaryDirectory() as scratch:
        chosen.keep = chosen.keep or Path(scratch)
        for table in chosen.tables:
            TABLES[table](chosen)
