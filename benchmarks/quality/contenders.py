"""Who can be scored, by the names that `--contenders` takes."""

from collections.abc import Collection
from functools import partial

from benchmarks.hpstream import hpstream
from benchmarks.quality import peers
from benchmarks.quality.runs import Contender, Run
from worker import EStream
from worker.clustering.arrays import Floats

RULES = {"default": EStream, "paper": partial(EStream, rules="paper")}


def run(model: EStream, points: Floats) -> Run:
    result = model.process(points)
    return Run(result.labels, result.events)


# Each with its title in the tables.
CONTENDERS: dict[str, tuple[str, Contender]] = {
    "default": ("default", lambda points, _: run(RULES["default"](), points)),
    "paper": ("paper", lambda points, _: run(RULES["paper"](), points)),
    "hpstream": ("HPStream", lambda points, truth: Run(hpstream(points, truth.k))),
    "minibatch": ("MiniBatchKMeans, true k", peers.minibatch),
    "kmeans": ("river KMeans, true k", peers.kmeans),
    "dbstream": ("river DBSTREAM, fitted radius", peers.dbstream),
    "clustream": ("river CluStream, true k", peers.clustream),
}
OWN = (*RULES, "hpstream")  # these are quick, and need no river
PEERS = ("minibatch", "kmeans", "dbstream", "clustream")


def chosen(
    names: Collection[str], among: Collection[str] = (*RULES, *PEERS)
) -> dict[str, Contender]:
    """By title. HPStream is written for the paper's stream, so only that table asks for it."""
    return dict(entry for name, entry in CONTENDERS.items() if name in names and name in among)
