"""What every penalty has in common."""

from numbers import Real
from typing import Any

from sklearn.base import BaseEstimator

from ..arrays import Ints
from .inputs import Inputs, Partition
from .shape import Linear, Shape
from .structure import Structure


class Penalty(BaseEstimator):
    """A `shape` applied to the norms of a `structure`, and perhaps a `ridge`.

    Options are scikit-learn parameters, so a grid search reaches them as `penalty__q`.
    """

    weight_rule: str | None = "sqrt(size)"  # the default weights, in a report's words

    def check(self) -> None:
        """Raise ValueError if an option is out of range."""

    def partition(self, inputs: Inputs) -> Partition:
        """How the columns form variables. By default each of the user's terms is one."""
        return Partition(inputs.term, inputs.standardize, inputs.excluded())

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        """On the variables of that partition, which have these ranks."""
        raise NotImplementedError

    def as_written(self) -> "Penalty":
        """The statement for the conic solver, if the fast solver's is translated from it."""
        return self

    def selected_sets(self, inputs: Inputs, variables: Ints) -> list | None:
        """For a penalty over named sets, those that are not zero."""
        return None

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


def check_share(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")


def is_restated(penalty: Any, fast: str, *statements: str) -> bool:
    """Whether a subclass has overridden one of the statements, and left the fast solver's as it was."""
    scopes = [vars(penalty), *map(vars, type(penalty).__mro__)]
    first = next(scope for scope in scopes if scope.keys() & {fast, *statements})
    return fast not in first
