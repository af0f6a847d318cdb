"""A source of images that may keep its reader waiting, such as a camera or a queue of uploads.

Batches need reading ahead, but no result can be yielded while the source is being waited for.
Reading on another thread would break the sources that belong to their thread, such as an SQLite
cursor. So a source is read one image at a time, each answered before the next is asked for, unless
it gives images faster than they can be answered like that.

The source's *lag* keeps the account. With each image,

    lag = max(0, lag + seconds waited for the image - seconds that answering one image takes)

A source with a lag is not read ahead. A queue that is mostly idle thus never is, however large its
bursts. A walk through folders pays for a stall with an equal time of working one by one.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from statistics import median_low
from typing import TypeVar

from kintag.pixels import ImageLike

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# Longer than a wait for the GIL or a disk, and shorter than a frame of video.
_SECONDS_OF_TOLERATED_LAG = 0.02
# A source may start with a backlog, which says nothing of its pace.
_IMAGES_BEFORE_READING_AHEAD = 64
# One answer may be slow, as it loads a network or reads a huge file, so a median is taken.
_ANSWERS_TIMED = 15


class LiveSource:
    """An iterable of images that notes how long each one took to arrive."""

    def __init__(self, images: Iterable[ImageLike]) -> None:
        self._images = images
        self._images_read = 0
        self._lag = 0.0
        self._seconds_per_answer = 0.0
        # It starts with a zero, so that the first answer alone is not the median.
        self._latest_answers = deque([0.0], maxlen=_ANSWERS_TIMED)

    def __iter__(self) -> Iterator[ImageLike]:
        asked = time.perf_counter()
        for image in self._images:
            waited = time.perf_counter() - asked
            self._lag = max(0.0, self._lag + waited - self._seconds_per_answer)
            self._images_read += 1
            yield image
            asked = time.perf_counter()

    def answer(
        self, jobs: Iterator[Job], run: Callable[[Iterator[Job]], Iterable[Outcome]]
    ) -> Iterator[Outcome]:
        """Yield the outcome of each job, and let `run` read ahead only while this source is fast.

        Args:
            jobs: One for each of these images. Taking a job takes its image.
            run: Gives the outcomes of some jobs, in their order.
        """
        for job in jobs:
            if self._is_fast():
                yield from run(self._while_fast(job, jobs))
            else:
                started = time.perf_counter()
                [outcome] = run(iter([job]))
                self._note_answer(time.perf_counter() - started)
                yield outcome

    def _note_answer(self, seconds: float) -> None:
        self._latest_answers.append(seconds)
        self._seconds_per_answer = median_low(self._latest_answers)

    def _while_fast(self, first: Job, jobs: Iterator[Job]) -> Iterator[Job]:
        yield first
        for job in jobs:
            yield job
            if not self._is_fast():
                return

    def _is_fast(self) -> bool:
        is_known = self._images_read > _IMAGES_BEFORE_READING_AHEAD
        return is_known and self._lag < _SECONDS_OF_TOLERATED_LAG
