"""How the terms enter as alpha falls."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import sparse

from ..arrays import Floats, Ints
from ..models.base import SparseModel
from ..models.path_record import Path
from ..models.terms import as_table
from .drawing import COLOURS, UNNAMED, alpha_axis, axes, label_ends, literal, note, path_of


class _Trace(NamedTuple):
    """One term along the path."""

    name: str
    columns: Ints  # for each coefficient, one column or the two that it multiplies
    coefs: Floats  # (alphas, outputs, coefficients)


def plot_path(
    model: SparseModel | Path, X: Any = None, ax: Axes | None = None, *, names: Sequence | None = None
) -> Axes:
    """Coefficients against alpha, one colour for each term. The ten largest terms are named.

    With X, each term is one line: its effect, as in `summary()`, which does not depend on units.
    `names` replaces the labels: it gives the term of each column.
    """
    path = path_of(model)
    if isinstance(model, Path):
        if X is not None:
            raise ValueError("Effects need a fitted model. Leave out X to plot a path's coefficients.")
        chosen = len(path.alphas) - 1
    else:
        chosen = int(np.abs(path.alphas - model.alpha_).argmin())
    names = [path.terms.labels[j] for j in path.terms.term_of_column] if names is None else names
    if len(names) != path.coefs.shape[-1]:
        raise ValueError(f"names has {len(names)} entries, but the path has {path.coefs.shape[-1]} columns.")
    traces = list(_traces(path, names))
    curves = [trace.coefs.reshape(len(path.alphas), -1) for trace in traces]
    if X is not None and not isinstance(model, Path):
        centred = model.terms_.matrix(as_table(X)) - getattr(model, "center_", 0)
        curves = [_effects(trace, centred) for trace in traces]
    sizes = [np.abs(curve).max(axis=1) for curve in curves]
    order = sorted(range(len(sizes)), key=lambda i: (-sizes[i][chosen], -sizes[i].max()))
    named, others = order[: len(COLOURS)], order[len(COLOURS) :]

    ax, ends = axes(ax), []
    ax.axhline(0, color="0.5", linewidth=0.6)
    ax.add_collection(LineCollection([np.c_[path.alphas, y] for i in others for y in curves[i].T], **UNNAMED))
    for i, colour in zip(named, COLOURS):
        lines = ax.plot(path.alphas, curves[i], color=colour, marker="o" if len(path.alphas) == 1 else None)
        ends.append(lines[np.abs(curves[i][-1]).argmax()])
    if not traces:
        ax.plot(path.alphas, np.zeros(len(path.alphas)), **UNNAMED)
        note(ax, "No term is selected at any alpha")
    if others:
        ax.set_title(f"{len(others):,} more in grey", loc="right", fontsize="small", color="0.4")
    ax.set_ylabel("coefficient" if X is None else "effect (sd of the term's share)")
    ax.margins(x=0.01)
    # Past the chosen alpha, collinear terms can grow until the rest looks flat.
    reach = 2 * max((size[: chosen + 1].max() for size in sizes), default=0)
    if reach and max(size.max() for size in sizes) > reach:
        lowest, highest = min(map(np.min, curves)), max(map(np.max, curves))
        ax.set_ylim(max(lowest, -reach) - 0.03 * reach, min(highest, reach) + 0.03 * reach)
    alpha_axis(ax, model)
    label_ends(ax, ends, [traces[i].name for i in named])
    return ax


def _traces(path: Path, names: Sequence) -> Iterator[_Trace]:
    """The terms that are selected at some alpha."""
    term_of_column, labels = pd.factorize(pd.Series(list(names), dtype=object))
    mains = path.coefs.reshape(len(path.alphas), -1, len(names))
    used = np.flatnonzero(mains.any(axis=(0, 1)))
    parts = [(used[:, None], mains[..., used])]
    if path.interaction_coefs is not None:
        matrices = [
            each for fit in path.interaction_coefs for each in (fit if isinstance(fit, list) else [fit])
        ]
        stacked = sparse.vstack([products.reshape((1, -1)) for products in matrices]).tocoo()
        used, where = np.unique(stacked.col, return_inverse=True)
        coefs = np.zeros((len(matrices), len(used)))
        coefs[stacked.row, where] = stacked.data
        parts.append(
            (np.column_stack(np.divmod(used, len(names))), coefs.reshape(*mains.shape[:2], len(used)))
        )
    for columns, coefs in parts:
        entries: dict[tuple, list[int]] = {}
        for entry, terms in enumerate(np.sort(term_of_column[columns]).tolist()):
            entries.setdefault(tuple(terms), []).append(entry)
        for key, own in entries.items():
            name = ":".join(literal(labels[term], 26 if len(key) == 1 else 18) for term in key)
            yield _Trace(name, columns[own], coefs[..., own])


def _effects(trace: _Trace, centred: Floats) -> Floats:
    block = centred[:, trace.columns].prod(axis=2)
    covariance = np.atleast_2d(np.cov(block, rowvar=False, bias=True))
    return np.sqrt(np.maximum((trace.coefs @ covariance * trace.coefs).sum(axis=(1, 2)), 0))[:, None]
