"""From a sample to a standardised problem, and from its solutions back to the data's units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, block_norms, spans, starts_of
from ..penalties.base import Penalty
from ..penalties.group import weights_by_label
from ..penalties.layout import MAIN, product_keys
from ..solvers.designs import Design, InteractionDesign, centre
from ..solvers.losses import Gaussian, Loss
from ..solvers.problem import Problem
from ..solvers.records import Point
from .coefficients import Coefficients
from .pairs import candidate_pairs
from .sample import Sample
from .scaling import Scaling, standardise


class Stack(NamedTuple):
    """Coefficients in the data's units, with one entry or row for each fit."""

    intercepts: Floats
    coefs: Floats
    interaction_coefs: list[sparse.csr_array] | None = None
    center: Floats | None = None


class Basis:
    problem: Problem
    scaling: Scaling

    def __init__(self, sample: Sample, family: type[Loss], intercept: bool) -> None:
        y, weights, offset = (values[sample.rows] for values in (sample.y, sample.weights, sample.offset))
        self.labels, self.total_weight, self.shift = sample.terms.labels, float(weights.sum()), 0.0
        weights /= self.total_weight
        if family is Gaussian:
            y, offset = y - offset, np.zeros(len(y))
            self.shift = centre(y[None], weights, intercept).item()
        elif intercept and not family.has_finite_intercept(y):
            raise ValueError(
                f"The training rows have 1 class only: y is always {y[0]:g}, so the intercept is infinite."
            )
        self.loss = family(y, weights, offset)

    def stacked(self, points: Sequence[Point]) -> Stack:
        raise NotImplementedError

    def coefficients(self, points: Sequence[Point]) -> list[Coefficients]:
        intercepts, coefs, products, center = self.stacked(points)
        return [
            Coefficients(intercept, coefs[i], products[i] if products else None, center)
            for i, intercept in enumerate(intercepts.tolist())
        ]

    def point(self, coefficients: Coefficients) -> Point:
        raise NotImplementedError

    def names(self, terms: Iterable[int]) -> list:
        return [self.labels[term] for term in terms]

    def predictors(self, points: Sequence[Point], matrix: Floats) -> Floats:
        """One row of linear predictors for each point, on new rows."""
        raise NotImplementedError

    def _intercepts(self, points: Sequence[Point]) -> Floats:
        """Those of the centred columns, in the units of y."""
        return np.array([point.intercept for point in points]) + self.shift


class GroupBasis(Basis):
    def __init__(
        self,
        sample: Sample,
        family: type[Loss],
        penalty: Penalty,
        standardize: str | bool,
        intercept: bool,
        group_weights: float | Mapping | None,
    ) -> None:
        super().__init__(sample, family, intercept)
        rows, spread, self.scaling = standardise(sample, self.loss.weights, standardize, intercept, intercept)
        start = self.scaling.start
        sizes = np.diff(start[1:]) if standardize == "group" else np.bincount(sample.terms.term_of_column)
        weights = weights_by_label(group_weights, self.labels, np.sqrt(np.maximum(sizes, 1)))
        self.problem = Problem(Design(rows, start, spread, weights), self.loss, penalty)

    def stacked(self, points: Sequence[Point]) -> Stack:
        start, values = self.scaling.start, np.concatenate([point.coef for point in points])
        terms = np.concatenate([point.terms for point in points])
        rows = spans(start[terms + 1], self.problem.design.sizes[terms])[1]
        ends = starts_of(np.array([len(point.coef) for point in points]))
        coefs = (
            sparse.csr_array((values, rows, ends), shape=(len(points), start[-1])) @ self.scaling.to_original
        )
        return Stack(self._intercepts(points) - coefs @ self.scaling.center, coefs.toarray())

    def predictors(self, points: Sequence[Point], matrix: Floats) -> Floats:
        intercepts, coefs, *_ = self.stacked(points)
        return intercepts[:, None] + coefs @ matrix.T

    def point(self, coefficients: Coefficients) -> Point:
        design = self.problem.design
        coef = (self.scaling.to_standard @ coefficients.coef)[design.start[1] :]
        selected = block_norms(coef, design.sizes) > 0
        intercept = coefficients.intercept - self.shift + float(coefficients.coef @ self.scaling.center)
        return Point(
            np.flatnonzero(selected),
            design.sizes[selected],
            coef[np.repeat(selected, design.sizes)],
            intercept,
        )


