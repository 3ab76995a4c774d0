"""Logs go to standard error: readable on a terminal, JSON otherwise."""

import sys
from typing import Any

import structlog


def configure_logs(level: str) -> None:
    readable: list[Any] = [structlog.dev.ConsoleRenderer()]
    json: list[Any] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *(readable if sys.stderr.isatty() else json),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
