"""The curve on which alpha was chosen."""

import numpy as np
from matplotlib.axes import Axes

from ..models.base import SparseModel
from ..models.path_record import Path
from .drawing import alpha_axis, axes, path_of


def plot_cv(model: SparseModel | Path, ax: Axes | None = None) -> Axes:
    """The cross-validated error with a band of one standard error, or the information criterion."""
    path = path_of(model)
    if path.errors is None:
        raise ValueError("No alpha was chosen on this path. Fit a model with a rule, such as alpha='cv'.")
    ax, finite = axes(ax), np.isfinite(path.errors)
    alphas, errors, label = path.alphas[finite], path.errors[finite], str(path.criterion)
    ax.plot(alphas, errors, marker=".", markersize=4)
    if path.standard_errors is not None:
        spread = path.standard_errors[finite]
        ax.fill_between(alphas, errors - spread, errors + spread, alpha=0.2, linewidth=0)
        label += " ± 1 standard error"
        # Overfitted models can err by so much that the minimum would look flat.
        bottom, start = errors.min() - spread[errors.argmin()], errors[0] + spread[0]
        if errors.max() > bottom + 3 * (start - bottom) > bottom:
            ax.set_ylim(bottom - 0.15 * (start - bottom), bottom + 3 * (start - bottom))
    ax.set_ylabel(label)
    alpha_axis(ax, model)
    ticks = np.unique(np.linspace(0, len(alphas) - 1, 8).round().astype(int))
    top = ax.secondary_xaxis("top")
    top.set_xticks(alphas[ticks], path.n_selected[finite][ticks].astype(str))
    top.minorticks_off()
    top.set_xlabel("selected terms")
    return ax
