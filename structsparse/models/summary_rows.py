"""What a summary says of each term: its coefficients by name, its reference levels and its ratios."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import starts_of
from ..losses import Logistic, Loss, Poisson
from ..penalties.layout import MAIN
from .coefficients import Coefficients
from .summary_table import Summary
from .terms import Terms
from .terms.naming import TermNames, distinct

_RATIOS: dict[type[Loss], str] = {Logistic: "odds_ratio", Poisson: "rate_ratio"}


def ratio_name(loss: Loss) -> str | None:
    """What the exponential of a coefficient is under this loss, if anything."""
    return next((name for kind, name in _RATIOS.items() if isinstance(loss, kind)), None)


def summary_of(
    selected: Iterable[tuple], terms: Terms, coefficients: Coefficients, ratio: str | None
) -> Summary:
    """`selected` holds each term's first and second variable, rank and effect."""
    order = np.argsort(terms.term_of_column, kind="stable")
    columns = np.split(order, starts_of(np.bincount(terms.term_of_column))[1:-1])
    names, rows = TermNames(terms.labels), []
    products = {} if coefficients.interactions is None else dict(coefficients.interactions.todok().items())
    for j, k, rank, effect in selected:
        variables = [columns[j]] if k == MAIN else [columns[j], columns[k]]
        places = list(product(*variables))
        keys = distinct(":".join(terms.column_names[a] for a in place) for place in places)
        values = np.array(
            [coefficients.coef[a] if k == MAIN else products.get(tuple(sorted(a)), 0.0) for a in places]
        )
        sources = dict.fromkeys(terms.source_of_column[np.concatenate(variables)].tolist())
        references = [name for source in sources for name in terms.encoder.references(source)]
        row: dict[str, Any] = {
            "term": names.of(j, k),
            "df": rank,
            "effect": effect,
            "coef": _cell(keys, values),
            "level": keys[0] if references and len(keys) == 1 else None,
            "reference": ", ".join(references) or None,
        }
        if ratio:
            is_step = {source: terms.encoder.measures_a_step(source) for source in sources}
            applies = [all(is_step[terms.source_of_column[a]] for a in place) for place in places]
            with np.errstate(over="ignore"):
                row[ratio] = _cell(keys, np.where(applies, np.exp(values), np.nan))
        rows.append(row)
    of_factors = [name for name in ("level", "reference") if any(row[name] for row in rows)]
    table = pd.DataFrame(rows, columns=["term", "df", "effect", "coef", *filter(None, [ratio]), *of_factors])
    return Summary(table.sort_values("effect", ascending=False, kind="stable", ignore_index=True))


def _cell(keys: list, values: np.ndarray) -> float | dict:
    return float(values[0]) if len(keys) == 1 else dict(zip(keys, values.tolist()))
