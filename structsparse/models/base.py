"""What the four estimators share."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..arrays import Floats
from ..penalties.base import Penalty
from ..solvers.losses import Loss
from ..solvers.path import Settings
from ..solvers.problem import has_fast_solver
from .bases import Basis
from .coefficients import Coefficients
from .options import check_choice, check_shared_options
from .paths import SEPARATION, Path, Run, misses
from .sample import (
    FORGOTTEN_OFFSET,
    Sample,
    checked_response,
    checked_weights,
    require_same_order,
    total_offset,
    used_columns,
)
from .selection import choose_alpha, plain_path, warn_of_misses
from .summary import summarise
from .terms import Terms, as_table


@dataclass(repr=False, eq=False)
class SparseModel(BaseEstimator):
    """The options and methods of all four estimators.

    Parameters
    ----------
    alpha : a number, or the rule that chooses it: "cv", "cv-1se", "bic", "ebic" or "aic".
    alphas, alpha_min_ratio : the path, as a count with its lower end over alpha_max, or as values.
    max_terms : end the path after the first alpha that selects this many terms.
    groups : one label per column. By default each column, or factor, is a term of its own.
    formula : the terms, as a right-hand side over a data frame's columns. It runs as Python code.
    on_missing : "raise", or "impute", which makes gaps part of their column's term and accepts new levels.
    group_weights : a number, or a mapping from some labels to their weights. 0 leaves a term unpenalised.
    solver : "fast", "conic", or None for the fast one where the penalty has it.
    lla_steps : for SCAD and MCP, the number of steps after the convex fit. None runs to a fixed point.
    refit : whether to drop the penalty on the selected terms, in every fold too.
    tol, max_iter : a fit is certified at kkt <= tol; max_iter limits the passes of each solve.
    cv, scoring, n_jobs, random_state : as in scikit-learn, but a number of folds shuffles the rows.
    verbose : whether to show a progress bar. None shows one for long runs on a terminal.

    Attributes
    ----------
    coef_, intercept_ : in the data's own units. `terms_.column_names` names the entries of coef_.
    alpha_, selected_, certificate_ : the alpha used, the selected terms, and how exact the fit is.
    path_ : the path, if alpha was chosen on one.
    """

    penalty: Any
    _: KW_ONLY
    alpha: Any = "cv"
    alphas: Any = 100
    alpha_min_ratio: float | None = None
    max_terms: int | None = None
    groups: Iterable | None = None
    formula: str | None = None
    on_missing: str = "raise"
    group_weights: float | Mapping | None = None
    fit_intercept: bool = True
    solver: str | None = None
    lla_steps: int | None = None
    refit: bool = False
    tol: float = 1e-7
    max_iter: int = 100_000
    cv: Any = 5
    scoring: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int | None = None

    _named_penalties: ClassVar[dict[str, type[Penalty]]]
    _wide_ratio: ClassVar[float]  # the default lower end of the path when columns outnumber rows
    _saturation: ClassVar[float]  # a path ends at this share of the deviance of its first crowded fit
    _stops_early: ClassVar[bool]  # whether small alphas cost enough to watch the validation error on the way
    _default_offset = cast(Floats | None, None)  # scorers cannot pass a fold's offset

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, cv_groups: Any = None
    ) -> Self:
        """Fit at `alpha`, or run a path and choose alpha on it.

        `offset` is added to the linear predictor, and `predict` then needs one too; a formula's `offset()`
        is read from X instead. `cv_groups` goes to a splitter such as GroupKFold.
        """
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        require_same_order(X=X, y=y, cv_groups=cv_groups)
        sample = self._sample(X, y, sample_weight, offset)
        validate_data(self, sample.table, skip_check_array=True)
        if isinstance(self.alpha, str):
            run = Run(self, sample, self._path_length())
            stop, self.path_ = choose_alpha(run, self.alpha, cv_groups)
        else:
            run = Run(self, sample, 1)
            stop = run.exact(float(self.alpha))
            if stop.unbounded:
                message = f"At alpha={self.alpha:.4g} {SEPARATION}. Use a larger alpha or a convex penalty."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            else:
                warn_of_misses({"the fit": misses([stop])}, run)
        fit = stop.reported
        self.terms_, self.alpha_, self.certificate_ = sample.terms, fit.alpha, fit.certificate
        self.selected_, self.n_iter_ = run.basis.names(fit.point.terms), max(1, fit.n_iter)
        self._unbounded = stop.unbounded
        self._summary = summarise(run.basis, fit.point)
        self._penalised, coefficients = run.basis.coefficients([stop.penalised.point, fit.point])
        self._fitted_with = [
            name
            for name, given in (("sample_weight", sample_weight), ("offset", offset))
            if given is not None
        ]
        self._adopt(coefficients)
        return self

    def path(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Path:
        """The fits at `alphas`, each started from the one before. The estimator itself stays as it is."""
        model = self._unfitted()
        return plain_path(Run(model, model._sample(X, y, sample_weight, offset), self._path_length()))

    def summary(self) -> pd.DataFrame:
        """One row per selected term, largest effect first.

        `effect` is the standard deviation of the term's share of the linear predictor on the training rows,
        `df` its rank, and `coef` its coefficient or, for several columns, a dict of them by name.
        """
        check_is_fitted(self)
        return self._summary.frame(self.terms_, self._coefficients())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.on_missing == "impute"
        return tags

    def _unfitted(self, **changes: Any) -> Self:
        """Like `clone`, but without copying the options, some of which cannot be copied."""
        return type(self)(**(self.get_params(deep=False) | changes))

    def _predictor(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        table = as_table(X)
        if hasattr(self, "n_features_in_") and not self.terms_.reads_by_name(table):
            validate_data(self, table, reset=False, skip_check_array=True)
        offset = self._default_offset if offset is None else offset
        if offset is None and "offset" in getattr(self, "_fitted_with", ()):
            raise ValueError(FORGOTTEN_OFFSET)
        require_same_order(X=X, offset=offset)
        coefficients = self._coefficients()
        terms = self.terms_.only(used_columns(coefficients))
        return coefficients.predictor(terms.matrix(table)) + total_offset(terms, table, offset)

    def _sample(self, X: Any, y: Any, sample_weight: Any, offset: Any, terms: Terms | None = None) -> Sample:
        self._check_options()
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        table = as_table(X)
        require_same_order(X=X, y=y, sample_weight=sample_weight, offset=offset)
        y, weights = checked_response(y, len(table)), checked_weights(sample_weight, len(table))
        if terms:
            matrix = terms.matrix(table)
        else:
            coding = {"impute": self.on_missing == "impute", "intercept": self.fit_intercept}
            terms, matrix = Terms.learn(table, self.formula, self.groups, weights=weights, **coding)
        offset = total_offset(terms, table, offset)
        return Sample(table, terms, matrix, self._response(y), weights, offset, np.flatnonzero(weights))

    def _check_options(self) -> None:
        self._penalty()
        check_shared_options(self)
        if self.solver == "fast" and not has_fast_solver(self._penalty()):
            raise ValueError(f"{type(self.penalty).__name__} has no fast solver. Use solver='conic'.")

    def _penalty(self) -> Penalty:
        if isinstance(self.penalty, str):
            check_choice("penalty", self.penalty, tuple(self._named_penalties))
            return self._named_penalties[self.penalty]()
        if isinstance(self.penalty, type) or not self._accepts(self.penalty):
            raise ValueError(
                f"{type(self).__name__} cannot take penalty={self.penalty!r}. "
                f"Give one of {list(self._named_penalties)}, or a penalty object of the same kind."
            )
        if isinstance(self.penalty, Penalty):
            self.penalty.check()
        return self.penalty

    def _settings(self) -> Settings:
        conic = self.solver == "conic" or not has_fast_solver(self._penalty())
        return Settings(
            conic, float(self.tol), int(self.max_iter), self.lla_steps, self.max_terms, self.refit
        )

    def _path_length(self) -> int:
        return int(self.alphas) if isinstance(self.alphas, Integral) else len(self.alphas)

    def _adopt(self, coefficients: Coefficients) -> None:
        self.intercept_, self.coef_ = coefficients.intercept, coefficients.coef
        if coefficients.center is not None:
            self.interaction_coef_, self.center_ = coefficients.interactions, coefficients.center

    def _coefficients(self) -> Coefficients:
        products = (getattr(self, name, None) for name in ("interaction_coef_", "center_"))
        return Coefficients(self.intercept_, self.coef_, *products)

    def _accepts(self, penalty: Any) -> bool:
        raise NotImplementedError

    def _basis(self, sample: Sample) -> Basis:
        raise NotImplementedError

    def _family(self) -> type[Loss]:
        raise NotImplementedError

    def _response(self, y: np.ndarray) -> Floats:
        raise NotImplementedError
