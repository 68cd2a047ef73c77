"""Cross-validation: a path on each fold's training rows, which keeps pace with the path on all rows."""

import operator
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from .. import tuning
from ..arrays import Floats, Ints
from ..solvers.choice import solver_name
from ..solvers.path import PathState, StopRule
from ..solvers.stretches import Points
from .condense import Condenser
from .criteria import is_crowded
from .held_out import deviances, scores
from .paths import Trace
from .resampling import Signal, run_all, shares_memory
from .sample import Sample
from .spec import Search, Spec
from .splits import splits

_FOLD_SLACK, _LOOSEST_FOLD_TOL = 100, 1e-5


class Fold(NamedTuple):
    train: Ints
    test: Ints
    state: PathState
    errors: Floats
    unweighted: bool = False  # whether the scorer could not take the weights
    warm: tuple[Trace, Sample] | None = None  # if memory allows: the path, and all rows as it encodes them


class _Task(NamedTuple):
    """What every fold needs."""

    spec: Spec
    sample: Sample
    scorer: Callable[..., float] | None
    condenser: Condenser | None
    n_fits: int
    stays_warm: bool


class CrossValidation:
    def __init__(self, whole: Trace, search: Search, n_fits: int, cv_groups: Any) -> None:
        spec, sample, (prepared, solver) = whole.spec, whole.sample, whole.warm()
        design, self._whole, self._waits = solver.problem.design, whole, search.max_terms is not None
        rows, self._n_jobs = np.arange(len(sample.y)), search.n_jobs
        parts = [(rows[train], rows[test]) for train, test in splits(search, sample, cv_groups)]
        self.folds = [
            Fold(train, test, PathState(spec.settings), np.empty(0))
            for train, test in parts
            if sample.weights[test].any()
        ]
        if not self.folds:
            raise ValueError("cv gave no split with a held-out row of positive weight.")
        self._threads = solver_name(solver.problem, spec.settings.solver) == "fast"  # CVXPY holds the GIL
        self._n_columns, self._has_products = design.n_columns * design.outputs, design.has_products
        many = self._n_columns > tuning.DEAR_PRODUCTS and design.n_terms > tuning.FEW_TERMS
        self._is_dear = not self._threads or (self._has_products and many)  # at small alphas
        self._is_large, self.is_crowded = design.columns.size > tuning.KEPT_ENTRIES, False
        small = design.columns.size * len(self.folds) <= tuning.KEPT_ENTRIES
        # A compiled conic program cannot travel between processes.
        stays_warm = small and (self._threads or effective_n_jobs(search.n_jobs) == 1)
        spec = replace(spec, settings=spec.settings._replace(exact_zeros=spec.settings.refit))
        self._task = _Task(
            spec, sample, search.scorer, Condenser.of(sample, prepared, solver), n_fits, stays_warm
        )

    def relax(self) -> None:
        """Fit the folds only as exactly as the choice of alpha needs."""
        settings = self._task.spec.settings
        if self._threads and not settings.refit:  # a refit turns on which terms are exactly zero
            settings = settings._replace(
                tol=max(settings.tol, min(_FOLD_SLACK * settings.tol, _LOOSEST_FOLD_TOL))
            )
            settings = settings._replace(
                largest_gap=max(settings.largest_gap, 1e3 * min(settings.tol, _LOOSEST_FOLD_TOL))
            )
            self._task = self._task._replace(spec=replace(self._task.spec, settings=settings))

    def batch_size(self, done: int, crowded: bool) -> int | None:
        """How many alphas to fit before the next look at the validation error. None for all."""
        usual, dear = tuning.ALPHAS_PER_LOOK[self._has_products], tuning.ALPHAS_PER_LOOK[2]
        if self._is_dear:
            return dear // (1 + crowded)
        if self._n_columns < tuning.WATCHED_COLUMNS[self._task.spec.loss.quadratic] or self._task.condenser:
            return None
        return (
            usual * (1 if done else 2)  # so early, the error has hardly ever turned
            if self._task.stays_warm
            else max(usual, int(self._task.n_fits * tuning.REBUILT_LOOKS[done > 0]))
        )

    def advance(self, alphas: Floats, rule: StopRule, progress: Any) -> None:
        """The path on all rows, until the rule ends it, and the folds as far as that."""
        whole, warned = self._whole, self.folds[0].unweighted

        def lead(signal: Signal) -> None:
            if new := whole.advance(alphas, lambda fits: rule(fits) | signal.ends(fits)):
                self.is_crowded = bool(is_crowded(whole.warm().solver.problem, new[-1].penalised)[-1])
            if self._is_large and not (self._task.condenser or self._has_products):
                whole.suspend()

        # Past max_terms, alphas may be far dearer than any before.
        beside = self._threads and not self._waits and shares_memory(self._n_jobs)
        count = len(whole.state.alphas)
        if not beside:
            lead(Signal())
            alphas = alphas[: len(whole.state.alphas) - count] if self._waits or not self._threads else alphas
        tasks = [lead] * beside + [partial(_advance, self._task, alphas, fold) for fold in self.folds]
        done = partial(progress.update, len(alphas) * len(self.folds) // len(tasks))
        folds = (
            run_all(operator.call, tasks, self._n_jobs, self._threads, done)[beside:]
            if len(alphas)
            else self.folds
        )
        count = len(whole.state.alphas)
        self.folds = [fold._replace(errors=fold.errors[:count]) for fold in folds]
        if self.folds[0].unweighted and not warned:
            warnings.warn(
                "The scorer takes no sample_weight, so the held-out rows are scored without weights.",
                stacklevel=2,
            )

    @property
    def fold_errors(self) -> Floats:
        return np.array([fold.errors for fold in self.folds])

    def curve(self) -> tuple[Floats, Floats]:
        """The mean error, with folds weighted by their held-out rows, and its standard error."""
        weights, errors = self._task.sample.weights, self.fold_errors
        shares = [len(fold.test) if fold.unweighted else weights[fold.test].sum() for fold in self.folds]
        mean = np.average(errors, axis=0, weights=shares)
        if np.isnan(mean).any():
            raise ValueError("The scorer returned NaN on a fold. Use larger folds or another scoring.")
        with np.errstate(over="ignore", invalid="ignore"):
            variance = np.average((errors - mean) ** 2, axis=0, weights=shares)
        return mean, np.sqrt(variance / max(len(errors) - 1, 1))


def _advance(task: _Task, alphas: Floats, fold: Fold, signal: Signal) -> Fold:
    """A fold whose path ends early keeps its last fit for the remaining alphas."""
    length = len(fold.errors) + len(alphas)
    if not fold.state.end:
        trace, sample = fold.warm or _start(task, fold)
        parts = [fits.reported.points for fits in trace.advance(alphas, signal.ends)]
        prepared, solver = trace.warm()
        if parts or not len(fold.errors):
            points = Points.joined(parts) if parts else Points.of(solver.null.point)
            if task.scorer is None:
                predict = partial(prepared.predictors, points)
                errors, unweighted = deviances(task.spec.loss, predict, sample, fold.train, fold.test), False
            else:
                values, unweighted = scores(
                    task.scorer, task.spec.loss, prepared.coefficients(points), sample, fold.test
                )
                errors = -values
            fold = fold._replace(errors=np.r_[fold.errors, errors], unweighted=unweighted)
        fold = fold._replace(warm=(trace, sample) if task.stays_warm else None)
    return fold._replace(errors=np.r_[fold.errors, np.full(length - len(fold.errors), fold.errors[-1])])


def _start(task: _Task, fold: Fold) -> tuple[Trace, Sample]:
    sample = task.sample
    if not (training := task.condenser and task.condenser.training(fold.train)):
        sample = training = sample.training(fold.train)  # which may encode the test rows anew
    return Trace(task.spec, training, task.n_fits, fold.state), sample
