"""Stream clustering for Kafka. `EStream` is the model on its own."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worker.clustering.model import EStream

__all__ = ["EStream"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `estream --help` does not wait for numba.
    if name == "EStream":
        from worker.clustering.model import EStream

        return EStream
    raise AttributeError(f"module 'worker' has no attribute {name!r}")
