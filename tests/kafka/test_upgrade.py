"""A rolling upgrade from the last release, on a real broker."""

import json
import os
import subprocess

import numpy as np
import pytest

from tests.expected import assert_as_a_model_per_key_gives
from tests.site import ROOT, estream, in_process, point, wait_until
from tests.streams import restless
from worker.release import VERSION

RELEASE = "0.1.0"
COMMIT = "e0f284c"
COUNT = 4500  # records in each of two partitions
REFUSAL = "the state has format 2; it needs a newer estream-worker"
QUICK = ["-X", "session.timeout.ms=6000", "-X", "heartbeat.interval.ms=200"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The options with which a process runs the released code."""
    folder = tmp_path_factory.mktemp("released")
    command = f"git archive {COMMIT} worker schemas"  # a shell also reports a missing git
    archive = subprocess.run(command, shell=True, cwd=ROOT, capture_output=True)
    if archive.returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs git, and the history back to {COMMIT}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    metadata = folder / f"estream_worker-{RELEASE}.dist-info" / "METADATA"
    metadata.parent.mkdir()
    metadata.write_text(f"Name: estream-worker\nVersion: {RELEASE}\n")
    # Without bounds checks it compiles sooner.
    options = {"cwd": folder, "env": os.environ | {"NUMBA_BOUNDSCHECK": "0"}}
    assert estream("--version", **options).stdout.strip() == RELEASE
    return options


def roll(site, released, flags, streams, keys, new_restarts=False):
    """The old worker takes a third of the records, both share a third, and the new the rest."""
    thirds = iter(np.split(np.arange(COUNT), 3))

    def send_a_third():
        rows = next(thirds)
        for number, points in enumerate(streams):
            values = [point(points[row]) for row in rows]
            site.send(values, number, keys=[keys[row] for row in rows])
        wait_until(lambda: site.committed(2) == [rows[-1] + 1] * 2, 240)

    site.create(2)
    old = site.start(*flags, *QUICK, **released)
    send_a_third()
    new = site.start(*flags, *QUICK)
    wait_until(lambda: "partition restored" in new.log())
    send_a_third()
    if new_restarts:  # so the old worker is given a partition in the new format
        assert assignments_at_stop(new) == COUNT // 3
        assert old.wait(60) == 1
        assert REFUSAL in old.log().splitlines()[-1]
        new = site.start(*flags, *QUICK)
    else:
        assert assignments_at_stop(old) == COUNT
    send_a_third()
    assert assignments_at_stop(new) >= 2 * COUNT // 3


def assignments_at_stop(worker):
    worker.terminate()
    assert worker.wait(60) == 0, worker.log()
    return json.loads(worker.log().splitlines()[-1])["assignments"]


def test_the_papers_rules_give_what_they_would_without_an_upgrade(site, released):
    flags = ["--set", "model.rules=paper", "--set", "scope.per=key"]
    streams = [restless(seed, COUNT) for seed in range(2)]
    keys = np.random.default_rng(0).choice(["a", "b", "c"], COUNT).tolist()
    roll(site, released, flags, streams, keys, new_restarts=True)
    outputs = site.tail("assignments"), site.tail("events")
    for number, points in enumerate(streams):
        own = [[each for each in output if each["partition"] == number] for output in outputs]
        assert_as_a_model_per_key_gives(*own, keys, points, rules="paper")

    refused = estream("run", "--until-end", *site.flags, *flags, **released)
    assert refused.returncode == 1
    assert REFUSAL in refused.stderr.splitlines()[-1]

    output = site.folder / "replay"
    origin = "--name", site.name, "--brokers", site.brokers
    in_process("replay", *origin, "--no-report", "--output", output)
    production = json.loads((output / "summary.json").read_text())["production"]
    assert production["cold_start_causes"] == [
        f"it ran on release {RELEASE}, and this is {VERSION}"
    ]


def test_the_default_rules_keep_their_ids_and_announce_nothing(site, released):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=(2, COUNT))
    streams = random.normal(size=(2, COUNT, 3)) + 20 * truth[..., None]
    roll(site, released, [], streams, [None] * COUNT)
    events = site.tail("events")
    assert len(events) == 6
    assert all(event["offset"] < COUNT // 3 for event in events)
    assignments = site.tail("assignments")
    assert [each["offset"] for each in assignments] == [*range(COUNT)] * 2
    labels = np.array([each["cluster_id"] for each in assignments], float).reshape(2, COUNT)
    for own_truth, own_labels in zip(truth[:, 1000:], labels[:, 1000:], strict=True):
        labelled = ~np.isnan(own_labels)
        assert labelled.mean() > 0.98
        pairs = set(zip(own_truth[labelled], own_labels[labelled], strict=True))
        assert sorted(label for _, label in pairs) == [0, 1, 2]
