"""Judging one point of one problem."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import TooLargeError
from ..models.coefficients import Coefficients
from ..models.separation import separated_by
from ..models.standardised import Standardised
from ..solvers.conic import ConicSolver
from ..solvers.conic.checker import Examination
from ..solvers.conic.program import ConicProgram
from ..solvers.lla import fixed_steps
from ..solvers.records import ORIGIN, Point
from .reference import (
    MAX_ITER,
    TOL,
    Distance,
    ReferenceSolver,
    distance,
    end_of_lla,
    fitted_distance,
    reference_solver,
)
from .second_order import Nature, nature

_RIVALS = 50  # the unselected terms that a restricted conic solve gets from the start


class Claim(NamedTuple):
    """What an answer is said to be."""

    point: Point
    alpha: float
    steps: int | None  # of LLA; None for a fixed point
    from_convex_start: bool  # whether it must be the very fixed point that LLA reaches from the convex fit
    refitted: Point | None


class Verdict(NamedTuple):
    passed: bool
    name: str
    reason: str


class Evidence(NamedTuple):
    kkt: float = np.nan
    objective: float = np.nan
    apart: Distance = Distance()
    scope: str = "nothing"
    strict_minimum: bool | None = None
    terms: Ints = ORIGIN.terms
    residuals: Floats = ORIGIN.coef  # of those terms, in the unit of kkt
    reference: Point | None = None


def no_minimiser(separating: list) -> Verdict:
    return Verdict(False, "no minimiser", f"At this alpha {separated_by(separating)}.")


def judge(
    prepared: Standardised, claim: Claim, coefficients: Coefficients, tolerance: float
) -> tuple[Verdict, Evidence]:
    problem, (point, alpha, steps, _, refitted) = prepared.problem, claim
    if not problem.design.has_terms(point.terms):
        return Verdict(False, "not optimal", "The answer uses a product that the model excludes."), Evidence()
    if fault := _outside_the_model(prepared, coefficients, tolerance):
        return Verdict(False, "not optimal", fault), Evidence()
    seeks_fixed_point = not problem.convex and steps is None
    try:
        solver = reference_solver(problem)
        anchor = point if seeks_fixed_point else ORIGIN
        if steps and not problem.convex:
            anchor = fixed_steps(solver, alpha, steps - 1, tight=True).point
        examination = solver.examine(point, alpha, anchor)
    except TooLargeError as error:
        return Verdict(False, "undecided", str(error)), Evidence()
    kkt = examination.worst / solver.kkt_unit
    separating = solver.separating(point, alpha, anchor, examination.eta)
    evidence = Evidence(
        kkt,
        solver.objective(point, alpha),
        strict_minimum=False if seeks_fixed_point else None,
        terms=examination.terms,
        residuals=examination.residuals / solver.kkt_unit,
    )
    if separating is not None and kkt <= tolerance:
        return no_minimiser(prepared.names(separating)), evidence
    figures, witness = {"the stationarity residual is": (kkt, tolerance)}, "The conic solver"
    try:
        solver.include(np.r_[point.terms, examination.nearest_to_entering(point, _RIVALS)])
        reference, residual = solver.minimise(alpha, anchor, examined=kkt <= tolerance)
        apart = distance(solver.program, point, reference, alpha, anchor)
        evidence = evidence._replace(apart=apart, scope=_scope(solver), reference=reference)
        if residual > 10 * tolerance:
            return Verdict(
                False, "undecided", f"The conic answer itself has a residual of {residual:.1e}."
            ), evidence
        figures["the objective is off by"] = apart.objective, tolerance / 100
        if problem.loss.is_smooth:  # any other may have minimisers that fit differently
            figures["fitted values are off by"] = apart.fitted, tolerance
        if refitted is not None and len(point.terms):
            figures["the refit is off by"] = (
                _refit_distance(solver, point, refitted, prepared.partition.columns is not None),
                tolerance,
            )
    except TooLargeError:
        evidence = evidence._replace(
            scope="nothing: the selected terms alone are past the conic solver's limit"
        )
        witness = "The residual alone"
    if faults := [
        f"{text} {value:.1e}" for text, (value, limit) in figures.items() if not abs(value) <= limit
    ]:
        return Verdict(False, "not optimal", f"{', '.join(faults).capitalize()}."), evidence
    if problem.convex:
        return Verdict(True, "optimal", f"{witness} confirms the minimum."), evidence
    if steps is not None:
        return Verdict(
            True, "LLA steps agree", f"{witness} confirms the fit after {steps} LLA steps."
        ), evidence
    confirmed = f"{witness} confirms a fixed point of LLA"
    try:
        verdict = _classify(solver, claim, examination, evidence.objective, tolerance, confirmed)
    except TooLargeError:
        verdict = Verdict(
            True, "fixed point", f"{confirmed}. It is too large for the conic solver to tell more."
        )
    return verdict, evidence._replace(strict_minimum=verdict.name not in ("saddle point", "fixed point"))


def _outside_the_model(prepared: Standardised, coefficients: Coefficients, tolerance: float) -> str | None:
    """A column that the design leaves out would hide its coefficient."""
    partition, coef = prepared.partition, np.abs(np.atleast_2d(coefficients.coef)).max(axis=0)
    columns = np.arange(len(coef)) if partition.columns is None else partition.columns
    barred = np.bincount(columns, ~partition.excluded, len(coef)) == 0
    if (coef[barred] > 1e-3 * tolerance * coef.max()).any():
        return "The answer uses a term of infinite weight."
    return None


def _scope(solver: ReferenceSolver) -> str:
    solved, total = len(solver.program.terms), solver.problem.design.n_terms
    if solved == total:
        return f"all {total:,} terms"
    return (
        f"{solved:,} of {total:,} terms (the selected and their nearest rivals); "
        "the rest were checked by the dual bound"
    )


def _refit_distance(solver: ReferenceSolver, point: Point, refitted: Point, is_latent: bool) -> float:
    """A latent refit may be split between other sets than the penalised fit, so its values alone count."""
    if not (is_latent or np.isin(refitted.terms, point.terms).all()):
        return np.inf
    return fitted_distance(solver.problem, refitted, ConicProgram(solver.problem, point.terms).unpenalised())


def _classify(
    solver: ReferenceSolver,
    claim: Claim,
    examination: Examination,
    objective: float,
    tolerance: float,
    confirmed: str,
) -> Verdict:
    """Which kind of fixed point the claim is, once it is known to be one."""
    point, alpha, problem = claim.point, claim.alpha, solver.problem
    if (
        ConicSolver.accepts(problem)
        and not solver.restricted
        and problem.structure.separable_weights is not None
    ):
        solver = ConicSolver(
            problem, TOL, MAX_ITER, restricted=True
        )  # many steps follow, on few of the terms
        solver.include(point.terms)
    kind = nature(solver, point, alpha, examination)
    if kind is Nature.SADDLE:
        return Verdict(False, "saddle point", "It is stationary, but the objective curves downwards from it.")
    if kind is Nature.UNKNOWN:
        return Verdict(True, "fixed point", f"{confirmed}, but second order cannot show that it is isolated.")
    usual = end_of_lla(solver, point, alpha, objective - tolerance * abs(objective))
    apart, value = fitted_distance(problem, usual, point), solver.objective(usual, alpha)
    if apart <= 100 * tolerance:
        return Verdict(True, "local minimum", f"{confirmed}, the one that LLA reaches from the convex fit.")
    if claim.from_convex_start:
        return Verdict(
            False,
            "LLA steps differ",
            f"It is a fixed point, but LLA from the convex fit goes {apart:.1e} away.",
        )
    other = "a lower one" if value < objective else f"another, whose objective is {value:.12g}"
    return Verdict(True, "another local minimum", f"{confirmed}. LLA from the convex fit reaches {other}.")
