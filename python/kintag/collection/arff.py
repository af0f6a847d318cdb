"""Dense or sparse ARFF, whose labels are named by Mulan's XML file or counted as in MEKA."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kintag.arrays import Floats
from kintag.collection.contents import Collection
from kintag.collection.markup import parse_xml
from kintag.collection.options import Options
from kintag.collection.vectors import MOST_VALUES, of_vectors
from kintag.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_MEKA_LABELS = re.compile(r"@relation.*:.*?(?<![^\s:])-c\s+(-?[1-9]\d{0,8})\b", re.IGNORECASE)
# An escaped quote opens nothing, or a line of them would take quadratic time.
_VALUE = re.compile(rf"""(?:{_QUOTED}|\\['"\\]|[^,])+""")


class _Attribute(NamedTuple):
    """An attribute and its columns in the matrix: one, one for each category, or none for text."""

    name: str
    start: int
    width: int
    categories: dict[str, int]
    default: str
    """What a sparse row means by leaving it out."""


def read(path: Path, options: Options) -> Collection:
    """Read the features and the labels."""
    numbered = enumerate(map(str.strip, io.StringIO(options.decoder.read(path), None)), 1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    attributes, label_count = _header(lines)
    matrix = _matrix(list(lines), attributes)

    if options.labels or not label_count:
        labels = _named_labels(attributes, options.labels or _labels_file(path))
    elif abs(label_count) >= len(attributes):
        raise InputError(f"its @relation line has -C {label_count}, which leaves no features")
    elif label_count > 0:
        labels = attributes[:label_count]
    else:  # MEKA counts from the end with a negative number.
        labels = attributes[label_count:]
    for label in labels:
        if label.width != 1 or not np.isin(matrix[:, label.start], (0, 1)).all():
            raise InputError(f"the label {label.name!r} must hold only 0 and 1")
    columns = [label.start for label in labels]
    features = np.delete(matrix, columns, axis=1)
    return of_vectors(path, features, matrix[:, columns], [label.name for label in labels])


def _named_labels(attributes: list[_Attribute], file: Path) -> list[_Attribute]:
    try:
        names = {label.get("name", "") for label in parse_xml(file).iter("{*}label")}
    except InputError as error:
        raise InputError(f"{file.name} {error}") from error
    labels = [attribute for attribute in attributes if attribute.name in names]
    if unknown := names - {label.name for label in labels}:
        raise InputError(f"has no attribute for the label {min(unknown)!r} of {file.name}")
    if not labels:
        raise InputError(f"{file.name} lists no labels; give the right file with --labels")
    return labels


def _labels_file(path: Path) -> Path:
    """`scene.xml` serves `scene-train.arff`."""
    stem = path.stem.lower()
    files = [
        file
        for file in path.parent.iterdir()
        if file.suffix.lower() == ".xml"
        and re.match(rf"{re.escape(file.stem.lower())}(?![a-z])", stem)
    ]
    if not files:
        raise InputError("needs the XML file that lists its labels; give it with --labels")
    return max(files, key=lambda file: len(file.name))


class _ArffHeader(NamedTuple):
    """The declared attributes, and MEKA's count of the labels among them, or else 0."""

    attributes: list[_Attribute]
    label_count: int


def _header(lines: Iterator[tuple[int, str]]) -> _ArffHeader:
    attributes: list[_Attribute] = []
    start = label_count = 0
    for number, line in lines:
        if line.lower().startswith("@data"):
            return _ArffHeader(attributes, label_count)
        if declared := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquoted(declared[1]), declared[2], start))
            start += attributes[-1].width
        elif counted := _MEKA_LABELS.match(line[:1000]):
            label_count = int(counted[1])
        elif not line.lower().startswith("@relation"):
            raise InputError(f"line {number} is not part of an ARFF header")
    raise InputError("is not an ARFF file: it has no @data line")


def _attribute(name: str, kind: str, start: int) -> _Attribute:
    if kind.startswith("{"):
        values = [_unquoted(value) for value in _VALUE.findall(kind[1:].rpartition("}")[0])]
        if values and set(values) <= {"0", "1"}:
            return _Attribute(name, start, 1, {}, values[0])
        if values:
            categories = {value: column for column, value in enumerate(values)}
            return _Attribute(name, start, len(values), categories, values[0])
    elif kind.lower().startswith(("numeric", "real", "integer")):
        return _Attribute(name, start, 1, {}, "0")
    elif kind.lower().startswith(("string", "date")):
        return _Attribute(name, start, 0, {}, "")
    raise InputError(f"the attribute {name!r} has the type {kind}, which is not supported")


@np.errstate(over="raise")
def _matrix(lines: list[tuple[int, str]], attributes: list[_Attribute]) -> Floats:
    width = sum(attribute.width for attribute in attributes)
    if len(lines) * width > MOST_VALUES:
        raise InputError(f"has more than the limit of {MOST_VALUES:,} values")
    defaults = np.zeros(width, np.float32)
    for attribute in attributes:
        _put(defaults, attribute, attribute.default)
    matrix = np.tile(defaults, (len(lines), 1))
    all_numbers = all(attribute.width and not attribute.categories for attribute in attributes)
    for row, (number, line) in zip(matrix, lines, strict=True):
        try:
            if line.startswith("{"):
                _put_sparse_row(row, line, attributes)
            elif all_numbers and "'" not in line and '"' not in line:
                row[:] = _one_for_each(line.split(","), attributes)
            else:
                values = _one_for_each(_VALUE.findall(line), attributes)
                for attribute, value in zip(attributes, values, strict=True):
                    _put(row, attribute, value)
        except FloatingPointError as error:
            raise InputError(f"line {number} has a number too large for 32-bit floats") from error
        except ValueError as error:
            cause = str(error)
            if "?" in cause:
                cause = "it has a missing value"
            raise InputError(f"line {number} cannot be read: {cause}") from error
    return matrix


def _one_for_each(values: list[str], attributes: list[_Attribute]) -> list[str]:
    if len(values) != len(attributes):
        raise ValueError(f"it has {len(values)} values for {len(attributes)} attributes")
    return values


def _put_sparse_row(row: Floats, line: str, attributes: list[_Attribute]) -> None:
    """A line such as `{0 1, 7 0.5}` has pairs of an attribute's number and its value."""
    pairs, closing, _ = line[1:].partition("}")
    if not closing:
        raise ValueError("it is cut short")
    for pair in filter(str.strip, _VALUE.findall(pairs)):
        index, *rest = pair.split(maxsplit=1)
        if not index.isdecimal() or int(index) >= len(attributes):
            raise ValueError(f"there is no attribute {index}")
        _put(row, attributes[int(index)], "".join(rest) or "?")


def _put(row: Floats, attribute: _Attribute, text: str) -> None:
    value = _unquoted(text)
    if attribute.categories:
        if value not in attribute.categories:
            raise ValueError(f"{value!r} is not a value of {attribute.name!r}")
        row[attribute.start : attribute.start + attribute.width] = 0
        row[attribute.start + attribute.categories[value]] = 1
    elif attribute.width:
        row[attribute.start] = float(value)


def _unquoted(text: str) -> str:
    text = text.strip()
    if text.startswith(("'", '"')) and text.endswith(text[0]):
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    return text
