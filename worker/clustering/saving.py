"""A model as bytes: a prefix, its parameters in JSON, its arrays, and a CRC-32 of all that."""

import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from worker.clustering.parameters import Parameters, make_parameters
from worker.clustering.state import BY_SLOT, Model, Records
from worker.errors import FixInputError

FORMAT_VERSION = 1
_MAGIC = b"ESTM"
_PREFIX = struct.Struct("<4sIII")  # magic, version, features, length of the JSON
_CHECKSUM = struct.Struct("<I")


def pack(parameters: Parameters, model: Model) -> bytes:
    text, features = json.dumps(asdict(parameters)).encode(), model.header["features"][0]
    prefix = _PREFIX.pack(_MAGIC, FORMAT_VERSION, features, len(text))
    body = b"".join([prefix, text, *(part.data for part in _parts(model))])
    return body + _CHECKSUM.pack(zlib.crc32(body))


def unpack(data: bytes) -> tuple[Parameters, int, bytes]:
    """The parameters, the number of features, and what to `fill` a new model with."""
    if len(data) < _PREFIX.size + _CHECKSUM.size or data[:4] != _MAGIC:
        raise FixInputError("these bytes are not a saved E-Stream model")
    _, version, features, length = _PREFIX.unpack_from(data)
    if version != FORMAT_VERSION:
        raise FixInputError(f"the model has format {version}; it needs a newer estream-worker")
    body, checksum = data[: -_CHECKSUM.size], data[-_CHECKSUM.size :]
    if _CHECKSUM.pack(zlib.crc32(body)) != checksum:
        raise FixInputError("the saved model is damaged or cut short")
    start = _PREFIX.size + length
    return make_parameters(**json.loads(body[_PREFIX.size : start])), features, body[start:]


def fill(model: Model, arrays: bytes) -> None:
    rest = np.frombuffer(arrays, np.uint8)
    for part in _parts(model):
        if len(rest) < len(part):
            break
        part[:], rest = rest[: len(part)], rest[len(part) :]
    else:
        if not len(rest) and 0 <= model.header["count"][0] < len(model.clusters) - 1:
            return
    raise FixInputError("the saved model's size does not match its parameters")


def _parts(model: Model) -> Iterator[Records]:
    """The arrays as bytes, without their unused slots. The header, which counts them, is first."""
    for name, array in zip(model._fields, model, strict=True):
        used = array[: model.header["count"][0]] if name in BY_SLOT else array
        yield used.reshape(-1).view(np.uint8)
