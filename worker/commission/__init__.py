"""Commission-KNN: a few members stand for all labelled rows, and the nearest one decides."""

from worker.commission.estimator import CommissionKNN
from worker.commission.members import Commission

__all__ = ["Commission", "CommissionKNN"]
