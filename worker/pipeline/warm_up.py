"""Runs each kernel of the pipeline once, which compiles it or loads it from the cache."""

import numpy as np

from worker.clustering.model import EStream
from worker.codec.encoders import Assignments, Texts, encode_assignments
from worker.pipeline.job import Job


def warm_up(job: Job) -> None:
    zero = np.zeros(1, np.int64)
    decoded = job.decoder.decode([b""], zero, ())
    result = EStream(**vars(job.parameters)).process([[0.0]], zero)
    ids = Texts(decoded.id_text, decoded.id_spans)
    encode_assignments(Assignments(0, 0, zero, zero, ids, result.labels, result.distances))
