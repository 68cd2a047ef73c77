"""What the outer loop of the fast solver asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints
from ...designs.columns import Columns
from ...kernels import stretch
from ...kernels.norms import Norms, penalty_values
from ..problem import Problem
from ..records import Point
from ..stretches import Points
from .arguments import Arguments
from .compress import compress, cross_products
from .hessian import Curvature
from .records import Check, Goal, Iterate, Trail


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
        self._arguments = Arguments(columns, loss, self.curvature)

    def follows(self, damping: float = 0.0, attempt: int = 0) -> bool:
        """Whether the kernel minimises the likelihood itself. Where that has gone badly, models are safer."""
        return self._arguments.can_follow and not damping and attempt < tuning.FOLLOWED_ROUNDS

    @property
    def is_exact(self) -> bool:
        """Whether the kernel solves the problem itself, and not only a model of it."""
        return self.loss.quadratic or self.follows()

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
    def points(self, coefs: Floats) -> Points: ...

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
        """Solve each row whose tolerance is not 0, or its quadratic model. Gives the rows and passes.

        With a `trail`, `at` is its last solution, from which the alphas are solved in turn, as far as work
        allows. `attempt` counts the rounds so far.
        """
        curvature, by_gram, follows = self.curvature, self.uses_gram, self.follows(damping, attempt)
        coefs, passes = np.empty((len(tolerances), self.width)), np.zeros(len(tolerances), dtype=np.int64)
        coefs[:], scores = at.coefs, np.ascontiguousarray(at.scores)
        if not tolerances.any():
            return coefs, passes
        if self.ridges.size:
            scores = scores + self.ridge_gradients(at.coefs, trail.alphas[-1:] if trail else goal.alphas)
        if not follows:
            curvature.update(at.etas, tolerances.nonzero()[0], damping, by_gram, attempt)

        shared, etas = self._arguments, at.etas.copy() if follows else None
        starts, is_stale = (
            shared.starts(at.coefs, scores, trail, follows),
            not (by_gram and curvature.has_plain_gram),
        )
        row, renewals = int((tolerances > 0).argmax()), 0
        while True:
            if etas is not None and is_stale:
                shared.renew(etas[0 if trail else row])
            hessian = curvature.hessian(self.start, self.members, by_gram, attempt + renewals, follows)
            own, most_passes = self.first_order(at, goal, attempt, budget)
            last, end = stretch.descend(
                hessian, shared.likelihood(etas), self.ridges, self.original, self.norms(goal), *own,
                shared.room(hessian), starts, goal.alphas, tolerances, row, most_passes,
                4 * tuning.WORK_PER_CALL, coefs, passes,
            )  # fmt: skip
            row, renewals, is_stale = last, (renewals + 1) * (last == row), end == stretch.STALE
            if not is_stale or renewals > tuning.MOST_RENEWALS:
                break
        coefs, passes = (coefs[: row + 1], passes[: row + 1]) if trail else (coefs, passes)
        if self.loss.couples_outputs:  # a column's mean over the outputs changes no loss, and could drift
            by_output = coefs.reshape(len(coefs), -1, self.outputs)
            by_output -= by_output.mean(axis=2, keepdims=True)
        return coefs, passes
