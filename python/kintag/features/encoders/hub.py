"""Encoders from Hugging Face, kept in its client's own cache."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from kintag.errors import InputError
from kintag.features.encoders.extra import import_deep
from kintag.features.encoders.preprocessing import SETTINGS_FILE

TOKENIZER_FILE = "tokenizer.json"
_WEIGHTS = "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"


def find(repository: str, revision: str) -> Path | None:
    """The folder of a revision, if the whole of it is on this machine. Never uses the network."""
    hub = import_deep("huggingface_hub")

    def look_up(name: str) -> Path | None:
        found = hub.try_to_load_from_cache(repository, name, revision=revision)
        return Path(found) if isinstance(found, str) else None

    try:
        return _gather(look_up)
    except hub.errors.HFValidationError:
        return None


def download(repository: str, revision: str, *, show_progress: bool) -> Path:
    """Fetch a revision's settings and safetensors weights, and nothing that could hold code."""
    from tqdm import tqdm

    hub = import_deep("huggingface_hub")
    for needed in ("torch", "transformers"):  # Better said before the download than after.
        import_deep(needed)

    def bar(**options: Any) -> Any:
        options.update(disable=None if show_progress else True, leave=False)
        return tqdm(**options)

    try:
        # Asking for an absent file would not do: a mirror's answer looks like a lost connection.
        listed = hub.list_repo_files(repository, revision=revision)
        fetch = partial(hub.hf_hub_download, repository, revision=revision, tqdm_class=bar)
        folder = _gather(lambda name: Path(fetch(name)) if name in listed else None)
    except Exception as error:  # The client, its transport and the disk each raise their own.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot download {repository} ({cause}); check the name and the connection, "
            "or name a folder that holds it, as hf:FOLDER"
        ) from error
    if folder is None:
        raise InputError(f"{repository} is not an image encoder with safetensors weights")
    return folder


def command_for(repository: str, revision: str) -> str:
    """The shell command that fetches a revision."""
    return (
        f"hf download {repository} --revision {revision} "
        '--include "*.json" --include "*.safetensors"'
    )


def _gather(get: Callable[[str], Path | None]) -> Path | None:
    """Get each file of an encoder, the weights last. Gives their folder, or None if one lacks."""
    config = get("config.json")
    if config is None or get(SETTINGS_FILE) is None:
        return None
    get(TOKENIZER_FILE)
    if get(_WEIGHTS):
        return config.parent
    index = get(_SHARD_INDEX)
    shards = set(json.loads(index.read_bytes())["weight_map"].values()) if index else set()
    whole = shards and all(shard.endswith(".safetensors") and get(shard) for shard in shards)
    return config.parent if whole else None
