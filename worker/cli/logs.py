"""Logs go to standard error: readable on a terminal, JSON otherwise."""

import logging
import sys
from typing import Any

import structlog


class _Forward(logging.Handler):
    """The model logs through the standard library, so that it also speaks when used alone."""

    def emit(self, record: logging.LogRecord) -> None:
        if structlog.contextvars.get_contextvars():  # not the warm-up's model
            hint = (
                {"note": "other settings need a new --name"}
                if record.levelno > logging.INFO
                else {}
            )
            structlog.get_logger().log(record.levelno, record.getMessage(), **hint)


def configure_logs(level: str) -> None:
    models = logging.getLogger("worker")
    models.handlers, models.propagate = [_Forward()], False
    models.setLevel(logging.INFO)
    readable: list[Any] = [structlog.dev.ConsoleRenderer()]
    json: list[Any] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *(readable if sys.stderr.isatty() else json),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
