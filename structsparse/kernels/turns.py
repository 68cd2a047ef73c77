"""How the stiff terms turn in a Newton step, by conjugate gradients on all the coefficients.

The factor of the system in the `Unknowns` is the preconditioner, with a diagonal for the turns. What
makes first-order passes crawl lies in those unknowns, so a few iterations do.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import TURN_ACCURACY, TURN_STEPS
from .active_set import backwards, forwards
from .hessian import Hessian, multiply
from .jit import allocator, helper
from .linear import add_scaled, dot
from .manifold import Manifold
from .norms import Norms
from .unknowns import Unknowns, along


@helper
def _add_penalty(
    norms: Norms, m: Manifold, concave: float, coef: Floats, magnitudes: Floats, move: Floats,
    growth: Floats, pull: Floats, out: Floats,
) -> None:  # fmt: skip
    """Its Hessian times the move. `growth` and `pull` are room for an entry per term."""
    table, start = norms.table, norms.start
    for t in range(len(magnitudes)):
        growth[t] = 0.0
        for i in range(start[t], start[t + 1] if magnitudes[t] > 0 else 0):
            growth[t] += coef[i] / magnitudes[t] * move[i]
        pull[t] = (m.curvature[0, t] + concave * m.curvature[1, t]) * growth[t]
    for g in range(len(table.weight)):
        total = 0.0
        for slot in range(table.start[g], table.start[g + 1]):
            total += m.partial[slot] * growth[table.member[slot]]
        for slot in range(table.start[g], table.start[g + 1]):
            pull[table.member[slot]] += (
                (m.coupling[0, g] + concave * m.coupling[1, g]) * m.partial[slot] * total
            )
    for t in range(len(magnitudes)):
        across = m.slope[t] / magnitudes[t] if start[t + 1] - start[t] > 1 else 0.0
        for i in range(start[t], start[t + 1] if magnitudes[t] > 0 else 0):
            out[i] += across * move[i] + (pull[t] - across * growth[t]) * coef[i] / magnitudes[t]


@allocator
def find_turns(
    h: Hessian, ridge: Floats, original: Ints, norms: Norms, m: Manifold, concave: float, coef: Floats,
    magnitudes: Floats, u: Unknowns, smooth: Floats, factor: Floats, normals: Floats, step: Floats,
    downhill: Floats, turns: Floats,
) -> None:  # fmt: skip
    """Write to `turns` the step's part that the unknowns leave, and take its effect from `downhill`.

    `smooth` is the loss's Hessian in the unknowns, and `factor` the Cholesky factor of the whole one.
    The search starts from a walk's `step`, and stays on the walls that have these `normals`.
    """
    width, size, terms = len(coef), len(factor), len(magnitudes)
    rest, guess, move, product = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width)
    solved, growth, pull = np.zeros(size), np.zeros(terms), np.zeros(terms)
    for a in range(size):
        for i in range(u.first[a], u.last[a]):
            move[i] = u.share[i] * step[a]
    multiply(h, ridge, original, move, np.bool_(False), product)
    _add_penalty(norms, m, concave, coef, magnitudes, move, growth, pull, product)
    for i in range(width):
        rest[i] = downhill[i] - product[i]
    first, last = 0.0, np.inf
    for _ in range(TURN_STEPS):
        for a in range(size):
            solved[a] = along(u, a, rest)
        forwards(factor, solved)
        for wall in range(len(normals)):
            add_scaled(normals, wall, -dot(normals, wall, solved, size), solved, size)
        backwards(factor, solved)
        error, curved = 0.0, 0.0
        for t in range(terms):
            for a in range(u.place[t], u.place[t + 1]):
                ease = 1 / (smooth[a, a] + m.slope[t] / magnitudes[t]) if u.is_stiff[t] else 0.0
                lengthwise = solved[a] - ease * along(u, a, rest)
                for i in range(u.first[a], u.last[a]):
                    guess[i] = u.share[i] * lengthwise + ease * rest[i]
                    error += guess[i] * rest[i]
        first = max(first, error)
        if not error > TURN_ACCURACY**2 * first:
            break
        for i in range(width):
            move[i] = guess[i] + error / last * move[i]
        multiply(h, ridge, original, move, np.bool_(False), product)
        _add_penalty(norms, m, concave, coef, magnitudes, move, growth, pull, product)
        for i in range(width):
            curved += move[i] * product[i]
        if not curved > 0:
            break
        for i in range(width):
            turns[i] += error / curved * move[i]
            rest[i] -= error / curved * product[i]
        last = error
    for a in range(size):
        lengthwise = along(u, a, turns)
        for i in range(u.first[a], u.last[a]):
            turns[i] -= u.share[i] * lengthwise
    multiply(h, ridge, original, turns, np.bool_(False), product)
    for i in range(width):
        downhill[i] -= product[i]
