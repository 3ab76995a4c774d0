"""The compiled pass that runs a plan over a batch of messages."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.codec import epoch, plan, wire
from worker.codec.schemas import PREFIX_BYTES
from worker.codec.wire import BROKEN, Bytes, Floats, Integers
from worker.jit import hot_step, kernel

VALID, NOT_AVRO, TOO_DEEP, NULL_FEATURE, NOT_FINITE, WRONG_WIDTH, LONG_ID = range(7)
TOO_LARGE, UNKNOWN_SCHEMA = range(7, 9)
NO_ID = NO_SCHEMA = -1
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_DEPTH = 256
MAX_ID_BYTES = 65_536

_DAY = 86_400_000


class Source(NamedTuple):
    data: Bytes  # the messages, joined
    bounds: Integers  # message i is data[bounds[i] : bounds[i + 1]]
    header: Bytes  # the schema's single-object header, which a message may start with
    instructions: NDArray[Any]
    entries: Integers  # with a registry, the address of each message's program, or NO_SCHEMA
    columns: Integers  # feature path i fills columns[i] up to columns[i + 1]
    finds_bounds: bool  # as in a container file, where only reading a record tells its end


class Target(NamedTuple):
    points: Floats
    timestamps: Integers  # overwritten where a record has a time of its own
    id_text: Bytes
    id_spans: Integers  # (record, 2): start and end in id_text; the start is NO_ID for null
    faults: Integers
    tags: Integers  # (record, tag, 3): the instruction's address, and the value's start and end
    culprits: Integers  # the feature path at fault
    widths: Integers  # (record, path): how many values it gave
    stack: Integers  # (depth, 3): a return address, or items left, last position and item's index


@kernel
def scan(source: Source, target: Target) -> None:
    id_end = 0
    for record in range(len(source.bounds) - 1):
        target.id_spans[record, 0], target.id_spans[record, 1] = NO_ID, id_end
        target.faults[record] = VALID
        for feature in range(target.widths.shape[1]):
            target.widths[record, feature] = 0
        fault = _run(source, target, record)
        if fault != VALID:  # broken bytes explain any other fault
            target.faults[record] = fault
        for feature in range(target.widths.shape[1]):
            if (
                target.widths[record, feature]
                != source.columns[feature + 1] - source.columns[feature]
            ):
                _blame(target, record, WRONG_WIDTH, feature)
        id_end = target.id_spans[record, 1]


@hot_step
def _run(source: Source, target: Target, record: int) -> int:
    data, stack, end = source.data, target.stack, source.bounds[record + 1]
    address = depth = 0
    if end - source.bounds[record] > MAX_MESSAGE_BYTES and not source.finds_bounds:
        return TOO_LARGE
    if len(source.entries) == 0:
        position = wire.after_header(data, source.bounds[record], end, source.header)
    elif source.entries[record] == NO_SCHEMA:
        return UNKNOWN_SCHEMA
    else:
        position, address = source.bounds[record] + PREFIX_BYTES, source.entries[record]
    while position != BROKEN:
        instruction = source.instructions[address]
        code, argument = instruction.code, instruction.argument
        address += 1
        if code <= plan.FIXED:
            start = position
            position = _value(data, start, end, instruction, source, target, record)
            if instruction.tags and position - start > MAX_ID_BYTES + wire.LONGEST_LONG:
                _blame(target, record, LONG_ID, 0)
            elif instruction.tags:
                _locate(target.tags[record], instruction.tags, address - 1, start, position)
        elif code == plan.UNION:
            branch, position = wire.read_long(data, position, end)
            if not 0 <= branch < argument:
                return NOT_AVRO
            address = source.instructions[address + branch].argument
        elif code == plan.JUMP:
            address = argument
        elif code == plan.DOUBLES:
            position = _doubles(position, end, instruction.feature, source, target, record)
        elif code == plan.NO_FEATURE:
            _blame(target, record, NULL_FEATURE, instruction.feature)
        elif code == plan.FILL:
            _put(source, target, record, instruction.feature, instruction.number)
        elif code == plan.BY_INDEX:
            address = source.instructions[address + min(stack[depth - 1, 2], argument)].argument
        elif code == plan.RETURN:
            if depth == 0:
                if source.finds_bounds:
                    end = source.bounds[record + 1] = position
                return VALID if position == end else NOT_AVRO
            depth -= 1
            address = stack[depth, 0]
        elif code == plan.NEXT_ITEM:
            # Items of no bytes, such as nulls, are all alike: a huge count must not be walked.
            left = stack[depth - 1, 0] - 1 if position > stack[depth - 1, 1] else 0
            stack[depth - 1, 2] += 1
            if left == 0:
                left, position = _block_length(data, position, end)
            stack[depth - 1, 0], stack[depth - 1, 1] = left, position
            address, depth = (argument, depth) if left else (address, depth - 1)
        elif depth == len(stack):
            return TOO_DEEP
        elif code == plan.CALL:
            stack[depth, 0] = address
            address, depth = argument, depth + 1
        else:  # FIRST_ITEM
            left, position = _block_length(data, position, end)
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = left, position, 0
            address, depth = (address, depth + 1) if left else (argument, depth)
    return NOT_AVRO


@hot_step
def _locate(tags: Integers, wanted: int, address: int, start: int, end: int) -> None:
    for tag in range(len(tags)):
        if wanted >> tag & 1:
            tags[tag, 0], tags[tag, 1], tags[tag, 2] = address, start, end


@hot_step
def _block_length(data: Bytes, position: int, end: int) -> tuple[int, int]:
    items, position = wire.read_long(data, position, end)
    if items < 0:  # the block's size in bytes follows
        items, position = -items, wire.read_long(data, position, end)[1]
    return (items, position) if items >= 0 else (0, BROKEN)


@hot_step
def _doubles(
    position: int, end: int, feature: int, source: Source, target: Target, record: int
) -> int:
    while True:
        items, position = _block_length(source.data, position, end)
        if position == BROKEN or items > (end - position) // 8:
            return BROKEN
        if items == 0:
            return position
        for _ in range(items):
            _put(source, target, record, feature, wire.double_at(source.data, position))
            position += 8


@hot_step
def _value(
    data: Bytes, start: int, end: int, instruction: Any, source: Source, target: Target, record: int
) -> int:
    """Read one primitive, and store it wherever it is wanted."""
    code, whole = instruction.code, 0
    if code <= plan.ENUM:
        whole, position = wire.read_long(data, start, end)
        if not _is_in_range(instruction, whole, position - start):
            return BROKEN
    elif code == plan.BYTES:
        length, start = wire.read_long(data, start, end)
        position = wire.skip(start, length, end)
    else:
        length = 4 if code == plan.FLOAT else 8 if code == plan.DOUBLE else instruction.argument
        position = wire.skip(start, length, end)
    if position == BROKEN:
        return BROKEN
    if instruction.feature >= 0:
        number = _number(data, start, position, instruction, whole)
        _put(source, target, record, instruction.feature, number)
    if instruction.per_millisecond > 0:
        target.timestamps[record] = whole // instruction.per_millisecond
    elif instruction.per_millisecond == plan.DAYS:
        target.timestamps[record] = whole * _DAY
    elif instruction.per_millisecond == plan.BY_SIZE:
        time = _number(data, start, position, instruction, whole)
        if abs(time) < epoch.TOO_LARGE:
            target.timestamps[record] = round(time * epoch.milliseconds_per_unit(time))
    if instruction.is_id:
        span = target.id_spans[record]
        span[0] = span[1]
        if code != plan.BYTES:
            span[1] = wire.write_digits(target.id_text, span[0], whole)
        elif position - start > MAX_ID_BYTES:
            _blame(target, record, LONG_ID, 0)
        elif wire.is_utf8(data, start, position):
            span[1] = wire.write_raw(target.id_text, span[0], data[start:position])
        else:
            return BROKEN
    return position


@hot_step
def _is_in_range(instruction: Any, whole: int, length: int) -> bool:
    if instruction.code == plan.BOOLEAN:  # its bytes 0 and 1 read as the longs 0 and -1
        return length == 1 and -1 <= whole <= 0
    if instruction.code == plan.ENUM:
        return bool(0 <= whole < instruction.argument)
    return bool(instruction.code == plan.LONG or np.int32(whole) == whole)


@hot_step
def _number(data: Bytes, start: int, end: int, instruction: Any, whole: int) -> float:
    if instruction.code == plan.DOUBLE:
        return wire.double_at(data, start)
    if instruction.code == plan.FLOAT:
        return wire.float_at(data, start)
    if instruction.code >= plan.BYTES:
        return float(wire.unscaled_decimal(data, start, end) / instruction.number)
    return float(-whole if instruction.code == plan.BOOLEAN else whole)


@hot_step
def _put(source: Source, target: Target, record: int, feature: int, value: float) -> None:
    column = source.columns[feature] + target.widths[record, feature]
    target.widths[record, feature] += 1
    if column < source.columns[feature + 1]:
        target.points[record, column] = value
    if not math.isfinite(value):
        _blame(target, record, NOT_FINITE, feature)


@hot_step
def _blame(target: Target, record: int, fault: int, feature: int) -> None:
    if target.faults[record] == VALID:
        target.faults[record], target.culprits[record] = fault, feature
