"""The whole worker on a real broker: Avro in and out, exactly once on every side."""

import resource
import subprocess
import sys
import uuid
from collections.abc import Callable
from contextlib import closing
from operator import itemgetter

import numpy as np

from benchmarks.speed.common import LEAST_ARI, blobs, java, print_rates, radius_of, river
from tests.site import ESTREAM, ROOT
from worker import EStream
from worker.clustering.arrays import Floats
from worker.codec.assignments import decode_assignments
from worker.experiments.scores import WINDOW, windowed_ari
from worker.files.rows import Rows
from worker.kafka.clients import make_consumer
from worker.kafka.cluster import Cluster
from worker.kafka.publishing import publish
from worker.kafka.reader import read
from worker.settings import KafkaSettings

CLUSTERS = 5
_RECORDS = 3_000_000


class Arena:
    def __init__(self, brokers: str, features: int) -> None:
        self.cluster, self._sources = Cluster(KafkaSettings(brokers=brokers)), {}
        self.points, self.truth = blobs(_RECORDS, features, CLUSTERS)
        self._labels = EStream().process(self.points).labels
        radius = radius_of(self.points[:9999], self.truth[:9999])
        bare = sys.executable, "-m", "benchmarks.speed.bare_loop"
        # Each side's command, from the source, the target and the count; and its most records.
        self.sides: dict[str, tuple[Callable[[str, str, int], list], int]] = {
            "estream run": (lambda s, t, _: [*ESTREAM, "run", *self._flags(s, t)], _RECORDS),
            "bare loop": (lambda *own: [*bare, brokers, *own], _RECORDS),
            "Kafka Streams, MOA": (
                lambda *own: [*java(), "TreeInStreams", brokers, *own, CLUSTERS],
                _RECORDS,
            ),
            "Quix Streams, river": (
                lambda *own: [*river(), "quix", brokers, *own, radius],
                _RECORDS // 30,
            ),
        }

    def _flags(self, source: str, target: str) -> list[str]:
        name, brokers = target.removesuffix(".assignments"), self.cluster.settings.brokers
        return ["--brokers", brokers, "--topic", source, "--name", name, "--until-end"]

    def rate(self, side: str) -> tuple[float, float]:
        """And its ARI. A short run is subtracted, to leave out the start and the JVM's warming."""
        many = self.sides[side][1]
        few = many // 6
        (short, _), (long, score) = self._run(side, few), self._run(side, many)
        return (many - few) / (long - short), score

    def _run(self, side: str, count: int) -> tuple[float, float]:
        if count not in self._sources:
            self._sources[count] = fill(self.cluster, self.points[:count])
        target = self.cluster.create(f"speed-{uuid.uuid4().hex[:8]}.assignments", 1, {}).name
        command = list(map(str, self.sides[side][0](self._sources[count], target, count)))
        before = _children_seconds()
        subprocess.run(command, check=True, capture_output=True, cwd=ROOT)
        seconds, values = _children_seconds() - before, self._committed(target)
        assert len(values) == count, f"{side} wrote {len(values)} records, not {count}"
        return seconds, np.nan if side == "bare loop" else self._checked_score(side, values)

    def _committed(self, topic: str) -> list[bytes]:
        with closing(make_consumer(self.cluster.settings, topic)) as consumer:
            fetches = read(consumer, topic, {0: 0}, self.cluster.log_ends(topic, [0]))
            return [value for each in fetches for batch in each.values() for value in batch.values]

    def _checked_score(self, side: str, values: list[bytes]) -> float:
        """A fast wrong answer must not win: each record must be there once, and well labelled."""
        pairs = map(itemgetter("offset", "cluster_id"), decode_assignments(values))
        rows = ((offset, -1 if id is None else id) for offset, id in pairs)
        offsets, labels = np.fromiter(rows, (np.int64, 2)).T
        assert np.array_equal(offsets, np.arange(len(values))), side
        assert side != "estream run" or np.array_equal(labels, self._labels[: len(labels)])
        kept = np.arange(len(labels)) // WINDOW % 10 == 2  # scoring is slow
        score = windowed_ari(self.truth[: len(labels)][kept], labels[kept])
        assert score > LEAST_ARI, side
        return score


def fill(cluster: Cluster, points: Floats, times: int = 1, partitions: int = 1) -> str:
    topic = cluster.create(f"speed-{uuid.uuid4().hex[:8]}", partitions, {})
    publish(cluster.settings, topic, map(Rows, np.array_split(points, 50) * times))
    return topic.name


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(brokers: str, rounds: int) -> None:
    java(), river(), subprocess.run([*ESTREAM, "demo"], check=True, capture_output=True)
    for features in (2, 20):
        arena = Arena(brokers, features)
        results = [{side: arena.rate(side) for side in arena.sides} for _ in range(rounds)]
        rates = {side: [each[side][0] for each in results] for side in arena.sides}
        scores = {side: score for side, (_, score) in results[-1].items() if side != "bare loop"}
        print_rates(f"The worker, {features} features", rates, scores)
