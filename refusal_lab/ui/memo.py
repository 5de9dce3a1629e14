"""Work that is the same for everyone is done once."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


class Memo:
    """Computes each thing once, while any other thread that wants the same thing waits."""

    def __init__(self) -> None:
        self._results: dict[Any, Any] = {}
        self._locks: dict[Any, threading.Lock] = {}

    def __call__(self, key: Any, compute: Callable[[], Result]) -> Result:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = compute()
            result: Result = self._results[key]
            return result
