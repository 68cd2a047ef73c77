"""The one path driver."""

from collections.abc import Iterator
from typing import NamedTuple

from ..arrays import Floats
from .lla import lla
from .problem import Problem
from .records import Solution, Solver, TooLargeError
from .unpenalised import refit


class Settings(NamedTuple):
    conic: bool
    tol: float
    max_iter: int
    lla_steps: int | None
    max_terms: int | None
    refit: bool


class Stop(NamedTuple):
    """One alpha of a path."""

    penalised: Solution
    reported: Solution  # the same, or its refit

    @property
    def unbounded(self) -> bool:
        return self.penalised.unbounded or self.reported.unbounded


class PathEnd(Exception):
    """The path cannot or need not go on. The argument says why."""


def fit_at(
    problem: Problem, solver: Solver, alpha: float, settings: Settings, previous: Solution | None, tight: bool
) -> Stop:
    """Without a previous solution, or with a fixed number of steps, LLA starts from the convex fit."""
    if previous is None or (settings.lla_steps is not None and not solver.convex):
        solution = lla(solver, alpha, settings.lla_steps, settings.tol, settings.max_iter, tight=tight)
    else:
        solution = solver.follow(previous, alpha, tight)
    return Stop(
        solution, refit(problem.design, problem.loss, solution, settings.tol) if settings.refit else solution
    )


def walk(
    problem: Problem, solver: Solver, alphas: Floats, settings: Settings, previous: Solution | None
) -> Iterator[Stop]:
    """Fit each alpha in turn, and raise PathEnd if there is a reason to end early."""
    for alpha in alphas.tolist():
        try:
            stop = fit_at(problem, solver, alpha, settings, previous, tight=False)
        except TooLargeError:
            if previous is None:
                raise
            raise PathEnd("size limit") from None
        if stop.unbounded:
            raise PathEnd("separation")
        yield stop
        previous = stop.penalised
        if settings.max_terms is not None and len(previous.point.terms) >= settings.max_terms:
            raise PathEnd("max_terms")
