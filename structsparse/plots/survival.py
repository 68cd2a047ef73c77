"""The survival curves of a Cox model."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..models.base import SparseModel
from ..models.survival import Survival
from .drawing import COLOURS, UNNAMED, axes, label_ends, literal, require_fitted


def plot_survival(
    model: SparseModel, X: Any = None, ax: Axes | None = None, *, strata: Any = None, offset: Any = None
) -> Axes:
    """Each stratum's survival at the training rows' mean linear predictor or, with X, that of each row.

    The first ten curves are named.
    """
    require_fitted(model)
    if not isinstance(model, Survival):
        raise ValueError(f"A {type(model).__name__} has no survival curve. Fit GroupCox or InteractionCox.")
    baseline = model.baseline()
    times = np.unique(np.r_[min(0, baseline.times.min()), baseline.times])
    if X is not None:
        curves = model.predict_survival(X, times, strata, offset)
        names = list(X.index) if hasattr(X, "iloc") else [f"row {row}" for row in range(len(curves))]
    elif strata is None and offset is None:
        names = [] if baseline.labels is None else list(baseline.labels)
        curves = baseline.survival(np.full(len(names) or 1, baseline.typical), times, baseline.labels)
    else:
        raise ValueError("strata and offset describe the rows of X, so give X too.")
    ax = axes(ax)
    lines = ax.step(times, curves.T, where="post")
    for line, colour in zip(lines, COLOURS):
        line.set_color(colour)
    for line in lines[len(COLOURS) :]:
        line.set(**UNNAMED)
    ax.set(xlabel="time", ylabel="survival" + " at the mean linear predictor" * (X is None), ylim=(0, 1.02))
    ax.margins(x=0.01)
    if len(lines) > 1:
        label_ends(ax, lines[: len(COLOURS)], [literal(name) for name in names[: len(COLOURS)]])
    return ax
