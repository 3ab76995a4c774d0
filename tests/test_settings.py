from datetime import UTC, datetime

import pytest

from tests.site import ROOT
from worker.errors import FixSettingsError
from worker.settings import load_settings


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    file = tmp_path / "settings.toml"
    file.write_text('[input]\ntopic = "file"\nid = "file"\ntime = "file"', encoding="utf-8-sig")
    monkeypatch.setenv("ESTREAM_INPUT__TOPIC", "variable")
    monkeypatch.setenv("ESTREAM_INPUT__ID", "variable")
    given = load_settings(file, {"input.topic": "flag"}).input
    assert (given.topic, given.id, given.time) == ("flag", "variable", "file")


def test_variables_that_kubernetes_injects_are_ignored(monkeypatch):
    for name in ("ESTREAM_PORT", "ESTREAM_KAFKA", "ESTREAM_MODEL"):
        monkeypatch.setenv(name, "tcp://somewhere:80")
    assert load_settings().kafka.brokers == "localhost:9092"


def test_client_properties_come_from_everywhere(tmp_path, monkeypatch):
    file = tmp_path / "settings.toml"
    file.write_text('[kafka.properties]\n"linger.ms" = 7\ncheck.crcs = true')
    monkeypatch.setenv("ESTREAM_KAFKA__PROPERTIES__CLIENT_RACK", "a")
    properties = load_settings(file).kafka.properties
    assert properties == {"linger.ms": "7", "check.crcs": "true", "client.rack": "a"}


def test_text_becomes_typed_values():
    flags = {"run.from": "2026-01-31", "model.maximum_cluster": "7", "input.features": "a, b.c"}
    settings = load_settings(None, flags | {"input.topic": "t"})
    assert settings.run.start == datetime(2026, 1, 31, tzinfo=UTC)
    assert settings.parameters.maximum_cluster == 7
    assert (settings.input.features, settings.name) == (("a", "b.c"), "t-estream")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("input.topik", "t", "no setting input.topik; try input.topic"),
        ("modle.rules", "paper", "no setting modle.rules"),
        ("model.maximum_clusters", "3", "section model.*try maximum_cluster"),
        ("input.dimensions", "two", "input.dimensions cannot be 'two'"),
        ("input.topic", "a b", "letters, digits"),
        ("input.features", "a,a", "named twice"),
        ("run.from", "yesterday", "run.from cannot be 'yesterday': use earliest"),
    ],
)
def test_a_mistake_is_named(name, value, message):
    with pytest.raises(FixSettingsError, match=message):
        load_settings(None, {name: value})


@pytest.mark.parametrize("file", sorted((ROOT / "config").iterdir()), ids=lambda file: file.name)
def test_the_examples_load(file):
    assert load_settings(file).topic == "points"


@pytest.mark.parametrize(
    "url", ["bob:hunter2@host", "http://bob:hunter/2@host", "http://b:hunter 2@host"]
)
def test_the_logged_settings_hide_secrets(url):
    flags = {
        "registry.url": url,
        "kafka.properties.sasl.password": "hunter2",
        "kafka.properties.linger.ms": "7",
    }
    shown = load_settings(None, flags).differences()
    assert ("hunter" in str(shown), shown["kafka.properties.linger.ms"]) == (False, "7")
