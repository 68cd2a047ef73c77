"""Norms over sets of columns that may overlap: summed (Jenatton, Audibert & Bach 2011), or latent (Jacob,
Obozinski & Vert 2009).
"""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, spans, starts_of
from .base import Penalty
from .inputs import Inputs, Partition, by_source
from .set_norms import SetNorms, incidence
from .structure import Separable, Structure
from .weights import weights_by_label


class _Sets(NamedTuple):
    names: list
    owner: Ints  # a set for each of `members`
    members: Ints  # positions among the inputs' sources


class OverlappingGroupLasso(Penalty):
    """sum over sets of sqrt(size) * ||b_set||_q

    `sets` is a list, or a mapping by name, of lists of columns; nested sets make a tree. A column in no set
    is a set of its own, and `group_weights` goes by the sets' names or positions. The columns have unit
    variance unless `standardize=False`. A factor or spline stays whole, and counts by its l2 norm.

    The zeros are a union of sets. With `latent=True` the selected columns are instead: b is then the cheapest
    sum of one vector for each set, and `standardize="group"` orthonormalises each set.
    """

    def __init__(self, sets: Iterable | Mapping, latent: bool = False, q: float = 2) -> None:
        self.sets = sets
        self.latent = latent
        self.q = q
        self.check()

    def check(self) -> None:
        sets = self.sets.values() if isinstance(self.sets, Mapping) else self.sets
        if not hasattr(sets, "__len__") or any(
            isinstance(each, str) or not hasattr(each, "__len__") or not len(each) for each in sets
        ):
            raise ValueError(
                "sets must be a list, or a mapping by name, of lists of columns, and none may be empty."
            )
        if not isinstance(self.latent, bool | np.bool_):
            raise ValueError(f"latent must be True or False, not {self.latent!r}.")
        if not (isinstance(self.q, Real) and self.q > 1):
            raise ValueError(f"q must be a number in (1, inf], not {self.q!r}.")
        if self.latent and self.q != 2:
            raise ValueError(f"latent=True takes only q=2, not q={self.q!r}.")

    def partition(self, inputs: Inputs) -> Partition:
        sets = self._sets(inputs)
        infinite = np.isinf(weights_by_label(inputs.group_weights, sets.names, np.ones(len(sets.names))))
        if not self.latent:
            return by_source(inputs, np.isin(inputs.source, sets.members[infinite[sets.owner]]))
        widths = np.bincount(inputs.source)
        member, columns = spans(starts_of(widths)[sets.members], widths[sets.members])
        return Partition(sets.owner[member], inputs.standardize, infinite[sets.owner[member]], columns)

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        sets = self._sets(inputs)
        sizes: Floats = np.bincount(sets.owner, np.bincount(inputs.source)[sets.members])
        if self.latent and inputs.standardize == "group":
            sizes = np.maximum(ranks, 1)
        weights = weights_by_label(inputs.group_weights, sets.names, np.sqrt(sizes))
        weights[np.isinf(weights)] = 1
        if self.latent:
            return Separable(weights)
        return SetNorms(
            incidence(sets.owner, sets.members, (len(weights), len(ranks))),
            weights,
            self.q,
            np.zeros(len(ranks)),
        )

    def selected_sets(self, inputs: Inputs, variables: Ints) -> list:
        """The names of the sets that are not zero, given the selected variables."""
        names, owner, members = self._sets(inputs)
        return [
            names[each]
            for each in (variables if self.latent else np.unique(owner[np.isin(members, variables)]))
        ]

    def _sets(self, inputs: Inputs) -> _Sets:
        if inputs.labels != inputs.sources:
            raise ValueError("OverlappingGroupLasso takes its groups from sets, so leave out groups.")
        named = dict(self.sets) if isinstance(self.sets, Mapping) else dict(enumerate(self.sets))
        position = {name: at for at, name in enumerate(inputs.sources)}
        if not any(isinstance(name, Integral) for name in position):
            position |= {at: at for at in range(len(inputs.sources))}
        found = [_positions(name, columns, position) for name, columns in named.items()]
        alone = np.setdiff1d(np.arange(len(inputs.sources)), np.concatenate([[], *found]))
        # A list's sets are named by position, which an array's columns are too: theirs then follow on.
        names = [inputs.sources[at] for at in alone]
        names = list(range(len(named), len(named) + len(alone))) if named.keys() & names else names
        owner = np.r_[
            np.arange(len(found)).repeat([len(each) for each in found]), len(found) + np.arange(len(alone))
        ]
        return _Sets(
            [*named, *names], owner.astype(np.int64), np.concatenate([*found, alone]).astype(np.int64)
        )


def _positions(name: Any, columns: Any, position: dict) -> list[int]:
    listed = columns.tolist() if isinstance(columns, np.ndarray) else list(columns)
    try:
        found = [position[column] for column in listed]
    except (KeyError, TypeError):
        unknown = next(column for column in listed if not any(column == known for known in position))
        raise ValueError(
            f"The set {name!r} has {unknown!r}, which is not among {list(position)[:10]}."
        ) from None
    if len(set(found)) < len(found):
        raise ValueError(f"The set {name!r} lists a column twice.")
    return found
