"""Rows that wait in a private file, so that memory stays bounded and input is decoded once."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from worker.errors import EStreamError
from worker.files.rows import Rows


@dataclass
class Spool:
    """Other processes can read it too."""

    path: Path
    count: int = 0
    time_span: tuple[int, int] | None = None  # the least and the greatest time
    steps_back: int = 0  # rows that are earlier than the one before
    positions: list[int] = field(default_factory=list)

    def add(self, rows: Rows) -> None:
        if not len(rows):
            return
        try:
            with self.path.open("ab") as file:
                self.positions.append(file.tell())
                pickle.dump(rows, file)
        except OSError as error:
            raise EStreamError(
                f"cannot write to {self.path}: {error.strerror}; see TMPDIR"
            ) from None
        self.count += len(rows)
        if rows.timestamps is not None:
            self.steps_back += int((rows.timestamps[1:] < rows.timestamps[:-1]).sum())
            times = int(rows.timestamps.min()), int(rows.timestamps.max()), *(self.time_span or ())
            self.time_span = min(times), max(times)

    def __iter__(self) -> Iterator[Rows]:
        return self.sample(len(self.positions))

    def sample(self, batches: int) -> Iterator[Rows]:
        """About so many batches, evenly spread."""
        for position in self.positions[:: len(self.positions) // max(batches, 1) or 1]:
            with self.path.open("rb") as file:
                file.seek(position)
                rows = pickle.load(file)
            yield rows


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="estream-") as folder:
        yield Path(folder)
