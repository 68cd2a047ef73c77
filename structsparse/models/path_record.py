"""The record of a path that users get."""

from dataclasses import dataclass

import pandas as pd
from scipy import sparse

from ..arrays import Floats, Ints
from ..solvers.records import Certificate
from .display import panel, rows
from .terms import Terms


@dataclass(frozen=True, eq=False)
class Path:
    """One entry, or row, per alpha."""

    alphas: Floats  # decreasing
    coefs: Floats  # each like an estimator's `coef_`
    intercepts: Floats  # like `intercept_`
    certificates: list[Certificate]  # like `certificate_`
    interaction_coefs: list[sparse.csr_array] | None  # like `interaction_coef_`; None for a group model
    center: Floats | None  # as `center_`
    n_selected: Ints  # how many terms are selected
    end: str  # "last alpha", "max_terms", "saturation", "validation error rose", "separation" or "size limit"
    terms: Terms  # as an estimator's `terms_`: `terms.column_names` names the columns of `coefs`
    criterion: str | None = None  # what `errors` holds, if alpha was chosen on this path
    errors: Floats | None = None  # lower is better
    standard_errors: Floats | None = None  # of cross-validated errors

    @property
    def table(self) -> pd.DataFrame:
        """For each alpha, the number of terms, the certificate, and the criterion if there is one."""
        table = pd.DataFrame({"alpha": self.alphas, "terms": self.n_selected})
        table = table.join(pd.DataFrame(self.certificates))
        scores = {"error": self.errors, "standard_error": self.standard_errors}
        return table.assign(**{name: values for name, values in scores.items() if values is not None})

    def __repr__(self) -> str:
        table = self.table
        alphas, terms = table["alpha"], table["terms"]
        certified = table["converged"].sum()
        lines = [
            f"Path of {len(table)} alphas from {alphas.max():.4g} to {alphas.min():.4g}. End: {self.end}.",
            f"{terms.min()} to {terms.max()} terms; {certified} of {len(table)} fits are certified.",
        ]
        if self.errors is not None:
            best = table.sort_values("error", kind="stable").iloc[0]
            lines.append(
                f"Least error ({self.criterion}): {best['error']:.4g}, at alpha {best['alpha']:.4g}."
            )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return panel(repr(self), rows(self.table))
