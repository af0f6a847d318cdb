"""A source of images that may keep its reader waiting, such as a camera or a queue of uploads.

Batches need reading ahead, but no result can be yielded while the source is being waited for.
Reading on another thread would break the sources that belong to their thread, such as an SQLite
cursor. So a source is read one image at a time, each answered before the next is asked for, until
it has shown that it is fast. One long wait takes it back to that.
"""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from kintag.pixels import ImageLike

Item = TypeVar("Item")

# Longer than a wait for the GIL or a disk, and shorter than a frame of video.
_SECONDS_OF_A_LONG_WAIT = 0.02
# A source is fast once this many images in a row have come with no long wait.
_IMAGES_TO_BE_FAST = 8
# Fewer will do where each takes long to answer, since other threads are idle meanwhile.
_COSTLY_IMAGES_TO_BE_FAST = 3
_SECONDS_OF_A_COSTLY_IMAGE = 0.05


class LiveSource:
    """An iterable of images that notes how long each one took to arrive.

    Attributes:
        seconds_per_photo: The work that a photo needs, as its reader last measured it. A shorter
            wait than that is not long, since it is the work that holds results up.
    """

    def __init__(self, images: Iterable[ImageLike]) -> None:
        self.seconds_per_photo = 0.0
        self._images = images
        self._prompt_in_a_row = 0

    def __iter__(self) -> Iterator[ImageLike]:
        asked = time.perf_counter()
        for image in self._images:
            waited = time.perf_counter() - asked
            if waited > max(_SECONDS_OF_A_LONG_WAIT, self.seconds_per_photo):
                self._prompt_in_a_row = 0
            else:
                self._prompt_in_a_row += 1
            yield image
            asked = time.perf_counter()

    def bursts(self, items: Iterator[Item]) -> Iterator[Iterator[Item]]:
        """Cut `items`, which has one for each of these images, wherever a wait may follow.

        Answer all of a burst before asking for the next one.
        """

        def burst(first: Item) -> Iterator[Item]:
            yield first
            if self._is_fast():
                for item in items:
                    yield item
                    if not self._is_fast():
                        return

        return map(burst, items)

    def _is_fast(self) -> bool:
        if self.seconds_per_photo > _SECONDS_OF_A_COSTLY_IMAGE:
            return self._prompt_in_a_row >= _COSTLY_IMAGES_TO_BE_FAST
        return self._prompt_in_a_row >= _IMAGES_TO_BE_FAST
