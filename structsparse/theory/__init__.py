"""The claims of Zhao & Leng (2016) and Guo et al. (2015), as functions that test them."""

from .a3 import A3Counterexample, a3_counterexamples
from .bound import BoundCheck, check_error_bound, cone_width, error_bound
from .eigenvalues import EigenvalueBounds, compatibility_constant, restricted_eigenvalue
from .hierarchy import HierarchyCounterexample, hierarchy_counterexample
from .noise import NoiseBound, noise_bound
from .oracle import OracleConditions, oracle_conditions, oracle_estimator
from .products import gaussian_covariance, orphans, with_products
from .wide import restricted_eigenvalue_floor

__all__ = [
    "A3Counterexample",
    "BoundCheck",
    "EigenvalueBounds",
    "HierarchyCounterexample",
    "NoiseBound",
    "OracleConditions",
    "a3_counterexamples",
    "check_error_bound",
    "compatibility_constant",
    "cone_width",
    "error_bound",
    "gaussian_covariance",
    "hierarchy_counterexample",
    "noise_bound",
    "oracle_conditions",
    "oracle_estimator",
    "orphans",
    "restricted_eigenvalue",
    "restricted_eigenvalue_floor",
    "with_products",
]
