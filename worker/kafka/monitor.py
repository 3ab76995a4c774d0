"""Prometheus metrics, and the probes that tell an orchestrator how a worker is."""

import math
import time
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from socket import AF_INET, AF_INET6
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import ThreadingWSGIServer, make_wsgi_app

from worker.errors import FixSettingsError
from worker.pipeline.batches import Output
from worker.pipeline.partition import Partition
from worker.settings import MetricsSettings

_SHARE_RECORDS = 10_000  # about how many of the latest the outlier share follows
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


class Monitor:
    def __init__(
        self, settings: MetricsSettings, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._settings, self._clock = settings, clock
        self._turned_at = math.inf  # a worker that is still starting is live
        self._failing_since, self._failed_at = math.inf, 0.0
        self.not_ready: str | None = "starting"
        self.port = settings.port
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        def metric(kind: Any, name: str, text: str, *labels: str, **more: Any) -> Any:
            return kind(f"estream_{name}", text, labels, registry=self.registry, **more)

        self._assignments = metric(Counter, "assignments", "Committed assignments.")
        self._outliers = metric(Counter, "outliers", "Those of them without a cluster.")
        self._events = metric(Counter, "events", "Committed events.", "kind")
        self._rejects = metric(Counter, "rejects", "Committed dead letters.", "reason")
        self._failures = metric(Counter, "failed_commits", "Transactions that were done again.")
        self._commit = metric(Histogram, "commit_seconds", "A transaction.", buckets=_SECONDS)
        self.restore = metric(Histogram, "restore_seconds", "A restore.", buckets=_SECONDS)
        self._share_gauge = metric(Gauge, "outlier_share", "Among the latest 10,000 records or so.")
        self._lag = metric(Gauge, "lag", "Offsets still to read.", "partition")
        self._clusters = metric(Gauge, "clusters", "Live clusters.", "partition")
        self._models = metric(Gauge, "models", "Models.", "partition")
        self._faded = [0.0, 0.0]  # outliers and assignments
        self._shown: set[int] = set()

    @property
    def not_live(self) -> str | None:
        """Restoring, and waiting for the registry, keep the loop turning."""
        patience = self._settings.stuck_after
        if self._clock() - self._turned_at > patience:
            return "its loop has stopped turning"
        return "every commit fails" if self._failed_at - self._failing_since > patience else None

    def turned(self, not_ready: str | None) -> None:
        self._turned_at, self.not_ready = self._clock(), not_ready
        if not_ready is None:
            self._failing_since = math.inf

    def failed(self) -> None:
        self._failures.inc()
        self._failed_at = self._clock()
        self._failing_since = min(self._failing_since, self._failed_at)

    def committed(self, outputs: Iterable[Output], seconds: float) -> None:
        self._commit.observe(seconds)
        self._failing_since = math.inf
        for output in outputs:
            count = len(output.assignments)
            self._assignments.inc(count)
            self._outliers.inc(output.outliers)
            for counter, words in (
                (self._events, output.event_kinds),
                (self._rejects, output.reject_reasons),
            ):
                for word, times in Tally(words).items():
                    counter.labels(word).inc(times)
            kept = math.exp(-count / _SHARE_RECORDS)
            self._faded = [kept * self._faded[0] + output.outliers, kept * self._faded[1] + count]
        self._share_gauge.set(self._faded[0] / (self._faded[1] or 1))

    def show(self, running: Mapping[int, Partition], end_of: Callable[[int], int]) -> None:
        for number, partition in running.items():
            self._lag.labels(number).set(max(end_of(number) - partition.checkpoint.next_offset, 0))
            self._clusters.labels(number).set(partition.checkpoint.clusters)
            self._models.labels(number).set(len(partition.models.store.models))
        for number in self._shown - running.keys():
            for gauge in (self._lag, self._clusters, self._models):
                gauge.remove(number)
        self._shown = set(running)

    @contextmanager
    def serving(self) -> Iterator[None]:
        host, port, metrics = self._settings.host, self._settings.port, make_wsgi_app(self.registry)

        def answer(request: dict[str, Any], start: Any) -> Any:
            if (path := request["PATH_INFO"]) == "/metrics":
                return metrics(request, start)
            probes = {"/live": self.not_live, "/ready": self.not_live or self.not_ready}
            fault = probes.get(path, "try /metrics, /live or /ready")
            status = (
                "404 Not Found"
                if path not in probes
                else "503 Service Unavailable"
                if fault
                else "200 OK"
            )
            start(status, [("Content-Type", "text/plain")])
            return [f"{fault or 'ok'}\n".encode()]

        class Server(ThreadingWSGIServer):
            address_family = AF_INET6 if ":" in host else AF_INET

        try:
            server = Server((host, port), _QuietHandler)
        except OSError as error:
            raise FixSettingsError(
                f"cannot listen on {host}:{port} ({error.strerror}); see metrics.port"
            ) from None
        server.set_app(answer)
        Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        self.port = server.server_port
        with server:
            try:
                yield
            finally:
                server.shutdown()


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: Any) -> None:
        pass
