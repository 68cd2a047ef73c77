"""Cross-validation. A fold is a pure function of its arguments, so any joblib backend can run it."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Ints
from ..solvers.records import Solution
from .coefficients import Coefficients
from .condense import Condenser
from .paths import Misses, Run, misses
from .sample import Sample, take_rows

if TYPE_CHECKING:
    from .base import SparseModel


class Fold(NamedTuple):
    train: Ints
    test: Ints
    errors: Floats
    missed: Misses = ()
    last: Solution | None = None
    ended: bool = False
    unweighted: bool = False  # whether the scorer could not take the weights


@dataclass(eq=False)
class _Shared:
    """What every fold needs."""

    model: "SparseModel"
    sample: Sample
    condenser: Condenser | None
    abandoned: bool = False  # threads cannot be killed, so they look here after each alpha


class CrossValidation:
    def __init__(self, run: Run, cv_groups: Any) -> None:
        model, sample = run.model, run.sample
        self._prefer = None if run.settings.conic else "threads"  # CVXPY holds the GIL, the kernels do not
        # The splitter may be a generator, which cannot be copied or sent to a worker.
        self._shared = _Shared(model._unfitted(cv=None, max_terms=None), sample, Condenser.of(run))
        if is_classifier(model):
            self._shared.model.classes_ = model.classes_
        splits = [
            (np.arange(len(sample.y))[train], np.arange(len(sample.y))[test])
            for train, test in _splits(model, sample, cv_groups)
        ]
        self.folds = [Fold(train, test, np.empty(0)) for train, test in splits if sample.weights[test].any()]
        if not self.folds:
            raise ValueError("cv gave no split with a held-out row of positive weight.")

    @property
    def shares_the_design(self) -> bool:
        return self._shared.condenser is not None

    def advance(self, alphas: Floats, progress: Any) -> None:
        jobs = (delayed(_advance)(self._shared, fold, alphas) for fold in self.folds)
        # Resolved here, as a preference for threads makes joblib forget the n_jobs of `parallel_config`.
        folds, n_jobs = [], effective_n_jobs(self._shared.model.n_jobs)
        return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
        # Threads start at once and share X, but each must keep BLAS to one core.
        with threadpool_limits(1, "blas") if self._prefer and n_jobs > 1 else nullcontext():
            try:
                for fold in Parallel(n_jobs, prefer=self._prefer, return_as=return_as)(jobs):
                    folds.append(fold)
                    progress.update(len(alphas))
            finally:
                self._shared.abandoned = len(folds) < len(self.folds)
        if folds[0].unweighted and not self.folds[0].unweighted:
            message = "The scorer takes no sample_weight, so the held-out rows are scored without weights."
            warnings.warn(message, stacklevel=2)
        self.folds = folds

    @property
    def fold_errors(self) -> Floats:
        return np.array([fold.errors for fold in self.folds])

    def misses(self) -> dict[str, Misses]:
        return {f"fold {number}": fold.missed for number, fold in enumerate(self.folds)}

    def curve(self) -> tuple[Floats, Floats]:
        """The mean error, with folds weighted by their held-out rows, and its standard error."""
        weights = self._shared.sample.weights
        errors = self.fold_errors
        shares = [len(fold.test) if fold.unweighted else weights[fold.test].sum() for fold in self.folds]
        mean = np.average(errors, axis=0, weights=shares)
        if np.isnan(mean).any():
            raise ValueError("The scorer returned NaN on a fold. Use larger folds or another scoring.")
        with np.errstate(over="ignore", invalid="ignore"):
            variance = np.average((errors - mean) ** 2, axis=0, weights=shares)
        return mean, np.sqrt(variance / max(len(errors) - 1, 1))


def _splits(model: "SparseModel", sample: Sample, cv_groups: Any) -> list[tuple[Ints, Ints]]:
    if not (model.cv is None or isinstance(model.cv, Integral)):
        return list(check_cv(model.cv).split(sample.table, sample.y, cv_groups))
    if cv_groups is not None:
        raise ValueError("cv_groups needs a splitter that uses groups, such as cv=GroupKFold(5).")
    rows, y = sample.rows, sample.y[sample.rows]
    most = int(min(y.sum(), len(y) - y.sum())) if is_classifier(model) else len(rows)
    if most < 2:
        where = " in the smaller class" if is_classifier(model) else ""
        raise ValueError(f"Cross-validation cannot split 1 sample{where}. Give alpha as a number.")
    splitter = StratifiedKFold if is_classifier(model) else KFold
    folds = splitter(min(model.cv or 5, most), shuffle=True, random_state=model.random_state)
    return [(rows[train], rows[test]) for train, test in folds.split(rows, y)]


def _advance(shared: _Shared, fold: Fold, alphas: Floats) -> Fold:
    """A fold whose path ends early keeps its last fit for the remaining alphas."""
    if fold.ended:
        return fold._replace(errors=np.pad(fold.errors, (0, len(alphas)), "edge"))
    sample, condenser = shared.sample, shared.condenser
    if not (training := condenser and condenser.training(fold.train)):
        sample = training = sample.training(fold.train)  # which may encode the test rows anew
    run = Run(shared.model, training, len(alphas), fold.last)
    run.advance(alphas, lambda _: "abandoned" if shared.abandoned else None)
    fits = [stop.reported for stop in run.stops] or [run.solver.null] * (fold.last is None)
    new, unweighted = _errors(run, fits, sample, fold.test) if fits else (np.empty(0), fold.unweighted)
    errors = np.r_[fold.errors, new]
    errors = np.pad(errors, (0, len(fold.errors) + len(alphas) - len(errors)), "edge")
    missed = fold.missed + misses(run.stops)
    return Fold(fold.train, fold.test, errors, missed, run.last, run.end is not None, unweighted)


def _errors(run: Run, fits: list[Solution], sample: Sample, test: Ints) -> tuple[Floats, bool]:
    """The mean deviance, which for least squares is the mean squared error; or minus the score.

    The flag tells that a scorer could not take the weights.
    """
    model, points = run.model, [fit.point for fit in fits]
    y, weights, offset = sample.y[test], sample.weights[test], sample.offset[test]
    if model.scoring is None:
        loss = model._family()(y, weights / weights.sum(), offset)
        predictors = run.basis.predictors(points, sample.matrix[test]) + offset
        return 2 * (loss.pointwise(predictors) @ loss.weights - loss.floor), False
    coefficients, weighted = run.basis.coefficients(points), bool(np.ptp(sample.weights))
    lacks_a_class = is_classifier(model) and not np.ptp(y)
    if weighted or lacks_a_class:
        # Scorers such as the log loss must see both classes. A row of weight zero shows them the other.
        other = np.flatnonzero(sample.y != y[0])[: int(lacks_a_class)]
        rows, weights = np.r_[test, other], np.r_[weights, np.zeros(len(other))]
        try:
            return -_scores(model, coefficients, sample, rows, sample_weight=weights), False
        except TypeError as error:  # scikit-learn has no public way to ask a scorer what it takes
            if "sample_weight" not in str(error):
                raise
    return -_scores(model, coefficients, sample, test), weighted


def _scores(
    model: "SparseModel", fits: list[Coefficients], sample: Sample, rows: Ints, **weights: Floats
) -> Floats:
    scorer, judged = check_scoring(model, model.scoring), model._unfitted()
    table, y = take_rows(sample.table, rows), sample.y[rows]
    passed = sample.offset[rows] - sample.terms.offset(table)  # `predict` adds the formula's own
    judged.terms_, judged._default_offset = sample.terms, passed if passed.any() else None
    if is_classifier(model):
        judged.classes_, y = model.classes_, model.classes_[y.astype(int)]
    scores = []
    for coefficients in fits:
        judged._adopt(coefficients)
        scores.append(scorer(judged, table, y, **weights))
    return np.array(scores)
