"""How long a stopped worker's partitions stand still, with Kafka's default timeouts."""

import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from confluent_kafka import Producer

from tests.broker import SETTINGS
from tests.broker.jars import JarBroker
from tests.site import Site, point, wait_until
from tests.streams import restless

ROUNDS = {signal.SIGKILL: 6, signal.SIGTERM: 6}


@contextmanager
def load(site: Site) -> Iterator[list[int]]:
    """Keeps records coming. Its one number is how many each partition has been sent."""
    sent, stop, values = [0], Event(), list(map(point, restless(0, 5000)))

    def send() -> None:
        producer = Producer(site.config)
        while not stop.wait(0.001):
            for number in range(4):
                producer.produce(site.topic, values[sent[0] % len(values)], partition=number)
            sent[0] += 1
            producer.poll(0)
        producer.flush(60)

    (thread := Thread(target=send)).start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def takeover(site: Site, workers: list, sent: list[int], how: signal.Signals) -> float:
    """Until every partition has committed records that were sent after the signal."""
    workers.append(newcomer := site.start())
    wait_until(lambda: "partition restored" in newcomer.log())
    start = time.monotonic()
    workers.pop(0).send_signal(how)
    mark = sent[0] + 200  # beyond whatever a last transaction takes
    wait_until(lambda: min(site.committed(4)) > mark)
    return time.monotonic() - start


if __name__ == "__main__":
    one_node = {name: value for name, value in SETTINGS.items() if not name.endswith(".ms")}
    with (
        JarBroker(one_node) as brokers,
        tempfile.TemporaryDirectory() as folder,
        Site(brokers, Path(folder)) as site,
    ):
        site.create(4)
        with load(site) as sent:
            workers = [site.start()]
            wait_until(lambda: "partition restored" in workers[0].log())
            for how, rounds in ROUNDS.items():
                print(
                    how.name, [round(takeover(site, workers, sent, how), 1) for _ in range(rounds)]
                )
