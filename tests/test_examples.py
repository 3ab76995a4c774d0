import json
import os
import re
import subprocess
import sys

from tests.broker.jars import class_path
from tests.site import ROOT, in_process, point
from tests.streams import restless
from worker import EStream
from worker.settings import load_settings

EXAMPLES = ROOT / "examples"


def output(*command):
    return subprocess.check_output(list(map(str, command)), cwd=ROOT, text=True, timeout=120)


def joined(generation, partition, points):
    """Each record with its cluster's center as last announced."""
    result, centers = EStream().process(points), {}
    for offset, label in enumerate(result.labels.tolist()):
        yield generation, partition, offset, None if label < 0 else (label, centers[label])
        for event in (event for event in result.events if event.index == offset):
            centers |= {cluster.id: cluster.center.tolist() for cluster in event.after}


def parsed(line):
    *place, id, center = re.fullmatch(
        r"(\d+) (\d+) (\d+) (?:outlier|cluster (\d+) at (.*))", line
    ).groups()
    return (*map(int, place), id and (int(id), json.loads(center)))


def test_both_consumers_join_assignments_to_their_clusters(site):
    streams = [restless(0, 1500), restless(1, 900)]
    site.create(2)
    for number, points in enumerate(streams):
        site.send(map(point, points), number)
    site.run()
    in_process("reset", *site.flags, "--yes")
    site.run()
    wanted = [
        row
        for n, points in enumerate(streams)
        for generation in (1, 2)
        for row in joined(generation, n, points)
    ]
    java = (
        "java",
        "-cp",
        class_path(EXAMPLES / "java"),
        EXAMPLES / "java/src/main/java/JoinClusters.java",
    )
    for program in ((sys.executable, EXAMPLES / "consumer.py"), java):
        assert list(map(parsed, output(*program, site.brokers, site.name).splitlines())) == wanted


def test_dead_letters_are_sent_again_once(site):
    site.create()
    site.send([point([1]), point([1, 2])], key=b"k", headers=[("trace", b"7")])
    site.run()
    for _ in range(2):
        output(sys.executable, EXAMPLES / "resend.py", site.brokers, site.name)
    _, original, again = [
        (m.key(), m.value(), m.headers(), m.timestamp()) for m in site.messages(site.topic)
    ]
    assert again == original


def test_the_deployments_variables_are_settings(monkeypatch):
    variables = dict(
        re.findall(
            r'name: (ESTREAM_\w+), value: "?([^" ]+)', (EXAMPLES / "deployment.yaml").read_text()
        )
    )
    monkeypatch.setattr(os, "environ", variables)
    assert len(load_settings().differences()) == len(variables) == 7
