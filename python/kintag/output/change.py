"""What writing or undoing did to one photo, and the one way in which its files are changed."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from kintag.collection.text import one_line
from kintag.errors import InputError
from kintag.files import replacing


@dataclass
class Change:
    """What was done for one photo or, in a dry run, what would be.

    Attributes:
        verb: `add` or `remove`.
        edits: Each file that changed, with the words that it gained or lost.
        problems: Why a word or a file was left out.
    """

    photo: Path
    verb: str
    edits: dict[Path, list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        """The words that any file gained or lost."""
        return list(dict.fromkeys(word for words in self.edits.values() for word in words))

    def lines(self) -> list[str]:
        """A line for each file that changed."""
        return [
            one_line(f"{file}: {self.verb} {'; '.join(words)}")
            for file, words in self.edits.items()
        ]

    def complain(self, problem: object) -> None:
        """Note a problem, in a line that names the photo."""
        self.problems.append(one_line(f"{self.photo}: {problem}"))

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Turn one file's failure into a problem, so that the run goes on."""
        try:
            yield
        except InputError as error:
            self.complain(error)
        except OSError as error:
            self.complain(f"its keywords cannot be written: {error.strerror}")


def check_writable(path: Path) -> None:
    """Refuse a file that its owner has protected, which a rename would replace all the same."""
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{path.name} is read-only, and was left alone")


@contextmanager
def rewriting(path: Path) -> Iterator[Path]:
    """As `replacing`, and the file keeps its owner and extended attributes where it may."""
    with replacing(path) as draft:
        yield draft
        if path.exists():
            with suppress(OSError):
                shutil.copystat(path, draft)
                os.utime(draft)  # Photo managers and backups notice a change by its time.
                if hasattr(os, "chown"):
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)


def store(path: Path, content: bytes | None) -> None:
    """Replace a file in one step, or delete it if there is no content."""
    if content is None:
        path.unlink(missing_ok=True)
    else:
        with rewriting(path) as draft:
            draft.write_bytes(content)
