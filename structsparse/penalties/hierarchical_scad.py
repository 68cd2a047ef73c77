"""SCAD on the norms of an interaction penalty."""

from numpy.typing import ArrayLike

from .base import Penalty
from .group import GroupSCAD
from .hiernet import HierNet
from .interaction import NormSum
from .structure import Grouping, Structure


class HierarchicalSCAD(Penalty):
    """sum over g of w_g * p(N_g; alpha), for a base penalty alpha * sum over g of w_g * N_g

    p is SCAD, and N_g runs over the base's group norms and each product's own magnitude. The weights stand
    outside p, so the slope at zero is the base's and every norm is left unshrunk beyond a * alpha.
    """

    has_products = True

    def __init__(self, base: NormSum, a: float = 3) -> None:
        self.base = base
        self.a = a
        self.check()

    def check(self) -> None:
        if not (isinstance(self.base, NormSum) and self.base.has_table):
            raise ValueError(
                f"HierarchicalSCAD takes CAP, HierNet, Pairwise, Contiguous or Nested, not {self.base!r}."
            )
        if isinstance(self.base, HierNet) and not self.base.strong:
            raise ValueError(
                "HierarchicalSCAD cannot take HierNet(strong=False): a product's split between its parents "
                "is not unique, so the coefficients do not define the norms that SCAD would act on."
            )
        self.base.check()
        self.shape.check()

    @property
    def shape(self) -> GroupSCAD:
        return GroupSCAD(self.a)

    def structure(self, grouping: Grouping) -> Structure:
        return self.base

    @property
    def hierarchy(self) -> str:
        return self.base.hierarchy

    def value(self, main: ArrayLike, interactions: ArrayLike, alpha: float) -> float:
        """The whole penalty term at this alpha, which is no plain multiplier here."""
        table, magnitudes = self.base.tabulated(main, interactions)
        groups = self.shape.value(table.norms(magnitudes), alpha)
        return float(table.weight @ groups + table.l1 @ self.shape.value(magnitudes, alpha))
