"""What a fit gives back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..losses import Loss
from ..solvers.records import Certificate
from .coefficients import Coefficients
from .path_record import Path
from .sample import total_offset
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

    def predictor(self, table: Table, offset: Any = None) -> Floats:
        offset = self.default_offset if offset is None else offset
        if offset is None:
            raise ValueError(
                "The model was fitted with an offset, so pass one here too, or offset=0 to predict without "
                "it. For pipelines, scorers and searches, put it in the formula, as in "
                "'age + offset(log(days))'."
            )
        terms = self.terms.only(self.coefficients.used_columns())
        return self.coefficients.predictor(terms.matrix(table)) + total_offset(terms, table, offset)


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
    arguments: tuple[str, ...]  # which of sample_weight and offset were given
