"""The one path loop: fits at falling alphas, each started from the one before."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import TooLargeError
from .certificate import LARGEST_GAP
from .lla import fixed_point, fixed_steps, off_the_saddle
from .protocol import Solver
from .records import ORIGIN, Solution
from .unpenalised import refit


class Settings(NamedTuple):
    """Mostly the estimator's options of the same names."""

    solver: str | None
    tol: float
    max_iter: int
    lla_steps: int | None
    refit: bool
    exact_zeros: bool = True  # a fold may do without telling zeros from tiny terms
    largest_gap: float = LARGEST_GAP  # and with a larger duality gap


class End(StrEnum):
    """Why a path stopped."""

    LAST_ALPHA = "last alpha"
    MAX_TERMS = "max_terms"
    SATURATION = "saturation"
    ERROR_ROSE = "validation error rose"
    SEPARATION = "separation"
    SIZE_LIMIT = "size limit"
    ABANDONED = "abandoned"


class Fit(NamedTuple):
    """The answer at one alpha."""

    penalised: Solution
    reported: Solution  # the same, or its refit

    @property
    def separating(self) -> Ints | None:
        return self.penalised.separating if self.penalised.unbounded else self.reported.separating


StopRule = Callable[[Fit], End | None]


@dataclass(eq=False)
class PathState:
    """A path so far. Any solver of its problem can continue it, and the one that began it is warm."""

    settings: Settings
    fits: list[Fit] = field(default_factory=list)
    end: End | None = None
    separating: Ints | None = None  # the terms to blame, if that is the end

    @property
    def alphas(self) -> Floats:
        return np.array([fit.penalised.alpha for fit in self.fits])

    def advance(self, solver: Solver, alphas: Floats, rule: StopRule) -> list[Fit]:
        """Fit each alpha in turn until there is a reason to end. Returns the new fits."""
        done = len(self.fits)
        while len(self.fits) - done < len(alphas) and not self.end:
            previous = self.fits[-1].penalised if self.fits else None
            try:
                solutions = _solutions(
                    solver, self.settings, alphas[len(self.fits) - done :], previous, False
                )
            except TooLargeError:
                if not self.fits:
                    raise
                self.end = End.SIZE_LIMIT
                break
            for solution in solutions:
                fit = _with_refit(solver, self.settings, solution)
                if fit.separating is None:
                    self.fits.append(fit)
                    self.end = rule(fit)
                else:
                    self.end, self.separating = End.SEPARATION, fit.separating
                if self.end:
                    break
        return self.fits[done:]


def fit_at(solver: Solver, settings: Settings, alpha: float, previous: Solution | None, kept: bool) -> Fit:
    """The fit that an estimator keeps is solved far below tol, and tested for being a saddle."""
    (solution,) = _solutions(solver, settings, np.array([alpha]), previous, kept)
    if kept and settings.lla_steps is None and not solver.problem.convex:
        solution = off_the_saddle(solver, solution)
    return _with_refit(solver, settings, solution)


def _solutions(
    solver: Solver, settings: Settings, alphas: Floats, previous: Solution | None, tight: bool
) -> list[Solution]:
    """At the first few alphas. With no previous one, or a fixed number of steps, LLA starts afresh."""
    convex, steps, alpha = solver.problem.convex, settings.lla_steps, alphas.item(0)
    if previous is not None and (steps is None or convex):
        return solver.follow(previous, alphas, tight)
    if convex:
        return [solver.solve(alpha, ORIGIN, tight)]
    return [
        fixed_point(solver, alpha, tight=tight) if steps is None else fixed_steps(solver, alpha, steps, tight)
    ]


def _with_refit(solver: Solver, settings: Settings, solution: Solution) -> Fit:
    return Fit(solution, refit(solver.problem, solution, settings.tol) if settings.refit else solution)
