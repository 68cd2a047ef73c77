"""The flags of `fit` that ask how sure a fit is."""

from argparse import Namespace
from textwrap import fill
from typing import Any

import pandas as pd
from sklearn.base import clone

from ..inference import held_out_error, marginal_fdr, split_inference, stability_selection
from ..models.base import SparseModel
from .data import Data
from .messages import printable

TITLES = {
    "held_out": "Held-out error",
    "stability": "Stability selection",
    "mfdr": "Marginal false discovery rate",
    "split_inference": "Inference by splitting",
}
_OWN_FLAGS = {"subsamples": "stability", "false_terms": "stability", "splits": "split_inference"}
_MOST_LINES = 20


def check_finding_flags(options: Namespace) -> None:
    for name, method in _OWN_FLAGS.items():
        if getattr(options, name) is not None and not getattr(options, method):
            raise ValueError(f"--{name} goes with --{method}.".replace("_", "-"))
    for method in ("mfdr", "split_inference"):
        if options.cv_groups and getattr(options, method):
            flag = method.replace("_", "-")
            raise ValueError(f"--{flag} needs independent rows, so it does not go with --cv-groups.")


def fit_and_study(model: SparseModel, data: Data, options: Namespace) -> dict[str, pd.DataFrame]:
    """Fits the model, and gives each table that a flag asks for. Any refusal comes before the long work."""
    X, y, tables = data.X, data.y, {}
    if options.mfdr:
        marginal_fdr(clone(model).set_params(alpha="cv", alphas=1), X, y, **data.extras)
    if options.split_inference:
        tables["split_inference"] = split_inference(
            model, X, y, **_set(n_splits=options.splits), **data.extras
        )
    grouped: dict[str, Any] = data.extras | {"cv_groups": data.cv_groups}
    model.fit(X, y, **grouped)
    if options.held_out:
        tables["held_out"] = held_out_error(model, X, y, cv=model.cv, **grouped)
    if options.stability:
        own = _set(n_subsamples=options.subsamples, false_terms=options.false_terms)
        tables["stability"] = stability_selection(model, X, y, **own, **grouped)
    if options.mfdr:
        tables["mfdr"] = marginal_fdr(model, X, y, **data.extras)
    return {name: tables[name] for name in TITLES if name in tables}


def as_text(name: str, table: pd.DataFrame, model: SparseModel) -> str:
    """The rows that matter most, and the table's statement."""
    shown = _leading_terms(table) if "term" in table else table
    notes = [f"and {len(table) - len(shown):,} more"] * (len(shown) < len(table))
    if name == "mfdr":
        shown = _telling_alphas(table, model.alpha_)
    if shown.empty:
        notes = ["No term comes near."]
    body = shown.to_string(index=False, float_format="{:.4g}".format, na_rep="").split("\n") * (
        not shown.empty
    )
    return "\n".join(
        [
            TITLES[name],
            *map(str.rstrip, body),
            *notes,
            fill(table.attrs["statement"], 100, break_on_hyphens=False),
        ]
    )


def _leading_terms(table: pd.DataFrame) -> pd.DataFrame:
    """All the findings, and a few terms that come near."""
    if "frequency" in table:
        found, near = table["selected"], table["frequency"] >= 0.1
    else:
        found, near = table["p_value"] <= 0.05, table["p_value"] < 1
    shown = table.head(max(found.sum(), min(near.sum(), _MOST_LINES)))
    return shown.assign(term=shown["term"].map(printable))


def _telling_alphas(table: pd.DataFrame, fitted: float) -> pd.DataFrame:
    """The fitted alpha, and the last before the rate passes each usual limit."""
    worst, is_fitted = table["mfdr"].cummax(), table["alpha"] == fitted
    last = [row for limit in (0.01, 0.05, 0.1, 0.2) for row in table.index[worst <= limit][-1:]]
    return table.assign(**{"": is_fitted.map({True: "fitted", False: ""})})[
        is_fitted | table.index.isin(last)
    ]


def _set(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
