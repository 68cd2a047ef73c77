"""The columns of a growing list of terms, formed on demand from the design's own."""

import numpy as np

from .. import tuning
from ..arrays import Floats, Ints, starts_of
from ..kernels.implicit import ImplicitColumns, form
from ..penalties.layout import MAIN
from .cells import Levels, crossed, levels_of
from .columns import Columns, aligned_singles, padded_length
from .dense import Design
from .scaling import centre


class FormedColumns(Columns):
    """The first is the intercept's, if there is one. The others are then centred, to keep out of its way."""

    def __init__(self, design: Design, weights: Floats) -> None:
        self._design, self._weights, self.width = design, weights, int(design.has_intercept)
        self.n, self.length = design.n_rows, padded_length(design.n_rows)
        # Factor 0 is a column of ones, the partner of the main effects.
        self._ones = np.ones(self.n)
        factors = design.columns if design.has_intercept else np.vstack([self._ones, design.columns])
        first, self._single_factors = np.zeros(self.width, dtype=np.int64), aligned_singles(factors)
        tables: tuple = (
            np.empty((0, 5), dtype=np.int64),
            np.empty((0, self.n), dtype=np.int32),
            np.empty(0),
            np.empty(0),
        )
        self._set(ImplicitColumns(factors, first, first, first + 1.0, first + 0.0, first, *tables))
        self.means = np.zeros(self.width)  # what centring took from each column
        self._levels: dict[int, Levels | None] = {}

    @property
    def work(self) -> int:
        exact = self.exact
        return self.n * (len(exact.order) + tuning.TABLE_WORK * len(exact.tabled)) + len(exact.values)

    def _set(self, exact: ImplicitColumns) -> None:
        self.exact, self.width = exact, len(exact.left)
        self.singles = self.placeholder = exact._replace(
            factors=self._single_factors,
            values=exact.values.astype(np.float32),
            scratch=exact.scratch.view(np.float32),
        )

    def append(self, keys: Ints) -> tuple[Ints, Floats, dict[int, Floats]]:
        """Returns each term's number of columns and their curvature, and the `crossed` bases by position."""
        design, old, lift = self._design, self.exact, 1 - self._design.has_intercept
        widths = design.term_sizes(keys) // design.outputs
        wide = np.flatnonzero((widths >= tuning.TABLED_COLUMNS) & (keys >= design.n_variables))
        tables = {at: found for at in wide.tolist() if (found := self._table(keys[[at]]))}
        is_plain = np.ones(len(keys), dtype=bool)
        for at, (levels, _, _) in tables.items():
            widths[at], is_plain[at] = len(levels.values), False
        start, plain = starts_of(widths), is_plain.repeat(widths)
        left, right = np.zeros((2, start[-1]), dtype=np.int64)
        scale, shift, squares = np.zeros((3, start[-1]))
        first, second = design.factors(keys[is_plain])
        left[plain], right[plain] = (second != MAIN) * (second + lift), first + lift
        scale[plain] = design.column_scales(keys[is_plain])
        shift[plain], squares[plain] = self._moments(left[plain], right[plain], scale[plain])
        scale[squares == 0] = 0  # or rounding would leave something of a constant column
        curvatures = np.add.reduceat(squares, start[:-1]) / widths
        tabled, cell, values, offset = [old.tabled], [old.cell], [old.values], len(old.values)
        for at, ((code, table), factor, _) in tables.items():
            shift[start[at] : start[at + 1]], curvatures[at] = self._table_moments(code, table, factor)
            squares[start[at] : start[at + 1]] = curvatures[at]
            tabled.append(
                [[self.width + start[at], len(table) * (curvatures[at] > 0), table.shape[1], factor, offset]]
            )
            cell.append(code[None].astype(np.int32))
            values.append(table.ravel())
            offset += table.size
        self.means, shift = np.concatenate([self.means, shift]), shift * (squares > 0)
        left, right, scale, shift = map(np.concatenate, zip(old[1:5], (left, right, scale, shift)))
        order = np.flatnonzero(scale)
        order = order[(right // tuning.CACHED_FACTORS * len(old.factors) + left)[order].argsort()]
        arrays = *map(np.concatenate, (tabled, cell, values)), np.empty(4 * self.n * (offset > 0))
        self._set(ImplicitColumns(old.factors, left, right, scale, shift, order, *arrays))
        return widths, curvatures, {at: basis for at, (_, _, basis) in tables.items() if basis is not None}

    def _moments(self, left: Ints, right: Ints, scale: Floats) -> tuple[Floats, Floats]:
        """The mean that is to be taken from each of these products, and its mean square after that."""
        factors, (means, squares) = self.exact.factors, np.empty((2, len(left)))
        step = tuning.CACHED_ENTRIES // self.n + 1
        for top in range(0, len(left), step):
            part = slice(top, top + step)
            block = factors[left[part]] * factors[right[part]]
            means[part] = centre(block, self._weights, self._design.has_intercept)
            squares[part] = np.square(block, out=block) @ self._weights
        return means * scale, squares * scale**2

    def _table(self, key: Ints) -> tuple[Levels, int, Floats | None] | None:
        """A product as a table times a factor, and the table's basis."""
        design, layout = self._design, self._design.layout(key).ordered()
        pair = layout.first.item(), layout.second.item()
        for j in set(pair) - self._levels.keys():
            block = design.columns[design.start[j + 1] : design.start[j + 2]]
            self._levels[j] = levels_of(block) if len(block) > 1 else None
        first, second = (self._levels[j] for j in pair)
        if (
            first and second and np.ptp(design.mean_squares) == 0
        ):  # else a ridge could tell the directions apart
            levels, basis = crossed(first, second)
            return levels, 0, basis
        other = pair[bool(first)]
        if (either := first or second) and design.sizes[other] == 1:
            return either, design.start[other + 1] + 1 - design.has_intercept, None
        return None

    def _table_moments(self, code: Ints, table: Floats, factor: int) -> tuple[Floats, float]:
        """The means, and the largest curvature: rare cells put that far above the mean one."""
        multiplier, centred = self.exact.factors[factor], self._design.has_intercept
        means = table @ np.bincount(code, self._weights * multiplier) * centred
        moments = (table * np.bincount(code, self._weights * multiplier**2)) @ table.T
        largest = np.linalg.eigvalsh(moments - np.outer(means, means))[-1]
        return means, largest * (largest > 1e-13 * np.trace(moments))

    def gram(self, weights: Floats, first: int, single: bool) -> Floats:
        gram, root = np.zeros((self.width - first, self.width)), np.sqrt(weights)
        step = max(tuning.CACHED_ROWS, tuning.CACHED_ENTRIES // self.width)
        for top in range(0, self.n, step):
            block = np.empty((self.width, min(step, self.n - top)), dtype=np.float32 if single else float)
            form(self.singles if single else self.exact, top, root.astype(block.dtype), block)
            gram += block[first:] @ block.T
        return gram
