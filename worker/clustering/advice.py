"""Advice that any set of rules may give, and how advice is logged."""

import logging
from collections.abc import Sequence

TOO_EARLY = "no cluster yet: the first takes about 100 records"
_PATIENCE = 2000  # records
_MOST_NAMES = 5

_log = logging.getLogger("worker.clustering.model")  # the name that programs know it by


def about_clusters(seen: int, crowded_at: int, has_live: bool, limit: int) -> str | None:
    """`crowded_at` is the last record at which the `limit` got in the way, or 0."""
    if crowded_at and seen - crowded_at < _PATIENCE:
        return f"the stream has more than {limit} clusters; raise maximum_cluster to see them all"
    if has_live:
        return None
    if seen < _PATIENCE:
        return TOO_EARLY
    return (
        "no cluster: no group of recent records stands out from the rest; leave out features "
        "that are ids or counters, or raise half_life if records are rare"
    )


def about_counters(features: Sequence[int], names: Sequence[str] | None) -> str:
    """`features` are the positions of those that only rise or only fall."""
    named = [repr(names[at]) if names else str(at) for at in features[:_MOST_NAMES]]
    listed = ", ".join(named) + (" and more" if len(features) > _MOST_NAMES else "")
    return (
        f"feature {listed} only rises or only falls, as a counter or a time does, so new records "
        "never look like old ones; leave it out, or send its change from one record to the next"
    )


def log_if_new(advice: str | None, before: str | None) -> None:
    if advice and advice != before:
        _log.log(logging.INFO if advice == TOO_EARLY else logging.WARNING, advice)
