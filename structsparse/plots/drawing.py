"""What the plots share: axes, names, labels of lines and the axis of alphas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.optimize import isotonic_regression
from sklearn.utils.validation import check_is_fitted

from ..models.base import SparseModel
from ..models.path_record import Path

# Dark enough for text, and without grey, which is kept for lines that have no name.
COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "olive", "C9", "navy")
UNNAMED: dict[str, Any] = {"color": "0.75", "linewidth": 0.6, "zorder": 1}


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # it picks a backend, which a caller with its own axes may not want

        ax = pyplot.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(name: Any, width: int = 26) -> str:
    """The name on one line, never read as mathematics. Long names often differ only at the end."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[-(width // 2 - 1) :]}"
    return text.replace("$", r"\$")


def note(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.6, text, transform=ax.transAxes, ha="center", color="0.35", backgroundcolor="white")


def blank(ax: Axes, text: str) -> Axes:
    ax.set_axis_off()
    note(ax, text)
    return ax


def label_ends(ax: Axes, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    """Names to the right of the axes, as near to the ends of their lines as they fit."""
    ends = np.array([line.get_xydata()[-1] for line in lines]).reshape(-1, 2)  # type: ignore[index]
    low, high = ax.get_ylim()
    ends[:, 1] = ends[:, 1].clip(low, high)
    order, room = np.argsort(ends[:, 1]), 0.06 * np.arange(len(lines))
    heights = isotonic_regression((ends[order, 1] - low) / (high - low) - room).x
    heights = np.clip(heights, 0.02, 0.98 - room.max(initial=0)) + room
    for index, height in zip(order, heights):
        colour = lines[index].get_color()
        ax.annotate(
            names[index],
            ends[index],
            (1.03, height),
            textcoords="axes fraction",
            color=colour,
            fontsize="small",
            va="center",
            annotation_clip=False,
            arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.5, "ls": ":", "relpos": (0, 0.5)},
        )


def require_fitted(model: object) -> None:
    if not isinstance(model, SparseModel):
        raise ValueError(
            f"Plots take a structsparse estimator, not a {type(model).__name__}. "
            "Of a pipeline, pass the last step; of a search, its best_estimator_."
        )
    check_is_fitted(model)


def path_of(source: SparseModel | Path) -> Path:
    if isinstance(source, Path):
        return source
    require_fitted(source)
    if not hasattr(source, "path_"):
        raise ValueError("This model was fitted at one alpha. Let a rule choose alpha, or plot model.path().")
    return source.path_


def alpha_axis(ax: Axes, source: SparseModel | Path) -> None:
    """Alphas falling to the right, with the chosen one marked."""
    alphas = path_of(source).alphas
    if alphas[-1] > 0:
        ax.set_xscale("log")
        ax.tick_params(axis="x", which="minor", labelsize="x-small")
    else:
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min(initial=1))
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("alpha")
    if not isinstance(source, Path):
        ax.axvline(source.alpha_, color="0.2", linestyle="--", linewidth=0.9)
        ax.set_xlabel(f"alpha (dashed: the chosen {source.alpha_:.3g})")
