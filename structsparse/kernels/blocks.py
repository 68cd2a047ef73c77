"""Block coordinate descent on disjoint groups (Tseng 2001), with Anderson extrapolation of the sweeps.

With d = b - origin, it minimises over the working set

    d' (H + diag(ridge)) d / 2 - score' d + sum over g of p(||b_g||; alpha * level[g]) + alpha * l1 @ |b|.

The score is exact and H is applied in single precision, so rounding scales with the step d and not with b.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Singles
from ..tuning import ANDERSON_MEMORY, BOUND_FALL, BOUND_RISE, IDLE_SHARE, SWEEPS_PER_FULL_SWEEP
from .anderson import mixing_weights
from .block_steps import bound_block, shrink_block
from .hessian import Hessian, image_size, pull, push
from .jit import helper, routine
from .linear import add_scaled, assign, clear, dot, norm
from .norms import Norms
from .pace import Aim, has_arrived, is_slow
from .polyhedra import Faces, feasible_share, shrink_within
from .room import Room
from .spline import spline_slope, spline_value

_MOST_MAGNIFIED = 1e4  # the factor by which single precision's rounding may grow


class Blocks(NamedTuple):
    level: Floats  # of each block, for each unit of alpha
    l1: Floats  # of each coefficient likewise, or empty
    mean_squares: Floats  # a diagonal above each block's Gram matrix
    bound: Floats  # a diagonal above each block's Hessian. A 0 is filled in on first use
    bounded: Singles  # the Hessian's weights for which that holds, or empty if it is for good


@helper
def renew_bounds(h: Hessian, blocks: Blocks) -> bool:
    """Descent survives steps up to twice too long, so the bounds need not follow every change."""
    risen, total, before = 0, 0.0, 0.0
    for i in range(0 if len(h.gram) else len(blocks.bounded)):
        risen += h.weights[i] > BOUND_RISE * blocks.bounded[i]
        total, before = total + h.weights[i], before + blocks.bounded[i]
    renewed = len(blocks.bounded) > 0 and (len(h.gram) > 0 or risen > 0 or total < BOUND_FALL * before)
    if renewed:
        clear(blocks.bound)
        assign(blocks.bounded[: len(h.weights)], h.weights)
    return renewed


@helper
def _excess(h: Hessian, blocks: Blocks, g: int, alpha: float, score: Floats, share: float) -> float:
    """How far the score of a block at zero is above this share of what holds it there."""
    total = 0.0
    for i in range(np.uint64(h.start[g]), np.uint64(h.start[g + 1])):
        total += (
            max(0.0, abs(score[i]) - share * alpha * blocks.l1[i]) ** 2 if len(blocks.l1) else score[i] ** 2
        )
    return np.sqrt(total) - share * alpha * blocks.level[g]


@routine
def list_active(
    h: Hessian, blocks: Blocks, alpha: float, coef: Floats, guess: Floats, score: Floats, listed: Ints
) -> int:
    """List the blocks that are not zero or may soon leave it, and count them."""
    count = 0
    for g in h.members:
        is_used = False
        for i in range(np.uint64(h.start[g]), np.uint64(h.start[g + 1])):
            is_used |= (coef[i] != 0) | (guess[i] != 0)
        listed[count] = g
        count += is_used or _excess(h, blocks, g, alpha, score, IDLE_SHARE) > 0
    return count


@routine
def has_entrant(
    h: Hessian, blocks: Blocks, faces: Faces | None, alpha: float, coef: Floats, score: Floats,
    tolerance: float,
) -> bool:  # fmt: skip
    """Whether a block that the sweeps left out should leave zero."""
    found = False
    for g in h.members:
        if (
            norm(coef, h.start[g], h.start[g + 1]) == 0
            and _excess(h, blocks, g, alpha, score, 1.0) > 2 * tolerance
        ):
            # A bound may hold it, which the next exact check will tell.
            found |= True if faces is None else faces.first[g] == faces.first[g + 1]
    return found


@routine
def _try(
    h: Hessian, ridge: Floats, penalty: Norms, blocks: Blocks, faces: Faces | None, alpha: float,
    listed: Ints, origin: Floats, score: Floats, proposal: Floats, afresh: bool, step: Floats, move: Singles,
    image: Singles, norms: Floats, coef: Floats,
) -> None:  # fmt: skip
    """Go to the `proposal` for the listed blocks, stopping each at its kink, if that lowers the objective.

    Unless `afresh`, `move` holds the image of the way there already. `step` is room to work in.
    """
    start, l1, change, at = h.start, blocks.l1, 0.0, 0
    for g in listed:
        first, size, level, aligned = start[g], start[g + 1] - start[g], alpha * blocks.level[g], 0.0
        for i in range(size):
            aligned += proposal[at + i] * coef[first + i]
        stops, corrected = aligned <= 0 and level > 0, afresh
        for i in range(size):
            old, overshoot = coef[first + i], proposal[at + i] * stops
            if len(l1):
                if l1[first + i] > 0 and proposal[at + i] * old <= 0:
                    overshoot = proposal[at + i]
                change += alpha * l1[first + i] * (abs(proposal[at + i] - overshoot) - abs(old))
            corrected |= overshoot != 0
            proposal[at + i] -= overshoot
            jump = proposal[at + i] - old
            step[i], change = jump if afresh else -overshoot, change - score[first + i] * jump
            if len(ridge):
                change += ridge[first + i] * (old - origin[first + i] + jump / 2) * jump
        if corrected:
            push(h, g, step, move)
        change += spline_value(norm(proposal, at, at + size), level, penalty.knee, penalty.concavity)
        change -= spline_value(norms[g], level, penalty.knee, penalty.concavity)
        if faces is not None:
            change += 1e300 * (feasible_share(faces, g, proposal[at : at + size]) < 1)
        at += size
    at = 0
    for g in listed[: len(listed) * (len(h.gram) > 0)]:
        for i in range(start[g], start[g + 1]):
            change += (proposal[at] - coef[i]) * (image[i] + 0.5 * move[i])
            at += 1
    for k in range(len(h.weights)):
        change += h.weights[k] * np.float64(move[k]) * (image[k] + 0.5 * move[k])
    if change < 0:
        for k in range(len(image)):
            image[k] += move[k]
        at = 0
        for g in listed:
            assign(coef[start[g] : start[g + 1]], proposal[at:])
            norms[g], at = norm(coef, start[g], start[g + 1]), at + start[g + 1] - start[g]


@routine
def sweep(
    h: Hessian, ridge: Floats, penalty: Norms, blocks: Blocks, faces: Faces | None, room: Room, alpha: float,
    origin: Floats, score: Floats, aim: Aim, max_sweeps: int, coef: Floats,
) -> tuple[int, float, bool]:  # fmt: skip
    """Update `coef` until no block moves by more than the aim, in units of the score.

    It starts as a guess, which gives way to the `origin` if that is better. Returns the number of sweeps,
    the largest move, and whether the aim was reached. Numba compiles no code for `faces` of None.
    """
    start, l1, knee, concavity = h.start, blocks.l1, penalty.knee, penalty.concavity
    listed, norms, width, n = h.members, room.magnitudes[0], 0, image_size(h)
    for g in listed:
        norms[g], width = norm(origin, start[g], start[g + 1]), width + start[g + 1] - start[g]
    images, image, move, spare = room.images, room.images[-3], room.images[-2], room.images[-1]
    points, steps, proposal = room.vectors, room.vectors[ANDERSON_MEMORY:], room.vectors[-1][:width]
    gram, work, mix = room.small, room.small[ANDERSON_MEMORY:], room.small[-1]
    target, diagonal, stored, full, magnified, first_move = room.block[0], room.block[1], 0, True, 1.0, 0.0
    clear(image)
    clear(move)
    at, guessed = 0, False
    for g in listed:
        for i in range(start[g], start[g + 1]):
            guessed |= coef[i] != origin[i]
            proposal[at], coef[i], at = coef[i], origin[i], at + 1
    if guessed:
        _try(
            h, ridge, penalty, blocks, faces, alpha, listed, origin, score, proposal, guessed, target, move,
            image, norms, coef,
        )  # fmt: skip
    for done in range(1, max_sweeps + 1):
        worst, at, slot, support_changed = 0.0, 0, stored % ANDERSON_MEMORY, False
        clear(steps[slot][:width])
        clear(points[slot][:width])
        for g in listed:
            first, size, t, level = start[g], start[g + 1] - start[g], norms[g], alpha * blocks.level[g]
            at += size
            if t == 0 and not full:
                continue
            for i in range(size):
                target[i] = score[first + i]
                if len(ridge):
                    target[i] -= ridge[first + i] * (coef[first + i] - origin[first + i])
            pull(h, g, image, target)
            if t == 0 and norm(target, 0, size) <= level * (1 + 1e-13):
                continue
            if blocks.bound[first] == 0:
                bound_block(h, g, blocks.mean_squares, spare, diagonal, blocks.bound)
            most, bounded = 0.0, False
            for i in range(size):
                diagonal[i] = blocks.bound[first + i] + (ridge[first + i] if len(ridge) else 0.0)
                most = max(most, diagonal[i])
            if faces is not None:
                bounded = faces.first[g] < faces.first[g + 1]
            for i in range(size):
                diagonal[i] = most if bounded else diagonal[i]
                target[i] += diagonal[i] * coef[first + i]
                if len(l1):
                    target[i] -= min(max(target[i], -alpha * l1[first + i]), alpha * l1[first + i])
            if not bounded:
                norms[g] = shrink_block(target, diagonal, size, t, level, knee, concavity)
            elif faces is not None:
                norms[g] = shrink_within(
                    faces, g, target[:size], most, t, spline_slope(t, level, knee, concavity)
                )
            support_changed |= (t == 0) != (norms[g] == 0)
            moved = 0.0
            for i in range(size):
                step = target[i] - coef[first + i]
                coef[first + i] = points[slot, at - size + i] = target[i]
                target[i] = steps[slot, at - size + i] = step
                moved += (step * diagonal[i]) ** 2
            push(h, g, target, image)
            worst = max(worst, moved)
        # A sweep measures each block's residual before its step, which then falls by about half.
        worst, first_move = np.sqrt(worst) / 1.5, max(first_move, np.sqrt(worst) / 1.5)
        if has_arrived(aim, first_move, worst) or is_slow(aim, done, first_move, worst):
            return done, first_move, has_arrived(aim, first_move, worst)
        # Groups at zero seldom leave it, so most sweeps skip them.
        full = done % SWEEPS_PER_FULL_SWEEP == 0
        # Extrapolation draws on the sweeps since the support last changed.
        stored, magnified = (0, 1.0) if support_changed else (stored + 1, magnified)
        count = min(stored, ANDERSON_MEMORY)
        assign(images[slot], image)
        for i in range(count):
            gram[i, slot] = gram[slot, i] = dot(steps, i, steps[slot], width)
        due = not support_changed and stored % (2 if magnified <= _MOST_MAGNIFIED else 4) == 0
        if not (due and mixing_weights(gram, count, work, mix)):
            continue
        # Take the extrapolated point only if it lowers the objective.
        clear(proposal)
        clear(move)
        for i in range(count):
            add_scaled(points, i, mix[i], proposal, width)
        # Mixing the stored images saves a pass over the columns, but each time magnifies their rounding.
        magnified *= np.sqrt(count) * norm(mix, 0, count)
        afresh = magnified > _MOST_MAGNIFIED
        for i in range(0 if afresh else count):
            share = np.float32(mix[i])
            for k in range(n):
                move[k] += share * (images[i, k] - image[k])
        _try(
            h, ridge, penalty, blocks, faces, alpha, listed, origin, score, proposal, afresh, target, move,
            image, norms, coef,
        )  # fmt: skip
    return max_sweeps, first_move, False
