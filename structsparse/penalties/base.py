"""What every penalty has in common."""

from typing import Any

from sklearn.base import BaseEstimator

from .shape import Linear, Shape
from .structure import Grouping, Structure


class Penalty(BaseEstimator):
    """A `shape` applied to the norms of a `structure`, and perhaps a `ridge`.

    Options are scikit-learn parameters, so a grid search reaches them as `penalty__q`.
    """

    def check(self) -> None:
        """Raise ValueError if an option is out of range."""

    def structure(self, grouping: Grouping) -> Structure:
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        return Linear()

    @property
    def ridge(self) -> float:
        """Half of this multiplies the mean square of each penalised term's share of the predictor."""
        return 0.0

    @property
    def has_products(self) -> bool:
        """Whether it is a penalty for the interaction estimators."""
        return False

    @property
    def splits_groups(self) -> bool:
        """Whether it tells a group's variables apart. If not, a whole group is one variable."""
        return False


def is_restated(penalty: Any, fast: str, *statements: str) -> bool:
    """Whether a subclass has overridden one of the statements, and left the fast solver's as it was."""
    scopes = [vars(penalty), *map(vars, type(penalty).__mro__)]
    first = next(scope for scope in scopes if scope.keys() & {fast, *statements})
    return fast not in first
