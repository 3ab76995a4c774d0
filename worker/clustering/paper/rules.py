"""The published rules (the paper's Figs. 2 to 5).

The paper tidies its clusters and then places a record. Here a record is placed and the tidying
follows: the same sequence, but a label then never names a cluster that is still unannounced.
"""

import math
from typing import NamedTuple

from worker.clustering import changelog, clock, clusters
from worker.clustering.changelog import APPEARANCE, MERGE, SPLIT, Changelog, is_full
from worker.clustering.clock import Fading, make_fading
from worker.clustering.paper import histogram, structure
from worker.clustering.paper.histogram import BINS
from worker.clustering.parameters import PaperParameters
from worker.clustering.state import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    NO_ID,
    NO_SLOT,
    PRECISION,
    Floats,
    Integers,
    Model,
    Sizes,
)
from worker.jit import hot_step, kernel, step
from worker.jit.quads import pad_row, zeros

_CHI_SQUARED = 3.84  # the 5% level at one degree of freedom
_CLEAR_GROWTH = 1.5


class Rules(NamedTuple):
    maximum_cluster: int
    fading: Fading
    radius_factor: float
    remove_threshold: float
    merge_threshold: float
    active_threshold: float
    point: Floats  # the record at hand, padded


def make_rules(parameters: PaperParameters, features: int) -> Rules:
    return Rules(
        parameters.maximum_cluster,
        make_fading(*parameters.fading),
        parameters.radius_factor,
        parameters.remove_threshold,
        parameters.merge_threshold,
        parameters.active_threshold,
        zeros(features),
    )


def sizes(parameters: PaperParameters) -> Sizes:
    """Room for the limit and one new point, even if all of them split at once, and a spare."""
    return Sizes(2 * (parameters.maximum_cluster + 1) + 1, structure.HIGH + 1, BINS)


@kernel
def process(
    model: Model,
    rules: Rules,
    points: Floats,
    timestamps: Floats,
    labels: Integers,
    distances: Floats,
    log: Changelog,
) -> int:
    """Label and learn points until they end or the changelog is full. Returns how many."""
    for index in range(len(points)):
        if is_full(model, log):
            return index
        pad_row(points[index], rules.point)
        slot, distances[index] = _find_closest_cluster(model, rules)
        labels[index] = NO_ID if slot == NO_SLOT else model.clusters[slot].id
        if clusters.is_learnable(rules.point):
            _learn(model, log, slot, rules.point)
        _fading_all(model, rules, log)
        _check_split(model, log)
        _merge_overlap_cluster(model, rules, log)
        _limit_maximum_cluster(model, rules, log)
        _flag_active_cluster(model, rules, log)
        model.header[0].seen += 1
    return len(points)


@kernel
def predict(model: Model, rules: Rules, points: Floats, labels: Integers) -> None:
    for index in range(len(points)):
        pad_row(points[index], rules.point)
        slot, _ = _find_closest_cluster(model, rules)
        labels[index] = NO_ID if slot == NO_SLOT else model.clusters[slot].id


@hot_step
def _find_closest_cluster(model: Model, rules: Rules) -> tuple[int, float]:
    slot, distance = clusters.closest_active(model, rules.point)
    return (slot if distance < rules.radius_factor else NO_SLOT), distance


@hot_step
def _learn(model: Model, log: Changelog, slot: int, point: Floats) -> None:
    if slot == NO_SLOT:
        structure.create(model, point)
        return
    structure.add(model, slot, point)
    if _has_clearly_changed(model, slot):
        changelog.announce_self_evolution(model, log, slot)


@hot_step
def _has_clearly_changed(model: Model, slot: int) -> bool:
    """The paper names self-evolution but has no test for it."""
    vectors, size = model.vectors[slot], model.clusters[slot].size
    features, moved, old_size = model.header[0].features, 0.0, 0.0
    for feature in range(features):
        gap = abs(vectors[CENTER, feature] - vectors[ANNOUNCED_CENTER, feature])
        moved += gap * vectors[PRECISION, feature]
        old_size += vectors[ANNOUNCED_RADIUS, feature]
    old_size /= features
    return bool(moved > features or max(size, old_size) > _CLEAR_GROWTH * min(size, old_size))


@hot_step
def _fading_all(model: Model, rules: Rules, log: Changelog) -> None:
    if clock.tick(model, rules.fading, 0.0):
        structure.rescale_histograms(model)
    least = rules.remove_threshold * model.header[0].unit
    for slot in range(model.header[0].count - 1, -1, -1):
        if model.clusters[slot].weight < least:
            if model.clusters[slot].active:
                changelog.announce_disappearance(model, log, slot)
            clusters.remove(model, slot)


