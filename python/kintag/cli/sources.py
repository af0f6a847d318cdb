"""What commands are pointed at: tagged collections, photos and encoders."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from kintag.cli.console import Watch, complain, some, tell
from kintag.cli.options import Options, split_words
from kintag.collection import Collection, read_collection
from kintag.collection.contents import counted
from kintag.collection.photos import find_files, is_photo
from kintag.collection.settings import ListedWords, joined
from kintag.collection.word_list import TABLE_SUFFIXES, WordList, read_word_list
from kintag.errors import InputError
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
    if collection.keywords:
        return
    message = f"no photo in {source} has a keyword ({collection.summary()})"
    if source.is_dir():
        message += "; --class-folders takes the names of their folders"
    raise InputError(message)


def is_named_as_list(name: str) -> bool:
    """Whether a name ends as that of a word list does."""
    return name.lower().endswith((".txt", *TABLE_SUFFIXES))


def read_lists(values: Iterable[str], encoding: str | None) -> Iterator[ListedWords]:
    """What each `--words` gives: a value is a file of words, or else the words themselves."""
    for value in values:
        path = Path(value)
        if is_file(path) or is_named_as_list(value):
            yield ListedWords(read_word_list(path, Decoder(encoding)), path.resolve())
        elif words := split_words([value]):
            yield ListedWords(WordList(dict.fromkeys(words, ""), {}))


def read_words(values: Iterable[str], encoding: str | None) -> WordList:
    """All that `--words` gives, as one list."""
    return joined(read_lists(values, encoding))


def warn_of_misread(words: Iterable[str]) -> None:
    """Say once which words will not be written, rather than for each photo."""
    if doubted := [word for word in words if isinstance(word, MaybeMisread)]:
        complain(f"warning: {some(doubted)} will not be written: {GUESSED_ENCODING}")


def tell_of_embedded_verdicts(photos: int, *, dry_run: bool = False) -> None:
    """Say that `--write embed` has brought earlier decisions into so many photos, if any."""
    if not photos:
        return
    verb = "Embedded"
    if dry_run:
        verb = "Would embed"
    tell(
        f"{verb} in {counted(photos, 'photo')} the words that you confirmed or rejected earlier, "
        "which were only in sidecars."
    )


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
    # Slow to import, and `undo` needs neither.
    from kintag.features.encoders import Checkpoint, is_encoder
    from kintag.features.spaces import as_spaces

    for space in as_spaces(features):
        if is_encoder(str(space.feature)):
            Checkpoint.fetch(str(space.feature), show_progress=sys.stderr.isatty())
