"""The tables of `structsparse.inference`, one line for each term."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .drawing import axes, blank, literal


def plot_stability(table: pd.DataFrame, ax: Axes | None = None, *, max_terms: int = 20) -> Axes:
    """The highest frequencies of `stability_selection`, with its threshold dashed."""
    _require(table, "frequency", "stability_selection", max_terms)
    ax, shown = axes(ax), table.nlargest(max_terms, "frequency")
    ax.barh(np.arange(len(shown)), shown["frequency"], 0.7, color=np.where(shown["selected"], "C0", "0.75"))
    ax.set_xlim(0, 1)
    ax.set_xlabel("selection frequency")
    if "threshold" in table.attrs:
        ax.axvline(table.attrs["threshold"], color="0.2", linestyle="--", linewidth=0.9)
        bound = table.attrs["bound"]
        ax.set_xlabel(f"selection frequency\nexpected false terms past the dashes: at most {bound:.2g}")
    _name_rows(ax, shown, len(table))
    return ax


def plot_intervals(table: pd.DataFrame, ax: Axes | None = None, *, max_terms: int = 20) -> Axes:
    """The intervals of `split_inference`, the least p-value first.

    They are drawn per standard deviation of each term, so that they compare, and written in the data's units.
    """
    _require(table, "p_value", "split_inference", max_terms)
    ax, spreads, level = axes(ax), table.attrs.get("spreads"), table.attrs.get("level", 0.95)
    shown = table[np.isfinite(table["lower"]) | (table["p_value"] < 1)].nsmallest(max_terms, "p_value")
    if shown.empty:
        return blank(ax, "No term was selected in most splits")
    notes = []
    for height, row in enumerate(shown.itertuples()):
        notes.append(f"p = {row.p_value:.2g}")
        if np.isfinite(row.lower):
            notes[-1] = f"{row.lower:.3g} to {row.upper:.3g}, {notes[-1]}"
            ends = np.array([row.lower, row.estimate, row.upper]) * (spreads[row.term] if spreads else 1)
            colour = "C0" if row.p_value <= 1 - level else "0.55"
            ax.plot(ends, [height] * 3, color=colour, marker="o", markevery=[1], markersize=4)
    ax.axvline(0, color="0.2", linewidth=0.9)
    unit = " per standard deviation" * bool(spreads)
    ax.set_xlabel(f"coefficient{unit}\n{100 * level:g}% intervals, all at once")
    _name_rows(ax, shown, len(table))
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(np.arange(len(shown)), notes, size="small")
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    return ax


def _require(table: object, column: str, source: str, max_terms: int) -> None:
    if not (isinstance(table, pd.DataFrame) and column in table):
        raise ValueError(f"This plot takes the table that {source} returns.")
    if max_terms < 1:
        raise ValueError(f"max_terms must be at least 1, not {max_terms!r}.")


def _name_rows(ax: Axes, shown: pd.DataFrame, total: int) -> None:
    ax.set_yticks(np.arange(len(shown)), [literal(term) for term in shown["term"]], size="small")
    ax.set_ylim(len(shown) - 0.4, -0.6)
    if len(shown) < total:
        ax.set_title(f"{len(shown)} of {total:,} terms", loc="right", size="small", color="0.4")
