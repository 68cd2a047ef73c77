"""The selected terms, and the size of each one's effect."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, starts_of
from ..designs.scaling import centre
from ..penalties.layout import MAIN
from ..solvers.records import Point
from .sample import Sample
from .standardised import Standardised, term_names


class Selection(NamedTuple):
    """The selected terms: variable `first`, times `second` unless that is MAIN."""

    first: Ints
    second: Ints
    ranks: Ints
    effects: Floats

    def names(self, labels: list) -> list:
        return term_names(labels, self.first, self.second)


def summarise(prepared: Standardised, point: Point, sample: Sample, coef: Floats) -> Selection:
    """`coef` is in the data's units. It serves where the design's terms are not the user's.

    A term's squared effects on several outputs are summed.
    """
    design, (_, first, second) = prepared.problem.design, prepared.named_terms(point.terms)
    weights = prepared.problem.loss.weights[: design.n_rows]
    ranks, values = point.sizes // design.outputs, point.coef.reshape(-1, design.outputs).T
    coef = np.atleast_2d(coef)
    if prepared.membership is not None:
        columns = np.flatnonzero(coef.any(axis=0))
        columns = columns[np.argsort(prepared.inputs.term[columns], kind="stable")]
        first, ranks = np.unique(prepared.inputs.term[columns], return_counts=True)
        second, values = np.full(len(first), MAIN), coef[:, columns]
    if design.is_sparse:
        return Selection(first, second, ranks, _sparse_effects(prepared, sample, coef)[first])
    squares, batch, start = np.zeros(len(first)), max(1, 200_000 // len(weights)), starts_of(ranks)
    for top in range(0, len(squares), batch):
        edges = start[top : top + batch + 1]
        if prepared.membership is None:
            taken = design.take(point.terms[top : top + batch])
        else:
            taken = sample.matrix[:, columns[edges[0] : edges[-1]]][sample.rows].T
        for own in values[:, edges[0] : edges[-1], None]:
            shares = np.ascontiguousarray(np.add.reduceat(taken * own, edges[:-1] - edges[0]))
            centre(shares, weights)
            squares[top : top + batch] += shares**2 @ weights
    return Selection(first, second, ranks, np.sqrt(squares))


def _sparse_effects(prepared: Standardised, sample: Sample, coef: Floats) -> Floats:
    """Of all the user's terms, none of which is written out."""
    term, weights = prepared.inputs.term, prepared.problem.loss.weights[: len(sample.rows)]
    squares = np.zeros(len(prepared.inputs.labels))
    for own in coef:
        used = np.flatnonzero(own)
        by_term = sparse.csc_array((own[used], (used, term[used])), shape=(len(term), len(squares)))
        shares = sparse.coo_array((sample.matrix @ by_term)[sample.rows])
        mass = weights[shares.row]
        means, covered = (np.bincount(shares.col, each, len(squares)) for each in (mass * shares.data, mass))
        spread = np.bincount(shares.col, mass * (shares.data - means[shares.col]) ** 2, len(squares))
        squares += spread + np.where(covered < 1 - 1e-12, 1 - covered, 0) * means**2
    return np.sqrt(squares)
