"""The sparse group lasso of Simon, Friedman, Hastie & Tibshirani (2013)."""

import numpy as np

from ..arrays import Ints
from .base import Penalty, check_share
from .inputs import Inputs, Partition, by_source
from .set_norms import SetNorms, incidence
from .structure import Structure


class SparseGroupLasso(Penalty):
    """(1 - l1_ratio) * sum_g w_g ||b_g||_2 + l1_ratio * sum_j |b_j|

    It selects groups, and columns within them. The columns have unit variance unless `standardize=False`.
    A factor or spline of k columns stays whole: its |b_j| is sqrt(k) times their l2 norm.
    """

    def __init__(self, l1_ratio: float = 0.05) -> None:
        self.l1_ratio = l1_ratio
        self.check()

    def check(self) -> None:
        check_share("l1_ratio", self.l1_ratio)

    def partition(self, inputs: Inputs) -> Partition:
        return by_source(inputs, inputs.excluded())._replace(variable=_variables(inputs))

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        weights, group = inputs.weights(np.sqrt(np.bincount(inputs.term))), np.zeros_like(ranks)
        group[variable := _variables(inputs)] = inputs.term
        l1 = self.l1_ratio * np.sqrt(np.bincount(variable)) * (weights[group] > 0)
        members = incidence(group, np.arange(len(group)), (len(weights), len(group)))
        return SetNorms(members, (1 - self.l1_ratio) * weights, 2, l1)


def _variables(inputs: Inputs) -> Ints:
    """Numbered group by group, since the fastest method needs a group's columns side by side."""
    return np.unique(inputs.term * len(inputs.sources) + inputs.source, return_inverse=True)[1]