@hot_step
def _check_split(model: Model, log: Changelog) -> None:
    # Fading only weakens a valley, so a cluster that has not changed needs no second test.
    for slot in range(model.header[0].count):
        cluster = model.clusters[slot]
        if cluster.active and cluster.split_due:
            cluster.split_due = False
            best, best_feature = (0, 0.0, 0.0), 0
            least = _CHI_SQUARED * model.header[0].unit
            for feature in range(model.bins.shape[1]):
                valley = histogram.deepest_valley(model.bins[slot, feature], least)
                if histogram.is_deeper(valley, best):
                    best, best_feature = valley, feature
            if best[1] > 0.0:
                _split(model, log, slot, best_feature, best[0] + 0.5)


@step
def _split(model: Model, log: Changelog, slot: int, feature: int, cut: float) -> None:
    changelog.describe(model, log, SPLIT, slot)
    child = clusters.blank(model)
    clusters.copy(model, slot, child)
    bins = model.bins[slot, feature]
    below = bins[int(cut)] / 2
    for index in range(int(cut)):
        below += bins[index]
    lower, upper = (slot, child) if 2 * below >= histogram.total(bins) else (child, slot)
    structure.keep_part(model, lower, feature, 0.0, cut)
    structure.keep_part(model, upper, feature, cut, float(BINS))
    model.clusters[child].id, model.clusters[child].split_from = NO_ID, model.clusters[slot].id
    changelog.announce(model, log, SPLIT, slot)
    changelog.announce(model, log, SPLIT, child)


@hot_step
def _cluster_distance(model: Model, first: int, second: int) -> float:
    """Eq. 11: the mean distance per feature between two centers, in the input's units."""
    vectors, distance = model.vectors, 0.0
    for feature in range(model.header[0].features):
        distance += abs(vectors[first, CENTER, feature] - vectors[second, CENTER, feature])
    return float(distance / model.header[0].features)


@hot_step
def _merge_overlap_cluster(model: Model, rules: Rules, log: Changelog) -> None:
    while True:
        first, second = _closest_overlap(model, rules)
        if first == NO_SLOT:
            break
        _merge(model, log, first, second)
    for slot in range(model.header[0].count):
        model.clusters[slot].merge_due = False


@hot_step
def _closest_overlap(model: Model, rules: Rules) -> tuple[int, int]:
    pair, least = (NO_SLOT, NO_SLOT), math.inf
    for first in range(model.header[0].count):
        if not model.clusters[first].merge_due:
            continue
        for second in range(model.header[0].count):
            one, other = model.clusters[first], model.clusters[second]
            distance = _cluster_distance(model, first, second)
            overlap = distance < rules.merge_threshold * (one.size + other.size)
            # The paper's set S. A pair leaves it on parting, or it could never merge again.
            if one.split_from == other.id != NO_ID:
                one.split_from = other.id if overlap else NO_ID
            elif other.split_from == one.id != NO_ID:
                other.split_from = one.id if overlap else NO_ID
            elif overlap and first != second and distance < least:
                pair, least = (min(first, second), max(first, second)), distance
    return pair


@hot_step
def _limit_maximum_cluster(model: Model, rules: Rules, log: Changelog) -> None:
    while model.header[0].count > rules.maximum_cluster:
        pair, least = (0, 1), math.inf
        for first in range(model.header[0].count):
            for second in range(first + 1, model.header[0].count):
                distance = _cluster_distance(model, first, second)
                if distance < least:
                    pair, least = (first, second), distance
        if model.clusters[pair[0]].active and model.clusters[pair[1]].active:
            model.header[0].crowded_at = model.header[0].seen
        _merge(model, log, pair[0], pair[1])


@step
def _merge(model: Model, log: Changelog, first: int, second: int) -> None:
    """Only a merge of two live clusters is an event. A live one keeps its id against the rest."""
    one, other = model.clusters[first], model.clusters[second]
    both_live = one.active and other.active
    if (other.active, other.weight) > (one.active, one.weight):
        first, second = second, first
    if both_live:
        changelog.describe(model, log, MERGE, first)
        changelog.describe(model, log, MERGE, second)
    structure.absorb(model, first, second)
    if both_live:
        changelog.announce(model, log, MERGE, first)
    clusters.remove(model, second)


@hot_step
def _flag_active_cluster(model: Model, rules: Rules, log: Changelog) -> None:
    least = rules.active_threshold * model.header[0].unit
    for slot in range(model.header[0].count):
        cluster = model.clusters[slot]
        if cluster.weight >= least and not cluster.active:
            changelog.announce(model, log, APPEARANCE, slot)
        elif cluster.weight < least and cluster.active:
            changelog.announce_disappearance(model, log, slot)
