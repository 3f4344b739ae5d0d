"""Turns free-text problem-list entries into codes: `Normalizer.load(path).normalize(texts)`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

__all__ = ["Normalizer"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that a command which loads no model does not wait for numba.
    if name == "Normalizer":
        from clinorm.normalizer import Normalizer

        return Normalizer
    raise AttributeError(f"module 'clinorm' has no attribute {name!r}")
