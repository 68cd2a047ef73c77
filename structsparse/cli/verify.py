"""structsparse verify"""

import warnings
from argparse import Namespace

from sklearn.exceptions import ConvergenceWarning

from ..harness import verify
from .coefficients import read_coefficients
from .data import read_training
from .model import make_model, make_penalty


def run(options: Namespace) -> bool:
    penalty, data = make_penalty(options), read_training(options)
    model = make_model(penalty, options, data.X.columns)
    # Our own fit only supplies the names and centres of the columns.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(data.X, data.y, **data.extras)
    theirs, has_intercept = read_coefficients(options.coefficients, model)
    report = verify(
        model,
        data.X,
        data.y,
        coef=theirs.coef,
        intercept=theirs.intercept if has_intercept else None,
        interaction_coef=theirs.interactions,
        tolerance=options.tolerance,
        **data.extras,
    )
    print(report)
    return report.passed
