"""A cluster's histograms, for each feature and along its axis. Being in radii, they follow it."""

from worker.clustering.adaptive import samples, valleys
from worker.clustering.adaptive.layout import AXIS, BINS, Work
from worker.clustering.adaptive.state import CENTER, PRECISION, Floats, Model
from worker.clustering.adaptive.tracking import TUNE_EVERY
from worker.jit import hot_step, step

REVIEW_EVERY = 64  # the axis's histogram takes turns with one feature's after another
MEMORY = 3000  # of the cluster's own records
_FADE_EVERY = 128
# Only so many features' histograms are fed: those to be searched next. What the others took now
# would have faded by their turn.
_FILLED = 40


@hot_step
def due_feature(work: Work, fresh: int) -> int:
    return fresh // (2 * REVIEW_EVERY) % work.features


@step
def update(model: Model, work: Work, slot: int) -> None:
    """Takes in the cluster's latest records, which also turn its axis."""
    cluster, vectors, bins = model.clusters[slot], model.vectors[slot], model.bins[slot]
    count, squares = samples.gather(model, work, slot, TUNE_EVERY), 0.0
    samples.rescale(model, work, count, vectors[CENTER], vectors[PRECISION])
    valleys.turn_to_widest(work, count, vectors[AXIS], min(cluster.fresh / 32, 12.0))
    for row in range(count):
        squares += work.line[row] ** 2
    cluster.stretch += (squares / count - cluster.stretch) / 4
    _add(bins[work.features], work.line[:count], cluster.fresh)
    feature = due_feature(work, cluster.fresh)
    for _ in range(min(work.features, _FILLED)):
        _add(bins[feature], work.points[:count, feature], cluster.fresh)
        feature = feature + 1 if feature + 1 < work.features else 0


@hot_step
def _add(histogram: Floats, positions: Floats, fresh: int) -> None:
    if fresh % _FADE_EVERY == 0:
        for index in range(BINS):
            histogram[index] *= 1.0 - _FADE_EVERY / MEMORY
    for index in range(len(positions)):
        valleys.tally(histogram, positions[index])
