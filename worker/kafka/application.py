"""An application's topics and its place in the input, settled before its loop starts."""

from dataclasses import dataclass

import structlog

from worker.errors import FixSettingsError
from worker.kafka.cluster import Cluster, Offsets, Topic
from worker.settings import Settings

OUTPUTS = ("assignments", "events", "dead-letters", "state")

_log = structlog.get_logger()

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


def output_topic(name: str, output: str) -> str:
    return f"{name}.{output}"


def set_up(cluster: Cluster, settings: Settings) -> Application:
    """Create the missing output topics, and find the offsets to start and stop at."""
    source = cluster.require(settings.topic)
    numbers = range(source.partitions)
    starts = cluster.offsets(source.name, numbers, settings.run.start)
    ends = cluster.offsets(source.name, numbers, "latest") if settings.run.until_end else None
    application = Application(settings.name, source, starts, ends)
    state = cluster.find(application.topic("state"))
    if state and state.partitions < source.partitions:
        # Whatever --from says, nothing in a partition that was added since may be skipped.
        starts |= cluster.offsets(source.name, numbers[state.partitions :], "earliest")
    if state and cluster.config(state.name)["cleanup.policy"] != "compact":
        raise FixSettingsError(f"{state.name} would lose state; set its cleanup.policy to compact")
    _create_outputs(cluster, application)
    return application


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
