"""An estimator's options, checked and frozen. Nothing below the estimator sees more of it than these."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..losses import Loss
from ..solvers.path import Settings


class Encoding(NamedTuple):
    """How X becomes columns and terms."""

    formula: str | None
    groups: Iterable | None
    impute: bool
    intercept: bool


@dataclass(frozen=True, eq=False)
class Spec:
    """The problem at any alpha, and how exactly to solve it."""

    encoding: Encoding
    loss: Loss
    classifies: bool  # whether y holds labels
    penalty: Any  # a `Penalty`, or any object with an `expression`
    stabilise: bool  # whether a rule chooses alpha, and so may add what keeps the fit finite
    standardize: str | bool  # "group", "column" or False
    group_weights: float | Mapping | None
    settings: Settings
    bounds: tuple | Mapping | None = None
    pairs: Iterable | None = None
    squares: bool = False
    takes_outputs: bool = True  # whether y may have more than two classes, or several columns


@dataclass(frozen=True, eq=False)
class Search:
    """Which alphas to fit, and how to choose among them."""

    alpha: float | str
    alphas: Any
    alpha_min_ratio: float | None
    max_terms: int | None
    cv: Any
    scorer: (
        Callable[..., float] | None
    )  # of a `LinearModel`, X, y and perhaps sample_weight. Higher is better
    scorer_name: str
    n_jobs: int | None
    random_state: Any
    verbose: int | None
