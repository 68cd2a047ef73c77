"""P-values and intervals from many random splits (Meinshausen, Meier & Bühlmann 2009)."""

from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..arrays import Ints
from ..designs import Design
from ..losses import Loss
from ..losses.risk_sets import START
from ..models.base import SparseModel
from ..models.preparation import standardised
from ..models.resampling import Signal
from ..models.standardised import Standardised
from ..models.terms.naming import TermNames
from ..penalties import CAP, GroupLasso
from ..penalties.layout import MAIN, Layout
from ..solvers.records import Point
from .finding import Finding
from .noise import require_known_noise
from .study import Study, require_between, require_count
from .wald import Test, wald_tests

Split = dict[int, Test]  # by the key of each tested term
_RIVAL_CORRELATION = 0.6
_RIVAL_P_VALUE = 0.25


def split_inference(
    model: SparseModel,
    X: Any,
    y: Any,
    *,
    n_splits: int = 50,
    level: float = 0.95,
    sample_weight: Any = None,
    offset: Any = None,
    strata: Any = None,
) -> Finding:
    """Select terms on a random half of the rows, test them unpenalised on the other, and combine the splits.

    The columns are `term`; `p_value`, which is family-wise; and for a term with one coefficient `lower` and
    `upper`, which hold for all terms at once with probability `level`, and `estimate`. A term that at most
    half of the splits select has a p-value of 1 and an unbounded interval.

    Each half is fitted as the model's options say, so a rule chooses alpha anew in each.
    """
    require_count("n_splits", n_splits, 1)
    require_between("level", level, 0, 1)
    study = Study.of("split_inference", model, X, y, sample_weight, offset=offset, strata=strata)
    require_known_noise(study)
    if study.sample.is_survival and np.isfinite(study.sample.y[:, START]).any():
        raise study.refusal(
            "(start, stop] rows", "a subject's rows in one half would tell of those in the other"
        )
    halves, own = study.halves(n_splits), standardised(study.spec, study.sample)
    free = own.named_terms(np.flatnonzero(own.problem.design.free)).first
    plain = _plain(study, own.problem.design.has_products)
    results = study.run(partial(_select_and_test, study, plain, free), halves, own.problem)
    splits = [split for split, _ in results]

    labels = study.sample.terms.labels
    names, keys = TermNames(labels), np.array(sorted({*range(len(labels))}.union(*splits)))
    widths, rows, spreads = np.bincount(study.sample.terms.term_of_column), [], {}
    for key, j, k in zip(keys.tolist(), *Layout.from_keys(len(labels), keys)[1:]):
        p_value, *interval = _combined(
            [(split[key], len(split)) for split in splits if key in split], n_splits, level
        )
        if plain.problem.design.outputs > 1 or widths[j] > 1 or (k != MAIN and widths[k] > 1):
            interval = [np.nan] * 3
        elif np.isfinite(interval[-1]):
            scale, spreads[names.of(j, k)] = _scale_and_spread(plain, key)
            interval = [*sorted(np.multiply(interval[:2], scale)), interval[2] * scale]
        rows.append((names.of(j, k), p_value, *interval))
    table = pd.DataFrame(rows, columns=["term", "p_value", "lower", "upper", "estimate"])
    table = table.sort_values("p_value", kind="stable", ignore_index=True)
    statement = (
        f"From {n_splits} splits, each of which selected on one half and tested on the other. The p-values "
        f"are family-wise, and the intervals hold all at once with probability {level:g}. Both assume "
        "independent rows, that the model's form is right, and that each half selects every term that "
        "matters: if one is missed, the terms correlated with it take over its effect."
    )
    return study.finding(
        table, statement, [certified for _, certified in results], level=level, spreads=spreads
    )


def _plain(study: Study, has_products: bool) -> Standardised:
    """The design whose terms are the user's, orthonormalised, whatever the penalty made of them.

    It is learnt from X alone, so it tells neither half anything about the other's response.
    """
    spec = study.spec
    plain = replace(
        spec,
        penalty=CAP() if has_products else GroupLasso(),
        stabilise=False,
        standardize=spec.standardize if has_products else "group",
        group_weights=None,
        bounds=None,
    )
    return standardised(plain, study.sample)


