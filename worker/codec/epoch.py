"""Times that are bare numbers, in tables and in Avro alike."""

from worker.jit import step

TOO_LARGE = 1e20


@step
def milliseconds_per_unit(since_1970: float) -> float:
    """A number's size gives away its unit, for any time from 1974 to 5138."""
    size = abs(since_1970)
    return 1000.0 if size < 1e11 else 1.0 if size < 1e14 else 1e-3 if size < 1e17 else 1e-6
