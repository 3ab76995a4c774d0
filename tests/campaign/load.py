"""A steady stream of keyed records, with poison among them and a schema that keeps changing."""

from threading import Event, Thread

import numpy as np
from confluent_kafka import Producer

from tests.codec.test_decoder import record
from tests.site import avro

PARTITIONS = 4
_KEYS, _BURST, _PAUSE_SECONDS = 40, 40, 0.02


class Load:
    def __init__(self, site, gateway, seed):
        self._site, self._gateway, self._random = site, gateway, np.random.default_rng(seed)
        self._stop, self._poison = Event(), []
        self._versions, self.sent = [], 0
        self.evolve()
        self._producer = Producer(
            site.config | {"enable.idempotence": True, "message.timeout.ms": 0}
        )
        self._thread = Thread(target=self._send)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def evolve(self):
        """Workers must ask the registry before they can read on."""
        name = f"extra{len(self._versions)}"
        schema = record("Reading", **{name: "int"}, x="double", y="double")
        schema["fields"][0]["default"] = 0
        self._versions.append((self._gateway.register(f"{self._site.topic}-value", schema), schema))

    def poison(self):
        prefix, schema = self._versions[-1]
        good = prefix + avro(schema, {"x": 1, "y": 2})
        wild = [prefix + avro(schema, {"x": x, "y": 0}) for x in (float("nan"), 1e300)]
        self._poison += [
            None,
            b"",
            b"{}",
            good[:-3],
            good + b"x",
            b"\0\xff\0\0\0",
            good + bytes(900_000),
            *wild,
        ]

    def _send(self):
        random = self._random
        while not self._stop.wait(_PAUSE_SECONDS):
            # Keys come and go, and their clusters circle, meet and part.
            keys = self.sent // 1500 + random.integers(_KEYS, size=_BURST)
            sides = random.choice([-1, 1], _BURST)
            centers = np.column_stack([15 * sides * np.sin(self.sent / 20_000), 30 * (keys % 3)])
            for key, (x, y) in zip(keys, centers + random.normal(size=centers.shape), strict=True):
                prefix, schema = self._versions[-1]
                value = (
                    self._poison.pop() if self._poison else prefix + avro(schema, {"x": x, "y": y})
                )
                self._producer.produce(self._site.topic, value, b"%d" % key, int(key % PARTITIONS))
            self.sent += _BURST
            self._producer.poll(0)
        assert self._producer.flush(120) == 0
