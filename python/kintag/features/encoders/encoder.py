"""A pretrained network as a feature."""

import hashlib
import json
import logging
import os
import platform
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias, cast

import numpy as np

from kintag._core import simd_level
from kintag._core.network import encode_photo
from kintag._core.regions import FORMAT as REGIONS_FORMAT
from kintag.arrays import Bytes, Floats
from kintag.features.base import PhotoBatch, Runtime, current_batch
from kintag.features.cache import FeatureCache, cache_folder, key_of
from kintag.features.encoders.checkpoint import Checkpoint
from kintag.features.encoders.devices import (
    CORE,
    Backend,
    check_device,
    choose_backend,
    import_deep,
    may_be_gpu,
)
from kintag.features.encoders.outputs import EncodedPhoto, Outputs
from kintag.features.encoders.packed import packed_weights
from kintag.features.encoders.towers import ImageTower
from kintag.features.regions import REGIONS, Regions
from kintag.files import PathLike
from kintag.files.paths import settled_status
from kintag.pixels import Decoding, Photo

_log = logging.getLogger("kintag")

NOTES = "notes"
"""The name of the cache's entries that are no vectors."""

# Photos between two writes to the cache on a processor, and in one pass on a GPU.
_BATCH_SIZES = {"cpu": 8, "cuda": 32, "mps": 32}


class _Prepared(NamedTuple):
    """A photo as encoded, or else its image, with what the cache is to learn of it."""

    encoded: EncodedPhoto | None
    image: Bytes | None = None
    key: bytes = b""
    note: dict[bytes, tuple[str, bytes]] | None = None


Network: TypeAlias = Callable[[list[Bytes]], Outputs]
"""From images of shape (height, width, 3) to their vectors."""


@lru_cache(maxsize=2)
def _network(checkpoint: Checkpoint, backend: Backend) -> Network:
    """Kept, so that repeated calls of `extract` and a cluster's tasks load it once."""
    if backend != CORE:
        import_deep("transformers")
        from kintag.features.encoders.torch_network import TorchNetwork

        return TorchNetwork(checkpoint, backend)
    part = asdict(checkpoint.preprocessing)
    weights = packed_weights(checkpoint, part, lambda: cast(ImageTower, checkpoint.tower()))
    return partial(_run_in_core, weights)


def _run_in_core(weights: Bytes, images: list[Bytes]) -> Outputs:
    threads = current_batch.get(PhotoBatch()).threads
    outputs = [encode_photo(weights, image, threads) for image in images]
    vectors, regions = zip(*outputs, strict=True)
    if regions[0] is None:
        return Outputs(np.array(vectors), None)
    return Outputs(np.array(vectors), np.reshape(regions, (len(images), REGIONS, -1)))


@lru_cache
def _contents_of_a_vector(backend: Backend, has_regions: bool) -> bytes:
    """The part of its key in the cache that says how it was computed and what goes with it."""
    contents = repr(tuple(backend))
    if has_regions:
        contents += f" with regions, format {REGIONS_FORMAT}"
    return contents.encode()


