"""Sorts a batch into valid records, rejects and tombstones, and keeps their counts."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.codec.decoder import Decoded, Decoder, Reject
from worker.codec.keys import MAX_KEY_BYTES, KeyNames
from worker.codec.scan import VALID
from worker.pipeline.batches import Batch
from worker.state.checkpoint import InputCounts

Mask = NDArray[np.bool_]


class Screened(NamedTuple):
    decoded: Decoded
    valid: Mask
    rejects: dict[int, Reject]  # by row
    last_straw: tuple[int, Reject] | None  # the reject that reaches the limit; the rest is untaken
    values: Sequence[bytes]  # as the decoder read them
    names: list[str | None] | None  # of the valid records' models


def screen(
    decoder: Decoder,
    most_in_a_row: int,
    counts: InputCounts,
    batch: Batch,
    key_names: KeyNames | None = None,
) -> Screened:
    """It changes nothing if it raises RegistryWaitError."""
    values, present = _without_tombstones(batch.values)
    values = decoder.prepare(values, batch.headers)
    names, key_faults = _check_keys(batch, key_names)
    bad_key = np.zeros(len(values), bool)
    bad_key[list(key_faults)] = True
    first_valid, widths = 0, tuple(counts.widths)
    decoded = first_pass = decoder.decode(values, batch.timestamps, widths)
    if not widths:
        first_valid, widths = decoder.first_widths(first_pass, np.flatnonzero(present & ~bad_key))
        decoded = decoder.decode(values, batch.timestamps, widths)
    valid = (decoded.faults == VALID) & present & ~bad_key
    rejected = present & ~valid
    taken = _count_in_a_row(counts, valid, rejected, most_in_a_row)

    def explain(row: int) -> Reject:
        if row in key_faults:
            return key_faults[row]
        # A reject reads the same whether or not a later valid record shares its batch.
        return decoder.explain(decoded if row >= first_valid else first_pass, row, values[row])

    valid[taken:] = False
    rejects = {row: explain(row) for row in np.flatnonzero(rejected[:taken]).tolist()}
    if valid.any():
        counts.widths = list(widths)
    counts.rejects += len(rejects)
    counts.tombstones += taken - int(present[:taken].sum())
    if names and not valid.all():
        names = list(compress(names, valid.tolist()))
    last_straw = (taken, explain(taken)) if taken < len(values) else None
    return Screened(decoded, valid, rejects, last_straw, values, names)


def _without_tombstones(values: Sequence[bytes | None]) -> tuple[Sequence[bytes], Mask]:
    if all(values):
        return values, np.ones(len(values), bool)  # type: ignore[return-value]
    return [value or b"" for value in values], np.array([value is not None for value in values])


def _check_keys(
    batch: Batch, key_names: KeyNames | None
) -> tuple[list[str | None] | None, dict[int, Reject]]:
    keys, rejects = batch.keys, {}
    if max(map(len, filter(None, keys)), default=0) > MAX_KEY_BYTES:
        too_long = Reject("key_too_long", f"the key is longer than {MAX_KEY_BYTES} bytes")
        rejects = {row: too_long for row, key in enumerate(keys) if len(key or b"") > MAX_KEY_BYTES}
        keys = [None if row in rejects else key for row, key in enumerate(keys)]
    names, faults = key_names(keys, batch.headers()) if key_names else (None, {})
    return names, rejects | {row: Reject("bad_key", fault) for row, fault in faults.items()}


def _count_in_a_row(counts: InputCounts, valid: Mask, rejected: Mask, limit: int) -> int:
    """Advance the count of rejects in a row. Returns how many records come before the limit."""
    total = counts.rejects_in_a_row + np.cumsum(rejected)
    in_a_row = total - np.maximum.accumulate(total * valid)
    at_limit = rejected & (in_a_row >= limit)
    taken = int(at_limit.argmax()) if at_limit.any() else len(valid)
    if taken:
        counts.rejects_in_a_row = int(in_a_row[taken - 1])
    return taken
