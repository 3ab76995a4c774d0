"""Labelled data sets, from a file or from a range of a topic."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.codec.decoder import Decoder, Widths
from worker.codec.paths import list_fields
from worker.codec.scan import VALID, WRONG_WIDTH
from worker.commission.dataset import Caution, Dataset, check_size
from worker.errors import FixSettingsError
from worker.files.layout import Columns
from worker.files.table import open_table
from worker.kafka.cluster import Cluster
from worker.kafka.ranges import Range, read_range
from worker.kafka.waiting import with_registry
from worker.pipeline.batches import Batch
from worker.pipeline.job import Job
from worker.settings import InputSettings, Settings

Texts = Sequence[str | None]


class _Part(NamedTuple):
    """Labelled records, as columns."""

    rows: Floats
    labels: Any
    groups: Any
    times: Integers
    offsets: Integers
    partitions: Integers


def from_file(path: Path, given: InputSettings, group: str | None) -> Dataset:
    parts, kept = [], 0
    with open_table(path, Columns.of(given, group)) as table:
        for rows in table.rows:
            zeros = np.zeros(len(rows), np.int64)
            times = zeros if rows.timestamps is None else rows.timestamps
            parts.append(_labelled(rows.points, rows.labels, rows.keys, times, zeros, zeros))
            check_size(table.name, kept := kept + len(parts[-1].rows), len(table.features))
    dataset = _dataset(table.name, table.features, _joined(parts), group is not None)
    dataset.times = None if table.rows.time_span is None else dataset.times
    dataset.skipped = Counter(unlabelled=table.rows.count - kept) + table.rejects.counts
    dataset.source = {"file": path.name}
    if table.left_out:
        dataset.cautions.append(Caution(f"Columns left out: {', '.join(table.left_out)}."))
    dataset.cautions += [Caution(f"Rejected {reject}.") for reject in table.rejects.first[:5]]
    return dataset


def from_topic(cluster: Cluster, wanted: Range, settings: Settings, group: str | None) -> Dataset:
    """Where records differ in their number of features, the commonest counts."""
    name = wanted.topic.name
    own = settings.model_copy(update={"input": settings.input.model_copy(update={"topic": name})})
    job = with_registry(lambda: Job(own))
    if job.fields.label is None:
        raise FixSettingsError(f"this schema needs --label; {list_fields(job.schema, 'label')}")
    decoder = job.labelling_decoder(group)
    skipped: Counter[str] = Counter()
    parts: dict[Widths, list[_Part]] = defaultdict(list)
    sizes: Counter[Widths] = Counter()
    for partition, batch in read_range(cluster, wanted, job.name):
        for widths, part in _decode(decoder, partition, batch, skipped):
            parts[widths].append(part)
            sizes[widths] += len(part.rows)
            check_size(name, sizes[widths], sum(widths))
    if not sizes:
        cautions = [Caution(f"The range has the {wanted}.")]
        dataset = Dataset(name, [], np.empty((0, 0)), [], np.empty(0, np.int64), cautions=cautions)
    else:
        widths = max(sorted(sizes), key=sizes.__getitem__)
        skipped["wrong_dimensions"] += sizes.total() - sizes[widths]
        merged = _merged(_joined(parts[widths]))
        dataset = _dataset(name, decoder.names(widths), merged, group is not None)
    dataset.skipped, dataset.source = +Counter(dict(sorted(skipped.items()))), wanted.describe()
    return dataset


def name_apart(datasets: Sequence[Dataset]) -> None:
    taken = set()  # names become folders, on disks that may ignore letter case
    for dataset in datasets:
        stem, copy = dataset.name, 1
        while dataset.name.casefold() in taken:
            dataset.name = f"{stem}-{(copy := copy + 1)}"
        taken.add(dataset.name.casefold())


def _decode(
    decoder: Decoder, partition: int, batch: Batch, skipped: Counter[str]
) -> Iterator[tuple[Widths, _Part]]:
    """The labelled records of each width in turn. It counts the rest."""
    left = np.flatnonzero([value is not None for value in batch.values])
    skipped["tombstones"] += len(batch.values) - len(left)
    messages = [value or b"" for value in batch.values]
    prepared = with_registry(lambda: decoder.prepare(messages, batch.headers))
    while len(left):
        values = [prepared[row] for row in left.tolist()]
        unmatched = decoder.decode(values, batch.timestamps[left], ())
        _, widths = decoder.first_widths(unmatched, np.arange(len(left)))
        decoded = decoder.decode(values, batch.timestamps[left], widths)
        labels, groups = (decoder.texts(role, values, decoded) for role in ("label", "group"))
        places = batch.offsets[left], np.full(len(left), partition)
        part = _labelled(decoded.points, labels, groups, decoded.timestamps, *places)
        valid, again = decoded.faults == VALID, (decoded.faults == WRONG_WIDTH) & bool(widths)
        rejects = np.flatnonzero(~valid & ~again).tolist()
        skipped.update(decoder.explain(decoded, row, values[row]).reason for row in rejects)
        skipped["unlabelled"] += int(valid.sum()) - len(part.rows)
        if len(part.rows):
            yield widths, part
        left = left[again]


def _labelled(rows: Floats, labels: Texts | None, groups: Texts | None, *more: Integers) -> _Part:
    texts = (np.array(column or [None] * len(rows), object) for column in (labels, groups))
    part = _Part(rows, *texts, *more)
    return _taken(part, part.labels.astype(bool))


def _taken(part: _Part, which: Any) -> _Part:
    return _Part(*(column[which] for column in part))


def _joined(parts: list[_Part]) -> _Part:
    return _Part(*map(np.concatenate, zip(*parts, strict=True)))


def _merged(part: _Part) -> _Part:
    """The partitions interleaved by time, each in its own order. Ties go by offset."""
    part = _taken(part, np.lexsort((part.offsets, part.partitions)))
    each = np.split(part.times, np.flatnonzero(np.diff(part.partitions)) + 1)
    latest = np.concatenate([np.maximum.accumulate(times) for times in each])
    return _taken(part, np.lexsort((part.partitions, part.offsets, latest)))


def _dataset(name: str, features: list[str], part: _Part, grouped: bool) -> Dataset:
    class_names, classes = np.unique(part.labels, return_inverse=True)
    numbers: dict[str | int, int] = {}  # a record without a group is a group of its own
    groups = [numbers.setdefault(text or row, len(numbers)) for row, text in enumerate(part.groups)]
    lone = sum(not text for text in part.groups)
    return Dataset(
        name,
        features,
        part.rows,
        class_names.tolist(),
        classes,
        np.array(groups, np.int64) if grouped else None,
        part.times,
        cautions=[Caution(f"{lone:,} rows have no group, and count as one each.", True)]
        if grouped and lone
        else [],
    )
