"""One review of one folder: what the page can ask, and the work that goes on meanwhile."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np

from kintag.arrays import Floats
from kintag.data.vocabulary import Vocabulary
from kintag.errors import ImageError, InputError, KintagError, NotApplicableError
from kintag.keywords.verdicts import Verdicts
from kintag.model.model import Model
from kintag.model.ranking import parse_query, query_scores
from kintag.output.writing import KeywordWriter
from kintag.review.board import Board, Location, Ranking
from kintag.review.clerk import Clerk, Step
from kintag.review.folder import Folder
from kintag.review.pictures import Pictures
from kintag.review.start import Encoded, ModelSource, examples_of

# Encoded photos are shown in batches: of this many, or as many as this time brings.
_BATCH_PHOTOS, _BATCH_SECONDS = 512, 0.25
_MOST_BEHIND = 4
_STEPS_KEPT = 200


class Session:
    """Any number of threads may use it, while one of them runs `prepare`.

    Attributes:
        stage: What `prepare` is doing, with the steps done and in all; None once it has ended.
        saving: Likewise, for a step that is being written.
        failure: Why `prepare` gave up, if it did.
    """

    def __init__(
        self,
        folder: Folder,
        source: ModelSource,
        writer: KeywordWriter,
        complain: Callable[[str], None],
    ) -> None:
        self.folder, self.board = folder, Board(len(folder.photos), source.synonyms)
        self.stage: tuple[str, int, int | None] | None = ("Reading keywords", 0, None)
        self.saving: tuple[str, int, int | None] | None = None
        self.failure = ""
        self.closing = threading.Event()
        self._source, self._complain = source, complain
        self.pictures = Pictures(folder, self._photo_replaced)
        self._clerk = Clerk(folder, self.board, writer, self.pictures)
        self._steps: dict[int, Step] = {}
        self._model: Model | None = None  # The first one, which says how photos are encoded.
        self.board.know(source.words)

    def prepare(self) -> None:
        """Read the folder's keywords, train on them, and encode and score every photo."""
        try:
            self._prepare()
        except (KintagError, OSError, MemoryError) as error:
            self.failure = str(error) or "out of memory"
            self._complain(self.failure)
        except _ClosedError:
            pass
        finally:
            self.stage = None

    def _prepare(self) -> None:
        board, photos = self.board, self.folder.photos
        unread = set()
        for photo in range(len(photos)):
            try:
                self._clerk.read(photo)
            except InputError as error:
                unread.add(photo)
                self._complain(str(error))
            self._progress("Reading keywords", photo + 1, len(photos))

        with board.lock:
            full_names = board.join_faces([*self._source.words, *self._source.saved_words])
            standings = list(board.standings)
        examples = examples_of(self.folder, standings, full_names)
        live = self._source.start(examples, self._learning)
        with board.lock:
            board.start(live)
            self._model = model = live.model

        self._progress("Encoding photos", 0, len(photos))
        batch: dict[int, Encoded] = {}
        shown_at = time.monotonic()
        for photo, encoded in enumerate(self._source.encode(model, photos)):
            if not isinstance(encoded, ImageError):
                batch[photo] = encoded
            elif photo not in unread:
                self._complain(str(encoded))
            is_due = len(batch) >= _BATCH_PHOTOS or time.monotonic() > shown_at + _BATCH_SECONDS
            if is_due or photo == len(photos) - 1:
                self._show(model, batch, encoded=photo + 1)
                batch, shown_at = {}, time.monotonic()
            self._progress("Encoding photos", photo + 1, len(photos))
        with board.lock:
            board.current()

    def _show(self, model: Model, batch: Mapping[int, Encoded], encoded: int = 0) -> None:
        if batch:
            described = model.describer.finish_with_regions([it.prepared for it in batch.values()])
        with self.board.lock:
            if batch:
                captures = np.array([each.capture for each in batch.values()])
                self.board.put(list(batch), described, captures)
            self.board.encoded = max(self.board.encoded, encoded)

    def _photo_replaced(self, photo: int) -> None:
        """Another picture has taken this photo's name. No step can be saved until this returns."""
        with suppress(InputError):  # Whoever next opens or judges the photo is told why.
            self._clerk.read(photo)
            if self._model:
                [encoded] = self._source.encode(self._model, [self.folder.path(photo)])
                if not isinstance(encoded, ImageError):
                    self._show(self._model, {photo: encoded})

    def _learning(self, stage: str, done: int, total: int | None) -> None:
        is_reading_photos = stage == "Describing photos"
        self._progress("Learning your keywords" if is_reading_photos else stage, done, total)

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        if self.closing.is_set():
            raise _ClosedError
        self.stage = stage, done, total

    def _note_saving(self, stage: str, done: int, total: int | None) -> None:
        self.saving = None if done == total else (stage, done, total)

    def words(self) -> list[dict[str, Any]]:
        """Every word's summary, by name."""
        with self.board.lock:
            words = sorted(self.board.spellings)
        summaries = []
        for word in words:
            with self.board.lock:  # Word by word, so that a decision need not wait for them all.
                summaries.append(self.board.summary(word))
        return summaries

    def by_word(self, word: str, verdict: bool | None) -> Ranking:
        """The photos with this verdict on a word, which may be new; without one, surest first."""
        board, key = self.board, self.board.key(word)
        with board.lock:
            if key not in board.spellings:
                board.know([word])
            return board.candidates(key) if verdict is None else board.judged(key, verdict)

    def like(self, photo: int) -> Ranking:
        """The photos that are most like one."""
        with self.board.lock:
            return self.board.like(photo)

    def search(self, text: str) -> Ranking:
        """By words with OR and NOT, as `kintag search` has them, or by a description."""
        board = self.board
        with board.lock:
            vocabulary = Vocabulary(tuple(board.spellings.values()), board.synonyms)
        query = parse_query(text, vocabulary)
        terms = [term for terms in query for term in terms]
        if not terms:
            raise InputError("there is no word to search for")
        unknown = [word for word, _ in terms if not vocabulary.under(word)]
        if unknown and len(query) == 1 and all(wanted for _, wanted in terms) and "," not in text:
            query = [[(text, True)]]

        def chances(word: str) -> Floats:
            if numbers := vocabulary.under(word):
                beliefs = (board.beliefs(board.key(vocabulary.words[it])) for it in numbers)
                return reduce(np.maximum, beliefs)
            if (live := board.current()) is None:
                return np.zeros(len(self.folder.photos), np.float32)
            try:
                return live.chances_for_text(word)
            except NotApplicableError as error:
                message = f"no photo has the word {unknown[0]!r}, and only SigLIP reads text"
                raise InputError(message) from error

        with board.lock:
            return Ranking.of(query_scores(query, chances).astype(np.float32), board.is_read())

    def photo(self, photo: int) -> list[dict[str, Any]]:
        """A photo's own words, its guesses and its rejected words, with the photos behind each."""
        standing, board = self._clerk.read(photo).pooled(self.board.key), self.board

        def entry(word: str, chance: float | None = None) -> dict[str, Any]:
            return {
                "word": board.spellings[word],
                "verdict": standing.verdict(word),
                "chance": chance,
                "written": word in standing.written,
                "behind": board.behind(word, photo, _MOST_BEHIND),
            }

        with board.lock:
            guesses = [entry(*guess) for guess in board.guesses_for(photo).items()]
            return [*map(entry, standing.own), *guesses, *map(entry, standing.rejected)]

    def can_locate(self, photo: int) -> bool:
        """Whether `locate` has an answer for a photo."""
        with self.board.lock:
            return self.board.regions(photo) is not None

    def locate(self, word: str, photo: int) -> Location:
        """As `Board.locate`, for any spelling of a listed word."""
        with self.board.lock:
            return self.board.locate(self.board.key(word), photo)

    def decide(
        self, photos: Iterable[int], verdicts: Verdicts, revisions: Mapping[int, int] | None = None
    ) -> dict[str, Any]:
        """Put verdicts on disk, and learn from them. `revisions` are as in `Clerk.decide`."""
        with self.board.lock:
            spelled = {
                self.board.spellings.get(self.board.key(w), w): it for w, it in verdicts.items()
            }
        step = self._clerk.decide(photos, spelled, self._note_saving, revisions)
        return self._kept(step)

    def remaining(self, precision: float) -> dict[int, list[str]]:
        """The guesses that `write` would add to each photo."""
        with self.board.lock:
            return self.board.remaining(precision)

    def write(self, precision: float) -> dict[str, Any]:
        """Put the remaining guesses on disk, marked as guesses."""
        return self._kept(self._clerk.write(self.remaining(precision), self._note_saving))

    def take_back(self, number: int) -> dict[str, Any]:
        """Undo one of the last steps. What fails to be undone can be tried again."""
        if not (step := self._steps.get(number)):
            raise InputError("that step is too long ago to be taken back")
        undone = self._clerk.take_back(step, self._note_saving)
        return {"photos": len(undone.changed), "problems": undone.problems}

    def _kept(self, step: Step) -> dict[str, Any]:
        with self.board.lock:
            number = max(self._steps, default=0) + 1
            self._steps[number] = step
            self._steps.pop(number - _STEPS_KEPT, None)
        return {"step": number, "photos": len(step.changed), "problems": step.problems}


class _ClosedError(Exception):
    """Ends `prepare` from within a progress callback."""
