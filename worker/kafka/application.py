"""An application's topics and its place in the input, settled before its loop starts."""

from contextlib import closing
from dataclasses import dataclass, replace

import structlog

from worker.errors import WAY_OUT, FixSettingsError
from worker.kafka.clients import make_reader, make_transactional_producer
from worker.kafka.cluster import Cluster, Offsets, Topic
from worker.kafka.reader import read
from worker.pipeline.batches import Record
from worker.pipeline.job import Job
from worker.settings import Settings
from worker.state.checkpoint import Checkpoint, load_checkpoint
from worker.state.records import CHECKPOINT_KEY

OUTPUTS = ("assignments", "events", "dead-letters", "state")

_log = structlog.get_logger()

_LOOK_BACK = 4  # offsets
_EVERY_OUTPUT = {"cleanup.policy": "delete", "max.message.bytes": "1048588"}
_FOR_EVER = {"retention.ms": "-1", "retention.bytes": "-1"}
# Only closed segments are compacted, so small ones keep a restore short.
# A restore needs no tombstone, and would have to read each one.
_STATE = {
    "cleanup.policy": "compact",
    "segment.bytes": str(16 * 2**20),
    "delete.retention.ms": "3600000",
}


@dataclass(frozen=True)
class Application:
    name: str
    input: Topic
    starts: Offsets  # for partitions that have no state
    ends: Offsets | None = None  # where to stop
    generation: int = 1

    def topic(self, output: str) -> str:
        return output_topic(self.name, output)

    def new_checkpoint(self, number: int) -> Checkpoint:
        start, source = self.starts[number], self.input
        return Checkpoint(
            source.id, start, source.partitions, first_offset=start, generation=self.generation
        )

    def check_source(self, checkpoint: Checkpoint) -> None:
        if checkpoint.topic_id != self.input.id:
            raise FixSettingsError(
                f"the state of {self.name} comes from another topic than {self.input.name}, "
                f"or from one of that name that was deleted; {WAY_OUT}"
            )


def output_topic(name: str, output: str) -> str:
    return f"{name}.{output}"


def set_up(cluster: Cluster, settings: Settings, job: Job) -> Application:
    """Check what is stored, create the missing topics, and find where to start and stop."""
    source = cluster.require(settings.topic)
    numbers = range(source.partitions)
    starts = cluster.offsets(source.name, numbers, settings.run.start)
    ends = cluster.offsets(source.name, numbers, "latest") if settings.run.until_end else None
    application = Application(settings.name, source, starts, ends)
    state = cluster.find(application.topic("state"))
    # Refuse now, before a topic has grown or the group has been disturbed.
    make_transactional_producer(cluster.settings, application.name)
    checkpoints = latest_checkpoints(cluster, application.name)
    for checkpoint in checkpoints:
        application.check_source(checkpoint)
        job.check_against(checkpoint)
    if added := numbers[min((each.partitions for each in checkpoints), default=len(numbers)) :]:
        if job.scope.per == "key":
            raise FixSettingsError(
                f"{source.name} has grown from {added[0]} to {source.partitions} partitions, so "
                f"keys have moved away from their models; {WAY_OUT}"
            )
        # Whatever --from says, nothing in a partition that was added since may be skipped.
        starts |= cluster.offsets(source.name, added, "earliest")
    if state and cluster.config(state.name)["cleanup.policy"] != "compact":
        raise FixSettingsError(f"{state.name} would lose state; set its cleanup.policy to compact")
    create_outputs(cluster, application)
    return replace(
        application, generation=max((each.generation for each in checkpoints), default=1)
    )


def latest_checkpoints(cluster: Cluster, name: str) -> list[Checkpoint]:
    """A transaction's last record is its checkpoint, so the end of each partition will do."""
    records = last_records(cluster, name, "state").values()
    return [
        load_checkpoint(value).checkpoint
        for key, value, _ in records
        if value and key == CHECKPOINT_KEY
    ]


def last_records(
    cluster: Cluster, name: str, output: str, ends: Offsets | None = None
) -> dict[int, Record]:
    """Each partition's latest committed one, however many aborted ones follow it."""
    if not (topic := cluster.find(output_topic(name, output))):
        return {}
    ends = ends or cluster.offsets(topic.name, range(topic.partitions), "latest")
    firsts, reach = cluster.offsets(topic.name, ends, "earliest"), _LOOK_BACK
    found: dict[int, Record] = {}
    with closing(make_reader(cluster.settings, name)) as consumer:
        while ends := {n: end for n, end in ends.items() if end > firsts[n] and n not in found}:
            starts = {number: max(firsts[number], end - reach) for number, end in ends.items()}
            for batches in read(consumer, topic.name, starts, ends):
                for number, batch in batches.items():
                    found[number] = Record(batch.keys[-1], batch.values[-1], batch.headers()[-1])
            ends, reach = starts, 16 * reach
    return found


def create_outputs(cluster: Cluster, application: Application) -> None:
    source = application.input
    like_input = {
        key: value for key, value in cluster.config(source.name).items() if key in _FOR_EVER
    }
    configs = {"events": _FOR_EVER, "state": _STATE}
    names = {application.topic(output): configs.get(output, like_input) for output in OUTPUTS}
    if source.name in names:
        raise FixSettingsError(f"{source.name} is an output of {application.name}; change --name")
    if max(map(len, names)) > 249:
        raise FixSettingsError("the output topics' names would be too long; give a shorter --name")
    for name, config in names.items():
        if not (topic := cluster.find(name)):
            topic = cluster.create(name, source.partitions, _EVERY_OUTPUT | config)
            _log.info("topic created", topic=name, partitions=topic.partitions)
        if topic.partitions < source.partitions:
            cluster.grow(name, source.partitions)
            _log.info("topic grown", topic=name, partitions=source.partitions)
