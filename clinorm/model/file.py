"""The model file: a manifest and named arrays, under the SHA-256 that names it. It holds no code.

Layout: the magic bytes, the digest of all that follows, the header's length (8 bytes, little-endian),
the header as JSON, and each array's bytes at a multiple of 64 from the start of the file.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.lib.format import dtype_to_descr

from clinorm.atomic import replacing
from clinorm.errors import DamagedModel
from clinorm.model.manifest import FORMAT, Manifest

_MAGIC = b"clinorm\n"
_BODY = len(_MAGIC) + hashlib.sha256().digest_size
_HEADER = _BODY + 8
_ALIGNMENT = 64
_ID_LENGTH = 12

PathOrBytes = str | os.PathLike[str] | bytes | bytearray


@dataclass(frozen=True)
class ModelFile:
    """A checked model file in memory. Its arrays are views of `content`."""

    content: np.ndarray

    @classmethod
    def pack(cls, manifest: Mapping[str, Any], arrays: dict[str, np.ndarray]) -> "ModelFile":
        places, size = {}, 0
        for name, array in arrays.items():
            places[name] = (size, dtype_to_descr(array.dtype), array.shape)
            size += _aligned(array.nbytes)
        described = {"manifest": {"format": FORMAT, **manifest}, "arrays": places}
        header = orjson.dumps(described, option=orjson.OPT_SORT_KEYS | orjson.OPT_SERIALIZE_NUMPY)
        header = header.ljust(_aligned(_HEADER + len(header)) - _HEADER)
        content = np.zeros(_HEADER + len(header) + size, np.uint8)
        content.data[_BODY : _HEADER + len(header)] = len(header).to_bytes(8, "little") + header
        for name, array in arrays.items():
            start = _HEADER + len(header) + places[name][0]
            content[start : start + array.nbytes] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        content.data[:_BODY] = _MAGIC + hashlib.sha256(content.data[_BODY:]).digest()
        return cls(content)

    @classmethod
    def read(cls, source: PathOrBytes) -> "ModelFile":
        """Raises DamagedModel unless the file is whole and of this release's format or an earlier one."""
        if isinstance(source, bytes | bytearray):
            name, content = "the model", np.frombuffer(source, np.uint8).copy()
        else:
            name, content = str(source), np.fromfile(source, np.uint8)
        if content.data[: len(_MAGIC)] != _MAGIC:
            raise DamagedModel(f"{name} is not a clinorm model")
        if content.data[len(_MAGIC) : _BODY] != hashlib.sha256(content.data[_BODY:]).digest():
            raise DamagedModel(f"{name} is damaged: its content does not match its checksum")
        model = cls(content)
        if (found := model.manifest["format"]) > FORMAT:
            raise DamagedModel(
                f"{name} has format {found}, and this release reads up to {FORMAT}: upgrade clinorm"
            )
        return model

    @cached_property
    def _header_end(self) -> int:
        return _HEADER + int.from_bytes(self.content.data[_BODY:_HEADER], "little")

    @cached_property
    def _header(self) -> dict[str, Any]:
        return orjson.loads(self.content.data[_HEADER : self._header_end])

    @cached_property
    def manifest(self) -> Manifest:
        return self._header["manifest"] | {"id": self.content.data[len(_MAGIC) : _BODY].hex()[:_ID_LENGTH]}

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        return {
            name: np.ndarray(shape, _dtype(dtype), self.content.data, self._header_end + start)
            for name, (start, dtype, shape) in self._header["arrays"].items()
        }

    def to_bytes(self) -> bytes:
        return self.content.tobytes()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all or nothing, readable by the owner alone: a model holds past entries."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.content.data)


def read_manifest(source: PathOrBytes) -> Manifest:
    return ModelFile.read(source).manifest


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _dtype(described: str | list[Any]) -> np.dtype:
    return np.dtype(described if isinstance(described, str) else [tuple(field) for field in described])
