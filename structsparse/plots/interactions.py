"""Which variables act together."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from ..models.base import SparseModel
from ..penalties.layout import MAIN
from .drawing import axes, blank, literal, require_fitted

_MOST_ANNOTATED = 8


def plot_interactions(model: SparseModel, ax: Axes | None = None, *, max_variables: int = 25) -> Axes:
    """A heat map of the effects in `summary()`: main effects in the first column, then products.

    Of many variables, those with the largest products are shown.
    """
    require_fitted(model)
    if not hasattr(model, "interaction_coef_"):
        raise ValueError(f"A {type(model).__name__} has no interactions. Use plot_path or plot_effect.")
    if max_variables < 1:
        raise ValueError(f"max_variables must be at least 1, not {max_variables!r}.")
    ax, selection = axes(ax), model.fitted_.selection
    if not model.selected_:
        return blank(ax, "No term is selected")
    effects = {
        (j,) if k == MAIN else (j, k): effect
        for j, k, effect in zip(selection.first, selection.second, selection.effects)
    }
    ranked = sorted(effects, key=lambda term: (-len(term), -effects[term]))
    variables = list(dict.fromkeys(variable for term in ranked for variable in term))
    shown = {variable: row for row, variable in enumerate(variables[:max_variables])}

    cells = np.full((len(shown), 1 + len(shown)), np.nan)
    for term, effect in effects.items():
        if all(variable in shown for variable in term):
            rows = [shown[variable] for variable in term]
            cells[max(rows), 1 + min(rows) if len(term) == 2 else 0] = effect
    cells = cells[:, : 1 + np.isfinite(cells).nonzero()[1].max(initial=0)]
    scale = PowerNorm(0.5, 0, max(effects.values()))  # products are mostly far smaller than main effects
    mesh = ax.pcolormesh(cells, cmap="YlGnBu", norm=scale, edgecolors="0.9", linewidth=0.4)
    ax.figure.colorbar(mesh, ax=ax, label="effect (sd of the term's share)")
    if len(shown) <= _MOST_ANNOTATED:
        for row, column in np.argwhere(np.isfinite(cells)):
            value = cells[row, column]
            text = f"{value:,.0f}" if 10 <= value < 1e5 else f"{value:.2g}"
            colour = "black" if scale(value) < 0.6 else "white"
            ax.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center", size="x-small")
    names = [literal(model.terms_.labels[variable], 22) for variable in shown]
    size = "small" if len(shown) <= 15 else "x-small"
    ax.set_yticks(np.arange(len(names)) + 0.5, names, size=size)
    heads = ["main effect", *names][: cells.shape[1]]
    ax.set_xticks(
        np.arange(len(heads)) + 0.5, heads, size=size, rotation=50, ha="right", rotation_mode="anchor"
    )
    ax.axvline(1, color="0.2", linewidth=1)
    ax.yaxis.set_inverted(True)
    if len(shown) < len(variables):
        ax.set_title(f"{len(shown)} of {len(variables):,} variables", loc="right", size="small", color="0.4")
    return ax
