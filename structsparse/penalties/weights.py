"""The `group_weights` option."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from ..arrays import Floats


def weights_by_label(given: float | Mapping | None, labels: list, default: Floats) -> Floats:
    """One weight per label, from a number or a mapping. Labels that a mapping omits keep their default."""
    weights = np.array(default, dtype=float)
    if isinstance(given, Real):
        weights[:] = given
    elif given is not None:
        if not isinstance(given, Mapping | pd.Series):
            raise ValueError(f"group_weights must be a number or a mapping by label, not {given!r}.")
        position = {label: index for index, label in enumerate(labels)}
        for label, weight in given.items():
            if label not in position:
                raise ValueError(f"group_weights names {label!r}, which is not among {labels[:10]}.")
            weights[position[label]] = weight
    if not (weights >= 0).all():
        raise ValueError(f"group_weights must be numbers that are not negative: {given!r}.")
    return weights
