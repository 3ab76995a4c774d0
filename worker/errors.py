"""Failures that reach the user as one line, named by what the user must do."""

import re

WAY_OUT = "start afresh with estream reset, or under a new --name"


def without_password(address: str) -> str:
    return re.sub(r"(?s)^(\w+://)?.*@", r"\1", address)


class EStreamError(Exception):
    """Something outside the settings and the input went wrong; the message says what."""

    exit_status = 1


class FixSettingsError(EStreamError, ValueError):
    """The command cannot work until a setting changes."""

    exit_status = 2


class FixInputError(EStreamError, ValueError):
    """The command cannot work until its data changes."""

    exit_status = 2


class TryAgainError(EStreamError):
    """Kafka did not complete a request, and may do so later."""


class InputGrewError(EStreamError):
    """The input has new partitions, so the application's topics must be set up again."""


class RegistryWaitError(TryAgainError):
    """The schema registry has no answer yet. A refusal will last until someone acts."""

    def __init__(self, message: str, is_refusal: bool = False) -> None:
        super().__init__(message)
        self.is_refusal = is_refusal
