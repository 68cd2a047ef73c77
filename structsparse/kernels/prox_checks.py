"""Optimality under overlapping norms: the length of a proximal gradient step, over its size."""

import numpy as np

from ..arrays import Floats
from ..tuning import PROX_SWEEPS
from .fista import Steps
from .jit import kernel, routine
from .linear import assign, block_lengths, clear, norm
from .norms import Norms
from .overlapping import DualState, reweight, set_caps, shrink

WORST, INFEASIBILITY, BLOCKED = range(3)
ENTERING = 1e-3  # of the target: the residual with which a term outside the working set is let in


@routine
def _dual_norm_bound(norms: Norms, state: DualState, sizes: Floats, rounding: float) -> float:
    """Any split of each term between its norms gives a bound: all to its l1 term, unless that is weak."""
    table, shares, bound = norms.table, norms.scratch, 0.0
    clear(shares)
    for g in range(len(table.weight)):
        for slot in range(table.start[g], table.start[g + 1]):
            shares[table.member[slot]] += table.weight[g] * state.group_level[g] * table.scale[slot]
    for t in range(len(sizes)):
        own, size = table.l1[t] * state.term_level[t], max(sizes[t] - rounding, 0.0)
        if own >= 0.1 * shares[t]:
            bound, shares[t] = max(bound, size / own if own > 0 else 0.0), 0.0
        else:
            shares[t] = size / shares[t]
    for g in range(len(table.weight)):
        total = 0.0
        for slot in range(table.start[g], table.start[g + 1]):
            total += shares[table.member[slot]]
        bound = max(bound, total)
    return bound


@kernel
def prox_residuals(
    norms: Norms, steps: Steps, alphas: Floats, coefs: Floats, scores: Floats, outside: Floats,
    targets: Floats, rounding: float, most_sweeps: int, room: int, residuals: Floats, figures: Floats,
) -> int:  # fmt: skip
    """At each alpha, every term's residual, and the `figures` of a `Check`.

    The table's last terms are `outside` the working set, and known only by the norms of their scores. Counts
    the alphas that are done: all, or those before the first at which more than `room` of these would enter.
    """
    start, state, metric = norms.start, steps.state, steps.metric
    inside, terms = len(start) - 1, len(metric)
    moved, before, magnitudes = np.empty(coefs.shape[1]), np.empty(terms), np.empty(terms)
    for row in range(len(alphas)):
        coef, result, target = coefs[row], residuals[row], targets[row]
        clear(magnitudes)
        block_lengths(coef, start, magnitudes)
        reweight(norms, state, magnitudes, alphas[row])
        for t in range(terms):
            state.step[t] = 1 / metric[t]
            if t < inside:
                for i in range(start[t], start[t + 1]):
                    moved[i] = coef[i] + scores[row, i] / metric[t]
            before[t] = (
                norm(moved, start[t], start[t + 1]) if t < inside else outside[row, t - inside] / metric[t]
            )
        set_caps(norms, state, moved)
        assign(state.dual, steps.duals[row])
        accuracy, worst = 0.03 * target, 0.0
        for sweeps in PROX_SWEEPS:
            assign(result, before)
            worst = error = shrink(norms.table, state, result, accuracy, min(sweeps, most_sweeps))
            for t in range(terms):
                if t < inside:
                    factor, result[t] = result[t] / max(before[t], 1e-300), 0.0
                    for i in range(start[t], start[t + 1]):
                        result[t] += (coef[i] - factor * moved[i]) ** 2
                    result[t] = np.sqrt(result[t])
                result[t] *= metric[t]
                worst = max(worst, result[t]) if result[t] == result[t] else np.inf
            # Where groups are about to enter together, the prox is further off than its error suggests.
            if (
                worst <= target
                or error <= (1e-3 if worst > 1e3 * target else 1e-6) * worst
                or error <= 1e-4 * target
            ):
                break
            accuracy = min(accuracy, 0.01 * error) if error <= accuracy else accuracy
        entering = 0
        for t in range(inside, terms):
            entering += result[t] > ENTERING * target
        if row and entering > room:
            return row
        assign(steps.duals[row], state.dual)
        # The score is a subgradient plus the residuals.
        figures[INFEASIBILITY, row] = 1 + _dual_norm_bound(norms, state, result, rounding)
        figures[WORST, row], figures[BLOCKED, row] = worst if worst == worst else np.inf, 0.0
        for t in range(len(state.cap)):
            figures[BLOCKED, row] += state.cap_dual[t] * magnitudes[t]
    return len(alphas)
