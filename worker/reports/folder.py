"""An output folder, whose earlier results give way only to complete new ones, and when asked."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from worker.errors import EStreamError, FixSettingsError

# What a spreadsheet would run, such as =1+1, and an apostrophe in front makes text. -5 is harmless.
FORMULA = r"^( *([=+@\t\r\n']|-[0-9.]*[^0-9.]))"


@contextmanager
def output_folder(
    folder: Path, patterns: Sequence[str], overwrite: bool, inputs: Sequence[Path] = ()
) -> Iterator[Path]:
    """Yields a scratch folder. At the end its files replace those in `folder` that match."""

    def earlier() -> list[Path]:
        found = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
        for path in {each.resolve() for each in found} & {each.resolve() for each in inputs}:
            raise FixSettingsError(f"the output would replace {path.name}; give another --output")
        if found and not overwrite:
            raise FixSettingsError(f"{found[0]} exists; add --overwrite, or give another --output")
        return found

    is_new = not folder.exists()
    earlier()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".unfinished-", dir=folder)
    except OSError as error:
        raise FixSettingsError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        with scratch as place:
            yield Path(place)
            for path in earlier():  # another run may have finished meanwhile
                path.unlink()
                if not any(path.parent.iterdir()):
                    path.parent.rmdir()
            for new in [path for pattern in patterns for path in Path(place).glob(pattern)]:
                target = folder / new.relative_to(place)
                target.parent.mkdir(parents=True, exist_ok=True)
                new.rename(target)
    except OSError as error:
        raise EStreamError(f"cannot write to {folder}: {error.strerror or error}") from None
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def as_text(cell: str) -> str:
    return re.sub(FORMULA, r"'\1", cell)


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        csv.writer(file, lineterminator="\n").writerows(cells)


def write_json(path: Path, document: Any) -> None:
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n")
