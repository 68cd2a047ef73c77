"""The functions that a formula may call, and the evaluation of its code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import UNSET, SASContrasts, TreatmentContrasts

from ...arrays import Floats
from .factors import observed_levels
from .learnt import LEARNERS, as_array, row_counts
from .trees import compute


@dataclass
class DeclaredFactor:
    """What `C(values)` gives in a formula."""

    values: Any
    contrasts: Any = None
    levels: Sequence | None = None

    def ordered_levels(self, column: pd.Series) -> list:
        """The levels that occur, the reference first."""
        levels = observed_levels(column)
        if self.levels is not None:
            observed = set(levels)
            if unlisted := [level for level in levels if level not in self.levels]:
                raise ValueError(f"{column.name}: the level {unlisted[0]!r} is not among the listed levels.")
            levels = [level for level in self.levels if level in observed]
        contrasts = self.contrasts or TreatmentContrasts
        if contrasts in (TreatmentContrasts, SASContrasts):
            contrasts = contrasts()
        if not isinstance(contrasts, TreatmentContrasts):
            raise ValueError(
                f"{column.name}: only reference coding is supported, as in C(x, Treatment('a'))."
            )
        reference = contrasts.base
        if reference is UNSET:
            reference = levels[-1 if isinstance(contrasts, SASContrasts) else 0]
        elif reference not in levels:
            raise ValueError(f"{column.name}: the reference level {reference!r} does not occur.")
        return sorted(levels, key=lambda level: level != reference)


FUNCTIONS: dict[str, Any] = {
    **{name: function for name, function in TRANSFORMS.items() if name not in ("hashed", "Q")},
    "C": DeclaredFactor,
    "offset": lambda x: x,
    "sqrt": np.sqrt,
    "exp10": lambda x: 10.0**x,  # formulaic's computes x ** 10
}


def evaluate(
    code: str | dict, columns: dict[str, pd.Series], learnt: list[Callable], weights: Floats | None
) -> Any:
    """Run a formula's code or tree. `learnt` holds its splines, polynomials and scales in the order of calls.

    With `weights` the columns are the training rows, and the list is filled.
    """
    calls = count()

    def call(learner: Callable, x: Any, *arguments: Any, **options: Any) -> Any:
        if weights is not None:
            learnt.append(learner(x, row_counts(weights), *arguments, **options))
        return learnt[next(calls)](x)

    learning = {name: partial(call, learner) for name, learner in LEARNERS.items()}
    names = FUNCTIONS | learning | columns
    with np.errstate(all="ignore"):
        return as_array(eval(code, names) if isinstance(code, str) else compute(code, names | {"abs": abs}))
