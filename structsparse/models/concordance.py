"""Harrell's concordance, without listing the pairs."""

import numpy as np

from ..arrays import Floats, Ints
from ..losses.risk_sets import EVENT, RiskSets


def concordance(y: Floats, risks: Floats, weights: Floats) -> float:
    """The share of pairs in which the row that has the event has the higher risk. Equal risks count a half.

    An event is paired with each row of its stratum that is at risk then and has no event at that very time.
    A pair's weight is the product of its rows'.
    """
    sets, ranks = RiskSets(y), np.unique(risks, return_inverse=True)[1]
    # A row joins the pairs at its first time, and leaves after its last or at its own event.
    changes = np.r_[sets.first, sets.last - y[:, EVENT].astype(np.int64)]
    own = ranks[sets.events]
    limits = np.array([own, own + 1, np.full(len(own), len(y))])
    sums = _dominated(changes, np.tile(ranks, 2), np.r_[weights, -weights], sets.event_time + 1, limits)
    lower, no_higher, pairs = sums @ weights[sets.events]
    if not pairs > 1e-12 * weights.sum() * weights[sets.events].sum():
        raise ValueError(
            "Concordance needs an event that another row of its stratum outlives, and y has none."
        )
    return float((lower + no_higher) / 2 / pairs)


def _dominated(times: Ints, ranks: Ints, weights: Floats, before: Ints, below: Ints) -> Floats:
    """For each query, the weight of the entries whose time is less than `before`, and rank less than `below`.

    The times before a limit fall into one block for each binary digit of that limit that is 1.
    """
    sums, span = np.zeros(below.shape), max(ranks.max(), below.max()) + 1
    for digit in range(int(before.max()).bit_length()):
        keys = (times >> digit) * span + ranks
        order = np.argsort(keys)
        keys, running, block = keys[order], np.r_[0, weights[order].cumsum()], ((before >> digit) - 1) * span
        sums += (before >> digit & 1) * (
            running[keys.searchsorted(block + below)] - running[keys.searchsorted(block)]
        )
    return sums
