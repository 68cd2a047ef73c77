"""The selected terms, and the size of each one's effect."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, starts_of
from ..designs.scaling import centre
from ..penalties.layout import MAIN
from ..solvers.records import Point
from .coefficients import Coefficients
from .sample import Sample
from .standardised import Standardised, term_names
from .summary_rows import ratio_name, summary_of
from .summary_table import Summary
from .terms import Terms


class Selection(NamedTuple):
    """The selected terms: variable `first`, times `second` unless that is MAIN."""

    first: Ints
    second: Ints
    ranks: Ints
    effects: Floats
    ratio: str | None

    def names(self, labels: list) -> list:
        return term_names(labels, self.first, self.second)

    def frame(self, terms: Terms, coefficients: Coefficients) -> Summary:
        return summary_of(zip(*self[:4]), terms, coefficients, self.ratio)


def summarise(prepared: Standardised, point: Point, sample: Sample, coef: Floats) -> Selection:
    """`coef` is in the data's units. It serves where the design's terms are not the user's."""
    design, weights, (_, first, second) = (
        prepared.problem.design,
        prepared.problem.loss.weights,
        prepared.named_terms(point.terms),
    )
    ranks, values = point.sizes, point.coef
    if prepared.membership is not None:
        columns = np.flatnonzero(coef)[np.argsort(prepared.inputs.term[coef != 0], kind="stable")]
        first, ranks = np.unique(prepared.inputs.term[columns], return_counts=True)
        second, values = np.full(len(first), MAIN), coef[columns]
    effects, batch, start = np.empty(len(first)), max(1, 200_000 // len(weights)), starts_of(ranks)
    for top in range(0, len(effects), batch):
        edges = start[top : top + batch + 1]
        if prepared.membership is None:
            shares = design.take(point.terms[top : top + batch])
        else:
            shares = sample.matrix[:, columns[edges[0] : edges[-1]]][sample.rows].T
        shares = np.ascontiguousarray(
            np.add.reduceat(shares * values[edges[0] : edges[-1], None], edges[:-1] - edges[0])
        )
        centre(shares, weights)
        effects[top : top + batch] = np.sqrt(shares**2 @ weights)
    return Selection(first, second, ranks, effects, ratio_name(prepared.problem.loss))
