"""Stability selection with complementary pairs (Shah & Samworth 2013)."""

from collections import Counter
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Ints, Mask
from ..models.base import SparseModel
from ..models.options import check_choice
from ..models.paths import Trace
from ..models.preparation import standardised
from ..models.resampling import Signal
from ..models.rows import require_same_order
from ..models.spec import Search
from ..models.standardised import Standardised
from ..models.summary import summarise
from ..models.terms.naming import TermNames
from ..penalties.layout import Layout
from ..solvers.path import End, Fits
from ..solvers.records import Point
from .finding import Finding
from .stability_bound import Bound
from .study import Study, require_between, require_count

_MOST_TAKEN = 50  # by default, since longer paths cost much and their last terms are noise
_PARTS = 8  # of a path


class _Plan(NamedTuple):
    study: Study
    search: Search
    unpenalised: frozenset[int]
    quotas: list[int]  # of main effects and, if there are any, of products


def stability_selection(
    model: SparseModel,
    X: Any,
    y: Any,
    *,
    n_subsamples: int = 100,
    threshold: float = 0.9,
    false_terms: float = 1.0,
    unimodal: bool = True,
    sample_weight: Any = None,
    offset: Any = None,
    strata: Any = None,
    cv_groups: Any = None,
) -> Finding:
    """How often each term is among the first to enter the path of a random half of the rows.

    The columns are `term`, `frequency` and `selected`, which is a frequency of at least `threshold`. Each
    half takes the model's `max_terms`, or else as many as keep the expected number of false selected terms
    within `false_terms`. `attrs["bound"]` is that bound, and `attrs["statement"]` gives its assumptions, of
    which `unimodal=False` drops one. Main effects and products have a quota each, and half of `false_terms`.

    The model's `alpha` plays no part. Rows with one label in `cv_groups` stay together.
    """
    require_count("n_subsamples", n_subsamples, 2)
    if n_subsamples % 2:
        raise ValueError(f"n_subsamples must be even, as the halves come in pairs, not {n_subsamples}.")
    if threshold != 1:
        require_between("threshold", threshold, 0.5, 1)
    require_between("false_terms", false_terms, 0, np.inf)
    check_choice("unimodal", unimodal, (True, False))
    require_same_order(X=X, y=y, cv_groups=cv_groups)
    study = Study.of("stability_selection", model, X, y, sample_weight, offset=offset, strata=strata)
    settings = study.spec.settings._replace(refit=False)
    study = replace(study, spec=replace(study.spec, stabilise=True, settings=settings))
    halves = [half for pair in study.halves(n_subsamples // 2, cv_groups) for half in pair]

    prepared, bound = standardised(study.spec, study.sample), Bound(threshold, n_subsamples // 2, unimodal)
    unpenalised, candidates = _candidates(prepared)
    limit = min(_MOST_TAKEN, len(halves[0]) // 2)
    quotas = [
        min(
            model.max_terms or bound.most_taken(false_terms / np.count_nonzero(candidates), count, limit),
            count,
        )
        if count
        else 0
        for count in candidates
    ]
    seeded = list(enumerate(halves))
    results = study.run(
        partial(_first_terms, _Plan(study, replace(model.search(), cv=None), unpenalised, quotas)),
        seeded,
        prepared.problem,
    )

    labels = study.sample.terms.labels
    counts = Counter(dict.fromkeys(range(len(labels)), 0))
    counts.update(key for taken, _ in results for key in (*taken, *unpenalised))
    keys = np.array(sorted(counts, key=lambda key: (-counts[key], key)))
    times, names = np.array([counts[key] for key in keys]), TermNames(labels)
    table = pd.DataFrame(
        {
            "term": list(map(names.of, *Layout.from_keys(len(labels), keys)[1:])),
            "frequency": times / n_subsamples,
            "selected": times >= bound.least_count,
        }
    )
    expected = sum(bound.false_terms(*sizes) for sizes in zip(quotas, candidates) if all(sizes))
    statement = _statement(bound, quotas, candidates, expected, bool(unpenalised))
    return study.finding(
        table,
        statement,
        [certified for _, certified in results],
        bound=expected,
        threshold=threshold,
        quotas=quotas,
    )


def _candidates(prepared: Standardised) -> tuple[frozenset[int], list[int]]:
    """The unpenalised terms, and the numbers of penalised main effects and of products."""
    design = prepared.problem.design
    varies = design.sizes > 0
    unpenalised, mains = (
        prepared.named_terms(np.flatnonzero(chosen)).first for chosen in (varies & design.free, varies)
    )
    counts = [len(mains) - len(unpenalised), design.n_terms - int(varies.sum())]
    if not any(counts):
        raise ValueError("stability_selection has no term to select: each is constant or unpenalised.")
    return frozenset(unpenalised.tolist()), counts


def _first_terms(plan: _Plan, half: tuple[int, Ints], signal: Signal) -> tuple[set[int], bool]:
    """The keys of the terms that fill the quotas, and whether every fit on the way was certified."""
    (seed, rows), search = half, plan.search
    sample = plan.study.sample.training(rows)
    # The quotas are mostly filled early in the path, which a solver should know when it sets up.
    length = int(search.alphas) if isinstance(search.alphas, Integral) else len(search.alphas)
    trace = Trace(plan.study.spec, sample, max(1, length // 4))
    prepared, n_labels = trace.warm().standardised, len(sample.terms.labels)
    taken: list[set[int]] = [set(), set()]
    seen = set(plan.unpenalised)

    def take(point: Point) -> bool:
        """Says whether the quotas are full."""
        keys = (
            point.terms if prepared.membership is None else prepared.named_terms(point.terms).keys
        ).tolist()
        new = [key for key in keys if key not in seen]
        seen.update(new)
        for is_product, (own, quota) in enumerate(zip(taken, plan.quotas)):
            entering, room = [key for key in new if (key >= n_labels) == is_product], quota - len(own)
            if len(entering) > room > 0:
                # More than the quota would void the bound. Equal terms are drawn by lot, not by position.
                selection = summarise(prepared, point, sample, prepared.coefficients_of(point).coef)
                effects = dict(zip(Layout(n_labels, *selection[:2]).keys.tolist(), selection.effects))
                np.random.default_rng(seed).shuffle(entering)
                entering.sort(key=lambda key: -np.float32(effects.get(key, 0)))
            own.update(entering[:room])
        return list(map(len, taken)) == plan.quotas

    def rule(fits: Fits) -> dict[End, Mask]:
        full = np.array([take(fits.penalised.points.point(row)) for row in range(len(fits.penalised))])
        return {End.MAX_TERMS: full} | signal.ends(fits)

    # A solver may fit at once all the alphas that it is given.
    for part in np.array_split(trace.grid(search), _PARTS):
        trace.advance(part, rule)
    return set.union(*taken), all(fits.penalised.converged.all() for fits in trace.state.stretches)


def _statement(
    bound: Bound, quotas: list[int], candidates: list[int], expected: float, has_unpenalised: bool
) -> str:
    kinds = ("main effects", "products") if candidates[1] else ("terms",)
    taken = " and ".join(f"{q} of {p:,} {kind}" for q, p, kind in zip(quotas, candidates, kinds))
    assumptions = ["that rows are independent", "that no false term enters more often than the average term"]
    assumptions[1] += " of its kind" * bool(candidates[1])
    if bound.unimodal:
        assumptions.append("that the share of pairs in which it enters twice has a unimodal distribution")
    return (
        f"Each of {2 * bound.pairs} halves took the first {taken}. Among those with a frequency of at least "
        f"{bound.threshold:g}, the expected number of false terms is at most {expected:.2g}. "
        f"That bound assumes {', '.join(assumptions[:-1])}, and {assumptions[-1]}. "
        "A false term that is correlated with a true one can break it."
        + " Unpenalised terms are always in, and are not counted."
        * has_unpenalised
    )
