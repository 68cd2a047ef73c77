"""A fitted model as text."""

from ..models.base import SparseModel
from ..penalties import Stabilised
from .data import Data
from .messages import printable

_MOST_FACTORS = 12


def count_rows(data: Data) -> str:
    dropped = f" ({data.n_dropped:,} more dropped for a missing value)" if data.n_dropped else ""
    return f"{'rows':<12} {len(data.X):,}{dropped}"


def describe(model: SparseModel) -> str:
    lines = {"model": f"{model.penalty!r}, {getattr(model, 'family', 'binomial')}"}
    if hasattr(model, "classes_"):
        first, second = model.classes_.tolist()
        lines["model"] += f": the log odds of {second!r} against {first!r}"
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
    lines["intercept"] = f"{model.intercept_:.6g}"
    if hasattr(model, "center_") and model.center_.any():
        lines["intercept"] += ", with every column centred at its mean"
    converged, kkt, gap = model.certificate_
    lines["certificate"] = (
        f"{'converged' if converged else 'NOT CONVERGED'}: kkt {kkt:.1e} (limit {model.tol:g})"
        + (f", duality gap {gap:.1e}" if gap == gap else "")
    )
    head = [f"{name:<12} {text}" for name, text in lines.items()]
    return "\n".join(map(printable, [*head, "", *str(model.summary()).split("\n")]))
