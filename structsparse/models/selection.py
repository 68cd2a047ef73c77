"""Running a path as far as it needs to go, and choosing alpha on it."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from ..arrays import Floats
from ..solvers.path import Stop
from . import criteria
from .folds import CrossValidation
from .paths import SEPARATION, Misses, Path, Run, misses

_ALPHAS_PER_ROUND = 6
_FEW_COLUMNS = 200
_LOWEST_RATIO = 1e-6


def plain_path(run: Run) -> Path:
    alphas, model = run.grid(), run.model
    open_ended = (
        isinstance(model.alphas, Integral) and model.alpha_min_ratio is None and model.max_terms is None
    )
    crowded: list[float] = []  # the deviances since the fit had as many coefficients as rows
    with _progress(run, len(alphas)) as progress:

        def after_each(stop: Stop) -> str | None:
            progress.update()
            if open_ended and criteria.is_crowded(run.basis, stop.penalised):
                crowded.append(stop.penalised.loss - run.basis.loss.floor)
            return "saturation" if crowded and crowded[-1] <= model._saturation * crowded[0] else None

        run.advance(alphas, after_each)
    path = run.record()
    _warn_if_cut_short(run)
    warn_of_misses({"the path": misses(run.stops)}, run)
    return path


def choose_alpha(run: Run, rule: str, cv_groups: Any) -> tuple[Stop, Path]:
    """Run the path, past the end of a generated grid while the last alpha is the best, and pick one."""
    model, pending, null = run.model, run.grid(), run.solver.null
    generated = isinstance(model.alphas, Integral)
    validation = CrossValidation(run, cv_groups) if rule in criteria.CROSS_VALIDATED else None
    watched = generated and bool(validation) and _is_dear(run)
    values: list[float] = []
    with _progress(run, len(pending) * (1 + len(validation.folds if validation else []))) as progress:

        def after_each(stop: Stop) -> str | None:
            progress.update()
            if not validation:
                values.append(criteria.information(rule, run.basis, stop.reported, null))
            full = np.inf in values[-1:] or criteria.is_all_but_separated(run.basis, stop.penalised, null)
            return "saturation" if generated and full else None

        crowded = False
        while len(pending) and not run.end:
            size = _ALPHAS_PER_ROUND // (1 + crowded) if watched else len(pending)
            done, (batch, pending) = len(run.stops), np.split(pending, [size])
            run.advance(batch, after_each)
            if len(run.stops) == done:
                break
            crowded = criteria.is_crowded(run.basis, run.stops[-1].penalised)
            if validation:
                if not (watched or validation.shares_the_design):
                    run.release()
                validation.advance(run.alphas[done:], progress)
            errors, spread = validation.curve() if validation else (np.array(values), None)
            if validation and watched and len(pending):
                run.end = run.end or criteria.reason_to_end(run.alphas, validation.fold_errors, crowded)
            if generated and not len(pending) and criteria.best_index(errors) == len(errors) - 1:
                pending = _extension(run.alphas)
    path = replace(run.record(), criterion=_criterion(model, rule), errors=errors, standard_errors=spread)
    chosen = run.stops[criteria.best_index(errors, spread if rule == "cv-1se" else None)]
    if chosen is run.stops[-1]:
        _warn_if_cut_short(run)
    exact = run.exact(chosen.penalised.alpha, chosen.penalised)
    warn_of_misses({"the path": misses(run.stops), **(validation.misses() if validation else {})}, run)
    return exact if exact.reported.certificate.converged else chosen, path


def _warn_if_cut_short(run: Run) -> None:
    reasons = {"separation": SEPARATION, "size limit": "the next fit is past the solver's size limit"}
    if run.end in reasons:
        warnings.warn(f"The path ends after alpha={run.alphas[-1]:.4g}: {reasons[run.end]}.", stacklevel=4)


def _is_dear(run: Run) -> bool:
    """Whether small alphas cost more than pausing to look at the validation error on the way does."""
    large = run.basis.problem.design.n_columns > min(_FEW_COLUMNS, len(run.sample.rows) / 2)
    return run.settings.conic or (run.model._stops_early and large)


def _extension(alphas: Floats) -> Floats:
    if len(alphas) < 2:
        return np.empty(0)
    further = alphas[-1] * (alphas[-1] / alphas[-2]) ** np.arange(1, max(2, len(alphas) // 5) + 1)
    return further[further >= _LOWEST_RATIO * alphas[0]]


def _criterion(model: Any, rule: str) -> str:
    if rule not in criteria.CROSS_VALIDATED:
        return rule.upper()
    if model.scoring is not None:
        return f"minus {model.scoring if isinstance(model.scoring, str) else 'score'}"
    return "mean squared error" if model._family().quadratic else "mean deviance"


def _progress(run: Run, total: int) -> tqdm:
    verbose = run.model.verbose
    return tqdm(
        total=total,
        unit="fit",
        leave=False,
        delay=0 if verbose else 2,
        disable=None if verbose is None else not verbose,
    )


def warn_of_misses(places: dict[str, Misses], run: Run) -> None:
    """One warning for all the fits that missed the tolerance."""
    reports = []
    for place, fits in places.items():
        if fits:
            alphas, residuals = zip(*fits)
            which = (
                f"alpha={alphas[0]:.4g}"
                if len(fits) == 1
                else f"{len(fits)} alphas from {alphas[0]:.4g} to {alphas[-1]:.4g}"
            )
            reports.append(f"{place} at {which} (kkt {max(residuals):.2g})")
    if reports:
        warnings.warn(
            f"Not certified to tol={run.settings.tol:g} with max_iter={run.settings.max_iter}: "
            f"{'; '.join(reports)}. Raise max_iter or alpha, or standardise the columns.",
            ConvergenceWarning,
            stacklevel=4,
        )
