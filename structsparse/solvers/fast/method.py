"""What the outer loop of the fast solver asks of a method, and the records that pass between them.

The loop fits a stretch of alphas together, so arrays have a row for each.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, starts_of
from ...designs.columns import Columns
from ...kernels import stretch
from ...kernels.norms import Norms, penalty_values
from ...penalties.shape import Spline
from ..problem import Problem
from ..records import Point
from .compress import compress, cross_products
from .hessian import Curvature


class Goal(NamedTuple):
    """The penalty that is being minimised: the problem's own at each alpha, or a tangent at one."""

    alphas: Floats
    spline: Spline  # LINEAR for a tangent
    tangent: Any = None  # whatever else the method that made this needs to state one

    def rows(self, chosen: slice | Ints) -> "Goal":
        return Goal(self.alphas[chosen], self.spline, self.tangent)


class Iterate(NamedTuple):
    coefs: Floats  # (alphas, width): laid out by the method
    etas: Floats
    losses: Floats
    objectives: Floats
    residuals: Floats  # minus the loss's gradient in eta
    scores: Floats  # minus that of the loss and the ridge in the coefficients. Valid on the working set

    def rows(self, chosen: slice) -> "Iterate":
        return Iterate(*[part[chosen] for part in self])


class Check(NamedTuple):
    worst: Floats  # an upper bound on the stationarity residuals
    infeasibility: (
        Floats  # and on the score's dual norm over alpha, less its rounding error. For a convex goal
    )
    blocked: Floats  # coef @ the part of the score that bounds balance

    def rows(self, chosen: slice) -> "Check":
        return Check(*[part[chosen] for part in self])


class Trail(NamedTuple):
    """The last solutions of a path, the latest last."""

    alphas: Floats
    coefs: list[Floats]


