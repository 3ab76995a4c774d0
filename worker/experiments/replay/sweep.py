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
CLOSE = 0.01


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
    """A run that never had two clusters comes last. Ties go to fewer events, then defaults."""
    measure = measure_of(runs)
    top = max(
        (run.tally.scores.get(measure, 0) for run in runs if run.tally.most_clusters > 1), default=0
    )
    # The silhouette is too rough a guide for a slight lead to count.
    enough = top - CLOSE if measure == "silhouette" else top

    def place(run: Run) -> tuple[bool, float, int, bool]:
        score = min(run.tally.scores.get(measure, 0), enough)
        return (
            run.tally.most_clusters < 2,
            -score,
            run.tally.events.total(),
            run.parameters != make_parameters(),
        )

    return sorted(runs, key=place)


def doubts(runs: Sequence[Run]) -> list[str]:
    """About the best of these ranked runs."""
    best, measure = runs[0].tally, measure_of(runs)
    found = [f"The model says: {advice}." for advice in best.advice]
    scored = sum(measure in window.scores for window in best.windows)
    if 2 * scored < len(best.windows):
        found.append(
            f"Only {scored} of {len(best.windows)} windows have two classes, and so an ARI."
        )
    if runs[1:] and best.most_clusters < 2:
        found.append("No run ever had two clusters, so this sweep cannot tell which is best.")
    elif (
        runs[1:]
        and abs(best.scores.get(measure, 0) - runs[1].tally.scores.get(measure, 0)) <= CLOSE
    ):
        found.append(f"The first two runs score within {CLOSE} of each other, which is a tie.")
    return found
