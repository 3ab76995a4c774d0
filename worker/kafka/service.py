"""A worker's life: set up, loop until told to stop, and report."""

import time
from contextlib import closing
from dataclasses import replace
from threading import Event

import structlog

from worker.errors import InputGrewError, TryAgainError
from worker.kafka.application import Application, set_up
from worker.kafka.cluster import Cluster
from worker.kafka.loop import Worker
from worker.kafka.monitor import Monitor
from worker.pipeline.job import Job
from worker.settings import Settings

_log = structlog.get_logger()

_REPORT_SECONDS = 30.0


def serve(cluster: Cluster, settings: Settings, job: Job, monitor: Monitor, stop: Event) -> None:
    application = None
    while not stop.is_set():
        try:
            new = set_up(cluster, settings, job)
            if application is None:
                _log.info("settings", **settings.differences())
                _log.info("serving metrics", host=settings.metrics.host, port=monitor.port)
            application = _with_new_partitions(application, new, cluster) if application else new
            return _work(cluster, application, job, monitor, stop)
        except InputGrewError:
            _log.info("the input has new partitions")
        except TryAgainError as error:
            _log.warning("waiting for Kafka", cause=str(error))
            monitor.failed()
            stop.wait(1)
    return None


def _work(
    cluster: Cluster, application: Application, job: Job, monitor: Monitor, stop: Event
) -> None:
    with closing(Worker(cluster, application, job, monitor)) as worker:
        _log.info("started", name=application.name, topic=application.input.name)
        next_report = time.monotonic() + _REPORT_SECONDS
        while not (stop.is_set() or worker.is_at_end()):
            worker.step()
            if time.monotonic() > next_report:
                next_report += _REPORT_SECONDS
                _log.info("progress", **worker.committed)
    _log.info("stopped", **worker.committed)


def _with_new_partitions(old: Application, new: Application, cluster: Cluster) -> Application:
    added = range(old.input.partitions, new.input.partitions)
    starts = cluster.offsets(new.input.name, added, "earliest") if added else {}
    return replace(new, starts=old.starts | starts, ends=old.ends and old.ends | starts)
