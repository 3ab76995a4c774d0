import csv
import json

import fastavro
import numpy as np
import pytest
from confluent_kafka import Producer

from tests.commission.sets import blobs, rings, write_table
from tests.site import POINT, avro, estream, in_process
from worker.commission import Commission, dataset

QUICK = ["--methods", "birch", "--jobs", "1"]


def compare(output, *arguments, status=0):
    return in_process("compare", "--output", output, *QUICK, *arguments, status=status)


def table(output):
    with (output / "results.csv").open(encoding="utf-8") as file:
        return {(row["dataset"], row["method"]): row for row in csv.DictReader(file)}


def summary(output):
    return json.loads((output / "summary.json").read_text())


def test_every_method_runs_and_any_number_of_processes_gives_the_same_files(tmp_path):
    points, labels = rings(90)
    path = write_table(tmp_path / "rings.csv", points, np.array(["a", "b", "007"])[labels])
    done = estream("compare", path, "--output", tmp_path / "two", "--jobs", 2, "--holdout")
    assert done.returncode == 0, done.stderr
    assert "Friedman's test across 10 folds" in done.stdout
    in_process("compare", path, "--output", tmp_path / "one", "--jobs", 1, "--holdout")
    for name in ("results.csv", "summary.json", "report.html"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
    text = (tmp_path / "one" / "results.csv").read_text()
    assert text.startswith("dataset,method,error_pct,kept_pct,clusters,")
    rows = table(tmp_path / "one")
    assert len(rows) == 15
    assert all(row["error_pct"] and row["error_pct_60_40"] for row in rows.values())
    assert rows["rings", "random-birch"]["kept_pct"] == rows["rings", "birch"]["kept_pct"]
    saved = sorted((tmp_path / "two" / "commissions" / "rings").iterdir())
    assert len(saved) == 7
    for commission in map(Commission.load, saved):
        assert commission.features.tolist() == ["x0", "x1", "x2", "x3"]
        assert np.mean(commission.predict(points) == np.array(["a", "b", "007"])[labels]) > 0.6


def test_sets_that_cannot_be_compared_get_a_note_and_the_rest_go_on(tmp_path):
    points, labels = blobs(60)
    cases = {
        "one": (points, 0 * labels, "only one class, '0'"),
        "flat": (0 * points, labels, "every row has the same features"),
        "repeated": (labels[:, None] * 1.0, labels, "3 of them distinct"),
        "unlabelled": (points, [""] * 60, "no labelled record (60 unlabelled)"),
        "ids": (blobs(300)[0], range(300), "300 classes are more than the limit"),
        "huge": (points * 1e200, labels, "'x0' has a value beyond"),
        "fine": (points, labels, ""),
    }
    paths = [write_table(tmp_path / f"{name}.csv", *case[:2]) for name, case in cases.items()]
    compare(tmp_path / "out", *paths)
    rows = table(tmp_path / "out")
    for name, (_, _, cause) in cases.items():
        assert cause in rows[name, "birch"]["note"]
        assert (rows[name, "birch"]["error_pct"] == "") == bool(cause)
    assert rows["repeated", "knn"]["error_pct"] == "0.0"
    assert "only one class" in compare(tmp_path / "none", paths[0], status=2).stderr
    assert not (tmp_path / "none").exists()


def test_small_classes_gaps_and_text_are_reported(tmp_path):
    points, labels = blobs(60, classes=2)
    points[5, 1], labels[:3] = np.nan, 9
    names = ["" if row == 7 else label for row, label in enumerate(labels)]
    path = write_table(tmp_path / "a.csv", points, names, town=["Ely"] * 60)
    said = compare(tmp_path / "out", path).stderr
    for part in (
        "'9' (3)",
        "1 unlabelled, 1 null_feature",
        "line 7, column 'x1'",
        "left out: town",
    ):
        assert part in said
    assert summary(tmp_path / "out")["datasets"][0]["rows"] == 58
    assert float(table(tmp_path / "out")["a", "birch"]["error_pct"]) < 20


def test_a_file_sent_three_times_gives_the_result_of_one_but_coarse_rows_stay(tmp_path):
    points, labels = blobs(60, apart=0)
    sets = {"once": (points, labels), "thrice": (np.tile(points, (3, 1)), np.tile(labels, 3))}
    sets["coarse"] = points > 0, labels
    paths = [write_table(tmp_path / f"{name}.csv", 1.0 * x, y) for name, (x, y) in sets.items()]
    assert "thrice: 120 exact copies" in compare(tmp_path / "out", *paths).stdout
    rows = table(tmp_path / "out")
    assert rows["once", "birch"]["error_pct"] == rows["thrice", "birch"]["error_pct"]
    assert [each["rows"] for each in summary(tmp_path / "out")["datasets"]] == [60, 60, 60]


def test_what_would_mislead_stands_beside_the_verdict(tmp_path):
    points, labels = blobs(90)
    points[labels == 2, 0] = np.nan
    path = write_table(tmp_path / "a.csv", points, labels, number=range(90))
    verdict = compare(tmp_path / "out", path, "--group", "label").stdout
    for part in ("30 of 90 records were rejected", "counter does", "100.0% of the test rows"):
        assert part in verdict
    assert "no better than always answering" in table(tmp_path / "out")["a", "birch"]["note"]


def test_groups_keep_near_copies_out_of_the_training_rows(tmp_path):
    random = np.random.default_rng(0)
    subjects = np.arange(200) % 40
    points = random.normal(size=(40, 3))[subjects] + random.normal(0, 0.01, (200, 3))
    path = write_table(tmp_path / "a.csv", points, subjects % 2, subject=subjects)
    compare(tmp_path / "leaky", path, "--features", "x0,x1,x2")
    compare(tmp_path / "grouped", path, "--group", "subject")
    assert summary(tmp_path / "grouped")["datasets"][0]["features"] == ["x0", "x1", "x2"]
    leaky, grouped = (table(tmp_path / name)["a", "knn"] for name in ("leaky", "grouped"))
    assert float(leaky["error_pct"]) == 0 < 30 < float(grouped["error_pct"])


def test_the_time_split_follows_the_time_column(tmp_path):
    points, labels = rings(110)
    times, order = 1.7e9 + np.arange(110), np.random.default_rng(0).permutation(110)
    ordered = write_table(tmp_path / "a.csv", points, labels)
    mixed = write_table(tmp_path / "b.csv", points[order], labels[order], timestamp=times[order])
    said = compare(tmp_path / "out", ordered, mixed, "--split", "time").stderr
    assert said.count("the rows' order stands for time") == 1
    rows = table(tmp_path / "out")
    assert rows["a", "knn"]["error_pct"] == rows["b", "knn"]["error_pct"] != "0.0"


def test_the_papers_protocol_is_labelled_and_leaves_features_unscaled(tmp_path):
    points, labels = blobs(300, classes=2)
    points[:, 0] = np.random.default_rng(1).normal(0, 1e6, 300)
    path = write_table(tmp_path / "a.csv", points, labels)
    compare(tmp_path / "nested", path)
    flags = "--protocol", "paper", "--methods", "birch,prototypes", "--holdout"
    assert "Optimistic" in compare(tmp_path / "paper", path, *flags).stdout
    nested, paper = table(tmp_path / "nested"), table(tmp_path / "paper")
    assert (
        float(nested["a", "birch"]["error_pct"]) < 5 < 25 < float(paper["a", "birch"]["error_pct"])
    )
    assert "optimistic" in paper["a", "birch"]["note"]
    assert "not real rows" in paper["a", "prototypes"]["note"]


def test_earlier_results_stay_unless_asked_and_unless_the_new_are_complete(tmp_path):
    first, second = (write_table(tmp_path / f"{name}.csv", *blobs(30)) for name in "ab")
    out = tmp_path / "out"
    compare(out, first)
    (out / "commissions" / "mine.txt").write_text("kept")
    assert "add --overwrite" in compare(out, second, status=2).stderr
    compare(out, tmp_path / "missing.csv", "--overwrite", status=2)
    assert ("a", "knn") in table(out)
    compare(out, second, "--overwrite")
    assert {path.name for path in (out / "commissions").iterdir()} == {"b", "mine.txt"}
    assert len(list(out.iterdir())) == 4
    assert "would replace" in compare(out, out / "results.csv", "--overwrite", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--methods", "knn"], "no method 'knn'"),
        (["--group", "x0", "--split", "time"], "--group goes with neither"),
        (["--from", "5"], "files are read whole"),
        (["--to", "soon"], "--to cannot be 'soon'"),
        (["--label", "x0", "--features", "x0,x1"], "both the label and a feature"),
        (["--label", "kind"], "no column 'kind'"),
    ],
)
def test_bad_flags_are_refused(tmp_path, flags, cause):
    path = write_table(tmp_path / "a.csv", *blobs(30))
    assert cause in compare(tmp_path / "out", path, *flags, status=2).stderr


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "MOST_ROWS", 29)
    path = write_table(tmp_path / "a.csv", *blobs(30))
    assert "more than 29 labelled rows" in compare(tmp_path / "out", path, status=2).stderr


