"""Pages take turns. Python runs one thread at a time, and many that contend all finish late."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

LONGEST_TURN = 0.25


class _Turn:
    def __init__(self) -> None:
        self.began: Future[float] = Future()
        self.ended = threading.Event()


class Turns:
    """Lets pages run one at a time, in order of arrival.

    Nobody waits for another's upload: a slow page goes on, but the next one starts beside it.
    Only the next, since letting the whole queue in would make every page a slow one.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: _Turn | None = None

    @contextmanager
    def take(self) -> Iterator[None]:
        turn = _Turn()
        with self._lock:
            before, self._last = self._last, turn
        if before:
            before.ended.wait(before.began.result() + LONGEST_TURN - time.monotonic())
        turn.began.set_result(time.monotonic())
        try:
            yield
        finally:
            turn.ended.set()
