"""What the estimators share."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..arrays import Floats
from ..losses import Loss
from ..penalties.base import Penalty
from ..penalties.interaction import as_penalty
from ..solvers.path import Settings
from .coefficients import Coefficients
from .fitted import Fitted, LinearModel
from .fitting import fit_model
from .options import check_choice, check_shared_options
from .path_record import Path
from .rows import require_same_order
from .sample import read_sample
from .saving.writing import save
from .selection import fit_path
from .spec import Encoding, Search, Spec
from .summary_rows import summary_of
from .terms import as_table


@dataclass(repr=False, eq=False)
class SparseModel(BaseEstimator):
    """The options and methods of all the estimators.

    Parameters
    ----------
    alpha : a number, or the rule that chooses it: "cv", "cv-1se", "bic", "ebic" or "aic".
    alphas, alpha_min_ratio : the path, as a count with its lower end over alpha_max, or as values.
    max_terms : end the path after the first alpha that selects this many terms.
    groups : one label per column. By default each column, or factor, is a term of its own.
    formula : the terms, as a right-hand side over a data frame's columns. It runs as Python code.
    on_missing : "raise", or "impute", which makes gaps part of their column's term and accepts new levels.
    group_weights : a number, or a mapping from some labels to their weights. 0 leaves a term unpenalised,
        and in a group model inf leaves it out.
    solver : "fast", "conic", or None for the fast one where the penalty has it.
    lla_steps : for SCAD and MCP, the number of steps after the convex fit. None runs to a fixed point.
    refit : whether to drop the penalty on the selected terms, in every fold too.
    tol, max_iter : a fit is certified at kkt <= tol; max_iter limits the passes of each solve.
    cv, scoring, n_jobs, random_state : as in scikit-learn, but a number of folds shuffles the rows.
    verbose : whether to show a progress bar. None shows one for long runs on a terminal.

    Attributes
    ----------
    coef_, intercept_ : in the data's own units. `terms_.column_names` names the entries of coef_.
        With K > 2 classes or K responses, they are (K, columns) and (K,).
    dispersion_ : Pearson's estimate, in the Gaussian, Poisson, negative binomial and Gamma families.
    alpha_, selected_, certificate_ : the alpha used, the selected terms, and how exact the fit is.
    penalty_ : the penalty that was fitted, with whatever a rule for alpha added to keep the fit finite.
    selected_sets_ : with `OverlappingGroupLasso`, the sets that are not zero.
    solver_ : "fast" or "conic".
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
    _has_products: ClassVar[bool]

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, cv_groups: Any = None
    ) -> Self:
        """Fit at `alpha`, or run a path and choose alpha on it.

        `offset` is added to the linear predictor, and `predict` then needs one too; a formula's `offset()`
        is read from X instead. `cv_groups` goes to a splitter such as GroupKFold.
        """
        return self._fit(X, y, cv_groups, sample_weight=sample_weight, offset=offset)

    def _fit(self, X: Any, y: Any, cv_groups: Any, **arguments: Any) -> Self:
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        require_same_order(X=X, y=y, cv_groups=cv_groups)
        spec, search = self.spec(), self.search()
        sample = read_sample(spec, X, y, **arguments)
        validate_data(self, sample.table, skip_check_array=True)
        given = tuple(name for name, value in arguments.items() if value is not None)
        return self.adopt(fit_model(spec, search, sample, cv_groups, given))

    def path(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Path:
        """The fits at `alphas` under the penalty as given, each started from the one before.

        The estimator itself stays as it is.
        """
        return self._path(X, y, sample_weight=sample_weight, offset=offset)

    def _path(self, X: Any, y: Any, **arguments: Any) -> Path:
        spec = replace(self.spec(), stabilise=False)
        return fit_path(spec, self.search(), read_sample(spec, X, y, **arguments))

    def summary(self) -> pd.DataFrame:
        """One row per selected term, largest effect first.

        `effect` is the standard deviation of the term's share of the linear predictor on the training rows,
        `df` its rank, and `coef` its coefficient or, for several columns, a dict of them by name. With
        several classes or responses the keys are (column, output), and their squared effects are summed.
        Where they apply, further columns name a factor's `level` and `reference`, and give a ratio.
        """
        check_is_fitted(self)
        return summary_of(self.fitted_.selection, self._model._replace(coefficients=self.coefficients()))

    def save(self, path: str | PathLike) -> None:
        """Write the fitted model as JSON, which `structsparse.load` reads. It holds no code and no rows."""
        check_is_fitted(self)
        save(self, path)

    def adopt(self, fitted: Fitted) -> Self:
        """Set the fitted attributes to this fit's."""
        self.fitted_ = fitted
        self.alpha_, self.penalty_, self.solver_ = fitted.alpha, fitted.spec.penalty, fitted.solver
        self.selected_, self.certificate_, self.n_iter_ = fitted.selected, fitted.certificate, fitted.n_iter
        if fitted.selected_sets is not None:
            self.selected_sets_ = fitted.selected_sets
        if fitted.dispersion is not None:
            self.dispersion_ = fitted.dispersion
        if fitted.path:
            self.path_ = fitted.path
        return self._predicting_by(fitted.model)

    def coefficients(self) -> Coefficients:
        """The fitted attributes as one record."""
        products = (getattr(self, name, None) for name in ("interaction_coef_", "center_"))
        return Coefficients(self.intercept_, self.coef_, *products)

    def output_names(self) -> list | None:
        """The classes or responses for which the rows of `coef_` stand, if it has rows."""
        return self._model.output_names

    def spec(self) -> Spec:
        """The options that state the problem, checked and copied."""
        penalty = self._penalty()
        check_shared_options(self)
        return Spec(
            encoding=Encoding(
                self.formula, listed(self.groups), self.on_missing == "impute", bool(self.fit_intercept)
            ),
            loss=self._loss(),
            classifies=is_classifier(self),
            penalty=penalty,
            stabilise=isinstance(self.alpha, str),
            group_weights=copy(self.group_weights),
            settings=Settings(
                self.solver, float(self.tol), int(self.max_iter), self.lla_steps, bool(self.refit)
            ),
            **self._design_options(),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.on_missing == "impute"
        return tags

    def search(self) -> Search:
        """The options that say which alphas to fit, and how to choose among them."""
        scorer = None
        if self.scoring is not None:
            # The splitter may be a generator, which cannot be sent to another process.
            scorer = _Scorer(
                type(self)(**self.get_params(deep=False) | {"cv": None}), check_scoring(self, self.scoring)
            )
        name = self.scoring if isinstance(self.scoring, str) else "score"
        grid = self.alpha, self.alphas, self.alpha_min_ratio, self.max_terms
        return Search(*grid, self.cv, scorer, name, self.n_jobs, self.random_state, self.verbose)

    def _penalty(self) -> Any:
        penalty = self.penalty
        if isinstance(penalty, str):
            check_choice("penalty", penalty, tuple(self._named_penalties))
            return self._named_penalties[penalty]()
        is_penalty = not isinstance(penalty, type) and (
            isinstance(penalty, Penalty) or hasattr(penalty, "expression")
        )
        if is_penalty:
            as_penalty(penalty).check()
        if not (is_penalty and as_penalty(penalty).has_products == self._has_products):
            raise ValueError(
                f"{type(self).__name__} cannot take penalty={penalty!r}. "
                f"Give one of {list(self._named_penalties)}, or a penalty object of the same kind."
            )
        return deepcopy(penalty)

    def _predicting_by(self, model: LinearModel) -> Self:
        self._model, self.terms_, coefficients = model, model.terms, model.coefficients
        self.intercept_, self.coef_ = coefficients.intercept, coefficients.coef
        if coefficients.center is not None:
            self.interaction_coef_, self.center_ = coefficients.interactions, coefficients.center
        if model.classes is not None:
            self.classes_ = model.classes
        return self

    def _predictor(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        require_same_order(X=X, offset=offset)
        table = as_table(X)
        if hasattr(self, "n_features_in_") and not self.terms_.reads_by_name(table):
            validate_data(self, table, reset=False, skip_check_array=True)
        return self._model._replace(coefficients=self.coefficients()).predictor(table, offset)

    def _mean(self, X: Any, offset: Any) -> Floats:
        eta = self._predictor(X, offset)
        return self._model.mean(eta)

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _design_options(self) -> dict[str, Any]:
        """The fields of `Spec` that differ between group and interaction models."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Scorer:
    """Shows a fold's model to a scikit-learn scorer, as an estimator like `template`."""

    template: SparseModel
    scorer: Any

    def __call__(self, model: LinearModel, X: Any, y: Any, **weights: Floats) -> float:
        return self.scorer(copy(self.template)._predicting_by(model), X, y, **weights)


def listed(option: Any) -> Any:
    """A copy that can be read once for each fold, even of a generator."""
    return list(option) if isinstance(option, Iterator) else copy(option)
