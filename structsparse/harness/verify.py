"""The harness's entry point: from an estimator and its data to a report."""

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..errors import TooLargeError
from ..models.base import SparseModel
from ..models.fitted import Fitted
from ..models.outcomes import read_outcome
from ..models.path_record import Path
from ..models.preparation import standardised
from ..models.rows import checked_weights
from ..models.sample import Sample, read_sample
from ..models.spec import Spec
from ..models.standardised import Standardised
from .answers import Answer, as_point, foreign_coefficients, foreign_point, split_answer
from .diagnosis import implied_alpha, other_conventions
from .reference import reference_solver
from .report import PathReport, Report
from .reporting import make_report
from .scaling import standardise
from .trial import Claim, Evidence, judge, no_minimiser

_MOST_DIAGNOSED = 200_000  # columns


class _Data(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any
    offset: Any
    strata: Any


def verify(
    model: SparseModel,
    X: Any,
    y: Any,
    *,
    coef: Any = None,
    intercept: Any = None,
    interaction_coef: Any = None,
    alphas: Any = None,
    path: Path | None = None,
    sample_weight: Any = None,
    offset: Any = None,
    strata: Any = None,
    tolerance: float | None = None,
) -> Any:
    """Test the optimality of every term, solve the problem again with the conic solver, and compare.

    Pass the data, weights, offset and strata of the fit. The model's own fit is judged on the problem that
    `penalty_` and `alpha_` state. With `coef` (and `interaction_coef`, upper-triangular or in the order
    12, 13, ...), in the data's units, that answer is judged instead, under the model's present options.
    With K > 2 classes or K responses, each of those and `intercept` has a leading axis of K.

    Fitted values and stationarity must be within `tolerance`, and the objective within a hundredth of it.
    It defaults to 1e-6 for the model's own fit, and 1e-4 for any other answer.

    Returns a `Report`. For a whole path it is a `PathReport`: give `path`, or `alphas` (by default the
    model's) with one row of `coef` and one `intercept` and `interaction_coef` for each.
    """
    if not isinstance(model, SparseModel):
        raise ValueError(
            f"verify takes a structsparse estimator, not a {type(model).__name__}. "
            "Of a pipeline, pass pipeline[-1] and pipeline[:-1].transform(X)."
        )
    if path is not None:
        coef = path.coefs
        intercept = path.intercepts
        interaction_coef = path.interaction_coefs
        alphas = path.alphas
    if coef is None and not (intercept is None and interaction_coef is None and alphas is None):
        raise ValueError("To verify another program's answer, give its coef too.")
    if coef is not None and model.refit:
        raise ValueError("Another program's answer is judged by the penalised objective: set refit=False.")
    tolerance = (1e-6 if coef is None else 1e-4) if tolerance is None else tolerance
    if not (isinstance(tolerance, Real) and 0 < tolerance < 1):
        raise ValueError(f"tolerance must lie between 0 and 1, not {tolerance!r}.")
    data, fitted = _Data(X, y, sample_weight, offset, strata), getattr(model, "fitted_", None)
    for name in fitted.arguments if fitted else ():
        if getattr(data, name) is None:
            raise ValueError(f"The model was fitted with {name}. Pass it to verify too.")
    if alphas is not None or (coef is not None and _is_path(model, data, coef)):
        alphas, answers = _rows(model.alphas if alphas is None else alphas, coef, intercept, interaction_coef)
        # The path on which a rule chose alpha is that of the fitted penalty.
        spec = (
            fitted.spec
            if fitted and path is not None and path is fitted.path
            else replace(model.spec(), stabilise=False)
        )
        return PathReport(_foreign(model, spec, data, alphas, answers, float(tolerance)))
    if not fitted and (coef is None or isinstance(model.alpha, str)):
        model = _changed(model).fit(*data[:4], **({} if strata is None else {"strata": strata}))
    if coef is None:
        return _own(model, data, float(tolerance))
    alpha = model.alpha_ if isinstance(model.alpha, str) else float(model.alpha)
    return _foreign(
        model, model.spec(), data, [alpha], [Answer(coef, intercept, interaction_coef)], float(tolerance)
    )[0]


def _own(model: SparseModel, data: _Data, tolerance: float) -> Report:
    fitted, spec = model.fitted_, model.fitted_.spec
    sample, prepared = _prepare(spec, data, fitted)
    point, refitted = as_point(prepared, model.coefficients()), None
    if spec.settings.refit:
        point, refitted = as_point(prepared, fitted.penalised), point
    claim = Claim(point, fitted.alpha, spec.settings.lla_steps, fitted.path is None, refitted)
    if fitted.separating:
        return make_report(
            spec, sample, prepared, claim, no_minimiser(fitted.separating), Evidence(), tolerance
        )
    return make_report(
        spec, sample, prepared, claim, *judge(prepared, claim, model.coefficients(), tolerance), tolerance
    )


def _foreign(
    model: SparseModel, spec: Spec, data: _Data, alphas: list[float], answers: list[Answer], tolerance: float
) -> list[Report]:
    sample, prepared = _prepare(spec, data, getattr(model, "fitted_", None))
    reports, explanation = [], None
    for alpha, answer in zip(alphas, answers):
        coefficients = foreign_coefficients(prepared, sample.terms.column_names, answer)
        point = foreign_point(prepared, coefficients, answer.intercept is None, tolerance)
        claim = Claim(point, alpha, spec.settings.lla_steps, False, None)
        report = make_report(
            spec, sample, prepared, claim, *judge(prepared, claim, coefficients, tolerance), tolerance
        )
        # Along a path, one explanation is enough.
        if (
            report.verdict == "not optimal"
            and not explanation
            and prepared.problem.design.n_columns <= _MOST_DIAGNOSED
        ):
            explanation = _optimal_for(model, data, prepared, alpha, answer, tolerance)
            report = replace(report, optimal_for=explanation)
        reports.append(report)
    return reports


def _optimal_for(
    model: SparseModel, data: _Data, stated: Standardised, alpha: float, answer: Answer, tolerance: float
) -> dict | None:
    has_intercept = answer.intercept is not None and bool(np.any(answer.intercept))
    found: list[dict] = []
    for changes in other_conventions(model.get_params(deep=False), stated, has_intercept):
        if found and len(changes) >= len(found[0]) + 1:
            break
        try:
            spec = replace(_changed(model, **{"penalty": stated.penalty} | changes).spec(), stabilise=False)
            sample, prepared = _prepare(spec, data, None)
            coefficients = foreign_coefficients(prepared, sample.terms.column_names, answer)
            point = foreign_point(prepared, coefficients, answer.intercept is None, tolerance)
            solver = reference_solver(prepared.problem)
            for trial in dict.fromkeys([alpha, implied_alpha(prepared, point, alpha, tolerance) or alpha]):
                claim = Claim(point, trial, spec.settings.lla_steps, False, None)
                hopeful = solver.examine(point, trial, point).worst <= tolerance * solver.kkt_unit
                if hopeful and judge(prepared, claim, coefficients, tolerance)[0].passed:
                    if trial == alpha:
                        return changes
                    found.append(changes | {"alpha": trial})
        except (ValueError, TooLargeError):  # these options do not go with this answer
            continue
        if found and not changes:  # alpha alone is the plainest explanation
            break
    return found[0] if found else None


def _prepare(spec: Spec, data: _Data, fitted: Fitted | None) -> tuple[Sample, Standardised]:
    """The problem as it is written, on the harness's own scaling."""
    # The coefficients belong to the fit's columns and classes, unless their options have changed since.
    known = fitted.model if fitted and all(map(_same, spec.encoding, fitted.spec.encoding)) else None
    terms, classes = (known.terms, known.classes) if known else (None, None)
    sample = read_sample(spec, data.X, data.y, data.sample_weight, data.offset, terms, classes, data.strata)
    return sample, standardised(
        replace(spec, settings=spec.settings._replace(solver="conic")), sample, standardise
    )


def _same(option: Any, other: Any) -> bool:
    return option is other or np.array_equal(
        np.asarray(option, dtype=object), np.asarray(other, dtype=object)
    )


def _changed(model: SparseModel, **changes: Any) -> Any:
    """Like `clone`, but without copying the options, some of which cannot be copied."""
    return type(model)(**model.get_params(deep=False) | changes)


def _rows(alphas: Any, coef: Any, intercept: Any, products: Any) -> tuple[list[float], list[Answer]]:
    if np.ndim(alphas) != 1:
        raise ValueError("coef has several rows, so give their alphas too.")
    answers = split_answer(Answer(coef, intercept, products), len(alphas), "alphas")
    return [float(alpha) for alpha in alphas], answers


def _is_path(model: SparseModel, data: _Data, coef: Any) -> bool:
    """Whether coef has an axis more than one fit's."""
    if (axes := np.squeeze(coef).ndim) != 2:
        return axes > 2
    spec, weights = model.spec(), checked_weights(data.sample_weight, len(data.y))
    return spec.loss.for_response(read_outcome(spec, data.y, weights, None, data.strata).y).outputs == 1