def test_the_report_opens_offline_and_users_text_stays_text(tmp_path, browse):
    points, labels = blobs(45)
    markup = "<img src=x onerror=alert(1)>"
    names = np.array([markup, "b", "c"])[np.where(np.arange(45) > 20, 1 + labels % 2, labels)]
    paths = [
        write_table(tmp_path / f"{name}.csv", points, names) for name in (f"=1+1{markup}", "b")
    ]
    compare(tmp_path / "out", *paths)
    assert (f"'=1+1{markup}", "knn") in table(tmp_path / "out")
    with browse(tmp_path / "out" / "report.html") as page:
        assert page.locator("img").count() == 0
        assert f"'{markup}' (7)" in page.inner_text("main")
        assert page.locator("h3").first.inner_text() == f"=1+1{markup}"
        assert [chart.bounding_box()["height"] > 100 for chart in page.locator("svg").all()] == [
            True
        ] * 2
        assert "critical difference" in page.locator("svg").first.text_content()
        assert {"Errors", "Cluster counts"} <= set(page.locator("h2").all_inner_texts())


def test_a_topic_gives_the_results_of_its_file_and_no_group_is_left(site, tmp_path):
    path = write_table(tmp_path / f"{site.topic}.csv", *rings(200))
    in_process("produce", path, "--partitions", 3, *site.flags)
    compare(tmp_path / "file", path)
    compare(tmp_path / "topic", *site.flags)
    assert table(tmp_path / "topic") == table(tmp_path / "file")
    groups = site.admin.list_consumer_groups().result().valid
    assert site.name not in {group.group_id for group in groups}
    for flags, rows in {
        ("--from", "10", "--to", "40"): 90,
        ("--from", "0:60,2:10", "--partitions", "0,2"): 7 + 56,
        ("--from", "2020-01-01", "--to", "2120-01-01"): 200,
    }.items():
        compare(tmp_path / "topic", "--overwrite", *site.flags, *flags)
        assert summary(tmp_path / "topic")["datasets"][0]["rows"] == rows
    assert (
        "no partition 3" in compare(tmp_path / "x", *site.flags, "--partitions", 3, status=2).stderr
    )
    assert (
        "it is empty"
        in compare(tmp_path / "x", *site.flags, "--from", "2120-01-01", status=2).stderr
    )


