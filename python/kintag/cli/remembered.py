"""The options that a folder remembers. Any option that is given replaces the remembered one."""

from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from kintag.cli.console import complain, some, tell
from kintag.cli.options import Options
from kintag.cli.sources import fetch_encoders, is_named_as_list, read_lists, read_words
from kintag.collection.contents import counted
from kintag.collection.settings import (
    FolderSettings,
    ListedWords,
    find_settings,
    joined,
    read_settings,
    write_settings,
)
from kintag.collection.word_list import read_word_list
from kintag.errors import InputError, cause_of
from kintag.features.base import Runtime
from kintag.features.extraction import Extractor, expand
from kintag.features.spaces import HUB_PREFIX, as_spaces
from kintag.files.paths import absolute, is_file, is_folder
from kintag.files.text import Decoder
from kintag.keywords.spelling import apart_from
from kintag.methods.auto.texts import reads_text

_REVIEW_FEATURES = "best"


def review_settings(
    folder: Path,
    *,
    words: Sequence[str],
    features: str | None = None,
    model: Path | None = None,
    encoding: str | None = None,
    write: str | None = None,
) -> FolderSettings:
    """The given options, with the remembered ones in place of those that were left out."""
    file = find_settings(folder)
    saved = FolderSettings()
    if file:
        saved = read_settings(file)
    recalled = []  # The remembered options that are used, to be shown to the user.
    if saved.encoding and not encoding:
        encoding = saved.encoding
        recalled.append(f"--encoding {encoding}")

    if words:
        lists = tuple(read_lists(words, encoding))
    else:
        lists = tuple(_read_again(listed, encoding) for listed in saved.lists)
        if count := len(joined(lists).words):
            recalled.append(counted(count, "listed word"))

    if model:
        model = model.resolve()
    elif features:
        features = _with_absolute_folders(features)
    elif saved.model:
        model = saved.model
        recalled.append(f"--model {model}")
    elif saved.features:
        features = saved.features
        recalled.append(f"--features {features}")
    else:
        features = _REVIEW_FEATURES

    if recalled:
        tell(f"From {file}: {', '.join(recalled)}.")
    if dropped := apart_from(joined(saved.lists).words, joined(lists).words):
        tell(f"No longer listed: {some(dropped)}.")
    return FolderSettings(features, model, encoding, write or saved.write, lists)


def remember(folder: Path, settings: FolderSettings) -> None:
    """Save the settings, unless the folder has them already, or has them from a folder above."""
    file = find_settings(folder)
    if file and read_settings(file) == settings:
        return
    try:
        write_settings(folder, settings)
    except (InputError, OSError) as error:
        complain(f"warning: {folder} cannot remember these options: {cause_of(error)}")


def prepare_training(
    source: Path | None, words: Sequence[str], training: Options, reading: Options
) -> dict[str, str]:
    """Complete the options of `train` or `evaluate` in place, and return the listed words.

    A folder that has been reviewed is learned as its page learns it, which is with `auto`.
    """
    is_reviewed = source is not None and is_folder(source) and find_settings(source) is not None
    if source is None or not is_reviewed or training["method"] != "auto":
        listed, synonyms = read_words(words, reading["encoding"])
        training["synonyms"] = synonyms | training["synonyms"]
        return listed

    features = None
    if click.get_current_context().get_parameter_source("features") != ParameterSource.DEFAULT:
        features = training["features"]
    settings = review_settings(source, words=words, features=features, encoding=reading["encoding"])
    if settings.model:
        tell("The page starts from that model. This learns from the folder alone, without it.")
    listed, synonyms = joined(settings.lists)
    training["features"] = settings.features or training["features"]
    training["synonyms"] = synonyms | training["synonyms"]
    reading["encoding"] = settings.encoding
    reading["infer_classes"] = False
    # As on the page, a remembered word waits for its first example unless its text can be read.
    if listed and not words and not _can_read_text(training["features"]):
        return {}
    return listed


def _read_again(listed: ListedWords, encoding: str | None) -> ListedWords:
    """The list as its file is now, or the remembered copy if the file is gone."""
    if listed.file is None or not is_named_as_list(listed.file.name):
        return listed
    if not is_file(listed.file):
        tell(f"{listed.file} is gone, so the folder's copy of its words is used.")
        return listed
    return ListedWords(read_word_list(listed.file, Decoder(encoding)), listed.file)


def _can_read_text(features: str) -> bool:
    fetch_encoders(features)
    extractor = Extractor.of(expand(as_spaces(features)), Runtime())
    return any(map(reads_text, extractor.features))


def _with_absolute_folders(features: str) -> str:
    """So that `hf:FOLDER` is found again from another working folder."""
    names = []
    for name in map(str.strip, features.split(",")):
        if name.startswith(HUB_PREFIX):
            [space] = as_spaces(name)
            folder = str(space.feature).removeprefix(HUB_PREFIX)
            if is_folder(Path(folder)) or is_folder(Path(folder.rpartition("@")[0] or folder)):
                name = f"{HUB_PREFIX}{absolute(Path(name.removeprefix(HUB_PREFIX)))}"
        names.append(name)
    return ",".join(names)
