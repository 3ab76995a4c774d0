"""When a component falls asleep for want of records, and when it wakes."""

from worker.clustering.adaptive import dependence, tuning
from worker.clustering.adaptive.layout import State
from worker.clustering.adaptive.tuning import BLOCK, FEWEST
from worker.jit import hot_step, step


@step
def count_hits(state: State, slot: int, count: int) -> None:
    """Note a component's records of a block. An absence does not count towards its usual gap."""
    header = state.header[0]
    component = state.components[slot]
    memory = _longest_wait(state, slot) + BLOCK
    component.hits = component.hits * memory / (memory + BLOCK) + count
    if not count:
        return
    elapsed = min(header.time - component.hit_at, _longest_wait(state, slot))
    component.gap += (elapsed - count * component.gap) / min(component.count, tuning.RECENT / 2)
    component.hit_at = header.time
    if component.hits >= tuning.PRESENT:
        wake(state, slot)


@hot_step
def _longest_wait(state: State, slot: int) -> float:
    return float(2.0 * tuning.PRESENT * state.components[slot].gap + BLOCK)


@step
def wake(state: State, slot: int) -> None:
    header = state.header[0]
    component = state.components[slot]
    component.awake = True
    component.absence = max(component.absence, header.time - component.present_at)
    component.hit_at = component.present_at = header.time
    component.present_age = header.age


@hot_step
def is_fed(state: State, slot: int) -> bool:
    absence = state.header[0].time - state.components[slot].present_at
    return bool(absence < _longest_wait(state, slot))


@hot_step
def is_gone(state: State, slot: int) -> bool:
    """Absent for far longer than is its habit, and for half a half-life; a regime, for longer."""
    header = state.header[0]
    component = state.components[slot]
    patience = max(tuning.PATIENCE * component.gap, 2.0 * component.absence)
    half_lives = 0.5 + tuning.LINGER * dependence.is_sticky(state)
    is_overdue = header.time - component.present_at > patience
    return bool(is_overdue and header.age - component.present_age > half_lives)


@step
def is_back(state: State, slot: int) -> bool:
    """Count a record that fits a sleeping component. A wandering stream may only pass through."""
    component = state.components[slot]
    component.hits += 1.0
    return bool(component.hits >= max(tuning.PRESENT, FEWEST * dependence.wanders(state, slot)))
