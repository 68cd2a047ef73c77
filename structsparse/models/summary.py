"""The selected terms, and the size of each one's effect."""

from typing import NamedTuple

import numpy as np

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
    if prepared.membership is not None:
        coef = np.atleast_2d(coef)
        columns = np.flatnonzero(coef.any(axis=0))
        columns = columns[np.argsort(prepared.inputs.term[columns], kind="stable")]
        first, ranks = np.unique(prepared.inputs.term[columns], return_counts=True)
        second, values = np.full(len(first), MAIN), coef[:, columns]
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
