"""A saved model: its parameters and named arrays, with a version and a checksum.

docs/formats.md describes the bytes.
"""

import json
import math
import struct
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from worker.clustering.arrays import Records
from worker.clustering.parameters import MAX_FEATURES, Parameters, make_parameters
from worker.clustering.runner import Runner
from worker.errors import FixInputError

FORMAT_VERSION = 2
_MAGIC = b"ESTM"
_PREFIX = struct.Struct("<4sIII")  # magic, version, features, length of the JSON
_CHECKSUM = struct.Struct("<I")

TypeName = str | dict[str, str]  # such as "f8", or that for each field of a record


def pack(parameters: Parameters, runner: Runner | None) -> bytes:
    """A model has no runner before its first record."""
    arrays = runner.arrays() if runner else {}
    described = [[name, type_name(array.dtype), array.shape] for name, array in arrays.items()]
    document = {"parameters": asdict(parameters), "arrays": described}
    text = json.dumps(document, separators=(",", ":")).encode()
    prefix = _PREFIX.pack(_MAGIC, FORMAT_VERSION, runner.features if runner else 0, len(text))
    body = b"".join([prefix, text, *(array.tobytes() for array in arrays.values())])
    return body + _CHECKSUM.pack(zlib.crc32(body))


def unpack(data: bytes) -> tuple[Parameters, Runner | None]:
    """Opens every format so far."""
    version, features, text, content = _checked_parts(data)
    try:
        document = json.loads(text)
        parameters = make_parameters(**(document if version == 1 else document["parameters"]))
        arrays = {} if version == 1 else _read_arrays(document["arrays"], content)
        if features > MAX_FEATURES or (arrays and not features):
            raise ValueError(f"it has {features} features")
    except (ValueError, TypeError, KeyError, SyntaxError, OverflowError, RecursionError) as error:
        raise FixInputError(f"the saved model does not match its description: {error}") from None
    if not features:
        return parameters, None
    runner = Runner(parameters, features)
    if version == 1:
        runner.restore_format_1(content)
    else:
        runner.restore(arrays)
    return parameters, runner


def type_name(dtype: np.dtype[Any]) -> TypeName:
    if dtype.names:
        return {name: _plain_type_name(dtype[name]) for name in dtype.names}
    return _plain_type_name(dtype)


def _plain_type_name(dtype: np.dtype[Any]) -> str:
    return f"{dtype.shape or ''}{dtype.base.kind}{dtype.base.itemsize}"


def _checked_parts(data: bytes) -> tuple[int, int, bytes, bytes]:
    """The version, the number of features, the JSON, and the arrays' bytes."""
    if len(data) < _PREFIX.size + _CHECKSUM.size or not data.startswith(_MAGIC):
        raise FixInputError("these bytes are not a saved E-Stream model")
    _, version, features, length = _PREFIX.unpack_from(data)
    if not 1 <= version <= FORMAT_VERSION:
        raise FixInputError(f"the model has format {version}; it needs a newer estream-worker")
    body = data[: -_CHECKSUM.size]
    if not data.endswith(_CHECKSUM.pack(zlib.crc32(body))):
        raise FixInputError("the saved model is damaged or cut short")
    end = _PREFIX.size + length
    return version, features, body[_PREFIX.size : end], body[end:]


def _read_arrays(
    described: list[tuple[str, TypeName, list[int]]], data: bytes
) -> dict[str, Records]:
    arrays = {}
    start = 0
    for name, kind, shape in described:
        dtype = np.dtype(list(kind.items()) if isinstance(kind, dict) else kind)
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), start).reshape(shape)
        start += arrays[name].nbytes
    if start != len(data):
        raise ValueError(f"its arrays have {start} bytes, not {len(data)}")
    return arrays
