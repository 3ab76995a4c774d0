"""Kernels over sections of bytes that lie one after another, each in whole blocks.

They write only where a block differs. So blocks of zeros are never touched, and take no memory.
"""

import numpy as np
from numpy.typing import NDArray

from worker.jit import hot_step, kernel

Words = NDArray[np.uint32]
Sizes = NDArray[np.int64]  # of sections, in bytes
Flags = NDArray[np.bool_]  # one for each block

WORD_BYTES = 4
BLOCK_WORDS = 16
BLOCK_BYTES = BLOCK_WORDS * WORD_BYTES


@hot_step
def _blocks(size: int) -> int:
    """Even an empty section has one, which spares moving the others for its first bytes."""
    return size // BLOCK_BYTES + 1


@kernel
def count_blocks(sizes: Sizes) -> int:
    count = 0
    for size in sizes:
        count += _blocks(size)
    return count


@kernel
def take_same_blocks(one: Sizes, other: Sizes) -> bool:
    same = len(one) == len(other)
    for section in range(len(one)):
        same = same and _blocks(one[section]) == _blocks(other[section])
    return same


@kernel
def read(words: Words, sizes: Sizes, targets: tuple[Words, ...]) -> None:
    """Copy the last sections, one to the front of each target, as far as it has room."""
    block = 0
    for section in range(len(sizes)):
        number = section - len(sizes) + len(targets)
        if number >= 0:
            target = targets[number][: sizes[section] // WORD_BYTES]
            source = words[block * BLOCK_WORDS :]
            for at in range(len(target)):
                target[at] = source[at]
        block += _blocks(sizes[section])


@kernel
def write(words: Words, sizes: Sizes, sources: tuple[Words, ...], changed: Flags) -> None:
    """The reverse of `read`. It flags the blocks that it changes."""
    block = 0
    for section in range(len(sizes)):
        number = section - len(sizes) + len(sources)
        if number >= 0:
            source = sources[number][: sizes[section] // WORD_BYTES]
            _update_whole_blocks(words[block * BLOCK_WORDS :], source, changed[block:])
            _update_last_block(words[block * BLOCK_WORDS :], source, changed[block:])
        block += _blocks(sizes[section])


@kernel
def move(old: tuple[Words, Sizes, Flags], new: tuple[Words, Sizes, Flags]) -> None:
    """Copy each section's blocks into zeros with other sizes. Blocks that it gains are flagged."""
    old_words, old_sizes, old_changed = old
    words, sizes, changed = new
    old_block = block = 0
    for section in range(len(sizes)):
        had = _blocks(old_sizes[section]) if section < len(old_sizes) else 0
        has = _blocks(sizes[section])
        source = old_words[old_block * BLOCK_WORDS :][: min(had, has) * BLOCK_WORDS]
        _update_whole_blocks(words[block * BLOCK_WORDS :], source, changed[block:])
        for at in range(has):
            changed[block + at] = at >= had or old_changed[old_block + at]
        old_block += had
        block += has


@hot_step
def _update_whole_blocks(target: Words, source: Words, changed: Flags) -> None:
    for block in range(len(source) // BLOCK_WORDS):
        start = block * BLOCK_WORDS
        difference = 0
        for at in range(BLOCK_WORDS):
            difference |= source[start + at] ^ target[start + at]
        if difference:
            changed[block] = True
            for at in range(BLOCK_WORDS):
                target[start + at] = source[start + at]


@hot_step
def _update_last_block(target: Words, source: Words, changed: Flags) -> None:
    """Zeros fill what the source leaves of it."""
    block = len(source) // BLOCK_WORDS
    for at in range(block * BLOCK_WORDS, (block + 1) * BLOCK_WORDS):
        word = source[at] if at < len(source) else 0
        if target[at] != word:
            target[at] = word
            changed[block] = True
