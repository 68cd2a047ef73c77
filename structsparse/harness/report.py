"""The outcome of a verification."""

from dataclasses import dataclass
from textwrap import fill


@dataclass(frozen=True)
class Report:
    """Differences are from the conic solver's answer, and NaN where there is none to compare with."""

    passed: bool
    # "optimal", "LLA steps agree", "local minimum", "another local minimum", "fixed point";
    # or, if not passed, "not optimal", "LLA steps differ", "saddle point", "no minimiser", "undecided"
    verdict: str
    reason: str
    alpha: float
    conventions: (
        str  # the loss, the penalty, the scaling, the weights and the intercept that state the problem
    )
    independent: str  # what was recomputed without the fast solver, and what was taken over
    scope: str  # which terms the conic solver saw
    tolerance: float
    objective: float
    objective_gap: float  # relative; positive when the conic answer is better
    fitted_gap: float  # the largest difference in the linear predictor, over sd(y) for least squares
    coef_gap: float  # the largest difference in a standardised term, in the same unit; NaN if not unique
    same_support: bool | None  # but for terms below 1e-8 of that unit; None if the solution is not unique
    unresolved_terms: int  # how many such terms only one of the answers selects
    kkt: float
    hierarchy_violations: int  # selected products that lack the parents that the penalty declares
    strict_local_minimum: bool | None  # None for a convex problem

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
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
        head = f"{'PASSED' if self.passed else 'FAILED'}: {self.verdict}. {self.reason}"
        body = (
            fill(text, 110, initial_indent=f"  {name:<21} ", subsequent_indent=" " * 24)
            for name, text in lines.items()
        )
        return "\n".join([head, *body])
