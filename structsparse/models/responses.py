"""The two kinds of response: numbers and classes."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from ..arrays import Floats
from ..losses import Cox, Gamma, Gaussian, Logistic, Loss, Multinomial, NegativeBinomial, Poisson
from .base import SparseModel
from .options import check_choice
from .outcomes import read_numbers
from .rows import checked_response, checked_weights, require_same_order

_FAMILIES: dict[str, type[Loss]] = {"gaussian": Gaussian, "poisson": Poisson, "gamma": Gamma}
_OTHER_ESTIMATORS = {Cox: "GroupCox or InteractionCox", Multinomial: "a classifier"}


class Regressor(RegressorMixin, SparseModel):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response. A Poisson model without `offset` gives the rate per unit of exposure."""
        return self._mean(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """R^2 of the prediction; of several responses, the mean of theirs."""
        require_same_order(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X, offset)
        y, weights = read_numbers(y, len(predicted), False).y, checked_weights(sample_weight, len(predicted))
        return r2_score(y, predicted, sample_weight=weights)

    def _loss(self) -> Loss:
        if other := _OTHER_ESTIMATORS.get(type(self.family)):
            raise ValueError(f"family={self.family!r} is not for a regressor. Use {other}.")
        if isinstance(self.family, Loss):
            self.family.check()
            return copy(self.family)
        check_choice("family", self.family, tuple(_FAMILIES))
        return _FAMILIES[self.family]()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family in ("poisson", "gamma") or isinstance(
            self.family, Poisson | NegativeBinomial | Gamma
        )
        # Every family takes several responses, but scikit-learn's check of that gives negative ones to all.
        tags.target_tags.multi_output = not tags.target_tags.positive_only
        return tags


class Classifier(ClassifierMixin, SparseModel):
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of `classes_[1]`; of more than two classes, the linear predictor of each."""
        return self._predictor(X, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """One column for each of `classes_`."""
        eta = self._predictor(X, offset)
        return self._model.mean(eta) if eta.ndim == 2 else Logistic().mean(np.outer(eta, [-1, 1]))

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The most probable class."""
        eta = self._predictor(X, offset)
        return self.classes_[eta.argmax(axis=1) if eta.ndim == 2 else (eta > 0).astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of correct predictions."""
        require_same_order(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X, offset)
        y = checked_response(y, len(predicted), False)
        weights = checked_weights(sample_weight, len(predicted))
        return accuracy_score(y, predicted, sample_weight=weights)

    def _loss(self) -> Loss:
        return Logistic()
