"""What the outer loop of the fast solver asks of a method, and the records that pass between them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...losses import Loss
from ...penalties.shape import Spline
from ..problem import Problem
from ..records import Point


@dataclass(slots=True)
class Goal:
    """The penalty that is being minimised: the problem's own at alpha, or a tangent of it."""

    alpha: float
    spline: Spline  # LINEAR for a tangent
    levels: Any  # whatever else the method that made this needs to state it


@dataclass(slots=True)
class Iterate:
    """Like the other records here, it is never written to. Slots make them quick to build and read."""

    coef: Floats  # (width,): laid out by the method
    eta: Floats  # (n,)
    loss: float
    objective: float
    base: "Iterate | None" = None  # the exact iterate from which eta was estimated, if it was


@dataclass(slots=True)
class Gradient:
    """Both point downhill."""

    residual: Floats  # (n,): minus the loss's gradient in eta
    score: Floats  # (width,): minus that of the loss and the ridge in coef. Valid on the working set


@dataclass(slots=True)
class Screened:
    worst: float  # an upper bound on the stationarity residual of every term
    # Given the score's rounding error, an upper bound on its dual norm over alpha. For a convex goal.
    infeasibility: Callable[[float], float]
    grew: bool  # whether terms have joined the working set
    blocked: float = 0.0  # coef @ the part of the score that bounds balance


class Descent(NamedTuple):
    coef: Floats
    passes: int
    stalled: bool = False  # whether a Newton step would now be cheaper than more passes


class Method(ABC):
    """It owns the working set, the terms that may be non-zero, and minimises quadratic models on it.

    Any call may add terms, whose entries then follow the others in `coef`. So a vector from before is brought
    up to date by padding it with zeros to `width`.
    """

    loss: Loss  # the problem's, or the same least squares on fewer rows
    width: int
    working_width: int  # how many of those entries are the working set's, for a method that `estimates`
    cross_products: Floats | None = None  # of the design's columns and the response, where a Gram matrix pays
    estimates = False  # whether `predictor` and `scores` have a cheaper, single-precision form
    keeps_symmetry: ClassVar[bool]

    @abstractmethod
    def __init__(self, problem: Problem, n_fits: int) -> None: ...

    @staticmethod
    @abstractmethod
    def accepts(problem: Problem) -> bool:
        """Whether the design and the structure have the capabilities that this method needs."""

    # The columns

    @abstractmethod
    def lay_out(self, point: Point) -> Floats:
        """The point as `coef`. Its terms join the working set."""

    @abstractmethod
    def point(self, coef: Floats) -> Point: ...

    @abstractmethod
    def predictor(self, coef: Floats, base: Iterate | None) -> Floats:
        """With a base, it may be estimated from there."""

    @abstractmethod
    def scores(self, residual: Floats, exact: bool) -> Floats:
        """The working set's columns @ residual."""

    @abstractmethod
    def ridge_gradient(self, coef: Floats, alpha: float) -> Floats: ...

    # The penalty

    @abstractmethod
    def goal(self, alpha: float, anchor: Point | None) -> Goal:
        """With an anchor, the tangent there."""

    @abstractmethod
    def penalty(self, coef: Floats, goal: Goal) -> float:
        """Without the ridge. Infinite outside the bounds."""

    @abstractmethod
    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        """The terms of the working set on which the penalty has no slope."""

    # Optimality

    @abstractmethod
    def stationarity(self, coef: Floats, gradient: Gradient, goal: Goal, target: float) -> float:
        """The largest residual in the working set, exact enough to be compared with the target."""

    @abstractmethod
    def expand(self, coef: Floats, gradient: Gradient, goal: Goal, target: float, inside: float) -> Screened:
        """Screen all terms, and admit the worst of those whose residual is above the target.

        `inside` is the `stationarity` of the working set.
        """

    @abstractmethod
    def dual_norm(self, coef: Floats, gradient: Gradient, rounding: float) -> tuple[float, float]:
        """The least alpha where the null fit is optimal under the linear shape, and the residuals' unit."""

    # Descent

    @abstractmethod
    def strong_rule(self, coef: Floats, gradient: Gradient, last: Goal, goal: Goal) -> None:
        """From the solution of the last goal, guess the working set of the next."""

    @abstractmethod
    def descend(
        self,
        at: Iterate,
        gradient: Gradient,
        goal: Goal,
        damping: float,
        accuracy: float,
        budget: int,
        attempt: int,
    ) -> Descent:
        """Minimise the quadratic model at the iterate. `attempt` counts the rounds on this goal, from 0."""

    def newton_trials(self, at: Iterate, gradient: Gradient, goal: Goal) -> Iterable[Floats]:
        """Coefficients to try after a stalled descent, the boldest first."""
        return ()

    def continuation(
        self, start: float, end: float, solve: Callable[[float], tuple[Floats, Gradient, Goal]]
    ) -> None:
        """Prepare for an alpha far below the last. `solve` roughly fits one between on the working set."""
        return


def row_curvature(loss: Loss, eta: Floats, damping: float) -> Floats:
    """The diagonal Hessian in eta. Damping adds that share of its mean to every row."""
    curvature = loss.curvature(eta)
    return loss.weights * (curvature + (damping + 1e-12) * (loss.weights.dot(curvature) + 1e-20))


def padded(values: Floats, width: int) -> Floats:
    return values if len(values) == width else np.concatenate([values, np.zeros(width - len(values))])
