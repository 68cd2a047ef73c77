"""Held-out loss of the default fits on raw tables, beside our lasso and scikit-learn's linear models.

python -m benchmarks.accuracy [words in a table's name]

Exits with 1 if a fit of ours warns, fails or is not certified.
"""

import resource
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LogisticRegressionCV, PoissonRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from structsparse import GroupClassifier, GroupRegressor, InteractionClassifier, InteractionRegressor

from .tables import MORE_TABLES, TABLES, UNSEEN_TABLES, Table, splits

MOST_INTERACTING = 30  # columns


def ours(family: str, *penalty: str, interactions: bool = False) -> Any:
    if family == "binomial":
        return (InteractionClassifier if interactions else GroupClassifier)(*penalty, on_missing="impute")
    return (InteractionRegressor if interactions else GroupRegressor)(
        *penalty, family=family, on_missing="impute"
    )


def scikit_learn(family: str) -> Any:
    """The lasso, ridge logistic regression or ridge Poisson regression, each tuned by 5-fold CV."""
    columns = make_column_transformer(
        (SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    model = {
        "gaussian": LassoCV(),
        "binomial": LogisticRegressionCV(Cs=20, scoring="neg_log_loss"),
        "poisson": GridSearchCV(PoissonRegressor(), {"alpha": np.geomspace(1e-3, 10, 9)}),
    }[family]
    return make_pipeline(columns, StandardScaler(), model)


def held_out_loss(model: Any, family: str, X: pd.DataFrame, y: pd.Series) -> float:
    if family == "binomial":
        return log_loss(y, model.predict_proba(X), labels=model.classes_)
    return (mean_squared_error if family == "gaussian" else mean_poisson_deviance)(y, model.predict(X))


def judge(table: Table) -> dict[str, Any]:
    """Each model's mean loss over the splits, and the peak memory of the process, which does nothing else."""
    (X, y), family, faults = table.load(), table.family, []
    models = {"default": ours(family), "lasso": ours(family, "lasso")}
    if X.shape[1] <= MOST_INTERACTING:
        models["interactions"] = ours(family, interactions=True)
    row: dict[str, Any] = {"table": table.source, "family": family, "shape": f"{len(X):,} x {X.shape[1]}"}
    for name, model in [*models.items(), ("scikit-learn", scikit_learn(family))]:
        losses, terms, start = [], [], perf_counter()
        for train, test in splits(len(y)):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                model.fit(X.iloc[train], y.iloc[train])
                losses.append(held_out_loss(model, family, X.iloc[test], y.iloc[test]))
            if name in models:
                terms.append(len(model.selected_))
                faults += [f"{name}: {warning.message}" for warning in caught]
                faults += [f"{name}: not certified"] * (not model.certificate_.converged)
        row |= {
            name: np.mean(losses),
            f"{name} terms": np.mean(terms or 0),
            f"{name} time": (perf_counter() - start) / 5,
        }
    return row | {"faults": faults, "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}


def main() -> int:
    print(
        "| Table | Family | Size | Lasso's loss | Default | Interactions | scikit-learn | "
        "Terms: default, lasso | Seconds: default, interactions | Peak (GB) |"
    )
    print("|---" * 10 + "|")
    faults, ratios = [], {}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for title, tables in ("first", TABLES), ("second", MORE_TABLES), ("unseen", UNSEEN_TABLES):
            chosen = [
                table
                for table in tables
                if not sys.argv[1:] or any(word in table.source for word in sys.argv[1:])
            ]
            for row in pool.map(judge, chosen):
                relative = [
                    f"{row[name] / row['lasso']:.3f}" if name in row else ""
                    for name in ("default", "interactions", "scikit-learn")
                ]
                seconds = ", ".join(
                    f"{row[f'{name} time']:.2g}" for name in ("default", "interactions") if name in row
                )
                terms = f"{row['default terms']:.0f}, {row['lasso terms']:.0f}"
                cells = [
                    row["table"],
                    row["family"],
                    row["shape"],
                    f"{row['lasso']:.4g}",
                    *relative,
                    terms,
                    seconds,
                    f"{row['peak']:.2f}",
                ]
                print(f"| {' | '.join(cells)} |", flush=True)
                faults += [f"{row['table']}, {fault}" for fault in row["faults"]]
                if row["family"] != "gaussian":
                    ratios.setdefault(title, []).append(row["default"] / row["lasso"])
    print()
    for title, each in ratios.items():
        print(
            f"Likelihoods of the {title} list, default over lasso: "
            f"mean {np.mean(each):.3f}, worst {max(each):.3f}."
        )
    print(*faults, sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
