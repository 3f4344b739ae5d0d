"""Which model is active, and how it reaches the workers: the model folder, with Redis as its cache."""

from clinorm.stream.registry.follower import Follower
from clinorm.stream.registry.records import (
    CacheUnavailable,
    Heartbeat,
    Pointer,
    Record,
    RegistryError,
    Superseded,
)
from clinorm.stream.registry.registry import Registry

__all__ = [
    "CacheUnavailable",
    "Follower",
    "Heartbeat",
    "Pointer",
    "Record",
    "Registry",
    "RegistryError",
    "Superseded",
]
