import pytest
import typer
from typer.testing import CliRunner

from clinorm.cli.flags import with_settings
from clinorm.settings import InvalidSetting, Settings, environment
from clinorm.stream.kafka import producer, site_options
from clinorm_worker.settings import WorkerSettings

TOKEN = "a-token-that-is-long-enough"


def load(*flags, **variables):
    app, seen = typer.Typer(), []

    @app.command()
    @with_settings()
    def command(settings: WorkerSettings):
        seen.append(settings)

    CliRunner().invoke(app, flags, env=variables, catch_exceptions=False)
    return seen[0]


def test_a_flag_outranks_its_variable_and_an_empty_variable_is_unset():
    settings = load("--kafka", "b:1", CLINORM_KAFKA="a:1", CLINORM_GROUP="g", CLINORM_REDIS="")
    assert (settings.kafka, settings.group, settings.redis) == ("b:1", "g", None)


@pytest.mark.parametrize(
    ("given", "host"), [(":80", "127.0.0.1"), ("[::1]:80", "::1"), ("localhost:80", "localhost")]
)
def test_loopback_needs_no_token(given, host):
    assert load(CLINORM_HTTP=given).http == (host, 80)


@pytest.mark.parametrize("address", ["0.0.0.0:80", "[::]:80", "worker.example:80", "127.0.0.1.example:80"])
def test_any_other_address_needs_a_token(address):
    with pytest.raises(InvalidSetting, match="CLINORM_TOKEN must be set"):
        load(CLINORM_HTTP=address)
    assert load(CLINORM_HTTP=address, CLINORM_TOKEN=TOKEN).token


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"CLINORM_TOKEN": "s3cret"}, "at least 16"),
        ({"CLINORM_HTTP": "s3cret"}, "CLINORM_HTTP: expected host:port"),
        ({"CLINORM_INPUTS": "{s3cret"}, "CLINORM_INPUTS: Invalid JSON"),
        ({"CLINORM_INPUTS": '{"adt": {"format": "s3cret"}}'}, "CLINORM_INPUTS adt.format"),
        ({"CLINORM_NORMALIZED_TOPIC": "problem-entries"}, "a name of its own"),
        ({"CLINORM_ENTRIES_TOPIC": "^s3cret.*"}, "CLINORM_ENTRIES_TOPIC"),
    ],
)
def test_a_wrong_value_is_named_and_not_shown(variables, cause):
    with pytest.raises(InvalidSetting, match=cause) as refusal:
        load(**variables)
    assert "s3cret" not in str(refusal.value)


def test_a_child_process_gets_the_same_settings():
    settings = Settings(redis="redis://:s3cret@127.0.0.1:1", partitions=3)
    assert "s3cret" not in repr(settings)
    child = load(**environment(settings))
    assert (child.redis, child.partitions) == (settings.redis, 3)


def test_kafka_variables_outrank_the_file(tmp_path, monkeypatch):
    (tmp_path / "k").write_text(
        "\ufeff# site\r\n\r\nsasl.password = a=b#c\r\nsasl.username=file\r\n", "utf-8"
    )
    monkeypatch.setenv("CLINORM_RDKAFKA_SASL_USERNAME", "variable")
    options = site_options(Settings(kafka_config=tmp_path / "k"))
    assert options == {"sasl.password": "a=b#c", "sasl.username": "variable"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("acks=1", "acks must stay all"),
        ("no.such.setting=s3cret", "no.such.setting"),
        ("s3cret", "line 1"),
    ],
)
def test_a_kafka_setting_that_is_unsafe_or_unknown_is_refused(tmp_path, kafka, line, cause):
    (tmp_path / "k").write_text(line)
    with pytest.raises(InvalidSetting, match=cause) as refusal:
        producer(Settings(kafka=kafka, kafka_config=tmp_path / "k"))
    assert "s3cret" not in str(refusal.value)
