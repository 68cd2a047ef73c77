"""Seeded studies that return data frames. Each runs as `python -m structsparse.simulations NAME`."""

from collections.abc import Callable

import pandas as pd

from .bardet import bardet_outliers, table2
from .choosing import diabetes_comparison, penalty_comparison
from .eigenvalues import covariance_spectrum, restricted_eigenvalue_growth
from .generators import GroupedData, autoregressive, experiment_1, experiment_2, hierarchical_truth
from .guo_simulations import fixed_dimension, table1
from .oracle import oracle_probability
from .rate import error_rate
from .replication import averages, grid, replicate

STUDIES: dict[str, Callable[..., pd.DataFrame]] = {
    "rate": error_rate,
    "spectrum": covariance_spectrum,
    "restricted-eigenvalue": restricted_eigenvalue_growth,
    "oracle": oracle_probability,
    "fixed-dimension": fixed_dimension,
    "table1": table1,
    "table2": table2,
    "bardet-outliers": bardet_outliers,
    "choosing": penalty_comparison,
    "diabetes": diabetes_comparison,
}

__all__ = [
    "STUDIES",
    "GroupedData",
    "autoregressive",
    "averages",
    "bardet_outliers",
    "covariance_spectrum",
    "diabetes_comparison",
    "error_rate",
    "experiment_1",
    "experiment_2",
    "fixed_dimension",
    "grid",
    "hierarchical_truth",
    "oracle_probability",
    "penalty_comparison",
    "replicate",
    "restricted_eigenvalue_growth",
    "table1",
    "table2",
]
