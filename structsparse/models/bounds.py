"""From the `bounds` option, and a structure's own bounds and constraints, to a problem's `Bounds`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats
from ..designs import Design
from ..penalties.structure import Structure
from ..solvers.bounds import Bounds
from .terms import Terms
from .terms.table import no_such_column


def bounds_of(option: Any, structure: Structure, design: Design, scaling: Any, terms: Terms) -> Bounds | None:
    boxes = [
        box
        for box in (None if option is None else _by_column(option, terms), structure.bounds)
        if box is not None
    ]
    if not (boxes or structure.scaled_bounds or structure.constraints):
        return None
    main_scale = np.r_[[1.0] * design.has_intercept, design.main_scale.repeat(design.sizes)]
    matrix = sparse.csr_array(scaling.to_original.T @ sparse.diags_array(main_scale))
    if structure.scaled_bounds:
        # A penalty that has bounds rotates no column, or only within its unit-variance columns.
        per_unit = np.sqrt(matrix.power(2).sum(axis=1))
        lower, upper = (
            np.where(np.isfinite(limit), np.nan_to_num(limit, posinf=0, neginf=0) * per_unit, limit)
            for limit in structure.scaled_bounds
        )
        boxes.append((lower, upper))
    lower = np.max([np.full(matrix.shape[0], -np.inf), *(box[0] for box in boxes)], axis=0)
    upper = np.min([np.full(matrix.shape[0], np.inf), *(box[1] for box in boxes)], axis=0)
    if not (structure.constraints or np.isfinite([lower, upper]).any()):
        return None
    return Bounds(design, matrix, lower, upper, structure.constraints)


def _by_column(option: Any, terms: Terms) -> tuple[Floats, Floats]:
    """A key is one of `terms_.column_names`, or an input column or term, for all its columns."""
    lower, upper = np.full((2, len(terms.term_of_column)), [[-np.inf], [np.inf]])
    if not isinstance(option, Mapping):
        lower[:], upper[:] = _pair(option, "bounds")
        return lower, upper
    places: dict[Any, list[int]] = {}
    for names, owners in (
        (terms.labels, terms.term_of_column),
        (terms.sources, terms.source_of_column),
        (terms.column_names, range(len(lower))),
    ):
        found: dict[Any, list[int]] = {}
        for column, owner in enumerate(owners):
            found.setdefault(names[owner], []).append(column)
        places |= found
    for name, pair in option.items():
        if name not in places:
            raise ValueError(f"bounds: {no_such_column(name, places)}")
        lower[places[name]], upper[places[name]] = _pair(pair, f"bounds[{name!r}]")
    return lower, upper


def _pair(pair: Any, subject: str) -> tuple[float, float]:
    if (
        isinstance(pair, tuple | list)
        and len(pair) == 2
        and all(each is None or isinstance(each, Real) for each in pair)
    ):
        lower = -np.inf if pair[0] is None else float(pair[0])
        upper = np.inf if pair[1] is None else float(pair[1])
        if lower <= upper and lower < np.inf and upper > -np.inf:
            return lower, upper
    raise ValueError(
        f"{subject} must be (lower, upper), each a number or None, and in that order; not {pair!r}."
    )
