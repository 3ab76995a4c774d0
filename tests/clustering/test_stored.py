"""Saved models whose checksum is right, but whose content is not."""

import json
import struct
import zlib

import numpy as np
import pytest

from tests.streams import restless
from worker import EStream
from worker.clustering.parameters import make_parameters
from worker.clustering.runner import Runner
from worker.errors import FixInputError

both_rules = pytest.mark.parametrize("rules", ["adaptive", "paper"])


def saved_parts(rules):
    model = EStream(rules)
    model.process(restless(0, 1000, 3))
    data = model.to_bytes()
    end = 16 + struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[16:end]), data[end:-4]


def sealed(document, content, features=3, version=2):
    text = json.dumps(document).encode()
    body = struct.pack("<4sIII", b"ESTM", version, features, len(text)) + text + content
    return body + struct.pack("<I", zlib.crc32(body))


@both_rules
def test_numpy_alone_reads_the_arrays_and_the_description_is_small(rules):
    document, content = saved_parts(rules)
    arrays = {}
    for name, kind, shape in document["arrays"]:
        dtype = np.dtype(list(kind.items()) if isinstance(kind, dict) else kind)
        arrays[name] = np.frombuffer(content, dtype, np.prod(shape)).reshape(shape)
        content = content[arrays[name].nbytes :]
    assert not content
    assert arrays["header"]["seen"] == 1000
    assert 20 + len(json.dumps(document, separators=(",", ":"))) < 1500


def with_array(document, position, value):
    *others, last = document["arrays"]
    return document | {"arrays": [*others, [*last[:position], value, *last[position + 1 :]]]}


SPOILT = {
    "short": lambda document, content: sealed(document, content[:-8]),
    "long": lambda document, content: sealed(document, content + bytes(8)),
    "other width": lambda document, content: sealed(document, content, 50),
    "no width": lambda document, content: sealed(document, content, 0),
    "huge width": lambda document, content: sealed(document, content, 2**31),
    "no description": lambda _, content: sealed([], content),
    "no arrays": lambda document, _: sealed(document | {"arrays": []}, b""),
    "other name": lambda document, content: sealed(with_array(document, 0, "x"), content),
    "objects": lambda document, content: sealed(with_array(document, 1, "O"), content),
    "no type": lambda document, content: sealed(with_array(document, 1, "(,"), content),
    "huge shape": lambda document, content: sealed(with_array(document, 2, [10**30]), content),
    "format 1": lambda document, content: sealed(document["parameters"], content, version=1),
}


@both_rules
@pytest.mark.parametrize("spoil", SPOILT.values(), ids=SPOILT)
def test_a_model_that_contradicts_itself_is_refused(rules, spoil):
    parts = saved_parts(rules)
    assert EStream.from_bytes(sealed(*parts)).records_seen == 1000
    with pytest.raises(FixInputError, match="model"):
        EStream.from_bytes(spoil(*parts))


@both_rules
@pytest.mark.parametrize("rows", [-1, 10**6])
def test_a_count_must_match_its_rows(rules, rows):
    runner = Runner(make_parameters(rules), 3)
    for field in runner.rules.ROWS_IN_USE.values():
        arrays = runner.arrays() | {"header": runner.state.header.copy()}
        arrays["header"][field] = rows
        with pytest.raises(FixInputError, match="does not match"):
            runner.restore(arrays)


@both_rules
def test_what_lies_in_unused_rows_changes_nothing(rules):
    points = restless(0)
    clean = EStream(rules).process(points)
    runner = Runner(make_parameters(rules), 2)
    empty = {name: array.copy() for name, array in runner.arrays().items()}
    labels = np.empty(len(points), np.int64)
    for each in (restless(1), points):
        runner.restore(empty)
        events = runner.process(each, np.zeros(0), labels, np.empty(len(points)))
    assert events == clean.events
    assert labels.tolist() == clean.labels.tolist()
