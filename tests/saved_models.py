"""One model of each kind. `tests/saved` holds them as version 1 of the format, with what they predicted.

Those files are never written again. For a new kind or version, add files: python tests/saved_models.py NAME
"""

import json
import sys
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd

from structsparse import (
    ConvexClassifier,
    ConvexRegressor,
    GroupClassifier,
    GroupCox,
    GroupRegressor,
    InteractionClassifier,
    InteractionCox,
    InteractionRegressor,
)
from structsparse.losses import Gamma, Huber, NegativeBinomial, Quantile
from structsparse.penalties import HierarchicalSCAD, HierNet, OverlappingGroupLasso, SparseGroupLasso

FOLDER = Path(__file__).with_name("saved")
NEW = pd.DataFrame(
    {
        "age": [20.0, 47.5, 95.0, 33.0],
        "dose": [0.5, 1.25, 2.0, 3.5],
        "ward": ["west", "east", "north", "east"],
        "days": [1, 4, 2, 9],
    }
)
NEW_WITH_GAPS = NEW.assign(age=[20.0, np.nan, 95.0, 33.0], ward=["west", "east", None, "south"])
FORMULA = (
    "bs(age, df=4) + cr(dose, df=3, constraints='center') + poly(days, 2) + C(ward, Treatment('north'))"
    " + I(scale(age) * (dose > 1)) + offset(log(days))"
)


def training(n=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.uniform(25, 75, n),
            "dose": rng.uniform(0.2, 3, n),
            "ward": rng.choice(["east", "north", "west"], n),
            "days": rng.integers(1, 8, n),
        }
    )
    eta = (X.age - 50) / 20 * X.dose / 2 + 0.5 * X.dose - (X.ward == "west")
    y = rng.normal(eta, 0.5)
    return X, {
        "number": y,
        "count": rng.poisson(np.exp(eta / 2) * X.days),
        "cost": np.exp(y),
        "two": np.where(rng.logistic(eta) > 0.5, "ill", "well"),
        "three": np.digitize(rng.normal(eta), [0, 1]),
        "pair": pd.DataFrame({"left": y, "right": rng.normal(X.dose)}),
        "time": np.c_[np.ceil(10 * rng.exponential(np.exp(-eta))).clip(max=12), rng.random(n) < 0.8],
    }


MODELS = {
    "gaussian": (GroupRegressor(alphas=10, groups=["patient", "dose", "patient", "days"]), "number"),
    "array": (GroupRegressor("lasso", alpha=0.02, refit=True), "number"),
    "imputed": (GroupRegressor("mcp", alpha=0.01, on_missing="impute"), "number"),
    "formula": (GroupRegressor("lasso", alpha=0.005, family="poisson", formula=FORMULA), "count"),
    "huber": (GroupRegressor(SparseGroupLasso(0.5), alpha=0.01, family=Huber(0.5)), "number"),
    "quantile": (
        GroupRegressor("lasso", alpha=0.01, family=Quantile(0.8), bounds={"dose": (0, None)}),
        "number",
    ),
    "negative-binomial": (GroupRegressor(alpha=0.02, family=NegativeBinomial(3)), "count"),
    "gamma": (
        GroupRegressor(
            OverlappingGroupLasso([["age", "dose"], ["dose", "ward"]]), alpha=0.02, family=Gamma()
        ),
        "cost",
    ),
    "responses": (GroupRegressor("lasso", alpha=0.02), "pair"),
    "binomial": (GroupClassifier(alphas=10), "two"),
    "multinomial": (GroupClassifier("lasso", alpha=0.02), "three"),
    "cox": (GroupCox("lasso", alpha=0.02, ties="breslow"), "time"),
    "interactions": (InteractionRegressor(HierarchicalSCAD(HierNet()), alpha=0.03, squares=True), "number"),
    "interactions-responses": (InteractionRegressor(alpha=0.03, pairs=[("age", "dose")]), "pair"),
    "interactions-binomial": (InteractionClassifier("hiernet", alpha=0.01), "two"),
    "interactions-multinomial": (InteractionClassifier(alpha=0.01), "three"),
    "interactions-cox": (InteractionCox(alpha=0.02), "time"),
    "convex": (
        ConvexRegressor(
            lambda b: cp.norm1(b),
            loss=lambda y, eta: cp.norm1(y - eta) / len(y),
            constraints=lambda b: [b[1] <= 0.3],
            alpha=0.01,
        ),
        "number",
    ),
    "convex-binomial": (ConvexClassifier(alpha=0.01), "two"),
}


def fitted(name):
    (model, outcome), (X, outcomes) = MODELS[name], training()
    if name == "imputed":
        X = X.assign(age=X.age.mask(X.index % 9 == 0), ward=X.ward.mask(X.index % 7 == 0))
    X = X.drop(columns="ward").to_numpy(np.float32) if name == "array" else X
    return model.fit(X, outcomes[outcome], **({"strata": X.days > 3} if name == "cox" else {}))


def predictions(name, model):
    """Whatever the model can say of the new rows."""
    X = {"imputed": NEW_WITH_GAPS, "array": NEW.drop(columns="ward").to_numpy()}.get(name, NEW)
    said = {"predict": model.predict(X)}
    if hasattr(model, "classes_"):
        said["predict_proba"] = model.predict_proba(X)
    if hasattr(model, "predict_survival"):
        said["predict_survival"] = model.predict_survival(X, [1, 6], X.days > 3 if name == "cox" else None)
    return {method: values.tolist() for method, values in said.items()}


if __name__ == "__main__":
    known = json.loads((FOLDER / "predictions.json").read_text())
    for name in sys.argv[1:]:
        fitted(name).save(FOLDER / f"{name}.v1.json")
        known[name] = predictions(name, MODELS[name][0])
    lines = (f"{json.dumps(name)}: {json.dumps(said)}" for name, said in known.items())
    (FOLDER / "predictions.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
