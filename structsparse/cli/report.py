"""A fitted model as text."""

from typing import Any

import numpy as np

from ..models.base import SparseModel
from ..penalties import Stabilised
from .data import Data
from .messages import printable

_MOST_FACTORS = 12


def count_rows(data: Data) -> str:
    dropped = f" ({data.n_dropped:,} more dropped for a missing value)" if data.n_dropped else ""
    return f"{'rows':<12} {len(data.X):,}{dropped}"


def describe(model: SparseModel) -> str:
    lines = {"model": f"{model.penalty!r}, {_outcome(model)}"}
    if isinstance(fitted := model.penalty_, Stabilised):
        lines["stabilised"] = f"--prior {fitted.prior!r} --curvature {fitted.curvature!r}"
    if levels := model.terms_.levels:
        factors = [
            f"{name} ({len(own)} level{'s' * (len(own) > 1)}{f', reference {own[0]}' * model.fit_intercept})"
            for name, own in levels.items()
        ]
        unlisted = len(factors) - _MOST_FACTORS
        lines["factors"] = ", ".join(factors[:_MOST_FACTORS]) + f" and {unlisted} more" * (unlisted > 0)
    lines["alpha"] = repr(float(model.alpha_))
    if (path := getattr(model, "path_", None)) is not None:
        chosen = abs(path.alphas - model.alpha_).argmin()
        spread = (
            "" if path.standard_errors is None else f", standard error {path.standard_errors[chosen]:.3g}"
        )
        lines["alpha"] += f", chosen by {model.alpha} ({path.criterion} {path.errors[chosen]:.6g}{spread})"
    if model.fitted_.spec.loss.has_level:
        lines["intercept"] = ", ".join(f"{value:.6g}" for value in np.ravel(model.intercept_))
        if hasattr(model, "center_") and model.center_.any():
            lines["intercept"] += ", with every column centred at its mean"
    if hasattr(model, "dispersion_") and model.fitted_.spec.loss.least_dispersion is not None:
        lines["dispersion"] = f"{model.dispersion_:.4g}"
    converged, kkt, gap = model.certificate_
    lines["certificate"] = (
        f"{'converged' if converged else 'NOT CONVERGED'}: kkt {kkt:.1e} (limit {model.tol:g})"
        + (f", duality gap {gap:.1e}" if gap == gap else "")
    )
    head = [f"{name:<12} {text}" for name, text in lines.items()]
    return "\n".join(map(printable, [*head, "", *str(model.summary()).split("\n")]))


def _outcome(model: Any) -> str:
    outputs = ", ".join(map(repr, model.output_names() or []))
    if hasattr(model, "ties"):
        return f"cox, with ties by {model.ties}"
    if not hasattr(model, "classes_"):
        return f"{model.family}" + f": the responses {outputs}" * bool(outputs)
    if outputs:
        return f"multinomial: the classes {outputs}"
    first, second = model.classes_.tolist()
    return f"binomial: the log odds of {second!r} against {first!r}"
