"""Putting verdicts and guesses on disk, and taking such steps back."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kintag.arrays import Progress
from kintag.errors import InputError
from kintag.keywords.companions import can_hold_xmp, is_raw
from kintag.keywords.spelling import apart_from
from kintag.keywords.verdicts import Verdicts, may_have_verdicts
from kintag.output.change import Change
from kintag.output.writing import KeywordWriter
from kintag.review.folder import Folder
from kintag.review.history import PhotoEdit, PhotoHistory
from kintag.review.photo_words import PhotoState, PhotoWords
from kintag.review.pictures import Pictures
from kintag.review.state import ReviewState


class _ActionResult(NamedTuple):
    """What an action did to a photo and, if it has read them since, what the files say."""

    changes: list[Change]
    state: PhotoState | None = None


Action = Callable[[int, Path, PhotoState], _ActionResult]
"""Changes a photo, given its number, its path and what its files say now."""


class Writers(NamedTuple):
    """The writer that `--write` has chosen, and one for sidecars."""

    chosen: KeywordWriter
    sidecars: KeywordWriter

    def of(self, photo: Path) -> KeywordWriter:
        """Return a photo's writer. A camera's own raw format always gets a sidecar."""
        if is_raw(photo) and not can_hold_xmp(photo):
            return self.sidecars
        return self.chosen


@dataclass
class Step:
    """What one action did.

    Attributes:
        changed: The photos whose words it changed.
    """

    changed: dict[int, PhotoEdit] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class StepWriter:
    """Changes every file of a tile. The state learns of a change only by reading it back.

    Args:
        pair_files_like: Joins a photo to its raw file, as a step may come before the loader has.
    """

    def __init__(
        self,
        folder: Folder,
        state: ReviewState,
        writers: Writers,
        pictures: Pictures,
        pair_files_like: Callable[[int], None],
    ) -> None:
        self._folder = folder
        self._state = state
        self._writers = writers
        self._pictures = pictures
        self._pair_files_like = pair_files_like
        self._histories: defaultdict[int, PhotoHistory] = defaultdict(PhotoHistory)
        self._turn = threading.RLock()

    def read(self, photo: int) -> PhotoWords:
        """Bring the state up to date with one photo."""
        return self._read_state(photo).words

    def decide(
        self,
        photos: Iterable[int],
        verdicts: Verdicts,
        progress: Progress,
        revisions: Mapping[int, int] | None = None,
    ) -> Step:
        """Give the tiles of some photos the user's verdicts, where they do not have them yet.

        Args:
            revisions: Those of the pictures that were judged. By default, the latest known.
        """
        if revisions is None:
            revisions = self._pictures.revisions()
        files: dict[int, int] = {}
        for photo in photos:
            files |= self._files_of_tile(photo, revisions.get(photo, 0))
        return self._carry_out(partial(self._decide, verdicts), files, progress)

    def write(self, guesses: Mapping[int, list[str]], progress: Progress) -> Step:
        """Add words to the tiles of some photos, marked as kintag's."""
        revisions = self._pictures.revisions()
        files: dict[int, int] = {}
        words_of_file: dict[int, list[str]] = {}
        for photo, words in guesses.items():
            tile = self._files_of_tile(photo, revisions.get(photo, 0))
            files |= tile
            words_of_file |= dict.fromkeys(tile, words)

        def add(photo: int, path: Path, _: PhotoState) -> _ActionResult:
            return _ActionResult([self._writers.of(path).write(path, words_of_file[photo])])

        return self._carry_out(add, files, progress)

    def take_back(self, step: Step, progress: Progress) -> Step:
        """Undo a step, but for the words that someone has changed again since."""

        def revert(photo: int, path: Path, now: PhotoState) -> _ActionResult:
            edit = step.changed[photo]
            history = self._histories[photo]
            if edit not in history.edits:  # An earlier try took it back.
                return _ActionResult([], now)
            changes = self._revert(edit, history, path, now.words)
            if not any(change.problems for change in changes):
                history.edits.remove(edit)
            return _ActionResult(changes)

        revisions = {photo: edit.revision for photo, edit in step.changed.items()}
        return self._carry_out(revert, revisions, progress, is_undo=True)

    def embed_earlier_verdicts(self, progress: Progress) -> list[Change]:
        """Under `--write embed`, copy into the photos the verdicts that only sidecars have."""
        if not self._writers.chosen.embeds:
            return []
        changes = []
        photos = self._folder.photos
        for photo, path in enumerate(photos):
            if may_have_verdicts(path):
                with suppress(InputError):  # Reading the photo will report it.
                    revision = self._pictures.check(photo)
                    with self._pictures.editing(photo, revision), self._turn:
                        changes.append(self._writers.chosen.embed_verdicts(path))
            progress("Embedding earlier decisions", photo + 1, len(photos))
        return changes

    def _files_of_tile(self, photo: int, revision: int) -> dict[int, int]:
        """Return the files that a step on one picture changes, with their required revisions."""

        def others() -> list[int]:
            with self._state.lock:
                files = self._state.catalogue.tiles.files_of(photo)
            return [each for each in files if each != photo]

        self._pair_files_like(photo)
        if not others():
            return {photo: revision}
        # A file that is found replaced is encoded again, and then leaves the tile if it differs.
        for each in [photo, *others()]:
            with suppress(InputError):  # The step itself will report it.
                self._pictures.check(each)
        latest = self._pictures.revisions()
        if latest.get(photo, 0) != revision:
            return {photo: revision}  # To be refused.
        return {each: latest.get(each, 0) for each in [photo, *others()]}

    def _read_state(self, photo: int) -> PhotoState:
        with self._turn:
            state = self._folder.read(photo, embeds=self._writers.chosen.embeds)
            with self._state.lock:
                self._state.set_words(photo, state.words)
        return state

    def _decide(self, verdicts: Verdicts, photo: int, path: Path, now: PhotoState) -> _ActionResult:
        due = self._unmet(verdicts, now.words)
        if not due:
            return _ActionResult([], now)
        change = self._writers.of(path).decide(path, due | self._for_synonyms(due, now.words))
        if change.problems:
            return _ActionResult([change])

        after = self._read_state(photo)
        refused = self._unmet(verdicts, after.words)
        for word in refused:
            change.complain(f'kintag cannot change "{word}" there; use your photo manager')
        # A refused step leaves no trace, and nor does one that leads back to earlier words.
        snapshot = self._histories[photo].snapshot_with(after.words)
        if refused:
            snapshot = now.snapshot
        if snapshot is None:
            return _ActionResult([change], after)
        return _ActionResult([change, self._writers.of(path).restore(path, snapshot)])

    def _unmet(self, verdicts: Verdicts, words: PhotoWords) -> dict[str, bool | None]:
        """Return the verdicts that a photo does not have yet."""
        key_of = self._state.index.key
        merged = words.with_synonyms_merged(key_of)
        return {
            word: verdict
            for word, verdict in verdicts.items()
            if merged.verdict(key_of(word)) != verdict
        }

    def _for_synonyms(self, verdicts: Verdicts, words: PhotoWords) -> dict[str, bool | None]:
        """Return the verdicts for a word's synonyms in the files: rejected with it, or removed."""
        key_of = self._state.index.key
        by_key = {key_of(word): verdict for word, verdict in verdicts.items()}
        synonyms: dict[str, bool | None] = {}
        for word in apart_from(words.spellings().values(), verdicts):
            if key_of(word) not in by_key:
                continue
            if by_key[key_of(word)] is False:
                synonyms[word] = False
            else:
                synonyms[word] = None
        return synonyms

    def _revert(
        self, edit: PhotoEdit, history: PhotoHistory, path: Path, now: PhotoWords
    ) -> list[Change]:
        before = edit.before
        key_of = self._state.index.key
        changed_again = set(map(key_of, history.words_changed_after(edit)))
        due = {
            word: spelling
            for word, spelling in edit.changed_words().items()
            if now.status(word) == edit.after.status(word) and key_of(word) not in changed_again
        }
        if not due:
            return []
        snapshot = history.snapshot_with(now.with_words_as_in(before, due.keys()))
        if snapshot:
            return [self._writers.of(path).restore(path, snapshot)]

        # Something else in the files has changed since, and stays. So go word by word.
        changes = []
        judged = [word for word in due if before.verdict(word) != now.verdict(word)]
        if judged:
            verdicts = {due[word]: before.verdict(word) for word in judged}
            ordinary = [due[word] for word in judged if word not in before.confirmed]
            changes.append(self._writers.of(path).decide(path, verdicts, ordinary=ordinary))
        added = [word for word in due if word in now.written]
        if added:
            kept = apart_from(now.written.values(), added)
            changes.append(self._writers.of(path).withdraw(path, but=kept))
        lost = [due[word] for word in due if word in before.written.keys() - before.unembedded]
        if lost:
            changes.append(self._writers.of(path).write(path, lost))
        lost_from_sidecar = [due[word] for word in due if word in before.unembedded]
        if lost_from_sidecar:
            changes.append(self._writers.sidecars.write(path, lost_from_sidecar))
        return changes

    def _carry_out(
        self,
        action: Action,
        revisions: Mapping[int, int],
        progress: Progress,
        *,
        is_undo: bool = False,
    ) -> Step:
        """Act on each photo of `revisions`, if it still is that revision."""
        step = Step()
        for done, (photo, revision) in enumerate(revisions.items(), 1):
            try:
                with self._pictures.editing(photo, revision) as path:
                    before, after = self._edit(action, photo, path, step.problems)
                    if after != before:
                        step.changed[photo] = PhotoEdit(before, after, revision)
                        if not is_undo:
                            self._histories[photo].edits.append(step.changed[photo])
            except InputError as error:
                step.problems.append(str(error))
            progress("Saving", done, len(revisions))
        return step

    def _edit(
        self, action: Action, photo: int, path: Path, problems: list[str]
    ) -> tuple[PhotoWords, PhotoWords]:
        """Act on one photo, add to `problems`, and return its words before and after."""
        with self._turn, self._writers.of(path).holding(path):
            history = self._histories[photo]
            before = self._read_state(photo)
            history.note_before_edit(before)
            result = action(photo, path, before)
            for change in result.changes:
                problems += change.problems
            after = result.state or self._read_state(photo)
            history.note_after_edit(after)
        return before.words, after.words
