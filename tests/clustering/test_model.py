import copy

import numpy as np
import pytest

from tests.streams import restless
from worker import EStream


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[1, 2], [3, np.nan]], "row 1, feature 1 is nan"),
        ([[np.inf, 2]], "row 0, feature 0 is inf"),
        ([[1, 2, 3]], "has 2 features, not 3"),
        ([1, 2], r"shape \(n, features\)"),
        ([[1, 2], [3]], "rows of numbers"),
        ([["a", "b"]], "rows of numbers"),
        (np.zeros((1, 5000)), "1 to 4096 features"),
    ],
)
def test_bad_points_are_refused_and_leave_the_model_alone(points, message):
    model = EStream()
    model.process(restless(0, 500))
    saved = model.to_bytes()
    with pytest.raises(ValueError, match=message):
        model.process(points)
    assert model.to_bytes() == saved


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rules": "mine"}, "rules must be"),
        ({"maximum_clusters": 5}, "try maximum_cluster"),
        ({"maximum_cluster": 2.5}, "whole number"),
        ({"maximum_cluster": 10**6}, "1 to 1000"),
        ({"half_life": "ten"}, "or a time such as"),
        ({"half_life": 3}, "at least 20 records"),
        ({"decay_rate": 1}, "adaptive rules have no"),
        ({"rules": "paper", "radius_factor": float("nan")}, "positive number"),
        ({"rules": "paper", "decay_rate": 1000}, "must not exceed"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        EStream(**parameters)


def test_any_array_layout_gives_the_same_labels():
    points = np.round(restless(0, 1000) * 100)
    frozen = points.copy()
    frozen.flags.writeable = False
    wanted = EStream().process(points).labels.tolist()
    for form in (points.tolist(), np.asfortranarray(points), points.astype(">i4"), frozen):
        assert EStream().process(form).labels.tolist() == wanted


def test_an_empty_model_has_no_clusters_and_no_width():
    model = EStream.from_bytes(EStream().to_bytes())
    assert len(model.process([]).labels) == 0
    assert model.predict([[1, 2, 3]]).tolist() == [-1]
    assert (model.clusters, model.dimensions) == ([], None)
    assert np.isnan(model.process([[1.0]]).distances[0])


def test_a_copy_goes_its_own_way():
    model, points = EStream(), restless(0)
    model.process(points[:1000])
    saved, twin = model.to_bytes(), copy.deepcopy(model)
    twin.process(points[1000:])
    assert model.to_bytes() == saved
    model.process(points[1000:])
    assert model.to_bytes() == twin.to_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda saved: saved[:-9], "damaged or cut short"),
        (lambda saved: saved[:400] + bytes([saved[400] ^ 1]) + saved[401:], "damaged"),
        (lambda saved: saved[:4] + b"\x63" + saved[5:], "format 99"),
        (lambda saved: b"", "not a saved"),
    ],
)
def test_spoilt_bytes_are_refused(spoil, message):
    model = EStream()
    model.process(restless(0, 500))
    with pytest.raises(ValueError, match=message):
        EStream.from_bytes(spoil(model.to_bytes()))
