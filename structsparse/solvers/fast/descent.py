"""Proximal Newton rounds (Lee, Sun & Saunders 2014) on a working set, for a stretch of alphas at once.

Each round takes the exact scores on the working set and has the method minimise the quadratic models there. A
step that raises the objective is undone and damped. Once the working set is optimal, all other terms are
screened, and those that are not optimal join it. Where anything goes badly, the stretch is cut short.
"""

from dataclasses import dataclass

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, Mask
from ...errors import TooLargeError
from .method import Method
from .records import Check, Goal, Iterate, Trail, padded

_SAME_BASIN, _NEGLIGIBLE = 0.4, 0.02  # a miss, over the step and over the coefficients


def evaluate(method: Method, coefs: Floats, goal: Goal) -> Iterate:
    etas = method.predictors(coefs)
    return _completed(method, coefs, etas, method.loss.values(etas), -method.loss.gradient(etas), goal)


def restated(method: Method, at: Iterate, goal: Goal) -> Iterate:
    """The same points for another goal or a larger working set."""
    return _completed(method, padded(at.coefs, method.width), at.etas, at.losses, at.residuals, goal)


def _completed(
    method: Method, coefs: Floats, etas: Floats, losses: Floats, residuals: Floats, goal: Goal
) -> Iterate:
    scores = method.scores(residuals)
    if method.ridges.size:
        scores -= method.ridge_gradients(coefs, goal.alphas)
    return Iterate(
        coefs,
        etas,
        losses,
        losses + method.penalties(coefs, goal) + ridges(method, coefs, goal),
        residuals,
        scores,
    )


def ridges(method: Method, coefs: Floats, goal: Goal) -> Floats | float:
    return np.vecdot(method.ridge_gradients(coefs, goal.alphas), coefs) / 2 if method.ridges.size else 0.0


def _raised(damping: float) -> float:
    return tuning.DAMPING_FACTOR * damping or tuning.FIRST_DAMPING


