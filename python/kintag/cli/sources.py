"""What commands are pointed at: tagged collections, photos and encoders."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from kintag.cli.console import Watch, complain, tell
from kintag.cli.info import some
from kintag.cli.options import Options, split_words
from kintag.collection import Collection, read_collection
from kintag.collection.photos import find_files, is_photo
from kintag.collection.word_list import TABLE_SUFFIXES, WordList, read_word_list
from kintag.errors import InputError
from kintag.features.encoders import Checkpoint, is_encoder
from kintag.features.spaces import as_spaces
from kintag.files.paths import is_file
from kintag.files.text import GUESSED_ENCODING, Decoder
from kintag.words import MaybeMisread


def read_source(
    source: Path, reading: Options, watch: Watch, *, may_be_untagged: bool = False
) -> Collection:
    """Read a collection, and say what it holds."""
    collection = read_collection(source, **reading)
    if not may_be_untagged:
        check_tagged(source, collection)
    tell(f"{source}: {collection.summary()}")
    watch.failures += len(collection.missing) + len(collection.unreadable)
    return collection


def check_tagged(source: Path, collection: Collection) -> None:
    """Refuse a collection with nothing to learn from."""
    if not collection.keywords:
        hint = "; --class-folders takes the names of their folders" if source.is_dir() else ""
        raise InputError(f"no photo in {source} has a keyword ({collection.summary()}){hint}")


def read_words(values: Iterable[str], encoding: str | None) -> WordList:
    """What `--words` gives: each value is a file of words, or else the words themselves."""
    found = WordList({}, {})
    for value in values:
        if is_file(Path(value)) or value.lower().endswith((".txt", *TABLE_SUFFIXES)):
            words, synonyms = read_word_list(Path(value), Decoder(encoding))
            found.words.update(words)
            found.synonyms.update(synonyms)
        else:
            found.words.update({word: found.words.get(word, "") for word in split_words([value])})
    return found


def warn_of_misread(words: Iterable[str]) -> None:
    """Say once which words will not be written, rather than for each photo."""
    if doubted := [word for word in words if isinstance(word, MaybeMisread)]:
        complain(f"warning: {some(doubted)} will not be written: {GUESSED_ENCODING}")


def photos_in(
    paths: Iterable[Path], watch: Watch, wanted: Callable[[Path], bool] = is_photo
) -> Iterator[Path]:
    """The photos, or other `wanted` files, at and below `paths`. Finding none is an error."""
    photo = None
    for photo in find_files(paths, wanted, lambda folder, why: watch.fail(f"{folder}: {why}")):
        yield photo
    if photo is None:
        raise InputError(f"there are no photos in {', '.join(map(str, paths))}")


def fetch_encoders(features: str) -> None:
    """Download the encoders that this machine lacks, where the user can watch."""
    for space in as_spaces(features):
        if is_encoder(str(space.feature)):
            Checkpoint.fetch(str(space.feature), show_progress=sys.stderr.isatty())
