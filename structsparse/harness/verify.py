"""The harness's entry point: from an estimator and its data to a trial."""

from numbers import Real
from typing import Any

import numpy as np

from ..models.base import SparseModel
from ..models.terms.table import in_order_of
from ..solvers.problem import make_solver
from .answers import foreign_point
from .report import Report
from .trial import MAX_ITER, NO_MINIMISER, TOL, Trial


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
    """Solve the model's problem again with the conic solver, and compare.

    Pass the data, weights and offset of the fit. With `coef` (and `interaction_coef`, upper-triangular or
    in the order 12, 13, ...), in the data's units, that answer is judged in place of the model's own.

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
    if not hasattr(model, "coef_"):
        model = model._unfitted()
        if not foreign or isinstance(model.alpha, str):
            model.fit(X, y, sample_weight, offset)
    for name, given in (("sample_weight", sample_weight), ("offset", offset)):
        if given is None and name in getattr(model, "_fitted_with", ()):
            raise ValueError(f"The model was fitted with {name}. Pass it to verify too.")
    sample = model._sample(X, y, sample_weight, offset, getattr(model, "terms_", None))
    basis = model._basis(sample)
    problem, alpha = basis.problem, float(getattr(model, "alpha_", model.alpha))
    checker = make_solver(problem, False, TOL, MAX_ITER)
    if foreign:
        unit = np.sqrt(2 * checker.null.loss) if basis.loss.quadratic else 1
        coef = in_order_of(coef, sample.terms.column_names)
        point = foreign_point(basis, coef, intercept, interaction_coef, 1e-3 * tolerance * unit)
    else:
        point = basis.point(model._penalised if model.refit else model._coefficients())
    trial = Trial(problem, checker, point, alpha, None if checker.convex else model.lla_steps, tolerance)
    if not foreign and model._unbounded:
        return trial.report(NO_MINIMISER)
    refitted = basis.point(model._coefficients()) if model.refit else None
    return trial.report(trial.judge(not foreign and not hasattr(model, "path_"), refitted))
