"""The record of a path that users get."""

from dataclasses import dataclass

from scipy import sparse

from ..arrays import Floats, Ints
from ..solvers.records import Certificate
from .terms import Terms


@dataclass(frozen=True, eq=False)
class Path:
    """One entry, or row, per alpha."""

    alphas: Floats  # decreasing
    coefs: Floats
    intercepts: Floats
    certificates: list[Certificate]
    interaction_coefs: list[sparse.csr_array] | None
    center: Floats | None
    n_selected: Ints
    end: str  # "last alpha", "max_terms", "saturation", "validation error rose", "separation" or "size limit"
    terms: Terms  # as an estimator's `terms_`: `terms.column_names` names the columns of `coefs`
    criterion: str | None = None  # what `errors` holds, if alpha was chosen on this path
    errors: Floats | None = None  # lower is better
    standard_errors: Floats | None = None
