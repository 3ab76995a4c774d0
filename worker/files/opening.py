"""A file's bytes or text, decompressed, with one clear error for whatever goes wrong."""

import io
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from xopen import xopen

from worker.errors import FixInputError

STANDARD_INPUT = Path("-")


def rereadable(path: Path, scratch: Path) -> Path:
    """A pipe can be read only once, so it is copied."""
    with _explained():
        if path != STANDARD_INPUT and path.is_file():
            return path
        source = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
        with source, (scratch / "input").open("wb") as copy:
            shutil.copyfileobj(source, copy)
        return scratch / "input"


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    with _explained(), xopen(path, "rb", threads=0) as file:
        yield file


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig") as text:
        yield text


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise FixInputError("the file is not UTF-8 text; save it as CSV UTF-8") from None
    except Exception as error:
        # Each decompressor has an error class of its own.
        from_decompressor = re.search("zlib|igzip|isal|lzma|zstd", type(error).__module__)
        if not (from_decompressor or isinstance(error, OSError | EOFError)):
            raise
        cause = getattr(error, "strerror", None) or error
        raise FixInputError(f"cannot read the file: {cause}") from None
