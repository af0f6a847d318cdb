"""What has gone wrong during a review. It is listed on the page, and stops nothing."""

import threading
from collections.abc import Callable


class Problems:
    """A thread-safe list that holds each problem once, oldest first.

    Args:
        on_new: Told of each problem as it is first met.
    """

    def __init__(self, on_new: Callable[[str], None]) -> None:
        self._on_new = on_new
        self._messages: dict[str, None] = {}
        self._lock = threading.Lock()

    def add(self, message: str) -> None:
        """Note a problem, unless it is known."""
        with self._lock:
            if message in self._messages:
                return
            self._messages[message] = None
        self._on_new(message)

    def messages(self) -> list[str]:
        """Return all problems so far."""
        with self._lock:
            return list(self._messages)
