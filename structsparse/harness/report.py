"""The outcome of a verification."""

from dataclasses import dataclass, field
from textwrap import fill
from typing import Any, NamedTuple

import pandas as pd
from scipy import sparse

from ..arrays import Floats
from ..models.display import facts, panel, rows

_WORST_SHOWN = 3


class Reference(NamedTuple):
    """The conic solver's answer, named as an estimator's."""

    coef_: Floats
    intercept_: float
    interaction_coef_: sparse.csr_array | None


@dataclass(frozen=True)
class Report:
    """Differences are from the conic solver's answer, and NaN where there is none to compare with."""

    passed: bool  # also the report's truth value
    verdict: str
    """If passed: "optimal", "LLA steps agree", "local minimum", "another local minimum" or "fixed point".
    If not: "not optimal", "LLA steps differ", "saddle point", "no minimiser" or "undecided".
    """
    reason: str  # the verdict's grounds, in a sentence
    alpha: float  # at which the answer was judged
    conventions: str  # the loss, penalty, scaling, weights and intercept that state the problem
    independent: str  # what was recomputed without the fast solver, and what was taken over
    scope: str  # which terms the conic solver saw
    tolerance: float  # the limit for `kkt` and `fitted_gap`; a hundredth of it for `objective_gap`
    objective: float  # at the answer that was judged
    objective_gap: float  # relative; positive when the conic answer is better
    fitted_gap: float  # the largest difference in the linear predictor, over sd(y) for least squares
    coef_gap: float  # the largest difference in a standardised term, in the same unit; NaN if not unique
    same_support: bool | None  # but for terms below 1e-8 of that unit; None if the solution is not unique
    unresolved_terms: int  # how many such terms only one of the answers selects
    kkt: float  # the largest stationarity residual, divided by alpha_max
    hierarchy_violations: int  # selected products that lack the parents that the penalty declares
    strict_local_minimum: bool | None  # None for a convex problem
    reference: Reference | None = field(compare=False)  # None if nothing was solved again
    terms: pd.DataFrame = field(compare=False)
    """Each term, its stationarity residual, and its size here and in the reference, in the unit of
    `fitted_gap`. The furthest from optimal come first; very many that a bound clears are left out.
    """
    optimal_for: dict[str, Any] | None = None  # for a failed answer, changed options under which it passes

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        body = (
            fill(text, 110, initial_indent=f"  {name:<21} ", subsequent_indent=" " * 24)
            for name, text in self._facts().items()
        )
        return "\n".join([self._headline(), *body])

    def _repr_html_(self) -> str:
        return panel(self._headline(), facts(self._facts()))

    def _headline(self) -> str:
        return f"{'PASSED' if self.passed else 'FAILED'}: {self.verdict}. {self.reason}"

    def _facts(self) -> dict[str, str]:
        def answer(flag: bool | None) -> str:
            return {True: "yes", False: "no", None: "not compared"}[flag]

        def figure(value: float, limit: float | None = None) -> str:
            if value != value:
                return "not compared"
            return f"{value:.1e}" + (f"  (limit {limit:.0e})" if limit else "")

        unresolved = f", but for {self.unresolved_terms} below both solvers' resolution" * bool(
            self.same_support and self.unresolved_terms
        )
        lines = {
            "alpha": repr(self.alpha),
            "conventions": self.conventions,
            "checked independently": self.independent,
            "re-solved": self.scope,
            "objective": f"{self.objective:.12g}",
            "objective gap": figure(self.objective_gap, self.tolerance / 100),
            "fitted values": figure(self.fitted_gap, self.tolerance),
            "coefficients": figure(self.coef_gap),
            "same support": answer(self.same_support) + unresolved,
            "stationarity": figure(self.kkt, self.tolerance),
            "hierarchy violations": str(self.hierarchy_violations),
        }
        if self.strict_local_minimum is not None:
            lines["strict local minimum"] = answer(self.strict_local_minimum)
        if not self.passed and len(self.terms):
            worst = self.terms.head(_WORST_SHOWN).itertuples(index=False)
            lines["worst terms"] = "; ".join(
                f"{term} (residual {residual:.1e}, size {size:.3g} for {right:.3g})"
                for term, residual, size, right in worst
            )
        if self.optimal_for:
            lines["optimal for"] = ", ".join(f"{name}={value!r}" for name, value in self.optimal_for.items())
            if self.alpha and "alpha" in self.optimal_for:
                lines["optimal for"] += f" (alpha times {self.optimal_for['alpha'] / self.alpha:.6g})"
        return lines


@dataclass(frozen=True)
class PathReport:
    """A `Report` for each alpha."""

    reports: list[Report]

    @property
    def passed(self) -> bool:
        """Whether every report passed."""
        return all(self.reports)

    @property
    def table(self) -> pd.DataFrame:
        """The verdict and the main figures at each alpha."""
        names = "alpha", "passed", "verdict", "kkt", "objective_gap", "fitted_gap", "same_support"
        return pd.DataFrame({name: [getattr(report, name) for report in self.reports] for name in names})

    def __bool__(self) -> bool:
        return self.passed

    def __len__(self) -> int:
        return len(self.reports)

    def __getitem__(self, position: int) -> Report:
        return self.reports[position]

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *map(repr, self._telling_failure())])

    def _repr_html_(self) -> str:
        failure = (report._repr_html_() for report in self._telling_failure())
        return panel(self._headline(), *failure, rows(self.table))

    def _headline(self) -> str:
        if self.passed:
            return f"PASSED at all {len(self)} alphas."
        return (
            f"FAILED at {sum(not report for report in self.reports)} of {len(self)} alphas, such as this one."
        )

    def _telling_failure(self) -> list[Report]:
        """The first that has a diagnosis, or else the first. Empty if all passed."""
        failed = [report for report in self.reports if not report]
        return ([report for report in failed if report.optimal_for] or failed)[:1]
