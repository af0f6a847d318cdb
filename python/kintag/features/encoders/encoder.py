"""A pretrained network as a feature.

The cache finds a photo's vector in two steps:

    file identity (path, size, times) --> digest of the resized pixels --> vector

The first entry, a *note*, saves opening an unchanged file. The second is keyed by pixels, so it
survives when the file is moved or its metadata change.
"""

import hashlib
import json
import logging
import os
import platform
import threading
from collections.abc import Callable, Iterator, Sequence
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
from kintag.files.paths import settled_status
from kintag.pixels import Decoding, Photo

_log = logging.getLogger("kintag")

NOTES = "notes"
"""The feature name of the cache entries that are not vectors."""

# On a CPU, the photos between two writes to the cache. On a GPU, the photos in one forward pass.
_BATCH_SIZES = {"cpu": 8, "cuda": 32, "mps": 32}


class _Prepared(NamedTuple):
    """A photo after `Encoder.prepare`.

    Attributes:
        encoded: Its vector, if that was cached or has been computed on the CPU.
        image: Otherwise its resized pixels, which wait for a batch on the GPU.
        key: The key under which to cache its vector. It is empty if nothing is to be cached.
        note: The cache entry that leads from its file to its pixels, if that is new.
    """

    encoded: EncodedPhoto | None
    image: Bytes | None = None
    key: bytes = b""
    note: dict[bytes, tuple[str, bytes]] | None = None


Network: TypeAlias = Callable[[list[Bytes]], Outputs]
"""Turns images of shape (height, width, 3) into their vectors."""


@lru_cache(maxsize=2)
def _network(checkpoint: Checkpoint, backend: Backend) -> Network:
    """Load a network. It is cached, so that repeated calls and a cluster's tasks share it."""
    if backend != CORE:
        import_deep("transformers")
        from kintag.features.encoders.torch_network import TorchNetwork

        return TorchNetwork(checkpoint, backend)
    variant = asdict(checkpoint.preprocessing)
    weights = packed_weights(checkpoint, variant, lambda: cast(ImageTower, checkpoint.tower()))
    return partial(_run_in_core, weights)


def _run_in_core(weights: Bytes, images: list[Bytes]) -> Outputs:
    threads = current_batch.get(PhotoBatch()).threads
    outputs = [encode_photo(weights, image, threads) for image in images]
    vectors, regions = zip(*outputs, strict=True)
    if regions[0] is None:
        return Outputs(np.array(vectors), None)
    return Outputs(np.array(vectors), np.reshape(regions, (len(images), REGIONS, -1)))


@lru_cache
def _vector_key_suffix(backend: Backend, has_regions: bool) -> bytes:
    """Return the part of a vector's cache key that gives its backend and its regions' format."""
    suffix = repr(tuple(backend))
    if has_regions:
        suffix += f" with regions, format {REGIONS_FORMAT}"
    return suffix.encode()


