"""What a review has done to one photo, so that each step can be taken back exactly."""

from dataclasses import dataclass

from kintag.keywords.snapshot import Snapshot
from kintag.review.photo_words import PhotoState, PhotoWords


@dataclass(frozen=True, eq=False)
class PhotoEdit:
    """What one step did to one photo.

    Attributes:
        revision: How often the photo had been replaced by then.
    """

    before: PhotoWords
    after: PhotoWords
    revision: int

    def changed_words(self) -> dict[str, str]:
        """Return the key and spelling of each word whose status the edit changed."""
        spellings = self.after.spellings() | self.before.spellings()
        return {
            word: spelling
            for word, spelling in spellings.items()
            if self.before.status(word) != self.after.status(word)
        }


class PhotoHistory:
    """The edits of one photo, and the states that its files have been in.

    Attributes:
        edits: Those that have not been taken back, oldest first.
    """

    def __init__(self) -> None:
        self.edits: list[PhotoEdit] = []
        self._states: list[PhotoState] = []
        self._last_seen: Snapshot | None = None

    def note_before_edit(self, state: PhotoState) -> None:
        """Remember the files. If another program has changed them, forget all earlier states."""
        if state.snapshot != self._last_seen:
            self._states.clear()
        if self.snapshot_with(state.words) is None:
            self._states.append(state)

    def note_after_edit(self, state: PhotoState) -> None:
        """Remember how kintag left the files."""
        self._last_seen = state.snapshot

    def snapshot_with(self, words: PhotoWords) -> Snapshot | None:
        """Return the files as they were when they had exactly these words, if that is known."""
        for state in self._states:
            if state.words == words:
                return state.snapshot
        return None

    def words_changed_after(self, edit: PhotoEdit) -> list[str]:
        """Return the words that later edits have changed, even if they changed them back."""
        later = self.edits[self.edits.index(edit) + 1 :]
        return [word for each in later for word in each.changed_words().values()]
