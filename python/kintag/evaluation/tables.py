"""The rows of `compare` as a table to read, or to paste into a page or a paper."""

import re
from collections.abc import Sequence
from typing import Any

from kintag.collection.text import one_line

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


def cells(rows: Sequence[dict[str, Any]], figures: Sequence[str]) -> list[list[str]]:
    """A header, and a line for each row. Of `metric` and `transfer`, only one that varies."""
    labels = ["features", "method"]
    for name in ("metric", "transfer"):
        if len({row["options"].get(name) for row in rows} - {None}) > 1:
            labels.append(name)
    columns = [[name, *(one_line(row[name] or "-") for row in rows)] for name in labels]
    for name in figures:
        columns.append([name, *(with_interval(row, name) for row in rows)])
        if f"{name}_p" in rows[0]:
            columns.append(["p", *(_p_value(row[f"{name}_p"]) for row in rows)])
    for name in ("fit_seconds", "tag_seconds"):
        columns.append([name, *(f"{row[name]:.2f}" for row in rows)])
    return [list(line) for line in zip(*columns, strict=True)]


def _p_value(p: float | None) -> str:
    if p is None:
        return "best"
    return f"{p:.3f}"


def with_interval(row: dict[str, Any], name: str) -> str:
    """Such as `0.388 (0.361-0.412)`."""
    digits = 3
    if isinstance(row[name], int):
        digits = 0
    text = f"{row[name]:.{digits}f}"
    if f"{name}_low" in row:
        low = row[f"{name}_low"]
        high = row[f"{name}_high"]
        text += f" ({low:.{digits}f}-{high:.{digits}f})"
    return text


def as_markdown(lines: Sequence[Sequence[str]]) -> str:
    """A table whose first line is its header."""
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"  # Within a word, _ means nothing.
    header, *body = (
        f"| {' | '.join(re.sub(special, _escaped, cell) for cell in line)} |" for line in lines
    )
    return "\n".join([header, "|---" * len(lines[0]) + "|", *body])


def as_latex(lines: Sequence[Sequence[str]]) -> str:
    """A `tabular` that needs no package."""

    def escaped(found: re.Match[str]) -> str:
        return _LATEX.get(found[0]) or _escaped(found)

    def text(cell: str) -> str:
        plain = re.sub(r"[\\~^<>|&%$#_{}]", escaped, cell)
        # An interval takes an en dash.
        return re.sub(r"(?<=\d)-(?=[\d.]+\)$)", "--", plain)

    header, *body = (" & ".join(map(text, line)) + r" \\" for line in lines)
    opening = r"\begin{tabular}{" + "l" * len(lines[0]) + "}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _escaped(found: re.Match[str]) -> str:
    return "\\" + found[0]
