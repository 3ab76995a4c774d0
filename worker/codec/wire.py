"""Avro's primitives. A reader returns its next position, or BROKEN; it never passes `end`."""

import numpy as np
from numpy.typing import NDArray

from worker.jit import hot_step

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

BROKEN = -1
LONGEST_LONG = 10


@hot_step
def read_long(data: Bytes, position: int, end: int) -> tuple[int, int]:
    zigzag = np.uint64(0)
    for length in range(min(LONGEST_LONG, end - position)):
        byte = np.uint64(data[position + length])
        zigzag |= (byte & np.uint64(0x7F)) << np.uint64(7 * length)
        if byte < 0x80 and (length < LONGEST_LONG - 1 or byte <= 1):
            value = np.int64(zigzag >> np.uint64(1)) ^ -np.int64(zigzag & np.uint64(1))
            return int(value), position + length + 1
    return 0, BROKEN


@hot_step
def skip(position: int, length: int, end: int) -> int:
    return position + length if position != BROKEN and 0 <= length <= end - position else BROKEN


@hot_step
def after_header(data: Bytes, start: int, end: int, header: Bytes) -> int:
    """`start` itself, where the message lacks the header."""
    for index in range(len(header)):
        if start + index == end or data[start + index] != header[index]:
            return start
    return start + len(header)


@hot_step
def _little_endian(data: Bytes, position: int, length: int) -> np.uint64:
    bits = np.uint64(0)
    for index in range(length):
        # An unsigned index has no wrap-around test, so the compiler can make this one load.
        bits |= np.uint64(data[np.uint64(position + index)]) << np.uint64(8 * index)
    return bits


@hot_step
def double_at(data: Bytes, position: int) -> float:
    return float(np.uint64(_little_endian(data, position, 8)).view(np.float64))


@hot_step
def float_at(data: Bytes, position: int) -> float:
    return np.float64(np.uint32(_little_endian(data, position, 4)).view(np.float32))


@hot_step
def unscaled_decimal(data: Bytes, start: int, end: int) -> float:
    """A big-endian two's complement number of any length."""
    negative = end > start and data[start] >= 0x80
    magnitude = 0.0
    for position in range(start, end):
        magnitude = magnitude * 256.0 + (255 - int(data[position]) if negative else data[position])
    return -(magnitude + 1.0) if negative else magnitude


@hot_step
def is_utf8(data: Bytes, position: int, end: int) -> bool:
    while position < end:
        lead = np.int64(data[position])
        position += 1
        if lead < 0x80:
            continue
        more = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
        if not 0xC2 <= lead <= 0xF4 or more > end - position:
            return False
        code = lead & (0x3F >> more)
        for index in range(position, position + more):
            if data[index] & 0xC0 != 0x80:
                return False
            code = code << 6 | data[index] & 0x3F
        if not (0x80, 0x800, 0x10000)[more - 1] <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
            return False
        position += more
    return True


@hot_step
def write_long(out: Bytes, position: int, value: int) -> int:
    zigzag = np.uint64((np.int64(value) << 1) ^ (np.int64(value) >> 63))
    while zigzag >= 0x80:
        out[position] = zigzag & np.uint64(0x7F) | np.uint64(0x80)
        zigzag >>= np.uint64(7)
        position += 1
    out[position] = zigzag
    return position + 1


@hot_step
def write_double(out: Bytes, position: int, value: float) -> int:
    bits = np.float64(value).view(np.uint64)
    for index in range(8):
        out[np.uint64(position + index)] = bits >> np.uint64(8 * index) & np.uint64(0xFF)
    return position + 8


@hot_step
def write_raw(out: Bytes, position: int, source: Bytes) -> int:
    for index in range(len(source)):
        out[position + index] = source[index]
    return position + len(source)


@hot_step
def write_digits(out: Bytes, position: int, value: int) -> int:
    """An integer as decimal text, in at most 20 bytes."""
    rest = np.uint64(value)
    if value < 0:
        out[position] = ord("-")
        position, rest = position + 1, ~rest + np.uint64(1)
    end, probe = position + 1, rest
    while probe >= 10:
        end, probe = end + 1, probe // np.uint64(10)
    for index in range(end - 1, position - 1, -1):
        out[index] = np.uint64(ord("0")) + rest % np.uint64(10)
        rest //= np.uint64(10)
    return end
