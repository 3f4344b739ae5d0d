"""Turns a model's parts into named arrays and back, led by the parts' type annotations.

A part is a dataclass or a NamedTuple. Its fields are arrays, other parts, or plain data that goes as JSON.
"""

from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_origin, get_type_hints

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
        else:
            arrays[key] = np.frombuffer(orjson.dumps(value), np.uint8)
    return arrays


def from_arrays(part: type[Part], name: str, arrays: dict[str, np.ndarray]) -> Part:
    values = {}
    for field, kind in get_type_hints(part).items():
        key = f"{name}.{field}"
        if kind is np.ndarray:
            values[field] = arrays[key]
        elif _is_part(kind):
            values[field] = from_arrays(kind, key, arrays)
        else:
            value = orjson.loads(arrays[key].data)
            # The garbage collector walks a long list again and again, but a tuple of strings only once.
            values[field] = tuple(value) if get_origin(kind) is Sequence else value
    return part(**values)


def _is_part(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")
