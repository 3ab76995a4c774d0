"""When outliers have become a cluster."""

from worker.clustering.adaptive import (
    changelog,
    clusters,
    evolution,
    moats,
    origins,
    pairs,
    samples,
    tracking,
    valleys,
)
from worker.clustering.adaptive.changelog import APPEARANCE, SPLIT, Changelog
from worker.clustering.adaptive.layout import GRAIN, POOL, SPREAD, Work
from worker.clustering.adaptive.splitting import LEAST_PART
from worker.clustering.adaptive.state import AGE, RECORD, Floats, Model
from worker.clustering.clock import power_of_two
from worker.jit import hot_step, step
from worker.jit.quads import copy_row

SEARCH_EVERY = 4  # outliers
_LEAST_GROUP = 12
_POOL_AGE = 4.0  # half-lives
_CLEAR_MOAT = 18.0
_CLEAR_CUT = 12.0
_DOUBTFUL_CUT = 7.5
# Records to wait while a group may yet turn out to be several, as at the start it often does.
_FIRST_PATIENCE, _PATIENCE = 700, 128
_LEAST_WAIT = 64
_NEAR = 16.0  # radii; a group that is further from a cluster has nothing to do with it


@hot_step
def remember(model: Model, point: Floats) -> None:
    header = model.header[0]
    row = model.pool[header.pooled % POOL]
    copy_row(point, row)
    row[RECORD], row[AGE] = header.seen, header.age
    header.pooled += 1


@hot_step
def is_busy(model: Model) -> bool:
    """Whether outliers come faster than clusters' own tails would give them."""
    header = model.header[0]
    return bool(header.seen - model.pool[(header.pooled - SEARCH_EVERY) % POOL, RECORD] < 256)


@step
def search(model: Model, work: Work, log: Changelog, maximum_cluster: int) -> None:
    """Look around the newest outlier. Short windows suit fast change, long ones rare clusters."""
    header = model.header[0]
    if header.seen < _LEAST_WAIT:
        return
    turn = header.pooled // SEARCH_EVERY
    window = 64 if turn % 2 else 256 if turn % 4 else POOL
    count = samples.gather_pool(model, work, window, header.age - _POOL_AGE)
    count = _isolate(model, work, count) if count >= _LEAST_GROUP else 0
    if count < _LEAST_GROUP or (window < POOL and count > 0.75 * window):  # a longer one sees more
        return
    slot = clusters.blank(model)
    samples.form(model, slot, work.rows[:count], slot)
    count = 0 if _is_only_noise(model, work, slot, count) else _narrow(model, work, count)
    for _ in range(2):
        count = _without_strays(model, work, count) if count >= _LEAST_GROUP else 0
    if count >= _LEAST_GROUP:
        samples.form(model, slot, work.rows[:count], slot)
        model.clusters[slot].weight = _faded(model, work, count)
        if _admit(model, work, log, slot, maximum_cluster):
            for place in work.origins[:count]:
                model.pool[place, RECORD] = samples.CLAIMED
            return
    header.count -= 1


@step
def _is_only_noise(model: Model, work: Work, slot: int, count: int) -> bool:
    """New clusters on both sides of an old one also surround it, but have a valley between them."""
    if not origins.is_background(model, slot):
        return False
    samples.standardize(model, work, count)
    return valleys.best_line_cut(work, count, 2, _CLEAR_MOAT, work.points[0]) < _CLEAR_MOAT


@step
def _faded(model: Model, work: Work, count: int) -> float:
    weight = 0.0
    for index in range(count):
        weight += 1.0 / power_of_two(model.header[0].age - work.rows[index, AGE])
    return float(weight * model.header[0].unit)


@step
def _isolate(model: Model, work: Work, count: int) -> int:
    """Keep the rows inside the first clear moat around the newest."""
    precision = work.vectors[0]
    for feature in range(len(precision)):
        scale = max(model.scales[SPREAD, feature], model.scales[GRAIN, feature])
        precision[feature] = 1.0 / scale if scale > 1e-150 else 0.0
    samples.rescale(model, work, count, work.rows[0], precision)
    nats, ring = moats.first_moat(work, count, 0, 6, _CLEAR_MOAT, 0)
    valleys.mark_sides(work, count, ring)
    return _current(work, samples.sort_by_side(work, count, True)) if nats >= _CLEAR_MOAT else 0


