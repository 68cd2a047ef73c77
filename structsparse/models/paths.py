"""A path of fits on one sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from ..solvers.path import PathEnd, Stop, fit_at, walk
from ..solvers.problem import make_solver
from ..solvers.records import Certificate, Solution, Solver
from .bases import Basis
from .sample import Sample
from .terms import Terms

if TYPE_CHECKING:
    from .base import SparseModel

SEPARATION = (
    "the data are separated: the likelihood rises for ever along terms that the penalty leaves unshrunk, "
    "so no finite minimiser exists"
)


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


Misses = tuple[tuple[float, float], ...]


def misses(stops: list[Stop]) -> Misses:
    """(alpha, kkt) of each fit that is not certified."""
    fits = (stop.reported for stop in stops)
    return tuple((fit.alpha, fit.certificate.kkt) for fit in fits if not fit.certificate.converged)


class Run:
    """A model's path on a sample, which can be continued."""

    def __init__(
        self, model: "SparseModel", sample: Sample, n_fits: int, start: Solution | None = None
    ) -> None:
        self.model, self.sample, self.settings = model, sample, model._settings()
        self.stops: list[Stop] = []
        self.end: str | None = None
        self.last, self._n_fits = start, n_fits

    @cached_property
    def basis(self) -> Basis:
        return self.model._basis(self.sample)

    @cached_property
    def solver(self) -> Solver:
        settings = self.settings
        solver = make_solver(
            self.basis.problem, settings.conic, settings.tol, settings.max_iter, self._n_fits
        )
        if solver.null.unbounded:
            raise ValueError(f"With the unpenalised terms alone, {SEPARATION}. Give them a positive weight.")
        return solver

    @property
    def alphas(self) -> Floats:
        return np.array([stop.penalised.alpha for stop in self.stops])

    def release(self) -> None:
        """Free a large design while the folds run. It is rebuilt on demand."""
        if "basis" in vars(self) and self.basis.problem.design.rows.nbytes > 100e6:
            del self.basis, self.solver

    def grid(self) -> Floats:
        """The given alphas, or else log-spaced ones from alpha_max down."""
        alphas, ratio, design = self.model.alphas, self.model.alpha_min_ratio, self.basis.problem.design
        if not isinstance(alphas, Integral):
            return np.sort(np.asarray(alphas, dtype=float))[::-1]
        if ratio is None:
            ratio = self.model._wide_ratio if len(self.sample.rows) <= design.n_columns else 1e-4
        return (self.solver.alpha_max or 1.0) * np.geomspace(1, ratio, int(alphas))

    def advance(self, alphas: Floats, after_each: Callable[[Stop], str | None] | None = None) -> None:
        """Add these alphas. `after_each` may return a reason to end."""
        try:
            for stop in walk(self.basis.problem, self.solver, alphas, self.settings, self.last):
                self.stops.append(stop)
                self.last = stop.penalised
                if after_each and (reason := after_each(stop)):
                    raise PathEnd(reason)
        except PathEnd as end:
            self.end = str(end)

    def exact(self, alpha: float, start: Solution | None = None) -> Stop:
        """The fit that an estimator keeps, for which the solver aims far below tol."""
        return fit_at(self.basis.problem, self.solver, alpha, self.settings, start, tight=True)

    def record(self) -> Path:
        if not self.stops:
            raise ValueError(
                f"Even at the largest alpha, {SEPARATION}. Use larger alphas or a convex penalty."
            )
        solutions = [stop.reported for stop in self.stops]
        return Path(
            alphas=self.alphas,
            **self.basis.stacked([solution.point for solution in solutions])._asdict(),
            certificates=[solution.certificate for solution in solutions],
            n_selected=np.array([len(solution.point.terms) for solution in solutions]),
            end=self.end or "last alpha",
            terms=self.sample.terms,
        )
