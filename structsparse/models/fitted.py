"""What a fit gives back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..losses import Cox, Loss
from ..solvers.records import Certificate
from .baseline import Baseline
from .coefficients import Coefficients
from .path_record import Path
from .sample import Sample, total_offset
from .spec import Spec
from .summary import Selection
from .terms import Terms
from .terms.table import Table


class LinearModel(NamedTuple):
    """All that prediction needs."""

    terms: Terms
    loss: Loss  # for its inverse link; it holds no data
    classes: np.ndarray | None
    coefficients: Coefficients
    default_offset: Floats | float | None = 0.0  # None if the caller must give one
    responses: list | None = None  # their names, if there are several
    baseline: Baseline | None = None  # of a Cox model

    @property
    def output_names(self) -> list | None:
        """What the rows of the coefficients stand for, if there are several."""
        return self.classes.tolist() if self.classes is not None and len(self.classes) > 2 else self.responses

    def mean(self, eta: Floats) -> Floats:
        """The inverse link of what `predictor` gives."""
        return self.loss.for_response(eta).mean(eta.T.ravel()).reshape(eta.T.shape).T

    def predictor(self, table: Table, offset: Any = None) -> Floats:
        """(n,), or (n, K)."""
        offset = self.default_offset if offset is None else offset
        if offset is None:
            raise ValueError(
                "The model was fitted with an offset, so pass one here too, or offset=0 to predict without "
                "it. For pipelines, scorers and searches, put it in the formula, as in "
                "'age + offset(log(days))'."
            )
        terms = self.terms.only(self.coefficients.used_columns())
        eta = self.coefficients.predictor(terms.matrix(table))
        return (eta.T + total_offset(terms, table, offset, np.size(self.coefficients.intercept)).T).T


def linear_model(
    loss: Loss, sample: Sample, coefficients: Coefficients, offset: Floats | float | None
) -> LinearModel:
    """Of a fit to the sample's rows."""
    baseline = Baseline.of(loss, sample, coefficients) if isinstance(loss, Cox) else None
    return LinearModel(
        sample.terms,
        loss.for_response(sample.y),
        sample.classes,
        coefficients,
        offset,
        sample.responses,
        baseline,
    )


@dataclass(frozen=True, eq=False)
class Fitted:
    model: LinearModel
    spec: Spec  # with the penalty that was fitted, so that with `alpha` it states the problem
    alpha: float
    solver: str
    certificate: Certificate
    n_iter: int
    selected: list
    selected_sets: list | None
    selection: Selection
    penalised: Coefficients  # before any refit
    path: Path | None
    separating: list  # the terms that have no finite coefficients
    arguments: tuple[str, ...]  # which of sample_weight, offset and strata were given
    dispersion: float | None = None
