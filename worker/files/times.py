"""Dates, times and epoch numbers as milliseconds since 1970."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from worker.codec.epoch import TOO_LARGE, milliseconds_per_unit
from worker.errors import FixInputError
from worker.files.numbers import Notation

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
YEAR_LAST = re.compile(r"(\d\d?)[-/ ](\d\d?)[-/ ]\d{4}")
SPELLED = re.compile(
    r"(?P<date>\w+[-/. ]+\w+[-/., ]+\d+)"
    r"([T, ]+(?P<hour>\d\d?)(?P<rest>:[\d:.,]+)\s*(?P<half>[AP]M)?"
    r"\s*(Z|UTC|GMT)?\s*(?P<offset>[+-][\d:]+)?)?"
)
NAMED_MONTHS = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
DATES_AS_NUMBERS = {"spreadsheet dates": (25_569, 73_051), "dates such as 20240131": (19e6, 21e6)}


class Times:
    """Reads one column. It searches `column` only if it meets a date such as 01/02/2024."""

    def __init__(self, notation: Notation, column: Iterable[str]) -> None:
        self._notation = notation
        self._column = column
        self._order: str | None = None

    def parse(self, text: str) -> int:
        with suppress(ValueError):
            if self._notation.matches(text):
                return _from_number(self._notation.parse(text))
            moment = self._moment(text.upper())
            moment = moment.replace(tzinfo=moment.tzinfo or UTC)
            return (moment - EPOCH) // timedelta(milliseconds=1)
        raise ValueError(f"{text!r} is not a time such as 2024-01-31 14:05:00 or epoch seconds")

    def settle_order(self, line: int, text: str) -> None:
        """Find out whether the day or the month comes first, if `text` depends on it."""
        if self._order or not YEAR_LAST.match(text):
            return
        for match in filter(None, map(YEAR_LAST.match, self._column)):
            first, second = map(int, match.groups())
            if min(first, second) <= 12 < max(first, second) <= 31:
                self._order = "%d %m %Y" if first > second else "%m %d %Y"
                return
        raise FixInputError(
            f"line {line}: {text!r} could start with the day or the month; "
            "write dates as 2024-01-31"
        )

    def _moment(self, text: str) -> datetime:
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if not (match := SPELLED.fullmatch(text)):
            raise ValueError(text)
        return datetime.combine(_date(match["date"], self._order or "%d %m %Y"), _clock(match))


def refuse_dates_as_numbers(earliest: int, latest: int) -> None:
    """Read as seconds, such dates would all fall in 1970."""
    for what, (least, most) in DATES_AS_NUMBERS.items():
        if least <= earliest / 1000 and latest / 1000 <= most:
            raise FixInputError(
                f"times such as {earliest / 1000:.10g} could be seconds or {what}; "
                "write dates as 2024-01-31"
            )


def _from_number(number: float) -> int:
    if abs(number) >= TOO_LARGE:
        raise ValueError(number)
    return round(number * milliseconds_per_unit(number))


@lru_cache(maxsize=1024)
def _date(text: str, order: str) -> date:
    for pattern in ["%Y %m %d", order, *NAMED_MONTHS]:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"\W+", " ", text), pattern).date()
    raise ValueError(text)


def _clock(match: re.Match[str]) -> time:
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "PM" else 0)
    return time.fromisoformat(f"{hour:02}{match['rest'] or ''}{match['offset'] or ''}")
