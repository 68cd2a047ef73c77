"""A fit as JSON: its coefficients, certificate and selected terms, and what its outcome adds."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ...solvers.records import Certificate
from ..baseline import Baseline
from ..coefficients import Coefficients
from ..fitted import Fitted, LinearModel
from ..spec import Spec
from ..summary import Selection
from ..terms import Terms
from .options import plain_loss, plain_option, restored_loss, restored_option
from .values import plain, restored


def plain_fit(fitted: Fitted) -> dict:
    model = fitted.model
    return {
        "loss": plain_loss(fitted.spec.loss),
        "penalty": plain_option("penalty", fitted.spec.penalty),
        "alpha": plain(fitted.alpha),
        "certificate": {name: plain(value) for name, value in fitted.certificate._asdict().items()},
        "solver": fitted.solver,
        "n_iter": plain(fitted.n_iter),
        "arguments": list(fitted.arguments),
        "coefficients": _plain_coefficients(model.coefficients),
        "before_refit": _plain_coefficients(fitted.penalised) if fitted.spec.settings.refit else None,
        "selection": {name: values.tolist() for name, values in fitted.selection._asdict().items()},
        "selected_sets": plain(fitted.selected_sets),
        "separating": plain(fitted.separating),
        "dispersion": plain(fitted.dispersion),
        "classes": _plain_labels(model.classes),
        "responses": plain(model.responses),
        "baseline": model.baseline and _plain_baseline(model.baseline),
    }


def restored_fit(data: dict, terms: Terms, spec: Spec) -> Fitted:
    """`spec` is that of the estimator's options."""
    width, loss = len(terms.term_of_column), restored_loss(data["loss"])
    coefficients = _restored_coefficients(data["coefficients"], width)
    has_products = coefficients.center is not None
    own = data["selection"]
    first, second, ranks = (np.array(own[name], dtype=np.int64) for name in ("first", "second", "ranks"))
    selection = Selection(first, second, ranks, np.array(own["effects"], dtype=float))
    model = LinearModel(
        terms,
        loss.for_response(np.zeros((1, *np.shape(coefficients.intercept)))),
        _restored_labels(data["classes"]),
        coefficients,
        None if "offset" in data["arguments"] else 0.0,
        restored(data["responses"]),
        data["baseline"] and _restored_baseline(data["baseline"]),
    )
    penalty = restored_option("penalty", data["penalty"], has_products)
    return Fitted(
        model=model,
        spec=replace(spec, loss=loss, penalty=penalty, stabilise=False),
        alpha=float(restored(data["alpha"])),
        solver=data["solver"],
        certificate=Certificate(**{name: restored(value) for name, value in data["certificate"].items()}),
        n_iter=data["n_iter"],
        selected=selection.names(terms.labels),
        selected_sets=restored(data["selected_sets"]),
        selection=selection,
        penalised=_restored_coefficients(data["before_refit"] or data["coefficients"], width),
        path=None,
        separating=restored(data["separating"]),
        arguments=tuple(data["arguments"]),
        dispersion=restored(data["dispersion"]),
    )


def _plain_coefficients(coefficients: Coefficients) -> dict:
    outputs = []
    for own in coefficients.by_output():
        outputs.append({"intercept": float(own.intercept), "coef": np.asarray(own.coef).tolist()})
        if own.interactions is not None:
            entries = sparse.coo_array(own.interactions)
            outputs[-1]["products"] = [each.tolist() for each in (entries.row, entries.col, entries.data)]
    return {
        "outputs": outputs,
        "center": None if coefficients.center is None else coefficients.center.tolist(),
    }


def _restored_coefficients(data: dict, width: int) -> Coefficients:
    center = None if data["center"] is None else np.array(data["center"], dtype=float).reshape(width)
    outputs = []
    for own in data["outputs"]:
        products = None
        if center is not None:
            first, second, values = own["products"]
            products = sparse.csr_array((values, (first, second)), shape=(width, width), dtype=float)
        coef = np.array(own["coef"], dtype=float).reshape(width)
        outputs.append(Coefficients(float(own["intercept"]), coef, products, center))
    return Coefficients.joined(outputs)


def _plain_labels(labels: np.ndarray | None) -> dict | None:
    return None if labels is None else {"values": plain(list(labels)), "dtype": labels.dtype.str}


def _restored_labels(data: Any) -> np.ndarray | None:
    return data and np.fromiter(restored(data["values"]), np.dtype(data["dtype"]))


def _plain_baseline(baseline: Baseline) -> dict:
    return {
        "labels": _plain_labels(baseline.labels),
        "strata": baseline.strata.tolist(),
        "times": baseline.times.tolist(),
        "log_cumulative_hazards": plain(baseline.log_cumulative_hazards.tolist()),
        "typical": baseline.typical,
    }


def _restored_baseline(data: dict) -> Baseline:
    return Baseline(
        _restored_labels(data["labels"]),
        np.array(data["strata"], dtype=np.int64),
        np.array(data["times"], dtype=float),
        np.array(restored(data["log_cumulative_hazards"]), dtype=float),
        data["typical"],
    )
