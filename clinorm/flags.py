"""Lets commands share a set of flags, declared once as the fields of a dataclass."""

from collections.abc import Callable, Collection
from dataclasses import MISSING, fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any

Command = Callable[..., None]


def with_flags(name: str, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Shows the dataclass parameter `name` to typer as one flag for each field, but those `without`."""

    def decorate(command: Command) -> Command:
        own = signature(command).parameters
        kind = own[name].annotation

        @wraps(command)
        def run(**values: Any) -> None:
            gathered = _gather(kind, values)
            command(**values, **{name: gathered})

        kept = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in own.values() if p.name != name]
        parameters = kept + [flag for flag in _flags(kind) if flag.name not in without]
        run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _flags(kind: Any) -> list[Parameter]:
    flags = []
    for field in fields(kind):
        if is_dataclass(field.type):
            flags += _flags(field.type)
        else:
            default = Parameter.empty if field.default is MISSING else field.default
            flags.append(
                Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=field.type)
            )
    return flags


def _gather(kind: Any, values: dict[str, Any]) -> Any:
    nested = {field.name: _gather(field.type, values) for field in fields(kind) if is_dataclass(field.type)}
    return kind(
        **nested, **{field.name: values.pop(field.name) for field in fields(kind) if field.name in values}
    )
