"""Waiting for brokers, which learn of a change a moment late, and for the registry."""

import time
from collections.abc import Callable
from threading import Event
from typing import TypeVar

import structlog

from worker.errors import FixSettingsError, RegistryWaitError, TryAgainError

Found = TypeVar("Found")

_REGISTRY_SECONDS = 20.0  # longer than its grace for an unknown schema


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


def with_registry(attempt: Callable[[], Found], stop: Event | None = None) -> Found:
    """With `stop`, as a worker, it waits out any outage. Other commands give up."""
    deadline, said = time.monotonic() + _REGISTRY_SECONDS, None
    while True:
        try:
            return attempt()
        except RegistryWaitError as error:
            if error.is_refusal:
                raise FixSettingsError(f"{error}; see registry.properties") from None
            if stop.is_set() if stop else time.monotonic() > deadline:
                raise
            if said != (said := str(error)):
                structlog.get_logger().warning("waiting for the registry", cause=said)
            time.sleep(0.5)
