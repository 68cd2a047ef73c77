"""The error of the whole procedure, the choice of alpha included, on rows that it never saw."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..models.base import SparseModel
from ..models.coefficients import Coefficients
from ..models.held_out import deviances
from ..models.paths import Trace
from ..models.preparation import standardised
from ..models.resampling import Signal
from ..models.splits import splits
from .finding import Finding
from .study import Study, require_count


def held_out_error(
    model: SparseModel,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    sample_weight: Any = None,
    offset: Any = None,
    strata: Any = None,
    cv_groups: Any = None,
) -> Finding:
    """Nested cross-validation. The least error in `path_` is too hopeful, since alpha was chosen to suit it.

    The rows are the model and, to compare with, one without any penalised term. The columns are `model`,
    `error` and `standard_error`. `attrs["criterion"]` names the error. `cv` makes the outer folds.
    """
    if np.isscalar(cv):
        require_count("cv", cv, 2)
    study = Study.of(
        "held_out_error", model, X, y, sample_weight, offset=offset, strata=strata, cv_groups=cv_groups
    )
    sample, rows = study.sample, np.arange(len(study.sample.y))
    folds = [
        (rows[train], rows[test]) for train, test in splits(replace(model.search(), cv=cv), sample, cv_groups)
    ]
    folds = [(train, test) for train, test in folds if sample.weights[test].any()]
    if not folds:
        raise ValueError("cv gave no split with a held-out row of positive weight.")
    results = study.run(partial(_errors, study), folds, standardised(study.spec, sample).problem)
    errors = np.array([pair for pair, _ in results])
    shares = [sample.weights[test].sum() for _, test in folds]
    mean = np.average(errors, axis=0, weights=shares)
    spread = np.sqrt(np.average((errors - mean) ** 2, axis=0, weights=shares) / (len(folds) - 1 or np.nan))
    criterion = study.spec.loss.error_name
    table = pd.DataFrame({"model": ["fitted", "empty"], "error": mean, "standard_error": spread})
    statement = (
        f"The {criterion} in {len(folds)} folds. Each repeated the whole fit, and any choice of alpha, "
        "without the rows on which it is scored. The empty model has no penalised term."
    )
    return study.finding(
        table, statement, [certified for _, certified in results], criterion=criterion, folds=len(folds)
    )


def _errors(study: Study, fold: tuple[Ints, Ints], signal: Signal) -> tuple[list[float], bool]:
    (train, test), spec = fold, study.spec
    fitted = study.fit_on(train)
    sample = study.sample.training(train)
    if not np.array_equal(fitted.model.classes, sample.classes):  # type: ignore[arg-type]
        raise ValueError(
            "held_out_error has a fold whose training rows lack a class. Merge the rarest classes."
        )
    prepared, solver = Trace(spec, sample, 1).warm()
    errors = [
        deviances(spec.loss, partial(_flat_predictor, fit), sample, train, test).item()
        for fit in (fitted.model.coefficients, prepared.coefficients_of(solver.null.point))
    ]
    return errors, fitted.certificate.converged


def _flat_predictor(coefficients: Coefficients, matrix: Floats) -> Floats:
    return coefficients.predictor(matrix).T.reshape(1, -1)