class Method(ABC):
    """It owns the working set, the terms that may be non-zero, and minimises quadratic models on it.

    Any call may add terms, whose entries then follow the others. So coefficients from before are brought up
    to date by padding them with zeros to `width`. The columns are those of the working set's `members` at
    least.
    """

    keeps_symmetry: ClassVar[bool]

    columns: Columns
    start: Ints  # where each block's coefficients begin
    members: Ints
    is_complete: bool  # whether the working set holds all terms
    ridges: Floats  # (2, width), or empty: each coefficient's ridge at alpha = 0, and for each unit of alpha
    original: Ints  # likewise: the first coefficient of which each is a latent copy
    cross_products: Floats | None = None  # of the design's columns and the response, where a Gram matrix pays
    rounding = 0.0  # of a score

    def __init__(self, problem: Problem, n_fits: int) -> None:
        self.problem, self.outputs, self.n_fits = problem, problem.design.outputs, n_fits
        self.loss = problem.loss  # or the same least squares on fewer rows

    def _prepare_curvature(self) -> None:
        """Once the first working set is known."""
        loss, outputs, products = self.loss, self.outputs, None
        if loss.quadratic and self.is_complete and self.width and self.uses_gram:
            responses = (loss.y - loss.offset).reshape(outputs, -1)
            products = cross_products(self.columns, responses, loss.weights[: self.columns.n])
        columns, self._products = self.columns, products
        if products is not None and columns.n > tuning.COMPRESSED_ROWS_PER_COLUMN * columns.width:
            self.columns, self.loss = compress(products, loss, outputs)
        gram = None if products is None else products[:-outputs, :-outputs]
        self.curvature = Curvature(columns, loss, outputs, gram)

    @property
    def width(self) -> int:
        return int(self.start[-1])

    @staticmethod
    @abstractmethod
    def accepts(problem: Problem) -> bool:
        """Whether the design and the structure have the capabilities that this method needs."""

    @property
    @abstractmethod
    def uses_gram(self) -> bool: ...

    @property
    @abstractmethod
    def longest_stretch(self) -> int: ...

    @property
    def peeks(self) -> bool:
        """Whether to look for entering terms at a rough fit, before refining it."""
        return False

    # The columns

    @abstractmethod
    def lay_out(self, point: Point) -> Floats:
        """The point as a row of coefficients. Its terms join the working set."""

    @abstractmethod
    def points(self, coefs: Floats) -> list[Point]: ...

    def predictors(self, coefs: Floats) -> Floats:
        by_output = coefs.reshape(len(coefs), self.columns.width, self.outputs).mT.reshape(
            len(coefs) * self.outputs, -1
        )
        etas = self.columns.combine(by_output, self.start // self.outputs, self.members).reshape(
            len(coefs), -1
        )
        etas += self.loss.offset
        return etas

    def scores(self, residuals: Floats, members: Ints | None = None, rough: bool = False) -> Floats:
        """The working set's columns @ residuals, or those of other blocks."""
        vectors, members = residuals.reshape(-1, self.columns.n), self.members if members is None else members
        scores = (self.columns.project_roughly if rough else self.columns.project)(
            vectors, self.start // self.outputs, members
        )
        return np.ascontiguousarray(
            scores.reshape(len(residuals), self.outputs, self.columns.width).mT
        ).reshape(len(residuals), -1)

    def ridge_gradients(self, coefs: Floats, alphas: Floats) -> Floats:
        return (self.ridges[0] + alphas[:, None] * self.ridges[1]) * coefs

    # The penalty

    @abstractmethod
    def goal(self, alphas: Floats, anchor: Point | None) -> Goal:
        """With an anchor, the tangent there."""

    @abstractmethod
    def norms(self, goal: Goal) -> Norms:
        """On the working set."""

    def penalties(self, coefs: Floats, goal: Goal) -> Floats:
        """Without the ridge, and infinite outside the bounds. One row of `coefs` may stand for all."""
        values = np.empty(len(goal.alphas))
        penalty_values(self.norms(goal), goal.alphas, coefs, values)
        return values

    @abstractmethod
    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        """The terms of the working set on which the penalty has no slope, at the goal's one alpha."""

    # Optimality

    @abstractmethod
    def check(self, at: Iterate, goal: Goal, targets: Floats) -> Check:
        """Of the working set, exact enough to be compared with the targets."""

    @abstractmethod
    def expand(
        self, at: Iterate, goal: Goal, targets: Floats, inside: Check, certain: bool
    ) -> tuple[Check, bool]:
        """Screen the other terms too, and admit the worst of those above the targets. Says whether any was.

        Unless `certain`, the screen may miss some. The check may cover only the first alphas.
        """

    @abstractmethod
    def dual_norm(self, at: Iterate) -> tuple[float, float]:
        """The least alpha where this null fit is optimal under the linear shape, and the residuals' unit."""

    # Descent

    def strong_rule(self, at: Iterate, last_alpha: float, goal: Goal) -> bool:
        """Guess the next working set from the last solution. Says whether `at` must be restated."""
        return False

    def continuation(self, start: float, end: float, solve: Callable[[float], tuple[Iterate, Goal]]) -> None:
        """Prepare for an alpha far below the last. `solve` roughly fits one between on the working set."""
        return

    @abstractmethod
    def first_order(self, at: Iterate, goal: Goal, attempt: int, budget: int) -> tuple[tuple, int]:
        """The `blocks`, `faces` and `steps` of the kernel, and how many passes it may take."""

    def descend(
        self,
        at: Iterate,
        goal: Goal,
        damping: float,
        tolerances: Floats,
        budget: int,
        attempt: int,
        trail: Trail | None = None,
    ) -> tuple[Floats, Ints]:
        """Minimise the quadratic model at each row whose tolerance is not 0. Gives the rows and passes.

        With a `trail`, `at` is its last solution and has the only model, on which
        the alphas are solved in turn, as far as work allows. `attempt` counts the rounds so far.
        """
        count, width, pending = len(goal.alphas), self.width, tolerances.nonzero()[0]
        hessian = self.curvature.at(
            at.etas, pending, damping, self.start, self.members, self.uses_gram, attempt
        )
        arguments, budget = self.first_order(at, goal, attempt, budget)
        coefs, passes = np.empty((count, width)), np.zeros(count, dtype=np.int64)
        coefs[: len(at.coefs)] = at.coefs
        nodes = np.empty(3 * bool(trail))
        before = np.zeros((2, width * bool(trail)))
        if trail:
            nodes[:], nodes[-len(trail.alphas) :] = trail.alphas[0], trail.alphas
            for row, coef in zip(before[::-1], trail.coefs[-2::-1]):
                row[: len(coef)] = coef
        reached = stretch.descend(
            hessian, self.ridges, self.original, self.norms(goal), *arguments, goal.alphas, coefs, at.scores,
            tolerances, nodes, before, budget, tuning.WORK_PER_CALL * 4, passes,
        )  # fmt: skip
        if self.loss.couples_outputs:  # a column's mean over the outputs changes no loss, and could drift
            by_output = coefs.reshape(count, -1, self.outputs)[: reached if trail else count]
            by_output -= by_output.mean(axis=2, keepdims=True)
        return (coefs[:reached], passes[:reached]) if trail else (coefs, passes)


def padded(coefs: Floats, width: int) -> Floats:
    return (
        coefs
        if coefs.shape[1] == width
        else np.hstack([coefs, np.zeros((len(coefs), width - coefs.shape[1]))])
    )


def split_points(
    terms: Ints, sizes: Ints, values: Floats, selected: np.ndarray, intercepts: Floats
) -> list[Point]:
    """From each row's `values` of these terms, which are `selected`, and its outputs' intercepts."""
    entries, chosen = selected.repeat(sizes, axis=1), selected.nonzero()[1]
    terms, sizes, values = terms[chosen], sizes[chosen], values[entries]
    ends, value_ends = (starts_of(each.sum(axis=1)).tolist() for each in (selected, entries))
    levels = intercepts[:, 0].tolist() if intercepts.shape[1] == 1 else intercepts
    return [
        Point(terms[first:last], sizes[first:last], values[begin:end], level)
        for (first, last), (begin, end), level in zip(pairwise(ends), pairwise(value_ends), levels)
    ]
