"""From a verdict and its evidence to a report."""

import numpy as np
import pandas as pd

from ..losses.written import WrittenLoss
from ..models.sample import Sample
from ..models.spec import Spec
from ..models.standardised import Standardised, term_names
from ..penalties.interaction import as_penalty
from ..solvers.conic.checker import FEW_TERMS
from ..solvers.records import Point
from .reference import orphans
from .report import Reference, Report
from .trial import Claim, Evidence, Verdict

_SCALINGS = {
    "group": "each term orthonormalised (divisor n)",
    "column": "columns of unit variance (divisor n)",
    False: "columns as given",
}


def make_report(
    spec: Spec,
    sample: Sample,
    prepared: Standardised,
    claim: Claim,
    verdict: Verdict,
    evidence: Evidence,
    tolerance: float,
) -> Report:
    apart, reason, lacking = evidence.apart, verdict.reason, orphans(prepared.problem, claim.point.terms)
    # Two optimal answers that differ show that the coefficients are not determined.
    unique = not ((verdict.passed or apart.within(tolerance)) and apart.coef > 10 * tolerance)
    if not unique:
        reason += " The coefficients are not unique: the two answers differ but fit alike."
    if verdict.passed and lacking:
        reason += " A product lacks a parent, as it may when the parent's gradient is zero."
    reference = None
    if evidence.reference is not None:
        fit = prepared.coefficients_of(evidence.reference)
        reference = Reference(fit.coef, fit.intercept, fit.interactions)
    return Report(
        passed=verdict.passed,
        verdict=verdict.name,
        reason=reason,
        alpha=claim.alpha,
        conventions=_conventions(spec, sample, prepared),
        independent=_independence(prepared),
        scope=evidence.scope,
        tolerance=tolerance,
        objective=evidence.objective,
        objective_gap=apart.objective,
        fitted_gap=apart.fitted,
        coef_gap=apart.coef if unique else np.nan,
        same_support=apart.same_support if unique else None,
        unresolved_terms=apart.unresolved if unique else 0,
        kkt=evidence.kkt,
        hierarchy_violations=lacking,
        strict_local_minimum=evidence.strict_minimum,
        reference=reference,
        terms=_terms(prepared, claim.point, evidence),
    )


def _terms(prepared: Standardised, point: Point, evidence: Evidence) -> pd.DataFrame:
    """One row for each of the user's terms that was examined one by one."""
    terms, unit = evidence.terms, prepared.problem.unit
    figures = np.array(
        [
            evidence.residuals,
            point.magnitudes(terms),
            evidence.reference.magnitudes(terms) if evidence.reference else np.full(len(terms), np.nan),
        ]
    )
    figures[1:] *= (
        np.sqrt(prepared.problem.design.typical_mean_squares(prepared.problem.design.layout(terms))) / unit
    )
    if (members := prepared.membership) is None:
        names = prepared.names(terms)
    else:
        covered = np.flatnonzero(members[terms].sum(axis=0))
        figures = np.sqrt(figures**2 @ (members[terms][:, covered] > 0))
        names = term_names(prepared.inputs.labels, covered, np.full(len(covered), -1))
    names = [
        ":".join(map(str, name)) if isinstance(name, tuple) and prepared.problem.design.has_products else name
        for name in names
    ]
    table = pd.DataFrame(
        {"term": pd.Series(names, dtype=object), **dict(zip(("residual", "size", "reference_size"), figures))}
    )
    return table.sort_values("residual", ascending=False, kind="stable", ignore_index=True)


def _conventions(spec: Spec, sample: Sample, prepared: Standardised) -> str:
    penalty, stated, mode = as_penalty(prepared.penalty), prepared.penalty, prepared.partition.standardize
    weights = "1" if penalty.has_products else "sqrt(rank)" if mode == "group" else penalty.weight_rule
    weighted = "weighted " * bool(np.ptp(sample.weights))
    loss, is_mean = prepared.problem.loss, not isinstance(spec.loss, WrittenLoss)
    words = [
        f"{loss!r} loss, {f'a {weighted}mean ' * is_mean}over {len(sample.rows):,} rows"
        + f", with each norm over all {loss.outputs} outputs" * (loss.outputs > 1)
        + (f" in {len(sample.strata)} strata" if sample.strata is not None else ""),
        " ".join(repr(stated).split()) if stated is penalty else type(stated).__name__,
        _SCALINGS[mode] + ", products not rescaled" * penalty.has_products,
        weights
        and f"term weights {weights}" + " except as in group_weights" * (spec.group_weights is not None),
        "bounds or constraints" * bool(prepared.problem.bounds),
        ("a free intercept" if prepared.problem.design.has_intercept else "no intercept")
        + " and an offset" * bool(sample.offset.any()),
    ]
    return "; ".join(filter(None, words))


def _independence(prepared: Standardised) -> str:
    design, structure = prepared.problem.design, prepared.problem.structure
    tabulated = structure.has_table and design.n_terms > FEW_TERMS and not prepared.problem.bounds
    return (
        f"the scaling, the objective and the optimality of all {design.n_terms:,} terms, from X, y and the "
        "coefficients. Taken over: the encoding of X"
        + ", and the penalty's table for the dual bound"
        * tabulated
    )
