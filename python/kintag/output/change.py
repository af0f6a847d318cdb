"""What writing or undoing did to one photo."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from kintag.collection.text import one_line
from kintag.errors import InputError, cause_of
from kintag.keywords.editor import FileResult


@dataclass
class Change:
    """What was done for one photo or, in a dry run, what would be.

    Attributes:
        verb: `add`, `remove` or `decide`.
        edits: Each file that changed, with the words that it gained or lost.
        problems: Why a word or a file was left out.
        rejected: The words that were left out because the user has rejected them.
        embedded_verdicts: The earlier verdicts that went from its sidecars into the photo itself.
    """

    photo: Path
    verb: str
    edits: dict[Path, list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    embedded_verdicts: dict[str, bool] = field(default_factory=dict)

    @property
    def words(self) -> list[str]:
        """The words that any file gained or lost."""
        return list(dict.fromkeys(word for words in self.edits.values() for word in words))

    def lines(self) -> list[str]:
        """A line for each file that changed."""
        lines = []
        for verdict, action in ((True, "embed the confirmed"), (False, "remove the rejected")):
            words = [word for word, given in self.embedded_verdicts.items() if given == verdict]
            if words:
                lines.append(f"{self.photo}: {action} {'; '.join(words)}")
        for file, words in self.edits.items():
            lines.append(f"{file}: {self.verb} {'; '.join(words)}")
        return list(map(one_line, lines))

    def complain(self, problem: object) -> None:
        """Note a problem, in a line that names the photo."""
        self.problems.append(one_line(f"{self.photo}: {problem}"))

    def record(self, results: Iterable[FileResult]) -> None:
        """Note what became of each file."""
        for path, words, error in results:
            if error:
                left = "; ".join(words) or "kintag's marks"
                cause = cause_of(error)
                self.complain(f"{path.name} still has {left}, which will not be learned: {cause}")
            elif words:
                self.edits[path] = words

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Turn one file's failure into a problem, so that the run goes on."""
        try:
            yield
        except (InputError, OSError) as error:
            self.note_failure(error)

    def note_failure(self, error: InputError | OSError) -> None:
        """Note why the photo's keywords could not be changed."""
        if isinstance(error, InputError):
            self.complain(error)
        else:
            self.complain(f"its keywords cannot be written: {cause_of(error)}")
