"""What the methods share: the model with its data, random halves, and the loop over them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from ..arrays import Ints
from ..models.base import SparseModel
from ..models.fitted import Fitted
from ..models.resampling import Signal, progress_bar, run_all
from ..models.sample import Sample, read_sample
from ..models.spec import Spec
from ..solvers.choice import solver_name
from ..solvers.problem import Problem
from .finding import Finding

Result = TypeVar("Result")
_LEAST_ROWS = 8


@dataclass(frozen=True, eq=False)
class Study:
    method: str  # the function's name, for errors
    model: SparseModel  # an unfitted copy
    spec: Spec
    sample: Sample
    y: Any  # as it was given
    arguments: dict[str, Any]  # the others of `fit`, but for the weights

    @classmethod
    def of(cls, method: str, model: Any, X: Any, y: Any, sample_weight: Any, **arguments: Any) -> Self:
        if not isinstance(model, SparseModel):
            raise ValueError(
                f"{method} takes a structsparse estimator, not a {type(model).__name__}. "
                "Of a pipeline, pass the last step and the transformed X."
            )
        arguments = {name: value for name, value in arguments.items() if value is not None}
        fitted_with = model.fitted_.arguments if hasattr(model, "fitted_") else ()
        for name in fitted_with:
            if (arguments | {"sample_weight": sample_weight}).get(name) is None:
                raise ValueError(f"The model was fitted with {name}. Pass it to {method} too.")
        spec = model.spec()
        sample = read_sample(
            spec, X, y, sample_weight, arguments.get("offset"), strata=arguments.get("strata")
        )
        return cls(method, clone(model), spec, sample, y, arguments)

    def refusal(self, what: str, reason: str) -> ValueError:
        return ValueError(
            f"{self.method} cannot take {what}: {reason}. stability_selection takes every model."
        )

    def require_equal_weights(self) -> None:
        if np.ptp(self.sample.weights[self.sample.rows]):
            raise self.refusal(
                "unequal sample weights",
                "the noise depends on whether they are counts, precisions or survey weights",
            )

    def halves(self, count: int, cv_groups: Any = None) -> list[tuple[Ints, Ints]]:
        """Pairs of equal size, which share out classes and events evenly, or keep `cv_groups` whole."""
        rows, random = self.sample.rows, check_random_state(self.model.random_state)
        unit = np.arange(len(rows)) if cv_groups is None else _codes(cv_groups, len(self.sample.y), rows)
        if (n_units := unit.max() + 1) < _LEAST_ROWS:
            units = "rows" if cv_groups is None else "cv_groups"
            raise ValueError(f"{self.method} needs at least {_LEAST_ROWS} {units} to halve, not {n_units}.")
        kinds = self.sample.kinds
        kinds = np.zeros(n_units) if kinds is None or cv_groups is not None else kinds[rows]
        pairs = []
        for _ in range(count):
            order = random.permutation(n_units)[: n_units // 2 * 2]
            order = order[np.argsort(kinds[order], kind="stable")]
            side = np.full(n_units, -1)
            side[order] = (np.arange(len(order)) + random.randint(2)) % 2
            pairs.append((rows[side[unit] == 0], rows[side[unit] == 1]))
        return pairs

    def fit_on(self, rows: Ints) -> Fitted:
        """All that `fit` does, the choice of alpha included. The other rows get a weight of zero."""
        model = clone(self.model).set_params(n_jobs=1, verbose=0)
        weights = self.sample.weights * np.bincount(rows, minlength=len(self.sample.weights))
        return model.fit(self.sample.table, self.y, weights, **self.arguments).fitted_

    def run(self, task: Callable[[Any, Signal], Result], items: Sequence, problem: Problem) -> list[Result]:
        """With the model's `n_jobs` and `verbose`. `problem` is like those that the task will solve."""
        threads = solver_name(problem, self.spec.settings.solver) == "fast"
        with progress_bar(len(items), self.model.verbose) as bar:
            return run_all(task, items, self.model.n_jobs, threads, bar.update)

    def finding(self, table: Any, statement: str, certified: Sequence[bool], **figures: Any) -> Finding:
        """`certified` tells of each fit behind the table. One that is not draws a warning, and is stated."""
        if not all(certified):
            text = (
                f"Not certified to tol={self.spec.settings.tol:g}: "
                f"{len(certified) - sum(certified)} of the {len(certified)} fits in {self.method}."
            )
            warnings.warn(f"{text} Raise max_iter or alpha.", ConvergenceWarning, stacklevel=3)
            statement += f" {text}"
        finding = Finding(table)
        finding.attrs.update(statement=statement, certified=all(certified), **figures)
        return finding


def _codes(cv_groups: Any, n_rows: int, rows: Ints) -> Ints:
    labels = np.asarray(cv_groups)
    if labels.shape != (n_rows,) or pd.isna(labels).any():
        raise ValueError(f"cv_groups must hold one label for each of the {n_rows} rows, and none missing.")
    return pd.factorize(labels[rows])[0]


def require_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_between(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, bool) or not (isinstance(value, Real) and low < float(value) < high):
        raise ValueError(f"{name} must lie above {low:g} and below {high:g}, not {value!r}.")