def _select_and_test(
    study: Study, plain: Standardised, free: Ints, halves: tuple[Ints, Ints], signal: Signal
) -> tuple[Split, bool]:
    (train, test), sample, design = halves, study.sample, plain.problem.design
    fitted = study.fit_on(train)
    keys = Layout(design.n_variables, fitted.selection.first, fitted.selection.second).keys
    loss = sample.bound(study.spec.loss, test)
    # The tests need rows to spare, so of too many terms the unpenalised and the largest are kept.
    room = _informative_rows(study, loss, test) // 2
    tested = _that_fit(design, keys[np.lexsort((-fitted.selection.effects, ~np.isin(keys, free)))], room)
    if not len(tested) or signal.abandoned:
        return {}, fitted.certificate.converged
    terms = _that_fit(design, np.r_[tested, _rivals(design, tested)], room)
    if len(terms) > len(tested):  # each costs power, so it must show some sign of an effect on the first half
        signs = wald_tests(plain.problem, sample.bound(study.spec.loss, train), terms, train)
        terms = terms[np.isin(terms, tested) | [sign.p_value < _RIVAL_P_VALUE for sign in signs]]
    return dict(
        zip(tested.tolist(), wald_tests(plain.problem, loss, terms, test))
    ), fitted.certificate.converged


def _that_fit(design: Design, terms: Ints, room: float) -> Ints:
    """Each in turn, if there is still room for its columns."""
    kept = []
    for term, width in zip(terms.tolist(), design.term_widths(terms).tolist()):
        if 0 < width <= room:
            kept.append(term)
            room -= width
    return np.array(kept, dtype=np.int64)


def _rivals(design: Design, terms: Ints) -> Ints:
    """The other variables that are closely correlated with a column of these terms, the closest first.

    Of two such that both matter, a penalty often selects one, which alone would show the effect of both.
    """
    single, columns = replace(design, outputs=1), design.take(terms)
    columns = columns - columns.mean(axis=1, keepdims=True)
    spreads = columns.std(axis=1)
    closest = reduce(
        np.maximum,
        (single.variable_scores(column / spread) for column, spread in zip(columns, spreads) if spread),
        np.zeros(design.n_variables),
    )
    correlations = closest / design.n_rows / np.sqrt(np.maximum(design.variable_mean_squares, 1e-300))
    rivals = np.setdiff1d(np.flatnonzero(correlations > _RIVAL_CORRELATION), terms)
    return rivals[np.argsort(-correlations[rivals], kind="stable")]


def _informative_rows(study: Study, loss: Loss, rows: Ints) -> float:
    """Rows; or events; or the mean size of the classes other than the largest."""
    if study.sample.classes is None:
        return len(rows) * loss.informative_share
    largest = np.bincount(study.sample.class_codes[rows]).max()
    return (len(rows) - largest) / (len(study.sample.classes) - 1)


def _combined(
    tested: list[tuple[Test, int]], n_splits: int, level: float
) -> tuple[float, float, float, float]:
    """The p-value, interval and estimate, from each test and the number of terms in its split.

    A value is rejected if most splits reject it at about half the level. That is the paper's rule at the
    median, under which the splits' disagreement can never leave the interval empty.
    """
    majority = n_splits // 2 + 1
    if len(tested) < majority:
        return 1.0, -np.inf, np.inf, np.nan
    p_values, estimates, errors, df = np.array([test for test, _ in tested]).T
    factors = np.array([count for _, count in tested]) * n_splits / majority
    p_value = min(1.0, np.sort(p_values * factors)[majority - 1])
    known = np.isfinite(errors)
    if known.sum() < majority:
        return p_value, -np.inf, np.inf, np.nan
    estimates, margins = estimates[known], (-stdtrit(df, (1 - level) / 2 / factors) * errors)[known]
    lower, upper = np.sort(estimates - margins)[-majority], np.sort(estimates + margins)[majority - 1]
    return p_value, lower, upper, float(np.median(estimates))


def _scale_and_spread(plain: Standardised, key: int) -> tuple[float, float]:
    """For a term of one column: what takes its coefficient to the data's units, and its deviation in them."""
    point = Point(np.array([key]), np.array([1]), np.ones(1), 0.0)
    unit = plain.coefficients_of(point)
    scale = float(unit.coef.sum() + (0 if unit.interactions is None else unit.interactions.sum()))
    return scale, float(plain.problem.design.take(point.terms).std()) / abs(scale)
