"""Which rows each fold trains on, and which it holds out."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils import check_random_state

from ..arrays import Ints
from ..losses.risk_sets import EVENT
from .sample import Sample
from .spec import Search


def splits(search: Search, sample: Sample, cv_groups: Any) -> list[tuple[Ints, Ints]]:
    kinds = sample.kinds
    if not (search.cv is None or isinstance(search.cv, Integral)):
        return list(check_cv(search.cv).split(sample.table, sample.y if kinds is None else kinds, cv_groups))
    if cv_groups is not None:
        raise ValueError("cv_groups needs a splitter that uses groups, such as cv=GroupKFold(5).")
    if kinds is not None and sample.y.ndim == 2:
        return _dealt(search, sample, kinds)
    rows, y, classifies = sample.rows, sample.y[sample.rows], sample.classes is not None
    most = int(min(y.sum(), len(y) - y.sum())) if classifies else len(rows)
    if most < 2:
        where = " in the smaller class" if classifies else ""
        raise ValueError(f"Cross-validation cannot split 1 sample{where}. Give alpha as a number.")
    splitter = StratifiedKFold if classifies else KFold
    folds = splitter(min(search.cv or 5, most), shuffle=True, random_state=search.random_state)
    return [(rows[train], rows[test]) for train, test in folds.split(rows, y)]


def _dealt(search: Search, sample: Sample, kinds: Ints) -> list[tuple[Ints, Ints]]:
    """The rows, shuffled within each kind, go to the folds in turn. The only row of a class always trains."""
    rows = check_random_state(search.random_state).permutation(sample.rows)
    rows = rows[np.argsort(kinds[rows], kind="stable")]
    if sample.is_survival:
        most, lack = int(sample.y[rows, EVENT].sum()), "1 sample with an event"
    else:
        rows = rows[np.bincount(kinds[rows])[kinds[rows]] > 1]
        most, lack = len(rows), "1 sample in each class"
    if most < 2:
        raise ValueError(f"Cross-validation cannot split {lack}. Give alpha as a number.")
    count = min(search.cv or 5, most)
    return [
        (np.setdiff1d(sample.rows, rows[fold::count]), np.sort(rows[fold::count])) for fold in range(count)
    ]
