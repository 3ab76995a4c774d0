"""Prints how true the clusters and events are, for both sets of rules and their peers."""

import argparse
import logging
from pathlib import Path

from benchmarks.quality import labelled, real, synthetic
from benchmarks.quality.contenders import CONTENDERS, OWN

TABLES = {
    "real": real.real_tables,
    "intervals": synthetic.intervals_table,
    "evolving": synthetic.evolving_tables,
    "still": synthetic.still_table,
    "cold-start": synthetic.cold_start_table,
    "data": labelled.data_table,
}

parser = argparse.ArgumentParser("python -m benchmarks.quality", description=__doc__)
parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
parser.add_argument(
    "--contenders",
    nargs="+",
    choices=CONTENDERS,
    default=[name for name in CONTENDERS if name != "clustream"],
    help="by default all but clustream, which is slower than the rest together",
)
parser.add_argument(
    "--no-peers",
    action="store_const",
    dest="contenders",
    const=OWN,
    help="short for --contenders " + " ".join(OWN),
)
parser.add_argument("--real", type=Path, metavar="DIR", help="with the folders states and mixed")
parser.add_argument("--data", type=Path, metavar="DIR", help="labelled .csv or .csv.gz streams")
parser.add_argument("--rows", type=int, help="the most to read from each file; 2000 or more")
parser.add_argument(
    "--first-seed", type=int, default=synthetic.FIRST_SEED, help="tune on lower ones"
)
parser.add_argument("--seeds", type=int, help="how many, in place of each table's own number")
parser.add_argument("--records", type=int, default=1_000_000, help="of each still stream")
given = parser.parse_args()
logging.disable(logging.WARNING)  # hundreds of models would each give advice
for table in given.tables:
    TABLES[table](given)
