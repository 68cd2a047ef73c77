"""Plots of fitted models. Each draws on `ax`, or on a new figure, and returns the Axes."""

from .curve import plot_cv
from .effect import plot_effect
from .findings import plot_intervals, plot_stability
from .interactions import plot_interactions
from .path import plot_path
from .survival import plot_survival

__all__ = [
    "plot_cv",
    "plot_effect",
    "plot_interactions",
    "plot_intervals",
    "plot_path",
    "plot_stability",
    "plot_survival",
]
