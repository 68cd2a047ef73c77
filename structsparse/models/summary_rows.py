"""What a summary says of each term: its coefficients by name, its reference levels and its ratios."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, starts_of
from ..losses import Cox, Gamma, Logistic, Loss, Multinomial, NegativeBinomial, Poisson
from ..penalties.layout import MAIN
from .fitted import LinearModel
from .summary import Selection
from .summary_table import Summary
from .terms.naming import TermNames, distinct

# What the exponential of a coefficient is.
_RATIOS: dict[type[Loss], str] = {
    Logistic: "odds_ratio",
    Multinomial: "odds_ratio",
    Poisson: "rate_ratio",
    NegativeBinomial: "rate_ratio",
    Gamma: "mean_ratio",
    Cox: "hazard_ratio",
}


def summary_of(selection: Selection, model: LinearModel) -> Summary:
    terms, outputs, ratio = model.terms, model.coefficients.by_output(), _RATIOS.get(type(model.loss))
    order = np.argsort(terms.term_of_column, kind="stable")
    columns = np.split(order, starts_of(np.bincount(terms.term_of_column))[1:-1])
    products = [dict(own.interactions.todok().items()) for own in outputs if own.interactions is not None]
    names, rows = TermNames(terms.labels), []
    for j, k, rank, effect in zip(*selection):
        variables = [columns[j]] if k == MAIN else [columns[j], columns[k]]
        places = list(product(*variables))
        keys = distinct(":".join(terms.column_names[a] for a in place) for place in places)
        if k == MAIN:
            values = np.array([own.coef[columns[j]] for own in outputs]).T
        else:
            values = np.array([[own.get(tuple(sorted(place)), 0.0) for own in products] for place in places])
        sources = dict.fromkeys(terms.source_of_column[np.concatenate(variables)].tolist())
        references = [name for source in sources for name in terms.encoder.references(source)]
        row: dict[str, Any] = {
            "term": names.of(j, k),
            "df": rank,
            "effect": effect,
            "coef": _cell(keys, model.output_names, values),
            "level": keys[0] if references and len(keys) == 1 else None,
            "reference": ", ".join(references) or None,
        }
        if ratio:
            is_step = {source: terms.encoder.measures_a_step(source) for source in sources}
            applies = [[all(is_step[terms.source_of_column[a]] for a in place)] for place in places]
            # Odds are those of each class against the first.
            logs = values - values[:, :1] if model.loss.couples_outputs else values
            with np.errstate(over="ignore"):
                row[ratio] = _cell(keys, model.output_names, np.where(applies, np.exp(logs), np.nan))
        rows.append(row)
    of_factors = [name for name in ("level", "reference") if any(row[name] for row in rows)]
    table = pd.DataFrame(rows, columns=["term", "df", "effect", "coef", *filter(None, [ratio]), *of_factors])
    return Summary(table.sort_values("effect", ascending=False, kind="stable", ignore_index=True))


def _cell(columns: list[str], outputs: list | None, values: Floats) -> float | dict:
    """`values` is (columns, outputs)."""
    keys = columns if outputs is None else list(product(columns, outputs))
    return values.item() if len(keys) == 1 else dict(zip(keys, values.ravel().tolist()))
