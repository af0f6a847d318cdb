"""Lists of keywords that no photo need have yet: a plain one, a table, or Lightroom's export."""

import warnings
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from kintag.collection.word_lines import Line, lines_of_table, lines_of_text
from kintag.errors import InputError, KintagWarning
from kintag.files.text import Decoder
from kintag.words import word_key

TABLE_SUFFIXES = (".csv", ".tsv")
_MOST_REMARKS = 10


class WordList(NamedTuple):
    """Each word with its description or "", and each synonym with the word that it stands for."""

    words: dict[str, str]
    synonyms: dict[str, str]


def read_word_list(path: Path, decoder: Decoder | None = None) -> WordList:
    """Read a word on each line, which a tab may follow with a description.

    As in Lightroom, an indent puts a word under the one above, `{word}` is a synonym of that one,
    and `[word]` only groups the words under it. A word's last level is a synonym too, since
    photos' flat keywords have only that. In a list without levels, `: ` does as well as the tab.

    Raises:
        InputError: The list is empty, or a line could mean several things.

    Warns:
        KintagWarning: A line is odd, though it has one likely meaning.
    """
    decoder = decoder or Decoder()
    try:
        lines = _read_lines(path, decoder)
        parents = _parents(lines)
        if all(line.is_synonym for line in parents):
            lines = _with_descriptions_after_colons(lines)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

    remarks = [f"line {line.number} {line.remark}" for line in lines if line.remark]
    if remarks:
        if len(remarks) > _MOST_REMARKS:
            remarks[_MOST_REMARKS:] = ["..."]
        warnings.warn(f"{path}: {'; '.join(remarks)}", KintagWarning, stacklevel=2)
    found = _words_and_synonyms(lines, {line.number: parents[line].number for line in parents})
    if not found.words:
        raise InputError(f"{path} lists no word")
    return WordList(
        {decoder.doubting(word): description for word, description in found.words.items()},
        {synonym: decoder.doubting(word) for synonym, word in found.synonyms.items()},
    )


def _read_lines(path: Path, decoder: Decoder) -> list[Line]:
    data = path.read_bytes()
    if data.isascii():
        text, _ = decoder.decode(data)
    else:  # --encoding may be meant for the photos or the table that the list is given with.
        text, _ = decoder.mixed(data)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return lines_of_table(text)
    return lines_of_text(text)


def _parents(lines: list[Line]) -> dict[Line, Line]:
    """For each line that has one, the nearest word above it with a smaller indent."""
    parents = {}
    branch: list[Line] = []  # From the top level down to the last word.
    for line in lines:
        depth = len(branch)
        while depth and not _is_indented_under(line, branch[depth - 1]):
            depth -= 1
        if depth:
            parents[line] = branch[depth - 1]
        if not line.is_synonym:
            branch[depth:] = [line]
    return parents


def _is_indented_under(line: Line, above: Line) -> bool:
    if above.indent.startswith(line.indent):
        return False
    if line.indent.startswith(above.indent):
        return True
    # The level would depend on the width of a tab.
    raise InputError(
        f"line {line.number} ({line.name}) and line {above.number} ({above.name}) mix tabs and "
        "spaces; indent both in the same way"
    )


def _with_descriptions_after_colons(lines: list[Line]) -> list[Line]:
    """Where lines start alike, as `Job: A` and `Job: B` do, each stays one word."""
    names = {line.name for line in lines if ": " in line.name}
    starts = Counter(name.partition(": ")[0] for name in names)
    described = []
    for line in lines:
        name, colon, description = line.name.partition(": ")
        if name and colon and line.description is None and starts[name] == 1:
            line = line._replace(name=name.strip(), description=description.strip())
        described.append(line)
    return described


def _words_and_synonyms(lines: list[Line], parents: dict[int, int]) -> WordList:
    """`parents` leads from a line's number to that of the line which it is under."""
    has_children = {parents.get(line.number) for line in lines if not line.is_synonym}
    paths: dict[int, str] = {}
    words: dict[str, str] = {}
    meanings: list[tuple[str, str]] = []
    for line in lines:
        above = ""
        word = line.name
        if line.number in parents:
            above = paths[parents[line.number]]
            word = f"{above}|{line.name}"
        if line.is_synonym:
            meanings.append((line.name, above))
            continue
        paths[line.number] = word
        if not (line.is_bracketed and line.number in has_children):
            words[word] = line.description or words.get(word, "")
            meanings.append((line.name, word))

    # Lightroom lets several words share a synonym, and a synonym be a word of its own.
    meant = defaultdict(set, {word_key(word): {word} for word in words})
    for synonym, word in meanings:
        meant[word_key(synonym)].add(word)
    synonyms = {
        synonym: word
        for synonym, word in meanings
        if len(meant[word_key(synonym)]) == 1 and word in words and synonym != word
    }
    return WordList(words, synonyms)
