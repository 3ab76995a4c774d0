"""`estream` without one safeguard: it commits its output, and only then its state and offsets."""

from worker.cli.app import main
from worker.kafka.transaction import Transactions
from worker.pipeline.batches import Output

_commit = Transactions.commit


def _commit_apart(self, consumer, progress):
    producer = self.connect()
    producer.begin_transaction()
    for number, each in progress.items():
        self._write(producer, number, each._replace(state={}))
    producer.commit_transaction(10)
    _commit(self, consumer, {n: each._replace(output=Output()) for n, each in progress.items()})


if __name__ == "__main__":
    Transactions.commit = _commit_apart
    main()
