"""A specification's path on one sample."""

from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..solvers.choice import make_solver
from ..solvers.path import End, Fits, PathState, StopRule
from ..solvers.protocol import Solver
from ..solvers.stretches import Solutions
from .path_record import Path
from .preparation import standardised
from .sample import Sample
from .separation import separated_by
from .spec import Search, Spec
from .standardised import Standardised

# The default lower end of a path, over alpha_max: with more rows than columns, and otherwise.
_TALL_RATIO, _WIDE_RATIO, _WIDE_RATIO_WITH_PRODUCTS = 1e-4, 0.05, 0.01


class Warm(NamedTuple):
    standardised: Standardised
    solver: Solver


class Trace:
    """A path under way. Its design and solver are built when first needed, and again after `suspend`."""

    def __init__(self, spec: Spec, sample: Sample, n_fits: int, state: PathState | None = None) -> None:
        self.spec, self.sample, self.state = spec, sample, state or PathState(spec.settings)
        self._n_fits = n_fits
        self._warm: Warm | None = None

    def warm(self) -> Warm:
        if self._warm is None:
            prepared = standardised(self.spec, self.sample)
            solver = make_solver(prepared.problem, self.spec.settings, self._n_fits)
            if solver.null.separating is not None:
                reason = separated_by(prepared.names(solver.null.separating))
                raise ValueError(f"With the unpenalised terms alone, {reason}. Give them a positive weight.")
            self._warm = Warm(prepared, solver)
        return self._warm

    def suspend(self) -> None:
        """Free the memory of the design and the solver."""
        self._warm = None

    def grid(self, search: Search) -> Floats:
        """The given alphas, or else log-spaced ones from alpha_max down."""
        if not isinstance(search.alphas, Integral):
            return -np.sort(-np.asarray(search.alphas, dtype=float))
        solver = self.warm().solver
        design = solver.problem.design
        wide_ratio = _WIDE_RATIO_WITH_PRODUCTS if design.has_products else _WIDE_RATIO
        wide = design.n_rows * solver.problem.loss.informative_share <= design.n_columns
        ratio = search.alpha_min_ratio or (wide_ratio if wide else _TALL_RATIO)
        return (solver.alpha_max or 1.0) * np.geomspace(1, ratio, int(search.alphas))

    def advance(self, alphas: Floats, rule: StopRule) -> list[Fits]:
        return self.state.advance(self.warm().solver, alphas, rule)

    def separation(self) -> str:
        """Why the path ended, if that is why."""
        assert self.state.separating is not None
        return separated_by(self.warm().standardised.names(self.state.separating))

    def record(self) -> Path:
        if not self.state.stretches:
            raise ValueError(
                f"Even at the largest alpha, {self.separation()}. Use larger alphas or a convex penalty."
            )
        prepared, solutions = self.warm().standardised, Solutions.joined(self.state.reported)
        stack = prepared.coefficients(solutions.points)
        return Path(
            alphas=solutions.alphas.copy(),
            coefs=stack.coefs,
            intercepts=stack.intercepts,
            certificates=solutions.certificates,
            interaction_coefs=None
            if stack.interactions is None
            else [fit.interactions for fit in stack.split()],
            center=stack.center,
            n_selected=prepared.counts(solutions.points),
            end=(self.state.end or End.LAST_ALPHA).value,
            terms=self.sample.terms,
        )
