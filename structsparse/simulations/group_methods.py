"""The three methods that Guo et al. (2015) compare."""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..models.estimators import GroupRegressor
from ..penalties import GroupSCAD

GRPREG_PATH_END = 0.05  # its last alpha over its first, unless rows outnumber columns


def group_methods(groups: Ints, **options: Any) -> dict[str, GroupRegressor]:
    return {
        "group SCAD": GroupRegressor(GroupSCAD(a=3), groups=groups, verbose=False, **options),
        "group lasso": GroupRegressor("lasso", groups=groups, verbose=False, **options),
        "SCAD": GroupRegressor(GroupSCAD(a=3.7), verbose=False, **options),
    }


def count_factors(coef: Floats, groups: Ints) -> int:
    """A factor counts as selected once any of its columns is."""
    return len(np.unique(groups[coef != 0]))
