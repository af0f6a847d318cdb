"""Putting verdicts and guesses on disk, and taking such steps back."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kintag.arrays import Progress
from kintag.errors import InputError
from kintag.keywords.spelling import apart_from
from kintag.keywords.verdicts import Verdicts
from kintag.output.change import Change
from kintag.output.writing import KeywordWriter
from kintag.review.board import Board
from kintag.review.folder import Folder, PhotoState, Standing
from kintag.review.history import PhotoEdit, PhotoHistory
from kintag.review.pictures import Pictures

Action = Callable[[int, Path, PhotoState], list[Change]]
"""Changes a photo, given its number, its path and what its files say now."""


@dataclass
class Step:
    """What one action did.

    Attributes:
        changed: The photos whose words it changed.
    """

    changed: dict[int, PhotoEdit] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Clerk:
    """The board hears of a change only by reading it back from the files."""

    def __init__(
        self, folder: Folder, board: Board, writer: KeywordWriter, pictures: Pictures
    ) -> None:
        self._folder, self._board, self._writer, self._pictures = folder, board, writer, pictures
        self._histories: defaultdict[int, PhotoHistory] = defaultdict(PhotoHistory)
        self._turn = threading.RLock()

    def read(self, photo: int) -> Standing:
        """Bring the board up to date with one photo."""
        return self._read_state(photo).standing

    def decide(
        self,
        photos: Iterable[int],
        verdicts: Verdicts,
        progress: Progress,
        revisions: Mapping[int, int] | None = None,
    ) -> Step:
        """Give photos the owner's verdicts, where they do not have them yet.

        Args:
            revisions: Those of the pictures that were judged. By default, the latest known.
        """
        if revisions is None:
            revisions = self._pictures.revisions()
        return self._carry_out(partial(self._decide, verdicts), list(photos), revisions, progress)

    def write(self, guesses: Mapping[int, list[str]], progress: Progress) -> Step:
        """Add words to photos, marked as kintag's."""

        def add(photo: int, path: Path, _: PhotoState) -> list[Change]:
            return [self._writer.write(path, guesses[photo])]

        return self._carry_out(add, list(guesses), self._pictures.revisions(), progress)

    def take_back(self, step: Step, progress: Progress) -> Step:
        """Undo a step, but for the words that someone has changed again since."""

        def revert(photo: int, path: Path, now: PhotoState) -> list[Change]:
            edit, history = step.changed[photo], self._histories[photo]
            if edit not in history.edits:  # An earlier try took it back.
                return []
            changes = self._revert(edit, history, path, now.standing)
            if not any(change.problems for change in changes):
                history.edits.remove(edit)
            return changes

        revisions = {photo: edit.revision for photo, edit in step.changed.items()}
        return self._carry_out(revert, list(step.changed), revisions, progress, is_undo=True)

    def _read_state(self, photo: int) -> PhotoState:
        with self._turn:
            state = self._folder.read(photo)
            with self._board.lock:
                pooled = state.standing.pooled(self._board.key)
                if pooled != self._board.standings[photo]:
                    self._board.note(photo, pooled)
        return state

    def _decide(self, verdicts: Verdicts, photo: int, path: Path, now: PhotoState) -> list[Change]:
        due = self._unmet(verdicts, now.standing)
        if not due:
            return []
        change = self._writer.decide(path, due | self._for_synonyms(due, now.standing))
        if change.problems:
            return [change]

        after = self.read(photo)
        refused = self._unmet(verdicts, after)
        for word in refused:
            change.complain(f'kintag cannot change "{word}" there; use your photo manager')
        # A refused step leaves no trace, and nor does one that leads back to earlier words.
        snapshot = now.snapshot if refused else self._histories[photo].snapshot_with(after)
        if snapshot is None:
            return [change]
        return [change, self._writer.restore(path, snapshot)]

    def _unmet(self, verdicts: Verdicts, standing: Standing) -> dict[str, bool | None]:
        key_of = self._board.key
        pooled = standing.pooled(key_of)
        return {
            word: verdict
            for word, verdict in verdicts.items()
            if pooled.verdict(key_of(word)) != verdict
        }

    def _for_synonyms(self, verdicts: Verdicts, standing: Standing) -> dict[str, bool | None]:
        """A synonym in the files shares a rejection, and otherwise makes way for the word."""
        key_of = self._board.key
        by_key = {key_of(word): verdict for word, verdict in verdicts.items()}
        synonyms: dict[str, bool | None] = {}
        for word in apart_from(standing.spellings().values(), verdicts):
            if key_of(word) in by_key:
                synonyms[word] = False if by_key[key_of(word)] is False else None
        return synonyms

    def _revert(
        self, edit: PhotoEdit, history: PhotoHistory, path: Path, now: Standing
    ) -> list[Change]:
        before, key_of = edit.before, self._board.key
        changed_again = set(map(key_of, history.words_changed_after(edit)))
        due = {
            word: spelling
            for word, spelling in edit.changed_words().items()
            if now.status(word) == edit.after.status(word) and key_of(word) not in changed_again
        }
        if not due:
            return []
        if snapshot := history.snapshot_with(now.with_words_as_in(before, due.keys())):
            return [self._writer.restore(path, snapshot)]

        # Something else in the files has changed since, and stays. So go word by word.
        changes = []
        judged = [word for word in due if before.verdict(word) != now.verdict(word)]
        if judged:
            verdicts = {due[word]: before.verdict(word) for word in judged}
            ordinary = [due[word] for word in judged if word not in before.confirmed]
            changes.append(self._writer.decide(path, verdicts, ordinary=ordinary))
        if lost := [due[word] for word in due if word in before.written]:
            changes.append(self._writer.write(path, lost))
        if added := [word for word in due if word in now.written]:
            changes.append(self._writer.withdraw(path, but=apart_from(now.written.values(), added)))
        return changes

    def _carry_out(
        self,
        action: Action,
        photos: list[int],
        revisions: Mapping[int, int],
        progress: Progress,
        *,
        is_undo: bool = False,
    ) -> Step:
        step = Step()
        for done, photo in enumerate(photos, 1):
            revision = revisions.get(photo, 0)
            try:
                with self._pictures.editing(photo, revision) as path:
                    with self._turn, self._writer.holding(path):
                        history = self._histories[photo]
                        before = self._read_state(photo)
                        history.note_before_edit(before)
                        for change in action(photo, path, before):
                            step.problems += change.problems
                        after = self._read_state(photo)
                        history.note_after_edit(after)
                    if after.standing != before.standing:
                        step.changed[photo] = PhotoEdit(before.standing, after.standing, revision)
                        if not is_undo:
                            history.edits.append(step.changed[photo])
            except InputError as error:
                step.problems.append(str(error))
            progress("Saving", done, len(photos))
        return step
