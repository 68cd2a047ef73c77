"""Which rows each fold trains on, and which it holds out."""

from numbers import Integral
from typing import Any

from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from ..arrays import Ints
from .sample import Sample
from .spec import Search


def splits(search: Search, sample: Sample, cv_groups: Any) -> list[tuple[Ints, Ints]]:
    if not (search.cv is None or isinstance(search.cv, Integral)):
        return list(check_cv(search.cv).split(sample.table, sample.y, cv_groups))
    if cv_groups is not None:
        raise ValueError("cv_groups needs a splitter that uses groups, such as cv=GroupKFold(5).")
    rows, y, classifies = sample.rows, sample.y[sample.rows], sample.classes is not None
    most = int(min(y.sum(), len(y) - y.sum())) if classifies else len(rows)
    if most < 2:
        where = " in the smaller class" if classifies else ""
        raise ValueError(f"Cross-validation cannot split 1 sample{where}. Give alpha as a number.")
    splitter = StratifiedKFold if classifies else KFold
    folds = splitter(min(search.cv or 5, most), shuffle=True, random_state=search.random_state)
    return [(rows[train], rows[test]) for train, test in folds.split(rows, y)]
