import csv
import json
import tomllib

import numpy as np
import pytest
from confluent_kafka import TopicPartition

from tests.codec.test_decoder import record
from tests.commission.sets import blobs, write_table
from tests.expected import assert_as_the_model_gives
from tests.site import avro, in_process, point
from tests.streams import restless
from worker import EStream
from worker.experiments.replay import production, source
from worker.experiments.scenarios import eight_intervals
from worker.experiments.scores import windowed_ari
from worker.files import delimited


def replay(output, *arguments, status=0):
    flags = "--output", output, "--overwrite", "--no-report", "--jobs", 1
    return in_process("replay", *flags, *arguments, status=status)


def assignments(output):
    def typed(name, cell):
        return None if not cell else cell if name == "record_id" else json.loads(cell)

    with (output / "assignments.csv").open(encoding="utf-8", newline="") as file:
        return [
            {name: typed(name, cell) for name, cell in row.items()} for row in csv.DictReader(file)
        ]


def events(output):
    return list(map(json.loads, (output / "events.jsonl").read_text().splitlines()))


def summary(output):
    return json.loads((output / "summary.json").read_text())


def test_a_table_gives_what_the_model_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 30_000)
    points, labels, _ = eight_intervals()
    names = np.where(labels < 0, "noise", labels.astype(str))
    replay(tmp_path, write_table(tmp_path / "in.csv", points, names))
    assert_as_the_model_gives(assignments(tmp_path), events(tmp_path), [points])
    found, model = summary(tmp_path), EStream()
    result = model.process(points)
    assert found["scores"]["ari"] == pytest.approx(windowed_ari(labels, result.labels))
    assert found["counts"]["outliers"] == np.sum(result.labels < 0)
    assert found["counts"]["clusters_at_end"] == len(model.clusters)
    assert (found["counts"]["events"], found["settings"]["model"]["rules"]) == (
        len(result.events),
        "adaptive",
    )


def test_every_public_stream_and_container_replays(shared_data, tmp_path):
    for path in sorted((shared_data / "streams").iterdir()):
        replay(tmp_path, path)
        width = len(summary(tmp_path)["features"])
        points = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(width))
        with (tmp_path / "assignments.csv").open() as file:
            found = [int(row[6] or -1) for row in list(csv.reader(file))[1:]]
        assert np.array_equal(found, EStream().process(points).labels), path.name
    for path in [*(shared_data / "avro").glob("*.avro"), shared_data / "avro" / "weather.json"]:
        replay(tmp_path, path)
        assert len(assignments(tmp_path)) == {"w": 5, "f": 24}.get(path.name[0], 2)


def test_a_sweep_ranks_its_runs_and_writes_the_best(tmp_path):
    sweeps = (
        "--sweep",
        "rules=paper,adaptive",
        "--sweep",
        "model.maximum_cluster=1,50",
        "--sweep",
        "half_life=500",
    )
    replay(tmp_path, "paper", *sweeps, "--jobs", 2)
    sweep = summary(tmp_path)["sweep"]
    ranked = [
        (run["settings"]["rules"], run["settings"]["maximum_cluster"]) for run in sweep["runs"]
    ]
    assert (sweep["ranked_by"], len(ranked), ranked[:2]) == (
        "ari",
        4,
        [("adaptive", 50), ("paper", 50)],
    )
    best = tomllib.loads((tmp_path / "best.toml").read_text())["model"]
    assert best == {"rules": "adaptive", "maximum_cluster": 50, "half_life": 500}
    assert_as_the_model_gives(
        assignments(tmp_path), events(tmp_path), [eight_intervals().points], **best
    )
    replay(tmp_path, "paper")
    assert not (tmp_path / "best.toml").exists()


