"""A fitted model as text."""

from collections.abc import Iterator

from ..models.base import SparseModel
from .messages import printable

_MOST_LISTED = 12


def describe(model: SparseModel) -> str:
    lines = {"model": f"{model.penalty!r}, {getattr(model, 'family', 'binomial')}"}
    if hasattr(model, "classes_"):
        first, second = model.classes_.tolist()
        lines["model"] += f": the log odds of {second!r} against {first!r}"
    if levels := model.terms_.levels:
        factors = [
            f"{name} ({len(own)} level{'s' * (len(own) > 1)}, reference {own[0]})"
            for name, own in levels.items()
        ]
        lines["factors"] = ", ".join(factors[:_MOST_LISTED]) + _more(len(factors))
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
    return "\n".join([*(f"{name:<12} {printable(text)}" for name, text in lines.items()), "", *_terms(model)])


def _terms(model: SparseModel) -> Iterator[str]:
    if not model.selected_:
        yield "No term is selected."
        return
    rows = [("term", "df", "effect", "coef")]
    for term, df, effect, coef in model.summary()[list(rows[0])].itertuples(index=False):
        several = coef if isinstance(coef, dict) else {}
        rows.append((printable(term), str(df), f"{effect:.4g}", "" if several else f"{coef:.6g}"))
        rows += [
            (f"  {printable(name)}", "", "", f"{several[name]:.6g}") for name in list(several)[:_MOST_LISTED]
        ]
        if more := _more(len(several)):
            rows.append((f" {more}", "", "", ""))
    width = min(60, max(len(row[0]) for row in rows))
    for term, df, effect, coef in rows:
        yield f"{term:<{width}} {df:>4} {effect:>10} {coef:>13}".rstrip()


def _more(count: int) -> str:
    return f" and {count - _MOST_LISTED} more" if count > _MOST_LISTED else ""
