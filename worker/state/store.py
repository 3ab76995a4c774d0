"""A partition's models as opaque, versioned bytes, with a note of what has changed."""

from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from worker.state import blocks
from worker.state.blocks import BLOCK_BYTES, BLOCK_WORDS, WORD_BYTES, Flags, Sizes, Words

Name = str | None


class StoredModel:
    """Its bytes are in sections. Each begins a block, so one that grows changes no other."""

    __slots__ = (
        "changed",
        "is_new",
        "is_resized",
        "last_record",
        "name",
        "sizes",
        "version",
        "words",
    )

    def __init__(self, name: Name) -> None:
        self.name = name
        self.last_record = 0  # as the partition counts its valid records
        self.clear(0)

    def clear(self, version: int) -> None:
        """Drop the bytes, to make way for some of that version."""
        self.version = version
        self._allocate(np.zeros(0, np.int64))
        # Since the last save, as with the blocks that are flagged as `changed`:
        self.is_resized = False
        self.is_new = True  # so the changelog has nothing to patch

    def resize(self, sizes: Sizes) -> None:
        """Each section keeps its first blocks, and any further ones are zeros."""
        if not blocks.take_same_blocks(sizes, self.sizes):
            old = self.words, self.sizes, self.changed
            self._allocate(sizes)
            blocks.move(old, (self.words, self.sizes, self.changed))
        self.sizes[:] = sizes
        self.is_resized = True

    def _allocate(self, sizes: Sizes) -> None:
        """All in one piece: small pieces between thousands of models would fragment the heap."""
        count = blocks.count_blocks(sizes)
        end = sizes.nbytes + count * BLOCK_BYTES
        memory = np.zeros(end + count, np.uint8)
        self.sizes: Sizes = np.ndarray(len(sizes), np.int64, memory)
        self.words: Words = np.ndarray(count * BLOCK_WORDS, np.uint32, memory, sizes.nbytes)
        self.changed: Flags = np.ndarray(count, bool, memory, end)
        self.sizes[:] = sizes

    @property
    def first_section(self) -> Words:
        return self.words[: self.sizes[0] // WORD_BYTES]

    def replace_first_section(self, words: Words) -> None:
        self.resize(np.array([words.nbytes, *self.sizes[1:]]))
        count = blocks.count_blocks(self.sizes[:1])
        self.words[: count * BLOCK_WORDS] = 0
        self.words[: len(words)] = words
        self.changed[:count] = True


@dataclass
class ModelStore:
    # The longest idle comes first.
    models: OrderedDict[Name, StoredModel] = field(default_factory=OrderedDict)
    # Those changed or removed since the last save, in order.
    touched: dict[Name, None] = field(default_factory=dict)
    layout: bytes | None = None  # what the models' sections hold, as their writer describes it
