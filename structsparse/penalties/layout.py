"""Which main effect or product each entry of a coefficient vector stands for."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, Mask

MAIN = -1


class Layout(NamedTuple):
    """Entry t is the product of variables first[t] and second[t], or a main effect if second[t] is MAIN.

    Terms that are not listed count as zero, so a penalty can be stated on a few of very many products.
    """

    n_variables: int
    first: Ints
    second: Ints

    @classmethod
    def complete(cls, p: int) -> "Layout":
        """The paper's order: 1, ..., p, 12, 13, ..., 23, ..."""
        first, second = np.triu_indices(p, 1)
        return cls(p, np.r_[np.arange(p), first], np.r_[np.full(p, MAIN), second])

    @classmethod
    def from_keys(cls, p: int, keys: Ints) -> "Layout":
        first, second = np.divmod(keys - p, p)
        main = keys < p
        return cls(p, np.where(main, keys, first), np.where(main, MAIN, second))

    @property
    def keys(self) -> Ints:
        """One integer per term, which sorts in the paper's order."""
        return np.where(self.is_main, self.first, product_keys(self.n_variables, self.first, self.second))

    @property
    def is_main(self) -> Mask:
        return self.second == MAIN

    @property
    def products(self) -> Ints:
        return (self.second != MAIN).nonzero()[0]

    def take(self, chosen: Ints | Mask) -> "Layout":
        return Layout(self.n_variables, self.first[chosen], self.second[chosen])

    def ordered(self) -> "Layout":
        """With first <= second in every product. A penalty may list a latent copy the other way round."""
        swapped = (self.first > self.second) & ~self.is_main
        if not swapped.any():
            return self
        first, second = np.where(swapped, [self.second, self.first], [self.first, self.second])
        return Layout(self.n_variables, first, second)

    def families(self) -> dict[int, list[int]]:
        """For each variable, the entries that involve it: its main effect and its products."""
        entries = defaultdict(list)
        for entry, pair in enumerate(zip(self.first.tolist(), self.second.tolist())):
            for variable in set(pair) - {MAIN}:
                entries[variable].append(entry)
        return dict(entries)


def product_keys(p: int, first: Ints, second: Ints) -> Ints:
    return (first + 1) * p + second
