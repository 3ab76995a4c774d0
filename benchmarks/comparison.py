"""Times `estream compare`, and checks that topics give the results of their files.

python -m benchmarks.comparison DATA [uci] [large] [100k]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.measuring import measure
from tests.broker import running_broker
from tests.site import ESTREAM


def uci(data: Path, scratch: Path) -> None:
    files = sorted(set((data / "uci").glob("*.csv")) - {data / "uci" / "published.csv"})
    print("From files", measure("compare", *files, "--output", scratch / "files", stdout=None))
    with running_broker() as brokers:
        for path in files:
            flags = ["--brokers", brokers, "--topic", path.stem, "--partitions", "3"]
            subprocess.run([*ESTREAM, "produce", path, *flags], check=True, capture_output=True)
        flags = ["--brokers", brokers, "--topic", ",".join(path.stem for path in files)]
        print(
            "From topics", measure("compare", *flags, "--output", scratch / "topics", stdout=None)
        )
    results = {(scratch / name / "results.csv").read_text() for name in ("files", "topics")}
    assert len(results) == 1, "the results differ"
    print("The results are equal.")
    flags = ["--protocol", "paper", "--output", scratch / "paper"]
    print("The paper's protocol", measure("compare", *files, *flags, stdout=None))


def large(data: Path, scratch: Path) -> None:
    for path in sorted((data / "large").iterdir()):
        print(path.name, measure("compare", path, "--output", scratch / path.name, stdout=None))


def hundred_thousand(_: Path, scratch: Path) -> None:
    shape = {"n_informative": 10, "n_classes": 5, "n_clusters_per_class": 3}
    table = np.column_stack(make_classification(100_000, 20, **shape, random_state=0))
    header = ",".join([*(f"x{at}" for at in range(20)), "label"])
    np.savetxt(scratch / "100k.csv", table, "%g", ",", header=header, comments="")
    print(
        "100,000 rows",
        measure("compare", scratch / "100k.csv", "--output", scratch / "100k", stdout=None),
    )


if __name__ == "__main__":
    parts = {"uci": uci, "large": large, "100k": hundred_thousand}
    output = Path(tempfile.mkdtemp(prefix="comparison-"))
    print(f"The reports go to {output}")
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]), output)
