"""The harness's entry point: from an estimator and its data to a report."""

from numbers import Real
from typing import Any

import numpy as np

from ..models.base import SparseModel
from ..models.sample import read_sample
from ..models.standardised import standardised
from ..models.terms.table import in_order_of
from .answers import as_point, foreign_point
from .conventions import conventions, independence
from .reference import orphans
from .report import Report
from .scaling import standardise
from .trial import Claim, Evidence, Verdict, judge, no_minimiser


def verify(
    model: SparseModel,
    X: Any,
    y: Any,
    *,
    coef: Any = None,
    intercept: float | None = None,
    interaction_coef: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    tolerance: float | None = None,
) -> Report:
    """Test the optimality of every term, solve the problem again with the conic solver, and compare.

    Pass the data, weights and offset of the fit. The model's own fit is judged on the problem that
    `penalty_` and `alpha_` state. With `coef` (and `interaction_coef`, upper-triangular or in the order
    12, 13, ...), in the data's units, that answer is judged instead, under the model's present options.

    Fitted values and stationarity must be within `tolerance`, and the objective within a hundredth of it.
    It defaults to 1e-6 for the model's own fit, and 1e-4 for another program's.
    """
    if not isinstance(model, SparseModel):
        raise ValueError(
            f"verify takes a structsparse estimator, not a {type(model).__name__}. "
            "Of a pipeline, pass pipeline[-1] and pipeline[:-1].transform(X)."
        )
    foreign = coef is not None
    if not foreign and (intercept is not None or interaction_coef is not None):
        raise ValueError("To verify another program's answer, give its coef too.")
    if foreign and model.refit:
        raise ValueError("Another program's answer is judged by the penalised objective: set refit=False.")
    tolerance = (1e-4 if foreign else 1e-6) if tolerance is None else tolerance
    if not (isinstance(tolerance, Real) and 0 < tolerance < 1):
        raise ValueError(f"tolerance must lie between 0 and 1, not {tolerance!r}.")
    given_alpha = foreign and not isinstance(model.alpha, str)
    if not (given_alpha or hasattr(model, "fitted_")):
        model = type(model)(**model.get_params(deep=False)).fit(X, y, sample_weight, offset)
    fitted: Any = getattr(model, "fitted_", None)
    for name, given in (("sample_weight", sample_weight), ("offset", offset)):
        if given is None and fitted and name in fitted.arguments:
            raise ValueError(f"The model was fitted with {name}. Pass it to verify too.")
    spec, alpha = (
        model.spec() if foreign else fitted.spec,
        float(model.alpha if given_alpha else fitted.alpha),
    )
    # The coefficients belong to the fit's columns and classes, unless their options have changed since.
    known = fitted.model if fitted and all(map(_same, spec.encoding, fitted.spec.encoding)) else None
    sample = read_sample(spec, X, y, sample_weight, offset, *((known.terms, known.classes) if known else ()))
    prepared, refitted = standardised(spec, sample, standardise), None
    if foreign:
        negligible = 1e-3 * tolerance * prepared.problem.unit
        point = foreign_point(
            prepared, in_order_of(coef, sample.terms.column_names), intercept, interaction_coef, negligible
        )
    else:
        point = as_point(prepared, model.coefficients())
        if spec.settings.refit:
            point, refitted = as_point(prepared, fitted.penalised), point
    claim = Claim(point, alpha, spec.settings.lla_steps, not foreign and fitted.path is None, refitted)
    verdict, evidence = (
        (no_minimiser(fitted.separating), Evidence())
        if not foreign and fitted.separating
        else judge(prepared, claim, tolerance)
    )
    words = {"conventions": conventions(spec, sample, prepared), "independent": independence(prepared)}
    return _report(verdict, evidence, tolerance, orphans(prepared.problem, point.terms), alpha=alpha, **words)


def _same(option: Any, other: Any) -> bool:
    return option is other or np.array_equal(
        np.asarray(option, dtype=object), np.asarray(other, dtype=object)
    )


def _report(verdict: Verdict, evidence: Evidence, tolerance: float, lacking: int, **problem: Any) -> Report:
    apart, reason = evidence.apart, verdict.reason
    # Two optimal answers with the same fitted values show that the coefficients are not determined.
    unique = not (apart.within(tolerance) and apart.coef > 10 * tolerance)
    if not unique:
        reason += " The coefficients are not unique: the two answers differ but fit alike."
    if verdict.passed and lacking:
        reason += " A product lacks a parent, as it may when the parent's gradient is zero."
    return Report(
        passed=verdict.passed,
        verdict=verdict.name,
        reason=reason,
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
        **problem,
    )
