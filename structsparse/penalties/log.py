"""A logarithmic penalty, whose LLA steps are the reweighted l1 method of Candes, Wakin & Boyd (2008)."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from .group import GroupPenalty, check_a


class GroupLog(GroupPenalty):
    """p(t) = a * lam^2 * log(1 + t / (a * lam)), whose slope falls from lam to half of it at t = a * lam."""

    def __init__(self, a: float = 1) -> None:
        self.a = a
        self.check()

    def check(self) -> None:
        check_a(self.a, 0)

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        lam = np.asarray(alpha, dtype=float)
        return self.a * lam**2 * np.log1p(self._relative(norms, lam))

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        lam = np.asarray(alpha, dtype=float)
        return lam / (1 + self._relative(norms, lam))

    def _relative(self, norms: ArrayLike, lam: Floats) -> Floats:
        return np.asarray(norms) / (self.a * np.where(lam > 0, lam, 1))
