import signal
import sys
from threading import Event

from tests.broker import NoBrokerError, running_broker

if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    try:
        with running_broker() as address:
            print(address, flush=True)
            Event().wait()
    except NoBrokerError as error:
        sys.exit(f"no broker: {error}")
