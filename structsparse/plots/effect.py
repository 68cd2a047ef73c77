"""The fitted shape of one term, or of a pair."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from scipy import sparse

from ..arrays import Floats
from ..models.base import SparseModel
from ..models.coefficients import Coefficients
from ..models.terms import Terms, as_table
from ..models.terms.naming import TermNames
from .drawing import COLOURS, UNNAMED, axes, label_ends, literal, note, require_fitted

_GRID_POINTS = {1: 200, 2: 40}  # by the number of inputs
_MOST_TICKS = 25
_MOST_MARKS = 500
_SHARE = "share of the linear predictor"


class _Input(NamedTuple):
    name: Any
    values: pd.Index
    discrete: bool


def plot_effect(model: SparseModel, term: Any, X: Any, ax: Axes | None = None, *, output: Any = None) -> Axes:
    """A term's share of the linear predictor over the range of X, centred at its mean on X.

    `term` is a term's label, or a pair of labels for their main effects and product together. A column's
    name stands for the only term that is made of it alone. Of several classes or responses each gets a
    line, unless `output` names one, as it must for a term of two columns.
    """
    require_fitted(model)
    labels, names = _labels(term, model.terms_), _input_names(model, term)
    if not can_plot(model, term):
        raise ValueError(f"{term!r} depends on {len(names)} columns; a plot can show one or two.")
    terms, outputs = model.terms_, _outputs(model, output)
    if len(outputs) > 1 and len(names) > 1:
        raise ValueError(f"{term!r} depends on two columns, so choose an output among {list(outputs)[:10]}.")
    kept = np.isin(terms.term_of_column, [terms.labels.index(label) for label in labels])
    terms, share = terms.only(kept), Coefficients.joined([_part(own, kept) for own in outputs.values()])
    frame = terms.frame(as_table(X))
    shares = share.predictor(terms.matrix(frame))
    mean, gaps = shares.mean(axis=0), frame[names].isna().any(axis=1).to_numpy()
    inputs = [_input(frame[name], terms.levels.get(name), _GRID_POINTS[len(names)]) for name in names]
    across, *rest = inputs = sorted(inputs, key=lambda item: (item.discrete, -len(item.values)))
    points = pd.MultiIndex.from_product([item.values for item in inputs])
    grid = frame.iloc[np.zeros(len(points), dtype=int)].copy()
    for level, item in enumerate(inputs):
        grid[item.name] = points.get_level_values(level)
    try:
        heights = (share.predictor(terms.matrix(grid)) - mean).reshape(len(across.values), -1)
    except ValueError as error:
        raise ValueError(f"{term!r} cannot be plotted: it is not defined all over the range of X.") from error

    ax = axes(ax)
    ax.set_xlabel(literal(across.name, 50))
    if rest and not rest[0].discrete:
        _surface(ax, across, rest[0], heights, frame)
    else:
        by = [*rest, _Input("output", pd.Index(list(outputs)), True) if len(outputs) > 1 else None][0]
        _lines(ax, across, by, heights, frame)
    if gaps.any() and heights.shape[1] == 1 and not across.discrete:
        ax.axhline(shares[gaps][0] - mean, color="0.3", linestyle="--", linewidth=1, label="missing")
        ax.legend(fontsize="small")
    ax.set_title(":".join(literal(label, 50 // len(labels)) for label in labels), size="medium")
    if not heights.any():
        note(ax, "Not selected")
    return ax


def can_plot(model: SparseModel, term: Any) -> bool:
    return len(_input_names(model, term)) in _GRID_POINTS


def _input_names(model: SparseModel, term: Any) -> list:
    terms = model.terms_
    return list(dict.fromkeys(name for label in _labels(term, terms) for name in terms.inputs(label)))


def _labels(term: Any, terms: Terms) -> list:
    """The one or two labels meant, also by a name as `summary()` spells it or by a column's."""
    known = terms.labels
    if isinstance(term, tuple | list) and term not in known and len(term) == 2:
        return [label for part in term for label in _labels(part, terms)]
    if positions := TermNames(known).find(str(term)):
        return [known[position] for position in positions]
    made_of_it = [label for label in known if list(map(str, terms.inputs(label))) == [str(term)]]
    if len(made_of_it) == 1:
        return made_of_it
    raise ValueError(
        f"There is no term {term!r}; the model has {known[:10]}{' and more' * (len(known) > 10)}."
    )


