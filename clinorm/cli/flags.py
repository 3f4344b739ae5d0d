"""Lets commands share a set of flags, declared once as the fields of a dataclass or of the settings."""

from collections.abc import Callable, Collection
from dataclasses import MISSING, fields, is_dataclass
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def with_flags(name: str, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Shows the dataclass parameter `name` to typer as one flag for each field, but those `without`."""

    def decorate(command: Command) -> Command:
        kind = signature(command, eval_str=True).parameters[name].annotation
        flags = [flag for flag in _field_flags(kind) if flag.name not in without]
        return _as_flags(command, name, flags, partial(_gather, kind))

    return decorate


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Fills a command's `settings` parameter, and gives it a flag for each setting named (or for all)."""

    def decorate(command: Command) -> Command:
        from clinorm.settings import load_settings  # pydantic is slow to import, and most commands have none

        kind = signature(command, eval_str=True).parameters["settings"].annotation
        flags = [_setting_flag(name, kind.model_fields[name]) for name in names or kind.model_fields]
        return _as_flags(command, "settings", flags, partial(load_settings, kind))

    return decorate


def _as_flags(command: Command, name: str, flags: list[Parameter], build: Callable[[Any], object]) -> Command:
    """The command with `flags` in place of its parameter `name`, which `build` makes from their values."""

    @wraps(command)
    def run(**values: Any) -> None:
        built = build({flag.name: values.pop(flag.name) for flag in flags})
        command(**values, **{name: built})

    own = signature(command, eval_str=True).parameters.values()
    parameters = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in own if p.name != name] + flags
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _field_flags(kind: Any) -> list[Parameter]:
    flags = []
    for field in fields(kind):
        if is_dataclass(field.type):
            flags += _field_flags(field.type)
        else:
            default = Parameter.empty if field.default is MISSING else field.default
            flags.append(
                Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=field.type)
            )
    return flags


def _gather(kind: Any, values: dict[str, Any]) -> Any:
    nested = {field.name: _gather(field.type, values) for field in fields(kind) if is_dataclass(field.type)}
    return kind(
        **nested, **{field.name: values[field.name] for field in fields(kind) if field.name in values}
    )


def _setting_flag(name: str, field: Any) -> Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{field.description} (CLINORM_{name.upper()})",
        show_default=str(field.default) if field.default else False,
        metavar="VALUE",
        rich_help_panel="Settings",
    )
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, option])
