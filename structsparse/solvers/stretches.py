"""The records of several alphas together, as arrays with a row for each. One object apiece would cost more
than solving a small problem does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, spans, starts_of
from .records import Certificate, Point, Solution


class Points(NamedTuple):
    """Each row is a `Point`, with zeros for the terms that only other rows have."""

    terms: Ints
    sizes: Ints
    selected: Mask  # (rows, terms)
    coefs: Floats
    intercepts: Floats  # (rows, outputs), or one column that serves them all

    @staticmethod
    def of(*points: Point) -> "Points":
        return Points.joined(
            [
                Points(
                    terms, sizes, np.ones((1, len(terms)), dtype=bool), coef[None], np.reshape(level, (1, -1))
                )
                for terms, sizes, coef, level in points
            ]
        )

    @staticmethod
    def joined(parts: Sequence["Points"]) -> "Points":
        if len(parts) == 1:
            return parts[0]
        each_terms, each_sizes, _, _, levels = zip(*parts)
        terms, first = np.unique(np.concatenate(each_terms), return_index=True)
        sizes, tops = np.concatenate(each_sizes)[first], np.cumsum([0, *map(len, levels)])
        start = starts_of(sizes)
        selected, coefs = np.zeros((tops[-1], len(terms)), dtype=bool), np.zeros((tops[-1], start[-1]))
        intercepts = np.empty((tops[-1], max(own.shape[1] for own in levels)))
        for part, top, bottom in zip(parts, tops, tops[1:]):
            places, intercepts[top:bottom] = terms.searchsorted(part.terms), part.intercepts
            selected[top:bottom, places] = part.selected
            coefs[top:bottom, spans(start[places], part.sizes)[1]] = part.coefs
        return Points(terms, sizes, selected, coefs, intercepts)

    @property
    def widths(self) -> Ints:
        """How many coefficients each row's selected terms have."""
        return self.selected @ self.sizes

    def rows(self, chosen: slice) -> "Points":
        return Points(
            self.terms, self.sizes, self.selected[chosen], self.coefs[chosen], self.intercepts[chosen]
        )

    def trimmed(self) -> "Points":
        """Without the terms that no row has."""
        used = self.selected.any(axis=0)
        if used.all():
            return self
        coefs = self.coefs.compress(used.repeat(self.sizes), axis=1)
        return Points(self.terms[used], self.sizes[used], self.selected[:, used], coefs, self.intercepts)

    def point(self, row: int) -> Point:
        chosen, levels = self.selected[row], self.intercepts[row]
        coef = self.coefs[row][chosen.repeat(self.sizes)]
        return Point(
            self.terms[chosen], self.sizes[chosen], coef, levels.item() if len(levels) == 1 else levels
        )


@dataclass(frozen=True, eq=False)
class Solutions:
    """Indexing gives a `Solution`. Only the last can have `separating` terms."""

    points: Points
    alphas: Floats
    converged: Mask
    kkts: Floats
    gaps: Floats
    losses: Floats
    passes: Ints
    separating: Ints | None = None

    @staticmethod
    def of(solution: Solution) -> "Solutions":
        point, alpha, certificate, loss, passes, separating = solution
        figures: list = [*(np.array([figure]) for figure in (alpha, *certificate, loss, passes)), separating]
        solutions = Solutions(Points.of(point), *figures)
        vars(solutions)["last"] = solution  # a solver knows the point where it is warm by its identity
        return solutions

    @staticmethod
    def joined(parts: Sequence["Solutions"]) -> "Solutions":
        if len(parts) == 1:
            return parts[0]
        figures = map(np.concatenate, zip(*(part._figures for part in parts)))
        return Solutions(Points.joined([part.points for part in parts]), *figures)

    @property
    def _figures(self) -> tuple[np.ndarray, ...]:
        return self.alphas, self.converged, self.kkts, self.gaps, self.losses, self.passes

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, row: int) -> Solution:
        alpha, converged, kkt, gap, loss, passes = (figure.item(row) for figure in self._figures)
        separating = self.separating if row == len(self) - 1 else None
        return Solution(
            self.points.point(row), alpha, Certificate(converged, kkt, gap), loss, passes, separating
        )

    def __iter__(self) -> Iterator[Solution]:
        return (self[row] for row in range(len(self)))

    @cached_property
    def last(self) -> Solution:
        return self[len(self) - 1]

    @property
    def certificates(self) -> list[Certificate]:
        return list(map(Certificate, self.converged.tolist(), self.kkts.tolist(), self.gaps.tolist()))

    def first(self, count: int) -> "Solutions":
        if count >= len(self):
            return self
        return Solutions(self.points.rows(slice(count)), *(figure[:count] for figure in self._figures))
