"""A standardised problem, with the way from its solutions back to the user's terms and units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .. import tuning
from ..arrays import Floats, Ints, Mask, spans
from ..penalties.inputs import Inputs, Partition
from ..penalties.layout import MAIN, Layout
from ..solvers.problem import Problem
from ..solvers.records import Point
from ..solvers.stretches import Points
from .coefficients import Coefficients, CoefficientStack

_ABSENT_INTERCEPT = -700.0  # of a class that a fold lacks. Its exponential is all but zero


@dataclass(frozen=True, eq=False)
class Standardised:
    problem: Problem
    penalty: Any  # the object that states the problem's penalty
    inputs: Inputs
    partition: Partition
    scaling: Any  # whatever the function that standardised the columns returned
    shift: float | Floats  # that was taken out of y
    total_weight: float
    classes_present: Mask | None = None  # if the rows lack some, for which the problem has no outputs

    @cached_property
    def membership(self) -> sparse.csr_array | None:
        """(variables, the user's terms): which share a column. None if they are the same."""
        variable, term = self.partition.variable, self.inputs.term
        if self.partition.columns is None and np.array_equal(variable, term):
            return None
        term = term if self.partition.columns is None else term[self.partition.columns]
        return sparse.csr_array((np.ones(len(term)), (variable, term)))

    def named_terms(self, terms: Ints) -> Layout:
        """The user's terms that these of the design make up, as positions among their labels."""
        if (members := self.membership) is not None:
            terms = np.unique(
                members.indices[spans(members.indptr[terms], np.diff(members.indptr)[terms])[1]]
            )
        return Layout.from_keys(len(self.inputs.labels), terms.astype(np.int64))

    def names(self, terms: Ints) -> list:
        return term_names(self.inputs.labels, *self.named_terms(terms)[1:])

    def counts(self, points: Points) -> Ints:
        """Of the user's terms that each selects."""
        members = self.membership
        return np.count_nonzero(
            points.selected if members is None else points.selected @ members[points.terms], axis=1
        )

    def coefficients(self, points: Points) -> CoefficientStack:
        design, center = self.problem.design, self.scaling.center
        (intercepts, values), (left, right) = self._by_output(points), design.factors(points.terms)
        main = right == MAIN
        mains = (values * design.column_scales(points.terms))[:, main] if design.has_products else values
        coefs = self._on_bounds(self.scaling.original(mains, left[main]))
        if design.outputs > 1:
            intercepts = intercepts.reshape(len(points.coefs), -1)
            coefs = coefs.reshape(*intercepts.shape, -1)
        if not design.has_products:
            return CoefficientStack((intercepts - coefs @ center) * self.problem.loss.has_level + 0.0, coefs)
        products = self._products(values[:, ~main], left[~main], right[~main])
        return CoefficientStack(intercepts, coefs, products, center)

    def coefficients_of(self, point: Point) -> Coefficients:
        return self.coefficients(Points.of(point)).split()[0]

    def predictors(self, points: Points, matrix: Floats) -> Floats:
        """(points, outputs * the matrix's rows), as a loss takes them."""
        design, count = self.problem.design, len(points.coefs)
        if not design.has_products:
            intercepts, coefs, _, _ = self.coefficients(points)
            etas = coefs.reshape(intercepts.size, -1) @ matrix.T + intercepts.reshape(-1, 1)
            return etas.reshape(count, -1)
        # Standardising the rows is far quicker than taking every product back to the data's units.
        (intercepts, values), (left, right) = self._by_output(points), design.factors(points.terms)
        values = values * design.column_scales(points.terms)
        columns = self.scaling.to_original @ (matrix - self.scaling.center).T
        columns, step = np.vstack([columns, np.ones(len(matrix))]), 16 + tuning.CACHED_ENTRIES // len(matrix)
        etas = intercepts[:, None].repeat(len(matrix), axis=1)
        for top in range(0, len(left), step):
            part = slice(top, top + step)
            etas += values[:, part] @ (columns[left[part]] * columns[right[part]])  # MAIN picks the ones
        return etas.reshape(count, -1)

    def _by_output(self, points: Points) -> tuple[Floats, Floats]:
        """The intercepts and coefficients, in a row for each output of each point."""
        count, outputs, present = len(points.coefs), self.problem.design.outputs, self.classes_present
        intercepts = (points.intercepts + self.shift) * np.full(outputs, self.problem.loss.has_level) + 0.0
        values = points.coefs.reshape(count, points.coefs.shape[1] // outputs, outputs).mT
        if present is not None:
            places = np.flatnonzero(~present) - np.arange(len(present) - outputs)
            intercepts = np.insert(intercepts, places, _ABSENT_INTERCEPT, axis=1)
            values = np.insert(values, places, 0, axis=1)
        return intercepts.ravel(), values.reshape(intercepts.size, values.shape[2])

    def _products(self, values: Floats, left: Ints, right: Ints) -> sparse.csr_array:
        """Each standardised column is a mix of original ones: multiply out one factor, then the other."""
        back, count, (fit, column) = self.scaling.to_original, len(values), values.nonzero()
        left, right, values, width = left[column], right[column], values[fit, column], back.shape[1]
        for size in back.shape:
            form = (
                sparse.csr_array((values, (fit * size + left, right)), shape=(count * size, back.shape[0]))
                @ back
            )
            fit, right = np.divmod(np.arange(count * size).repeat(np.diff(form.indptr)), size)
            left, values = form.indices, form.data
        place = fit * width + np.minimum(left, right), np.maximum(left, right)
        products = sparse.csr_array((values, place), shape=(count * width, width))
        products.eliminate_zeros()
        return products

    def _on_bounds(self, coefs: Floats) -> Floats:
        """A coefficient that is within rounding of a bound is put on it."""
        if bounds := self.problem.bounds:
            coefs = np.clip(coefs, bounds.lower, bounds.upper)
            lengths = np.sqrt(self.problem.design.mean_squares)
            near = (
                1e-11
                * self.problem.unit
                * (abs(bounds.matrix) @ (1 / np.where(lengths > 0, lengths, np.inf)))
            )
            for limit in bounds.lower, bounds.upper:
                coefs = np.where(np.abs(coefs - limit) <= near, limit, coefs)
        return coefs


def term_names(labels: list, first: Ints, second: Ints) -> list:
    return [
        labels[j] if k == MAIN else (labels[j], labels[k]) for j, k in zip(first.tolist(), second.tolist())
    ]
