"""Copies stored models, one at a time, into a state at full capacity and back.

A stored model's first section is its map of ids, and the others are its arrays' rows in use.
"""

import json
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from worker.clustering.arrays import Integers
from worker.clustering.parameters import Parameters
from worker.clustering.runner import Runner
from worker.clustering.stored import FORMAT_VERSION, type_name
from worker.errors import WAY_OUT, EStreamError, FixInputError
from worker.jit import direct, kernel
from worker.pipeline import ids
from worker.state import blocks
from worker.state.store import ModelStore, StoredModel

_MISMATCH = f"a stored model does not match its settings; {WAY_OUT}"
_WHOLE = -1  # in place of the header field that counts an array's rows


class Loader:
    def __init__(self, parameters: Parameters, features: int) -> None:
        self._runner = runner = Runner(parameters, features)
        self._layout = _describe(runner)
        self._arrays = tuple(array.reshape(-1).view(np.uint32) for array in runner.state)
        self._header = runner.state.header.view(np.int64)
        self._shapes = _shapes(runner)
        self._sizes = np.zeros(1 + len(self._arrays), np.int64)
        self._loaded: StoredModel | None = None
        self._empty = empty = StoredModel(None)
        self._read = direct(blocks.read, empty.words, empty.sizes, self._arrays)
        self._write = direct(blocks.write, empty.words, empty.sizes, self._arrays, empty.changed)
        self.store(empty)

    def check_layout(self, store: ModelStore) -> None:
        """A store that has no layout yet takes this one."""
        store.layout = store.layout or self._layout
        if store.layout != self._layout:
            raise EStreamError(_MISMATCH)

    def load(self, model: StoredModel) -> Runner:
        """The runner holds that model until the next call. One without bytes starts empty."""
        if model is not self._loaded:
            self._loaded = None
            if model.version == 1:
                self._upgrade(model)
            else:
                self._copy_in(model if len(model.sizes) else self._empty)
            self._loaded = model
        return self._runner

    def store(self, model: StoredModel) -> None:
        """Write back the model that was loaded last."""
        model.version = FORMAT_VERSION
        if not _measure(self._header, self._shapes, model.sizes, self._sizes):
            model.resize(self._sizes)
        self._write(model.words, model.sizes, self._arrays, model.changed)

    def _copy_in(self, model: StoredModel) -> None:
        if model.version != FORMAT_VERSION:
            raise EStreamError(
                f"a model has format {model.version}; it needs a newer estream-worker"
            )
        self._read(model.words, model.sizes, self._arrays)
        if not _measure(self._header, self._shapes, model.sizes, self._sizes):
            raise EStreamError(_MISMATCH)

    def _upgrade(self, model: StoredModel) -> None:
        """Each model waits for its first use, so that no transaction has to hold them all."""
        try:
            self._runner.restore_format_1(model.first_section.tobytes())
        except FixInputError:
            raise EStreamError(_MISMATCH) from None
        model.clear(FORMAT_VERSION)
        self.store(model)
        # Format 1 kept public ids in the model itself.
        ids.write_map(model, {id: id for id in self._runner.known_ids.tolist()})


Loaders = Callable[[int], Loader]  # by the number of features


def loaders_for(parameters: Parameters) -> Loaders:
    """A loader has room for all possible clusters, so partitions that run together share it."""
    return cache(partial(Loader, parameters))


def _describe(runner: Runner) -> bytes:
    """As in a saved model, but with a header field's name for a number of rows that varies."""
    counted = runner.rules.ROWS_IN_USE
    arrays = [
        [name, type_name(array.dtype), [counted.get(name, len(array)), *array.shape[1:]]]
        for name, array in runner.state._asdict().items()
    ]
    return json.dumps({"version": FORMAT_VERSION, "arrays": arrays}).encode()


def _shapes(runner: Runner) -> Integers:
    """For each array: a row's bytes, the rows that fit, and where the header counts them."""
    fields = runner.state.header.dtype.fields
    places = {name: fields[field][1] // 8 for name, field in runner.rules.ROWS_IN_USE.items()}
    return np.array(
        [
            (array[:1].nbytes, len(array), places.get(name, _WHOLE))
            for name, array in runner.state._asdict().items()
        ]
    )


@kernel
def _measure(header: Integers, shapes: Integers, stored: Integers, sizes: Integers) -> bool:
    """Find the `sizes` that the header calls for. True if they fit, and are the `stored` ones."""
    sizes[0] = stored[0] if len(stored) else 0
    same = len(stored) == len(sizes)
    for number in range(len(shapes)):
        row_bytes, capacity, place = shapes[number]
        rows = capacity if place == _WHOLE else header[place]
        sizes[number + 1] = rows * row_bytes
        same = same and 0 <= rows <= capacity and sizes[number + 1] == stored[number + 1]
    return same
