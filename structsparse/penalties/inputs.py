"""What a penalty may know of X, and how it divides the columns into variables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .weights import weights_by_label


class Inputs(NamedTuple):
    """The matrix's columns as the user sees them, and the options that bear on the penalty."""

    term: Ints  # of each column: its position among `labels`
    labels: list
    source: Ints  # of each column: the input column or formula term that it comes from, among `sources`
    sources: list
    standardize: str | bool  # "group", "column" or False
    group_weights: float | Mapping | None

    def weights(self, default: Floats) -> Floats:
        """Of each term. An infinite one is 1 here, as its columns are `excluded`."""
        weights = weights_by_label(self.group_weights, self.labels, default)
        return np.where(np.isinf(weights), 1, weights)

    def excluded(self) -> Mask:
        """The columns of the terms of infinite weight."""
        return np.isinf(weights_by_label(self.group_weights, self.labels, np.ones(len(self.labels))))[
            self.term
        ]


class Partition(NamedTuple):
    """The columns that the design is made of, and the variable that each belongs to."""

    variable: Ints
    standardize: str | bool  # "group" mixes a variable's columns, and so suits only some penalties
    excluded: Mask  # whose coefficient is held at zero
    # Their positions in the matrix, if they are not all of them once and in order.
    columns: Ints | None = None
    keeps_constants: bool = False  # whether a coefficient can matter even where its column is constant


def by_source(inputs: Inputs, excluded: Mask) -> Partition:
    """For a penalty that looks inside groups: each input column, factor or spline is a variable."""
    return Partition(inputs.source, inputs.standardize and "column", excluded)