def test_without_labels_the_silhouette_ranks_and_one_cluster_comes_last(tmp_path):
    points, _ = blobs(3000, apart=12)
    path = write_table(tmp_path / "in.csv", points, [""] * 3000, timestamp=1.7e9 + np.arange(3000))
    replay(tmp_path, path, "--sweep", "maximum_cluster=1,9", "--sweep", "half_life=900,15m")
    sweep = summary(tmp_path)["sweep"]
    assert sweep["ranked_by"] == "silhouette"
    assert [run["counts"]["most_clusters"] for run in sweep["runs"]] == [3, 3, 1, 1]
    assert {run["settings"]["half_life"] for run in sweep["runs"][:2]} == {900, "15m"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--sweep", "half_lfe=100,200"], "try half_life"),
        (["--sweep", "decay_rate=1,2"], "the adaptive rules have no 'decay_rate'"),
        (["--sweep", "half_life"], "takes KEY=A,B"),
        (["--sweep", "half_life=100,soon"], "not 'soon'"),
        (["--sweep", "half_life=100,10m"], "the rows have none"),
        (["--from", "5"], "a file is read whole"),
    ],
)
def test_bad_flags_are_refused_and_leave_nothing(tmp_path, flags, cause):
    assert cause in replay(tmp_path / "out", "paper", *flags, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_earlier_results_stay(tmp_path):
    replay(tmp_path, "paper")
    assert "add --overwrite" in in_process("replay", "still", "--output", tmp_path, status=2).stderr
    assert len(assignments(tmp_path)) == 8000


def test_the_report_works_offline_and_users_text_stays_text(tmp_path, browse):
    points = np.column_stack([eight_intervals().points, np.zeros(8000)])
    markup, path = "</script><img src=x onerror=alert(1)>$", tmp_path / "<b>in.csv"
    write_table(
        path, points, eight_intervals().labels, id=["=1+1", "-5", "-1+A1", "@a", *range(7996)]
    )
    path.write_text(path.read_text().replace("x0", markup, 1))
    in_process("replay", path, "--output", tmp_path, "--sweep", "rules=adaptive,paper", "--jobs", 1)
    assert [row["record_id"] for row in assignments(tmp_path)[:4]] == [
        "'=1+1",
        "-5",
        "'-1+A1",
        "'@a",
    ]
    with browse(tmp_path / "report.html") as page:

        def picture():
            return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")

        assert (page.locator("img").count(), page.inner_text("h1")) == (0, "Replay of <b>in")
        assert page.locator("svg").count() == 3
        assert page.inner_text("output") == "Offset 7,999: 4 clusters"
        pictures = [picture()]
        page.select_option(".x", label=markup)
        pictures.append(picture())
        page.fill(".slider", "24")
        assert page.inner_text("output") == "Offset 1,999: 5 clusters"
        assert len({*pictures, picture()}) == 3
        split = page.locator("[data-offset]", has_text="split from")
        assert markup in split.inner_text()
        split.click()
        assert page.inner_text("output").startswith("Offset 5,9")
        page.click(".play")
        page.locator("output", has_text="7,999").wait_for()


@pytest.mark.parametrize(
    "rows", ["x\n1\n", "x,y,z\n" + "1,1,1\n" * 300, "x,y,z\n" + "1,2,3\n4,5,-1e300\n" * 200]
)
def test_a_report_survives_odd_streams(tmp_path, rows):
    (tmp_path / "in.csv").write_text(rows)
    in_process("replay", tmp_path / "in.csv", "--output", tmp_path)
    assert "NaN" not in (tmp_path / "report.html").read_text()


def cluster_state(site):
    topics = {
        name: site.partitions(name)
        for name in site.admin.list_topics(timeout=10).topics
        if site.topic in name
    }
    with_ends = site.consumer()
    ends = {
        (name, n): with_ends.get_watermark_offsets(TopicPartition(name, n), 10)
        for name in topics
        for n in range(topics[name])
    }
    with_ends.close()
    groups = {group.group_id for group in site.admin.list_consumer_groups().result().valid}
    return ends, site.committed(2), groups


def test_an_application_is_reproduced_after_restarts_and_nothing_changes(
    site, tmp_path, browse, monkeypatch
):
    schema = record("R", serial="long", at=["null", "double"], more=record("M", volts="double"))
    (tmp_path / "r.avsc").write_text(json.dumps(schema))
    own = "--schema", tmp_path / "r.avsc", "--features", "at,more.volts", "--id", "serial"
    own += "--set", "model.half_life=700", "--set", "input.fill=0"
    site.create(2)
    site.send([point([0, 0])] * 5)  # before the application's start
    site.run(*own, "--from", "latest")
    for piece in np.split(np.arange(3000), [1100]):
        for number in (0, 1):
            rows = zip(piece.tolist(), restless(number)[piece], strict=True)
            values = [
                avro(schema, {"serial": n, "at": x if n % 500 else None, "more": {"volts": y}})
                for n, (x, y) in rows
            ]
            site.send([*values, b"junk", None], number)
        site.run(*own)
    live = (
        [{k: v for k, v in each.items() if k != "key"} for each in site.tail("assignments")],
        site.tail("events"),
    )
    before, flags = cluster_state(site), ("--brokers", site.brokers, "--name", site.name)

    assert "This reproduces" in in_process("replay", *flags, "--output", tmp_path).stderr
    assert (assignments(tmp_path), events(tmp_path)) == live
    found = summary(tmp_path)
    assert (found["rejects"], found["counts"]["tombstones"]) == ({"not_avro": 4}, 4)
    assert found["production"]["checked_partitions"] == [0, 1]
    with browse(tmp_path / "report.html") as page:
        page.select_option("#partition", "1")
        assert [film.is_visible() for film in page.locator(".film").all()] == [False, True]

    replay(tmp_path, *flags, "--from", 1500, "--to", 2500, "--partitions", 1)
    wanted = [
        [r for r in records if r["partition"] == 1 and 1500 <= r["offset"] < 2500]
        for records in live
    ]
    assert [assignments(tmp_path), events(tmp_path)] == wanted
    assert (
        "model.half_life is 900.0, not 700.0"
        in replay(tmp_path, *flags, "--set", "model.half_life=900").stderr
    )
    replay(tmp_path, *flags, "--sweep", "half_life=300,400")
    assert cluster_state(site) == before

    best = tomllib.loads((tmp_path / "best.toml").read_text())["run"]["name"]
    site.run("--config", tmp_path / "best.toml")
    assert summary_of_application(site, best, tmp_path / "new")["reproduced"]
    monkeypatch.setattr(production, "VERSION", "9.9")
    (deletion,) = site.admin.delete_records([TopicPartition(site.topic, 1, 200)]).values()
    deletion.result()
    causes = " ".join(summary_of_application(site, site.name, tmp_path)["cold_start_causes"])
    assert "this is 9.9" in causes
    assert "offsets 0 to 199 of partition 1 are deleted" in causes


def summary_of_application(site, name, output):
    replay(output, "--brokers", site.brokers, "--name", name)
    return summary(output)["production"]


def test_a_replay_that_comes_out_otherwise_says_so(site, tmp_path, monkeypatch):
    site.create()
    site.send(map(point, restless(0, 900)))
    site.run()
    decode = source.Source.__init__

    def without_the_first_record(self, name, parts, *rest):  # as if compaction had taken records
        (rows,) = parts[0].rows
        parts[0].rows.positions, parts[0].rows.count = [], 0
        parts[0].rows.add(rows[1:])
        decode(self, name, parts, *rest)

    monkeypatch.setattr(source.Source, "__init__", without_the_first_record)
    assert (
        "do not come out as stored"
        in summary_of_application(site, site.name, tmp_path)["cold_start_causes"][0]
    )
    assert (
        "no application"
        in replay(tmp_path, "--brokers", site.brokers, "--name", "absent", status=2).stderr
    )


def test_a_sweep_says_when_it_cannot_tell_its_runs_apart(tmp_path):
    few = write_table(tmp_path / "few.csv", *blobs(30))
    said = replay(tmp_path, few, "--sweep", "half_life=300,1000").stderr
    assert ("cannot tell which is best" in said, "To use the best" in said) == (True, False)
    plain = write_table(tmp_path / "plain.csv", blobs(6000, apart=12)[0], [""] * 6000)
    assert "a tie" in replay(tmp_path, plain, "--sweep", "half_life=900,1000").stderr
    assert summary(tmp_path)["settings"]["model"]["half_life"] == 1000
