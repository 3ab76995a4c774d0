"""The order of the steps at the end of each block."""

from worker.clustering.adaptive import (
    components,
    dependence,
    founding,
    learning,
    linking,
    matching,
    pool,
    presence,
    profiles,
    splitting,
    tuning,
)
from worker.clustering.adaptive.layout import State
from worker.clustering.adaptive.numerics import log
from worker.clustering.adaptive.tuning import BLOCK, SAMPLE
from worker.clustering.adaptive.workspace import Workspace
from worker.clustering.events import EventBuffer
from worker.jit import step

_THINNING = 8  # a settled model is profiled, and linked, after one block in this many


@step
def learn_block(state: State, work: Workspace, buffer: EventBuffer) -> None:
    header = state.header[0]
    profiles.read_block(state)
    changed = False
    for slot in range(header.components):
        learning.learn(state, work, slot)
        if state.components[slot].awake and presence.is_gone(state, slot):
            state.components[slot].awake = False
            changed = True
    outliers = pool.add_outliers(state, work)
    is_young = header.profiled < SAMPLE / 2
    if is_young or 2 * outliers > BLOCK or header.time // BLOCK % _THINNING == 0:
        profiles.observe(state)
    header.blocked = 0
    if header.time < SAMPLE:  # the first component needs a whole sample
        return
    if header.time - header.measured_at > min(header.measured_at / _THINNING, 2 * tuning.RECENT):
        profiles.measure(state, work)
    if not components.has_room(state):
        components.forget_oldest(state)
        changed = True
    if outliers and founding.search(state, work, outliers):
        profiles.measure(state, work)
        changed = True
    if _split_components(state, work, is_young) or changed or header.time >= header.link_at:
        _regroup(state, work, buffer)


@step
def _split_components(state: State, work: Workspace, is_young: bool) -> bool:
    """Both parts of a cut are reviewed at once, so a sample of many groups falls apart."""
    header = state.header[0]
    before = header.components
    slot = 0
    while slot < header.components:
        component = state.components[slot]
        is_due = component.awake and component.taken >= component.search_at
        if not (is_due and splitting.review(state, work, slot)):
            slot += 1
        elif is_young:  # the floors rest on the components, and there were too few
            profiles.measure(state, work)
    return bool(header.components > before)


@step
def _regroup(state: State, work: Workspace, buffer: EventBuffer) -> None:
    header = state.header[0]
    # Linking compares all pairs, so this keeps its cost per record linear in the components.
    interval = max(BLOCK, BLOCK // 4 * header.components)
    is_still = True
    for component in state.components[: header.components]:
        is_still &= not component.awake or component.tracked > tuning.RECENT
    header.link_at = header.time + (max(interval, _THINNING * BLOCK) if is_still else interval)
    for _ in range(2):
        linking.link(state, work)
        if not matching.match(state, work, buffer):
            break
    # In a sticky stream the earlier records say which component is likely, and shares do not.
    weight = 1.0 - dependence.is_sticky(state)
    for component in state.components[: header.components]:
        handicap = 0.0 if component.awake else tuning.SIGNIFICANCE
        component.log_prior = -weight * (log(component.gap) + handicap)