class InteractionBasis(Basis):
    def __init__(
        self,
        sample: Sample,
        family: type[Loss],
        penalty: Penalty,
        standardize: bool,
        intercept: bool,
        group_weights: float | Mapping | None,
        pairs: Iterable | None,
        squares: bool,
    ) -> None:
        super().__init__(sample, family, intercept)
        mode = "group" if standardize else False
        rows, spread, self.scaling = standardise(
            sample, self.loss.weights, mode, bool(standardize), intercept
        )
        start, p = self.scaling.start, len(self.labels)
        squared = np.zeros(p, dtype=bool)
        if squares:  # a factor or spline is not multiplied with itself, and two values have no curve
            for j in np.flatnonzero(
                (np.bincount(sample.terms.term_of_column) == 1) & (np.diff(start[1:]) == 1)
            ):
                values = rows[start[j + 1]]
                squared[j] = ((values > values.min()) & (values < values.max())).any()
        weights = weights_by_label(group_weights, self.labels, np.ones(p))
        listed = None if pairs is None else candidate_pairs(pairs, self.labels)
        self.design = InteractionDesign(rows, start, spread, weights, listed, squared)
        self.problem = Problem(self.design, self.loss, penalty)

    def names(self, terms: Iterable[int]) -> list:
        labels, layout = self.labels, self.design.layout(np.fromiter(terms, dtype=np.int64))
        return [
            labels[j] if k == MAIN else (labels[j], labels[k]) for j, k in zip(layout.first, layout.second)
        ]

    def stacked(self, points: Sequence[Point]) -> Stack:
        design, back, width = self.design, self.scaling.to_original, len(self.scaling.center)
        left, right = design.factors(np.concatenate([point.terms for point in points]))
        values = np.concatenate([point.coef for point in points])
        which, main = np.repeat(np.arange(len(points)), [len(point.coef) for point in points]), right == MAIN
        standard = np.zeros((len(design.rows), len(points)))
        standard[left[main], which[main]] = values[main]
        standard[design.start[1] :] *= np.repeat(design.main_scale, design.sizes)[:, None]
        coefs = np.ascontiguousarray((back.T @ standard).T)
        # Each standardised row is a mix of original columns: multiply out one factor, then the other.
        which, left, right, values = which[~main], left[~main], right[~main], values[~main]
        for _ in range(2):
            entry, at = spans(back.indptr[left], np.diff(back.indptr)[left])
            which, left, right, values = (
                which[entry],
                right[entry],
                back.indices[at],
                values[entry] * back.data[at],
            )
        place = which * width + np.minimum(left, right), np.maximum(left, right)
        stacked = sparse.csr_array((values, place), shape=(len(points) * width, width))
        stacked.eliminate_zeros()
        products = [stacked[i * width : (i + 1) * width] for i in range(len(points))]
        return Stack(self._intercepts(points), coefs, products, self.scaling.center)

    def predictors(self, points: Sequence[Point], matrix: Floats) -> Floats:
        terms = np.unique(np.concatenate([point.terms for point in points]))
        start = starts_of(self.design.term_sizes(terms))
        coefs = np.zeros((len(points), start[-1]))
        for row, point in zip(coefs, points):
            row[spans(start[terms.searchsorted(point.terms)], point.sizes)[1]] = point.coef
        step, etas = max(16, 1_000_000 // max(start[-1], matrix.shape[1])), []
        for top in range(0, len(matrix), step):
            rows = self.scaling.to_original @ (matrix[top : top + step] - self.scaling.center).T
            etas.append(coefs @ replace(self.design, rows=rows).columns(terms))
        return np.hstack(etas) + self._intercepts(points)[:, None]

    def point(self, coefficients: Coefficients) -> Point:
        design, there = self.design, self.scaling.to_standard
        mains = there @ coefficients.coef
        mains[design.start[1] :] /= np.repeat(design.main_scale, design.sizes)
        form = there @ coefficients.interactions @ there.T
        form = sparse.coo_array(sparse.triu(form) + sparse.triu(form.T, 1))
        form.eliminate_zeros()
        variable = np.repeat(np.arange(-1, design.n_variables), np.diff(design.start))
        products = product_keys(design.n_variables, variable[form.row], variable[form.col])
        terms = np.unique(np.r_[variable[mains != 0], products])
        left, right = design.factors(terms)
        coef, paired = mains[left], right != MAIN
        if paired.any():
            coef[paired] = form.tocsr()[left[paired], right[paired]]
        return Point(terms, design.term_sizes(terms), coef, coefficients.intercept - self.shift)