def _outputs(model: SparseModel, chosen: Any) -> dict[Any, Coefficients]:
    """The coefficients of the outputs to show, by name."""
    names = model.output_names()
    outputs = dict(zip(names or [None], model.coefficients().by_output()))
    if chosen is not None and chosen not in outputs:
        raise ValueError(
            f"There is no output {chosen!r}; the model has {names[:10] if names else 'only one'}."
        )
    return outputs if chosen is None else {chosen: outputs[chosen]}


def _part(whole: Coefficients, kept: np.ndarray) -> Coefficients:
    """Without the intercept and the other columns."""
    if whole.interactions is None:
        return Coefficients(0.0, whole.coef * kept)
    products = sparse.csr_array(whole.interactions).multiply(kept).multiply(kept[:, None]).tocsr()
    products.eliminate_zeros()
    return Coefficients(0.0, whole.coef * kept, products, whole.center)


def _input(column: pd.Series, levels: list | None, points: int) -> _Input:
    if levels or column.nunique() <= 2:
        values = levels or sorted(column.dropna().unique()) + [None] * column.hasnans
        return _Input(column.name, pd.Index(values), True)
    return _Input(column.name, pd.Index(np.linspace(float(column.min()), float(column.max()), points)), False)


def _level_name(level: Any) -> str:
    if pd.isna(level):
        return "missing"
    return literal(f"{level:.12g}" if isinstance(level, float) else level, 18)


def _marks(frame: pd.DataFrame, *inputs: _Input) -> Floats:
    """Where the data lie, one row for each input."""
    columns = frame[[item.name for item in inputs]].dropna()
    return columns.sample(min(len(columns), _MOST_MARKS), random_state=0).to_numpy(dtype=float).T


def _lines(ax: Axes, across: _Input, by: _Input | None, heights: Floats, frame: pd.DataFrame) -> None:
    ax.axhline(0, color="0.5", linewidth=0.6)
    ax.set_ylabel(_SHARE)
    if across.discrete:
        x = np.arange(len(across.values))
        lines = ax.plot(x, heights, "o:" if by else "o", markersize=7 if len(x) <= _MOST_TICKS else 3)
        ticks = x[:: -(-len(x) // _MOST_TICKS)]
        names = [_level_name(level) for level in across.values[ticks]]
        crowded = len(names) * max(map(len, names)) > 36
        slant: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor", "size": "small"}
        ax.set_xticks(ticks, names, **(slant if crowded else {}))
        ax.set_xlim(-0.5, len(x) - 0.5)
        if not by:
            ax.vlines(x, 0, heights[:, 0], linewidth=0.8)
    else:
        lines = ax.plot(across.values, heights)
        rug = _marks(frame, across)[0]
        ax.plot(
            rug, np.full(len(rug), 0.015), "|", color="0.3", alpha=0.4, transform=ax.get_xaxis_transform()
        )
        ax.locator_params("x", nbins=6)
    if by:
        order = np.argsort(-np.abs(heights).max(axis=0), kind="stable")
        named = np.sort(order[: len(COLOURS)])
        for i in order[len(COLOURS) :]:
            lines[i].set(**UNNAMED)
        for i, colour in zip(named, COLOURS):
            lines[i].set_color(colour)
        names = [f"{literal(by.name, 14)} = {_level_name(by.values[i])}" for i in named]
        label_ends(ax, [lines[i] for i in named], names)


def _surface(ax: Axes, across: _Input, up: _Input, heights: Floats, frame: pd.DataFrame) -> None:
    ax.set_ylabel(literal(up.name, 40))
    if heights.any():
        filled = ax.contourf(across.values, up.values, heights.T, 14, cmap="RdBu_r", norm=CenteredNorm())
        ax.figure.colorbar(filled, ax=ax, label=_SHARE)
    ax.plot(*_marks(frame, across, up), ".", color="0.2", markersize=2)
    ax.locator_params("x", nbins=6)
