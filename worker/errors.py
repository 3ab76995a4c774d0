"""Failures that reach the user as one line, named by what the user must do."""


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
