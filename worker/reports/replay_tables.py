"""The runs of a replay as a table, for the terminal and the report alike."""

from collections.abc import Sequence

from worker.experiments.replay.sweep import Run, measure_of

TITLES = {"ari": "ARI", "purity": "Purity", "f_measure": "F-measure", "silhouette": "Silhouette"}
_RANKINGS = {
    "ari": "Ranked by ARI, the agreement with the labels.",
    "silhouette": "Without labels to tell apart, ranked by the silhouette to the centroids.",
}


def ranking(runs: Sequence[Run]) -> str:
    return f"{_RANKINGS[measure_of(runs)]} A run that never has two clusters comes last."


def overview(runs: Sequence[Run]) -> list[list[str]]:
    measures = list(runs[0].tally.scores)
    header = ["Run", *(TITLES[name] for name in measures), "Outliers %", "Clusters", "Events"]
    return [header] + [
        [
            f"{rank}. {run.title}" if runs[1:] else f"rules={run.parameters.rules}",
            *(f"{run.tally.scores[name]:.3f}" for name in measures),
            f"{100 * run.tally.outliers / run.tally.records:.1f}",
            f"{run.tally.clusters_at_end:,}",
            f"{run.tally.events.total():,}",
        ]
        for rank, run in enumerate(runs, 1)
    ]
