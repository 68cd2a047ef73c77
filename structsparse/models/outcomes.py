"""Reading y: numbers, classes, or times to an event."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from ..arrays import Floats, Ints, Mask, first_row
from ..losses import Cox
from .rows import checked_response, per_row
from .spec import Spec

_SURVIVAL_FORMS = (
    "the columns (time, event) or (start, stop, event), or be a record array of an event and a time"
)


class Outcome(NamedTuple):
    y: Floats  # as `Sample` has it
    classes: np.ndarray | None = None
    responses: list | None = None
    strata: np.ndarray | None = None


def read_outcome(spec: Spec, y: Any, weights: Floats, classes: np.ndarray | None, strata: Any) -> Outcome:
    """`classes` are those of a fit, if there is one."""
    if y is None:
        raise ValueError("The estimator requires y to be passed, but the target y is None.")
    if isinstance(spec.loss, Cox):
        return read_survival(y, weights, strata)
    if strata is not None:
        raise ValueError("strata belong to GroupCox and InteractionCox.")
    if spec.classifies:
        return _read_classes(checked_response(y, len(weights)), weights, classes, spec.takes_outputs)
    outcome = read_numbers(y, len(weights))
    if outcome.responses and (not spec.takes_outputs or spec.loss.for_response(outcome.y).couples_outputs):
        what = repr(spec.loss) if spec.takes_outputs else "ConvexRegressor"
        raise ValueError(f"{what} takes one response, but y has {len(outcome.responses)} columns.")
    spec.loss.check_response(outcome.y)
    return outcome


def read_numbers(y: Any, n: int, warn_of_column: bool = True) -> Outcome:
    columns = _columns(y)
    checked = [checked_response(column, n, warn_of_column) for column in columns.values()]
    try:
        numbers = [per_row(column, "y", n, 0) for column in checked]
    except ValueError as error:
        raise ValueError(f"A regressor needs finite numbers in y. {error}") from None
    return (
        Outcome(numbers[0])
        if len(numbers) == 1
        else Outcome(np.column_stack(numbers), responses=list(columns))
    )


def _columns(y: Any) -> dict[Any, Any]:
    """By name or position, if there are several. Anything else stays as it is."""
    if isinstance(y, pd.DataFrame):
        if y.columns.has_duplicates:
            raise ValueError(f"y has two columns named {y.columns[y.columns.duplicated()][0]!r}.")
        return dict(y.items()) if y.shape[1] > 1 else {0: y}
    array = np.asanyarray(y)
    if array.ndim != 2 or array.shape[1] < 2:
        return {0: y}
    return {name: array[:, at] for at, name in enumerate(getattr(y, "columns", range(array.shape[1])))}


def _read_classes(y: np.ndarray, weights: Floats, known: np.ndarray | None, several: bool) -> Outcome:
    if y.dtype.kind == "f":
        per_row(y, "y", len(y), 0)
    check_classification_targets(y)
    found, counted = np.unique(y), np.unique(y[weights > 0])
    classes = known if known is not None else counted if len(counted) > 1 else found
    if len(classes) > 2 and not several:
        raise ValueError(
            f"Only binary classification is supported by ConvexClassifier, but y has {len(classes)} classes: "
            f"{classes[:5].tolist()}. GroupClassifier and InteractionClassifier take more."
        )
    if len(classes) < 2 or not np.isin(counted, classes).all():
        wanted = "at least two classes" if known is None else f"the classes {known[:5].tolist()} of the fit"
        raise ValueError(f"y must have {wanted}, but has the {len(found)} class(es) {found[:5].tolist()}.")
    return Outcome((y == classes[1] if len(classes) == 2 else y[:, None] == classes).astype(float), classes)


def read_survival(y: Any, weights: Floats, strata: Any) -> Outcome:
    n, columns = len(weights), _survival_columns(y)
    if len(columns) not in (2, 3):
        raise ValueError(f"For a Cox model, y must have {_SURVIVAL_FORMS}; it has {len(columns)} column(s).")
    names = ("time", "event") if len(columns) == 2 else ("start", "stop", "event")
    *times, event = (
        per_row(checked_response(column, n), f"The {name} in y", n, 0) for name, column in zip(names, columns)
    )
    _refuse(~np.isin(event, (0, 1)), "The event, in the last column of y, is neither 0 (censored) nor 1")
    if len(times) == 1:
        _refuse(times[0] < 0, "The time in y is negative")
        times.insert(0, np.full(n, -np.inf))
    _refuse(times[1] <= times[0], "The stop in y is not after the start")
    if not event[weights > 0].any():
        raise ValueError("y has no events: every row that has any weight is censored.")
    codes, labels = (np.zeros(n), None) if strata is None else read_strata(strata, n)
    return Outcome(np.column_stack([*times, event, codes]), strata=labels)


def _survival_columns(y: Any) -> list:
    if not (isinstance(y, np.ndarray) and y.dtype.names):
        return list(_columns(y).values())
    # scikit-survival's record array has the event first, as a boolean.
    return sorted((y[name] for name in y.dtype.names), key=lambda column: column.dtype == bool)


def read_strata(strata: Any, n: int) -> tuple[Ints, np.ndarray]:
    """Each row's position among the labels, and those."""
    if np.shape(strata) != (n,):
        raise ValueError(
            f"strata must hold one label for each of {n} rows, but has shape {np.shape(strata)}."
        )
    codes, labels = pd.factorize(pd.Series(strata), sort=True)
    _refuse(codes < 0, "strata has a missing value")
    return codes.astype(np.int64), np.asarray(labels)


def _refuse(wrong: Mask, fault: str) -> None:
    if wrong.any():
        raise ValueError(f"{fault} at position {first_row(wrong)}.")
