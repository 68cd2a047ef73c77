"""A concave function of the norms of an interaction penalty."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Ints
from .base import Penalty
from .group import GroupPenalty, GroupSCAD
from .hiernet import HierNet
from .inputs import Inputs
from .interaction import NormSum
from .shape import Shape
from .structure import Structure


class Hierarchical(Penalty):
    """sum over g of w_g * p(N_g; alpha), for a base penalty alpha * sum over g of w_g * N_g

    p is `function`, any `GroupPenalty`, and N_g runs over the base's group norms and each product's own
    magnitude. The weights stand outside p, so the slope at zero is in proportion to the base's.
    """

    has_products = True

    def __init__(self, base: NormSum, function: GroupPenalty) -> None:
        self.base = base
        self.function = function
        self.check()

    def check(self) -> None:
        name = type(self).__name__
        if not (isinstance(self.base, NormSum) and self.base.has_table):
            raise ValueError(f"{name} takes CAP, HierNet, Pairwise, Contiguous or Nested, not {self.base!r}.")
        if isinstance(self.base, HierNet) and not self.base.strong:
            raise ValueError(
                "A concave function cannot take HierNet(strong=False): a product's split between its parents "
                "is not unique, so the coefficients do not define the norms that it would act on."
            )
        if not isinstance(self.function, GroupPenalty) or self.function.ridge_ratio:
            raise ValueError(f"function must be a GroupPenalty without a ridge_ratio, not {self.function!r}.")
        self.base.check()
        self.function.check()

    @property
    def shape(self) -> Shape:
        return self.function.shape

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        return self.base

    @property
    def hierarchy(self) -> str:
        return self.base.hierarchy

    def value(self, main: ArrayLike, interactions: ArrayLike, alpha: float) -> float:
        """The whole penalty term at this alpha, which is no plain multiplier here."""
        table, magnitudes = self.base.tabulated(main, interactions)
        groups, terms = (
            self.function.value(t, np.full(len(t), alpha)) for t in (table.norms(magnitudes), magnitudes)
        )
        return float(table.weight @ groups + table.l1 @ terms)


class HierarchicalSCAD(Hierarchical):
    """`Hierarchical` with SCAD, which leaves every norm unshrunk beyond a * alpha."""

    def __init__(self, base: NormSum, a: float = 3) -> None:
        self.base = base
        self.a = a
        self.check()

    @property
    def function(self) -> GroupPenalty:  # type: ignore[override]
        return GroupSCAD(self.a)
