"""What the registry stores beside the models, and what can go wrong with it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from clinorm.errors import ClinormError

HEARTBEAT_LIFETIME = 10.0  # seconds of silence after which a worker counts as gone


class RegistryError(ClinormError):
    """The registry cannot do what was asked."""


class CacheUnavailable(RegistryError):
    """Redis does not answer, or refuses."""


class UnsuitableRedis(RegistryError):
    """The URL names a kind of Redis that cannot hold the model."""


class Superseded(RegistryError):
    """Another deploy or rollback came first."""


class Pointer(BaseModel):
    """Which model is active. Of two pointers, the one with the higher generation stands."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    generation: int
    model: str = Field(pattern="^[0-9a-f]+$")
    size: int  # of the model file, in bytes
    previous: str | None = Field(None, pattern="^[0-9a-f]+$")  # the model that a rollback leads to
    rollbacks: int = 0  # so far; results are numbered by it
    owner: str | None = None  # a random name for the folder, so that two pipelines cannot be mixed up


class Record(BaseModel):
    """The model folder's account of what was deployed."""

    format: Literal[1] = 1
    active: Pointer | None = None
    pinned: bool = False
    earlier: list[str] = []  # models that the active one replaced, oldest first; a rollback takes the last
    activated: dict[str, float] = {}  # when each model last became active, in Unix time


class Heartbeat(BaseModel):
    """What one worker or desk says of itself."""

    format: Literal[1] = 1
    name: str
    role: str
    time: float
    model: str | None = None
    generation: int = 0  # of the last pointer that it acted on, whether or not it could load the model
    error: str | None = None  # why it does not run that pointer's model
    stats: dict[str, float | None] = {}
