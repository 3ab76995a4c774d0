"""One partition through the worker's own models, in steps that end where observers need."""

import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from worker.clustering.parameters import Parameters
from worker.experiments.replay.source import Part
from worker.files.rows import Rows
from worker.pipeline.loader import loaders_for
from worker.pipeline.models import Clustered, Models
from worker.state.checkpoint import OutputCounts
from worker.state.store import ModelStore


class Step(NamedTuple):
    end: int  # how many of the partition's rows have been learnt, these included
    rows: Rows
    clustered: Clustered
    models: Models  # as they are after them, until the next step


def play(part: Part, parameters: Parameters, stops: Iterable[int] = ()) -> Iterator[Step]:
    """No step spans the first reported row, nor any of the `stops`."""
    logging.getLogger("worker").setLevel(logging.ERROR)  # the summary has the model's advice
    models = Models(
        loaders_for(parameters),
        part.scope,
        part.number,
        OutputCounts(generation=part.generation),
        ModelStore(),
    )
    cuts, done = np.unique([part.unreported, *stops]), 0
    for batch in part.rows:
        inside = cuts[(done < cuts) & (cuts < done + len(batch))] - done
        for start, end in zip([0, *inside.tolist()], [*inside.tolist(), len(batch)], strict=True):
            rows = batch[start:end]
            assert rows.offsets is not None
            clustered = models.process(
                rows.points, rows.offsets, rows.timestamps, rows.keys, part.features
            )
            models.store.touched.clear()  # nothing saves them
            yield Step(done + end, rows, clustered, models)
        done += len(batch)
