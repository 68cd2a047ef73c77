"""Factors: their levels, and their dummy columns."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...arrays import Floats, Ints
from .gaps import gap_name
from .table import first_where, holds_numbers, positions_of_other_dtypes
from .text import require_plain_text, warn_of_many_levels

_UNSEEN = -1


@dataclass(frozen=True, eq=False)
class Factor:
    """A row's code is the position of its level. A level without training rows gets the average dummies."""

    levels: list  # the reference first; None, which comes last, is the level of the gaps
    declared: frozenset  # levels that are no error even if training lacks them
    impute: bool  # whether any other new level is none either
    shares: Floats = field(default_factory=lambda: np.empty(0))  # of the training weight, for each level

    @classmethod
    def of(cls, column: pd.Series, levels: list, impute: bool, declared: Any = None) -> Self:
        """`levels` are those that occur. `weighted` completes the factor."""
        if declared is None:
            declared = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else ()
        return cls([*levels, None] if column.hasnans else levels, frozenset(declared), impute)

    def weighted(self, codes: Ints, weights: Floats) -> Self:
        totals = np.bincount(codes - _UNSEEN, weights, len(self.levels) + 1)[1:]
        return replace(self, shares=totals / totals.sum())

    @property
    def lacks_a_level(self) -> bool:
        return not self.shares.all()

    def codes(self, column: pd.Series) -> Ints:
        rows, distinct = _distinct(column)  # a gap is at -1, so that None goes last below
        code_of = {level: code for code, level in enumerate(self.levels)}
        values = [*distinct.tolist(), None]
        refused = [value not in code_of and not self._tolerates(value) for value in values]
        if any(refused) and np.take(refused, rows).any():
            known = ", ".join(map(repr, self.levels[:10])) + (", ..." if len(self.levels) > 10 else "")
            remedy = "" if self.impute else " Recode it, or fit with on_missing='impute'."
            raise ValueError(
                f"Column {column.name!r} has the unseen level {first_where(column, np.take(refused, rows))}; "
                f"its levels are {known}.{remedy}"
            )
        return np.array([code_of.get(value, _UNSEEN) for value in values])[rows]

    def width(self, drop_reference: bool) -> int:
        """A factor of one level keeps a column of zeros, so that no term is empty."""
        return max(len(self.levels) - drop_reference, 1)

    def column_names(self, name: Any, drop_reference: bool) -> list[str]:
        levels = self.levels[drop_reference:]
        return [gap_name(name) if level is None else f"{name}[{level}]" for level in levels] or [str(name)]

    def references(self, name: Any, drop_reference: bool) -> list[str]:
        """The name of the level that has no column, if there is one."""
        first = int(np.argmax(self.shares > 0))
        return [self.column_names(name, False)[first]] if drop_reference else []

    def dummies(self, codes: Ints, drop_reference: bool) -> Floats:
        block = np.zeros((len(codes), len(self.levels) + 1), order="F")  # the spare column takes _UNSEEN
        block[np.arange(len(codes)), codes] = 1
        averages = np.append(self.shares, 0)
        block[averages[codes] == 0] = averages
        if drop_reference:  # in a fold that lacks the reference, the next level takes its place
            block[:, np.argmax(self.shares > 0)] = 0
        return block[:, drop_reference : drop_reference + self.width(drop_reference)]

    def sparse_dummies(self, codes: Ints) -> sparse.csc_array:
        """One for every level. An unseen level has none, which is the average if the effects are centred."""
        rows = np.flatnonzero(codes != _UNSEEN)
        return sparse.csc_array(
            (np.ones(len(rows)), (rows, codes[rows])), shape=(len(codes), len(self.levels))
        )

    def _tolerates(self, value: Any) -> bool:
        """A number among levels of text, or the reverse, is a column of the wrong type and no new level."""
        if value is None or value in self.declared:
            return True
        known = [level for level in self.levels[:2] + self.levels[-2:] if level is not None]
        kinds = {isinstance(level, str) for level in known}
        return self.impute and (not kinds or isinstance(value, str) in kinds)


def _distinct(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row's position among some values, which include all that occur."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes.astype(np.int64), column.dtype.categories
    return pd.factorize(column)


def find_factors(frame: pd.DataFrame, impute: bool) -> dict[Any, Factor]:
    """The columns that are factors, by name."""
    found, names = {}, frame.columns.tolist()
    for position in positions_of_other_dtypes(frame):
        column = frame.iloc[:, position]
        if (levels := levels_if_factor(column, impute)) is not None:
            found[names[position]] = Factor.of(column, levels, impute)
            if not isinstance(column.dtype, pd.CategoricalDtype):
                warn_of_many_levels(column, levels, impute)
    return found


def levels_if_factor(column: pd.Series, impute: bool = False) -> list | None:
    """The levels of a text or category column, None for numbers, and an error for anything doubtful."""
    if holds_numbers(column):
        return None
    levels = observed_levels(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        require_plain_text(column, levels, impute)
    return levels


def observed_levels(column: pd.Series) -> list:
    """The values that occur, in category order or else sorted."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, categories = _distinct(column)
        return categories[np.bincount(codes + 1, minlength=len(categories) + 1)[1:] > 0].tolist()
    try:
        values = column.drop_duplicates().dropna().tolist()
        return sorted(values, key=lambda value: (isinstance(value, str), value))
    except TypeError as error:
        raise TypeError(f"Column {column.name!r} must hold real numbers or text: {error}.") from error
