"""Seeded studies that return data frames. Each runs as `python -m structsparse.simulations NAME`."""

from collections.abc import Callable

import pandas as pd

from .bardet import bardet_inclusion, bardet_outliers, table2
from .choosing import diabetes_comparison, penalty_comparison
from .eigenvalues import covariance_spectrum, restricted_eigenvalue_growth, restricted_eigenvalue_when_wide
from .generators import GroupedData, autoregressive, experiment_1, experiment_2, hierarchical_truth
from .guo_simulations import fixed_dimension, table1
from .noise import noise_level
from .oracle import oracle_probability
from .rate import error_rate
from .replication import averages, grid, replicate

STUDIES: dict[str, Callable[..., pd.DataFrame]] = {
    "rate": error_rate,
    "spectrum": covariance_spectrum,
    "noise": noise_level,
    "restricted-eigenvalue": restricted_eigenvalue_growth,
    "wide-eigenvalue": restricted_eigenvalue_when_wide,
    "oracle": oracle_probability,
    "fixed-dimension": fixed_dimension,
    "table1": table1,
    "table2": table2,
    "bardet-inclusion": bardet_inclusion,
    "bardet-outliers": bardet_outliers,
    "choosing": penalty_comparison,
    "diabetes": diabetes_comparison,
}

__all__ = [
    "STUDIES",
    "GroupedData",
    "autoregressive",
    "averages",
    "bardet_inclusion",
    "bardet_outliers",
    "covariance_spectrum",
    "diabetes_comparison",
    "error_rate",
    "experiment_1",
    "experiment_2",
    "fixed_dimension",
    "grid",
    "hierarchical_truth",
    "noise_level",
    "oracle_probability",
    "penalty_comparison",
    "replicate",
    "restricted_eigenvalue_growth",
    "restricted_eigenvalue_when_wide",
    "table1",
    "table2",
]
