"""Runs each kernel of the pipeline once, which compiles it or loads it from the cache."""

import numpy as np

from worker.clustering.parameters import Parameters
from worker.codec.assignments import Assignments, encode_assignments
from worker.codec.encoders import Texts, make_texts
from worker.pipeline.job import Job
from worker.pipeline.loader import loaders_for
from worker.pipeline.models import Clustered, Models
from worker.settings import ScopeSettings
from worker.state.checkpoint import OutputCounts
from worker.state.store import ModelStore

_ZERO = np.zeros(1, np.int64)


def warm_up(job: Job) -> None:
    decoded, clustered = job.decoder.decode([b""], _ZERO, ()), warm_up_models(job.parameters)
    texts = Texts(decoded.id_text, decoded.id_spans), make_texts([None])
    encode_assignments(Assignments(0, 0, _ZERO, _ZERO, *texts, *clustered[:2]), b"")


def warm_up_models(parameters: Parameters) -> Clustered:
    models = Models(
        loaders_for(parameters), ScopeSettings(per="key"), 0, OutputCounts(), ModelStore()
    )
    return models.process(np.zeros((1, 1)), _ZERO, _ZERO, None, [""])
