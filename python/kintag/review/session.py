"""One review of one folder: what the page can ask, and the work that goes on meanwhile."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from kintag.arrays import Floats
from kintag.data.vocabulary import Vocabulary
from kintag.errors import ImageError, InputError, KintagError
from kintag.keywords.verdicts import Verdicts
from kintag.model.ranking import parse_query, query_scores
from kintag.output.writing import KeywordWriter
from kintag.review.board import Board, Ranking
from kintag.review.clerk import Clerk, Step
from kintag.review.folder import Folder
from kintag.review.pictures import Pictures
from kintag.review.teacher import Teacher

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
        teacher: Teacher,
        writer: KeywordWriter,
        complain: Callable[[str], None],
    ) -> None:
        self.folder, self.board = folder, Board(len(folder.photos), teacher.synonyms)
        self.stage: tuple[str, int, int | None] | None = ("Reading keywords", 0, None)
        self.saving: tuple[str, int, int | None] | None = None
        self.failure = ""
        self.closing = threading.Event()
        self._teacher, self._complain = teacher, complain
        self.pictures = Pictures(folder, self._photo_replaced)
        self._clerk = Clerk(folder, self.board, writer, self.pictures)
        self._numbers = {name: photo for photo, name in enumerate(folder.names)}
        self._steps: dict[int, Step] = {}
        self._withheld: dict[str, str] = {}
        self._consulted: set[str] | None = None  # Until the model's own words are known.
        self.board.know(teacher.words)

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
        board, teacher, photos = self.board, self._teacher, self.folder.photos
        unread = set()
        for photo in range(len(photos)):
            try:
                self._clerk.read(photo)
            except InputError as error:
                unread.add(photo)
                self._complain(str(error))
            self._progress("Reading keywords", photo + 1, len(photos))

        tagged = {photo: each for photo, each in enumerate(board.standings) if each.is_tagged}
        trained = teacher.learn(self.folder, tagged, self._learning)
        modelled = list(teacher.model.vocabulary.words) if teacher.model else []
        with board.lock:
            board.start(modelled, trained)
            self._consulted = set(map(board.key, modelled))
        reasons = teacher.model.decision.reasons(modelled) if teacher.model else {}
        self._withheld = {board.key(word): reason for word, reason in reasons.items()}
        self._consult(list(board.spellings.values()))

        self._progress("Encoding photos", 0, len(photos))
        known = [[*trained[at].own.values()] if at in trained else [] for at in range(len(photos))]
        for photo, (_, scored) in enumerate(teacher.scores(photos, known)):
            with board.lock:
                if isinstance(scored, ImageError):
                    board.guesses.vectors.append(None)
                else:
                    board.guesses.append(*scored)
                board.version += 1
            if isinstance(scored, ImageError) and photo not in unread:
                self._complain(str(scored))
            self._progress("Encoding photos", photo + 1, len(photos))

    def _photo_replaced(self, photo: int) -> None:
        """Another picture has taken this photo's name. No step can be saved until this returns."""
        with suppress(InputError):  # Whoever next opens or judges the photo is told why.
            self._clerk.read(photo)

    def _learning(self, stage: str, done: int, total: int | None) -> None:
        self._progress("Learning your keywords" if stage != "Tuning" else stage, done, total)

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        if self.closing.is_set():
            raise _ClosedError
        self.stage = stage, done, total

    def _note_saving(self, stage: str, done: int, total: int | None) -> None:
        self.saving = None if done == total else (stage, done, total)

    def _consult(self, words: Iterable[str]) -> None:
        """Start each word that the model lacks from its text. That is slow, so it holds no lock."""
        for word in words:
            if self._consulted is not None and self.board.key(word) not in self._consulted:
                self._consulted.add(self.board.key(word))
                if opinion := self._teacher.read_text(word):
                    with self.board.lock:
                        self.board.guesses.consult(self.board.key(word), opinion)

    def words(self) -> list[dict[str, Any]]:
        """Every word's summary, by name."""
        with self.board.lock:
            words = sorted(self.board.spellings)
        summaries = []
        for word in words:
            with self.board.lock:  # Word by word, so that a decision need not wait for them all.
                summaries.append(self.board.summary(word) | {"withheld": self._withheld.get(word)})
        return summaries

    def foreseen(self, word: str) -> tuple[int, int]:
        """How many of the verdicts on a word follow from the others, and of how many."""
        with self.board.lock:
            return self.board.guesses.foreseen(self.board.key(word))

    def by_word(self, word: str, verdict: bool | None) -> Ranking:
        """The photos with this verdict on a word, which may be new; without one, surest first."""
        self._consult([word])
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
        board, vectors = self.board, self.board.guesses.vectors
        with board.lock:
            vocabulary = Vocabulary(tuple(board.spellings.values()), board.synonyms)
        query = parse_query(text, vocabulary)
        terms = [term for terms in query for term in terms]
        if not terms:
            raise InputError("there is no word to search for")
        unknown = [word for word, _ in terms if vocabulary.number(word) is None]
        opinions = {}
        if unknown and len(query) == 1 and all(wanted for _, wanted in terms) and "," not in text:
            query, phrases = [[(text, True)]], [text]
        else:
            phrases = unknown
        for phrase in phrases:
            if not (opinion := self._teacher.read_text(phrase)):
                raise InputError(
                    f"no photo has the word {unknown[0]!r}, and only SigLIP reads text"
                )
            opinions[phrase] = opinion

        with board.lock:
            is_read = vectors.is_read[: vectors.filled]

            def chances(word: str) -> Floats:
                if word not in opinions:
                    return board.beliefs(board.key(word))
                judged = np.zeros(len(is_read), np.float32)
                if is_read.any():
                    judged[is_read] = opinions[word](vectors.rows[: vectors.filled][is_read])
                return judged

            return Ranking.of(query_scores(query, chances).astype(np.float32), is_read)

    def photo(self, photo: int) -> list[dict[str, Any]]:
        """A photo's own words, its guesses and its rejected words, with the photos behind each."""
        standing, board = self._clerk.read(photo).pooled(self.board.key), self.board
        votes = {}
        with suppress(ImageError):  # Its keywords can be edited all the same.
            explained = self._teacher.votes(self.folder.path(photo))
            votes = {board.key(word): cast for word, cast in explained.items()}

        def entry(word: str, chance: float | None = None) -> dict[str, Any]:
            cast = sorted(votes.get(word, []), key=lambda vote: -vote.weight)
            voters = [self._voter(vote.id, word) for vote in cast if vote.weight > 0]
            alike = board.nearest_with(word, photo, _MOST_BEHIND)
            behind = [it for it in dict.fromkeys([*alike[:2], *voters, *alike]) if it != photo]
            return {
                "word": board.spellings[word],
                "verdict": standing.verdict(word),
                "chance": chance,
                "written": word in standing.written,
                "behind": behind[:_MOST_BEHIND],
            }

        with board.lock:
            guesses = [entry(*guess) for guess in board.guesses_for(photo).items()]
            return [*map(entry, standing.own), *guesses, *map(entry, standing.rejected)]

    def _voter(self, name: str, word: str) -> int | str:
        """Its number if it is here. A model's photo of that name without the word is another."""
        photo = self._numbers.get(name)
        return photo if photo is not None and word in self.board.standings[photo].own else name

    def decide(
        self, photos: Iterable[int], verdicts: Verdicts, revisions: Mapping[int, int] | None = None
    ) -> dict[str, Any]:
        """Put verdicts on disk, and learn from them. `revisions` are as in `Clerk.decide`."""
        with self.board.lock:
            spelled = {
                self.board.spellings.get(self.board.key(w), w): it for w, it in verdicts.items()
            }
        step = self._clerk.decide(photos, spelled, self._note_saving, revisions)
        self._consult(spelled if step.changed else ())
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
