"""Judging one fit."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..models.base import SparseModel
from ..models.paths import SEPARATION, Run
from ..solvers.conic import ConicProgram, ConicSolver
from ..solvers.lla import ORIGIN, lla
from ..solvers.problem import Problem, has_fast_solver, make_solver
from ..solvers.records import Point, Solver, TooLargeError
from .answers import foreign_point
from .curvature import local_shape
from .reference import Distance, conic_program, distance, orphans
from .report import Report

_TOL, _MAX_ITER = 1e-7, 100_000  # the reference's own, whatever the model was given


def verify(
    model: SparseModel,
    X: Any,
    y: Any,
    *,
    coef: Any = None,
    intercept: float | None = None,
    interaction_coef: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    tolerance: float | None = None,
) -> Report:
    """Solve the model's problem again with the conic solver, and compare.

    Pass the data, weights and offset of the fit. With `coef` (and `interaction_coef`, upper-triangular or
    in the order 12, 13, ...), in the data's units, that answer is judged in place of the model's own.

    Fitted values and stationarity must be within `tolerance`, and the objective within a hundredth of it.
    It defaults to 1e-6 for the model's own fit, and 1e-4 for another program's.
    """
    if not isinstance(model, SparseModel):
        raise ValueError(f"verify takes a structsparse estimator, not a {type(model).__name__}.")
    foreign = coef is not None
    if not foreign and (intercept is not None or interaction_coef is not None):
        raise ValueError("To verify another program's answer, give its coef too.")
    if foreign and model.refit:
        raise ValueError("Another program's answer is judged by the penalised objective: set refit=False.")
    tolerance = (1e-4 if foreign else 1e-6) if tolerance is None else tolerance
    if not (isinstance(tolerance, Real) and 0 < tolerance < 1):
        raise ValueError(f"tolerance must lie between 0 and 1, not {tolerance!r}.")
    if not hasattr(model, "coef_"):
        model = model._unfitted()
        if not foreign or isinstance(model.alpha, str):
            model.fit(X, y, sample_weight, offset)
    for name, given in (("sample_weight", sample_weight), ("offset", offset)):
        if given is None and name in getattr(model, "_fitted_with", ()):
            raise ValueError(f"The model was fitted with {name}. Pass it to verify too.")
    basis = Run(model, model._sample(X, y, sample_weight, offset, getattr(model, "terms_", None)), 1).basis
    problem, alpha = basis.problem, float(getattr(model, "alpha_", model.alpha))
    checker = make_solver(problem, False, _TOL, _MAX_ITER)
    if foreign:
        unit = np.sqrt(2 * checker.null.loss) if basis.loss.quadratic else 1
        point = foreign_point(basis, coef, intercept, interaction_coef, 1e-3 * tolerance * unit)
    else:
        point = basis.point(model._penalised if model.refit else model._coefficients())
    from_convex_start = not foreign and not hasattr(model, "path_")
    trial = _Trial(problem, checker, point, alpha, None if checker.convex else model.lla_steps, tolerance)
    return trial.judge(from_convex_start, basis.point(model._coefficients()) if model.refit else None)


@dataclass
class _Trial:
    problem: Problem
    checker: Solver
    point: Point
    alpha: float
    steps: int | None
    tolerance: float

    def judge(self, from_convex_start: bool, refitted: Point | None) -> Report:
        self._seeks_fixed_point = not self.checker.convex and self.steps is None
        self._kkt, self._apart, self._shape = np.nan, Distance(), 0
        self._scope, self._objective = "no", np.nan
        passed, verdict, reason = self._verdict(from_convex_start, refitted)
        apart, lacking = self._apart, orphans(self.problem, self.point.terms)
        # Two optimal answers with the same fitted values show that the coefficients are not determined.
        unique = not (apart.within(self.tolerance) and apart.coef > 10 * self.tolerance)
        if not unique:
            reason += " The coefficients are not unique: the two answers differ but fit alike."
        if passed and lacking:
            reason += " A product lacks a parent, as it may when the parent's gradient is zero."
        return Report(
            *(
                passed,
                verdict,
                reason,
                self._scope,
                self.tolerance,
                self._objective,
                apart.objective,
                apart.fitted,
            ),
            *((apart.coef, apart.same_support) if unique else (np.nan, None)),
            *(self._kkt, lacking, self._shape > 0 if self._seeks_fixed_point else None),
        )

    def _verdict(self, from_convex_start: bool, refitted: Point | None) -> tuple[bool, str, str]:
        checker, point, alpha, tolerance, design = (
            self.checker,
            self.point,
            self.alpha,
            self.tolerance,
            self.problem.design,
        )
        if not design.are_candidates(point.terms):
            return False, "not optimal", "The answer uses a product that the model excludes."
        anchor = point if self._seeks_fixed_point else ORIGIN
        try:
            program = conic_program(self.problem, checker, point, alpha, self.steps)
        except TooLargeError:
            if not has_fast_solver(self.problem.penalty):
                raise
            program, conic = None, checker
            self._scope = "no: the selected terms alone are past the conic solver's limit"
        else:
            conic = (
                ConicSolver(program, checker, _TOL, _MAX_ITER)
                if has_fast_solver(self.problem.penalty)
                else checker
            )
            self._scope = f"all {design.n_terms:,} terms"
            if len(program.terms) < design.n_terms:
                self._scope = (
                    f"{len(program.terms):,} of {design.n_terms:,} terms (the selected and their nearest "
                    "rivals); the rest were checked by the dual bound"
                )
        if self.steps:
            anchor = lla(conic, alpha, self.steps - 1, _TOL, _MAX_ITER).point
        assessed = checker.assess(point, alpha, anchor)
        self._kkt = assessed.certificate.kkt
        if assessed.unbounded and self._kkt <= tolerance:
            return False, "no minimiser", f"At this alpha {SEPARATION}."
        faults = [f"the stationarity residual is {self._kkt:.1e}"] * (not self._kkt <= tolerance)
        if program:
            reference = conic.solve(alpha, anchor)
            self._apart = apart = distance(program, point, reference.point, alpha, anchor)
            self._objective = program.objective(point, alpha)
            if not faults and not reference.certificate.kkt <= 10 * tolerance:
                return (
                    False,
                    "undecided",
                    f"The conic answer itself has a residual of {reference.certificate.kkt:.1e}.",
                )
            faults += [f"the objective is off by {apart.objective:.1e}"] * (
                not abs(apart.objective) <= tolerance / 100
            )
            faults += [f"fitted values are off by {apart.fitted:.1e}"] * (not apart.fitted <= tolerance)
        if refitted is not None and program and len(point.terms):
            plain = ConicProgram(*self.problem, np.union1d(point.terms, refitted.terms))
            miss = distance(plain, refitted, plain.minimise(0, ORIGIN), 0, ORIGIN).fitted
            faults += [f"the refit is off by {miss:.1e}"] * (
                not (miss <= tolerance and len(plain.terms) == len(point.terms))
            )
        if faults:
            return False, "not optimal", f"{', '.join(faults).capitalize()}."
        witness = "The conic solver" if program else "The certificate alone"
        if checker.convex:
            return True, "optimal", f"{witness} confirms the minimum."
        if self.steps is not None:
            return True, "LLA steps agree", f"{witness} confirms the fit after {self.steps} LLA steps."
        complete = program is not None and len(program.terms) == design.n_terms
        return self._classify(
            program, conic if from_convex_start and complete else checker, from_convex_start, witness
        )

    def _classify(
        self, program: ConicProgram | None, solver: Solver, must_match: bool, witness: str
    ) -> tuple[bool, str, str]:
        """Of a point that is known to be a fixed point."""
        self._shape = local_shape(self.problem, self.checker, self.point, self.alpha)
        if self._shape < 0:
            return (
                False,
                "saddle point",
                "It is stationary, but the objective curves downwards in some direction.",
            )
        confirmed = f"{witness} confirms a fixed point of LLA"
        if self._shape == 0:
            return True, "fixed point", f"{confirmed}, but second order cannot show that it is isolated."
        own = lla(solver, self.alpha, None, _TOL, _MAX_ITER)
        design = self.problem.design
        unit = program.unit if program else np.sqrt(2 * self.checker.null.loss)
        apart = float(np.abs(design.predictor(own.point) - design.predictor(self.point)).max() / (unit or 1))
        if must_match and program and not isinstance(solver, type(self.checker)):
            self._apart = self._apart._replace(fitted=max(self._apart.fitted, apart))
        if apart <= (1 if must_match else 100) * self.tolerance:
            return True, "local minimum", f"{confirmed}, the one that LLA reaches from the convex fit."
        if must_match:
            return (
                False,
                "LLA steps differ",
                f"It is a fixed point, but LLA from the convex fit ends {apart:.1e} away.",
            )
        comparison = ""
        if program and np.isin(own.point.terms, program.terms).all():
            comparison = f", whose objective is {program.objective(own.point, self.alpha):.12g}"
        return (
            True,
            "another local minimum",
            f"{confirmed}. LLA from the convex fit reaches another{comparison}.",
        )
