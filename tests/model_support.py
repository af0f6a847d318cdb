"""Reading and altering model and index files, with only what docs/formats.md says of them."""

import json
import zlib

from safetensors import safe_open
from safetensors.numpy import load_file, save_file


def entry_of(path):
    """The header's JSON, with the fields `format`, `crc32` and `model`."""
    with safe_open(path, "np") as file:
        return json.loads(file.metadata()["kintag"])


def tree_of(path):
    """The stored tree, with each array in the place of its reference."""
    arrays = load_file(path)
    text = json.dumps(entry_of(path)["model"])
    return json.loads(text, object_hook=lambda node: arrays.get(node.get("$Array"), node))


def rewrite(path, entry=None, arrays=None):
    """Replace a file's header or arrays, and give it the right checksum."""
    entry = entry or entry_of(path)
    arrays = arrays or load_file(path)
    checksum = zlib.crc32(json.dumps(entry["model"]).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    save_file(arrays, path, {"kintag": json.dumps(entry | {"crc32": checksum})})
