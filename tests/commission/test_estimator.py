import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from tests.commission.sets import rings
from worker.commission import Commission, CommissionKNN
from worker.commission.methods import METHODS
from worker.errors import FixInputError, FixSettingsError


@pytest.mark.parametrize("method", METHODS)
def test_scikit_learns_checks_pass(method):
    results = check_estimator(CommissionKNN(method), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_an_unknown_method_is_refused():
    with pytest.raises(FixSettingsError, match="no method 'dbscan'; use kmeans"):
        CommissionKNN("dbscan").fit(*rings(30))


@pytest.fixture(scope="module")
def model():
    points, labels = rings(90)
    return CommissionKNN().fit(points, np.array(["in", "mid", "öut"], object)[labels])


def test_a_saved_commission_predicts_the_same(model, tmp_path):
    model.commission_.save(tmp_path / "saved")
    queries = rings(200, seed=1)[0]
    loaded = Commission.load(tmp_path / "saved")
    assert loaded.predict(queries).tolist() == model.predict(queries).tolist()
    assert set(loaded.predict(queries)) == {"in", "mid", "öut"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1, 2]], "need 4 features, not 2"),
        ([1, 2, 3, 4], "shape"),
        ([[1, 2, np.nan, 4]], "row 0, feature 2 is nan"),
        ([[1, 2, "x", 4]], "numbers"),
    ],
)
def test_bad_rows_are_refused(model, rows, cause):
    with pytest.raises(FixInputError, match=cause):
        model.commission_.predict(rows)


def test_a_data_frame_is_read_by_name(tmp_path):
    points, labels = rings(90)
    frame = pd.DataFrame(points, columns=list("abcd"))
    model = CommissionKNN("birch").fit(frame, labels)
    model.commission_.save(tmp_path / "saved")
    loaded = Commission.load(tmp_path / "saved")
    assert loaded.predict(frame[list("dcba")]).tolist() == model.predict(frame).tolist()
    with pytest.raises(FixInputError, match="no column 'b'"):
        loaded.predict(frame.rename(columns={"b": "B"}))


def test_damaged_pickled_and_newer_files_are_refused(model, tmp_path):
    path = tmp_path / "saved.npz"
    model.commission_.save(path)
    whole = path.read_bytes()
    for damaged in (b"", b"label,x\n", whole[:-30], whole[:300] + b"\xff" * 40 + whole[340:]):
        path.write_bytes(damaged)
        with pytest.raises(FixInputError, match="damaged"):
            Commission.load(path)
    np.savez(path, version=1, **vars(model.commission_))  # its labels are objects
    with pytest.raises(FixInputError, match="not a saved commission"):
        Commission.load(path)
    np.savez(path, version=2)
    with pytest.raises(FixInputError, match="format 2; it needs a newer"):
        Commission.load(path)
