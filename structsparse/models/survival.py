"""The methods of the estimators whose response is the time to an event."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..arrays import Floats
from ..losses import Cox, Loss
from .base import SparseModel
from .baseline import Baseline
from .concordance import concordance
from .outcomes import read_survival
from .path_record import Path
from .rows import checked_weights, per_row, require_same_order
from .spec import Spec


class Survival(SparseModel):
    ties: str

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        cv_groups: Any = None,
        strata: Any = None,
    ) -> Self:
        """y has the columns (time, event) or (start, stop, event), or is scikit-survival's record array.

        `strata` has a label for each row, and each stratum gets a baseline hazard of its own. Where a subject
        has several rows, give the subjects as `cv_groups`, with a splitter such as GroupKFold.
        """
        return self._fit(X, y, cv_groups, sample_weight=sample_weight, offset=offset, strata=strata)

    def path(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, strata: Any = None) -> Path:
        """The fits at `alphas` under the penalty as given. The estimator itself stays as it is."""
        return self._path(X, y, sample_weight=sample_weight, offset=offset, strata=strata)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The linear predictor: the logarithm of the hazard over the baseline's."""
        return self._predictor(X, offset)

    def predict_survival(self, X: Any, times: Any, strata: Any = None, offset: Any = None) -> Floats:
        """The chance of no event up to and at each time, with one row for each row of X."""
        require_same_order(X=X, strata=strata)
        if np.ndim(times) > 1:
            raise ValueError(f"times must be a number or a list of numbers, but has shape {np.shape(times)}.")
        eta = self._predictor(X, offset)
        return self.baseline().survival(eta, per_row(times, "times", np.size(times), 0), strata)

    @property
    def baseline_(self) -> pd.DataFrame:
        """The cumulative hazard and the survival at each event time, where `predict` is 0."""
        return self.baseline().frame()

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, strata: Any = None
    ) -> float:
        """Harrell's concordance. With `strata`, only rows of one stratum are compared."""
        require_same_order(X=X, y=y, sample_weight=sample_weight, strata=strata)
        risks = self.predict(X, offset)
        weights = checked_weights(sample_weight, len(risks))
        return concordance(read_survival(y, weights, strata).y, risks, weights)

    def spec(self) -> Spec:
        # The baseline hazard plays the intercept's part, so factors have a reference level in any case.
        spec = super().spec()
        return replace(spec, encoding=spec.encoding._replace(intercept=True))

    def baseline(self) -> Baseline:
        """`baseline_` as a record."""
        check_is_fitted(self)
        assert self._model.baseline is not None
        return self._model.baseline

    def _loss(self) -> Loss:
        return Cox(self.ties)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
