"""The error of fits on rows that they did not see."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from ..losses import Cox, Loss
from ..losses.risk_sets import EVENT, START, STOP
from .coefficients import CoefficientStack
from .fitted import linear_model
from .sample import Sample, take_rows


def deviances(
    loss: Loss, predict: Callable[[Floats], Floats], sample: Sample, train: Ints, rows: Ints
) -> Floats:
    """Each fit's mean deviance, which for least squares is the mean squared error.

    `predict` gives each fit's flat eta on the rows of a matrix, without the offset.
    """
    if isinstance(loss, Cox):
        # A few held-out rows make poor risk sets. They are charged what they add to the training rows'
        # deviance instead (Verweij & van Houwelingen 1993).
        predictors, train = predict(sample.matrix) + sample.offset, np.unique(train)
        rest = np.setdiff1d(train, rows)  # all of them, unless a splitter holds out rows that it trains on
        both, without = (
            _total_deviances(loss, predictors, sample, each) for each in (np.r_[rest, rows], rest)
        )
        return (both - without) / sample.weights[rows].sum()
    weight = sample.weights[rows].sum()
    if sample.classes is not None and sample.y.ndim == 2:
        # A class that the training rows lack has no chance under any fit, and so tells none from another.
        seen = sample.weights[train] @ sample.y[train] > 0
        rows = rows[sample.weights[rows] * (sample.y[rows] @ seen) > 0]
        if not len(rows):
            return np.zeros(len(predict(sample.matrix[:1])))
    bound = sample.bound(loss, rows)
    errors = bound.errors(predict(sample.matrix[rows]) + bound.offset)
    return errors * (sample.weights[rows].sum() / weight)


def _total_deviances(loss: Cox, predictors: Floats, sample: Sample, rows: Ints) -> Floats:
    rows = rows[sample.weights[rows] > 0]
    if not sample.y[rows, EVENT].any():
        return np.zeros(len(predictors))
    return sample.bound(loss, rows).errors(predictors[:, rows]) * sample.weights[rows].sum()


def scores(
    scorer: Callable[..., float], loss: Loss, fits: CoefficientStack, sample: Sample, rows: Ints
) -> tuple[Floats, bool]:
    """Each fit's score, and whether that had to go without the rows' weights."""

    def on(rows: Ints, **weights: Floats) -> Floats:
        table, y = take_rows(sample.table, rows), _as_given(loss, sample)[rows]
        offset = (sample.offset[rows].T - sample.terms.offset(table)).T  # `predict` adds the formula's own
        models = (linear_model(loss, sample, fit, offset if offset.any() else 0.0) for fit in fits.split())
        return np.array([scorer(model, table, y, **weights) for model in models])

    # Scorers such as the log loss must see all classes. A row of weight zero shows them each that is lacking.
    weighted, other = bool(np.ptp(sample.weights)), rows[:0]
    if sample.classes is not None:
        codes, examples = np.unique(sample.class_codes, return_index=True)
        other = examples[~np.isin(codes, sample.class_codes[rows])]
    if weighted or len(other):
        try:
            return on(
                np.r_[rows, other], sample_weight=np.r_[sample.weights[rows], np.zeros(len(other))]
            ), False
        except TypeError as error:  # scikit-learn has no public way to ask a scorer what it takes
            if "sample_weight" not in str(error):
                raise
    return on(rows), weighted


def _as_given(loss: Loss, sample: Sample) -> np.ndarray:
    """y in a form that `fit` takes."""
    if isinstance(loss, Cox):
        return sample.y[:, [START, STOP, EVENT] if np.isfinite(sample.y[0, START]) else [STOP, EVENT]]
    return sample.y if sample.classes is None else sample.classes[sample.class_codes]
