"""The table of selected terms."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, starts_of
from ..designs.scaling import centre
from ..penalties.layout import MAIN
from ..solvers.records import Point
from .coefficients import Coefficients
from .sample import Sample
from .standardised import Standardised, term_names
from .terms import Terms

_COLUMNS = ["term", "df", "effect", "coef"]
_MOST_LISTED = 12


class Summary(pd.DataFrame):
    """Prints a term's coefficients one to a line, where pandas would cut their dict short."""

    def __repr__(self) -> str:
        if self.columns.tolist() != _COLUMNS:
            return super().__repr__()
        if self.empty:
            return "No term is selected."
        rows = [tuple(_COLUMNS), *self._lines()]
        width = min(60, max(len(row[0]) for row in rows))
        return "\n".join(
            f"{term:<{width}} {df:>4} {effect:>10} {coef:>13}".rstrip() for term, df, effect, coef in rows
        )

    def _repr_html_(self) -> None:
        """Notebooks show the text too."""

    def _lines(self) -> Iterator[tuple[str, ...]]:
        for term, df, effect, coef in self.itertuples(index=False):
            several = coef if isinstance(coef, dict) else {}
            yield str(term), str(df), _digits(effect, 4), "" if several else _digits(coef, 6)
            for name, value in islice(several.items(), _MOST_LISTED):
                yield f"  {name}", "", "", _digits(value, 6)
            if len(several) > _MOST_LISTED:
                yield f"  and {len(several) - _MOST_LISTED} more", "", "", ""


def _digits(value: object, count: int) -> str:
    return f"{value:.{count}g}" if isinstance(value, float) else str(value)


class Selection(NamedTuple):
    """The selected terms: variable `first`, times `second` unless that is MAIN."""

    first: Ints
    second: Ints
    ranks: Ints
    effects: Floats

    def names(self, labels: list) -> list:
        return term_names(labels, self.first, self.second)

    def frame(self, terms: Terms, coefficients: Coefficients) -> Summary:
        order = np.argsort(terms.term_of_column, kind="stable")
        columns = np.split(order, starts_of(np.bincount(terms.term_of_column))[1:-1])
        labels, names, records = terms.labels, terms.column_names, []
        products = (
            {} if coefficients.interactions is None else dict(coefficients.interactions.todok().items())
        )
        for j, k, rank, effect in zip(*self):
            if k == MAIN:
                term, values = str(labels[j]), {names[a]: float(coefficients.coef[a]) for a in columns[j]}
            else:
                term = f"{labels[j]}:{labels[k]}"
                values = {
                    f"{names[a]}:{names[b]}": float(products.get((min(a, b), max(a, b)), 0))
                    for a in columns[j]
                    for b in columns[k]
                }
            records.append((term, rank, effect, next(iter(values.values())) if len(values) == 1 else values))
        table = pd.DataFrame(records, columns=_COLUMNS)
        return Summary(table.sort_values("effect", ascending=False, kind="stable", ignore_index=True))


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
    return Selection(first, second, ranks, effects)
