"""The one path loop: fits at falling alphas, each started from the one before."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import TooLargeError
from .certificate import LARGEST_GAP
from .lla import fixed_point, fixed_steps, off_the_saddle
from .protocol import Solver
from .records import ORIGIN, Solution
from .stretches import Solutions
from .unpenalised import refit

_NEAR_THE_TOP = 0.9  # of alpha_max. A fold's first alpha is that of all rows, and so mostly is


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


class Fits(NamedTuple):
    """Those at consecutive alphas."""

    penalised: Solutions
    reported: Solutions

    def first(self, count: int) -> "Fits":
        return Fits(self.penalised.first(count), self.reported.first(count))


# For each reason to end, the fits that have it. Of several at one fit, the last is given.
StopRule = Callable[[Fits], dict[End, Mask]]


@dataclass(eq=False)
class PathState:
    """A path so far. Any solver of its problem can continue it, and the one that began it is warm."""

    settings: Settings
    stretches: list[Fits] = field(default_factory=list)
    end: End | None = None
    separating: Ints | None = None  # the terms to blame, if that is the end

    @property
    def alphas(self) -> Floats:
        return np.concatenate([np.empty(0), *(fits.penalised.alphas for fits in self.stretches)])

    def fit(self, row: int) -> Fit:
        for fits in self.stretches:
            if row < len(fits.penalised):
                break
            row -= len(fits.penalised)
        return Fit(fits.penalised[row], fits.reported[row])

    @property
    def reported(self) -> list[Solutions]:
        return [fits.reported for fits in self.stretches]

    def advance(self, solver: Solver, alphas: Floats, rule: StopRule) -> list[Fits]:
        """Fit each alpha in turn until there is a reason to end. Returns the new stretches."""
        old = len(self.stretches)
        while len(alphas) and not self.end:
            previous = self.stretches[-1].penalised.last if self.stretches else _top(solver, alphas[0])
            try:
                solutions = _solutions(solver, self.settings, alphas, previous, False)
            except TooLargeError:
                if not self.stretches:
                    raise
                self.end = End.SIZE_LIMIT
                break
            alphas = alphas[len(solutions) :]
            for fits in _with_refits(solver, self.settings, solutions):
                self._add(fits, rule)
                if self.end:
                    break
        return self.stretches[old:]

    def _add(self, fits: Fits, rule: StopRule) -> None:
        count = len(fits.penalised)
        for solutions in fits.reported, fits.penalised:
            if solutions.separating is not None:
                self.end, self.separating, count = End.SEPARATION, solutions.separating, len(solutions) - 1
        if count:
            for end, reached in rule(fits.first(count)).items():
                if reached[:count].any():
                    self.end, count = end, int(reached.argmax()) + 1
            self.stretches.append(fits.first(count))


def fit_at(solver: Solver, settings: Settings, alpha: float, previous: Solution | None) -> Fit:
    """The fit that an estimator keeps is solved far below tol, and tested for being a saddle."""
    solution = _solutions(solver, settings, np.array([alpha]), previous, True).last
    if settings.lla_steps is None and not solver.problem.convex:
        solution = off_the_saddle(solver, solution)
    return Fit(solution, refit(solver.problem, solution, settings.tol) if settings.refit else solution)


def _top(solver: Solver, alpha: float) -> Solution | None:
    """The null fit, if a path can go on from it. Under a penalty that bends at once, LLA may differ."""
    spline = solver.problem.shape.spline
    is_straight = solver.problem.convex or (spline is not None and spline.knee > 0)
    return solver.null if alpha >= (_NEAR_THE_TOP if is_straight else 1.0) * solver.null.alpha else None


def _solutions(
    solver: Solver, settings: Settings, alphas: Floats, previous: Solution | None, tight: bool
) -> Solutions:
    """At the first few alphas. With no previous one, or a fixed number of steps, LLA starts afresh."""
    convex, steps, alpha = solver.problem.convex, settings.lla_steps, alphas.item(0)
    if previous is not None and (steps is None or convex):
        return solver.follow(previous, alphas, tight)
    if convex:
        return Solutions.of(solver.solve(alpha, ORIGIN, tight))
    return Solutions.of(
        fixed_point(solver, alpha, tight=tight) if steps is None else fixed_steps(solver, alpha, steps, tight)
    )


def _with_refits(solver: Solver, settings: Settings, solutions: Solutions) -> Iterator[Fits]:
    """Refits come one at a time, as those past the end of a path may be very slow."""
    if not settings.refit:
        yield Fits(solutions, solutions)
        return
    for row in range(len(solutions)):
        solution = solutions.last if row == len(solutions) - 1 else solutions[row]
        yield Fits(Solutions.of(solution), Solutions.of(refit(solver.problem, solution, settings.tol)))
