"""`estream compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from worker.cli import options
from worker.cli.lifecycle import compiling, unwind_on_sigterm
from worker.errors import FixInputError, FixSettingsError

if TYPE_CHECKING:
    from worker.commission.comparison import Plan, Study
    from worker.commission.dataset import Dataset
    from worker.kafka.ranges import Bounds
    from worker.settings import Settings

Files = Annotated[
    list[Path] | None, typer.Argument(metavar="[FILE...]", help="Tables.", show_default=False)
]
Topics = Annotated[list[str] | None, options.option("--topic", "TOPIC", "One or more: a,b.")]
Methods = Annotated[options.Text, options.option("--methods", "A,B", "Default: all seven.")]
Split = Annotated[Literal["blocks", "shuffled", "time"], typer.Option(help="How folds are cut.")]
Group = Annotated[options.Text, options.option("--group", "FIELD", "Keeps its rows in one fold.")]
Holdout = Annotated[bool, options.option("--holdout", None, "Also test on 80:20, 60:40, 50:50.")]
Protocol = Annotated[Literal["nested", "paper"], typer.Option(help="The paper's is optimistic.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed, the same result.")]


def compare(
    context: typer.Context,
    files: Files = None,
    topics: Topics = None,
    output: options.Output = Path("comparison"),
    overwrite: options.Overwrite = False,
    methods: Methods = None,
    split: Split = "blocks",
    group: Group = None,
    holdout: Holdout = False,
    protocol: Protocol = "nested",
    seed: Seed = 0,
    jobs: options.Jobs = None,
    features: options.Features = None,
    label: options.Label = None,
    id: options.Id = None,
    time: options.Time = None,
    brokers: options.Brokers = None,
    registry: options.Registry = None,
    properties: options.Properties = None,
    schema: options.Schema = None,
    first: options.First = None,
    last: options.Last = None,
    partitions: options.Partitions = None,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Find the method that picks the best small commission for a nearest-neighbour classifier.

    Each file or topic is one set of labelled records. The methods are kmeans, kmeans-pca,
    minibatch, birch, spectral, estream and prototypes.
    """
    unwind_on_sigterm()
    settings = options.settings_of(context)

    from worker.cli.terminal import print_table, printable, say
    from worker.commission.comparison import Plan, Study
    from worker.commission.methods import parse_methods
    from worker.commission.verdict import judge
    from worker.kafka.ranges import Bounds, parse_bounds
    from worker.reports import compare as report
    from worker.reports.folder import output_folder

    plan = Plan(parse_methods(methods), split, holdout, protocol, seed)
    if group and (split == "time" or protocol == "paper"):
        raise FixSettingsError("--group goes with neither --split time nor --protocol paper")
    if settings.input.label in settings.input.features:
        raise FixSettingsError(f"{settings.input.label} cannot be both the label and a feature")
    names = [name.strip() for each in topics or () for name in each.split(",") if name.strip()]
    if not files and not names and settings.input.topic is None:
        raise FixSettingsError("name one or more files, or a topic with --topic")
    names = names or ([] if files else [settings.topic])
    bounds = parse_bounds(first, last, partitions)
    if bounds != Bounds() and not names:
        raise FixSettingsError("--from, --to and --partitions are for topics; files are read whole")
    with output_folder(output, report.FILES, overwrite, files or ()) as folder:
        studies = [Study(each, plan) for each in _load(settings, files or [], names, bounds, group)]
        _introduce(studies)
        _run(studies, plan, jobs)
        doubts = [
            f"{study.dataset.name}: {caution.text}"
            for study in studies
            for caution in study.dataset.cautions
            if caution.is_grave
        ]
        verdict = judge([result for study in studies for result in study.results], plan, doubts)
        report.write(folder, plan, studies, verdict)
    for study in studies:
        say(*(f"{study.dataset.name}: {note}" for note in report.notes(study)))
    print_table(report.overview(plan, verdict))
    print(verdict.conclusion, *map(printable, verdict.caveats), sep="\n")
    say(f"The report is {output / 'report.html'}")


def _load(
    settings: "Settings", files: list[Path], topics: list[str], bounds: "Bounds", group: str | None
) -> list["Dataset"]:
    from worker.experiments.datasets import from_file, from_topic, name_apart
    from worker.kafka.cluster import Cluster
    from worker.kafka.ranges import find_range

    datasets = [from_file(path, settings.input, group) for path in dict.fromkeys(files)]
    if topics:
        cluster = Cluster(settings.kafka)
        ranges = [find_range(cluster, name, bounds) for name in dict.fromkeys(topics)]
        datasets += [from_topic(cluster, each, settings, group) for each in ranges]
    name_apart(datasets)
    return datasets


def _introduce(studies: list["Study"]) -> None:
    from worker.cli.terminal import say

    for study in studies:
        lines = [caution.text for caution in study.dataset.cautions]
        lines += [f"Cannot compare: {study.problem}."] if study.problem else []
        say(f"{study.dataset.name}: {study.dataset.description}", *(f"  {each}" for each in lines))
    if all(study.problem for study in studies):
        raise FixInputError(f"cannot compare on {studies[0].dataset.name}: {studies[0].problem}")


def _run(studies: list["Study"], plan: "Plan", jobs: int | None) -> None:
    from worker.cli.terminal import progress
    from worker.commission.comparison import run, warm_up

    with compiling():
        warm_up(plan)
    with progress("Folds", sum(len(study.tasks) for study in studies)) as advance:
        run(studies, jobs, advance)
