"""The optional sentence encoder: texts in, unit vectors out. torch is imported only when one is opened."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from clinorm.encoder.stored import StoredNetwork
from clinorm.errors import ClinormError

# Texts are sorted by length before batching, so small batches waste little on padding.
BATCH_SIZE = 16
_EXTRA = "needs the `encoder` extra: in a clone, run pip install '.[encoder]'"

Encode = Callable[[Sequence[str]], np.ndarray]


class EncoderUnavailable(ClinormError):
    """The `encoder` extra is not installed, or the named model cannot be loaded."""


class Encoder:
    """A sentence-transformers model, by its name on the model hub or its folder.

    With `reduced_precision`, a processor that has bfloat16 arithmetic uses it. That is several times
    faster, but a vector's last digits then depend on the other texts of its batch.
    """

    def __init__(self, name: str, reduced_precision: bool = False) -> None:
        try:
            import torch
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise EncoderUnavailable(f"an encoder {_EXTRA}") from error
        self.name = name
        try:
            self.model = SentenceTransformer(name)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise EncoderUnavailable(f"cannot load the encoder {name}: {cause}") from error
        if reduced_precision and self.model.device.type == "cpu" and has_bfloat16():
            self.model.to(torch.bfloat16)

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of length 1 a text, so that a dot product is a cosine."""
        if not texts:
            return self.encode([""])[:0]
        encoded = self.model.encode(list(texts), batch_size=BATCH_SIZE, show_progress_bar=False)
        vectors = np.asarray(encoded, dtype=np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def open_network(stored: StoredNetwork) -> Encode:
    """A text's vector does not depend on what it is encoded with. Threads can share the result."""
    try:
        from clinorm.encoder.network import Network
    except ImportError as error:
        raise EncoderUnavailable(f"this model has an encoder, and so {_EXTRA}") from error
    try:
        return Network(stored).encode
    except (RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise EncoderUnavailable(f"the installed transformers cannot run this encoder: {cause}") from error


def has_bfloat16() -> bool:
    import torch

    # Older releases of torch cannot tell.
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
