"""Judging one point of one problem."""

from typing import NamedTuple

import numpy as np

from ..models.paths import SEPARATION
from ..solvers.conic import ConicProgram, ConicSolver, minimise
from ..solvers.lla import ORIGIN, lla
from ..solvers.problem import Problem, has_fast_solver
from ..solvers.records import Point, Solver, TooLargeError
from .curvature import local_shape
from .reference import Distance, conic_program, distance, orphans
from .report import Report

TOL, MAX_ITER = 1e-7, 100_000  # the reference's own, whatever the model was given


class Verdict(NamedTuple):
    passed: bool
    name: str
    reason: str


NO_MINIMISER = Verdict(False, "no minimiser", f"At this alpha {SEPARATION}.")


class Trial:
    """`checker` computes certificates. `steps` is the number of LLA steps, or None."""

    def __init__(
        self,
        problem: Problem,
        checker: Solver,
        point: Point,
        alpha: float,
        steps: int | None,
        tolerance: float,
    ) -> None:
        self.problem, self.checker, self.point = problem, checker, point
        self.alpha, self.steps, self.tolerance = alpha, steps, tolerance
        self._seeks_fixed_point = not checker.convex and steps is None
        self._program: ConicProgram | None = None
        self._solver = checker  # the conic solver, once there is a program
        self._scope, self._apart = "nothing", Distance()
        self._objective = self._kkt = np.nan
        self._shape = 0  # as `local_shape` gives it

    def report(self, verdict: Verdict) -> Report:
        apart, reason, lacking = self._apart, verdict.reason, orphans(self.problem, self.point.terms)
        # Two optimal answers with the same fitted values show that the coefficients are not determined.
        unique = not (apart.within(self.tolerance) and apart.coef > 10 * self.tolerance)
        if not unique:
            reason += " The coefficients are not unique: the two answers differ but fit alike."
        if verdict.passed and lacking:
            reason += " A product lacks a parent, as it may when the parent's gradient is zero."
        return Report(
            passed=verdict.passed,
            verdict=verdict.name,
            reason=reason,
            scope=self._scope,
            tolerance=self.tolerance,
            objective=self._objective,
            objective_gap=apart.objective,
            fitted_gap=apart.fitted,
            coef_gap=apart.coef if unique else np.nan,
            same_support=apart.same_support if unique else None,
            kkt=self._kkt,
            hierarchy_violations=lacking,
            strict_local_minimum=self._shape > 0 if self._seeks_fixed_point else None,
        )

    def judge(self, from_convex_start: bool, refitted: Point | None) -> Verdict:
        """`from_convex_start` demands the very fixed point that LLA reaches from the convex fit."""
        point, alpha, tolerance = self.point, self.alpha, self.tolerance
        if not self.problem.design.are_candidates(point.terms):
            return Verdict(False, "not optimal", "The answer uses a product that the model excludes.")
        self._build_reference()
        anchor = point if self._seeks_fixed_point else ORIGIN
        if self.steps:
            anchor = lla(self._solver, alpha, self.steps - 1, TOL, MAX_ITER).point
        assessed = self.checker.assess(point, alpha, anchor)
        self._kkt = assessed.certificate.kkt
        if assessed.unbounded and self._kkt <= tolerance:
            return NO_MINIMISER
        figures = {"the stationarity residual is": (self._kkt, tolerance)}
        if self._program:
            reference = self._solver.solve(alpha, anchor)
            self._apart = distance(self._program, point, reference.point, alpha, anchor)
            self._objective = self._program.objective(point, alpha)
            if self._kkt <= tolerance and not (residual := reference.certificate.kkt) <= 10 * tolerance:
                return Verdict(
                    False, "undecided", f"The conic answer itself has a residual of {residual:.1e}."
                )
            figures["the objective is off by"] = self._apart.objective, tolerance / 100
            figures["fitted values are off by"] = self._apart.fitted, tolerance
            if refitted is not None and len(point.terms):
                figures["the refit is off by"] = self._refit_distance(refitted), tolerance
        faults = [
            f"{text} {value:.1e}" for text, (value, limit) in figures.items() if not abs(value) <= limit
        ]
        if faults:
            return Verdict(False, "not optimal", f"{', '.join(faults).capitalize()}.")
        witness = "The conic solver" if self._program else "The certificate alone"
        if self.checker.convex:
            return Verdict(True, "optimal", f"{witness} confirms the minimum.")
        if self.steps is not None:
            return Verdict(
                True, "LLA steps agree", f"{witness} confirms the fit after {self.steps} LLA steps."
            )
        return self._classify(from_convex_start, f"{witness} confirms a fixed point of LLA")

    def _build_reference(self) -> None:
        n_terms = self.problem.design.n_terms
        try:
            self._program = conic_program(self.problem, self.checker, self.point, self.alpha, self.steps)
        except TooLargeError:
            self._scope = "nothing: the selected terms alone are past the conic solver's limit"
            return
        if has_fast_solver(self.problem.penalty):
            self._solver = ConicSolver(self._program, self.checker, TOL, MAX_ITER)
        self._scope = f"all {n_terms:,} terms"
        if len(self._program.terms) < n_terms:
            self._scope = (
                f"{len(self._program.terms):,} of {n_terms:,} terms (the selected and their nearest rivals); "
                "the rest were checked by the dual bound"
            )

    def _refit_distance(self, refitted: Point) -> float:
        if not np.isin(refitted.terms, self.point.terms).all():
            return np.inf
        plain = ConicProgram(*self.problem, self.point.terms)
        return distance(plain, refitted, minimise(plain, 0, ORIGIN), 0, ORIGIN).fitted

    def _classify(self, from_convex_start: bool, confirmed: str) -> Verdict:
        """Of a point that is known to be a fixed point."""
        program, design = self._program, self.problem.design
        self._shape = local_shape(self.problem, self.checker, self.point, self.alpha)
        if self._shape < 0:
            return Verdict(
                False, "saddle point", "It is stationary, but the objective curves downwards from it."
            )
        if self._shape == 0:
            return Verdict(
                True, "fixed point", f"{confirmed}, but second order cannot show that it is isolated."
            )
        # The model's own steps are retraced by the conic solver. For the mere name of a verdict, speed wins.
        retraced = from_convex_start and program is not None and len(program.terms) == design.n_terms
        usual = lla(self._solver if retraced else self.checker, self.alpha, None, TOL, MAX_ITER).point
        unit = program.unit if program else np.sqrt(2 * self.checker.null.loss)
        apart = float(np.abs(design.predictor(usual) - design.predictor(self.point)).max() / (unit or 1))
        if retraced:
            self._apart = self._apart._replace(fitted=max(self._apart.fitted, apart))
        if apart <= (1 if from_convex_start else 100) * self.tolerance:
            return Verdict(
                True, "local minimum", f"{confirmed}, the one that LLA reaches from the convex fit."
            )
        if from_convex_start:
            reason = f"It is a fixed point, but LLA from the convex fit ends {apart:.1e} away."
            return Verdict(False, "LLA steps differ", reason)
        other = "another"
        if program and np.isin(usual.terms, program.terms).all():
            other += f", whose objective is {program.objective(usual, self.alpha):.12g}"
        return Verdict(
            True, "another local minimum", f"{confirmed}. LLA from the convex fit reaches {other}."
        )
