import json
import os
import pty
import socket
import subprocess
import sys

import pytest
from confluent_kafka.admin import ConfigResource

from tests.site import ESTREAM, POINT, avro, estream
from worker import EStream
from worker.experiments.scenarios import eight_intervals


def demo_events():
    return [(e.kind, e.index) for e in EStream().process(eight_intervals().points).events]


def shown(done):
    assert done.returncode == 0, done.stderr
    return [(event["kind"], event["offset"]) for event in map(json.loads, done.stdout.splitlines())]


def assert_one_line(done, status, text):
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (status, "", 1), done
    assert text in done.stderr


def test_the_demo_needs_no_broker():
    assert shown(estream("demo")) == demo_events()


def test_the_demo_runs_on_a_real_broker(brokers):
    assert shown(estream("demo", "--brokers", brokers)) == demo_events()


def test_a_terminal_gets_a_table():
    screen, terminal = pty.openpty()
    with subprocess.Popen([*ESTREAM, "demo"], stdout=terminal), os.fdopen(screen) as lines:
        assert next(lines).split() == ["PARTITION", "OFFSET", "KIND", "MODEL", "BEFORE", "AFTER"]
        for kind, offset in demo_events():
            assert next(lines).split()[:3] == ["0", str(offset), kind]
    os.close(terminal)


def test_help_loads_nothing_heavy():
    code = "import sys, worker.cli.app; print({'numpy', 'confluent_kafka'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["run", "--topik", "t"], "--topic"),
        (["run"], "name the input topic"),
        (["run", "--topic", "t", "--set", "input.dimension=2"], "try input.dimensions"),
        (["run", "--topic", "t", "--config", "absent.toml"], "absent.toml"),
        (["run", "--topic", "t", "--schema", "README.md"], "not an Avro schema"),
        (["run", "--topic", "t", "--features", "x"], "numeric fields are: features"),
        (["run", "--topic", "t", "-X", "lingr.ms=1"], "lingr.ms"),
        (["run", "--topic", "t", "-X", "isolation.level=read_uncommitted"], "isolation.level"),
        (["tail", "everything", "--topic", "t"], "assignments"),
        (["produce", "absent.csv", "--topic", "t"], "absent.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line(arguments, text):
    assert_one_line(estream(*arguments), 2, text)


def test_an_unreachable_broker_gets_one_line():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        done = estream("run", "--topic", "t", "--brokers", address)
    assert_one_line(done, 1, f"cannot reach Kafka at {address}")


@pytest.mark.parametrize("command", [["run"], ["tail", "events"]])
def test_a_missing_topic_gets_one_line_and_stays_missing(site, command):
    assert_one_line(estream(*command, *site.flags), 2, "does not exist")
    assert not [name for name in site.admin.list_topics(timeout=10).topics if site.topic in name]


def test_produce_deals_rows_out_and_reports_the_bad_ones(site):
    file = site.folder / "rows.csv"
    file.write_text("id,x,y,note,label\na,1,2,hi,p\nb,3,oops,hi,p\nc,5,6,hi,\nd,7,8,hi,q\n")
    report = site.command("produce", file, "--partitions", 2).stderr
    assert all(text in report for text in ("Features: x, y", "Left out: note", "line 3", "Sent 3"))
    rows = [("a", [1, 2], "p"), ("d", [7, 8], "q"), ("c", [5, 6], None)]
    wanted = [avro(POINT, dict(zip(("id", "features", "label"), row, strict=True))) for row in rows]
    assert [m.value() for number in (0, 1) for m in site.messages(site.topic, number)] == wanted


def test_produce_places_keys_as_java_does(site):
    # Kafka's own tests give murmur2("foobar") = -790332482 and murmur2("abc") = 479470107.
    file = site.folder / "rows.csv"
    file.write_text("device,x\nfoobar,1\nabc,2\n")
    site.command("produce", file, "--key", "device", "--partitions", 7)
    for key, digest in {b"foobar": -790332482, b"abc": 479470107}.items():
        assert key in [m.key() for m in site.messages(site.topic, (digest & 0x7FFFFFFF) % 7)]


def test_produce_never_lets_old_rows_expire_at_once(site):
    file = site.folder / "rows.csv"
    file.write_text("timestamp,x\n2001-01-01,1\n")
    site.command("produce", file)
    resource = ConfigResource("topic", site.topic)
    assert site.admin.describe_configs([resource])[resource].result()["retention.ms"].value == "-1"
    assert site.messages(site.topic)[0].timestamp()[1] == 978_307_200_000
    site.create(topic=f"{site.topic}-short")
    done = estream("produce", file, "--brokers", site.brokers, "--topic", f"{site.topic}-short")
    assert (done.returncode, "retention.ms" in done.stderr) == (2, True)


def test_produce_takes_json_lines_on_standard_input_at_the_records_pace(site):
    lines = "".join(json.dumps({"v": {"x": n}, "timestamp": 1.7e9 + n}) + "\n" for n in range(3))
    done = estream("produce", "-", *site.flags, "--speed", 100, input=lines)
    assert (done.returncode, "Features: v.x" in done.stderr) == (0, True)
    wanted = [avro(POINT, {"id": None, "features": [n], "label": None}) for n in range(3)]
    assert [message.value() for message in site.messages(site.topic)] == wanted
