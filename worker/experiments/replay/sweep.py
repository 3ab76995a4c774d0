"""Several settings side by side, on all cores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from itertools import product
from math import prod
from typing import Any, NamedTuple

from joblib import Parallel, cpu_count, delayed

from worker.clustering.parameters import Parameters, make_parameters
from worker.errors import FixSettingsError
from worker.experiments.replay.playback import play
from worker.experiments.replay.source import Part, Source
from worker.experiments.replay.tally import Tallier, Tally, total

MOST_RUNS = 256


class Run(NamedTuple):
    title: str  # the values that tell it from the others
    parameters: Parameters
    tally: Tally


def candidates(base: Mapping[str, Any], sweeps: Sequence[str]) -> dict[Parameters, str]:
    """Every combination, with its title. Each set of rules takes only the settings that it has."""
    choices: dict[str, list[str]] = {}
    for text in sweeps:
        name, equals, listed = text.partition("=")
        if not equals:
            raise FixSettingsError(f"--sweep takes KEY=A,B, such as half_life=500,10m; not {text}")
        choices.setdefault(name.strip().removeprefix("model."), []).extend(
            map(str.strip, listed.split(","))
        )
    if (count := prod(map(len, choices.values()))) > MOST_RUNS:
        raise FixSettingsError(f"--sweep gives {count} runs; the limit is {MOST_RUNS}")
    found: dict[Parameters, str] = {}
    unused = set(choices)
    for values in product(*choices.values()):
        swept = dict(zip(choices, values, strict=True))
        given = {**base, **swept}
        known = {each.name for each in fields(make_parameters(given.get("rules", "adaptive")))}
        parameters = make_parameters(**{name: given[name] for name in given.keys() & known})
        title = " ".join(f"{name}={value}" for name, value in swept.items() if name in known)
        found.setdefault(parameters, title)
        unused -= known
    for name in unused:
        make_parameters(next(iter(found)).rules, **{name: 1})  # raises, with a suggestion
    return found


def run_all(
    source: Source, runs: Mapping[Parameters, str], jobs: int | None, advance: Callable[[int], None]
) -> list[Run]:
    """Best first."""
    tasks = list(product(runs, source.parts))
    pool = Parallel(min(jobs or cpu_count(), len(tasks)), return_as="generator", batch_size=1)
    done = pool(delayed(_tally)(part, each, len(source.parts)) for each, part in tasks)
    tallies: dict[Parameters, list[Tally]] = {parameters: [] for parameters in runs}
    for (parameters, part), tally in zip(tasks, done, strict=True):
        tallies[parameters].append(tally)
        advance(part.rows.count)
    return ranked([Run(title, each, total(tallies[each])) for each, title in runs.items()])


def _tally(part: Part, parameters: Parameters, partitions: int) -> Tally:
    tallier = Tallier(part, partitions)
    for step in play(part, parameters):
        tallier.see(step)
    return tallier.tally


def measure_of(runs: Sequence[Run]) -> str:
    return "ari" if "ari" in runs[0].tally.scores else "silhouette"


def ranked(runs: Sequence[Run]) -> list[Run]:
    """A run that never had two clusters comes last. In a tie, fewer events win."""
    measure = measure_of(runs)

    def place(run: Run) -> tuple[bool, float, int]:
        score = round(run.tally.scores.get(measure, 0), 4)
        return run.tally.most_clusters < 2, -score, run.tally.events.total()

    return sorted(runs, key=place)