class Encoder:
    """Turns photos into a network's vectors. The network is loaded for the first that needs it."""

    metric = "cosine"

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        check_device(runtime.device)
        self.checkpoint = checkpoint
        self.runtime = runtime
        self.cache: FeatureCache | None = None
        if runtime.cache is True:
            self.cache = FeatureCache.in_folder(cache_folder())
        elif runtime.cache:
            self.cache = FeatureCache.in_folder(Path(runtime.cache))
        self._lock = threading.RLock()
        self._backend: Backend | None = None
        self._core_runs_it: bool | None = None
        self._network: Network | None = None

    @classmethod
    def named(cls, name: str, runtime: Runtime) -> Self:
        """Open the encoder with this name, downloading it if necessary."""
        check_device(runtime.device)
        return cls(Checkpoint.fetch(name), runtime)

    def __reduce__(self) -> tuple[type[Self], tuple[Checkpoint, Runtime]]:
        return type(self), (self.checkpoint, self.runtime)

    @property
    def name(self) -> str:
        """Its name in `features=`."""
        return self.checkpoint.name

    @cached_property
    def has_regions(self) -> bool:
        """Whether it gives regions as well as a vector."""
        return self.checkpoint.has_regions

    @property
    def batch_size(self) -> int:
        """The fewest photos that `finish` should get at once."""
        return _BATCH_SIZES[self.backend.device]

    @property
    def backend(self) -> Backend:
        """The device and precision.

        Finding a GPU needs torch, which is slow to import. So the backend of this machine's last
        run, from the cache, is assumed until the network is really needed.
        """
        with self._lock:
            if self._backend is None:
                self._backend = self._find_backend(may_use_cached=True)
            return self._backend

    def prepare(self, photo: Photo) -> _Prepared:
        """Look a photo up in the cache, or else decode it and, on a CPU, encode it."""
        if not self.cache:
            return self._encode_or_defer(self.checkpoint.preprocessing.resize(photo))
        if cached := self._from_batch_lookup(photo, self.cache):
            return _Prepared(cached)
        identity = self._key(f"{photo.identity}{photo.decoding}".encode())
        digest = self.cache.get(identity)
        if digest and (cached := self._cached_photo(digest)):
            return _Prepared(cached)

        image = self.checkpoint.preprocessing.resize(photo)
        digest = hashlib.sha256(image.tobytes()).digest()
        note = {identity: (NOTES, digest)}
        if cached := self._cached_photo(digest):
            return _Prepared(cached, note=note)
        return self._encode_or_defer(image)._replace(key=self._vector_key(digest), note=note)

    def finish(self, prepared: Sequence[_Prepared]) -> Floats:
        """Return a row for each prepared photo."""
        return np.array([photo.vector for photo in self._finish(prepared)], np.float32)

    def finish_with_regions(self, prepared: Sequence[_Prepared]) -> tuple[Floats, Regions]:
        """Return the photos' rows and regions. The encoder must have regions."""
        photos = self._finish(prepared)
        regions = Regions.concatenate([cast(Regions, photo.regions) for photo in photos])
        return np.array([photo.vector for photo in photos], np.float32), regions

    def _finish(self, prepared: Sequence[_Prepared]) -> list[EncodedPhoto]:
        images = [each.image for each in prepared if each.image is not None]
        newly_encoded = self._encode_in_batches(images)
        photos = [each.encoded or next(newly_encoded) for each in prepared]
        if self.cache:
            entries: dict[bytes, tuple[str, bytes]] = {}
            for each in prepared:
                entries.update(each.note or {})
            for each, photo in zip(prepared, photos, strict=True):
                if each.key:
                    entries[each.key] = (self.name, photo.to_bytes())
            self.cache.keep(entries)
        return photos

    def _encode_in_batches(self, images: list[Bytes]) -> Iterator[EncodedPhoto]:
        size = self.batch_size
        for start in range(0, len(images), size):
            network = self._loaded_network()
            yield from network(images[start : start + size]).by_photo()

    def _encode_or_defer(self, image: Bytes) -> _Prepared:
        network = self._loaded_network()
        if self.backend.device != "cpu":
            return _Prepared(None, image)
        # A CPU gains little from batches, and single photos let Ctrl-C act at once.
        return _Prepared(network([image]).by_photo()[0])

    def _from_batch_lookup(self, photo: Photo, cache: FeatureCache) -> EncodedPhoto | None:
        """Return a cached photo. The first file of a batch looks up all of them in one query."""
        batch = current_batch.get(None)
        if batch is None or photo.path is None:
            return None
        if self not in batch.looked_up:
            batch.looked_up[self] = self._look_up(batch.paths, photo.decoding, cache)
        return batch.looked_up[self].get(photo.path)

    def _look_up(
        self, paths: Sequence[str], decoding: Decoding, cache: FeatureCache
    ) -> dict[str, EncodedPhoto]:
        """Return, by path, the cached photos among these files, without opening any."""
        suffix = str(decoding)
        path_of_note = {}
        for path in paths:
            if status := settled_status(path):
                path_of_note[self._key((status + suffix).encode())] = path

        notes = cache.get_many(list(path_of_note))
        vector_keys = {note: self._vector_key(digest) for note, digest in notes.items()}
        vectors = cache.get_many(list(vector_keys.values()))
        return {
            path_of_note[note]: EncodedPhoto.from_bytes(vectors[key], has_regions=self.has_regions)
            for note, key in vector_keys.items()
            if key in vectors
        }

    def _cached_photo(self, digest: bytes) -> EncodedPhoto | None:
        if not self.cache:
            return None
        stored = self.cache.get(self._vector_key(digest))
        if not stored:
            return None
        return EncodedPhoto.from_bytes(stored, has_regions=self.has_regions)

    def _vector_key(self, digest: bytes) -> bytes:
        return self._key(digest + _vector_key_suffix(self.backend, self.has_regions))

    def _key(self, source: bytes) -> bytes:
        return hashlib.sha256(self._settings + source).digest()

    @cached_property
    def _settings(self) -> bytes:
        return key_of(self.checkpoint.revision, asdict(self.checkpoint.preprocessing))

    def _find_backend(self, *, may_use_cached: bool) -> Backend:
        if self._core_runs_it is None:
            self._core_runs_it = self.checkpoint.is_preset or self.checkpoint.tower() is not None
        device = self.runtime.device
        core_runs_it = self._core_runs_it
        if core_runs_it and not may_be_gpu(device):
            return CORE
        machine = platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES")
        key = key_of(machine, device, core_runs_it and CORE)
        if may_use_cached and self.cache and (cached := self.cache.get(key)):
            return Backend(*json.loads(cached))
        backend = choose_backend(device, core_runs_it=core_runs_it)
        if self.cache:
            self.cache.keep({key: (NOTES, json.dumps(backend).encode())})
        return backend

    def _loaded_network(self) -> Network:
        with self._lock:
            if self._network is None:
                backend = self._find_backend(may_use_cached=False)
                self._backend = backend
                self._network = _network(self.checkpoint, backend)
                if backend == CORE:
                    how = f"int8, {simd_level()}"
                else:
                    how = f"torch, {backend.precision}"
                _log.info("%s runs on the device %s (%s)", self.name, backend.device, how)
            return self._network
