"""Times an `estream` command, and watches its memory."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

from tests.site import ESTREAM


def measure(title: str, *arguments: object) -> None:
    start, peak = time.monotonic(), max(memory_of(*arguments))
    print(f"{title}: {time.monotonic() - start:.1f} s, {peak:.0f} MB\n", flush=True)


def memory_of(*arguments: object) -> list[float]:
    """Megabytes, ten times a second, of the command and its processes together (Linux's PSS)."""
    samples = []
    with subprocess.Popen([*ESTREAM, *map(str, arguments)], stderr=subprocess.DEVNULL) as command:
        while command.poll() is None:
            with suppress(OSError, IndexError):  # a process has just ended
                samples.append(_kilobytes(command.pid) / 1000)
            time.sleep(0.1)
    assert command.returncode == 0
    return samples


def _kilobytes(process: int) -> int:
    folder = Path(f"/proc/{process}")
    children = " ".join(path.read_text() for path in folder.glob("task/*/children")).split()
    own = int((folder / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return own + sum(_kilobytes(int(child)) for child in children)
