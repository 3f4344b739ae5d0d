"""Settings that the commands share. Each is a `CLINORM_*` environment variable and a flag."""

import functools
import inspect
import ipaddress
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_type_hints

import typer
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
    partitions: int = Field(6, ge=1, description="Partitions of a topic that has to be created.")
    group: str = Field("clinorm", description="The workers' consumer group.")


def with_settings(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Fills a command's `settings` parameter, and gives it a flag for each setting named (or for all)."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        hints = get_type_hints(command, include_extras=True)
        kind: type[Settings] = hints["settings"]
        flags = [_flag(kind, name) for name in names or kind.model_fields]
        own = [
            parameter.replace(annotation=hints[name], kind=parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(command).parameters.items()
            if name != "settings"
        ]

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {flag.name: value for flag in flags if (value := arguments.pop(flag.name)) is not None}
            command(settings=_load(kind, given), **arguments)

        run.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
        return run

    return decorate


def _flag(kind: type[Settings], name: str) -> inspect.Parameter:
    field = kind.model_fields[name]
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{field.description} (CLINORM_{name.upper()})",
        show_default=str(field.default) if field.default else False,
        metavar="VALUE",
        rich_help_panel="Settings",
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, option]
    )


def _load(kind: type[Settings], flags: dict[str, Any]) -> Settings:
    try:
        return kind(**flags)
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
