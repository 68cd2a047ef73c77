"""The words in which a report states its problem."""

import numpy as np

from ..models.sample import Sample
from ..models.spec import Spec
from ..models.standardised import Standardised
from ..penalties.interaction import as_penalty
from ..solvers.conic.checker import FEW_TERMS

_SCALINGS = {
    "group": "each term orthonormalised (divisor n)",
    "column": "columns of unit variance (divisor n)",
    False: "columns as given",
}


def conventions(spec: Spec, sample: Sample, prepared: Standardised) -> str:
    penalty, stated = as_penalty(prepared.penalty), prepared.penalty
    mode = spec.standardize and ("column" if penalty.splits_groups else spec.standardize)
    weights = "1" if penalty.has_products else "sqrt(rank)" if mode == "group" else "sqrt(columns)"
    weighted = bool(np.ptp(sample.weights))
    return "; ".join(
        [
            f"{spec.loss!r} loss, a {'weighted ' * weighted}mean over {len(sample.rows):,} rows",
            repr(stated) if stated is penalty else type(stated).__name__,
            _SCALINGS[mode] + ", products not rescaled" * penalty.has_products,
            f"term weights {weights}" + " except as in group_weights" * (spec.group_weights is not None),
            ("a free intercept" if spec.encoding.intercept else "no intercept")
            + " and an offset" * bool(sample.offset.any()),
        ]
    )


def independence(prepared: Standardised) -> str:
    design, structure = prepared.problem.design, prepared.problem.structure
    text = f"the scaling, the objective and the optimality of all {design.n_terms:,} terms"
    tabulated = structure.has_table and design.n_terms > FEW_TERMS
    return (
        text
        + ", from X, y and the coefficients. Taken over: the encoding of X"
        + ", and the penalty's table for the dual bound" * tabulated
    )
