"""The tokenizer of a text tower, padding texts as the tower was trained."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from kintag.errors import InputError, cause_of

TOKENIZER_FILE = "tokenizer.json"
_CONFIG_FILE = "tokenizer_config.json"


@lru_cache(maxsize=1)
def load_tokenizer(folder: Path, length: int, configured_padding: int) -> Any:
    """Load a tokenizer that gives every text the one length that the tower was trained on.

    It is cached, since SigLIP 2's takes a second to load.

    Args:
        folder: The encoder's folder.
        length: The number of tokens that each text is cut or padded to.
        configured_padding: The `pad_token_id` of the network's own configuration.
    """
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    except Exception as error:  # It raises nothing more exact.
        raise InputError(f"cannot read {folder / TOKENIZER_FILE}: {error}") from error
    padding = _padding(tokenizer, folder, configured_padding)
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=padding)
    return tokenizer


def _padding(tokenizer: Any, folder: Path, configured: int) -> int:
    """Return the id of the padding token.

    The tower pools its last token, which is padding, so a wrong id would change every vector. It
    is the token that tokenizer.json or tokenizer_config.json names. Failing that, it is `<pad>` in
    SigLIP 2's vocabulary, and otherwise the network's `pad_token_id`.
    """
    if tokenizer.padding:
        return int(tokenizer.padding["pad_id"])
    token = _named_padding(folder / _CONFIG_FILE)
    # transformers gives SigLIP 2 the first SigLIP's pad_token_id, which is <eos> in its vocabulary.
    if token is None and configured == tokenizer.token_to_id("<eos>"):
        token = "<pad>"
    if not token:
        return configured
    found = tokenizer.token_to_id(token)
    if found is None:
        return configured
    return int(found)


def _named_padding(config: Path) -> str | None:
    if not config.exists():
        return None
    try:
        token = json.loads(config.read_bytes()).get("pad_token")
    except (ValueError, AttributeError) as error:
        raise InputError(f"cannot read {config}: {cause_of(error)}") from error
    if isinstance(token, dict):
        token = token.get("content")
    if isinstance(token, str):
        return token
    return None
