"""A model as bytes: a prefix, its parameters in JSON, its block, and a CRC-32 of all that."""

import json
import struct
import zlib
from dataclasses import asdict

from worker.clustering.parameters import Parameters, make_parameters
from worker.errors import FixInputError

FORMAT_VERSION = 1
_MAGIC = b"ESTM"
_PREFIX = struct.Struct("<4sIII")  # magic, version, features, length of the JSON
_CHECKSUM = struct.Struct("<I")


def pack(parameters: Parameters, features: int, block: bytes) -> bytes:
    text = json.dumps(asdict(parameters)).encode()
    body = _PREFIX.pack(_MAGIC, FORMAT_VERSION, features, len(text)) + text + block
    return body + _CHECKSUM.pack(zlib.crc32(body))


def unpack(data: bytes) -> tuple[Parameters, int, bytes]:
    if len(data) < _PREFIX.size + _CHECKSUM.size or data[:4] != _MAGIC:
        raise FixInputError("these bytes are not a saved E-Stream model")
    _, version, features, length = _PREFIX.unpack_from(data)
    if version != FORMAT_VERSION:
        raise FixInputError(f"the model has format {version}; it needs a newer estream-worker")
    body, checksum = data[: -_CHECKSUM.size], data[-_CHECKSUM.size :]
    if _CHECKSUM.pack(zlib.crc32(body)) != checksum:
        raise FixInputError("the saved model is damaged or cut short")
    text, block = body[_PREFIX.size :][:length], body[_PREFIX.size + length :]
    return make_parameters(**json.loads(text)), features, block
