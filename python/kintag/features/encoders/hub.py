"""Encoders from Hugging Face, kept in its client's own cache."""

import errno
import hashlib
import json
import re
import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from kintag.errors import InputError, cause_of
from kintag.features.cache import cache_folder, key_of
from kintag.features.encoders.preprocessing import PROCESSOR_FILE, SETTINGS_FILE, settings_file
from kintag.features.encoders.tensors import SHARD_INDEX, WEIGHTS_FILE, shards_in, weight_files
from kintag.features.encoders.tokenizer import TOKENIZER_FILE
from kintag.features.encoders.towers import CONFIG_FILE

_PROGRESS_BAR_GROUP = "huggingface_hub"
_SHA256 = re.compile("[0-9a-f]{64}")

_client_lock = threading.Lock()


def find(repository: str, revision: str) -> Path | None:
    """Return a revision's folder if all its files are on this machine. Nothing is downloaded."""
    import huggingface_hub as hub  # Slow to import, and not needed for packed weights.

    def look_up(name: str) -> Path | None:
        found = hub.try_to_load_from_cache(repository, name, revision=revision)
        if isinstance(found, str):
            return Path(found)
        return None

    try:
        return _gather(look_up)
    except hub.errors.HFValidationError:
        return None


def download(repository: str, revision: str, *, show_progress: bool) -> Path:
    """Fetch a revision's settings and safetensors weights, and nothing that could hold code."""
    import huggingface_hub as hub

    def fetch(listed: list[str], name: str) -> Path | None:
        if name not in listed:
            return None
        return Path(hub.hf_hub_download(repository, name, revision=revision))

    try:
        with _client_settings(show_progress=show_progress):
            # List the files first: a mirror's reply for an absent file looks like a network error.
            listed = hub.list_repo_files(repository, revision=revision)
            folder = _gather(partial(fetch, listed))
    except Exception as error:  # The client, its transport and the disk each raise their own.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(
                f"cannot download {repository} into {hub.constants.HF_HUB_CACHE}: "
                f"{cause_of(error)}; or set HF_HOME for another folder"
            ) from error
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot download {repository} ({cause}); check the name and the connection, "
            "or name a folder that holds it, as hf:FOLDER"
        ) from error
    if folder is None:
        raise InputError(f"{repository} is not an image encoder with safetensors weights")
    return folder


def command_for(repository: str, revision: str) -> str:
    """Return the shell command that downloads a revision."""
    return (
        f"hf download {repository} --revision {revision} "
        '--include "*.json" --include "*.safetensors"'
    )


def record_digests(repository: str, folder: Path) -> None:
    """Ask the hub for the weights' digests that this machine lacks, for `check_weights`."""
    import huggingface_hub as hub

    # Whatever keeps the hub from answering, the weights that are here can still be used.
    with suppress(Exception), _client_settings(show_progress=True):
        for name in weight_files(folder):
            if _known_digest(folder, name) is None:
                address = hub.hf_hub_url(repository, name, revision=folder.name)
                # The ETag of a large file is its SHA-256.
                etag = hub.get_hf_file_metadata(address).etag or ""
                record = _digest_file(folder, name)
                cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                record.parent.mkdir(parents=True, exist_ok=True)
                record.write_text(etag)


def check_weights(repository: str, folder: Path, digest: str | None) -> None:
    """Refuse weights whose SHA-256 is not `digest`, or else the one recorded at their download."""
    for name in sorted(weight_files(folder)):
        if expected := digest or _known_digest(folder, name):
            with (folder / name).open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
            if found != expected:
                raise InputError(
                    f"the download of {repository} is damaged; get it again with: "
                    f"hf download {repository} {shlex.quote(name)} --revision {folder.name} "
                    "--force-download"
                )


def _known_digest(folder: Path, name: str) -> str | None:
    """Return a file's published SHA-256, from the first record of it on this machine."""

    def by_link() -> str:
        """Where the disk has links, the cache links each large file to one named by its SHA-256."""
        return (folder / name).readlink().name

    def by_listing() -> str:
        """Newer versions of `hf download` keep the repository's list of files."""
        listing = folder.parent.parent / "trees" / f"{folder.name}.json"
        return str(json.loads(listing.read_bytes())["files"][name]["lfs_sha256"])

    for record in (by_link, by_listing, _digest_file(folder, name).read_text):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if _SHA256.fullmatch(digest := record()):
                return digest
    return None


def _digest_file(folder: Path, name: str) -> Path:
    """Return where kintag records a file's digest. The name of `folder` is its commit."""
    return cache_folder() / "encoder-digests" / key_of(folder.name, name).hex()


@contextmanager
def _client_settings(*, show_progress: bool) -> Iterator[None]:
    """Turn off telemetry, and progress bars if unwanted. Both are global, so restore them."""
    from huggingface_hub import constants
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    with _client_lock, ExitStack() as restore:
        telemetry = constants.HF_HUB_DISABLE_TELEMETRY
        restore.callback(setattr, constants, "HF_HUB_DISABLE_TELEMETRY", telemetry)
        constants.HF_HUB_DISABLE_TELEMETRY = True
        if not (show_progress or are_progress_bars_disabled(_PROGRESS_BAR_GROUP)):
            disable_progress_bars(_PROGRESS_BAR_GROUP)
            restore.callback(enable_progress_bars, _PROGRESS_BAR_GROUP)
        yield


def _gather(get: Callable[[str], Path | None]) -> Path | None:
    """Get each file of an encoder, weights last. Return their folder, or None if one is absent."""
    config = get(CONFIG_FILE)
    if config is None or not (get(SETTINGS_FILE) or get(PROCESSOR_FILE)):
        return None
    if not settings_file(config.parent).exists():  # An older processor's file has no settings.
        return None
    get(TOKENIZER_FILE)
    if get(WEIGHTS_FILE):
        return config.parent
    index = get(SHARD_INDEX)
    if index is None:
        return None
    shards = shards_in(index)
    if shards and all(shard.endswith(".safetensors") and get(shard) for shard in shards):
        return config.parent
    return None
