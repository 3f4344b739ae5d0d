"""Turns a model's parts into named arrays and back, led by the parts' type annotations.

A part is a dataclass or a NamedTuple. Its fields are arrays, other parts, or plain data that goes as JSON.
A field of the kind `Part | None` has no arrays while it is None.
"""

from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import orjson

Part = TypeVar("Part")


def to_arrays(part: Any, name: str) -> dict[str, np.ndarray]:
    arrays = {}
    for field, kind in get_type_hints(type(part)).items():
        value, key = getattr(part, field), f"{name}.{field}"
        if kind is np.ndarray:
            arrays[key] = value
        elif _is_part(kind):
            arrays |= to_arrays(value, key)
        elif _is_optional_part(kind):
            arrays |= {} if value is None else to_arrays(value, key)
        else:
            arrays[key] = np.frombuffer(orjson.dumps(value), np.uint8)
    return arrays


def from_arrays(part: type[Part], name: str, arrays: dict[str, np.ndarray]) -> Part:
    values: dict[str, Any] = {}
    for field, kind in get_type_hints(part).items():
        key = f"{name}.{field}"
        if kind is np.ndarray:
            values[field] = arrays[key]
        elif _is_part(kind):
            values[field] = from_arrays(kind, key, arrays)
        elif _is_optional_part(kind):
            stored = any(other.startswith(f"{key}.") for other in arrays)
            values[field] = from_arrays(get_args(kind)[0], key, arrays) if stored else None
        else:
            value = orjson.loads(arrays[key].data)
            # The garbage collector walks a long list again and again, but a tuple of strings only once.
            values[field] = tuple(value) if get_origin(kind) is Sequence else value
    return part(**values)


def _is_part(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")


def _is_optional_part(kind: Any) -> bool:
    return get_args(kind)[1:] == (type(None),) and _is_part(get_args(kind)[0])
