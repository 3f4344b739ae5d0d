"""Settings that the commands share. Each is a `CLINORM_*` environment variable and a flag."""

import ipaddress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from clinorm.errors import ClinormError


class InvalidSetting(ClinormError):
    """A flag or an environment variable has a value that cannot be used."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _address(value: object) -> object:
    if not isinstance(value, str):
        return value
    host, _, port = value.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError("expected host:port, such as 127.0.0.1:8080")
    return Address(host.strip("[]") or "127.0.0.1", int(port))


HostPort = Annotated[Address, NoDecode, BeforeValidator(_address)]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Settings(BaseSettings):
    """A command with settings of its own subclasses this."""

    model_config = SettingsConfigDict(
        env_prefix="CLINORM_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    kafka: str = Field("127.0.0.1:9092", description="Kafka's bootstrap servers.")
    kafka_config: Path | None = Field(None, description="A file of librdkafka settings, name=value.")
    redis: SecretStr | None = Field(None, description="Redis URL; rediss:// for TLS.")
    models: Path = Field(Path("models"), description="The model folder.")

    entries_topic: TopicName = Field("problem-entries", description="Where entries arrive.")
    normalized_topic: TopicName = Field("problem-normalized", description="Every entry's result.")
    review_topic: TopicName = Field("problem-review", description="Results that need a person.")
    rejected_topic: TopicName = Field("problem-rejected", description="Messages that cannot be used.")
    decisions_topic: TopicName = Field("problem-decisions", description="Coders' decisions.")
    fhir_topic: TopicName | None = Field(None, description="If set, results also go here as FHIR.")
    language_pack: Path | None = Field(None, description="The site's language pack, for its messages.toml.")
    partitions: int = Field(6, ge=1, description="Partitions of a topic that has to be created.")
    replicas: int | None = Field(
        None, ge=1, description="Its replicas; by default 3, or one for each broker."
    )
    group: str = Field("clinorm", description="The workers' consumer group.")

    @property
    def lists_topic(self) -> str:
        """Where workers keep which results belong to each visit's list of diagnoses, and the like."""
        return f"{self.normalized_topic}-lists"


def load_settings(kind: type[Settings], flags: dict[str, Any]) -> Settings:
    """The flags that were given outrank the environment."""
    try:
        return kind(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            where = ".".join(map(str, problem["loc"][1:]))
            name = (
                f"CLINORM_{str(problem['loc'][0]).upper()} {where}".strip() if problem["loc"] else "settings"
            )
            problems.append(f"{name}: {problem['msg'].removeprefix('Value error, ')}")
        raise InvalidSetting("; ".join(problems)) from None
    except SettingsError as error:
        raise InvalidSetting(str(error)) from None


def environment(settings: Settings) -> dict[str, str]:
    """The variables that give a child process these settings."""
    return {
        f"CLINORM_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in settings
        if name in settings.model_fields_set and value is not None
    }
