"""One review of one folder: its parts, its start and end, and the steps that the user takes."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from kintag.errors import InputError, KintagError, cause_of
from kintag.keywords.verdicts import Verdicts
from kintag.review.catalogue import Catalogue
from kintag.review.filters import TileFilter
from kintag.review.folder import Folder
from kintag.review.last_review import LastReview, file_for
from kintag.review.loader import Loader, Stage, StoppedError
from kintag.review.pictures import Pictures
from kintag.review.problems import Problems
from kintag.review.start import ModelSource
from kintag.review.state import ReviewState
from kintag.review.step_writer import Step, StepWriter, Writers
from kintag.review.write_plan import plan_writing

_STEPS_KEPT = 200


class StepResult(NamedTuple):
    """How many tiles a step changed, and what it could not do."""

    photos: int
    problems: list[str]


class Session:
    """A thread-safe review. In a `with` block, it loads the folder in the background.

    Args:
        cache: The folder in which a review is remembered for the next, or None for none.
        on_embedded: Told into how many photos `--write embed` has copied earlier verdicts.

    Attributes:
        has_last_review: Whether it starts by showing one.
        failure: Why loading gave up, if it did.
    """

    def __init__(
        self,
        folder: Folder,
        source: ModelSource,
        writers: Writers,
        problems: Problems,
        cache: Path | None,
        on_embedded: Callable[[int], None],
    ) -> None:
        self.folder = folder
        self.source = source
        self.problems = problems
        catalogue = Catalogue(folder.names, [status.size for status in folder.statuses])
        self.state = ReviewState(catalogue, source.synonyms, source.words)
        self.pictures = Pictures(folder, on_replaced=lambda photo: self._loader.reload(photo))
        self.failure = ""
        self._on_embedded = on_embedded
        self._step_writer = StepWriter(
            folder,
            self.state,
            writers,
            self.pictures,
            lambda photo: self._loader.pair_files_like(photo),
        )
        self._steps: dict[int, Step] = {}
        self._saving: Stage | None = None
        self._loader: Loader = Loader(
            folder, self.state, source, self._step_writer.read, problems.add
        )
        self._loading = threading.Thread(target=self._load, daemon=True)
        self._is_loaded = False

        self._remembered_in: Path | None = None
        self._remembered_version = -1
        last_review = None
        if cache:
            self._remembered_in = file_for(folder.real_top, cache)
            last_review = LastReview.load(self._remembered_in)
        self.has_last_review = last_review is not None
        if last_review:
            last_review.restore(folder, self.state)

    def __enter__(self) -> Self:
        self._loading.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._loader.stopping.set()
        self._loading.join()
        self._remember()

    @property
    def stage(self) -> Stage | None:
        """What is going on. None means that the rankings are up to date."""
        if self._saving or self._is_loaded:
            return self._saving
        return self._loader.stage

    def read_again(self, photo: int) -> str | None:
        """Read a photo's words, which another program may have changed. Return any problem."""
        try:
            self._step_writer.read(photo)
        except InputError as error:
            return str(error)
        return self.state.catalogue.unreadable.get(photo)

    def decide(
        self, photos: Iterable[int], verdicts: Verdicts, revisions: Mapping[int, int] | None
    ) -> tuple[int, StepResult]:
        """Put verdicts on disk, as `StepWriter.decide` does. Returns the step's number too."""
        index = self.state.index
        with self.state.lock:
            spelled = {
                index.spellings.get(index.key(word), word): verdict
                for word, verdict in verdicts.items()
            }
        step = self._step_writer.decide(photos, spelled, self._report_saving, revisions)
        return self._keep(step), self._result_of(step)

    def write(
        self, precision: float, tile_filter: TileFilter, leave_out: Iterable[str]
    ) -> tuple[int, StepResult]:
        """Put the guesses of `plan_writing` on disk, but for some words."""
        state = self.state
        by_photo: defaultdict[int, list[str]] = defaultdict(list)
        with state.lock:
            left_out = set(map(state.index.key, leave_out))
            for word, guesses in plan_writing(state, precision, tile_filter.passing(state)).items():
                if word not in left_out:
                    for guess in guesses:
                        by_photo[guess.photo].append(state.index.spellings[word])
        step = self._step_writer.write(dict(sorted(by_photo.items())), self._report_saving)
        return self._keep(step), self._result_of(step)

    def take_back(self, number: int) -> StepResult:
        """Undo one of the last steps. What fails to be undone can be tried again."""
        step = self._steps.get(number)
        if step is None:
            raise InputError("that step is too long ago to be taken back")
        return self._result_of(self._step_writer.take_back(step, self._report_saving))

    def _load(self) -> None:
        try:
            self._embed_earlier_verdicts()
            self._loader.run()
            self._remember()
        except (KintagError, OSError, MemoryError) as error:
            self.failure = str(error) or "out of memory"
            self.problems.add(self.failure)
        except StoppedError:
            pass
        except Exception:
            self.failure = "kintag has failed; the terminal shows how"
            raise
        finally:
            self._is_loaded = True

    def _embed_earlier_verdicts(self) -> None:
        changes = self._step_writer.embed_earlier_verdicts(self._loader.report)
        for change in changes:
            for problem in change.problems:
                self.problems.add(problem)
        self._on_embedded(sum(bool(change.embedded_verdicts) for change in changes))

    def _remember(self) -> None:
        if self._remembered_in is None or self._remembered_version == self.state.version:
            return
        with self.state.lock:
            last_review = LastReview.of(self.folder, self.state)
            self._remembered_version = self.state.version
        try:
            last_review.save(self._remembered_in)
        except (OSError, InputError) as error:
            self.problems.add(f"this review cannot be remembered for the next: {cause_of(error)}")

    def _report_saving(self, stage: str, done: int, total: int | None) -> None:
        if done == total:
            self._saving = None
        else:
            self._saving = Stage(stage, done, total)

    def _keep(self, step: Step) -> int:
        with self.state.lock:
            number = max(self._steps, default=0) + 1
            self._steps[number] = step
            self._steps.pop(number - _STEPS_KEPT, None)
        return number

    def _result_of(self, step: Step) -> StepResult:
        for problem in step.problems:
            self.problems.add(problem)
        with self.state.lock:
            tiles = len(self.state.catalogue.tiles.covers(step.changed))
        return StepResult(tiles, step.problems)
