"""All the plots of a fit in one figure."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ..models.base import SparseModel
from ..plots import (
    plot_cv,
    plot_effect,
    plot_interactions,
    plot_intervals,
    plot_path,
    plot_stability,
    plot_survival,
)
from ..plots.drawing import blank, literal
from ..plots.effect import can_plot

_PANELS, _PER_ROW = 9, 3
_MOST_ROWS = 100_000


def save_overview(model: SparseModel, X: pd.DataFrame, findings: dict[str, pd.DataFrame], path: Path) -> None:
    """The path, curve, interactions, survival and findings where there are any, then the largest terms."""
    X = X.sample(_MOST_ROWS, random_state=0) if len(X) > _MOST_ROWS else X
    panels: list[Callable] = []
    if hasattr(model, "path_"):
        panels += [partial(plot_path, model, X), partial(plot_cv, model)]
    if hasattr(model, "interaction_coef_"):
        panels.append(partial(plot_interactions, model))
    if hasattr(model, "predict_survival"):
        panels.append(partial(plot_survival, model))
    plots = {"stability": plot_stability, "split_inference": plot_intervals}
    panels += [partial(plot, findings[name]) for name, plot in plots.items() if name in findings]
    terms = [term for term in model.summary()["term"].head(5 * _PANELS) if can_plot(model, term)]
    panels += [partial(plot_effect, model, term, X) for term in terms[: _PANELS - len(panels)]]
    panels = panels or [partial(blank, text="No selected term can be plotted")]
    rows, columns = -(-len(panels) // _PER_ROW), min(len(panels), _PER_ROW)
    figure = Figure((6 * columns, 4.4 * rows), layout=ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.12))
    # A subfigure each, so that one panel's long names do not squeeze the others.
    for draw, place in zip(panels, figure.subfigures(rows, columns, squeeze=False).flat):
        ax = place.subplots()
        try:
            draw(ax=ax)
        except ValueError as error:  # one panel is no reason to lose a long fit's files
            blank(ax, literal(error, 70))
            warnings.warn(str(error), stacklevel=2)
    figure.savefig(path)
