"""Encoding texts as vectors, in the same space as an encoder's photos."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from kintag._core import network
from kintag.arrays import Floats, Progress, no_progress, thread_count
from kintag.errors import InputError, NotApplicableError
from kintag.features.base import Runtime
from kintag.features.cache import key_of
from kintag.features.encoders.checkpoint import Checkpoint
from kintag.features.encoders.devices import CORE
from kintag.features.encoders.encoder import Encoder
from kintag.features.encoders.hub import command_for
from kintag.features.encoders.packed import packed_weights
from kintag.features.encoders.tokenizer import TOKENIZER_FILE, load_tokenizer
from kintag.features.encoders.towers import SiglipText, loading, text_tower

_STAGE = "Reading the words"
_TOKENIZING_VERSION = 2  # Part of the cache's keys. Raise it when tokens change.
# A batch then takes about half a second, which is the longest that a stop has to wait.
_TEXTS_PER_THREAD = 8


def extract_text(
    texts: Iterable[str], features: str = "best", *, threads: int | None = None
) -> Floats:
    """Compute the vectors of texts, to compare by cosine with those that `extract` gives.

    Args:
        texts: Whole sentences, such as "a photo of a dog.". Case is ignored, `_` is read as a
            space, and what follows the first 63 tokens is left out.
        features: `best`, `siglip`, `siglip2`, `siglip2-large`, or an `hf:` model of that
            architecture.
        threads: The most threads to use; None for every core.

    Returns:
        A float32 matrix of shape (texts, columns).

    Examples:
        >>> kintag.extract_text(["a photo of a dog.", "a photo of a cat."], "best").shape
        (2, 768)
    """
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError("expected several texts; put a single one in a list")
    listed = list(texts)
    threads = thread_count(threads)
    if others := [text for text in listed if not isinstance(text, str)]:
        raise InputError(f"expected texts, got {type(others[0]).__name__}")
    if not isinstance(features, str):
        raise InputError(f"expected the name of one encoder, got {features!r}")
    return encode_texts(Encoder.named(features, Runtime(threads)), listed)


def encode_texts(
    encoder: Encoder, texts: Sequence[str], progress: Progress = no_progress
) -> Floats:
    """Return a vector for each text, from the encoder's cache if possible. Nothing is downloaded.

    Each batch is cached before `progress` is called. So if `progress` raises, or the user presses
    Ctrl-C, the next run resumes from there.
    """
    checkpoint = encoder.checkpoint
    cache = encoder.cache
    if not texts:
        return np.empty((0, _tower(checkpoint).shape().outputs), np.float32)

    keys = {text: key_of(text, checkpoint.revision, CORE, _TOKENIZING_VERSION) for text in texts}
    vectors: dict[str, bytes] = {}
    for text, key in keys.items():
        if cache and (cached := cache.get(key)):
            vectors[text] = cached
    progress(_STAGE, len(vectors), len(keys))

    if missing := [text for text in keys if text not in vectors]:
        for batch in _encode_in_batches(checkpoint, missing, thread_count(encoder.runtime.threads)):
            vectors.update(batch)
            if cache:
                cache.keep({keys[text]: (f"{encoder.name} words", batch[text]) for text in batch})
            progress(_STAGE, len(vectors), len(keys))
    elif cache:
        cache.keep({})  # This updates the entries' time of last use.
    return np.array([np.frombuffer(vectors[text], "<f4") for text in texts])


def _encode_in_batches(
    checkpoint: Checkpoint, texts: list[str], threads: int
) -> Iterator[dict[str, bytes]]:
    """Yield the vectors of one batch of texts at a time, as little-endian float32."""
    tower = _tower(checkpoint)
    if checkpoint.repository and not (tower.folder / TOKENIZER_FILE).exists():
        raise InputError(
            f"reading words needs the {TOKENIZER_FILE} of {checkpoint.repository}, which is not on "
            f"this machine; get it with: {command_for(checkpoint.repository, checkpoint.revision)}"
        )
    tokenizer = load_tokenizer(tower.folder, tower.shape().tokens, tower.config["pad_token_id"])
    weights = packed_weights(checkpoint, "text", lambda: tower)

    def encode(text: str, threads: int) -> bytes:
        # A file name's stray bytes reach Python as surrogates, which the tokenizer refuses.
        plain = text.lower().replace("_", " ").encode(errors="replace").decode()
        with loading(tower.folder):
            embeddings = tower.embeddings(tokenizer.encode(plain).ids)
        return network.encode_text(weights, embeddings, threads).astype("<f4").tobytes()

    # A thread for each text is faster than all threads on one text, unless texts are few.
    encode_one = partial(encode, threads=max(1, threads // len(texts)))
    batch_size = _TEXTS_PER_THREAD * threads
    with ThreadPoolExecutor(threads, thread_name_prefix="kintag") as pool:
        for start in range(0, len(texts), batch_size):
            batch = texts[start : start + batch_size]
            yield dict(zip(batch, pool.map(encode_one, batch), strict=True))


def _tower(checkpoint: Checkpoint) -> SiglipText:
    tower = text_tower(checkpoint.folder())
    if tower is None:
        raise NotApplicableError(f"{checkpoint.name} reads no texts; use siglip or siglip2")
    return tower
