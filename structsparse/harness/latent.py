"""The cheapest split of reported coefficients between the sets of a latent penalty."""

from itertools import pairwise

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, block_norms, starts_of
from ..models.standardised import Standardised
from ..penalties.atoms import group_norms
from ..solvers.conic.clarabel import solve

_NEGLIGIBLE = 1e-8  # of the largest coefficient


def cheapest_split(prepared: Standardised, coef: Floats) -> Floats:
    """For each output's row of coef, one for each of the scaling's `places`. A column's add up to its own."""
    owner, sizes = np.sort(prepared.partition.variable), prepared.problem.design.sizes
    # A set that holds no selected column could only add shares that cancel.
    sets = np.unique(owner[coef[:, prepared.scaling.places].any(axis=0) & (sizes[owner] > 0)])
    split = _split_among(prepared, coef, sets)
    # A set that is on the verge of a share leaves the others' inexact.
    used = np.unique(owner[split.any(axis=0)])
    return split if len(used) == len(sets) else _split_among(prepared, coef, used)


def _split_among(prepared: Standardised, coef: Floats, sets: Ints) -> Floats:
    design, scaling = prepared.problem.design, prepared.scaling
    weights = prepared.problem.structure.separable_weights
    assert weights is not None
    owner, split = np.sort(prepared.partition.variable), np.zeros((len(coef), len(scaling.places)))
    places = np.flatnonzero(np.isin(owner, sets))
    to_standard = scaling.to_standard[design.factors(sets)[0]][:, places]
    lengths = np.sqrt(to_standard.power(2).sum(axis=0))
    places, to_standard, lengths = places[lengths > 0], to_standard[:, lengths > 0], lengths[lengths > 0]
    if not (size := np.abs(coef[:, scaling.places[places]] * lengths).max(initial=0)):
        return split
    # The unknowns are the shares times their columns' lengths, which are the same in every set.
    _, first, column = np.unique(scaling.places[places], return_index=True, return_inverse=True)
    shares, sizes = cp.Variable((len(places), len(coef))), design.term_sizes(sets)
    standard = cp.vec(to_standard @ sparse.diags_array(1 / lengths) @ shares, order="C")
    cost = weights[sets] @ group_norms(standard, [range(*ends) for ends in pairwise(starts_of(sizes))], 2)
    total = sparse.csr_array((np.ones(len(places)), (column, np.arange(len(places)))))
    whole = (coef[:, scaling.places[places]] * lengths)[:, first].T / size
    solve(cp.Problem(cp.Minimize(cost), [total @ shares == whole]))
    used = block_norms(standard.value, sizes) > _NEGLIGIBLE
    split[:, places] = size * shares.value.T / lengths * used[sets.searchsorted(owner[places])]
    return split
