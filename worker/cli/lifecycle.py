"""What long-running commands do at their start and end."""

import gc
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Timer
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worker.pipeline.job import Job


def stop_on_signals() -> Event:
    """Set by SIGTERM or Ctrl-C. A second signal ends the process at once, which is safe too."""
    stop = Event()

    def handle(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    return stop


def unwind_on_sigterm() -> None:
    """As on Ctrl-C, so that no process or scratch file is left."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@contextmanager
def compiling() -> Iterator[None]:
    """Explains the wait, if there is one."""
    import structlog

    text = "compiling, for half a minute; later starts skip this"
    notice = Timer(3.0, structlog.get_logger().warning, [text])
    notice.start()
    try:
        yield
    finally:
        notice.cancel()


def prepare(job: "Job") -> None:
    """Compile before joining the group, so that no partition waits for it."""
    from worker.pipeline.warm_up import warm_up

    calm_collector()  # compiling makes many objects too
    with compiling():
        warm_up(job)
    calm_collector()


def calm_collector() -> None:
    """A batch is many short-lived objects without cycles, which would set off the collector."""
    gc.freeze()
    gc.set_threshold(200_000)
