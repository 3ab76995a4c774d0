"""An output folder, whose earlier results give way only to complete new ones, and when asked."""

import csv
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from worker.errors import EStreamError, FixSettingsError

_FORMULA_STARTS = tuple("=+-@\t\r\n'")


@contextmanager
def output_folder(folder: Path, names: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Yields a scratch folder. At the end its entries replace the `names` in `folder`."""
    is_new = not folder.exists()
    _refuse_earlier(folder, names, overwrite)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".unfinished-", dir=folder)
    except OSError as error:
        raise FixSettingsError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        with scratch as place:
            yield Path(place)
            _refuse_earlier(folder, names, overwrite)  # another run may have finished meanwhile
            for name in names:
                _replace(folder / name, Path(place, name))
    except OSError as error:
        raise EStreamError(f"cannot write to {folder}: {error.strerror}") from None
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _refuse_earlier(folder: Path, names: Sequence[str], overwrite: bool) -> None:
    if (earlier := [name for name in names if (folder / name).exists()]) and not overwrite:
        raise FixSettingsError(
            f"{folder} already has {', '.join(earlier)}; add --overwrite, or give another --output"
        )


def _replace(old: Path, new: Path) -> None:
    if old.is_dir() and not old.is_symlink():
        shutil.rmtree(old)
    old.unlink(missing_ok=True)
    if new.exists():
        new.rename(old)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell such as =1+1; an apostrophe makes it text."""
    return "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        csv.writer(file, lineterminator="\n").writerows(cells)


def write_json(path: Path, document: Any) -> None:
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n")