class Encoder:
    """Turns photos into a network's vectors. The network is loaded for the first that needs it."""

    metric = "cosine"

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        check_device(runtime.device)
        self.checkpoint = checkpoint
        self.runtime = runtime
        folder = cache_folder() if runtime.cache is True else runtime.cache
        self.cache = FeatureCache.in_folder(Path(folder)) if folder else None
        self._lock = threading.RLock()
        self._backend: Backend | None = None
        self._core_runs_it: bool | None = None
        self._network: Network | None = None

    @classmethod
    def named(cls, name: str, runtime: Runtime) -> Self:
        """Open what `Checkpoint.fetch` finds, downloading it if need be."""
        check_device(runtime.device)
        return cls(Checkpoint.fetch(name), runtime)

    def __reduce__(self) -> tuple[type[Self], tuple[Checkpoint, Runtime]]:
        return type(self), (self.checkpoint, self.runtime)

    @property
    def name(self) -> str:
        """What `features=` calls it."""
        return self.checkpoint.name

    @cached_property
    def has_regions(self) -> bool:
        """Whether `finish_with_regions` gives any."""
        return self.checkpoint.has_regions

    @property
    def batch_size(self) -> int:
        """The fewest photos that `finish` should get at once."""
        return _BATCH_SIZES[self.backend.device]

    @property
    def backend(self) -> Backend:
        """The device and precision.

        Where finding them out takes torch, which is slow to import, what they were in this
        machine's last run stands in for them until the network is needed.
        """
        with self._lock:
            if self._backend is None:
                self._backend = self._find_backend(trusting=True)
            return self._backend

    def prepare(self, photo: Photo) -> _Prepared:
        """Look a photo up in the cache, or else decode it and, on a processor, encode it.

        A vector is kept under a digest of the network's pixels, which a change of metadata leaves
        alone. A note leads from the file's identity to that digest, so that it is not even opened.
        """
        if not self.cache:
            return self._encoded(self.checkpoint.preprocessing.resize(photo))
        if kept := self._found_with_its_batch(photo, self.cache):
            return _Prepared(kept)
        identity = self._key(f"{photo.identity}{photo.decoding}".encode())
        if (pixels := self.cache.get(identity)) and (kept := self._kept(pixels)):
            return _Prepared(kept)
        image = self.checkpoint.preprocessing.resize(photo)
        pixels = hashlib.sha256(image.tobytes()).digest()
        note = {identity: (NOTES, pixels)}
        if kept := self._kept(pixels):
            return _Prepared(kept, note=note)
        return self._encoded(image)._replace(key=self._vector_key(pixels), note=note)

    def finish(self, prepared: Sequence[_Prepared]) -> Floats:
        """A row for each prepared photo."""
        return np.array([photo.vector for photo in self._finish(prepared)], np.float32)

    def finish_with_regions(self, prepared: Sequence[_Prepared]) -> tuple[Floats, Regions]:
        """The same rows, and the photos' regions. Only for an encoder that `has_regions`."""
        photos = self._finish(prepared)
        regions = Regions.concatenate([cast(Regions, photo.regions) for photo in photos])
        return np.array([photo.vector for photo in photos], np.float32), regions

    def _finish(self, prepared: Sequence[_Prepared]) -> list[EncodedPhoto]:
        images = [each.image for each in prepared if each.image is not None]
        size = self.batch_size
        encoded = (
            photo
            for start in range(0, len(images), size)
            for photo in self._loaded()(images[start : start + size]).by_photo()
        )
        photos = [each.encoded or next(encoded) for each in prepared]
        if self.cache:
            entries = {key: note for each in prepared for key, note in (each.note or {}).items()}
            for each, photo in zip(prepared, photos, strict=True):
                if each.key:
                    entries[each.key] = self.name, photo.to_bytes()
            self.cache.keep(entries)
        return photos

    def _encoded(self, image: Bytes) -> _Prepared:
        network = self._loaded()
        if self.backend.device != "cpu":
            return _Prepared(None, image)
        # A processor gains little from batches, and single photos let Ctrl-C act at once.
        return _Prepared(network([image]).by_photo()[0])

    def _found_with_its_batch(self, photo: Photo, cache: FeatureCache) -> EncodedPhoto | None:
        """The first file of a batch has all of them looked up, which is far quicker."""
        batch = current_batch.get(None)
        if batch is None or not isinstance(photo.source, str | os.PathLike):
            return None
        if self not in batch.looked_up:
            # This is mostly Python, so two threads at once would only fight over the GIL.
            with self._lock:
                batch.looked_up[self] = self._look_up(batch.files, photo.decoding, cache)
        return batch.looked_up[self].get(os.fsdecode(photo.source))

    def _look_up(
        self, files: Sequence[PathLike], decoding: Decoding, cache: FeatureCache
    ) -> dict[str, EncodedPhoto]:
        """By their paths, the files that the cache knows without opening them."""
        suffix = str(decoding)
        path_of_note = {}
        for path in map(os.fsdecode, files):
            if status := settled_status(path):
                path_of_note[self._key((status + suffix).encode())] = path

        notes = cache.get_many(list(path_of_note))
        vector_keys = {note: self._vector_key(pixels) for note, pixels in notes.items()}
        vectors = cache.get_many(list(vector_keys.values()))
        return {
            path_of_note[note]: EncodedPhoto.from_bytes(vectors[key], has_regions=self.has_regions)
            for note, key in vector_keys.items()
            if key in vectors
        }

    def _kept(self, pixels: bytes) -> EncodedPhoto | None:
        kept = self.cache and self.cache.get(self._vector_key(pixels))
        return EncodedPhoto.from_bytes(kept, has_regions=self.has_regions) if kept else None

    def _vector_key(self, pixels: bytes) -> bytes:
        return self._key(pixels + _contents_of_a_vector(self.backend, self.has_regions))

    def _key(self, source: bytes) -> bytes:
        return hashlib.sha256(self._settings + source).digest()

    @cached_property
    def _settings(self) -> bytes:
        return key_of(self.checkpoint.revision, asdict(self.checkpoint.preprocessing))

    def _find_backend(self, *, trusting: bool) -> Backend:
        if self._core_runs_it is None:
            self._core_runs_it = self.checkpoint.is_preset or self.checkpoint.tower() is not None
        device, core_runs_it = self.runtime.device, self._core_runs_it
        if core_runs_it and not may_be_gpu(device):
            return CORE
        machine = platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES")
        key = key_of(machine, device, core_runs_it and CORE)
        if trusting and self.cache and (noted := self.cache.get(key)):
            return Backend(*json.loads(noted))
        backend = choose_backend(device, core_runs_it=core_runs_it)
        if self.cache:
            self.cache.keep({key: (NOTES, json.dumps(backend).encode())})
        return backend

    def _loaded(self) -> Network:
        with self._lock:
            if self._network is None:
                backend = self._backend = self._find_backend(trusting=False)
                self._network = _network(self.checkpoint, backend)
                how = f"int8, {simd_level()}" if backend == CORE else f"torch, {backend[1]}"
                _log.info("%s runs on the device %s (%s)", self.name, backend.device, how)
            return self._network
