"""A topic on a real broker, and the `estream` processes around it."""

import io
import json
import logging
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

import fastavro
import httpx2
import pytest
import structlog
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from worker.cli.app import main

ROOT = Path(__file__).parents[1]
ESTREAM = [sys.executable, "-m", "worker"]
POINT = fastavro.parse_schema(json.loads((ROOT / "schemas" / "point.avsc").read_text()))


def estream(*arguments, **options):
    command = [*ESTREAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def in_process(*arguments, status=0):
    """As `estream`, without the seconds that a new process takes to load its libraries."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    structlog.reset_defaults()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    logging.getLogger("worker").setLevel(logging.NOTSET)
    logging.getLogger("worker").handlers, logging.getLogger("worker").propagate = [], True
    assert (ended.value.code or 0) == status, err.getvalue()
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def avro(schema, record):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, schema, record)
    return buffer.getvalue()


def point(features, id=None):
    return avro(POINT, {"id": id, "features": list(features), "label": None})


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


class Site:
    def __init__(self, brokers, folder):
        self.brokers, self.folder = brokers, folder
        self.topic = f"test-{uuid.uuid4().hex[:12]}"
        self.name = f"{self.topic}-estream"
        self.flags = ["--brokers", brokers, "--topic", self.topic]
        self.config = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(self.config)
        self._workers = []

    def __enter__(self):
        self._watcher = self.consumer(**{"isolation.level": "read_uncommitted"})
        return self

    def __exit__(self, *_):
        self._watcher.close()
        for worker in self._workers:
            worker.kill()
            worker.wait()

    def consumer(self, **config):
        own = {"group.id": self.name, "enable.auto.commit": False, "fetch.wait.max.ms": 50}
        return Consumer(self.config | own | config)

    def create(self, partitions=1, config=None, topic=None):
        topic = topic or self.topic
        self.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result()
        wait_until(lambda: self.partitions(topic) == partitions)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: not self.partitions(topic))

    def probe(self, worker, path):
        port = wait_until(lambda: re.search(r'"port": (\d+)', worker.log()))[1]
        answer = httpx2.get(f"http://127.0.0.1:{port}/{path}", trust_env=False)
        return answer.status_code, answer.text

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=10).topics.get(topic)
        return len(found.partitions) if found else 0

    def send(self, values, partition=0, keys=None, **details):
        producer = Producer(self.config | {"enable.idempotence": True, "message.max.bytes": 10**7})
        for row, value in enumerate(values):
            own = details | {"key": keys[row]} if keys else details
            producer.produce(self.topic, value, partition=partition, **own)
        assert producer.flush(60) == 0

    def command(self, *arguments, status=0):
        done = estream(*arguments, *self.flags)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def run(self, *arguments, status=0):
        """A worker, to the end of the input. Returns its last line."""
        return self.command("run", "--until-end", *arguments, status=status).stderr.splitlines()[-1]

    def start(self, *arguments, **options):
        log = self.folder / f"worker-{len(self._workers)}.log"
        with log.open("w") as out:
            command = [*ESTREAM, "run", *self.flags, *arguments]
            worker = subprocess.Popen(command, stderr=out, **options)
        worker.log = log.read_text
        self._workers.append(worker)
        return worker

    def tail(self, output):
        """The committed records, by partition and then in the order written."""
        lines = in_process("tail", output, "--until-end", *self.flags).stdout.splitlines()
        return sorted(map(json.loads, lines), key=lambda record: record["partition"])

    def messages(self, topic, partition=0):
        with closing(self.consumer(**{"enable.partition.eof": True})) as consumer:
            consumer.assign([TopicPartition(topic, partition, 0)])
            found = []
            while True:
                for message in wait_until(lambda: consumer.consume(10_000, 0.05)):
                    if message.error():
                        assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                        return found
                    found.append(message)

    def end(self, place):
        return self._watcher.get_watermark_offsets(place, 5)[1]

    def committed(self, partitions=1):
        places = [TopicPartition(self.topic, number) for number in range(partitions)]
        return [max(place.offset, 0) for place in self._watcher.committed(places, 30)]
