"""The stages of `estream replay`: read, run, write and tell."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from worker.cli.lifecycle import compiling
from worker.cli.terminal import print_table, progress, say
from worker.errors import FixInputError, FixSettingsError
from worker.experiments.inputs import open_input
from worker.experiments.replay import source, sweep
from worker.experiments.replay.production import Production
from worker.files.layout import Columns
from worker.files.spool import scratch_folder
from worker.kafka.cluster import Cluster
from worker.kafka.ranges import Bounds, find_range
from worker.kafka.waiting import with_registry
from worker.pipeline.job import Job
from worker.pipeline.warm_up import warm_up_models
from worker.reports import replay as files
from worker.reports import replay_tables
from worker.reports.folder import output_folder
from worker.settings import Settings


class Replay(ExitStack):
    """The output appears in its folder on leaving, if all went well."""

    def __init__(
        self,
        settings: Settings,
        sweeps: Sequence[str],
        output: Path,
        overwrite: bool,
        file: str | None,
    ) -> None:
        super().__init__()
        self._settings, self._sweeps, self._output = settings, sweeps, output
        self._candidates = sweep.candidates(settings.model, sweeps)
        inputs = [Path(file)] if file else []
        self._folder = self.enter_context(output_folder(output, files.FILES, overwrite, inputs))
        self._job: Job | None = None
        self._production: Production | None = None
        self._remarks: list[str] = []

    def read_file(self, name: str, key: str | None, seed: int) -> None:
        if key:
            self._settings = self._settings.with_values({"scope.per": "key"})
        elif self._settings.scope.per == "key":
            raise FixSettingsError("a model per key needs the keys' column; name it with --key")
        with progress("Reading", None) as advance:
            table = self.enter_context(
                open_input(name, Columns.of(self._settings.input, key), seed, advance)
            )
        say(*table.remarks)
        self._remarks += table.doubts
        if table.rows.time_span is None and any(each.fading[1] for each in self._candidates):
            raise FixInputError(
                "half_life is a time, but the rows have none; name its column with --time"
            )
        self._source = source.from_table(table, self._settings.scope)

    def read_topic(self, bounds: Bounds, application: str | None) -> None:
        cluster = Cluster(self._settings.kafka)
        self._production = production = Production(cluster, application) if application else None
        self._job = job = with_registry(
            lambda: (production.job if production else Job)(self._settings)
        )
        self._candidates = sweep.candidates(vars(job.parameters), self._sweeps)
        reported = find_range(cluster, job.topic, bounds)
        starts = reported.starts
        if production:
            starts = production.start_from(reported)
            reported = replace(
                reported, starts={n: max(starts[n], reported.starts[n]) for n in starts}
            )
        scratch = self.enter_context(scratch_folder())
        with progress("Reading", replace(reported, starts=starts).size) as advance:
            self._source = source.from_topic(cluster, job, reported, starts, scratch, advance)
        say(f"The range has the {reported}.", *self._source.rejects.lines())
        for part in self._source.parts:
            if production and part.number in production.checkpoints:
                part.generation = production.checkpoints[part.number].generation

    def run(self, jobs: int | None, with_report: bool) -> None:
        size, runs = self._source.size, []
        with compiling():
            for parameters in {each.rules: each for each in self._candidates}.values():
                warm_up_models(parameters)
        if len(self._candidates) > 1:
            with progress("Sweeping", size * len(self._candidates)) as advance:
                runs = sweep.run_all(self._source, self._candidates, jobs, advance)
        best = runs[0].parameters if runs else next(iter(self._candidates))
        with progress("Replaying", size) as advance:
            tally, panels = files.write_records(
                self._folder, self._source, best, self._production, with_report, advance
            )
        self._runs = runs or [sweep.Run("", best, tally)]
        self._write_summaries()
        if with_report:
            from worker.reports import replay_page  # the plotting library takes a while to load

            replay_page.write(
                self._folder / "report.html", self._source, self._runs, panels, self._remarks
            )

    def _write_summaries(self) -> None:
        best, job, production = self._runs[0], self._job, self._production
        played = {part.number for part in self._source.parts}
        fidelity = production.fidelity(job, best.parameters, played) if production and job else None
        self._remarks += [fidelity.text] if fidelity else []
        self._remarks += sweep.doubts(self._runs)
        given = (job or self._settings).input.model_dump(
            mode="json", by_alias=True, exclude_defaults=True
        )
        more = {"production": fidelity and fidelity._asdict(), "remarks": self._remarks}
        files.write_summary(self._folder, self._source, self._runs, given, more)
        if self._sweeps:
            stem = production.name if production else self._source.name
            files.write_best(self._folder, self._output, stem, best.parameters, job, self._settings)

    def tell(self) -> None:
        print_table(replay_tables.overview(self._runs))
        say(*self._remarks)
        if self._sweeps and self._runs[0].tally.most_clusters > 1:
            topic = "" if self._job else " --topic TOPIC"
            say(replay_tables.ranking(self._runs))
            say(f"To use the best: estream run --config {self._output / 'best.toml'}{topic}")
        report = self._output / "report.html"
        say(f"The report is {report}" if report.exists() else f"The results are in {self._output}")
