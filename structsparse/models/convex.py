"""The estimators for a problem that is written in CVXPY."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import cvxpy as cp
from sklearn.utils import Tags

from ..losses import Loss
from ..losses.written import WrittenLoss
from ..penalties.written import WrittenPenalty
from .base import SparseModel
from .options import check_choice
from .responses import Classifier, Regressor
from .spec import Spec


@dataclass(repr=False, eq=False)
class _ConvexModel(SparseModel):
    penalty: Any = "lasso"
    _: KW_ONLY
    loss: Callable | None = None
    constraints: Callable | None = None
    standardize: bool = False

    def spec(self) -> Spec:
        spec = replace(super().spec(), takes_outputs=False)
        return spec if self.loss is None else replace(spec, loss=WrittenLoss(self.loss, spec.loss))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = False
        if tags.classifier_tags:
            tags.classifier_tags.multi_class = False
        return tags

    def _penalty(self) -> WrittenPenalty:
        if isinstance(self.penalty, str):
            check_choice("penalty", self.penalty, ("lasso",))
        function = (
            cp.norm1 if isinstance(self.penalty, str) else _nothing if self.penalty is None else self.penalty
        )
        for name, given in ("penalty", function), ("loss", self.loss), ("constraints", self.constraints):
            if not (given is None or callable(given)):
                raise ValueError(f"{name} must be a function that takes CVXPY expressions, not {given!r}.")
        if self.group_weights is not None:
            raise ValueError(
                f"{type(self).__name__} takes no group_weights: write the weights in the penalty."
            )
        return WrittenPenalty(
            function.function if isinstance(function, WrittenPenalty) else function, self.constraints
        )

    def _design_options(self) -> dict[str, Any]:
        check_choice("standardize", self.standardize, (True, False))
        return {"standardize": bool(self.standardize) and "column"}


def _nothing(coef: cp.Expression) -> float:
    return 0.0


@dataclass(repr=False, eq=False)
class ConvexRegressor(_ConvexModel, Regressor):
    """Regression with any convex penalty, loss and constraints, written in CVXPY.

    Minimises loss(y, eta) + alpha * penalty(coef) subject to constraints(coef), with a free intercept in eta.

    `penalty` returns a scalar expression, or a pair of one and the constraints on variables of its own.
    `constraints` returns a list. `loss` defaults to that of `family`, RSS / (2n); with `sample_weight` it
    takes a third argument, weights that sum to 1. Predictions use the link of `family`.

    A weighted sum of norms, with ridge terms and bounds, runs on the fast solver; `solver_` tells. With
    `standardize=True` the penalty sees the coefficients of unit-variance columns, and the constraints still
    those of the data. `SparseModel` lists the other options and the fitted attributes.
    """

    _: KW_ONLY
    family: str | Loss = "gaussian"


@dataclass(repr=False, eq=False)
class ConvexClassifier(_ConvexModel, Classifier):
    """Binary classification with any convex penalty, loss and constraints, written in CVXPY.

    As `ConvexRegressor`, with the logistic loss by default. A `loss` gets y as 0 and 1. `predict_proba` is
    the logistic function of eta, which is calibrated only under that loss.
    """
