"""Real streams through `estream run`, on a real broker."""

import numpy as np
import pandas as pd

from tests.expected import assert_as_a_model_per_key_gives
from tests.site import point


def test_six_servers_with_a_model_each_equal_the_model_alone(shared_data, site):
    paths = sorted(shared_data.glob("real/incidents/asd__*.csv.gz"))
    assert len(paths) == 6
    tables = [pd.read_csv(path).assign(server=path.name.split(".")[0]) for path in paths]
    table = pd.concat(tables).sort_index(kind="stable")  # the servers take turns
    keys = table.pop("server").tolist()
    points = table.drop(columns=["timestamp", "label"], errors="ignore").to_numpy(np.float64)
    site.create()
    site.send(list(map(point, points.tolist())), keys=keys)
    site.run("--set", "scope.per=key")
    assert_as_a_model_per_key_gives(site.tail("assignments"), site.tail("events"), keys, points)
