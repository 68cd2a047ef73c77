"""The two kinds of response: numbers and two classes."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from ..arrays import Floats
from ..losses import Gaussian, Logistic, Loss, Poisson
from .base import SparseModel
from .options import check_choice
from .sample import checked_for_scoring, per_row

_FAMILIES: dict[str, type[Loss]] = {"gaussian": Gaussian, "poisson": Poisson}


class Regressor(RegressorMixin, SparseModel):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response. A Poisson model without `offset` gives the rate per unit of exposure."""
        return self._mean(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """R^2 of the prediction."""
        predicted = self.predict(X, offset)
        y, weights = checked_for_scoring(X, y, sample_weight, len(predicted))
        return r2_score(per_row(y, "y", len(y), 0), predicted, sample_weight=weights)

    def _loss(self) -> Loss:
        if isinstance(self.family, Loss):
            self.family.check()
            return copy(self.family)
        check_choice("family", self.family, tuple(_FAMILIES))
        return _FAMILIES[self.family]()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson" or isinstance(self.family, Poisson)
        return tags


class Classifier(ClassifierMixin, SparseModel):
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of `classes_[1]`."""
        return self._predictor(X, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """One column for each of `classes_`."""
        return Logistic().mean(np.outer(self._predictor(X, offset), [-1, 1]))

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The more probable class."""
        second = self._predictor(X, offset) > 0
        return self.classes_[second.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of correct predictions."""
        predicted = self.predict(X, offset)
        y, weights = checked_for_scoring(X, y, sample_weight, len(predicted))
        return accuracy_score(y, predicted, sample_weight=weights)

    def _loss(self) -> Loss:
        return Logistic()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