def test_only_committed_records_count_and_the_rest_are_reported(site, tmp_path):
    def labelled(features, label):
        return avro(POINT, {"id": None, "features": list(features), "label": label})

    site.create()
    points, labels = blobs(60)
    site.send(
        [
            labelled([1], "odd"),
            b"\xff",
            None,
            labelled([1, 2, 3], None),
            labelled([np.nan] * 3, "0"),
        ]
    )
    producer = Producer(site.config | {"transactional.id": site.topic})
    producer.init_transactions()
    for names, end in (
        (labels, producer.commit_transaction),
        (labels + 5, producer.abort_transaction),
        (labels + 9, None),
    ):
        producer.begin_transaction()
        for features, label in zip(points, names, strict=True):
            producer.produce(site.topic, labelled(features, str(label)))
        producer.flush()
        if end:
            end()
    compare(tmp_path / "out", *site.flags)
    producer.abort_transaction()
    found = summary(tmp_path / "out")["datasets"][0]
    assert found["classes"] == {"0": 20, "1": 20, "2": 20}
    reasons = "not_avro", "not_finite", "tombstones", "unlabelled", "wrong_dimensions"
    assert found["skipped"] == dict.fromkeys(reasons, 1)


def test_a_topic_with_its_own_schema_takes_paths(site, tmp_path):
    kind = {"type": "enum", "name": "Kind", "symbols": ["low", "mid", "high"]}
    fields = {"volts": "double", "kind": ["null", kind], "meter": "int"}
    schema = {
        "type": "record",
        "name": "R",
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }
    (tmp_path / "r.avsc").write_text(json.dumps(schema))
    points, labels = blobs(60, features=1)
    site.create()
    site.send(
        avro(
            fastavro.parse_schema(schema), {"volts": x, "kind": kind["symbols"][y], "meter": n % 4}
        )
        for n, ((x,), y) in enumerate(zip(points, labels, strict=True))
    )
    flags = *site.flags, "--schema", tmp_path / "r.avsc", "--features", "volts"
    assert "needs --label; its text" in compare(tmp_path / "out", *flags, status=2).stderr
    assert (
        "only 4 folds"
        in compare(tmp_path / "out", *flags, "--label", "kind", "--group", "meter").stderr
    )
    commission = Commission.load(tmp_path / "out" / "commissions" / site.topic / "birch.npz")
    assert commission.predict([[0], [6], [12]]).tolist() == kind["symbols"]
