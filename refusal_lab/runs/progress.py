"""How far a run has come."""

from dataclasses import dataclass
from typing import Literal

State = Literal["running", "stopping", "done", "stopped", "capped", "failed"]


@dataclass(frozen=True)
class Progress:
    state: State
    done: int
    total: int
    errors: int
    reused: int
    """Replies that came from the cache, or were in the audit already."""
    spent: float | None
    """US dollars over the audit's whole life. None where the price is unknown."""
    seconds_left: float | None
    message: str | None
    """Why the run ended early."""
