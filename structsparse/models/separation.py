"""Separation: when a likelihood rises for ever along terms that the penalty leaves unshrunk."""

from typing import Any

import numpy as np

from ..designs import Design
from ..losses import Loss
from ..penalties import Stabilised
from ..penalties.interaction import as_penalty
from ..penalties.shape import LINEAR
from .spec import Spec

# The prior is worth one row for each candidate term, within these. Stronger ones predict better where terms
# are many, and weaker ones leave the few large effects of a small model all but unshrunk.
_PRIOR_ROWS = (3, 15)
# A row of the prior tells no more than a fair coin does, however large the counts are.
_MOST_PRIOR_CURVATURE = 0.25
_MOST_ROWS = 1e6  # so that survey weights do not make the prior vanish in rounding


def stabilised(spec: Spec, loss: Loss, design: Design, total_weight: float) -> Any:
    """The penalty to fit: the user's, unless a rule chooses alpha and one rare level could end the path."""
    convex = as_penalty(spec.penalty).shape.spline == LINEAR
    at_risk = loss.can_separate and (spec.settings.refit or not convex)
    if not spec.stabilise or isinstance(spec.penalty, Stabilised):
        return spec.penalty
    if not (loss.is_smooth or convex):  # its alpha has no unit, so the bends would move with the units of y
        return Stabilised(spec.penalty, 0.0, loss.null_curvature())
    if not at_risk:
        return spec.penalty
    curvature, n = loss.null_curvature(), min(max(total_weight, design.n_rows), _MOST_ROWS)
    prior = np.clip(design.n_terms, *_PRIOR_ROWS) * min(curvature, _MOST_PRIOR_CURVATURE) / n
    return Stabilised(spec.penalty, float(prior), 1.0 if convex else curvature)


def separated_by(names: list) -> str:
    listed = ", ".join(
        repr(":".join(map(str, name)) if isinstance(name, tuple) else name) for name in names[:5]
    )
    more = " and more" * (len(names) > 5)
    return (
        f"the data are separated by the term{'s' * (len(names) > 1)} {listed}{more}: "
        "the likelihood rises for ever where the penalty no longer shrinks, so no finite minimiser exists"
    )
