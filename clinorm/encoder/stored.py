"""A tuned network as a model file holds it."""

from typing import Any, NamedTuple

import numpy as np


class StoredNetwork(NamedTuple):
    """A transformer as a model file holds it: numbers and JSON, with no code and nothing to download."""

    config: dict[str, Any]
    tokenizer: str
    first_token: bool  # a text's vector is its first token's, and not the mean of all
    shapes: dict[str, list[int]]  # by tensor, in the order of `weights`
    weights: np.ndarray  # 16-bit floats
