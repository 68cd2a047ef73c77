"""The error of fits on rows that they did not see."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from ..losses import Loss
from .coefficients import CoefficientStack
from .fitted import LinearModel
from .sample import Sample, take_rows


def deviances(loss: Loss, fits: CoefficientStack, sample: Sample, train: Ints, rows: Ints) -> Floats:
    """Each fit's mean deviance, which for least squares is the mean squared error."""
    weights = sample.weights[rows]
    loss = loss.bind(sample.y[rows], weights / weights.sum(), sample.offset[rows])
    return loss.errors(fits.predictors(sample.matrix[rows]) + loss.offset)


def scores(
    scorer: Callable[..., float], loss: Loss, fits: CoefficientStack, sample: Sample, rows: Ints
) -> tuple[Floats, bool]:
    """Each fit's score, and whether that had to go without the rows' weights."""

    def on(rows: Ints, **weights: Floats) -> Floats:
        table, y = take_rows(sample.table, rows), sample.y[rows]
        offset = sample.offset[rows] - sample.terms.offset(table)  # `predict` adds the formula's own
        y = y if sample.classes is None else sample.classes[y.astype(int)]
        models = (
            LinearModel(sample.terms, loss, sample.classes, fit, offset if offset.any() else 0.0)
            for fit in fits.split()
        )
        return np.array([scorer(model, table, y, **weights) for model in models])

    weighted, lacks_a_class = (
        bool(np.ptp(sample.weights)),
        sample.classes is not None and not np.ptp(sample.y[rows]),
    )
    if weighted or lacks_a_class:
        # Scorers such as the log loss must see both classes. A row of weight zero shows them the other.
        other = np.flatnonzero(sample.y != sample.y[rows[0]])[: int(lacks_a_class)]
        try:
            return on(
                np.r_[rows, other], sample_weight=np.r_[sample.weights[rows], np.zeros(len(other))]
            ), False
        except TypeError as error:  # scikit-learn has no public way to ask a scorer what it takes
            if "sample_weight" not in str(error):
                raise
    return on(rows), weighted