@dataclass(eq=False)
class Descent:
    """`rounding` is that of the objective."""

    method: Method
    at: Iterate
    goal: Goal
    targets: Floats
    max_iter: int
    rounding: float
    passes: Ints
    rounds: int = 0
    growths: int = 0  # of the working set
    was_cut: bool = False

    def chain(self, trail: Trail) -> None:
        """From the trail's last solution, which is `at`, solve the alphas in turn."""
        method, at, goal = self.method, self.at, self.goal
        falls = np.concatenate([trail.alphas[-1:], goal.alphas[:-1]]) - goal.alphas
        tolerances = np.maximum(tuning.INNER_MARGIN * self.targets, tuning.FORCING_QUADRATIC / 10 * falls)
        if not method.is_exact:  # the model's own error grows as the square of the fall
            error = (trail.alphas[-1] - goal.alphas) ** 2 / trail.alphas[-1]
            tolerances = np.maximum(tolerances, error * (tuning.CHAINED_FORCING if len(error) > 1 else 1.0))
        if method.peeks:
            tolerances = np.maximum(tolerances, tuning.INNER_MARGIN * tuning.ROUGH * goal.alphas)
        tolerances *= goal.alphas < trail.alphas[-1]  # above the top of the path, the null fit stands
        coefs, self.passes = method.descend(at, goal, 0.0, tolerances, self.max_iter, 0, trail)
        count = len(coefs)
        if not method.is_complete:  # the working set would have to grow far, and a path may well end before
            crowded = np.count_nonzero(coefs, axis=1) > 2 * np.count_nonzero(at.coefs) + tuning.FIRST_TERMS
            count = int(crowded.argmax()) + 1 if crowded.any() else count
        goal = goal.rows(slice(count))
        self.at, self.rounds = evaluate(method, coefs[:count], goal), 1
        unmoved = at.losses + method.penalties(at.coefs, goal) + ridges(method, at.coefs, goal)
        worse = ~(self.at.objectives <= unmoved + self.rounding)
        if worse[0]:
            self.at = restated(method, at, goal.rows(slice(1)))
        self.cut(max(1, int(worse.argmax())) if worse.any() else count)

    def confirm_order(self) -> int:
        """How many alphas have the local minimum that lies downhill from the one before.

        The first round ran on one quadratic model, which far from its origin may jump too soon. Here each
        alpha starts from the model at its predecessor instead.
        """
        before, goal, coefs = self.at.rows(slice(-1)), self.goal.rows(slice(1, None)), self.at.coefs[1:]
        tolerances = np.maximum(self.targets[1:], tuning.FORCING[0] * (self.goal.alphas[:-1] - goal.alphas))
        landed = self.method.descend(before, goal, 0.0, tolerances, self.max_iter, 1)[0]
        misses, steps = (np.linalg.norm(coefs - other, axis=1) for other in (landed, before.coefs))
        elsewhere = misses > _SAME_BASIN * steps + _NEGLIGIBLE * np.linalg.norm(coefs, axis=1)
        return 1 + (int(elsewhere.argmax()) if elsewhere.any() else len(coefs))

    def cut(self, count: int) -> None:
        """Keep only the first alphas."""
        if count < len(self.targets):
            rows, self.was_cut = slice(count), True
            self.at, self.goal, self.targets, self.passes = (
                self.at.rows(rows),
                self.goal.rows(rows),
                self.targets[rows],
                self.passes[rows],
            )

    def converge(self, screen: bool = True) -> Check:
        """Until the residuals are within their targets, or progress ends."""
        method, first_round = self.method, self.rounds
        idle, best, damping, margin = 0, np.inf, 0.0, tuning.INNER_MARGIN
        screen &= not method.is_complete
        peeking = screen and method.peeks
        while True:
            check = method.check(self.at, self.goal, self.targets)
            pending, excess = check.worst > self.targets, (check.worst / self.targets).max()
            if excess < 0.9 * best:
                best, idle = excess, 0
            exhausted = self.passes.max() >= self.max_iter or idle > tuning.PATIENCE
            if (
                len(pending) > 1
                and excess > 1
                and (exhausted or idle > 1 or self.rounds > first_round + tuning.STRETCH_ROUNDS[2])
            ):
                self.cut(max(1, int(pending.argmax())))
                idle, best = 0, np.inf
                continue
            settled, rough = excess <= 1 or exhausted, tuning.ROUGH * self.goal.alphas
            if settled and not screen:
                return check
            if settled or (peeking and (check.worst <= np.maximum(self.targets, rough)).all()):
                whole, grew = self._expand(check, not peeking or exhausted)
                check, pending = check.rows(slice(len(self.targets))), pending[: len(self.targets)]
                if exhausted and whole:
                    self.at = restated(method, self.at, self.goal) if grew else self.at
                    return whole
                if grew or not whole:
                    self.at, best, first_round = restated(method, self.at, self.goal), np.inf, self.rounds
                    self.growths += 1
                    screen &= not method.is_complete
                    peeking &= method.peeks
                    continue
                if peeking:
                    peeking = False
                    if not pending.any():
                        continue
                elif (whole.worst <= self.targets).all():
                    return whole
                else:
                    check, pending = whole, whole.worst > self.targets
            if idle or (excess < 3 and self.rounds):  # the method's own measure has been too hopeful
                margin = max(margin / 3, tuning.LEAST_MARGIN)
            forcing = (
                tuning.FORCING_QUADRATIC
                if method.loss.quadratic or method.follows(damping, self.rounds)
                else tuning.FORCING[len(pending) > 1 and method.uses_gram]
            )
            tolerances = np.maximum(margin * self.targets, forcing * check.worst)
            tolerances = (
                np.maximum(tolerances, tuning.INNER_MARGIN * rough[: len(pending)])
                if peeking and not idle
                else tolerances
            )
            budget = self.max_iter - int(self.passes.max())
            coefs, passes = method.descend(
                self.at, self.goal, damping, tolerances * pending, budget, self.rounds
            )
            new = self._moved(coefs, pending)
            self.passes, self.rounds = self.passes + passes, self.rounds + 1
            gains = self.at.objectives - new.objectives
            idle += not (gains > self.rounding).any()
            worse = ~(
                gains >= -np.maximum(self.rounding, self.targets * np.abs(coefs).max(axis=1, initial=0))
            )
            if not worse[0]:
                self.at = new
                if idle > 1 and gains[0] < -self.rounding and not method.loss.quadratic:
                    damping = _raised(damping)  # rises too small to be undone can go round in a cycle
                else:
                    damping = damping / tuning.DAMPING_FACTOR if damping > tuning.LEAST_DAMPING else 0.0
                self.cut(int(worse.argmax()) or len(worse))
            elif len(worse) > 1:
                self.cut(1)
            else:
                damping = _raised(damping)
                idle -= damping < tuning.MOST_DAMPING and gains[0] == gains[0]

    def _moved(self, coefs: Floats, pending: Mask) -> Iterate:
        """At these coefficients, which are as before but in the `pending` rows."""
        moved = pending.nonzero()[0]
        if 2 * len(moved) >= len(pending) or self.at.coefs.shape != coefs.shape:
            return evaluate(self.method, coefs, self.goal)
        whole = Iterate(*[part.copy() for part in self.at])
        for part, new in zip(whole, evaluate(self.method, coefs[moved], self.goal.rows(moved))):
            part[moved] = new
        return whole

    def _expand(self, inside: Check, certain: bool) -> tuple[Check | None, bool]:
        """None if the stretch had to be cut first."""
        targets = self.targets if certain else np.maximum(self.targets, tuning.ROUGH * self.goal.alphas)
        try:
            whole, grew = self.method.expand(self.at, self.goal, targets, inside, certain)
        except TooLargeError:
            if len(self.targets) == 1:
                raise
            self.cut(1)
            return None, False
        self.cut(len(whole.worst))
        # Under a concave penalty, later alphas must start from the fit that has the new terms.
        if grew and self.goal.spline.concavity:
            self.cut(int((whole.worst > targets[: len(whole.worst)]).argmax()) + 1)
        return whole.rows(slice(len(self.targets))), grew
