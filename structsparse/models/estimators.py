"""The group and interaction estimators. They are dataclasses, so each option is declared once."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from sklearn.utils import Tags

from ..losses import Loss
from ..penalties import CAP, GroupLasso, GroupMCP, GroupSCAD, HierNet
from ..penalties.base import Penalty
from .base import SparseModel, listed
from .options import check_choice
from .responses import Classifier, Regressor
from .survival import Survival


@dataclass(repr=False, eq=False)
class _GroupModel(SparseModel):
    penalty: Any = "scad"
    _: KW_ONLY
    standardize: str | bool = "group"
    bounds: tuple | Mapping | None = None

    _named_penalties: ClassVar[dict[str, type[Penalty]]] = {
        "scad": GroupSCAD,
        "lasso": GroupLasso,
        "mcp": GroupMCP,
    }
    _has_products = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _design_options(self) -> dict[str, Any]:
        check_choice("standardize", self.standardize, ("group", "column", True, False))
        return {
            "standardize": self.standardize
            if isinstance(self.standardize, str)
            else bool(self.standardize) and "group",
            "bounds": deepcopy(self.bounds),
        }


@dataclass(repr=False, eq=False)
class _InteractionModel(SparseModel):
    penalty: Any = "cap"
    _: KW_ONLY
    standardize: bool = True
    pairs: Iterable | None = None
    squares: bool = False

    _named_penalties: ClassVar[dict[str, type[Penalty]]] = {"cap": CAP, "hiernet": HierNet}
    _has_products = True

    def _design_options(self) -> dict[str, Any]:
        check_choice("standardize", self.standardize, (True, False))
        check_choice("squares", self.squares, (True, False))
        return {
            "standardize": bool(self.standardize) and "group",
            "pairs": listed(self.pairs),
            "squares": bool(self.squares),
        }


@dataclass(repr=False, eq=False)
class GroupRegressor(_GroupModel, Regressor):
    """Regression that selects whole groups of columns.

    Minimises loss + sum over groups g of p(||b_g||_2; alpha * w_g), with a free intercept. The loss is
    RSS / (2n), or with `family="poisson"` the mean negative log-likelihood; with weights, n is their sum.
    `family` also takes an object from `structsparse.losses`, such as `Huber(delta)`, `Quantile(tau)`,
    `NegativeBinomial(theta)` or `Gamma()`. If y has several columns, their losses add up, and a group's norm
    runs over all of them.

    `penalty` sets p: "scad", "lasso", "mcp", or an object such as `GroupSCAD(a=3.7)`. By default each
    centred group is orthonormalised, so that its norm is ||X_g b_g|| / sqrt(n) and w_g is sqrt(rank).
    `standardize="column"` scales the columns and False leaves them; w_g is then sqrt(size).
    `bounds` is a pair (lower, upper) in the data's units, or a mapping from columns to such pairs; None is no
    limit.

    `SparseModel` lists the other options and the fitted attributes.
    """

    _: KW_ONLY
    family: str | Loss = "gaussian"


@dataclass(repr=False, eq=False)
class GroupClassifier(_GroupModel, Classifier):
    """Logistic regression that selects whole groups of columns.

    The objective is that of `GroupRegressor`, with the mean negative log-likelihood as the loss. Of more than
    two classes each has its own coefficients, and a group's norm runs over all of them.
    """


@dataclass(repr=False, eq=False)
class GroupCox(_GroupModel, Survival):
    """Cox's proportional hazards model, selecting whole groups of columns.

    The objective is that of `GroupRegressor`, with minus the log partial likelihood over n as the loss.
    `ties` is "efron" or "breslow". The baseline hazard, `baseline_`, takes the place of an intercept, so
    `fit_intercept` has no effect.
    """

    _: KW_ONLY
    ties: str = "efron"


@dataclass(repr=False, eq=False)
class InteractionRegressor(_InteractionModel, Regressor):
    """Regression on variables and their pairwise products, selected in a hierarchy.

    Minimises loss + alpha * P(main effects, products), with a free intercept and the losses of
    `GroupRegressor`. `penalty` is "cap", "hiernet" or an object from `structsparse.penalties`.

    With `standardize=True`, columns are centred and scaled before products are formed, and products are
    not rescaled. A variable of several columns is orthonormalised, and P acts on the l2 norms of blocks.
    `pairs` limits the products to the listed pairs and to all products of the listed variables.
    `squares=True` adds the square of each numeric variable.

    With D = X - center_, the linear predictor is intercept_ + D @ coef_ + the sum over j <= k of
    interaction_coef_[j, k] D[:, j] D[:, k]. `SparseModel` lists the other options and attributes.
    """

    _: KW_ONLY
    family: str | Loss = "gaussian"


@dataclass(repr=False, eq=False)
class InteractionClassifier(_InteractionModel, Classifier):
    """Logistic regression on variables and their pairwise products, selected in a hierarchy.

    The objective is that of `InteractionRegressor`, with the loss of `GroupClassifier`.
    """


@dataclass(repr=False, eq=False)
class InteractionCox(_InteractionModel, Survival):
    """Cox's proportional hazards model on variables and their pairwise products, selected in a hierarchy.

    The objective is that of `InteractionRegressor`, with the loss and options of `GroupCox`.
    """

    _: KW_ONLY
    ties: str = "efron"
