"""The claims of Zhao & Leng (2016) and Guo et al. (2015), as functions that test them."""

from .a3 import A3Counterexample, a3_counterexamples
from .bound import BoundCheck, check_error_bound, cone_width, error_bound
from .eigenvalues import EigenvalueBounds, compatibility_constant, restricted_eigenvalue
from .hierarchy import HierarchyCounterexample, hierarchy_counterexample
from .oracle import OracleConditions, oracle_conditions, oracle_estimator
from .products import gaussian_covariance, orphans, with_products

__all__ = [
    "A3Counterexample",
    "BoundCheck",
    "EigenvalueBounds",
    "HierarchyCounterexample",
    "OracleConditions",
    "a3_counterexamples",
    "check_error_bound",
    "compatibility_constant",
    "cone_width",
    "error_bound",
    "gaussian_covariance",
    "hierarchy_counterexample",
    "oracle_conditions",
    "oracle_estimator",
    "orphans",
    "restricted_eigenvalue",
    "with_products",
]
