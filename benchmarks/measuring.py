"""Times an `estream` command, and watches its memory."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

from tests.site import ESTREAM


def measure(*arguments: object, stdout: int | None = subprocess.DEVNULL) -> str:
    start, peak = time.monotonic(), max(memory_of(*arguments, stdout=stdout))
    return f"{time.monotonic() - start:8.1f} s {peak:5.0f} MB"


def memory_of(*arguments: object, stdout: int | None = subprocess.DEVNULL) -> list[float]:
    """Megabytes, ten times a second, of the command and its processes together (Linux's PSS)."""
    samples = []
    quiet = {"stdout": stdout, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*ESTREAM, *map(str, arguments)], **quiet) as command:
        while command.poll() is None:
            with suppress(OSError, IndexError):  # a process has just ended
                samples.append(_kilobytes(command.pid) / 1000)
            with suppress(subprocess.TimeoutExpired):
                command.wait(0.1)
    assert command.returncode == 0, arguments
    return samples


def _kilobytes(process: int) -> int:
    folder = Path(f"/proc/{process}")
    children = " ".join(path.read_text() for path in folder.glob("task/*/children")).split()
    own = int((folder / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return own + sum(_kilobytes(int(child)) for child in children)
