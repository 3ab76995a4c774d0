"""An application's topics and its place in the input, settled before its loop starts."""

from contextlib import closing
from dataclasses import dataclass

import structlog

from worker.errors import FixSettingsError
from worker.kafka.clients import make_consumer, make_transactional_producer
from worker.kafka.cluster import Cluster, Offsets, Topic
from worker.kafka.reader import read
from worker.pipeline.job import Job
from worker.pipeline.state import CHECKPOINT_KEY, Checkpoint, load_checkpoint
from worker.settings import Settings

OUTPUTS = ("assignments", "events", "dead-letters", "state")

_log = structlog.get_logger()

_LOOK_BACK = 32  # offsets
_EVERY_OUTPUT = {"cleanup.policy": "delete", "max.message.bytes": "1048588"}
_FOR_EVER = {"retention.ms": "-1", "retention.bytes": "-1"}
# Only closed segments are compacted, so small ones keep a restore short.
_STATE = {"cleanup.policy": "compact", "segment.bytes": str(4 * 2**20)}


@dataclass(frozen=True)
class Application:
    name: str
    input: Topic
    starts: Offsets  # for partitions that have no state
    ends: Offsets | None = None  # where to stop

    def topic(self, output: str) -> str:
        return output_topic(self.name, output)

    def check_source(self, checkpoint: Checkpoint) -> None:
        if checkpoint.topic_id != self.input.id:
            raise FixSettingsError(
                f"the state of {self.name} comes from another topic than {self.input.name}, "
                "or from one of that name that was deleted; start afresh under a new --name"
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
    for checkpoint in _latest_checkpoints(cluster, application.name, state) if state else ():
        application.check_source(checkpoint)
        job.check_against(checkpoint)
    if state and state.partitions < source.partitions:
        # Whatever --from says, nothing in a partition that was added since may be skipped.
        starts |= cluster.offsets(source.name, numbers[state.partitions :], "earliest")
    if state and cluster.config(state.name)["cleanup.policy"] != "compact":
        raise FixSettingsError(f"{state.name} would lose state; set its cleanup.policy to compact")
    _create_outputs(cluster, application)
    return application


def _latest_checkpoints(cluster: Cluster, name: str, state: Topic) -> list[Checkpoint]:
    """A transaction's last record is its checkpoint, so the end of each partition will do."""
    numbers = range(state.partitions)
    latest: dict[int | None, bytes | None] = {}
    ends = cluster.offsets(state.name, numbers, "latest")
    firsts = cluster.offsets(state.name, numbers, "earliest")
    starts = {number: max(firsts[number], ends[number] - _LOOK_BACK) for number in numbers}
    with closing(make_consumer(cluster.settings, name)) as consumer:
        for messages in read(consumer, state.name, starts, ends):
            latest |= {m.partition(): m.value() for m in messages if m.key() == CHECKPOINT_KEY}
    return [load_checkpoint(value)[0] for value in latest.values()]


def _create_outputs(cluster: Cluster, application: Application) -> None:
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
