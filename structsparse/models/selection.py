"""Running a path as far as it needs to go, and choosing alpha on it."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from ..arrays import Floats, Mask
from ..solvers.path import End, Fit, Fits, Settings, StopRule, fit_at
from ..solvers.stretches import Solutions
from . import criteria
from .folds import CrossValidation
from .path_record import Path
from .paths import Trace
from .resampling import progress_bar
from .sample import Sample
from .separation import separated_by
from .spec import Search, Spec
from .standardised import Standardised
from .stopping import reason_to_end

_LOWEST_RATIO = 1e-6  # of alpha_max, below which a grid is not extended
_REMEDY = "Use a larger alpha or a convex penalty, or let alpha='cv' choose, which keeps the fit finite."


def select(
    spec: Spec, search: Search, sample: Sample, cv_groups: Any
) -> tuple[Standardised, Fit, Path | None]:
    """The fit at a numeric alpha, or at the one that a rule chooses."""
    if isinstance(search.alpha, str):
        trace = Trace(spec, sample, _length(search))
        fit, path = _choose_alpha(trace, search, cv_groups)
    else:
        trace, path = Trace(spec, sample, 1), None
        fit = fit_at(trace.warm().solver, spec.settings, float(search.alpha), None)
    prepared = trace.warm().standardised
    if fit.separating is not None:
        warnings.warn(
            f"At alpha={fit.reported.alpha:.4g} {separated_by(prepared.names(fit.separating))}. {_REMEDY}",
            ConvergenceWarning,
            stacklevel=4,
        )
    elif path is None:
        _warn_of_misses({"the fit": [Solutions.of(fit.reported)]}, spec.settings, stacklevel=5)
    return prepared, fit, path


def fit_path(spec: Spec, search: Search, sample: Sample) -> Path:
    """The whole grid, without choosing."""
    trace = Trace(spec, sample, _length(search))
    alphas, problem = trace.grid(search), trace.warm().solver.problem
    open_ended = (
        isinstance(search.alphas, Integral) and search.alpha_min_ratio is None and search.max_terms is None
    )
    with progress_bar(len(alphas), search.verbose) as progress:
        trace.advance(
            alphas, _stop_rule(trace, search, progress, criteria.Saturation(problem) if open_ended else None)
        )
    path = trace.record()
    _warn_if_cut_short(trace, stacklevel=4)
    _warn_of_misses({"the path": trace.state.reported}, spec.settings, stacklevel=4)
    return path


def _choose_alpha(trace: Trace, search: Search, cv_groups: Any) -> tuple[Fit, Path]:
    """Run the path, past the end of a generated grid while the last alpha is the best, and pick one."""
    rule = str(search.alpha)
    state = trace.state
    pending = trace.grid(search)
    generated = isinstance(search.alphas, Integral)
    validation = (
        CrossValidation(trace, search, len(pending), cv_groups) if rule in criteria.CROSS_VALIDATED else None
    )
    if generated and validation:
        validation.relax()

    def judge(fits: Fits) -> dict[End, Mask]:
        prepared, solver = trace.warm()
        full = criteria.is_all_but_separated(solver.problem, fits.penalised, solver.null)
        return {
            End.SATURATION: full if validation else full | criteria.leaves_no_freedom(prepared, fits.reported)
        }

    fits = len(pending) * (1 + len(validation.folds if validation else []))
    with progress_bar(fits, search.verbose) as progress:
        crowded, stop_rule = False, _stop_rule(trace, search, progress, judge if generated else None)
        while len(pending) and not state.end:
            size = validation.batch_size(len(state.alphas), crowded) if validation and generated else None
            batch, pending = np.split(pending, [size or len(pending)])
            if validation:
                validation.advance(batch, stop_rule, progress)
            else:
                trace.advance(batch, stop_rule)
            if not state.stretches:
                break
            crowded = validation is not None and validation.is_crowded
            errors, standard_errors = validation.curve() if validation else (_information(rule, trace), None)
            if validation and generated and len(pending):
                state.end = state.end or reason_to_end(state.alphas, validation.fold_errors, crowded)
            if generated and not len(pending) and criteria.best_index(errors) == len(errors) - 1:
                pending = _extension(state.alphas)
    path = replace(
        trace.record(),
        criterion=_criterion(trace.spec, search),
        errors=errors,
        standard_errors=standard_errors,
    )
    best = criteria.best_index(errors, standard_errors if rule == "cv-1se" else None)
    chosen = state.fit(best)
    if best == len(errors) - 1:
        _warn_if_cut_short(trace, stacklevel=6)
    exact = fit_at(trace.warm().solver, state.settings, chosen.penalised.alpha, chosen.penalised)
    folds = {
        f"fold {number}": fold.state.reported
        for number, fold in enumerate(validation.folds if validation else [])
    }
    _warn_of_misses(
        {"the path": state.reported, **folds}, state.settings, stacklevel=6, lowest=path.alphas[-1]
    )
    return exact if exact.reported.certificate.converged else chosen, path


def _information(rule: str, trace: Trace) -> Floats:
    prepared, solver = trace.warm()
    return criteria.information(rule, prepared, Solutions.joined(trace.state.reported), solver.null)


def _stop_rule(trace: Trace, search: Search, progress: tqdm, further: StopRule | None) -> StopRule:
    def rule(fits: Fits) -> dict[End, Mask]:
        progress.update(len(fits.penalised))
        ends = further(fits) if further else {}
        if not search.max_terms:
            return ends
        return {
            End.MAX_TERMS: trace.warm().standardised.counts(fits.penalised.points) >= search.max_terms
        } | ends

    return rule


def _length(search: Search) -> int:
    return int(search.alphas) if isinstance(search.alphas, Integral) else len(search.alphas)


def _extension(alphas: Floats) -> Floats:
    if len(alphas) < 2:
        return np.empty(0)
    further = alphas[-1] * (alphas[-1] / alphas[-2]) ** np.arange(1, max(2, len(alphas) // 5) + 1)
    return further[further >= _LOWEST_RATIO * alphas[0]]


def _criterion(spec: Spec, search: Search) -> str:
    if search.alpha not in criteria.CROSS_VALIDATED:
        return str(search.alpha).upper()
    return f"minus {search.scorer_name}" if search.scorer else spec.loss.error_name


def _warn_if_cut_short(trace: Trace, stacklevel: int) -> None:
    if trace.state.end in (End.SEPARATION, End.SIZE_LIMIT):
        reason = (
            trace.separation()
            if trace.state.end == End.SEPARATION
            else "the next fit is past the solver's size limit"
        )
        warnings.warn(
            f"The path ends after alpha={trace.state.alphas[-1]:.4g}: {reason}.", stacklevel=stacklevel
        )


def _warn_of_misses(
    places: dict[str, list[Solutions]], settings: Settings, stacklevel: int, lowest: float = 0.0
) -> None:
    """One warning for all the fits that are not certified. A fold may have run past the `lowest` alpha."""
    reports = []
    for place, parts in places.items():
        missed = [fit for part in parts if not part.converged.all() for fit in part]
        if missed := [fit for fit in missed if not fit.certificate.converged and fit.alpha >= lowest]:
            first, last = missed[0].alpha, missed[-1].alpha
            which = (
                f"alpha={first:.4g}"
                if len(missed) == 1
                else f"{len(missed)} alphas from {first:.4g} to {last:.4g}"
            )
            _, kkt, gap = np.max([solution.certificate for solution in missed], axis=0)
            reports.append(
                f"{place} at {which} (kkt {kkt:.2g}{f', duality gap {gap:.2g}' * (gap == gap).item()})"
            )
    if reports:
        warnings.warn(
            f"Not certified to tol={settings.tol:g} with max_iter={settings.max_iter}: "
            f"{'; '.join(reports)}. Raise max_iter or alpha, or standardise the columns.",
            ConvergenceWarning,
            stacklevel=stacklevel,
        )
