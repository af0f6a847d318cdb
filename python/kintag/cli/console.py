"""What commands show a person: messages, progress bars and tables."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Self

import click

from kintag.collection.contents import counted
from kintag.collection.text import one_line

_MOST_WORDS_LISTED = 20
_ERASE_LINE = "\r\x1b[K"


def tell(message: object) -> None:
    """Write a line to stderr, over any progress bar."""
    line = one_line(str(message))
    if sys.stderr.isatty():
        line = _ERASE_LINE + line
    click.echo(line, err=True)


def complain(message: object) -> None:
    """Say what went wrong."""
    tell(f"kintag: {message}")


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def showing_the_log() -> Iterator[None]:
    """Show what the library logs, such as the device that an encoder took."""
    log = logging.getLogger("kintag")
    handler = _LogHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def as_shown(value: object) -> str:
    """A value as a person reads it."""
    if isinstance(value, float):
        if value == 0 or 1e-3 <= abs(value) < 1e6:
            return f"{value:.3f}"
        return f"{value:.3g}"
    if isinstance(value, list):
        return ", ".join(map(as_shown, value))
    if isinstance(value, dict):
        return " ".join(f"{name} {as_shown(each)}" for name, each in value.items())
    if value is None:
        return "-"
    return one_line(str(value))


def some(words: Sequence[str]) -> str:
    """The first words of a list that may be long, and the number of the others."""
    shown = as_shown(list(words[:_MOST_WORDS_LISTED]))
    if len(words) > _MOST_WORDS_LISTED:
        return f"{shown} and {len(words) - _MOST_WORDS_LISTED:,} more"
    return shown


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows to stdout, with their columns lined up."""
    cells = [[as_shown(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


class Watch:
    """Follows a long job: shows its progress on a terminal, and lists the files that fail.

    If any did, leaving the block ends the command with the status 1.
    """

    def __init__(self) -> None:
        self.failures = 0
        self._on_terminal = sys.stderr.isatty()
        self._stage = ""
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.clear()
        if error is None and self.failures:
            raise click.ClickException(f"finished, but {counted(self.failures, 'file')} failed")

    def progress(self, stage: str, done: int, total: int | None) -> None:
        """Move the progress bar. This is the library's `progress` callback."""
        if not self._on_terminal:
            return
        if stage != self._stage or done < self._bar.n:
            from tqdm import tqdm

            self.clear()
            self._stage = stage
            self._bar = tqdm(desc=stage, total=total, unit="", leave=False)
        self._bar.update(done - self._bar.n)

    def clear(self) -> None:
        """Take the bar off the screen, to make way for results."""
        if self._stage:
            self._bar.close()
            self._stage = ""

    def fail(self, message: object) -> None:
        """List a file that failed."""
        self.failures += 1
        complain(message)
