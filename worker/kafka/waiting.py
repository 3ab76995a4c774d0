"""Brokers learn of a change a moment after it is made."""

import time
from collections.abc import Callable
from typing import TypeVar

from worker.errors import TryAgainError

Found = TypeVar("Found")


def wait_for(look: Callable[[], Found | None], what: str, seconds: float = 15.0) -> Found:
    deadline, cause = time.monotonic() + seconds, ""
    while time.monotonic() < deadline:
        try:
            if found := look():
                return found
        except TryAgainError as error:
            cause = f" ({error})"
        time.sleep(0.02)
    raise TryAgainError(f"waited {seconds:g} s in vain for {what}{cause}")
