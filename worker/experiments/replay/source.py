"""The input of a replay, decoded once and kept on disk, partition by partition."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from worker.errors import FixInputError
from worker.files.avro import RowDecoder
from worker.files.rejects import Rejects
from worker.files.spool import Spool
from worker.files.table import Table
from worker.kafka.cluster import Cluster
from worker.kafka.ranges import Range, read_range
from worker.kafka.waiting import with_registry
from worker.pipeline.job import Job
from worker.settings import ScopeSettings


@dataclass
class Part:
    """One partition's valid records. A file is partition 0."""

    number: int
    rows: Spool
    scope: ScopeSettings
    features: list[str] = field(default_factory=list)
    unreported: int = 0  # how many of the first are only learnt from
    generation: int = 1

    @property
    def reported(self) -> int:
        return self.rows.count - self.unreported


@dataclass(frozen=True)
class Source:
    name: str
    parts: list[Part]
    rejects: Rejects  # among the reported records
    origin: dict[str, Any]
    tombstones: int = 0

    @property
    def size(self) -> int:
        return sum(part.rows.count for part in self.parts)


def from_table(table: Table, scope: ScopeSettings) -> Source:
    origin = {"file": table.name, "left_out": table.left_out}
    return Source(table.name, [Part(0, table.rows, scope, table.features)], table.rejects, origin)


def from_topic(
    cluster: Cluster,
    job: Job,
    reported: Range,
    learn_from: Mapping[int, int],
    scratch: Path,
    advance: Callable[[int], None],
) -> Source:
    """Records from `learn_from` up to the reported range warm the models up."""
    decoder = job.labelling_decoder()
    parts = {
        number: Part(number, Spool(scratch / str(number)), job.scope) for number in reported.starts
    }
    readers = {n: RowDecoder(decoder, f"partition {n}, offset", job.key_names) for n in parts}
    rejects, counts = {number: Rejects() for number in parts}, Counter[str]()
    for number, batch in read_range(cluster, replace(reported, starts=dict(learn_from)), job.name):
        part, reader = parts[number], readers[number]
        start = reported.starts[number]
        early, late = batch.between(0, start), batch.between(start)
        if early:
            part.rows.add(with_registry(partial(reader.decode, early, Rejects())))
            part.unreported = part.rows.count
        if late:
            part.rows.add(with_registry(partial(reader.decode, late, rejects[number])))
            counts["tombstones"] += late.values.count(None)
        part.features = reader.features
        advance(len(batch.offsets))
    merged = Rejects.merged(rejects.values())
    if not any(part.reported for part in parts.values()):
        cause = merged.first[0] if merged.first else f"it is empty ({reported})"
        raise FixInputError(f"no valid record in this range of {reported.topic.name}: {cause}")
    origin = reported.describe() | {"learnt_from": dict(learn_from)}
    used = [part for part in parts.values() if part.reported]
    return Source(reported.topic.name, used, merged, origin, counts["tombstones"])
