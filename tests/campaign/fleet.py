"""The workers of one application, and the faults that can befall them."""

import signal
import subprocess
import sys
import time

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from tests.campaign.load import PARTITIONS
from tests.site import wait_until

SESSION_SECONDS = 3
_QUICK = ["-X", f"session.timeout.ms={SESSION_SECONDS}000", "-X", "transaction.timeout.ms=3000"]
_PATIENCE = 180


class Fleet:
    def __init__(self, site, flags, module, random):
        self.site, self.flags, self._module, self._random = site, flags, module, random
        self.workers, self.started = [], 0

    def start(self):
        log = self.site.folder / f"{self.site.name}-{self.started}.log"
        command = [
            sys.executable,
            "-m",
            self._module,
            "run",
            *self.site.flags,
            *self.flags,
            *_QUICK,
        ]
        with log.open("w") as out:
            worker = subprocess.Popen([*command, "--set", "log.level=debug"], stderr=out)
        worker.log, self.started = log.read_text, self.started + 1
        self.workers.append(worker)
        return worker

    def close(self):
        while self.workers:
            self._end(self.workers[0], signal.SIGKILL)

    def wait_for_flow(self):
        """Until every partition has passed where its input ends now. No worker may give up."""

        def has_passed():
            for worker in self.workers:
                assert worker.poll() is None, f"a worker gave up: {worker.log()[-1500:]}"
            return all(a >= b for a, b in zip(_once_up(self._committed), ends, strict=True))

        ends = _once_up(self._ends)
        wait_until(has_passed, _PATIENCE)

    def _committed(self):
        return self.site.committed(PARTITIONS)

    def _ends(self):
        return [self.site.end(TopicPartition(self.site.topic, n)) for n in range(PARTITIONS)]

    def _end(self, worker, how):
        worker.send_signal(how)
        status = worker.wait(_PATIENCE)
        self.workers.remove(worker)
        assert how == signal.SIGKILL or status == 0, worker.log()[-1500:]

    def _start_until(self, text):
        worker = self.start()
        wait_until(lambda: text in worker.log() or worker.poll() is not None, _PATIENCE)
        return worker

    # The faults.

    def kill(self):
        self._end(self._random.choice(self.workers), signal.SIGKILL)
        self._start_until("started")

    def freeze(self):
        """Sometimes briefly, and sometimes past the session."""
        worker = self._random.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(self._random.uniform(0.3, 2) * SESSION_SECONDS)
        worker.send_signal(signal.SIGCONT)

    def rolling_restart(self):
        for worker in list(self.workers):
            self._start_until("started")
            self._end(worker, signal.SIGTERM)

    def join_or_leave(self):
        if len(self.workers) > 2:
            self._end(self._random.choice(self.workers), signal.SIGTERM)
        else:
            self._start_until("started")

    def kill_during_restore(self):
        while len(self.workers) >= PARTITIONS:
            self._end(self.workers[0], signal.SIGTERM)
        self._end(self._start_until("reading state"), signal.SIGKILL)

    def compact(self):
        """Then a new worker restores from what the cleaner has left."""
        topic = f"{self.site.name}.state"
        eager = {
            "segment.ms": "500",
            "min.cleanable.dirty.ratio": "0.01",
            "delete.retention.ms": "2000",
        }
        entries = [
            ConfigEntry(*pair, incremental_operation=AlterConfigOpType.SET)
            for pair in eager.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        _once_up(lambda: self.site.admin.incremental_alter_configs([resource])[resource].result())
        mark = _once_up(lambda: self.site.end(TopicPartition(topic, 0)))

        def is_compacted():
            return all(
                each.key() != b"checkpoint" or each.offset() >= mark
                for each in self.site.messages(topic)
            )

        wait_until(is_compacted, _PATIENCE)
        self._start_until("partition restored")
        self._end(self.workers[0], signal.SIGTERM)


def _once_up(ask):
    def attempt():
        try:
            return [ask()]
        except KafkaException:  # the broker is restarting
            return None

    return wait_until(attempt, _PATIENCE)[0]