@step
def _current(work: Work, count: int) -> int:
    """Leave out the strays that fell here long before the group began."""
    for index in range(8, count):
        usual = (work.rows[0, RECORD] - work.rows[index - 1, RECORD]) / (index - 1)
        pause = work.rows[index - 1, RECORD] - work.rows[index, RECORD]
        if pause > 12.0 * usual and count - index < 2 * index:
            return index
    return count


@step
def _narrow(model: Model, work: Work, count: int) -> int:
    """Cut a group until one cluster is left. Returns 0 while that is in doubt."""
    while count >= _LEAST_GROUP:
        samples.standardize(model, work, count)
        best = valleys.best_line_cut(work, count, 8, _DOUBTFUL_CUT, work.points[0])
        side = work.sides[0] < 0.0
        for seed in range(4):
            nats, ring = moats.first_moat(work, count, seed, 4 << seed, _CLEAR_CUT, LEAST_PART)
            if nats > best:
                best, side = nats, True
                valleys.mark_sides(work, count, ring)
        if best < _CLEAR_CUT:
            doubts = (best >= _DOUBTFUL_CUT) + moats.is_lumpy(work, count)
            if doubts < 2:  # two doubts make a cut
                seen = model.header[0].seen
                patience = _FIRST_PATIENCE if seen < 4 * _FIRST_PATIENCE else _PATIENCE
                return 0 if doubts and seen - work.rows[count - 1, RECORD] < patience else count
        count = samples.sort_by_side(work, count, side)
    return 0


@step
def _without_strays(model: Model, work: Work, count: int) -> int:
    """A few far rows would swell the radii. They swell a mean deviation much less."""
    samples.standardize(model, work, count)
    for index in range(count):
        work.sides[index] = -1.0
    for feature in range(work.features):
        deviation = 0.0
        for index in range(count):
            deviation += abs(work.points[index, feature]) / count
        for index in range(count):
            if abs(work.points[index, feature]) > 6.0 * deviation:
                work.sides[index] = 1.0
    return samples.sort_by_side(work, count, True)


@step
def _admit(model: Model, work: Work, log: Changelog, slot: int, maximum_cluster: int) -> bool:
    """Let the candidate in the last slot join a neighbour, return, split off or appear."""
    header, candidate = model.header[0], model.clusters[slot]
    neighbour, distance = pairs.nearest(model, slot, not candidate.active)
    if origins.is_background(model, slot):
        return False
    for other in range(slot):
        if model.clusters[other].active and origins.is_fringe(model, slot, other):
            return False
    if distance < 4.0 and pairs.wider_by(model, neighbour, slot) < 4.0:
        evolution.absorb(model, work, neighbour, slot)
        header.count -= 1
        return True
    for other in range(slot):
        if model.clusters[other].active and origins.has_outrun(model, other, slot):
            samples.form(model, other, work.rows[: samples.gather(model, work, slot, 8)], other)
            header.count -= 1
            return True
    sleeper, to_sleeper = pairs.nearest(model, slot, candidate.active)
    returns = to_sleeper < 3.0 + (work.features / candidate.taken) ** 0.5
    waited = header.seen - samples.stamp(model, slot, candidate.taken - 1, RECORD)
    if not returns and waited < _LEAST_WAIT:
        return False
    if not evolution.has_room(model, maximum_cluster):
        return False
    if distance < _NEAR and origins.left_a_trail(model, work, neighbour, slot):
        changelog.describe(model, log, SPLIT, neighbour)
        evolution.announce_split(model, log, neighbour, slot)
    elif returns:
        candidate.id = model.clusters[sleeper].id
        for absence in model.clusters[sleeper].absences:
            tracking.note_absence(model, slot, absence)
        tracking.note_absence(model, slot, header.seen - samples.stamp(model, sleeper, 2, RECORD))
        changelog.announce(model, log, APPEARANCE, slot)
        clusters.remove(model, sleeper)
    else:
        changelog.announce(model, log, APPEARANCE, slot)
    return True
