"""The settings file, in which a folder remembers the options of its last review.

docs/formats.md describes the format.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kintag.collection.word_list import WordList
from kintag.errors import InputError
from kintag.files.drafts import check_writable, replacing
from kintag.files.paths import is_file, leads_into
from kintag.words import MaybeMisread

FILE_NAME = ".kintag.json"
WRITE_MODES = ("xmp", "embed")
_VERSION = 1
_MAX_BYTES = 64 << 20

# The type of each field. All but the version may be left out, or null.
_FIELDS: dict[str, type] = {
    "version": int,
    "features": str,
    "model": str,
    "encoding": str,
    "write": str,
    "lists": list,
}
_LIST_FIELDS: dict[str, type] = {
    "file": str,
    "words": dict,
    "synonyms": dict,
    "maybe_misread": list,
}


class ListedWords(NamedTuple):
    """What one `--words` gave, and the file that it was read from, if any."""

    content: WordList
    file: Path | None = None


def joined(lists: Iterable[ListedWords]) -> WordList:
    """All lists as one. Of two descriptions of a word, the later one counts."""
    whole = WordList({}, {})
    for listed in lists:
        for word, description in listed.content.words.items():
            whole.words[word] = description or whole.words.get(word, "")
        whole.synonyms.update(listed.content.synonyms)
    return whole


@dataclass(frozen=True)
class FolderSettings:
    """The options of `kintag review` that shape its model, and where it writes."""

    features: str | None = None
    model: Path | None = None
    encoding: str | None = None
    write: str = "xmp"
    lists: tuple[ListedWords, ...] = ()


def find_settings(folder: Path) -> Path | None:
    """The settings file of a folder, or else that of the nearest folder above it."""
    for place in (folder, *folder.resolve().parents):
        if is_file(place / FILE_NAME):
            return place / FILE_NAME
    return None


def read_settings(path: Path) -> FolderSettings:
    """Read a settings file. The paths in the result are absolute.

    Raises:
        InputError: The file is damaged, or from a later release.
    """
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES >> 20} MiB")
        tree = json.loads(path.read_bytes())
        if not isinstance(tree, dict) or type(tree.get("version")) is not int:
            raise ValueError("it states no version number")
        if tree["version"] <= _VERSION:
            return _from_json(tree, path.parent.resolve())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged ({error}); correct it, or delete it and give the options again"
        ) from error
    raise InputError(f"{path} is from a later release of kintag; upgrade kintag")


def write_settings(folder: Path, settings: FolderSettings) -> None:
    """Make or replace a folder's own settings file, in one step."""
    path = folder / FILE_NAME
    real_folder = folder.resolve()
    if not leads_into(path, real_folder):
        raise InputError(f"{path.name} is a link out of the folder, and was left alone")
    check_writable(path)
    text = json.dumps(_to_json(settings, real_folder), ensure_ascii=False, indent=2)
    with replacing(path) as draft:
        # The bytes of a file name that is not UTF-8 become JSON escapes.
        draft.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def _from_json(tree: dict[str, Any], folder: Path) -> FolderSettings:
    _check_fields(tree, _FIELDS)
    write = tree.get("write") or "xmp"
    if write not in WRITE_MODES:
        raise ValueError(f"'write' must be {' or '.join(WRITE_MODES)}")
    return FolderSettings(
        features=tree.get("features"),
        model=_absolute_path(tree.get("model"), folder),
        encoding=tree.get("encoding"),
        write=write,
        lists=tuple(_list_from_json(node, folder) for node in tree.get("lists") or []),
    )


def _list_from_json(node: Any, folder: Path) -> ListedWords:
    if not isinstance(node, dict):
        raise ValueError("each of its 'lists' must be an object")
    _check_fields(node, _LIST_FIELDS)
    words = node.get("words") or {}
    synonyms = node.get("synonyms") or {}
    misread = node.get("maybe_misread") or []
    if not all(isinstance(text, str) for text in [*words.values(), *synonyms.values(), *misread]):
        raise ValueError("each word, description and synonym must be a text")

    marked = {word: MaybeMisread(word) for word in misread}
    content = WordList(
        {marked.get(word, word): description for word, description in words.items()},
        {synonym: marked.get(word, word) for synonym, word in synonyms.items()},
    )
    return ListedWords(content, _absolute_path(node.get("file"), folder))


def _check_fields(node: dict[str, Any], types: dict[str, type]) -> None:
    for name, value in node.items():
        if name not in types:
            raise ValueError(f"{name!r} is none of its fields: {', '.join(types)}")
        if value is not None and not isinstance(value, types[name]):
            raise ValueError(f"{name!r} has a value of the wrong type")


def _to_json(settings: FolderSettings, folder: Path) -> dict[str, Any]:
    lists = [
        {
            "file": _relative_path(file, folder),
            "words": content.words,
            "synonyms": content.synonyms,
            "maybe_misread": [word for word in content.words if isinstance(word, MaybeMisread)],
        }
        for content, file in settings.lists
    ]
    return {
        "version": _VERSION,
        "features": settings.features,
        "model": _relative_path(settings.model, folder),
        "encoding": settings.encoding,
        "write": settings.write,
        "lists": lists,
    }


def _absolute_path(stored: str | None, folder: Path) -> Path | None:
    if not stored:
        return None
    return Path(os.path.normpath(folder / stored))


def _relative_path(path: Path | None, folder: Path) -> str | None:
    """Relative, so that it still holds when the disk is mounted elsewhere."""
    if path is None:
        return None
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # Windows has no path from one drive to another.
        return path.as_posix()
