"""Which model takes each record, and which models end. Records alone decide, never the batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worker.codec.wire import Integers
from worker.settings import ScopeSettings
from worker.state.store import ModelStore, Name, StoredModel


class Routes(NamedTuple):
    models: list[StoredModel]
    owners: Integers  # for each row, a position in `models`
    endings: list[tuple[int, StoredModel]]  # with the row that causes each


def to_one_model(store: ModelStore, count: int, seen: int) -> Routes:
    model = store.models[None] = store.models.get(None) or StoredModel(None)
    model.last_record = seen + count - 1
    return Routes([model], np.zeros(count, np.int64), [])


def by_key(store: ModelStore, scope: ScopeSettings, names: Sequence[Name], seen: int) -> Routes:
    """`seen` records came before these. A key that returns after its end gets a new model."""
    models, owners = store.models, np.empty(len(names), np.int64)
    last_rows = dict(zip(names, range(len(names)), strict=True))
    oldest = next(iter(models.values())).last_record if models else seen
    has_room = len(models) + sum(name not in models for name in last_rows) <= scope.max_models
    # Where no model can end, only each key's last record matters.
    is_calm = has_room and oldest + scope.expire_after >= seen + len(names)
    used: dict[StoredModel, int] = {}
    endings, next_expiry = [], seen
    for row in sorted(last_rows.values()) if is_calm else range(len(names)):
        if (model := models.get(name := names[row])) is None:
            while len(models) >= scope.max_models:
                endings.append((row, models.popitem(last=False)[1]))
            model = models[name] = StoredModel(name)
        else:
            models.move_to_end(name)
        owners[row] = used.setdefault(model, len(used))
        model.last_record = now = seen + row
        while now >= next_expiry:
            next_expiry = next(iter(models.values())).last_record + scope.expire_after
            if now >= next_expiry:
                endings.append((row, models.popitem(last=False)[1]))
    if is_calm:
        owners = owners[np.fromiter(map(last_rows.__getitem__, names), np.int64, len(names))]
    return Routes(list(used), owners, endings)
